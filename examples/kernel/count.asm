; The least kernel that counts: it programs one counter, runs a loop and prints the count.
; docs/tour.md shows how to boot it on the emulated PMU.
bits 32
org 0x100000

IA32_PERFEVTSEL0      equ 0x186
IA32_PERF_GLOBAL_CTRL equ 0x38f
INSTRUCTIONS_RETIRED  equ 0xc0
IN_RING_0             equ 1 << 17
ENABLE                equ 1 << 22
SERIAL_PORT           equ 0x3f8
EXIT_PORT             equ 0xf4

MULTIBOOT_MAGIC     equ 0x1badb002
MULTIBOOT_ADDRESSES equ 1 << 16

header: dd MULTIBOOT_MAGIC, MULTIBOOT_ADDRESSES, -(MULTIBOOT_MAGIC + MULTIBOOT_ADDRESSES)
        dd header, header, 0, 0, start

start:  mov esp, header + 0x10000
        xor edx, edx
        mov ecx, IA32_PERFEVTSEL0
        mov eax, INSTRUCTIONS_RETIRED | IN_RING_0 | ENABLE
        wrmsr
        mov ecx, IA32_PERF_GLOBAL_CTRL
        mov eax, 1                      ; general counter 0
        wrmsr

        xor ecx, ecx
        mov ebx, 1000
        rdpmc
        mov esi, eax
.turn:  dec ebx
        jnz .turn
        rdpmc
        sub eax, esi

        call print_decimal
        mov al, 10
        out dx, al
        out EXIT_PORT, al
        hlt                             ; QEMU may take a moment to exit

; Prints EAX, and leaves the serial port in DX.
print_decimal:
        xor edx, edx
        mov ecx, 10
        div ecx
        push edx
        test eax, eax
        jz .digit
        call print_decimal
.digit: pop eax
        add al, '0'
        mov dx, SERIAL_PORT
        out dx, al
        ret
