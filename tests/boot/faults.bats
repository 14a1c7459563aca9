#!/usr/bin/env bats
# Workloads that misbehave. Each fails alone: a good job after it gives its usual count.
load common

# A case is NAME|OUTCOME or the fault's name|LINE|LINE... The faulting line is labelled `here`.
CASES=(
    'spin|time limit|here: jmp here'
    'pause|endless wait|mov eax, 34|syscall|here: nop'
    'futex|endless wait|mov eax, 202|lea rdi, [rsp - 64]|syscall|here: nop'
    'null-stack|page fault|xor esp, esp|mov eax, 39|syscall|here: push rax'
    'kernel-stack|page fault|mov rsp, 0xffffffff80010000|mov eax, 39|syscall|here: push rax'
    'wild-stack|exited|mov rsp, 0x8000000000000000|mov eax, 39|syscall|exit'
    'recursion|stack overflow|here: call here'
    'alloca|stack overflow|sub rsp, 100000000|here: push rax'
    'flags|exited|push 0x44602|popfq|mov eax, 1|mov edi, 1|mov rsi, rsp|mov edx, 4|syscall|exit'
    'trap-flag|debug trap|push 0x302|popfq|nop|here: nop'
    'mov-ss-int3|breakpoint|mov eax, ss|push 0x302|popfq|mov ss, eax|here: int3'
    'x87|x87 floating-point exception|push 0x37b|fldcw [rsp]|fld1|fldz|fdivp|here: fwait'
    'dirty-vectors|exited|movq mm0, rsp|push 0x7f80|ldmxcsr [rsp]|pcmpeqb xmm3, xmm3|exit'
    'segments|exited|mov eax, ss|mov ds, eax|mov fs, eax|mov gs, eax|wrgsbase rsp|exit'
    'sysenter|32-bit system call|here: sysenter'
    'int80|32-bit system call|here: int 0x80'
    'int3|breakpoint|here: int3'
    'ud2|invalid opcode|here: ud2'
    'far-jump|general protection fault|push 0x23|push 0|here: jmp far [rsp]'
    'hlt|privileged instruction|here: hlt'
    'cli|privileged instruction|here: cli'
    'out|privileged instruction|here: out 0xf4, al'
    'rdmsr|privileged instruction|mov ecx, 0x10|here: rdmsr'
    'wbinvd|privileged instruction|here: wbinvd'
    'cr3|privileged instruction|here: mov rax, cr3'
    'rdpmc|bad rdpmc|mov ecx, 99|here: rdpmc'
    'divide|divide error|xor ecx, ecx|here: div ecx'
    'int-min|divide error|mov eax, 0x80000000|cdq|or ecx, -1|here: idiv ecx'
    'movaps|general protection fault|here: movaps xmm0, [rsp + 1]'
    'write-code|page fault|here: mov byte [here], 0'
    'read-kernel|page fault|mov rax, 0xffff800000200000|here: mov al, [rax]'
)

# It exits with 0 only if it finds the registers that every program must start with.
GOOD=('stmxcsr [rsp - 8]' 'mov edi, [rsp - 8]' 'sub edi, 0x1f80' 'movd eax, xmm3' 'or edi, eax'
    'mov eax, gs' 'or edi, eax' 'fnstenv [rsp - 64]' 'movzx eax, word [rsp - 56]' 'xor eax, 0xffff'
    'or edi, eax' 'setnz dil' 'mov eax, 231' syscall)

# survives RINGSIDE-OPTION...: runs every case, each followed by the good program, in one boot.
survives() {
    local programs=() fields symbol index=0
    assemble good "${GOOD[@]}"
    for case in "${CASES[@]}"; do
        IFS='|' read -ra fields <<<"$case"
        assemble "${fields[0]}" nop "${fields[@]:2}"
        programs+=("./${fields[0]}" ./good)
    done
    measure run --timeout 0.5 -e instructions "$@" "${programs[@]}"
    expect '[.complete, (.jobs | length)]' "[true,${#programs[@]}]"
    expect '[.jobs[] | select(.name == "good") | .exit_code] | unique' '[0]'
    for case in "${CASES[@]}"; do
        IFS='|' read -ra fields <<<"$case"
        expect ".jobs[$index] | [.name, .stop.name // .outcome]" "[\"${fields[0]}\",\"${fields[1]}\"]"
        if [ "${fields[1]}" != exited ]; then
            # A wait is in the system call just before the label.
            symbol=$([ "${fields[1]}" = 'endless wait' ] && echo _start || echo here)
            expect ".jobs[$index].stop | [.ip, .symbol, (.bytes | length)]" \
                "[\"0x$(nm "${fields[0]}" | sed -n 's/^0*\(.*\) t here$/\1/p')\",\"$symbol\",30]"
        fi
        index=$((index + 2))
    done
}

good_counts_are_exact() {
    expect '[.jobs[] | select(.name == "good") | .counts.instructions.value] | unique' "[${#GOOD[@]}]"
}

@test "every bad workload fails alone while counted" {
    survives
    good_counts_are_exact
}

@test "every bad workload fails alone while sampled" {
    survives --every 100k --exact --machine emulated:zen4,skid=20
    good_counts_are_exact
}

@test "wild jumps are reported without reading the wild address" {
    assemble null 'xor eax, eax' 'call rax'
    measure stat -- ./null
    [ "$status" -eq 139 ]
    expect '.jobs[0].stop | del(.stack, .stack_is_whole)' '{"name":"page fault","ip":"0x0","address":"0x0"}'
    expect '[.jobs[0].stop.stack[].function]' '["_start"]'
    assemble wild 'mov rax, 0x8000000000000000' 'jmp rax'
    measure stat -- ./wild
    expect '.jobs[0].stop.name' 'general protection fault'
    assemble data 'jmp rsp'
    measure stat -- ./data
    expect '.jobs[0].stop | .name == "page fault" and .ip == .address' true
    assemble endless nop
    measure stat -- ./endless
    [ "$status" -eq 139 ]
}

@test "a faulting instruction is not counted, and the status is 128 plus the signal" {
    assemble bad nop nop ud2
    for how in --machine=emulated:skylake,overcount-interrupt --step; do
        measure stat "$how" -e instructions -- ./bad
        [ "$status" -eq 132 ]
        expect '.jobs[0] | [.outcome, .signal, .stop.bytes[:4]]' '["fault",4,"0f0b"]'
        expect_count instructions 2
    done
    measure stat -- "$WORKLOADS/demands" abort
    [ "$status" -eq 134 ]
}

@test "an endless loop times out with status 124, with or without a PMU" {
    assemble spin 'jmp $'
    for machine in emulated tcg; do
        measure stat --machine "$machine" --timeout 200ms -- ./spin
        [ "$status" -eq 124 ]
        expect '.jobs[0] | [.outcome, .stop.bytes[:4], .counts.instructions.value > 0]' \
            '["timeout","ebfe",true]'
    done
}

@test "under KVM, faults and endless loops fail alone" {
    needs_kvm
    assemble good "${GOOD[@]}"
    assemble spin 'mov eax, 39' syscall 'jmp $'
    assemble halts hlt
    assemble unmasked 'push 0x1d80' 'ldmxcsr [rsp]' 'mov eax, 1' 'cvtsi2ss xmm0, eax' \
        'divss xmm0, xmm1'
    measure run --machine kvm --timeout 0.5 ./spin ./good ./halts ./good ./unmasked ./good
    expect '[.jobs[] | .stop.name // .exit_code]' \
        '["time limit",0,"privileged instruction",0,"SIMD floating-point exception",0]'
}

# A software hypervisor runs the kernel in ring 3, with RAM at address 0 and its image at 2 MiB.
@test "under KVM, a program cannot reach the kernel, which may itself run in ring 3" {
    needs_kvm
    local CASES=(
        'read-ram|page fault|mov eax, 39|syscall|here: mov al, [0x1000000]'
        'read-image|page fault|mov eax, 39|syscall|here: mov al, [0x200000]'
        'write-image|page fault|mov eax, 39|syscall|here: mov [0x250000], al'
        'read-monitor|page fault|mov rax, 0xffffffff80000000|here: mov al, [rax]'
        'read-idt|page fault|sidt [rsp - 16]|mov rax, [rsp - 14]|here: mov al, [rax]'
        'int3|breakpoint|mov eax, 0x200000|here: int3'
        'mov-ss-int3|breakpoint|mov eax, ss|push 0x302|popfq|mov ss, eax|here: int3'
        'cli|privileged instruction|here: cli'
        'cr3|privileged instruction|here: mov rax, cr3'
    )
    survives --machine kvm
    survives --machine kvm --translate
    good_counts_are_exact
}

@test "a program too large for memory is refused, and the next runs" {
    assemble huge exit 'section .bss' 'resb 1 << 36'
    measure run ./huge "$WORKLOADS/loop"
    [ "$status" -eq 125 ]
    expect '[.jobs[] | .outcome, .counts.instructions.value]' '["refused",null,"exited",2500004]'
    expect '.jobs[0].warnings[0] | contains("65536 MiB") and contains("--memory")' true
}

@test "the user helper cannot be unmapped or mapped over" {
    assemble over 'mov rdi, 0x7fffff000000' 'mov esi, 4096' 'mov edx, 3' 'mov r10d, 0x32' \
        'mov eax, 9' syscall 'mov ebx, eax' 'mov eax, 11' syscall 'lea edi, [rax + rbx]' 'neg edi' \
        'mov eax, 231' syscall
    measure stat -- ./over
    [ "$status" -eq 44 ] # EINVAL, twice
}

# bats test_tags=slow
@test "a flood of output is capped and counted" {
    measure stat --max-output 10K -- seq -w 100000 299999
    [ "$status" -eq 125 ]
    expect '.jobs[0].output_dropped_bytes' $((200000 * 7 - 10240))
    run ringside stat -q --max-output 1 --machine emulated -- echo abc
    [[ $output == 'a'*'warning: the last 3 bytes of output were dropped'* ]]
    run ringside stat -x, --max-output 1 --machine emulated -- echo abc
    [[ $output == *$'\n# warning: the last 3 bytes'* ]]
}

@test "output that imitates the log stays output" {
    ringside stat -q --machine emulated --log first.log -- "$WORKLOADS/loop"
    ringside stat -q --machine emulated --json result.json --file first.log \
        -- cat first.log >copy.log
    cmp first.log copy.log
    expect '[.complete, .warnings, .jobs[].name]' '[true,null,"cat"]'
}

# Starts a boot of a good job and then an endless one, and waits until the second is running.
start_spinning() {
    assemble spin 'jmp $'
    "$RINGSIDE" run --machine emulated --timeout 100 --log run.log --json result.json \
        "$WORKLOADS/loop" ./spin >table.txt 2>&1 3>&- &
    command=$!
    for _ in {1..600}; do
        grep -qs 'name=spin' run.log && break
        sleep 0.1
    done
    qemu=$(<"/proc/$command/task/$command/children")
    qemu=${qemu% }
}

@test "Ctrl-C stops QEMU and keeps what has arrived" {
    start_spinning
    kill -INT "$command"
    wait "$command" || status=$?
    [ "$status" -eq 130 ]
    [ ! -e "/proc/$qemu" ]
    expect '[.complete, (.jobs[] | .outcome, .counts.instructions.value)]' \
        '[false,"exited",2500004,"lost",null]'
}

@test "if the machine dies, the job in flight is named and earlier results are kept" {
    start_spinning
    kill -KILL "$qemu"
    wait "$command" || status=$?
    [ "$status" -eq 125 ]
    grep 'the job in flight was spin' table.txt
    expect_count instructions 2500004
}

@test "a long run shows progress on a terminal, and only there" {
    assemble spin 'jmp $'
    script -qc "'$RINGSIDE' stat --machine emulated --timeout 1.5 ./spin" terminal.txt >/dev/null
    grep -q 'running spin, ' terminal.txt
    run ringside stat --machine emulated --timeout 1.5 ./spin
    [[ $output != *'running spin'* ]]
}

@test "QEMU does not outlive a command that is killed" {
    start_spinning
    kill -KILL "$command"
    for _ in {1..100}; do
        grep -qsE '^State:\s+[RSD]' "/proc/$qemu/status" || return 0
        sleep 0.1
    done
    kill -KILL "$qemu"
    false
}
