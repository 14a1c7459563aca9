#!/usr/bin/env bats
# ringside bench. Instruction counts on the emulated PMU are exact, so they are counted by hand.
# shellcheck disable=SC2154 # run sets stderr
load common

PAUSE='.quad 0xF0B513B1C2813F04'
RESUME='.quad 0xE0B513B1C2813F04'

# batch LINE...: measures instructions and branches of each line.
batch() {
    printf '%s\n' "$@" >lines
    measure bench -e instructions,branches --batch lines
}

expect_instructions() {
    expect '[.jobs[].counts.instructions.value]' "$1"
}

@test "bench prints cycles and instructions per copy, and says that emulated cycles are a model" {
    measure bench -asm 'add rax, rbx; add rbx, rax'
    [ "$status" -eq 0 ]
    [ "$output" = $'cycles: 2.00\ninstructions: 2.00' ]
    [[ $stderr == *'cycles: modelled'*'no real CPU counted it'* ]]
    expect '[.jobs[0].counts[].source]' '["modelled","emulated"]'
}

@test "the harness's own instructions cancel in every mode" {
    batch '-asm ""' nop '-asm nop -basic_mode' '-asm nop -no_mem' '-asm nop -loop_count 7' \
        '-asm nop -asm_init 9*|nop| -asm_late_init 9*|nop|' '-asm nop -df -u 64' \
        '-asm nop -u 1 -n 1 -w 0' '-asm nop -no_norm -u 30 -l 2' '-asm nop -min -initial 3'
    expect_instructions '[0,1,1,1,1,1,1,1,60,1]'
}

@test "basic mode counts the loop, which its base series does not have" {
    batch '-asm nop -basic_mode -unroll_count 4 -loop_count 5'
    expect_count instructions 1.55 # setting R15, then five turns of 4 + 2
    expect_count branches 0.25
}

@test "NOPs, repetitions, labels and machine code assemble" {
    printf '\x90\x90\x90' >three.bin
    batch '|15' '3*||2|; nop' 'mov ecx, 3; l: dec ecx; jnz l' 'jmp l; nop; l:' '-code three.bin' \
        '.att_syntax; addq %rax, %rbx' 'add rax, rbx # nop; nop'
    expect_instructions '[1,4,7,1,3,1,1]'
    expect '[.jobs[:2][].snippet.bytes[3]]' '[15,7]'
}

@test "registers start as nanoBench's do, and init's registers and flags survive the first read" {
    local others='or rax, rbx; or rax, rcx; or rax, rdx; or rax, r8; or rax, r13; or rax, r15'
    local edges='' register
    for register in r14 rdi rsi rbp rsp; do
        edges+="inc byte ptr [$register - 0x80000]; inc byte ptr [$register + 0x7ffff];"
    done
    batch "$others; jz l; ud2; l:" "$edges" \
        '-asm_init "mov eax, 1; mov ecx, 2; mov edx, 3; stc" -asm_late_init "jnc b; add eax, ecx; cmp eax, edx; je l; b: ud2; l:"' \
        '-asm_one_time_init "inc qword ptr [rsi]" -asm "cmp qword ptr [rsi], 1; je l; ud2; l:"' \
        '-alignment_offset 5 -u 1 -basic -asm "l: lea rax, [rip + l]; and eax, 63; cmp eax, 5; je m; ud2; m:"'
    [ "$status" -eq 0 ]
    expect_instructions '[7,10,0,2,4]'
}

@test "vector registers last from the one-time init, but nothing lasts from another snippet" {
    local is_set='movq rax, xmm0; movq rbx, xmm1; and rax, rbx; jnz l; ud2; l:'
    local is_clear='movq rax, xmm0; or rax, [rdi]; jz l; ud2; l:'
    printf '%s\n' "-asm_one 'pcmpeqb xmm0, xmm0; pcmpeqb xmm1, xmm1; not qword ptr [rdi]' -asm '$is_set'" \
        "$is_clear" >lines
    measure bench -e instructions --batch lines --log serial.log
    expect_instructions '[4,3]'
    [ "$(grep -c ',job,job=' serial.log)" -eq 1 ]
}

@test "a snippet may wreck every register and flag" {
    local text='std;' register
    for register in rax rbx rcx rdx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15; do
        text+="mov $register, -1;"
    done
    batch "$text" nop
    expect_instructions '[17,1]'
}

@test "a snippet that changes a reserved register is refused, not measured" {
    batch '-asm "mov r15, 1" -loop_count 9' '-asm "xor r15, r15" -l 9' '-asm "inc r9" -no_mem' \
        '-asm "mov r15, 1" -l 9 -w 0' '-asm "inc r12; add rax, r15" -no_mem -l 9'
    [ "$status" -eq 125 ]
    expect_instructions '[null,null,null,null,2]'
    expect '[.jobs[:3][].reason | match("R[0-9]+").string]' '["R15","R15","R8"]'
}

@test "what lies between pause and resume is not counted" {
    batch "-no_mem -asm 'nop; $PAUSE; $RESUME'" "-no_mem -asm 'nop; $PAUSE; 50*|nop|; $RESUME'" \
        "-no_mem -asm 'nop; $PAUSE; $RESUME; nop'"
    expect '[.jobs[].counts.instructions.value] | [.[1] - .[0], .[2] - .[0]]' '[0,1]'
}

@test "a snippet that faults, spins or exits fails alone, with its offset" {
    printf '%s\n' nop 'nop; nop; wbinvd' '-asm_init "nop; l: jmp l"' 'sub rsp, 4096; push rax' ret \
        "-no_mem -asm '$PAUSE; $RESUME; nop; ud2'" 'mov eax, 60; xor edi, edi; syscall' \
        '-asm_one_time_init "|3; cli"' 'nop; nop' >lines
    measure bench -e instructions --batch lines --timeout 0.5
    [ "$status" -eq 139 ]
    expect_instructions '[1,null,null,null,null,null,null,null,2]'
    expect '[.jobs[].outcome[:3]]' '["exi","fau","tim","fau","fau","fau","ref","fau","exi"]'
    expect '[.jobs[].stop.offset]' '[null,2,1,7,null,17,null,3,null]'
    expect '.jobs[3].stop | [.name, .copy]' '["stack overflow",128]' # 512 KiB in steps of 4,104
    [[ $stderr == *'privileged instruction at offset 2 of the snippet'* ]]
    [[ $stderr == *'time limit at offset 1 of the init'* ]]
}

@test "no instruction of ring 0 gets a figure, counted or stepped" {
    printf '%s\n' invd wbinvd wbnoinvd clts hlt cli sti 'in al, dx' outsb rdmsr wrmsr 'lgdt [r14]' \
        'lidt [r14]' 'lldt ax' 'ltr ax' 'lmsw ax' 'invlpg [r14]' 'mov rax, cr0' 'mov dr0, rax' swapgs \
        sysretq xsetbv stac clac 'invpcid rax, [r14]' 'xsaves [r14]' 'xrstors [r14]' |
        sed 's/^/nop; /' >lines
    for machine in emulated tcg; do
        measure bench -e instructions --batch lines --machine "$machine"
        expect '.jobs | length' 27
        expect '[.jobs[] | [.stop.name, .stop.offset, .counts.instructions.value]] | unique' \
            '[["privileged instruction",1,null]]'
    done
}

@test "a long batch comes back whole and in order" {
    measure bench -e instructions -asm 'N*|nop|' -u 2 --sweep N=1..70
    expect '[.jobs[].counts.instructions.value] == [range(1; 71)]' true
    [ "${lines[138]}" = '# N=70 N*|nop|' ]
    [ "${lines[139]}" = 'instructions: 70.00' ]
}

@test "an event file may need several passes, and fixed rows come first" {
    printf '\xef\xbb\xbf# comment\r\n\r\n' >events
    printf 'c4.00\tBRANCHES_%d\r\n' 1 2 3 4 5 6 7 8 9 >>events
    printf 'C5.00 MISSES\r\n' >>events
    measure bench -asm '9*|nop|; jmp l; l:' -conf events -f -range -remove_empty -no_mem -w 20 -u 100
    [[ ${lines[0]} == 'RDTSC: '* ]]
    [ "${lines[1]}" = 'Instructions retired: 10.00 [10.00;10.00]' ]
    [ "${lines[-1]}" = 'BRANCHES_9: 1.00 [1.00;1.00]' ]
    expect '.jobs[0] | [.passes > 1, .counts.MISSES.value]' '[true,0]'
}

@test "aggregates and ranges are taken over each series" {
    # Run k of the ten turns the loop k times, so the series are 1-5 and 6-10 turns of 2.
    local line='-basic -u 1 -n 5 -w 0 -no_norm -range -verbose -asm_init "inc qword ptr [rdi]; mov rcx, [rdi]" -asm_late "l: dec ecx; jnz l"'
    batch "$line -max"
    expect '.jobs[0].counts.instructions | [.value, .low, .high, .main_readings[4] - .base_readings[0]]' '[10,2,18,18]'
    [[ $output == *'instructions: 10 [2;18]'* ]]
}

@test "the ring filters apply to events that name no ring" {
    measure bench -asm nop -usr 0 -os 1 -e instructions,instructions:u
    expect '[.jobs[0].counts[] | .value, .scope]' '[0,"kernel",1,"user"]'
}

@test "R14 can point at the start of a larger area" {
    measure bench -e instructions --r14-size 8M -asm 'mov al, [r14]; mov al, [r14 + 0x7fffff]'
    expect_count instructions 2
}

@test "report shows a log and a stored result as the command did" {
    measure bench --batch "$ROOT/examples/snippets.batch" -range --repeat 2 --log serial.log
    [ "$status" -eq 0 ]
    expect_instructions '[1,2,4,1,2,3,21]'
    [ "$(ringside report serial.log --json again.json)" = "$output" ]
    [ "$(ringside report result.json)" = "$output" ]
    cmp result.json again.json
}

@test "whichever record of a job is lost, no value is wrong" {
    local number numbers
    printf '%s\n' '3*|nop|' '3*|pause|' >lines
    measure bench -e instructions --batch lines --log serial.log
    mapfile -t numbers < <(sed -n '/,job=/=' serial.log)
    [ "${#numbers[@]}" -gt 0 ]
    for number in "${numbers[@]}"; do
        rm -f lost.json
        sed "${number}d" serial.log >lost.log
        run -125 ringside report -q lost.log --json lost.json
        expect '[.jobs[].counts[].value] - [null, 3]' '[]' lost.json
    done
}

@test "the kernel's own summary gives the value per copy" {
    measure bench -e instructions -asm '3*|nop|' --log serial.log
    grep -q 'each copy: instructions: 3.00 (emulated)' serial.log
    run ! grep -a '^  instructions ' serial.log # the harness's own total
}

@test "an instruction that hypervisors trap is noted, and its bytes inside others are not" {
    printf '%s\n' 'xor eax, eax; CPUID' '.byte 0x0f, 0xa2' 'mov eax, 0xa20f' >snippets
    measure bench -e instructions -u 2 --batch snippets
    expect '[.jobs[].snippet.trapped]' '["cpuid","cpuid",null]'
}

@test "with no PMU and no real CPU, instructions are stepped and cycles are absent" {
    measure bench --machine tcg -asm 'nop; nop' -u 10
    [ "$output" = $'cycles: absent\ninstructions: 2.00' ]
}

@test "AMD's counters give the same counts" {
    measure bench --machine emulated:zen4 -asm 'nop; jmp l; l:' -e instructions,branches
    expect '[.jobs[0].counts[].value]' '[2,1]'
}

@test "under KVM there are cycles of the real CPU, and a spinning snippet is stopped" {
    needs_kvm
    printf '%s\n' 'imul rax, rax' 'l: jmp l' >lines
    measure bench --machine kvm --batch lines --timeout 2 --wait 60
    expect '.jobs[0].counts.cycles | .value > 0 and (.source == "hardware" or .spread >= 0)' true
    expect '.jobs[1].outcome' timeout
}

@test "the assembler's errors quote the statement, and a batch's name the line" {
    refuses "-asm_init 'add rax, ebx': .*mismatch" bench -asm nop -asm_init 'nop; add rax, ebx; nop'
    refuses "'rbz' is neither a register nor a label" bench -asm 'mov rax, rbz'
    refuses 'nothing is linked' bench -asm 'l: mov eax, offset l'
    printf '%s\n' nop '' 'nop; nop' 'frob rax' 'inc rax' >lines
    refuses "lines:4: -asm 'frob rax': no such instruction" bench --batch lines
}

@test "a snippet's text never reaches a shell" {
    # shellcheck disable=SC2016 # that is the point
    printf '%s\n' '-asm "$(touch made); `touch made`"' >lines
    refuses lines:1 bench --batch lines
    refuses -asm bench -asm '"; touch made; "'
    [ ! -e made ]
}

@test "wrong usage is refused by name" {
    refuses 'give code' bench
    refuses '-debug does not apply' bench -asm nop -debug
    refuses '--every does not apply' bench -asm nop --every 1000
    refuses "unknown option '-rnage'" bench -asm nop -rnage
    refuses 'follows no option' bench -asm add rax
    refuses '-unroll_count takes a whole number' bench -asm nop -unroll_count 0
    refuses 'lower -unroll_count' bench -asm '|15' -unroll_count 10M
    refuses 'need -no_mem' bench -asm "$PAUSE; $RESUME"
    refuses 'in pairs' bench -no_mem -asm "$RESUME; $PAUSE"
    refuses 'ELF file' bench -code "$RINGSIDE"
    refuses 'no ring' bench -asm nop -usr 0
}
