#!/usr/bin/env bats
# A program's memory: what it maps, how much it uses, and what the kernel spends on that.
load common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

maps_as_linux() {
    seq 3000 >given.txt
    measure stat -e instructions "$@" --file given.txt -- "$WORKLOADS/memory-calls" given.txt
    env -i "$WORKLOADS/memory-calls" given.txt >native.out
    diff native.out - <<<"$output"
}

@test "mappings of files, the stack's limit and the use of memory are as under Linux" {
    maps_as_linux --machine emulated
}

@test "they are when translated under KVM too, where its MMU marks the pages" {
    needs_kvm
    maps_as_linux --machine kvm --translate
}

@test "a program linked with a small stack size gets the stack of its limit" {
    echo 'int main(void) { volatile char deep[2 << 20]; deep[0] = 0; return deep[0]; }' |
        cc -xc - -static -Wl,-z,stack-size=1048576 -o small
    ./small
    measure stat -e instructions -- ./small
    expect '.jobs[0].exit_code' 0
}

@test "four times the mappings and holes cost the kernel under five times the instructions" {
    local costs=()
    for count in 2000 8000; do
        measure stat --machine emulated -e instructions:k -- "$WORKLOADS/mappings" "$count"
        expect '.jobs[0].exit_code' 0
        costs+=("$(jq '.jobs[0].counts["instructions:k"].value' result.json)")
    done
    echo "${costs[*]}"
    [ "${costs[1]}" -lt $((5 * costs[0])) ]
}
