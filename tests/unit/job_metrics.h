/* The metrics of a job that a test describes in JSON. */
#pragma once

#include "host/base/json.h"
#include "host/result/result.h"

/* Takes the references. `machine` may be NULL. Returns NULL if the job gets no metrics. */
static inline json_t *job_metrics(json_t *machine, json_t *job)
{
    json_auto_t *stored =
        json_pack("{so s[o]}", "machine", machine ? machine : json_object(), "jobs", job);
    struct result *result = SHAPE_FROM_JSON(result, stored, FOR_PLAN, NULL);

    result_add_metrics(result);

    json_auto_t *written = SHAPE_TO_JSON(job_result, result->jobs.at[0], FOR_RESULT);

    result_free(result);
    return json_incref(json_object_get(written, "metrics"));
}
