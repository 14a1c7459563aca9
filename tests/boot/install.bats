#!/usr/bin/env bats
# Installing, packaging, and building the kernel in other ways.
load common

teardown() {
    rm -rf "${place:-}"
}

make_in() {
    env -u MAKEFLAGS -u MAKELEVEL make -s -C "$@"
}

# Runs as an ordinary user, whoever runs the tests.
as_user() {
    if [ "$(id -u)" -eq 0 ]; then
        setpriv --reuid 65534 --regid 65534 --clear-groups timeout 240 "$@"
    else
        timeout 240 "$@"
    fi
}

@test "an installation works for an ordinary user after it is moved to an awkward path" {
    place=$(mktemp -d)
    make_in "$ROOT" install DESTDIR="$place/stage d" PREFIX=/opt/ringside
    mv "$place/stage d/opt/ringside" "$place/right here, now"
    chmod 755 "$place"
    mkdir -m 777 "$place/work, too"
    cd "$place/work, too"
    flags=$(PKG_CONFIG_PATH="../right here, now/share/pkgconfig" pkg-config --cflags ringside)
    [[ $flags == -I*include* ]]
    cc -O2 -I "../right here, now/include" "$ROOT/tests/workloads/regions.c" -o 'my, program'
    for boot in direct bios; do
        RINGSIDE_QEMU=qemu-system-x86_64 as_user "../right here, now/bin/ringside" run --boot $boot \
            --machine emulated --json 'a, b.json' empty './my, program'
        expect '[.jobs[].exit_code, .jobs[1].regions[2].counts.instructions.value]' '[0,0,1001]' \
            'a, b.json'
    done
}

@test "uninstall removes all that install made" {
    make_in "$ROOT" install PREFIX="$PWD/a b"
    [ -x 'a b/bin/ringside' ]
    make_in "$ROOT" uninstall PREFIX="$PWD/a b"
    [ -z "$(find 'a b' -type f)" ]
}

@test "the package holds a working command and names what it needs" {
    export DEBFULLNAME='R/D & test' DEBEMAIL=builder@example.org
    (cd "$ROOT" && env -u MAKEFLAGS scripts/build-deb "$BATS_TEST_TMPDIR/ringside.deb")
    [ "$(dpkg-deb --field ringside.deb Maintainer)" = 'R/D & test <builder@example.org>' ]
    depends=$(dpkg-deb --field ringside.deb Depends)
    for package in qemu-system-x86 libpfm4 libjansson4 libdw1 grub-pc-bin xorriso binutils; do
        [[ $depends == *"$package"* ]]
    done
    dpkg-deb --extract ringside.deb root
    RINGSIDE=$PWD/root/usr/bin/ringside measure stat -- "$WORKLOADS/loop"
    expect_count instructions 2500004
}

@test "the manual page formats cleanly, and it and the reference name every command and option" {
    make_in "$ROOT" build/ringside.1
    [ -z "$(groff -man -ww -z "$ROOT/build/ringside.1" 2>&1)" ]
    for command in $(ringside --help | sed -n 's/^  \([a-z]*\)  .*/\1/p'); do
        grep -qE "^\.B $command " "$ROOT/build/ringside.1"
        for option in $(ringside "$command" --help-all | grep -E '^ +-' | grep -oE -- ' --[a-z0-9-]+'); do
            sed 's/\\-/-/g' "$ROOT/build/ringside.1" | grep -qF -- "${option# }\\fI"
        done
    done
    ringside --options-page | diff - "$ROOT/docs/options.md" || { echo 'run make docs' && false; }
}

@test "bash completes commands, options and workloads" {
    # shellcheck source=packaging/completion.bash
    source "$ROOT/packaging/completion.bash"
    completes() {
        COMP_WORDS=("$RINGSIDE" "${@:2}") COMP_CWORD=$(($# - 1))
        _ringside "$RINGSIDE" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[*]}"
        [ "${COMPREPLY[*]}" = "$1" ]
    }
    completes sample sa
    completes --exact sample --exa
    completes emulated stat --machine em
    completes empty run emp
    completes halt stat --finish h
    completes -unroll_count bench -un
    completes --markdown diff --ma
    completes branch-misses stat -e branch-mi # every host's CPU has this name, and no longer one
}

# bats test_tags=slow
@test "a build in another folder gives the same kernel bytes" {
    mkdir 'another place'
    cp -r "$ROOT"/{Makefile,VERSION,linker.ld,make,abi,arch,boot,kernel,lib,linux,scripts,user} 'another place'
    make_in 'another place' kernel
    cmp 'another place/build/assets/ringside.elf' "$ROOT/build/assets/ringside.elf"
    [ "$(stat -c %s "$ROOT/build/assets/ringside.elf")" -lt $((512 * 1024)) ]
}

@test "a kernel built with the x86_64-elf toolchain counts exactly" {
    PATH=$PATH:$ROOT/build/toolchain/bin
    command -v x86_64-elf-gcc || skip "there is no x86_64-elf-gcc; make toolchain builds one"
    mkdir copy
    cp -r "$ROOT/build/ringside" "$ROOT/build/assets" copy
    make_in "$ROOT" kernel CROSS_COMPILE=x86_64-elf- K="$PWD/objects" \
        KERNEL_IMAGE="$PWD/copy/assets/ringside.elf"
    RINGSIDE=$PWD/copy/ringside measure sample --boot bios --every 1M --exact -- "$WORKLOADS/loop"
    expect '[.jobs[0].samples[].at]' '[1000000,2000000,2500004]'
}

@test "the include rules catch a file that breaks them" {
    mkdir lib kernel arch boot user emu host
    "$ROOT/scripts/check-includes" .
    echo '#include "arch/x86_64/x86.h"' | tee kernel/a.c >emu/b.c
    run "$ROOT/scripts/check-includes" .
    [ "$status" -eq 1 ]
    [ "${#lines[@]}" -eq 2 ]
}

@test "the include rules run one way between subfolders, and know each of them" {
    mkdir -p host/{result,render,unlisted}
    printf '#include %s\n' '"host/result/result.h"' '<glib.h>' '"lib/base.h"' >host/render/a.c
    "$ROOT/scripts/check-includes" .
    echo '#include "host/render/render.h"' | tee host/result/b.c >host/unlisted/c.c
    run -1 "$ROOT/scripts/check-includes" .
    [ "${#lines[@]}" -eq 2 ]
    sed 's|^host/base$|host/base host/render|' "$ROOT/scripts/check-includes" >circular
    run -1 bash circular .
    [[ $output == 'host/base may not include host/render'* ]]
}
