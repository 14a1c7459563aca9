/* Where an instruction's accesses go, in terms of the registers before it, and how far. */
#pragma once

#include "lib/x86/effects.h"

#define X86_NO_REGISTER X86_REGISTER_COUNT

/* base + (index << shift) + displacement, cut to 32 bits if `is_32`, plus the segment's base. */
struct x86_address {
    enum x86_register base, index; /* either can be X86_NO_REGISTER */
    uint8_t shift;
    uint8_t segment; /* PREFIX_FS, PREFIX_GS or 0 */
    bool is_32;
    int64_t displacement;
};

/* For the instruction that starts at `rip`. */
struct x86_address x86_address(const struct x86_instruction *insn, const uint8_t *bytes,
                               uint64_t rip, enum x86_place place);

/* The prefix that is part of a vector instruction's opcode, as VEX numbers it. */
enum vector_prefix {
    VECTOR_NONE,
    VECTOR_66,
    VECTOR_F3,
    VECTOR_F2
};

enum vector_prefix x86_vector_prefix(const struct x86_instruction *insn, const uint8_t *bytes);

/*
 * The size of its memory operand, if that is a whole vector that need not be aligned; otherwise 1.
 * Those are the accesses that often straddle two cache lines. It knows the common ones of SSE and
 * AVX, and none of AVX-512.
 */
unsigned x86_wide_bytes(const struct x86_instruction *insn, const uint8_t *bytes);
