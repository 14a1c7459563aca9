/* The one place that knows how earlier releases' logs and results differ from today's. */
#pragma once

#include "host/result/result.h"

/* For a result that has just been read from JSON or decoded from a log. */
void migrate_result(struct result *result);

/* For what only the log has of a job's stop. */
void migrate_logged_stop(struct job_result *job, const struct record_stop *stop);
