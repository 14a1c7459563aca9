/* Turns the runs of blocks that a stream told of into counts for each address and stack. */
#include "host/profile/stream_runs.h"
#include "lib/model/weights.h"

/* Adds one event's counts. Those of neighbouring instructions share a leaf if they can. */
struct counting {
    struct profile *profile;
    struct profile_leaf leaf; /* not added yet */
    int64_t weight;           /* less than a cycle's, which the next instruction takes over */
};

static void finish_leaf(struct counting *counting)
{
    if (counting->leaf.count)
        profile_add_leaf(counting->profile, counting->leaf);
    counting->leaf.count = 0;
}

static void add_count(struct counting *counting, uint32_t frame, uint32_t address, int64_t count)
{
    struct profile *profile = counting->profile;
    struct profile_leaf *leaf = &counting->leaf;
    int64_t *sum = &profile->events[leaf->event].sum;

    /* Past its limit a sum stays there, and makes the profile unsound. */
    if (!count || ABS(*sum) > PROFILE_COUNT_MAX)
        return;
    profile_counts(profile, address)[leaf->event] += count;
    *sum += count;
    if (profile->has_stacks && frame == PROFILE_NONE)
        frame = stream_unknown_frame(profile, 0);
    if (frame == PROFILE_NONE)
        return;
    if (leaf->count &&
        (leaf->frame != frame || !profile_share_leaf(profile, leaf->address, address)))
        finish_leaf(counting);
    if (!leaf->count) {
        leaf->frame = frame;
        leaf->address = address;
    }
    leaf->count += count;
}

static const struct instruction *instructions_of(const struct stream_reading *reading,
                                                 const struct run *run)
{
    return &g_array_index(reading->instructions, struct instruction, run->block.first);
}

static void count_exact(const struct stream_reading *reading, struct counting *counting,
                        uint32_t flags)
{
    for (size_t at = 0; at < reading->runs->len; at++) {
        const struct run *run = &g_array_index(reading->runs, struct run, at);
        const struct instruction *block = instructions_of(reading, run);

        for (uint32_t i = run->skipped; i < run->block.count; i++)
            if ((block[i].flags & flags) == flags)
                add_count(counting, run->frame, block[i].address, run->times);
    }
}

/* What a signal adds to an event. Fractions of a cycle are carried, so that the sum is exact. */
static int64_t value_of(struct counting *counting, const struct model_event *event,
                        enum model_signal signal, __int128 count)
{
    count *= event->factors[signal];
    count = CLAMP(count, -INT64_MAX / 8, INT64_MAX / 8);
    if (signal != MODEL_WEIGHT)
        return (int64_t)count;

    int64_t weight = counting->weight + (int64_t)count;

    counting->weight = weight % WEIGHTS_PER_CYCLE;
    return weight / WEIGHTS_PER_CYCLE;
}

static int64_t value_of_runs(struct counting *counting, const struct model_event *event,
                             uint32_t flags, __int128 times)
{
    return value_of(counting, event, MODEL_INSTRUCTION, times) +
           value_of(counting, event, MODEL_LOAD, times * FIELD_GET(PROFILE_LOADS, flags)) +
           value_of(counting, event, MODEL_STORE, times * FIELD_GET(PROFILE_STORES, flags)) +
           value_of(counting, event, MODEL_WEIGHT, times * FIELD_GET(PROFILE_WEIGHT, flags));
}

static int by_place(const void *a, const void *b)
{
    const struct run *one = a, *other = b;
    uint64_t first = index_pair(one->frame, one->block.first);
    uint64_t second = index_pair(other->frame, other->block.first);

    if (first == second)
        return (one->skipped > other->skipped) - (one->skipped < other->skipped);
    return (first > second) - (first < second);
}

/* A block's runs in one frame are summed first, lest rounding take back more than it gave. */
static void count_modelled_runs(const struct stream_reading *reading, struct counting *counting,
                                const struct model_event *event)
{
    g_autoptr(GArray) runs = g_array_copy(reading->runs);

    g_array_sort(runs, by_place);
    for (size_t next = 0; next < runs->len;) {
        const struct run *all = (struct run *)runs->data, *first = &all[next];
        const struct instruction *block = instructions_of(reading, first);
        int64_t times = 0;

        for (uint32_t i = 0; i < first->block.count; i++) {
            while (next < runs->len && all[next].frame == first->frame &&
                   all[next].block.first == first->block.first && all[next].skipped == i)
                times += all[next++].times;
            add_count(counting, first->frame, block[i].address,
                      value_of_runs(counting, event, block[i].flags, times));
        }
    }
}

static void count_modelled(const struct stream_reading *reading, struct counting *counting,
                           const struct model_event *event)
{
    const uint8_t *factors = event->factors;

    if (factors[MODEL_INSTRUCTION] || factors[MODEL_WEIGHT] || factors[MODEL_LOAD] ||
        factors[MODEL_STORE])
        count_modelled_runs(reading, counting, event);
    for (size_t i = 0; i < reading->charges->len; i++) {
        const struct charge *charge = &g_array_index(reading->charges, struct charge, i);

        add_count(counting, charge->frame, charge->address,
                  value_of(counting, event, charge->signal, charge->count));
    }
}

static int by_interval(const void *a, const void *b)
{
    const struct profile_weight *one = a, *other = b;
    uint64_t first = index_pair(one->interval, one->address);
    uint64_t second = index_pair(other->interval, other->address);

    return (first > second) - (first < second);
}

/*
 * The translator cuts blocks as it suits it. Here a block is all that leads up to one branch, and
 * is known by that. `ends` has for each address a later one in its block, or itself at the end.
 */
static uint32_t end_of_block(uint32_t *ends, uint32_t address)
{
    while (ends[address] != address)
        address = ends[address] = ends[ends[address]];
    return address;
}

static void weigh(const struct stream_reading *reading)
{
    struct profile *profile = reading->profile;
    const struct instruction *all = (struct instruction *)reading->instructions->data;
    g_autofree uint32_t *ends = g_new(uint32_t, profile->addresses->len + 1);
    size_t kept = 0;
    AUTO_INDEX(index);

    for (uint32_t i = 0; i < profile->addresses->len; i++)
        ends[i] = i;
    for (size_t i = 0; i < reading->instructions->len; i++)
        if (all[i].next != PROFILE_NONE && ends[all[i].address] == all[i].address)
            ends[all[i].address] = end_of_block(ends, all[i].next);
    for (size_t i = 0; i < reading->runs->len; i++) {
        const struct run *run = &g_array_index(reading->runs, struct run, i);

        for (uint32_t at = run->skipped; at < run->block.count; at++) {
            struct profile_weight weight = { run->interval,
                                             end_of_block(ends, all[run->block.first + at].address),
                                             0 };
            uint32_t number = index_number(&index, weight.interval, weight.address);

            if (number == profile->weights->len)
                g_array_append_val(profile->weights, weight);
            WEIGHT_AT(profile, number)->count += run->times;
        }
    }
    for (size_t i = 0; i < profile->weights->len; i++)
        if (WEIGHT_AT(profile, i)->count)
            *WEIGHT_AT(profile, kept++) = *WEIGHT_AT(profile, i);
    g_array_sort(g_array_set_size(profile->weights, kept), by_interval);
}

void stream_count(const struct stream_reading *reading)
{
    for (uint32_t event = 0; event < reading->profile->event_count; event++) {
        struct counting counting = { reading->profile, .leaf.event = event };
        uint32_t flags = reading->flags[event];

        if (flags < STREAM_MODELLED)
            count_exact(reading, &counting, flags);
        else if (flags - STREAM_MODELLED < MODEL_EVENT_COUNT)
            count_modelled(reading, &counting, &model_events[flags - STREAM_MODELLED]);
        finish_leaf(&counting);
    }
    if (reading->profile->interval && !reading->profile->weights->len)
        weigh(reading);
}

static int by_part(const void *a, const void *b)
{
    uint32_t one = *(const uint32_t *)a, other = *(const uint32_t *)b;

    return (one > other) - (one < other);
}

void stream_sort_by_part(const struct stream_reading *reading)
{
    g_array_sort(reading->runs, by_part);
    g_array_sort(reading->charges, by_part);
    g_array_sort(reading->calls, by_part);
}

static GArray *copy_part(GArray *sorted, uint32_t part)
{
    size_t size = g_array_get_element_size(sorted);
    GArray *own = g_array_new(FALSE, FALSE, size);
    guint at;

    if (!g_array_binary_search(sorted, &part, by_part, &at))
        return own;
    while (at && by_part(sorted->data + (at - 1) * size, &part) == 0)
        at--;
    for (; at < sorted->len && by_part(sorted->data + at * size, &part) == 0; at++)
        g_array_append_vals(own, sorted->data + at * size, 1);
    return own;
}

void stream_count_part(const struct stream_reading *reading, uint32_t part)
{
    g_autoptr(GArray) runs = copy_part(reading->runs, part);
    g_autoptr(GArray) charges = copy_part(reading->charges, part);
    g_autoptr(GArray) calls = copy_part(reading->calls, part);
    struct stream_reading own = *reading;

    own.runs = runs;
    own.charges = charges;
    stream_count(&own);
    for (size_t i = 0; i < calls->len; i++) {
        const struct calls *each = &g_array_index(calls, struct calls, i);

        FRAME_AT(reading->profile, each->frame)->calls += each->count;
    }
}

bool stream_is_sound(const struct profile *profile)
{
    for (size_t i = 0; i < profile->counts->len; i++)
        if (g_array_index(profile->counts, int64_t, i) < 0)
            return false;
    for (size_t i = 0; i < profile->leaves->len; i++)
        if (LEAF_AT(profile, i)->count < 0)
            return false;
    return true;
}
