/* Keeps each thread's part of the user helper's data while others run. */
#include "kernel/count/marks.h"

struct thread_marks {
    uint64_t intervals;
    struct overcount overcount, noted_overcount;
    struct {
        uint64_t paused, resumed, count, shift;
        uint64_t left_at; /* the reading when its time slice ended */
    } slots[RINGSIDE_COUNTERS_MAX];
    size_t region_count;
    uint32_t depths[RINGSIDE_REGIONS_MAX];
};

static bool has_marked(const struct helper_data *data)
{
    return data->now.intervals || data->paused[0];
}

static void save_marks(struct marks *marks, struct thread_marks *own)
{
    struct helper_data *data = marks->data;

    own->intervals = data->now.intervals;
    own->overcount = data->overcount;
    own->noted_overcount = data->now.overcount;
    own->region_count = MIN(data->region_count, RINGSIDE_REGIONS_MAX);
    for (size_t i = 0; i < marks->meter->slot_count; i++) {
        own->slots[i].paused = data->paused[i];
        own->slots[i].resumed = data->resumed[i];
        own->slots[i].count = data->now.counts[i];
        own->slots[i].shift = marks->shifts[i];
        own->slots[i].left_at = marks->meter->slots[i].last;
        data->paused[i] = data->resumed[i] = data->now.counts[i] = marks->shifts[i] = 0;
    }
    for (size_t i = 0; i < own->region_count; i++) {
        own->depths[i] = MIN(data->regions[i].depth, UINT32_MAX);
        data->regions[i].depth = 0;
    }
    data->now.intervals = 0;
}

static void restore_marks(struct marks *marks, const struct thread_marks *own)
{
    struct helper_data *data = marks->data;

    data->now.intervals = own->intervals;
    data->overcount = own->overcount;
    data->now.overcount = own->noted_overcount;
    for (size_t i = 0; i < marks->meter->slot_count; i++) {
        uint64_t by = marks->meter->slots[i].last - own->slots[i].left_at;

        data->paused[i] = own->slots[i].paused + by;
        data->resumed[i] = own->slots[i].resumed + by;
        data->now.counts[i] = own->slots[i].count;
        marks->shifts[i] = own->slots[i].shift + by;
    }
    for (size_t i = 0; i < own->region_count; i++)
        data->regions[i].depth = own->depths[i];
}

void marks_switch(struct marks *marks, struct thread_counts *from, const struct thread_counts *to)
{
    if (from && has_marked(marks->data)) {
        if (!from->marks)
            from->marks = heap_take(marks->heap, sizeof(*from->marks));
        if (from->marks)
            save_marks(marks, from->marks);
        marks->spoilt |= !from->marks;
    }
    if (to && to->marks)
        restore_marks(marks, to->marks);
}

void marks_shift(struct marks *marks, size_t slot, uint64_t by)
{
    if (slot >= marks->meter->slot_count || !has_marked(marks->data))
        return;
    marks->data->paused[slot] += by;
    marks->data->resumed[slot] += by;
    marks->shifts[slot] += by;
}

/* Counting is paused if that reading is the later one. Instructions and branches tell. */
static bool is_paused(const struct marks *marks)
{
    for (size_t i = 0; i < marks->meter->counter_count; i++) {
        const struct meter_slot *slot = &marks->meter->slots[i];

        if (slot->corrected_as == KIND_INSTRUCTIONS || slot->corrected_as == KIND_BRANCHES)
            return ((marks->data->resumed[i] - marks->data->paused[i]) & slot->mask) >
                   slot->mask / 2;
    }
    return false;
}

void marks_add_overcount(struct marks *marks, const struct overcount *each)
{
    if ((each->instructions || each->branches) && !is_paused(marks)) {
        marks->data->overcount.instructions += each->instructions;
        marks->data->overcount.branches += each->branches;
    }
}

void marks_finish(struct marks *marks, const struct thread_counts *first_counts)
{
    for (const struct thread_counts *counts = first_counts; counts; counts = counts->next) {
        const struct thread_marks *own = counts->marks;

        if (!own)
            continue;
        marks->intervals += own->intervals;

        /* Its intervals began from a reading of 0. */
        for (size_t i = 0; i < marks->meter->slot_count; i++)
            marks->paused_counts[i] +=
                (own->slots[i].resumed - own->slots[i].shift - own->slots[i].count) &
                marks->meter->slots[i].mask;
        for (size_t i = 0; i < own->region_count; i++)
            marks->data->regions[i].depth += own->depths[i];
    }
}
