#!/usr/bin/env bats
# Free-running MSRs, ring-0 snippets, cycle by cycle and branch records. What the emulated PMU must
# give follows from the rules in docs/emulated-pmu.md.
# shellcheck disable=SC2154 # measure sets stderr
load common

count() {
    echo ".jobs[0].counts[\"$1\"]"
}

@test "energy is in joules on both vendors, across its register's wrap" {
    # 2,500,229 cycles hold 38 updates of 65,536, at 5 nJ each: 12.45 mJ.
    for cpu in skylake ivybridge zen4; do
        measure stat --machine "emulated:$cpu" -e power/energy-pkg/ -- "$WORKLOADS/loop"
        expect "$(count power/energy-pkg/) | [(.value * 1e4 - 124.5 | fabs < 1), .unit, .source]" \
            '[true,"J","modelled"]'
    done
    measure stat -x , -e power/energy-ram/ -- "$WORKLOADS/loop"
    [[ $stderr == 0.002[45]*,Joules,power/energy-ram/,* ]]
}

@test "energy that is 0, still, missing or too little is absent, with the reason" {
    measure stat --machine emulated:skylake,zero-energy -e power/energy-pkg/ -- "$WORKLOADS/loop"
    expect "$(count power/energy-pkg/).reason[:10]" 'it reads 0'
    measure stat -e power/energy-gpu/,power/energy-pkg/,power_core/energy-core/ -- "$WORKLOADS/calls"
    expect '[.jobs[0].counts[].reason[:15]]' '["it stands still","too short for a","this CPU has no"]'
    measure stat --machine emulated:k10 -e msr/aperf/,msr/smi/ -- "$WORKLOADS/loop"
    expect '[.jobs[0].counts[].reason[:10]]' '["CPUID says","this CPU h"]'
}

@test "under KVM, what the hypervisor makes up is absent" {
    needs_kvm
    measure stat --machine kvm -e power/energy-pkg/,msr/smi/ -- "$WORKLOADS/loop"
    expect '[.jobs[0].counts[].value]' '[null,null]'
}

@test "APERF and MPERF give the frequency, and SMIs are counted" {
    measure stat --machine emulated:skylake,clock=150,smi=500000 -e msr/smi/ -M frequency \
        -- "$WORKLOADS/loop"
    expect_count msr/smi/ 5
    expect '.jobs[0].metrics.frequency.value * 1e9 / .machine.tsc_hz * 1000 | round' 1500
}

@test "MSRs are counted in regions and samples, and change no other count" {
    measure run --machine emulated:skylake,overcount-interrupt,overcount-iret empty loop \
        -e instructions,branches,msr/aperf/,power/energy-pkg/
    expect '[.jobs[].regions[0].counts | .instructions.value, .branches.value]' '[0,0,2000000,1000000]'
    expect '[.jobs[].regions[0].counts["msr/aperf/"].value / 1e4 | round]' '[0,200]'
    expect '.jobs[1].regions[0].counts["power/energy-pkg/"].value * 1e3 | round' 10
    measure sample --every 1M -e power/energy-pkg/ -- "$WORKLOADS/loop"
    expect '[.jobs[0].samples[].counts["power/energy-pkg/"] / 1000 | round]' '[5,5,3]'
    expect '.jobs[0] | .counts["power/energy-pkg/"].value * 1e6 - ([.samples[].counts["power/energy-pkg/"]] | add) | fabs < 0.01' true
    [[ $stderr == *'power/energy-pkg/ (uJ)'* ]]
}

@test "-msr_config sets each register up in a pass of its own, and puts it back" {
    printf '%s\r\n' '# The same counter, twice' \
        'msr_0xE01=0x20000000.msr_700=0x408F34 msr_706 LLC lookups' \
        'MSR_e01h=0x20000000.msr_394=0x400000  msr_395h UCLK' 'msr_395 LEFT_RUNNING' \
        'msr_700=0xffffffffff msr_706 REFUSED' >uncore.txt
    measure bench -msr_config uncore.txt -e power/energy-pkg/ -asm 'clflush [r14]; mov rax, [r14]' -u 100
    expect '[.jobs[0].counts[] | .value // .reason[:9]]' '[1,202,"it stood ","the CPU o","too short"]'
    measure bench -e power/energy-pkg/ -asm nop -loop_count 1000 -n 3 -warm_up_count 1
    [[ $output =~ ^power/energy-pkg/\ \(J\):\ [45].*e-09$ ]]
    echo 'msr_38f=0 msr_10 STOPS' >bad.txt
    refuses 'bad.txt:1: MSR 0x38f cannot be written' bench -msr_config bad.txt
    echo '0E.01 UOPS' >bad.txt
    refuses 'bad.txt:1: .* is no register' bench -msr_config bad.txt
}

@test "--ring 0 measures privileged instructions, and reports faults as ring 3 does" {
    measure bench --ring 0 -e instructions -u 10 --batch - <<'EOF'
mov ecx, 0x1b; rdmsr; mov rax, cr3
xor esp, esp; mov ecx, 0x12345678; rdmsr
nop; mov rax, [0]
cli; mov eax, cs; and eax, 3; jz 1f; ud2; 1:
EOF
    [ "$status" -eq 139 ]
    expect '[.jobs[] | .counts.instructions.value // .stop.offset]' '[3,7,1,4]'
    expect '.jobs[1].reason' 'general protection fault at offset 7 of the snippet'
    measure bench --ring 0 -asm hlt --timeout 0.2
    [ "$status" -eq 124 ]
}

@test "a snippet that kills the machine is named, and those before it are kept" {
    measure bench --ring 0 -e instructions --batch - <<<$'nop\nlidt [r14]; ud2\nnop; nop'
    [ "$status" -eq 125 ]
    expect '[.complete, .jobs[0].counts.instructions.value]' '[false,1]'
    [[ $stderr == *'in flight was lidt [r14]; ud2'* ]]
}

@test "only a kernel that was told so runs code in ring 0" {
    ringside bench --ring 0 -e instructions -asm 'mov rax, cr0' --plan plan --kernel kernel
    for option in '' ring-0; do
        ringside qemu --machine emulated -- -nodefaults -nic none -display none -no-reboot -m 256 \
            -device isa-debug-exit,iobase=0xf4 -serial "file:log$option" -kernel kernel -initrd plan \
            -append "$option" || true
    done
    run -125 ringside report log
    [[ $output == *'--boot-option ring-0'* ]]
    run -0 ringside report logring-0
}

@test "cycle by cycle, each event comes in its own cycle, whichever way the CPU freezes" {
    # A load from L1 takes two cycles, and its events fall in the second.
    for cpu in core2 skylake,skid=200,uneven-freeze lunarlake; do
        measure bench --machine "emulated:$cpu" --cycle-by-cycle -e loads,stores,branches -n 3 \
            -warm_up_count 1 -asm 'nop; mov rax, [r14]; nop; mov [r14], rax'
        [ "$output" = $'loads,0,0,0,1,1,1,1\nstores,0,0,0,0,0,0,1\nbranches,0,0,0,0,0,0,0\ninstructions,0,1,1,2,3,3,4' ]
    done
    expect '.jobs[0] | [.curves[0].points[3], .curves[0].source, .counts.instructions.value]' '[[3,1],"modelled",4]'
    measure bench --cycle-by-cycle --ring 0 -asm 'mov rax, cr0' -u 2 -range -no_mem -n 1 -html plot.html
    [ "$output" = instructions,0,0,0,1,1,1,2,2,2 ]
    grep -q 'count so far' plot.html
}

@test "cycle by cycle takes a configuration that counts instructions too" {
    printf '%s\n' 'C0.00 INST_RETIRED.ANY_P' 'D0.81 LOADS' >config.txt
    measure bench --cycle-by-cycle -config config.txt -n 1 -asm 'nop; mov rax, [r14]'
    [ "$output" = $'INST_RETIRED.ANY_P,0,1,1,2\nLOADS,0,0,0,1\ninstructions,0,1,1,2' ]
}

@test "cycle by cycle is refused where the counters do not freeze" {
    for cpu in zen4 skylake,no-freeze; do
        measure bench --machine "emulated:$cpu" --cycle-by-cycle -asm nop
        [ "$status" -eq 125 ]
        expect '.jobs[0] | [(.reason | test("freeze")), .curves]' '[true,null]'
    done
    refuses 'leave out tsc' bench --cycle-by-cycle -e tsc -asm nop
}

@test "sample -b stores the last branches, with every kind of record" {
    # After 4,004 instructions the 501st turn has made its two calls. ld starts the code at 0x401000.
    local part turn='"1e>21","05>17","0c>05","20>0a","22>20"'

    for part in nehalem,legacy,16 icelake,legacy,32 alderlake,architectural,32 zen4,amd,16; do
        measure sample --machine "emulated:${part%%,*}" -b --every 4004 -- "$WORKLOADS/calls"
        expect '.jobs[0].branch_records | "\(.kind),\(.depth)"' "${part#*,}"
        expect '.jobs[0].samples[0].branches | length' "${part##*,}"
        expect '[.jobs[0].samples[0].branches[:10][] | "\(.from[6:])>\(.to[6:])"]' "[$turn,$turn]"
    done
    ringside report -q result.json --json again.json
    expect '.jobs[0].samples[0].branches | length' 16 again.json
    measure sample --machine emulated:zen2 -b --every 4004 -- "$WORKLOADS/calls"
    expect '.jobs[0] | [(.samples | length), (.branch_records.reason | test("no branch records"))]' '[2,true]'
    refuses 'single steps' sample -b --exact --every 1k -- "$WORKLOADS/calls"
}

@test "branch records outlast the steps that reach a timer, and leave out AMD's stray ones" {
    # The timer rings after 1,000,000 instructions, in the first loop. SIGALRM is ignored.
    assemble timed 'times 3 push 0' 'push 1' 'mov eax, 13' 'mov edi, 14' 'mov rsi, rsp' 'mov r10d, 8' \
        syscall 'push 1000' 'times 3 push 0' 'mov eax, 38' 'xor edi, edi' 'mov rsi, rsp' syscall \
        'mov ecx, 750000' 'first: dec ecx' 'jnz first' 'mov ecx, 500000' 'align 128' \
        'second: dec ecx' 'jnz second' exit
    for cpu in skylake alderlake zen4,stray-lbr; do
        measure sample --machine "emulated:$cpu,skid=50" -b --every 2M -- ./timed
        expect '[.jobs[0].samples[0].branches[] | "\(.from[6:])>\(.to[6:])"] | unique' '["82>80"]'
    done
}

@test "the branch that follows a coin leads the mispredicts" {
    assemble coin 'mov ecx, 20000' 'mov eax, 1' 'turn: imul eax, eax, 1664525' 'add eax, 1013904223' \
        'call toss' 'dec ecx' 'jnz turn' exit 'toss: test eax, eax' 'js heads' nop 'heads: ret'
    measure sample -b --every 1k -- ./coin
    expect '.jobs[0].branch_records | [.ranking[0].symbol, .ranking[0].mispredicted / .mispredicted > 0.95]' '["toss",true]'
    expect '.jobs[0].branch_records.ranking[0] | .mispredicted / .taken | . > 0.4 and . < 0.6' true
    [[ $stderr == *Mispredicts*toss* ]]
    measure profile -b -- ./coin
    expect '.jobs[0].branch_records.ranking[0].symbol' toss
}

@test "stored logs and results with energy, a formula, branches and cycles open whole" {
    local stored=$ROOT/tests/compatibility/0.2.0 file

    for file in energy.log energy.json; do
        ringside report -q "$stored/$file" --json result.json
        expect '.jobs[0] | [.counts["power/energy-pkg/"].unit, (.regions[0].metrics.nj.value | round),
            .branch_records.taken, (.samples[0].branches | length)]' '["J",5,32,16]'
    done
    for file in cycles.log cycles.json; do
        [[ $(ringside report "$stored/$file" | head -n 1) =~ ^loads(,0){33},1,1,1$ ]]
    done
}
