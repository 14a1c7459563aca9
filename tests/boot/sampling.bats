#!/usr/bin/env bats
# Samples every N events. long-loop is 10,500,004 instructions and 5,250,000 branches.
load common

OVERCOUNT=overcount-interrupt,overcount-debug,overcount-iret,overcount-syscall
MILLIONS='[range(1; 11) * 1000000] + [10500004]'

sample_loop() {
    measure sample --every 1M -e instructions,branches --machine "emulated:$1" "${@:2}" \
        -- "$WORKLOADS/long-loop"
    [ "$status" -eq 0 ]
}

adds_up() {
    # shellcheck disable=SC2016 # jq's variables
    expect '.jobs[0] | . as $job | [.counts | keys[] as $event |
        ([$job.samples[].counts[$event]] | add) == .[$event].value] | all' true
    expect '.jobs[0] | .samples[-1].at == .counts[.sampling.trigger].value' true
}

@test "with skid, samples give their true place and never drift" {
    for cpu in core2 nehalem skylake lunarlake k10 zen2 zen4; do
        sample_loop "$cpu,skid=200"
        expect '.jobs[0].samples | length' 11
        expect '[.jobs[0].samples[:10][].at % 1000000 | . >= 200 and . < 210] | all' true
        expect_count instructions 10500004
        adds_up
    done
}

@test "--exact lands on every multiple, on Intel and AMD, whatever crossings add" {
    for machine in skylake zen2 "ivybridge,$OVERCOUNT" "zen4,$OVERCOUNT" "k10,$OVERCOUNT"; do
        sample_loop "$machine,skid=200" --exact
        expect "[.jobs[0].samples[].at] == $MILLIONS" true
        expect '[.jobs[0].samples[1:10][].counts.branches] | unique' '[500000]'
        expect '[.jobs[0].counts[].value]' '[10500004,5250000]'
        expect '[.jobs[0].samples[:10][].steps > 0] | all' true
    done
}

@test "stepping flags the events that it disturbs" {
    sample_loop skylake --exact -e cycles
    expect '[.jobs[0].counts[].disturbed]' '[null,null,true]'
}

@test "each interrupt's overcount is taken off, and the raw figure is kept" {
    sample_loop skylake,overcount-interrupt
    expect '[.jobs[0].counts[] | .value, .raw]' '[10500004,10500014,5250000,5250010]'
    expect '.machine.cores[0].overcount.interrupt' '{"instructions":1,"branches":1}'
    adds_up
}

@test "skid that outruns the margin is reported" {
    sample_loop skylake,skid=200 --exact --margin 50
    expect '.jobs[0].sampling.overshot' 10
    expect '.jobs[0].warnings[0] | contains("--margin")' true
    adds_up
}

@test "a program with more skid than the self-test saw is still sampled exactly" {
    assemble straight 'mov ecx, 1000' 'again: times 498 nop' 'dec ecx' 'jnz again' exit
    measure sample --every 100003 --exact -e instructions -- ./straight
    expect '[.jobs[0].samples[].at]' '[100003,200006,300009,400012,500004]'
    expect '.jobs[0].warnings' '[]'
}

@test "any event can be the trigger" {
    sample_loop zen2,skid=200 --trigger branches --exact
    expect '[.jobs[0].samples[].at]' '[1000000,2000000,3000000,4000000,5000000,5250000]'
    expect '.jobs[0].samples[1].counts.instructions' 2000000
    sample_loop skylake --trigger cycles
    expect '.jobs[0].samples | length' 11
    adds_up
}

@test "late and doubled NMIs add no sample" {
    for machine in zen2,late-nmi k10,doubled-interrupt=1 skylake,late-nmi; do
        sample_loop "$machine" --repeat 2
        expect '[.jobs[0].samples[].at / 1000000 | floor]' '[1,2,3,4,5,6,7,8,9,10,10]'
        expect '.jobs[0].counts.instructions | [.min, .max]' '[10500004,10500004]'
    done
}

@test "a lost interrupt is reported, and sampling goes on" {
    for machine in skylake,lost-interrupt=4 "zen2,no-nmi,$OVERCOUNT"; do
        sample_loop "$machine"
        expect '.jobs[0].warnings | any(contains("interrupt was lost"))' true
        expect '.jobs[0] | (.samples | length) + .sampling.missed' 11
        expect '.jobs[0].samples | length > 5' true
        expect_count instructions 10500004
        adds_up
    done
}

@test "overflows during system calls lose nothing" {
    for machine in skylake "skylake,skid=3" "zen2,skid=50,$OVERCOUNT"; do
        measure sample --every 131 -e instructions,branches --machine "emulated:$machine" \
            -- "$WORKLOADS/syscalls"
        expect '[.jobs[0].samples[:-1][].at / 131 | floor] == [range(1; 31)]' true
        expect '[.jobs[0].counts[].value]' '[4004,1000]'
        adds_up
    done
}

@test "--exact survives REP, PUSHF, MOV SS and system calls at every offset" {
    measure sample --every 601 --exact -e instructions --machine "emulated:skylake,$OVERCOUNT" \
        -- "$WORKLOADS/stepping-hazards"
    [ "$status" -eq 0 ]
    expect_count instructions 28005
    # No trap can come between MOV SS and the next instruction; those samples are flagged.
    expect '.jobs[0] | ([.samples[:-1][].at % 601] | add) == .sampling.overshot' true
    expect '.jobs[0] | [(.samples | length), .sampling.overshot <= 4]' '[47,true]'
}

@test "a period beyond 31 bits takes one sample" {
    assemble long 'mov ecx, 22000000' 'again: times 98 nop' 'dec ecx' 'jnz again' exit
    measure sample --every 2150M --exact -e instructions --machine emulated:core2 -- ./long
    expect '[.jobs[0].samples[].at]' '[2150000000,2200000004]'
}

@test "single steps sample exactly with no PMU, at any period" {
    measure sample --machine tcg --every 500 -- "$WORKLOADS/rep"
    expect '[.jobs[0].samples[] | .at, .counts.instructions]' '[500,500,1000,500,1204,204]'
    measure sample --step --every 1 -e instructions -- "$WORKLOADS/calls"
    expect '[.jobs[0].samples[:7][].symbol]' \
        '["_start","outer","outer","inner","inner","outer","_start"]'
    expect '.jobs[0].samples | length' 8004
}

@test "samples of several passes are joined into one table" {
    events=$(for i in {1..5}; do printf 'cpu/event=0xc2,name=b%d/,' "$i"; done)
    measure sample --every 1M --exact --machine emulated:k10,skid=20 -e "${events%,}" \
        -- "$WORKLOADS/long-loop"
    expect '.jobs[0].passes' 2
    expect '[.jobs[0].samples[4].counts[]]' '[1000000,500000,500000,500000,500000,500000]'
    adds_up
}

@test "with repeats, the samples add up to the totals of their own run" {
    measure sample --every 100k --repeat 5 -e instructions,tsc -- "$WORKLOADS/demands" unsteady
    adds_up
}

@test "counters that miscount an overflow are not sampled on" {
    for quirk in no-wrap narrow-counter; do
        refuses 'when they overflowed' sample -q --machine "emulated:zen2,$quirk" --every 1M \
            -- "$WORKLOADS/loop"
    done
}

@test "a full buffer counts what it lost, and the last row spans it" {
    sample_loop skylake --max-samples 4
    expect '.jobs[0] | [(.samples | length), .sampling.lost]' '[4,7]'
    adds_up
}

@test "a trigger that never fires says so" {
    measure sample --every 1G -- "$WORKLOADS/loop"
    expect '.jobs[0] | [(.samples | length), (.warnings[0] | startswith("no samples"))]' '[1,true]'
}

@test "functions are named in the program and its libraries, and the CSV has every row" {
    cc -O1 "$ROOT/tests/workloads/qsort.c" -o sorter
    measure sample --every 10007 --csv rows.csv --log run.log -- ./sorter 5000
    expect '[.jobs[0].samples[].symbol] | any(. == "compare") and any(test("libc|sort"))' true
    [ "$(wc -l <rows.csv)" -eq $(($(jq '.jobs[0].samples | length' result.json) + 1)) ]

    cc -O2 "$ROOT/tests/workloads/qsort.c" -o sorter
    ringside report -q run.log --json result.json
    expect '[.jobs[0].samples[].symbol] | any(. == "compare")' false
    expect '.jobs[0].warnings[0] | contains("not the file that ran")' true
}

@test "the red zone and the direction flag survive samples" {
    assemble keeps 'mov qword [rsp - 8], 77' std 'mov ecx, 100000' 'again: dec ecx' 'jnz again' \
        'mov edi, [rsp - 8]' pushfq 'bt qword [rsp], 10' 'adc edi, 0' 'mov eax, 231' syscall
    measure sample --every 1000 -- ./keeps
    [ "$status" -eq 78 ]
}

@test "one sample of four events takes at most 160 kernel instructions, with threads as without" {
    [ -z "${SANITIZED:-}" ] || skip "UBSan's checks add instructions to this kernel"
    local costs='[.jobs[0].samples[1:-1][].counts["instructions:k"]]'
    local events=instructions,instructions:k,branches,cycles alone

    # clone() with CLONE_VM, FS, FILES, SIGHAND and THREAD; both threads then run the loop.
    assemble pair 'mov edi, 0x10f00' 'mov rsi, rsp' 'mov eax, 56' syscall 'mov ecx, 5000000' \
        'again: dec ecx' 'jnz again' 'xor edi, edi' 'mov eax, 231' syscall
    for cpu in skylake zen2; do
        for every in 1M 100k; do
            measure sample --machine "emulated:$cpu" --every "$every" -e "$events" \
                -- "$WORKLOADS/long-loop"
            expect "$costs | min > 0 and max <= 160" true
        done
        alone=$(jq "$costs | min" result.json)

        # Some intervals also hold a switch of threads or a tick of the timer, so take the median.
        measure sample --machine "emulated:$cpu" --every 100k -e "$events" -- ./pair
        expect '.jobs[0].threads | length' 2
        expect "$costs | sort | .[length / 2 | floor]" "$alone"
    done
}

@test "impossible periods and triggers are refused with the limit" {
    refuses 'at least 128' sample --every 0 -- "$WORKLOADS/loop"
    refuses 'below 128' sample --machine emulated --every 127 -- "$WORKLOADS/loop"
    refuses 'ring 3 alone' sample --every 1M --trigger cycles:k -- "$WORKLOADS/loop"
    refuses 'does not model' sample -q --machine emulated --every 1M --trigger r01b1 \
        -- "$WORKLOADS/loop"
    refuses 'cycles' sample -q --machine emulated --every 1M --exact --trigger cycles \
        -- "$WORKLOADS/loop"
}
