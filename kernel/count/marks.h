/*
 * The kernel's side of region marks. All threads share the user helper's data, so each takes its
 * own readings and open regions along, and its readings move by as much as the counters do without
 * it.
 */
#pragma once

#include "kernel/count/meter.h"
#include "kernel/thread.h"

struct marks {
    struct helper_data *data;
    const struct meter *meter;
    struct heap *heap;
    bool spoilt;                            /* a thread's state could not be kept */
    bool calibrated;                        /* `mark_cost` has been measured */
    uint64_t shifts[RINGSIDE_COUNTERS_MAX]; /* of the present thread's readings, so far */

    /* Of all threads, after marks_finish(). */
    uint64_t intervals;
    uint64_t paused_counts[RINGSIDE_COUNTERS_MAX];
};

/* These come while the thread is outside the user helper. Either thread may be NULL. */
void marks_switch(struct marks *marks, struct thread_counts *from, const struct thread_counts *to);
void marks_shift(struct marks *marks, size_t slot, uint64_t by);

/* Notes a ring transition's overcount, unless it fell where no region counts. */
void marks_add_overcount(struct marks *marks, const struct overcount *each);

/* After the last thread has been switched from. A region is then open if it is in any thread. */
void marks_finish(struct marks *marks, const struct thread_counts *first_counts);
