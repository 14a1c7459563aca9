#!/usr/bin/env bats
# Where the counts go. tests/workloads/profiled.c says what each of its functions costs.
# shellcheck disable=SC2154 # run sets stderr
load common

SOURCE=$ROOT/tests/workloads/profiled.c

# Two calls from parse, ten from descend, and one each from compare and forward.
SPIN=$((2 * 600001 + 10 * 20001 + 200001 + 100001))

# build NAME FLAG...
build() {
    gcc -O2 -g "$SOURCE" -o "$@"
}

# of NAME FILTER: a jq filter on that function.
of() {
    echo "first(.jobs[0].profile.functions[] | select(.name == \"$1\")) | $2"
}

@test "samples cannot fall into step with a loop, and their error holds the truth" {
    # Each turn takes the period's 1,000 instructions: 300 in few, 696 in many, and 4 outside.
    assemble stepper 'mov ecx, 3000' '.turn: call few' 'call many' 'dec ecx' 'jnz .turn' exit \
        'few: times 299 nop' ret 'many: times 695 nop' ret
    measure profile --sampled --every 1000 -- ./stepper
    expect '.jobs[0].profile | [.exact, .events[0].every]' '[false,1000]'
    for truth in few:900000 many:2088000; do
        expect "$(of "${truth%:*}" "(.self.instructions - ${truth#*:} | fabs) < 1.5 *
            .self_error.instructions and .self_error.instructions < 60000")" true
    done
    [[ $stderr == *'one in every 1,000; +- holds with 95% confidence'* ]]
}

@test "each sampled event has a run of its own, and the program's output comes once" {
    measure profile -e instructions,cycles,branch-misses --every 256 -- echo once
    [ "$output" = once ]
    expect '[.jobs[] | .passes, (.counts | keys_unsorted), [.profile.events[].exact]]' \
        '[3,["instructions","cycles","branch-misses"],[true,false,false]]'
    expect '.jobs[0] | [(.counts.cycles.value - .profile.events[1].sum | fabs < 512), .warnings]' '[true,[]]'
}

@test "an exact profile adds up to the total, by function, inlined function, line and instruction" {
    build program
    measure profile -e instructions,branches --csv rows.csv -- ./program
    expect '.jobs[0] | [.profile.exact, ([.profile.functions[].self.instructions],
        [.profile.addresses[][5]] | add) == .counts.instructions.value,
        ([.profile.functions[].self.branches] | add) == .counts.branches.value]' '[true,true,true,true]'
    expect "$(of spin '[.module, .self.instructions, .self.branches, has("total")]')" \
        "[\"program\",$SPIN,$(((SPIN - 14) / 2 + 14)),false]"
    expect "$(of parse '[(.file | endswith("/profiled.c")), .line, .offset, .build_id]')" \
        "[true,$(grep -n 'void parse' "$SOURCE" | cut -d : -f 1),\"$(nm program |
            sed -n 's/^0*\(.*\) t parse$/0x\1/p')\",\"$(readelf -n program | sed -n 's/.*Build ID: //p')\"]"
    expect "$(of parse '.inlined[0] | [.name, (.self.instructions / 10 | floor)]')" '["checksum",60000]'
    run -0 ringside report result.json --by line --top 2
    [[ $output =~ 600,00.\ .*profiled.c:$(grep -n 'the hot line' "$SOURCE" | cut -d : -f 1)\ in\ checksum ]]
    run -0 ringside report result.json --annotate checksum
    [[ $output =~ 600,00.\ .*'the hot line'.*200,000\ [^$'\n']*\ nop ]]
    grep -q "^program,spin,program,.*,$SPIN," rows.csv
}

@test "tables rank by cost, and JSON and folded stacks keep to the first event" {
    # A division takes several times as long as ten no-ops.
    assemble mixed 'mov ebx, 1000' '.turn: call idle' 'call divide' 'dec ebx' 'jnz .turn' exit \
        'idle: times 10 nop' ret 'divide: xor edx, edx' 'div rbx' ret
    measure profile -g -e instructions,cost --folded stacks -- ./mixed
    [[ $stderr =~ 'self cost  '.*'total cost  '.*'self instructions  '.*' divide'.*' idle' ]]
    [ "$(grep ' divide$' <<<"$stderr" | wc -L)" -le 100 ]
    expect '.jobs[0].profile | [.events[].name, .functions[0].name]' '["instructions","cost","idle"]'
    grep -q ';idle 11000$' stacks
    ringside report result.json --annotate idle | grep -E '^ *self +11,000 '
}

@test "exact stacks give callers, calls and totals through recursion, a library and a tail call" {
    build program
    measure profile -g --folded stacks -- ./program
    expect "$(of spin '[.total.instructions, [.callers[] | [.name, .total.instructions, .calls]]]')" \
        "[$SPIN,[[\"parse\",1200002,2],[\"descend\",200010,10],[\"compare\",200001,1],[\"forward\",100001,null]]]"
    expect "$(of descend '[.calls, .total.instructions - .self.instructions]')" '[10,200010]'
    expect '.jobs[0].profile.events[0].unfinished' 0
    grep -qE ';main;.*qsort.*;compare;spin 200001$' stacks
    grep -q ';main;forward;spin 100001$' stacks
    expect_count instructions "$(awk '{ sum += $NF } END { print sum }' stacks)"
}

@test "sampled stacks are whole without frame pointers, and say so where they cannot be" {
    build program -fomit-frame-pointer
    measure profile -g --sampled --every 997 --folded stacks -- ./program
    expect '.jobs[0].profile.events[0].unfinished < 3000' true # GCC's crtstuff.c has no rules
    grep -qE '^_start;.*;main;.*qsort.*;compare;spin (19|20)[0-9]{4}$' stacks
    grep -qE ";main$(printf ';descend%.0s' {1..10});spin " stacks
    build bare -fno-asynchronous-unwind-tables -g0
    measure profile -g --sampled --every 997 --folded stacks -- ./bare
    grep -qE '^\[unknown callers: cannot unwind\];parse;spin 1(19|20)[0-9]{4}$' stacks
    [[ $stderr == *'have callers that are not known'* ]]
}

@test "every function's own count is Callgrind's, and callgrind_annotate reads ours" {
    counts() {
        callgrind_annotate --threshold=100 --auto=no --show-percs=no "$@" |
            sed -nE "s/^ *([0-9,]+) +[^ ]*:([^ ']+).*/\2 \1/p" | tr -d , |
            awk '{ sum[$1] += $2 } END { for (name in sum) print name, sum[name] }' |
            grep -E '^(main|parse|spin|descend|compare|forward|qsort_r|msort_with_tmp[^ ]*) ' | sort
    }
    measure profile -g --callgrind ours -- "$WORKLOADS/profiled"
    valgrind -q --tool=callgrind --skip-plt=no --callgrind-out-file=theirs "$WORKLOADS/profiled"
    counts theirs >expected
    [ "$(wc -l <expected)" -eq 8 ]
    counts ours | diff expected -
    [ "$(counts --inclusive=yes ours | grep '^compare')" = "$(counts --inclusive=yes theirs | grep '^compare')" ]
}

@test "interval k of --bbv is interval k of sample --exact" {
    # 1 + 3 * 1000 instructions, then 1 + 2 * 1000, then 3 to exit.
    assemble phases 'mov ecx, 1000' 'first: nop' 'dec ecx' 'jnz first' 'mov ecx, 1000' \
        'second: dec ecx' 'jnz second' exit
    measure profile --bbv vectors --every 2000 -- ./phases
    printf '%s \n' T:1:2000 'T:1:1001 :2:999' 'T:2:1002 :3:3' | diff - vectors
    ringside report result.json --bbv - | cmp - vectors
    measure sample --exact --every 2000 -e instructions -- ./phases
    expect '[.jobs[0].samples[].counts.instructions]' '[2000,2000,1005]'
}

@test "a stripped program gives addresses and a note, and is named later by its build ID" {
    mkdir debug
    build program
    objcopy --only-keep-debug program debug/anything
    address=$(nm program | sed -n 's/^0*\(.*\) T spin$/0x\1/p')
    strip program
    measure profile -g --log log -- ./program
    expect '.jobs[0].profile.functions[0] | [.name, .self.instructions]' "[\"program+$address\",$SPIN]"
    [[ $stderr == *'program has no symbol table'* ]]

    # Another program in its place must name nothing.
    build program -O1
    ringside report -q log --json nameless.json
    expect '[.jobs[0].profile.functions[] | select(.module == "program") | .name]' '["[program]"]' nameless.json
    for stored in result.json nameless.json log; do
        ringside report -q "$stored" --symbols debug --json named.json
        expect "$(of compare '.total.instructions - .self.instructions')" 200001 named.json
    done
    run -0 ringside report named.json --annotate parse
    [[ $output == *'program is gone or has changed'* && $output != *checksum\(* ]]
}

@test "diff names the function that changed, whatever the build is called, and gates on it" {
    build old
    build new -DPARSE_TURNS=330000 -Dforward=onward
    ringside profile -q -g --machine emulated --json old.json -- ./old
    ringside profile -q -g --machine emulated --json new.json -- ./new
    run -1 ringside diff old.json new.json --markdown --html page.html --folded stacks \
        --fail-above instructions@parse=9%,compare=0%
    [[ $output == *'| instructions in parse and its callees | '*' | +10.00% | **FAIL: above 9%** |'* ]]
    [[ $output == *'| instructions in compare and its callees | '*' | ok: same |'* ]]
    [[ $output == *$'|\n| spin | new | 1,700,014 | 1,820,014 | +120,000 |'*'| under parse '$'|\n| parse | new | '*'| +60,000 |'*'in checksum, inlined'* ]]
    [[ $output == *'New: onward'*'Vanished: forward'* ]]
    grep -q ';main;parse;spin 1200002 1320002$' stacks
    grep -q '<figure class="difference"' page.html
    # 120,000 of the 180,000 added instructions are those of spin, under parse.
    [[ $output == *'Verdict'*'66% of it in or under spin.'*'| event |'* ]]
    run -0 ringside diff old.json new.json
    [[ $output == *'rose by'* && $output != *Verdict* ]]
    run -0 ringside diff old.json new.json --fail-above checksum=10.1%
    run -1 ringside diff old.json new.json --fail-above forward=50%
    refuses "neither profile has a function 'pars'; did you mean 'parse'" diff old.json new.json \
        --fail-above instructions@pars=1%
}

@test "what a profile cannot do gets one clear line" {
    stored=$ROOT/tests/compatibility/0.2.0/profile.json
    refuses 'add -g' profile --by total -- true
    refuses 'ring 3 alone' profile -e instructions:k -- true
    refuses 'no profile' report -q "$ROOT/tests/compatibility/0.1.0/sample.json" --folded out
    refuses 'no intervals' report -q "$stored" --bbv out
    refuses "function 'absent'" report -q "$stored" --annotate absent
    refuses 'no such file' report "$stored" --symbols absent
    jq '.jobs[0].profile.addresses[3][2] = 100000' "$stored" >damaged.json
    refuses 'profile.addresses\[3\]' report damaged.json
    [ ! -e out ]
}

@test "names stay text in every form" {
    name='</script><img src=x onerror=document.body.remove()>;a|b\n(1) c'
    jq "(.jobs[0].profile.scopes[] | select(.[2] == \"spin\") | .[2]) = \"$name\"" \
        "$ROOT/tests/compatibility/0.2.0/profile.json" >hostile.json
    ringside report -q hostile.json --html page.html --folded stacks --callgrind calls
    run -1 grep -vE ' [0-9]+$' stacks
    grep -qF ';parse;</script><img src=x onerror=document.body.remove()>:a|b\x0a(1) c ' stacks
    run -1 grep '^(1)' calls
    run -0 ringside diff --markdown "$ROOT/tests/compatibility/0.2.0/profile.json" hostile.json
    [[ $output == *'a\|b'* && $output != *'<img'* ]]
    run -1 grep '<img' page.html
}

@test "the stored profiles and their log open whole" {
    fields() {
        jq -c '.jobs[0].profile | tostream | select(length == 2)' "$1" | sort
    }
    stored=$ROOT/tests/compatibility/0.2.0
    for name in intervals profile; do
        ringside report -q "$stored/$name.json" --json result.json --folded stacks
        diff <(comm -23 <(fields "$stored/$name.json") <(fields result.json)) /dev/null
    done
    cmp stacks "$stored/profile.folded"
    ringside report -q "$stored/profile.log" --json result.json
    filter='.jobs[0].profile | [.modules[0].build_id, (.addresses[] | [.[1], .[5:]])]'
    expect "$filter" "$(jq -c "$filter" "$stored/profile.json")"
}

@test "stacks follow threads, a signal handler, longjmp and exec, whether exact or sampled" {
    for options in '' '--sampled --every 997'; do
        # shellcheck disable=SC2086 # several words
        measure profile -g $options --by thread --folded stacks -- "$WORKLOADS/profiled-threads" \
            "$WORKLOADS/profiled"
        for truth in '^worker;.*start_thread;worker;spin:1800002' ';main;after_escape;spin:600001' \
            ';main;.*;\[signal\];handler;spin:400001' '^profiled;_start;.*;main;parse;spin:1200002'; do
            found=$(grep -E "${truth%:*} " stacks)
            [ $((${found##* } - ${truth#*:})) -eq 0 ] || [[ $options && $(((${found##* } - ${truth#*:}) / 5000)) -eq 0 ]]
        done
        [[ $stderr == *' worker, mostly in spin'* ]]
    done
}

@test "a profile of over 100,000 addresses is stored compressed, and opens with all of them" {
    assemble wide 'times 100100 nop' exit
    measure profile -q -g -e instructions -- ./wide
    expect '.jobs[0].profile | [has("compressed"), has("addresses")]' '[true,false]'
    for file in result.json "$ROOT/tests/compatibility/0.3.0/compressed.json"; do
        run -0 ringside report "$file" --by address --top 1
        [[ $output == *'and 100,102 more'* ]]
    done
}
