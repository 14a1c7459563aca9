/* Copies instructions into the cache, and rewrites those that would act differently there. */
#include "user/translator/writer.h"

#define MODRM_DISP8     FIELD_PREP(MODRM_MOD, 1)
#define SIB_NO_REGISTER 0x25
#define XSAVE_AVX_512   BITS(7, 5)

static unsigned reg_field(const struct scanned *item)
{
    return FIELD_GET(MODRM_REG, item->bytes[item->insn.modrm_at]);
}

/* Up to the ModRM byte, which gets another operand. */
static void copy_head(const struct scanned *item, uint8_t operand)
{
    emit_copy(CODE, item->bytes, item->insn.modrm_at);
    emit_byte(CODE, FIELD_PREP(MODRM_REG, reg_field(item)) | operand);
}

static void copy_immediate(const struct scanned *item)
{
    size_t start = item->insn.modrm_at + item->insn.operand_bytes;

    emit_copy(CODE, item->bytes + start, item->insn.length - start);
}

/* No instruction with a memory operand uses these unless it names them. The prefix can stay. */
static enum x86_register free_register(const struct scanned *item)
{
    enum x86_register reg = RDI;

    while (reg == reg_field(item) || reg == item->insn.vvvv % 8)
        reg--;
    return reg + (item->insn.rex & REX_B ? 8 : 0);
}

static void copy_through(struct writer *writer, const struct scanned *item, enum x86_register base)
{
    writer_add_recovery_point(writer);
    copy_head(item, MODRM_DISP8 | base % 8);
    emit_byte(CODE, 0);
    copy_immediate(item);
}

static void copy_relative(struct writer *writer, const struct scanned *item)
{
    const struct x86_instruction *insn = &item->insn;

    if (insn->traits & X86_IS_LEA && !insn->operand_16) {
        bool wide = insn->rex & REX_W && !insn->address_32;

        emit_constant(CODE, reg_field(item) + (insn->rex & REX_R ? 8 : 0),
                      wide ? item->target : (uint32_t)item->target);
    } else if (item->target <= INT32_MAX && !(insn->rex & REX_X) && insn->length < X86_LENGTH_MAX) {
        writer_add_recovery_point(writer);
        copy_head(item, RSP);
        emit_byte(CODE, SIB_NO_REGISTER);
        emit_number(CODE, item->target, sizeof(int32_t));
        copy_immediate(item);
    } else {
        enum x86_register base = free_register(item);

        writer_spill(writer, base);
        emit_constant(CODE, base, item->target);
        copy_through(writer, item, base);
        writer_restore(writer, base);
    }
}

void mangle_operand(struct writer *writer, const struct scanned *item, uint8_t opcode,
                    enum x86_register reg)
{
    const struct x86_instruction *insn = &item->insn;
    bool relative = insn->traits & X86_RIP_RELATIVE;

    if (relative)
        emit_constant(CODE, reg, item->target);
    writer_add_recovery_point(writer);
    if (insn->segment)
        emit_byte(CODE, insn->segment);
    if (insn->address_32)
        emit_byte(CODE, PREFIX_ADDRESS_SIZE);
    emit_byte(CODE, REX | REX_W | (relative ? 0 : insn->rex & (REX_X | REX_B)));
    emit_byte(CODE, opcode);
    emit_byte(CODE, FIELD_PREP(MODRM_REG, reg) |
                        (relative ? reg : item->bytes[insn->modrm_at] & ~MODRM_REG));
    if (!relative)
        emit_copy(CODE, item->bytes + insn->modrm_at + 1, insn->operand_bytes - 1);
}

/* The real CPU may have more states than the virtual CPUID says, and they would not fit. */
static void copy_xsave(struct writer *writer, const struct scanned *item)
{
    const struct x86_instruction *insn = &item->insn;

    writer_spill(writer, RSI);
    mangle_operand(writer, item, OPCODE_LEA, RSI);
    writer_spill(writer, RAX);
    writer_spill(writer, RDX);
    EMIT(CODE, "\x0f\xb6\xc0"); /* movzx eax, al */
    emit_on_word(CODE, OPCODE_LEA, RDX, context.xsave_masks);
    EMIT(CODE, "\x0f\xb6\x04\x02"); /* movzx eax, byte [rdx + rax] */
    emit_constant(CODE, RDX, 0);
    writer_add_recovery_point(writer);
    if (insn->segment)
        emit_byte(CODE, insn->segment);
    emit_byte(CODE, REX | (insn->rex & REX_W));
    emit_byte(CODE, 0x0f);
    emit_byte(CODE, insn->opcode);
    emit_byte(CODE, FIELD_PREP(MODRM_REG, reg_field(item)) | RSI);
    writer_restore(writer, RDX);
    writer_restore(writer, RAX);
    writer_restore(writer, RSI);
}

void mangle_instruction(struct writer *writer, const struct scanned *item)
{
    unsigned traits = item->insn.traits;

    if (traits & X86_IS_NOP)
        return;
    if (traits & X86_MAY_USE_R11)
        writer_use_r11_for_program(writer);

    /* QEMU 7.2 spoils the flags at these unless they start one of its blocks, as after a jump. */
    if (traits & X86_IS_CMPXCHG8B)
        EMIT(CODE, "\xeb\x00"); /* jmp to the next instruction */
    if (traits & X86_IS_EVEX && !(CONTROL->xsave_states & XSAVE_AVX_512)) {
        writer_add_recovery_point(writer);
        EMIT(CODE, "\x0f\x0b"); /* ud2 */
    } else if (traits & X86_IS_XSAVE && CONTROL->leaf_count) {
        copy_xsave(writer, item);
    } else if (traits & X86_RIP_RELATIVE) {
        copy_relative(writer, item);
    } else {
        if (traits & X86_MAY_FAULT)
            writer_add_recovery_point(writer);
        emit_copy(CODE, item->bytes, item->insn.length);
    }
}
