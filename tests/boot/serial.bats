#!/usr/bin/env bats
# Finding the serial port, GRUB's menu on it, `listen`, and a machine that serves plans.
load common
load vm

LOG_PORT=(-chardev 'file,id=log,path=serial.log')

# logs_on SOURCE PORT QEMU-ARG...: the log comes out of the device whose chardev is `log`.
logs_on() {
    vm "${DIRECT[@]}" "${LOG_PORT[@]}" "${@:3}"
    loop_ran
    expect .machine.uart_source "$1"
    expect ".machine.uart | test(\"^$2$\")" true
}

# An SPCR table's body: a 16550 at I/O port 0x2e8, at 57600 baud.
write_spcr() {
    printf '\0\0\0\0\1\10\0\1\xe8\2\0\0\0\0\0\0\0\0\0\0\0\0\6\0\1\0\0\0\xff\xff\xff\xff' >spcr
    head -c 12 /dev/zero >>spcr
}

@test "the port is the option's, else SPCR's, else a PCI one, else a legacy one" {
    local spcr=(-acpitable 'sig=SPCR,data=spcr') com1=(-serial null)
    prepare --plan plan
    write_spcr
    logs_on legacy 0x2f8 -device isa-serial,chardev=log,iobase=0x2f8
    logs_on pci '0x.*' -bios bios-256k.bin "${com1[@]}" -device pci-serial,chardev=log
    logs_on spcr 0x2e8 "${com1[@]}" "${spcr[@]}" -device isa-serial,chardev=log,iobase=0x2e8
    expect .machine.baud 57600
    logs_on option 0x500 "${com1[@]}" "${spcr[@]}" -append 'uart=0x500 clock=14745600 baud=921600' \
        -device isa-serial,chardev=log,iobase=0x500,baudbase=921600
    expect .machine.baud 921600
}

@test "an option that names no port, or names RAM, falls back on discovery" {
    prepare --plan plan
    logs_on legacy 0x3f8 -serial chardev:log -append 'uart=com3 pace=1'
    logs_on legacy 0x3f8 -serial chardev:log -append uart=mmio:0x4000000
}

has_printed() {
    [ "$(grep -aoE "$2" menu.out | wc -l)" -ge "$1" ]
}

# type_in N TEXT KEYS: once GRUB has printed the text N times, types the keys and Enter.
type_in() {
    eventually has_printed "$1" "$2"
    printf '%s\r' "$3" 1<>menu.in
}

# answer N KEYS TEXT: in the Nth showing of the menu, chooses an entry and answers its question.
answer() {
    type_in "$1" 'GNU GRUB' "$2"
    type_in "$1" 'Type ' "$3"
}

@test "GRUB's menu, over the serial line, changes the port, the baud rate, the jobs and the ending" {
    ringside run empty loop branches --iso image.iso --finish halt
    mkfifo menu.in
    : >menu.out
    start_vm "${EXIT_DEVICE[@]}" -cdrom image.iso -serial pipe:menu -serial file:serial.log \
        -trace serial_update_parameters -D rates
    answer 1 v com2
    answer 2 vv 9600
    answer 3 vvv 'em*,loop'
    answer 4 vvvv exit
    type_in 5 'GNU GRUB' ''
    wait $! || [ $? -eq 1 ]
    decode
    expect '[.machine.uart, .machine.baud, .jobs[].name]' '["0x2f8",9600,"empty","loop"]'
    tail -n 1 rates | grep 'baudrate=9600 parity=.N. data=8 stop=1'
}

# A machine whose serial port is the pseudo-terminal $line.
start_on_terminal() {
    start_vm "${DIRECT[@]}" -serial pty "$@"
    await '/dev/pts/[0-9]+ ' qemu.out
    line=$(grep -oE '/dev/pts/[0-9]+' qemu.out)
}

@test "listen captures a boot from a terminal, and saves the bytes" {
    prepare --plan plan
    start_on_terminal -S
    timeout "$VM_LIMIT_SECONDS" "$RINGSIDE" listen "$line" --baud 57600 --json heard.json \
        >table 2>notices 3>&- &
    await 'listening.* 57600 baud' notices
    [[ $(stty -F "$line" -a) == *'speed 57600 baud'*-icanon*' -echo '* ]]
    refuses 'another program is using' listen "$line"
    monitor cont
    wait $!
    grep '2,500,004  instructions' table
    loop_ran ringside-*.log
    cmp heard.json result.json
    grep -a '^loop on CPU 0: exited' ringside-*.log
}

@test "listen keeps what it has when the line goes dead, and names the job in flight" {
    assemble spin 'jmp _start'
    ringside stat --no-auto-files --plan plan -- ./spin
    start_on_terminal -S
    timeout "$VM_LIMIT_SECONDS" "$RINGSIDE" listen -q "$line" --log serial.log 2>notices 3>&- &
    eventually test -e serial.log
    monitor cont
    await ',event,'
    monitor quit
    wait $! || status=$?
    [ "$status" -eq 125 ]
    grep 'the job in flight was spin' notices
    grep 'closed or unplugged' notices
}

@test "listen and serial: say what is wrong with a port, and never type at a machine that is not ready" {
    : >file
    refuses 'cannot open absent' listen absent
    refuses 'not a serial port' listen file
    in_background socat -u PTY,link=line,rawer,ignoreeof CREATE:typed
    eventually test -e line
    refuses 'not a standard rate' listen line --baud 12345
    refuses 'silent for 0.2 s' listen -q line --wait 0.2
    refuses 'not waiting for a plan' stat --machine serial:line --wait 0.2 -- "$WORKLOADS/loop"
    [ ! -s typed ]

    # On a terminal, the wait is shown.
    script -qc "'$RINGSIDE' listen line --wait 1.5" /dev/null | grep -a 'waiting for the machine, . s'
}

@test "a served image boots once and runs plan after plan" {
    ringside run --serve --iso image.iso
    start_vm -cdrom image.iso -serial pty -smp 2 -m 64M
    await '/dev/pts/[0-9]+ ' qemu.out
    line=$(grep -oE '/dev/pts/[0-9]+' qemu.out)

    measure stat --machine "serial:$line" --wait 100 -e instructions -- "$WORKLOADS/loop"
    expect_count instructions "$LOOP_INSTRUCTIONS"
    assemble fault ud2
    measure stat --machine "serial:$line" --cpu 1 -- ./fault
    [ "$status" -eq 132 ]
    truncate -s 70M big
    refuses 'too little memory' stat --machine "serial:$line" --file big -- ./fault
    measure sample --machine "serial:$line" --cpu 1 --every 1M --exact -- "$WORKLOADS/loop"
    expect '[.warnings, .jobs[0].samples[].at]' "[null,1000000,2000000,$LOOP_INSTRUCTIONS]"
    refuses 'waiting for a plan' listen -q "$line"
}

@test "a served machine is not sent a file twice" {
    mkfifo wire.in wire.out
    start_vm -bios qboot.rom -kernel "$KERNEL" -append serve -serial pipe:wire
    in_background socat PTY,link=line,rawer,ignoreeof 'SYSTEM:cat wire.out & tee -a sent >wire.in'
    eventually test -e line
    cp "$WORKLOADS/loop" program
    seq 4000 >numbers
    measure stat --machine serial:line --file numbers -- ./program
    first=$(stat -c %s sent)
    [ "$first" -gt 10000 ]

    # Under another name it is the same file; with one byte changed it is not.
    mv numbers renamed
    measure stat --machine serial:line --file renamed -- ./program
    expect_count instructions "$LOOP_INSTRUCTIONS"
    second=$(stat -c %s sent)
    [ $((second - first)) -lt $((first / 5)) ]
    sed -i '$s/4/5/' renamed
    measure stat --machine serial:line --file renamed -- ./program
    expect_count instructions "$LOOP_INSTRUCTIONS"
    [ $(($(stat -c %s sent) - second)) -gt $((first / 2)) ]
}

@test "output is packed on the serial port, and comes out as it does through the link" {
    ringside stat --plan plan -- busybox seq 1000000 1020000
    vm "${DIRECT[@]}" "${LOG_PORT[@]}" -serial chardev:log
    ringside report -q serial.log --stdout serial.out
    ringside stat -q --machine emulated --log link.log -- busybox seq 1000000 1020000 >link.out
    seq 1000000 1020000 | cmp - serial.out
    cmp serial.out link.out
    [ "$(stat -c %s serial.log)" -lt "$(stat -c %s serial.out)" ]
    ringside report -q link.log --stdout - | cmp - link.out
}

@test "a plan arrives over a line that corrupts packets and loses answers; a lost log is noticed" {
    prepare --plan plan
    mkfifo wire.in wire.out
    start_vm "${DIRECT[@]}" -append serve -serial pipe:wire

    # Every third answer is lost, and the end of a log with a fault. One packet has a wrong byte, one
    # lacks its end, and one its start.
    cat >noise <<'END'
sed -u '/ready/{x; s/^/x/; /xxx/{z; x; d}; x}; /outcome=fault/,/,end/{/,end/d}' <wire.out &
sed -u '2s/A/B/; 4s/.......$//; 6s/^.//' >wire.in
END
    in_background socat PTY,link=line,rawer,ignoreeof 'EXEC:sh noise'
    eventually test -e line
    measure stat --machine serial:line -e instructions -- "$WORKLOADS/loop"
    [ "$status" -eq 0 ]
    expect_count instructions "$LOOP_INSTRUCTIONS"
    assemble fault ud2
    measure stat --machine serial:line -e instructions -- ./fault
    [ "$status" -eq 125 ]
    expect .problems '["the log stops before its end record"]'
}
