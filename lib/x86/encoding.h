/* The fields of an x86-64 instruction. Intel SDM vol. 2A, chapter 2. */
#pragma once

#include "lib/base.h"

#define X86_LENGTH_MAX 15

/* In the order of their encodings. */
enum x86_register {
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
    X86_REGISTER_COUNT = 16
};

#define PREFIX_FS           0x64
#define PREFIX_GS           0x65
#define PREFIX_OPERAND_SIZE 0x66
#define PREFIX_ADDRESS_SIZE 0x67
#define PREFIX_LOCK         0xf0
#define PREFIX_REPNE        0xf2
#define PREFIX_REP          0xf3

#define REX   0x40
#define REX_B BIT(0)
#define REX_X BIT(1)
#define REX_R BIT(2)
#define REX_W BIT(3)

#define MODRM_MOD BITS(7, 6)
#define MODRM_REG BITS(5, 3)
#define MODRM_RM  BITS(2, 0)
#define SIB_SCALE BITS(7, 6)
#define SIB_INDEX BITS(5, 3)
#define SIB_BASE  BITS(2, 0)

#define MOD_NO_DISP  0
#define MOD_DISP8    1
#define MOD_DISP32   2
#define MOD_REGISTER 3

#define RM_SIB     4 /* a SIB byte follows; as its index, there is none */
#define RM_NO_BASE 5 /* with MOD_NO_DISP: RIP and 32 bits; as a SIB byte's base, 32 bits alone */
