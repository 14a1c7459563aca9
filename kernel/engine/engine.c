/* The list of engines. */
#include "kernel/engine/engine.h"

const struct engine_ops *engine_of(const struct plan_job *spec)
{
    static const struct engine_ops *const engines[ENGINE_COUNT] = {
        [ENGINE_NATIVE] = &engine_native,         [ENGINE_STEPPED] = &engine_stepped,
        [ENGINE_TRANSLATED] = &engine_translated, [ENGINE_PASSTHROUGH] = &engine_passthrough,
        [ENGINE_RING_0] = &engine_ring_0,
    };

    return engines[spec->engine];
}
