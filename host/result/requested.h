/*
 * The metrics that the user asked for. Their definitions travel with the job, as its `wanted`, so
 * that a log gives them on whatever CPU it was made:
 *
 *     { "metrics": [ { name, formula, unit, aliases, cpus, optional, reason } ], "inputs": [ EVENT
 * ] }
 *
 * Of the definitions of one name, the first that suits the CPU and has a value holds. If none
 * suits it, an `optional` metric is left out, and another is absent. Each of
 * `cpus` is a list in the order of enum requested_cpu. `inputs` were counted only for the metrics.
 */
#pragma once

#include "host/result/result.h"

enum requested_cpu {
    REQUESTED_VENDOR,
    REQUESTED_FAMILY,
    REQUESTED_MODEL_FIRST,
    REQUESTED_MODEL_LAST,
    REQUESTED_CORE_TYPE,
    REQUESTED_STEPPINGS,
};

/* Adds them to `metrics`, from the job's counts or a region's. Drops the inputs that are absent. */
void requested_add_metrics(struct count_map *metrics, const struct result *result,
                           const struct job_result *job, struct count_map *counts);
