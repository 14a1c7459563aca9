/* Tells x86 instructions apart, as far as a PMU cares. The caller knows where each one ends. */
#pragma once

#include "lib/base.h"

#define INSN_MAX_BYTES 15

enum insn_kind {
    INSN_PLAIN,
    /* Branches. */
    INSN_CONDITIONAL,
    INSN_JUMP,
    INSN_INDIRECT_JUMP,
    INSN_CALL,
    INSN_INDIRECT_CALL,
    INSN_RETURN,
    INSN_FAR_BRANCH, /* which may change the ring */
    /* Changes of ring, which are not counted as branches. */
    INSN_SYSCALL,
    INSN_SYSRET,
    INSN_IRET,
    INSN_INT,
    /* Run again and again until it is done. */
    INSN_REP,
    /* The PMU must see these before they run. */
    INSN_CPUID,
    INSN_RDMSR,
    INSN_WRMSR,
    INSN_RDPMC,
    INSN_PAUSE,
    INSN_VMRUN,
    INSN_WBINVD,
    INSN_CLFLUSH,
    INSN_HLT,
    INSN_CMPXCHG_PAIR, /* CMPXCHG8B and CMPXCHG16B, which an older QEMU needs help with */
};

struct insn {
    uint64_t vaddr;
    uint8_t size_bytes;
    uint8_t bytes[INSN_MAX_BYTES];
};

/* What an address can be computed from. */
struct insn_registers {
    uint64_t general[16]; /* in the order of their encoding: rax, rcx, rdx, rbx... */
    uint64_t fs_base, gs_base;
};

/* Reads no byte past the size, even if that cuts the instruction short. */
enum insn_kind insn_classify(const struct insn *insn);

/* The address that an INSN_CLFLUSH names in 64-bit mode. */
uint64_t insn_flushed_vaddr(const struct insn *insn, const struct insn_registers *registers);

static inline bool insn_is_branch(enum insn_kind kind)
{
    return kind >= INSN_CONDITIONAL && kind <= INSN_FAR_BRANCH;
}
