/* Writes the code with which a block appends its row to the model's trace. */
#include "user/translator/trace.h"

#include "user/translator/writer.h"

/* The ModRM byte and what follows it, for [base + offset]. The base is RAX to RBX, or R11. */
static void emit_based(unsigned reg, enum x86_register base, int32_t offset)
{
    unsigned mod = offset == (int8_t)offset ? MOD_DISP8 : MOD_DISP32;

    if (!offset)
        mod = MOD_NO_DISP;
    emit_byte(CODE, FIELD_PREP(MODRM_MOD, mod) | FIELD_PREP(MODRM_REG, reg) | base % 8);
    if (offset)
        emit_number(CODE, offset, mod == MOD_DISP8 ? sizeof(int8_t) : sizeof(int32_t));
}

static void emit_on_memory(uint8_t opcode, unsigned reg, enum x86_register base, int32_t offset)
{
    emit_byte(CODE, REX | REX_W | (reg >= 8 ? REX_R : 0) | (base >= 8 ? REX_B : 0));
    emit_byte(CODE, opcode);
    emit_based(reg, base, offset);
}

void trace_write_heading(struct writer *writer)
{
    int32_t row_bytes = writer->traced->row_words * (int32_t)sizeof(uint64_t);

    emit_on_memory(OPCODE_STORE_CONSTANT, 0, R11, 0);
    emit_number(CODE, replay_heading(REPLAY, writer->traced), sizeof(int32_t));
    emit_on_memory(OPCODE_LEA, R11, R11, row_bytes);
    writer->trace_offset = (int32_t)sizeof(uint64_t) - row_bytes;
}

void trace_write_registers(struct writer *writer, const struct scanned *item)
{
    unsigned registers = item->traced_registers;
    enum x86_register cursor = R11;

    if (!registers)
        return;
    if (registers & BIT(R11))
        writer_use_r11_for_program(writer);

    /* While R11 is the program's, the cursor borrows a register. At most three are stored. */
    if (!(writer->point.spilled & BIT(R11))) {
        cursor = __builtin_ctz(~registers);
        emit_spill(CODE, cursor);
        emit_on_word(CODE, OPCODE_LOAD, cursor, &context.budget);
    }
    for (; registers; registers &= registers - 1) {
        emit_on_memory(OPCODE_STORE, __builtin_ctz(registers), cursor, writer->trace_offset);
        writer->trace_offset += sizeof(uint64_t);
    }
    if (cursor != R11)
        emit_restore(CODE, cursor);
}
