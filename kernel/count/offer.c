/*
 * A program never gets a counter of its own. It reads its threads' shares of the job's counts,
 * which are free of the overcount and do not jump when a counter is armed for a sample or a time
 * slice.
 */
#include "kernel/count/offer.h"

#include "lib/bytes.h"

/* A modifier, as in "cycles:u", is no part of the name. */
static bool has_name(const struct placed_event *event, const char *name)
{
    const char *rest = string_after(event->name, name);

    return rest && (!*rest || *rest == ':');
}

static bool is_wanted(const struct placed_event *event, const struct counter_request *request)
{
    if (request->is_raw && placement_uses_counter(event) &&
        (event->setting.select & ~SELECT_CONTROLS) == request->select &&
        event->setting.extra_value == request->extra_value)
        return true;
    if (event->kind == KIND_INSTRUCTIONS && string_equal(request->name, "instructions"))
        return true;
    if (event->kind == KIND_BRANCHES && string_equal(request->name, "branches"))
        return true;
    return !request->extra_value && has_name(event, request->name);
}

static int find(const struct job_counters *counters, const struct counter_request *request)
{
    const struct offer *offer = CONTAINER_OF(counters, const struct offer, counters);
    const struct placement *placement = offer->placement;

    for (size_t i = 0; i < offer->meter->slot_count; i++) {
        const struct meter_slot *slot = &offer->meter->slots[i];
        const struct placed_event *event = &placement->events[slot->event];

        /* The program must find the same events in each pass, or it would do other work. */
        bool is_in_every_pass = placement->pass_count == 1 || event->pass == SCHEDULE_EVERY_PASS;
        bool is_of_ring_3 = (event->flags & (EVENT_USER | EVENT_KERNEL)) == EVENT_USER;

        if (is_in_every_pass && is_of_ring_3 && !slot->refused && is_wanted(event, request))
            return (int)i;
    }
    return -1;
}

static void update(struct job_counters *counters)
{
    const struct offer *offer = CONTAINER_OF(counters, struct offer, counters);

    meter_update(offer->meter);
    meter_split(offer->meter, (*offer->current)->values);
}

void offer_open(struct offer *offer, const struct placement *placement, struct meter *meter,
                struct thread_counts *const *current)
{
    *offer = (struct offer){ { find, update }, placement, meter, current };
}

enum user_exit offer_run_rdpmc(const struct offer *offer, struct engine_context *engine,
                               struct thread *thread, struct engine_entry entry, uint64_t value)
{
    struct user_registers *registers = thread->registers;
    uint64_t rip = registers->rip, rcx = registers->rcx;

    /* The meter's first slot is a counter whenever the program has an event that is one. */
    registers->rcx =
        engine->ops->counts_in_software ? TALLY_INSTRUCTIONS : offer->meter->rdpmc_indexes[0];
    entry.budget = 1;

    enum user_exit exit = engine->ops->run(engine, thread, &entry);

    registers->rcx = rcx;
    if (registers->rip != rip) {
        registers->rax = (uint32_t)value;
        registers->rdx = value >> 32;
    }
    return exit;
}
