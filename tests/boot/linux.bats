#!/usr/bin/env bats
# Unmodified Linux programs. What they should print comes from running them here, natively.
load common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    seq 3000 | rev >words.txt
}

# The same output and status as under Linux, with no unsupported call but those in LACKING.
behaves_natively() {
    local native=0 ours=0
    "$@" <words.txt >native.out 2>native.err || native=$?
    ringside stat -q --machine "${MACHINE:-emulated}" -e instructions --json result.json \
        -- "$@" <words.txt >ours.out 2>ours.err || ours=$?
    echo "$*: status $ours, natively $native"
    diff native.out ours.out
    diff native.err ours.err
    [ "$ours" -eq "$native" ]
    expect "[.jobs[0].unsupported_syscalls[]?.name] - [${LACKING:-}]" '[]'
}

@test "installed programs give their native output and status" {
    behaves_natively sha256sum words.txt
    behaves_natively gzip -9cn words.txt
    behaves_natively sort words.txt
    behaves_natively wc words.txt
    behaves_natively grep -c 12 words.txt
    behaves_natively grep absent words.txt
    behaves_natively sed 's/1/one/g'
    # From 5.6 on, xz asks for a sandbox and goes on without one. XZ_VERSION is XYYYZZZS.
    local sandbox=
    if [ "$(xz --robot --version | sed -n 's/^XZ_VERSION=//p')" -ge 50060000 ]; then
        sandbox='"prctl", "landlock_create_ruleset"'
    fi
    LACKING=$sandbox behaves_natively xz -T1 -1 -c words.txt
    # shellcheck disable=SC2016 # Perl's variables
    behaves_natively perl -ne '$n += $_; END { print "$n\n"; exit 7 }' words.txt
    behaves_natively cat absent.txt
}

@test "busybox commands give their native output and status" {
    for command in true false 'sha256sum words.txt' 'sort -n' 'gzip -c' 'bzip2 -c words.txt' \
        'awk END{print(NR)} words.txt' 'grep 99 words.txt' 'sed -n 5p' 'wc words.txt' \
        'cat words.txt' 'factor 123456789' 'dc -e 2p' 'ls words.txt' 'tail -n 2 words.txt'; do
        read -ra words <<<"$command"
        behaves_natively busybox "${words[@]}"
    done
    # shellcheck disable=SC2016 # the guest's shell expands it
    behaves_natively busybox sh -c 'i=0; while [ $i -lt 5 ]; do i=$((i + 1)); echo $i; done'
}

@test "C++ exceptions, static PIE and libraries found by \$ORIGIN work" {
    behaves_natively "$WORKLOADS/throw"
    cc -O1 -static-pie "$ROOT/tests/workloads/qsort.c" -o pie
    behaves_natively ./pie 100
    mkdir lib
    echo 'int answer(void) { return 42; }' | cc -shared -fPIC -xc - -o lib/libanswer.so
    # shellcheck disable=SC2016 # the loader expands it
    echo 'int answer(void); int main(void) { return answer(); }' |
        cc -xc - -Llib -lanswer -Wl,-rpath,'$ORIGIN/lib' -o asks
    behaves_natively ./asks
    rm lib/libanswer.so
    refuses 'needs libanswer.so' stat --no-auto-files -- ./asks
}

@test "a Rust program runs" {
    echo 'fn main() { println!("{:?}", std::fs::read("words.txt").map(|b| b.len())); }' >main.rs
    rustc -O main.rs -o rusty || skip "there is no Rust compiler"
    behaves_natively ./rusty
}

@test "system calls answer as Linux does, bad ones too" {
    behaves_natively "$WORKLOADS/linux-calls"
}

@test "programs behave natively under KVM, with the real CPU's vector routines" {
    needs_kvm
    MACHINE=kvm behaves_natively sha256sum words.txt
    MACHINE=kvm behaves_natively "$WORKLOADS/linux-calls"
}

@test "with only named files and variables, a command is the same wherever the program and its caller are" {
    mkdir -p 'a much, longer folder'
    cp "$WORKLOADS/demands" 'a much, longer folder/'
    PATH="$WORKLOADS:$PATH" measure stat -e instructions --no-auto-files --clean-env \
        -- demands surroundings
    first=$output
    counted=$(jq '.jobs[0].counts.instructions.value' result.json)
    PATH="$PWD/a much, longer folder:$PATH" measure stat -e instructions --memory 1G \
        --no-auto-files --clean-env -- demands surroundings
    expect_count instructions "$counted"
    [ "$first" = "$output" ]
}

@test "with --clean-env, the environment holds only what --env gives" {
    FROM_HERE=kept measure stat --clean-env --env 'A=b c' --env FROM_HERE -- env
    [ "$output" = $'A=b c\nFROM_HERE=kept' ]
}

@test "files and folders appear at the path typed" {
    mkdir -p tree/inner work
    echo deep >tree/inner/leaf
    ln -s .. tree/inner/loop
    cd work
    measure stat --no-auto-files --file ../tree --file "$BATS_TEST_TMPDIR/words.txt" \
        -- grep -rc -e deep -e ^0003 ../tree "$BATS_TEST_TMPDIR/words.txt"
    [ "$output" = "../tree/inner/leaf:1"$'\n'"$BATS_TEST_TMPDIR/words.txt:1" ]
    measure stat --no-auto-files --clean-env -- cat forgotten.txt
    expect '.jobs[0].missing_files' '["/home/ringside/forgotten.txt"]'
}

@test "written files are fetched, and never land outside the folder" {
    mkdir -p out outside
    ln -s ../outside out/link
    ln -s ../outside/victim out/direct
    measure stat --fetch out --file words.txt -- busybox sh -c \
        'echo a >made; echo b >../../../../tmp/up; echo c >direct; read -r x <words.txt'
    [ "$status" -eq 0 ]
    [ "$(cat out/made out/tmp/up out/copy-2/direct)" = $'a\nb\nc' ]
    [ ! -e out/words.txt ]
    measure stat --fetch out -- perl -e 'mkdir "link"; open F, ">link/escape"; print F "d"'
    [ "$status" -eq 125 ]
    [ -z "$(ls -A outside)" ]
}

@test "unsupported calls are listed" {
    measure stat -- "$WORKLOADS/demands" socket
    expect '.jobs[0].unsupported_syscalls' '[{"number":41,"name":"socket","calls":2}]'
}

@test "a fixed clock, an empty input and a library that was not found are disclosed" {
    measure stat -- perl -e 'my @before = times; my @after = times'
    has_notice clock_read
    measure stat --boot bios --no-auto-files -- wc -l
    expect '.jobs[0].warnings | any(contains("--stdin"))' true
    : >empty
    measure stat --stdin empty -- wc -l
    expect '.jobs[0].warnings' '[]'
    printf '#include <dlfcn.h>\nint main(void) { return !dlopen("libz.so.1", RTLD_NOW); }' |
        cc -xc - -o opens
    measure stat --no-auto-files --clean-env -- ./opens
    expect '.jobs[0].missing_files' '["/lib/x86_64-linux-gnu/libz.so.1"]'
}

@test "temporary files can come and go without end" {
    # shellcheck disable=SC2016 # Perl's variables
    measure stat --memory 64M -e instructions -- perl -e \
        'for (1..9000) { open F, ">t$_" or die; print F "x"; close F or die; unlink "t$_" }'
    [ "$status" -eq 0 ]
}

@test "running out of memory names --memory, and all of it comes back for the next run" {
    measure stat --memory 64M --repeat 2 -e instructions -- "$WORKLOADS/demands" memory
    [ "$output" -gt 30 ]
    [ "$output" -lt 64 ]
    expect '.jobs[0].warnings[0] | contains("--memory")' true
    expect '.jobs[0].counts.instructions.spread' 0
}
