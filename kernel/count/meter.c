/* Reads counts, and knows the few events that the kernel treats specially. */
#include "kernel/count/meter.h"

#include "kernel/count/msr_events.h"

/* Umask and event. Intel SDM vol. 3B, table 18-1, and the AMD families' PPRs. */
#define INTEL_INSTRUCTIONS_PRECISE 0x01c0 /* on Core 2, loads */
#define INTEL_BRANCHES             0x00c4
#define INTEL_BRANCHES_PRECISE     0x04c4 /* from Nehalem to Skylake */
#define NEHALEM_WIDTH_BITS         48
#define INTEL_CYCLES_EVENT         0x3c
#define AMD_BRANCHES               0x00c2
#define AMD_CYCLES                 0x0076

#define FIXED_CYCLES BITS(3, 1) /* core, reference, and issue slots */

enum event_kind meter_event_kind(const struct event_encoding *encoding, const struct pmu_caps *caps)
{
    uint64_t select = encoding->variants[0].select;
    bool intel = caps->kind == PMU_INTEL;

    if (select == SELECT_INSTRUCTIONS ||
        (intel && select == INTEL_INSTRUCTIONS_PRECISE && caps->version >= 3) ||
        (encoding->fixed_mask == FIXED_INSTRUCTIONS && !(select & SELECT_ANY_THREAD)))
        return KIND_INSTRUCTIONS;
    if (select == (intel ? INTEL_BRANCHES : AMD_BRANCHES) ||
        (select == INTEL_BRANCHES_PRECISE && (caps->version == 3 || caps->version == 4) &&
         caps->general_width_bits >= NEHALEM_WIDTH_BITS))
        return KIND_BRANCHES;
    if (encoding->fixed_mask & FIXED_CYCLES ||
        (intel ? FIELD_GET(SELECT_EVENT, select) == INTEL_CYCLES_EVENT : select == AMD_CYCLES))
        return KIND_CYCLES;
    return KIND_OTHER;
}

uint64_t meter_branches_select(const struct pmu *pmu)
{
    return pmu->caps.kind == PMU_INTEL ? INTEL_BRANCHES : AMD_BRANCHES;
}

uint64_t meter_read(const struct meter *meter, size_t slot)
{
    if (slot < meter->counter_count)
        return arch_rdpmc(meter->rdpmc_indexes[slot]);
    if (meter->slots[slot].msr)
        return arch_free_read(&meter->slots[slot].msr->counter);
    if (meter->slots[slot].source == SOURCE_TIMED)
        return arch_tsc();
    return meter->engine->ops->read_count(meter->engine, meter->rdpmc_indexes[slot]);
}

void meter_update(struct meter *meter)
{
    for (size_t i = 0; i < meter->slot_count; i++)
        meter_advance(&meter->slots[i], meter_read(meter, i));
}

void meter_split(struct meter *meter, uint64_t *counts)
{
    for (size_t i = 0; i < meter->slot_count; i++) {
        struct meter_slot *slot = &meter->slots[i];
        uint64_t value = slot->total - MIN(slot->total, meter_excess(slot, &meter->overcount));

        counts[i] += value - slot->split;
        slot->split = value;
    }
}
