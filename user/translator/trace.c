/* Writes the code with which a block appends its row to the model's trace. */
#include "user/translator/trace.h"

#include "lib/bytes.h"
#include "user/translator/describe.h"
#include "user/translator/writer.h"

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
    enum x86_register base = describe_address(item, place).base;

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
    enum x86_register base = describe_address(item, place).base;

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
