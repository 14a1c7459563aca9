/* Makes a fragment: finds room for it, and cuts it into basic blocks. */
#include "user/translator/translate.h"

#include "user/translator/describe.h"
#include "user/translator/writer.h"

/* The most that one instruction can need, as a block of its own. Emitting checks no bounds. */
#define CODE_BYTES_EACH   704
#define STUB_BYTES_EACH   96
#define RECORD_BYTES_EACH 288

#define FRAGMENT_ALIGN_BYTES 16

static struct writer the_writer;

static bool has_instruction_at(const struct scan *scan, size_t index, uint64_t rip)
{
    return index < scan->count && scan->in_order[index]->rip == rip;
}

/* The block at `rip`, where the fragment's instructions before `first` are written already. */
static struct block_plan plan_block(struct scan *scan, size_t first, uint64_t rip,
                                    enum entry prologue)
{
    struct block_plan plan = {
        .items = &scan->in_order[first],
        .rip = rip,
        .end_rip = rip,
        .last_flow = X86_FLOW_NEXT,
        .prologue = prologue,
    };

    while (has_instruction_at(scan, first + plan.count, plan.end_rip)) {
        /* A block is counted as a whole, so a branch's target starts a new one. */
        if (plan.count && scan_label(scan, plan.end_rip))
            break;

        const struct scanned *item = plan.items[plan.count++];

        plan.end_rip = scanned_end(item);
        plan.last_flow = item->insn.flow;
        if (plan.last_flow != X86_FLOW_NEXT || plan.count == BLOCK_INSTRUCTIONS_MAX)
            break;

        /* A store may change the next instruction, and only a block's start checks for that. */
        if (scan->changeable && item->insn.traits & X86_MAY_STORE)
            break;
    }
    plan.adjoins_next = has_instruction_at(scan, first + plan.count, plan.end_rip);
    return plan;
}

static void write_fragment(struct writer *writer, enum entry entry)
{
    struct scan *scan = &writer->scan;

    /* A single step is found under its own entry. Other entries are a prologue and plain blocks. */
    enum entry block_entry = writer->single_step ? entry : ENTRY_PLAIN;
    enum entry prologue = writer->single_step ? ENTRY_PLAIN : entry;
    uint64_t rip = scan->in_order[0]->rip;
    size_t written = 0;

    if (prologue != ENTRY_PLAIN)
        block_write_prologue(scan->page, rip, prologue);
    for (;;) {
        struct block_plan plan = plan_block(scan, written, rip, prologue);
        uint8_t *call = block_write(writer, &plan, block_entry);

        written += plan.count;
        if (call) {
            /* The CPU predicts a return to just after the CALL, so the prologue goes there. */
            rip = plan.end_rip;
            prologue = ENTRY_RETURN;

            struct block *landing = block_write_prologue(scan->page, rip, prologue);

            landing->call = arena_offset(call);
            landing->last_length = writer->block->last_length;
        } else if (written < scan->count) {
            rip = scan->in_order[written]->rip;
            prologue = ENTRY_PLAIN;
        } else {
            break;
        }
    }
    branch_finish_fragment(writer);
}

/* Only the difference between two of these means anything. */
static size_t sum_of_cursors(void)
{
    return (uintptr_t)CODE->next + (uintptr_t)STUBS->next + (uintptr_t)cache.records.next +
           (uintptr_t)cache.descriptions.next;
}

/* Returns false when out of memory. */
static bool try_to_translate(struct writer *writer, uint64_t rip, enum entry entry)
{
    writer->single_step = entry == ENTRY_SINGLE || entry == ENTRY_EMULATED;
    if (!arena_reserve(&cache.records, SCAN_RECORDS_BYTES))
        return false;
    if (!scan_fragment(&writer->scan, rip, writer->single_step ? 1 : FRAGMENT_INSTRUCTIONS_MAX))
        return true;

    size_t count = writer->scan.count + 1;

    if (!arena_reserve(CODE, count * CODE_BYTES_EACH + EMIT_DRAFT_OFFSET) ||
        !arena_reserve(STUBS, count * STUB_BYTES_EACH + EMIT_DRAFT_OFFSET) ||
        !arena_reserve(&cache.records, count * RECORD_BYTES_EACH))
        return false;
    if (CONTROL->modelled && !arena_reserve(&cache.descriptions, describe_room_bytes(count)))
        return false;

    size_t before = sum_of_cursors();
    uint8_t *code = emit_start(CODE, FRAGMENT_ALIGN_BYTES);
    uint8_t *stubs = emit_start(STUBS, sizeof(uint64_t));

    write_fragment(writer, entry);
    emit_finish(CODE, code);
    emit_finish(STUBS, stubs);
    writer->scan.page->cost_bytes += sum_of_cursors() - before;
    return true;
}

struct block *translate(uint64_t rip, enum entry entry)
{
    struct block *block = cache_find(rip, entry);

    if (block)
        return block;
    if (cache_is_wasteful() || !try_to_translate(&the_writer, rip, entry)) {
        cache_flush();
        if (!try_to_translate(&the_writer, rip, entry))
            context_ask_kernel(REQUEST_QUIT);
    }
    return cache_find(rip, entry);
}
