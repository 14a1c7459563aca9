/* Prices an instruction, by its kind and by the code around it. */
#include "user/translator/weigh.h"

#include "lib/bytes.h"
#include "lib/model/cache.h"
#include "lib/model/cost.h"

#define CHASE_AHEAD_INSTRUCTIONS 8

/* Whether it is a register plus a constant. */
static bool is_field(struct x86_address address)
{
    return address.base != X86_NO_REGISTER && address.index == X86_NO_REGISTER &&
           !address.segment && !address.is_32;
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

/* Moves on to the next instruction. Returns false if the program could not fetch it. */
static bool read_ahead(struct scanned *item)
{
    uint64_t rip = scanned_end(item);
    bool is_same_page = rip / PAGE_BYTES == item->rip / PAGE_BYTES;

    return (is_same_page || cache_page(rip)) && scanned_read(item, rip);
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

    struct x86_address field = scanned_address(item, X86_AT_OPERAND);
    struct scanned ahead = *item;

    if (!is_field(field) || field.base == RSP)
        return false;
    for (int i = 0; i < CHASE_AHEAD_INSTRUCTIONS; i++) {
        if (ahead.insn.flow > X86_FLOW_CONDITIONAL ||
            x86_dataflow(&ahead.insn, ahead.bytes).writes & BIT(field.base) || !read_ahead(&ahead))
            return false;
        if (!cost_chases_pointer(&ahead.insn, ahead.bytes))
            continue;

        struct x86_address link = scanned_address(&ahead, X86_AT_OPERAND);
        int64_t apart_bytes = link.displacement - field.displacement;

        if (is_field(link) && link.base == field.base)
            return MAX(apart_bytes, -apart_bytes) < CACHE_LINE_BYTES;
    }
    return false;
}

void weigh_instruction(struct scanned *item)
{
    item->effects = x86_effects(&item->insn, item->bytes);
    item->weight = cost_of_instruction(&item->insn, &item->effects);
    item->chases = chases_pointer(item);
    if (item->insn.flow >= X86_FLOW_CONDITIONAL && item->insn.flow <= X86_FLOW_JUMP)
        item->weight += loop_stall(item);

    /* A trace has one base for each segment. So a new base ends it, as a REP of no rounds would. */
    if (item->effects.repeated_bytes || item->insn.traits & X86_SETS_SEGMENT_BASE)
        item->insn.flow = X86_FLOW_REPEATED;
}
