/* A snippet's part of a result, from the notes of its harness. */
#pragma once

#include "host/decode/parts.h"

/* Whether the job is a snippet's, even if the record that says so was lost. */
bool snippet_owns(const struct result *result, const struct job_decoding *decoding);

/* In place of decode_counts(), for such a job. */
void snippet_decode(struct job_decoding *decoding);

/* Adds to the job's `stop` and `reason` where in the snippet it stopped. */
void snippet_locate_stop(struct job_result *job, const json_t *notes);

/* Whether a job that several snippets shared gave none of them a result. */
bool snippet_shared_job_failed(const struct job_log *log);

/* Adds a job for each snippet that shared this one, unless it failed. False if none did share it.
 */
bool snippet_decode_shared_job(struct result *result, const struct job_log *log);
