/*
 * Writes one basic block: a check of its bytes if they can change, then its instructions, with the
 * instrumentation before one of them, and then its exits.
 */
#include "lib/bytes.h"
#include "user/translator/describe.h"
#include "user/translator/profile.h"
#include "user/translator/trace.h"
#include "user/translator/writer.h"

/* Whether execution can run off the block's end, into code that does not follow it in the cache. */
static bool needs_final_jump(const struct block_plan *plan)
{
    bool falls_through = plan->last_flow == X86_FLOW_NEXT ||
                         plan->last_flow == X86_FLOW_CONDITIONAL ||
                         plan->last_flow == X86_FLOW_LOOP;

    return falls_through && !plan->adjoins_next;
}

static bool is_later_in_fragment(struct writer *writer, const struct block_plan *plan, uint64_t rip)
{
    return rip >= plan->end_rip && scan_label(&writer->scan, rip);
}

/*
 * Every cycle of blocks must check the budget, and most blocks need not. A cycle passes through a
 * prologue, or through a jump that leads backwards or out of its fragment.
 */
static bool needs_budget_check(struct writer *writer, const struct block_plan *plan)
{
    enum x86_flow flow = plan->last_flow;
    bool is_indirect = flow == X86_FLOW_INDIRECT_JUMP || flow == X86_FLOW_INDIRECT_CALL;
    bool is_direct_jump =
        flow == X86_FLOW_CONDITIONAL || flow == X86_FLOW_LOOP || flow == X86_FLOW_JUMP;

    /* These end in the dispatcher anyway. */
    if (writer->single_step || flow >= X86_FLOW_SYSCALL)
        return false;

    /*
     * The block after a prologue checks, unless it leads straight to a prologue that is later in
     * the order return, call, indirect. That order has no cycle, so some block does check.
     */
    if (plan->prologue == ENTRY_RETURN && flow != X86_FLOW_CALL && !is_indirect)
        return true;
    if (plan->prologue == ENTRY_CALL && !is_indirect)
        return true;
    if (plan->prologue == ENTRY_INDIRECT)
        return true;

    if (is_direct_jump && !is_later_in_fragment(writer, plan, plan->items[plan->count - 1]->target))
        return true;
    return needs_final_jump(plan) && !is_later_in_fragment(writer, plan, plan->end_rip);
}

/* The first instruction with that trait, or NULL. */
static const struct scanned *find_trait(const struct block_plan *plan, unsigned trait)
{
    for (size_t i = 0; i < plan->count; i++)
        if (plan->items[i]->insn.traits & trait)
            return plan->items[i];
    return NULL;
}

/*
 * Instrumentation is shorter where it may change the flags. Returns the instruction before which it
 * may, or NULL if it is to go at the block's start and keep them.
 */
static const struct scanned *find_dead_flags(const struct writer *writer,
                                             const struct block_plan *plan, bool checks_budget)
{
    /* A row of the trace holds RSP as it is at the block's start. */
    if (writer->single_step || CONTROL->follows_calls)
        return NULL;

    /* With the model on, only the check can use them. */
    if (CONTROL->modelled)
        return checks_budget ? find_trait(plan, X86_KILLS_FLAGS) : NULL;

    /* The budget's subtraction alone is an LEA, which needs no flags. */
    if (!checks_budget && !CONTROL->counts_conditionals && !CONTROL->profiles)
        return NULL;

    const struct scanned *item = find_trait(plan, X86_KILLS_FLAGS);

    return item ? item : find_trait(plan, X86_COMPARES_MEMORY);
}

static const struct scanned *find_last_use_of_r11(const struct block_plan *plan)
{
    for (size_t i = plan->count; i-- > 0;)
        if (plan->items[i]->insn.traits & X86_MAY_USE_R11)
            return plan->items[i];
    return NULL;
}

/* Leaves an instruction to the dispatcher. */
static void write_emulation_exit(struct writer *writer, const struct scanned *item)
{
    /* The dispatcher must not fault, so what it will read from the stack is read here first. */
    if (item->insn.flow == X86_FLOW_POPF) {
        writer_spill(writer, RCX);
        writer_add_recovery_point(writer);
        EMIT(CODE, "\x48\x8b\x0c\x24"); /* mov rcx, [rsp] */
        writer_restore(writer, RCX);
    }

    /* A REP runs here. The dispatcher only gives its rounds to the model. */
    if (item->insn.flow == X86_FLOW_REPEATED && writer->block->entry != ENTRY_EMULATED) {
        emit_on_word(CODE, OPCODE_STORE, RCX, &context.allowed_rounds);
        mangle_instruction(writer, item);
    }
    emit_exit_stub(CODE, CAUSE_EMULATION + arena_offset(writer->block));
}

/* Returns what block_write() does. */
static uint8_t *write_instructions(struct writer *writer, const struct block_plan *plan)
{
    bool checks_budget = needs_budget_check(writer, plan);
    const struct scanned *kills_flags = find_dead_flags(writer, plan, checks_budget);
    const struct scanned *last_use_of_r11 = find_last_use_of_r11(plan);

    if (CONTROL->modelled)
        instrument_traced_block(writer, checks_budget && !kills_flags);
    else if (!kills_flags)
        instrument_block(writer, checks_budget, false);
    for (size_t i = 0; i < plan->count; i++) {
        const struct scanned *item = plan->items[i];

        writer->point.index = i;
        writer->point.rip_offset = item->rip - plan->rip;
        if (CONTROL->modelled) {
            if (item == kills_flags)
                instrument_traced_check(writer);
            trace_write_registers(writer, item);
        } else if (item == kills_flags) {
            /*
             * A compare with memory can fault, and the handler must see the flags from before it.
             * So it runs once to test for a fault, and again after the count to set the flags.
             */
            if (item->insn.traits & X86_COMPARES_MEMORY)
                mangle_instruction(writer, item);
            instrument_block(writer, checks_budget, true);
        }

        /* These two end the block, and R11 holds the budget at every exit. */
        if (item->insn.flow >= X86_FLOW_SYSCALL || writer->block->entry == ENTRY_EMULATED) {
            writer_use_r11_for_budget(writer);
            write_emulation_exit(writer, item);
            return NULL;
        }
        if (item->insn.flow != X86_FLOW_NEXT) {
            writer_use_r11_for_budget(writer);
            return branch_write(writer, item);
        }

        /* The program keeps R11 from its first use to its last, to save swapping it each time. */
        mangle_instruction(writer, item);
        if (item == last_use_of_r11)
            writer_use_r11_for_budget(writer);
    }
    return NULL;
}

/* Compares the program's bytes with those that were translated. The flags wait in AX. */
static void write_stale_check(const struct writer *writer, const struct block_plan *plan)
{
    uint8_t bytes[BLOCK_INSTRUCTIONS_MAX * X86_LENGTH_MAX + EMIT_EXCESS_BYTES];
    size_t size_bytes = plan->end_rip - plan->rip;
    size_t unit = size_bytes < sizeof(uint32_t) ? 1 : sizeof(uint32_t);
    uint8_t *stub = STUBS->next;

    for (size_t i = 0; i < plan->count; i++)
        bytes_copy(bytes + (plan->items[i]->rip - plan->rip), plan->items[i]->bytes,
                   plan->items[i]->insn.length);
    emit_exit_stub(STUBS, CAUSE_STALE + arena_offset(writer->block));
    emit_spill(CODE, RAX);
    emit_spill(CODE, RCX);
    EMIT(CODE, "\x9f\x0f\x90\xc0"); /* lahf; seto al */
    emit_constant(CODE, RCX, plan->rip);
    for (size_t done = 0; done < size_bytes; done += unit) {
        size_t at = MIN(done, size_bytes - unit);

        emit_byte(CODE, unit == 1 ? 0x80 : 0x81); /* cmp [rcx + at], ... */
        emit_byte(CODE, at > INT8_MAX ? 0xb9 : 0x79);
        emit_number(CODE, at, at > INT8_MAX ? sizeof(int32_t) : 1);
        emit_copy(CODE, bytes + at, unit);
        emit_condition(CODE, CONDITION_NOT_EQUAL);
        emit_displacement(CODE, stub);
    }
    EMIT(CODE, "\x04\x7f\x9e"); /* add al, 127; sahf */
    emit_restore(CODE, RCX);
    emit_restore(CODE, RAX);
}

static struct block *new_block(uint64_t rip, enum entry entry)
{
    struct block *block = arena_take(&cache.records, sizeof(*block));

    *block = (struct block){ .rip = rip, .code = arena_offset(CODE->next), .entry = entry };
    return block;
}

static void describe_block(struct block *block, const struct block_plan *plan)
{
    const struct x86_instruction *last = &plan->items[plan->count - 1]->insn;

    block->index = profile_add_block(plan->items, plan->count);
    block->count = plan->count;
    block->size_bytes = plan->end_rip - plan->rip;
    block->last_flow = last->flow;
    block->last_length = last->length;
    block->last_tallies = BIT(TALLY_INSTRUCTIONS) |
                          (last->traits & X86_IS_BRANCH ? BIT(TALLY_BRANCHES) : 0) |
                          (last->traits & X86_IS_CONDITIONAL ? BIT(TALLY_CONDITIONALS) : 0);
}

uint8_t *block_write(struct writer *writer, const struct block_plan *plan, enum entry entry)
{
    struct traced *traced =
        CONTROL->modelled && plan->count ? describe_for_model(plan, entry) : NULL;
    struct block *block = new_block(plan->rip, entry);

    writer->block = block;
    writer->traced = traced;
    writer->point = (struct recovery_point){ .spilled = BIT(R11) };
    if (plan->count) {
        plan->items[0]->code = CODE->next;
        describe_block(block, plan);
        cache_add(writer->scan.page, block);
        if (writer->scan.changeable)
            write_stale_check(writer, plan);
    }
    if (traced) {
        block->traced = arena_offset(traced);
        traced_details(traced)->index = block->index;
    }

    uint8_t *call = write_instructions(writer, plan);

    if (needs_final_jump(plan))
        branch_jump(writer, plan->end_rip);

    /* The recovery points were written past the record's end, and now become part of it. */
    arena_take(&cache.records, block->point_count * sizeof(struct recovery_point));
    cache_index_code(block);
    branch_finish_block(writer);
    return call;
}

struct block *block_write_prologue(struct page *page, uint64_t rip, enum entry entry)
{
    struct block *block = new_block(rip, entry);

    /* A CALL or RET has left an address of the cache on the stack. The program's replaces it. */
    if (entry == ENTRY_CALL)
        EMIT(CODE, "\x4c\x89\x14\x24"); /* mov [rsp], r10 */
    if (entry == ENTRY_RETURN)
        EMIT(CODE, "\x48\x89\x4c\x24\xf8"); /* mov [rsp - 8], rcx */
    if (entry != ENTRY_CALL) {
        ibl_write_check(rip, entry);
        emit_restore(CODE, RCX);
    }
    emit_restore(CODE, R10);

    /* The address after a CALL may lie in the next page, which has blocks of its own. */
    if (rip - page->vaddr < PAGE_BYTES)
        cache_add(page, block);
    return block;
}
