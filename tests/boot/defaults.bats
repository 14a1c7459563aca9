#!/usr/bin/env bats
# With no options a program gets the user's files, environment and streams, as under perf; and what
# leaves this computer takes only what it lists. Expected values come from native runs.
# shellcheck disable=SC2016,SC2154 # the measured shell expands its own words; `run` sets $stderr
load common

# as_native COMMAND...: the same output and status as natively, and no warning.
as_native() {
    local native
    native=$("$@" </dev/null)
    measure stat -q -e instructions -- "$@" </dev/null
    diff <(echo "$native") <(echo "$output")
    [ "$status" -eq 0 ]
    [ -z "$stderr" ]
    expect '.jobs[0].missing_files' null
}

digest() {
    sha256sum | cut -c -64
}

@test "Python in a virtualenv imports its own packages" {
    [ -x /usr/bin/python3 ] || skip "python3 is not installed"
    mkdir -p .venv/bin
    ln -s /usr/bin/python3 .venv/bin/python
    echo 'home = /usr/bin' >.venv/pyvenv.cfg
    packages=$(.venv/bin/python -c 'import site; print(site.getsitepackages()[0])')
    [[ $packages == "$PWD"/.venv/* ]]
    mkdir -p "$packages"
    echo 'answer = 42' >"$packages/mine.py"
    VIRTUAL_ENV=$PWD/.venv PATH=$PWD/.venv/bin:$PATH as_native python -Bc 'import mine; print(mine.answer)'
}

@test "a pipeline, a compiler and a program that calls pthread_exit need no options" {
    printf '%s\n' 'typedef unsigned long T; int pthread_create(T *, void *, void *(*)(void *), void *);' \
        'int pthread_join(T, void **), puts(const char *); void pthread_exit(void *);' \
        'static void *work(void *text) { pthread_exit(text); return 0; }' \
        'int main(void) { T t; void *text; pthread_create(&t, 0, work, "joined");' \
        'pthread_join(t, &text); return puts(text) < 0; }' >threads.c
    cc -pthread threads.c -o threads
    SIZE=30 as_native sh -c 'seq $SIZE | sort -r | head -n 3; ./threads; gcc -S threads.c -o -'
    expect '[.jobs[0].files[] | select(.role == "input") | .name]' '["threads.c"]'
    expect '[.jobs[0].files[] | select(.name | test("^threads$|libgcc_s|cc1$")) | .role]' \
        '["code","code","code"]'
    jq -r '.jobs[0].files[] | "\(.sha256)  \(.path)"' result.json | sha256sum --check --quiet
}

@test "paths that lead out of the working folder lead where they do natively" {
    mkdir -p top/tree/build
    echo near >top/tree/near
    echo far >top/far
    seq 3 >top/tree/build/data
    ln -s "$PWD/top/far" top/tree/build/link
    cd top/tree/build
    as_native busybox sh -c 'cat ../near ../../far link ../build/data "$1" absent 2>&1
        (cd .. && ls && cat near); (cd ../.. && cat far); wc -l 3>>data <data' sh "$PWD/../near"
    measure stat -e instructions -- cat <(echo substituted)
    [ "$output" = substituted ]
}

@test "a dynamic musl program runs" {
    command -v musl-gcc || skip "musl-gcc is not installed"
    echo 'int puts(const char *); int main(void) { return puts("hi") < 0; }' | musl-gcc -xc - -o app
    measure stat -e instructions --no-auto-files -- ./app
    [ "$output" = hi ]
}

@test "two checkouts count alike, in any terminal and after touch" {
    for folder in one 'quite another/two+'; do
        mkdir -p "$BATS_TEST_TMPDIR/$folder/bin"
        cd "$BATS_TEST_TMPDIR/$folder"
        printf '#!/bin/sh\nread -r line <data; echo "$line $FLAGS $PWD"; date +%%Y\n' >bin/tool
        chmod +x bin/tool
        echo same >data
        touch -d "$((2000 + 3 * ${#folder}))-01-01" data
        TERM=$folder GITHUB_SHA=$folder FLAGS=-I$PWD/include PATH=$PWD/bin:$PATH \
            measure stat -e instructions -- tool
        [ "${lines[0]}" = 'same -I/home/ringside/include /home/ringside' ]
        seen+=("$output $(jq -c '.jobs[0] | [.counts, .environment, .files]' result.json)")
    done
    [ "${seen[0]}" = "${seen[1]}" ]
}

@test "only a variable that is named has its value in a result, a log, a page or a plan" {
    export UNNAMED=hidden-value
    PATH=$PATH:/hidden-value measure stat --env A=b --log log --html page \
        -- sh -c 'test -n "$UNNAMED" && ! test -e "$UNNAMED" && ! command -v absent'
    [ "$status" -eq 0 ]
    expect '.jobs[0].environment | [.named, (.names | index("UNNAMED") > 0, . == sort)]' \
        '[{"A":"b"},true,true]'
    run ringside stat --plan plan -- "$WORKLOADS/loop"
    [[ $output == *'values of '*PATH* && $output != *UNNAMED* ]]
    run ! grep -a hidden-value result.json log page plan
    measure stat --clean-env --env B=2 --env A=1 -- env
    expect .jobs[0].environment.sha256 "$(printf 'A=1\0B=2\0' | digest)"
}

@test "piped input reaches every pass and repeat, and counts alike at any pace" {
    measure stat -e instructions,cycles -r 2 -- busybox wc -l < <(seq 30000)
    [ "$output" = 30000 ]
    expect '[.jobs[0].counts[].spread] | add' 0
    expect .jobs[0].stdin "{\"size_bytes\":$(seq 30000 | wc -c),\"sha256\":\"$(seq 30000 | digest)\"}"
    counts=$(jq -c .jobs[0].counts result.json)
    measure stat -e instructions,cycles -r 2 -- busybox wc -l < <(seq 7 && sleep 1 && seq 8 30000)
    expect .jobs[0].counts "$counts"
    measure profile -e instructions,cycles -- busybox head -n 1 < <(yes)
    [ "$output" = y ]
    expect '.jobs[0].warnings' '[]'
}

@test "input that the program does not read is left, and a wait for it has a bound" {
    mkfifo silent
    exec {writer}<>silent
    echo kept >&"$writer"
    measure stat -e instructions -- "$WORKLOADS/loop" <silent
    expect '.jobs[0] | [.exit_code, .stdin]' '[0,null]'
    read -r line <&"$writer"
    [ "$line" = kept ]
    measure stat -e instructions --wait 3 -- busybox cat <silent
    [[ $status -eq 125 && $stderr == *'waited 3 s for standard input'* ]]
    seq 5 >numbers
    { read -r _ && measure stat -e instructions -- busybox tail -n 9; } <numbers
    [ "$output" = "$(seq 2 5)" ]
}

@test "all output is passed on, once, and as it comes" {
    seq 1000000 >numbers
    ringside stat -q --machine emulated -e instructions:k -r 2 --json result.json -- busybox cat numbers |
        cmp numbers
    expect .jobs[0].stdout_sha256 "$(digest <numbers)"

    # The answer is written only once the question has been seen.
    mkfifo question
    # shellcheck disable=SC2094 # it is a FIFO
    { read -r asked && echo "$asked"; } <question |
        ringside stat -q --machine emulated -e instructions --wait 60 \
            -- busybox sh -c 'echo 7; read -r answer; test "$answer" = 7' >question
}

@test "a result on standard output is not mixed with the program's output" {
    ringside stat -q --machine emulated -e instructions --json - -- busybox echo hello >result.json 2>said
    expect .complete true
    [ "$(<said)" = hello ]
}

@test "a file past the limit is reported with the limit, even under -q" {
    truncate -s 3G big
    measure stat -q -e instructions -- busybox head -c 1 big
    [[ $stderr == *'(big)'*'2 GiB'* && $stderr != *--file* ]]
    expect '.jobs[0].missing_files' '["/home/ringside/big"]'
}

@test "--fetch replaces only a file that the program saw" {
    echo precious >log
    measure stat -e instructions --no-auto-files --fetch . -- busybox sh -c 'echo more >>log'
    [ "$(cat log copy-2/log)" = $'precious\nmore' ]
    measure stat -e instructions --fetch . --log kept -- busybox sh -c 'echo more >>log'
    [ "$(cat log)" = $'precious\nmore' ]
    echo newer >log
    ringside report -q kept --fetch .
    [ "$(cat log copy-3/log)" = $'newer\nprecious\nmore' ]
}

@test "an image lists all that it holds, and follows no link out" {
    mkdir -p private work/data
    echo hidden-key >private/key
    cd work
    echo 1 | tee data/named read >input
    ln -s ../../private data/old
    ln -s ../private/key link
    run --separate-stderr ringside stat --file data --stdin input --plan plan \
        -- busybox sh -c 'cat read data/old/key "$1"' sh link
    [ "$(awk '{ print $2 }' <<<"$output" | grep -v busybox | xargs)" = 'data/named read -' ]
    sha256sum --check --quiet <(echo "$output") <input
    [[ $stderr == *'trial run'*data/old/key*--file* ]]
    run ! grep -a hidden-key plan
    run ringside stat --file data --file ../private/key --plan plan -- busybox cat data/old/key
    [[ $output == */private/key* && $output != *warning* ]]
}

@test "outputs are as private as their most private input" {
    umask 022
    echo secret | tee public >private
    chmod 600 private
    for input in public private; do
        measure stat -e instructions --fetch "$input.d" --stdout "$input.out" --log "$input.log" \
            -- busybox sh -c "tee copy <$input"
        ringside stat -q --no-auto-files --plan "$input.plan" -- busybox cat "$input"
        ringside report -q - --stdout "$input.again" < <(cat "$input.log")
    done
    [ "$(stat -c %a public.{d/copy,out,log,plan,again} | sort -u)" = 644 ]
    [ "$(stat -c %a private.{d/copy,out,log,plan,again} | sort -u)" = 600 ]
    cmp private private.out
    cmp private private.again
    measure stat -e instructions --fetch out --log log -- busybox sh -c 'umask 077; echo >key'
    [ "$(stat -c %a out/key log | xargs)" = '600 600' ]
}
