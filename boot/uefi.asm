; The way in from a boot loader that leaves UEFI's boot services running, and the way back to them.
; The firmware is always called as it was left: on its own page tables, descriptor tables and stack,
; with interrupts on. UEFI 2.10, 2.3.4. Its page tables map the image only at its physical address,
; so this code runs there.
%include "asm_offsets.inc"

global uefi_entry, uefi_call, uefi_copy
extern boot_entry, boot_page_table, boot_kernel_paddr

default rel

SELECTOR_CODE_32   equ 0x08
SELECTOR_DATA      equ 0x18
DESCRIPTOR_CODE_32 equ 0x00cf9b000000ffff
DESCRIPTOR_DATA    equ 0x00cf93000000ffff
CR0_PG_BIT         equ 31
CR4_LA57           equ 1 << 12
SHADOW_BYTES       equ 32 ; a callee's, above its return address
ARGUMENT_COUNT     equ 5

struc state
    .rsp:  resq 1
    .cr0:  resq 1
    .cr3:  resq 1
    .cr4:  resq 1
    .gdtr: resb 10
    .idtr: resb 10
    .cs:   resw 1
    .ss:   resw 1
endstruc

; Clobbers: RAX.
%macro save_state 1
    mov     [%1 + state.rsp], rsp
    mov     rax, cr0
    mov     [%1 + state.cr0], rax
    mov     rax, cr3
    mov     [%1 + state.cr3], rax
    mov     rax, cr4
    mov     [%1 + state.cr4], rax
    sgdt    [%1 + state.gdtr]
    sidt    [%1 + state.idtr]
    mov     [%1 + state.cs], cs
    mov     [%1 + state.ss], ss
%endmacro

section .text
bits 64

; In: EAX the loader's magic, EBX its information. Goes on as a 32-bit boot does.
uefi_entry:
    cli
    mov     esi, eax
    save_state firmware
    fxsave  [firmware_vectors]
    lea     rdi, [.unpaged]
    jmp     leave_long_mode
bits 32
.unpaged:
    mov     eax, esi
    jmp     boot_entry
bits 64

; Goes on at EDI in protected mode, with paging off and a small stack. Clobbers: RAX, and the upper
; half of every register.
leave_long_mode:
    lea     rsp, [small_stack.top]
    lea     rax, [gdt]
    push    rax
    push    word gdt.end - gdt - 1
    lgdt    [rsp]
    lea     rsp, [small_stack.top]
    mov     eax, SELECTOR_DATA
    mov     ss, eax
    mov     ds, eax
    mov     es, eax
    lea     rax, [.compatible]
    push    SELECTOR_CODE_32
    push    rax
    retfq
bits 32
.compatible:
    mov     eax, cr0
    btr     eax, CR0_PG_BIT
    mov     cr0, eax
    jmp     edi
bits 64

; Loads the state at EBX, and goes on at EBP. Firmware may use five levels of page tables, and their
; number can change only while paging is off. Its top table may lie above 4 GiB, so paging starts
; again on one of ours.
load_state:
    lea     rsi, [boot_page_table]
    test    dword [rbx + state.cr4], CR4_LA57
    jz      .have_table
    or      rsi, PAGE_PRESENT | PAGE_WRITABLE
    mov     [fifth_level], rsi
    lea     rsi, [fifth_level]
.have_table:
    lea     rdx, [.paged]
    lea     rdi, [.unpaged]
    jmp     leave_long_mode
bits 32
.unpaged:
    mov     eax, [ebx + state.cr4]
    mov     cr4, eax
    mov     cr3, esi
    mov     eax, [ebx + state.cr0]
    mov     cr0, eax
    push    SELECTOR_KERNEL_CODE
    push    edx
    retf
bits 64
.paged:
    mov     ebx, ebx
    mov     ebp, ebp
    mov     rax, [rbx + state.cr3]
    mov     cr3, rax
    lgdt    [rbx + state.gdtr]
    lidt    [rbx + state.idtr]
    movzx   eax, word [rbx + state.ss]
    mov     ss, eax
    mov     ds, eax
    mov     es, eax
    mov     rsp, [rbx + state.rsp]
    movzx   eax, word [rbx + state.cs]
    push    rax
    push    rbp
    retfq

; uint64_t uefi_call(uint64_t function, const uint64_t arguments[ARGUMENT_COUNT]);
uefi_call:
    push    rbx
    push    rbp
    push    r12
    push    r13
    push    r14
    push    r15
    mov     [function], rdi
    lea     rdi, [arguments]
    mov     ecx, ARGUMENT_COUNT
    rep movsq
    save_state kernel
    fxrstor [firmware_vectors] ; a program may have unmasked exceptions
    mov     rax, [boot_kernel_paddr]
    add     rax, .physical - KERNEL_VADDR
    jmp     rax
.physical:
    lea     rbx, [firmware]
    lea     rbp, [.in_firmware]
    jmp     load_state
.in_firmware:
    and     rsp, -16
    sub     rsp, SHADOW_BYTES + 16
    mov     rcx, [arguments]
    mov     rdx, [arguments + 8]
    mov     r8, [arguments + 16]
    mov     r9, [arguments + 24]
    mov     rax, [arguments + 32]
    mov     [rsp + SHADOW_BYTES], rax
    sti
    call    [function]
    cli
    mov     [result], rax
    lea     rbx, [kernel]
    lea     rbp, [.in_kernel]
    jmp     load_state
.in_kernel:
    mov     rax, [result]
    pop     r15
    pop     r14
    pop     r13
    pop     r12
    pop     rbp
    pop     rbx
    ret

; A function for uefi_call(), with memcpy's arguments: the firmware's structures may lie where only
; its own page tables reach.
uefi_copy:
    mov     rdi, rcx
    mov     rsi, rdx
    mov     rcx, r8
    rep movsb
    ret

align 8, db 0
gdt:
    dq 0, DESCRIPTOR_CODE_32, DESCRIPTOR_KERNEL_CODE, DESCRIPTOR_DATA
.end:

section .bss align=PAGE_BYTES
fifth_level:      resb PAGE_BYTES
firmware_vectors: resb 512
firmware:         resb state_size
kernel:           resb state_size
function:         resq 1
arguments:        resq ARGUMENT_COUNT
result:           resq 1
small_stack:      resq 4
.top:
