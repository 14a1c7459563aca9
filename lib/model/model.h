/* The whole model of one core, as the translator runs it. The processes of a job share one. */
#pragma once

#include "lib/model/cache.h"
#include "lib/model/events.h"
#include "lib/model/predictor.h"

/* Skylake's, the emulated PMU's default. Code has a second level of its own, and no third. */
/* clang-format off */
#define MODEL_DATA_CACHES { { 32, 8 }, { 256, 4 }, { 8192, 16 } }
#define MODEL_CODE_CACHES { { 32, 8 }, { 512, 4 } }
/* clang-format on */
#define MODEL_CACHE_MEMORY_BYTES (1280 * KIB)

struct model {
    /* The caller clears these two, and then has model_start() do the rest. */
    uint64_t signals[MODEL_SIGNAL_COUNT];
    bool started;

    struct caches data, code;
    struct cache_hints code_hints;
    struct predictor predictor;
    uint64_t cache_memory[MODEL_CACHE_MEMORY_BYTES / sizeof(uint64_t)];
};

void model_start(struct model *model);

/* Empties the caches and the predictor. The counts go on. */
void model_empty(struct model *model);
