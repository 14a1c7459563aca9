# What the tests of the command share. Each test starts in an empty folder of its own.
# shellcheck disable=SC2034 # the tests use these
bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
RINGSIDE=${RINGSIDE:-$ROOT/build/ringside}
WORKLOADS=$ROOT/build/workloads
EMULATED_CPUS=(core2 nehalem ivybridge skylake icelake alderlake lunarlake k10 zen2 zen4)

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

ringside() {
    timeout 240 "$RINGSIDE" "$@"
}

# measure COMMAND ARG...: like `run ringside ...`, with the result in result.json. It runs on the
# emulated PMU unless the arguments name another machine.
measure() {
    rm -f result.json
    run --separate-stderr ringside "$1" --machine emulated --json result.json "${@:2}"
    # shellcheck disable=SC2154 # run sets it
    printf '%s\n' "${stderr:0:4000}"
}

# jq 1.7 prints 1.0 as it was written, and jq 1.6 prints 1.
PLAIN='walk(if type == "number" then . + 0 else . end)'

# expect FILTER VALUE [FILE]: the jq filter gives that compact, raw value on result.json.
expect() {
    local found
    found=$(jq -cr "$1" "${3:-result.json}")
    [ "$found" = "$2" ] || [ "$(jq -cr "($1) | $PLAIN" "${3:-result.json}")" = "$2" ] || {
        echo "$1 is $found, not $2"
        return 1
    }
}

# expect_count EVENT VALUE: of the first job.
expect_count() {
    expect ".jobs[0].counts[\"$1\"].value" "$2"
}

# has_notice CODE: the first job has that notice of abi/notices.h.
has_notice() {
    expect ".jobs[0].notices // [] | any(.code == \"$1\")" true
}

# refuses PATTERN ARG...: ringside ends with status 125 and one line, which matches the pattern.
refuses() {
    local message status=0
    message=$(ringside "${@:2}" 2>&1) || status=$?
    echo "status $status: $message"
    [ "$status" -eq 125 ] && [[ $message != *$'\n'* && $message =~ $1 ]]
}

# assemble NAME LINE...: a program with no C library from lines of NASM. `exit` ends it with 0.
assemble() {
    printf '%s\n' 'default rel' '%macro exit 0' 'mov eax, 231' 'xor edi, edi' syscall '%endmacro' \
        'global _start' _start: "${@:2}" >"$1.asm"
    nasm -f elf64 "$1.asm" -o "$1.o" && ld -z noexecstack "$1.o" -o "$1"
}

needs_kvm() {
    if [ ! -r /dev/kvm ] || [ ! -w /dev/kvm ]; then
        skip "/dev/kvm cannot be opened"
    fi
    ringside stat -q --machine kvm --wait 30 -- "$WORKLOADS/loop" || skip "KVM does not boot here"
}
