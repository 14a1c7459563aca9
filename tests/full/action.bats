#!/usr/bin/env bats
# The parts of the GitHub action and the workflows that take a build, or a program of their own.
load ../boot/common

@test "the action installs a Ringside that counts, and keys its cache by the source" {
    export RUNNER_TEMP=$PWD GITHUB_OUTPUT=$PWD/output GITHUB_PATH=$PWD/path
    mkdir source
    git -C "$ROOT" archive HEAD | tar -xC source
    source/scripts/action key
    env -u MAKEFLAGS -u MAKELEVEL source/scripts/action install
    source/scripts/action key
    echo >>source/Makefile
    source/scripts/action key
    [ "$(uniq -c output | awk '{ printf $1 }')" = 21 ]
    rm -r source
    RINGSIDE=$(cat path)/ringside measure stat -e instructions -- "$WORKLOADS/loop"
    expect_count instructions 2500004
}

@test "actionlint accepts the workflows, and the manual's use of the action" {
    command -v actionlint || skip "actionlint is not installed"
    git init -q
    cp -r "$ROOT"/{.github,action.yml} .
    # shellcheck disable=SC2016 # Markdown's backquotes
    sed -n '/^```yaml/,/^```$/{/^```/d; s|OWNER/ringside@.*|./|; p}' "$ROOT/docs/guide-ci.md" \
        >.github/workflows/manual.yml
    actionlint
    sed -i 's/build:/built:/' .github/workflows/manual.yml
    run -1 actionlint
}
