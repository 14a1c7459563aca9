/* Jobs whose regions the translator finds by itself (abi/regions.h). */
#pragma once

#include "host/plan/job.h"

/* Has the job translated, with those of JOB_WATCHED that `flags` has. */
void watch_add(struct job *job, uint32_t flags);

/* Makes a region of each function that one of the patterns of --region matches. */
void watch_add_functions(struct job *job, const struct options *options);

/* The file's table of struct region_function, or NULL if it has none. It is made once. */
GBytes *watch_function_table(const struct job *job, const struct job_file *file);
