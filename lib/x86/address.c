/* Intel SDM vol. 2A, tables 2-2 and 2-3. tests/unit/decode_test.c compares this with Zydis. */
#include "lib/x86/address.h"

#include "lib/bytes.h"

/* Of a VEX prefix's last byte. EVEX has the first of them in its last byte but one. */
#define VEX_PREFIX  BITS(1, 0)
#define VEX_IS_WIDE BIT(2)

#define XMM_BYTES 16
#define YMM_BYTES 32

static void read_operand(struct x86_address *address, const struct x86_instruction *insn,
                         const uint8_t *modrm)
{
    unsigned mod = FIELD_GET(MODRM_MOD, *modrm), base = FIELD_GET(MODRM_RM, *modrm);
    const uint8_t *end = modrm + insn->operand_bytes;

    if (base == RM_SIB) {
        unsigned index = FIELD_GET(SIB_INDEX, modrm[1]) + (insn->rex & REX_X ? 8 : 0);

        if (index != RM_SIB) {
            address->index = index;
            address->shift = FIELD_GET(SIB_SCALE, modrm[1]);
        }
        base = FIELD_GET(SIB_BASE, modrm[1]);
    }

    bool has_base = mod != MOD_NO_DISP || base != RM_NO_BASE;

    if (has_base)
        address->base = base + (insn->rex & REX_B ? 8 : 0);
    if (mod == MOD_DISP8)
        address->displacement = (int64_t)(int8_t)end[-1];
    if (mod == MOD_DISP32 || !has_base)
        address->displacement = (int32_t)bytes_number(end - sizeof(int32_t), sizeof(int32_t));
}

struct x86_address x86_address(const struct x86_instruction *insn, const uint8_t *bytes,
                               uint64_t rip, enum x86_place place)
{
    struct x86_address address = { .base = X86_NO_REGISTER, .index = X86_NO_REGISTER };

    if (place == X86_AT_PUSH) {
        address.base = RSP;
        address.displacement = -(int64_t)sizeof(uint64_t);
        return address;
    }
    if (place >= X86_AT_RSP) {
        address.base = RSP + (place - X86_AT_RSP);
        return address;
    }

    address.segment = insn->segment;
    address.is_32 = insn->address_32;
    if (place == X86_AT_ABSOLUTE) {
        size_t size_bytes = insn->address_32 ? sizeof(uint32_t) : sizeof(uint64_t);

        address.displacement = (int64_t)bytes_number(bytes + insn->length - size_bytes, size_bytes);
    } else if (insn->traits & X86_RIP_RELATIVE) {
        address.displacement = (int64_t)(rip + insn->length + insn->displacement);
    } else {
        read_operand(&address, insn, bytes + insn->modrm_at);
    }
    return address;
}

enum vector_prefix x86_vector_prefix(const struct x86_instruction *insn, const uint8_t *bytes)
{
    if (insn->vex)
        return FIELD_GET(VEX_PREFIX, bytes[insn->modrm_at - (insn->traits & X86_IS_EVEX ? 3 : 2)]);
    if (insn->repeat)
        return insn->repeat == PREFIX_REP ? VECTOR_F3 : VECTOR_F2;
    return insn->operand_16 ? VECTOR_66 : VECTOR_NONE;
}

/* With no VEX prefix, all but these few must be aligned. */
/* clang-format off */
static bool takes_vector_0f(const struct x86_instruction *insn, enum vector_prefix prefix)
{
    switch (insn->opcode) {
    case 0x10 ... 0x11: return prefix <= VECTOR_66; /* MOVUPS and MOVUPD */
    case 0x6f: case 0x7f: return prefix == VECTOR_F3; /* MOVDQU */
    case 0xf0:          return prefix == VECTOR_F2; /* LDDQU */
    case 0x14 ... 0x15: case 0x51 ... 0x59: case 0x5b ... 0x5f: case 0x60 ... 0x6d: case 0x70:
    case 0x74 ... 0x76: case 0xc2: case 0xc6: case 0xd4 ... 0xd5: case 0xd8 ... 0xe0:
    case 0xe3 ... 0xe5: case 0xe8 ... 0xef: case 0xf4 ... 0xf6: case 0xf8 ... 0xfe:
                        return insn->vex && prefix <= VECTOR_66;
    default:            return false;
    }
}

static bool takes_vector_0f38(uint8_t opcode)
{
    switch (opcode) {
    case 0x00 ... 0x0f: case 0x16 ... 0x17: case 0x1c ... 0x1e: case 0x28 ... 0x29: case 0x2b:
    case 0x36 ... 0x40: case 0x45 ... 0x47: case 0xdc ... 0xdf:
                        return true;
    case 0x96 ... 0x9f: case 0xa6 ... 0xaf: case 0xb6 ... 0xbf: /* FMA, but for the scalar ones */
                        return opcode % 16 < 9 || opcode % 2 == 0;
    default:            return false;
    }
}

static unsigned wide_bytes_0f3a(const struct x86_instruction *insn, unsigned vector_bytes)
{
    switch (insn->opcode) {
    case 0x18 ... 0x19: case 0x38 ... 0x39: /* halves of a YMM register */
    case 0x60 ... 0x63: return XMM_BYTES;   /* PCMPISTRI and its kin */
    case 0x00 ... 0x09: case 0x0c ... 0x0f: case 0x40 ... 0x46: case 0x4a ... 0x4c:
                        return insn->vex ? vector_bytes : 1;
    default:            return 1;
    }
}
/* clang-format on */

unsigned x86_wide_bytes(const struct x86_instruction *insn, const uint8_t *bytes)
{
    if (insn->map == X86_MAP_ONE_BYTE || insn->flow != X86_FLOW_NEXT || !insn->modrm_at ||
        insn->traits & X86_IS_EVEX)
        return 1;

    bool is_ymm = insn->vex && bytes[insn->modrm_at - 2] & VEX_IS_WIDE;
    unsigned vector_bytes = is_ymm ? YMM_BYTES : XMM_BYTES;

    if (insn->map == X86_MAP_0F)
        return takes_vector_0f(insn, x86_vector_prefix(insn, bytes)) ? vector_bytes : 1;
    if (insn->map == X86_MAP_0F38)
        return insn->vex && takes_vector_0f38(insn->opcode) ? vector_bytes : 1;
    return wide_bytes_0f3a(insn, vector_bytes);
}
