/* From a log's records to a result. The log is all it takes; symbols need the programs too. */
#pragma once

#include "host/decode/gather.h"
#include "host/result/result.h"

struct decoded {
    struct result *result;
    struct boot_log *log; /* for the programs' output and files; it points into the reader */
};

/* Of the last complete boot, or else the last. Returns false if there is no record at all. */
bool decode_log(struct decoded *decoded, struct log_reader *reader, GError **error);
void decode_free(struct decoded *decoded);

/* Takes these paths out of the job's `missing_files`. */
void decode_drop_misses(struct job_result *job, const struct text_list *paths);
