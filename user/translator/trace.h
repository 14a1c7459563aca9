/*
 * The model's trace, whose form lib/model/replay.h gives. With the model on, R11 is a cursor into
 * it in place of the budget. trace.c writes the code with which blocks append their rows, and
 * simulate.c has them replayed.
 */
#pragma once

#include "lib/model/replay.h"
#include "user/translator/scan.h"

#define REPLAY ((struct replay *)TRANSLATOR_MODEL_VADDR)
#define MODEL  (&REPLAY->model)

/* A check of the budget fails once the cursor has passed this, which sets its bit 16. */
#define TRACE_END      ((uint64_t *)(TRANSLATOR_MODEL_VADDR + 64 * KIB))
#define TRACE_FULL_BIT BIT(16)

/* The rows before a check are few enough to stay in the real L1 cache. Some more may follow. */
#define TRACE_ROOM_WORDS        2048
#define TRACE_LATE_INSTRUCTIONS (UNCHECKED_INSTRUCTIONS_MAX + BLOCK_INSTRUCTIONS_MAX)
#define TRACE_WORDS_MAX         (TRACE_ROOM_WORDS + 3 * TRACE_LATE_INSTRUCTIONS)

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

/* The most that trace_describe() takes of `cache.descriptions`, for blocks of so many in all. */
static inline size_t trace_description_bytes(size_t instructions)
{
    /* An instruction has up to two accesses. One gap is left where a large page ends. */
    size_t each = align_up(sizeof(struct traced) + 2 * sizeof(struct traced_access), 8);

    return (instructions + BLOCK_INSTRUCTIONS_MAX) * each;
}

struct writer;
struct block_plan;

/* While scanning: fills in the item's effects and weight. It may call cache_page() once. */
void trace_weigh(struct scanned *item);

/* The details take room among the records, so it comes before the block's own record. */
struct traced *trace_describe(const struct block_plan *plan, enum entry entry);

/* These emit code, none of which can fault or changes a flag. */
void trace_write_heading(struct writer *writer);
void trace_write_accesses(struct writer *writer, const struct scanned *item);
