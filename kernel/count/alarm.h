/*
 * A count that can interrupt ring 3 at a chosen position. An overflow is known by the counter's
 * value, not by a status register: older AMD parts have none, and its NMI may be late or lost.
 */
#pragma once

#include "kernel/count/meter.h"
#include "kernel/thread.h"

/* A position is the slot's total less the overcount. */
struct alarm {
    struct meter_slot *slot;
    const uint64_t *excess;            /* the overcount in the slot's total */
    const struct pmu_trigger *trigger; /* NULL if it cannot interrupt */
    bool is_counter;                   /* RDPMC reads it; otherwise meter_read() does */
    uint32_t rdpmc_index;
    uint64_t period_mask; /* rounds a period down to what the CPU can be armed with */
    uint64_t aim;         /* the position that it is set for; NEVER once it has overflowed */
    uint64_t overflow_at; /* the slot's total by then; likewise */
};

#define ALARM_PERIOD_MAX (PMU_PERIOD_MAX / 2) /* a longer wait takes several overflows */

void alarm_open(struct alarm *alarm, struct meter *meter, struct meter_slot *slot,
                const struct core *core, const struct pmu_trigger *trigger);

static inline uint64_t alarm_position(const struct alarm *alarm)
{
    return alarm->slot->total - *alarm->excess;
}

/* Reads it, and returns whether it has newly overflowed. Then `past_events` says how long ago. */
bool alarm_update(struct alarm *alarm, const struct meter *meter, uint64_t *past_events);

/* The total is up to date, and the period lies between PLAN_PERIOD_MIN and ALARM_PERIOD_MAX. */
static inline void alarm_arm(struct alarm *alarm, uint64_t aim, uint64_t period_events)
{
    period_events &= alarm->period_mask;
    alarm->aim = aim;
    alarm->overflow_at = alarm->slot->total + period_events;
    alarm->slot->last = -period_events;
    arch_pmu_arm(alarm->trigger, period_events);
}

/* The total is up to date. Returns by how much this has changed the counter's reading. */
uint64_t alarm_set(struct alarm *alarm, uint64_t aim);
