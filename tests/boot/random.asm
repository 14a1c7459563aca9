; A random program, chosen by -DSEED=N, of instructions that emulators and steppers get wrong and of
; ordinary ones. Each piece states its own instructions and branches; the sums are the symbols
; `instructions` and `branches`. RBX points at data, and R15 counts the rounds.
        bits    64
        default rel
        global  _start, instructions, branches

%define PIECES  150
%define ROUNDS  4
%assign state   SEED * 2654435761 + 1
%assign insns   0
%assign jumps   0

%macro choose 1                         ; sets `choice` to a number below %1
%assign state   (state * 1103515245 + 12345) & 0x7fffffff
%assign choice  (state >> 8) % %1
%endmacro

%macro piece 2-*                        ; instructions, branches, lines
%assign insns   insns + (%1)
%assign jumps   jumps + (%2)
%rotate 2
%rep %0 - 2
        %1
%rotate 1
%endrep
%endmacro

%macro random_piece 0
        choose  9
%assign n choice + 1
        choose  34
%if choice == 0
        piece   n, 0, {times n add rax, rdx}
%elif choice == 1
        piece   n, 0, {times n pause}
%elif choice == 2
        piece   2, 0, pushfq, popfq
%elif choice == 3
        piece   2, 0, {o16 pushf}, {o16 popf}
%elif choice == 4
        piece   5, 1, {mov eax, cs}, {push rax}, {lea rax, [%%on]}, {push rax}, retfq, %%on:
%elif choice == 5
        piece   10, 0, {mov rdx, rsp}, {mov eax, ss}, {push rax}, {push rdx}, pushfq, \
                {mov eax, cs}, {push rax}, {lea rax, [%%on]}, {push rax}, iretq, %%on:
%elif choice == 6
        piece   3, 1, {mov dword [rbx], %%on}, {mov [rbx + 4], cs}, {jmp dword far [rbx]}, %%on:
%elif choice == 7
        piece   3, 2, {jmp short %%in}, ud2, %%in:, {lea rax, [%%on]}, {jmp rax}, int3, %%on:
%elif choice == 8
        piece   3, 0, {mov rdi, rbx}, {mov ecx, n - 1}, {rep stosq}
%elif choice == 9
        piece   4, 0, {mov rsi, rbx}, {lea rdi, [rbx + 512]}, {mov ecx, n}, {rep movsb}
%elif choice == 10
        piece   4, 0, {mov rsi, rbx}, {mov rdi, rbx}, {mov ecx, n}, {repe cmpsb}
%elif choice == 11
        piece   5, 0, {lea rdi, [rbx + 64]}, {mov ecx, n}, std, {repne scasb}, cld
%elif choice == 12
        piece   4, 0, {push rbx}, {mov eax, n}, cpuid, {pop rbx}
%elif choice == 13
        piece   2, 0, {mov eax, 39}, syscall
%elif choice == 14
        piece   2, 0, rdtsc, rdtscp
%elif choice == 15
        piece   1 + n, n, {mov ecx, n}, %%in:, {loop %%in}
%elif choice == 16
        piece   2, 1, {xor ecx, ecx}, {jrcxz %%on}, ud2, %%on:
%elif choice == 17
        piece   3, 3, {call %%in}, {jmp %%on}, %%in:, {rep ret}, %%on:
%elif choice == 18
        piece   5, 3, {push rax}, {lea rax, [%%in]}, {call rax}, {jmp %%on}, %%in:, {ret 8}, %%on:
%elif choice == 19
        piece   1 + 2 * n, n, {mov ecx, n}, %%in:, {dec ecx}, {jnz %%in}
%elif choice == 20
        piece   2, 0, {lock xadd [rbx + 63], eax}, {xchg [rbx], rdx}
%elif choice == 21                      ; these keep the carry flag
        piece   8, 2, {mov eax, n}, {sub eax, 10}, {lock cmpxchg16b [rbx]}, {jc %%in}, ud2, %%in:, \
                {mov eax, n}, {add eax, 10}, {cmpxchg8b [rbx]}, {jnc %%on}, ud2, %%on:
%elif choice == 22
        piece   4, 0, {clflush [rbx + 64 * n]}, mfence, lfence, sfence
%elif choice == 23
        piece   2, 0, {enter 16, n - 1}, leave
%elif choice == 24
        piece   4, 0, fninit, fld1, fwait, {fstp qword [rbx]}
%elif choice == 25
        piece   2, 0, {fxsave [rbx + 1024]}, {fxrstor [rbx + 1024]}
%elif choice == 26
        piece   3, 0, {movdqu xmm0, [rbx + n]}, {paddq xmm0, xmm0}, {movdqu [rbx + 61], xmm0}
%elif choice == 27
        piece   3, 0, {movq mm0, rax}, {paddb mm0, mm0}, emms
%elif choice == 28
        piece   2, 0, {mov byte [%%in + 1], r15b}, %%in:, {mov al, 0}
%elif choice == 29
        piece   3, 0, {mov eax, ss}, {mov ss, eax}, nop
%elif choice == 30
        piece   2, 0, {mov eax, ds}, {mov ds, eax}
%elif choice == 31
        piece   3, 0, {stmxcsr [rbx]}, {ldmxcsr [rbx]}, {prefetcht0 [rbx]}
%elif choice == 32                      ; an instruction across a page boundary
        piece   3, 1, {jmp %%on}, {align 4096}, {times 4096 - n int3}, %%on:, nop, {mov rax, -1 << 40}
%else
        piece   3, 0, {xor edx, edx}, {mov ecx, n}, {div rcx}
%endif
%endmacro

        section .code progbits alloc exec write align=4096
_start: lea     rbx, [data]
        lea     rbp, [rsp - 256]
        mov     r15d, ROUNDS
round:
%rep PIECES
        random_piece
%endrep
        piece   2, 1, {dec r15d}, {jnz round}
        mov     eax, 231
        xor     edi, edi
        syscall

instructions    equ     3 + ROUNDS * insns + 3
branches        equ     ROUNDS * jumps

        section .bss
        alignb  64
data:   resb    2048
