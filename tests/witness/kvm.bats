#!/usr/bin/env bats
# Ringside inside Linux's own KVM, on the emulated PMU: KVM's virtual PMU must count as that does.
load ../boot/common

# The outer QEMU; the inner one comes from SUITE.
export RINGSIDE_QEMU=$ROOT/build/debian/trixie/qemu
MANY=instructions,branches,cycles,branch-misses,cache-references,cache-misses,L1-dcache-loads,rd1

# in_kvm CPU [QEMU-ARG...] <COMMANDS: each line is NAME ARG..., for `ringside`. It leaves NAME.json,
# NAME.txt and NAME.status, from KVM if `auto` chooses it.
in_kvm() {
    cp "$WORKLOADS"/{loop,regions} .
    seq 3000 >numbers
    tee commands | while read -r name command arguments; do
        echo "ringside $command --json $name.json $arguments >$name.txt 2>&1; echo \$? >$name.status"
    done | cat - <(echo "${AFTERWARDS:-}") | "$ROOT/tests/witness/boot-kvm" "$@" >console
    tail -n 30 console ./*.txt | cut -c 1-300 | cat -v
    run ! grep -E 'unchecked MSR|WARNING: CPU|NMI received' console
}

EXACT='[.jobs[] | (., .regions[]) | .counts | .instructions.value, .branches.value]'

# agrees NAME [FILTER] [OPTION...]: it was counted by hardware under KVM, as the emulated PMU counts.
agrees() {
    local filter=${2:-$EXACT} command arguments
    expect '[.machine.kind, ([.jobs[].counts[].source] | unique)]' '["kvm",["hardware"]]' "$1.json"
    read -r _ command arguments < <(grep "^$1 " commands)
    eval "measure $command --machine emulated:zen4 $arguments"
    expect "$filter" "$(jq -c "$filter" result.json)" "$1.json"
}

@test "every command counts through KVM what the emulated PMU counts" {
    ringside stat -e instructions,branches --iso image.iso --finish exit -- "$WORKLOADS/loop"
    printf '\x48\x01\xd8\x48\x01\xc3' >adds.bin
    AFTERWARDS='timeout 300 ringside qemu --machine kvm -- -nodefaults -nic none -display none -no-reboot \
        -device isa-debug-exit,iobase=0xf4 -serial file:iso.log -cdrom image.iso' in_kvm zen4 -smp 2 <<END
loop stat -e instructions,branches -- ./loop
regions stat --clean-env -e instructions,branches -- ./regions
passes stat -e $MANY -- ./loop
sample sample --every 500k -e instructions,branches -- ./loop
exact sample --every 500k --exact -e instructions,branches -- ./loop
bench bench -e instructions,branches -code adds.bin -n_measurements 3
all stat --cpu all --cpus 2 -e instructions,branches -- ./loop
gzip stat --clean-env -e instructions,branches --file numbers -- /usr/bin/gzip -k numbers
END
    grep -q 'using KVM, whose counters pass the self-test' loop.txt
    expect '.jobs[0].counts.instructions | [.value, .hidden]' '[2500004,null]' loop.json
    agrees loop
    agrees all
    expect '[.jobs[].cpu]' '[0,1]' all.json
    agrees passes "[$EXACT, .jobs[0].counts.rd1.value]"
    expect '.jobs[0].passes > 1' true passes.json
    agrees sample '[.jobs[0].samples[] | .at, .ip]'
    agrees exact '[.jobs[0].sampling.exact, (.jobs[0].samples[] | .at, .ip, .counts)]'
    agrees bench
    expect '.jobs[0].counts.instructions.value' 2 bench.json
    agrees regions
    agrees gzip
    ringside report --json iso.json iso.log
    expect '.jobs[0].counts.instructions | [.value, .source]' '[2500004,"hardware"]' iso.json
}

@test "check passes KVM's PMU, and finds its rdpmc slow" {
    in_kvm zen4 <<<'check check --require-pmu'
    [ "$(cat check.status)" = 0 ]
    expect '[.machine.kind, [.jobs[].checks[]? | select(.status == "fail").name]]' '["kvm",[]]' check.json
    expect '.jobs[].checks[]? | select(.name == "rdpmc-cost").status' erratum check.json
}

@test "where VM exits add to the counts, the result says by about how much" {
    cp "$WORKLOADS/long-loop" .
    in_kvm zen2,overcount-vmrun,overcount-interrupt,skid=30 <<END
stat stat -e instructions,branches -- ./long-loop
exact sample --every 2M --exact -e instructions,branches -- ./long-loop
END
    expect '.machine.cores[0].overcount.vm_exit' '{"instructions":1,"branches":1}' stat.json
    # The host's timer is not regular under emulation, so the estimate is held only to a factor of 4.
    expect '.jobs[0].counts.instructions | (.value - 10500004) / .hidden | . > 0.25 and . < 4' true stat.json
    grep -q 'VM exits' stat.txt
    expect '.jobs[0].sampling.exact' false exact.json
    run ! grep exactly exact.txt
    run -1 ringside diff stat.json stat.json --fail-above instructions=0%
    [[ $output == *'VM exits'* ]]
    ringside diff stat.json stat.json --fail-above instructions=0.1%
}

@test "a counter that the host's NMI watchdog holds is not used" {
    LINUX_OPTIONS=nmi_watchdog=1 in_kvm zen4 <<<"passes stat -e $MANY -- ./loop"
    expect '.machine.cores[0].counters | map(select(.state == "ok")) | length' 5 passes.json
    agrees passes "[$EXACT, .jobs[0].counts.rd1.value]"
}

@test "with enable_pmu=0, auto counts by translation" {
    KVM_OPTIONS=enable_pmu=0 in_kvm zen4 <<END
auto stat -e instructions -- ./loop
kvm stat --machine kvm -e instructions -- ./loop
END
    grep -q 'using translation under KVM' auto.txt
    expect '.jobs[0].counts.instructions | [.value, .source]' '[2500004,"translated"]' auto.json
    expect '.jobs[0].counts.instructions | [.value, (.reason | test("no PMU"))]' '[null,true]' kvm.json
}

@test "KVM's mediated PMU, which hands the counters to the guest, counts alike" {
    SUITE=sid KVM_AMD_OPTIONS=enable_mediated_pmu=1 \
        AFTERWARDS='cat /sys/module/kvm_amd/parameters/enable_mediated_pmu >mediated' in_kvm zen4 <<END
loop stat -e instructions,branches -- ./loop
exact sample --every 500k --exact -e instructions,branches -- ./loop
END
    [ "$(cat mediated)" = Y ]
    agrees loop
    agrees exact '[.jobs[0].samples[] | .at, .ip, .counts]'
}
