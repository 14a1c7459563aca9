/* From placed events to the meter's slots, and from those to the PMU's settings. */
#include "kernel/count/pass.h"

#include "abi/request.h"
#include "lib/format.h"

#define ABI_VERSION 1

/* By which the program reads the event in that slot. */
static uint32_t rdpmc_index_of(const struct placed_event *event, size_t slot)
{
    if (placement_uses_counter(event))
        return pmu_rdpmc_index(event->setting.counter);
    if (event->msr)
        return RDPMC_READ_MSR + slot;
    return event->source == SOURCE_TIMED ? RINGSIDE_INDEX_TSC : event->tally;
}

static void add_slot(struct meter *meter, struct helper_data *helper,
                     const struct placed_event *event, size_t index, const struct core *core,
                     bool triggers)
{
    bool counter = placement_uses_counter(event);
    unsigned width_bits =
        counter ? pmu_caps_width_bits(&core->pmu.caps, event->setting.counter) : 64;
    uint32_t rdpmc_index = rdpmc_index_of(event, meter->slot_count);
    struct ringside_counter *shown = &helper->abi.counters[meter->slot_count];

    *shown = (struct ringside_counter){ rdpmc_index, width_bits, index, "", "" };
    format_append(&TEXT_IN(shown->source), "%s",
                  counter && triggers ? "trigger" : source_name(event->source));
    format_append(&TEXT_IN(shown->name), "%s", event->name);
    meter->rdpmc_indexes[meter->slot_count] = rdpmc_index;
    meter->slots[meter->slot_count++] = (struct meter_slot){
        .event = index,
        .source = event->source,
        .msr = event->msr,
        .corrected_as = counter && event->flags == EVENT_USER ? event->kind : KIND_OTHER,
        .mask = BITS(width_bits - 1, 0),
    };
    meter->counter_count += counter;
    meter->msr_count += event->msr != NULL;
}

void pass_choose_slots(struct meter *meter, struct helper_data *helper,
                       const struct placement *placement, unsigned pass, size_t trigger,
                       const struct core *core)
{
    if (trigger != PASS_NO_TRIGGER)
        add_slot(meter, helper, &placement->events[trigger], trigger, core, true);
    for (int counterless = 0; counterless <= 1; counterless++)
        for (size_t i = 0; i < placement->count; i++)
            if (i != trigger && placement_in_pass(&placement->events[i], pass) &&
                placement_uses_counter(&placement->events[i]) != counterless)
                add_slot(meter, helper, &placement->events[i], i, core, false);
    helper->abi.version = ABI_VERSION;
    helper->abi.counter_count = meter->slot_count;
    helper->read_count = placement->widest_pass;
    for (size_t i = meter->slot_count; i < helper->read_count; i++)
        helper->abi.counters[i] = helper->abi.counters[0];
}

/* Takes a counter for instructions from those that are left, if one can count them. */
static bool add_spare_slot(struct meter *meter, struct pmu_setting *setting,
                           const struct core *core, uint64_t spare)
{
    uint64_t fixed = spare & FIXED_INSTRUCTIONS << COUNTER_FIXED_BASE;

    spare = fixed ? fixed : spare & COUNTER_GENERAL_MASK;
    if (!spare)
        return false;
    *setting = (struct pmu_setting){ .counter = __builtin_ctzll(spare),
                                     .select = SELECT_INSTRUCTIONS | SELECT_USER };
    meter->rdpmc_indexes[METER_SPARE_SLOT] = pmu_rdpmc_index(setting->counter);
    meter->slots[METER_SPARE_SLOT] = (struct meter_slot){
        .corrected_as = KIND_INSTRUCTIONS,
        .mask = pmu_caps_count_mask(&core->pmu.caps, setting->counter),
    };
    return true;
}

static struct meter_slot *find_slot(struct meter *meter, size_t event)
{
    for (size_t i = 0; i < meter->slot_count; i++)
        if (meter->slots[i].event == event)
            return &meter->slots[i];
    return NULL;
}

const char *pass_set_up_pmu(struct deadline *deadline, const struct placement *placement,
                            struct core *core)
{
    struct pmu_setting settings[METER_SPARE_SLOT + 1];
    struct meter *meter = deadline->meter;
    struct sampler *sampler = deadline->sampler;
    size_t count = meter->counter_count;
    uint64_t spare = placement->room;
    bool samples_on_counter = sampler && count;

    if (placement->engine->program_owns_pmu) {
        arch_pmu_program(&core->pmu, NULL, 0);
        return NULL;
    }

    /* The job's own events come first. */
    for (size_t i = 0; i < count; i++) {
        settings[i] = placement->events[meter->slots[i].event].setting;
        spare &= ~BITS(settings[i].counter + settings[i].pair, settings[i].counter);
    }
    if (samples_on_counter)
        settings[SAMPLER_TRIGGER_SLOT].select |= SELECT_INTERRUPT;

    /* The job's clock goes by instructions. If the job does not count them, a spare counter may. */
    struct meter_slot *clock = find_slot(meter, placement->instructions);
    struct pmu_setting *clock_setting = NULL;

    if (clock && clock < meter->slots + count) {
        clock_setting = &settings[clock - meter->slots];
    } else if (!clock && add_spare_slot(meter, &settings[count], core, spare)) {
        clock = &meter->slots[METER_SPARE_SLOT];
        clock_setting = &settings[count++];
        spare &= ~BIT(clock_setting->counter);
    }

    bool clock_interrupts = clock_setting && core->interrupts && core->wraps;

    if (clock_interrupts)
        clock_setting->select |= SELECT_INTERRUPT;

    /* A guest's counter would see none of the host's SMIs, and would cost the host a counter. */
    if (meter->counter_count && spare && !core->guest && errata_has_smi_event(&core->cpu.identity))
        settings[count++] =
            (struct pmu_setting){ .counter = __builtin_ctzll(spare), .select = SELECT_AMD_SMIS };

    uint32_t refused = arch_pmu_program(&core->pmu, settings, count);
    bool clock_refused = clock_setting && refused & BIT(clock_setting - settings);

    for (size_t i = 0; i < meter->counter_count; i++)
        meter->slots[i].refused = refused & BIT(i);

    /* One counter can have only one alarm, so the scheduler may have to share the sampler's. */
    if (sampler && clock == sampler->alarm.slot) {
        deadline->work_alarm = &sampler->alarm;
    } else if (clock && !clock_refused) {
        deadline->work_alarm = &deadline->own_alarm;
        alarm_open(deadline->work_alarm, meter, clock, core,
                   clock_interrupts ? &core->pmu.triggers[samples_on_counter] : NULL);
    }
    if (samples_on_counter && meter->slots[SAMPLER_TRIGGER_SLOT].refused)
        return "the CPU or hypervisor refused the trigger's setting";
    return NULL;
}
