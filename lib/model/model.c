/* Lays out the model's caches. */
#include "lib/model/model.h"

#include "lib/bytes.h"

void model_start(struct model *model)
{
    static const struct cache_shape data[CACHE_LEVELS] = MODEL_DATA_CACHES;
    static const struct cache_shape code[CACHE_LEVELS] = MODEL_CODE_CACHES;
    static const enum replacement policies[CACHE_LEVELS] = { REPLACE_LRU };
    uint8_t *memory = (uint8_t *)model->cache_memory;

    bytes_clear(model->cache_memory, sizeof(model->cache_memory));
    bytes_clear(&model->predictor, sizeof(model->predictor));
    bytes_clear(&model->code_hints, sizeof(model->code_hints));
    caches_init(&model->data, data, policies, memory);
    caches_init(&model->code, code, policies, memory + caches_memory_bytes(data));
    model->data.prefetches = true;
    model->started = true;
}

void model_empty(struct model *model)
{
    caches_flush_all(&model->data);
    caches_flush_all(&model->code);
    bytes_clear(&model->predictor, sizeof(model->predictor));
}
