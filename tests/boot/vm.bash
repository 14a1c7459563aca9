# For tests that start QEMU themselves, as the owner of a machine would, and decode its log.
# shellcheck disable=SC2034 # the tests use these
KERNEL=$ROOT/build/assets/ringside.elf
OVMF=/usr/share/OVMF
LOOP_INSTRUCTIONS=2500004 # see tests/workloads/loop.asm
VOLUME_BYTES=$((32 << 20))
VM_LIMIT_SECONDS=200
VM=(-nodefaults -nic none -display none -machine q35 -m 256M -no-reboot)
EXIT_DEVICE=(-device 'isa-debug-exit,iobase=0xf4')
DIRECT=(-bios qboot.rom -kernel "$KERNEL" -initrd plan)
UEFI=(-drive "if=pflash,format=raw,readonly=on,file=$OVMF/OVMF_CODE_4M.fd"
    -drive "if=pflash,format=raw,snapshot=on,file=$OVMF/OVMF_VARS_4M.fd")
STICK=(-device qemu-xhci -drive 'if=none,id=stick,format=raw,readonly=on,file=image.iso'
    -device 'usb-storage,drive=stick,bootindex=0')
started=()

teardown() {
    [ "${#started[@]}" -eq 0 ] || kill "${started[@]}" 2>/dev/null || true
}

# vm QEMU-ARG...: runs a machine, MACHINE or the emulated one, until the kernel leaves it.
vm() {
    local status=0
    ringside qemu --machine "${MACHINE:-emulated}" -- "${VM[@]}" "${EXIT_DEVICE[@]}" "$@" ||
        status=$?
    [ "$status" -eq 1 ]
}

# in_background COMMAND...: until the test ends, or the time limit.
in_background() {
    timeout "$VM_LIMIT_SECONDS" "$@" <&0 3>&- &
    started+=($!)
}

# start_vm QEMU-ARG...: a machine in the background, which `monitor` talks to.
start_vm() {
    mkfifo monitor.in
    : >monitor.out
    in_background "$RINGSIDE" qemu --machine "${MACHINE:-emulated}" -- "${VM[@]}" \
        -monitor pipe:monitor "$@" >qemu.out
}

monitor() {
    echo "$*" 1<>monitor.in
}

# eventually COMMAND...: succeeds as soon as the command does.
eventually() {
    local limit=$((SECONDS + VM_LIMIT_SECONDS))
    until "$@"; do
        [ "$SECONDS" -lt "$limit" ] || return 1
        sleep 0.1
    done
}

# await PATTERN [FILE]: until the log has it.
await() {
    eventually grep -aqsE "$1" "${2:-serial.log}"
}

# shows PATTERN COMMAND...: the monitor has answered the command so.
shows() {
    monitor "${@:2}"
    grep -aqE "$1" monitor.out
}

# decode [LOG]: like `measure`, from a log.
decode() {
    rm -f result.json
    run --separate-stderr ringside report --json result.json "${1:-serial.log}"
    # shellcheck disable=SC2154 # run sets them
    printf '%s\n' "${output:0:2000}" "$stderr"
}

# loop_ran [LOG]: the log is whole, and has the right count.
loop_ran() {
    decode "$@"
    # shellcheck disable=SC2154 # run sets it
    [ "$status" -eq 0 ] && expect_count instructions "$LOOP_INSTRUCTIONS"
}

# prepare OPTION...: `stat` on the loop, for --iso or --plan.
prepare() {
    ringside stat -e instructions "$@" -- "$WORKLOADS/loop"
}

# volume_of IMAGE: the FAT volume for its log, as mtools' -i takes it.
volume_of() {
    echo "$1@@$(partx -gro START,SECTORS "$1" | awk -v n=$((VOLUME_BYTES / 512)) '$2 == n { print $1 * 512 }')"
}
