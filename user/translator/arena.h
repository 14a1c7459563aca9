/* The translator's memory. Records name each other by 32-bit offsets, of which 0 is none. */
#pragma once

#include "user/translator/context.h"

#define ARENA_CHUNK_BYTES (64 * KIB) /* a chunk is a multiple of this */
#define ARENA_END_OFFSET  (512 * MIB)

/* Code and records take their chunks apart, since a CPU slows down when data is written near code.
 */
struct cursor {
    uint8_t *next, *end;
};

static inline void *arena_at(uint32_t offset)
{
    return (void *)(TRANSLATOR_IMAGE_VADDR + offset);
}

static inline uint32_t arena_offset(const void *address)
{
    return (uintptr_t)address - TRANSLATOR_IMAGE_VADDR;
}

/* Asks the kernel for one, which is not cleared. Returns false when out of memory. */
bool arena_map_large_page(uint64_t vaddr);

/* Takes back every chunk. */
void arena_reset(void);

/* Makes so much room at a cursor, at rising addresses. Returns false when out of memory. */
bool arena_reserve(struct cursor *cursor, size_t size_bytes);

size_t arena_used_bytes(void);

/* From the room that was reserved. A draft of code may have spoilt it. */
static inline void *arena_take(struct cursor *cursor, size_t size_bytes)
{
    cursor->next += size_bytes;
    return cursor->next - size_bytes;
}
