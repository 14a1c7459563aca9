/*
 * The model's trace. With the model on, R11 is a cursor in place of the budget. Each block appends
 * a row: a heading that names its `struct traced`, and then a word for each access. The word
 * plus a displacement that the description has is the address, so most need only a register stored.
 * trace.c writes the code for that, and simulate.c reads the rows.
 */
#pragma once

#include "lib/model/model.h"
#include "user/translator/scan.h"

#define MODEL ((struct model *)(TRANSLATOR_MODEL_VADDR + TRANSLATOR_MODEL_OFFSET))

/* A check of the budget fails once the cursor has passed this, which sets its bit 16. */
#define TRACE_END      ((uint64_t *)(TRANSLATOR_MODEL_VADDR + 64 * KIB))
#define TRACE_FULL_BIT BIT(16)

/* The rows before a check, few enough to stay in the real L1 cache; and the most with those after.
 */
#define TRACE_ROOM_WORDS 2048
#define TRACE_WORDS_MAX                                                                            \
    (TRACE_ROOM_WORDS + 3 * (UNCHECKED_INSTRUCTIONS_MAX + BLOCK_INSTRUCTIONS_MAX))

/* Counts that a whole trace adds up in two words. */
#define TRACED_INSTRUCTIONS BITS(23, 0)
#define TRACED_BRANCHES     BITS(43, 24)
#define TRACED_CONDITIONALS BITS(63, 44)
#define TRACED_LOADS        BITS(13, 0)
#define TRACED_STORES       BITS(27, 14)
#define TRACED_WEIGHT       BITS(63, 28)

/* What each access of a row is. */
#define TRACED_ACCESS_INDEX  BITS(5, 0) /* of its instruction */
#define TRACED_ACCESS_STORE  BIT(6)     /* with no load before it */
#define TRACED_ACCESS_CHASES BIT(7)     /* see cost_chases_pointer() */

struct traced_instruction {
    uint16_t weight;
    uint8_t length;
    uint8_t loads : 2, stores : 1;
};

/* What the model knows of a block. The functions below find what follows `displacements`. */
struct traced {
    uint64_t rip, end_rip;
    uint64_t tallies, work; /* the first three TRACED_ fields, and the other three */
    uint32_t index;         /* in the profile */
    uint16_t branch_index;  /* its last instruction's, among the predictor's directions */
    uint8_t last_flow;
    uint8_t count, access_count;
    uint8_t last_length;
    int32_t displacements[];
};

static inline struct traced_instruction *traced_instructions(const struct traced *block)
{
    return (void *)&block->displacements[block->access_count];
}

/* The TRACED_ACCESS_ flags of each. */
static inline uint8_t *traced_accesses(const struct traced *block)
{
    return (void *)&traced_instructions(block)[block->count];
}

/* Only if it ends in X86_FLOW_REPEATED. */
static inline struct x86_effects *traced_repeat(const struct traced *block)
{
    return (void *)&traced_accesses(block)[block->access_count];
}

/* The distance from the model, whose address the reader has in a register anyway. */
static inline uint64_t trace_heading(const struct traced *block)
{
    return (uintptr_t)block - (uintptr_t)MODEL;
}

static inline const struct traced *trace_block(const struct model *model, uint64_t heading)
{
    return (const struct traced *)((uintptr_t)model + heading);
}

struct writer;
struct block_plan;

/* While scanning: fills in the item's effects and weight. It may call cache_page() once. */
void trace_weigh(struct scanned *item);

/* Takes room among the records, so it comes before the block's own record. */
struct traced *trace_describe(const struct block_plan *plan, enum entry entry);

/* These emit code, none of which can fault or changes a flag. */
void trace_write_heading(struct writer *writer);
void trace_write_accesses(struct writer *writer, const struct scanned *item);
