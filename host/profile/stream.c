/* The stream comes from ring 3 and over a serial line, so no number in it is trusted. */
#include "host/profile/stream.h"

#include "abi/record.h"

#define BLOCK_INSTRUCTIONS_MAX 65536
#define NUMBERS_MAX            4

struct instruction {
    uint32_t address, flags;
    uint32_t next; /* with intervals, the address that follows unless it is a branch */
};

struct block {
    uint32_t first, count; /* among the instructions */
};

struct run {
    struct block block;
    uint32_t skipped, frame, interval;
    int64_t times;
};

struct image {
    uint64_t space; /* that its addresses are in now */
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
    return parser->reading->locate(parser->reading->context, parser->image->space, vaddr);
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
        *parser->image =
            (struct image){ numbers[0], g_array_new(FALSE, FALSE, sizeof(struct block)),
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

static bool read_calls(struct parser *parser, const int64_t *numbers)
{
    uint32_t frame;

    if (!numbers[0] || !find_frame(parser, numbers[0], &frame) || numbers[1] < 0 ||
        !spend(parser, numbers[1], 1))
        return false;
    FRAME_AT(parser->reading->profile, frame)->calls += numbers[1];
    return true;
}

static bool read_interval(struct parser *parser, const int64_t *numbers)
{
    parser->interval = numbers[0];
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
    [PROFILE_SPACE] = { 1, read_space },
};

static bool read_entry(struct parser *parser, uint64_t tag)
{
    int64_t numbers[NUMBERS_MAX];

    if (tag >= ARRAY_LEN(entries) || !entries[tag].read)
        return false;
    for (size_t i = 0; i < entries[tag].number_count; i++)
        if (!take(parser, &numbers[i]))
            return false;
    return entries[tag].read(parser, numbers);
}

void stream_read(struct stream_reading *reading, const uint8_t *bytes, size_t size_bytes)
{
    g_autoptr(GHashTable) images = g_hash_table_new_full(NULL, NULL, NULL, free_image);
    struct parser parser = { reading, bytes, bytes + size_bytes, .images = images };
    int64_t tag = -1;

    reading->samples = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    reading->instructions = g_array_new(FALSE, FALSE, sizeof(struct instruction));
    reading->runs = g_array_new(FALSE, FALSE, sizeof(struct run));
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

static void count_run(const struct stream_reading *reading, const struct run *run, uint32_t event)
{
    struct profile *profile = reading->profile;
    const struct instruction *block =
        &g_array_index(reading->instructions, struct instruction, run->block.first);
    struct profile_leaf leaf = { run->frame, PROFILE_NONE, event, 0 };

    if (profile->has_stacks && leaf.frame == PROFILE_NONE)
        leaf.frame = stream_unknown_frame(profile, 0);
    for (uint32_t i = run->skipped; i < run->block.count; i++) {
        uint32_t address = block[i].address;

        if ((block[i].flags & reading->flags[event]) != reading->flags[event])
            continue;
        profile_counts(profile, address)[event] += run->times;
        profile->events[event].sum += run->times;
        if (leaf.frame == PROFILE_NONE)
            continue;
        if (leaf.count && !profile_share_leaf(profile, leaf.address, address)) {
            profile_add_leaf(profile, leaf);
            leaf.count = 0;
        }
        leaf.address = leaf.count ? leaf.address : address;
        leaf.count += run->times;
    }
    if (leaf.count)
        profile_add_leaf(profile, leaf);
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
    for (uint32_t event = 0; event < reading->profile->event_count; event++)
        for (size_t i = 0; reading->flags[event] != STREAM_NOT_COUNTED && i < reading->runs->len;
             i++)
            count_run(reading, &g_array_index(reading->runs, struct run, i), event);
    if (reading->profile->interval && !reading->profile->weights->len)
        weigh(reading);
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
}
