/* Intel SDM vol. 2, chapter 2 and appendix A. tests/unit/decode_test.c compares it with Zydis. */
#include "lib/x86/decode.h"

/* What follows an opcode, and what is known of it. */
#define M     BIT(0) /* a ModRM byte */
#define I8    BIT(1)
#define I16   BIT(2)
#define IZ    BIT(3) /* 32 bits, or 16 with the operand-size prefix */
#define OPREG BIT(4) /* the opcode's low bits name a register */
#define ODD   BIT(5)
#define LOAD  BIT(6)  /* it does not write its memory operand */
#define SAFE  BIT(7)  /* it cannot fault without a memory operand */
#define FLAGS BIT(8)  /* it writes all arithmetic flags and reads none */
#define STORE BIT(9)  /* it writes memory that no ModRM byte names */
#define VEC   BIT(10) /* its register operands are no general registers */

#define TEST BIT(11) /* it writes nothing but flags */

#define ARITHMETIC(first, traits)                                                                  \
    [(first)...(first) + 1] = M | SAFE | (traits),                                                 \
                         [(first) + 2 ...(first) + 3] = M | SAFE | LOAD | (traits),                \
                         [(first) + 4] = I8 | SAFE | (traits),                                     \
                         [(first) + 5] = IZ | SAFE | (traits), [(first) + 6 ...(first) + 7] = ODD

/* clang-format off */
static const uint16_t one_byte[256] = {
    ARITHMETIC(0x00, FLAGS), ARITHMETIC(0x08, FLAGS), ARITHMETIC(0x10, 0), ARITHMETIC(0x18, 0),
    ARITHMETIC(0x20, FLAGS), ARITHMETIC(0x28, FLAGS), ARITHMETIC(0x30, FLAGS),
    ARITHMETIC(0x38, FLAGS | LOAD | TEST),
    [0x50 ... 0x57] = OPREG | STORE,    [0x58 ... 0x5f] = OPREG,
    [0x60 ... 0x62] = ODD,              [0x63] = M | SAFE | LOAD,
    [0x68] = IZ | STORE,                [0x69] = M | IZ | SAFE | LOAD,
    [0x6a] = I8 | STORE,                [0x6b] = M | I8 | SAFE | LOAD,
    [0x6c ... 0x6f] = ODD,              [0x70 ... 0x7f] = I8,
    [0x80] = M | I8 | SAFE,             [0x81] = M | IZ | SAFE,
    [0x82] = ODD,                       [0x83] = M | I8 | SAFE,
    [0x84 ... 0x85] = M | SAFE | LOAD | FLAGS | TEST,
    [0x86 ... 0x89] = M | SAFE,         [0x8a ... 0x8b] = M | SAFE | LOAD,
    [0x8c ... 0x8f] = M,                [0x90 ... 0x97] = OPREG | SAFE,
    [0x98 ... 0x99] = SAFE,             [0x9a] = ODD,
    [0x9c] = STORE,
    [0xa2 ... 0xa5] = STORE,            [0xa8] = I8 | SAFE | FLAGS,
    [0xa9] = IZ | SAFE | FLAGS,         [0xaa ... 0xab] = STORE,
    [0xb0 ... 0xb7] = OPREG | I8 | SAFE, [0xb8 ... 0xbf] = OPREG | IZ | SAFE,
    [0xc0 ... 0xc1] = M | I8 | SAFE,    [0xc2] = I16,
    [0xc6] = M | I8,                    [0xc7] = M | IZ,
    [0xc8] = I16 | I8 | STORE,          [0xca] = I16 | ODD,
    [0xcb ... 0xcc] = ODD,              [0xcd] = I8 | ODD,
    [0xce ... 0xcf] = ODD,              [0xd0 ... 0xd3] = M | SAFE,
    [0xd4 ... 0xd6] = ODD,              [0xd8 ... 0xdf] = M | VEC,
    [0xe0 ... 0xe3] = I8,               [0xe4 ... 0xe7] = I8 | ODD,
    [0xe8 ... 0xe9] = IZ,               [0xea] = ODD,
    [0xeb] = I8,                        [0xec ... 0xef] = ODD,
    [0xf1] = ODD,                       [0xf4] = ODD,
    [0xf6 ... 0xf7] = M,                [0xfa ... 0xfb] = ODD,
    [0xfe ... 0xff] = M,
};

/* After 0F, and map 1 of VEX and EVEX. */
static const uint16_t two_byte[256] = {
    [0x00 ... 0x01] = M | STORE,        [0x02 ... 0x03] = M,
    [0x04] = ODD,                       [0x06 ... 0x0c] = ODD,
    [0x0d] = M | LOAD,                  [0x0f] = M | I8 | VEC,
    [0x10] = M | VEC | LOAD,            [0x11 ... 0x17] = M | VEC,
    [0x18] = M | LOAD,                  [0x19 ... 0x1f] = M,
    [0x20 ... 0x27] = ODD,              [0x28] = M | VEC | LOAD,
    [0x29] = M | VEC,                   [0x2a] = M | LOAD,
    [0x2b] = M | VEC,                   [0x2c ... 0x2d] = M | LOAD,
    [0x2e ... 0x2f] = M | VEC | LOAD,   [0x30] = ODD,
    [0x32] = ODD,                       [0x34 ... 0x3f] = ODD,
    [0x40 ... 0x50] = M | LOAD,         [0x51 ... 0x6d] = M | VEC | LOAD,
    [0x6e] = M | LOAD,                  [0x6f] = M | VEC | LOAD,
    [0x70 ... 0x73] = M | I8 | VEC | LOAD, [0x74 ... 0x76] = M | VEC | LOAD,
    [0x78 ... 0x7b] = M,                [0x7c ... 0x7d] = M | VEC | LOAD,
    [0x7e] = M,                         [0x7f] = M | VEC,
    [0x80 ... 0x8f] = IZ,               [0x90 ... 0x9f] = M,
    [0xa0] = STORE,                     [0xa3] = M | LOAD,
    [0xa4] = M | I8,                    [0xa5] = M,
    [0xa6 ... 0xa7] = ODD,              [0xa8] = STORE,
    [0xaa] = ODD,                       [0xab] = M,
    [0xac] = M | I8,                    [0xad ... 0xae] = M,
    [0xaf] = M | SAFE | LOAD,           [0xb0 ... 0xb5] = M,
    [0xb6 ... 0xb7] = M | SAFE | LOAD,  [0xb8] = M | LOAD,
    [0xb9] = ODD,                       [0xba] = M | I8,
    [0xbb] = M,                         [0xbc ... 0xbf] = M | SAFE | LOAD,
    [0xc0 ... 0xc1] = M,                [0xc2] = M | I8 | VEC | LOAD,
    [0xc3] = M,                         [0xc4 ... 0xc5] = M | I8 | LOAD,
    [0xc6] = M | I8 | VEC | LOAD,       [0xc7] = M,
    [0xc8 ... 0xcf] = OPREG | SAFE,     [0xd0 ... 0xd5] = M | VEC | LOAD,
    [0xd6] = M | VEC,                   [0xd7] = M,
    [0xd8 ... 0xe6] = M | VEC | LOAD,   [0xe7] = M | VEC,
    [0xe8 ... 0xf6] = M | VEC | LOAD,   [0xf7] = M | VEC | STORE,
    [0xf8 ... 0xfe] = M | VEC | LOAD,   [0xff] = ODD,
};
/* clang-format on */

struct decoder {
    struct x86_instruction *out;
    const uint8_t *bytes;
    unsigned at;
    unsigned form;
    bool lock;
    unsigned reg;   /* ModRM's field, without REX.R */
    bool in_memory; /* ModRM names a memory operand */
};

static void read_prefixes(struct decoder *decoder)
{
    struct x86_instruction *out = decoder->out;

    for (; decoder->at < X86_LENGTH_MAX; decoder->at++) {
        uint8_t byte = decoder->bytes[decoder->at];

        switch (byte) {
        case 0x40 ... 0x4f:
            out->rex = byte & BITS(3, 0);
            continue;
        case PREFIX_FS ... PREFIX_GS:
            out->segment = byte;
            break;
        case PREFIX_OPERAND_SIZE:
            out->operand_16 = true;
            break;
        case PREFIX_ADDRESS_SIZE:
            out->address_32 = true;
            break;
        case PREFIX_LOCK:
            decoder->lock = true;
            break;
        case PREFIX_REPNE ... PREFIX_REP:
            out->repeat = byte;
            break;
        case 0x26:
        case 0x2e:
        case 0x36:
        case 0x3e:
            break;
        default:
            return;
        }
        out->rex = 0; /* it applies only directly before the opcode */
    }
}

/* C5, C4 or 62. R, X, B and vvvv are stored inverted. */
static void read_vex(struct decoder *decoder, uint8_t escape)
{
    struct x86_instruction *out = decoder->out;
    uint8_t first = decoder->bytes[decoder->at], second = decoder->bytes[decoder->at + 1];
    unsigned rxb = FIELD_GET(BITS(7, 5), ~first);

    out->vex = true;
    if (escape == 0xc5) {
        out->map = X86_MAP_0F;
        decoder->at += 1;
        out->rex = rxb & REX_R;
        out->vvvv = FIELD_GET(BITS(6, 3), ~first);
        return;
    }
    out->map = first & (escape == 0xc4 ? BITS(4, 0) : BITS(3, 0));
    decoder->at += escape == 0xc4 ? 2 : 3;
    out->rex = rxb | (second & BIT(7) ? REX_W : 0);
    out->vvvv = FIELD_GET(BITS(6, 3), ~second);
    out->traits |= escape == 0xc4 ? 0 : X86_IS_EVEX;
}

static unsigned form_of(const struct x86_instruction *out)
{
    uint8_t opcode = out->opcode;

    switch (out->map) {
    case X86_MAP_ONE_BYTE:
        return out->vex ? ODD : one_byte[opcode];
    case X86_MAP_0F:
        if (out->vex && !(two_byte[opcode] & M) && opcode != 0x77)
            return ODD;
        return two_byte[opcode] & (out->vex ? ~SAFE : UINT64_MAX);
    case X86_MAP_0F38:
        return M | (opcode < 0x7a || (opcode >= 0x83 && opcode < 0xd8) ? VEC : 0) |
               (opcode == 0xf8 ? STORE : 0);
    case X86_MAP_0F3A:
        return M | I8 | (opcode < 0x14 || (opcode > 0x22 && opcode < 0xf0) ? VEC : 0);
    case X86_MAP_5:
    case X86_MAP_6:
        return M;
    default:
        return ODD;
    }
}

static void read_opcode(struct decoder *decoder)
{
    struct x86_instruction *out = decoder->out;
    const uint8_t *bytes = decoder->bytes;
    uint8_t opcode = bytes[decoder->at++];

    if (opcode == 0x0f) {
        uint8_t next = bytes[decoder->at];

        out->map = next == 0x38 ? X86_MAP_0F38 : next == 0x3a ? X86_MAP_0F3A : X86_MAP_0F;
        decoder->at += out->map != X86_MAP_0F;
        opcode = bytes[decoder->at++];
    } else if (opcode == 0xc4 || opcode == 0xc5 || opcode == 0x62) {
        read_vex(decoder, opcode);
        opcode = bytes[decoder->at++];
    }
    out->opcode = opcode;
    decoder->form = form_of(out);
}

static int32_t signed_at(const uint8_t *bytes, unsigned size_bytes)
{
    int32_t value;

    __builtin_memcpy(&value, bytes, sizeof(value));
    return size_bytes == 1 ? (int8_t)value : value;
}

static bool is_r11(unsigned field, bool extended)
{
    return extended && field == R11 % 8;
}

static void read_operand(struct decoder *decoder)
{
    struct x86_instruction *out = decoder->out;
    uint8_t modrm = decoder->bytes[decoder->at];
    unsigned mod = FIELD_GET(MODRM_MOD, modrm), base = FIELD_GET(MODRM_RM, modrm);
    bool general = !(decoder->form & VEC);

    out->modrm_at = decoder->at++;
    decoder->reg = FIELD_GET(MODRM_REG, modrm);
    decoder->in_memory = mod != MOD_REGISTER;

    bool r11 = general && (is_r11(decoder->reg, out->rex & REX_R) || out->vvvv == R11);

    if (decoder->in_memory && base == RM_SIB) {
        uint8_t sib = decoder->bytes[decoder->at++];

        r11 |= is_r11(FIELD_GET(SIB_INDEX, sib), out->rex & REX_X);
        base = FIELD_GET(SIB_BASE, sib);
    } else if (mod == MOD_NO_DISP && base == RM_NO_BASE) {
        out->traits |= X86_RIP_RELATIVE;
        out->displacement = signed_at(decoder->bytes + decoder->at, sizeof(int32_t));
    }
    r11 |= (general || decoder->in_memory) && is_r11(base, out->rex & REX_B);
    out->traits |= r11 ? X86_MAY_USE_R11 : 0;
    if (mod == MOD_DISP8)
        decoder->at += sizeof(int8_t);
    else if (mod == MOD_DISP32 || (mod == MOD_NO_DISP && base == RM_NO_BASE))
        decoder->at += sizeof(int32_t);
    out->operand_bytes = decoder->at - out->modrm_at;
}

/* Opcodes whose meaning depends on more than the table knows. */
static void refine_one_byte(struct decoder *decoder)
{
    static const uint8_t group_5[8] = { [2] = X86_FLOW_INDIRECT_CALL,
                                        [3] = X86_FLOW_OTHER,
                                        [4] = X86_FLOW_INDIRECT_JUMP,
                                        [5] = X86_FLOW_OTHER };
    struct x86_instruction *out = decoder->out;
    unsigned reg = decoder->reg;

    switch (out->opcode) {
    case 0x70 ... 0x7f:
        out->flow = X86_FLOW_CONDITIONAL;
        break;
    case 0x80 ... 0x83: /* 2 and 3 are ADC and SBB, 7 is CMP */
        decoder->form |= (reg == 2 || reg == 3 ? 0 : FLAGS) | (reg == 7 ? LOAD | TEST : 0);
        break;
    case 0x8d:
        out->traits |= decoder->in_memory && !decoder->lock ? X86_IS_LEA : 0;
        break;
    case 0x8f: /* all but POP is AMD's XOP */
        decoder->form |= reg ? ODD : 0;
        break;
    case 0x90:
        out->traits |= out->rex & REX_B ? 0 : X86_IS_NOP;
        break;
    case 0x9d:
        out->flow = out->operand_16 ? X86_FLOW_OTHER : X86_FLOW_POPF;
        break;
    case 0xa0 ... 0xa3:
        decoder->at += out->address_32 ? 4 : 8;
        break;
    case 0xb8 ... 0xbf:
        decoder->at += out->rex & REX_W ? 4 : 0;
        break;
    case 0xc2 ... 0xc3:
        out->flow = X86_FLOW_RETURN;
        break;
    case 0xc6 ... 0xc7: /* XABORT and XBEGIN */
        decoder->form |= reg ? ODD : 0;
        break;
    case 0xca ... 0xcb:
        out->traits |= X86_IS_BRANCH;
        break;
    case 0xe0 ... 0xe3:
        out->flow = X86_FLOW_LOOP;
        break;
    case 0xe8:
        out->flow = X86_FLOW_CALL;
        break;
    case 0xe9:
    case 0xeb:
        out->flow = X86_FLOW_JUMP;
        break;
    case 0xf6 ... 0xf7: /* 0 and 1 are TEST, 3 is NEG */
        if (reg < 2)
            decoder->form |= (out->opcode == 0xf6 ? I8 : IZ) | SAFE | LOAD | FLAGS | TEST;
        decoder->form |= reg == 3 ? SAFE | FLAGS : 0;
        break;
    case 0xff: /* 6 is PUSH */
        out->flow = group_5[reg];
        out->traits |= out->flow ? X86_IS_BRANCH : 0;
        decoder->form |= reg == 6 ? STORE : 0;
        break;
    default:
        break;
    }
}

static void refine_two_byte(struct decoder *decoder)
{
    struct x86_instruction *out = decoder->out;
    uint8_t modrm = decoder->bytes[out->modrm_at];
    bool plain = !out->repeat && !out->operand_16;

    switch (out->opcode) {
    case 0x01:
        if (modrm == 0xd0 && plain)
            out->flow = X86_FLOW_XGETBV;
        if (modrm == 0xf9)
            out->flow = X86_FLOW_RDTSCP;
        break;
    case 0x05:
        out->flow = X86_FLOW_SYSCALL;
        break;
    case 0x1e: /* ENDBR64 */
        out->traits |= modrm == 0xfa ? X86_IS_NOP : 0;
        break;
    case 0x1f:
        out->traits |= X86_IS_NOP;
        break;
    case 0x31:
        out->flow = X86_FLOW_RDTSC;
        break;
    case 0x33:
        out->flow = X86_FLOW_RDPMC;
        break;
    case 0x78: /* AMD's EXTRQ and INSERTQ */
        decoder->form |= plain ? 0 : I16;
        break;
    case 0x80 ... 0x8f:
        out->flow = X86_FLOW_CONDITIONAL;
        break;
    case 0xa2:
        out->flow = X86_FLOW_CPUID;
        break;
    case 0xae: /* 2 and 3 are WRFSBASE and WRGSBASE; 4 to 6 are XSAVE, XRSTOR and XSAVEOPT */
        if (!decoder->in_memory && (decoder->reg == 2 || decoder->reg == 3))
            out->traits |= X86_SETS_SEGMENT_BASE;
        if (plain && decoder->in_memory && decoder->reg >= 4 && decoder->reg <= 6)
            out->traits |= X86_IS_XSAVE;
        break;
    case 0xc7: /* 1 is CMPXCHG8B or CMPXCHG16B, 4 is XSAVEC */
        out->traits |= decoder->reg == 1 ? X86_IS_CMPXCHG8B : 0;
        out->traits |= plain && decoder->in_memory && decoder->reg == 4 ? X86_IS_XSAVE : 0;
        break;
    default:
        break;
    }
}

static void read_immediate(struct decoder *decoder)
{
    struct x86_instruction *out = decoder->out;
    unsigned form = decoder->form;
    unsigned size_bytes = (form & I8 ? 1 : 0) + (form & I16 ? 2 : 0);
    const uint8_t *bytes = decoder->bytes + decoder->at;

    if (form & IZ)
        size_bytes += out->operand_16 ? 2 : 4;
    if (out->flow >= X86_FLOW_CONDITIONAL && out->flow <= X86_FLOW_CALL)
        out->displacement = signed_at(bytes, size_bytes);
    if (out->flow == X86_FLOW_RETURN && size_bytes)
        out->displacement = bytes[0] | bytes[1] << 8;
    decoder->at += size_bytes;
}

static bool is_near_branch(const struct x86_instruction *instruction)
{
    return instruction->flow >= X86_FLOW_CONDITIONAL && instruction->flow <= X86_FLOW_RETURN;
}

static void add_traits(const struct decoder *decoder)
{
    struct x86_instruction *out = decoder->out;
    unsigned form = decoder->form;
    bool accesses_memory = decoder->in_memory && !(out->traits & (X86_IS_LEA | X86_IS_NOP));
    bool is_safe = (form & SAFE || out->traits & X86_IS_LEA) && !accesses_memory && !decoder->lock;

    if (form & OPREG && is_r11(out->opcode % 8, out->rex & REX_B))
        out->traits |= X86_MAY_USE_R11;
    if (form & STORE || (accesses_memory && !(form & LOAD)))
        out->traits |= X86_MAY_STORE;
    if (!is_safe)
        out->traits |= X86_MAY_FAULT;
    if (is_safe && form & FLAGS)
        out->traits |= X86_KILLS_FLAGS;
    if (form & TEST && accesses_memory && !decoder->lock)
        out->traits |= X86_COMPARES_MEMORY;
    if (decoder->lock)
        out->traits |= X86_IS_LOCKED;
    if (is_near_branch(out))
        out->traits |= X86_IS_BRANCH;
    if (out->flow == X86_FLOW_CONDITIONAL || out->flow == X86_FLOW_LOOP)
        out->traits |= X86_IS_CONDITIONAL;
}

/* Whether only the CPU can say what the instruction does. */
static bool is_odd(const struct decoder *decoder)
{
    const struct x86_instruction *out = decoder->out;

    if (decoder->form & ODD || decoder->at > X86_LENGTH_MAX)
        return true;

    /* Intel and AMD disagree on what a branch does with a 16-bit operand. */
    if (is_near_branch(out) && out->operand_16)
        return true;

    /* LOCK makes these invalid, which a caller that stands in for them would miss. */
    return decoder->lock &&
           (out->flow != X86_FLOW_NEXT || out->traits & (X86_IS_NOP | X86_IS_XSAVE));
}

void x86_decode(struct x86_instruction *instruction, const uint8_t *bytes)
{
    struct decoder decoder = { .out = instruction, .bytes = bytes };

    *instruction = (struct x86_instruction){ 0 };
    read_prefixes(&decoder);
    read_opcode(&decoder);
    if (decoder.form & M)
        read_operand(&decoder);
    if (instruction->map == X86_MAP_ONE_BYTE && !instruction->vex)
        refine_one_byte(&decoder);
    else if (instruction->map == X86_MAP_0F && !instruction->vex)
        refine_two_byte(&decoder);
    instruction->operand_16 &= !(instruction->rex & REX_W);
    read_immediate(&decoder);
    instruction->length = MIN(decoder.at, X86_LENGTH_MAX);
    add_traits(&decoder);
    if (is_odd(&decoder)) {
        instruction->flow = X86_FLOW_OTHER;
        instruction->traits &= X86_IS_BRANCH | X86_IS_CONDITIONAL;
    }
}
