/* The registers of compiled paths, and the encodings that they need. */
#pragma once

#include "lib/bytes.h"
#include "lib/model/paths.h"
#include "lib/x86/encoding.h"

/*
 * While paths run, these hold what the interpreter keeps in the `struct replay`. The size of the
 * code limits its speed, so the most used have the registers with the shortest encodings.
 *
 *   RSI  the next row, in place of `word`      RBX  the data's slots, and so the replay: see AT()
 *   RBP  the model's time                      RDI  the data's hints
 *   EDX  the predictor's history               R12  the code's slots
 *   R13  mispredicts that no step has counted  R14, R15  the sums
 *
 * RAX, RCX and R8 to R11 are free.
 */

/* Where a member of the replay is, from RBX. */
#define AT(member)                                                                                 \
    ((int32_t)offsetof(struct replay, member) - (int32_t)offsetof(struct replay, model.data.slots))

#define OPCODE_JUMP 0xe9
#define JUMP_BYTES  5

/* Bytes that are known when this is compiled, as a string. */
#define EMIT(code, text) emit(code, text, sizeof(text) - 1)

/* An instruction whose last bytes are a displacement or a constant of 8 or 32 bits. */
#define EMIT_8(code, text, number)  (EMIT(code, text), emit_8(code, number))
#define EMIT_32(code, text, number) (EMIT(code, text), emit_32(code, number))

/* One that ends in the distance to its target. */
#define EMIT_TO(code, text, target) (EMIT(code, text), emit_distance(code, target))

static inline void emit(struct path_cursor *code, const void *bytes, size_t size_bytes)
{
    bytes_copy(code->next, bytes, size_bytes);
    code->next += size_bytes;
}

static inline void emit_8(struct path_cursor *code, uint8_t byte)
{
    *code->next++ = byte;
}

static inline void emit_32(struct path_cursor *code, uint32_t number)
{
    emit(code, &number, sizeof(number));
}

static inline void emit_distance(struct path_cursor *code, const void *target)
{
    emit_32(code, (const uint8_t *)target - (code->next + sizeof(int32_t)));
}

static inline void emit_jump(struct path_cursor *code, const void *target)
{
    emit_8(code, OPCODE_JUMP);
    emit_distance(code, target);
}

static inline void emit_jump_if_unequal(struct path_cursor *code, const void *target)
{
    EMIT_TO(code, "\x0f\x85", target);
}

static inline void emit_call(struct path_cursor *code, const void *target)
{
    EMIT_TO(code, "\xe8", target);
}

/* Into a register below R8. */
static inline void emit_constant(struct path_cursor *code, enum x86_register reg, uint64_t value)
{
    if (value <= UINT32_MAX) {
        emit_8(code, 0xb8 + reg);
        emit_32(code, value);
        return;
    }
    emit_8(code, REX | REX_W);
    emit_8(code, 0xb8 + reg);
    emit(code, &value, sizeof(value));
}

/* To RAX or RSI. It may spoil RCX. */
static inline void emit_add(struct path_cursor *code, enum x86_register reg, int64_t value)
{
    uint8_t modrm = FIELD_PREP(MODRM_MOD, MOD_REGISTER) | reg;

    if (value != (int32_t)value) {
        emit_constant(code, RCX, value);
        EMIT_8(code, "\x48\x01", modrm | FIELD_PREP(MODRM_REG, RCX));
    } else if (value != (int8_t)value) {
        EMIT_8(code, "\x48\x81", modrm);
        emit_32(code, value);
    } else if (value) {
        EMIT_8(code, "\x48\x83", modrm);
        emit_8(code, value);
    }
}
