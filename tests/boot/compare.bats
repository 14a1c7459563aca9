#!/usr/bin/env bats
# ringside compare: which commit is the base, and that the user's files always come back.
load common
load repository

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    git init -qb main .
    commit_app 100000
}

# turns SIDE: what the last comparison counted in `parse`, less the rest of the program.
turns() {
    jq '(.jobs[0].counts.instructions.value - 100009) / 2' ".git/ringside/$1.json"
}

state() {
    git symbolic-ref HEAD
    git for-each-ref
    git diff --cached
    git diff
    cat ./*.local
}

@test "compare measures uncommitted work against HEAD, and leaves every file as it was" {
    echo old >'sé "x".local'
    git add . && git commit -qm 'a file that is later kept out of git'
    git rm -q --cached ./*.local
    echo '*.local' >.gitignore
    echo mine >'sé "x".local'
    write_app 110000
    git add app.asm
    write_app 120000
    before=$(state)
    run -1 --separate-stderr ringside compare --build "$BUILD; cat *.local >>seen" \
        --fail-above instructions=1% -- ./app
    [[ $output == *parse*+40,000* ]]
    [ "$(turns base) $(turns change)" = '100000 120000' ]
    [ "$(cat seen)" = $'old\nmine' ]
    [ "$(state)" = "$before" ]
}

@test "the base of a branch is where it left main, and on main it is the commit before" {
    git switch -qc topic
    commit_app 101000
    commit_app 102000
    git switch -q main
    commit_app 500000
    ringside compare --build "$BUILD" -- ./app
    [ "$(turns base) $(turns change)" = '100000 500000' ]
    git switch -q topic
    ringside compare --build "$BUILD" -- ./app
    [ "$(turns base) $(turns change)" = '100000 102000' ]
}

@test "the files come back after a failed build or a signal, and can be had after a kill" {
    write_app 120000
    touch none.local
    before=$(state)
    run -125 ringside compare --build false -- ./app
    [[ $output == *'the build of the base failed with status 1'* ]]
    [ "$(state)" = "$before" ]
    # shellcheck disable=SC2016 # the build's shell expands them
    local interrupt='kill -TERM $PPID; sleep 60' kill='kill -KILL $PPID'
    run -143 ringside compare --build "$interrupt" -- ./app
    [ "$(state)" = "$before" ]
    run -137 ringside compare --build "$kill" -- ./app
    refuses 'git restore --source=refs/worktree/ringside :/' compare --build true -- ./app
    git restore --source=refs/worktree/ringside :/
    git update-ref -d refs/worktree/ringside
    [ "$(state)" = "$before" ]
}

@test "a file that is edited while the base is in place is not overwritten" {
    write_app 120000
    run -125 ringside compare --build "$BUILD; echo '; edited' >>app.asm" -- ./app
    [[ $output == *"the base's files are still in the working tree"* ]]
    grep -q edited app.asm
    git show refs/worktree/ringside:app.asm | grep -q 120000
}

@test "each side has its own submodules" {
    export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=protocol.file.allow GIT_CONFIG_VALUE_0=always
    git init -qb main outer
    cd outer
    git submodule -q add "$BATS_TEST_TMPDIR" inner
    git commit -qm inner
    (cd inner && commit_app 130000)
    ringside compare --build "cd inner; $BUILD" -- inner/app
    [ "$(turns base) $(turns change)" = '100000 130000' ]
}

@test "compare refuses what could only give a false pass, before it builds" {
    eval "$BUILD"
    write_app 120000
    refuses 'both sides would run the same file; give --build' compare -- ./app
    refuses 'nonsense' compare --build 'touch built' --fail-above nonsense -- ./app
    refuses '--base nowhere is no commit' compare --build 'touch built' --base nowhere -- ./app
    [ ! -e built ]
}

@test "both sides get the same standard input, or neither is trusted" {
    write_app 120000
    ringside compare -- busybox wc -c <app.asm
    expect '.jobs[0].stdin.size_bytes' "$(wc -c <app.asm)" .git/ringside/change.json
    run -125 ringside compare -- busybox wc -c < <(echo text)
    [[ $output == *'with --stdin'* ]]
}

@test "compare --suite gates each benchmark" {
    cat >bench.c <<'END'
#include <valgrind/callgrind.h>
int main(void)
{
    for (int i = 0; i < 2; i++) {
        CALLGRIND_ZERO_STATS;
        for (volatile int turn = 0; turn < (i ? TURNS : 900000); turn++)
            ;
        CALLGRIND_DUMP_STATS_AT(i ? "small" : "large");
    }
}
END
    echo 10000 >turns
    git add bench.c turns
    git commit -qm 'Add benchmarks'
    echo 11000 >turns
    # shellcheck disable=SC2016 # the build's shell expands it
    run -1 ringside compare --suite --fail-above 2% --build 'cc -static -DTURNS="$(cat turns)" bench.c -o bench' -- ./bench
    [[ $output == *'small: cost rose by'* && $output != *'large: cost rose'* ]]
}
