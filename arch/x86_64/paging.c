/* Four-level page tables. Intel SDM vol. 3A, 4.5. */
#include "arch/x86_64/paging.h"

#include "lib/bytes.h"

#define PAGE_BORROWED BIT(9) /* which the CPU ignores */
#define PAGE_USE_BITS (PAGE_ACCESSED | PAGE_DIRTY)

/* Accessed from the start, or the program would pay for setting that. */
#define PAGE_TABLE (PAGE_PRESENT | PAGE_WRITABLE | PAGE_USER | PAGE_ACCESSED)

#define PHYSICAL_MAP_SPAN BIT(46)

extern const char image_end[];
static uint64_t no_execute;
static uint64_t hidden_ram_entry; /* if not 0, what programs' spaces have in the place of RAM */

void paging_use_nx(bool enabled)
{
    no_execute = enabled ? PAGE_NO_EXECUTE : 0;
}

uint64_t arch_paddr(const void *vaddr)
{
    uint64_t address = (uintptr_t)vaddr;

    return address >= KERNEL_VADDR ? address - KERNEL_VADDR + boot_kernel_paddr
                                   : address - arch_physical_base_vaddr;
}

struct extent arch_kernel_extent(void)
{
    return (struct extent){ boot_kernel_paddr, align_up(arch_paddr(image_end), PAGE_BYTES) };
}

static size_t slot(uint64_t vaddr, unsigned level)
{
    return (vaddr >> level) % TABLE_ENTRIES;
}

static uint64_t *entry_in(uint64_t table, uint64_t vaddr, unsigned level)
{
    return (uint64_t *)arch_physical(table & PAGE_ADDRESS) + slot(vaddr, level);
}

static uint64_t new_table(struct extents *memory)
{
    uint64_t paddr = extents_take_lowest(memory, PAGE_BYTES, PAGE_BYTES);

    if (paddr)
        bytes_clear(arch_physical(paddr), PAGE_BYTES);
    return paddr;
}

static void fill(uint64_t *entry, uint64_t count, uint64_t leaf, uint64_t step)
{
#pragma GCC unroll 8
    for (uint64_t i = 0; i < count; i++, leaf += step)
        entry[i] = leaf;
}

static void fill_keeping_use_bits(uint64_t *entry, uint64_t count, uint64_t leaf)
{
    for (uint64_t i = 0; i < count; i++, leaf += PAGE_BYTES)
        entry[i] = (leaf & ~PAGE_USE_BITS) | (entry[i] & PAGE_USE_BITS);
}

static struct page_entries find_entries(uint64_t space, uint64_t vaddr, uint64_t size_bytes)
{
    return page_tables_find(arch_physical_base_vaddr, space, vaddr, vaddr + size_bytes);
}

/* The entry for `vaddr` at that level, with tables made, or a large page split, if need be. */
static uint64_t *reach(uint64_t space, struct extents *memory, uint64_t vaddr, unsigned wanted)
{
    uint64_t *entry = entry_in(space, vaddr, LEVEL_TOP);

    for (unsigned level = LEVEL_TOP; level > wanted; level -= LEVEL_STEP) {
        if (!*entry || *entry & PAGE_LARGE) {
            uint64_t table = new_table(memory);

            if (!table)
                return NULL;
            if (*entry)
                fill(arch_physical(table), TABLE_ENTRIES, *entry & ~PAGE_LARGE, PAGE_BYTES);
            *entry = table | PAGE_TABLE;
            if (level == LEVEL_TOP && vaddr >= PHYSICAL_BASE_VADDR)
                *entry &= ~PAGE_USER;
        }
        entry = entry_in(*entry, vaddr, level - LEVEL_STEP);
    }
    return entry;
}

void *arch_map_physical(struct extents *memory, uint64_t paddr, uint64_t size_bytes, bool device)
{
    if (!range_fits(paddr, size_bytes, PHYSICAL_MAP_SPAN))
        return NULL;

    /* boot/entry.asm mapped the first 4 GiB. */
    uint64_t page = MAX(align_down(paddr, LARGE_PAGE_BYTES), device ? 0 : 4 * GIB);
    uint64_t flags = PAGE_TABLE | PAGE_LARGE | (device ? PAGE_UNCACHED : 0);

    /* One walk for each table, since a range may be gigabytes. */
    while (page < paddr + size_bytes) {
        uint64_t *entry = reach(arch_paddr(boot_page_table), memory,
                                arch_physical_base_vaddr + page, LEVEL_LARGE);
        uint64_t end = MIN(paddr + size_bytes, align_down(page, GIB) + GIB);

        if (!entry)
            return NULL;
        for (; page < end; page += LARGE_PAGE_BYTES)
            *entry++ |= page | flags;
    }
    if (device)
        WRITE_CR(3, READ_CR(3));
    return arch_physical(paddr);
}

void paging_hide_ram_but(uint64_t vaddr, const void *page)
{
    static _Alignas(PAGE_BYTES) uint64_t tables[3][TABLE_ENTRIES];
    uint64_t entry = arch_paddr(page) | PAGE_PRESENT | PAGE_USE_BITS;

    for (size_t i = 0; i < ARRAY_LEN(tables); i++) {
        tables[i][slot(vaddr, LEVEL_SMALL + i * LEVEL_STEP)] = entry;
        entry = arch_paddr(tables[i]) | PAGE_PRESENT | PAGE_ACCESSED;
    }
    hidden_ram_entry = entry;
}

uint64_t arch_space_create(struct extents *memory)
{
    uint64_t space = new_table(memory);
    const uint64_t shared[] = { PHYSICAL_BASE_VADDR, KERNEL_VADDR };

    for (size_t i = 0; space && i < ARRAY_LEN(shared); i++)
        *entry_in(space, shared[i], LEVEL_TOP) = boot_page_table[slot(shared[i], LEVEL_TOP)];
    if (space && hidden_ram_entry)
        *entry_in(space, PHYSICAL_BASE_VADDR, LEVEL_TOP) = hidden_ram_entry;
    return space;
}

/* The first entry that does not map the next physical page in the same way as `first`. */
static const uint64_t *skip_alike(const uint64_t *first, const uint64_t *end, unsigned level)
{
    const uint64_t *entry = first + 1;
    uint64_t expected = (*first | PAGE_USE_BITS) + BIT(level);

    for (; entry < end && (*entry | PAGE_USE_BITS) == expected; entry++)
        expected += BIT(level);
    return entry;
}

/* NOLINTNEXTLINE(misc-no-recursion): one level down each time */
static void free_table(uint64_t table, struct extents *memory, unsigned level, size_t count)
{
    const uint64_t *entry = arch_physical(table), *end = entry + count;

    while ((entry = bytes_skip_zeros(entry, end)) < end) {
        uint64_t paddr = *entry & PAGE_ADDRESS;

        if (level > LEVEL_SMALL && !(*entry & PAGE_LARGE)) {
            free_table(paddr, memory, level - LEVEL_STEP, TABLE_ENTRIES);
            entry++;
            continue;
        }

        /* Pages that lie together go back as one range. */
        const uint64_t *next = skip_alike(entry, end, level);

        if (!(*entry & PAGE_BORROWED))
            extents_add(memory, paddr, paddr + ((uint64_t)(next - entry) << level));
        entry = next;
    }
    extents_add(memory, table, table + PAGE_BYTES);
}

void arch_space_destroy(uint64_t space, struct extents *memory)
{
    arch_space_leave(space);
    free_table(space, memory, LEVEL_TOP, slot(PHYSICAL_BASE_VADDR, LEVEL_TOP));
}

/* A page with no access keeps its address, and so its memory, while it is not present. */
static uint64_t leaf_of(struct mapping mapping)
{
    return mapping.paddr | PAGE_USER | (mapping.untouched ? 0 : PAGE_USE_BITS) |
           (mapping.large ? PAGE_LARGE : 0) | (mapping.borrowed ? PAGE_BORROWED : 0) |
           (mapping.access ? PAGE_PRESENT : 0) |
           (mapping.access & ACCESS_WRITE ? PAGE_WRITABLE : 0) |
           (mapping.access & ACCESS_EXECUTE ? 0 : no_execute);
}

static bool fits_large_page(uint64_t vaddr, struct mapping mapping)
{
    return vaddr % LARGE_PAGE_BYTES == 0 && mapping.paddr % LARGE_PAGE_BYTES == 0 &&
           mapping.size_bytes >= LARGE_PAGE_BYTES;
}

/* Large pages are about to replace these entries, so the tables that they point to are let go. */
static void free_small_page_tables(const uint64_t *entry, uint64_t count, struct extents *memory)
{
    for (uint64_t i = 0; i < count; i++) {
        uint64_t table = entry[i] & PAGE_ADDRESS;

        if (entry[i] && !(entry[i] & PAGE_LARGE))
            extents_add(memory, table, table + PAGE_BYTES);
    }
}

/* Maps as much as one table holds, and returns how many bytes that was: 0 when out of memory. */
static uint64_t map_in_one_table(uint64_t space, struct extents *memory, uint64_t vaddr,
                                 struct mapping mapping)
{
    mapping.large = mapping.large && fits_large_page(vaddr, mapping);

    unsigned level = mapping.large ? LEVEL_LARGE : LEVEL_SMALL;
    uint64_t count = MIN(mapping.size_bytes >> level, TABLE_ENTRIES - slot(vaddr, level));
    uint64_t *entry = reach(space, memory, vaddr, level);

    if (!entry)
        return 0;
    if (mapping.large)
        free_small_page_tables(entry, count, memory);
    if (!mapping.paddr)
        fill(entry, count, 0, 0);
    else if (*entry && !mapping.large) /* as for mprotect(): pages in use stay resident */
        fill_keeping_use_bits(entry, count, leaf_of(mapping));
    else
        fill(entry, count, leaf_of(mapping), BIT(level));
    return count << level;
}

bool arch_space_map(uint64_t space, struct extents *memory, uint64_t vaddr, struct mapping mapping)
{
    while (mapping.size_bytes >= PAGE_BYTES) {
        uint64_t mapped_bytes = map_in_one_table(space, memory, vaddr, mapping);

        if (!mapped_bytes)
            return false;
        vaddr += mapped_bytes;
        mapping.size_bytes -= mapped_bytes;
        if (mapping.paddr)
            mapping.paddr += mapped_bytes;
    }
    return true;
}

static unsigned access_of(uint64_t leaf)
{
    unsigned access = ACCESS_READ;

    if (!(leaf & PAGE_PRESENT))
        return 0;
    if (leaf & PAGE_WRITABLE)
        access |= ACCESS_WRITE;
    if (!(leaf & PAGE_NO_EXECUTE))
        access |= ACCESS_EXECUTE;
    return access;
}

struct mapping arch_space_find(uint64_t space, uint64_t vaddr, uint64_t size_bytes)
{
    struct page_entries found = find_entries(space, vaddr, size_bytes);
    const uint64_t *next = found.first + 1, *end = found.first + found.count;
    uint64_t leaf = *found.first, offset = vaddr % BIT(found.level);

    /* A hole lasts to the next entry in use, and memory for as long as its pages are alike. */
    if (next < end)
        next = leaf ? skip_alike(found.first, end, found.level) : bytes_skip_zeros(next, end);

    uint64_t found_bytes = ((uint64_t)(next - found.first) << found.level) - offset;

    return (struct mapping){
        .paddr = leaf ? (leaf & PAGE_ADDRESS) + offset : 0,
        .size_bytes = MIN(found_bytes, size_bytes),
        .access = access_of(leaf),
        .large = leaf & PAGE_LARGE,
        .borrowed = leaf & PAGE_BORROWED,
    };
}

static uint64_t use_bits_for(unsigned access)
{
    return access & ACCESS_WRITE ? PAGE_USE_BITS : PAGE_ACCESSED;
}

void arch_space_touch(uint64_t space, uint64_t vaddr, uint64_t size_bytes, unsigned access)
{
    uint64_t use_bits = use_bits_for(access), end = vaddr + size_bytes;

    while (vaddr < end) {
        struct page_entries found = find_entries(space, vaddr, end - vaddr);

        if (found.level != LEVEL_SMALL)
            found.count = 1;

        /* A hypervisor that shadows the tables traps each write to them. */
        for (uint64_t *entry = found.first; entry < found.first + found.count; entry++)
            if (~*entry & use_bits && *entry)
                *entry |= use_bits;
        vaddr = align_down(vaddr, BIT(found.level)) + (found.count << found.level);
    }
}

uint64_t arch_space_accessed_bytes(uint64_t space, uint64_t start, uint64_t end)
{
    return page_tables_accessed_bytes(arch_physical_base_vaddr, space, start, end);
}

bool arch_space_is_dirty(uint64_t space, uint64_t vaddr)
{
    return *find_entries(space, vaddr, 1).first & PAGE_DIRTY;
}

void arch_space_copy_use_bits(uint64_t to, uint64_t to_vaddr, uint64_t from, uint64_t from_vaddr,
                              uint64_t size_bytes)
{
    for (uint64_t done = 0, count; done < size_bytes; done += count * PAGE_BYTES) {
        struct page_entries target = find_entries(to, to_vaddr + done, size_bytes - done);
        struct page_entries source = find_entries(from, from_vaddr + done, size_bytes - done);

        if (target.level != LEVEL_SMALL || source.level != LEVEL_SMALL)
            return; /* large pages have both bits from the start */
        count = MIN(target.count, source.count);
        for (uint64_t i = 0; i < count; i++)
            target.first[i] =
                (target.first[i] & ~PAGE_USE_BITS) | (source.first[i] & PAGE_USE_BITS);
    }
}

void *arch_space_byte(uint64_t space, uint64_t vaddr, unsigned access)
{
    uint64_t needed = access & ACCESS_WRITE ? PAGE_WRITABLE | PAGE_USE_BITS : PAGE_ACCESSED;
    uint64_t entry = space;

#pragma GCC unroll 4
    for (unsigned level = LEVEL_TOP; level >= LEVEL_SMALL; level -= LEVEL_STEP) {
        entry = *entry_in(entry, vaddr, level);
        if (!(entry & PAGE_PRESENT))
            return NULL;
        if (level == LEVEL_SMALL || (level == LEVEL_LARGE && entry & PAGE_LARGE))
            return ~entry & needed ? NULL
                                   : arch_physical((entry & PAGE_ADDRESS) + vaddr % BIT(level));
    }
    return NULL;
}
