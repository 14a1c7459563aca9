#!/usr/bin/env bats
# The translator's model of caches and branches, and the event `cost`.
# shellcheck disable=SC2016 # jq's variables
load common

SHARED=instructions,cycles,branch-misses,loads,stores,L1-dcache-load-misses,cache-references,cache-misses

weight() {
    awk -v name="$1" '$2 == name { print $3 }' "$ROOT/lib/model/weights.h"
}

region() {
    echo ".jobs[0].regions[] | select(.name == \"$1\") | .counts"
}

@test "translated and emulated runs give the same modelled counts" {
    local machine
    for machine in emulated translated; do
        measure stat --machine "$machine" -e "$SHARED" -- "$WORKLOADS/qsort" 20000
        jq -c '.jobs[0].counts | map_values(.value)' result.json | tee "$machine"
    done
    expect '.jobs[0].counts["L1-dcache-load-misses"] | [.source, .value > 1000]' '["modelled",true]'
    cmp emulated translated
}

@test "code that outgrows its cache misses once a line, and data once a level" {
    # 64 KiB of code 10 times; then 1,000 lines of data, out of a prefetcher's order, twice.
    assemble walk 'mov ecx, 10' 'align 64' 'code: times 65536 - 64 nop' 'dec ecx' 'jnz code' \
        'mov edx, 2' 'pass: lea rsi, [data]' 'mov ecx, 1000' 'line: mov al, [rsi]' 'add rsi, 192' \
        'dec ecx' 'jnz line' 'dec edx' 'jnz pass' exit 'section .bss align=64' 'data: resb 192000'
    measure stat --machine translated -dd -- ./walk
    expect_count L1-icache-load-misses $((1 + 10 * 1024))
    expect_count L1-dcache-loads 2000
    expect_count L1-dcache-load-misses 2000
    expect_count LLC-loads 1000
    expect_count LLC-load-misses 1000
}

# Each of 100,000 rounds reads fresh memory: the end of one line, and then the start of the next.
@test "a vector that straddles two lines brings both in, as one miss" {
    local machine load misses
    for load in 'movdqu xmm0, [rsi + 56]:100000' 'movdqu xmm0, [rsi + 48]:200000'; do
        misses=${load#*:}
        assemble walk 'lea rsi, [data]' 'mov ecx, 100000' "next: ${load%:*}" 'mov al, [rsi + 64]' \
            'add rsi, 192' 'dec ecx' 'jnz next' exit 'section .bss align=64' 'data: resb 19200000'
        for machine in emulated translated; do
            measure stat --machine "$machine" -e loads,L1-dcache-load-misses -- ./walk
            expect_count loads 200000
            expect_count L1-dcache-load-misses "$misses"
        done
    done
}

# Each round reaches one fresh line in seven ways, and so misses once. An address that was computed
# wrongly, or from a register's old value, would miss again.
@test "every form of address reaches its line, also once its loop is compiled" {
    assemble forms 'mov eax, 158' 'mov edi, 0x1002' 'mov esi, 0x4000' syscall \
        'mov ebx, data' 'mov ebp, 100000' \
        'next: mov al, [rbx]' 'lea r11, [rbx - 640]' 'mov ecx, 80' 'mov al, [r11 + rcx * 8]' \
        'mov ch, 1' 'mov al, [r11 + rcx * 2]' 'mov al, [fs:rbx - 0x4000]' 'mov rdx, rbx' \
        'bts rdx, 40' 'mov al, [edx + 8]' 'lea rsp, [rbx + 64]' 'push rax' 'pop rax' \
        'add rbx, 192' 'dec ebp' 'jnz next' exit 'section .bss align=64' 'data: resb 19200000'
    for machine in translated 'tcg --translate' emulated; do
        # shellcheck disable=SC2086 # one of them is two words
        measure stat --machine $machine -e loads,stores,L1-dcache-load-misses -- ./forms
        expect_count loads 600000
        expect_count stores 100000
        expect_count L1-dcache-load-misses 100000
    done
}

@test "a segment's new base counts from the next instruction on" {
    assemble segment 'mov ebx, data' 'mov ecx, 1000' 'next: wrgsbase rbx' 'mov al, [gs:0]' \
        'add rbx, 192' 'dec ecx' 'jnz next' exit 'section .bss align=64' 'data: resb 192000'
    measure stat --machine translated -e instructions,L1-dcache-load-misses -- ./segment
    expect_count L1-dcache-load-misses 1000
}

# 1,000 nodes, too far apart for the prefetcher, are linked; 16 MiB then push them out of the caches.
@test "a list's misses cost the same whichever field of a node is touched first" {
    local first chased
    for first in nop 'add rdx, [rax + 8]' 'mov [rax + 8], rdx'; do
        assemble walk 'lea rax, [nodes]' 'mov ecx, 1000' 'link: lea rdx, [rax + 192]' \
            'mov [rax], rdx' 'mov rax, rdx' 'dec ecx' 'jnz link' 'lea rdi, [other]' \
            'mov ecx, 16 << 20' 'rep stosb' 'lea rax, [nodes]' 'mov ecx, 1000' "next: $first" \
            'dec ecx' 'mov rax, [rax]' 'jnz next' exit 'section .bss align=64' 'nodes: resb 192000' \
            'other: resb 16 << 20'
        measure stat --machine translated -e cost -- ./walk
        expect '.jobs[0].counts.cost.parts.memory' \
            "${chased:=$(jq '.jobs[0].counts.cost.parts.memory' result.json)}"
    done
}

@test "the default events have cost, whose parts add up in the job, its threads and its regions" {
    measure stat --machine translated -- "$WORKLOADS/costly"
    expect '.jobs[0].counts | keys' '["branch-misses","branches","cost","cycles","instructions"]'
    expect '[.jobs[0] | ., .threads[], .regions[] | .counts.cost | .value == (.parts | add)] | unique' \
        '[true]'
    expect '.jobs[0] | .counts.cost.value == ([.threads[].counts.cost.value] | add)' true
    expect "$(region 'fresh pages').cost.parts.page_faults" $((2 * 300 * $(weight COST_PAGE_FAULT)))
    expect "$(region 'used pages').cost.parts.page_faults" 0
    expect "$(region calls).cost.parts.system_calls" $((50 * $(weight COST_SYSTEM_CALL)))
    expect "$(region thread).cost.parts.threads" "$(weight COST_THREAD)"
    expect "$(region clear).cost.parts.instructions >= 2 * 300 * 4096 * $(weight WEIGHT_STRING_BYTE) / 100" true
}

@test "a profile has each modelled event exactly, and a system call's cost in its caller" {
    local events=cost,cycles,branch-misses,L1-icache-load-misses,cache-misses,stores stacks
    measure stat --machine translated -e "instructions,$events" -- "$WORKLOADS/costly"
    cp result.json stat.json
    for stacks in '' -g; do
        measure profile --machine translated $stacks -e "instructions,$events" -- "$WORKLOADS/costly"
        expect '.jobs[0].counts | map_values(.value)' \
            "$(jq -c '.jobs[0].counts | map_values(.value)' stat.json)"
        expect '[.jobs[0].notices[]?.code | select(. == "counts_unplaced")]' '[]'
        expect '.jobs[0].counts as $totals | .jobs[0].profile.functions as $all |
            $totals | to_entries | all(.key as $event | .value.value == ([$all[].self[$event]] | add))' true
        expect "[.jobs[0].profile.functions[] | select(.name == \"make_calls\").self.cost /
            $(weight COST_SYSTEM_CALL) | floor >= 50]" '[true]'
        expect '.jobs[0].profile.functions[] | select(.name == "clear").self.stores' $((2 * 300 * 4096))
    done
}

# QEMU logs the translator's loop over the rows only if the guest runs that loop itself.
@test "plain QEMU's plugin runs the model, and the counts are the same if it cannot be loaded" {
    local loop qemu real=${RINGSIDE_QEMU:-qemu-system-x86_64}
    loop=$(nm "$ROOT/build/kernel/translator.elf" | awk '/ replay_run$/ { print $1 }')
    printf '%s\n' '#!/bin/sh' 'case "$*" in *-plugin*) exit 1 ;; esac' "exec '$real' \"\$@\"" >bare
    chmod +x bare
    for qemu in "$real" "$PWD/bare"; do
        RINGSIDE_QEMU=$qemu measure profile -g --clean-env --machine tcg --translate \
            -e cost,instructions,branch-misses,L1-dcache-load-misses,L1-icache-load-misses \
            --qemu-arg={-d,in_asm,-dfilter,"0x$loop+1",-D,qemu.log} -- "$WORKLOADS/qsort" 2000
        jq -c '.jobs[0] | .counts, .profile.functions' result.json >>counts
        grep -c IN: qemu.log >>loops || true
    done
    expect '.jobs[0].counts["branch-misses"].value > 1000' true
    cmp <(head -n 2 counts) <(tail -n 2 counts)
    [ "$(head -n 1 loops)" -eq 0 ]
    [ "$(tail -n 1 loops)" -gt 0 ]
}
