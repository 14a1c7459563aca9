; Puts a handled fault, a timer's signal and a sample at every position of each kind of block that
; the translator writes. It prints a hash of the states that its handlers were shown.
;
; What it must count is added up while it is assembled, into the symbols `instructions`, `branches`
; and `conditionals`. It exits with 0 only if the signals came before every instruction of a block.
        bits    64
        default rel
        global  _start, instructions, branches, conditionals

%define LINES         4
%define TURNS         3                 ; so that each block is also reached once it is linked
%define DELAY_NS      1500              ; far enough that the translator starts at full speed
%define SAMPLE_PERIOD 601               ; likewise; and a prime, so samples go round any loop
%define SIGSEGV       11
%define SIGALRM       14
%define CONTEXT_R11   64                ; offsets in a ucontext_t
%define CONTEXT_RBX   128
%define CONTEXT_RAX   144
%define CONTEXT_RCX   152
%define CONTEXT_RIP   168
%define CONTEXT_FLAGS 176
%define HANDLER_INSTRUCTIONS 17         ; with its way back; one is a branch

%assign insns 0
%assign jumps 0
%assign conds 0

%macro tally 3                          ; instructions, branches, conditional branches
%assign insns insns + (%1)
%assign jumps jumps + (%2)
%assign conds conds + (%3)
%endmacro

%macro once 1-*                         ; lines that run once, and are no branches
        tally   %0, 0, 0
%rep %0
        %1
%rotate 1
%endrep
%endmacro

; Two instructions. The first faults until the handler has set RBX, and the second clears RBX again.
%macro fault 1
%if %1 == 0
        mov     al, [rbx]
%elif %1 == 1
        cmp     [rbx], al               ; which the translator may run twice
%else
        add     r11, [rbx]              ; while R11 does not hold the budget
%endif
        mov     ebx, 0
%endmacro

; The four lines of the block under test, with a fault before one of them, after the last or nowhere.
%macro lines 2                          ; the fault's position and kind
%assign i 0
%rep LINES + 1
%if i == %1
        fault   %2
%endif
%if i < LINES
        LINE_%[i]
%endif
%assign i i + 1
%endrep
%endmacro

; The lines as a loop, which looks at the budget; as a function; and as a block that does neither.
%macro faulting 2                       ; as for `lines`
        once    {mov ecx, TURNS}
%%turn: lines   %1, %2
        dec     ecx
        jnz     %%turn
        once    {mov ecx, TURNS}
%%call: call    %%function
        jmp     %%ahead
%%function:
        lines   %1, %2
        ret
%%ahead:
        lines   %1, %2
        jmp     %%on
%%on:   dec     ecx
        jnz     %%call
        tally   TURNS * (3 * (LINES + 2 + HANDLER_INSTRUCTIONS) + 8), TURNS * (3 + 6), TURNS * 2
%endmacro

; The lines as a loop of that many turns, which is a function so that it is translated only once.
%macro spin 3                           ; the function, its loop's length, turns
        once    {mov ecx, %3}
        call    %1
        tally   2 + (%2) * (%3), 2 + (%3), %3
%endmacro

%macro block LINES
%define LINE_0 %1
%define LINE_1 %2
%define LINE_2 %3
%define LINE_3 %4
%assign position 0
%rep LINES + 1
%assign kind 0
%rep 3
        faulting position, kind
%assign kind kind + 1
%endrep
%assign position position + 1
%endrep

        jmp     %%timed
        tally   1, 1, 0
%%loop: lines   -1, 0
        dec     ecx
        jnz     %%loop
        ret
%%timed:
%assign length LINES + 2
        once    {mov qword [seen], 0}
%assign position 0
%rep length
        once    {mov qword [delay + 24], DELAY_NS + position}, {mov eax, 223}, \
                {mov edi, [timer]}, {mov esi, 0}, {lea rdx, [delay]}, {mov r10d, 0}, syscall
        spin    %%loop, length, 2 * DELAY_NS / length
        tally   HANDLER_INSTRUCTIONS, 1, 0
%assign position position + 1
%endrep
        once    {popcnt rax, [seen]}, {sub eax, length}, {or r15d, eax}, {mov ebx, 0}
        spin    %%loop, length, SAMPLE_PERIOD + 1
%endmacro

; They differ in where the translator can add their cost: at the start, or before an instruction that
; sets all the flags.
%macro blocks 0
        block   {lea eax, [rax + 1]}, nop, cmc, {adc eax, 1}
        block   {add eax, 77}, {lea edx, [rax + 1]}, cmc, nop
        block   cmc, {adc eax, 3}, {sub eax, 99}, {adc eax, 5}
        block   cmc, {adc eax, 3}, nop, {cmp eax, edx}
        block   {adc eax, 3}, {cmp [data], eax}, {adc eax, 5}, nop
        block   {lea r11, [r11 + rax]}, {mov [data], r11}, {add r11, 9}, {mov eax, r11d}
%endmacro

%macro handle 1
        once    {mov eax, 13}, {mov edi, %1}, {lea rsi, [action]}, {mov edx, 0}, {mov r10d, 8}, syscall
%endmacro

        section .text
_start: handle  SIGSEGV
        handle  SIGALRM
        once    {mov eax, 222}, {mov edi, 1}, {mov esi, 0}, {lea rdx, [timer]}, syscall
        blocks
        call    changeable
        tally   2, 2, 0
        once    {mov eax, 1}, {mov edi, 1}, {lea rsi, [hash]}, {mov edx, 8}, syscall
        once    {mov eax, 231}, {mov edi, r15d}, syscall

handler:
        mov     qword [rdx + CONTEXT_RBX], data
        mov     rax, [rdx + CONTEXT_RIP]
        mov     rcx, [seen]
        bts     rcx, rax                ; a loop is shorter than 64 bytes
        mov     [seen], rcx
        mov     ecx, [rdx + CONTEXT_FLAGS]
        and     ecx, 0x8d5
        add     rax, [hash]
        add     rax, [rdx + CONTEXT_RAX]
        add     rcx, [rdx + CONTEXT_R11]
        lea     rax, [rcx + rax * 2]
        ror     rax, 7
        add     rax, [rdx + CONTEXT_RCX]
        mov     [hash], rax
        ret
back:   mov     eax, 15
        syscall

        section .code progbits alloc exec write align=4096
changeable:                             ; its blocks compare their bytes, and end at each store
        blocks
        ret

instructions    equ     insns
branches        equ     jumps
conditionals    equ     conds

        section .data align=4096
action: dq      handler, 0x04000000, back, 0
delay:  dq      0, 0, 0, 0
timer:  dq      0
seen:   dq      0
hash:   dq      0
data:   dq      0
