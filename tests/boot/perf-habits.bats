#!/usr/bin/env bats
# What a user of perf types without thinking.
load common

LOOP_INSTRUCTIONS=2500004 # see tests/workloads/loop.asm

@test "software events are answered or absent with a reason, and cost the others nothing" {
    measure stat -r 2 -e task-clock,cs,major-faults:u,'{instructions,cpu-migrations}',DUMMY \
        -- "$WORKLOADS/loop"
    [ "$status" -eq 0 ]
    expect_count instructions "$LOOP_INSTRUCTIONS"
    expect .jobs[0].passes 1
    expect '.jobs[0].counts.cs | [.value, .max, .source]' '[0,0,"kernel"]'
    expect '[.jobs[0].counts | to_entries[] | select(.value.reason) | .key]' \
        '["task-clock","major-faults:u","cpu-migrations","DUMMY"]'
    expect '.jobs[0].counts["task-clock"].reason | test("own speed")' true
    refuses 'no filters' stat -e cs/cmask=1/ -- true
    refuses 'trigger must be' sample --trigger task-clock -- true
}

@test "task-clock is the time of a run on the real CPU, and in milliseconds for -x" {
    needs_kvm
    measure stat --machine kvm -x , -e task-clock -- "$WORKLOADS/loop"
    expect '.jobs[0] | .counts["task-clock"] == {value: .time_ns, source: "timed", unit: "ns"}' true
    # shellcheck disable=SC2154 # run sets it
    [[ $stderr == "$(printf %.2f "$(jq '.jobs[0].time_ns / 1e6' result.json)"),msec,task-clock,"* ]]
}

@test "a stored log with software events opens" {
    ringside report -q "$ROOT/tests/compatibility/0.2.0/software.log" --json result.json
    expect '.jobs[0] | [.counts["task-clock"].value == .time_ns, .counts.faults.value]' '[true,null]'
}

@test "each -d adds what it does for perf" {
    measure stat -d -e instructions -- "$WORKLOADS/loop"
    expect '.jobs[0].counts | keys_unsorted | join(" ")' \
        'instructions L1-dcache-loads L1-dcache-load-misses LLC-loads LLC-load-misses'
    measure stat -d -dd -- "$WORKLOADS/loop"
    expect '.jobs[0].counts | keys_unsorted | [length, .[0], .[9], .[-1]]' \
        '[16,"instructions","L1-icache-load-misses","L1-dcache-prefetch-misses"]'
    refuses 'takes no value' stat -dx -- true
}

@test "sample takes one each million instructions unless told otherwise" {
    measure sample -e instructions -- "$WORKLOADS/loop"
    expect '[.jobs[0].samples[].at]' "[1000000,2000000,$LOOP_INSTRUCTIONS]"
}

@test "the machine takes one line unless -v is given, which stays nanoBench's for bench" {
    measure stat -q -e instructions -- "$WORKLOADS/loop"
    run ringside report result.json
    [[ ${lines[0]} == Machine:* && ${lines[1]} == loop* ]]
    run ringside report -v result.json
    [[ ${lines[1]} == *'4 general and 3 fixed'* && ${lines[2]} == *erratum:* ]]
    diff <(ringside bench --machine emulated -e instructions -asm nop -v) \
        <(ringside bench --machine emulated -e instructions -asm nop --verbose)
}
