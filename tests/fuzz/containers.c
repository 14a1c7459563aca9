/*
 * What stored data comes in. Any bytes are read as a stick that may hold a log, and as a profile's
 * packed table, which is the same after it has been packed again.
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "host/machine/volume.h"
#include "host/profile/packed.h"

#define WIDTH_MAX 5

/* FAT16's boot sector has the label here. */
#define LABEL    "RINGSIDE"
#define LABEL_AT 43

static void read_as_stick(const uint8_t *bytes, size_t size_bytes)
{
    int file = memfd_create("stick", 0);
    uint64_t offset;

    g_assert_true(write(file, bytes, size_bytes) == (ssize_t)size_bytes);
    if (volume_find(file, &offset)) {
        g_assert_cmpuint(offset, <, size_bytes);
        g_assert_true(memcmp(bytes + offset + LABEL_AT, LABEL, strlen(LABEL)) == 0);
    }
    close(file);
}

static void expect_same(const GArray *numbers, GArray *again)
{
    g_assert_nonnull(again);
    g_assert_cmpmem(numbers->data, numbers->len * sizeof(int64_t), again->data,
                    again->len * sizeof(int64_t));
    g_array_unref(again);
}

/* Takes `numbers`, which is NULL for a table that was refused. */
static void pack_again(GArray *numbers, size_t width)
{
    if (!numbers)
        return;

    json_t *plain = packed_encode(numbers), *compressed = packed_compress(numbers, width);

    g_assert_cmpuint(numbers->len % width, ==, 0);
    expect_same(numbers, packed_decode(json_string_value(plain), width));
    expect_same(numbers, packed_decompress(json_string_value(compressed), width));
    json_decref(plain);
    json_decref(compressed);
    g_array_unref(numbers);
}

static void read_as_table(const void *bytes, size_t size_bytes, size_t width)
{
    g_autofree char *text = g_base64_encode(bytes, size_bytes);

    pack_again(packed_decode(text, width), width);
    pack_again(packed_decompress(text, width), width);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
    size_t width = 1 + size_bytes % WIDTH_MAX, room_bytes = ZSTD_compressBound(size_bytes);
    g_autofree uint8_t *frame = g_malloc(room_bytes);

    read_as_stick(bytes, size_bytes);
    read_as_table(bytes, size_bytes, width);

    /* Few changed frames are still sound, so this is what reaches the columns. */
    read_as_table(frame, ZSTD_compress(frame, room_bytes, bytes, size_bytes, 1), width);
    return 0;
}
