#!/usr/bin/env bats
# ringside diff, on a result and a changed copy of it.

load common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    jq '.jobs |= .[:2] | .jobs[0].counts.instructions.value = 1000000' \
        "$ROOT/tests/results/every-part.json" >old.json
}

# diff_after STATUS CHANGE [OPTION...]: diffs against a copy changed by a jq filter.
diff_after() {
    jq "$2" old.json >new.json
    run ringside diff old.json new.json "${@:3}"
    echo "$output"
    [ "$status" -eq "$1" ]
}

@test "a result passes the strictest gate against itself" {
    diff_after 0 . --fail-above instructions=0%
    [[ $output == *"phases: the runs agree in every interval"* ]]
}

@test "a rise of exactly the limit passes, and one instruction more fails" {
    diff_after 0 '.jobs[0].counts.instructions.value += 5700' --fail-above instructions=0.57%
    [[ $output =~ 1,000,000\ +1,005,700\ +\+0.57%\ +ok ]]
    diff_after 1 '.jobs[0].counts.instructions.value += 5701' --fail-above instructions=0.57%
    [[ $output == *"FAIL: above 0.57%"* ]]
}

@test "a fall passes, and so does a rise with no gate" {
    diff_after 0 '.jobs[0].counts.instructions.value /= 2' --fail-above instructions=1%
    [[ $output == *-50.00%* ]]
    diff_after 0 '.jobs[0].counts.cycles.value *= 2' --fail-above instructions=1%
    [[ $output =~ \+100.00%\ +higher ]]
}

@test "the strictest of two gates on one event holds" {
    diff_after 1 '.jobs[0].counts.instructions.value += 20000' \
        --fail-above instructions=1% --fail-above instructions=5%
}

@test "a region fails though its job's total is unchanged" {
    diff_after 1 '.jobs[0].regions[1].counts.instructions.value = 5500' --fail-above instructions=5%
    [[ $output == *"loop, region hash: instructions rose by 10.00%"* ]]
}

@test "a rise from zero is above any limit" {
    jq '.jobs[0].counts.cycles |= {value: 0, source}' old.json >zero.json && mv zero.json old.json
    diff_after 1 '.jobs[0].counts.cycles.value = 1' --fail-above cycles=1000%
    [[ $output == *"cycles rose from 0"* ]]
}

@test "jobs and regions are paired by name, and new ones pass" {
    diff_after 0 '.jobs[0].regions |= reverse | .jobs |= reverse + [.[0] | .name = "extra"]' \
        --fail-above instructions=0%
    [[ $output == *extra*" new"* ]]
}

@test "an incomplete result never passes, on either side" {
    diff_after 1 '.complete = false | .problems = ["record 7 is missing"]'
    [[ $output == *"the new result is incomplete: record 7 is missing"* ]]
    run ringside diff new.json old.json
    [ "$status" -eq 1 ]
}

@test "a job that failed or vanished never passes" {
    diff_after 1 '.jobs[0].outcome = "timeout"'
    diff_after 1 '.jobs[0].exit_code = 2'
    diff_after 1 'del(.jobs[1])'
    [[ $output == *"phases is missing from the new result"* ]]
}

@test "a gated event that is absent or disturbed never passes" {
    diff_after 1 '.jobs[0].counts.instructions = {value: null, reason: "dead counter"}' \
        --fail-above instructions=1%
    [[ $output == *"absent from the new result: dead counter"* ]]
    diff_after 1 'del(.jobs[0].regions[0])' --fail-above instructions=1%
    diff_after 1 '.jobs[0].counts.cycles.disturbed = true' --fail-above cycles=1%
    diff_after 1 . --fail-above r01b1=1%
    diff_after 1 . --fail-above branch-misses=1%
    [[ $output == *"loop: branch-misses is absent"* ]]
}

@test "a change that VM exits could account for is noise, and near the limit it cannot pass" {
    jq '.jobs[0].counts.instructions.hidden = 20' old.json >hidden.json
    mv hidden.json old.json
    # The two sides' estimates add up to 40, and 0.5% is 5,000.
    diff_after 0 '.jobs[0].counts.instructions.value += 40' --fail-above instructions=0.5%
    [[ $output == *'ok: noise'* ]]
    diff_after 0 '.jobs[0].counts.instructions.value += 4959' --fail-above instructions=0.5%
    [[ $output == *'ok: within 0.5%'* ]]
    for rise in 4960 5040; do
        diff_after 1 ".jobs[0].counts.instructions.value += $rise" --fail-above instructions=0.5%
        [[ $output == *'FAIL: unsure'*'VM exits'* ]]
    done
    diff_after 1 '.jobs[0].counts.instructions.value += 5041' --fail-above instructions=0.5%
    [[ $output == *'FAIL: above 0.5%'* ]]
}

@test "a misspelt event is refused with the events there are" {
    diff_after 125 . --fail-above instrucions=1%
    [[ $output == *"'instrucions'"*"instructions, cycles"* ]]
}

@test "a limit that is no percentage is refused" {
    for gate in instructions instructions= =1% instructions=5 instructions=-1% instructions=nan% \
        instructions=1,5%; do
        diff_after 125 . --fail-above "$gate"
        [[ $output == *"as in instructions=0.5%"* ]]
    done
}

@test "unlike CPUs, sources and scopes are refused unless allowed" {
    for change in '.machine.emulated_cpu = "zen2"' '.machine.model = 85' \
        '.jobs[0].core_type = "e-core"' '.jobs[0].counts.cycles.source = "hardware"' \
        '.jobs[0].counts.cycles.scope = "kernel"'; do
        diff_after 125 "$change"
        [[ $output == *--allow-unlike* ]]
        diff_after 0 "$change" --allow-unlike
        [[ $output == *"unlike: "* ]]
    done
}

@test "sampled runs name the first interval and function where they part" {
    diff_after 0 '.jobs[1].samples[3].counts["branch-misses"] = 11'
    [[ $output == *"interval 4 (3,000 to 4,000 instructions), in sort: branch-misses went from 10 to 11"* ]]
    diff_after 0 '.jobs[1].samples[1].symbol = "grow" | .jobs[1].samples[0].counts.cycles += 1'
    [[ $output == *"interval 2 (1,000 to 2,000 instructions), in grow where the old run was in sort"* ]]
    diff_after 0 '.jobs[1].sampling.every = 500'
    [[ $output == *"not sampled alike"* ]]
}

@test "the noise of real counters does not part two runs" {
    jq '.jobs[1].counts[].source = "hardware"' old.json >real.json && mv real.json old.json
    diff_after 0 '.jobs[1].samples[1].counts.cycles = 2080 | .jobs[1].samples[3].counts.cycles = 4400'
    [[ $output == *"interval 4 "*"cycles went from 4,000 to 4,400"* ]]
}

@test "Markdown has a table, and names in it stay text" {
    diff_after 0 '.jobs[0].counts["a|<b>[c](http://d)"] = {value: 1, source: "emulated"}' --markdown
    [[ $output == *'| event | old | new | change | verdict |'$'\n''|:--|--:|--:|--:|:--|'* ]]
    [[ $output == *'| a\|&lt;b\>\[c\](http\://d) |'* ]]
}

@test "results saved with a byte-order mark or as UTF-16 compare equal" {
    { printf '\xef\xbb\xbf' && sed 's/$/\r/' old.json; } >bom.json
    iconv -t UTF-16 old.json >wide.json
    ringside diff bom.json wide.json --fail-above instructions=0%
}

@test "wrong usage and unreadable files get one line and status 125" {
    head -c 500 old.json >cut.json
    for arguments in old.json "old.json missing.json" "old.json cut.json" "old.json old.json --bad" \
        "old.json old.json --fail-above"; do
        # shellcheck disable=SC2086 # several words
        run ringside diff $arguments
        [ "$status" -eq 125 ]
        [ "${#lines[@]}" -eq 1 ]
    done
}

@test "diff --help has an example" {
    run ringside diff --help
    [ "$status" -eq 0 ]
    [[ $output == *"ringside diff main.json branch.json --fail-above"* ]]
}

@test "figures are compared, and what is absent on both sides is left out" {
    jq '.jobs |= [.[2]]' "$ROOT/tests/results/every-part.json" >old.json
    diff_after 0 '.jobs[0].figures[0].value = 5'
    [[ $output =~ L1\ latency\ +~4[.0]*\ +~5\ +\+25.00%\ +higher ]]
    [[ $output != *'L3 size'* ]]
    diff_after 125 '.jobs[0].figures[0].source = "hardware"'
}

@test "a figure in words is the same, changed or absent" {
    jq '.jobs |= [.[2] | .figures = [{name: "L1 policy", value: null, answer: "LRU", source: "modelled"}]]' \
        "$ROOT/tests/results/every-part.json" >old.json
    diff_after 0 .
    [[ $output =~ L1\ policy\ +LRU\ +LRU\ [-\ ]+same ]]
    diff_after 0 '.jobs[0].figures[0].answer = "FIFO"'
    [[ $output =~ L1\ policy\ +LRU\ +FIFO\ [-\ ]+changed ]]
    diff_after 0 '.jobs[0].figures[0] = {name: "L1 policy", value: null, reason: "too noisy"}'
    [[ $output =~ L1\ policy\ +LRU\ .*absent ]]
}

@test "gates may be given as a list, and a failure names the job's CPU" {
    diff_after 1 '.jobs[0] |= (.cpu = 3 | .counts.cycles.value *= 2)' \
        --fail-above instructions=1%,cycles=2%
    [[ $output == *"loop on CPU 3: cycles rose by 100.00%, above the limit of 2%"* ]]
    refuses 'percentage' diff old.json new.json --fail-above ''
}

@test "a gate fails on a new sign of skipped work, unless that is allowed or was there before" {
    for change in '.unsupported_syscalls += [{number: 300, name: "fanotify_init", calls: 1}]' \
        '.missing_files += ["/input"]' '.warnings += ["memory ran out when it needed 9 MiB more"]'; do
        diff_after 1 ".jobs[0] |= ($change)" --fail-above instructions=1%
        [[ $output == *"loop, only the new run: "*--allow-skipped-work* ]]
        diff_after 0 ".jobs[0] |= ($change)" --fail-above instructions=1% --allow-skipped-work
        [[ $output == *"warning: loop, only the new run: "* ]]
        diff_after 0 ".jobs[0] |= ($change)"
        sed 's/9 MiB/8 MiB/' new.json >before.json
        ringside diff before.json new.json --fail-above instructions=1%
        run -0 ringside diff new.json old.json --fail-above instructions=1%
        [[ $output == *"warning: loop, old: "* ]]
    done
}

@test "files that both sides missed share a line, and hide no other" {
    diff_after 0 '.jobs[0].missing_files = ["/c", "/a", "/b"]'
    mv new.json old.json
    diff_after 1 '.jobs[0].missing_files = ["/b", "/d", "/a"]' --fail-above instructions=1%
    [[ $output == *'loop, both: files not found: /a and 1 more'* ]]
    [[ $output == *'loop, old: file not found: /c'* ]]
    [[ $output == *'loop, only the new run: file not found: /d'* ]]
}

@test "a real run's refused memory, ignored region and changed output are seen" {
    printf '%s\n' '#include <stdio.h>' '#include <stdlib.h>' '#include "ringside.h"' \
        'int main(int n, char **v) { if (n > 1) { ringside_keep(malloc(1L << 30));' \
        'ringside_begin(v[1]); ringside_end("never begun"); } printf("%d", n); }' >app.c
    gcc -static -I"$ROOT/user/include" app.c -o app
    ringside stat -q --machine emulated -e instructions --json old.json -- ./app
    ringside stat -q --machine emulated -e instructions --json new.json -- ./app "$(printf %064d 0)"
    expect '.jobs[0].stdout_sha256' "$(printf 2 | sha256sum | cut -d' ' -f1)" new.json
    run -1 ringside diff old.json new.json --fail-above instructions=1000%
    for sign in memory 'over 63 bytes' 'not open'; do
        grep "only the new run: .*$sign" <<<"$output"
    done
    [[ $output == *'the standard output has changed'* && $output != *'standard error'* ]]
}

@test "a region with items is gated by its cost per item as well" {
    jq '.jobs[0].regions[1].items = 1000' old.json >items.json && mv items.json old.json
    diff_after 1 '.jobs[0].regions[1].items = 500' --fail-above instructions=5%
    [[ $output == *"region hash: instructions per item rose by 100.00%"* ]]
    diff_after 0 '.jobs[0].regions[1].items = 800' --fail-above instructions=25%
    diff_after 1 '.jobs[0].regions[1] |= (.items *= 2 | .counts.instructions.value *= 2)' \
        --fail-above instructions=5%
    diff_after 1 'del(.jobs[0].regions[1].items)' --fail-above instructions=5%
}

@test "other codes, units, methods, registers and neighbours are unlike" {
    jq '.jobs[0] |= (.counts.cycles.select = "0x3c" | .snippet.method = "-avg")' old.json >more.json
    mv more.json old.json
    for change in '.jobs[0].counts.cycles.select = "0xc4"' '.jobs[0].snippet.method = "-min"' \
        '.jobs[0].snippet.no_normalization = true' '.machine.cpu_count = 2' \
        '.machine.cores[0].smt = true' '.jobs += [.jobs[0] | .sibling = true]' \
        '.jobs[0].msrs += [{address: "0x1a4", written: "0xf"}]'; do
        diff_after 125 "$change"
    done
    diff_after 0 'del(.jobs[0].snippet.method)'
}

@test "a change that lies within the spread of the repeats cannot pass or fail a gate" {
    # Each side's readings span 25,000, and 2% of 1,250,002 is 25,000.
    diff_after 1 '.jobs[0].counts.cycles |= (.value += 30000 | .min += 30000 | .max += 30000)' \
        --fail-above cycles=2%
    [[ $output == *'FAIL: unsure'*'its repeats differ'* ]]
    diff_after 0 . --fail-above cycles=3%
}

@test "a gate goes by a notice's code and kind, whatever its wording" {
    diff_after 1 '.jobs[0].notices = [{code: "from_a_later_release", kind: "skipped_work", text: "a"}]' \
        --fail-above instructions=1%
    sed 's/"text": "a"/"text": "b"/' new.json >before.json
    ringside diff before.json new.json --fail-above instructions=1%
    diff_after 0 '.jobs[0].notices = [{code: "smi", kind: "doubt", text: "memory ran out"}]' \
        --fail-above instructions=1%
}
