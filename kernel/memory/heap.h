/* The kernel's own memory during a run. What is not freed goes when the run does. */
#pragma once

#include "lib/extents.h"

#define HEAP_CLASSES 8 /* of 16 bytes to 2 KiB; anything larger is whole pages */

struct heap {
    struct extents *memory; /* free physical memory */
    uint64_t wanted_bytes;  /* the first request that memory was too small for */
    void *free[HEAP_CLASSES];
    uint8_t *rest[HEAP_CLASSES]; /* of the page that each size is cut from */
};

/* Starts a zeroed heap on `memory`, which becomes a copy of `free`. */
void heap_open(struct heap *heap, struct extents *memory, const struct extents *free);

/* Whole pages, not cleared, for what outlasts a run. NULL if there are none. */
void *heap_take_pages(struct extents *memory, uint64_t size_bytes);

/* Not cleared, and aligned to its size rounded up to a power of two, or to a page. NULL if none. */
void *heap_take(struct heap *heap, uint64_t size_bytes);

void *heap_take_zeroed(struct heap *heap, uint64_t size_bytes);

/* With the size that it was taken with. `bytes` may be NULL. */
void heap_give(struct heap *heap, void *bytes, uint64_t size_bytes);

/* Returns NULL, and keeps the old bytes, when out of memory. */
void *heap_resize(struct heap *heap, void *bytes, uint64_t old_bytes, uint64_t new_bytes);

static inline void heap_note_refusal(struct heap *heap, uint64_t size_bytes)
{
    heap->wanted_bytes = heap->wanted_bytes ? heap->wanted_bytes : size_bytes;
}
