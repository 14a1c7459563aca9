#!/usr/bin/env bats
# Counting by translation. `--machine translated` takes KVM where there is one.
load common

EVENTS=instructions,branches,conditional-branches

# alike FILTER COMMAND ARG...: the filter gives the same of the job when emulated and translated.
alike() {
    measure "$2" -e "$EVENTS" "${@:3}"
    mv result.json emulated.json
    measure "$2" --machine "${MACHINE:-translated}" -e "$EVENTS" "${@:3}"
    expect '[.jobs[0].counts[].source] | unique' '["translated"]'
    expect ".jobs[0] | [.outcome, .stdout_sha256, .counts[].value, ($1)]" \
        "$(jq -c ".jobs[0] | [.outcome, .stdout_sha256, .counts[].value, ($1)]" emulated.json)"
}

@test "a loop counts as its source says, under KVM and under plain QEMU" {
    assemble loop 'mov ecx, 1000000' 'turn: call back' 'dec ecx' 'jnz turn' exit 'back: ret'
    for machine in translated 'tcg --translate' 'emulated:zen4 --translate'; do
        # shellcheck disable=SC2086 # two words
        measure stat --machine $machine -e "$EVENTS,ref-cycles,instructions:k" -- ./loop
        expect '[.jobs[0].counts[].value]' '[4000004,3000000,1000000,null,null]'
    done
    expect '.jobs[0].translated_cpu' zen4
    expect '.jobs[0].counts["ref-cycles"].reason | test("^translation counts only")' true
}

@test "a program finds no trace of it in its faults, its stack or its changing code" {
    alike .exit_code stat --timeout 200 -- "$WORKLOADS/unnoticed"
    grep -qw avx /proc/cpuinfo || skip "its pieces need AVX to run under Linux"
    [ "$output" = "$("$WORKLOADS/unnoticed")" ]
}

@test "a dynamic program with exceptions has the emulated PMU's counts and regions" {
    alike '.regions[].counts[].value' stat -- "$WORKLOADS/throw"
}

@test "a gate of 0% passes between emulated and translated counts, unless the CPUs differ" {
    alike .exit_code stat -- "$WORKLOADS/qsort" 300
    run -0 ringside diff --fail-above instructions=0%,branches=0% emulated.json result.json
    grep -E '^Verdict: +pass' <<<"$output"
    measure stat --machine translated:nehalem -e "$EVENTS" -- "$WORKLOADS/qsort" 300
    run ! ringside diff emulated.json result.json
    run -0 ringside diff --allow-unlike emulated.json result.json
}

@test "samples land on the emulated PMU's instructions, whatever triggers them" {
    alike '.samples[] | [.at, .ip, .counts]' sample --every 5003 -- "$WORKLOADS/qsort" 300
    alike '.samples[] | [.at, .ip, .counts]' sample --every 4001 --trigger branches -- "$WORKLOADS/qsort" 300
}

# QEMU's versions differ in a few leaves that tell of no feature or cache.
@test "each CPU that can be shown answers CPUID as the emulated one does" {
    local chosen='^\w+\t(0|1|2|4|7|a|d\t[012]|80000001)\t'
    ringside stat -q --machine translated -- "$WORKLOADS/cpuid-table" >shown
    sed -n 's/^skylake\t//p' "$ROOT/host/plan/cpuid.tsv" | diff - shown
    for cpu in "${EMULATED_CPUS[@]}"; do
        ringside stat -q --machine "emulated:$cpu" -e instructions -- "$WORKLOADS/cpuid-table" |
            sed "s/^/$cpu\t/"
    done >cpuid.tsv
    diff <(grep -P "$chosen" "$ROOT/host/plan/cpuid.tsv") <(grep -P "$chosen" cpuid.tsv)
}

@test "AVX-512 runs when the host's CPU is shown, and is invalid when Skylake is" {
    needs_kvm
    grep -qw avx512f /proc/cpuinfo || skip "this host has no AVX-512"
    assemble wide 'vpaddd zmm1, zmm2, [data]' 'kmovw k1, r11d' exit 'align 64' 'data: times 64 db 1'
    measure stat --machine translated:host -- ./wide
    expect '.jobs[0] | [.outcome, .counts.instructions.value]' '["exited",5]'
    measure stat --machine translated -- ./wide
    expect '.jobs[0] | [.stop.name, .counts.instructions.value]' '["invalid opcode",0]'
}

@test "the time limit ends a loop of any shape, with the program's own address" {
    for turn in 'jmp turn' 'jmp rbx' $'push rbx\nret'; do
        assemble spin 'lea rbx, [turn]' "turn: $turn"
        measure stat --machine translated --timeout 0.1 -- ./spin
        expect '.jobs[0] | [.outcome, (.stop.ip | test("^0x40100[78]$"))]' '["timeout",true]'
    done
}

@test "auto translates only where KVM has no counters and that counts every event" {
    needs_kvm
    measure stat --machine kvm -e instructions -- "$WORKLOADS/loop"
    [ "$(jq '.jobs[0].counts.instructions.value' result.json)" = null ] || skip "KVM has counters"
    measure stat --machine auto -e instructions,r00c4 -- "$WORKLOADS/loop"
    expect '[.jobs[0].counts[].source]' '["translated","translated"]'
    measure stat --machine auto -- "$WORKLOADS/loop"
    expect '.jobs[0].counts | [.instructions.source, .cycles.source, .cost.source]' \
        '["translated","modelled","modelled"]'
    measure stat --machine auto -e instructions,ref-cycles -- "$WORKLOADS/loop"
    expect '.jobs[0].counts.instructions.source' emulated
}

@test "what cannot be translated is refused" {
    refuses 'no emulated CPU .pentium' stat --machine translated:pentium -- true
    refuses 'two ways to count' stat --translate --step -- true
    refuses "translated code's times" run --machine translated:host latency
    refuses 'counts instructions, branches and' events --machine translated
    refuses 'measures the real CPU' check --translate
    refuses 'measures the real CPU' bench --machine translated -asm nop
}

@test "a profile's stacks follow a fork, a signal and a longjmp" {
    cat >stacks.c <<'END'
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
static jmp_buf back;
#define SPIN(turns) __asm__ volatile("mov $" #turns ", %%ecx; 1: loop 1b" ::: "ecx")
void in_child(void) { SPIN(1000000); }
void forks(void) { if (!fork()) in_child(), _exit(0); wait(0); }
void handler(int signal) { SPIN(2000000); }
void raises(void) { signal(SIGUSR1, handler); raise(SIGUSR1); }
void leaves(void) { longjmp(back, 1); }
void after(void) { SPIN(4000000); }
int main(void) { forks(); raises(); if (!setjmp(back)) leaves(); after(); }
END
    cc -static stacks.c -o stacks
    measure profile --machine translated -g -e instructions -- ./stacks
    expect '.jobs[0].profile.functions | map({ (.name): (.total.instructions / 1e6 | floor) }) | add
        | [.main, .forks, .raises, .leaves, .after]' '[7,1,2,0,4]'
}

@test "a stored translated log and result open whole" {
    local stored=$ROOT/tests/compatibility/0.2.0/translated file
    for file in "$stored.log" "$stored.json"; do
        ringside report -q "$file" --json result.json
        expect '.jobs[0] | [.translated_cpu, (.counts[] | .value, .source)]' \
            '["skylake",2500004,"translated",1250000,"translated"]'
    done
}
