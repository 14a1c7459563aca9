/* Finds out, from ring 3, which counters work and what a ring transition adds to them. */
#pragma once

#include "kernel/core.h"

/* Runs on the core, whose PMU is open. Fills in `states` and all that follows it. */
void selftest_run(struct core *core);

/* The rest is for its two files. */

#define SELFTEST_TRIES 3
#define SELFTEST_TURNS 50000

/* Real counters gain from a host's interrupts and VM exits, and lose next to nothing. */
static inline bool selftest_is_near(uint64_t counted, uint64_t expected)
{
    return counted >= expected - expected / 1000 && counted <= expected + expected / 50;
}

struct user_registers *selftest_start_probe(uint64_t entry, uint64_t count);

/* Runs a probe to its system call. Returns the number of other exits, or -1 if it faulted. */
long selftest_run_probe(uint64_t entry, uint64_t count, uint64_t rflags);

/* With the counters that passed. */
void selftest_calibrate(struct core *core);
