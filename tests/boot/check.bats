#!/usr/bin/env bats
# ringside check: good machines pass, and each check reports the quirk that breaks its subject.
# shellcheck disable=SC2030,SC2031 # the helpers run inside the tests
load common

# expect_status CHECK STATUS: on every CPU where it was made.
expect_status() {
    expect "[.jobs[].checks[]? | select(.name == \"$1\").status] | unique | join(\" \")" "$2"
}

# expect_words CHECK FIELD PATTERN
expect_words() {
    expect "first(.jobs[].checks[]? | select(.name == \"$1\")).$2 | if test(\"$3\") then 1 else . end" 1
}

# finds CPU,QUIRK CHECK STATUS [OPTION...]
finds() {
    echo "$*"
    measure check "$2" --cpu 0 --machine "emulated:$1" "${@:4}"
    echo "$output"
    expect_status "$2" "$3"
    [ "$status" -eq "$([ "$3" = fail ] && echo 1 || echo 0)" ]
}

@test "every emulated CPU passes, with only its own errata" {
    local -A errata=([nehalem]=events [skylake]=counters)
    for cpu in "${EMULATED_CPUS[@]}"; do
        measure check --machine "emulated:$cpu"
        echo "$cpu: $output"
        [ "$status" -eq 0 ]
        expect '[.jobs[].checks[] | select(.status == "erratum").name] | unique | join(" ")' \
            "${errata[$cpu]-}"
        expect '[.jobs[].checks[] | select(.status == "skipped").name] - ["leak"]' '[]'
        expect_words overflows observed '^100,0.., 0 lost, 0 extra'
        [[ $output == *'The emulated PMU passes'* ]]
    done
}

@test "quiet accounts for every load that it times" {
    measure check quiet --machine emulated
    expect_status quiet pass
    expect '[.jobs[].checks[]?.histogram[].count] | add' 1000
    expect_words quiet observed 'ticks a load'
}

@test "what a PMU does not claim is absent" {
    measure check --machine emulated:zen2 global-control global-status sign-extension leak width
    expect '[.jobs[].checks[] | select(.status != "absent").name]' '["width"]'
}

@test "each core is checked, with its own counters" {
    measure check --machine emulated:alderlake --cpus 4 counters rdpmc
    expect '[.jobs[].cpu]' '[0,1,2,3]'
    expect '[.jobs[0, 3].checks[0].observed]' '["gp0-7, fixed0-3","gp0-5, fixed0-2"]'
    expect_status rdpmc pass
}

@test "a counter that is dead, miscounts or lacks an event is named" {
    finds icelake,dead-counter=5 counters fail
    expect_words counters diagnosis '^gp5: .*never counts'
    finds icelake,dead-counter=33 counters fail
    expect_words counters diagnosis '^fixed1: '
    finds zen4,miscount counters fail
    expect_words counters diagnosis 'counted 60,000 of a loop of 40,000'
    finds core2,dead-event events fail
    expect_words events diagnosis '^branches .* gp0-1$'
    finds skylake,miscount single-step fail
    finds skylake,miscount translated fail
    finds skylake,ignore-rings rings fail
}

@test "clocks, energy, branch records and freezing each fail when they are broken" {
    finds zen2,slow-aperf aperf fail
    finds ivybridge,backward-energy energy fail
    finds zen4,zero-energy energy fail
    finds skylake,zero-energy energy absent
    finds lunarlake,lossy-lbr branch-records fail
    finds skylake,no-freeze freeze fail
    measure check --machine emulated:k10 aperf energy branch-records freeze
    expect '[.jobs[].checks[].status] | unique' '["absent"]'
}

@test "AMD's records of what was no branch are an erratum, and hide no lost branch" {
    finds zen4,stray-lbr branch-records erratum
    finds zen4,stray-lbr,lossy-lbr branch-records fail
}

@test "a counter that the host starves is an erratum, with the fix" {
    finds zen4,host-counter counters erratum
    expect_words counters diagnosis '^gp5: .*nmi_watchdog=0'
    finds zen4,host-counter nmi pass
}

@test "a PMU that is advertised but dead is broken" {
    for cpu in skylake k10; do
        measure check --machine "emulated:$cpu,dead-counter=all"
        [ "$status" -eq 1 ]
        expect_status counters fail
        expect_status wrap skipped
        [[ $output == *'The PMU is broken'* ]]
    done
}

@test "each fault of the registers fails its check" {
    finds skylake,narrow-counter width fail
    expect_words width observed '^0xfffffffffff '
    finds zen2,no-wrap wrap fail
    finds core2,no-sign-extend sign-extension fail
    finds skylake,no-full-width full-width fail
    finds zen4,ignore-global-ctrl global-control fail
    finds skylake,no-status global-status fail
    finds skylake,lax-reserved reserved-bits fail
}

@test "each fault of rdpmc fails its check" {
    finds skylake,rdpmc-faults rdpmc fail
    finds zen2,ignore-pce rdpmc-off fail
}

@test "a slow counter is a finding, and the PMU still passes" {
    finds skylake,slow-rdpmc rdpmc-cost erratum
    [[ $output == *'PMU passes'* ]]
}

@test "each fault of delivery fails its check" {
    finds skylake,no-nmi nmi fail
    finds skylake,no-vector vector fail
    finds zen4,ignore-lvt-mask lvt-mask fail
    finds skylake,no-auto-mask auto-mask fail
}

@test "lost and doubled interrupts fail, and a late NMI is an erratum" {
    finds skylake,lost-interrupt=40000 overflows fail
    expect_words overflows observed ', 2 lost, 0 extra'
    finds zen2,doubled-interrupt=1000 overflows fail
    expect_words overflows observed ', 0 lost, 100 extra'
    finds zen2,late-nmi overflows erratum
}

@test "skid is shown as a histogram, and fails only when it is extreme" {
    finds zen2,skid=600 skid pass
    expect '.jobs[0].checks[0].histogram' '[{"from":512,"to":1023,"count":1000}]'
    expect_words skid observed '^all under 1,024$'
    finds zen2,skid=200000 skid fail
}

@test "a small overcount is an erratum, and the kernel's whole path a failure" {
    finds skylake,overcount-interrupt interrupt-overcount erratum
    expect_words interrupt-overcount observed '^instructions 1, branches 1$'
    finds zen4,overcount-syscall,overcount-iret syscall-overcount erratum
    expect_words syscall-overcount observed '^instructions 2, branches 2$'
    finds skylake,ignore-rings interrupt-overcount fail
    finds skylake,ignore-rings syscall-overcount fail
}

@test "the leak is an erratum on Ivy Bridge, a failure elsewhere, and skipped without SMT" {
    finds ivybridge leak erratum --smt
    finds skylake,leak leak fail --smt
    finds skylake leak pass --smt
    finds ivybridge leak skipped
    expect_words leak diagnosis SMT
}

@test "firmware's counters are left alone unless they are taken" {
    measure check --machine emulated:icelake,firmware-counter=all,x2apic=1 counters wrap
    [ "$status" -eq 0 ]
    expect_status counters skipped
    finds icelake,firmware-counter=0 width pass
    expect_words width observed 'on gp1-7, '
    finds icelake,firmware-counter=0 width pass --take-counters
    expect_words width observed 'on gp0-7, '
}

proves_nothing() {
    measure check --machine "$1" --log serial.log
    [ "$status" -eq 0 ]
    expect '[.jobs[].checks[].status] | unique' '["absent"]'
    [[ $output == *'Nothing was proved'* ]]
    grep -aq '^0 good, 0 failed.*nothing was proved' serial.log
}

@test "with no PMU all is absent, and nothing is proved" {
    proves_nothing tcg
}

@test "the same under a KVM that has no PMU" {
    needs_kvm
    [ ! -e /sys/bus/event_source/devices/cpu ] || skip "this host has a PMU"
    proves_nothing kvm
}

@test "a failure reaches TAP, JUnit and the kernel's own summary" {
    measure check --machine emulated:zen4,no-nmi nmi width --tap out.tap --junit out.xml \
        --log serial.log
    grep -x 'not ok 1 - core: nmi' out.tap
    grep -x 'not ok 2 - core on CPU 1: nmi' out.tap
    grep -x 'ok 3 - pmu: width' out.tap
    grep 'tests="3" failures="2"' out.xml
    [ "$(grep -ac '^  FAIL  *nmi  *0 on gp0-5 (expected 1)' serial.log)" -eq 2 ]
    grep -a '^1 good, 2 failed, .*BROKEN' serial.log
    run -1 ringside report serial.log
}

@test "a check that runs out of time fails the run" {
    measure check overflows --timeout 1ms
    [ "$status" -eq 1 ]
    [[ $output == *'did not finish'* ]]
}

@test "an unknown check, or a form that cannot hold checks, is refused" {
    refuses "no check 'widht'" check width widht
    refuses --tap check --csv out.csv
}

REQUEST=('%macro request 3' 'mov eax, 0x525302' 'mov edi, %1' 'mov esi, %2' 'mov edx, %3' syscall
    '%endmacro')

@test "an ordinary program gets no PMU pass-through" {
    assemble asks "${REQUEST[@]}" 'request 7, 0, 0' 'neg eax' 'mov edi, eax' 'mov eax, 231' syscall
    measure stat -- ./asks
    [ "$status" -eq 38 ] # ENOSYS
}

@test "each job finds the PMU restored, and can write no other register" {
    cp -r "$RINGSIDE" "$(dirname "$RINGSIDE")/assets" .
    # In place of the checks: wants rdpmc to work, counter 0 at zero, the LVT entry masked and LSTAR
    # refused; then starts the counter, unmasks the entry and clears CR4.PCE.
    assemble assets/check "${REQUEST[@]}" \
        'xor ecx, ecx' rdpmc 'test eax, eax' 'jnz wrong' \
        'request 5, 0, 0' 'bt eax, 16' 'jnc wrong' \
        'request 4, 0xc0000082, 0' 'test eax, eax' 'jnz wrong' \
        'request 1, 1, 0x100c0' 'request 6, 0xf2, 0' 'request 7, 0, 0' exit 'wrong: ud2'
    RINGSIDE=$PWD/ringside measure check --cpu 0
    expect '[.jobs[].outcome]' '["exited","exited","exited"]'
}
