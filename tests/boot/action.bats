#!/usr/bin/env bats
# The GitHub action's script, in a shallow clone and with the variables that a runner sets.
load common
load repository

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export RUNNER_TEMP=$PWD GITHUB_OUTPUT=$PWD/output GITHUB_STEP_SUMMARY=$PWD/summary
    export RUN="./app 'a b'" GITHUB_EVENT_NAME=push EVENT_BASE GITHUB_SHA
    mkdir -p ringside/bin origin
    ln -s "$RINGSIDE" ringside/bin
    cd origin || return
    git init -qb trunk
    git config uploadpack.allowAnySHA1InWant true
    commit_app 100000
    EVENT_BASE=$(git rev-parse HEAD)
    commit_app 120000
}

check_out() {
    git clone -q --depth 1 --branch "$1" "file://$PWD" "../workspace-$1"
    cd "../workspace-$1" || return
}

@test "the action fetches the base, names the function that grew, and fails its gate" {
    check_out trunk
    RUN=$'# a block\n./app \\\n  "a b"\n' \
        FAIL_ABOVE=$'instructions=1%\r\n\n instructions@print=0% ' run -1 "$ROOT/scripts/action" compare
    cat "$GITHUB_STEP_SUMMARY"
    grep -q '^| parse | app |.*| +20.00% |' "$GITHUB_STEP_SUMMARY"
    grep -q '^| instructions in print .*ok: same' "$GITHUB_STEP_SUMMARY"
    results=$(sed -n 's/^results=//p' "$GITHUB_OUTPUT")
    [ "$(cd "$results" && echo *)" = 'base.json change.json diff.html diff.md' ]
    expect '.jobs[0].argv[1]' 'a b' "$results/change.json"
}

@test "the action gates unless it is told not to, in a workspace of another user too" {
    check_out trunk
    git fetch -q --depth 1 origin "$EVENT_BASE" # or git would distrust this local origin too
    GIT_TEST_ASSUME_DIFFERENT_OWNER=1 run -1 "$ROOT/scripts/action" compare
    FAIL_ABOVE=none "$ROOT/scripts/action" compare
}

@test "a pull request is not charged with what others have put on its target" {
    git switch -qc topic "$EVENT_BASE"
    echo words >README
    git add README
    git commit -qm 'Add a README'
    git switch -qc trial trunk
    git merge -q --no-edit topic
    GITHUB_EVENT_NAME=pull_request GITHUB_SHA=$(git rev-parse HEAD)
    (check_out trial && FAIL_ABOVE=instructions=0% "$ROOT/scripts/action" compare)

    # The branch's own tip, with an event that names a later commit of the target.
    EVENT_BASE=$(git rev-parse trunk)
    check_out topic
    "$ROOT/scripts/action" compare
    results=$(sed -n '$s/^results=//p' "$GITHUB_OUTPUT")
    expect '.jobs[0].counts.instructions.value' 300009 "$results/base.json"
}

@test "the action says what is wrong" {
    check_out trunk
    BUILD=false run -125 "$ROOT/scripts/action" compare
    [[ $output == *'the build of the base failed'* ]]
    RUN='./app | wc' run -1 "$ROOT/scripts/action" compare
    [[ $output == *'put a pipeline in'* ]]
    RUN=$'./app\n./other\n' run -1 "$ROOT/scripts/action" compare
    [[ $output == *'give one command'* ]]
    SUITE=./app run -1 "$ROOT/scripts/action" compare
    [[ $output == *"either 'run'"* ]]
    EVENT_BASE=0000000 FAIL_ABOVE=instructions=1% run -1 "$ROOT/scripts/action" compare
    [[ $output == *'a gate needs a base'* ]]
    EVENT_BASE='' "$ROOT/scripts/action" compare
}
