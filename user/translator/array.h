/* Arrays that grow in place, and outlast the cache. New memory holds zeros. */
#pragma once

#include "user/translator/context.h"

/* Each has a GiB of addresses. The cache can reach the first by a 32-bit displacement. */
enum array {
    ARRAY_COUNTERS,
    ARRAY_INHERITED_STACK, /* at TRANSLATOR_INHERITED_STACK_VADDR */
    ARRAY_BLOCKS,
    ARRAY_LENGTHS,
    ARRAY_OUTPUT,
    ARRAY_TRACE,
    ARRAY_THREADS,
    ARRAY_LEVELS,
    ARRAY_FRAMES,
    ARRAY_FRAME_BUCKETS,
    ARRAY_PAIRS,
    ARRAY_PAIR_BUCKETS,
    ARRAY_REGION_ENTRY,
    ARRAY_COLLECTORS,
    ARRAY_PAGE_FUNCTIONS,
    ARRAY_CALLS,
    ARRAY_FUNCTION_TOTALS,
    ARRAY_PAGES,
    ARRAY_CHARGES,
    ARRAY_COUNT
};

static inline void *array_start(enum array array)
{
    return (void *)(TRANSLATOR_ARRAYS_VADDR + array * GIB);
}

/* Makes it at least that long, or ends the run. */
void array_reserve(enum array array, size_t size_bytes);
