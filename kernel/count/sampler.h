/* Samples at absolute multiples of a period. */
#pragma once

#include "abi/plan.h"
#include "kernel/count/alarm.h"

#define SAMPLER_TRIGGER_SLOT 0

/* Whose instructions a sample fell among. */
struct sample_owner {
    uint32_t thread, space;
};

/* Raw readings. Differences and corrections wait until the run is over. */
struct sample_row {
    uint64_t ip;
    struct sample_owner owner;
    uint64_t steps;
    struct overcount overcount;
    uint64_t readings[]; /* for each slot; the trigger's is its total */
};

/* With JOB_BRANCHES, it follows a row's readings. */
struct sample_branches {
    uint64_t count;
    struct branch_record records[];
};

struct sampler {
    struct meter *meter; /* NULL when the run takes no samples */
    struct alarm alarm;
    struct overcount each_interrupt;
    struct sample_owner owner;
    const struct branch_recorder *recorder; /* NULL unless samples come with their branches */

    uint64_t period_events;
    uint64_t target;     /* the next multiple */
    int64_t lead_events; /* it overflows this far before the target: the margin with `exact`, and
                            otherwise just after */
    bool exact;
    bool scatters; /* a sample then stands for every target that it passed, and none is missed */
    uint64_t seed;

    /* For sampler_take_in_nmi(). */
    bool suits_nmi;            /* rows hold only counters, at plain multiples of the period */
    uint64_t interrupt_excess; /* what an interrupt adds to the trigger */
    uint64_t latest_aim;       /* the scheduler's, if it shares the alarm; 0 declines every NMI */

    uint8_t *rows, *next_row;
    uint8_t *last_row; /* kept for the end of the run */
    size_t row_bytes;
    size_t last_counter; /* the last slot that RDPMC reads */

    uint64_t nmis, lost, missed, overshot;
};

/* Takes its buffer from `memory`, and returns false if that is too small. */
bool sampler_open(struct sampler *sampler, struct meter *meter, const struct plan_job *job,
                  const struct core *core, uint64_t margin_events,
                  const struct branch_recorder *recorder, struct extents *memory);

static inline struct sample_branches *sampler_branches(const struct sampler *sampler,
                                                       const struct sample_row *row)
{
    return (struct sample_branches *)&row->readings[sampler->meter->slot_count];
}

/* After the counters are started. The first row is then the state at the start. */
void sampler_start(struct sampler *sampler);

static inline size_t sampler_count(const struct sampler *sampler)
{
    return (sampler->next_row - sampler->rows) / sampler->row_bytes - 1;
}

/* Takes a sample if one is due, and returns how late it was. The alarm is up to date. */
uint64_t sampler_poll(struct sampler *sampler, uint64_t ip);

/*
 * For arch_user_on_nmi(), if `suits_nmi` and no other counter interrupts. Takes the sample that is
 * due and re-arms the alarm; or changes nothing and returns false, which leaves it to the run loop.
 */
bool sampler_take_in_nmi(void *argument, uint64_t ip);

/* Adds the last interval. The meter's totals are up to date. */
void sampler_finish(struct sampler *sampler, uint64_t ip);
