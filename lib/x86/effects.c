/* Intel SDM vol. 2, appendix A. tests/unit/decode_test.c compares the accesses with Zydis's. */
#include "lib/x86/effects.h"

#include "lib/x86/address.h"

/* What an opcode does with the operands that its ModRM byte names: E is r/m, and G is reg. */
#define READS_E      BIT(0)
#define WRITES_E     BIT(1)
#define READS_G      BIT(2)
#define WRITES_G     BIT(3)
#define MERGES       BIT(4) /* it also reads its destination, or with VEX the third register */
#define VECTOR_E     BIT(5)
#define VECTOR_G     BIT(6)
#define READS_FLAGS  BIT(7)
#define WRITES_FLAGS BIT(8)
#define ZEROES       BIT(9) /* with the same register twice, its result depends on nothing */
#define KIND         BITS(15, 11)

#define IS(kind) FIELD_PREP(KIND, X86_KIND_##kind)

#define TO_E       (READS_G | WRITES_E)
#define TO_G       (READS_E | WRITES_G)
#define UPDATES_E  (READS_E | WRITES_E)
#define VECTORS    (VECTOR_E | VECTOR_G)
#define ALU        (IS(SIMPLE) | WRITES_FLAGS)
#define COMPARE    (ALU | READS_E | READS_G)
#define VECTOR_OP  (TO_G | MERGES | VECTORS)
#define VECTOR_GET (IS(MOVE) | TO_G | VECTORS)
#define VECTOR_PUT (IS(MOVE) | TO_E | VECTORS)

static unsigned use_of_arithmetic(uint8_t opcode, unsigned operation, unsigned use)
{
    bool uses_carry = operation == 2 || operation == 3, compares = operation == 7;
    bool zeroes = opcode < 0x40 && (operation == 5 || operation == 6);

    use |= ALU | (uses_carry ? READS_FLAGS : 0) | (zeroes ? ZEROES : 0);
    return compares ? use & ~(WRITES_E | WRITES_G) : use;
}

/* TEST, TEST, NOT, NEG, MUL, IMUL, DIV and IDIV. */
static unsigned use_of_group_3(const struct x86_instruction *insn, unsigned reg)
{
    if (reg < 4)
        return ALU | (reg < 2 ? READS_E : UPDATES_E);
    if (reg < 6)
        return IS(MULTIPLY) | READS_E | WRITES_FLAGS;
    return (insn->rex & REX_W ? IS(DIVIDE_64) : IS(DIVIDE_32)) | READS_E;
}

static unsigned use_of_x87(uint8_t opcode, uint8_t modrm)
{
    unsigned reg = FIELD_GET(MODRM_REG, modrm);

    if (opcode % 2 == 0)
        return READS_E | (reg >= 6 ? IS(FLOAT_DIVIDE) : IS(X87));
    if (opcode == 0xd9 && modrm >= 0xf0)
        return modrm == 0xfa ? IS(SQUARE_ROOT) : IS(MICROCODE);
    return IS(X87) | (reg == 0 || reg == 4 || reg == 5 ? READS_E : WRITES_E);
}

/* clang-format off */
static unsigned use_of_one_byte(const struct x86_instruction *insn, uint8_t modrm)
{
    uint8_t opcode = insn->opcode;
    unsigned reg = FIELD_GET(MODRM_REG, modrm);

    switch (opcode) {
    case 0x00 ... 0x3f:
        return use_of_arithmetic(opcode, opcode / 8,
                                 opcode & 2 ? TO_G | READS_G : TO_E | READS_E);
    case 0x80 ... 0x83: return use_of_arithmetic(opcode, reg, UPDATES_E);
    case 0x50 ... 0x5f:
    case 0x68: case 0x6a:
    case 0xa0 ... 0xa3:
    case 0xb0 ... 0xbf: return IS(MOVE);
    case 0x63:          return IS(SIMPLE) | TO_G;
    case 0x69: case 0x6b: return IS(MULTIPLY) | TO_G | WRITES_FLAGS;
    case 0x84 ... 0x85: return COMPARE;
    case 0x86 ... 0x87: return IS(SIMPLE) | TO_E | TO_G;
    case 0x88 ... 0x89: return IS(MOVE) | TO_E;
    case 0x8a ... 0x8b: return IS(MOVE) | TO_G;
    case 0x8c: case 0x8f:
    case 0xc6 ... 0xc7: return IS(MOVE) | WRITES_E;
    case 0x8d:          return IS(SIMPLE) | WRITES_G;
    case 0xc0 ... 0xc1:
    case 0xd0 ... 0xd3: return ALU | UPDATES_E;
    case 0xd8 ... 0xdf: return use_of_x87(opcode, modrm) | VECTORS;
    case 0xf6 ... 0xf7: return use_of_group_3(insn, reg);
    case 0xfe ... 0xff: return reg < 2 ? ALU | UPDATES_E : IS(MOVE) | READS_E;
    default:            return IS(SIMPLE) | READS_E;
    }
}

/* FXSAVE, FXRSTOR, LDMXCSR, STMXCSR, XSAVE, XRSTOR, XSAVEOPT and CLFLUSH; or a fence. */
static unsigned use_of_group_15(const struct x86_instruction *insn, uint8_t modrm)
{
    unsigned reg = FIELD_GET(MODRM_REG, modrm);

    if (FIELD_GET(MODRM_MOD, modrm) == MOD_REGISTER)
        return reg == 6 && !insn->repeat ? IS(LOCKED) : IS(SIMPLE);
    if (reg == 2 || reg == 3)
        return IS(LOCKED) | (reg == 2 ? READS_E : WRITES_E);
    if (reg == 7 || insn->operand_16)
        return IS(MICROCODE);
    return IS(MICROCODE) | (reg == 1 || reg == 5 ? READS_E : WRITES_E);
}

static unsigned use_of_0f(const struct x86_instruction *insn, const uint8_t *bytes)
{
    uint8_t modrm = bytes[insn->modrm_at];
    unsigned reg = FIELD_GET(MODRM_REG, modrm);

    switch (insn->opcode) {
    case 0x00 ... 0x01: return IS(MICROCODE);
    case 0x0d:
    case 0x18 ... 0x1f: return IS(MOVE);
    case 0x10: case 0x28: case 0x6f: case 0xf0:
                        return VECTOR_GET;
    case 0x11: case 0x13: case 0x17: case 0x29: case 0x2b: case 0x7f: case 0xd6: case 0xe7:
                        return VECTOR_PUT;
    case 0x2a:          return IS(FLOAT_ADD) | TO_G | MERGES | VECTOR_G;
    case 0x2c ... 0x2d: return IS(FLOAT_ADD) | TO_G | VECTOR_E;
    case 0x2e ... 0x2f: return IS(FLOAT_ADD) | READS_E | READS_G | VECTORS | WRITES_FLAGS;
    case 0x40 ... 0x4f: return IS(SIMPLE) | TO_G | READS_G | READS_FLAGS;
    case 0x50: case 0xc5: case 0xd7:
                        return IS(VECTOR) | TO_G | VECTOR_E;
    case 0x51:          return IS(SQUARE_ROOT) | TO_G | VECTORS;
    case 0x57: case 0xef: return IS(VECTOR) | VECTOR_OP | ZEROES;
    case 0x58: case 0x5c: case 0x7c: case 0x7d:
                        return IS(FLOAT_ADD) | VECTOR_OP;
    case 0x5a ... 0x5b:
    case 0xe6:          return IS(FLOAT_ADD) | TO_G | VECTORS;
    case 0x59: case 0xd5: case 0xe4: case 0xe5: case 0xf4: case 0xf5:
                        return IS(FLOAT_MULTIPLY) | VECTOR_OP;
    case 0x5e:          return IS(FLOAT_DIVIDE) | VECTOR_OP;
    case 0x6e:          return IS(VECTOR) | TO_G | VECTOR_G;
    case 0x70:          return IS(VECTOR) | TO_G | VECTORS;
    case 0x71 ... 0x73: return IS(VECTOR) | READS_E | VECTORS | (insn->vex ? 0 : WRITES_E);
    case 0x7e:          return x86_vector_prefix(insn, bytes) == VECTOR_F3
                                   ? VECTOR_GET : IS(VECTOR) | TO_E | VECTOR_G;
    case 0x90 ... 0x9f: return insn->vex && insn->opcode != 0x91
                                   ? VECTOR_GET : IS(SIMPLE) | WRITES_E | READS_FLAGS;
    case 0xa3:          return COMPARE;
    case 0xa4 ... 0xa5:
    case 0xab ... 0xad:
    case 0xb0 ... 0xb1:
    case 0xb3: case 0xbb: return ALU | TO_E | READS_E;
    case 0xae:          return use_of_group_15(insn, modrm);
    case 0xaf:          return IS(MULTIPLY) | TO_G | READS_G | WRITES_FLAGS;
    case 0xb6 ... 0xb7:
    case 0xbe ... 0xbf: return IS(MOVE) | TO_G;
    case 0xb8:
    case 0xbc ... 0xbd: return ALU | TO_G;
    case 0xba:          return ALU | (reg == 4 ? READS_E : UPDATES_E);
    case 0xc0 ... 0xc1: return ALU | TO_E | TO_G;
    case 0xc3:          return IS(MOVE) | TO_E;
    case 0xc4:          return IS(VECTOR) | TO_G | MERGES | VECTOR_G;
    case 0xc7:          return reg == 1 ? ALU | UPDATES_E : IS(MICROCODE) | WRITES_E;
    case 0xc8 ... 0xcf: return IS(SIMPLE);
    default:            return IS(VECTOR) | VECTOR_OP;
    }
}

static unsigned use_of_0f38(const struct x86_instruction *insn)
{
    switch (insn->opcode) {
    case 0x2e ... 0x2f:
    case 0x8e:          return IS(VECTOR) | TO_E | VECTORS;
    case 0x40:
    case 0xdb ... 0xdf: return IS(FLOAT_MULTIPLY) | VECTOR_OP;
    case 0x90 ... 0x93:
    case 0xa0 ... 0xa3:
    case 0xc6 ... 0xc7: return IS(GATHER);
    case 0x96 ... 0x9f:
    case 0xa6 ... 0xbf: return IS(FLOAT_MULTIPLY) | VECTOR_OP | READS_G;
    case 0xf0 ... 0xf1: /* CRC32, or else MOVBE */
        if (insn->repeat == PREFIX_REPNE)
            return IS(MULTIPLY) | TO_G | READS_G;
        return IS(MOVE) | (insn->opcode == 0xf0 ? TO_G : TO_E);
    case 0xf3:          return ALU | READS_E;
    case 0xf6:          return (insn->vex ? IS(MULTIPLY) : ALU | READS_G | READS_FLAGS) | TO_G;
    case 0xf2: case 0xf5: case 0xf7:
                        return IS(SIMPLE) | TO_G | MERGES;
    case 0x18 ... 0x1a:
    case 0x1c ... 0x25:
    case 0x30 ... 0x35:
    case 0x58 ... 0x5a:
    case 0x78 ... 0x79: return IS(VECTOR) | TO_G | VECTORS;
    default:            return IS(VECTOR) | VECTOR_OP;
    }
}

static unsigned use_of_0f3a(const struct x86_instruction *insn)
{
    switch (insn->opcode) {
    case 0x14 ... 0x17: return IS(VECTOR) | TO_E | VECTOR_G;
    case 0x19: case 0x1b: case 0x1d: case 0x39: case 0x3b:
                        return IS(VECTOR) | TO_E | VECTORS;
    case 0x20: case 0x22: return IS(VECTOR) | TO_G | MERGES | VECTOR_G;
    case 0x00 ... 0x01:
    case 0x04 ... 0x05:
    case 0x08 ... 0x0b: return IS(VECTOR) | TO_G | VECTORS;
    case 0x40 ... 0x44: return IS(FLOAT_MULTIPLY) | VECTOR_OP;
    case 0x60 ... 0x63: return IS(FLOAT_DIVIDE) | READS_E | READS_G | VECTORS;
    case 0xf0:          return IS(SIMPLE) | TO_G;
    default:            return IS(VECTOR) | VECTOR_OP;
    }
}
/* clang-format on */

static unsigned use_of(const struct x86_instruction *insn, const uint8_t *bytes)
{
    uint8_t modrm = bytes[insn->modrm_at];

    switch (insn->map) {
    case X86_MAP_ONE_BYTE:
        return use_of_one_byte(insn, modrm);
    case X86_MAP_0F:
        return use_of_0f(insn, bytes);
    case X86_MAP_0F38:
        return use_of_0f38(insn);
    case X86_MAP_0F3A:
        return use_of_0f3a(insn);
    default:
        return IS(VECTOR) | VECTOR_OP;
    }
}

static bool has_memory_operand(const struct x86_instruction *insn, const uint8_t *bytes)
{
    return insn->modrm_at && FIELD_GET(MODRM_MOD, bytes[insn->modrm_at]) != MOD_REGISTER;
}

static void add_load(struct x86_effects *effects, enum x86_place place)
{
    effects->accesses[effects->access_count++] = (struct x86_access){ place, .loads = true };
}

static void add_store(struct x86_effects *effects, enum x86_place place)
{
    effects->accesses[effects->access_count++] = (struct x86_access){ place, .stores = true };
}

static void add_string_accesses(struct x86_effects *effects, const struct x86_instruction *insn)
{
    enum {
        MOVS = 0xa4,
        CMPS = 0xa6,
        STOS = 0xaa,
        LODS = 0xac,
        SCAS = 0xae
    };
    uint8_t operation = insn->opcode & ~1;

    if (operation == CMPS || operation == SCAS)
        add_load(effects, X86_AT_RDI);
    if (operation == MOVS || operation == CMPS || operation == LODS)
        add_load(effects, X86_AT_RSI);
    if (operation == MOVS || operation == STOS)
        add_store(effects, X86_AT_RDI);
    if (!insn->repeat)
        return;
    effects->kind = X86_KIND_STRING;
    effects->counts_in_ecx = insn->address_32;
    if (insn->opcode == operation)
        effects->repeated_bytes = 1;
    else
        effects->repeated_bytes = insn->rex & REX_W ? 8 : insn->operand_16 ? 2 : 4;
}

/* The accesses of a one-byte opcode that its ModRM byte does not name. */
static void add_implicit_accesses(struct x86_effects *effects, const struct x86_instruction *insn,
                                  unsigned reg)
{
    /* clang-format off */
    switch (insn->opcode) {
    case 0x50 ... 0x57: case 0x68: case 0x6a: case 0x9c: case 0xc8: case 0xe8:
        add_store(effects, X86_AT_PUSH);
        break;
    case 0x58 ... 0x5f: case 0xc2: case 0xc3:
        add_load(effects, X86_AT_RSP);
        break;
    case 0xa0 ... 0xa1:
        add_load(effects, X86_AT_ABSOLUTE);
        break;
    case 0xa2 ... 0xa3:
        add_store(effects, X86_AT_ABSOLUTE);
        break;
    case 0xa4 ... 0xa7: case 0xaa ... 0xaf:
        add_string_accesses(effects, insn);
        break;
    case 0xc9:
        add_load(effects, X86_AT_RBP);
        break;
    case 0xff: /* 2 is CALL, 6 is PUSH */
        if (reg == 2 || reg == 6)
            add_store(effects, X86_AT_PUSH);
        break;
    default:
        break;
    }
    /* clang-format on */
}

static enum x86_kind kind_of(const struct x86_instruction *insn, const uint8_t *bytes, unsigned use)
{
    bool is_one_byte = insn->map == X86_MAP_ONE_BYTE;
    bool exchanges = is_one_byte && (insn->opcode & ~1) == 0x86 && has_memory_operand(insn, bytes);

    if (insn->flow >= X86_FLOW_SYSCALL)
        return X86_KIND_MICROCODE;
    if (insn->flow != X86_FLOW_NEXT)
        return insn->flow >= X86_FLOW_CALL ? X86_KIND_CALL : X86_KIND_BRANCH;
    if (insn->traits & X86_IS_NOP)
        return is_one_byte && insn->repeat ? X86_KIND_MICROCODE : X86_KIND_NOP; /* PAUSE */
    if (insn->traits & X86_IS_LOCKED || exchanges)
        return X86_KIND_LOCKED;
    return FIELD_GET(KIND, use);
}

struct x86_effects x86_effects(const struct x86_instruction *insn, const uint8_t *bytes)
{
    unsigned use = use_of(insn, bytes);
    struct x86_effects effects = { .kind = kind_of(insn, bytes, use) };

    if (insn->flow >= X86_FLOW_SYSCALL)
        return effects;

    /* POP to memory is the one instruction whose implicit access comes first. */
    bool pops = insn->map == X86_MAP_ONE_BYTE && insn->opcode == 0x8f;

    if (pops)
        add_load(&effects, X86_AT_RSP);
    if (use & UPDATES_E && has_memory_operand(insn, bytes))
        effects.accesses[effects.access_count++] =
            (struct x86_access){ X86_AT_OPERAND, use & READS_E, use & WRITES_E };
    if (insn->map == X86_MAP_ONE_BYTE)
        add_implicit_accesses(&effects, insn, FIELD_GET(MODRM_REG, bytes[insn->modrm_at]));
    return effects;
}

static uint64_t register_bit(unsigned field, bool is_extended, bool is_vector)
{
    return BIT(field + (is_extended ? 8 : 0) + (is_vector ? X86_FIRST_VECTOR : 0));
}

static uint64_t address_registers(const struct x86_instruction *insn, const uint8_t *bytes)
{
    struct x86_address address = x86_address(insn, bytes, 0, X86_AT_OPERAND);

    return (BIT(address.base) | BIT(address.index)) & ~BIT(X86_NO_REGISTER);
}

static void add_modrm_registers(struct x86_dataflow *flow, const struct x86_instruction *insn,
                                const uint8_t *bytes, unsigned use)
{
    uint8_t modrm = bytes[insn->modrm_at];
    uint64_t g = register_bit(FIELD_GET(MODRM_REG, modrm), insn->rex & REX_R, use & VECTOR_G);
    uint64_t e = register_bit(FIELD_GET(MODRM_RM, modrm), insn->rex & REX_B, use & VECTOR_E);

    if (has_memory_operand(insn, bytes)) {
        flow->address = address_registers(insn, bytes);
        e = 0;
    }

    uint64_t reads = (use & READS_E ? e : 0) | (use & READS_G ? g : 0);

    if (use & MERGES)
        reads |= insn->vex ? register_bit(insn->vvvv, false, use & VECTOR_G) : g;
    if (insn->traits & X86_IS_LEA)
        reads = flow->address;
    flow->reads |= use & ZEROES && reads == e ? 0 : reads;
    flow->writes |= (use & WRITES_E ? e : 0) | (use & WRITES_G ? g : 0);
}

/* The registers of a one-byte opcode that no ModRM byte names. */
static void add_implicit_registers(struct x86_dataflow *flow, const struct x86_instruction *insn,
                                   unsigned use)
{
    uint8_t opcode = insn->opcode;
    enum x86_kind kind = FIELD_GET(KIND, use);

    if (opcode < 0x40 && !insn->modrm_at) {
        flow->reads |= BIT(RAX);
        flow->writes |= use & WRITES_E ? BIT(RAX) : 0;
    } else if ((opcode >= 0xb8 && opcode <= 0xbf) || (opcode >= 0x58 && opcode <= 0x5f)) {
        flow->writes |= register_bit(opcode % 8, insn->rex & REX_B, false);
    } else if (opcode == 0x98 || opcode == 0x99) {
        flow->reads |= BIT(RAX);
        flow->writes |= opcode == 0x98 ? BIT(RAX) : BIT(RDX);
    } else if (opcode == 0xf7 && kind != X86_KIND_SIMPLE) {
        flow->reads |= BIT(RAX) | (kind == X86_KIND_MULTIPLY ? 0 : BIT(RDX));
        flow->writes |= BIT(RAX) | BIT(RDX);
    }
}

struct x86_dataflow x86_dataflow(const struct x86_instruction *insn, const uint8_t *bytes)
{
    unsigned use = use_of(insn, bytes);
    bool is_one_byte = insn->map == X86_MAP_ONE_BYTE;
    struct x86_dataflow flow = { 0 };

    /* The registers of the x87 are a stack, which this does not follow. */
    if (insn->flow != X86_FLOW_NEXT || insn->traits & X86_IS_NOP || (is_one_byte && use & VECTORS))
        return flow;
    flow.reads = use & READS_FLAGS ? BIT(X86_FLAGS) : 0;
    flow.writes = use & WRITES_FLAGS ? BIT(X86_FLAGS) : 0;
    if (insn->modrm_at)
        add_modrm_registers(&flow, insn, bytes, use);
    if (is_one_byte)
        add_implicit_registers(&flow, insn, use);
    return flow;
}

/* Whether x86_dataflow() knows each general register that it writes. */
/* clang-format off */
static bool has_known_writes(const struct x86_instruction *insn, unsigned reg)
{
    if (insn->map == X86_MAP_ONE_BYTE)
        switch (insn->opcode) {
        case 0x00 ... 0x3f: case 0x63: case 0x69: case 0x6b: case 0x80 ... 0x8b: case 0x8d:
        case 0x98 ... 0x99: case 0xa8 ... 0xa9: case 0xb8 ... 0xc1: case 0xc6 ... 0xc7:
        case 0xd0 ... 0xd3: case 0xfe:
            return true;
        case 0x50 ... 0x5f: case 0x68: case 0x6a:
            return !insn->operand_16;
        case 0xf6 ... 0xf7: case 0xff:
            return reg < 4;
        default:
            return false;
        }
    if (insn->map != X86_MAP_0F)
        return false;
    switch (insn->opcode) {
    case 0x10 ... 0x17: case 0x28 ... 0x2f: case 0x50 ... 0x76: case 0x7e ... 0x7f:
    case 0xd1 ... 0xf6: case 0xf8 ... 0xfe:
        return true;
    case 0x40 ... 0x4f: case 0x90 ... 0x9f: case 0xa3: case 0xaf: case 0xb6 ... 0xb8:
    case 0xbc ... 0xbf:
        return !insn->vex;
    default:
        return false;
    }
}
/* clang-format on */

uint16_t x86_changed_registers(const struct x86_instruction *insn, const uint8_t *bytes)
{
    if (insn->traits & X86_IS_NOP)
        return 0;
    if (insn->flow != X86_FLOW_NEXT ||
        !has_known_writes(insn, FIELD_GET(MODRM_REG, bytes[insn->modrm_at])))
        return UINT16_MAX;

    uint16_t written = x86_dataflow(insn, bytes).writes;
    bool may_write_byte = insn->map == X86_MAP_ONE_BYTE ? insn->opcode % 2 == 0 && insn->modrm_at
                                                        : insn->opcode / 16 == 9;

    /* As bytes with no REX prefix, the registers from RSP to RDI are parts of the first four. */
    return written | (may_write_byte ? (written & BITS(RDI, RSP)) >> RSP : 0);
}
