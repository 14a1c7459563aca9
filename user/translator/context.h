/* The variables that the dispatcher shares with the code in the cache, and switch.asm's entries. */
#pragma once

#include "lib/x86/decode.h"
#include "user/translator/translator.h"

#define CONTROL ((struct translator_desk *)TRANSLATOR_DESK_VADDR)

/*
 * In the cache, R11 holds the budget, from which each block takes its instructions and its branch.
 * It goes negative when the instructions that the dispatcher allowed have run.
 */
#define BUDGET_BRANCHES     BITS(23, 0)
#define BUDGET_INSTRUCTIONS BITS(63, 24)

#define BLOCK_INSTRUCTIONS_MAX 64
#define RUN_INSTRUCTIONS_MAX   256

/* The most that run between two looks at the budget; see needs_check() in translate.c. */
#define UNCHECKED_INSTRUCTIONS_MAX (RUN_INSTRUCTIONS_MAX + 4 * BLOCK_INSTRUCTIONS_MAX)

/* switch.asm knows the first two members. */
struct context {
    uint64_t registers[X86_REGISTER_COUNT]; /* as the dispatcher found them, and will leave them */
    uint64_t flags;

    uint64_t
        spilled[X86_REGISTER_COUNT]; /* the program's values of registers that the cache uses */
    uint64_t budget;                 /* while R11 is the program's */
    uint64_t unconditionals;         /* branches, if `counts_conditionals` */
    uint64_t trace;                  /* where its next row goes */
    uint8_t shown_states[256];       /* what is left of an XSAVE mask's low byte */
};

extern struct context context;

/* Saves the registers, calls dispatch(), loads them again, and jumps to its result. */
extern const char switch_to_dispatcher[];
uint64_t dispatch(void);

extern const char switch_to_kernel[];

/* Asks the kernel, and waits for the answer. */
static inline void context_ask(enum request request)
{
    CONTROL->request = request;
    __asm__ volatile("syscall" : : : "rcx", "r11", "memory");
}
