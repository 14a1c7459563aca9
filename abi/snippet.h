/* What `ringside bench` and its harness agree on: the request, the addresses and the arithmetic. */
#pragma once

#include "lib/base.h"

/* In the order in which they run. */
enum snippet_part {
    SNIPPET_ONE_TIME_INIT,
    SNIPPET_INIT,
    SNIPPET_LATE_INIT,
    SNIPPET_BODY,
    SNIPPET_PARTS
};

enum snippet_aggregate {
    SNIPPET_AVG,
    SNIPPET_MEDIAN,
    SNIPPET_MIN,
    SNIPPET_MAX
};

#define SNIPPET_BASIC_MODE BIT(0) /* no copies against N, rather than N against 2N */
#define SNIPPET_NO_MEM     BIT(1) /* counts are kept in R8 to R11 */
#define SNIPPET_WHOLE      BIT(2) /* counts are not divided by the copies */
#define SNIPPET_DRAIN      BIT(3)
#define SNIPPET_VERBOSE    BIT(4) /* every reading goes to the host */
#define SNIPPET_TIMES      BIT(5) /* where there is no counter, derive cycles from the TSC */
#define SNIPPET_PRINTS     BIT(6) /* values also go in the kernel's summary */
#define SNIPPET_BY_CYCLE   BIT(7) /* with SNIPPET_BASIC_MODE and SNIPPET_DRAIN */
#define SNIPPET_END_TO_END BIT(8) /* its cycles include the drains */

/* The harness's status once it has measured several snippets. Nothing gives it by accident. */
#define SNIPPET_EXIT_SHARED 77

/* The harness's standard input starts with this. */
struct snippet_list {
    uint64_t count;
    uint64_t size_bytes;   /* of what follows: for each snippet its request, then its parts */
    uint64_t event_count;  /* that were asked for; the kernel may add its own */
    uint64_t cycles_event; /* for SNIPPET_BY_CYCLE */
    uint64_t code_bytes, measurement_count; /* the most that any needs */
    uint64_t r14_bytes; /* of contiguous memory for R14; 0: an area like the others */
};

struct snippet_request {
    uint64_t flags;
    uint64_t aggregate;
    uint64_t unroll_count, loop_count;
    uint64_t measurement_count, warm_up_count, initial_warm_up_count;
    uint64_t alignment_bytes;
    uint64_t r14_bytes;
    uint64_t part_bytes[SNIPPET_PARTS];
};

/* In the notes with which the harness answers (abi/notes.h). */
#define SNIPPET_EVENT_TIMED (-1)

/* Each register's area is followed by unmapped addresses, so that running off it faults. */
#define SNIPPET_AREA_REGISTERS     "R14", "RDI", "RSI", "RBP", "RSP"
#define SNIPPET_AREAS              5
#define SNIPPET_AREA_BYTES         MIB
#define SNIPPET_AREA_SPACING_BYTES (16 * MIB)
#define SNIPPET_AREA_VADDR(index)  (256 * MIB + SNIPPET_AREA_SPACING_BYTES * (index))

/* Each series has a window for its code. */
#define SNIPPET_CODE_MAX_BYTES     (128 * MIB)
#define SNIPPET_CODE_VADDR(series) (512 * MIB + SNIPPET_CODE_MAX_BYTES * (series))

#define SNIPPET_PAUSE      UINT64_C(0xf0b513b1c2813f04)
#define SNIPPET_RESUME     UINT64_C(0xe0b513b1c2813f04)
#define SNIPPET_MARK_BYTES sizeof(uint64_t)

/* The offset of the first pause or resume at or after `from`, or `size_bytes`. */
size_t snippet_find_mark(const uint8_t *code, size_t size_bytes, size_t from);

/* At least what the longer series' code takes. */
uint64_t snippet_code_bytes(const struct snippet_request *request, const uint8_t *body);

#define SNIPPET_NOP_MAX_BYTES 15

/* Writes one NOP of 1 to 15 bytes. */
void snippet_write_nop(uint8_t *to, size_t size_bytes);

/* Readings and differences are in hundredths of an event. */
#define SNIPPET_SCALE 100

/* Of the main series over the base, for all the copies together. */
struct snippet_difference {
    int64_t value;
    int64_t low, high;   /* whichever two readings are set against each other */
    int64_t least, most; /* of the pairs that were taken together */
};

void snippet_sort(int64_t *values, size_t count);

/* Sorts the values. */
int64_t snippet_aggregate(int64_t *values, size_t count, enum snippet_aggregate aggregate);

/* Each series has `measurement_count` readings, and ends up sorted. */
struct snippet_difference snippet_subtract(const struct snippet_request *request, int64_t *base,
                                           int64_t *main);

/*
 * Whether timed readings, which snippet_subtract() has sorted, do not support its value. A host
 * that interrupts them can make any difference of two, so a value counts only if most readings
 * agree.
 */
bool snippet_is_unsteady(const struct snippet_request *request, int64_t value, const int64_t *base,
                         const int64_t *main);

/* What a difference is divided by. */
static inline int64_t snippet_copies(const struct snippet_request *request)
{
    return request->flags & SNIPPET_WHOLE ? 1 : request->unroll_count * MAX(request->loop_count, 1);
}

struct snippet_number {
    char text[sizeof("-9223372036854775808.")];
};

/* The share of one copy, rounded as nanoBench does: with two decimals, or none if `whole`. */
struct snippet_number snippet_format(int64_t hundredths, int64_t copies, bool whole);
