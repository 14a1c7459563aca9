/* What a translated job counts, and the CPU that its program is shown. */
#pragma once

#include "lib/model/events.h"

/* A program reads each with RDPMC, by this number. */
enum tally {
    TALLY_INSTRUCTIONS,
    TALLY_BRANCHES,
    TALLY_CONDITIONALS,
    TALLY_MODELLED, /* the first of model_events; those before it are exact */
    TALLY_COST = TALLY_MODELLED,
    TALLY_COUNT = TALLY_MODELLED + MODEL_EVENT_COUNT
};

#define VIRTUAL_CPUID_LEAVES_MAX 160
#define VIRTUAL_CPUID_ANY        UINT32_MAX

/* An answer of CPUID. The first that matches holds, and with none it answers zeros. */
struct virtual_cpuid_leaf {
    uint32_t leaf, subleaf; /* either may be VIRTUAL_CPUID_ANY */
    uint32_t eax, ebx, ecx, edx;
};

static inline struct virtual_cpuid_leaf virtual_cpuid_find(const struct virtual_cpuid_leaf *leaves,
                                                           size_t count, uint32_t leaf,
                                                           uint32_t subleaf)
{
    for (const struct virtual_cpuid_leaf *row = leaves; row < leaves + count; row++)
        if ((row->leaf == leaf || row->leaf == VIRTUAL_CPUID_ANY) &&
            (row->subleaf == subleaf || row->subleaf == VIRTUAL_CPUID_ANY))
            return *row;
    return (struct virtual_cpuid_leaf){ 0 };
}
