/*
 * The form of a trace of what a program has run.
 *
 * It has a row for each basic block that ran. The low half of its first word is the *heading*,
 * which names the block's description. The next words are the registers that the block's addresses
 * are computed from, each stored again only if it may have changed. Any further words are padding.
 */
#pragma once

#include "lib/base.h"

/* Counts that a whole trace adds up in two words. */
#define TRACED_INSTRUCTIONS BITS(21, 0)
#define TRACED_BRANCHES     BITS(35, 22)
#define TRACED_CONDITIONALS BITS(49, 36)
#define TRACED_ROWS         BITS(63, 50)
#define TRACED_LOADS        BITS(13, 0)
#define TRACED_STORES       BITS(27, 14)
#define TRACED_WEIGHT       BITS(63, 28)

struct traced_sums {
    uint64_t tallies, work; /* the first four of those fields, and the other three */
};

static inline struct traced_sums traced_plus(struct traced_sums a, struct traced_sums b)
{
    return (struct traced_sums){ a.tallies + b.tallies, a.work + b.work };
}

static inline struct traced_sums traced_minus(struct traced_sums a, struct traced_sums b)
{
    return (struct traced_sums){ a.tallies - b.tallies, a.work - b.work };
}

/* How a block ends, as far as the predictor cares. */
enum traced_ending {
    TRACED_PLAIN, /* with no branch, or with a direct jump */
    TRACED_CONDITIONAL,
    TRACED_CALL,
    TRACED_RETURN,
    TRACED_INDIRECT_JUMP,
    TRACED_INDIRECT_CALL,
};

enum traced_segment {
    TRACED_FLAT,
    TRACED_FS,
    TRACED_GS,
    TRACED_SEGMENT_COUNT = 4 /* all that an access's field can say */
};

/* A struct x86_address, with words of the row in place of registers. */
struct traced_access {
    int64_t displacement;
    uint8_t base, index; /* 0, the heading's place, is none */
    uint8_t shift : 2, segment : 2, is_32 : 1;
    uint8_t size_bytes;  /* as x86_wide_bytes() gives it */
    uint8_t kind;        /* MODEL_ACCESS_ flags */
    uint8_t instruction; /* its place in the block */
};

/* A block's description. */
struct traced {
    uint64_t rip, end_rip;
    struct traced_sums sums;
    uint32_t details; /* the translator's own */
    uint8_t ending;   /* enum traced_ending */
    uint8_t last_length;
    uint8_t row_words; /* with the heading */
    uint8_t access_count;
    struct traced_access accesses[];
};

/* At least 1, so that a replay ends even if the program has overwritten the description. */
static inline unsigned traced_row_words(const struct traced *block)
{
    return MAX(block->row_words, 1);
}

static inline uint64_t traced_last_rip(const struct traced *block)
{
    return block->end_rip - block->last_length;
}

static inline uint64_t traced_address(const struct traced_access *access, const uint64_t *row,
                                      const uint64_t segment_bases[TRACED_SEGMENT_COUNT])
{
    uint64_t offset = access->displacement;

    if (access->base)
        offset += row[access->base];
    if (access->index)
        offset += row[access->index] << access->shift;
    if (access->is_32)
        offset = (uint32_t)offset;
    return segment_bases[access->segment] + offset;
}
