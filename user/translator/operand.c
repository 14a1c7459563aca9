/* Copies instructions, and rewrites those whose operand depends on where they are. */
#include "user/translator/writer.h"

#define MODRM_DISP8     FIELD_PREP(MODRM_MOD, 1)
#define SIB_NO_REGISTER 0x25
#define XSAVE_AVX_512   BITS(7, 5)

static unsigned reg_field(const struct scanned *item)
{
    return FIELD_GET(MODRM_REG, item->bytes[item->is.modrm_at]);
}

/* Up to the ModRM byte, which gets another operand. */
static void copy_head(const struct scanned *item, uint8_t operand)
{
    emit_copy(HOT, item->bytes, item->is.modrm_at);
    emit_byte(HOT, FIELD_PREP(MODRM_REG, reg_field(item)) | operand);
}

static void copy_immediate(const struct scanned *item)
{
    size_t start = item->is.modrm_at + item->is.operand_bytes;

    emit_copy(HOT, item->bytes + start, item->is.length - start);
}

/* No instruction with a memory operand uses these unless it names them. The prefix can stay. */
static enum x86_register free_register(const struct scanned *item)
{
    enum x86_register reg = RDI;

    while (reg == reg_field(item) || reg == item->is.vvvv % 8)
        reg--;
    return reg + (item->is.rex & REX_B ? 8 : 0);
}

static void copy_through(struct writer *writer, const struct scanned *item, enum x86_register base)
{
    writer_mark(writer);
    copy_head(item, MODRM_DISP8 | base % 8);
    emit_byte(HOT, 0);
    copy_immediate(item);
}

static void copy_relative(struct writer *writer, const struct scanned *item)
{
    const struct x86_instruction *is = &item->is;

    if (is->traits & X86_IS_LEA && !is->operand_16) {
        bool wide = is->rex & REX_W && !is->address_32;

        emit_constant(HOT, reg_field(item) + (is->rex & REX_R ? 8 : 0),
                      wide ? item->target : (uint32_t)item->target);
    } else if (item->target <= INT32_MAX && !(is->rex & REX_X) && is->length < X86_LENGTH_MAX) {
        writer_mark(writer);
        copy_head(item, RSP);
        emit_byte(HOT, SIB_NO_REGISTER);
        emit_number(HOT, item->target, sizeof(int32_t));
        copy_immediate(item);
    } else {
        enum x86_register base = free_register(item);

        writer_spill(writer, base);
        emit_constant(HOT, base, item->target);
        copy_through(writer, item, base);
        writer_restore(writer, base);
    }
}

void operand_apply(struct writer *writer, const struct scanned *item, uint8_t opcode,
                   enum x86_register reg)
{
    const struct x86_instruction *is = &item->is;
    bool relative = is->traits & X86_RIP_RELATIVE;

    if (relative)
        emit_constant(HOT, reg, item->target);
    writer_mark(writer);
    if (is->segment)
        emit_byte(HOT, is->segment);
    if (is->address_32)
        emit_byte(HOT, PREFIX_ADDRESS_SIZE);
    emit_byte(HOT, REX | REX_W | (relative ? 0 : is->rex & (REX_X | REX_B)));
    emit_byte(HOT, opcode);
    emit_byte(HOT, FIELD_PREP(MODRM_REG, reg) |
                       (relative ? reg : item->bytes[is->modrm_at] & ~MODRM_REG));
    if (!relative)
        emit_copy(HOT, item->bytes + is->modrm_at + 1, is->operand_bytes - 1);
}

/* The real CPU may have more states than the one that is shown, and they would not fit. */
static void copy_xsave(struct writer *writer, const struct scanned *item)
{
    const struct x86_instruction *is = &item->is;

    writer_spill(writer, RSI);
    operand_apply(writer, item, OPCODE_LEA, RSI);
    writer_spill(writer, RAX);
    writer_spill(writer, RDX);
    EMIT(HOT, "\x0f\xb6\xc0"); /* movzx eax, al */
    emit_on_word(HOT, OPCODE_LEA, RDX, context.shown_states);
    EMIT(HOT, "\x0f\xb6\x04\x02"); /* movzx eax, byte [rdx + rax] */
    emit_constant(HOT, RDX, 0);
    writer_mark(writer);
    if (is->segment)
        emit_byte(HOT, is->segment);
    emit_byte(HOT, REX | (is->rex & REX_W));
    emit_byte(HOT, 0x0f);
    emit_byte(HOT, is->opcode);
    emit_byte(HOT, FIELD_PREP(MODRM_REG, reg_field(item)) | RSI);
    writer_restore(writer, RDX);
    writer_restore(writer, RAX);
    writer_restore(writer, RSI);
}

void operand_copy(struct writer *writer, const struct scanned *item)
{
    unsigned traits = item->is.traits;

    if (traits & X86_IS_NOP)
        return;
    if (traits & X86_MAY_USE_R11)
        writer_lend_r11(writer, true);

    /* QEMU 7.2 spoils the flags at these unless they start one of its blocks, as after a jump. */
    if (traits & X86_IS_CMPXCHG8B)
        EMIT(HOT, "\xeb\x00"); /* jmp to the next instruction */
    if (traits & X86_IS_EVEX && !(CONTROL->xsave_states & XSAVE_AVX_512)) {
        writer_mark(writer);
        EMIT(HOT, "\x0f\x0b"); /* ud2 */
    } else if (traits & X86_IS_XSAVE && CONTROL->leaf_count) {
        copy_xsave(writer, item);
    } else if (traits & X86_RIP_RELATIVE) {
        copy_relative(writer, item);
    } else {
        if (traits & X86_MAY_FAULT)
            writer_mark(writer);
        emit_copy(HOT, item->bytes, item->is.length);
    }
}
