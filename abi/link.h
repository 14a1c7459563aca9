/*
 * The link: memory that a VM shares with the host that started it (docs/formats.md). The plan lies
 * in it, and records leave through it as they are, so that the guest touches few bytes.
 */
#pragma once

#include "abi/record.h"

#define LINK_PLAN_OFFSET       (2 * MIB)
#define LINK_RING_BYTES        (LINK_PLAN_OFFSET - PAGE_BYTES)
#define LINK_DATA_MAX_BYTES    (128 * KIB) /* in one `data` record; the host splits it */
#define LINK_MESSAGE_MAX_BYTES (2 * LINK_DATA_MAX_BYTES)

/* What a message holds. Any other kind is a record's type, and record_flatten() gives the body. */
enum {
    LINK_TEXT = RECORD_UNKNOWN, /* for people: it goes into the log as it is */
    LINK_QUESTION,              /* a number; the answer is in the plan once the message is taken */
    LINK_OUTPUT,                /* a struct link_output */
};

/* What a program has just written, in the first run of its job. */
struct link_output {
    uint64_t is_stderr;
    uint8_t bytes[];
};

struct link_message {
    uint32_t kind;
    uint32_t size_bytes;
    uint8_t body[];
};

struct link {
    uint64_t plan_room_bytes;
    uint64_t wants_summary;
    uint64_t written, taken; /* positions in the ring, which only grow */
    uint8_t ring[LINK_RING_BYTES] __attribute__((aligned(PAGE_BYTES)));
};

/* Where the next message goes: never so near the ring's end that it might not fit. */
static inline uint64_t link_next(uint64_t position, uint32_t size_bytes)
{
    position += sizeof(struct link_message) + align_up(size_bytes, sizeof(uint64_t));

    uint64_t left_bytes = LINK_RING_BYTES - position % LINK_RING_BYTES;

    return position + (left_bytes < LINK_MESSAGE_MAX_BYTES ? left_bytes : 0);
}
