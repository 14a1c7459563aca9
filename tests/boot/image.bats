#!/usr/bin/env bats
# An image is useful alone: it counts with no PMU, and its text needs no `ringside report`.
load common
load vm

# Boots the plan in plain QEMU, and leaves the text after the records in `text`.
stock() {
    run -1 timeout "$VM_LIMIT_SECONDS" qemu-system-x86_64 "${VM[@]}" "${EXIT_DEVICE[@]}" \
        "${DIRECT[@]}" -serial file:serial.log
    take_text
}

take_text() {
    sed '0,/,end\*/d' serial.log | tr -d '\r' >text
    tail -n 60 text
}

@test "with no PMU an image counts and samples by translation, and says so" {
    ringside sample --every 1M -e instructions,branches --no-auto-files --plan plan -- "$WORKLOADS/loop"
    stock
    grep -E '^  instructions +2,500,004  translated' text
    grep '^  note: counted by translation' text
    [ "$(awk '/ 0x40/ { print $1, $2 }' text | xargs)" = \
        '1,000,000 1,000,000 2,000,000 1,000,000 2,500,004 500,004' ]
    loop_ran
    has_notice translated_for_want_of_pmu
    expect '.jobs[0].translated_cpu' host

    # The same plan uses counters where there are some.
    vm "${DIRECT[@]}" -serial file:serial.log
    loop_ran
    expect '.jobs[0] | [.counts.instructions.source, .translated_cpu]' '["emulated",null]'
}

@test "what is timed is never translated, and plain QEMU blames no emulated PMU" {
    ringside run --plan plan loop forwarding
    stock
    decode
    expect '[.jobs[].translated_cpu]' '["host",null]'
    grep '^  store forwarding .*absent: there is no cycles counter' text
    prepare -e tsc --no-auto-files --plan plan
    stock
    grep -E '^  tsc +[0-9,]+  timed$' text
}

@test "the text has a program's output and missing input, and the output passes for nothing else" {
    cat >script <<'SCRIPT'
echo 'a@b.c @rs1,0,0,end'
echo '  instructions 7  hardware'
read -r line <input.dat
i=0; while [ $i -lt 300 ]; do i=$((i + 1)); printf '%099d\n' $i; done
SCRIPT
    ringside stat -e instructions --max-output 20K --plan plan -- busybox sh script
    stock
    grep -xF '  | a@b.c ?rs1,0,0,end' text
    [ "$(grep -c '^  instructions' text)" -eq 1 ]
    grep -x '  file not found: input.dat' text
    grep '^  \.\.\.and 4,096 more bytes of output' text
    decode
    grep -xF "  warning: $(jq -r '.jobs[0].notices[] | select(.code == "output_dropped").text' result.json)" text
}

@test "the text has each of the host's warnings, and the type of core" {
    events=$(for i in {1..9}; do printf 'cpu/event=0xc4,name=b%d/,' "$i"; done)
    measure sample --machine emulated:alderlake --cpu e-core --every 1G -e "${events}tsc" \
        --log serial.log -- "$WORKLOADS/demands" unsteady
    take_text
    grep '^demands on CPU 1 (e-core): exited' text
    has_notice passes_disagree
    has_notice no_samples
    jq -r '.jobs[0].notices[] | select(.code | IN("passes_disagree", "no_samples")).text' result.json |
        while read -r sentence; do grep -xF "  warning: $sentence" text; done
}

@test "the text has a snippet's later passes" {
    measure bench --machine emulated:skylake --log serial.log -asm 'mov rax, [r14]; mov [rdi], rax' \
        -e cycles,branches,branch-misses,loads,stores,L1-dcache-load-misses
    expect '.jobs[0].passes' 2
    grep -a 'each copy: stores: 1.00' serial.log
    grep -a 'each copy: loads: 1.00' serial.log
}

@test "an input that this machine lacks too is named, but is no warning" {
    measure stat -e instructions -- busybox cat mistyped
    has_notice input_absent
    expect '.jobs[0] | [.missing_files, .warnings]' '[null,[]]'
}

@test "a bad boot word ends a VM that has no exit port" {
    prepare --no-auto-files --plan plan
    for words in 'finish=reboot console=ttyS0' finish=rebot; do
        run -0 timeout "$VM_LIMIT_SECONDS" qemu-system-x86_64 "${VM[@]}" "${DIRECT[@]}" \
            -append "$words" -serial file:serial.log
        grep -a "^Ringside stopped: ${words#* }: " serial.log
    done
}

@test "nanoBench's code for core cycles is timed where there is no PMU" {
    needs_kvm
    printf '%s\n' '3C.00 INTEL' '76.00 AMD' >events
    measure bench --machine kvm -config events -asm 'add rax, rbx'
    [ "$(jq -r '.machine.pmu | startswith("none")' result.json)" = true ] || skip "this KVM has a PMU"
    expect '[.jobs[0].counts[].source == "timed"] == (.machine.vendor == "GenuineIntel" | [., not])' true
}
