/* The state of writing one fragment, and the parts that write it. */
#pragma once

#include "user/translator/emit.h"
#include "user/translator/scan.h"

struct writer {
    struct scan scan;
    bool single_step; /* the fragment is one instruction, and no exit of it is ever chained */

    struct block *block;
    struct recovery_point point; /* the state at the cursor, but for `code_offset` */

    /* With the model on. */
    const struct traced *traced;
    int32_t trace_offset; /* of the next word of the row, from the trace's cursor */

    /* Displacements that are filled in after the last block. */
    size_t jump_count, indirect_call_count;
    struct forward_jump {
        uint8_t *site;
        const struct scanned *target;
    } jumps[2 * FRAGMENT_INSTRUCTIONS_MAX], indirect_calls[FRAGMENT_INSTRUCTIONS_MAX];

    /* The block's exits wait here, because its own record grows with its recovery points. */
    size_t exit_count;
    struct exit exits[2];
};

/* The instructions of one basic block, and how it lies in its fragment. */
struct block_plan {
    struct scanned *const *items;
    size_t count; /* 0 after a CALL whose next instruction is not in the fragment */
    uint64_t rip, end_rip;
    enum x86_flow last_flow;
    enum entry prologue; /* the one just before it, or ENTRY_PLAIN if there is none */
    bool adjoins_next;   /* the fragment's next block starts at `end_rip` */
};

/* Call this just before emitting anything that can fault. It covers the code up to the next. */
static inline void writer_add_recovery_point(struct writer *writer)
{
    struct block *block = writer->block;

    writer->point.code_offset = arena_offset(CODE->next) - block->code;
    block->points[block->point_count++] = writer->point;
}

/* Frees a register for added code. It has one spill slot, so it must not be spilled already. */
static inline void writer_spill(struct writer *writer, enum x86_register reg)
{
    emit_spill(CODE, reg);
    writer->point.spilled |= BIT(reg);
}

static inline void writer_restore(struct writer *writer, enum x86_register reg)
{
    emit_restore(CODE, reg);
    writer->point.spilled &= ~BIT(reg);
}

static inline void writer_use_r11_for_program(struct writer *writer)
{
    if (!(writer->point.spilled & BIT(R11)))
        return;
    emit_on_word(CODE, OPCODE_STORE, R11, &context.budget);
    writer_restore(writer, R11);
}

static inline void writer_use_r11_for_budget(struct writer *writer)
{
    if (writer->point.spilled & BIT(R11))
        return;
    writer_spill(writer, R11);
    emit_on_word(CODE, OPCODE_LOAD, R11, &context.budget);
}

/* block.c. Returns the code of a CALL that ends the block and will be returned to, or NULL. */
uint8_t *block_write(struct writer *writer, const struct block_plan *plan, enum entry entry);
struct block *block_write_prologue(struct page *page, uint64_t rip, enum entry entry);

/* instrument.c: counts the whole block. With `flags_dead` it may change the arithmetic flags. */
void instrument_block(struct writer *writer, bool checks_budget, bool flags_dead);

/* With the model on, a block is counted at its start, and its check may come apart from that. */
void instrument_traced_block(struct writer *writer, bool checks_budget);
void instrument_traced_check(struct writer *writer);

/* mangle.c: an instruction that goes on to the next. */
void mangle_instruction(struct writer *writer, const struct scanned *item);

/* Applies OPCODE_LOAD or OPCODE_LEA to the instruction's operand, into a register below R8. */
void mangle_operand(struct writer *writer, const struct scanned *item, uint8_t opcode,
                    enum x86_register reg);

/* branch.c: the branch that ends a block. It returns what block_write() does. */
uint8_t *branch_write(struct writer *writer, const struct scanned *item);
void branch_jump(struct writer *writer, uint64_t rip);
void branch_finish_block(struct writer *writer);
void branch_finish_fragment(struct writer *writer);

/* ibl.c. The first two go to the program's address in RCX, with RCX and R10 spilled. */
void ibl_write_jump(const struct writer *writer);
void ibl_write_return(void);
void ibl_write_check(uint64_t rip, enum entry entry);
