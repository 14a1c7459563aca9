#!/usr/bin/env bats
# The log as a file, written by OVMF: from each kind of disk, and each way in which that can fail.
load ../boot/common
load ../boot/vm

DISK=(-drive 'if=none,id=disk,format=raw,file=image.iso')
USB=(-device qemu-xhci "${DISK[@]}" -device 'usb-storage,id=stick,drive=disk,bootindex=0')
NVME=("${DISK[@]}" -device 'nvme,serial=1,drive=disk,bootindex=0')
SATA=("${DISK[@]}" -device 'ide-hd,drive=disk,bootindex=0')

# Of 256 MiB, firmware that still runs keeps far more than the rest.
HAS_ALL_MEMORY='.machine.memory_bytes > 240 * 1024 * 1024'

boot() {
    vm "${UEFI[@]}" -serial file:serial.log "$@"
}

says() {
    grep -a "^$1" serial.log
}

# leave_free KIB: fills the rest of the image's volume.
leave_free() {
    local volume free
    volume=$(volume_of image.iso)
    free=$(mdir -i "$volume" :: | awk '/bytes free/ { gsub(/[^0-9]/, ""); print }')
    head -c $((free - $1 * 1024)) /dev/zero | mcopy -i "$volume" - ::filler
}

@test "from NVMe, with x2APIC, four cores and a large plan, the file holds what the serial port got" {
    seq 3000000 >numbers
    prepare --iso image.iso --cpu all --file numbers
    [ "$(stat -c %s image.iso)" -gt $((VOLUME_BYTES + 15000000)) ]
    MACHINE=emulated:skylake,x2apic=2 boot "${NVME[@]}" -smp 4 -m 512M
    says 'The log is in ringside.log'
    ringside report --json serial.json serial.log
    decode image.iso
    cmp serial.json result.json
    expect .machine.apic x2apic
    expect "[.jobs[].counts.instructions.value == $LOOP_INSTRUCTIONS]" '[true,true,true,true]'
}

@test "from SATA, no interrupt of the firmware's reaches a run, and a second boot keeps the first log" {
    # The firmware's timer would tick many times in this loop, and its handler would count in ring 0.
    assemble long 'mov ecx, 100000000' 'turn: dec ecx' 'jnz turn' exit
    ringside sample --every 50M -e instructions,instructions:k --iso image.iso -- ./long
    vm "${SATA[@]}" -serial file:bios.log
    decode bios.log
    local counts='.jobs[0] | [.counts[].value, (.samples | length)]' under_bios first_id
    under_bios=$(jq -c "$counts" result.json)

    boot "${SATA[@]}"
    decode image.iso
    expect_count instructions 200000004
    expect "$counts" "$under_bios"
    first_id=$(jq -r .boot_id result.json)
    mtype -i "$(volume_of image.iso)" ::ringside.log >first

    # This time most of the memory lies above 4 GiB.
    boot "${SATA[@]}" -m 1G -machine max-ram-below-4g=256M
    mtype -i "$(volume_of image.iso)" ::ringside.log | cmp -n "$(stat -c %s first)" - first
    decode image.iso
    expect '.warnings[0] | test("holds 2 boots; this is number 2")' true
    mtype -i "$(volume_of image.iso)" ::ringside.log >both
    sed '/,end\*/q' both | ringside report --json result.json -
    expect .boot_id "$first_id"
}

@test "log=off shuts the firmware down, takes its memory and writes nothing" {
    prepare --iso image.iso --boot-option log=off
    sha256sum image.iso >sum
    boot "${USB[@]}"
    loop_ran
    expect "$HAS_ALL_MEMORY" true
    sha256sum -c sum
    run ! says 'The log is'
}

@test "a write-protected stick says so, and the jobs run" {
    prepare --iso image.iso
    boot "${STICK[@]}"
    loop_ran
    says 'The log is NOT in ringside.log: .*write-protected'
}

@test "a full stick says so, and the firmware is shut down" {
    prepare --iso image.iso
    leave_free 0
    boot "${USB[@]}"
    loop_ran
    expect "$HAS_ALL_MEMORY" true
    says 'The log is NOT in ringside.log: the volume is full'
}

@test "a log that outgrows the stick is cut, and both the screen and report say so" {
    head -c 200000 /dev/urandom >noise
    ringside stat -e instructions --iso image.iso -- cat noise
    leave_free 100
    boot "${USB[@]}"
    says 'Only PART of the log is in ringside.log: the volume is full'
    decode image.iso
    [ "$status" -eq 125 ]
    expect '.problems | any(test("records are lost"))' true
    expect "$HAS_ALL_MEMORY" false
}

# The program is in ring 3 by the time this returns, and stays there for that many seconds.
start_spinning() {
    assemble spin 'jmp _start'
    ringside stat -e instructions --timeout "$1" --no-auto-files --iso image.iso -- ./spin
    start_vm "${UEFI[@]}" "${USB[@]}" -serial file:serial.log
    eventually shows 'RIP=0000000000401000.*CPL=3' info registers
}

@test "a stick that is pulled out costs only the file" {
    start_spinning 5
    monitor device_del stick
    await '^The log is NOT in ringside.log'
    decode
    expect '[.complete, .jobs[0].outcome]' '[true,"timeout"]'
}

@test "a kernel that stops still saves the log, with the cause" {
    start_spinning 100
    monitor mce 0 2 0xb200000000000150 0x5 0 0
    await '^The log is in ringside.log'
    decode image.iso
    expect '.problems[0] | test("machine check")' true
}

@test "with the manual's entry and grub-reboot, the log goes to the EFI partition" {
    PATH=$PATH:/usr/sbin
    command -v grub-reboot || skip "grub-reboot is not installed (Debian: grub2-common)"
    mkdir -p esp/EFI/BOOT esp/boot/grub
    prepare --kernel esp/boot/ringside.elf --plan esp/boot/ringside.plan
    grub-mkimage -O x86_64-efi -p /boot/grub -o esp/EFI/BOOT/BOOTX64.EFI \
        normal part_gpt fat search loadenv multiboot2 all_video halt
    {
        # shellcheck disable=SC2016 # GRUB expands it
        printf '%s\n' load_env 'set default=$next_entry' 'set timeout=0' 'menuentry Linux { halt; }'
        sed -n '/^menuentry/,/^}/p' "$ROOT/docs/hardware.md"
    } >esp/boot/grub/grub.cfg
    grub-editenv esp/boot/grub/grubenv create
    grub-reboot --boot-directory=esp/boot Ringside
    mformat -C -i esp.fat -T 65536 -h 64 -s 32 ::
    mcopy -s -i esp.fat esp/* ::
    xorriso -as mkisofs -quiet -o image.iso -append_partition 2 0xef esp.fat -appended_part_as_gpt \
        esp/EFI
    ringside qemu --machine emulated -- "${VM[@]}" "${UEFI[@]}" "${NVME[@]}"
    mtype -i "$(volume_of image.iso)" ::EFI/ringside.log >ringside.log
    loop_ran ringside.log
}
