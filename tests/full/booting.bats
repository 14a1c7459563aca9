#!/usr/bin/env bats
# The ways in of docs/booting.md that need other people's programs. No machine here has a network.
load ../boot/common
load ../boot/vm

# What plain QEMU or Bochs, which count nothing, must give by translation.
translated_loop_ran() {
    loop_ran "$@"
    expect '[.jobs[].counts.instructions.source] | unique' '["translated"]'
}

# from_debian PACKAGE PATTERN: prints the path of a file of the package, which is not installed.
from_debian() {
    local folder=$ROOT/build/debian/$1
    if [ ! -d "$folder" ]; then
        apt-get -qq download "$1" >&2
        mkdir -p "${folder%/*}"
        dpkg-deb --extract "$1"_*.deb "$folder"
    fi
    find "$folder/boot" -name "$2" | grep .
}

# recipe FIRST: the manual's lines from that one to the end of its block.
recipe() {
    sed -n "\\|^ *$1|,/\`\`\`/ { /\`\`\`/d; s/^   //; p }" "$ROOT/docs/booting.md"
}

# make_image FOLDER: image.iso, which starts that folder's boot/grub/grub.cfg.
make_image() {
    grub-mkrescue --fonts= --locales= --themes= -o image.iso "$1" 2>/dev/null
}

# stock STATUS QEMU-ARG...: plain QEMU ends with that status.
stock() {
    run "-$1" timeout "$VM_LIMIT_SECONDS" qemu-system-x86_64 "${VM[@]}" "${@:2}"
}

@test "the README's QEMU command counts with the image of make iso" {
    mkdir build
    ringside run --iso build/ringside.iso
    sed -n '/^qemu-system-x86_64/,/[^\\]$/p' "$ROOT/README.md" >readme
    run -1 timeout "$VM_LIMIT_SECONDS" bash readme
    grep -aE '^    instructions +2,000,000  translated' serial.log
}

@test "kexec starts the kernel from Linux with all cores, under BIOS and under UEFI" {
    local linux
    linux=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends/ { print $2; exit }')
    linux=$(from_debian "$linux" 'vmlinuz*')
    mkdir -p root/{proc,sys,dev,bin}
    prepare --cpu all --kernel root/ringside.elf --plan root/ringside.plan
    cp /bin/busybox /sbin/kexec root/bin
    ldd /sbin/kexec | grep -o '/[^ ]*' | xargs cp --parents -t root
    {
        echo '#!/bin/busybox sh'
        echo 'busybox mount -t proc proc /proc; busybox mount -t sysfs sysfs /sys'
        recipe 'sudo kexec -l' | sed 's/^sudo //; s/^systemctl kexec/kexec -e/'
    } >root/init
    chmod +x root/init
    (cd root && find . | busybox cpio -o -H newc) >initramfs

    boot_linux() {
        stock 0 -smp 3 -kernel "$linux" \
            -initrd initramfs -append 'console=ttyS0 quiet panic=-1 cryptomgr.notests' \
            -serial file:serial.log "$@"
        translated_loop_ran
        expect '[.jobs[] | [.cpu, .outcome]]' '[[0,"exited"],[1,"exited"],[2,"exited"]]'
    }
    boot_linux
    boot_linux "${UEFI[@]}"
}

@test "the files of the PXE recipe boot from a CD, under BIOS and under UEFI" {
    prepare --kernel ringside.elf --plan ringside.plan
    recipe grub-mknetdir | bash -e
    [ -s tftp/boot/grub/i386-pc/core.0 ]
    [ -s tftp/boot/grub/x86_64-efi/core.efi ]
    make_image tftp

    boot_until_halt() {
        rm -f serial.log
        in_background qemu-system-x86_64 "${VM[@]}" -cdrom image.iso -serial file:serial.log "$@"
        await ',end\*.{8}'
        translated_loop_ran
    }
    boot_until_halt
    boot_until_halt "${UEFI[@]}"
}

@test "an image for serial-over-LAN reports through a terminal on COM2" {
    prepare --uart com2 --boot-option pace=20 --iso image.iso
    in_background socat -u PTY,link=line,rawer CREATE:sol.log
    eventually test -e line
    stock 1 "${EXIT_DEVICE[@]}" -cdrom image.iso -serial null -chardev serial,id=bmc,path=line \
        -serial chardev:bmc
    await ',end\*.{8}' sol.log
    translated_loop_ran sol.log
}

@test "the kernel is Xen's PVH dom0, and asks Xen for its memory" {
    mkdir -p disk/boot/grub
    cp "$(from_debian xen-hypervisor-4.17-amd64 'xen*.gz')" disk/boot/xen.gz
    prepare --cpu all --kernel disk/boot/ringside.elf --plan disk/boot/ringside.plan
    recipe 'multiboot2 /boot/xen.gz' >disk/boot/grub/grub.cfg
    make_image disk

    # Xen idles with MWAIT, which faults in QEMU.
    stock 0 -cpu EPYC,-monitor -smp 2 -m 512M -device amd-iommu -cdrom image.iso \
        -serial file:xen.log -serial file:serial.log
    translated_loop_ran
    expect '[.machine.hypervisor, [.jobs[].cpu]]' '["XenVMMXenVMM",[0,1]]'
    expect '.machine.memory_bytes / 1048576 | . > 120 and . <= 128' true
}

@test "in Bochs, an x86 that is not QEMU's, an image counts and samples as in QEMU" {
    command -v bochs >/dev/null || skip "Bochs is not installed"
    ringside sample --every 1M -e instructions,branches --iso image.iso -- "$WORKLOADS/loop"
    stock 1 "${EXIT_DEVICE[@]}" -cdrom image.iso -serial file:qemu.log
    ringside report -q --csv qemu.csv qemu.log
    cat >bochsrc <<'END'
megs: 256
cpu: model=corei7_haswell_4770, ips=101000000, reset_on_triple_fault=0
romimage: file=/usr/share/bochs/BIOS-bochs-latest, options=fastboot
vgaromimage: file=/usr/share/vgabios/vgabios.bin
ata0-master: type=cdrom, path=image.iso, status=inserted
boot: cdrom
display_library: term
com1: enabled=1, mode=file, dev=serial.log
sound: driver=dummy
speaker: enabled=0
log: bochs.log
panic: action=fatal
END

    # Debian's build starts in a debugger, which takes SIGTERM for a request to pause.
    echo continue >commands
    TERM=vt100 timeout -s KILL "$VM_LIMIT_SECONDS" bochs -f bochsrc -rc commands \
        </dev/null >bochs.out 2>&1 3>&- &
    local bochs=$!

    # It draws on a terminal of its own, and stops when that is full.
    await 'connected to screen' bochs.out
    in_background socat -u "$(grep -aom 1 '/dev/pts/[0-9]*' bochs.out),rawer" CREATE:screen
    await ',end\*.{8}'
    kill -KILL -- "-$bochs"
    translated_loop_ran
    ringside report -q --csv bochs.csv serial.log
    [ "$(wc -l <bochs.csv)" -eq 4 ]
    cmp qemu.csv bochs.csv
}
