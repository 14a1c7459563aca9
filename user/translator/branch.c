/*
 * Writes branches. CALL and RET stay what they are, so that the CPU predicts them; the cache's own
 * return address is on the program's stack only between such an instruction and the next.
 */
#include "user/translator/writer.h"

static void defer_jump(struct forward_jump *jump, const struct scanned *target)
{
    *jump = (struct forward_jump){ arena_take(CODE, sizeof(int32_t)), target };
}

/* The displacement of a direct branch, which leads to a block of the fragment or is an exit. */
static void write_target(struct writer *writer, uint64_t rip, enum entry entry)
{
    const struct scanned *label = scan_label(&writer->scan, rip);

    if (label && entry == ENTRY_PLAIN && !writer->single_step) {
        defer_jump(&writer->jumps[writer->jump_count++], label);
        return;
    }
    writer->exits[writer->exit_count++] = (struct exit){
        .rip = rip,
        .site = arena_offset(arena_take(CODE, sizeof(int32_t))),
        .entry = writer->single_step ? ENTRY_SINGLE : entry,
    };
}

void branch_finish_block(struct writer *writer)
{
    for (size_t i = 0; i < writer->exit_count; i++) {
        const struct exit *pending = &writer->exits[i];
        struct block *target =
            writer->single_step ? NULL : cache_find(pending->rip, pending->entry);

        /* Blocks of one page are dropped together, so this exit never needs unchaining. */
        if (target && pending->rip - writer->scan.page->vaddr < PAGE_BYTES) {
            emit_patch(arena_at(pending->site), arena_at(target->code));
            continue;
        }

        struct exit *exit = arena_take(&cache.records, sizeof(*exit));

        *exit = *pending;
        exit->stub = arena_offset(STUBS->next);
        emit_exit_stub(STUBS, CAUSE_CHAIN + arena_offset(exit));
        emit_patch(arena_at(exit->site), arena_at(target ? target->code : exit->stub));
        if (target)
            cache_add_incoming(exit, target);
    }
    writer->exit_count = 0;
}

void branch_jump(struct writer *writer, uint64_t rip)
{
    emit_byte(CODE, OPCODE_JUMP);
    write_target(writer, rip, ENTRY_PLAIN);
}

/* Into RCX, which stays spilled. */
static void load_target(struct writer *writer, const struct scanned *item)
{
    writer_spill(writer, RCX);
    if (item->insn.traits & X86_MAY_USE_R11)
        writer_use_r11_for_program(writer);
    mangle_operand(writer, item, OPCODE_LOAD, RCX);
    writer_use_r11_for_budget(writer);
}

/* Leaves R10 spilled. */
static void push_return_address(struct writer *writer, const struct scanned *item)
{
    writer_spill(writer, R10);
    emit_constant(CODE, R10, scanned_end(item));
    writer_add_recovery_point(writer);
    if (writer->single_step)
        EMIT(CODE, "\x41\x52"); /* push r10 */
    else
        emit_byte(CODE, OPCODE_CALL);
}

static void write_call(struct writer *writer, const struct scanned *item)
{
    push_return_address(writer, item);
    if (writer->single_step) {
        writer_restore(writer, R10);
        emit_byte(CODE, OPCODE_JUMP);
    }
    write_target(writer, item->target, ENTRY_CALL);
}

static void write_indirect_call(struct writer *writer, const struct scanned *item)
{
    load_target(writer, item);
    push_return_address(writer, item);
    if (writer->single_step)
        ibl_write_jump(writer);
    else
        defer_jump(&writer->indirect_calls[writer->indirect_call_count++], NULL);
}

static void write_return(struct writer *writer, const struct scanned *item)
{
    writer_spill(writer, RCX);
    writer_spill(writer, R10);
    writer_add_recovery_point(writer);
    EMIT(CODE, "\x48\x8b\x0c\x24"); /* mov rcx, [rsp] */
    if (writer->single_step || item->insn.displacement) {
        EMIT(CODE, "\x48\x8d\xa4\x24"); /* lea rsp, [rsp + ...] */
        emit_number(CODE, item->insn.displacement + sizeof(uint64_t), sizeof(int32_t));
        ibl_write_jump(writer);
        return;
    }
    ibl_write_return();
}

uint8_t *branch_write(struct writer *writer, const struct scanned *item)
{
    uint8_t *code = CODE->next;

    /* See find_call() in scan.c. */
    if (item->shared_call && !writer->single_step) {
        emit_jump(CODE, arena_at(item->shared_call));
        return NULL;
    }
    switch (item->insn.flow) {
    case X86_FLOW_CONDITIONAL:
        emit_condition(CODE, item->insn.opcode % 16);
        write_target(writer, item->target, ENTRY_PLAIN);
        return NULL;
    case X86_FLOW_LOOP:
        if (item->insn.address_32)
            emit_byte(CODE, PREFIX_ADDRESS_SIZE);
        emit_byte(CODE, item->insn.opcode);
        EMIT(CODE, "\x02\xeb\x05"); /* to the jump that follows; otherwise over it */
        branch_jump(writer, item->target);
        return NULL;
    case X86_FLOW_JUMP:
        branch_jump(writer, item->target);
        return NULL;
    case X86_FLOW_CALL:
        write_call(writer, item);
        return writer->single_step ? NULL : code;
    case X86_FLOW_INDIRECT_CALL:
        write_indirect_call(writer, item);
        return writer->single_step ? NULL : code;
    case X86_FLOW_INDIRECT_JUMP:
        load_target(writer, item);
        writer_spill(writer, R10);
        ibl_write_jump(writer);
        return NULL;
    default:
        write_return(writer, item);
        return NULL;
    }
}

void branch_finish_fragment(struct writer *writer)
{
    for (size_t i = 0; i < writer->jump_count; i++)
        emit_patch(writer->jumps[i].site, writer->jumps[i].target->code);

    /* An indirect call is a direct CALL to here, and then an indirect jump. */
    for (size_t i = 0; i < writer->indirect_call_count; i++) {
        emit_patch(writer->indirect_calls[i].site, CODE->next);
        EMIT(CODE, "\x4c\x89\x14\x24"); /* mov [rsp], r10 */
        ibl_write_jump(writer);
    }
    writer->jump_count = writer->indirect_call_count = 0;
}
