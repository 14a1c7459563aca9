/* Tells what a program was denied from what it would not have found on this machine either. */
#pragma once

#include "host/decode/decode.h"
#include "host/options/options.h"

/* Those of the job's `missing_files` that the program could not have read here either. */
struct text_list missed_natively(const struct job_result *job, const struct job_log *ran);

/*
 * Leaves in each job's `missing_files` only what this machine has, unless the options turn
 * auto-files off, and warns of such files. Only for a run whose plan was made here and now.
 */
void missed_review(struct result *result, const struct boot_log *log,
                   const struct options *options);
