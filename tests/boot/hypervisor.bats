#!/usr/bin/env bats
# What a hypervisor's developer uses: PVH, the verdict as QEMU's status, and CPUs out of reach.
load common
load vm

# QEMU prefers Multiboot to PVH, so this copy of the kernel loses that header's magic.
prepare_pvh() {
    ringside "$@" --plan plan --kernel kernel
    local offset
    offset=$(LC_ALL=C grep -obUaP '\x02\xb0\xad\x1b' kernel | head -n 1 | cut -d : -f 1)
    printf 'none' | dd of=kernel bs=1 seek="$offset" conv=notrunc status=none
}

# ends STATUS MACHINE BOARD [QEMU-ARG...]
ends() {
    run "-$1" ringside qemu --machine "$2" -- -nodefaults -nic none -display none -no-reboot \
        -m 128M -machine "$3" "${EXIT_DEVICE[@]}" -serial file:serial.log -kernel kernel \
        -initrd plan -append finish=verdict "${@:4}"
}

@test "by PVH, QEMU's status tells good, broken and absent counters apart" {
    prepare_pvh check counters
    ends 33 emulated:zen4 microvm -smp 2
    decode
    expect '[.jobs[] | [.cpu, .checks[0].status]]' '[[0,"pass"],[1,"pass"]]'
    ends 35 emulated:zen4,miscount microvm
    ends 37 tcg microvm
    : >plan
    ends 39 emulated:zen4 microvm
}

@test "a plan with no checks ends with the self-test's verdict" {
    prepare_pvh run empty
    ends 33 emulated microvm
    ends 35 emulated:zen4,dead-counter=2 microvm
    ends 37 tcg microvm
}

@test "CPUs that no table lists are named, and the checks have not finished" {
    prepare_pvh check counters
    ends 39 emulated microvm,acpi=off -smp 3
    grep -a '^core on CPU 2: refused: its CPU was not reached' serial.log
    grep -a 'did NOT FINISH' serial.log
    decode
    [ "$status" -eq 1 ]
    expect '[.jobs[] | select(.reason // "" | test("not reached")).cpu]' '[1,2]'
}

@test "with no table, a CPU in another package is not passed over in silence" {
    prepare_pvh check counters
    ends 39 emulated:zen4 microvm,acpi=off -smp 2,sockets=2
    decode
    [ "$status" -eq 1 ]
    expect '[.jobs[] | [.cpu, .outcome]]' '[[0,"exited"],[1,"refused"]]'
    prepare_pvh check counters --cpu 0
    ends 33 emulated:zen4 microvm,acpi=off -smp 2,sockets=2
}

@test "checks that could not start, or ran out of time, have not finished" {
    prepare_pvh check
    ends 39 emulated:zen4 microvm -m 12M
    prepare_pvh check overflows --timeout 1ms
    ends 39 emulated:zen4,lost-interrupt=1000 microvm
}

@test "the table and the summary describe the core that measured" {
    measure check --machine emulated:alderlake --cpu e-core counters --log serial.log
    [[ $output == *'6 general and 3 fixed'* && $output != *'8 general'* ]]
    [ "$(grep -a '^PMU: ' serial.log | grep -ao '[0-9] general')" = '6 general' ]
    measure check --machine emulated:alderlake --cpus 2 counters
    [[ $output == *'CPU 0: Intel version 5, 8 general'*'CPU 1: Intel version 5, 6 general'* ]]
}

@test "a plan's boot options are told, and an ISO holds them" {
    run -0 ringside check --plan plan --finish verdict --take-counters
    [[ $output == *'command line: finish=verdict take-counters' ]]
    ringside check counters --iso image.iso --finish verdict
    run -37 ringside qemu --machine tcg -- "${VM[@]}" "${EXIT_DEVICE[@]}" -cdrom image.iso
}

@test "--require-pmu fails when nothing could be checked" {
    run -1 ringside check counters --machine tcg --require-pmu --log serial.log
    run -0 ringside report serial.log
    run -1 ringside report serial.log --require-pmu
    run -0 ringside check counters --machine emulated --require-pmu
    refuses 'finish verdict' check --require-pmu --plan plan
    [ -e /dev/kvm ] || run -1 ringside check counters --require-pmu
}
