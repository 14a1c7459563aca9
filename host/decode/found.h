/* The regions that the translator found by itself (abi/regions.h). */
#pragma once

#include "abi/regions.h"
#include "abi/translation.h"
#include "host/decode/parts.h"

struct found_entry {
    uint64_t kind, image, thread_id, number, calls, flags;
    int64_t counts[TALLY_COUNT];
    const char *name; /* from result_text() */
};

/* The stream's struct found_entry, up to the first that makes no sense. */
GArray *found_read(const uint8_t *bytes, size_t size_bytes);

/* Adds them to the regions of a job that is otherwise decoded. */
void found_decode(struct job_result *job, const struct job_log *log);

/* Once all jobs are decoded: a pattern of --region that led to no region is a problem. */
void found_check_patterns(struct result *result);
