/*
 * Writes branches. CALL and RET stay what they are, so that the CPU predicts them; the cache's own
 * return address is on the program's stack only between such an instruction and the next.
 */
#include "user/translator/writer.h"

static void put_off(struct forward_jump *jump, const struct scanned *target)
{
    *jump = (struct forward_jump){ arena_take(HOT, sizeof(int32_t)), target };
}

/* The distance of a direct branch. */
static void aim(struct writer *writer, uint64_t rip, enum entry entry)
{
    const struct scanned *label = scan_label(&writer->scan, rip);

    if (label && entry == ENTRY_PLAIN && !writer->steps) {
        put_off(&writer->jumps[writer->jump_count++], label);
        return;
    }
    writer->exits[writer->exit_count++] = (struct link){
        .rip = rip,
        .site = arena_offset(arena_take(HOT, sizeof(int32_t))),
        .entry = writer->steps ? ENTRY_STEPPED : entry,
    };
}

void branch_finish_block(struct writer *writer)
{
    for (const struct link *exit = writer->exits; exit < writer->exits + writer->exit_count;
         exit++) {
        struct block *target = writer->steps ? NULL : cache_find(exit->rip, exit->entry);

        if (target && exit->rip - writer->scan.page->vaddr < PAGE_BYTES) {
            emit_patch(arena_at(exit->site), arena_at(target->code));
            continue;
        }

        struct link *link = arena_take(&cache.records, sizeof(*link));

        *link = *exit;
        link->stub = arena_offset(cache.cold.next);
        emit_leave(&cache.cold, CAUSE_LINK + arena_offset(link));
        emit_patch(arena_at(link->site), arena_at(link->stub));
        if (target)
            cache_link(link, target);
    }
    writer->exit_count = 0;
}

void branch_jump(struct writer *writer, uint64_t rip)
{
    emit_byte(HOT, OPCODE_JUMP);
    aim(writer, rip, ENTRY_PLAIN);
}

/* R10 becomes the number of the word in the table for the target in RCX. */
static void find_slot(enum entry entry)
{
    emit_constant(HOT, R10, (uintptr_t)cache_table(entry) / sizeof(uint64_t));
    EMIT(HOT, "\x66\x41\x89\xca"); /* mov r10w, cx */
}

static void jump_to_rcx(const struct writer *writer)
{
    if (writer->steps) {
        emit_leave(HOT, CAUSE_MISS + ENTRY_STEPPED * CAUSE_COUNT);
        return;
    }
    find_slot(ENTRY_JUMPED);
    EMIT(HOT, "\x42\xff\x24\xd5\0\0\0\0"); /* jmp [r10 * 8] */
}

void branch_prologue(uint64_t rip, enum entry entry)
{
    if (entry == ENTRY_CALLED) {
        EMIT(HOT, "\x4c\x89\x14\x24"); /* mov [rsp], r10 */
        emit_restore(HOT, R10);
        return;
    }
    if (entry == ENTRY_RETURNED)
        EMIT(HOT, "\x48\x89\x4c\x24\xf8"); /* mov [rsp - 8], rcx */
    emit_constant(HOT, R10, -rip);
    EMIT(HOT, "\x4a\x8d\x0c\x11" /* lea rcx, [rcx + r10] */
              "\xe3\x05");       /* jrcxz over the jump */
    emit_jump(HOT, arena_at(cache.misses[entry]));
    emit_restore(HOT, RCX);
    emit_restore(HOT, R10);
}

static void load_target(struct writer *writer, const struct scanned *item)
{
    writer_spill(writer, RCX);
    writer_lend_r11(writer, item->is.traits & X86_MAY_USE_R11);
    operand_apply(writer, item, OPCODE_LOAD, RCX);
    writer_lend_r11(writer, false);
}

/* Leaves R10 spilled. */
static void push_return_address(struct writer *writer, const struct scanned *item)
{
    writer_spill(writer, R10);
    emit_constant(HOT, R10, scanned_end(item));
    writer_mark(writer);
    if (writer->steps)
        EMIT(HOT, "\x41\x52"); /* push r10 */
    else
        emit_byte(HOT, OPCODE_CALL);
}

static void write_call(struct writer *writer, const struct scanned *item)
{
    push_return_address(writer, item);
    if (writer->steps) {
        writer_restore(writer, R10);
        emit_byte(HOT, OPCODE_JUMP);
    }
    aim(writer, item->target, ENTRY_CALLED);
}

static void write_indirect_call(struct writer *writer, const struct scanned *item)
{
    load_target(writer, item);
    push_return_address(writer, item);
    if (writer->steps)
        jump_to_rcx(writer);
    else
        put_off(&writer->indirect_calls[writer->indirect_call_count++], NULL);
}

static void write_return(struct writer *writer, const struct scanned *item)
{
    writer_spill(writer, RCX);
    writer_spill(writer, R10);
    writer_mark(writer);
    EMIT(HOT, "\x48\x8b\x0c\x24"); /* mov rcx, [rsp] */
    if (writer->steps || item->is.displacement) {
        EMIT(HOT, "\x48\x8d\xa4\x24"); /* lea rsp, [rsp + ...] */
        emit_number(HOT, item->is.displacement + sizeof(uint64_t), sizeof(int32_t));
        jump_to_rcx(writer);
        return;
    }
    find_slot(ENTRY_RETURNED);
    EMIT(HOT, "\x4e\x8b\x14\xd5\0\0\0\0" /* mov r10, [r10 * 8] */
              "\x4c\x89\x14\x24"         /* mov [rsp], r10 */
              "\xc3");                   /* ret */
}

uint8_t *branch_write(struct writer *writer, const struct scanned *item)
{
    uint8_t *code = HOT->next;

    if (item->shared_call && !writer->steps) {
        emit_jump(HOT, arena_at(item->shared_call));
        return NULL;
    }
    switch (item->is.flow) {
    case X86_FLOW_CONDITIONAL:
        emit_condition(HOT, item->is.opcode % 16);
        aim(writer, item->target, ENTRY_PLAIN);
        return NULL;
    case X86_FLOW_LOOP:
        if (item->is.address_32)
            emit_byte(HOT, PREFIX_ADDRESS_SIZE);
        emit_byte(HOT, item->is.opcode);
        EMIT(HOT, "\x02\xeb\x05"); /* to the jump that follows; otherwise over it */
        branch_jump(writer, item->target);
        return NULL;
    case X86_FLOW_JUMP:
        branch_jump(writer, item->target);
        return NULL;
    case X86_FLOW_CALL:
        write_call(writer, item);
        return writer->steps ? NULL : code;
    case X86_FLOW_INDIRECT_CALL:
        write_indirect_call(writer, item);
        return writer->steps ? NULL : code;
    case X86_FLOW_INDIRECT_JUMP:
        load_target(writer, item);
        writer_spill(writer, R10);
        jump_to_rcx(writer);
        return NULL;
    default:
        write_return(writer, item);
        return NULL;
    }
}

void branch_finish_run(struct writer *writer)
{
    for (size_t i = 0; i < writer->jump_count; i++)
        emit_patch(writer->jumps[i].site, writer->jumps[i].target->code);
    for (size_t i = 0; i < writer->indirect_call_count; i++) {
        emit_patch(writer->indirect_calls[i].site, HOT->next);
        EMIT(HOT, "\x4c\x89\x14\x24"); /* mov [rsp], r10 */
        jump_to_rcx(writer);
    }
    writer->jump_count = writer->indirect_call_count = 0;
}
