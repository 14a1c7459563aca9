/* Asks the kernel for small pages, in ever larger steps. */
#include "user/translator/array.h"

#define STEP_BYTES (64 * KIB)

_Static_assert(TRANSLATOR_ARRAYS_VADDR + ARRAY_COUNT * GIB <= TRANSLATOR_END_VADDR, "no room");

static size_t lengths_bytes[ARRAY_COUNT];

void array_reserve(enum array array, size_t size_bytes)
{
    uint64_t vaddr = (uintptr_t)array_start(array);
    size_t had_bytes = lengths_bytes[array];

    if (size_bytes <= had_bytes)
        return;
    size_bytes = align_up(MAX(size_bytes, had_bytes + had_bytes / 4), STEP_BYTES);
    CONTROL->range = (struct translator_range){ vaddr + had_bytes, vaddr + size_bytes };
    context_ask_kernel(size_bytes <= GIB ? REQUEST_ZEROS : REQUEST_QUIT);
    lengths_bytes[array] = size_bytes;
}
