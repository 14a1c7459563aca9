/* Four-level page tables. Intel SDM vol. 3A, 4.5. */
#include "arch/x86_64/paging.h"

#include "lib/bytes.h"

#define PAGE_BORROWED BIT(9) /* which the CPU ignores */
#define PAGE_MARKS    (PAGE_ACCESSED | PAGE_DIRTY)

/* Accessed from the start, or the program would pay for setting that. */
#define PAGE_TABLE (PAGE_PRESENT | PAGE_WRITABLE | PAGE_USER | PAGE_ACCESSED)

#define PHYSICAL_MAP_SPAN BIT(46)

extern const char image_end[];
static uint64_t no_execute;

void paging_use_nx(bool enabled)
{
    no_execute = enabled ? PAGE_NO_EXECUTE : 0;
}

uint64_t arch_paddr(const void *vaddr)
{
    uint64_t address = (uintptr_t)vaddr;

    return address >= KERNEL_VADDR ? address - KERNEL_VADDR + boot_kernel_paddr
                                   : address - PHYSICAL_BASE_VADDR;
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

static void fill_keeping_marks(uint64_t *entry, uint64_t count, uint64_t leaf)
{
    for (uint64_t i = 0; i < count; i++, leaf += PAGE_BYTES)
        entry[i] = (leaf & ~PAGE_MARKS) | (entry[i] & PAGE_MARKS);
}

static struct page_entries find_entries(uint64_t space, uint64_t vaddr, uint64_t size_bytes)
{
    return page_tables_find(PHYSICAL_BASE_VADDR, space, vaddr, vaddr + size_bytes);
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
        uint64_t *entry =
            reach(arch_paddr(boot_page_table), memory, PHYSICAL_BASE_VADDR + page, LEVEL_LARGE);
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

uint64_t arch_space_create(struct extents *memory)
{
    uint64_t space = new_table(memory);
    const uint64_t shared[] = { PHYSICAL_BASE_VADDR, KERNEL_VADDR };

    for (size_t i = 0; space && i < ARRAY_LEN(shared); i++)
        *entry_in(space, shared[i], LEVEL_TOP) = boot_page_table[slot(shared[i], LEVEL_TOP)];
    return space;
}

/* NOLINTNEXTLINE(misc-no-recursion): one level down each time */
static void free_table(uint64_t table, struct extents *memory, unsigned level, size_t count)
{
    const uint64_t *entry = arch_physical(table), *end = entry + count;

    while ((entry = bytes_skip_zeros(entry, end)) < end) {
        uint64_t first = *entry++ | PAGE_MARKS, paddr = first & PAGE_ADDRESS,
                 size_bytes = BIT(level);

        if (level > LEVEL_SMALL && !(first & PAGE_LARGE)) {
            free_table(paddr, memory, level - LEVEL_STEP, TABLE_ENTRIES);
            continue;
        }
        for (; entry < end && (*entry | PAGE_MARKS) == first + size_bytes; entry++)
            size_bytes += BIT(level);
        if (!(first & PAGE_BORROWED))
            extents_add(memory, paddr, paddr + size_bytes);
    }
    extents_add(memory, table, table + PAGE_BYTES);
}

void arch_space_destroy(uint64_t space, struct extents *memory)
{
    arch_space_leave(space);
    free_table(space, memory, LEVEL_TOP, slot(PHYSICAL_BASE_VADDR, LEVEL_TOP));
}

void paging_alias_ram(uint64_t space, uint64_t vaddr)
{
    *entry_in(space, vaddr, LEVEL_TOP) =
        *entry_in(space, PHYSICAL_BASE_VADDR, LEVEL_TOP) | PAGE_USER;
}

/* A page with no access keeps its address, and so its memory, while it is not present. */
static uint64_t leaf_of(struct mapping mapping)
{
    if (!mapping.paddr)
        return 0;
    return mapping.paddr | PAGE_USER | (mapping.untouched ? 0 : PAGE_MARKS) |
           (mapping.large ? PAGE_LARGE : 0) | (mapping.borrowed ? PAGE_BORROWED : 0) |
           (mapping.access ? PAGE_PRESENT : 0) |
           (mapping.access & ACCESS_WRITE ? PAGE_WRITABLE : 0) |
           (mapping.access & ACCESS_EXECUTE ? 0 : no_execute);
}

bool arch_space_map(uint64_t space, struct extents *memory, uint64_t vaddr, struct mapping mapping)
{
    const bool may_be_large = mapping.large;

    while (mapping.size_bytes >= PAGE_BYTES) {
        mapping.large = may_be_large && !((vaddr | mapping.paddr) % LARGE_PAGE_BYTES) &&
                        mapping.size_bytes >= LARGE_PAGE_BYTES;

        unsigned level = mapping.large ? LEVEL_LARGE : LEVEL_SMALL;
        uint64_t *entry = reach(space, memory, vaddr, level);
        uint64_t count = MIN(mapping.size_bytes >> level, TABLE_ENTRIES - slot(vaddr, level));

        if (!entry)
            return false;
        for (uint64_t i = 0; mapping.large && i < count; i++)
            if (entry[i] && !(entry[i] & PAGE_LARGE))
                extents_add(memory, entry[i] & PAGE_ADDRESS,
                            (entry[i] & PAGE_ADDRESS) + PAGE_BYTES);
        if (*entry && mapping.paddr && !mapping.large)
            fill_keeping_marks(entry, count, leaf_of(mapping));
        else
            fill(entry, count, leaf_of(mapping), mapping.paddr ? BIT(level) : 0);
        vaddr += count << level;
        mapping.paddr += mapping.paddr ? count << level : 0;
        mapping.size_bytes -= count << level;
    }
    return true;
}

struct mapping arch_space_find(uint64_t space, uint64_t vaddr, uint64_t size_bytes)
{
    struct page_entries found = find_entries(space, vaddr, size_bytes);
    const uint64_t *entry = found.first, *next = entry + 1, *end = entry + found.count;
    unsigned level = found.level;
    uint64_t leaf = *entry, offset = vaddr % BIT(level), like = leaf | PAGE_MARKS;

    if (!leaf && next < end)
        next = bytes_skip_zeros(next, end);
    while (leaf && next < end && (*next | PAGE_MARKS) == (like += BIT(level)))
        next++;

    uint64_t found_bytes = ((uint64_t)(next - entry) << level) - offset;

    return (struct mapping){
        .paddr = leaf ? (leaf & PAGE_ADDRESS) + offset : 0,
        .size_bytes = MIN(found_bytes, size_bytes),
        .access = !(leaf & PAGE_PRESENT) ? 0
                                         : ACCESS_READ | (leaf & PAGE_WRITABLE ? ACCESS_WRITE : 0) |
                                               (leaf & PAGE_NO_EXECUTE ? 0 : ACCESS_EXECUTE),
        .large = leaf & PAGE_LARGE,
        .borrowed = leaf & PAGE_BORROWED,
    };
}

static uint64_t marks_for(unsigned access)
{
    return access & ACCESS_WRITE ? PAGE_MARKS : PAGE_ACCESSED;
}

void arch_space_touch(uint64_t space, uint64_t vaddr, uint64_t size_bytes, unsigned access)
{
    uint64_t marks = marks_for(access), end = vaddr + size_bytes;

    while (vaddr < end) {
        struct page_entries found = find_entries(space, vaddr, end - vaddr);

        if (found.level != LEVEL_SMALL)
            found.count = 1;

        /* A hypervisor that shadows the tables traps each write to them. */
        for (uint64_t *entry = found.first; entry < found.first + found.count; entry++)
            if (~*entry & marks && *entry)
                *entry |= marks;
        vaddr = align_down(vaddr, BIT(found.level)) + (found.count << found.level);
    }
}

bool arch_space_is_dirty(uint64_t space, uint64_t vaddr)
{
    return *find_entries(space, vaddr, 1).first & PAGE_DIRTY;
}

void arch_space_copy_marks(uint64_t to, uint64_t to_vaddr, uint64_t from, uint64_t from_vaddr,
                           uint64_t size_bytes)
{
    for (uint64_t done = 0, count; done < size_bytes; done += count * PAGE_BYTES) {
        struct page_entries target = find_entries(to, to_vaddr + done, size_bytes - done);
        struct page_entries source = find_entries(from, from_vaddr + done, size_bytes - done);

        if (target.level != LEVEL_SMALL || source.level != LEVEL_SMALL)
            return; /* large pages are marked from the start */
        count = MIN(target.count, source.count);
        for (uint64_t i = 0; i < count; i++)
            target.first[i] = (target.first[i] & ~PAGE_MARKS) | (source.first[i] & PAGE_MARKS);
    }
}

void *arch_space_byte(uint64_t space, uint64_t vaddr, unsigned access)
{
    uint64_t needed = access & ACCESS_WRITE ? PAGE_WRITABLE | PAGE_MARKS : PAGE_ACCESSED;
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
