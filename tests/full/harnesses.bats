#!/usr/bin/env bats
# `ringside suite` on real harnesses, with no options. CodSpeed's libraries are not in Debian: put a
# pytest that has pytest-codspeed on PATH, and name a node_modules that has the plugins for
# tinybench and vitest in CODSPEED_NODE_MODULES.
load ../boot/common

setup() {
    mkdir "$BATS_TEST_TMPDIR/work"
    cd "$BATS_TEST_TMPDIR/work" || return
    cp "$BATS_TEST_DIRNAME"/suites/* .
    git init -q # CodSpeed names benchmarks from the top of a repository
}

suite() {
    timeout 1800 "$RINGSIDE" suite --json ../result.json -- "$@"
    expect '.jobs[0].regions | all(.counts.cost.value > 0)' true ../result.json
}

instructions() {
    jq --arg name "$1" '.jobs[0].regions[] | select(.name | endswith($name))
        | .counts.instructions.value' ../result.json
}

# within FOUND EXPECTED PERCENT
within() {
    echo "$1 against $2"
    [ "$(jq -n "($1 - $2 | fabs) <= $2 * $3 / 100")" = true ]
}

# agrees_with_callgrind PERCENT COMMAND...: in each benchmark of the last suite.
agrees_with_callgrind() {
    local name total seen=0
    CODSPEED_ENV=runner CODSPEED_RUNNER_MODE=instrumentation PYTHONHASHSEED=0 valgrind -q \
        --tool=callgrind --instr-atstart=no --combine-dumps=yes --trace-children=yes \
        --callgrind-out-file=../%p.out "${@:2}"
    while read -r total name; do
        within "$(instructions "$name")" "$total" "$1"
        seen=$((seen + 1))
    done < <(awk '/^desc: Trigger:/ { name = $0; sub(/.*Client Request: /, "", name) }
        /^totals:/ && name ~ /::/ { print $2, name }' ../*.out)
    expect '.jobs[0].regions | length' "$seen" ../result.json
}

needs_pytest_plugin() {
    pytest --help 2>/dev/null | grep -q -e "$1" || skip "no pytest on PATH has $1"
}

needs_node_plugin() {
    [ -d "${CODSPEED_NODE_MODULES:-}/@codspeed/$1" ] || skip "CODSPEED_NODE_MODULES has no $1"
    ln -s "$CODSPEED_NODE_MODULES" node_modules
}

# Callgrind counts each round of a REP, so the C library is kept from copying by one.
@test "pytest-codspeed counts as under Callgrind" {
    needs_pytest_plugin --codspeed
    export GLIBC_TUNABLES=glibc.cpu.x86_rep_movsb_threshold=0x7fffffffffff
    suite pytest -q
    agrees_with_callgrind 1 pytest -q
}

@test "CodSpeed's plugin for tinybench counts as under Callgrind" {
    local command
    needs_node_plugin tinybench-plugin
    suite node tinybench.mjs
    mapfile -t command < <(jq -r '.jobs[0].argv[]' ../result.json)
    agrees_with_callgrind 1 "${command[@]}"
}

# fibonacci(20) makes 21,891 calls, and fibonacci(15) makes 1,973.
@test "CodSpeed's plugin for vitest counts in its workers" {
    needs_node_plugin vitest-plugin
    suite node node_modules/vitest/vitest.mjs bench --run
    within "$(instructions 'fibonacci 20')" "$(instructions 'fibonacci 15') * 21891 / 1973" 25
}

@test "pytest-benchmark gives counts in proportion to the calls" {
    needs_pytest_plugin --benchmark-min-time
    suite pytest -q -p no:codspeed
    within "$(instructions '[20]')" "$(instructions '[15]') * 21891 / 1973" 2
}

@test "Google Benchmark gives the instructions of its source" {
    [ -e /usr/include/benchmark/benchmark.h ] || skip "libbenchmark-dev is not installed"
    g++ -O2 google.cc -lbenchmark -lpthread -o google
    suite ./google
    within "$(instructions spin/3000) - $(instructions spin/2000)" 2000 0.1
    within "$(instructions repeats:3)" 2000 0.5
}

@test "go test -bench gives what --region counts for one call" {
    command -v go >/dev/null || skip "there is no go"
    rm google.cc # Go would compile it too
    go mod init work
    go test -c -o work.test
    ringside stat -q -e instructions --region work.sum --json ../call.json -- ./work.test \
        -test.bench Sum/2000 -test.benchtime 1x
    suite ./work.test -test.bench .
    within "$(instructions BenchmarkSum/2000)" \
        "$(jq '.jobs[0].regions[0] | .counts.instructions.value / .calls' ../call.json)" 1
}

@test "Rust's bench format gives the instructions of its source" {
    command -v rustc >/dev/null || skip "there is no rustc"
    RUSTC_BOOTSTRAP=1 rustc -O --test libtest.rs
    suite ./libtest --bench
    within "$(instructions spin_3000) - $(instructions spin_2000)" 2000 0.1
}
