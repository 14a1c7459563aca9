/* The x86 decoder against Zydis: on the system's libraries, and on random bytes. */
#include "lib/x86/decode.h"

#include <Zydis/Zydis.h>
#include <elf.h>
#include <glib.h>
#include <stdio.h>

#include "lib/x86/address.h"
#include "tests/unit/test.h"

#define ARITHMETIC_FLAGS 0x8d5
#define RANDOM_TRIES     150000

struct reference {
    ZydisDecodedInstruction is;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool ask_zydis(struct reference *reference, const uint8_t *bytes)
{
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, X86_LENGTH_MAX, &reference->is,
                                               reference->operands)) &&
           reference->is.meta.isa_ext != ZYDIS_ISA_EXT_KNC &&
           reference->is.meta.isa_ext != ZYDIS_ISA_EXT_KNCE &&
           reference->is.meta.isa_ext != ZYDIS_ISA_EXT_KNCV;
}

static bool is_r11(ZydisRegister reg)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) == ZYDIS_REGISTER_R11;
}

/* The traits that follow from its operands. */
static unsigned traits_of(const struct reference *reference, int64_t *distance)
{
    unsigned traits = 0;

    for (size_t i = 0; i < reference->is.operand_count; i++) {
        const ZydisDecodedOperand *operand = &reference->operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && is_r11(operand->reg.value))
            traits |= X86_MAY_USE_R11;
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operand->reg.value == ZYDIS_REGISTER_RIP)
            traits |= X86_IS_BRANCH;
        if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative)
            *distance = operand->imm.value.s;
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;
        traits |= is_r11(operand->mem.base) || is_r11(operand->mem.index) ? X86_MAY_USE_R11 : 0;
        traits |= operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN ? 0 : X86_MAY_FAULT;
        traits |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? X86_MAY_STORE : 0;
        if (operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP) {
            traits |= X86_RIP_RELATIVE;
            *distance = operand->mem.disp.value;
        }
    }
    return traits;
}

static bool resets_flags(const ZydisAccessedFlags *flags)
{
    return !flags->tested && ((flags->modified | flags->set_0 | flags->set_1 | flags->undefined) &
                              ARITHMETIC_FLAGS) == ARITHMETIC_FLAGS;
}

static const char *find_fault(const struct x86_instruction *own, const struct reference *reference)
{
    const ZydisDecodedInstruction *is = &reference->is;
    int64_t distance = own->displacement;
    unsigned traits = traits_of(reference, &distance);
    bool idle = is->mnemonic == ZYDIS_MNEMONIC_NOP || is->mnemonic == ZYDIS_MNEMONIC_PAUSE ||
                is->mnemonic == ZYDIS_MNEMONIC_ENDBR64;

    if (own->flow == X86_FLOW_OTHER)
        return NULL;
    if (own->length != is->length)
        return "length";
    if (own->traits & X86_IS_NOP)
        return idle ? NULL : "idleness";
    if ((own->traits ^ traits) & X86_RIP_RELATIVE && !idle)
        return "relative operand";
    if (own->displacement != distance)
        return "distance";
    if (own->flow == X86_FLOW_SYSCALL)
        return is->mnemonic == ZYDIS_MNEMONIC_SYSCALL ? NULL : "system call";
    if ((own->traits ^ traits) & X86_IS_BRANCH && !(is->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) &&
        is->opcode != 0x01)
        return "branch";
    if (!(own->traits & X86_IS_CONDITIONAL) == (is->meta.category == ZYDIS_CATEGORY_COND_BR) &&
        is->opcode != 0x01)
        return "condition";
    if (own->flow == X86_FLOW_NEXT && traits & ~own->traits & (X86_MAY_STORE | X86_MAY_FAULT))
        return "memory";
    if (traits & ~own->traits & X86_MAY_USE_R11)
        return "R11";
    if (own->traits & X86_COMPARES_MEMORY && is->mnemonic != ZYDIS_MNEMONIC_CMP &&
        is->mnemonic != ZYDIS_MNEMONIC_TEST)
        return "comparison";
    return own->traits & X86_KILLS_FLAGS && !resets_flags(is->cpu_flags) ? "flags" : NULL;
}

/* Those that the model leaves out, or counts as a single access though they read and write. */
static bool has_simplified_accesses(const struct reference *reference)
{
    /* The model does not know these rare ones. Most are only data that lies among a library's code.
     */
    static const ZydisMnemonic unknown[] = { ZYDIS_MNEMONIC_XLAT,    ZYDIS_MNEMONIC_MASKMOVDQU,
                                             ZYDIS_MNEMONIC_CLFLUSH, ZYDIS_MNEMONIC_SLDT,
                                             ZYDIS_MNEMONIC_SGDT,    ZYDIS_MNEMONIC_STR,
                                             ZYDIS_MNEMONIC_VMREAD,  ZYDIS_MNEMONIC_VPMOVDW };
    const ZydisDecodedOperand *first = reference->operands;

    for (size_t i = 0; i < G_N_ELEMENTS(unknown); i++)
        if (reference->is.mnemonic == unknown[i])
            return true;
    if (first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
        ZydisRegisterGetClass(first->reg.value) == ZYDIS_REGCLASS_SEGMENT)
        return true;
    switch (reference->is.meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_XSAVE:
    case ZYDIS_CATEGORY_AVX2GATHER:
        return true;
    default:
        return false;
    }
}

static bool has_right_accesses(const struct x86_instruction *own, const uint8_t *bytes,
                               const struct reference *reference)
{
    struct x86_effects effects = x86_effects(own, bytes);
    unsigned loads = 0, stores = 0;

    if (own->flow >= X86_FLOW_SYSCALL || has_simplified_accesses(reference))
        return true;
    for (size_t i = 0; i < reference->is.operand_count; i++) {
        const ZydisDecodedOperand *operand = &reference->operands[i];

        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.type != ZYDIS_MEMOP_TYPE_MEM)
            continue;
        loads += !!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ);
        stores += !!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
    }
    return loads == x86_load_count(&effects) && stores == x86_store_count(&effects);
}

static enum x86_register number_of(ZydisRegister reg)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

    return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 ? ZydisRegisterGetId(whole)
                                                                : X86_NO_REGISTER;
}

static bool has_right_changes(const struct x86_instruction *own, const uint8_t *bytes,
                              const struct reference *reference)
{
    bool moves_stack = reference->is.mnemonic == ZYDIS_MNEMONIC_PUSH ||
                       reference->is.mnemonic == ZYDIS_MNEMONIC_POP;
    uint32_t written = 0;

    for (size_t i = 0; i < reference->is.operand_count; i++) {
        const ZydisDecodedOperand *operand = &reference->operands[i];

        if (moves_stack && reference->is.operand_width == 64 &&
            operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
            continue;
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            written |= BIT(number_of(operand->reg.value));
    }
    return !(written & UINT16_MAX & ~x86_changed_registers(own, bytes));
}

/* The operand that the ModRM byte names, if it is one that the model follows. */
static const ZydisDecodedOperand *find_memory_operand(const struct x86_instruction *own,
                                                      const struct reference *reference)
{
    if (!own->modrm_at || own->flow >= X86_FLOW_SYSCALL || own->traits & X86_IS_EVEX)
        return NULL;
    for (size_t i = 0; i < reference->is.operand_count; i++) {
        const ZydisDecodedOperand *operand = &reference->operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            operand->mem.type == ZYDIS_MEMOP_TYPE_MEM &&
            operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM)
            return operand;
    }
    return NULL;
}

static bool has_right_address(const struct x86_instruction *own, const uint8_t *bytes,
                              const ZydisDecodedOperand *operand)
{
    const uint64_t rip = 0x400000;
    struct x86_address address = x86_address(own, bytes, rip, X86_AT_OPERAND);
    bool is_relative =
        operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP;

    /* Zydis 4.0 finds R13D where a SIB byte has no base. The CPU ignores REX.B there. */
    if (operand->mem.base == ZYDIS_REGISTER_R13D &&
        FIELD_GET(MODRM_MOD, bytes[own->modrm_at]) == MOD_NO_DISP)
        return address.base == X86_NO_REGISTER;
    return address.base == number_of(operand->mem.base) &&
           address.index == number_of(operand->mem.index) &&
           (address.index == X86_NO_REGISTER || 1 << address.shift == operand->mem.scale) &&
           (address.segment == PREFIX_FS) == (operand->mem.segment == ZYDIS_REGISTER_FS) &&
           (address.segment == PREFIX_GS) == (operand->mem.segment == ZYDIS_REGISTER_GS) &&
           address.displacement ==
               operand->mem.disp.value + (is_relative ? (int64_t)rip + own->length : 0);
}

static const char *find_fault_of_model(const struct x86_instruction *own, const uint8_t *bytes,
                                       const struct reference *reference)
{
    const ZydisDecodedOperand *operand = find_memory_operand(own, reference);
    unsigned wide_bytes = x86_wide_bytes(own, bytes);

    if (!has_right_changes(own, bytes, reference))
        return "changed registers";
    if (operand && !has_right_address(own, bytes, operand))
        return "address";
    return operand && wide_bytes != 1 && wide_bytes != operand->size / 8 ? "size" : NULL;
}

/* Random bytes are mostly instructions that no compiler emits, whose accesses are not checked. */
static size_t compare(const uint8_t *bytes, bool checks_accesses, size_t *odd_count)
{
    struct reference reference;
    struct x86_instruction own;

    x86_decode(&own, bytes);
    if (!ask_zydis(&reference, bytes))
        return 1;

    const char *fault = find_fault(&own, &reference);

    if (!fault)
        fault = find_fault_of_model(&own, bytes, &reference);
    if (!fault && checks_accesses && !has_right_accesses(&own, bytes, &reference))
        fault = "loads or stores";
    for (size_t i = 0; fault && i < reference.is.length; i++)
        printf("%02x ", bytes[i]);
    if (fault)
        fail_msg("%s: wrong %s", ZydisMnemonicGetString(reference.is.mnemonic), fault);
    *odd_count += own.flow == X86_FLOW_OTHER;
    return reference.is.length;
}

static size_t compare_file(const char *path, size_t *odd_count)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    const uint8_t *bytes = file ? (const uint8_t *)g_mapped_file_get_contents(file) : NULL;
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)bytes;
    size_t count = 0;

    if (!bytes || g_mapped_file_get_length(file) < sizeof(*header) ||
        memcmp(bytes, ELFMAG, SELFMAG) != 0 || header->e_machine != EM_X86_64)
        return 0;
    for (size_t i = 0; i < header->e_phnum; i++) {
        const Elf64_Phdr *part = (const Elf64_Phdr *)(bytes + header->e_phoff) + i;

        for (size_t at = 0; part->p_flags & PF_X && at + X86_DECODE_READ_BYTES < part->p_filesz;
             count++)
            at += compare(bytes + part->p_offset + at, true, odd_count);
    }
    return count;
}

/* DECODE_FILES names others, with colons between. */
TEST(every_instruction_of_the_c_library_agrees)
{
    const char *given = g_getenv("DECODE_FILES");
    g_auto(GStrv) paths = g_strsplit(given ? given : "/lib/x86_64-linux-gnu/libc.so.6", ":", -1);
    size_t count = 0, odd_count = 0;

    for (char **path = paths; *path; path++)
        count += compare_file(*path, &odd_count);
    printf("%zu instructions, of which %zu are left to the CPU\n", count, odd_count);
    assert_true(count > 100000);
    assert_true(given || odd_count < count / 1000);
}

TEST(random_bytes_agree)
{
    static const char *const starts[] = {
        "",         "\x0f",     "\x4d\x0f", "\x66\x4d\x0f",     "\xf2\x4f\x0f",     "\xf3\x4d\x0f",
        "\x4f",     "\x66\x41", "\x67",     "\x66\x4d\x0f\x38", "\x66\x4d\x0f\x3a", "\xc5",
        "\xc4\x41", "\xc4\x42", "\xc4\x03", "\x62\x51",         "\x62\x52",         "\x62\x13",
        "\x62\x55", "\xf0",
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t odd_count = 0, tries = RANDOM_TRIES * (g_getenv("DECODE_FILES") ? 300 : 1);

    for (size_t i = 0; i < tries; i++) {
        const char *start = starts[i % ARRAY_LEN(starts)];
        uint32_t words[X86_DECODE_READ_BYTES / sizeof(uint32_t)];

        for (size_t word = 0; word < ARRAY_LEN(words); word++)
            words[word] = g_rand_int(random);
        memcpy(words, start, strlen(start));
        compare((const uint8_t *)words, false, &odd_count);
    }
}

TEST(vectors_that_need_no_alignment_are_wide)
{
    static const struct {
        uint8_t bytes[X86_DECODE_READ_BYTES];
        unsigned size_bytes;
    } cases[] = {
        { "\x0f\x10\x06", 16 },             /* movups xmm0, [rsi] */
        { "\xf3\x0f\x7f\x07", 16 },         /* movdqu [rdi], xmm0 */
        { "\xc5\xfe\x6f\x06", 32 },         /* vmovdqu ymm0, [rsi] */
        { "\xc5\xfd\x74\x0f", 32 },         /* vpcmpeqb ymm1, ymm0, [rdi] */
        { "\xc4\xe2\x75\xb8\x06", 32 },     /* vfmadd231ps ymm0, ymm1, [rsi] */
        { "\x66\x0f\x3a\x63\x06\x1a", 16 }, /* pcmpistri xmm0, [rsi], 0x1a */
        { "\xf2\x0f\x10\x06", 1 },          /* movsd xmm0, [rsi] */
        { "\x48\x8b\x06", 1 },              /* mov rax, [rsi] */
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct x86_instruction insn;

        x86_decode(&insn, cases[i].bytes);
        assert_int_equal(x86_wide_bytes(&insn, cases[i].bytes), cases[i].size_bytes);
    }
}
