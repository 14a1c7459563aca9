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

@test "each function of a chain of tail calls stays on the stack, and other jumps add nothing" {
    # `first` reaches `last` through `left` or `right`, by a jump of each kind. `last` takes 206.
    functions=()
    function_of() {
        functions+=("global $1:function ($1.end - $1)" "$1:" "${@:2}" .end:)
    }
    function_of left 'jmp .on' ud2 '.on: lea rax, [last]' 'jmp rax'
    function_of first 'test edi, edi' 'jnz left' 'jmp right'
    function_of right 'mov ecx, 5' '.turn: jmp .on' ud2 '.on: dec ecx' 'jnz .turn' 'jmp last'
    function_of last 'mov ecx, 51' '.turn: jmp .on' ud2 '.on: nop' 'dec ecx' 'jnz .turn' ret
    function_of ping 'dec edi' 'jz .done' 'jmp pong' '.done: ret'
    function_of pong 'jmp ping'
    assemble chains 'mov edi, 2' 'turn: call first' 'dec edi' 'jns turn' 'mov edi, 100000' \
        'call ping' exit "${functions[@]}"
    measure profile -g --folded stacks -- ./chains
    cat stacks
    [ "$(stack ';first;left;last')" -eq $((2 * 206)) ]
    [ "$(stack ';first;right;last')" -eq 206 ]
    [ "$(stack ';ping;pong')" -eq 99999 ]
    [ "$(grep -cE "first|ping" stacks)" -eq 7 ]
}

@test "each coroutine keeps its own callers, on whichever thread it goes on" {
    gcc -O2 "$ROOT/tests/workloads/coroutines.c" -o program
    measure profile -g --folded stacks -- ./program
    [ "$status" -eq 0 ]
    cat stacks
    # Of six turns, a coroutine finishes five.
    [ "$(stack '\[coroutine\];first;first_turn;spin')" -eq $((5 * 20002)) ]
    [ "$(stack '\[coroutine\];second;second_turn;spin')" -eq $((5 * 20002)) ]
    [ "$(stack ';main;drive;spin')" -eq $((4 * 20002)) ]
    [ "$(stack ';start_thread;drive;spin')" -eq $((2 * 20002)) ]
    expect '.jobs[0].profile.events[0].unfinished' 0
}
