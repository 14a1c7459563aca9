/* The stream comes from ring 3 and over a serial line, so no number in it is trusted. */
#include "host/profile/stream.h"

#include "abi/record.h"
#include "host/profile/stream_runs.h"

#define BLOCK_INSTRUCTIONS_MAX 65536
#define NUMBERS_MAX            7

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

void stream_clear(struct stream_reading *reading)
{
    g_array_unref(reading->samples);
    g_array_unref(reading->instructions);
    g_array_unref(reading->runs);
    g_array_unref(reading->calls);
    g_clear_pointer(&reading->parts, g_hash_table_unref);
    g_array_unref(reading->charges);
}
