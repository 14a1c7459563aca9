/* Reads four-level page tables, wherever physical memory is mapped. Intel SDM vol. 3A, 4.5 and 4.8.
 */
#pragma once

#include "lib/bytes.h"

#define PAGE_PRESENT    BIT(0)
#define PAGE_WRITABLE   BIT(1)
#define PAGE_USER       BIT(2)
#define PAGE_UNCACHED   (BIT(3) | BIT(4))
#define PAGE_ACCESSED   BIT(5)
#define PAGE_DIRTY      BIT(6)
#define PAGE_LARGE      BIT(7)
#define PAGE_ADDRESS    BITS(51, 12)
#define PAGE_NO_EXECUTE BIT(63)

#define TABLE_ENTRIES 512

/* Levels, by the number of address bits that one entry covers. */
enum {
    LEVEL_SMALL = 12,
    LEVEL_LARGE = 21,
    LEVEL_TOP = 39,
    LEVEL_STEP = 9
};

/* Entries that follow one another in a table. */
struct page_entries {
    uint64_t *first;
    uint64_t count;
    unsigned level;
};

/*
 * The deepest entry for `start`, and those after it in its table that cover anything below `end`.
 * Physical memory is mapped at `ram_vaddr`.
 */
static inline struct page_entries page_tables_find(uintptr_t ram_vaddr, uint64_t root_paddr,
                                                   uint64_t start, uint64_t end)
{
    uint64_t table = root_paddr;

    for (unsigned level = LEVEL_TOP;; level -= LEVEL_STEP) {
        uint64_t slot = (start >> level) % TABLE_ENTRIES;
        uint64_t *entry = (uint64_t *)(ram_vaddr + (table & PAGE_ADDRESS)) + slot;

        if (level == LEVEL_SMALL || !*entry || *entry & PAGE_LARGE) {
            uint64_t wanted = ((end - 1) >> level) - (start >> level) + 1;

            return (struct page_entries){ entry, MIN(wanted, TABLE_ENTRIES - slot), level };
        }
        table = *entry;
    }
}

/* The bytes in a range of whole pages whose entries are marked as accessed. */
static inline uint64_t page_tables_accessed_bytes(uintptr_t ram_vaddr, uint64_t root_paddr,
                                                  uint64_t start, uint64_t end)
{
    uint64_t total_bytes = 0;

    while (start < end) {
        struct page_entries found = page_tables_find(ram_vaddr, root_paddr, start, end);
        uint64_t base = align_down(start, BIT(found.level)), accessed_sum = 0;

        if (found.level == LEVEL_SMALL) {
#pragma GCC unroll 8
            for (uint64_t i = 0; i < found.count; i++)
                accessed_sum += found.first[i] & PAGE_ACCESSED;
            total_bytes += accessed_sum / PAGE_ACCESSED * PAGE_BYTES;
        } else if (*found.first) { /* a large page, which is marked from the start */
            found.count = 1;
            total_bytes += MIN(end, base + LARGE_PAGE_BYTES) - start;
        } else {
            found.count = bytes_skip_zeros(found.first, found.first + found.count) - found.first;
        }
        start = base + (found.count << found.level);
    }
    return total_bytes;
}
