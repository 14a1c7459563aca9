/* A machine that cannot ask for files is given those that a trial run on this host reads. */
#pragma once

#include "host/commands/measure.h"

/* Runs each job's program here, and leaves the job with the files that it read. */
void trial_find_files(const struct measurement *measurement);
