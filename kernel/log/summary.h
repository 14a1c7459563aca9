/*
 * The summary for people, printed from the records as they are logged. It joins nothing: each count
 * is shown under the run that gave it, with the doubts that the host would raise.
 */
#pragma once

#include "abi/notices.h"
#include "abi/record.h"

/* The names in `job` and `event` records are kept, so they must last until the job is done. */
void summary_print_record(enum record_type type, const void *fields);

/* A notice that the kernel itself has logged. Each sentence is shown once for a job. */
void summary_print_notice(unsigned job, enum notice_code code, const char *sentence);

/* A piece of what the job's program wrote, after its `run` record. */
void summary_print_output(unsigned job, const void *bytes, size_t size_bytes);

/* For a job that prints its own results, whose totals are only its harness's. After its record. */
void summary_hide_values(unsigned job);
