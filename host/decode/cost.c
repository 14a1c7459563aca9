/* The kernel counts each part of `cost` as an event. A result has them inside that count. */
#include <string.h>

#include "host/decode/parts.h"
#include "lib/model/events.h"

/* What the other parts leave is the instructions'. */
static void fold_parts(struct count_map *counts)
{
    struct count *cost = map_find(counts, MODEL_COST);
    int64_t left = cost ? amount_integer(cost->value) : 0;
    json_t *parts = json_pack("{sI}", "instructions", (json_int_t)0);
    bool is_whole = cost && count_has_value(cost);

    for (const struct model_event *event = model_events; event < model_events + MODEL_EVENT_COUNT;
         event++) {
        if (!g_str_has_prefix(event->name, MODEL_COST_PART))
            continue;

        const struct count *part = map_find(counts, event->name);

        is_whole &= part && count_has_value(part);
        if (!part)
            continue;

        /* A region's counts are each rounded, and each corrected for the marks. */
        int64_t cycles = MIN(amount_integer(part->value), left);

        json_object_set_new(parts, event->name + strlen(MODEL_COST_PART), json_integer(cycles));
        left -= cycles;
        map_remove(count, counts, event->name);
    }
    json_object_set_new(parts, "instructions", json_integer(left));
    if (is_whole)
        cost->parts = g_steal_pointer(&parts);
    json_decref(parts);
}

void decode_cost_parts(struct result *result)
{
    FOR_EACH (job, result->jobs) {
        fold_parts(&job->counts);
        FOR_EACH (region, job->regions)
            fold_parts(&region->counts);
        FOR_EACH (thread, job->threads)
            fold_parts(&thread->counts);
    }
}
