/* brk, mmap and their kin. */
#include "lib/executable.h"
#include "linux/memory/memory.h"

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

#define MS_ASYNC 1
#define MS_SYNC  4
#define MS_ALL   7

#define PKEY_ALL 3

#define MCL_CURRENT 1
#define MCL_ALL     7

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

    return vaddr % PAGE_BYTES || !range_fits(vaddr, size_bytes, SPACE_END_VADDR) ||
                   splits_large_page(areas, vaddr) || splits_large_page(areas, end)
               ? 0
               : end;
}

static bool is_mapped(const struct areas *areas, uint64_t start, uint64_t end)
{
    return areas_covered_end(areas, start, end) == end;
}

/* For a call that takes any number of bytes from the start of a page. */
static long find_end(const struct areas *areas, const uint64_t *args, uint64_t *end)
{
    *end = args[1] ? range_end(areas, args[0], args[1]) : args[0];
    if (args[0] % PAGE_BYTES)
        return -EINVAL;
    return *end || !args[1] ? 0 : range_fits(args[0], args[1], SPACE_END_VADDR) ? -EINVAL : -ENOMEM;
}

long call_brk(struct task *task, const uint64_t *args)
{
    struct areas *areas = task->process->areas;
    uint64_t wanted = args[0], old_end = align_up(areas->break_vaddr, PAGE_BYTES);
    struct area more = { old_end, align_up(wanted, PAGE_BYTES), ACCESS_READ | ACCESS_WRITE,
                         .flags = AREA_BREAK };

    if (wanted < areas->break_start_vaddr || wanted > SPACE_END_VADDR)
        return (long)areas->break_vaddr;
    if (more.end > old_end
            ? areas_are_free(areas, old_end, more.end - old_end) && areas_map(areas, more)
            : more.end == old_end || areas_unmap(areas, more.end, old_end))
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

    if (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE))
        return vaddr % page_bytes
                   ? -EINVAL
                   : clear_place(task, vaddr, size_bytes, !(flags & MAP_FIXED_NOREPLACE));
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

long call_mmap(struct task *task, const uint64_t *args)
{
    unsigned flags = args[3], type = flags & MAP_TYPE;
    struct area area = { .access = args[2] & PROT_ALL };
    bool writable = true;
    long result = args[5] % PAGE_BYTES ? -EINVAL : 0;

    if (!result && !(flags & MAP_ANONYMOUS))
        result = fs_find_mappable(task, (int)args[4], &area.node, &writable);
    if (result || !type || type > MAP_SHARED_VALIDATE || !args[1])
        return result ? result : -EINVAL;
    if (flags & MAP_GROWSDOWN || (flags & MAP_HUGETLB && (area.node || type != MAP_PRIVATE)))
        return -ENOSYS;
    if (type == MAP_SHARED_VALIDATE && flags & MAP_SYNC)
        return -EOPNOTSUPP;
    if (type != MAP_PRIVATE && !writable && area.access & ACCESS_WRITE)
        return -EACCES;
    if (area.node && !range_fits(args[5], args[1], INT64_MAX))
        return -EOVERFLOW;
    area.offset = area.node ? args[5] : 0;
    area.flags = type == MAP_PRIVATE ? 0 : AREA_SHARED | (writable ? 0 : AREA_READ_ONLY);
    if (flags & MAP_HUGETLB)
        area.flags |= AREA_LARGE;
    else if (is_lazy(task, area.node ? args[1] : 0, flags))
        area.flags |= AREA_LAZY;
    if (area.node || type == MAP_PRIVATE)
        return map(task, area, args[0], args[1], flags);
    area.node = args[1] <= SPACE_END_VADDR
                    ? node_create_anonymous(task->system, align_up(args[1], PAGE_BYTES))
                    : NULL;
    if (!area.node)
        return -ENOMEM;
    result = map(task, area, args[0], args[1], flags);
    node_drop(task->system, area.node);
    return result;
}

long call_ringside_map(struct task *task, const uint64_t *args)
{
    const struct area area = { .access = ACCESS_READ | ACCESS_WRITE,
                               .flags = args[1] & (AREA_LARGE | AREA_CONTIGUOUS) };

    return map(task, area, 0, args[0], MAP_POPULATE);
}

long call_munmap(struct task *task, const uint64_t *args)
{
    struct areas *areas = task->process->areas;
    uint64_t end = range_end(areas, args[0], args[1]);

    return !args[1] || !end ? -EINVAL : areas_unmap(areas, args[0], end) ? 0 : -ENOMEM;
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

long call_mprotect(struct task *task, const uint64_t *args)
{
    struct areas *areas = task->process->areas;
    uint64_t start = args[0], wanted_end;
    long err = find_end(areas, args, &wanted_end);
    bool has_file;

    if (args[2] & ~(uint64_t)(PROT_ALL | PROT_SEM | PROT_GROWSDOWN))
        return -EINVAL;
    if (err || !args[1])
        return err;

    /* What comes before a gap is changed, though the call fails. */
    uint64_t end = areas_covered_end(areas, start, wanted_end);

    if (end == start)
        return -ENOMEM;

    unsigned flags = flags_in(areas, start, end, &has_file);

    if (args[2] & PROT_GROWSDOWN) {
        if (!(flags & AREA_STACK))
            return -EINVAL;
        start = areas_find(areas, start)->start;
    }
    if (args[2] & ACCESS_WRITE && flags & AREA_READ_ONLY)
        return -EACCES;
    return areas_protect(areas, start, end, args[2] & PROT_ALL) && end == wanted_end ? 0 : -ENOMEM;
}

long call_mremap(struct task *task, const uint64_t *args)
{
    struct areas *areas = task->process->areas;
    uint64_t start = args[0], end = range_end(areas, start, args[1]), flags = args[3];
    uint64_t size_bytes = align_up(args[2], PAGE_BYTES);
    const struct area *area = areas_find(areas, start);
    long to = (long)start;

    if (flags > (MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP) || start % PAGE_BYTES ||
        (flags && !(flags & MREMAP_MAYMOVE)) || !size_bytes || size_bytes > SPACE_END_VADDR)
        return -EINVAL;
    if (!area || !end)
        return -EFAULT;
    if (flags & MREMAP_DONTUNMAP || area->flags & AREA_LARGE || end == start)
        return end == start && !(area->flags & AREA_SHARED) ? -EINVAL : -ENOSYS;
    if (MIN(end, start + size_bytes) > area->end &&
        (flags & MREMAP_FIXED || size_bytes > end - start))
        return -EFAULT;

    struct area more = *area;

    more.offset += more.node ? end - area->start : 0;
    if (flags & MREMAP_FIXED)
        to = args[4] < end && args[4] + size_bytes > start
                 ? -EINVAL
                 : clear_place(task, args[4], size_bytes, true);
    else if (size_bytes > end - start && !areas_are_free(areas, end, start + size_bytes - end))
        to = flags ? place(task, 0, size_bytes, 0, PAGE_BYTES) : -ENOMEM;
    if (to < 0)
        return to;
    more.start = to + (end - start);
    more.end = to + size_bytes;
    if (more.start < more.end ? !areas_map(areas, more)
                              : !areas_unmap(areas, start + size_bytes, end))
        return -ENOMEM;
    return to == (long)start || areas_move(areas, to, start, MIN(end, start + size_bytes))
               ? to
               : -ENOMEM;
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
        return areas_mark(areas, start, end, AREA_NOT_FORKED, advice == MADV_DONTFORK) ? 0
                                                                                       : -ENOMEM;
    case MADV_WIPEONFORK:
    case MADV_KEEPONFORK:
        if (has_file)
            return advice == MADV_WIPEONFORK ? -EINVAL : 0;
        return areas_mark(areas, start, end, AREA_FORKED_EMPTY, advice == MADV_WIPEONFORK)
                   ? 0
                   : -ENOMEM;
    case MADV_POPULATE_READ:
        return populate_for(areas, start, end, ACCESS_READ);
    case MADV_POPULATE_WRITE:
        return populate_for(areas, start, end, ACCESS_WRITE);
    default:
        return 0; /* a hint, which no program can see the effect of */
    }
}

/* A gap makes it fail, but only after it has done the rest. */
long call_madvise(struct task *task, const uint64_t *args)
{
    struct areas *areas = task->process->areas;
    unsigned advice = args[2];
    uint64_t end;
    long err = find_end(areas, args, &end);

    if (advice >= MADV_END || (advice > MADV_DONTNEED && advice < MADV_FREE))
        return -EINVAL;
    if (err || !args[1] || (err = advise(areas, args[0], end, advice)))
        return err;
    return is_mapped(areas, args[0], end) ? 0 : -ENOMEM;
}

long call_mincore(struct task *task, const uint64_t *args)
{
    struct areas *areas = task->process->areas;
    uint64_t end = align_up(args[0] + args[1], PAGE_BYTES), to = args[2];

    if (args[0] % PAGE_BYTES)
        return -EINVAL;
    if (!range_fits(args[0], args[1], SPACE_END_VADDR) || !is_mapped(areas, args[0], end))
        return -ENOMEM;
    for (uint64_t at = args[0]; at < end;) {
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
long call_msync(struct task *task, const uint64_t *args)
{
    if (args[2] > MS_ALL || (args[2] & MS_ASYNC && args[2] & MS_SYNC))
        return -EINVAL;

    uint64_t end;
    long err = find_end(task->process->areas, args, &end);

    return err ? err : is_mapped(task->process->areas, args[0], end) ? 0 : -ENOMEM;
}

/* Nothing is ever swapped out, so locking only makes pages present. */
static long lock(struct areas *areas, const uint64_t *args, bool populates)
{
    uint64_t start = align_down(args[0], PAGE_BYTES), end = align_up(args[0] + args[1], PAGE_BYTES);

    if (!range_fits(args[0], args[1], SPACE_END_VADDR) || !is_mapped(areas, start, end))
        return -ENOMEM;
    return populates ? populate(areas, start, end) : 0;
}

long call_mlock(struct task *task, const uint64_t *args)
{
    return lock(task->process->areas, args, true);
}

long call_munlock(struct task *task, const uint64_t *args)
{
    return lock(task->process->areas, args, false);
}

long call_mlockall(struct task *task, const uint64_t *args)
{
    if (!args[0] || args[0] > MCL_ALL)
        return -EINVAL;
    return args[0] & MCL_CURRENT ? populate(task->process->areas, 0, SPACE_END_VADDR) : 0;
}

long call_munlockall(struct task *task, const uint64_t *args)
{
    (void)task;
    (void)args;
    return 0;
}

/* As on a CPU whose protection keys are off, which CPUID also says. */
long call_pkey_alloc(struct task *task, const uint64_t *args)
{
    (void)task;
    return args[0] || args[1] > PKEY_ALL ? -EINVAL : -ENOSPC;
}
