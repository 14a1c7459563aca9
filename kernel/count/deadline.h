/*
 * How far ring 3 may run. The next sample, the scheduler and the time limit each name a point, and
 * the nearest wins. An exact one is reached by an overflow a margin early, and then single steps.
 */
#pragma once

#include "kernel/count/marks.h"
#include "kernel/count/sampler.h"
#include "kernel/memory/user_helper.h"

struct deadline {
    struct meter *meter;
    struct sampler *sampler; /* NULL if there is none */
    struct marks *marks;

    /* The scheduler's. If nothing counts instructions, work is nanoseconds in ring 3. */
    struct alarm *work_alarm; /* the sampler's, `own_alarm`, or NULL */
    struct alarm own_alarm;
    uint64_t work, until;
    uint64_t lead_events;
    uint64_t user_ticks, entered_tsc;
    bool has_scheduled; /* `until` has been other than NEVER */

    /* The timer's. */
    uint64_t limit_tsc, excused_ticks;
    uint64_t tick_ticks;  /* it also rings this often: to poll, or before a counter could wrap */
    uint64_t timer_until; /* the `until` that it was last set for */

    bool is_idle; /* there was nothing to arm, and is nothing unless `until` is set */
    bool stepping;
    const struct pmu_trigger *masked; /* through which an NMI is still to be acknowledged */
    uint64_t late_events;             /* an overflow that has had no NMI for so long has lost it */
    uint64_t nmis_owed, unclaimed_nmis;
    uint64_t outran_events; /* the most by which skid has passed a margin */
    bool lost_interrupt;    /* of the sampler's */
    bool switched_late;     /* so another run may switch threads elsewhere */
};

/* The members down to `lead_events` are set, with `late_events`. Starts the timer. */
void deadline_start(struct deadline *deadline, uint64_t limit_ticks, uint64_t poll_ticks);

uint64_t deadline_arm(struct deadline *deadline, uint64_t ip);

/*
 * Arms all that can interrupt. Returns how many instructions may run without that: NEVER, 1 for a
 * single step, or another number if they are counted in software.
 */
static inline uint64_t deadline_next(struct deadline *deadline, uint64_t ip)
{
    return deadline->is_idle && deadline->until == NEVER ? NEVER : deadline_arm(deadline, ip);
}

/* After every exit from ring 3, with its overcount added. Takes a sample if one is due. */
void deadline_after_exit(struct deadline *deadline, enum user_exit exit, uint64_t ip);

/* Whether the scheduler is to choose again. All threads share the user helper, so none stops in it.
 */
static inline bool deadline_is_due(const struct deadline *deadline, uint64_t ip)
{
    return deadline->work >= deadline->until && !helper_holds(ip);
}

/* After the timer's interrupt. Returns false at the time limit, which `excused_ticks` put off. */
bool deadline_tick(struct deadline *deadline, uint64_t excused_ticks);

void deadline_end(void);
