/*
 * State translation: from the registers with which the code cache was left to the program's own
 * state. Afterwards:
 *
 *   1. CONTROL->rip is the program's next instruction, which has not retired;
 *   2. the registers, flags and stack are as the instructions before that one left them;
 *   3. the counts and the profile hold each of those instructions once, and no other.
 *
 * There are two exceptions, and the kernel sees neither. A check of the budget may spoil flags that
 * the next instruction sets anew, so that instruction runs first: on_budget() in dispatch.c. And
 * the profile keeps an instruction that the kernel is to step, until the step is known to have
 * failed: on_emulation().
 */
#pragma once

#include "user/translator/cache.h"

/* Before the cache is entered: spills R11, and puts a budget of so many instructions there. */
void state_give_budget(uint64_t instructions);

/* The cache was left between blocks, on the way to `rip`. `spilled` has a bit for each register. */
void state_restore(unsigned spilled, uint64_t rip);

/* The cache was left inside a block: the instructions before the point have run, and no others. */
void state_translate(const struct block *block, const struct recovery_point *point);

/* The block was counted, but its instructions from `first` on have not run. Not for the profile. */
void state_subtract_from(const struct block *block, unsigned first);
