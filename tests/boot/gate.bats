#!/usr/bin/env bats
# The default gate, the usage counts, and the spread between seeds.

# shellcheck disable=SC2030,SC2031 # each test sets its own status
load common

# result FILE CHANGE: a made-up result with a cost of 3,000,000 cycles, or 1 ms, changed by jq.
result() {
    jq '.jobs = [{name: "app", outcome: "exited", exit_code: 0,
        counts: {cost: {value: 3000000, source: "modelled",
            parts: {instructions: 2000000, system_calls: 1000000}}},
        usage: {syscalls: {value: 10, source: "kernel"}, "page-faults": {value: 77, source: "kernel"},
            "idle-time": {value: 0, source: "kernel", unit: "ns"}}}] | .jobs[0] |= ('"$2)" \
        "$ROOT/tests/results/every-part.json" >"$1"
}

# gate STATUS OLD-CHANGE NEW-CHANGE [LIMIT]
gate() {
    result old.json "$2"
    result new.json "$3"
    run ringside diff old.json new.json --fail-above "${4:-2%}"
    echo "$output"
    [ "$status" -eq "$1" ]
}

seeds() {
    echo ".counts.cost |= (.by_seed = [$1] | .value = .by_seed[0])"
}

@test "the default gate holds cost to its limit, and idle time to that share of the run" {
    gate 0 . '.counts.cost.value = 3060000'
    gate 1 . '.counts.cost.value = 3060001'
    gate 1 . '.counts.cost |= (.value += 500000 | .parts[] += 200000 | .parts.system_calls += 100000)'
    [[ $output == *"its part for system calls rose most, by 300,000 cycles"* ]]
    gate 0 . '.usage["idle-time"].value = 20000'
    gate 1 . '.usage["idle-time"].value = 20001'
    [[ $output == *"idle-time rose by"*"above 2% of the run"* ]]
    gate 0 '.usage["idle-time"].value = 1000000' '.usage["idle-time"].value = 1040000'
    gate 0 . '.usage["idle-time"].value = 20001' cost=2%
    gate 125 'del(.counts.cost)' .
    [[ $output == *"the old result lacks"*"--machine translated"* ]]
    refuses 'name a function' diff old.json new.json --fail-above @=2%
    refuses 'give a percentage' diff old.json new.json --fail-above 2
}

@test "diff shows the usage that moved, and can gate on it" {
    gate 0 . '.usage.syscalls.value = 12'
    [[ $output =~ syscalls\ +10\ +12 && $output != *page-faults* ]]
    gate 1 . '.usage.syscalls.value = 12' syscalls=10%
}

@test "counts that depend on the seed are paired by seed, and unsure only near the limit" {
    local wide=1000,1200,900,1100,800
    gate 0 "$(seeds $wide)" "$(seeds $wide)" 0%
    gate 0 "$(seeds $wide)" "$(seeds 1010,1210,910,1110,810)"
    gate 1 "$(seeds $wide)" "$(seeds 1030,1230,930,1130,830)"
    [[ $output == *"FAIL: above"* ]]

    # The differences are 200, -300, 200, -300 and 200: their mean is 0 and its error 122.5.
    gate 1 "$(seeds $wide)" "$(seeds 1200,900,1100,800,1000)"
    [[ $output == *"FAIL: unsure"*"by 56.3"?"% either way"*"--seeds 20"* ]]
    gate 1 "$(seeds $wide)" "$(seeds 2200,1900,2100,1800,2000)"
    [[ $output == *"FAIL: above"* ]]
    gate 0 "$(seeds 2200,1900,2100,1800,2000)" "$(seeds $wide)"
}

@test "usage counts calls, touched pages and sleep" {
    local pages
    for pages in 1 301; do
        assemble touch "mov ecx, $pages" 'lea rax, [area]' 'next: mov byte [rax], 1' \
            'add rax, 4096' 'loop next' 'mov eax, 35' 'lea rdi, [span]' 'xor esi, esi' syscall exit \
            'span: dq 2, 0' 'section .bss' 'alignb 4096' 'area: resb 4096 * 400'
        measure stat -e instructions,page-faults -- ./touch
        mv result.json "$pages.json"
    done
    jq -s 'map(.jobs[0])' 1.json 301.json >result.json
    expect '.[0].usage | [.syscalls.value, .["idle-time"].value]' '[2,2000000000]'
    expect 'map(.counts["page-faults"].value) | .[1] - .[0]' 300
    expect 'map(.usage["peak-memory"].value) | .[1] - .[0]' $((300 * 4096))
}

# seeded MODE [OPTION...]: measures tests/workloads/seeded.c, and sets `runs` to how many it took.
seeded() {
    measure stat -e instructions --log log "${@:2}" -- "$WORKLOADS/seeded" "$1"
    [ "$status" -eq 0 ]
    runs=$(grep -ac 'outcome=' log)
}

@test "only a program whose work depends on its seed is run with further seeds" {
    local mode
    for mode in plain timed; do
        seeded "$mode"
        [ "$runs" -eq 1 ]
        expect .jobs[0].counts.instructions.by_seed null
    done
    for mode in random clock rdtsc; do
        seeded "$mode"
        expect '.jobs[0].counts.instructions.by_seed | unique | length' 5
    done
    cp result.json five.json
    seeded rdtsc --seed 3 --seeds 1
    [ "$runs" -eq 1 ]
    expect_count instructions "$(jq .jobs[0].counts.instructions.by_seed[3] five.json)"
}

@test "a program that paces itself by the clock passes only against itself" {
    seeded paced
    has_notice paced_by_clock
    ringside diff result.json result.json --fail-above instructions=0%
    jq '.jobs[0].counts.instructions |= (.value -= 9999 | .by_seed[] -= 9999)' result.json >less.json
    run -1 ringside diff result.json less.json --fail-above instructions=1%
    [[ $output == *"cannot be gated"* ]]
}

@test "a failure under a further seed is a warning, and leaves the job's own run standing" {
    seeded fragile
    has_notice seed_ended_unlike
    expect .jobs[0].exit_code 0
}
