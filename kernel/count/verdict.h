/* The verdict on the PMU: that of a plan's checks, or else of the self-test on each core used. */
#pragma once

#include "kernel/machine.h"

/* Before each plan. */
void verdict_reset(void);

/* Adds to a word that all the plan's checks share, from any core. Returns the sum. */
uint64_t verdict_add(enum shared_word word, uint64_t addend);

/* After the plan. If it had checks, this also sums them up on the screen. */
enum pmu_verdict verdict_report(const struct machine *machine);
