#!/usr/bin/env bats
# The README's commands work, and the manual's links lead somewhere.
load common

# shown [HEADING]: what the README's examples show as printed, in all of them or under one heading.
shown() {
    awk -v heading="${1:-}" '/^#/ { wanted = !heading || $0 == "### " heading }
        /^```/ { inside = $0 == "```console"; next }
        wanted && inside && NF && !/^\$ / && $0 != "..."' "$ROOT/README.md"
}

# Lines without their numbers, hashes, sources and widths.
shape() {
    sed -E 's/[0-9a-f]{64}|[-+]?[0-9][0-9,.]*/N/g; s/translated|emulated|hardware/SOURCE/g; s/ +/ /g'
}

# all_in FILE: it has each line of the input, of which there must be some.
all_in() {
    cat >wanted
    [ -s wanted ]
    run -1 grep -vxFf "$1" wanted || { cat wanted "$1" && false; }
}

@test "every command in the README's examples succeeds, and prints what is shown" {
    grep '^\$ ' "$ROOT/README.md" | cut -c 3- >examples
    [ "$(wc -l <examples)" -ge 8 ]
    PATH=$(dirname "$RINGSIDE"):$PATH timeout 240 bash -e examples >printed 2>&1 ||
        { cat printed && false; }
    [ -s perl.html ]
    [ -s sort.iso ]
    [ "$(grep -cx 'status 1' printed)" -eq 2 ]
    grep -q 'FAIL: above 2%' printed

    # These are the same on every machine: a program's output, a file's hash, and the emulated PMU.
    shown 'Count a program' | head -n 1 | all_in printed
    shown | grep ' numbers.txt$' | all_in printed
    shown "Check a hypervisor's PMU" | all_in printed

    # The other counts depend on the builds of sh, gzip, perl and the C library, and on the
    # environment; cycles depend on the CPU. So only the shape is checked. Which of Perl's functions
    # are listed depends on its version, and the remarks on the machine.
    shape <printed >shapes
    shown | grep -vE '^ringside: |Perl_|perl\+0x' | shape | all_in shapes
}

@test "make run boots through GRUB and prints counts" {
    grep -q '^make run ' "$ROOT/README.md"
    run env -u MAKEFLAGS -u MAKELEVEL timeout 240 make -s -C "$ROOT" run
    [ "$status" -eq 0 ]
    [[ $output =~ loop\ +2,000,000\  ]]
}

@test "every link between pages has a target, and a heading if it names one" {
    cd "$ROOT"
    for page in README.md docs/*.md; do
        while IFS='#' read -r file heading; do
            target=$(dirname "$page")/${file:-${page##*/}}
            [ -e "$target" ] || { echo "$page: $file" && false; }
            [ -z "$heading" ] ||
                sed -nE 's/^#+ //; T; s/[^[:alnum:] _-]//g; s/ /-/g; p' "$target" | grep -qix -e "$heading" ||
                { echo "$page: $file#$heading" && false; }
        done < <(grep -oP '\]\(\K(?!https?:)[^)]+' "$page")
    done
}

@test "each function that a page places in a file is in that file" {
    cd "$ROOT"
    # shellcheck disable=SC2016 # Markdown's backquotes
    grep -ohP '`\w+` in \[[^]]+\]' docs/*.md | tr -d '`[]' >"$BATS_TEST_TMPDIR/places"
    [ -s "$BATS_TEST_TMPDIR/places" ]
    while read -r name _ file; do
        grep -qE "^(\S.*[ *])?$name( 0)?[(:]|^%macro $name " "$file" || { echo "$file: $name" && false; }
    done <"$BATS_TEST_TMPDIR/places"
}

@test "the tour's own kernel counts its loop, and faults on AMD" {
    nasm "$ROOT/examples/kernel/count.asm" -o count.bin
    local boot=(-kernel count.bin -nic none -display none -no-reboot -serial stdio
        -device 'isa-debug-exit,iobase=0xf4')
    run --separate-stderr ringside qemu -- "${boot[@]}" </dev/null
    [ "$output" = $((2 * 1000 + 2)) ]
    run -0 --separate-stderr ringside qemu --machine emulated:zen4 -- "${boot[@]}" </dev/null
    [ -z "$output" ]
}
