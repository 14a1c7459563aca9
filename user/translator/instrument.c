/*
 * The code that counts a basic block and checks the budget. It is emitted in one place in the
 * block, with only R11 spilled, and none of it can fault. state.c undoes it at an early exit.
 */
#include "user/translator/profile.h"
#include "user/translator/trace.h"
#include "user/translator/writer.h"

static void write_increment(uint64_t *word, bool flags_dead)
{
    if (flags_dead) {
        emit_on_word(CODE, 0xff, 0, word); /* inc */
        return;
    }
    emit_spill(CODE, R10);
    emit_on_word(CODE, OPCODE_LOAD, R10, word);
    EMIT(CODE, "\x4d\x8d\x52\x01"); /* lea r10, [r10 + 1] */
    emit_on_word(CODE, OPCODE_STORE, R10, word);
    emit_restore(CODE, R10);
}

static void write_trace_row(uint32_t index)
{
    _Static_assert(sizeof(struct trace_row) == 16, "the LEA below");
    emit_spill(CODE, R10);
    emit_on_word(CODE, OPCODE_LOAD, R10, &context.trace);
    EMIT(CODE, "\x49\x89\x22"       /* mov [r10], rsp */
               "\x41\xc7\x42\x08"); /* mov dword [r10 + 8], ... */
    emit_number(CODE, index, sizeof(index));
    EMIT(CODE, "\x45\x89\x72\x0c"); /* mov [r10 + 12], r14d */
    EMIT(CODE, "\x4d\x8d\x52\x10"); /* lea r10, [r10 + 16] */
    emit_on_word(CODE, OPCODE_STORE, R10, &context.trace);
    emit_restore(CODE, R10);
}

/* The displacement of the branch that is taken when the budget has run out, and its exit stub. */
static void write_budget_exit(struct writer *writer)
{
    writer->block->check_point = writer->block->point_count;
    writer_add_recovery_point(writer);
    emit_displacement(CODE, STUBS->next);
    emit_exit_stub(STUBS, CAUSE_BUDGET + arena_offset(writer->block));
}

/*
 * The budget is negative if its top byte is not 0, and the model's trace is full if the third byte
 * of its cursor is not. JRCXZ can test that with no flag.
 */
static void write_check_without_flags(struct writer *writer)
{
    writer_spill(writer, RCX);
    if (CONTROL->modelled)
        EMIT(CODE, "\x44\x89\xd9"   /* mov ecx, r11d */
                   "\x0f\xc9"       /* bswap ecx */
                   "\x0f\xb6\xcd"); /* movzx ecx, ch */
    else
        EMIT(CODE, "\x4c\x89\xd9"   /* mov rcx, r11 */
                   "\x48\x0f\xc9"   /* bswap rcx */
                   "\x0f\xb6\xc9"); /* movzx ecx, cl */
    EMIT(CODE, "\xe3\x05");         /* jrcxz over the jump */
    emit_byte(CODE, OPCODE_JUMP);
    write_budget_exit(writer);
    writer_restore(writer, RCX);
}

/* What the budget has no room for. */
static void write_other_counts(const struct block *block, bool flags_dead)
{
    bool branches = block->last_tallies & BIT(TALLY_BRANCHES);
    bool is_conditional = block->last_tallies & BIT(TALLY_CONDITIONALS);

    /* Most branches are conditional, so it is cheaper to count the others. */
    if (CONTROL->counts_conditionals && !CONTROL->modelled && branches && !is_conditional)
        write_increment(&context.unconditionals, flags_dead);
    if (CONTROL->follows_calls)
        write_trace_row(block->index);
    else if (CONTROL->profiles)
        write_increment(profile_counter(block->index), flags_dead);
}

void instrument_block(struct writer *writer, bool checks_budget, bool flags_dead)
{
    const struct block *block = writer->block;
    bool branches = block->last_tallies & BIT(TALLY_BRANCHES);
    uint64_t cost = FIELD_PREP(BUDGET_INSTRUCTIONS, block->count) + branches;

    writer_use_r11_for_budget(writer);
    if (checks_budget && !flags_dead)
        write_check_without_flags(writer);

    /* The empty block after a CALL has nothing to count. */
    if (block->count == 0)
        return;

    /* No recovery point lies among the counts, so a block is in all of them or in none. */
    write_other_counts(block, flags_dead);
    if (flags_dead)
        EMIT(CODE, "\x49\x81\xc3"); /* add r11, ... */
    else
        EMIT(CODE, "\x4d\x8d\x9b"); /* lea r11, [r11 + ...] */
    emit_number(CODE, -cost, sizeof(int32_t));
    writer->point.counted = true;

    /* The ADD has set the sign flag, which makes this check cheaper than the other. */
    if (checks_budget && flags_dead) {
        emit_condition(CODE, CONDITION_SIGN);
        write_budget_exit(writer);
    }
}

void instrument_traced_block(struct writer *writer, bool checks_budget)
{
    if (checks_budget)
        write_check_without_flags(writer);
    if (writer->block->count == 0)
        return;
    write_other_counts(writer->block, false);
    trace_write_heading(writer);
    writer->point.counted = true;
}

void instrument_traced_check(struct writer *writer)
{
    writer_use_r11_for_budget(writer);
    EMIT(CODE, "\x41\xf7\xc3"); /* test r11d, ... */
    emit_number(CODE, TRACE_FULL_BIT, sizeof(uint32_t));
    emit_condition(CODE, CONDITION_NOT_EQUAL);
    write_budget_exit(writer);
}
