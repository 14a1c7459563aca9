#!/usr/bin/env bats
# Whole-program counts, regions, passes and repeats. Each workload's source works out its counts.
load common

OVERCOUNT=overcount-interrupt,overcount-debug,overcount-iret,overcount-syscall

region() {
    expect ".jobs[0].regions[] | select(.name == \"$1\") | [.calls, .counts[].value]" "$2"
}

@test "the loop is exactly 2,500,004 instructions on every emulated CPU" {
    for cpu in "${EMULATED_CPUS[@]}"; do
        measure stat --machine "emulated:$cpu" -e instructions,branches -- "$WORKLOADS/loop"
        [ "$status" -eq 0 ]
        expect '[.jobs[0].counts[] | .value, .source]' '[2500004,"emulated",1250000,"emulated"]'
        expect '[.complete, .machine.kind, .machine.emulated_cpu]' "[true,\"emulated\",\"$cpu\"]"
    done
}

@test "calls, REP and system calls are exact, with the CPU's overcount taken off" {
    for machine in skylake k10 "core2,$OVERCOUNT" "zen4,$OVERCOUNT"; do
        for known in calls:8004,5000 rep:1204,100 syscalls:4004,1000; do
            measure stat --machine "emulated:$machine" -e instructions,branches \
                -- "$WORKLOADS/${known%:*}"
            expect '[.jobs[0].counts[].value]' "[${known#*:}]"
        done
    done
    # 1,001 system calls, each with one extra for the way out and one for the way in.
    expect '.jobs[0] | [.syscalls, .counts.instructions.raw]' '[1001,6006]'
}

@test "single steps, counters and ptrace agree on programs with no C library" {
    for known in calls:8004 rep:1204 syscalls:4004; do
        program=$WORKLOADS/${known%:*}
        [ "$("$WORKLOADS/ptrace-count" "$program")" = "${known#*:}" ]
        measure stat --machine tcg -- "$program"
        expect '.jobs[0].counts.instructions | [.value, .source]' "[${known#*:},\"stepped\"]"
        expect '.jobs[0].counts.cycles.value' null
    done
}

# bats test_tags=slow
@test "single steps equal the emulated PMU on real programs" {
    for command in date "busybox factor 600851475143" "$WORKLOADS/throw"; do
        read -ra words <<<"$command"
        measure stat -e instructions -- "${words[@]}"
        counted=$(jq '.jobs[0].counts.instructions.value' result.json)
        [ "$counted" -gt 10000 ]
        # Marks read one counter either way.
        measure stat --step -e instructions -- "${words[@]}"
        expect_count instructions "$counted"
    done
}

@test "a stepped program sees no trap flag, and MOV SS hides no instruction" {
    measure stat --step -e instructions -- "$WORKLOADS/stepping-hazards"
    [ "$status" -eq 0 ]
    expect_count instructions 28005
}

@test "regions count only what is inside them, and an empty one reads 0" {
    for machine in skylake k10 "icelake,$OVERCOUNT"; do
        measure stat --machine "emulated:$machine" -e instructions,branches -- "$WORKLOADS/regions"
        [ "$output" = "under Ringside" ]
        region empty '[1,0,0]'
        region inner '[1,1001,500]'
        region outer '[1,3002,1500]'
        region repeated '[3,603,300]'
        region 'system call' '[1,2,0]'
    done
    expect '.jobs[0].regions[] | select(.name == "repeated") | .items' 300
    expect '.jobs[0].regions[] | select(.name == "recursive") | .calls' 5
}

@test "an empty region costs at most 16 instructions, 6 for each further counter, none in ring 0" {
    measure stat -e instructions -- "$WORKLOADS/regions"
    expect '.jobs[0].regions[0].counts.instructions.raw | . > 0 and . <= 16' true
    measure stat -e instructions,branches,instructions:k -- "$WORKLOADS/regions"
    expect '.jobs[0].regions[0].counts.instructions.raw <= 28' true
    expect '[.jobs[0].regions[0, 1].counts["instructions:k"].raw]' '[0,0]'
    expect '.jobs[0].regions[4].counts["instructions:k"].value > 0' true
}

@test "regions are exact under single steps, beside samples, and without optimisation" {
    measure stat --step -e instructions -- "$WORKLOADS/regions"
    region outer '[1,3002]'
    measure sample --every 1000 -e instructions -- "$WORKLOADS/regions"
    [ "$output" = "under Ringside" ]
    region outer '[1,3002]'
    cc -O0 -pie -I "$ROOT/user/include" "$ROOT/tests/workloads/regions.c" -o plain
    measure stat -e instructions -- ./plain
    region empty '[1,0]'
    region outer '[1,3002]'
}

@test "under Linux the marks do nothing" {
    [ "$("$WORKLOADS/regions")" = "under Linux" ]
}

@test "misused marks give warnings and no count" {
    measure stat -e instructions -- "$WORKLOADS/regions" misuse
    region 'never ended' '[0,null]'
    region 'never begun' '[0,null]'
    region outer '[1,3002]'
    expect '[.jobs[0].warnings[] | select(test("over 63 bytes|not open"))] | length' 2
}

@test "a program can use rdpmc itself, at the index that the result gives" {
    for cpu in skylake zen2; do
        measure stat --machine "emulated:$cpu" -e branches,instructions -- "$WORKLOADS/own-rdpmc" 0
        [ "$output" = 1000 ]
        expect '.jobs[0].counts.branches.rdpmc' 0
        index=$(jq '.jobs[0].counts.instructions.rdpmc' result.json)
        measure stat --machine "emulated:$cpu" -e branches,instructions \
            -- "$WORKLOADS/own-rdpmc" "$index"
        [ "$output" = 2003 ]
    done
}

@test "an event that is not counted is absent with a reason, never 0" {
    measure stat -e r01b1,instructions -- "$WORKLOADS/loop"
    expect '.jobs[0].counts.r01b1 | [.value, .reason]' \
        '[null,"the emulated PMU does not model this event"]'
    measure stat --machine emulated:nehalem -e branch-misses,ref-cycles -- "$WORKLOADS/loop"
    expect '[.jobs[0].counts[] | .value == null]' '[true,false]'
    expect '[.machine.cores[0].errata[][:5]]' '["AAK10","AAJ80"]'
}

@test "dead and firmware-owned counters are named and avoided" {
    for fault in dead-counter=0:stuck firmware-counter=0:firmware; do
        for cpu in skylake zen4; do
            measure stat --machine "emulated:$cpu,${fault%:*}" -e branches -- "$WORKLOADS/loop"
            expect '.machine.cores[0].counters[0].state' "${fault#*:}"
            expect '.jobs[0].counts.branches | [.value, .counter]' '[1250000,"gp1"]'
        done
    done
    measure stat --machine emulated:skylake,firmware-counter=32 -e instructions -- "$WORKLOADS/loop"
    expect '.jobs[0].counts.instructions | [.value, .counter]' '[2500004,"gp0"]'
    measure stat --machine emulated:zen4,firmware-counter=0 --take-counters -e branches \
        -- "$WORKLOADS/loop"
    expect '.jobs[0].counts.branches | [.value, .counter]' '[1250000,"gp0"]'
}

@test "a PMU that is dead, unreadable or wrong gives no number, and the program still runs" {
    for quirk in dead-counter=all rdpmc-faults miscount ignore-rings; do
        measure stat --machine "emulated:k10,$quirk" -e instructions,branches -- "$WORKLOADS/loop"
        [ "$status" -eq 0 ]
        expect '[.jobs[0].counts[] | .value, (.reason | length > 0)]' '[null,true,null,true]'
    done
}

@test "an event that the machine filters out is absent, not 0" {
    measure stat --machine emulated:skylake,dead-event -e instructions,branches -- "$WORKLOADS/loop"
    expect '[.jobs[0].counts[].value]' '[2500004,null]'
}

@test "the marks' own share of a total is given, and the rest does not depend on the events" {
    local rest=()
    for events in instructions instructions,branches,cycles; do
        measure stat -e "$events" -- "$WORKLOADS/regions"
        has_notice marks_in_total
        rest+=("$(jq '.jobs[0].counts.instructions | .value - .in_marks' result.json)")
    done
    [ "${rest[0]}" -eq "${rest[1]}" ]
}

@test "forty events take whole passes, and output appears once" {
    events=$(for i in {1..40}; do printf 'cpu/event=0xc4,name=b%d/,' "$i"; done)
    measure stat --machine emulated:icelake -e "${events%,}" -- "$WORKLOADS/regions"
    [ "$output" = "under Ringside" ]
    expect '.jobs[0].passes' 5
    expect '[.jobs[0].counts[].value] | [length, (unique | length), .[0] > 1500]' '[40,1,true]'
    expect '[.jobs[0].regions[1].counts[].value] | [length, unique]' '[40,[1500]]'
}

@test "passes that did different work are flagged and not merged" {
    events=$(for i in {1..6}; do printf 'cpu/event=0xc4,name=b%d/,' "$i"; done)
    measure stat --machine emulated:core2 -e "${events}tsc" --log serial.log -- "$WORKLOADS/demands" unsteady
    # The kernel's summary joins nothing: each pass stands alone, with the work that it did.
    grep -a '^Each run.s own counts: ' serial.log
    expect '.jobs[0].passes' "$(grep -acE '^demands on CPU 0(, run [0-9])?: exited' serial.log)"
    expect '.jobs[0].passes' "$(grep -ac '^  instructions  *[0-9]' serial.log)"
    [ "$(grep -a '^  instructions ' serial.log | sort -u | wc -l)" -gt 1 ]
    expect '[.jobs[0].counts[].value == null] | .[:2] == [false, false] and any' true
    expect '.jobs[0].warnings[0] | startswith("passes disagree")' true
}

@test "a summary that is too long ends with a whole line, and says so" {
    assemble brief 'xor edi, edi' 'mov eax, 231' syscall
    measure stat --repeat 150 -e instructions,branches,cycles --log serial.log -- ./brief
    [[ $(tail -n 1 serial.log) == '...and more: '* ]]
    tail -n 2 serial.log | head -n 1 | grep -aE '(emulated|modelled|timed|status 0|^)\s*$'
}

@test "repeats give minimum, median and spread, and even modelled counts repeat" {
    measure stat --repeat 3 -e instructions,cycles,cache-misses -- "$WORKLOADS/qsort" 2000
    [ "${#lines[@]}" -eq 1 ]
    expect '[.jobs[0].counts[] | .min == .max and .median == .value and .spread == 0] | all' true
    measure stat --repeat 5 -e instructions,tsc -- "$WORKLOADS/demands" unsteady
    expect '.jobs[0].counts.instructions | .min <= .value and .value <= .max and .spread > 0' true
}

@test "under KVM the program runs and is timed; counts are hardware's or absent with a reason" {
    needs_kvm
    measure stat --machine kvm -e instructions -- "$WORKLOADS/regions"
    [ "$output" = "under Ringside" ]
    expect '[.machine.kind, .jobs[0].time_ns > 0]' '["kvm",true]'
    expect '.jobs[0].regions[1].counts | if .instructions.value == null
        then (.instructions.reason | length > 0) and .tsc.source == "timed"
        else .instructions | .source == "hardware" and .value >= 2990 and .value < 3200 end' true
    assemble short 'mov ecx, 50' 'again: dec ecx' 'jnz again' 'mov eax, 39' syscall exit
    measure stat --machine kvm --step -e instructions -- ./short
    expect '.jobs[0].counts.instructions | [.value, .source]' '[106,"stepped"]'
}
