/*
 * The summary for people, printed from the records as they are logged. It compares nothing and
 * joins nothing: each count is shown under the run that gave it.
 */
#pragma once

#include "abi/record.h"

/* The names in `job` and `event` records are kept, so they must last until the job is done. */
void summary_print_record(enum record_type type, const void *fields);

/* For a job that prints its own results, whose totals are only its harness's. After its record. */
void summary_hide_values(unsigned job);
