/* A partial x86 decoder. Opcodes are those of the Intel SDM, vol. 2, appendix A. */
#include "emu/insn.h"

#define MODRM_MOD    BITS(7, 6)
#define MODRM_REG    BITS(5, 3)
#define MODRM_RM     BITS(2, 0)
#define MOD_NO_DISP  0
#define MOD_DISP8    1
#define MOD_REGISTER 3
#define RM_SIB       4
#define RM_NO_BASE   5
#define SIB_SCALE    BITS(7, 6)
#define SIB_INDEX    BITS(5, 3)
#define SIB_BASE     BITS(2, 0)
#define SIB_NO_INDEX 4
#define REX_B        BIT(0)
#define REX_X        BIT(1)
#define REX_REGISTER 8
#define TWO_BYTE     0x0F
#define MODRM_VMRUN  0xD8

struct reader {
    const struct insn *insn;
    unsigned at;
    uint8_t rex;
    bool rep, fs, gs, address32;
};

static uint8_t next_byte(struct reader *reader)
{
    return reader->at < reader->insn->size_bytes ? reader->insn->bytes[reader->at++] : 0;
}

/* Reads the prefixes and the opcode; a two-byte opcode comes back as 0x0Fxx. */
static unsigned read_opcode(struct reader *reader)
{
    for (;;) {
        uint8_t byte = next_byte(reader);

        switch (byte) {
        case 0x40 ... 0x4F: /* outside 64-bit mode inc or dec, which no byte follows */
            reader->rex = byte;
            continue;
        case 0xF2:
        case 0xF3:
            reader->rep = true;
            break;
        case 0x64:
        case 0x65:
            reader->fs = byte == 0x64;
            reader->gs = byte == 0x65;
            break;
        case 0x67:
            reader->address32 = true;
            break;
        case 0x26: /* es, cs, ss, ds, operand size, lock */
        case 0x2E:
        case 0x36:
        case 0x3E:
        case 0x66:
        case 0xF0:
            break;
        case TWO_BYTE:
            return TWO_BYTE << 8 | next_byte(reader);
        default:
            return byte;
        }
        reader->rex = 0; /* it applies only directly before the opcode */
    }
}

enum insn_kind insn_classify(const struct insn *insn)
{
    static const enum insn_kind group5[8] = {
        [2] = INSN_INDIRECT_CALL, INSN_FAR_BRANCH, INSN_INDIRECT_JUMP, INSN_FAR_BRANCH
    };
    struct reader reader = { .insn = insn };
    unsigned opcode = read_opcode(&reader);
    uint8_t modrm = next_byte(&reader);

    switch (opcode) {
    case 0x70 ... 0x7F:
    case 0xE0 ... 0xE3: /* loop, jrcxz */
    case 0x0F80 ... 0x0F8F:
        return INSN_CONDITIONAL;
    case 0xE9:
    case 0xEB:
        return INSN_JUMP;
    case 0xE8:
        return INSN_CALL;
    case 0xC2 ... 0xC3:
        return INSN_RETURN;
    case 0x9A:
    case 0xCA ... 0xCB:
    case 0xEA:
        return INSN_FAR_BRANCH;
    case 0xFF:
        return group5[FIELD_GET(MODRM_REG, modrm)];
    case 0x0F05:
    case 0x0F34: /* sysenter */
        return INSN_SYSCALL;
    case 0x0F07:
    case 0x0F35: /* sysexit */
    case 0x0FAA: /* rsm */
        return INSN_SYSRET;
    case 0xCF:
        return INSN_IRET;
    case 0xCC ... 0xCD:
        return INSN_INT;
    case 0x6C ... 0x6F: /* ins, outs */
    case 0xA4 ... 0xA7: /* movs, cmps */
    case 0xAA ... 0xAF: /* stos, lods, scas */
        return reader.rep ? INSN_REP : INSN_PLAIN;
    case 0x0FA2:
        return INSN_CPUID;
    case 0x0F32:
        return INSN_RDMSR;
    case 0x0F30:
        return INSN_WRMSR;
    case 0x0F33:
        return INSN_RDPMC;
    case 0x90: /* with REX.B it exchanges two registers */
        return reader.rep && !(reader.rex & REX_B) ? INSN_PAUSE : INSN_PLAIN;
    case 0x0F01:
        return modrm == MODRM_VMRUN ? INSN_VMRUN : INSN_PLAIN;
    case 0x0F08 ... 0x0F09: /* invd too */
        return INSN_WBINVD;
    case 0x0FAE: /* with a register operand, /7 is sfence */
        return FIELD_GET(MODRM_REG, modrm) == 7 && FIELD_GET(MODRM_MOD, modrm) != MOD_REGISTER
                   ? INSN_CLFLUSH
                   : INSN_PLAIN;
    case 0x0FC7:
        return FIELD_GET(MODRM_REG, modrm) == 1 ? INSN_CMPXCHG_PAIR : INSN_PLAIN;
    case 0xF4:
        return INSN_HLT;
    default:
        return INSN_PLAIN;
    }
}

static int32_t read_disp32(struct reader *reader)
{
    uint32_t value = 0;

    for (unsigned i = 0; i < sizeof value; i++)
        value |= (uint32_t)next_byte(reader) << 8 * i;
    return value;
}

uint64_t insn_flushed_vaddr(const struct insn *insn, const struct insn_registers *registers)
{
    struct reader reader = { .insn = insn };
    uint64_t vaddr = 0;

    read_opcode(&reader);
    uint8_t modrm = next_byte(&reader);
    unsigned mod = FIELD_GET(MODRM_MOD, modrm), base = FIELD_GET(MODRM_RM, modrm);

    if (base == RM_SIB) {
        uint8_t sib = next_byte(&reader);
        unsigned index = FIELD_GET(SIB_INDEX, sib) + (reader.rex & REX_X ? REX_REGISTER : 0);

        if (index != SIB_NO_INDEX)
            vaddr = registers->general[index] << FIELD_GET(SIB_SCALE, sib);
        base = FIELD_GET(SIB_BASE, sib);
    } else if (mod == MOD_NO_DISP && base == RM_NO_BASE) {
        vaddr = insn->vaddr + insn->size_bytes;
    }
    if (mod != MOD_NO_DISP || base != RM_NO_BASE)
        vaddr += registers->general[base + (reader.rex & REX_B ? REX_REGISTER : 0)];
    /* The displacement is whatever remains. */
    vaddr += mod == MOD_DISP8 ? (int8_t)next_byte(&reader) : read_disp32(&reader);
    if (reader.address32)
        vaddr = (uint32_t)vaddr;
    return vaddr + (reader.fs ? registers->fs_base : reader.gs ? registers->gs_base : 0);
}
