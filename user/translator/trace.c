/* Describes blocks for the model, and writes the code with which they append to its trace. */
#include "user/translator/trace.h"

#include "lib/bytes.h"
#include "lib/model/cost.h"
#include "user/translator/writer.h"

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

void trace_weigh(struct scanned *item)
{
    item->effects = x86_effects(&item->insn, item->bytes);
    item->weight = cost_of_instruction(&item->insn, &item->effects);
    if (item->insn.flow >= X86_FLOW_CONDITIONAL && item->insn.flow <= X86_FLOW_JUMP)
        item->weight += loop_stall(item);
    if (item->effects.repeated_bytes)
        item->insn.flow = X86_FLOW_REPEATED;
}

/* An address that is a register plus a constant. Any other has X86_REGISTER_COUNT and 0. */
struct based {
    enum x86_register base;
    int32_t displacement;
};

static struct based based_address(const struct scanned *item, enum x86_place place)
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

static enum model_access kind_of_access(const struct scanned *item, const struct x86_access *access)
{
    if (!access->loads)
        return MODEL_ACCESS_STORE;
    return cost_chases_pointer(&item->insn, item->bytes) ? MODEL_ACCESS_CHASE : MODEL_ACCESS_LOAD;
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
            .displacement = based_address(item, effects->accesses[i].place).displacement,
            .instruction = index,
            .kind = kind_of_access(item, &effects->accesses[i]),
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

struct traced *trace_describe(const struct block_plan *plan, enum entry entry)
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

/* The ModRM byte and what follows it, for [base + offset]. */
static void emit_based(unsigned reg, enum x86_register base, int32_t offset)
{
    bool is_short = offset == (int8_t)offset;

    emit_byte(CODE, FIELD_PREP(MODRM_MOD, is_short ? MOD_DISP8 : MOD_DISP32) |
                        FIELD_PREP(MODRM_REG, reg) | base % 8);
    if (base % 8 == RM_SIB)
        emit_byte(CODE, FIELD_PREP(SIB_INDEX, RM_SIB) | RSP);
    emit_number(CODE, offset, is_short ? sizeof(int8_t) : sizeof(int32_t));
}

static void emit_on_memory(uint8_t opcode, unsigned reg, enum x86_register base, int32_t offset)
{
    emit_byte(CODE, REX | REX_W | (reg >= 8 ? REX_R : 0) | (base >= 8 ? REX_B : 0));
    emit_byte(CODE, opcode);
    emit_based(reg, base, offset);
}

void trace_write_heading(struct writer *writer)
{
    int32_t row_bytes = (1 + writer->traced->access_count) * sizeof(uint64_t);

    emit_on_memory(OPCODE_STORE_CONSTANT, 0, R11, 0);
    emit_number(CODE, replay_heading(REPLAY, writer->traced), sizeof(int32_t));
    emit_on_memory(OPCODE_LEA, R11, R11, row_bytes);
    writer->trace_offset = (int32_t)sizeof(uint64_t) - row_bytes;
}

/* The access's word, into R10, without the segment's base. */
static void write_word(const struct scanned *item, enum x86_place place)
{
    const struct x86_instruction *insn = &item->insn;
    size_t absolute_bytes = insn->address_32 ? sizeof(uint32_t) : sizeof(uint64_t);
    enum x86_register base = based_address(item, place).base;

    if (base != X86_REGISTER_COUNT) {
        emit_on_memory(OPCODE_LEA, R10, base, 0);
    } else if (place == X86_AT_ABSOLUTE) {
        emit_constant(CODE, R10,
                      bytes_number(item->bytes + insn->length - absolute_bytes, absolute_bytes));
    } else if (insn->traits & X86_RIP_RELATIVE) {
        emit_constant(CODE, R10, item->target);
    } else {
        if (insn->address_32)
            emit_byte(CODE, PREFIX_ADDRESS_SIZE);
        emit_byte(CODE, REX | REX_W | REX_R | (insn->rex & (REX_X | REX_B)));
        emit_byte(CODE, OPCODE_LEA);
        emit_byte(CODE, FIELD_PREP(MODRM_REG, R10) | (item->bytes[insn->modrm_at] & ~MODRM_REG));
        emit_copy(CODE, item->bytes + insn->modrm_at + 1, insn->operand_bytes - 1);
    }
}

/* The way that works for any access, and while R11 is the program's. */
static void write_any_access(const struct writer *writer, const struct scanned *item,
                             enum x86_place place)
{
    emit_spill(CODE, R10);
    emit_spill(CODE, RCX);
    write_word(item, place);
    if (item->insn.segment && place <= X86_AT_ABSOLUTE) {
        emit_on_word(CODE, OPCODE_LOAD, RCX,
                     &context.segment_bases[item->insn.segment - PREFIX_FS]);
        EMIT(CODE, "\x4d\x8d\x14\x0a"); /* lea r10, [r10 + rcx] */
    }
    if (writer->point.spilled & BIT(R11))
        EMIT(CODE, "\x4c\x89\xd9"); /* mov rcx, r11 */
    else
        emit_on_word(CODE, OPCODE_LOAD, RCX, &context.budget);
    emit_on_memory(OPCODE_STORE, R10, RCX, writer->trace_offset);
    emit_restore(CODE, RCX);
    emit_restore(CODE, R10);
}

static void write_constant(uint64_t value, int32_t offset)
{
    for (int half = 0; half < 2; half++) {
        emit_byte(CODE, REX | REX_B);
        emit_byte(CODE, OPCODE_STORE_CONSTANT);
        emit_based(0, R11, offset + 4 * half);
        emit_number(CODE, value >> 32 * half, sizeof(uint32_t));
    }
}

static void write_access(const struct writer *writer, const struct scanned *item,
                         enum x86_place place)
{
    enum x86_register base = based_address(item, place).base;

    if (!(writer->point.spilled & BIT(R11)) || item->insn.segment) {
        write_any_access(writer, item, place);
    } else if (base != X86_REGISTER_COUNT) {
        emit_on_memory(OPCODE_STORE, base, R11, writer->trace_offset);
    } else if (place == X86_AT_OPERAND && item->insn.traits & X86_RIP_RELATIVE) {
        write_constant(item->target, writer->trace_offset);
    } else {
        /* The word at the cursor is free, and is a shorter way to spill R10 than its slot. */
        emit_on_memory(OPCODE_STORE, R10, R11, 0);
        write_word(item, place);
        emit_on_memory(OPCODE_STORE, R10, R11, writer->trace_offset);
        emit_on_memory(OPCODE_LOAD, R10, R11, 0);
    }
}

void trace_write_accesses(struct writer *writer, const struct scanned *item)
{
    if (item->effects.access_count && item->insn.traits & X86_MAY_USE_R11)
        writer_use_r11_for_program(writer);
    for (size_t i = 0; i < item->effects.access_count; i++) {
        write_access(writer, item, item->effects.accesses[i].place);
        writer->trace_offset += sizeof(uint64_t);
    }
}
