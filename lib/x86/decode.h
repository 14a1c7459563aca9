/* Decodes as much of an x86-64 instruction as it takes to move it or to single-step it. */
#pragma once

#include "lib/x86/encoding.h"

#define X86_DECODE_READ_BYTES 32 /* x86_decode() may look at this many, whatever the length */

/* Where execution goes on. Code compares these, so their order matters. */
enum x86_flow {
    X86_FLOW_NEXT,

    /* Near branches. The first four are direct. */
    X86_FLOW_CONDITIONAL,
    X86_FLOW_LOOP, /* LOOP and JRCXZ, which have only a short form */
    X86_FLOW_JUMP,
    X86_FLOW_CALL,
    X86_FLOW_INDIRECT_JUMP,
    X86_FLOW_INDIRECT_CALL,
    X86_FLOW_RETURN,

    /* Instructions whose effect depends on the machine, or changes how it runs. */
    X86_FLOW_SYSCALL,
    X86_FLOW_CPUID,
    X86_FLOW_XGETBV,
    X86_FLOW_RDPMC,
    X86_FLOW_POPF,
    X86_FLOW_RDTSC,
    X86_FLOW_RDTSCP,
    X86_FLOW_REPEATED, /* never from the decoder: for a caller that must stop after a REP, or the
                          like */
    X86_FLOW_OTHER,    /* rare, privileged or not known; the length is right only if it is valid */
};

/* The table that an opcode is from, as VEX and EVEX number them. */
enum x86_map {
    X86_MAP_ONE_BYTE,
    X86_MAP_0F,
    X86_MAP_0F38,
    X86_MAP_0F3A,
    X86_MAP_5 = 5, /* these two hold AVX512-FP16 */
    X86_MAP_6
};

/* Traits. With X86_FLOW_OTHER, only the first two are known. */
#define X86_IS_BRANCH       BIT(0) /* as the emulated PMU counts them */
#define X86_IS_CONDITIONAL  BIT(1)
#define X86_IS_NOP          BIT(2) /* or PAUSE, or ENDBR64 */
#define X86_IS_LEA          BIT(3)
#define X86_IS_XSAVE        BIT(4) /* or another that takes a mask of states in EDX:EAX */
#define X86_IS_EVEX         BIT(5)
#define X86_IS_CMPXCHG8B    BIT(6) /* or CMPXCHG16B */
#define X86_RIP_RELATIVE    BIT(7) /* its memory operand */
#define X86_KILLS_FLAGS     BIT(8) /* it sets all arithmetic flags, reads none, and cannot fault */
#define X86_COMPARES_MEMORY BIT(9) /* it reads memory, sets all those flags, and does no more */

/* These three may be set in vain, but are never missing. */
#define X86_MAY_USE_R11 BIT(10)
#define X86_MAY_STORE   BIT(11)
#define X86_MAY_FAULT   BIT(12)

#define X86_IS_LOCKED         BIT(13) /* it has the prefix */
#define X86_SETS_SEGMENT_BASE BIT(14) /* WRFSBASE or WRGSBASE */

struct x86_instruction {
    uint8_t length;
    uint8_t flow; /* enum x86_flow */
    uint16_t traits;
    uint8_t map; /* enum x86_map */
    uint8_t opcode;
    uint8_t modrm_at;      /* the offset of the ModRM byte, or 0 if it has none */
    uint8_t operand_bytes; /* ModRM, SIB and displacement */

    bool vex;        /* or EVEX */
    uint8_t rex;     /* REX_B to REX_W, also from a VEX or EVEX prefix */
    uint8_t vvvv;    /* the third register of those prefixes */
    uint8_t segment; /* PREFIX_FS, PREFIX_GS or 0 */
    uint8_t repeat;  /* the last PREFIX_REP or PREFIX_REPNE, or 0 */
    bool address_32, operand_16;

    /* From its end to a direct branch's target or a RIP-relative operand; or what RET pops. */
    int32_t displacement;
};

void x86_decode(struct x86_instruction *instruction, const uint8_t *bytes);
