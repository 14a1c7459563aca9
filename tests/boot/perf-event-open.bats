#!/usr/bin/env bats
# A program that counts itself. perf-events checks each of its counts against arithmetic.
load common

# More instructions than a time slice has, so that the two threads take turns inside their loops.
TURNS=2500000

counts_exactly() {
    [ "$output" = '0 failures' ]
    [ "$status" -eq 0 ]
    expect '.jobs[0].unsupported_syscalls' null
}

@test "read and rdpmc give a thread its own counts, and a missing event is named" {
    measure stat -e instructions,branches -- "$WORKLOADS/perf-events" $TURNS 2
    counts_exactly
    has_notice perf_event_missing
    expect '.jobs[0].warnings | any(contains("-e branch-misses "))' true

    # Each rdpmc retires once, whichever engine answers it.
    local total
    total=$(jq '.jobs[0].counts.instructions.value' result.json)
    measure stat --machine translated -e instructions,branches -- "$WORKLOADS/perf-events" $TURNS 2
    counts_exactly
    expect_count instructions "$total"
}

@test "samples, which re-arm the counter, do not show in what a program reads" {
    measure sample --machine emulated:zen4,skid=200,overcount-interrupt,overcount-exit,overcount-debug \
        --every 30011 -e instructions,branches \
        -- "$WORKLOADS/perf-events" $TURNS 2
    counts_exactly
}

@test "single steps serve perf_event_open too" {
    measure stat --step -e instructions -- "$WORKLOADS/perf-events" 100 1
    counts_exactly
}
