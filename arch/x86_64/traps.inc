; What traps.asm and monitor.asm share.

; Vectors for which the CPU pushes an error code.
ERROR_CODE_VECTORS equ 1 << 8 | 0x1f << 10 | 1 << 17 | 1 << 21 | 1 << 29 | 1 << 30

%macro push_all 1-*
    %rep %0
        push    %1
        %rotate 1
    %endrep
%endmacro

%macro pop_all 1-*
    %rep %0
        %rotate -1
        pop     %1
    %endrep
%endmacro

%define GENERAL rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15

; Gives every vector's frame the same shape.
%macro push_missing_error 1
    %if %1 >= 32 || !(ERROR_CODE_VECTORS >> %1 & 1)
        push    0
    %endif
%endmacro
