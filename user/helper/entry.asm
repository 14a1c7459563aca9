; The user helper's table of entries (struct helper_entries), and its probes.
bits 64
extern helper_prepare, helper_calibrate

section .entries progbits alloc noexec nowrite align=8
    dq call_function, helper_prepare, helper_calibrate
    dq probe_loop, probe_rep, probe_rdpmc, probe_int3, probe_fault, probe_cpuid

section .text
call_function:
    call    rax
    syscall

align 16
probe_loop:
    dec     rdi
    jnz     probe_loop
    syscall

probe_rep:
    rep lodsb
    syscall

probe_rdpmc:
    rdpmc
    syscall

probe_int3:
    int3
    syscall

probe_fault:
    xor     eax, eax
    mov     al, [rax]

probe_cpuid:
    cpuid
    syscall
