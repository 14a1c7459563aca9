/* Tells what a program was denied from what it would not have found on this machine either. */
#pragma once

#include "host/decode/decode.h"
#include "host/options/options.h"

/*
 * Leaves in each job's `missing_files` only what this machine has, unless the options turn
 * auto-files off, and warns of such files. Only for a run whose plan was made here and now.
 */
void missed_review(struct result *result, const struct boot_log *log,
                   const struct options *options);
