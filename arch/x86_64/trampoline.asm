; Where another core starts, in real mode, once this has been copied to a page below 1 MiB.
%include "asm_offsets.inc"

global trampoline_start, trampoline_end
extern cores_main, cores_starting_rsp

%define AT(label) (label - trampoline_start)

section .rodata align=8
bits 16
; The kernel's page table's address is written at the end of the copy.
trampoline_start:
    cli
    cld
    mov     bx, cs
    mov     ds, bx
    movzx   ebx, bx
    shl     ebx, 4
    lea     eax, [ebx + AT(gdt)]
    mov     [AT(gdt_pointer) + 2], eax
    lea     eax, [ebx + AT(long_mode)]
    mov     [AT(far_pointer)], eax
    o32 lgdt [AT(gdt_pointer)]
    mov     eax, CR4_PAE
    mov     cr4, eax
    mov     eax, [AT(trampoline_end)]
    mov     cr3, eax
    mov     ecx, MSR_IA32_EFER
    rdmsr
    or      eax, EFER_LME
    wrmsr
    mov     eax, CR0_KERNEL
    mov     cr0, eax
    jmp     dword far [AT(far_pointer)]

bits 64
long_mode:
    mov     rsp, [abs cores_starting_rsp]
    mov     rax, cores_main
    call    rax

align 8, db 0
gdt:
    times SELECTOR_KERNEL_CODE db 0
    dq DESCRIPTOR_KERNEL_CODE
gdt_pointer:
    dw gdt_pointer - gdt - 1
    dd 0
far_pointer:
    dd 0
    dw SELECTOR_KERNEL_CODE
align 4, db 0
trampoline_end:
