/* Lays out the model's caches, and prices their misses. */
#include "lib/model/model.h"

#include "lib/bytes.h"
#include "lib/model/cache_search.h"
#include "lib/model/weights.h"

static const struct cache_shape data_shapes[CACHE_LEVELS] = MODEL_DATA_CACHES;
static const struct cache_shape code_shapes[CACHE_LEVELS] = MODEL_CODE_CACHES;
static const enum replacement policies[CACHE_LEVELS] = { REPLACE_LRU };

CACHE_INLINE struct caches data_caches(struct model *model)
{
    struct caches caches = caches_lay_out(data_shapes, policies, &model->data, model->data_memory);

    caches.prefetches = true;
    return caches;
}

CACHE_INLINE struct caches code_caches(struct model *model)
{
    return caches_lay_out(code_shapes, policies, &model->code, model->code_memory);
}

void model_start(struct model *model)
{
    bytes_clear(model->data_memory, sizeof(model->data_memory));
    bytes_clear(model->code_memory, sizeof(model->code_memory));
    bytes_clear(&model->predictor, sizeof(model->predictor));
    caches_start(&model->data);
    caches_start(&model->code);
    model->started = true;
}

void model_empty(struct model *model)
{
    const struct caches data = data_caches(model), code = code_caches(model);

    caches_flush_all(&data);
    caches_flush_all(&code);
    bytes_clear(&model->predictor, sizeof(model->predictor));
}

static struct model_miss count_miss(struct model *model, enum model_signal signal, unsigned cycles)
{
    model->signals[signal]++;
    model->signals[MODEL_MEMORY_CYCLES] += cycles;
    return (struct model_miss){ signal, cycles };
}

struct model_miss model_search_data(struct model *model, struct cache_lines lines, unsigned access)
{
    static const uint16_t cycles[2][CACHE_LEVELS] = { { COST_MISS }, { COST_CHASED_MISS } };
    const struct caches caches = data_caches(model);
    uint64_t streamed_before = model->data.streamed_lines;
    unsigned level = caches_search_lines(&caches, lines, model->data.now);
    enum model_signal from_l2 = access & MODEL_ACCESS_STORE ? MODEL_STORE_L2 : MODEL_LOAD_L2;

    if (!level)
        return (struct model_miss){ 0 };
    return count_miss(model, from_l2 + level - 1,
                      cycles[!!(access & MODEL_ACCESS_CHASE)][level - 1] +
                          (model->data.streamed_lines - streamed_before) * COST_STREAMED);
}

struct model_miss model_search_code(struct model *model, uint64_t line)
{
    static const uint16_t cycles[] = { COST_FETCH_MISS };
    const struct caches caches = code_caches(model);
    unsigned level = caches_search(&caches, line, model->data.now);

    if (!level)
        return (struct model_miss){ 0 };
    return count_miss(model, MODEL_FETCH_MISS, cycles[level > 1]);
}
