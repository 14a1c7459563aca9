#!/usr/bin/env bats
# What a release stored and accepted must keep working. Each folder of tests/compatibility/ has a
# release's `commands` (name, exit status, command line), what each wrote, and its `options`.
load common

# What the migration changes: the TSC has no ring.
MIGRATED='walk(if type == "object" and .source == "timed" then del(.scope) else . end)'

# Sentences may be reworded, and names need the program at the path where it ran.
PROSE="$MIGRATED"' | walk(if type == "object" then del(.warnings, .reason, .diagnosis, .symbol)
    | if .profile then .profile |= {exact, stacks, events} else . end else . end)'

# for_each_command FUNCTION: calls it with the stored files' stem, the status and the command line.
for_each_command() {
    local list name status words
    for list in "$ROOT"/tests/compatibility/*/commands; do
        cp "${list%/*}/marked" .
        while read -r name status words <&3; do
            echo "${list%/*}: $name"
            eval "$1 \"\${list%/*}/\$name\" $status $words"
        done 3<"$list"
    done
}

# keeps FILTER OLD NEW: each line that the jq filter makes of the old file, it makes of the new too.
keeps() {
    jq -c "$1" "$2" | sort -u >old.lines
    jq -c "$1" "$3" | sort -u >new.lines
    [ -s old.lines ]
    diff <(comm -23 old.lines new.lines) /dev/null
}

opens_whole() {
    run "-$2" ringside report "$1.json" --json again.json --html page.html --csv rows.csv
    keeps "$MIGRATED | tostream | select(length == 2)" "$1.json" again.json
    run "-$2" ringside report "$1.log" --json decoded.json
    keeps "$PROSE | tostream | select(length == 2)" "$1.json" decoded.json
    if [ -e "$1.csv" ]; then
        [[ $(head -n 1 rows.csv) == "$(head -n 1 "$1.csv" | tr -d '\r')"* ]]
    fi
    if [ -e "$1.fields" ]; then
        ringside report "$1.json" -x , | grep -v '^#' | diff - <(grep -v '^#' "$1.fields")
    fi
    if [ -e "$1.tap" ]; then
        ringside report -q "$1.json" --tap - | diff - "$1.tap"
    fi
}

runs_alike() {
    run "-$2" ringside "$3" -q --machine emulated --json new.json "${@:4}"
    # The path of each field, whatever its place in a list. What is timed may come out absent.
    keeps 'del(.jobs[].figures, .jobs[].curves) | walk(if type == "object" and .source == "timed"
        then {value} else . end) | paths | map(strings)' "$1.json" new.json
    if [ "${*: -1}" = ./marked ]; then
        keeps '.jobs[0] | .outcome, (.regions[] | [.name, .items, .counts.instructions.value])' \
            "$1.json" new.json
        # The CPU of `tcg` is QEMU's own, and later versions give it another family than 7.2, which
        # made the stored result.
        if [[ $* == *'--machine tcg'* &&
            $("${RINGSIDE_QEMU:-qemu-system-x86_64}" --version) != *'version 7.2.'* ]]; then
            ringside diff --allow-unlike "$1.json" new.json
        else
            ringside diff "$1.json" new.json
        fi
    fi
}

@test "every stored log and result opens whole, with the status that it had" {
    for_each_command opens_whole
}

@test "every stored command line gives its status and fields, and the old ringside.h its counts" {
    for_each_command runs_alike
}

@test "every command keeps its options" {
    while read -r command options; do
        help=$(ringside "$command" --help-all)
        for option in $options; do
            [[ $help =~ \ ${option}[^a-z_-] ]] || { echo "$command lacks $option" && false; }
        done
    done < <(cat "$ROOT"/tests/compatibility/*/options)
}

@test "the files for tools that keep a history are written as they were" {
    local stored=$ROOT/tests/compatibility/0.3.0/cost
    ringside report -q "$stored.json" --bencher bencher --benchmark-json benchmark
    diff bencher "$stored.bencher"
    diff benchmark "$stored.benchmark-json"
}
