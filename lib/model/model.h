/*
 * The whole model of one core, as the translator runs it. The processes of a job share one. It
 * holds no pointer, so that QEMU's plugin can run it too, where it lies.
 */
#pragma once

#include "lib/model/cache.h"
#include "lib/model/events.h"
#include "lib/model/predictor.h"
#include "lib/model/weights.h"

/* Skylake's, the emulated PMU's default. Code has a second level of its own, and no third. */
/* clang-format off */
#define MODEL_DATA_CACHES { { 32, 8 }, { 256, 4 }, { 8192, 16 } }
#define MODEL_CODE_CACHES { { 32, 8 }, { 512, 4 } }
/* clang-format on */
#define MODEL_DATA_MEMORY_BYTES (1060 * KIB)
#define MODEL_CODE_MEMORY_BYTES (68 * KIB)

struct model {
    /* The caller clears these two, and then has model_start() do the rest. */
    uint64_t signals[MODEL_SIGNAL_COUNT];
    bool started;

    struct cache_state data, code;
    struct predictor predictor;
    _Alignas(CACHE_LINE_BYTES) uint64_t data_memory[MODEL_DATA_MEMORY_BYTES / sizeof(uint64_t)];
    uint64_t code_memory[MODEL_CODE_MEMORY_BYTES / sizeof(uint64_t)];
};

void model_start(struct model *model);

/* Empties the caches and the predictor. The counts go on. */
void model_empty(struct model *model);

/* A miss or a mispredict, and what it adds to the cost. All zeros is a hit. */
struct model_miss {
    uint16_t signal; /* enum model_signal */
    uint16_t cycles;
};

/* The part of the cost that a miss's cycles go to. */
static inline enum model_signal model_part_of(enum model_signal miss)
{
    return miss == MODEL_MISPREDICT ? MODEL_BRANCH_CYCLES : MODEL_MEMORY_CYCLES;
}

/* Flags of an access. A plain load has neither. */
#define MODEL_ACCESS_STORE BIT(0) /* with no load before it */
#define MODEL_ACCESS_CHASE BIT(1) /* the program waits for it before it can follow a pointer */

/* For what the hints did not find. These add any miss to the signals. The time is `data.now`. */
struct model_miss model_search_data(struct model *model, struct cache_lines lines, unsigned access);
struct model_miss model_search_code(struct model *model, uint64_t line);

static inline void model_count_mispredicts(struct model *model, uint64_t count)
{
    model->signals[MODEL_MISPREDICT] += count;
    model->signals[MODEL_BRANCH_CYCLES] += count * COST_MISPREDICT;
}
