/* Events that are free-running MSRs: whether they work, their set-up, and what they may claim. */
#pragma once

#include "kernel/count/meter.h"

struct msr_event {
    struct free_counter counter;
    const struct event_encoding *setup; /* the writes that come before it counts */
    size_t setup_count, written_count;
    uint64_t before[MSR_SETUP_MAX];
    bool may_be_synthetic; /* if it stands still, as any register may on a virtual CPU */
    bool is_refused;
    bool was_requested; /* the program has read it, by abi/request.h */
};

/* `encoding` is the one for this core, and `end` follows the event's last. Returns why not. */
const char *msr_event_open(struct msr_event *event, const struct event_encoding *encoding,
                           const struct event_encoding *end, const struct core *core);

/* Around a run, for those in the meter. They count from 0. */
void msr_events_start(struct meter *meter, const struct pmu_caps *caps);
void msr_events_stop(struct meter *meter);

/* Why that count of the last run is not to be given, or NULL. `own`: the program read it. */
const char *msr_event_doubt(const struct msr_event *event, uint64_t count, bool own);
