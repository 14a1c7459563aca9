/* Maps, frees and copies a program's memory. Its bytes are reached through physical addresses. */
#include "kernel/memory/space.h"

#include "kernel/memory/user_helper.h"
#include "lib/bytes.h"
#include "user/translator/translator.h"

bool space_create(struct space *space, struct heap *heap, struct helper_data *data)
{
    *space = (struct space){ .root = arch_space_create(heap->memory), .heap = heap, .stale = true };
    if (space->root && helper_map(space->root, heap->memory, data))
        return true;
    heap_note_refusal(heap, PAGE_BYTES);
    return false;
}

void space_destroy(struct space *space)
{
    if (space->before_end)
        space->before_end(space);
    if (space->root)
        arch_space_destroy(space->root, space->heap->memory);
}

/* The page tables answer a table at a time, and a hole can span many. */
struct mapping space_find(const struct space *space, uint64_t vaddr, uint64_t size_bytes)
{
    struct mapping mapping = arch_space_find(space->root, vaddr, size_bytes);

    while (!mapping.paddr && mapping.size_bytes < size_bytes) {
        struct mapping next = arch_space_find(space->root, vaddr + mapping.size_bytes,
                                              size_bytes - mapping.size_bytes);

        if (next.paddr)
            break;
        mapping.size_bytes += next.size_bytes;
    }
    return mapping;
}

static bool map(struct space *space, uint64_t vaddr, struct mapping piece)
{
    /* A large page may take the place of an empty table, which the CPU may remember. */
    space->stale |= piece.large;
    if (arch_space_map(space->root, space->heap->memory, vaddr, piece))
        return true;
    heap_note_refusal(space->heap, piece.size_bytes);
    return false;
}

static bool is_the_programs(uint64_t vaddr)
{
    return vaddr - SPACE_TRANSLATOR_VADDR >= SPACE_TRANSLATOR_BYTES;
}

/* Maps memory into a hole. */
static bool give(struct space *space, uint64_t vaddr, struct mapping piece)
{
    piece.untouched = space->tracks_use_bits && is_the_programs(vaddr) && !piece.large;
    if (!map(space, vaddr, piece))
        return false;
    if (is_the_programs(vaddr))
        space->given_bytes += piece.size_bytes;
    return true;
}

/* Every change to pages that have memory comes through here. */
static void change(struct space *space, uint64_t vaddr, struct mapping piece)
{
    if (space->forget_code && arch_space_find(space->root, vaddr, 1).access & ACCESS_EXECUTE)
        space->forget_code(space, vaddr, piece.size_bytes);
    space->stale = true;
    map(space, vaddr, piece);
}

/* Fills as much of a hole as one piece of physical memory can. Returns its bytes, not cleared. */
static uint8_t *fill_hole(struct space *space, uint64_t vaddr, struct mapping *piece, bool whole)
{
    uint64_t page_bytes = piece->large ? LARGE_PAGE_BYTES : PAGE_BYTES;
    struct extents *memory = space->heap->memory;

    piece->paddr = extents_take_lowest(memory, piece->size_bytes, page_bytes);
    if (!piece->paddr && (whole || piece->size_bytes > extents_total_bytes(memory)))
        return NULL;
    while (!piece->paddr && piece->size_bytes > page_bytes) {
        piece->size_bytes = align_up(piece->size_bytes / 2, page_bytes);
        piece->paddr = extents_take_lowest(memory, piece->size_bytes, page_bytes);
    }
    return piece->paddr && give(space, vaddr, *piece) ? arch_physical(piece->paddr) : NULL;
}

bool space_provide(struct space *space, uint64_t vaddr, uint64_t size_bytes, unsigned access,
                   unsigned properties)
{
    struct mapping piece;

    for (uint64_t done = 0; done < size_bytes; done += piece.size_bytes) {
        piece = space_find(space, vaddr + done, size_bytes - done);
        if (piece.paddr)
            continue;
        piece.access = access;
        piece.large = properties & SPACE_LARGE;

        uint8_t *bytes = fill_hole(space, vaddr + done, &piece, properties & SPACE_CONTIGUOUS);

        if (!bytes) {
            heap_note_refusal(space->heap, size_bytes);
            return false;
        }
        bytes_clear(bytes, piece.size_bytes);
    }
    return true;
}

bool space_borrow(struct space *space, uint64_t vaddr, const void *pages, uint64_t size_bytes,
                  unsigned access)
{
    return give(space, vaddr,
                (struct mapping){ arch_paddr(pages), size_bytes, access, .borrowed = true });
}

void space_protect(struct space *space, uint64_t vaddr, uint64_t size_bytes, unsigned access)
{
    struct mapping piece;

    for (uint64_t done = 0; done < size_bytes; done += piece.size_bytes) {
        piece = arch_space_find(space->root, vaddr + done, size_bytes - done);
        piece.access = access;
        if (piece.paddr)
            change(space, vaddr + done, piece);
    }
}

static void unmap(struct space *space, uint64_t vaddr, struct mapping piece)
{
    piece.paddr = 0;
    change(space, vaddr, piece);
}

void space_release(struct space *space, uint64_t vaddr, uint64_t size_bytes)
{
    struct mapping piece;

    for (uint64_t done = 0; done < size_bytes; done += piece.size_bytes) {
        piece = arch_space_find(space->root, vaddr + done, size_bytes - done);
        if (!piece.paddr)
            continue;
        unmap(space, vaddr + done, piece);
        if (is_the_programs(vaddr + done))
            space->given_bytes -= piece.size_bytes;
        if (!piece.borrowed)
            extents_add(space->heap->memory, piece.paddr, piece.paddr + piece.size_bytes);
    }
}

bool space_move(struct space *space, uint64_t to_vaddr, uint64_t from_vaddr, uint64_t size_bytes)
{
    struct mapping piece;

    for (uint64_t done = 0; done < size_bytes; done += piece.size_bytes) {
        piece = arch_space_find(space->root, from_vaddr + done, size_bytes - done);
        if (!piece.paddr)
            continue;
        if (!map(space, to_vaddr + done, piece))
            return false;
        arch_space_copy_use_bits(space->root, to_vaddr + done, space->root, from_vaddr + done,
                                 piece.size_bytes);
        unmap(space, from_vaddr + done, piece);
    }
    return true;
}

bool space_copy(struct space *to, const struct space *from, uint64_t vaddr, uint64_t size_bytes)
{
    struct mapping piece;

    for (uint64_t done = 0; done < size_bytes; done += piece.size_bytes) {
        piece = arch_space_find(from->root, vaddr + done, size_bytes - done);
        if (piece.borrowed && !give(to, vaddr + done, piece))
            return false;
        if (piece.borrowed || !piece.paddr)
            continue;

        const uint8_t *original = arch_physical(piece.paddr);
        uint8_t *bytes = fill_hole(to, vaddr + done, &piece, false);

        if (!bytes) {
            heap_note_refusal(to->heap, size_bytes);
            return false;
        }
        bytes_copy(bytes, original, piece.size_bytes);
        arch_space_copy_use_bits(to->root, vaddr + done, from->root, vaddr + done,
                                 piece.size_bytes);
    }
    return true;
}

bool space_inherit(struct space *to, const struct space *from)
{
    return !from->profiler ||
           space_copy(to, from, TRANSLATOR_INHERITED_STACK_VADDR, TRANSLATOR_INHERITED_STACK_BYTES);
}

uint64_t space_touched_bytes(const struct space *space, uint64_t vaddr, uint64_t size_bytes)
{
    uint64_t end = vaddr + size_bytes, total_bytes = 0;
    uint64_t lower_end = MIN(end, SPACE_TRANSLATOR_VADDR);
    uint64_t upper_start = MAX(vaddr, SPACE_TRANSLATOR_VADDR + SPACE_TRANSLATOR_BYTES);

    if (vaddr < lower_end)
        total_bytes += arch_space_accessed_bytes(space->root, vaddr, lower_end);
    if (upper_start < end)
        total_bytes += arch_space_accessed_bytes(space->root, upper_start, end);
    return total_bytes;
}

uint64_t space_resident_bytes(const struct space *space)
{
    return space_touched_bytes(space, 0, SPACE_END_VADDR);
}

bool space_supply(struct space *space, uint64_t vaddr)
{
    if (vaddr >= SPACE_END_VADDR || !space->supply)
        return false;

    struct mapping page = arch_space_find(space->root, vaddr, 1);
    bool may_need_copy = page.borrowed && !(page.access & ACCESS_WRITE);

    return (!page.paddr || may_need_copy) && space->supply(space, vaddr);
}

uint8_t *space_reach(struct space *space, uint64_t vaddr, uint64_t *size_bytes, unsigned access)
{
    if (vaddr >= HELPER_DATA_VADDR + sizeof(struct helper_data))
        return NULL;

    /* Most are a few bytes of a page in use, which takes one walk of the tables. */
    if (*size_bytes <= PAGE_BYTES - vaddr % PAGE_BYTES && !(access & ACCESS_EXECUTE)) {
        uint8_t *bytes = arch_space_byte(space->root, vaddr, access);

        if (bytes)
            return bytes;
    }

    struct mapping piece = arch_space_find(space->root, vaddr, MIN(*size_bytes, GIB));

    while ((!piece.paddr || access & ACCESS_WRITE & ~piece.access) && space_supply(space, vaddr))
        piece = arch_space_find(space->root, vaddr, MIN(*size_bytes, GIB));
    *size_bytes = piece.size_bytes;
    if (!piece.paddr || (piece.access & access) != access)
        return NULL;
    if (access)
        arch_space_touch(space->root, vaddr, piece.size_bytes, access);
    return arch_physical(piece.paddr);
}

uint8_t *space_page(struct space *space, uint64_t vaddr, unsigned access)
{
    return space_reach(space, vaddr, &(uint64_t){ 1 }, access);
}

bool space_read(struct space *space, void *to, uint64_t vaddr, uint64_t size_bytes)
{
    for (uint64_t done = 0, piece_bytes; (piece_bytes = size_bytes - done); done += piece_bytes) {
        const uint8_t *piece = space_reach(space, vaddr + done, &piece_bytes, ACCESS_READ);

        if (!piece)
            return false;
        bytes_copy((uint8_t *)to + done, piece, piece_bytes);
    }
    return true;
}

static bool store(struct space *space, uint64_t vaddr, const uint8_t *from, uint64_t size_bytes,
                  unsigned access)
{
    for (uint64_t done = 0, piece_bytes; (piece_bytes = size_bytes - done); done += piece_bytes) {
        uint8_t *piece = space_reach(space, vaddr + done, &piece_bytes, access);

        if (!piece)
            return false;
        if (from)
            bytes_copy(piece, from + done, piece_bytes);
        else
            bytes_clear(piece, piece_bytes);
    }
    return true;
}

bool space_write(struct space *space, uint64_t vaddr, const void *from, uint64_t size_bytes)
{
    return store(space, vaddr, from, size_bytes, ACCESS_WRITE);
}

void space_fill(struct space *space, uint64_t vaddr, const void *from, uint64_t size_bytes)
{
    store(space, vaddr, from, size_bytes, 0);
}
