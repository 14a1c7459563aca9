/*
 * Keeps samples packed, since there can be millions: each word of a row as its change from the row
 * before in its block. Before each eight stands a byte with a bit for each that has changed. The
 * block that was last asked for is also kept unpacked.
 */
#include "host/result/samples.h"

#include <string.h>

#include "abi/record.h"

#define BLOCK_ROWS   32
#define SAMPLE_WORDS (sizeof(struct sample) / sizeof(uint64_t))

G_STATIC_ASSERT(sizeof(struct sample) % sizeof(uint64_t) == 0);

struct sample_rows {
    GString *bytes;
    GArray *starts; /* of size_t: where each block is in `bytes` */
    size_t width, open_block;
    uint64_t words[]; /* the open block's rows, and then the row that was added last */
};

void samples_add(struct samples *samples, const struct sample *sample, const int64_t *counts)
{
    size_t width = SAMPLE_WORDS + samples->events.len, row_bytes = width * sizeof(uint64_t);

    if (!samples->rows) {
        samples->rows = g_malloc(sizeof(struct sample_rows) + (BLOCK_ROWS + 1) * row_bytes);
        samples->rows->bytes = g_string_new(NULL);
        samples->rows->starts = g_array_new(FALSE, FALSE, sizeof(size_t));
        samples->rows->width = width;
    }

    struct sample_rows *rows = samples->rows;
    uint64_t *words = rows->words, *last = words + BLOCK_ROWS * width;
    size_t used = rows->bytes->len;

    if (samples->count++ % BLOCK_ROWS == 0) {
        g_array_append_val(rows->starts, used);
        memset(last, 0, row_bytes);
    }
    rows->open_block = SIZE_MAX;
    memcpy(words, sample, sizeof(*sample));
    g_string_set_size(rows->bytes, used + width * (1 + VARINT_MAX_BYTES));

    uint8_t *bytes = (uint8_t *)rows->bytes->str, *changed = NULL;

    for (size_t i = 0; i < width; i++) {
        uint64_t word = i < SAMPLE_WORDS ? words[i] : (uint64_t)counts[i - SAMPLE_WORDS];

        if (i % CHAR_BIT == 0) {
            changed = &bytes[used++];
            *changed = 0;
        }
        if (word == last[i])
            continue;
        *changed |= BIT(i % CHAR_BIT);
        used += record_put_varint(bytes + used, (int64_t)(word - last[i]));
        last[i] = word;
    }
    g_string_truncate(rows->bytes, used);
}

void samples_set_more_json(struct samples *samples, size_t row, char *members)
{
    while (samples->more_json.len < row)
        list_add(&samples->more_json, NULL);
    list_add(&samples->more_json, members);
}

void samples_clear(struct samples *samples)
{
    if (samples->rows) {
        g_string_free(samples->rows->bytes, TRUE);
        g_array_unref(samples->rows->starts);
    }
    FOR_EACH (members, samples->more_json)
        g_free(members);
    g_free(samples->more_json.at);
    g_free(samples->events.at);
    g_free(samples->rows);
    *samples = (struct samples){ 0 };
}

int samples_column(const struct samples *samples, const char *event)
{
    FOR_EACH (name, samples->events)
        if (strcmp(name, event) == 0)
            return (int)name_index;
    return -1;
}

static void open_block(struct sample_rows *rows, size_t block)
{
    const uint8_t *start = (uint8_t *)rows->bytes->str, *end = start + rows->bytes->len;
    const uint8_t *next = start + g_array_index(rows->starts, size_t, block);
    uint64_t *words = rows->words;

    for (size_t row = 0; row < BLOCK_ROWS && next < end; row++)
        for (size_t i = 0, changed = 0; i < rows->width; i++, words++) {
            int64_t change = 0;

            changed = i % CHAR_BIT ? changed >> 1 : *next++;
            if (changed & 1)
                next += record_get_varint(next, end - next, &change);
            *words = (row ? *(words - rows->width) : 0) + change;
        }
    rows->open_block = block;
}

static const uint64_t *words_of(struct sample_rows *rows, size_t row)
{
    if (rows->open_block != row / BLOCK_ROWS)
        open_block(rows, row / BLOCK_ROWS);
    return rows->words + row % BLOCK_ROWS * rows->width;
}

const struct sample *samples_get(const struct samples *samples, size_t row, struct sample *sample)
{
    return memcpy(sample, words_of(samples->rows, row), sizeof(*sample));
}

int64_t samples_count(const struct samples *samples, size_t row, int column)
{
    return column < 0 ? SAMPLE_ABSENT
                      : (int64_t)words_of(samples->rows, row)[SAMPLE_WORDS + column];
}
