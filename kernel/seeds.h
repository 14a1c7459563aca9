/*
 * Whether a job's counts depend on its seed, and so how many seeds it is run with.
 *
 * A seed settles every arbitrary choice: time slices, the clock and random bytes. If the first run
 * met no such choice, one seed is enough. Otherwise the next seed is a probe. If the probe does the
 * same work, the choices did not matter; if not, the job gets SEEDS_USUAL.
 */
#pragma once

#include "kernel/thread.h"

#define SEEDS_CHECKPOINTS_MAX 128

/* How much work a run had done when it made a system call. */
struct checkpoint {
    uint64_t call, work;
};

/* Zero is a job that has one seed. */
struct seeds {
    unsigned further_count; /* of seeds after the first, as far as is known */
    unsigned probes_left;   /* that must still agree with the first run; 0 once one has not */

    /* Of the first run. */
    uint64_t work;
    bool read_clock;
    size_t checkpoint_count;
    struct checkpoint checkpoints[SEEDS_CHECKPOINTS_MAX];
    const struct checkpoint *probe_end; /* where a probe may stop early; NULL if it may not */

    uint64_t least_work, most_slowed_work; /* with the usual clock, and with the slowed one */
};

/* At each system call of the first run. */
void seeds_add_checkpoint(struct seeds *seeds, struct checkpoint now);

/* After the first run. `wanted` is a plan's number of seeds, or SEEDS_AS_NEEDED. */
void seeds_plan(struct seeds *seeds, const struct scheduler *first, unsigned wanted);

/* At each system call of a further run: whether it has shown that the seed does not matter. */
bool seeds_probe_may_end(const struct seeds *seeds, struct checkpoint now);

/* After a further run that went to its end. */
void seeds_add_run(struct seeds *seeds, const struct scheduler *further);

/* After all runs: whether the program does less work when its clock makes it seem slower. */
bool seeds_show_pacing(const struct seeds *seeds);
