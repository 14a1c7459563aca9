/* Looks for traces of a translator. What it prints must be what it prints under Linux. */
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define PAGE_BYTES  4096L
#define FLAGS_SHOWN 0xdd5
#define TRAP_FLAG   0x100
#define AREA        ((uint8_t *)0x500000000) /* beyond a 32-bit distance */
#define STACK       (AREA + 3 * PAGE_BYTES)  /* its top, with a page below and a hole below that */

/* Each piece runs with known registers and ends with a signal, whose context is printed. */
#define PIECE(name, code)                                                                          \
    __asm__(".pushsection .rodata; " #name ": " code "; ud2; " #name "_end: .popsection");         \
    extern const uint8_t name[], name##_end[]

#define HOLE "0x1100(%rip)"

PIECE(flags_at_a_fault, "1: stc; std; mov " HOLE ", %rax; cmp %rax, %rbx; jne 1b");
PIECE(fault_in_compare, "1: mov $-1, %al; adc $1, %al; cmpb $0, " HOLE "; jne 1b");
PIECE(fault_with_r11, "add $5, %r11; xchg %r11, %rdi; add " HOLE ", %r11");
PIECE(fault_with_r10, "lea 1(%r11), %r10; vaddps " HOLE ", %xmm6, %xmm7");
PIECE(bad_call_operand, "lea " HOLE ", %r11; call *8(%r11)");
PIECE(bad_jump_operand, "jmp *" HOLE);
PIECE(call_on_full_stack, "sub $4096, %rsp; call 1f; 1: nop");
PIECE(indirect_on_full_stack, "lea 1f(%rip), %r11; sub $4096, %rsp; call *%r11; 1: nop");
PIECE(return_on_empty_stack, "ret");
PIECE(jump_into_a_hole, "lea " HOLE ", %rcx; call *%rcx");
PIECE(jump_into_data, "push %rcx; jmp *%rsp");
PIECE(return_through_code,
      "lea 1f(%rip), %rsp; ret; 1: .quad 0x500000010; .org return_through_code + 16");
PIECE(divide_by_zero, "xor %ecx, %ecx; add %rbx, %r11; div %rcx");
PIECE(rep_into_a_hole, "lea -9(%rsp), %rdi; mov $20, %ecx; rep stosb");
PIECE(flags_over_exchanges, "sub %ebx, %eax; lock cmpxchg16b -16(%rsp); pushf; pop %rsi;"
                            "add %ebx, %ecx; cmpxchg8b -16(%rsp)");
PIECE(breakpoint, "nop; int3");
PIECE(red_zone, "mov %rax, -16(%rsp); mov $3, %r12d; 1: call 2f; lea 3f(%rip), %rdx; jmp *%rdx;"
                "2: ret; 3: dec %r12d; jnz 1b; mov -8(%rsp), %rbx; mov -16(%rsp), %rcx;"
                "mov -24(%rsp), %rdx");
PIECE(flags_over_branches, "mov $3, %ecx; mov $127, %al; add $1, %al; 1: call 2f; loop 1b; ud2;"
                           "2: lea 3f(%rip), %rdx; call *%rdx; ret; 3: ret");
PIECE(own_addresses,
      "lea 1f(%rip), %rax; lea 1f(%rip), %ebx; lea 1f(%rip), %dx; call 1f; 1: pop %rsi;"
      "mov 1b(%rip), %edi; push 1b(%rip); pop %r11");
PIECE(popped_flags, "push $0xcd5; popf; pushf; pop %rax; push $0x200001; popf; pushf; pop %rbx; "
                    "push $0x80; popf; popf");
PIECE(system_call, "mov $9999, %eax; stc; syscall");
PIECE(alignment_flag, "pushf; orl $0x40000, (%rsp); popf; mov $7, %eax; call 1f; 1: pop %rdx; "
                      "pushf; mov (%rsp), %rbx; andl $0xffff, (%rsp); popf");
PIECE(trap_flag, "pushf; orl $0x100, (%rsp); popf; call 1f; 1: nop");

static sigjmp_buf back;
static volatile int traps_left;

static void print_context(int signal, siginfo_t *info, void *data)
{
    const greg_t *registers = ((ucontext_t *)data)->uc_mcontext.gregs;

    printf("  signal %d at %llx, address %p, flags %llx:", signal, registers[REG_RIP],
           signal == SIGSEGV ? info->si_addr : NULL, registers[REG_EFL] & FLAGS_SHOWN);
    for (int i = REG_R8; i <= REG_RSP; i++)
        printf(" %llx", registers[i]);
    putchar('\n');
    if (!(registers[REG_EFL] & TRAP_FLAG && traps_left--))
        siglongjmp(back, 1);
}

static void *map(void *where, int access, int flags, int file)
{
    return mmap(where, PAGE_BYTES, access, flags | MAP_FIXED | (file < 0 ? MAP_ANONYMOUS : 0), file,
                0);
}

static void try_piece(const char *name, const uint8_t *start, const uint8_t *end, int access)
{
    puts(name);
    memcpy(map(AREA, PROT_WRITE, MAP_PRIVATE, -1), start, end - start);
    mprotect(AREA, PAGE_BYTES, access);
    memset(map(STACK - PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE, -1), 0x5a, PAGE_BYTES);
    traps_left = 1;
    if (!sigsetjmp(back, 1))
        __asm__ volatile(
            "mov %1, %%rsp; mov %0, %%r15; .set n, 0;"
            ".irp r, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14;"
            ".set n, n + 0x101; mov $n, %%\\r; .endr; cmp %%eax, %%eax; jmp *%%r15"
            :
            : "a"(AREA), "b"(STACK)
            : "memory");
}

static int call(const uint8_t *code)
{
    return ((int (*)(void))code)();
}

static void write_return(uint8_t *code, int value)
{
    code[0] = 0xb8; /* mov eax, value; ret */
    memcpy(code + 1, &value, sizeof(value));
    code[5] = 0xc3;
}

/* A caller in one page, whose callee lies across the end of the next. */
static void change_code(const char *how, uint8_t *alias, int access)
{
    static const uint8_t caller[] = { 0xe8, 0xf9, 0x1f, 0, 0, 0xc3 };
    uint8_t *last_page = AREA + 2 * PAGE_BYTES;
    int sum = 0;

    memcpy(alias, caller, sizeof(caller));
    write_return(alias + 2 * PAGE_BYTES - 2, 0);
    mprotect(AREA, 3 * PAGE_BYTES, access);
    for (int round = 1; round <= 100; round++) {
        if (alias == AREA && !(access & PROT_WRITE))
            mprotect(last_page, PAGE_BYTES, PROT_READ | PROT_WRITE);
        alias[2 * PAGE_BYTES] = round;
        if (alias == AREA && !(access & PROT_WRITE))
            mprotect(last_page, PAGE_BYTES, access);
        sum += call(AREA) + call(AREA);
    }
    printf("code changed %s: %d\n", how, sum);
}

static void change_code_in_each_way(void)
{
    const int rw = PROT_READ | PROT_WRITE, rx = PROT_READ | PROT_EXEC;
    const int own = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    int file = memfd_create("code", 0), pipes[2];
    uint8_t code[6];

    change_code("in place", mmap(AREA, 3 * PAGE_BYTES, rw, own, -1, 0), rw | rx);
    change_code("between protections", mmap(AREA, 3 * PAGE_BYTES, rw, own, -1, 0), rx);
    if (ftruncate(file, 3 * PAGE_BYTES) != 0 || pipe(pipes) != 0 ||
        mmap(AREA, 3 * PAGE_BYTES, rx, MAP_SHARED | MAP_FIXED, file, 0) != AREA)
        return;
    change_code("by another address", mmap(NULL, 3 * PAGE_BYTES, rw, MAP_SHARED, file, 0), rx);
    map(AREA, rw | rx, MAP_PRIVATE, -1);
    for (int value = 1; value <= 2; value++) {
        write_return(code, value);
        if (write(pipes[1], code, sizeof(code)) > 0 && read(pipes[0], AREA, sizeof(code)) > 0)
            printf("code changed by the kernel: %d\n", call(AREA));
    }
}

int main(void)
{
    static char own_stack[1 << 16];
    const struct sigaction action = { .sa_sigaction = print_context,
                                      .sa_flags = SA_SIGINFO | SA_ONSTACK };

    sigaltstack(&(stack_t){ .ss_sp = own_stack, .ss_size = sizeof(own_stack) }, NULL);
    for (int signal = SIGILL; signal <= SIGSEGV; signal++)
        sigaction(signal, &action, NULL);
#define TRY(name)                                                                                  \
    try_piece(#name, name, name##_end, PROT_READ | PROT_EXEC);                                     \
    try_piece(#name ", writable", name, name##_end, PROT_READ | PROT_WRITE | PROT_EXEC)
    TRY(flags_at_a_fault);
    TRY(fault_in_compare);
    TRY(fault_with_r11);
    TRY(fault_with_r10);
    TRY(bad_call_operand);
    TRY(bad_jump_operand);
    TRY(call_on_full_stack);
    TRY(indirect_on_full_stack);
    TRY(return_on_empty_stack);
    TRY(jump_into_a_hole);
    TRY(jump_into_data);
    TRY(return_through_code);
    TRY(divide_by_zero);
    TRY(rep_into_a_hole);
    TRY(flags_over_exchanges);
    TRY(breakpoint);
    TRY(red_zone);
    TRY(flags_over_branches);
    TRY(own_addresses);
    TRY(popped_flags);
    TRY(system_call);
    TRY(alignment_flag);
    TRY(trap_flag);
    change_code_in_each_way();
    return 0;
}
