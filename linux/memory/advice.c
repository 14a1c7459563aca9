/* The calls about the pages of existing mappings: madvise, mincore, msync, mlock and their kin. */
#include "linux/memory/memory.h"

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

static bool is_mapped(const struct areas *areas, uint64_t start, uint64_t end)
{
    return areas_covered_end(areas, start, end) == end;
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
        range_make_resident(areas, area, first, last);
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

    range_flags(areas, start, end, &has_file);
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
    long err = range_check(areas, start, size_bytes, &end);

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
    long err = range_check(task->process->areas, start, size_bytes, &end);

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
