/* The calls that make, change and remove mappings: brk, mmap, munmap, mprotect and mremap. */
#include "lib/executable.h"
#include "linux/memory/memory.h"

/* ACCESS_READ, ACCESS_WRITE and ACCESS_EXECUTE have the values of PROT_READ and its kin. */
#define PROT_ALL       (ACCESS_READ | ACCESS_WRITE | ACCESS_EXECUTE)
#define PROT_SEM       0x8
#define PROT_GROWSDOWN 0x01000000

#define MAP_TYPE            0xf
#define MAP_PRIVATE         0x2 /* the two other types that exist are shared */
#define MAP_SHARED_VALIDATE 0x3
#define MAP_FIXED           0x10
#define MAP_ANONYMOUS       0x20
#define MAP_32BIT           0x40
#define MAP_GROWSDOWN       0x100
#define MAP_LOCKED          0x2000
#define MAP_NORESERVE       0x4000
#define MAP_POPULATE        0x8000
#define MAP_STACK           0x20000
#define MAP_HUGETLB         0x40000
#define MAP_SYNC            0x80000
#define MAP_FIXED_NOREPLACE 0x100000

#define MREMAP_MAYMOVE   1
#define MREMAP_FIXED     2
#define MREMAP_DONTUNMAP 4

#define MAP_32BIT_RANGE ((struct extent){ GIB, 2 * GIB })

static bool splits_large_page(const struct areas *areas, uint64_t vaddr)
{
    const struct area *area = vaddr % LARGE_PAGE_BYTES ? areas_find(areas, vaddr) : NULL;

    return area && area->flags & AREA_LARGE;
}

/* The end of that many bytes, in whole pages; 0 if a program can have no such range. */
static uint64_t range_end(const struct areas *areas, uint64_t vaddr, uint64_t size_bytes)
{
    uint64_t end = align_up(vaddr + size_bytes, PAGE_BYTES);

    if (vaddr % PAGE_BYTES || !range_fits(vaddr, size_bytes, SPACE_END_VADDR))
        return 0;
    return splits_large_page(areas, vaddr) || splits_large_page(areas, end) ? 0 : end;
}

long range_check(const struct areas *areas, uint64_t start, uint64_t size_bytes, uint64_t *end)
{
    *end = start;
    if (start % PAGE_BYTES)
        return -EINVAL;
    if (!size_bytes)
        return 0;
    if (!range_fits(start, size_bytes, SPACE_END_VADDR))
        return -ENOMEM;
    *end = range_end(areas, start, size_bytes);
    return *end ? 0 : -EINVAL;
}

SYSCALL(brk, uint64_t wanted)
{
    struct areas *areas = task->process->areas;
    uint64_t old_end = align_up(areas->break_vaddr, PAGE_BYTES);
    struct area more = { old_end, align_up(wanted, PAGE_BYTES), ACCESS_READ | ACCESS_WRITE,
                         .flags = AREA_BRK };

    if (wanted < areas->break_start_vaddr || wanted > SPACE_END_VADDR)
        return (long)areas->break_vaddr;
    /* A failure shows only in the result, which is then the old break. */
    bool is_done = true;

    if (more.end > old_end)
        is_done = areas_are_free(areas, old_end, more.end - old_end) && areas_map(areas, more);
    else if (more.end < old_end)
        is_done = areas_unmap(areas, more.end, old_end);
    if (is_done)
        areas->break_vaddr = wanted;
    return (long)areas->break_vaddr;
}

static long clear_place(struct task *task, uint64_t vaddr, uint64_t size_bytes, bool replaces)
{
    struct areas *areas = task->process->areas;

    if (!range_end(areas, vaddr, size_bytes))
        return -EINVAL;
    if (vaddr < EXECUTABLE_LOWEST_VADDR)
        return -EPERM;
    if (areas_are_reserved(vaddr, size_bytes)) {
        system_notice(task->system, NOTICE_address_reserved);
        return -ENOMEM;
    }
    if (!replaces && !areas_are_vacant(areas, vaddr, vaddr + size_bytes))
        return -EEXIST;
    return areas_unmap(areas, vaddr, vaddr + size_bytes) ? (long)vaddr : -ENOMEM;
}

static long place(struct task *task, uint64_t vaddr, uint64_t size_bytes, unsigned flags,
                  uint64_t page_bytes)
{
    struct areas *areas = task->process->areas;

    if (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) {
        if (vaddr % page_bytes)
            return -EINVAL;
        return clear_place(task, vaddr, size_bytes, !(flags & MAP_FIXED_NOREPLACE));
    }
    vaddr = align_down(vaddr, page_bytes);
    if (flags & MAP_32BIT)
        vaddr = areas_choose_within(areas, MAP_32BIT_RANGE, size_bytes, page_bytes);
    else if (!areas_are_free(areas, vaddr, size_bytes))
        vaddr = areas_choose(areas, size_bytes, page_bytes);
    return vaddr ? (long)vaddr : -ENOMEM;
}

void range_make_resident(struct areas *areas, const struct area *area, uint64_t start, uint64_t end)
{
    arch_space_touch(areas->space.root, start, end - start,
                     area->node ? ACCESS_READ : ACCESS_WRITE);
}

/* `area` lacks only its place. */
static long map(struct task *task, struct area area, uint64_t hint, uint64_t size_bytes,
                unsigned flags)
{
    uint64_t page_bytes = area.flags & AREA_LARGE ? LARGE_PAGE_BYTES : PAGE_BYTES;

    if (!size_bytes || size_bytes > SPACE_END_VADDR)
        return size_bytes ? -ENOMEM : -EINVAL;
    size_bytes = align_up(size_bytes, page_bytes);

    long vaddr = place(task, hint, size_bytes, flags, page_bytes);

    if (vaddr < 0)
        return vaddr;
    area.start = vaddr;
    area.end = vaddr + size_bytes;
    if (!areas_map(task->process->areas, area))
        return -ENOMEM;
    if (flags & (MAP_POPULATE | MAP_LOCKED))
        range_make_resident(task->process->areas, &area, area.start, area.end);
    return vaddr;
}

/*
 * ThreadSanitizer fences off terabytes with PROT_NONE, the translator's addresses among them. The
 * program cannot use those anyway, so only the two sides are mapped.
 */
static bool is_fence_over_reserved(const struct area *area, uint64_t start, uint64_t size_bytes,
                                   unsigned flags)
{
    return !area->access && flags & MAP_FIXED && !(area->flags & AREA_LARGE) &&
           range_fits(start, size_bytes, SPACE_END_VADDR) && start <= SPACE_TRANSLATOR_VADDR &&
           start + size_bytes >= RESERVED_END_VADDR;
}

static long map_around_reserved(struct task *task, struct area area, uint64_t start, uint64_t end,
                                unsigned flags)
{
    long result = 0;

    if (start < SPACE_TRANSLATOR_VADDR)
        result = map(task, area, start, SPACE_TRANSLATOR_VADDR - start, flags);
    if (result >= 0 && end > RESERVED_END_VADDR)
        result = map(task, area, RESERVED_END_VADDR, end - RESERVED_END_VADDR, flags);
    return result < 0 ? result : (long)start;
}

/* A file that takes so much of memory is mostly holes, or is never read whole. */
static bool is_lazy(const struct task *task, uint64_t file_bytes, unsigned flags)
{
    return file_bytes > task->system->memory_bytes / 2 ||
           (flags & (MAP_NORESERVE | MAP_STACK) && !(flags & (MAP_POPULATE | MAP_LOCKED)));
}

SYSCALL(mmap, uint64_t hint, uint64_t size_bytes, uint32_t prot, uint32_t flags, int fd,
        uint64_t offset)
{
    unsigned type = flags & MAP_TYPE;
    bool is_shared = type != MAP_PRIVATE, writable = true;
    struct area area = { .access = prot & PROT_ALL };

    if (offset % PAGE_BYTES)
        return -EINVAL;
    if (!(flags & MAP_ANONYMOUS)) {
        long err = fs_find_mappable(task, fd, &area.node, &writable);

        if (err)
            return err;
    }
    if (!type || type > MAP_SHARED_VALIDATE || !size_bytes)
        return -EINVAL;
    if (flags & MAP_GROWSDOWN || (flags & MAP_HUGETLB && (area.node || is_shared)))
        return -ENOSYS;
    if (type == MAP_SHARED_VALIDATE && flags & MAP_SYNC)
        return -EOPNOTSUPP;
    if (is_shared && !writable && area.access & ACCESS_WRITE)
        return -EACCES;
    if (area.node && !range_fits(offset, size_bytes, INT64_MAX))
        return -EOVERFLOW;

    area.offset = area.node ? offset : 0;
    if (is_shared)
        area.flags = AREA_SHARED | (writable ? 0 : AREA_READ_ONLY);
    if (flags & MAP_HUGETLB)
        area.flags |= AREA_LARGE;
    else if (is_lazy(task, area.node ? size_bytes : 0, flags))
        area.flags |= AREA_LAZY;
    if (!area.node && !is_shared && is_fence_over_reserved(&area, hint, size_bytes, flags))
        return map_around_reserved(task, area, hint, hint + size_bytes, flags);
    if (area.node || !is_shared)
        return map(task, area, hint, size_bytes, flags);

    /* Shared anonymous memory is a file with no name, so that a fork shares its pages. */
    if (size_bytes > SPACE_END_VADDR)
        return -ENOMEM;
    area.node = node_create_anonymous(task->system, align_up(size_bytes, PAGE_BYTES));
    if (!area.node)
        return -ENOMEM;

    long result = map(task, area, hint, size_bytes, flags);

    node_drop(task->system, area.node);
    return result;
}

long map_whole_node(struct task *task, struct area area, uint64_t vaddr, bool replaces)
{
    uint64_t size_bytes = node_size_bytes(area.node);
    unsigned fixed = replaces ? MAP_FIXED : MAP_FIXED_NOREPLACE;

    if (is_lazy(task, size_bytes, 0))
        area.flags |= AREA_LAZY;
    return map(task, area, vaddr, size_bytes, vaddr ? fixed : 0);
}

SYSCALL(ringside_map, uint64_t size_bytes, uint64_t flags)
{
    const struct area area = { .access = ACCESS_READ | ACCESS_WRITE,
                               .flags = flags & (AREA_LARGE | AREA_CONTIGUOUS) };

    return map(task, area, 0, size_bytes, MAP_POPULATE);
}

SYSCALL(munmap, uint64_t start, uint64_t size_bytes)
{
    struct areas *areas = task->process->areas;
    uint64_t end = range_end(areas, start, size_bytes);

    if (!size_bytes || !end)
        return -EINVAL;
    return areas_unmap(areas, start, end) ? 0 : -ENOMEM;
}

unsigned range_flags(const struct areas *areas, uint64_t start, uint64_t end, bool *has_file)
{
    unsigned flags = 0;

    *has_file = false;
    for (const struct area *area = areas_search(areas, start); area && area->start < end;
         area = area_next(area)) {
        flags |= area->flags;
        *has_file |= area->node != NULL;
    }
    return flags;
}

SYSCALL(mprotect, uint64_t start, uint64_t size_bytes, uint64_t prot)
{
    struct areas *areas = task->process->areas;
    uint64_t wanted_end;
    long err = range_check(areas, start, size_bytes, &wanted_end);
    bool has_file;

    if (prot & ~(uint64_t)(PROT_ALL | PROT_SEM | PROT_GROWSDOWN))
        return -EINVAL;
    if (err || !size_bytes)
        return err;

    /* What comes before a gap is changed, though the call fails. */
    uint64_t end = areas_covered_end(areas, start, wanted_end);

    if (end == start)
        return -ENOMEM;

    unsigned flags = range_flags(areas, start, end, &has_file);

    if (prot & PROT_GROWSDOWN) {
        if (!(flags & AREA_STACK))
            return -EINVAL;
        start = areas_find(areas, start)->start;
    }
    if (prot & ACCESS_WRITE && flags & AREA_READ_ONLY)
        return -EACCES;
    return areas_protect(areas, start, end, prot & PROT_ALL) && end == wanted_end ? 0 : -ENOMEM;
}

/* Where the mapping from `start` to `end` is to be with its new size; or an error. */
static long place_remapped(struct task *task, uint64_t start, uint64_t end, uint64_t new_bytes,
                           uint64_t flags, uint64_t new_start)
{
    if (flags & MREMAP_FIXED) {
        if (new_start < end && new_start + new_bytes > start)
            return -EINVAL;
        return clear_place(task, new_start, new_bytes, true);
    }
    /* It stays if it shrinks, or if there is room after it. */
    if (new_bytes <= end - start ||
        areas_are_free(task->process->areas, end, start + new_bytes - end))
        return (long)start;
    return flags & MREMAP_MAYMOVE ? place(task, 0, new_bytes, 0, PAGE_BYTES) : -ENOMEM;
}

SYSCALL(mremap, uint64_t start, uint64_t old_bytes, uint64_t new_bytes, uint64_t flags,
        uint64_t new_start)
{
    struct areas *areas = task->process->areas;
    const struct area *area = areas_find(areas, start);
    uint64_t end = range_end(areas, start, old_bytes);

    new_bytes = align_up(new_bytes, PAGE_BYTES);
    if (flags & ~(MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP) ||
        (flags && !(flags & MREMAP_MAYMOVE)))
        return -EINVAL;
    if (start % PAGE_BYTES || !new_bytes || new_bytes > SPACE_END_VADDR)
        return -EINVAL;
    if (!area || !end)
        return -EFAULT;
    /* An old size of 0 asks for a second mapping of shared pages. */
    if (end == start)
        return area->flags & AREA_SHARED ? -ENOSYS : -EINVAL;
    if (flags & MREMAP_DONTUNMAP || area->flags & AREA_LARGE)
        return -ENOSYS;

    uint64_t kept_end = MIN(end, start + new_bytes);
    bool grows = new_bytes > end - start;

    /* Only a mapping that shrinks in place may span several areas. */
    if (kept_end > area->end && (flags & MREMAP_FIXED || grows))
        return -EFAULT;

    /* A copy, because clearing the new place may split or free the area. */
    struct area more = *area;

    if (more.node)
        more.offset += end - area->start;

    long to = place_remapped(task, start, end, new_bytes, flags, new_start);

    if (to < 0)
        return to;

    /* The size changes first, so that a lack of memory leaves the pages where they were. */
    more.start = to + (end - start);
    more.end = to + new_bytes;

    bool is_resized = grows ? areas_map(areas, more) : areas_unmap(areas, kept_end, end);

    if (!is_resized)
        return -ENOMEM;
    if (to != (long)start && !areas_move(areas, to, start, kept_end))
        return -ENOMEM;
    return to;
}
