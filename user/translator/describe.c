/* Weighs instructions, and describes blocks for the replay. */
#include "user/translator/describe.h"

#include "lib/bytes.h"
#include "lib/model/cost.h"
#include "user/translator/writer.h"

#define CHASE_AHEAD_INSTRUCTIONS 8

struct based describe_address(const struct scanned *item, enum x86_place place)
{
    const struct based none = { X86_REGISTER_COUNT, 0 };
    const struct x86_instruction *insn = &item->insn;
    const uint8_t *modrm = item->bytes + insn->modrm_at;
    unsigned mod = FIELD_GET(MODRM_MOD, *modrm), base = FIELD_GET(MODRM_RM, *modrm);
    const uint8_t *end = modrm + insn->operand_bytes;

    if (place == X86_AT_PUSH)
        return (struct based){ RSP, -(int32_t)sizeof(uint64_t) };
    if (place >= X86_AT_RSP)
        return (struct based){ RSP + (place - X86_AT_RSP), 0 };
    if (place == X86_AT_ABSOLUTE || insn->segment || insn->address_32)
        return none;
    if (base == RM_SIB && (FIELD_GET(SIB_INDEX, modrm[1]) != RM_SIB || insn->rex & REX_X))
        return none;
    if (base == RM_SIB)
        base = FIELD_GET(SIB_BASE, modrm[1]);
    if (mod == MOD_NO_DISP && base == RM_NO_BASE)
        return none;

    struct based address = { base + (insn->rex & REX_B ? 8 : 0), 0 };

    if (mod == MOD_DISP8)
        address.displacement = (int32_t)(int8_t)end[-1];
    if (mod == MOD_DISP32)
        address.displacement = (int32_t)bytes_number(end - sizeof(int32_t), sizeof(int32_t));
    return address;
}

static unsigned loop_stall(const struct scanned *branch)
{
    uint8_t body[COST_LOOP_MAX_BYTES + X86_DECODE_READ_BYTES];
    size_t size_bytes = scanned_end(branch) - branch->target;

    if (branch->target > branch->rip || size_bytes > COST_LOOP_MAX_BYTES ||
        !cache_page(branch->target))
        return 0;
    bytes_copy(body, (const void *)branch->target, size_bytes);
    bytes_clear(body + size_bytes, X86_DECODE_READ_BYTES);
    return cost_of_loop_stall(body, size_bytes);
}

/* Returns false if the program could not fetch all of the instruction. */
static bool read_ahead(struct scanned *item, uint64_t rip)
{
    size_t size_bytes = MIN(sizeof(item->bytes), PAGE_BYTES - rip % PAGE_BYTES);

    if (rip % PAGE_BYTES < X86_LENGTH_MAX && !cache_page(rip))
        return false;
    item->rip = rip;
    bytes_clear(item->bytes, sizeof(item->bytes));
    bytes_copy(item->bytes, (const void *)rip, size_bytes);
    x86_decode(&item->insn, item->bytes);
    if (item->insn.length <= size_bytes)
        return true;
    if (!cache_page(rip + size_bytes))
        return false;
    bytes_copy(item->bytes, (const void *)rip, sizeof(item->bytes));
    x86_decode(&item->insn, item->bytes);
    return true;
}

/*
 * Whether the instruction's miss holds up a walk along pointers. Either it loads the next pointer
 * itself, or it is a near field of the same node and takes the miss ahead of that load. Otherwise
 * the order in which a compiler puts the two would decide what the miss costs.
 */
static bool chases_pointer(const struct scanned *item)
{
    if (!item->effects.access_count || item->effects.accesses[0].place != X86_AT_OPERAND)
        return false;
    if (cost_chases_pointer(&item->insn, item->bytes))
        return true;

    struct based field = describe_address(item, X86_AT_OPERAND);
    struct scanned ahead = *item;

    if (field.base == X86_REGISTER_COUNT || field.base == RSP)
        return false;
    for (int i = 0; i < CHASE_AHEAD_INSTRUCTIONS; i++) {
        if (ahead.insn.flow > X86_FLOW_CONDITIONAL ||
            x86_dataflow(&ahead.insn, ahead.bytes).writes & BIT(field.base) ||
            !read_ahead(&ahead, scanned_end(&ahead)))
            return false;
        if (!cost_chases_pointer(&ahead.insn, ahead.bytes))
            continue;

        struct based link = describe_address(&ahead, X86_AT_OPERAND);
        int64_t apart_bytes = (int64_t)link.displacement - field.displacement;

        if (link.base == field.base)
            return MAX(apart_bytes, -apart_bytes) < CACHE_LINE_BYTES;
    }
    return false;
}

void describe_weigh(struct scanned *item)
{
    item->effects = x86_effects(&item->insn, item->bytes);
    item->weight = cost_of_instruction(&item->insn, &item->effects);
    item->chases = chases_pointer(item);
    if (item->insn.flow >= X86_FLOW_CONDITIONAL && item->insn.flow <= X86_FLOW_JUMP)
        item->weight += loop_stall(item);
    if (item->effects.repeated_bytes)
        item->insn.flow = X86_FLOW_REPEATED;
}

static void describe_instruction(struct traced *block, const struct scanned *item, size_t index)
{
    const struct x86_effects *effects = &item->effects;
    struct traced_instruction instruction = { item->weight, item->insn.length,
                                              x86_load_count(effects), x86_store_count(effects) };

    traced_details(block)->instructions[index] = instruction;
    block->sums.work += traced_work(instruction);
    for (size_t i = 0; i < effects->access_count; i++)
        block->accesses[block->access_count++] = (struct traced_access){
            .displacement = describe_address(item, effects->accesses[i].place).displacement,
            .instruction = index,
            .kind = (effects->accesses[i].loads ? 0 : MODEL_ACCESS_STORE) |
                    (item->chases ? MODEL_ACCESS_CHASE : 0),
        };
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

/* A description must lie in one large page: see replay_run_scattered(). */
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
    };
    if (block->ending == TRACED_CONDITIONAL)
        block->branch_index = predictor_index(last->rip);
    else
        block->branch_length = last->insn.length;
    for (size_t i = 0; i < plan->count; i++)
        describe_instruction(block, plan->items[i], i);
    return block;
}
