/* Tells the translator which thread it runs, and where the chosen functions start. */
#include "kernel/count/watch.h"

#include "abi/regions.h"
#include "linux/linux.h"
#include "user/translator/translator.h"

/* A thread's own counts are up to date when it is switched to. */
static void switch_thread(struct watch *watch, const struct thread *thread, const uint64_t *counts)
{
    watch->counts = thread->counts;
    for (size_t slot = 0; slot < watch->meter->slot_count; slot++) {
        uint32_t tally = watch->meter->rdpmc_indexes[slot];

        if (tally < TALLY_COUNT)
            watch->others[tally] = counts[tally] - thread->counts->values[slot];
    }
}

void watch_enter(struct watch *watch, const struct thread *thread, const uint64_t *counts)
{
    struct translator_control *control = thread->space->control;

    watch->thread = thread;
    if (watch->counts != thread->counts)
        switch_thread(watch, thread, counts);
    __builtin_memcpy(control->others, watch->others, sizeof(control->others));
    control->thread_number = thread->counts->number;
    control->thread_id = thread->counts->tid;
}

/* The index of the first function at or after the offset. */
static size_t find_function(const struct region_function *table, size_t count, uint64_t offset)
{
    size_t low = 0, high = count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (table[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool watch_list_functions(const struct watch *watch, struct space *space)
{
    struct translator_range *range = &space->control->range;
    uint64_t offset = 0;
    const struct plan_file *file = linux_find_code(watch->thread, space->control->page, &offset);
    struct plan_span span = file ? file->functions_data : (struct plan_span){ 0 };
    const struct region_function *table = (const void *)(watch->plan->bytes + span.first);
    size_t count = span.count / sizeof(*table);
    size_t first = find_function(table, count, offset);
    size_t size_bytes = (find_function(table, count, offset + PAGE_BYTES) - first) * sizeof(*table);
    bool has_room = size_bytes <= range->end - range->start;

    range->end = range->start + size_bytes;
    return has_room && space_write(space, range->start, table + first, size_bytes);
}

static bool is_touched(const struct space *space, uint64_t vaddr)
{
    return vaddr < SPACE_END_VADDR && space_touched_bytes(space, vaddr, PAGE_BYTES);
}

void watch_find_touched(struct space *space)
{
    struct translator_range *range = &space->control->range;
    uint64_t vaddr = align_down(range->end, PAGE_BYTES);

    while (vaddr < SPACE_END_VADDR && !is_touched(space, vaddr)) {
        struct mapping piece = space_find(space, vaddr, PAGE_BYTES);

        if (!piece.paddr)
            piece = space_find(space, vaddr, SPACE_END_VADDR - vaddr);
        vaddr += piece.size_bytes;
    }
    range->start = vaddr;
    while (is_touched(space, vaddr))
        vaddr += PAGE_BYTES;
    range->end = vaddr;
}
