/* The state of writing one run, which translate.c, operand.c and branch.c share. */
#pragma once

#include "user/translator/emit.h"
#include "user/translator/scan.h"

struct writer {
    struct scan scan;
    bool steps; /* the run is one instruction, and all its exits lead to the dispatcher */

    struct block *block;
    struct point point; /* as things stand, but for `code_offset` */

    /* What is finished after the last block. */
    size_t jump_count, indirect_call_count;
    struct forward_jump {
        uint8_t *site;
        const struct scanned *target;
    } jumps[2 * RUN_INSTRUCTIONS_MAX], indirect_calls[RUN_INSTRUCTIONS_MAX];

    /* Records are written one after the other, and a block's grows with its points. */
    size_t exit_count;
    struct link exits[2];
};

#define HOT (&cache.hot)

/* The program's state can be found from here on as it can now. */
static inline void writer_mark(struct writer *writer)
{
    struct block *block = writer->block;

    writer->point.code_offset = arena_offset(HOT->next) - block->code;
    block->points[block->point_count++] = writer->point;
}

static inline void writer_spill(struct writer *writer, enum x86_register reg)
{
    emit_spill(HOT, reg);
    writer->point.spilled |= BIT(reg);
}

static inline void writer_restore(struct writer *writer, enum x86_register reg)
{
    emit_restore(HOT, reg);
    writer->point.spilled &= ~BIT(reg);
}

/* Gives R11 to the program, or back to the budget. */
static inline void writer_lend_r11(struct writer *writer, bool lent)
{
    if (lent == !(writer->point.spilled & BIT(R11)))
        return;
    if (lent) {
        emit_on_word(HOT, OPCODE_STORE, R11, &context.budget);
        writer_restore(writer, R11);
    } else {
        writer_spill(writer, R11);
        emit_on_word(HOT, OPCODE_LOAD, R11, &context.budget);
    }
}

/* operand.c: an instruction that goes on to the next. */
void operand_copy(struct writer *writer, const struct scanned *item);

/* Applies OPCODE_LOAD or OPCODE_LEA to the instruction's operand, into a register below R8. */
void operand_apply(struct writer *writer, const struct scanned *item, uint8_t opcode,
                   enum x86_register reg);

/* branch.c: the instruction that ends a block. Returns the code of a CALL that will come back. */
uint8_t *branch_write(struct writer *writer, const struct scanned *item);
void branch_jump(struct writer *writer, uint64_t rip);
void branch_prologue(uint64_t rip, enum entry entry);
void branch_finish_block(struct writer *writer);
void branch_finish_run(struct writer *writer);
