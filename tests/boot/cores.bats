#!/usr/bin/env bats
# Jobs on other cores than the boot core, and on both threads of one.
load common
load vm

# loads NAME TURNS: a program with that many loads, in 3 * TURNS + 4 instructions.
loads() {
    assemble "$1" "mov ecx, $2" 'turn: mov eax, [rsp]' 'dec ecx' 'jnz turn' exit
}

# It reads general counter 0 twice, 42 branches apart, and exits with the difference.
assemble_reader() {
    assemble reader 'xor ecx, ecx' rdpmc 'mov esi, eax' 'mov edi, 42' 'turn: dec edi' 'jnz turn' \
        rdpmc 'sub eax, esi' 'mov edi, eax' 'mov eax, 231' syscall
}

@test "ring 3 reads a counter on every core of four, and each core is tested" {
    assemble_reader
    measure stat --cpu all -e branches -- ./reader
    expect '[.jobs[] | [.cpu, .exit_code, .counts.branches.value]]' \
        '[[0,42,42],[1,42,42],[2,42,42],[3,42,42]]'
    expect '[.machine.cores[] | [.apic_id, .counters[0].state]]' \
        '[[0,"ok"],[1,"ok"],[2,"ok"],[3,"ok"]]'
}

@test "cores that no job asks for are never started" {
    prepare --plan plan --cpu 2
    vm "${DIRECT[@]}" -smp 4 -serial file:serial.log -d cpu_reset -D resets
    loop_ran
    expect '[.machine.cpu_count, .machine.cores[].cpu, .jobs[0].cpu]' '[4,0,2,2]'

    # Starting a core resets it, and this firmware starts none.
    resets() { grep -c "CPU Reset (CPU $1)" resets; }
    [ "$(resets 2)" -gt "$(resets 0)" ]
    [ "$(resets 1) $(resets 3)" = "$(resets 0) $(resets 0)" ]
}

@test "both core types of a hybrid count, each with its own PMU" {
    assemble_reader
    measure stat --machine emulated:alderlake --cpu p-core -e branches -- ./reader
    expect '.jobs[0] | [.core_type, .cpu, .exit_code]' '["p-core",0,42]'
    measure stat --machine emulated:alderlake --cpu e-core --cpus 4 -e branches -- ./reader
    expect '.jobs[0] | [.core_type, .cpu, .exit_code]' '["e-core",2,42]'
    expect '[.machine.cores[] | .counters | length]' '[12,12,9]'
}

@test "a CPU that the machine lacks is refused by name" {
    measure stat --cpu 3 --cpus 2 -- "$WORKLOADS/loop"
    [ "$status" -eq 125 ]
    expect '.jobs[0] | [.outcome, .reason]' '["refused","this machine has no such CPU"]'
    refuses 'one type of core' stat --machine emulated --cpu e-core -- "$WORKLOADS/loop"
    prepare --plan plan --cpu e-core
    vm "${DIRECT[@]}" -smp 2 -serial file:serial.log
    decode
    expect '.jobs[0].outcome' refused
}

@test "gaps in APIC IDs are followed, and disabled entries of the MADT passed over" {
    prepare --plan plan --cpu all
    vm "${DIRECT[@]}" -smp 5,maxcpus=6,sockets=2,cores=3 -serial file:serial.log
    decode
    expect '[.machine.cores[].apic_id]' '[0,1,2,4,5]'
    expect '[.jobs[].counts.instructions.value] | [length, unique[]]' "[5,$LOOP_INSTRUCTIONS]"
}

@test "another core samples, faults and times out, and the next core starts afresh" {
    measure sample --cpu all --cpus 2 --every 1M --exact -- "$WORKLOADS/loop"
    expect '[.jobs[] | [.samples[].at]] | unique' "[[1000000,2000000,$LOOP_INSTRUCTIONS]]"
    assemble fault ud2
    measure stat --cpu all --cpus 3 -- ./fault
    expect '[.jobs[].stop.name] | [length, unique[]]' '[3,"invalid opcode"]'
    assemble spin 'jmp _start'
    measure stat --cpu all --cpus 3 --timeout 0.05 -- ./spin
    expect '[.jobs[].outcome] | [length, unique[]]' '[3,"timeout"]'
}

@test "a sibling runs on the other thread, on Intel and AMD, and both are reported" {
    loads other 1000
    for place in skylake:0:1 zen2:1:0 zen4:3:2; do
        IFS=: read -r cpu own sibling <<<"$place"
        measure stat --machine "emulated:$cpu" --cpu "$own" -e instructions --repeat 3 \
            --sibling ./other --sibling-events branches -- "$WORKLOADS/loop"
        [ "$status" -eq 0 ]
        expect '[.jobs[] | [.name, .cpu, .sibling, (.counts[] | .min, .max)]]' \
            "[[\"loop\",$own,null,2500004,2500004],[\"other\",$sibling,true,1000,1000]]"
        expect '[.machine.cores[].smt] | unique' '[true]'
    done
}

@test "the two threads run at the same time" {
    # Each prints the TSC at its start and at its end.
    assemble clock 'section .bss' 'stamps: resq 2' 'section .text' rdtsc 'mov [stamps], eax' \
        'mov [stamps + 4], edx' 'mov ecx, 30000000' 'turn: dec ecx' 'jnz turn' rdtsc \
        'mov [stamps + 8], eax' 'mov [stamps + 12], edx' 'mov eax, 1' 'mov edi, 1' \
        'lea rsi, [stamps]' 'mov edx, 16' syscall exit
    measure stat -e tsc --sibling ./clock --sibling-events tsc --stdout times -- ./clock
    read -r start end sibling_start sibling_end < <(od -An -w32 -tu8 times)
    [ "$start" -lt "$sibling_end" ]
    [ "$sibling_start" -lt "$end" ]
}

@test "with SMT off a sibling is refused" {
    prepare --plan plan --sibling "$WORKLOADS/loop"
    vm "${DIRECT[@]}" -smp 2 -serial file:serial.log
    decode
    [ "$status" -eq 125 ]
    expect '[.jobs[] | .reason | test("SMT is off")]' '[true,true]'
}

# An eighth of the source's loads leak, while the victim runs.
leak() {
    loads source 800000
    assemble victim 'mov ecx, 40000000' 'turn: dec ecx' 'jnz turn' exit
    measure stat --machine emulated:ivybridge -e branches --sibling ./source \
        --sibling-events mem_uops_retired.all_loads "$@" -- ./victim
}

@test "Ivy Bridge's leak corrupts the sibling's count, unless the events are kept apart" {
    leak --allow-leak
    expect '[.jobs[].counts[].counter]' '["gp0","gp0"]'
    expect '.jobs[0].counts.branches.value | . > 40000000 and . <= 40100000' true
    expect '[.jobs[].counts[].disturbed, (.jobs[0].warnings | any(test("may read high")))]' \
        '[true,true,true]'
    leak
    expect_count branches 40000000
    expect '[.jobs[].counts[].disturbed]' '[null,true]'
    expect '[.jobs[].counts[].counter] | unique | length' 2
    expect '.jobs[1] | [.counts[].value, (.warnings | any(test("may read low")))]' '[700000,true]'
}

@test "with SMT off, Ivy Bridge's load events get no workaround and no flag" {
    loads source 800000
    measure stat --machine emulated:ivybridge -e mem_uops_retired.all_loads -- ./source
    expect '.jobs[0] | [(.counts[] | .value, .counter), .warnings]' '[800000,"gp0",[]]'
    expect '.machine.cores[0].errata // [] | any(test("SMT|sibling|leak"))' false
}
