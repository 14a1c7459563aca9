; Into ring 3 and back. A trap from ring 3 saves the registers in the per-CPU area and returns
; from trap_enter_user; one from ring 0 calls trap_in_kernel.
%include "asm_offsets.inc"
bits 64
default rel

global trap_enter_user, trap_from_kernel, arch_msr_read, arch_msr_write
global trap_entries, trap_syscall_entries
global trap_resume_start, trap_resume_end, trap_resume_abandon
global trap_msr_read, trap_msr_write, trap_msr_refused
extern percpu_areas, trap_in_kernel, monitor_run_program

%include "arch/x86_64/traps.inc"

%define SCRATCH rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11 ; what a C function may change
SCRATCH_BYTES equ 9 * 8

section .text
; In: RDI the per-CPU area. Out: RAX the vector that ended ring 3. Clobbers: all.
; Always by IRETQ: SYSRET faults in ring 0 on a bad address, and one way in keeps what the CPU adds
; to counts the same.
trap_enter_user:
    mov     [rdi + PERCPU_KERNEL_RSP], rsp
    cmp     qword [rdi + MONITOR_KERNEL_SPACE], 0
    jne     monitor_run_program
; An NMI between these two labels continues at trap_resume_abandon.
trap_resume_start:
    cmp     qword [rdi + PERCPU_EARLY_NMIS], 0
    jne     trap_resume_abandon
    mov     rsp, rdi
    pop_all GENERAL
    add     rsp, REGISTERS_RIP - REGISTERS_VECTOR
    iretq
trap_resume_end:

trap_resume_abandon:
    and     rsp, -PERCPU_BYTES
    mov     qword [rsp + REGISTERS_VECTOR], VECTOR_EARLY_NMI
    jmp     return_from_user

; In: RSP points at the vector in a struct user_registers.
trap_common:
    test    byte [rsp + REGISTERS_CS - REGISTERS_VECTOR], SELECTOR_RPL_MASK
    jz      trap_from_kernel
from_user:
    push_all GENERAL
return_from_user:
    mov     rax, [rsp + REGISTERS_VECTOR]
    mov     rsp, [rsp + PERCPU_KERNEL_RSP]
    push    RFLAGS_RESET ; the program may have set DF or AC
    popfq
    ret

trap_from_kernel:
    cmp     sp, REGISTERS_VECTOR ; the frame is in percpu.registers: a program in ring 0
    je      from_user
    push_all GENERAL
    mov     rdi, rsp
    cld
    call    trap_in_kernel
    pop_all GENERAL
    add     rsp, REGISTERS_RIP - REGISTERS_VECTOR
    iretq

; Offers an NMI from ring 3 to percpu.on_nmi, and goes straight back if that takes it.
%macro offer_nmi 0
    %assign %%below PERCPU_NMI_STACK_TOP - (REGISTERS_BYTES - REGISTERS_RIP) - SCRATCH_BYTES
    push_all SCRATCH
    mov     rdi, [rsp - %%below + PERCPU_NMI_ARGUMENT]
    mov     rsi, [rsp + SCRATCH_BYTES]
    cld
    call    [rsp - %%below + PERCPU_ON_NMI]
    test    al, al
    pop_all SCRATCH
    jz      %%declined
    iretq
%%declined:
%endmacro

; These arrive on a stack of their own. From ring 3, their frame is moved to percpu.registers.
; The arguments are the vector and the offset of that stack's top in the per-CPU area.
%macro own_stack_entry 2
    test    byte [rsp + REGISTERS_CS - REGISTERS_RIP], SELECTOR_RPL_MASK
    jz      %%kernel
    %if %1 == VECTOR_NMI
        offer_nmi
    %endif
    ; Copy RIP, CS, RFLAGS and RSP to the per-CPU area's registers, and point RSP there. POP works out
    ; its address after it has raised RSP.
    %rep 4 ; all but SS, which a program cannot change
        pop     qword [rsp - 8 - (%2 - REGISTERS_BYTES)]
    %endrep
    sub     rsp, %2 - 8 - REGISTERS_RIP
    push_all 0, %1
    jmp     from_user
%%kernel:
    push_all 0, %1
    jmp     trap_from_kernel
%endmacro

%assign vector 0
%rep VECTOR_COUNT
trap_entry_%+vector:
    %if vector == VECTOR_NMI
        own_stack_entry vector, PERCPU_NMI_STACK_TOP
    %elif vector == VECTOR_DEBUG
        own_stack_entry vector, PERCPU_DEBUG_STACK_TOP
    %else
        push_missing_error vector
        push    vector
        %if vector == VECTOR_DOUBLE_FAULT || vector == VECTOR_MACHINE_CHECK
            jmp     trap_from_kernel
        %else
            jmp     trap_common
        %endif
    %endif
%assign vector vector + 1
%endrep

; SYSCALL switches no stack, so each core has an entry that knows its per-CPU area.
%assign index 0
%rep PERCPU_COUNT
syscall_entry_%+index:
    mov     [percpu_areas + index * PERCPU_BYTES + REGISTERS_RSP], rsp
    lea     rsp, [percpu_areas + index * PERCPU_BYTES + REGISTERS_RSP]
    push_all r11, SELECTOR_USER_CODE, rcx, 0, VECTOR_SYSCALL
    jmp     from_user
%assign index index + 1
%endrep

; A fault at trap_msr_read or trap_msr_write continues at trap_msr_refused.
arch_msr_read:
    mov     ecx, edi
trap_msr_read:
    rdmsr
    mov     [rsi], eax
    mov     [rsi + 4], edx
    mov     eax, 1
    ret

arch_msr_write:
    mov     ecx, edi
    mov     eax, esi
    mov     rdx, rsi
    shr     rdx, 32
trap_msr_write:
    wrmsr
    mov     eax, 1
    ret

trap_msr_refused:
    xor     eax, eax
    ret

section .rodata align=8
trap_entries:
%assign vector 0
%rep VECTOR_COUNT
    dq trap_entry_%+vector
%assign vector vector + 1
%endrep

trap_syscall_entries:
%assign index 0
%rep PERCPU_COUNT
    dq syscall_entry_%+index
%assign index index + 1
%endrep
