/* Decodes as much of an x86-64 instruction as it takes to move it. */
#pragma once

#include "lib/base.h"

#define DECODE_LENGTH_MAX 15
#define DECODE_READ_BYTES 32 /* decode() may look at this many, whatever the length */

/* In the order of their encodings. */
enum reg {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R10 = 10,
    R11,
    REGISTER_COUNT = 16
};

enum flow {
    FLOW_NEXT,
    FLOW_CONDITIONAL,
    FLOW_LOOP, /* LOOP and JRCXZ, which have only a short form */
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_INDIRECT_JUMP,
    FLOW_INDIRECT_CALL,
    FLOW_RETURN,

    /* These are never copied. */
    FLOW_SYSCALL,
    FLOW_CPUID,
    FLOW_XGETBV,
    FLOW_RDPMC,
    FLOW_POPF,
    FLOW_RDTSC, /* scan.c gives these two, if the program is not to see the real TSC */
    FLOW_RDTSCP,
    FLOW_ODD, /* rare, privileged or not known; the length is right only if it can retire */
};

#define TRAIT_BRANCH      BIT(0) /* as the emulated PMU counts them */
#define TRAIT_CONDITIONAL BIT(1)
#define TRAIT_RELATIVE    BIT(2) /* its memory operand is relative to RIP */
#define TRAIT_RESETS      BIT(3) /* it writes all arithmetic flags, reads none, and cannot fault */
#define TRAIT_IDLE        BIT(4) /* it does nothing */
#define TRAIT_LEA         BIT(5)
#define TRAIT_XSAVE       BIT(6) /* or another that takes a mask of states in EDX:EAX */
#define TRAIT_EVEX        BIT(7)
#define TRAIT_COMPARES                                                                             \
    BIT(8) /* it reads memory, and writes all arithmetic flags and nothing else */
#define TRAIT_SWAPS_PAIR BIT(12) /* CMPXCHG8B and CMPXCHG16B */
#define TRAIT_READS_TSC  BIT(13)

/* These three may be set in vain, but are never missing. */
#define TRAIT_R11    BIT(11)
#define TRAIT_STORES BIT(9)
#define TRAIT_FAULTS BIT(10)

#define REX_B BIT(0)
#define REX_X BIT(1)
#define REX_R BIT(2)
#define REX_W BIT(3)

#define MODRM_MOD BITS(7, 6)
#define MODRM_REG BITS(5, 3)
#define MODRM_RM  BITS(2, 0)

#define PREFIX_ADDRESS_SIZE 0x67

struct instruction {
    uint8_t length;
    uint8_t flow;
    uint16_t traits;
    uint8_t opcode;
    uint8_t rex;     /* REX_*, also from a VEX or EVEX prefix */
    uint8_t vvvv;    /* their third register */
    uint8_t segment; /* the prefix for FS or GS, or 0 */
    bool short_address, short_operand;
    uint8_t modrm_at;      /* 0: it has none */
    uint8_t operand_bytes; /* ModRM, SIB and displacement */
    int32_t distance; /* from its end to a direct branch's target or a relative operand; or what RET
                         pops */
};

void decode(struct instruction *instruction, const uint8_t *bytes);
