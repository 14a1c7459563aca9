/* Decides how each of a job's events is counted on one core, or why it is not. */
#pragma once

#include "kernel/count/msr_events.h"

struct placed_event {
    const char *name;
    unsigned flags;     /* EVENT_* */
    const char *reason; /* why it is not counted; NULL if it is */
    enum source source;
    enum event_kind kind;
    enum tally tally; /* if the engine counts it itself */
    bool by_model;    /* and the translator's model does, with no counter */
    unsigned pass;    /* or SCHEDULE_EVERY_PASS */
    bool leaks;       /* into the sibling's counter, and so may read low */
    bool leaked_into; /* by the sibling, and so may read high */
    bool reads_high;  /* perhaps, by an erratum */
    const struct event_encoding *encoding;
    struct pmu_setting setting; /* if the source is a counter */
    struct msr_event *msr;      /* NULL unless it is a free-running MSR */
};

/*
 * Two events follow the job's own. Each is counted only when needed: instructions, by which passes
 * and samples are compared, and the TSC, for regions when nothing else counts.
 */
enum {
    IMPLICIT_INSTRUCTIONS,
    IMPLICIT_TSC,
    IMPLICIT_COUNT
};

struct placement {
    const struct engine_ops *engine;
    size_t count; /* with the implicit ones */
    struct placed_event *events;
    size_t instructions; /* the event that counts them in the program's ring */
    unsigned pass_count; /* at least 1 */
    size_t widest_pass;  /* the most events in one */
    uint64_t room;       /* the counters that a pass may fill */

    struct schedule_need *needs;
    struct schedule_slot *slots;
    bool *leaks;
    void *scratch;
};

/* Finds what each event needs. Runs on the core. Returns false when out of memory. */
bool placement_begin(struct placement *placement, const struct plan *plan,
                     const struct plan_job *job, const struct engine_ops *engine,
                     const struct core *core, struct extents *memory);

/* The check_event() of the engines that count on the PMU. */
const char *placement_check_pmu_event(struct placed_event *event, struct schedule_need *need,
                                      const struct core *core);

/* Between the two steps, for two jobs on threads that may reach each other's registers. */
void placement_separate(struct placement *first, struct placement *second, uint32_t errata);

/* Assigns counters and passes. Runs on the core. */
void placement_finish(struct placement *placement, const struct plan_job *job,
                      const struct core *core);

/* After both steps: marks the events that have the same counter as one of the sibling's that leaks.
 */
void placement_find_victims(struct placement *placement, const struct placement *sibling);

static inline bool placement_uses_counter(const struct placed_event *event)
{
    return !event->msr && event->source != SOURCE_TIMED && event->source != SOURCE_STEPPED &&
           event->source != SOURCE_TRANSLATED && !event->by_model;
}

static inline bool placement_in_pass(const struct placed_event *event, unsigned pass)
{
    return !event->reason && (event->pass == pass || event->pass == SCHEDULE_EVERY_PASS);
}
