/* Small objects come from a list for each size, and large ones straight from free memory. */
#include "kernel/memory/heap.h"

#include "arch/arch.h"
#include "lib/bytes.h"

#define SMALLEST_BITS 4
#define LARGEST_BYTES BIT(SMALLEST_BITS + HEAP_CLASSES - 1)

void heap_open(struct heap *heap, struct extents *memory, const struct extents *free)
{
    /* A program can leave any number of holes. */
    memory->reach_page = arch_physical;
    extents_copy(memory, free);
    heap->memory = memory;
}

void *heap_take_pages(struct extents *memory, uint64_t size_bytes)
{
    uint64_t paddr =
        extents_take_highest(memory, align_up(MAX(size_bytes, 1), PAGE_BYTES), PAGE_BYTES);

    return paddr ? arch_physical(paddr) : NULL;
}

static unsigned class_of(uint64_t size_bytes)
{
    return size_bytes <= BIT(SMALLEST_BITS) ? 0
                                            : 64 - SMALLEST_BITS - __builtin_clzll(size_bytes - 1);
}

static void *take_small(struct heap *heap, unsigned class)
{
    uint8_t *bytes = heap->free[class];

    if (bytes) {
        heap->free[class] = *(void **)bytes;
        return bytes;
    }
    bytes = heap->rest[class];
    if (!((uintptr_t)bytes % PAGE_BYTES))
        bytes = heap_take_pages(heap->memory, PAGE_BYTES);
    if (bytes)
        heap->rest[class] = bytes + BIT(SMALLEST_BITS + class);
    return bytes;
}

void *heap_take(struct heap *heap, uint64_t size_bytes)
{
    void *bytes = size_bytes <= LARGEST_BYTES       ? take_small(heap, class_of(size_bytes))
                  : size_bytes < PHYSICAL_RAM_LIMIT ? heap_take_pages(heap->memory, size_bytes)
                                                    : NULL;

    if (!bytes)
        heap_note_refusal(heap, size_bytes);
    return bytes;
}

void *heap_take_zeroed(struct heap *heap, uint64_t size_bytes)
{
    void *bytes = heap_take(heap, size_bytes);

    if (bytes)
        bytes_clear(bytes, size_bytes);
    return bytes;
}

void heap_give(struct heap *heap, void *bytes, uint64_t size_bytes)
{
    if (bytes && size_bytes > LARGEST_BYTES) {
        extents_add(heap->memory, arch_paddr(bytes),
                    arch_paddr(bytes) + align_up(size_bytes, PAGE_BYTES));
    } else if (bytes) {
        *(void **)bytes = heap->free[class_of(size_bytes)];
        heap->free[class_of(size_bytes)] = bytes;
    }
}

void *heap_resize(struct heap *heap, void *bytes, uint64_t old_bytes, uint64_t new_bytes)
{
    void *moved = heap_take(heap, new_bytes);

    if (moved) {
        bytes_copy(moved, bytes, MIN(old_bytes, new_bytes));
        heap_give(heap, bytes, old_bytes);
    }
    return moved;
}
