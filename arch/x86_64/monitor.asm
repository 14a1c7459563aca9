; All that stays in ring 0 under a software hypervisor; see soft_hypervisor.c. Each instruction there
; costs as much as a thousand in ring 3. A system call takes eight, so registers are saved and
; loaded in ring 3.
%include "asm_offsets.inc"
%include "arch/x86_64/traps.inc"
bits 64
default rel

global monitor_kernel_entries, monitor_program_entries, monitor_run_program, monitor_program_stopped
global monitor_to_program, monitor_enter_ring_0, monitor_leave_ring_0
extern trap_from_kernel

; Changes the trap's frame, whose RIP is at RSP, and returns.
%macro go_on_with 2
    mov     qword [rsp + REGISTERS_CS - REGISTERS_RIP], %1
    mov     qword [rsp + REGISTERS_SS - REGISTERS_RIP], %2
    iretq
%endmacro

section .text

; Traps of a program's. They push into percpu.registers, as on any machine.
align MONITOR_ENTRY_BYTES
monitor_program_entries:
%assign vector 0
%rep VECTOR_COUNT
    %if vector == VECTOR_NMI
        iretq ; there is no PMU, so none is ours
    %elif vector == VECTOR_PAGE_FAULT
        ; A system call comes this way. monitor_run_program has stored this vector in advance.
    to_kernel:
        xchg    rax, [rsp + MONITOR_RAX - REGISTERS_ERROR]
        mov     cr3, rax
        add     rsp, MONITOR_TO_KERNEL - REGISTERS_ERROR
        iretq
    %else
        push_missing_error vector
        mov     qword [rsp + REGISTERS_VECTOR - REGISTERS_ERROR], vector
        jmp     to_kernel
    %endif
    %assign vector vector + 1
    times monitor_program_entries + vector * MONITOR_ENTRY_BYTES - $ int3
%endrep

; Traps of the kernel's.
monitor_kernel_entries:
%assign vector 0
%rep VECTOR_COUNT
    %if vector == VECTOR_NMI
        iretq
    %elif vector == VECTOR_PROTECTION
        jmp     protection_fault
    %elif vector == VECTOR_DEBUG
        jmp     stepped
    %else
        push_missing_error vector
        push    vector
        jmp     trap_from_kernel
    %endif
    %assign vector vector + 1
    times monitor_kernel_entries + vector * MONITOR_ENTRY_BYTES - $ int3
%endrep

; The kernel's breakpoint, from monitor_run_program. In: RAX the program's space. The other
; registers are the program's.
monitor_to_program:
    mov     cr3, rax
    sub     rsp, PERCPU_DEBUG_STACK_TOP - REGISTERS_BYTES ; from the trap's frame to the program's
    mov     rax, [rsp + REGISTERS_RAX - REGISTERS_RIP]
    iretq

; In ring 3 this is a privileged instruction. It runs again in ring 0, for one step.
protection_fault:
    test    byte [rsp + REGISTERS_CS - REGISTERS_ERROR], SELECTOR_RPL_MASK
    jz      .in_ring_0
    add     rsp, REGISTERS_RIP - REGISTERS_ERROR
    cmp     qword [rsp], monitor_enter_ring_0
    je      .stay
    or      qword [rsp + REGISTERS_RFLAGS - REGISTERS_RIP], RFLAGS_TRAP
.stay:
    go_on_with SELECTOR_KERNEL_CODE, SELECTOR_KERNEL_DATA
.in_ring_0:
    push    VECTOR_PROTECTION
    jmp     trap_from_kernel

stepped:
    and     qword [rsp + REGISTERS_RFLAGS - REGISTERS_RIP], ~RFLAGS_TRAP
    go_on_with SELECTOR_USER_CODE, SELECTOR_USER_DATA

monitor_leave_ring_0:
    pop     rax
    mov     rcx, rsp
    push_all SELECTOR_USER_DATA, rcx, RFLAGS_RESET, SELECTOR_USER_CODE, rax
    iretq

; The rest starts in ring 3.

monitor_enter_ring_0:
    cli
    ret

; trap_enter_user continues here. In: RDI the per-CPU area.
monitor_run_program:
    mov     rax, [rdi + MONITOR_KERNEL_SPACE]
    mov     [rdi + MONITOR_RAX], rax
    mov     qword [rdi + REGISTERS_VECTOR], VECTOR_PAGE_FAULT
    mov     rsp, rdi
    pop_all GENERAL
    mov     rax, [rsp + MONITOR_PROGRAM_SPACE - REGISTERS_VECTOR]
    int3

; In: RSP points at the vector in percpu.registers. Returns from trap_enter_user.
monitor_program_stopped:
    mov     rax, [rsp + MONITOR_RAX - REGISTERS_VECTOR]
    push_all GENERAL
    mov     rax, [rsp + REGISTERS_VECTOR]
    mov     rsp, [rsp + PERCPU_KERNEL_RSP]
    ret
