/* Hands out chunks, and asks the kernel for more. */
#include "user/translator/arena.h"

#include "lib/bytes.h"

#define CHUNK_MAX_BYTES (2 * MIB)

extern char cleared_end[];

static uint64_t next_vaddr, mapped_end_vaddr;

static uint64_t first_vaddr(void)
{
    return align_up((uintptr_t)cleared_end, PAGE_BYTES);
}

void arena_reset(void)
{
    next_vaddr = first_vaddr();
    mapped_end_vaddr = MAX(mapped_end_vaddr, TRANSLATOR_MEMORY_VADDR + LARGE_PAGE_BYTES);
}

bool arena_map_large_page(uint64_t vaddr)
{
    CONTROL->range.start = vaddr;
    context_ask_kernel(REQUEST_MEMORY);
    return CONTROL->granted;
}

bool arena_reserve(struct cursor *cursor, size_t size_bytes)
{
    if ((size_t)(cursor->end - cursor->next) >= size_bytes)
        return true;

    /* What a cursor leaves of its last chunk is wasted, so chunks grow with the program. */
    size_bytes = MAX(size_bytes, MIN(arena_used_bytes() / 2, CHUNK_MAX_BYTES));

    uint64_t end_vaddr = next_vaddr + align_up(size_bytes, ARENA_CHUNK_BYTES);

    if (end_vaddr > TRANSLATOR_IMAGE_VADDR + ARENA_END_OFFSET)
        return false;
    for (; mapped_end_vaddr < end_vaddr; mapped_end_vaddr += LARGE_PAGE_BYTES)
        if (!arena_map_large_page(mapped_end_vaddr))
            return false;

    /* Plain QEMU is very slow to store to a page until all code that once ran there is gone. */
    bytes_clear((void *)next_vaddr, end_vaddr - next_vaddr);
    *cursor = (struct cursor){ (uint8_t *)next_vaddr, (uint8_t *)end_vaddr };
    next_vaddr = end_vaddr;
    return true;
}

size_t arena_used_bytes(void)
{
    return next_vaddr - first_vaddr();
}
