/* Cuts a run into blocks, and gives each its count and its checks. */
#include "user/translator/translate.h"

#include "user/translator/profile.h"
#include "user/translator/writer.h"

/* The most that one instruction can need, if it is a block of its own. */
#define HOT_BYTES_EACH    512
#define COLD_BYTES_EACH   96
#define RECORD_BYTES_EACH 224

#define RUN_ALIGN_BYTES 16

static struct writer the_writer;

/* A block of a run. */
struct stretch {
    struct scanned *const *items;
    size_t count; /* 0 after a CALL whose next instruction is not in the run */
    uint64_t rip, end_rip;
    enum x86_flow flow; /* of the last */
    enum entry reached; /* by the prologue before it, or ENTRY_PLAIN */
    bool adjoins;       /* the next block of the run starts at `end_rip` */
};

static struct stretch cut(struct scan *scan, size_t first, uint64_t rip, enum entry reached)
{
    struct stretch stretch = { &scan->in_order[first], 0, rip, rip, X86_FLOW_NEXT, reached, false };

    for (bool ends = false;;) {
        stretch.adjoins = first + stretch.count < scan->count &&
                          stretch.items[stretch.count]->rip == stretch.end_rip;
        if (ends || !stretch.adjoins || (stretch.count && scan_label(scan, stretch.end_rip)))
            return stretch;

        const struct scanned *item = stretch.items[stretch.count++];

        stretch.end_rip = scanned_end(item);
        stretch.flow = item->is.flow;

        /* A store may change the instruction after it. */
        ends = stretch.flow != X86_FLOW_NEXT || stretch.count == BLOCK_INSTRUCTIONS_MAX ||
               (scan->changeable && item->is.traits & X86_MAY_STORE);
    }
}

static bool falls_through(const struct stretch *stretch)
{
    return stretch->flow <= X86_FLOW_LOOP;
}

static bool leads_ahead(struct writer *writer, const struct stretch *stretch, uint64_t rip)
{
    return rip >= stretch->end_rip && scan_label(&writer->scan, rip);
}

/*
 * A block looks at the budget if it can jump backwards or out of its run, or if it follows a
 * prologue. The second is put off where the block leads straight to another prologue, in an order
 * that has no cycle: returned, called, jumped.
 */
static bool needs_check(struct writer *writer, const struct stretch *stretch)
{
    enum x86_flow flow = stretch->flow;
    bool jumps = flow == X86_FLOW_INDIRECT_JUMP || flow == X86_FLOW_INDIRECT_CALL;

    if (writer->steps || flow >= X86_FLOW_SYSCALL)
        return false;
    if (stretch->reached == ENTRY_JUMPED || (stretch->reached == ENTRY_CALLED && !jumps) ||
        (stretch->reached == ENTRY_RETURNED && !jumps && flow != X86_FLOW_CALL))
        return true;
    if (flow >= X86_FLOW_CONDITIONAL && flow <= X86_FLOW_JUMP &&
        !leads_ahead(writer, stretch, stretch->items[stretch->count - 1]->target))
        return true;
    return falls_through(stretch) && !stretch->adjoins &&
           !leads_ahead(writer, stretch, stretch->end_rip);
}

static size_t find_trait(const struct stretch *stretch, unsigned trait)
{
    size_t i = 0;

    while (i < stretch->count && !(stretch->items[i]->is.traits & trait))
        i++;
    return i;
}

/*
 * An instruction before which the flags are free, or `count` if there is none. One that compares
 * memory will do, if it runs twice: first to see that it does not fault.
 */
static size_t find_free_flags(const struct stretch *stretch)
{
    size_t i = find_trait(stretch, X86_KILLS_FLAGS);

    return i < stretch->count ? i : find_trait(stretch, X86_COMPARES_MEMORY);
}

static void write_increment(uint64_t *word, bool flags_free)
{
    if (flags_free) {
        emit_on_word(HOT, 0xff, 0, word); /* inc */
        return;
    }
    emit_spill(HOT, R10);
    emit_on_word(HOT, OPCODE_LOAD, R10, word);
    EMIT(HOT, "\x4d\x8d\x52\x01"); /* lea r10, [r10 + 1] */
    emit_on_word(HOT, OPCODE_STORE, R10, word);
    emit_restore(HOT, R10);
}

static void write_trace_row(uint32_t index)
{
    _Static_assert(sizeof(struct trace_row) == 16, "the LEA below");
    emit_spill(HOT, R10);
    emit_on_word(HOT, OPCODE_LOAD, R10, &context.trace);
    EMIT(HOT, "\x49\x89\x22"       /* mov [r10], rsp */
              "\x41\xc7\x42\x08"); /* mov dword [r10 + 8], ... */
    emit_number(HOT, index, sizeof(index));
    EMIT(HOT, "\x4d\x8d\x52\x10"); /* lea r10, [r10 + 16] */
    emit_on_word(HOT, OPCODE_STORE, R10, &context.trace);
    emit_restore(HOT, R10);
}

/* The distance of the branch that is taken when the budget has run out. */
static void aim_at_refill(struct writer *writer)
{
    writer->block->check = writer->block->point_count;
    writer_mark(writer);
    emit_distance(HOT, cache.cold.next);
    emit_leave(&cache.cold, CAUSE_FUEL + arena_offset(writer->block));
}

static void write_check_without_flags(struct writer *writer)
{
    writer_spill(writer, RCX);
    EMIT(HOT, "\x4c\x89\xd9" /* mov rcx, r11 */
              "\x48\x0f\xc9" /* bswap rcx */
              "\x0f\xb6\xc9" /* movzx ecx, cl */
              "\xe3\x05");   /* jrcxz over the jump */
    emit_byte(HOT, OPCODE_JUMP);
    aim_at_refill(writer);
    writer_restore(writer, RCX);
}

static void write_count(struct writer *writer, bool checks, bool flags_free)
{
    struct block *block = writer->block;
    bool branches = block->last_tallies & BIT(TALLY_BRANCHES);
    uint64_t cost = FIELD_PREP(BUDGET_INSTRUCTIONS, block->count) + branches;

    writer_lend_r11(writer, false);
    if (checks && !flags_free)
        write_check_without_flags(writer);
    if (!cost)
        return;
    if (CONTROL->counts_conditionals && branches &&
        !(block->last_tallies & BIT(TALLY_CONDITIONALS)))
        write_increment(&context.unconditionals, flags_free);
    if (CONTROL->follows_calls)
        write_trace_row(block->index);
    else if (CONTROL->profiles)
        write_increment(profile_counter(block->index), flags_free);
    writer->point.counted = true;
    if (flags_free)
        EMIT(HOT, "\x49\x81\xc3"); /* add r11, ... */
    else
        EMIT(HOT, "\x4d\x8d\x9b"); /* lea r11, [r11 + ...] */
    emit_number(HOT, -cost, sizeof(int32_t));
    if (checks && flags_free) {
        emit_condition(HOT, CONDITION_SIGN);
        aim_at_refill(writer);
    }
}

/* Compares the program's bytes with those that were translated. The flags wait in AX. */
static void write_comparison(const struct writer *writer, const struct stretch *stretch)
{
    uint8_t bytes[BLOCK_INSTRUCTIONS_MAX * X86_LENGTH_MAX + EMIT_EXCESS_BYTES];
    struct cursor copy = { bytes, NULL };
    size_t size_bytes = stretch->end_rip - stretch->rip;
    size_t unit = size_bytes < sizeof(uint32_t) ? 1 : sizeof(uint32_t);
    uint8_t *stub = cache.cold.next;

    for (size_t i = 0; i < stretch->count; i++)
        emit_copy(&copy, stretch->items[i]->bytes, stretch->items[i]->is.length);
    emit_leave(&cache.cold, CAUSE_STALE + arena_offset(writer->block));
    emit_spill(HOT, RAX);
    emit_spill(HOT, RCX);
    EMIT(HOT, "\x9f\x0f\x90\xc0"); /* lahf; seto al */
    emit_constant(HOT, RCX, stretch->rip);
    for (size_t done = 0; done < size_bytes; done += unit) {
        size_t at = MIN(done, size_bytes - unit);

        emit_byte(HOT, unit == 1 ? 0x80 : 0x81); /* cmp [rcx + at], ... */
        emit_byte(HOT, at > INT8_MAX ? 0xb9 : 0x79);
        emit_number(HOT, at, at > INT8_MAX ? sizeof(int32_t) : 1);
        emit_copy(HOT, bytes + at, unit);
        emit_condition(HOT, CONDITION_NOT_EQUAL);
        emit_distance(HOT, stub);
    }
    EMIT(HOT, "\x04\x7f\x9e"); /* add al, 127; sahf */
    emit_restore(HOT, RCX);
    emit_restore(HOT, RAX);
}

static struct block *new_block(uint64_t rip, enum entry entry)
{
    struct block *block = arena_take(&cache.records, sizeof(*block));

    *block = (struct block){ .rip = rip, .code = arena_offset(HOT->next), .entry = entry };
    return block;
}

static void describe(struct block *block, const struct stretch *stretch)
{
    const struct x86_instruction *last = &stretch->items[stretch->count - 1]->is;

    block->index = profile_add_block(stretch->items, stretch->count);
    block->count = stretch->count;
    block->size_bytes = stretch->end_rip - stretch->rip;
    block->last_flow = last->flow;
    block->last_length = last->length;
    block->last_tallies = BIT(TALLY_INSTRUCTIONS) |
                          (last->traits & X86_IS_BRANCH ? BIT(TALLY_BRANCHES) : 0) |
                          (last->traits & X86_IS_CONDITIONAL ? BIT(TALLY_CONDITIONALS) : 0);
}

/* One past the last instruction that needs the program's R11. */
static size_t find_r11_end(const struct stretch *stretch)
{
    size_t end = stretch->count;

    while (end && !(stretch->items[end - 1]->is.traits & X86_MAY_USE_R11))
        end--;
    return end;
}

/* For an instruction that is left to the dispatcher, which must not fault. */
static void write_special(struct writer *writer, const struct scanned *item)
{
    writer_lend_r11(writer, false);
    if (item->is.flow == X86_FLOW_POPF) {
        writer_spill(writer, RCX);
        writer_mark(writer);
        EMIT(HOT, "\x48\x8b\x0c\x24"); /* mov rcx, [rsp] */
        writer_restore(writer, RCX);
    }
    emit_leave(HOT, CAUSE_SPECIAL + arena_offset(writer->block));
}

/* Returns the code of a CALL that ends it and will come back. */
static uint8_t *write_instructions(struct writer *writer, const struct stretch *stretch)
{
    bool checks = needs_check(writer, stretch);
    bool wants_flags = checks || CONTROL->counts_conditionals || CONTROL->profiles;
    size_t counts_at = wants_flags && !writer->steps && !CONTROL->follows_calls
                           ? find_free_flags(stretch)
                           : stretch->count;
    size_t r11_end = find_r11_end(stretch);

    if (counts_at == stretch->count)
        write_count(writer, checks, false);
    for (size_t i = 0; i < stretch->count; i++) {
        const struct scanned *item = stretch->items[i];

        writer->point.index = i;
        writer->point.rip_offset = item->rip - stretch->rip;
        if (i == counts_at && item->is.traits & X86_COMPARES_MEMORY)
            operand_copy(writer, item);
        if (i == counts_at)
            write_count(writer, checks, true);
        if (item->is.flow >= X86_FLOW_SYSCALL || writer->block->entry == ENTRY_TRAPPED) {
            write_special(writer, item);
            return NULL;
        }
        if (item->is.flow != X86_FLOW_NEXT) {
            writer_lend_r11(writer, false);
            return branch_write(writer, item);
        }
        operand_copy(writer, item);
        if (i + 1 == r11_end)
            writer_lend_r11(writer, false);
    }
    return NULL;
}

static uint8_t *write_block(struct writer *writer, const struct stretch *stretch, enum entry entry)
{
    struct block *block = new_block(stretch->rip, entry);

    writer->block = block;
    writer->point = (struct point){ .spilled = BIT(R11) };
    if (stretch->count) {
        stretch->items[0]->code = HOT->next;
        describe(block, stretch);
        cache_add(writer->scan.page, block);
        if (writer->scan.changeable)
            write_comparison(writer, stretch);
    }

    uint8_t *call = write_instructions(writer, stretch);

    if (falls_through(stretch) && !stretch->adjoins)
        branch_jump(writer, stretch->end_rip);
    arena_take(&cache.records, block->point_count * sizeof(struct point));
    cache_note_code(block);
    branch_finish_block(writer);
    return call;
}

static struct block *write_prologue(struct page *page, uint64_t rip, enum entry entry)
{
    struct block *block = new_block(rip, entry);

    branch_prologue(rip, entry);
    if (rip - page->vaddr < PAGE_BYTES)
        cache_add(page, block);
    return block;
}

static void write_run(struct writer *writer, enum entry entry)
{
    struct scan *scan = &writer->scan;
    enum entry reached = MIN(entry, ENTRY_PLAIN);
    uint64_t rip = scan->in_order[0]->rip;

    if (reached != ENTRY_PLAIN)
        write_prologue(scan->page, rip, entry);
    for (size_t done = 0; done < scan->count || reached != ENTRY_PLAIN;) {
        struct stretch stretch =
            cut(scan, done, reached == ENTRY_PLAIN ? scan->in_order[done]->rip : rip, reached);
        uint8_t *call = write_block(writer, &stretch, MAX(entry, ENTRY_PLAIN));

        done += stretch.count;
        rip = stretch.end_rip;
        reached = call ? ENTRY_RETURNED : ENTRY_PLAIN;
        if (call) {
            struct block *prologue = write_prologue(scan->page, rip, ENTRY_RETURNED);

            prologue->call = arena_offset(call);
            prologue->last_length = writer->block->last_length;
        }
    }
    branch_finish_run(writer);
}

static size_t written_bytes(void)
{
    return (uintptr_t)cache.hot.next + (uintptr_t)cache.cold.next + (uintptr_t)cache.records.next;
}

/* Returns false when out of memory. */
static bool try_to_translate(struct writer *writer, uint64_t rip, enum entry entry)
{
    writer->steps = entry > ENTRY_PLAIN;
    if (!arena_reserve(&cache.records, SCAN_RECORDS_BYTES))
        return false;
    if (!scan_run(&writer->scan, rip, writer->steps ? 1 : RUN_INSTRUCTIONS_MAX))
        return true;

    size_t count = writer->scan.count + 1;

    if (!arena_reserve(&cache.hot, count * HOT_BYTES_EACH) ||
        !arena_reserve(&cache.cold, count * COLD_BYTES_EACH) ||
        !arena_reserve(&cache.records, count * RECORD_BYTES_EACH))
        return false;

    size_t before_bytes = written_bytes();

    HOT->next = (uint8_t *)align_up((uintptr_t)HOT->next, RUN_ALIGN_BYTES);
    write_run(writer, entry);
    writer->scan.page->cost_bytes += written_bytes() - before_bytes;
    return true;
}

struct block *translate(uint64_t rip, enum entry entry)
{
    struct block *block = cache_find(rip, entry);

    if (block)
        return block;
    if (cache_is_wasteful() || !try_to_translate(&the_writer, rip, entry)) {
        cache_empty();
        if (!try_to_translate(&the_writer, rip, entry))
            context_ask(REQUEST_QUIT);
    }
    return cache_find(rip, entry);
}
