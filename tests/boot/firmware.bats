#!/usr/bin/env bats
# Booting on machines that differ from plain QEMU: firmware, memory, timers, CPUs and endings.
load common
load vm

# on_board QEMU-ARG...: the loop is counted right on such a machine.
on_board() {
    prepare --plan plan
    vm "${DIRECT[@]}" -serial file:serial.log "$@"
    loop_ran
}

# bats test_tags=slow
@test "one image, under 8 MB but for the log's volume, boots as a USB stick under BIOS and as a CD under UEFI" {
    prepare --iso image.iso --cpu 1
    [ "$(stat -c %s image.iso)" -lt $((8000000 + VOLUME_BYTES)) ]
    vm -smp 2 "${STICK[@]}" -serial file:serial.log
    loop_ran
    expect '.jobs[0].sha256' "$(sha256sum <"$WORKLOADS/loop" | cut -d' ' -f1)"
    grep -a '^The log is NOT in ringside.log: .*UEFI entry' serial.log
    refuses 'image.iso has no log' report image.iso

    # UEFI leaves holes in memory and puts modules where another core's first code would go.
    vm -smp 2 "${UEFI[@]}" -cdrom image.iso -serial file:serial.log \
        -machine pit=off,pic=off,hpet=off,i8042=off,max-ram-below-4g=128M
    loop_ran
    expect '[.jobs[0].cpu, .machine.tsc_source, .machine.uart_source]' '[1,"pm-timer","legacy"]'
    expect '.machine.memory_bytes > 200 * 1024 * 1024' true
    grep -a '^The log is NOT in ringside.log: .*is a CD' serial.log
}

# GRUB may load a small plan at address 0. Zeros after the kernel move the plan to the start of one
# of GRUB's blocks of 16 sectors, which it then asks the firmware to read straight to that address.
# bats test_tags=slow
@test "a plan boots under UEFI wherever it lies on the CD" {
    plan_sector() {
        xorriso -indev image.iso -find /boot/ringside.plan -exec report_lba 2>/dev/null |
            awk -F , '/^File data/ { print $2 }'
    }
    cp -r "$RINGSIDE" "$(dirname "$RINGSIDE")/assets" .
    RINGSIDE=$PWD/ringside
    head -c 100000 /dev/urandom >ballast
    prepare --iso image.iso --file ballast
    truncate -s +$(((16 - $(plan_sector) % 16) * 2048)) assets/ringside.elf
    prepare --iso image.iso --file ballast
    [ $(($(plan_sector) % 16)) -eq 0 ]
    vm "${UEFI[@]}" -cdrom image.iso -serial file:serial.log
    loop_ran
}

@test "with no serial port, a USB stick under UEFI shows the summary, saves the log, and reboots" {
    prepare --iso image.iso --finish reboot
    echo 'what was there before' | tee before | mcopy -i "$(volume_of image.iso)" - ::ringside.log

    # The firmware finds a copy of the stick first, which differs only in having no boot loader.
    cp image.iso copy.iso
    dd if=/dev/zero of=copy.iso seek="$(partx -gro START -n 2 copy.iso)" count=1 conv=notrunc
    sha256sum copy.iso >copy.sum
    start_vm "${UEFI[@]}" -no-shutdown -device VGA,xres=800,yres=600 -device qemu-xhci \
        -drive if=none,id=copy,format=raw,file=copy.iso -device usb-storage,drive=copy,bootindex=0 \
        -drive if=none,id=own,format=raw,file=image.iso -device usb-storage,drive=own,bootindex=1
    eventually shows 'paused \(shutdown\)' info status
    monitor screendump screen.ppm
    monitor quit
    wait

    sha256sum -c copy.sum
    mkdir mounted
    mcopy -i "$(volume_of image.iso)" '::*' mounted
    [ "$(ls mounted)" = ringside.log ]
    head -n 1 mounted/ringside.log | cmp - before
    for place in mounted/ringside.log mounted image.iso; do
        loop_ran "$place"
    done

    # The fifth row of text starts with the job's name.
    tail -c $((800 * 600 * 3)) screen.ppm | od -An -v -tu1 -w$((800 * 3)) |
        awk 'NR > 40 && NR <= 48 { for (x = 0; x < 23; x++) printf $(3 * x + 1) ? "#" : "."; print "" }' |
        diff - <(printf '%s\n' \
            '.##....................' \
            '..#....................' \
            '..#....###...###..####.' \
            '..#...#...#.#...#.#...#' \
            '..#...#...#.#...#.#...#' \
            '..#...#...#.#...#.####.' \
            '...##..###...###..#....' \
            '..................#....')
}

screen_has() {
    monitor pmemsave 0xb8000 4000 screen
    [ -s screen ] && tr -d '\0\a' <screen | grep -aq -e "$1"
}

@test "with no serial port, a CD under BIOS shows a long summary from its first page" {
    prepare --iso image.iso --finish halt --cpu all
    start_vm -cdrom image.iso -device VGA -smp 9
    eventually screen_has '^Ringside.*loop on CPU 0: exited with status 0  instructions  *2,500,004 '
    eventually screen_has '-- Page 1 of [0-9] --'
    run ! screen_has 'CPU 8'
}

@test "a machine halts if it is told to, or has no way out" {
    prepare --plan plan
    halts() {
        start_vm "${DIRECT[@]}" -serial file:serial.log "$@"
        await '^  instructions'
        eventually shows 'RIP=ffffffff8.*HLT=1' info registers
        monitor quit
        wait $!
        rm monitor.in serial.log
    }
    halts "${EXIT_DEVICE[@]}" -append finish=halt
    halts
}

# bats test_tags=slow
@test "Secure Boot's refusal is recognised" {
    prepare --iso image.iso
    MACHINE=tcg start_vm -machine smm=on -global driver=cfi.pflash01,property=secure,value=on \
        "${UEFI[@]/_4M.fd/_4M.ms.fd}" -cdrom image.iso -serial file:serial.log
    await 'failed to load.*DVD.*: \w+ \w+'
    refuses 'turn Secure Boot off' report serial.log
}

@test "the kernel and a plan boot from another GRUB, by the manual's menu entry" {
    mkdir -p disk/boot/grub
    prepare --plan disk/boot/ringside.plan
    cp "$KERNEL" disk/boot
    {
        echo 'set timeout=0'
        sed -n '/^menuentry/,/^}/p' "$ROOT/docs/hardware.md"
    } >disk/boot/grub/grub.cfg
    grub-mkrescue -d /usr/lib/grub/i386-pc --fonts= --locales= --themes= -o own.iso disk 2>/dev/null
    start_vm -cdrom own.iso -serial file:serial.log
    await ',end\*.{8}'
    loop_ran
}

@test "a damaged or missing plan gives one line, on the serial port and from report" {
    prepare --plan good
    check() {
        vm "${@:2}" -serial file:serial.log
        grep -a "^Nothing was run: .*$1" serial.log
        refuses "nothing was run: .*$1" report serial.log
    }
    head -c -100 good >plan
    check 'cut short' "${DIRECT[@]}"
    { head -c -100 good && printf '%0100d' 0; } >plan
    check 'checksum is wrong' "${DIRECT[@]}"
    cp "$WORKLOADS/loop" plan
    check 'not a Ringside plan' "${DIRECT[@]}"
    check 'passed no plan' -bios qboot.rom -kernel "$KERNEL"
}

@test "a wrong boot option, or a job filter that leaves nothing, is named" {
    prepare --plan plan
    vm "${DIRECT[@]}" -append 'finish=never' -serial file:serial.log
    refuses 'finish=never: not a valid boot option' report serial.log
    refuses 'no job of the plan' stat --machine emulated --boot-option jobs=lop -- "$WORKLOADS/loop"
    refuses 'not a boot option' stat --iso image.iso --boot-option "jobs=';halt" -- "$WORKLOADS/loop"
    refuses 'uart takes' stat --iso image.iso --uart com5 -- "$WORKLOADS/loop"
}

@test "a program uses RAM above 4 GiB" {
    # Of 256 MiB, 64 lie below. It writes each page's address into 160 MiB, and reads them back.
    assemble high 'section .bss' 'pages: resb 160 << 20' 'section .text' 'mov eax, pages' \
        'fill: mov [rax], eax' 'add eax, 4096' 'cmp eax, pages + (160 << 20)' 'jb fill' \
        'check: sub eax, 4096' 'cmp [rax], eax' 'jne wrong' 'cmp eax, pages' 'ja check' exit \
        'wrong: ud2'
    measure stat -e instructions --memory 256M --qemu-arg=-machine \
        --qemu-arg=max-ram-below-4g=64M -- ./high
    [ "$status" -eq 0 ]
    expect_count instructions $((1 + 40960 * (4 + 5) + 3))
}

# bats test_tags=slow
@test "GRUB loads a plan of over 20 MB whole" {
    seq 3000000 >numbers
    measure stat -e instructions --boot bios --file numbers -- tail -n 1 numbers
    [ "$status" -eq 0 ]
    [ "$output" = 3000000 ]
}

@test "the TSC's rate comes from whichever timers there are, and they agree" {
    on_board
    expect '[.machine.tsc_source, .machine.tsc_checked_by]' '["pm-timer","hpet"]'
    local hz
    hz=$(jq .machine.tsc_hz result.json)
    on_board -machine hpet=off
    expect '[.machine.tsc_source, .machine.tsc_checked_by]' '["pm-timer","pit"]'
    on_board -machine pc,acpi=off
    expect "[.machine.tsc_source, (.machine.tsc_hz / $hz * 20 | round), .machine.cpu_count]" \
        '["pit",20,1]'
}

@test "with no timer at all, counts stand and no time is given" {
    on_board -machine pc,acpi=off,pit=off,hpet=off,i8042=off
    expect '[.machine.tsc_hz, .jobs[0].time_ns]' '[null,null]'
    expect '.warnings[0] | test("no timer")' true
}

@test "x2APIC mode, whether or not firmware has entered it, carries samples and wakes cores" {
    for quirk in x2apic=1 x2apic=2; do
        measure sample --machine "emulated:skylake,$quirk" --every 1M --cpu 1 -- "$WORKLOADS/loop"
        expect '[.machine.apic, .jobs[0].cpu, (.jobs[0].samples | length)]' '["x2apic",1,3]'
    done
}

@test "KVM's x2APIC wakes cores and ends a job at its time limit" {
    needs_kvm
    assemble spin 'jmp _start'
    measure stat --machine kvm --cpu 1 --timeout 0.1 -- ./spin
    expect '[.machine.apic, .jobs[0].cpu, .jobs[0].outcome]' '["x2apic",1,"timeout"]'
}

@test "a CPU with no AVX, XSAVE or large leaves runs a program" {
    assemble short 'nop' exit
    measure stat --machine tcg --qemu-arg=-cpu --qemu-arg=qemu64 -e instructions -- ./short
    expect '.jobs[0].counts.instructions | [.value, .source]' '[4,"stepped"]'
}

@test "a CPU without long mode is told so" {
    prepare --plan plan
    MACHINE=tcg start_vm "${DIRECT[@]}" -cpu qemu32 -serial file:serial.log
    await 'no long mode\.'
    refuses 'needs a 64-bit' report serial.log
}

# The program is in ring 3 by the time this returns, and stays there for some seconds.
start_spinning() {
    assemble spin 'jmp _start'
    ringside stat -e instructions --timeout "$1" --no-auto-files --plan plan -- ./spin
    start_vm "${DIRECT[@]}" -serial file:serial.log "${@:2}"
    eventually shows 'RIP=0000000000401000.*CPL=3' info registers
}

@test "an NMI from outside is reported, and the job goes on" {
    start_spinning 2
    monitor nmi
    await ',end\*.{8}'
    decode
    expect '.jobs[0] | [.outcome, (.warnings[0] | test("NMI"))]' '["timeout",true]'
}

@test "a machine check stops the kernel, which names the bank and the job" {
    start_spinning 100
    monitor mce 0 2 0xb200000000000150 0x5 0 0
    await ',end\*.{8}'
    decode
    [ "$status" -eq 125 ]
    expect .problems '["the kernel stopped: machine check; bank 2 has status 0xb200000000000150","the job in flight was spin"]'
}

@test "after a reset in mid-job the boots are kept apart" {
    start_spinning 100 -action reboot=reset
    monitor system_reset
    eventually awk '/,job,job=0/ { n++ } END { exit n < 2 }' serial.log
    decode
    [ "$status" -eq 125 ]
    expect '[.jobs[].outcome]' '["lost"]'
    expect '.warnings[0] | test("holds 2 boots; this is number 2")' true
    expect '.problems[-1]' 'the job in flight was spin'
}

@test "Intel's counters stand still in SMM, so an SMI disturbs only what depends on the caches" {
    measure stat --machine emulated:skylake,smi=1000000 -e instructions,cycles,tsc -- "$WORKLOADS/loop"
    expect_count instructions 2500004
    expect '.jobs[0] | [.counts[].disturbed, (.warnings | any(test("SMI")))]' '[null,true,true,true]'
    expect '.jobs[0].counts.tsc.scope' user+kernel
    measure stat --machine emulated:skylake,smi=1000000000 -e cycles -- "$WORKLOADS/loop"
    expect '.jobs[0] | [.counts.cycles.disturbed, .warnings]' '[null,[]]'
}

@test "on Zen a spare counter sees SMIs, whose work is in the count" {
    for cpu in zen2 zen4; do
        measure stat --machine emulated:$cpu,smi=1000000 -e instructions -- "$WORKLOADS/loop"
        expect '.jobs[0] | [(.counts[] | .value > 2500004, .disturbed), (.warnings[0] | test("SMI"))]' \
            '[true,true,true]'
    done
}

@test "a result says which CPU, microcode and hypervisor it came from" {
    on_board
    expect '.machine | [.vendor, .family, .model, .stepping, .hypervisor, .cores[0].smt]' \
        '["GenuineIntel",6,94,3,"TCGTCGTCGTCG",false]'
    expect '.machine.microcode | test("^0x[1-9a-f]")' true
}
