#!/usr/bin/env bats
# Programs with one thread count within 1% of Cachegrind, REP aside, and the same when translated.
load ../boot/common

# Cachegrind counts each turn of a REP instruction, and shows another CPU, so the C library is kept
# from both REP and the routines that only one of the two CPUs has.
TUNABLES=GLIBC_TUNABLES=glibc.cpu.hwcaps=-ERMS,-RTM,-XSAVEC
TUNABLES+=:glibc.cpu.x86_rep_movsb_threshold=0x7fffffffffff:glibc.cpu.x86_rep_stosb_threshold=0x7fffffffffff

setup() {
    mkdir "$BATS_TEST_TMPDIR/work"
    cd "$BATS_TEST_TMPDIR/work" || return
    seq 150000 | rev >lines.txt
}

# Hash seeds are fixed, since they change the work. When Valgrind chases branches, it also counts
# instructions that a branch skipped.
counts_as_cachegrind() {
    local environment=("$TUNABLES" PYTHONHASHSEED=1 PERL_HASH_SEED=1) program machine ours peer
    program=$(PATH=/usr/bin:/bin command -v "$1") || skip "there is no $1"

    # Outputs lie outside the folder and Cachegrind goes last, so that both of ours see the same files.
    for machine in translated emulated; do
        ringside stat -q --machine "$machine" -e instructions --clean-env --timeout 200 \
            --json "../$machine.json" "${environment[@]/#/--env=}" -- "$program" "${@:2}" >"../$machine.out"
    done
    env -i "${environment[@]}" "$(command -v valgrind)" --tool=cachegrind --cache-sim=no \
        --vex-guest-chase=no --cachegrind-out-file=../counts --log-file=/dev/null \
        "$program" "${@:2}" </dev/null | cmp - ../emulated.out
    cmp ../translated.out ../emulated.out
    ours=$(jq '.jobs[0].counts.instructions.value' ../emulated.json)
    peer=$(sed -n 's/^summary: //p' ../counts)
    expect '.jobs[0].counts.instructions.value' "$ours" ../translated.json
    awk "BEGIN { printf \"# ${1##*/}: $ours against $peer, %+.3f%%\\n\", 100 * ($ours / $peer - 1) }" >&3
    [ $((1000 * ours)) -ge $((${LEAST_PER_MILLE:-990} * peer)) ]
    [ $((100 * ours)) -le $((101 * peer)) ]
}

# Each search clears its state with REP STOS, whose turns are 0.7% of Cachegrind's count. Python's
# allocator also takes other paths at Valgrind's addresses.
@test "Python" {
    LEAST_PER_MILLE=983 counts_as_cachegrind python3 -c 'import json, re
print(len(json.dumps([re.sub("1+", "x", line) for line in open("lines.txt")][:50000])))'
}

@test "Perl" {
    # shellcheck disable=SC2016 # Perl's variables
    counts_as_cachegrind perl -ne '$seen{substr $_, 0, 4}++; END { print scalar keys %seen }' lines.txt
}

@test "SQLite" {
    counts_as_cachegrind sqlite3 data.db 'create temporary table t(n); create index i on t(n)' \
        '.import --schema temp lines.txt t' 'select count(distinct n % 977) from t'
}

@test "gzip" {
    counts_as_cachegrind gzip -9cn lines.txt
}

@test "xz" {
    counts_as_cachegrind xz -T1 -2c lines.txt
}

@test "sort" {
    counts_as_cachegrind sort --parallel=1 lines.txt
}

@test "sed" {
    counts_as_cachegrind sed -E 's/([1-4])+0/\1/' lines.txt
}

@test "the C compiler" {
    ln -s "$(gcc -print-prog-name=cc1)" cc1
    gcc -E -I "$ROOT" "$ROOT/lib/extents.c" -o extents.i
    counts_as_cachegrind ./cc1 -quiet -O2 -fpreprocessed -frandom-seed=1 extents.i -o -
}
