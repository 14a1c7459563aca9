/*
 * Pages mostly get their memory before they are touched, so no fault announces a touch. The CPU
 * sets a page's accessed bit, and those bits are counted when someone asks. Use falls only when
 * pages are released, so a count just before each release finds every peak.
 */
#include "linux/task/usage.h"

/*
 * A count takes time in proportion to a process's memory, so it waits until this share of that has
 * been released. The work then stays linear, and a peak is missed by less than the same share.
 */
#define RECOUNT_SHARE 1024

static void change_resident(struct areas *areas, int64_t change_bytes)
{
    areas->resident_bytes += change_bytes;
    areas->system->resident_bytes += change_bytes;
}

static void note_peak(struct memory_use *use, int64_t resident_bytes)
{
    use->peak_bytes = MAX((int64_t)use->peak_bytes, resident_bytes);
}

static void recount(struct areas *areas)
{
    int64_t new_bytes = (int64_t)space_resident_bytes(&areas->space) - areas->resident_bytes;

    change_resident(areas, new_bytes);
    areas->use.touched_pages += new_bytes / PAGE_BYTES;
    areas->system->memory.touched_pages += new_bytes / PAGE_BYTES;
    areas->released_bytes = 0;
    note_peak(&areas->use, areas->resident_bytes);
}

/* Recounts `areas`, which may be NULL, and those of each process that has run since its count. */
static void recount_job(struct system *system, struct areas *areas)
{
    if (areas)
        recount(areas);
    for (struct process *process = system->processes; process; process = process->next) {
        uint64_t spent_ns = process_spent_ns(process);

        if (process->areas && process->areas != areas && spent_ns != process->memory_counted_ns)
            recount(process->areas);
        process->memory_counted_ns = spent_ns;
    }
    note_peak(&system->memory, system->resident_bytes);
}

/* No more can be resident than has memory. */
static bool may_be_at_peak(const struct areas *areas)
{
    const struct system *system = areas->system;
    uint64_t given_bytes = 0;

    if (areas->space.given_bytes > areas->use.peak_bytes)
        return true;
    for (const struct process *process = system->processes; process; process = process->next)
        given_bytes += process->areas ? process->areas->space.given_bytes : 0;
    return given_bytes > system->memory.peak_bytes;
}

void usage_release(struct areas *areas, uint64_t start, uint64_t end)
{
    uint64_t touched_bytes = space_touched_bytes(&areas->space, start, end - start);

    if (!touched_bytes)
        return;
    areas->released_bytes += touched_bytes;
    if (areas->released_bytes >= areas->space.given_bytes / RECOUNT_SHARE && may_be_at_peak(areas))
        recount_job(areas->system, areas);
    change_resident(areas, -(int64_t)touched_bytes);
}

void usage_inherit(struct areas *areas)
{
    change_resident(areas, (int64_t)space_resident_bytes(&areas->space));
    note_peak(&areas->use, areas->resident_bytes);
}

void usage_end(struct areas *areas)
{
    change_resident(areas, -areas->resident_bytes);
}

void usage_add(struct memory_use *sum, struct memory_use other)
{
    sum->touched_pages += other.touched_pages;
    sum->peak_bytes = MAX(sum->peak_bytes, other.peak_bytes);
}

struct memory_use usage_of_process(const struct process *process)
{
    struct memory_use use = process->past_memory;

    if (process->areas) {
        recount_job(process->system, process->areas);
        usage_add(&use, process->areas->use);
    }
    return use;
}

uint64_t usage_resident_bytes(const struct process *process)
{
    return process->areas ? process->areas->resident_bytes : 0;
}

struct memory_use usage_of_job(struct system *system)
{
    recount_job(system, NULL);
    return system->memory;
}
