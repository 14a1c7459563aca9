#!/usr/bin/env bats
# A profile blames the right code, however the program was linked and loaded. A turn of LOOP is two
# instructions, and a function that holds one takes a third to return.
# shellcheck disable=SC2154 # run sets stderr
load common

LOOP='__asm__ volatile("1: dec %0; jnz 1b" : "+r"(n));'

# of NAME FILTER: a jq filter on that function.
of() {
    echo "first(.jobs[0].profile.functions[] | select(.name == \"$1\")) | $2"
}

needs() {
    command -v "$1" >/dev/null || skip "$1 is not installed"
}

# bare NAME ARG...: links C with a main() and no C library, which runs in no time.
bare() {
    echo 'int main(void); void _start(void) { __asm__ volatile("syscall" :: "a"(231), "D"(main())); }' >start.c
    gcc -O2 -nostdlib -static-pie start.c "${@:2}" -o "$1"
}

write_inlining() {
    cat >inlining.c <<END
static inline __attribute__((always_inline)) void stir(long n) { $LOOP }
__attribute__((noipa)) void knead(long n) { stir(n); }
int main(void) { knead(300); return 0; }
END
}

@test "the lines of a function that the linker dropped are not given to live code" {
    {
        echo 'volatile int v;'
        echo '__attribute__((noipa)) void hot(long n) { __asm__ volatile(".fill 40, 1, 0x90"); }'
        echo 'int main(void) { hot(1); return 0; }'
        echo 'void never_called(void) {'
        seq -f 'v = %g;' 600
        echo '}'
    } >dropped.c
    bare program -g -ffunction-sections -Wl,--gc-sections dropped.c
    measure profile -- ./program
    expect '[.jobs[0].profile.addresses[][4]] | unique' '[1,2,3]'
}

@test "debug sections are read when compressed with zstd, and split ones that cannot be are named" {
    write_inlining
    bare program -g -Wl,--compress-debug-sections=zstd inlining.c || skip "this linker has no zstd"
    measure profile --log log -- ./program
    expect "$(of knead '.inlined[0] | [.name, .line, .self.instructions]')" '["stir",1,600]'
    objcopy --only-keep-debug --compress-debug-sections=zstd program debug
    rm program
    ringside report -q log --symbols debug --json result.json
    expect "$(of knead '.inlined[0].name')" stir

    gcc -O2 -g -gsplit-dwarf -c inlining.c
    bare program inlining.o
    measure profile --log log -- ./program
    expect "$(of knead '.inlined[0].name')" stir
    expect '.jobs[0].profile.modules[0].lacks_split_units' null
    rm inlining.dwo
    run -0 ringside report log
    [[ $output == *'program has split debug information that could not be read'* ]]
}

@test "functions that the linker folded are found by either name, and no gate is fooled by that" {
    needs ld.gold
    cat >fruit.c <<END
static inline __attribute__((always_inline)) void peel(long n) { $LOOP }
__attribute__((noipa)) void apples(long n) { peel(n); }
__attribute__((noipa)) void pears(long n) { peel(n); }
int main(void) { apples(APPLES); pears(1000); return 0; }
END
    bare program -g -DAPPLES=1000 -static -no-pie -ffunction-sections -fuse-ld=gold -Wl,--icf=all fruit.c
    measure profile -- ./program
    [[ $stderr == *'same code: '* ]]
    expect '.jobs[0].profile.functions[0] | [([.name] + .aliases | sort), .self.instructions]' '[["apples","pears"],4002]'
    expect '[.jobs[0].profile.scopes[] | select(.[2] == "peel")] | length' 1
    mv result.json folded.json
    for name in apples pears; do
        ringside report folded.json --annotate $name | grep '^ *self  *4,002'
    done

    # Apart, apples does half as much again, and yet has fewer instructions than the two together.
    bare program -g -DAPPLES=1500 fruit.c
    measure profile -- ./program
    run -1 ringside diff folded.json result.json --fail-above instructions@apples=5%
    [[ $output == *'its code is shared with pears'* ]]
}

@test "every linker's stubs are one function each, and take no calls" {
    echo 'long twice(long n) { return 2 * n; }' >library.c
    echo 'long twice(long); int main(void) { for (int i = 0; i < 300; i++) twice(i); return 0; }' >caller.c
    gcc -O2 -shared -fPIC -nostdlib library.c -o libtwice.so
    for flags in bfd 'bfd -Wl,-z,ibtplt' gold lld mold; do
        command -v "ld.${flags%% *}" >/dev/null || continue
        # shellcheck disable=SC2086 # it may be two words
        gcc -O1 caller.c -fuse-ld=$flags -L. -ltwice -Wl,-rpath,"$PWD" -o program
        measure profile -g -- ./program
        expect "$(of twice '[.calls, [.callers[].name]]')" '[300,["main"]]'
        expect '[.jobs[0].profile.functions[].name | select(test("twice|program"))] | sort' '["twice","twice@plt"]'
    done
}

@test "callgrind_annotate gives recursive functions and handlers the totals of the table" {
    cat >recursive.c <<'END'
#include <signal.h>
#define APART __attribute__((noipa))
APART long fib(long n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
APART long odd(long n);
APART long even(long n) { return n ? odd(n - 1) + fib(3) : 0; }
APART long odd(long n) { return n ? even(n - 1) + 1 : 0; }
APART void handler(int n) { fib(n); }
int main(void) { signal(SIGUSR1, handler); raise(SIGUSR1); handler(3); return !(fib(12) + even(20)); }
END
    gcc -O1 -g -static recursive.c -o program
    measure profile -g --callgrind calls -- ./program
    agrees() {
        (cd "$1" && callgrind_annotate --inclusive=yes --threshold=100 --auto=no "$OLDPWD/calls") | tr -d , >totals
        for name in "${@:2}"; do
            expect "$(of "$name" .total.instructions)" "$(awk "/:$name \\[/ { print \$1; exit }" totals)"
        done
    }
    agrees / main fib even odd handler

    # In the source's own folder, that reader lists calls from other files on a line of their own.
    agrees . fib even odd
}

@test "a page quotes only source, lists what it quotes, and is as private as that" {
    echo DUMMY-SECRET >key
    ln -s key link.c
    cat >quoting.c <<END
__attribute__((noipa)) void honest(long n) { $LOOP }
__attribute__((noipa)) void direct(long n); void linked(long n);
int main(void) { honest(9); direct(9); linked(9); return 0; }
#line 1 "$PWD/key"
void direct(long n) { $LOOP }
#line 1 "$PWD/link.c"
__attribute__((noipa)) void linked(long n) { $LOOP }
END
    umask 022
    bare program -g quoting.c
    measure profile -q --html page.html -- ./program
    run -1 grep DUMMY-SECRET page.html
    grep -q 'honest(9)' page.html
    grep -q ">$PWD/quoting.c<" page.html
    [ "$(stat -c %a page.html)" = 644 ]
    chmod 600 quoting.c
    run -0 --separate-stderr ringside report -q result.json --html page.html
    [[ $stderr == *"$PWD/quoting.c"* && $stderr != *"$PWD/key"* ]]
    [ "$(stat -c %a page.html)" = 600 ]
}

@test "static functions that share a name are compared and gated apart, with or without -g" {
    echo 'void reader(long), writer(long); int main(void) { reader(R); writer(4000 - R); return 0; }' >main.c
    for part in reader writer; do
        echo "static __attribute__((noipa)) void helper(long n) { $LOOP }
            void $part(long n) { helper(n); __asm__ volatile(\"nop\"); }" >$part.c
    done
    for debug in -g0 -g; do
        for turns in 1000 3000; do
            mkdir -p $turns
            cp main.c reader.c writer.c $turns
            bare program $debug -DR=$turns $turns/*.c
            measure profile -- ./program
            mv result.json $turns.json
        done
        run -1 ringside diff 1000.json 3000.json --markdown --fail-above instructions@helper=5%
        [[ $output == *'| reader.c:helper | program | 2,001 | 6,001 | +4,000 |'* ]]
        [[ $output == *'| writer.c:helper | program | 6,001 | 2,001 | -4,000 |'* ]]
        [[ $output == *'in reader.c:helper without its callees rose by 199.90%'* ]]
        run -0 ringside diff 1000.json 3000.json --fail-above instructions@writer.c:helper=0%
        ringside report 1000.json --annotate reader.c:helper | grep '^ *self  *2,001'
    done
}

@test "libraries and generated code that take turns at one address each keep their own counts" {
    echo "void NAME(long n) { $LOOP }" >library.c
    for name in first second; do
        gcc -O2 -shared -fPIC -nostdlib -DNAME=$name library.c -o $name.so
    done
    cat >host.c <<'END'
#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
int main(void) {
    /* One call serves all, so that only the library tells their stacks apart. */
    static const char *names[] = { "first", "second", 0, "first" }, *files[] = { "./first.so", "./second.so", 0, "./first.so" };
    static const long turns[] = { 100000, 200000, 300000, 50000 };
    void (*code)(long) = 0, (*before)(long) = 0;
    for (volatile int i = 0; i < 4; i++, before = code) {
        void *library = files[i] ? dlopen(files[i], RTLD_NOW) : 0, *page = (void *)((long)code & -4096);
        if (library)
            code = dlsym(library, names[i]);
        else if (mmap(page, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == page)
            memcpy(code, "\x48\xff\xcf\x75\xfb\xc3", 6); /* 1: dec rdi; jnz 1b; ret */
        if (before && code != before)
            return 1;
        code(turns[i]);
        library ? dlclose(library) : munmap(page, 4096);
    }
    return 0;
}
END
    gcc -O0 host.c -o program
    files=(--file first.so --file second.so)
    wanted='[.jobs[0].profile.functions[] | select(.name | test("^(first|second|.generated code.)$"))] | sort_by(.name)'
    measure profile "${files[@]}" -- ./program
    [ "$status" -eq 0 ]
    expect "$wanted | map(.self.instructions)" '[600001,300002,400001]'
    measure profile -g "${files[@]}" -- ./program
    expect "$wanted | map([.total.instructions, .calls, .callers[].name])" '[[600001,1,"main"],[300002,2,"main"],[400001,1,"main"]]'
    expect .jobs[0].profile.exact true
    measure profile -g --every 5000 "${files[@]}" -- ./program
    expect "$wanted | map([(.total.instructions / 100000 | round), .callers[0].name])" \
        '[[6,"[unknown callers: cannot unwind]"],[3,"main"],[4,"main"]]'
}

@test "a stored profile whose libraries could not be told apart is not exact, and passes no gate" {
    stored=$ROOT/tests/compatibility/0.2.0/profile.json
    run -0 ringside diff "$stored" "$stored" --fail-above instructions@spin=1%
    jq '.jobs[0].profile.modules[-1].name = "[one of several libraries]"' "$stored" >unsure.json
    run -1 ringside diff unsure.json unsure.json --fail-above instructions@spin=1%
    ringside report -q unsure.json --json result.json
    expect '.jobs[0].profile | [.exact, .partial, .events[0].exact]' '[false,true,false]'
}
