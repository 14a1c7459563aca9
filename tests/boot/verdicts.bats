#!/usr/bin/env bats
# Gates on real runs in which the experiment changed, or in which nothing did.
load common

# save NAME ARG...: the result of `stat ARG...` in NAME.json.
save() {
    ringside stat -q --machine emulated --json "$1.json" "${@:2}"
}

gate() {
    run "-$1" ringside diff old.json new.json --fail-above instructions=1% "${@:2}"
    echo "$output"
}

@test "a child that is killed, aborts or fails in only the new run fails the gate" {
    printf '%s\n' '#include <signal.h>' '#include <stdlib.h>' '#include <sys/wait.h>' \
        '#include <unistd.h>' 'int main(int n, char **v) { if (fork()) return wait(0) < 0;' \
        "if (*v[1] == 'a') abort(); if (*v[1] == 'k') raise(SIGKILL);" \
        "if (*v[1] == 'p') raise(SIGPIPE); return *v[1] == 'f' ? 3 : 0; }" >app.c
    gcc -static app.c -o app
    save old -e instructions -- ./app well
    expect '.jobs[0].processes | map([.name, .exit_code])' '[["app",0],["app",0]]' old.json
    for ending in 'abort:killed by signal 6' 'kill:killed by signal 9' 'fail:exited with 3'; do
        save new -e instructions -- ./app "${ending%:*}"
        run -1 ringside diff old.json new.json --fail-above instructions=1000%
        [[ $output == *"only the new run: the child process app "*"${ending#*:}"* ]]
        ringside diff new.json new.json --fail-above instructions=0%
    done
    save new -e instructions -- ./app pipe
    expect '.jobs[0].processes[1].signal' 13 new.json
    ringside diff old.json new.json --fail-above instructions=1000%
}

@test "input that shrank fails the gate, and other changes of input are named" {
    seq 2000 >in.txt
    save old -e instructions -- busybox sort in.txt
    seq 10 >in.txt
    save new -e instructions -- busybox sort in.txt
    gate 1
    # seq 2000 writes 9 x 2 + 90 x 3 + 900 x 4 + 1001 x 5 bytes, and seq 10 writes 21.
    [[ $output == *'the input shrank from 8,893 to 21 bytes'*'the input differs: in.txt'* ]]
    gate 0 --allow-skipped-work
    seq 2000 | sed s/^7$/8/ >in.txt
    save new -e instructions -- busybox sort in.txt
    gate 0
    [[ $output == *'the input differs: in.txt'* ]]
}

@test "standard input that shrank fails the gate, and a script that did is the change itself" {
    printf '%s\n' '# a comment that the change deletes' 'exec busybox wc -l' >job.sh
    seq 2000 | save old -e instructions -- busybox sh job.sh
    sed -i 1d job.sh
    seq 2000 | save new -e instructions -- busybox sh job.sh
    gate 0
    [[ $output != *input* ]]
    seq 10 | save new -e instructions -- busybox sh job.sh
    gate 1
    [[ $output == *'the input differs: the standard input'* ]]
}

@test "another environment or memory is named, and no value is" {
    LEVEL=secret-one save old -e instructions -- "$WORKLOADS/loop"
    LEVEL=secret-two save new -e instructions --memory 300M -- "$WORKLOADS/loop"
    gate 0
    [[ $output == *'--memory differs'*'the environment differs'* && $output != *secret* ]]
    LEVEL=secret-one EXTRA=1 save new -e instructions -- "$WORKLOADS/loop"
    gate 0
    [[ $output == *'the environment differs: EXTRA'* ]]
}

@test "an unchanged program with regions passes, whatever other events were counted" {
    save old -e instructions -- "$WORKLOADS/regions"
    save new -- "$WORKLOADS/regions"
    [ "$(jq '.jobs[0].counts.instructions.value' old.json new.json | uniq | wc -l)" -eq 2 ]
    ringside diff old.json new.json --fail-above instructions=0%
    ringside diff new.json old.json --fail-above instructions=0%
}

@test "-q hides notes and details, and never a doubt" {
    printf '%s\n' '#include <stdlib.h>' '#include <time.h>' \
        'int main(int n, char **v) { time(0); time(0); return n > 1 && malloc(1L << 36); }' >app.c
    gcc -static app.c -o app
    run -0 ringside stat -q --machine emulated -- ./app
    [ -z "$output" ]
    run -0 ringside stat --machine emulated -- ./app
    [[ $output != *warning* && $output != *clock* ]]
    run -0 ringside stat -v --machine emulated -- ./app
    [[ $output == *'note: the program read the clock'* ]]
    run -0 ringside stat -q --machine emulated -- ./app more
    [[ $output == *'warning: memory ran out'* ]]
}
