#!/usr/bin/env bats
# Threads, signals, processes and time. tests/workloads/threads.c says what its loops count.
load common

THREADS=$WORKLOADS/threads
LIGHT=6000001
HEAVY=18000001

# Every count is the sum of the threads' own.
splits_exactly() {
    # shellcheck disable=SC2016 # jq's variables
    expect '.jobs[0] as $job | $job.counts | to_entries |
        all(.key as $event | .value.value == ([$job.threads[].counts[$event].value] | add))' true
}

answers_as_linux() {
    env -i "$WORKLOADS/linux-tasks" >native.out
    measure stat -e instructions "$@" -- "$WORKLOADS/linux-tasks"
    diff native.out - <<<"$output"
    expect '.jobs[0] | [.exit_code, .unsupported_syscalls]' '[0,null]'
}

@test "calls on memory, signals, threads, processes and time answer as Linux does" {
    answers_as_linux -r 2
    expect '.jobs[0].counts.instructions.spread' 0
}

@test "they do under KVM too" {
    needs_kvm
    answers_as_linux --machine kvm
}

@test "threads split every total, over several passes, and a region counts only its own" {
    measure stat -e instructions,branches,cycles,branch-misses,cache-misses,instructions:k \
        -e L1-dcache-loads,L1-dcache-load-misses -- "$THREADS" uneven
    expect '.jobs[0] | [.passes > 1, .threads[].name]' '[true,"threads","light","heavy"]'
    expect '[.jobs[0].threads[] | .pid, .tid]' '[1000,1000,1000,1001,1000,1002]'
    expect '[.jobs[0].regions[].counts.instructions.value]' "[$LIGHT,$HEAVY]"
    expect ".jobs[0].threads[2].counts.instructions.value - $HEAVY | . > 0 and . < 5000" true
    has_notice threads_on_one_core
    splits_exactly
    # shellcheck disable=SC2154 # measure sets it
    [[ $stderr =~ heavy\ +1000\ +1002\ +18,00 ]]
}

@test "turns that end among the marks leave regions exact" {
    for machine in skylake zen4,skid=50; do
        measure stat --machine "emulated:$machine" -e instructions,branches -- "$THREADS" marking
        expect '.jobs[0].regions[0] | [.calls, .counts[].value]' "[60000,$((60000 * 21)),600000]"
    done
}

@test "a race comes out the same whatever counts it, and another seed gives another that repeats" {
    measure stat -e instructions -- "$THREADS" racing
    first=$output
    counted=$(jq '.jobs[0].counts.instructions.value' result.json)
    for how in 'stat -e branches' 'sample --every 333k' 'sample --every 100k --trigger branches' \
        'stat --machine translated' \
        'sample --every 1M --exact --machine emulated:skylake,skid=200,overcount-interrupt' \
        'stat --machine emulated:skylake,skid=200,overcount-interrupt,overcount-debug'; do
        read -ra words <<<"$how"
        measure "${words[@]}" -- "$THREADS" racing
        [ "$output" = "$first" ]
        expect ".jobs[0].counts.instructions.value // $counted" "$counted"
        splits_exactly
    done
    measure stat -e instructions --seed 7 -- "$THREADS" racing
    second=$output
    [ "$second" != "$first" ]
    measure stat -e branches --seed 7 -- "$THREADS" racing
    [ "$output" = "$second" ]
    expect '.jobs[0].seed' 7
}

@test "without overflow interrupts a spinning thread still gives way, and the result says how" {
    measure stat --machine emulated:skylake,no-nmi -e instructions -- "$THREADS" racing
    [ "$status" -eq 0 ]
    expect '.jobs[0].warnings | any(contains("later than planned"))' true
}

@test "samples name their thread, and their functions across an exec" {
    measure sample --every 500k -e instructions -- "$THREADS" exec "$THREADS" uneven
    expect '[.jobs[0].samples[:-1][] | [.tid, .symbol]] | group_by(.) | map(.[0] + [length])' \
        '[[1000,"before_exec",12],[1002,"light",12],[1003,"heavy",36]]'
    measure sample --every 500k -e instructions --file "$WORKLOADS/loop" \
        -- "$THREADS" exec "$WORKLOADS/loop"
    expect '[.jobs[0].samples[:-1][].symbol] | unique' '["_start","before_exec"]'
}

@test "time follows the work done, and a sleep costs nothing" {
    for machine in emulated translated; do
        measure stat --machine "$machine" -e branches -- "$THREADS" time
        [ "$output" = '6 1000000 6' ]
    done
}

@test "a program with threads reads its own clock with rdtsc, unless the job is timed" {
    measure stat --step -e instructions -- "$THREADS" tsc
    first=$output
    [ "${first#* }" = 20 ]
    counted=$(jq '.jobs[0].counts.instructions.value' result.json)
    for machine in translated emulated:skylake,overcount-interrupt,overcount-debug; do
        measure stat --machine "$machine" -e instructions -- "$THREADS" tsc
        [ "$output" = "$first" ]
        expect_count instructions "$counted"
    done
    measure stat -e instructions,tsc -- "$THREADS" tsc
    [ "${output% *}" -gt $((100 * ${first% *})) ]
}

@test "rdtsc gives the instructions so far, however they are counted" {
    # The three readings come after 1, 2 + 2 * 20 + 2 and 2 more instructions. One has a prefix.
    assemble clock nop rdtsc 'mov edi, eax' 'mov ecx, 20' 'turn: dec ecx' 'jnz turn' rdtscp \
        'add edi, eax' 'db 0x66, 0x0f, 0x31' 'add edi, eax' 'mov eax, 231' syscall
    for machine in emulated translated tcg; do
        measure stat --machine "$machine" --seeds 1 -e instructions -- ./clock
        [ "$status" -eq $((1 + 44 + 46)) ]
        expect_count instructions 50
        expect '.jobs[0].warnings' '[]'
    done
    for machine in emulated translated; do
        measure stat --machine "$machine" -e branches -- ./clock
        [ "$status" -eq $((1 + 44 + 46)) ]
        expect '.jobs[0].counts | keys' '["branches"]'
    done
}

@test "faults are corrected by what a fault adds, which may be less than an interrupt does" {
    # 20 faults, a MiB apart, in memory that is supplied only when it is touched.
    assemble lazy 'mov eax, 9' 'xor edi, edi' 'mov rsi, 1 << 36' 'mov edx, 3' 'mov r10d, 0x4022' \
        syscall 'mov ecx, 20' 'touch: mov [rax], cl' 'add rax, 1 << 20' 'dec ecx' 'jnz touch' exit
    measure stat --machine emulated:zen4,overcount-iret,overcount-exit -e instructions ./lazy
    expect_count instructions $((7 + 20 * 4 + 3))
    expect '.machine.cores[0].overcount | [.interrupt, .fault | .instructions]' '[2,1]'
}

@test "the program sees one CPU and 512 MiB unless options say otherwise" {
    measure stat -- nproc
    [ "$output" = 1 ]
    measure stat --visible-cpus 5 -- nproc
    [ "$output" = 5 ]
    measure stat -- getconf _PHYS_PAGES
    [ "$output" = 131072 ]
    measure stat --memory 128M -- getconf _PHYS_PAGES
    [ "$output" = 32768 ]
}

@test "a deadlock ends at once and says who waits for what" {
    measure stat --timeout 1h -- "$THREADS" deadlock
    [ "$status" -eq 124 ]
    expect '.jobs[0].reason' 'endless wait: thread 1000 (threads) waits for a futex, thread 1002 (threads) waits for a futex'
}

@test "bombs end their own job at a stated limit, and an idle timer at the time limit" {
    assemble forks 'again: mov eax, 57' syscall 'jmp again'
    assemble clones 'again: mov eax, 56' 'mov edi, 0x10f00' 'xor esi, esi' syscall 'jmp again'
    assemble ticks 'push 0' 'push 1' 'push 0' 'push 1' 'mov eax, 38' 'mov edi, 2' 'mov rsi, rsp' \
        syscall 'mov eax, 34' syscall
    measure run -e instructions --timeout 30 ./forks ./clones "$WORKLOADS/loop"
    expect '[.jobs[] | .stop.name // .counts.instructions.value]' \
        '["process limit","thread limit",2500004]'
    expect '[.jobs[:2][] | (.threads | length), (.reason | test("1,024|4,096"))]' '[1024,true,4096,true]'
    measure run -e instructions --memory 40M ./forks "$WORKLOADS/loop"
    expect '[.jobs[] | .stop.name // .counts.instructions.value]' '["out of memory",2500004]'
    measure stat --timeout 200ms ./ticks
    expect '.jobs[0].stop.name' 'time limit'
}

@test "what Linux would have done otherwise is done, or disclosed" {
    assemble legacy 'xor edi, edi' 'mov rax, 0xffffffffff600400' 'call rax' 'shr eax, 24' \
        'mov edi, eax' 'mov eax, 231' syscall
    measure stat ./legacy
    start_year=$((($(date +%Y) + 5) / 10 * 10 + 5))
    [ "$status" -eq $(($(date -ud "$start_year-01-01" +%s) >> 24)) ]
    assemble unmasked 'push 0x1d80' 'ldmxcsr [rsp]' 'mov eax, 1' 'cvtsi2ss xmm0, eax' \
        'divss xmm0, xmm1' exit
    measure stat ./unmasked
    expect '.jobs[0] | .signal == 8 or (.warnings | any(contains("did not trap")))' true
    assemble leaves 'mov eax, 57' syscall exit
    measure stat ./leaves
    expect '.jobs[0].warnings | any(contains("cut short"))' true
}

@test "stored logs and results with threads open whole" {
    local stored=$ROOT/tests/compatibility/0.2.0 parts='.jobs[0] | [.seed, .threads, .samples[].tid]'
    for file in threads.log threads.json; do
        ringside report -q "$stored/$file" --json result.json
        expect "$parts" "$(jq -c "$parts" "$stored/threads.json")"
        splits_exactly
    done
    run -124 ringside report "$stored/deadlock.log"
    [[ $output == *'thread 1002 (threads) waits for a futex'* ]]
}
