/* What the model knows of a block. It follows from the program's bytes, wherever blocks are cut. */
#pragma once

#include "lib/model/replay.h"
#include "user/translator/scan.h"

struct traced_instruction {
    uint16_t weight;
    uint8_t length;
    uint8_t loads : 2, stores : 1;
};

static inline uint64_t traced_work(struct traced_instruction instruction)
{
    return FIELD_PREP(TRACED_LOADS, instruction.loads) |
           FIELD_PREP(TRACED_STORES, instruction.stores) |
           FIELD_PREP(TRACED_WEIGHT, instruction.weight);
}

/* What a replay does not need to know of a block. */
struct traced_details {
    uint32_t index;            /* in the profile */
    struct x86_effects repeat; /* of its last instruction, if that is a REP */
    uint8_t count;
    struct traced_instruction instructions[];
};

static inline struct traced_details *traced_details(const struct traced *block)
{
    return arena_at(block->details);
}

/* The most that describe_for_model() takes of `cache.descriptions`, for blocks of so many in all.
 */
static inline size_t describe_room_bytes(size_t instructions)
{
    /* An instruction has up to two accesses. One gap is left where a large page ends. */
    size_t each = align_up(sizeof(struct traced) + 2 * sizeof(struct traced_access), 8);

    return (instructions + BLOCK_INSTRUCTIONS_MAX) * each;
}

/* An address that is a register plus a constant. Any other has X86_REGISTER_COUNT and 0. */
struct based {
    enum x86_register base;
    int32_t displacement;
};

struct based describe_address(const struct scanned *item, enum x86_place place);

/* While scanning: fills in what the item has only with the model on. It may call cache_page(). */
void describe_weigh(struct scanned *item);

struct block_plan;

/* The details take room among the records, so this comes before the block's own record. */
struct traced *describe_for_model(const struct block_plan *plan, enum entry entry);
