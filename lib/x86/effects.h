/* What a decoded instruction does, as far as a model of its time cares. */
#pragma once

#include "lib/x86/decode.h"

enum x86_kind {
    X86_KIND_NOP,
    X86_KIND_MOVE, /* loads, stores and copies */
    X86_KIND_SIMPLE,
    X86_KIND_BRANCH,
    X86_KIND_CALL,
    X86_KIND_MULTIPLY,
    X86_KIND_DIVIDE_32,
    X86_KIND_DIVIDE_64,
    X86_KIND_VECTOR,
    X86_KIND_FLOAT_ADD,
    X86_KIND_FLOAT_MULTIPLY,
    X86_KIND_FLOAT_DIVIDE,
    X86_KIND_SQUARE_ROOT,
    X86_KIND_X87,
    X86_KIND_GATHER,
    X86_KIND_LOCKED,
    X86_KIND_STRING,
    X86_KIND_MICROCODE,
    X86_KIND_COUNT
};

/* Where an access goes. */
enum x86_place {
    X86_AT_OPERAND,  /* where the ModRM byte says */
    X86_AT_ABSOLUTE, /* the address that ends the instruction */
    X86_AT_PUSH,     /* just below RSP */
    X86_AT_RSP,      /* these four are in the order of their registers */
    X86_AT_RBP,
    X86_AT_RSI,
    X86_AT_RDI,
};

struct x86_access {
    uint8_t place; /* enum x86_place */
    bool loads, stores;
};

struct x86_effects {
    uint8_t kind; /* enum x86_kind */
    uint8_t access_count;
    struct x86_access accesses[2]; /* in their order; with REP, those of one round */
    uint8_t repeated_bytes;        /* the size of a REP's element; 0 for any other instruction */
    bool counts_in_ecx;            /* that REP does, not in RCX */
};

static inline unsigned x86_load_count(const struct x86_effects *effects)
{
    return (effects->access_count > 0 && effects->accesses[0].loads) +
           (effects->access_count > 1 && effects->accesses[1].loads);
}

/* Only the last access can be a store. */
static inline unsigned x86_store_count(const struct x86_effects *effects)
{
    return effects->access_count && effects->accesses[effects->access_count - 1].stores;
}

/* Prefetches, gathers and the flushing of lines are no accesses. */
struct x86_effects x86_effects(const struct x86_instruction *insn, const uint8_t *bytes);

/* Sets of registers have a bit for each general one, then for each vector one, then the flags. */
#define X86_FIRST_VECTOR 16
#define X86_FLAGS        32
#define X86_VALUE_COUNT  33

struct x86_dataflow {
    uint64_t reads, writes;
    uint64_t address; /* those that its memory operand is computed from */
};

/* It is right for the common instructions. Of a rare one it may know only some registers. */
struct x86_dataflow x86_dataflow(const struct x86_instruction *insn, const uint8_t *bytes);

/*
 * The general registers that may have other values after it: all, unless it is a common
 * instruction. A PUSH or POP of 8 bytes moves RSP as its X86_AT_PUSH or X86_AT_RSP says, which does
 * not count.
 */
uint16_t x86_changed_registers(const struct x86_instruction *insn, const uint8_t *bytes);
