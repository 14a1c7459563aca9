/* Asks the kernel for small pages, in ever larger steps. */
#include "user/translator/region.h"

#define STEP_BYTES (64 * KIB)

_Static_assert(TRANSLATOR_REGIONS_VADDR + REGION_COUNT * GIB <= TRANSLATOR_END_VADDR, "no room");

static size_t lengths_bytes[REGION_COUNT];

void region_need(enum region region, size_t size_bytes)
{
    uint64_t vaddr = (uintptr_t)region_start(region);
    size_t had_bytes = lengths_bytes[region];

    if (size_bytes <= had_bytes)
        return;
    size_bytes = align_up(MAX(size_bytes, had_bytes + had_bytes / 4), STEP_BYTES);
    CONTROL->range = (struct translator_range){ vaddr + had_bytes, vaddr + size_bytes };
    context_ask(size_bytes <= GIB ? REQUEST_ZEROS : REQUEST_QUIT);
    lengths_bytes[region] = size_bytes;
}
