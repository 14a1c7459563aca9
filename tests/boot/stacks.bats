#!/usr/bin/env bats
# How the translator follows a thread's stack where calls and returns do not tell the whole story.
load common

# stack PATTERN: the sum of the folded stacks that end so.
stack() {
    grep -E "$1 [0-9]+$" stacks | awk '{ sum += $NF } END { print sum + 0 }'
}

@test "only a handler gets a signal frame, whatever else moves the stack" {
    gcc -O2 -D_GNU_SOURCE "$ROOT/tests/workloads/moved-stacks.c" -o program
    measure profile -g --folded stacks -- ./program
    [ "$status" -eq 0 ]
    cat stacks
    for callers in after_rdtsc after_vsyscall preempted 'preempted;injected'; do
        [ "$(stack ";main;$callers;spin")" -eq 20002 ]
    done
    [ "$(stack ';main;two_at_once;[^[]*;\[signal\];on_signal;spin')" -eq 40004 ]
    run -1 grep -vE ';\[signal\];(on_signal|inject_call|__restore_rt|\[?libc)' <(grep -F '[signal]' stacks)
    expect '.jobs[0].profile.events[0].unfinished' 0
}
