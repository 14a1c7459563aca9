/* Reads and re-arms a counter that interrupts. */
#include "kernel/count/alarm.h"

#include "abi/plan.h"

#define BROADWELL_GRAIN 64

void alarm_open(struct alarm *alarm, struct meter *meter, struct meter_slot *slot,
                const struct core *core, const struct pmu_trigger *trigger)
{
    static const uint64_t no_excess;
    size_t index = slot - meter->slots;

    *alarm = (struct alarm){
        .slot = slot,
        .excess = slot->corrected_as == KIND_INSTRUCTIONS ? &meter->overcount.instructions
                  : slot->corrected_as == KIND_BRANCHES   ? &meter->overcount.branches
                                                          : &no_excess,
        .trigger = trigger,
        .is_counter = index < meter->counter_count || index == METER_SPARE_SLOT,
        .rdpmc_index = meter->rdpmc_indexes[index],
        .period_mask = core->pmu.errata & BIT(ERRATUM_BROADWELL_PERIOD) ? -BROADWELL_GRAIN : -1,
        .aim = NEVER,
        .overflow_at = NEVER,
    };
}

bool alarm_update(struct alarm *alarm, const struct meter *meter, uint64_t *past_events)
{
    struct meter_slot *slot = alarm->slot;

    meter_advance(slot, alarm->is_counter ? arch_rdpmc(alarm->rdpmc_index)
                                          : meter_read(meter, slot - meter->slots));
    if (slot->total < alarm->overflow_at)
        return false;
    *past_events = slot->total - alarm->overflow_at;
    alarm->aim = alarm->overflow_at = NEVER;
    return true;
}

uint64_t alarm_set(struct alarm *alarm, uint64_t aim)
{
    uint64_t position = alarm_position(alarm), before = alarm->slot->last;
    uint64_t period = MIN(MAX(aim, position + PLAN_PERIOD_MIN) - position, ALARM_PERIOD_MAX);

    alarm_arm(alarm, aim, period);
    return alarm->slot->last - before;
}
