#!/usr/bin/env bats
# The files that a program sees. What it should print comes from running it here, natively.
load common

# same_as_native [OPTION...] -- COMMAND...: the same output and status, with no unsupported call.
same_as_native() {
    local options=() native=0
    while [ "$1" != -- ]; do
        options+=("$1")
        shift
    done
    measure stat -e instructions "${options[@]}" "$@"
    "${@:2}" >native.out 2>/dev/null || native=$?
    diff native.out <(printf '%s\n' "$output") | head -n 40
    [ "$output" = "$(<native.out)" ]
    [ "$status" -eq "$native" ]
    expect '.jobs[0].unsupported_syscalls' null
}

instructions() {
    jq '.jobs[0].counts.instructions.value' result.json
}

@test "calls on files, with their flags and errors, answer as Linux does" {
    same_as_native -- "$WORKLOADS/file-calls"
}

@test "pipes, sockets, poll, select, epoll and counters answer as Linux does" {
    same_as_native -- "$WORKLOADS/waiting-calls"
}

@test "TCP and UDP on the loopback answer as Linux does" {
    same_as_native -- "$WORKLOADS/loopback-calls"
}

@test "so do they over IPv6" {
    grep -qs '^0\{31\}1 ' /proc/net/if_inet6 || skip "this machine has no ::1 to compare with"
    same_as_native -- "$WORKLOADS/loopback-calls" 6
}

@test "pseudo-terminals and System V shared memory answer as Linux does" {
    same_as_native -- "$WORKLOADS/terminal-calls"
}

@test "files keep their dates, modes and links" {
    mkdir -p tree/inner elsewhere
    echo deep >tree/inner/leaf
    echo far >elsewhere/target
    chmod 751 tree/inner/leaf
    ln -s ../elsewhere/target tree/out
    ln -s nowhere tree/dangling
    touch -hd '2001-02-03 04:05:06.789' tree/inner/leaf tree/out
    same_as_native --no-auto-files --file tree -- stat -c '%N %a %s %.9Y' tree/inner/leaf tree/out tree/dangling
    same_as_native --no-auto-files --file tree -- grep -R . tree/out
}

@test "two checkouts count alike, and make finds nothing in its future" {
    mkdir -p one 'quite another/two'
    printf 'all: in\n\t@echo made >$@\n' | tee one/Makefile >'quite another/two/Makefile'
    touch one/in
    touch -d '1 hour ago' 'quite another/two/in'
    for folder in one 'quite another/two'; do
        cp "$WORKLOADS/qsort" "$folder"
        cd "$folder"
        measure stat -e instructions --auto-files -- sh -c 'ls >/dev/null && ./qsort 10'
        counts+=("$(instructions)")
        measure stat -e instructions --file . -- make -s
        # shellcheck disable=SC2154 # run sets it
        [[ $stderr != *future* ]]
        cd "$BATS_TEST_TMPDIR"
    done
    [ "${counts[0]}" -eq "${counts[1]}" ]
}

@test "the working folder is the same one by its path on the host" {
    mkdir work
    echo above >up
    cd work
    echo old >data
    script="echo new >data; cat $PWD/data $PWD/../up; rm $PWD/data; ls; rmdir $PWD || echo kept"
    for way in --auto-files --no-auto-files; do
        measure stat "$way" --file "$BATS_TEST_TMPDIR" -- busybox sh -c "$script"
        [ "$output" = $'new\nabove\nkept' ]
    done
}

@test "the loader takes the variant of a library that it takes natively" {
    mkdir -p lib/glibc-hwcaps/x86-64-v2
    echo 'int variant = 1;' | cc -shared -fPIC -xc - -o lib/libvariant.so
    echo 'int variant = 2;' | cc -shared -fPIC -xc - -o lib/glibc-hwcaps/x86-64-v2/libvariant.so
    # shellcheck disable=SC2016 # the loader expands it
    printf '#include <stdio.h>\nextern int variant; int main(void) { printf("%%d\\n", variant); }' |
        cc -xc - -Llib -lvariant -Wl,-rpath,'$ORIGIN/lib' -o asks
    mkdir bin
    ln -s ../asks bin/link
    same_as_native --no-auto-files -- bin/link
    same_as_native --no-auto-files -- "$PWD/asks"
    measure stat --no-auto-files --env GLIBC_TUNABLES=glibc.cpu.hwcaps=-SSE4_2 -- ./asks
    [ "$output" = 1 ]
}

@test "arguments that name files, and a script's interpreter, come unasked and are listed" {
    echo one >a
    echo two >b
    printf '#!/usr/bin/env perl\nprint <>;\n' >script
    chmod +x script
    same_as_native --no-auto-files --clean-env -- ./script a b
    same_as_native --no-auto-files -- dd if=a status=none
    expect '.jobs[0].files[] | select(.role == "input") | "\(.sha256)  \(.path) \(.size_bytes)"' \
        "$(sha256sum a) 4"
    truncate -s 3G huge
    same_as_native --no-auto-files -- stat -c %s huge
}

@test "a script that Linux would not run is refused with the cause" {
    printf '#!/bin/sh\r\necho\r\n' >dos
    printf '\xef\xbb\xbf#!/bin/sh\n' >marked
    printf '#!/absent/shell\n' >orphan
    printf '#!/usr/bin/env absent-tool\n' >searching
    printf '#!./itself\n' >itself
    refuses 'CR LF' stat -- ./dos
    refuses 'byte-order mark' stat -- ./marked
    refuses '/absent/shell is not installed' stat -- ./orphan
    refuses 'absent-tool is not installed' stat -- ./searching
    refuses "each other's interpreters" stat -- ./itself
}

# shellcheck disable=SC2016 # Perl's variables
READS='use POSIX; opendir D, "data"; for (sort readdir D) { open F, "data/$_"; print <F> }'

@test "auto-files give what is read, count as naming it does, and list it" {
    mkdir data
    seq 3 >data/a
    seq 1200 >data/b
    echo unread >other
    perl_folder=$(dirname "$(perl -MPOSIX -e 'print $INC{"POSIX.pm"}')")
    same_as_native --auto-files --log log -- perl -e "$READS"
    expect '[.jobs[0].files[].path | select(startswith("/") | not)]' '["data/a","data/b"]'
    jq -r '.jobs[0].files[] | "\(.sha256)  \(.path)"' result.json | sha256sum --check --quiet
    ringside report -q log --json again.json 2>/dev/null
    expect .jobs[0].files "$(jq -c .jobs[0].files result.json)" again.json
    for events in instructions,cycles,cache-misses instructions:k; do
        measure stat -e "$events" -r 2 --auto-files -- perl -e "$READS"
        expect '[.jobs[0].counts[].spread] | add' 0
    done
    measure stat -e instructions,cycles --clean-env -- perl -e "$READS"
    found=$(jq -c .jobs[0].counts result.json)
    measure stat -e instructions,cycles --no-auto-files --clean-env --file data \
        --file "$perl_folder" --file /etc/perl -- perl -e "$READS"
    expect .jobs[0].counts "$found"
}

@test "an image gets the files that a trial run reads, and no other name" {
    mkdir data
    seq 3 >data/a
    echo unread >secret-name
    run ringside stat --plan plan -- perl -e "$READS"
    [ "$status" -eq 0 ]
    [[ $output == *"$(sha256sum data/a)"* ]]
    run ! grep -q secret-name plan
    LC_ALL=C.UTF-8 same_as_native --boot bios --log log -- perl -e "$READS"
    ringside report -q log --json result.json 2>/dev/null
    expect '.jobs[0] | [.missing_files, .warnings]' '[null,[]]'
}

@test "an image takes nothing of the user's from elsewhere, and no run writes to the host" {
    mkdir work private
    echo secret >private/key
    cd work
    echo kept >own
    ln -s ../private/key relative
    ln -s "$BATS_TEST_TMPDIR/private" absolute
    script="cat relative absolute/key ../private/key $BATS_TEST_TMPDIR/private/key /etc/shadow"
    measure stat --boot bios -- sh -c "$script; echo changed >own; rm relative"
    [ -z "$output" ]
    [ "$(cat own relative)" = $'kept\nsecret' ]
    expect '.jobs[0].warnings | any(contains("../private/key") and contains("--file"))' true
    measure stat -- sh -c 'cat relative; echo changed >relative; rm own'
    [ "$output" = secret ]
    [ "$(cat own relative)" = $'kept\nsecret' ]
}

@test "advice names only files that are here, by their paths here" {
    echo here >present
    measure stat --no-auto-files --clean-env -- sh -c 'read -r _ <present; read -r _ <absent; echo >made'
    expect '.jobs[0].missing_files' '["/home/ringside/present","/home/ringside/absent"]'
    expect '.jobs[0].warnings | any(contains("(present); leave out --no-auto-files"))' true
    expect '[.jobs[0].notices[].text] | any(contains("wrote made;") and contains("--fetch"))' true
    [[ $stderr != */home/ringside* ]]
    measure stat --no-auto-files --clean-env -- ls
    expect '.jobs[0].warnings | any(contains("(.); leave out --no-auto-files"))' true
}

@test "a stored log with supplied, listed and fetched files opens whole" {
    stored=$ROOT/tests/compatibility/0.2.0
    ringside report -q "$stored/files.log" --json result.json --fetch out
    ringside report -q "$stored/files.json" --json again.json
    files="[{\"path\":\"tool\",\"size_bytes\":3,\"sha256\":\"$(echo hi | sha256sum | cut -c-64)\"}]"
    expect '.jobs[0].files' "$files"
    expect '.jobs[0].files' "$files" again.json
    [ -x out/copy ]
}

@test "input past the limit is refused before it is read" {
    truncate -s 3G big
    ulimit -v 500000
    refuses '2 GiB' stat --stdin big -- true
    refuses '2 GiB' stat --file big -- true
}

@test "the kernel's work grows no faster than the files that are used" {
    for count in 300 3000; do
        mkdir "d$count"
        (cd "d$count" && seq "$count" | xargs touch)
        measure stat -e instructions:k --file "d$count" -- rm -r "d$count"
        used+=("$(jq '.jobs[0].counts[].value' result.json)")
        measure stat -e instructions:k --file "d$count" -- true
        unused+=("$(jq '.jobs[0].counts[].value' result.json)")
    done
    [ "${used[1]}" -le $((11 * used[0])) ]
    [ "${unused[1]}" -le $((unused[0] + unused[0] / 50)) ]
}

@test "a running program's file cannot be written or cut short, as under Linux" {
    printf '%s\n' '#include <errno.h>' '#include <fcntl.h>' '#include <stdio.h>' '#include <unistd.h>' \
        'int main(int n, char **v) { int opened = open(*v, O_WRONLY | O_TRUNC) < 0 ? errno : 0;' \
        'printf("%d %d", opened, truncate(*v, 0) ? errno : 0); }' >self.c
    gcc -static self.c -o self
    measure stat -e instructions -- ./self
    [ "$output" = '26 26' ] # ETXTBSY
    [ "$(./self)" = '26 26' ]
}

@test "random system calls from several threads never stop the kernel" {
    measure stat -e instructions -- "$WORKLOADS/random-calls" 1 30
    expect '.jobs[0] | .exit_code == 0 or .stop.name == "out of memory"' true
    expect '[.complete, .jobs[0].syscalls > 10000]' '[true,true]'
}
