/* Describes blocks for the replay, and lays out their rows. */
#include "user/translator/describe.h"

#include "lib/model/steps.h"
#include "user/translator/trace.h"
#include "user/translator/writer.h"

/* Which words of a block's row have which registers, as far as the block has been described. */
struct row_layout {
    uint8_t word_count;
    uint8_t words[X86_REGISTER_COUNT + 1]; /* 0 for one that has none, and for X86_NO_REGISTER */
    int32_t rsp_moved_bytes;               /* since its word */
};

/* Gives a word to each register that the instruction's addresses need, in the registers' order. */
static void add_words(struct row_layout *row, struct scanned *item,
                      const struct x86_address *addresses)
{
    uint32_t needed = 0;

    for (size_t i = 0; i < item->effects.access_count; i++)
        needed |= BIT(addresses[i].base) | BIT(addresses[i].index);
    item->traced_registers = 0;
    for (needed &= ~BIT(X86_NO_REGISTER); needed; needed &= needed - 1) {
        enum x86_register reg = __builtin_ctz(needed);

        if (row->words[reg])
            continue;
        row->words[reg] = row->word_count++;
        item->traced_registers |= BIT(reg);
        if (reg == RSP)
            row->rsp_moved_bytes = 0;
    }
}

/* A register that changes needs a new word, but for RSP in a PUSH or POP. */
static void follow_registers(struct row_layout *row, const struct scanned *item)
{
    for (size_t i = 0; i < item->effects.access_count; i++) {
        if (item->effects.accesses[i].place == X86_AT_PUSH)
            row->rsp_moved_bytes -= sizeof(uint64_t);
        if (item->effects.accesses[i].place == X86_AT_RSP)
            row->rsp_moved_bytes += sizeof(uint64_t);
    }
    for (uint32_t changed = x86_changed_registers(&item->insn, item->bytes); changed;
         changed &= changed - 1)
        row->words[__builtin_ctz(changed)] = 0;
}

static enum traced_segment segment_of(uint8_t prefix)
{
    if (!prefix)
        return TRACED_FLAT;
    return prefix == PREFIX_FS ? TRACED_FS : TRACED_GS;
}

static void describe_accesses(struct traced *block, struct row_layout *row, struct scanned *item,
                              size_t index)
{
    const struct x86_effects *effects = &item->effects;
    struct x86_address addresses[ARRAY_LEN(effects->accesses)];

    for (size_t i = 0; i < effects->access_count; i++)
        addresses[i] = scanned_address(item, effects->accesses[i].place);
    add_words(row, item, addresses);
    for (size_t i = 0; i < effects->access_count; i++) {
        const struct x86_address *address = &addresses[i];

        block->accesses[block->access_count++] = (struct traced_access){
            .displacement =
                address->displacement + (address->base == RSP ? row->rsp_moved_bytes : 0),
            .base = row->words[address->base],
            .index = row->words[address->index],
            .shift = address->shift,
            .segment = segment_of(address->segment),
            .is_32 = address->is_32,
            .size_bytes = x86_wide_bytes(&item->insn, item->bytes),
            .kind = (effects->accesses[i].loads ? 0 : MODEL_ACCESS_STORE) |
                    (item->chases ? MODEL_ACCESS_CHASE : 0),
            .instruction = index,
        };
    }
    follow_registers(row, item);
}

static void describe_instructions(struct traced *block, const struct block_plan *plan)
{
    struct row_layout row = { .word_count = 1 };

    for (size_t i = 0; i < plan->count; i++) {
        struct scanned *item = plan->items[i];
        struct traced_instruction instruction = { item->weight, item->insn.length,
                                                  x86_load_count(&item->effects),
                                                  x86_store_count(&item->effects) };

        traced_details(block)->instructions[i] = instruction;
        block->sums.work += traced_work(instruction);
        describe_accesses(block, &row, item, i);
    }

    /* The list of incidents is sized by the trace's words, so a row of many accesses is padded. */
    size_t incidents = 1 + steps_line_count(block) + ACCESS_INCIDENTS_MAX * block->access_count;

    block->row_words = MAX(row.word_count, (incidents - 1) / TRACE_WORD_INCIDENTS_MAX + 1);
}

static enum traced_ending ending_of(enum x86_flow flow)
{
    static const uint8_t endings[X86_FLOW_OTHER + 1] = {
        [X86_FLOW_CONDITIONAL] = TRACED_CONDITIONAL,
        [X86_FLOW_LOOP] = TRACED_CONDITIONAL,
        [X86_FLOW_CALL] = TRACED_CALL,
        [X86_FLOW_RETURN] = TRACED_RETURN,
        [X86_FLOW_INDIRECT_JUMP] = TRACED_INDIRECT_JUMP,
        [X86_FLOW_INDIRECT_CALL] = TRACED_INDIRECT_CALL,
    };

    return endings[flow];
}

/* A description must lie in one large page: see struct replayer. */
static struct traced *take_description(const struct block_plan *plan)
{
    size_t size_bytes = sizeof(struct traced);
    size_t left_bytes = LARGE_PAGE_BYTES - (uintptr_t)cache.descriptions.next % LARGE_PAGE_BYTES;

    for (size_t i = 0; i < plan->count; i++)
        size_bytes += plan->items[i]->effects.access_count * sizeof(struct traced_access);
    if (size_bytes > left_bytes)
        arena_take(&cache.descriptions, left_bytes);
    return arena_take(&cache.descriptions, align_up(size_bytes, _Alignof(struct traced)));
}

struct traced *describe_for_model(const struct block_plan *plan, enum entry entry)
{
    struct scanned *last = plan->items[plan->count - 1];
    enum x86_flow flow = entry == ENTRY_EMULATED ? X86_FLOW_OTHER : last->insn.flow;
    size_t details_bytes =
        sizeof(struct traced_details) + plan->count * sizeof(struct traced_instruction);
    struct traced_details *details =
        arena_take(&cache.records, align_up(details_bytes, CAUSE_COUNT));

    *details = (struct traced_details){ .repeat = last->effects, .count = plan->count };

    /* The dispatcher sees to a REP's accesses, and nothing to those of a single step in place. */
    if (flow >= X86_FLOW_SYSCALL)
        last->effects.access_count = 0;

    struct traced *block = take_description(plan);

    *block = (struct traced){
        .rip = plan->rip,
        .end_rip = plan->end_rip,
        .sums.tallies = FIELD_PREP(TRACED_ROWS, 1) | FIELD_PREP(TRACED_INSTRUCTIONS, plan->count) |
                        FIELD_PREP(TRACED_BRANCHES, !!(last->insn.traits & X86_IS_BRANCH)) |
                        FIELD_PREP(TRACED_CONDITIONALS, !!(last->insn.traits & X86_IS_CONDITIONAL)),
        .details = arena_offset(details),
        .ending = ending_of(flow),
        .last_length = last->insn.length,
    };
    describe_instructions(block, plan);
    return block;
}
