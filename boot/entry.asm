; From the boot loader's 32-bit protected mode to kernel_main. The image may lie at any 2 MiB
; boundary below 4 GiB, so this code reaches everything through EBP, its physical address.
%include "asm_offsets.inc"

global boot_entry, pvh_entry, boot_page_table, boot_kernel_paddr
extern soft_hypervisor_move_kernel
extern kernel_main, percpu_areas, load_paddr, load_end_paddr, bss_end_paddr, entry_paddr, pvh_paddr
extern uefi_paddr

MULTIBOOT1_MAGIC     equ 0x1badb002
MULTIBOOT1_FLAGS     equ 0x00010003 ; aligned modules, a memory map, and the addresses below
MULTIBOOT2_MAGIC     equ 0xe85250d6
XEN_NOTE_ENTRY       equ 1
XEN_NOTE_PVH_ENTRY   equ 18
TAG_ADDRESS          equ 2
TAG_ENTRY            equ 3
TAG_CONSOLE          equ 4
TAG_FRAMEBUFFER      equ 5
TAG_ALIGN_MODULES    equ 6
TAG_BOOT_SERVICES    equ 7
TAG_UEFI_ENTRY       equ 9
TAG_RELOCATABLE      equ 10
OPTIONAL             equ 1
CONSOLE_VGA_TEXT     equ 2
PREFER_LOW           equ 1
CPUID_EXTENDED       equ 0x80000000
EXT_EDX_LONG_MODE    equ 1 << 29
TABLE                equ PAGE_PRESENT | PAGE_WRITABLE
PAGE_USER            equ 1 << 2
VGA_TEXT_PADDR       equ 0xb8000
VGA_GREY             equ 0x07
COM1                 equ 0x3f8
LINE_CONTROL         equ 3
LINE_STATUS          equ 5
STATUS_FIFO_EMPTY    equ 0x20
LOW_DIRECTORIES      equ 4 ; one for each GiB

; The offset of a label from the start of the image.
%define AT(label) (label - KERNEL_VADDR)
%define SLOT(vaddr, shift) (((vaddr >> shift) & 511) * 8)

%macro xen_note 2
    dd 4, 8, %1
    db "Xen", 0
    dq %2
%endmacro

; Xen's docs/misc/pvh.pandoc. Older Xens want the first note too.
section .note.Xen note alloc noexec nowrite align=4
    xen_note XEN_NOTE_ENTRY, pvh_paddr
    xen_note XEN_NOTE_PVH_ENTRY, pvh_paddr

section .boot progbits alloc exec nowrite align=8
bits 32
multiboot1:
    dd MULTIBOOT1_MAGIC, MULTIBOOT1_FLAGS, -(MULTIBOOT1_MAGIC + MULTIBOOT1_FLAGS)
    dd load_paddr, load_paddr, load_end_paddr, bss_end_paddr, entry_paddr

%macro tag 1-*
    align 8, db 0
    dw %1, OPTIONAL
    dd 4 + %0 * 4
    %rep %0 - 1
        %rotate 1
        dd %1
    %endrep
%endmacro

align 8, db 0
multiboot2:
    dd MULTIBOOT2_MAGIC, 0, .end - multiboot2, 0x100000000 - (MULTIBOOT2_MAGIC + .end - multiboot2)
    ; Without these two, GRUB would look for ELF's entry among the virtual addresses.
    tag TAG_ADDRESS, load_paddr + (multiboot2 - multiboot1), load_paddr, load_end_paddr, bss_end_paddr
    tag TAG_ENTRY, entry_paddr
    tag TAG_CONSOLE, CONSOLE_VGA_TEXT
    tag TAG_FRAMEBUFFER, 0, 0, 0
    tag TAG_ALIGN_MODULES
    tag TAG_BOOT_SERVICES
    tag TAG_UEFI_ENTRY, uefi_paddr
    tag TAG_RELOCATABLE, LARGE_PAGE_BYTES, 0xffffffff, LARGE_PAGE_BYTES, PREFER_LOW
    align 8, db 0
    dd 0, 8
.end:

; In: EBX the start information. A PVH loader never moves the image.
pvh_entry:
    mov     eax, BOOT_MAGIC_PVH
    mov     ebp, load_paddr
    jmp     boot_entry.located

; In: EAX the loader's magic, EBX its information. There is no stack yet, so the CALL that finds our
; address pushes into the information's second word, which we never read.
boot_entry:
    lea     esp, [ebx + 8]
    call    .here
.here:
    pop     ebp
    sub     ebp, .here - multiboot1
.located:
    cld
    mov     edi, eax
    mov     esi, ebx
    lea     esp, [ebp + AT(percpu_areas) + PERCPU_BYTES]
    mov     [ebp + AT(boot_kernel_paddr)], ebp

    mov     eax, CPUID_EXTENDED
    cpuid
    cmp     eax, CPUID_EXTENDED
    jbe     no_long_mode
    mov     eax, CPUID_EXTENDED + 1
    cpuid
    test    edx, EXT_EDX_LONG_MODE
    jz      no_long_mode

    ; The first 4 GiB, at 0 and at PHYSICAL_BASE_VADDR. Only the top table keeps ring 3 out.
    lea     ebx, [ebp + AT(low_directories)]
    mov     eax, TABLE | PAGE_USER | PAGE_LARGE
.next_page:
    mov     [ebx], eax
    add     ebx, 8
    add     eax, LARGE_PAGE_BYTES
    jnc     .next_page
%assign i 0
%rep LOW_DIRECTORIES
    lea     eax, [ebp + AT(low_directories) + i * PAGE_BYTES + (TABLE | PAGE_USER)]
    mov     [ebp + AT(low_pointers) + i * 8], eax
%assign i i + 1
%endrep
    lea     eax, [ebp + AT(low_pointers) + TABLE]
    mov     [ebp + AT(boot_page_table)], eax
    mov     [ebp + AT(boot_page_table) + SLOT(PHYSICAL_BASE_VADDR, 39)], eax

    ; The image, in one large page at KERNEL_VADDR.
    lea     eax, [ebp + (TABLE | PAGE_LARGE)]
    mov     [ebp + AT(image_directory)], eax
    lea     eax, [ebp + AT(image_directory) + TABLE]
    mov     [ebp + AT(image_pointers) + SLOT(KERNEL_VADDR, 30)], eax
    lea     eax, [ebp + AT(image_pointers) + TABLE]
    mov     [ebp + AT(boot_page_table) + SLOT(KERNEL_VADDR, 39)], eax

    mov     eax, CR4_PAE
    mov     cr4, eax
    lea     eax, [ebp + AT(boot_page_table)]
    mov     cr3, eax
    mov     ecx, MSR_IA32_EFER
    rdmsr
    or      eax, EFER_LME
    wrmsr
    lea     eax, [ebp + gdt - multiboot1]
    push    eax
    push    word gdt.end - gdt - 1
    lgdt    [esp]
    mov     eax, CR0_KERNEL
    mov     cr0, eax
    lea     eax, [ebp + long_mode - multiboot1]
    push    SELECTOR_KERNEL_CODE
    push    eax
    retf

; Says so on the screen and on COM1, at 115200 baud.
no_long_mode:
%macro uart_set 2
    mov     dx, COM1 + %1
    mov     al, %2
    out     dx, al
%endmacro
    uart_set LINE_CONTROL, 0x80
    uart_set 0, 1
    uart_set 1, 0
    uart_set LINE_CONTROL, 0x03
    lea     esi, [ebp + no_long_mode_text - multiboot1]
    mov     edi, VGA_TEXT_PADDR
    mov     ah, VGA_GREY
.next:
    mov     ecx, 100000
    mov     dx, COM1 + LINE_STATUS
.wait:
    in      al, dx
    test    al, STATUS_FIFO_EMPTY
    loopz   .wait
    lodsb
    mov     dx, COM1
    out     dx, al
    cmp     al, ' '
    jb      .unprintable
    stosw
.unprintable:
    cmp     byte [esi], 0
    jne     .next
.halt:
    hlt
    jmp     .halt

no_long_mode_text:
    db 13, 10, "Ringside needs a 64-bit CPU, and this one has no long mode.", 13, 10, 0

align 8, db 0
gdt:
    times SELECTOR_KERNEL_CODE db 0
    dq DESCRIPTOR_KERNEL_CODE
.end:

bits 64
long_mode:
    mov     ebx, edi
    mov     ebp, esi
    mov     rsp, percpu_areas + PERCPU_BYTES
    mov     rax, soft_hypervisor_move_kernel
    call    rax

    ; If the kernel has moved, the addresses in these instructions have changed with it.
    mov     edi, ebx
    mov     esi, ebp
    mov     rsp, percpu_areas + PERCPU_BYTES
    mov     rax, kernel_main
    call    rax

section .bss align=PAGE_BYTES
boot_page_table:   resb PAGE_BYTES
low_pointers:      resb PAGE_BYTES
low_directories:   resb PAGE_BYTES * LOW_DIRECTORIES
image_pointers:    resb PAGE_BYTES
image_directory:   resb PAGE_BYTES
boot_kernel_paddr: resq 1
