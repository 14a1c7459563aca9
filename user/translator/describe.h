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

/* The most that blocks of so many instructions in all take of `cache.descriptions`. */
static inline size_t describe_room_bytes(size_t instructions)
{
    /* An instruction has up to two accesses. One gap is left where a large page ends. */
    size_t each = align_up(sizeof(struct traced) + 2 * sizeof(struct traced_access), 8);

    return (instructions + BLOCK_INSTRUCTIONS_MAX) * each;
}

struct block_plan;

/*
 * Also sets the items' `traced_registers`. The details take room among the records, so this comes
 * before the block's own record.
 */
struct traced *describe_for_model(const struct block_plan *plan, enum entry entry);
