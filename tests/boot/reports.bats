#!/usr/bin/env bats
# A stored result rendered again, and read back by tools that are not ours.

load common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    jq '.jobs |= .[:3]' "$ROOT/tests/results/every-part.json" >result.json
}

@test "a result rendered again keeps every field, known or not" {
    jq '.jobs[1].samples[2].later = {"x": 1} | .jobs[0].later = [0.1]' result.json >later.json
    ringside report later.json --json again.json
    # Each value is there still. Reading may add more, such as metrics and the codes of warnings.
    for file in later again; do
        jq -c "del(.. | .metrics?) | $PLAIN | tostream | select(length == 2)" $file.json | sort >$file
    done
    [ -s later ]
    diff <(comm -23 later again) /dev/null
}

@test "a result of a newer format is refused, and the old page is kept" {
    jq '.format = 2' result.json >newer.json
    echo kept >page.html
    run ringside report newer.json --html page.html
    [ "$status" -eq 125 ]
    [[ $output == *"format 2"* ]]
    [ "$(cat page.html)" = kept ]
}

@test "the CSV's intervals add up to the totals" {
    ringside report result.json --csv out.csv
    [[ $(head -1 out.csv) == job,at,ip,symbol,instructions,cycles,branch-misses,ipc,* ]]
    [ "$(awk -F, 'NR > 1 { a += $5; b += $7 } END { print NR - 1, a, b }' out.csv)" = "5 4500 60" ]
}

@test "the trace has a counter track for each event and a slice for each function" {
    ringside report result.json --trace trace.json
    expect '[.traceEvents[] | select(.ph == "X") | [.name, .ts, .dur]]' \
        '[["fill",0,1],["sort",1,3]]' trace.json
    expect '[.traceEvents[] | select(.name == "branch-misses (modelled)") | .args.value]' \
        '[0,25,25,10,0,0]' trace.json
}

@test "the page refers to nothing outside itself" {
    ringside report result.json --html page.html
    [ "$(grep -c '<figure' page.html)" -ge 2 ]
    run grep -E 'https?:|src=|href=|url\(|@import' page.html
    [ "$status" -eq 1 ]
}

@test "a browser draws the plots, shows values on hover and runs no hostile name" {
    command -v chromium || skip "chromium is not installed"
    jq '(.jobs[1].name, .jobs[1].samples[0].symbol) =
        "</script><img src=x onerror=document.body.remove()>"' result.json >hostile.json
    ringside report hostile.json --html page.html
    echo '<script>document.querySelector("canvas").onpointermove({offsetX: 0, offsetY: 0})</script>' \
        >>page.html
    timeout 60 chromium --headless --no-sandbox --disable-background-networking \
        --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=profile --dump-dom page.html >dom
    [ "$(grep -o '<canvas' dom | wc -l)" -eq 2 ]
    grep -q '>cycles</span><span class="estimate">~500<' dom
    grep -q '>ends in</span><span class="">&lt;/script&gt;&lt;img' dom
    run grep '<img' dom
    [ "$status" -eq 1 ]
}

@test "the page and a stored result of check have its verdict" {
    jq '.command = "check" | .jobs |= [.[3]]' "$ROOT/tests/results/every-part.json" >check.json
    run ringside report check.json --html page.html
    [ "$status" -eq 1 ]
    [ "${lines[-1]}" = 'The PMU is broken:  1 pass, 1 erratum, 1 fail, 1 absent, 1 skipped' ]
    grep -q '<h2>.*The PMU is broken' page.html
}

@test "a sweep is one table and a curve on the page, and its numbers are a column of the CSV" {
    measure bench -e instructions -asm 'N*|nop; nop|' --sweep N=1..3 --html page.html --csv out.csv
    [ "$(grep -c '<h2>.*N=' page.html)" -eq 0 ]
    sed -n 's/.*"curve"><script[^>]*>\(.*\)<.script>.*/\1/p' page.html >curve.json
    expect .points '[[1,2],[2,4],[3,6]]' curve.json
    [ "$(awk -F, '{ printf "%s:%d ", $4, $NF }' <(tail -3 out.csv))" = '2:1 4:2 6:3 ' ]
}

@test "on a narrow terminal a curve's outline keeps to a line, and each panel names its checks" {
    jq '.command = "run" | .jobs[2] |= (.about = "Loads." | .curves[0].points = [range(1; 99) | [. * 1024, .]])' \
        "$ROOT/tests/results/every-part.json" >tour.json
    run script -qec "LC_ALL=C NO_COLOR=1 COLUMNS=40 '$RINGSIDE' report tour.json" /dev/null
    [[ $output =~ \ 1\ KiB\ [^\ ]{25}\ 98\ KiB ]]
    [[ $output =~ wrap\ +7 ]]
}

@test "the page of stat opens with its answer" {
    measure stat -e instructions --html page.html -- "$WORKLOADS/loop"
    grep -q 'The run counted 2,500,004 instructions\.' page.html
}
