/* What the files that decode a log need of one another. */
#pragma once

#include "host/decode/decode.h"
#include "host/decode/symbols.h"
#include "host/result/notices.h"

#define RECORD_LOST "its record was lost from the log"

/* One of several snippets that shared a job. */
struct shared_snippet {
    const char *name;
    const struct job_snippet *snippet;
    GHashTable *notes; /* by struct run_log: its own part of that run's notes */
};

/* A job while it is decoded. */
struct job_decoding {
    const struct job_log *log;
    const struct shared_snippet *shared; /* NULL unless it is one */
    const struct result_machine *machine;
    struct job_result *job;
    struct symbols *symbols;
    const struct run_log *first_run; /* NULL if its record did not arrive */
    GHashTable *runs;                /* by their pass, for join.c */
    GPtrArray *sampled_runs;         /* the run of each pass that was joined, and has the samples */
};

void decode_machine(struct result *result, const GPtrArray *header);

/* Adds the job to the result; or, unless `shared` is NULL, that one of its snippets. */
void decode_job(struct result *result, const struct job_log *log,
                const struct shared_snippet *shared);

/* What the job's program noted in that run: see notes.h. */
static inline const json_t *decode_notes(const struct job_decoding *decoding,
                                         const struct run_log *run)
{
    return decoding->shared ? g_hash_table_lookup(decoding->shared->notes, run) : run->notes;
}

/* Warns of siblings that did not really run side by side. */
void decode_overlaps(struct result *result, const struct boot_log *log);

/* Once every job is in the result: if they are those of a profile, joins them into one. */
void decode_profile(struct result *result, const struct boot_log *log);

/* After that: moves the parts of each `cost` into it. */
void decode_cost_parts(struct result *result);

void decode_outcome(struct job_decoding *decoding);

/* The function in which a run ended: at its `stop` if it has one, or else exiting at `ip`. */
const char *decode_last_symbol(const struct job_decoding *decoding, const struct record_stop *stop,
                               uint64_t space, uint64_t ip);

/* Adds its callers to the job's `stop`. `stop_vaddr` lies inside the instruction that stopped. */
void decode_backtrace(const struct job_decoding *decoding, const struct run_log *run,
                      uint64_t stop_vaddr);

void decode_counts(struct job_decoding *decoding);
void decode_samples(struct job_decoding *decoding);

/* It comes after the samples. */
void decode_branches(const struct job_decoding *decoding);

/* Adds to one of the job's counts what its `event` record says of rings, counter and pass. */
void decode_describe_event(struct job_result *job, struct count *count,
                           const struct record_event *event);

/* The kernel counts energy in microjoules, and a result gives joules. Other counts stay as they
 * are. */
void decode_convert_energy(struct count *count, const struct record_event *event);
