/* Writes the few instructions that the translator adds. None changes a flag unless it says so. */
#pragma once

#include "user/translator/arena.h"

/* Writing may spoil this many bytes past the cursor. */
#define EMIT_EXCESS_BYTES 16

/*
 * Code is written as a draft, this far past its place, and emit_finish() moves it there. In QEMU
 * each store to a page whose code has run is very slow, and an unaligned one is that for each byte.
 */
#define EMIT_DRAFT_OFFSET PAGE_BYTES

#define OPCODE_STORE 0x89
#define OPCODE_LOAD  0x8b
#define OPCODE_LEA   0x8d
#define OPCODE_CALL  0xe8
#define OPCODE_JUMP  0xe9

#define OPCODE_STORE_CONSTANT 0xc7

#define CONDITION_NOT_EQUAL 5
#define CONDITION_SIGN      8

static inline uint8_t *emit_draft_of(uint8_t *place)
{
    return place + EMIT_DRAFT_OFFSET;
}

/* Returns where the code will start, for emit_finish(). No aligned word has older code too. */
static inline uint8_t *emit_start(struct cursor *code, size_t align_bytes)
{
    code->next = (uint8_t *)align_up((uintptr_t)code->next, align_bytes);
    return code->next;
}

/* Volatile, so that it stays one aligned store for each word. */
static inline void emit_finish(const struct cursor *code, uint8_t *start)
{
    for (uint8_t *place = start; place < code->next; place += sizeof(uint64_t)) {
        uint64_t word;

        __builtin_memcpy(&word, emit_draft_of(place), sizeof(word));
        *(volatile uint64_t *)place = word;
    }
}

/* Bytes that are known when the translator is compiled, as a string. */
#define EMIT(code, text)                                                                           \
    (__builtin_memcpy(emit_draft_of((code)->next), text, sizeof(text) - 1),                        \
     (code)->next += sizeof(text) - 1)

static inline void emit_number(struct cursor *code, uint64_t value, size_t size_bytes)
{
    __builtin_memcpy(emit_draft_of(code->next), &value, sizeof(value));
    code->next += size_bytes;
}

static inline void emit_byte(struct cursor *code, uint8_t byte)
{
    *emit_draft_of(code->next++) = byte;
}

/* Up to 16 of them. */
static inline void emit_copy(struct cursor *code, const uint8_t *bytes, size_t size_bytes)
{
    __builtin_memcpy(emit_draft_of(code->next), bytes, EMIT_EXCESS_BYTES);
    code->next += size_bytes;
}

static inline int32_t emit_distance(const uint8_t *site, const void *target)
{
    return (const uint8_t *)target - (site + sizeof(int32_t));
}

/* Sets the 32-bit displacement that ends an instruction, in the draft. */
static inline void emit_patch(uint8_t *site, const void *target)
{
    __builtin_memcpy(emit_draft_of(site), &(int32_t){ emit_distance(site, target) },
                     sizeof(int32_t));
}

/* The same in code that is finished. */
static inline void emit_repatch(uint8_t *site, const void *target)
{
    __builtin_memcpy(site, &(int32_t){ emit_distance(site, target) }, sizeof(int32_t));
}

static inline void emit_displacement(struct cursor *code, const void *target)
{
    emit_patch(arena_take(code, sizeof(int32_t)), target);
}

static inline void emit_jump(struct cursor *code, const void *target)
{
    emit_byte(code, OPCODE_JUMP);
    emit_displacement(code, target);
}

/* All but the displacement. */
static inline void emit_condition(struct cursor *code, unsigned condition)
{
    emit_number(code, 0x800f | condition << 8, 2);
}

/* An instruction on a register and one of the translator's own words. */
static inline void emit_on_word(struct cursor *code, uint8_t opcode, enum x86_register reg,
                                const void *word)
{
    emit_byte(code, REX | REX_W | (reg >= 8 ? REX_R : 0));
    emit_byte(code, opcode);
    emit_byte(code, FIELD_PREP(MODRM_REG, reg) | RBP);
    emit_displacement(code, word);
}

/* Use writer_spill() instead if the block can be left before the register is restored. */
static inline void emit_spill(struct cursor *code, enum x86_register reg)
{
    emit_on_word(code, OPCODE_STORE, reg, &context.spill_slots[reg]);
}

static inline void emit_restore(struct cursor *code, enum x86_register reg)
{
    emit_on_word(code, OPCODE_LOAD, reg, &context.spill_slots[reg]);
}

static inline void emit_constant(struct cursor *code, enum x86_register reg, uint64_t value)
{
    bool wide = value > UINT32_MAX;

    if (wide || reg >= 8)
        emit_byte(code, REX | (wide ? REX_W : 0) | (reg >= 8 ? REX_B : 0));
    emit_byte(code, 0xb8 + reg % 8);
    emit_number(code, value, wide ? 8 : 4);
}

/* Leaves the cache for the dispatcher. `cause` is an enum cause, plus a record's offset. */
static inline void emit_exit_stub(struct cursor *code, uint32_t cause)
{
    EMIT(code, "\xc7\x05"); /* mov dword [rip + ...], cause */
    emit_displacement(code, (uint8_t *)&CONTROL->cause - sizeof(cause));
    emit_number(code, cause, sizeof(cause));
    emit_jump(code, switch_to_dispatcher);
}
