/* What the translator needs of the kernel to find regions by itself (abi/regions.h). */
#pragma once

#include "abi/plan.h"
#include "kernel/count/meter.h"
#include "kernel/thread.h"

struct watch {
    const struct plan *plan;
    const struct meter *meter;
    const struct thread *thread;        /* that runs; NULL while a space ends */
    const struct thread_counts *counts; /* its own, which tell it from a later thread */
    uint64_t others[TALLY_COUNT];       /* what all other threads have counted */
};

/* Before each entry to the translator. `counts` are the job's, by enum tally. */
void watch_enter(struct watch *watch, const struct thread *thread, const uint64_t *counts);

/* Answers REQUEST_FUNCTIONS. Returns false if the translator left no room for the answer. */
bool watch_list_functions(const struct watch *watch, struct space *space);

/* Answers REQUEST_TOUCHED. */
void watch_find_touched(struct space *space);
