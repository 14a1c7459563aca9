#!/usr/bin/env bats
# A program that does not exit shows its call stack. The lines are those of crash.c below.
# shellcheck disable=SC2154 # run sets stderr
load common

OWN='[.jobs[0].stop.stack[] | select(.module == "crash") | "\(.function):\(.line)"] | join(" ")'

setup_file() {
    cat >"$BATS_FILE_TMPDIR/crash.c" <<'END'
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#define APART __attribute__((noipa))
static inline __attribute__((always_inline)) size_t length(const char *text) { return strlen(text); }
APART size_t inner(const char *text) { return length(text) + 1; }
APART void handler(int number) { abort(); }
APART long endless(long n) { volatile char room[200]; room[0] = n; return endless(n + 1) + room[0]; }
APART long outer(char how, void (*nothing)(void)) {
    char copy[100000 + how];
    strcpy(copy, getenv("SECRET") ?: "");
    if (how == 'a') signal(SIGSEGV, handler);
    if (how == 'c') nothing();
    if (how == 'r') endless(0);
    return inner(NULL) + inner(copy);
}
int main(int argc, char **argv) { return outer(argv[1][0], NULL) + 1; }
END
    gcc -O2 -g "$BATS_FILE_TMPDIR/crash.c" -o "$BATS_FILE_TMPDIR/crash"
}

faults_in_the_library() {
    measure stat "$@" -- "$BATS_FILE_TMPDIR/crash" fault
    [ "$status" -eq 139 ]
    expect "$OWN" 'length:5 inner:6 outer:15 main:17 _start:null'
    expect '.jobs[0].stop | [.stack[0].module, .stack[1].inlined, .stack_is_whole]' '["libc.so.6",true,true]'
    [[ $stderr == *'Call stack'*' inner '*'crash.c:6'*' main '*'crash.c:17'* ]]
}

@test "a fault in the C library names the program's functions, and the log has none of its data" {
    faults_in_the_library --env SECRET=a-value-that-lies-on-the-stack --log log
    faults_in_the_library --env SECRET=ANOTHER+VALUE+OF+THAT+LENGTH++ --log other
    for name in log other; do
        grep -ao 'stream=stack[^*]*' $name >$name.stack
    done
    cmp log.stack other.stack
    ringside report -q log --json again.json || true
    expect "$OWN" 'length:5 inner:6 outer:15 main:17 _start:null' again.json
}

@test "the stack of a crash is the same under KVM" {
    needs_kvm
    faults_in_the_library --machine kvm
}

@test "a stack is followed from an abort in a handler, from a null pointer, and from an overflow" {
    measure stat -- "$BATS_FILE_TMPDIR/crash" abort
    expect "$OWN" 'handler:7 length:5 inner:6 outer:15 main:17 _start:null'
    expect '[.jobs[0].stop.stack[] | select(.interrupted) | .module]' '["libc.so.6"]'
    measure stat -- "$BATS_FILE_TMPDIR/crash" call
    expect "$OWN" 'outer:13 main:17 _start:null'
    measure stat -- "$BATS_FILE_TMPDIR/crash" recurse
    expect '.jobs[0].stop | [([.stack[].function] | unique), (.stack | length), .stack_is_whole]' '[["endless"],256,false]'
    [[ $stderr == *' times'*'further callers are not known'* ]]
}
