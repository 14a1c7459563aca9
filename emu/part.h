/* The emulated CPUs as data: what CPUID says of each part and what its cores can count. */
#pragma once

#include "emu/tally.h"
#include "lib/model/cache.h"

/* Core designs, one bit each, so that a table row can name several. */
enum design {
    PENRYN = 1 << 0,
    NEHALEM = 1 << 1,
    IVY_BRIDGE = 1 << 2,
    SKYLAKE = 1 << 3,
    SUNNY_COVE = 1 << 4,
    GOLDEN_COVE = 1 << 5,
    LION_COVE = 1 << 6,
    GRACEMONT = 1 << 7,
    SKYMONT = 1 << 8,
    K10 = 1 << 9,
    ZEN2 = 1 << 10,
    ZEN4 = 1 << 11,

    COVES = SUNNY_COVE | GOLDEN_COVE | LION_COVE,
    MONTS = GRACEMONT | SKYMONT,
    SINCE_IVY_BRIDGE = IVY_BRIDGE | SKYLAKE | COVES | MONTS,
    SINCE_NEHALEM = NEHALEM | SINCE_IVY_BRIDGE,
    INTEL = PENRYN | SINCE_NEHALEM,
    ZENS = ZEN2 | ZEN4,
    AMD = K10 | ZENS,
};

struct cpuid {
    uint32_t eax, ebx, ecx, edx;
};

struct core_type {
    enum design design;
    unsigned general_count;
    uint32_t fixed_mask;
    struct cache_shape caches[CACHE_LEVELS];
    uint32_t leaf_1a_eax;
    struct cpuid leaf_23;
    uint32_t leaf_23_events;
};

struct part {
    const char *name; /* as in the catalog */
    const char *brand;
    uint32_t signature, max_leaf, max_extended_leaf;
    unsigned version; /* of Intel's architectural PMU */
    unsigned width_bits;
    struct cpuid leaf_a;       /* without version, width and, unless hybrid, the general count */
    struct core_type cores[2]; /* the second is a hybrid's E-core */
};

/* Returns NULL for an unknown name. */
const struct part *part_find(const char *name);

static inline bool part_is_hybrid(const struct part *part)
{
    return part->cores[1].design != 0;
}
