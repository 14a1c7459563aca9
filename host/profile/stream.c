/* The stream comes from ring 3 and over a serial line, so no number in it is trusted. */
#include "host/profile/stream.h"

#include "abi/record.h"
#include "lib/model/events.h"
#include "lib/model/weights.h"

#define BLOCK_INSTRUCTIONS_MAX 65536
#define NUMBERS_MAX            7

struct instruction {
    uint32_t address, flags;
    uint32_t next; /* with intervals, the address that follows unless it is a branch */
};

struct block {
    uint32_t first, count; /* among the instructions */
};

/* This and the next two start with their interval, or with `parts` their part. */
struct run {
    uint32_t interval;
    struct block block;
    uint32_t skipped, frame;
    int64_t times;
};

struct calls {
    uint32_t interval, frame;
    int64_t count;
};

struct charge {
    uint32_t interval;
    uint32_t frame, address;
    enum model_signal signal;
    int64_t count;
};

struct image {
    uint64_t number;
    uint64_t space; /* that its addresses are in now */
    uint64_t date;
    GArray *blocks;
    GArray *frames; /* of uint32_t: their numbers in the profile */
};

struct parser {
    struct stream_reading *reading;
    const uint8_t *next, *end;
    GHashTable *images;
    struct image *image;
    uint64_t block_vaddr;
    uint32_t interval;
    int64_t volume; /* bounds every sum of counts or calls */
};

static bool take(struct parser *parser, int64_t *number)
{
    size_t used = record_get_varint(parser->next, parser->end - parser->next, number);

    parser->next += used;
    return used;
}

static uint32_t locate(const struct parser *parser, uint64_t vaddr)
{
    return parser->reading->locate(parser->reading->context, parser->image->space, vaddr,
                                   parser->image->date);
}

static bool find_frame(const struct parser *parser, uint64_t number, uint32_t *frame)
{
    if (number > parser->image->frames->len)
        return false;
    *frame = number ? g_array_index(parser->image->frames, uint32_t, number - 1) : PROFILE_NONE;
    return true;
}

static bool spend(struct parser *parser, int64_t times, uint32_t each)
{
    int64_t room = (PROFILE_COUNT_MAX - parser->volume) / each;

    if (times > room || times < -room)
        return false;
    parser->volume += ABS(times) * each;
    return true;
}

static void free_image(void *pointer)
{
    struct image *image = pointer;

    g_array_unref(image->blocks);
    g_array_unref(image->frames);
    g_free(image);
}

static bool read_image(struct parser *parser, const int64_t *numbers)
{
    void *key = GSIZE_TO_POINTER(numbers[0]);

    parser->image = numbers[1] ? NULL : g_hash_table_lookup(parser->images, key);
    parser->block_vaddr = 0;
    if (!parser->image) {
        parser->image = g_new(struct image, 1);
        *parser->image = (struct image){ numbers[0], numbers[0], 0,
                                         g_array_new(FALSE, FALSE, sizeof(struct block)),
                                         g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
        g_hash_table_insert(parser->images, key, parser->image);
    }
    return true;
}

static bool read_space(struct parser *parser, const int64_t *numbers)
{
    parser->image->space = numbers[0];
    return true;
}

static bool read_date(struct parser *parser, const int64_t *numbers)
{
    parser->image->date = numbers[0];
    return true;
}

static bool pass_over(struct parser *parser G_GNUC_UNUSED, const int64_t *numbers G_GNUC_UNUSED)
{
    return true;
}

static bool read_block(struct parser *parser, const int64_t *numbers)
{
    GArray *instructions = parser->reading->instructions;
    struct block block = { instructions->len, numbers[1] };
    uint64_t vaddr = parser->block_vaddr += numbers[0];
    int64_t flags;

    if ((uint64_t)numbers[1] > BLOCK_INSTRUCTIONS_MAX)
        return false;
    for (size_t i = 0; i < block.count; i++, vaddr += flags & PROFILE_LENGTH) {
        if (!take(parser, &flags))
            return false;

        struct instruction instruction = { locate(parser, vaddr), flags, PROFILE_NONE };

        if (parser->reading->profile->interval && !(flags & PROFILE_BRANCH))
            instruction.next = locate(parser, vaddr + (flags & PROFILE_LENGTH));
        g_array_append_val(instructions, instruction);
    }
    g_array_append_val(parser->image->blocks, block);
    return true;
}

static bool read_frame(struct parser *parser, const int64_t *numbers)
{
    struct profile_frame frame = { numbers[0], PROFILE_NONE, numbers[2], PROFILE_NONE, 0 };

    if ((uint64_t)numbers[0] >= PROFILE_FRAME_KIND_COUNT ||
        !find_frame(parser, numbers[1], &frame.parent) ||
        (frame.kind == PROFILE_FRAME_THREAD) != (frame.parent == PROFILE_NONE))
        return false;
    if (frame.kind != PROFILE_FRAME_THREAD && frame.kind != PROFILE_FRAME_GAP)
        frame.site = locate(parser, numbers[2]);
    if (frame.kind != PROFILE_FRAME_THREAD && numbers[3])
        frame.target = locate(parser, numbers[3]);

    uint32_t number = profile_add_frame(parser->reading->profile, frame);

    g_array_append_val(parser->image->frames, number);
    return true;
}

static bool read_part(struct parser *parser, const int64_t *numbers)
{
    struct run run = { .skipped = numbers[2], .interval = parser->interval, .times = numbers[3] };

    if (!find_frame(parser, numbers[0], &run.frame) ||
        (uint64_t)numbers[1] >= parser->image->blocks->len)
        return false;
    run.block = g_array_index(parser->image->blocks, struct block, numbers[1]);
    if ((uint64_t)numbers[2] > run.block.count || !spend(parser, run.times, run.block.count + 1))
        return false;
    if (run.skipped < run.block.count)
        g_array_append_val(parser->reading->runs, run);
    return true;
}

static bool read_runs(struct parser *parser, const int64_t *numbers)
{
    return read_part(parser, (int64_t[]){ numbers[0], numbers[1], 0, numbers[2] });
}

static bool read_charge(struct parser *parser, const int64_t *numbers)
{
    struct charge charge = { .interval = parser->interval };

    if (!find_frame(parser, numbers[0], &charge.frame) ||
        (uint64_t)numbers[1] >= parser->image->blocks->len)
        return false;

    struct block block = g_array_index(parser->image->blocks, struct block, numbers[1]);

    if ((uint64_t)numbers[2] >= block.count)
        return false;
    charge.address =
        g_array_index(parser->reading->instructions, struct instruction, block.first + numbers[2])
            .address;
    for (const int64_t *pair = numbers + 3; pair < numbers + 7; pair += 2) {
        if ((uint64_t)pair[0] >= MODEL_SIGNAL_COUNT || !spend(parser, pair[1], 1))
            return false;
        charge.signal = pair[0];
        charge.count = pair[1];
        if (charge.count)
            g_array_append_val(parser->reading->charges, charge);
    }
    return true;
}

static bool read_calls(struct parser *parser, const int64_t *numbers)
{
    uint32_t frame;

    if (!numbers[0] || !find_frame(parser, numbers[0], &frame) || numbers[1] < 0 ||
        !spend(parser, numbers[1], 1))
        return false;
    if (parser->reading->parts)
        g_array_append_val(parser->reading->calls,
                           ((struct calls){ parser->interval, frame, numbers[1] }));
    else
        FRAME_AT(parser->reading->profile, frame)->calls += numbers[1];
    return true;
}

static bool read_interval(struct parser *parser, const int64_t *numbers)
{
    GHashTable *parts = parser->reading->parts;
    void *key = GSIZE_TO_POINTER(stream_interval_key(parser->image->number, numbers[0]));
    void *part;

    if (!parts)
        parser->interval = numbers[0];
    else if (g_hash_table_lookup_extended(parts, key, NULL, &part))
        parser->interval = GPOINTER_TO_UINT(part);
    else
        parser->interval = PROFILE_NONE;
    return (uint64_t)numbers[0] < PROFILE_NONE;
}

static bool read_sample(struct parser *parser, const int64_t *numbers)
{
    uint32_t frame;

    return find_frame(parser, numbers[0], &frame) &&
           g_array_append_val(parser->reading->samples, frame);
}

static const struct {
    size_t number_count;
    bool (*read)(struct parser *parser, const int64_t *numbers);
} entries[] = {
    [PROFILE_IMAGE] = { 2, read_image },       [PROFILE_BLOCK] = { 2, read_block },
    [PROFILE_FRAME] = { 4, read_frame },       [PROFILE_RUNS] = { 3, read_runs },
    [PROFILE_PART] = { 4, read_part },         [PROFILE_CALLS] = { 2, read_calls },
    [PROFILE_INTERVAL] = { 1, read_interval }, [PROFILE_SAMPLE] = { 1, read_sample },
    [PROFILE_SPACE] = { 1, read_space },       [PROFILE_CHARGE] = { 7, read_charge },
    [PROFILE_DATE] = { 1, read_date },         [PROFILE_OVERWRITTEN] = { 3, pass_over },
};

static bool take_numbers(struct parser *parser, uint64_t tag, int64_t *numbers)
{
    if (tag >= ARRAY_LEN(entries) || !entries[tag].read)
        return false;
    for (size_t i = 0; i < entries[tag].number_count; i++)
        if (!take(parser, &numbers[i]))
            return false;
    return true;
}

static bool read_entry(struct parser *parser, uint64_t tag)
{
    int64_t numbers[NUMBERS_MAX];

    return take_numbers(parser, tag, numbers) && entries[tag].read(parser, numbers);
}

void stream_find_overwritten(struct perf_map *map, const uint8_t *bytes, size_t size_bytes)
{
    struct parser parser = { .next = bytes, .end = bytes + size_bytes };
    int64_t tag, numbers[NUMBERS_MAX] = { 0 }, image = 0, flags;

    while (take(&parser, &tag) && take_numbers(&parser, tag, numbers)) {
        if (tag == PROFILE_IMAGE)
            image = numbers[0];
        if (tag == PROFILE_OVERWRITTEN)
            perf_map_add_overwritten(map, image, numbers[0], numbers[1], numbers[2]);
        while (tag == PROFILE_BLOCK && numbers[1] > 0 && take(&parser, &flags))
            numbers[1]--;
    }
}

void stream_read(struct stream_reading *reading, const uint8_t *bytes, size_t size_bytes)
{
    g_autoptr(GHashTable) images = g_hash_table_new_full(NULL, NULL, NULL, free_image);
    struct parser parser = { reading, bytes, bytes + size_bytes, .images = images };
    int64_t tag = -1;

    reading->samples = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    reading->instructions = g_array_new(FALSE, FALSE, sizeof(struct instruction));
    reading->runs = g_array_new(FALSE, FALSE, sizeof(struct run));
    reading->charges = g_array_new(FALSE, FALSE, sizeof(struct charge));
    reading->calls = g_array_new(FALSE, FALSE, sizeof(struct calls));
    read_image(&parser, (int64_t[]){ 0, 0 });
    while (take(&parser, &tag) && read_entry(&parser, tag))
        continue;
    reading->is_whole = tag == PROFILE_END;
}

uint32_t stream_unknown_frame(struct profile *profile, uint32_t thread)
{
    uint32_t root =
        profile_add_frame(profile, (struct profile_frame){ PROFILE_FRAME_THREAD, PROFILE_NONE,
                                                           thread, PROFILE_NONE, 0 });

    return profile->has_stacks
               ? profile_add_frame(profile, (struct profile_frame){ PROFILE_FRAME_GAP, root,
                                                                    PROFILE_NONE, PROFILE_NONE, 0 })
               : root;
}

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

void stream_clear(struct stream_reading *reading)
{
    g_array_unref(reading->samples);
    g_array_unref(reading->instructions);
    g_array_unref(reading->runs);
    g_array_unref(reading->calls);
    g_clear_pointer(&reading->parts, g_hash_table_unref);
    g_array_unref(reading->charges);
}
