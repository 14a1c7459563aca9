#!/usr/bin/env bats
# `ringside suite` and --region. tests/full/harnesses.bats has the real harnesses.
load common

# shellcheck disable=SC2016 # jq's variable
COUNTS='def of($name): .jobs[0].regions[] | select(.name == $name) | .counts;
    def instructions($name): of($name).instructions.value;'

suite() {
    measure suite --machine translated "$@"
}

# near NAME LEAST MORE: the region has that many instructions, and up to MORE for its surroundings.
near() {
    expect "$COUNTS instructions(\"$1\") | if . >= $2 and . <= $2 + $3 then true else . end" true
}

@test "suite: the parts that a program dumps are benchmarks, each with its profile and its gate" {
    suite -g -- "$WORKLOADS/requests" codspeed 3000
    [ "$status" -eq 0 ]
    [ "$output" = valgrind=1 ]
    expect '.jobs[0] | [.suite, (.regions[].name | length)]' '[true,5,5,5,6,5,1024]'
    near small 2000 30
    expect "$COUNTS instructions(\"large\") - instructions(\"small\")" 4000
    near thread 2000000 20000
    near child 0 20000
    expect '.jobs[0].regions | all(.profile.events[0].sum == .counts.instructions.value)' true
    expect '.jobs[0].regions[2].profile.functions[0] | [.name, .self.instructions, .calls,
        .callers[0].name]' '["spin",4002,2,"spin_twice"]'
    run -0 ringside report result.json
    [ "$(grep -c '.\{200\}' <<<"$output")" -eq 1 ] # only the long name's own row
    run -0 ringside report result.json --region twice --folded -
    grep 'main;.*measure;spin_twice;spin 4002$' <<<"$output"
    refuses 'no such region' report result.json --region absent

    mv result.json old.json
    suite -g -- "$WORKLOADS/requests" codspeed 3300
    run -1 ringside diff --fail-above 2% old.json result.json
    [ "$(grep -c 'above the limit' <<<"$output")" -eq 1 ]
    grep 'region large: cost rose' <<<"$output"
    run -0 ringside diff --fail-above 2% --region small old.json result.json
    run -0 ringside diff --region large old.json result.json
    grep -E '^  spin .* \+600$' <<<"$output"
}

@test "suite: collection is a thread's own, and a part needs no name or dump" {
    suite --collect-atstart=no -- "$WORKLOADS/requests" toggle
    near toggled 0 20000
    near requests 10000 30
    suite -- "$WORKLOADS/requests" cachegrind 4000
    near requests 8000 30
    suite -- "$WORKLOADS/requests" dump
    near 'from the start' 2000000 100000
    expect "$COUNTS of(\"from the start\").cost.value > 500000" true
}

@test "suite: a benchmark costs the same whether or not the work before it was simulated" {
    suite -e instructions,cost -- "$WORKLOADS/requests" pauses
    mv result.json throughout.json
    suite -- "$WORKLOADS/requests" pauses
    expect_count cost null
    ringside diff --fail-above 0.1% throughout.json result.json
    ringside diff --fail-above 0.1% result.json throughout.json
}

@test "suite: there may be 10,000 benchmarks" {
    suite -q --bencher bencher.json --benchmark-json action.json -- "$WORKLOADS/requests" many 10000
    expect '[length, (.["7"] | keys)]' '[10000,["cost","instructions"]]' bencher.json
    expect 'map(.name) | unique | length' 20000 action.json
    expect '.jobs[0].regions | [length, (map(.counts.instructions.value - 2 * (.name | tonumber))
        | unique | length)]' '[10000,1]'
}

@test "suite: no benchmark is an error, and only a suite is told of Valgrind" {
    suite -- "$WORKLOADS/requests"
    [ "$status" -eq 125 ]
    expect '[.complete, .notices[0].code]' '[false,"no_benchmarks"]'
    measure stat --machine translated --region main -- "$WORKLOADS/requests" codspeed
    [ "$output" = valgrind=0 ]
    expect '[.jobs[0].regions[].name]' '["main"]'
}

@test "suite: a harness's own report gives instructions and cost, and its total is not gated" {
    suite --log suite.log -- "$WORKLOADS/self-timed" 2000 1000
    [ "$status" -eq 0 ]
    expect '.jobs[0].regions | map([.name, .harness])' '[["BenchmarkDivide","go"]]'
    near BenchmarkDivide 8000 10
    expect "$COUNTS of(\"BenchmarkDivide\").cost.value > 10000" true
    ringside report -q suite.log --json again.json
    expect '.jobs[0].regions' "$(jq -c '.jobs[0].regions' result.json)" again.json

    mv result.json old.json
    suite -- "$WORKLOADS/self-timed" 2000 3000
    run -0 ringside diff --fail-above 2%,instructions=2% old.json result.json
    suite -- "$WORKLOADS/self-timed" 2100 1
    has_notice benchmark_too_brief
    run -1 ringside diff --fail-above 2% old.json result.json
}

@test "suite: a harness's fixed waits are cut short, and its figures stay right" {
    suite -g -e instructions -- "$WORKLOADS/self-timed" 2000 1000 --poll
    near BenchmarkDivide 8000 10
    expect '.jobs[0].counts.instructions.value < 10000000' true
    [ "$(awk '/^polled/ { print $3 }' <<<"$output")" -lt 1000000 ]
    has_notice benchmarks_not_profiled

    suite --log suite.log -- "$WORKLOADS/self-timed" 2000 1000 --bench
    has_notice clock_ran_fast
    near BenchmarkDivide 8000 10
    expect "$COUNTS of(\"BenchmarkDivide\").cost.value | . > 10000 and . < 100000" true
    ringside report -q suite.log --json again.json
    expect '.jobs[0].regions' "$(jq -c '.jobs[0].regions' result.json)" again.json
}

# The programs did 4,000 rounds of two instructions, and 2,000 of four.
@test "suite: stored logs and results open" {
    local file stored=$ROOT/tests/compatibility/0.3.0
    for file in suite.log suite.json; do
        ringside report -q "$stored/$file" --json result.json
        near requests 8000 30
        near spin 8001 0
        ringside report -q "$stored/$file" --region requests --json result.json
        expect '.jobs[0] | .profile.events[0].sum == .counts.instructions.value' true
    done
    ringside report -q "$stored/suite-timed.log" --json result.json
    near BenchmarkDivide 8000 10
    expect "$COUNTS of(\"BenchmarkDivide\").cost.source" modelled
}

@test "--region counts callees, recursion once, threads, libraries, and ends at an exception" {
    measure stat --machine translated -e instructions --region recurse --region 'tai?' \
        --region 'leave::*' --region getenv -- "$WORKLOADS/callees"
    [ "$status" -eq 0 ]
    expect '.jobs[0].regions[] | select(.name == "recurse") | .calls' 3
    near recurse $((3 * (4 * 100 + 3))) 0
    near tail $((2 * (2 + 1001))) 0
    near getenv 10 10000
    near 'leave::by_jump()' 10 10000
    near 'leave::by_throw()' 1000 1000000
    expect "$COUNTS of(\"leave::by_switch()\").instructions.value" null

    # Watching changes no count.
    mv result.json watched.json
    measure stat --machine translated -e instructions -- "$WORKLOADS/callees"
    expect_count instructions "$(jq .jobs[0].counts.instructions.value watched.json)"
}

@test "--region fails for a function that is not there, or is never called" {
    measure stat --machine translated -e instructions --region 'absent*' --region unused \
        -- "$WORKLOADS/callees"
    [ "$status" -eq 125 ]
    expect '[.notices[].code]' '["region_matches_nothing","region_never_called"]'
}
