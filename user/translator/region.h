/* Arrays that grow in place, and outlast the cache. New memory holds zeros. */
#pragma once

#include "user/translator/context.h"

/* Each has a GiB of addresses. The cache can reach the first by a 32-bit distance. */
enum region {
    REGION_RUNS,
    REGION_INHERITED_STACK, /* at TRANSLATOR_BEQUEST_VADDR */
    REGION_BLOCKS,
    REGION_LENGTHS,
    REGION_OUTPUT,
    REGION_TRACE,
    REGION_THREADS,
    REGION_LEVELS,
    REGION_FRAMES,
    REGION_FRAME_BUCKETS,
    REGION_PAIRS,
    REGION_PAIR_BUCKETS,
    REGION_COUNT
};

static inline void *region_start(enum region region)
{
    return (void *)(TRANSLATOR_REGIONS_VADDR + region * GIB);
}

/* Makes it at least that long, or ends the run. */
void region_need(enum region region, size_t size_bytes);
