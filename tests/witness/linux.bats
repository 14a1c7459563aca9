#!/usr/bin/env bats
# Linux drives the emulated PMU, and must see what Ringside sees.

WORKLOADS=(loop calls rep syscalls)

setup() {
    cd "$BATS_TEST_DIRNAME/../.." || return
}

guest_script() {
    # A generic event counts on only one kind of core.
    echo 'dmesg; taskset -p 1 $$'
    for program in "${WORKLOADS[@]}" hazards; do
        for event in instructions branches; do
            echo "probe count $program.$event $event /bin/$program"
        done
    done
    echo 'probe count hazards.cache-misses cache-misses /bin/hazards'
    echo 'probe sample loop.samples instructions 1000000 /bin/loop'
    echo 'probe branches calls.records 4004 /bin/calls'
    echo 'insmod /rapl.ko; probe rate aperf msr 1 /bin/loop; probe rate energy power 2 /bin/loop'
}

# What Linux's drivers for branch records, APERF and energy find, where Ringside's find anything.
witness_more() {
    local ours=$BATS_TEST_TMPDIR/ours.json records

    build/ringside sample --machine "emulated:$1" -b --every 4004 -e msr/aperf/,power/energy-pkg/ \
        --json "$ours" -- build/workloads/calls
    records=$(jq -r '[.jobs[0].samples[0].branches[:10][]? | "\(.from)>\(.to)!?"] | join(" ")' "$ours")
    [ -z "$records" ] || expect_line "calls.records $records.*"
    jq -e '.jobs[0].counts["msr/aperf/"].value | not' "$ours" || expect_line 'aperf (0\.9[89]|1\.0[01]).'
    # Linux counts in units of 2^-32 J, and the model takes 5 nJ for a cycle: 21.47.
    jq -e '.jobs[0].counts["power/energy-pkg/"].reason // "" | test("no such event|CPUID")' "$ours" ||
        expect_line 'energy 2[01]\....'
}

expect_line() {
    grep -qxE "$1" <<<"$output" || {
        echo "no line matches: $1"
        return 1
    }
}

# witness CPU DRIVER [QEMU-ARG...]
witness() {
    local cpu=$1 driver=$2 program event ours
    shift 2
    mkdir "$BATS_TEST_TMPDIR/guest"
    find "build/debian/${SUITE:-trixie}/root/usr/lib/modules" -name rapl.ko.xz -exec xz -dc {} + \
        >"$BATS_TEST_TMPDIR/guest/rapl.ko"
    GUEST_FILES=$BATS_TEST_TMPDIR/guest run tests/witness/boot-linux "$cpu" "$@" < <(guest_script)
    grep -v '^\[' <<<"$output" || echo "$output"
    [ "$status" -eq 0 ]
    expect_line guest-done
    expect_line ".*Performance Events: .*$driver.*PMU driver.*"
    if grep -E 'unchecked MSR|WARNING: CPU|Broken PMU|corrupted hw-PMU|NMI received' <<<"$output"; then
        return 1
    fi

    # Worked out in the programs' sources.
    expect_line 'loop.instructions 2500004'
    expect_line 'loop.branches 1250000'
    expect_line 'hazards.instructions 15565'
    expect_line 'hazards.branches 3110'
    # Each of its 1,000 flushes is followed by a miss.
    expect_line 'hazards.cache-misses [1-9][0-9]{3}'
    expect_line 'loop.samples 1000000 2000000'

    for program in "${WORKLOADS[@]}"; do
        build/ringside stat --machine "emulated:$cpu" -e instructions,branches \
            --json "$BATS_TEST_TMPDIR/ours.json" -- "build/workloads/$program"
        for event in instructions branches; do
            ours=$(jq ".jobs[0].counts.$event.value" "$BATS_TEST_TMPDIR/ours.json")
            expect_line "$program.$event $ours"
        done
    done
    witness_more "$cpu"
}

@test "Linux agrees on core2" {
    witness core2 Core2
}

@test "Linux agrees on nehalem" {
    witness nehalem Nehalem
}

@test "Linux agrees on two hyperthreads of ivybridge" {
    witness ivybridge IvyBridge -smp 2,threads=2
}

@test "Linux agrees on skylake" {
    witness skylake Skylake
}

@test "Linux agrees on icelake" {
    witness icelake Icelake
}

@test "Linux agrees on alderlake, and finds both kinds of core" {
    witness alderlake Alderlake -smp 2
    expect_line '.*cpu_atom PMU driver.*'
}

@test "Linux agrees on lunarlake" {
    witness lunarlake ''
}

@test "Linux agrees on k10" {
    witness k10 AMD
}

@test "Linux agrees on zen2" {
    witness zen2 Fam17h
}

@test "Linux agrees on two cores of zen4" {
    witness zen4 Fam17h -smp 2
}

@test "Linux notices a counter that firmware holds" {
    run tests/witness/boot-linux skylake,firmware-counter=1 <<<dmesg
    expect_line '.*BIOS has corrupted hw-PMU resources \(MSR 187 is 43003c\).*'
}

@test "Linux sees the skid" {
    run tests/witness/boot-linux zen2,skid=200 <<<'probe sample at instructions 1000000 /bin/loop'
    # The first instruction stands outside the loop, so blocks end on odd counts.
    expect_line 'at 1000201 2000201'
}
