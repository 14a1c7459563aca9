/* Neighbouring rows are much alike, so a column's changes are small numbers that compress well. */
#include "host/profile/packed.h"

#include <zstd.h>

#include "abi/record.h"

#define COMPRESSION_LEVEL 6

/* Real tables shrink by less than a tenth of this. It bounds the memory that a damaged one takes.
 */
#define SHRINKS_MAX      1000
#define ALWAYS_FIT_BYTES (64 * MIB)

#define NUMBER_AT(numbers, place) g_array_index(numbers, uint64_t, place)

static void append_varint(GByteArray *bytes, uint64_t number)
{
    uint8_t varint[VARINT_MAX_BYTES];

    g_byte_array_append(bytes, varint, record_put_varint(varint, (int64_t)number));
}

static json_t *to_base64(const uint8_t *bytes, size_t size_bytes)
{
    g_autofree char *text = g_base64_encode(bytes, size_bytes);

    return json_string_nocheck(text);
}

json_t *packed_encode(const GArray *numbers)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();

    for (size_t i = 0; i < numbers->len; i++)
        append_varint(bytes, NUMBER_AT(numbers, i));
    return to_base64(bytes->data, bytes->len);
}

json_t *packed_compress(const GArray *numbers, size_t width)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();

    for (size_t column = 0; column < width; column++)
        for (size_t i = column; i < numbers->len; i += width)
            append_varint(bytes,
                          NUMBER_AT(numbers, i) - (i < width ? 0 : NUMBER_AT(numbers, i - width)));

    size_t room_bytes = ZSTD_compressBound(bytes->len);
    g_autofree uint8_t *frame = g_malloc(room_bytes);

    return to_base64(frame,
                     ZSTD_compress(frame, room_bytes, bytes->data, bytes->len, COMPRESSION_LEVEL));
}

static GArray *read_varints(const uint8_t *bytes, size_t size_bytes, size_t width)
{
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(int64_t));

    for (size_t at = 0, used; at < size_bytes; at += used) {
        int64_t number;

        used = record_get_varint(bytes + at, size_bytes - at, &number);
        if (!used)
            return NULL;
        g_array_append_val(numbers, number);
    }
    return numbers->len % width ? NULL : g_steal_pointer(&numbers);
}

GArray *packed_decode(const char *text, size_t width)
{
    size_t size_bytes = 0;
    g_autofree uint8_t *bytes = *text ? g_base64_decode(text, &size_bytes) : NULL;

    return read_varints(bytes, size_bytes, width);
}

GArray *packed_decompress(const char *text, size_t width)
{
    size_t frame_bytes = 0;
    g_autofree uint8_t *frame = *text ? g_base64_decode(text, &frame_bytes) : NULL;
    uint64_t size_bytes = frame ? ZSTD_getFrameContentSize(frame, frame_bytes) : UINT64_MAX;

    if (size_bytes > MAX(ALWAYS_FIT_BYTES, frame_bytes * SHRINKS_MAX))
        return NULL;

    g_autofree uint8_t *bytes = g_malloc(size_bytes + 1);

    if (ZSTD_decompress(bytes, size_bytes, frame, frame_bytes) != size_bytes)
        return NULL;

    g_autoptr(GArray) changes = read_varints(bytes, size_bytes, width);

    if (!changes)
        return NULL;

    GArray *numbers = g_array_copy(changes);
    size_t next = 0;

    for (size_t column = 0; column < width; column++)
        for (size_t i = column; i < numbers->len; i += width)
            NUMBER_AT(numbers, i) =
                NUMBER_AT(changes, next++) + (i < width ? 0 : NUMBER_AT(numbers, i - width));
    return numbers;
}
