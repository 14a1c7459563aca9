/*
 * Gives areas their memory. That is done when they are mapped, so that no fault falls among the
 * counts, unless they are lazy. Pages that a process may write are its own, and fork copies them.
 *
 * A page of a private mapping shows its file until the process writes to it. It is the plan's page
 * or a copy, which is dropped when the file changes. While a shared mapping can change the file
 * unseen, it is the file's own page instead, and is copied at the first write.
 */
#include "lib/bytes.h"
#include "linux/memory/memory.h"
#include "linux/task/usage.h"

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
    for (uint64_t done = 0, piece_bytes; done < size_bytes; done += piece_bytes) {
        piece_bytes = size_bytes - done;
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
    bool may_write = shared ? area_writes_file(area) : area->access & ACCESS_WRITE;
    const uint8_t *pages = may_write ? NULL : node_constant_pages(area->node);
    unsigned access = shared ? area->access : (area->access | ACCESS_READ) & ~ACCESS_WRITE;

    if (pages)
        pages += offset;
    else if (shared || node_mappings(area->node)->shared_writers)
        pages = node_shared_bytes(areas->system, area->node, offset, size_bytes,
                                  area_writes_file(area));
    else
        return copy_file(areas, area, vaddr, *size_bytes);
    *size_bytes = align_up(*size_bytes, PAGE_BYTES);
    return pages && space_borrow(&areas->space, vaddr, pages, *size_bytes, access);
}

/* The address in an area that maps a file's offset, or whichever of its ends is nearer to that. */
static uint64_t address_of(const struct area *area, uint64_t offset)
{
    return area->start + MIN(offset - MIN(area->offset, offset), area->end - area->start);
}

static uint64_t file_end_in(const struct area *area)
{
    return address_of(area, align_up(node_size_bytes(area->node), PAGE_BYTES));
}

bool pages_provide(struct areas *areas, const struct area *area, uint64_t start, uint64_t end)
{
    struct mapping piece;

    if (!area->access)
        return true;
    if (!area->node)
        return space_provide(&areas->space, start, end - start, area->access,
                             area->flags & (AREA_LARGE | AREA_CONTIGUOUS));
    end = MIN(end, file_end_in(area));
    for (; start < end; start += piece.size_bytes) {
        piece = space_find(&areas->space, start, end - start);
        if (!piece.paddr && !provide_file(areas, area, start, &piece.size_bytes))
            return false;
    }
    return true;
}

void pages_release(struct areas *areas, uint64_t start, uint64_t end)
{
    usage_release(areas, start, end);
    space_release(&areas->space, start, end - start);
}

static void release_unwritten(struct areas *areas, uint64_t start, uint64_t end)
{
    struct mapping piece;

    for (uint64_t at = start; at < end; at += piece.size_bytes) {
        piece = space_find(&areas->space, at, end - at);
        if (piece.borrowed) {
            pages_release(areas, at, at + piece.size_bytes);
        } else if (piece.paddr) {
            for (uint64_t page = at; page < at + piece.size_bytes; page += PAGE_BYTES)
                if (!arch_space_is_dirty(areas->space.root, page))
                    pages_release(areas, page, page + PAGE_BYTES);
        }
    }
}

void pages_refresh(struct node *node, uint64_t offset, uint64_t end)
{
    for (struct area *area = node_mappings(node)->first; area; area = area->next_of_node) {
        uint64_t first = address_of(area, align_down(offset, PAGE_BYTES));
        uint64_t last = address_of(area, align_up(end, PAGE_BYTES));
        uint64_t cut = MAX(first, MIN(file_end_in(area), last));

        /* Past the file's end, even pages that the process has written go, as under Linux. */
        if (cut < last)
            pages_release(area->areas, cut, last);
        if (!area_writes_file(area))
            release_unwritten(area->areas, first, cut);
    }
}

static bool is_copied_to_write(const struct area *area)
{
    return area->node && !(area->flags & AREA_SHARED) && area->access & ACCESS_WRITE;
}

static bool copy_on_write(struct areas *areas, const struct area *area, uint64_t page)
{
    if (!is_copied_to_write(area))
        return false;
    pages_release(areas, page, page + PAGE_BYTES);
    if (copy_file(areas, area, page, PAGE_BYTES))
        return true;
    areas->system->out_of_memory = true;
    return false;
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
    if (has_memory(space, vaddr))
        return copy_on_write(areas, area, align_down(vaddr, PAGE_BYTES));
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
    bool needs_copies = is_copied_to_write(area);
    struct mapping piece;

    for (uint64_t at = area->start; needs_copies && at < area->end; at += piece.size_bytes) {
        piece = space_find(&areas->space, at, area->end - at);
        if (piece.borrowed)
            pages_release(areas, at, at + piece.size_bytes);
    }
    space_protect(&areas->space, area->start, area->end - area->start, area->access);
    return area->flags & AREA_LAZY || pages_provide(areas, area, area->start, area->end);
}

static uint64_t leading_zero_bytes(const uint64_t *words, uint64_t size_bytes)
{
    return (bytes_skip_zeros(words, words + size_bytes / sizeof(*words)) - words) * sizeof(*words);
}

void pages_trim_stack(struct area *area)
{
    if (area->flags & AREA_LAZY)
        return;
    area->flags |= AREA_LAZY;

    uint64_t end = area->start;

    while (end < area->end) {
        struct mapping piece = space_find(&area->areas->space, end, area->end - end);
        uint64_t zero_bytes = piece.paddr
                                  ? leading_zero_bytes(arch_physical(piece.paddr), piece.size_bytes)
                                  : piece.size_bytes;

        end += zero_bytes;
        if (zero_bytes < piece.size_bytes)
            break;
    }
    pages_release(area->areas, area->start, align_down(end, PAGE_BYTES));
}

bool pages_fork(struct areas *to, struct area *area)
{
    /* The first program's stack is all there and hardly used. Forks need not copy its zeros. */
    if (area->flags & AREA_STACK)
        pages_trim_stack(area);
    return area->flags & AREA_WIPEONFORK ||
           space_copy(&to->space, &area->areas->space, area->start, area->end - area->start);
}
