/* The variables that the dispatcher shares with the code in the cache, and switch.asm's entries. */
#pragma once

#include "lib/x86/decode.h"
#include "user/translator/translator.h"

#define CONTROL ((struct translator_control *)TRANSLATOR_CONTROL_VADDR)

/*
 * In the code cache, R11 holds the budget. Each basic block takes its instructions and its branch
 * from it in one subtraction, so what is missing from the budget is the count. It goes negative
 * when the instructions that the dispatcher allowed have run. With the model on, R11 is the cursor
 * of its trace instead (trace.h).
 */
#define BUDGET_BRANCHES     BITS(23, 0)
#define BUDGET_INSTRUCTIONS BITS(63, 24)

#define BLOCK_INSTRUCTIONS_MAX    64
#define FRAGMENT_INSTRUCTIONS_MAX 256

/* The most that run between two checks of the budget; see needs_budget_check() in block.c. */
#define UNCHECKED_INSTRUCTIONS_MAX (FRAGMENT_INSTRUCTIONS_MAX + 4 * BLOCK_INSTRUCTIONS_MAX)

/* The arithmetic flags that LAHF and SAHF move, and two others. */
#define FLAGS_OF_LAHF  0xd5
#define FLAG_DIRECTION BIT(10)
#define FLAG_OVERFLOW  BIT(11)

/* switch.asm knows the first two members. */
struct context {
    uint64_t registers[X86_REGISTER_COUNT]; /* as the dispatcher found them, and will leave them */
    uint64_t flags;

    /* The program's values of the registers that added code is using. */
    uint64_t spill_slots[X86_REGISTER_COUNT];

    uint64_t budget;          /* while R11 is the program's */
    uint64_t unconditionals;  /* branches, if `counts_conditionals` */
    uint64_t trace;           /* where its next row goes */
    uint64_t allowed_rounds;  /* RCX before a REP, for the model */
    uint8_t xsave_masks[256]; /* each low byte of a mask, less the states that CPUID hides */
};

extern struct context context;

/* Saves the registers, calls dispatch(), loads them again, and jumps to its result. */
extern const char switch_to_dispatcher[];
uint64_t dispatch(void);

extern const char switch_to_kernel[];

/* Asks the kernel, and waits for the answer. */
static inline void context_ask_kernel(enum translator_request request)
{
    CONTROL->request = request;
    __asm__ volatile("syscall" : : : "rcx", "r11", "memory");
}
