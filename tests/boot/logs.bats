#!/usr/bin/env bats
# Logs as they really arrive, and those that earlier releases wrote.
load common
load vm

STORED=$ROOT/tests/compatibility/format-1

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    ringside run -q empty loop branches --machine emulated --log good.log --json good.json
    ringside stat -q --machine emulated --log other.log -- "$WORKLOADS/loop"
}

GOOD=$BATS_FILE_TMPDIR/good

# survives COMMAND...: the good log, passed through the command, gives the same result.
survives() {
    echo "through: $*"
    LC_ALL=C "$@" <"$GOOD.log" >serial.log
    ringside report -q --json result.json serial.log && cmp result.json "$GOOD.json"
}

# damaged PATTERN COMMAND...: it gives status 125, the problem named, and no count that is wrong.
damaged() {
    # shellcheck disable=SC2016 # jq's variables
    local counts='[.jobs[] | .name as $job | (., .regions[]) | .name as $region | .counts |
        to_entries[] | select(.value.value) | [$job, $region, .key, .value.value]]'
    LC_ALL=C "${@:2}" <"$GOOD.log" >serial.log
    decode
    [ "$status" -eq 125 ] && [[ $output =~ $1 ]] &&
        expect "$counts - $(jq -c "$counts" "$GOOD.json")" '[]'
}

@test "any line ends will do, or none, or wrapped lines" {
    survives tr -d '\r'
    survives tr -d '\n'
    survives tr -d '\r\n'
    survives sed 's/$/\r/'
    survives sed 's/\r$//; s/^/\r/'
    survives fold -w 80
    survives sed -E 's/.{60}/&   \r\n  /g'
}

@test "escape sequences are ignored, inside records too" {
    survives sed 's/^/\x1b[2J\x1b[01;01H\x1b[=3h/; s/,/\x1b[0;37m,\x1b(B/g'
    survives sed 's/=/=\x1b]0;title\x07\x1b]2;title\x1b\\\x1b7\x1b[?25l/'
    survives sed 's/^/\x1b[1;/'
    survives sed 's/^/\x1b]0;never ended/'
}

@test "prefixes, suffixes and a terminal program's header are ignored" {
    survives sed 's/^/[2024-05-01 12:00:01.123] root@bmc: /'
    survives sed 's/^/[0.000001 0.000001] /; s/\r$/ [eol]/'
    survives sed -e '1i =~=~=~=~ PuTTY log 2024.05.01 =~=~=~=~\nerror: no suitable video mode' \
        -e "\$a Script done [COMMAND_EXIT_CODE=0]"
}

@test "UTF-16 and byte-order marks are read, even where files were appended" {
    survives iconv -t UTF-16
    survives iconv -t UTF-16LE
    survives iconv -t UTF-16BE
    survives sed '1s/^/\xef\xbb\xbf/'
    mixed() { head -n 30 "$GOOD.log" && tail -n +31 "$GOOD.log" | iconv -t UTF-16; }
    survives mixed
}

@test "noise at power-on, flow control, telnet commands and a parity bit are ignored" {
    survives sed '1s/^/\x00\xff\xff\x00{\x80@\xfe*/'
    survives sed 's/,/\x13,\x11\x00/g'
    survives sed 's/=/\xff\xfb\x01=\xff\xf1\xff\xfd\x03/'
    survives tr 'acef0356,@*' '\341\343\345\346\260\263\265\266\254\300\252'
}

@test "records that were sent again, whole or in part, or out of order count once" {
    survives sed p
    survives sed -E 's/^.{25}/&&/'
    survives tac
    twice() { cat "$GOOD.log" "$GOOD.log"; }
    survives twice
}

@test "of several boots the last that ended is taken, and named" {
    { cat "$BATS_FILE_TMPDIR/other.log" "$GOOD.log" && head -n 30 "$STORED.log"; } >serial.log
    decode
    [ "$status" -eq 0 ]
    expect 'del(.warnings, .notices)' "$(jq -c 'del(.warnings, .notices)' "$GOOD.json")"
    [[ $output == *"holds 3 boots; this is number 2, $(jq -r .boot_id "$GOOD.json")"* ]]
}

@test "a stick's log is read past the zeros that a power cut left after an earlier boot" {
    mformat -C -i stick.img -T 65536 -c 4 -v RINGSIDE ::
    { cat "$BATS_FILE_TMPDIR/other.log" && head -c 300 /dev/zero && cat "$GOOD.log"; } |
        mcopy -i stick.img - ::ringside.log
    ringside report -q --json result.json stick.img
    expect 'del(.warnings, .notices)' "$(jq -c 'del(.warnings, .notices)' "$GOOD.json")"
}

@test "a lost digit or foreign text costs that record, and no other" {
    damaged '1 of the log.s records is lost' sed '0,/value=2000000/s//value=200000/'
    expect '[.jobs[].outcome] | unique' '["exited"]'
    expect '.jobs[1].regions[0].counts.instructions | [.value, has("reason")]' '[null,true]'
    expect '.jobs[2]' "$(jq -c '.jobs[2]' "$GOOD.json")"
    damaged '1 of the log.s records is lost' sed '/,job,job=1/s/name/[SOL link is back]&/'
}

@test "lost samples are counted, and the one after them claims no counts for the longer interval" {
    sed '/,samples,job=0,run=0,first=0,/d' "$STORED.log" >serial.log
    decode
    [ "$status" -eq 125 ]

    local lost
    lost=$(sed -nE 's/.*,samples,job=0,run=0,first=([0-9]+),.*/\1/p' serial.log | head -n 1)
    expect ".jobs[0].warnings | any(. == \"$lost samples were lost from the log\")" true
    expect '.jobs[0].samples[0].counts.instructions' null
    expect '[.jobs[0].samples[1:][] | .at, .counts.instructions]' \
        "$(jq -c "[.jobs[0].samples[$lost + 1:][] | .at, .counts.instructions]" "$STORED.json")"
}

@test "a capture that starts late still knows the machine" {
    damaged 'records are lost' sed '1,/,done,job=0/d'
    expect .machine "$(jq -c .machine "$GOOD.json")"
    expect .jobs "$(jq -c '.jobs[1:]' "$GOOD.json")"
}

@test "a log that ends in mid-record names the job in flight" {
    damaged 'the job in flight was loop' sed -z 's/\(,run,job=1,run=0\).*/\1/'
    expect '[.jobs[].outcome]' '["exited","lost"]'
}

@test "a log that lacks only its last record is not complete" {
    damaged 'stops before its end' sed '/,end\*/d'
}

@test "with no record at all, the likely cause and the last text are given" {
    tr '!-~' '\241-\276\241-\276\241-\276\241-\276' <"$GOOD.log" >garbled.log
    refuses 'check the port and the baud rate' report garbled.log
    printf '\033[2JBooting from DVD...\r\nerror: file not found.\r\n' >grub.log
    refuses 'last text was: Booting from DVD... error: file not found.$' report grub.log
    : >empty.log
    refuses 'is empty' report empty.log
}

@test "an endless line does not hide the records after it" {
    endless() { printf @ && head -c 20M /dev/zero | tr '\0' x && cat; }
    survives endless
}

@test "output that is shaped like a record stays output" {
    ringside stat -q --machine emulated --log serial.log --file "$GOOD.log" -- cat "$GOOD.log" |
        cmp - "$GOOD.log"
    decode
    expect '[.complete, .warnings, .jobs[].name]' '[true,null,"cat"]'
}

@test "addresses get no names from a program that has changed since it ran" {
    assemble fault 'ud2'
    measure stat --log serial.log -- ./fault
    expect .jobs[0].stop.symbol _start
    assemble fault nop 'ud2'
    decode
    expect '.jobs[0] | [.stop.symbol, (.warnings[0] | test("not the file that ran"))]' '[null,true]'
}

# has_all FILTER: each value of the stored result, after the filter, is in result.json too.
has_all() {
    jq -c --slurpfile now result.json "$1"' | paths(type != "object" and type != "array") as $path |
        select(getpath($path) != ($now[0] | getpath($path))) | $path' "$STORED.json" >differences
    cat differences
    [ ! -s differences ]
}

@test "a stored log of format 1 still gives every value that it gave" {
    run --separate-stderr ringside report -q --json result.json --stdout output "$STORED.log"
    [ "$status" -eq 139 ]
    has_all 'del(.. | .symbol?)' # names come from the program, which is not kept
    [ "$(cat output)" = 'mixed to 4149129856' ]
}

@test "a stored result of format 1 still opens whole" {
    decode "$STORED.json"
    [ "$status" -eq 139 ]
    has_all .
}

@test "a stored log with packed records gives the program's output" {
    ringside report -q "$ROOT/tests/compatibility/0.2.0/packed.log" --stdout output
    seq 100000 100400 | cmp - output
}

@test "output that goes round the link's ring three times arrives whole, and is in the saved log" {
    ringside stat -q --machine emulated -e instructions --max-output 8M --log run.log \
        -- seq 1000000 >output
    seq 1000000 | cmp - output
    ringside report -q run.log --stdout - | cmp - output
}
