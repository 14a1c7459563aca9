/* From a plan's events to counters and passes. */
#include "kernel/count/placement.h"

#include "kernel/memory/heap.h"

static const char not_needed[] = "it is not needed";
static const char no_such_event[] = "this CPU has no such event, or its code for it is not known";

/* By nanoBench's account, some CPUs do not freeze these in the same cycle as the others. */
#define FREEZE_APART BITS(1, 0)

static const struct event_encoding instructions_encoding = {
    .general_mask = ENCODING_ANY_COUNTER,
    .fixed_mask = FIXED_INSTRUCTIONS,
    .variant_count = 1,
    .variants = { { .select = SELECT_INSTRUCTIONS } },
};

static const struct event_encoding *find_encoding(const struct plan *plan, struct plan_span span,
                                                  const struct core *core)
{
    for (size_t i = span.first; i < span.first + span.count; i++)
        if (cpu_matches(&plan->encodings[i].cpu, &core->cpu.identity))
            return &plan->encodings[i];
    return NULL;
}

static enum source source_on(const struct core *core, uint64_t select, unsigned counter)
{
    if (!core->emulated)
        return SOURCE_HARDWARE;
    if (counter >= COUNTER_FIXED_BASE)
        return select & SELECT_ANY_THREAD
                   ? SOURCE_NONE
                   : source_of_fixed(counter - COUNTER_FIXED_BASE, arch_cpuid);
    return source_of_select(select, core->pmu.caps.kind == PMU_INTEL, arch_cpuid);
}

/* Sets the counters that may count the event, or returns why there are none. */
static const char *find_counters(const struct event_encoding *encoding, const struct core *core,
                                 uint64_t *allowed)
{
    const struct pmu_caps *caps = &core->pmu.caps;
    uint64_t select = encoding->variants[0].select;
    bool eight = bit_count(caps->counters & COUNTER_GENERAL_MASK) >= 8 && encoding->general_mask_8;
    uint64_t general = eight ? encoding->general_mask_8 : encoding->general_mask;
    uint64_t fixed = (uint64_t)encoding->fixed_mask << COUNTER_FIXED_BASE;
    const char *why = core_why_unusable(core, general | fixed);

    if (encoding->flags & ENCODING_PEBS_ONLY)
        return "it counts only with PEBS, which Ringside does not use";
    if (encoding->flags & ENCODING_PAIR)
        general &= UINT32_C(0x55555555) & core->usable >> 1;
    if (general && caps->kind == PMU_INTEL && encoding->flags & ENCODING_ARCH_EVENT &&
        !(caps->arch_events & BIT(encoding->arch_event))) {
        general = 0;
        why = "CPUID says that this CPU does not have the event";
    } else if (!source_on(core, select, general ? 0 : __builtin_ctzll(fixed | BIT(63)))) {
        general = 0;
        fixed = select & SELECT_ANY_THREAD ? 0 : fixed;
        why = "the emulated PMU does not model this event";
    }
    *allowed = (general | fixed) & core->usable;
    return *allowed ? NULL : *why ? why : "no pair of counters is usable";
}

const char *placement_check_pmu_event(struct placed_event *event, struct schedule_need *need,
                                      const struct core *core)
{
    const struct event_encoding *encoding = event->encoding;

    if (event->flags & EVENT_MSR)
        return encoding && encoding->flags & ENCODING_MSR ? NULL : no_such_event;
    if (encoding)
        event->kind = meter_event_kind(encoding, &core->pmu.caps);
    if (!core->usable)
        return core_why_unusable(core, UINT64_MAX);
    if (!encoding || !(encoding->general_mask | encoding->fixed_mask))
        return no_such_event;
    if (event->kind == KIND_BRANCHES && !core->counts_branches &&
        core->usable & COUNTER_GENERAL_MASK)
        return "this event miscounted the self-test's loop";
    need->extra_msr[0] = encoding->variants[0].extra_msr;
    need->extra_msr[1] = encoding->variants[1].extra_msr;
    need->extra_value = encoding->extra_value;
    need->variant_count = MAX(encoding->variant_count, 1);
    need->alone = encoding->flags & ENCODING_ALONE;
    need->pair = encoding->flags & ENCODING_PAIR;
    event->leaks = core->pmu.errata & BIT(ERRATUM_SIBLING_LEAK) &&
                   errata_event_leaks(encoding->variants[0].select);
    return find_counters(encoding, core, &need->allowed);
}

/* Returns why the event cannot be counted, or NULL. */
static const char *check_event(const struct engine_ops *engine, struct placed_event *event,
                               struct schedule_need *need, const struct core *core)
{
    if (event->flags & EVENT_SOFTWARE)
        return "it is a software event, which only the result for a whole program has";
    if (!(event->flags & EVENT_TSC))
        return engine->check_event(event, need, core);
    event->source = SOURCE_TIMED;
    event->kind = KIND_CYCLES;
    event->flags |= EVENT_USER | EVENT_KERNEL; /* it has no filter */
    return NULL;
}

static const char *open_msr(struct placed_event *event, const struct plan *plan,
                            struct plan_span encodings, const struct core *core,
                            struct extents *memory)
{
    event->source = core->emulated ? SOURCE_MODELLED : SOURCE_HARDWARE;
    event->flags |= EVENT_USER | EVENT_KERNEL; /* it has no filter */
    event->msr = heap_take_pages(memory, sizeof(*event->msr));
    return event->msr ? msr_event_open(event->msr, event->encoding,
                                       plan->encodings + encodings.first + encodings.count, core)
                      : err_text(ERR_NO_MEMORY);
}

static void prefer(struct schedule_need *need, uint64_t counters)
{
    if (need->allowed & counters)
        need->allowed &= counters;
}

/*
 * Each pass needs the cycles that freeze the counters, and instructions to find its place by. Those
 * must stop with the other events, and fixed counters do not stop with general ones.
 */
static void prepare_to_freeze(struct placement *placement, const struct plan_job *job,
                              const struct core *core)
{
    uint64_t together = core->usable & COUNTER_GENERAL_MASK & ~FREEZE_APART;

    for (size_t i = 0; i < job->events.count; i++) {
        struct schedule_need *need = &placement->needs[i];

        need->every_pass = i == job->trigger || i == placement->instructions;
        prefer(need, i == job->trigger ? ~COUNTER_GENERAL_MASK : COUNTER_GENERAL_MASK);
        prefer(need, bit_count(together) >= 2 ? together : 0); /* instructions, and another */
    }
}

bool placement_begin(struct placement *placement, const struct plan *plan,
                     const struct plan_job *job, const struct engine_ops *engine,
                     const struct core *core, struct extents *memory)
{
    size_t own = job->events.count, count = own + IMPLICIT_COUNT;
    unsigned rings = engine->rings;
    struct placed_event *events = heap_take_pages(memory, count * sizeof(*events));

    *placement = (struct placement){
        .engine = engine,
        .count = count,
        .events = events,
        .instructions = own + IMPLICIT_INSTRUCTIONS,
        .needs = heap_take_pages(memory, count * sizeof(*placement->needs)),
        .slots = heap_take_pages(memory, count * sizeof(*placement->slots)),
        .leaks = heap_take_pages(memory, count * sizeof(*placement->leaks)),
        .scratch = heap_take_pages(memory, schedule_scratch_bytes(count)),
    };
    if (!events || !placement->needs || !placement->slots || !placement->leaks ||
        !placement->scratch)
        return false;
    for (size_t i = 0; i < own; i++) {
        const struct plan_event *given = &plan->events[job->events.first + i];

        events[i] = (struct placed_event){
            .name = plan->strings + given->name_string,
            .flags = given->flags,
            .tally = given->tally ? given->tally - 1 : TALLY_COUNT,
            .encoding = find_encoding(plan, given->encodings, core),
        };
        placement->needs[i] = (struct schedule_need){ .group = given->group };
    }
    events[own + IMPLICIT_INSTRUCTIONS] = (struct placed_event){
        .name = "instructions",
        .flags = rings,
        .encoding = &instructions_encoding,
    };
    events[own + IMPLICIT_TSC] = (struct placed_event){ .name = "tsc", .flags = EVENT_TSC };
    placement->needs[own + IMPLICIT_INSTRUCTIONS] = placement->needs[own + IMPLICIT_TSC] =
        (struct schedule_need){ 0 };
    for (size_t i = count; i--;) {
        events[i].reason = check_event(engine, &events[i], &placement->needs[i], core);
        if (!events[i].reason && events[i].flags & EVENT_MSR)
            events[i].reason = open_msr(
                &events[i], plan, plan->events[job->events.first + i].encodings, core, memory);
        placement->leaks[i] = events[i].leaks;
        if (!events[i].reason && events[i].kind == KIND_INSTRUCTIONS && events[i].flags == rings)
            placement->instructions = i;
    }
    if (placement->instructions < own) {
        events[own + IMPLICIT_INSTRUCTIONS].reason = not_needed;
        placement->needs[own + IMPLICIT_INSTRUCTIONS].allowed = 0;
    }
    if (job->period_events)
        placement->needs[job->trigger].every_pass = true;
    if (job->flags & JOB_FREEZES)
        prepare_to_freeze(placement, job, core);
    placement->room =
        core->guest ? schedule_spare_host(placement->needs, placement->leaks, count, core->usable)
                    : core->usable;
    return true;
}

void placement_separate(struct placement *first, struct placement *second, uint32_t errata)
{
    const struct placement *larger = first->count > second->count ? first : second;
    struct schedule_need *const needs[] = { first->needs, second->needs };
    const size_t counts[] = { first->count, second->count };

    if (errata & BIT(ERRATUM_SIBLING_LEAK))
        schedule_separate_siblings(needs, (const bool *[]){ first->leaks, second->leaks }, counts,
                                   larger->slots, larger->scratch);
    if (!(errata & BIT(ERRATUM_SHARED_FILTERS)))
        return;
    schedule_share_filters(needs, counts);
    for (size_t i = 0; i < second->count; i++)
        if (!second->events[i].reason && needs[1][i].extra_msr[0] && !needs[1][i].allowed)
            second->events[i].reason = "both threads share its filter register, and the other "
                                       "needs another value there";
}

static void take_slot(struct placed_event *event, struct schedule_slot slot,
                      const struct core *core)
{
    const struct event_variant *variant = &event->encoding->variants[slot.variant];

    if (slot.verdict != SCHEDULE_PLACED) {
        event->reason = slot.verdict == SCHEDULE_NO_COUNTER
                            ? "no counter that can count it is left beside those of every pass"
                            : "its group needs more counters than one pass has";
        return;
    }
    event->pass = slot.pass;
    event->source = source_on(core, variant->select, slot.counter);
    event->reads_high =
        !core->emulated && errata_event_overcounts(core->pmu.errata, variant->select);
    event->setting = (struct pmu_setting){
        .counter = slot.counter,
        .pair = event->encoding->flags & ENCODING_PAIR,
        .select = variant->select | (event->flags & EVENT_USER ? SELECT_USER : 0) |
                  (event->flags & EVENT_KERNEL ? SELECT_KERNEL : 0),
        .extra_msr = variant->extra_msr,
        .extra_value = event->encoding->extra_value,
    };
}

/*
 * One pass without samples has nothing to compare, and so needs no count of instructions. A
 * count in software is kept all the same: the job's clock goes by it, and no spare counter could
 * serve.
 */
static unsigned schedule(struct placement *placement, const struct plan_job *job)
{
    size_t own = job->events.count, own_passes = 0;

    for (size_t i = 0; i < own; i++)
        own_passes += !placement->events[i].reason && placement->events[i].flags & EVENT_OWN_PASS;
    if (!job->period_events && !placement->engine->counts_in_software && own_passes <= 1 &&
        schedule_build(placement->needs, own, placement->slots, placement->scratch) <= 1) {
        placement->events[own + IMPLICIT_INSTRUCTIONS].reason = not_needed;
        return 1;
    }
    placement->needs[placement->instructions].every_pass = true;
    return schedule_build(placement->needs, placement->count, placement->slots, placement->scratch);
}

void placement_finish(struct placement *placement, const struct plan_job *job,
                      const struct core *core)
{
    struct placed_event *events = placement->events, *tsc = &events[placement->count - 1];
    size_t own = job->events.count, counted = 0, counterless = 0;
    size_t room = RINGSIDE_COUNTERS_MAX - bit_count(core->usable) - 1; /* one may own its pass */
    unsigned pass_count = schedule(placement, job), own_passes = 0;

    placement->pass_count = MAX(pass_count, 1);
    for (size_t i = 0; i < placement->count; i++) {
        if (events[i].reason)
            continue;
        if (!events[i].source)
            take_slot(&events[i], placement->slots[i], core);
        else if (events[i].flags & EVENT_OWN_PASS)
            events[i].pass = own_passes++;
        else if (counterless++ < room)
            events[i].pass = SCHEDULE_EVERY_PASS;
        else
            events[i].reason = "too many of the job's events are ones that take no counter";
        counted += !events[i].reason && i < own;
    }
    placement->pass_count = MAX(placement->pass_count, own_passes);
    if (counted || placement->engine->program_owns_pmu)
        tsc->reason = not_needed;
    for (unsigned pass = 0; pass < placement->pass_count; pass++) {
        size_t width = 0;

        for (size_t i = 0; i < placement->count; i++)
            width += placement_in_pass(&events[i], pass);
        placement->widest_pass = MAX(placement->widest_pass, width);
    }
}

/* Any two passes may come to run side by side. */
void placement_find_victims(struct placement *placement, const struct placement *sibling)
{
    uint64_t leaking = 0;

    for (const struct placed_event *e = sibling->events; e < sibling->events + sibling->count; e++)
        leaking |= e->leaks && !e->reason ? BIT(e->setting.counter) : 0;
    for (struct placed_event *e = placement->events; e < placement->events + placement->count; e++)
        e->leaked_into =
            !e->reason && placement_uses_counter(e) && leaking & BIT(e->setting.counter);
}
