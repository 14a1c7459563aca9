/* Loops whose instructions are known, and one that gives every architectural event some work. */
#include "user/check/loops.h"

#include "user/helper/passthrough.h"

/* Knuth's, for MMIX. */
#define RANDOM_MULTIPLIER UINT64_C(6364136223846793005)
#define RANDOM_INCREMENT  UINT64_C(1442695040888963407)

static volatile uint64_t word;

void loop_plain(uint64_t turns)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "memory");
}

void loop_syscalls(uint64_t turns)
{
    __asm__ volatile("1: mov %1, %%eax; mov %2, %%edi; syscall; dec %0; jnz 1b"
                     : "+r"(turns)
                     : "i"(PASSTHROUGH_SYSCALL), "i"(PASSTHROUGH_DESCRIBE)
                     : "rax", "rdi", "rcx", "r11", "memory");
}

void loop_loads(uint64_t turns)
{
    __asm__ volatile("1: mov %1, %%rax; dec %0; jnz 1b" : "+r"(turns) : "m"(word) : "rax");
}

void loop_erratic(uint64_t turns)
{
    for (uint64_t random = 0; turns; turns--) {
        random = random * RANDOM_MULTIPLIER + RANDOM_INCREMENT;
        __asm__ volatile("clflush %1; mfence; mov %1, %%rax; test %0, %0; js 1f; nop; 1:"
                         :
                         : "r"(random), "m"(word)
                         : "rax");
    }
}
