/* The jobs that make a profile. */
#pragma once

#include "host/plan/job.h"

/* One for the events that are counted exactly, and one for each of the others. Fails on bad input.
 */
void profile_add_jobs(GPtrArray *jobs, const struct options *options, char *const *argv,
                      bool host_has_counters);

/* Only the first of those, which counts all the events, and profiles those that it can. */
struct job *profile_add_exact_job(GPtrArray *jobs, const struct options *options, char *const *argv,
                                  GPtrArray *events);

/* What the kernel unwinds the job's samples in that file by, or NULL. It is made once. */
GBytes *profile_unwind_table(const struct job *job, const struct job_file *file);

/* Adds to a file's entry in `about` what names its addresses when the file itself is gone. */
void profile_describe_file(json_t *entry, GBytes *bytes);
