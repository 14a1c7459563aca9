/* A suite's benchmarks in its result. */
#pragma once

#include "host/decode/gather.h"

/*
 * Adds those that the program's own report gives, if the job is a suite. `output` is its standard
 * output, or NULL if that is in the log. A suite with no benchmark at all is a problem.
 */
void benchmarks_complete(struct result *result, const struct boot_log *log, const GString *output);

/* Whether the job was to count its cost, and yet a benchmark has none. */
bool benchmarks_need_cost(const struct job_result *job);

/* Whether any benchmark was timed by its harness. */
bool benchmarks_are_timed(const struct job_result *job);

/* For the `watching` of a second run, whose clock follows the cost: what this run's clock gave. */
json_t *benchmarks_save_instructions(const struct job_result *job);
