/* What the kernel offers perf_event_open: the counts of the job's events, for each thread. */
#pragma once

#include "abi/event.h"

/* The bits of an event select that say when to count, not what. */
#define SELECT_CONTROLS (SELECT_USER | SELECT_KERNEL | SELECT_INTERRUPT | SELECT_ENABLE)

struct counter_request {
    const char *name; /* as -e takes it */
    bool is_raw;      /* so these two say what it is, as the PMU's registers would */
    uint64_t select, extra_value;
};

struct job_counters {
    /* The event's index in a thread's `counts->values`, or -1 if the job does not have it. */
    int (*find)(const struct job_counters *counters, const struct counter_request *request);

    /* Brings the values of the thread that ran last up to date. The others' always are. */
    void (*update)(struct job_counters *counters);
};
