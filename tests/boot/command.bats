#!/usr/bin/env bats
# The command line: help, refusals, the choice of machine, and output files.
load common

@test "every command has help with an example, and the version is the tree's" {
    [ "$(ringside --version)" = "ringside $(<"$ROOT/VERSION")" ]
    for command in run stat sample bench check report listen diff events doctor qemu; do
        ringside --help | grep -q "^  $command "
        ringside "$command" --help | grep -A 3 -i '^example' | grep -q "ringside $command"
    done
}

@test "a program that cannot run gets one clear line" {
    head -c 100 "$WORKLOADS/loop" >truncated
    echo hello >text
    : >empty
    printf '#!/absent/sh\n' >script
    printf 'global _start\n_start: nop\n' >old.asm
    nasm -f elf32 old.asm -o old.o && ld -m elf_i386 old.o -o old
    refuses 'no such file' stat -- ./absent
    refuses 'cannot find absent on PATH' stat -- absent
    refuses 'write ./text' stat -- text
    refuses truncated stat -- ./truncated
    refuses 32-bit stat -- ./old
    refuses 'not an ELF' stat -- ./text
    refuses 'not an ELF' stat -- ./empty
    refuses 'its interpreter' stat -- ./script
    refuses 'link it first' stat -- "$WORKLOADS/loop.o"
    refuses 'not a file' stat -- /tmp
    refuses 'name a program' stat -e instructions
}

@test "a wrong command, option, value or event gets one clear line" {
    refuses "unknown command 'stats'" stats
    refuses "unknown option '--evnet'" stat --evnet x -- true
    refuses 'does not apply to stat' stat --every 1M -- true
    refuses 'needs a value' stat --json
    refuses instructions stat -e instrctions -- true
    refuses 'takes a size' stat --memory lots -- true
    refuses 'out of range' stat --repeat 0 -- true
    refuses 'direct|bios|uefi' stat --boot efi -- true
    refuses 'choose from core2' stat --machine emulated:pentium -- true
    refuses 'no quirk' stat --machine emulated:zen4,skids=1 -- true
    refuses 'takes a number' stat --machine emulated:zen4,skid=x -- true
    refuses 'cannot read absent' stat --file absent -- true
    refuses 'cannot write' stat --json absent/result.json -- true
    refuses 'a file of its own' stat --json same --csv same -- true
}

@test "input past a limit is refused at once, with the limit" {
    truncate -s 3G sparse
    refuses '2 GiB' stat --file sparse -- true
    refuses 2048 stat -e "$(printf 'r%x,' {1..2049})r0" -- true
    truncate -s 40M sparse
    refuses 'raise --memory' stat --machine emulated --memory 32M --file sparse -- true
}

@test "a missing QEMU is named with its package" {
    RINGSIDE_QEMU=absent-qemu refuses qemu-system-x86 stat -- true
}

@test "the automatic choice says what it chose, and steps if the plugin cannot load" {
    run ringside stat -e instructions -- "$WORKLOADS/calls"
    [[ ${lines[0]} == 'ringside: using '* ]]

    cat >qemu <<END
#!/bin/sh
case "\$*" in *-plugin* | *kvm*) echo 'ringside-pmu: not in this QEMU' >&2 && exit 1 ;; esac
exec "${RINGSIDE_QEMU:-qemu-system-x86_64}" "\$@"
END
    chmod +x qemu
    RINGSIDE_QEMU=$PWD/qemu run ringside stat -e instructions --json result.json -- "$WORKLOADS/calls"
    [[ ${lines[0]} == *'single steps'*'1,000 times slower'*'not in this QEMU' ]]
    expect '.jobs[0].counts.instructions | [.value, .source]' '[8004,"stepped"]'

    # The default events include cost, for which translation needs no plugin.
    RINGSIDE_QEMU=$PWD/qemu run ringside stat --json result.json -- "$WORKLOADS/calls"
    [[ ${lines[0]} == *'translating in plain QEMU'* ]]
    expect '.jobs[0].counts.instructions | [.value, .source]' '[8004,"translated"]'
}

@test "the program's output and status pass through, and the table goes to standard error" {
    measure stat -e instructions -- busybox sh -c 'echo out; echo err >&2; exit 9'
    [ "$status" -eq 9 ]
    [ "$output" = out ]
    # shellcheck disable=SC2154 # run sets it
    [[ $stderr == err$'\n'*instructions* ]]
}

@test "-x prints perf's fields and nothing else" {
    run ringside stat --machine emulated -x, -e instructions,r01b1 -- "$WORKLOADS/loop"
    [ "${#lines[@]}" -eq 2 ]
    [[ ${lines[0]} == 2500004,,instructions,*,100.00,* ]]
    [[ ${lines[1]} == '<not supported>,,r01b1,'* ]]
}

@test "the saved log gives the live result, and ends in a summary for people" {
    measure sample --every 1M --log run.log -- "$WORKLOADS/loop"
    ringside report -q run.log --json again.json
    cmp result.json again.json
    grep -aE '^ +2,000,... +1,000,... .* 0x40' run.log
    tail -n 16 run.log | grep -E '^  instructions +2,500,004  emulated'
}

@test "a result with text in front of it is refused as JSON, not as a log" {
    measure stat -- "$WORKLOADS/loop"
    { echo '# from Tuesday' && cat result.json; } >noted.json
    refuses 'line 1 .* text comes before the result' report noted.json
}

@test "a failed run leaves good files as they were" {
    measure stat --log run.log -- "$WORKLOADS/loop"
    cp result.json good.json && cp run.log good.log
    RINGSIDE_QEMU=false run ringside stat --json result.json --log run.log -- "$WORKLOADS/loop"
    [ "$status" -eq 125 ]
    head -n 32 good.log >short.log
    run ringside report short.log --json result.json
    [ "$status" -eq 125 ]
    cmp good.json result.json
    cmp good.log run.log
    expect .complete false result.json.partial
}
