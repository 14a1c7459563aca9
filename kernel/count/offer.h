/* Offers the job's events to the program, which asks for them by perf_event_open. */
#pragma once

#include "kernel/count/placement.h"
#include "linux/linux.h"

struct offer {
    struct job_counters counters;
    const struct placement *placement;
    struct meter *meter;
    struct thread_counts *const *current; /* points to where the run keeps the running thread's */
};

void offer_open(struct offer *offer, const struct placement *placement, struct meter *meter,
                struct thread_counts *const *current);

/*
 * Runs an RDPMC for which linux_read_counter() has given `value`. The instruction really retires,
 * on a counter that exists, so it is counted as under Linux. Then its result is replaced. If the
 * engine stops before it, the instruction will only fault again.
 */
enum user_exit offer_run_rdpmc(const struct offer *offer, struct engine_context *engine,
                               struct thread *thread, struct engine_entry entry, uint64_t value);
