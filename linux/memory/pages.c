/*
 * Gives areas their memory. That is done when they are mapped, so that no fault falls among the
 * counts, unless they are lazy. Pages that a process may write are its own, and fork copies them.
 */
#include "kernel/memory/service.h"
#include "linux/memory/memory.h"

/* What one fault supplies. The second is for a page next to those that an earlier one did. */
#define FAULT_BYTES         (64 * KIB)
#define ONGOING_FAULT_BYTES (512 * KIB)

static bool copy_file(struct areas *areas, const struct area *area, uint64_t vaddr,
                      uint64_t size_bytes)
{
    uint64_t offset = area->offset + (vaddr - area->start);

    if (!space_provide(&areas->space, vaddr, size_bytes, area->access, 0))
        return false;
    size_bytes = MIN(size_bytes, node_size_bytes(area->node) - offset);
    for (uint64_t done = 0, piece_bytes; (piece_bytes = size_bytes - done); done += piece_bytes) {
        const uint8_t *bytes = node_bytes(area->node, offset + done, &piece_bytes);

        if (bytes)
            space_fill(&areas->space, vaddr + done, bytes, piece_bytes);
    }
    return true;
}

/* Fills the start of a hole, and shortens `size_bytes` to that. */
static bool provide_file(struct areas *areas, const struct area *area, uint64_t vaddr,
                         uint64_t *size_bytes)
{
    uint64_t offset = area->offset + (vaddr - area->start);
    bool shared = area->flags & AREA_SHARED;
    bool may_write = shared ? !(area->flags & AREA_READ_ONLY) : area->access & ACCESS_WRITE;
    const uint8_t *pages = may_write ? NULL : node_constant_pages(area->node);

    if (pages)
        pages += offset;
    else if (shared)
        pages = node_shared_bytes(areas->system, area->node, offset, size_bytes, may_write);
    else
        return copy_file(areas, area, vaddr, *size_bytes);
    *size_bytes = align_up(*size_bytes, PAGE_BYTES);
    return pages && space_borrow(&areas->space, vaddr, pages, *size_bytes, area->access);
}

bool pages_provide(struct areas *areas, const struct area *area, uint64_t start, uint64_t end)
{
    struct mapping piece;

    if (!area->access)
        return true;
    if (!area->node)
        return space_provide(&areas->space, start, end - start, area->access,
                             area->flags & (AREA_LARGE | AREA_CONTIGUOUS));

    uint64_t file_bytes = align_up(node_size_bytes(area->node), PAGE_BYTES);

    end = MIN(end, area->start + (file_bytes - MIN(area->offset, file_bytes)));
    for (; start < end; start += piece.size_bytes) {
        piece = space_find(&areas->space, start, end - start);
        if (!piece.paddr && !provide_file(areas, area, start, &piece.size_bytes))
            return false;
    }
    return true;
}

static bool has_memory(const struct space *space, uint64_t vaddr)
{
    return space_find(space, vaddr, 1).paddr;
}

bool pages_supply(struct space *space, uint64_t vaddr)
{
    struct areas *areas = CONTAINER_OF(space, struct areas, space);
    const struct area *area = areas_find(areas, vaddr);
    uint64_t size_bytes = FAULT_BYTES, start = align_down(vaddr, size_bytes);

    if (!area || !area->access)
        return false;
    if (area->flags & AREA_LARGE)
        size_bytes = LARGE_PAGE_BYTES;
    else if ((start > area->start && has_memory(space, start - 1)) ||
             (start + size_bytes < area->end && has_memory(space, start + size_bytes) &&
              area->flags & AREA_STACK))
        size_bytes = ONGOING_FAULT_BYTES;
    start = align_down(vaddr, size_bytes);
    areas->system->out_of_memory |=
        !pages_provide(areas, area, MAX(start, area->start), MIN(start + size_bytes, area->end));
    return has_memory(space, vaddr);
}

bool pages_protect(struct areas *areas, const struct area *area)
{
    bool needs_copies = area->node && !(area->flags & AREA_SHARED) && area->access & ACCESS_WRITE;
    struct mapping piece;

    for (uint64_t at = area->start; needs_copies && at < area->end; at += piece.size_bytes) {
        piece = space_find(&areas->space, at, area->end - at);
        if (piece.borrowed)
            space_release(&areas->space, at, piece.size_bytes);
    }
    space_protect(&areas->space, area->start, area->end - area->start, area->access);
    return area->flags & AREA_LAZY || pages_provide(areas, area, area->start, area->end);
}

/* The first program's stack is all there and hardly used. Forks need not copy its zeros. */
static void trim_stack(struct space *space, struct area *area)
{
    for (uint64_t at = area->start; at < area->end;) {
        struct mapping piece = space_find(space, at, area->end - at);
        uint64_t zero_bytes =
            piece.paddr ? service_count_zeros(arch_physical(piece.paddr), piece.size_bytes)
                        : piece.size_bytes;

        space_release(space, at, align_down(zero_bytes, PAGE_BYTES));
        at = zero_bytes < piece.size_bytes ? area->end : at + zero_bytes;
    }
    area->flags |= AREA_LAZY;
}

bool pages_fork(struct areas *to, struct areas *from, struct area *area)
{
    if ((area->flags & (AREA_STACK | AREA_LAZY)) == AREA_STACK)
        trim_stack(&from->space, area);
    return area->flags & AREA_FORKED_EMPTY ||
           space_copy(&to->space, &from->space, area->start, area->end - area->start);
}
