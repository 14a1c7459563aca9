/* Marks, NOPs and statistics of snippet benchmarks. */
#include "abi/snippet.h"

#include "lib/bytes.h"
#include "lib/format.h"

#define MARK_READ_MAX_BYTES 128 /* a read of four counters */

/* Alignment, three drains and two reads of all counters. */
#define FRAME_MAX_BYTES     (4 * PAGE_BYTES)
#define PREFIX_OPERAND_SIZE 0x66
#define AVG_DROPS_ONE_IN    5 /* at each end */

/* Timed readings differ by this much with no disturbance, in hundredths of a cycle. */
#define GRAIN_OF_READING 4000
#define GRAIN_OF_COPY    5

size_t snippet_find_mark(const uint8_t *code, size_t size_bytes, size_t from)
{
    for (size_t at = from; at + SNIPPET_MARK_BYTES <= size_bytes; at++) {
        uint64_t word = bytes_number(code + at, SNIPPET_MARK_BYTES);

        if (word == SNIPPET_PAUSE || word == SNIPPET_RESUME)
            return at;
    }
    return size_bytes;
}

uint64_t snippet_code_bytes(const struct snippet_request *request, const uint8_t *body)
{
    uint64_t body_bytes = request->part_bytes[SNIPPET_BODY], copy_bytes = body_bytes;
    uint64_t size_bytes = FRAME_MAX_BYTES;

    for (size_t at = 0; (at = snippet_find_mark(body, body_bytes, at)) < body_bytes;
         at += SNIPPET_MARK_BYTES)
        copy_bytes += MARK_READ_MAX_BYTES;
    for (size_t part = 0; part < SNIPPET_BODY; part++)
        size_bytes += request->part_bytes[part];
    return size_bytes +
           copy_bytes * request->unroll_count * (request->flags & SNIPPET_BASIC_MODE ? 1 : 2);
}

/* Intel SDM vol. 2B, NOP, gives the forms of up to nine bytes. Longer ones add prefixes. */
void snippet_write_nop(uint8_t *to, size_t size_bytes)
{
    static const uint8_t forms[][10] = {
        { 0x90 },
        { 0x66, 0x90 },
        { 0x0f, 0x1f, 0x00 },
        { 0x0f, 0x1f, 0x40 },
        { 0x0f, 0x1f, 0x44 },
        { 0x66, 0x0f, 0x1f, 0x44 },
        { 0x0f, 0x1f, 0x80 },
        { 0x0f, 0x1f, 0x84 },
        { 0x66, 0x0f, 0x1f, 0x84 },
        { 0x66, 0x2e, 0x0f, 0x1f, 0x84 },
    };

    for (; size_bytes > ARRAY_LEN(forms); size_bytes--)
        *to++ = PREFIX_OPERAND_SIZE;
    bytes_copy(to, forms[size_bytes - 1], size_bytes);
}

/* Shellsort, with Knuth's gaps. */
void snippet_sort(int64_t *values, size_t count)
{
    size_t gap = 1;

    while (gap < count / 3)
        gap = 3 * gap + 1;
    for (; gap; gap /= 3) {
        for (size_t i = gap; i < count; i++) {
            int64_t value = values[i];
            size_t at = i;

            for (; at >= gap && values[at - gap] > value; at -= gap)
                values[at] = values[at - gap];
            values[at] = value;
        }
    }
}

int64_t snippet_aggregate(int64_t *values, size_t count, enum snippet_aggregate aggregate)
{
    size_t dropped = count / AVG_DROPS_ONE_IN;
    uint64_t sum = 0;

    snippet_sort(values, count);
    if (aggregate != SNIPPET_AVG)
        return values[aggregate == SNIPPET_MIN      ? 0
                      : aggregate == SNIPPET_MEDIAN ? count / 2
                                                    : count - 1];
    for (size_t i = dropped; i < count - dropped; i++)
        sum += values[i];
    return (int64_t)sum / (int64_t)MAX(count - 2 * dropped, 1);
}

struct snippet_difference snippet_subtract(const struct snippet_request *request, int64_t *base,
                                           int64_t *main)
{
    struct snippet_difference difference = { .least = INT64_MAX, .most = INT64_MIN };
    size_t count = request->measurement_count;
    int64_t unit = request->flags & SNIPPET_WHOLE ? SNIPPET_SCALE : 1;

    for (size_t i = 0; i < count; i++) {
        difference.least = MIN(difference.least, main[i] - base[i]);
        difference.most = MAX(difference.most, main[i] - base[i]);
    }
    difference.value = snippet_aggregate(main, count, request->aggregate) / unit * unit -
                       snippet_aggregate(base, count, request->aggregate) / unit * unit;
    difference.low = main[0] - base[count - 1];
    difference.high = main[count - 1] - base[0];
    return difference;
}

static int64_t interquartile_range(const int64_t *sorted, size_t count)
{
    return sorted[count - 1 - count / 4] - sorted[count / 4];
}

bool snippet_is_unsteady(const struct snippet_request *request, int64_t value, const int64_t *base,
                         const int64_t *main)
{
    size_t count = request->measurement_count;
    int64_t typical = main[count / 2] - base[count / 2];
    int64_t doubt = interquartile_range(base, count) + interquartile_range(main, count) +
                    MAX(value - typical, typical - value);

    return doubt > MAX(value, 0) / 2 + GRAIN_OF_READING + GRAIN_OF_COPY * snippet_copies(request);
}

struct snippet_number snippet_format(int64_t hundredths, int64_t copies, bool whole)
{
    struct snippet_number number;
    int64_t share = (hundredths + copies / 2) / copies;
    uint64_t size = share < 0 ? -(uint64_t)share : (uint64_t)share;

    if (whole)
        format_append(&TEXT_IN(number.text), "%ld", share / SNIPPET_SCALE);
    else
        format_append(&TEXT_IN(number.text), "%s%lu.%02lu", share < 0 ? "-" : "",
                      size / SNIPPET_SCALE, size % SNIPPET_SCALE);
    return number;
}
