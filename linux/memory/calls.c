/* brk, mmap and their kin. */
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

#define MS_ASYNC      1
#define MS_INVALIDATE 2
#define MS_SYNC       4

#define PKEY_DISABLE_ACCESS 1
#define PKEY_DISABLE_WRITE  2

#define MCL_CURRENT 1
#define MCL_FUTURE  2
#define MCL_ONFAULT 4

/* clang-format off */
enum {
    MADV_DONTNEED = 4, MADV_FREE = 8, MADV_REMOVE, MADV_DONTFORK, MADV_DOFORK, MADV_WIPEONFORK = 18,
    MADV_KEEPONFORK, MADV_POPULATE_READ = 22, MADV_POPULATE_WRITE, MADV_DONTNEED_LOCKED, MADV_END,
};
/* clang-format on */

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

static bool is_mapped(const struct areas *areas, uint64_t start, uint64_t end)
{
    return areas_covered_end(areas, start, end) == end;
}

/* For a call that takes any number of bytes from the start of a page. */
static long find_end(const struct areas *areas, uint64_t start, uint64_t size_bytes, uint64_t *end)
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

/* For pages that have memory. Those of no file count as written, so their first write is free. */
static void make_resident(struct areas *areas, const struct area *area, uint64_t start,
                          uint64_t end)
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
        make_resident(task->process->areas, &area, area.start, area.end);
    return vaddr;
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

/* The flags of all the areas in a range together. */
static unsigned flags_in(const struct areas *areas, uint64_t start, uint64_t end, bool *has_file)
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
    long err = find_end(areas, start, size_bytes, &wanted_end);
    bool has_file;

    if (prot & ~(uint64_t)(PROT_ALL | PROT_SEM | PROT_GROWSDOWN))
        return -EINVAL;
    if (err || !size_bytes)
        return err;

    /* What comes before a gap is changed, though the call fails. */
    uint64_t end = areas_covered_end(areas, start, wanted_end);

    if (end == start)
        return -ENOMEM;

    unsigned flags = flags_in(areas, start, end, &has_file);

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

static long populate(struct areas *areas, uint64_t start, uint64_t end)
{
    for (const struct area *area = areas_search(areas, start); area && area->start < end;
         area = area_next(area)) {
        uint64_t first = MAX(start, area->start), last = MIN(end, area->end);

        if (area->flags & AREA_LARGE || !area->access)
            continue;
        if (!pages_provide(areas, area, first, last))
            return -ENOMEM;
        make_resident(areas, area, first, last);
    }
    return 0;
}

/* MADV_POPULATE_READ and MADV_POPULATE_WRITE fail where the program's own access would. */
static long populate_for(struct areas *areas, uint64_t start, uint64_t end, unsigned access)
{
    for (const struct area *area = areas_search(areas, start); area && area->start < end;
         area = area_next(area)) {
        uint64_t last_page = MIN(end, area->end) - PAGE_BYTES;

        if (!(area->access & access))
            return -EINVAL;
        if (area->node && area->offset + (last_page - area->start) >= node_size_bytes(area->node))
            return -EFAULT;
    }
    return populate(areas, start, end);
}

static long set_flag(struct areas *areas, uint64_t start, uint64_t end, unsigned flag, bool set)
{
    return areas_set_flag(areas, start, end, flag, set) ? 0 : -ENOMEM;
}

static long advise(struct areas *areas, uint64_t start, uint64_t end, unsigned advice)
{
    bool has_file;

    flags_in(areas, start, end, &has_file);
    switch (advice) {
    case MADV_DONTNEED:
    case MADV_DONTNEED_LOCKED:
        pages_release(areas, start, end);
        return 0;
    case MADV_FREE:
        return has_file ? -EINVAL : 0;
    case MADV_REMOVE:
        return has_file ? -ENOSYS : -EINVAL;
    case MADV_DONTFORK:
    case MADV_DOFORK:
        return set_flag(areas, start, end, AREA_DONTFORK, advice == MADV_DONTFORK);
    case MADV_WIPEONFORK:
    case MADV_KEEPONFORK:
        if (has_file)
            return advice == MADV_WIPEONFORK ? -EINVAL : 0;
        return set_flag(areas, start, end, AREA_WIPEONFORK, advice == MADV_WIPEONFORK);
    case MADV_POPULATE_READ:
        return populate_for(areas, start, end, ACCESS_READ);
    case MADV_POPULATE_WRITE:
        return populate_for(areas, start, end, ACCESS_WRITE);
    default:
        return 0; /* a hint, which no program can see the effect of */
    }
}

/* A gap makes it fail, but only after it has done the rest. */
SYSCALL(madvise, uint64_t start, uint64_t size_bytes, uint32_t advice)
{
    struct areas *areas = task->process->areas;
    uint64_t end;
    long err = find_end(areas, start, size_bytes, &end);

    if (advice >= MADV_END || (advice > MADV_DONTNEED && advice < MADV_FREE))
        return -EINVAL;
    if (err || !size_bytes)
        return err;
    err = advise(areas, start, end, advice);
    if (err)
        return err;
    return is_mapped(areas, start, end) ? 0 : -ENOMEM;
}

SYSCALL(mincore, uint64_t start, uint64_t size_bytes, uint64_t vector_vaddr)
{
    struct areas *areas = task->process->areas;
    uint64_t end = align_up(start + size_bytes, PAGE_BYTES), to = vector_vaddr;

    if (start % PAGE_BYTES)
        return -EINVAL;
    if (!range_fits(start, size_bytes, SPACE_END_VADDR) || !is_mapped(areas, start, end))
        return -ENOMEM;
    for (uint64_t at = start; at < end;) {
        const struct area *area = areas_find(areas, at);
        struct mapping piece = space_find(&areas->space, at, MIN(end, area->end) - at);
        uint64_t count = piece.size_bytes / PAGE_BYTES;

        if (!piece.paddr && put_user(task, to, NULL, count))
            return -EFAULT;
        for (uint64_t i = 0; piece.paddr && i < count; i++) {
            /* A file's page is in memory whether or not this process has touched it. */
            bool is_resident =
                area->node || space_touched_bytes(&areas->space, at + i * PAGE_BYTES, PAGE_BYTES);

            if (put_user(task, to + i, &is_resident, 1))
                return -EFAULT;
        }
        at += piece.size_bytes;
        to += count;
    }
    return 0;
}

/* A shared mapping is the file's own memory. */
SYSCALL(msync, uint64_t start, uint64_t size_bytes, uint64_t flags)
{
    if (flags & ~(MS_ASYNC | MS_INVALIDATE | MS_SYNC) || (flags & MS_ASYNC && flags & MS_SYNC))
        return -EINVAL;

    uint64_t end;
    long err = find_end(task->process->areas, start, size_bytes, &end);

    if (err)
        return err;
    return is_mapped(task->process->areas, start, end) ? 0 : -ENOMEM;
}

/* Nothing is ever swapped out, so locking only makes pages present. */
static long lock(struct areas *areas, uint64_t vaddr, uint64_t size_bytes, bool populates)
{
    uint64_t start = align_down(vaddr, PAGE_BYTES), end = align_up(vaddr + size_bytes, PAGE_BYTES);

    if (!range_fits(vaddr, size_bytes, SPACE_END_VADDR) || !is_mapped(areas, start, end))
        return -ENOMEM;
    return populates ? populate(areas, start, end) : 0;
}

SYSCALL(mlock, uint64_t vaddr, uint64_t size_bytes)
{
    return lock(task->process->areas, vaddr, size_bytes, true);
}

SYSCALL(munlock, uint64_t vaddr, uint64_t size_bytes)
{
    return lock(task->process->areas, vaddr, size_bytes, false);
}

SYSCALL(mlockall, uint64_t flags)
{
    if (!flags || flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT))
        return -EINVAL;
    return flags & MCL_CURRENT ? populate(task->process->areas, 0, SPACE_END_VADDR) : 0;
}

SYSCALL(munlockall)
{
    return 0;
}

/* As on a CPU whose protection keys are off, which CPUID also says. */
SYSCALL(pkey_alloc, uint64_t flags, uint64_t rights)
{
    return flags || rights & ~(PKEY_DISABLE_ACCESS | PKEY_DISABLE_WRITE) ? -EINVAL : -ENOSPC;
}
