/* The counts of one run: their totals, and what the CPU's ring transitions have added. */
#pragma once

#include "kernel/engine/engine.h"

#define SELECT_INSTRUCTIONS 0xc0   /* on Intel and AMD alike */
#define FIXED_INSTRUCTIONS  BIT(0) /* in an encoding's fixed_mask */

enum event_kind {
    KIND_OTHER,
    KIND_INSTRUCTIONS,
    KIND_BRANCHES,
    KIND_CYCLES
};

struct meter_slot {
    size_t event; /* in the placement */
    enum source source;
    enum event_kind corrected_as; /* KIND_OTHER if transitions add nothing that is known */
    struct msr_event *msr;        /* NULL unless it is a free-running MSR */
    bool refused;                 /* the CPU would not take its setting */
    uint64_t mask, last;
    uint64_t total;
    uint64_t shift; /* what re-arming it for the scheduler has added to its readings */
    uint64_t split; /* as much of the corrected total as threads have been given */
};

/* After all others: instructions, on a counter that was left over, for the scheduler alone. */
#define METER_SPARE_SLOT RINGSIDE_COUNTERS_MAX

/* Slots that are counters come first. */
struct meter {
    struct overcount overcount;
    uint64_t steps; /* instructions that were single-stepped */
    size_t counter_count, msr_count, slot_count;
    uint32_t rdpmc_indexes[METER_SPARE_SLOT + 1];
    struct meter_slot slots[METER_SPARE_SLOT + 1];
    const struct engine_context *engine; /* which counts the slots that no register does */
};

enum event_kind meter_event_kind(const struct event_encoding *encoding,
                                 const struct pmu_caps *caps);
uint64_t meter_branches_select(const struct pmu *pmu);

/* The slot's counter as it stands. Only differences mean anything. */
uint64_t meter_read(const struct meter *meter, size_t slot);

static inline void meter_advance(struct meter_slot *slot, uint64_t reading)
{
    slot->total += (reading - slot->last) & slot->mask;
    slot->last = reading;
}

/* Brings the totals up to date. It must come before any counter has gone all the way round. */
void meter_update(struct meter *meter);

/* Adds what the totals have gained since the last split, less the overcount, to `counts`. */
void meter_split(struct meter *meter, uint64_t *counts);

/* For any exit but a single step. */
static inline enum transition meter_transition_of(enum user_exit exit,
                                                  const struct user_registers *registers)
{
    if (exit == EXIT_EARLY_NMI)
        return TRANSITION_NONE;
    if (exit == EXIT_SYSCALL)
        return TRANSITION_SYSCALL;
    if (registers->vector == VECTOR_BREAKPOINT)
        return TRANSITION_BREAKPOINT;
    return exit == EXIT_FAULT ? TRANSITION_FAULT : TRANSITION_INTERRUPT;
}

static inline void meter_add_overcount(struct meter *meter, const struct overcount *each)
{
    meter->overcount.instructions += each->instructions;
    meter->overcount.branches += each->branches;
}

static inline uint64_t meter_excess(const struct meter_slot *slot,
                                    const struct overcount *overcount)
{
    return slot->corrected_as == KIND_INSTRUCTIONS ? overcount->instructions
           : slot->corrected_as == KIND_BRANCHES   ? overcount->branches
                                                   : 0;
}
