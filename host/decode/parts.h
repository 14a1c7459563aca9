/* What the files that decode a log need of one another. */
#pragma once

#include "host/decode/decode.h"
#include "host/decode/symbols.h"
#include "host/result/notices.h"

#define RECORD_LOST "its record was lost from the log"

/* A job while it is decoded. */
struct job_decoding {
    const struct job_log *log;
    const json_t *machine;
    json_t *job;
    struct samples *samples;
    struct symbols *symbols;
    const struct run_log *first_run; /* NULL if its record did not arrive */
    GHashTable *runs;                /* by their pass, for join.c */
    GPtrArray *sampled_runs;         /* the run of each pass that was joined, and has the samples */
};

json_t *decode_machine(const GPtrArray *header, json_t *document);

/* Adds the job to the result, and returns it. */
json_t *decode_job(struct result *result, const struct job_log *log);

/* Warns of siblings that did not really run side by side. */
void decode_overlaps(struct result *result, const struct boot_log *log);

/* Once every job is in the result: if they are those of a profile, joins them into one. */
void decode_profile(struct result *result, const struct boot_log *log);

void decode_outcome(struct job_decoding *decoding);

/* The function in which a run ended: at its `stop` if it has one, or else exiting at `ip`. */
const char *decode_last_symbol(const struct job_decoding *decoding, const struct record_stop *stop,
                               uint64_t space, uint64_t ip);

/* Adds its callers to the job's `stop`. `stop_vaddr` lies inside the instruction that stopped. */
void decode_backtrace(const struct job_decoding *decoding, const struct run_log *run,
                      uint64_t stop_vaddr);

void decode_counts(struct job_decoding *decoding);
void decode_samples(struct job_decoding *decoding);

/* These two come after the samples. */
void decode_branches(const struct job_decoding *decoding);
void decode_energy(const struct job_decoding *decoding);

/* Adds to one of the job's counts what its `event` record says of rings, counter and pass. */
void decode_describe_event(json_t *job, json_t *count, const struct record_event *event);

/* Making JSON from text that may not be UTF-8. */

json_t *decode_text(const char *text);
json_t *decode_format(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Adds the members of an object that json_pack() makes. There "so*" leaves out one that is NULL. */
void decode_add(json_t *object, const char *format, ...);

static inline json_t *decode_number(uint64_t number)
{
    return json_integer((json_int_t)number);
}

/* These four give NULL for what is absent, empty or 0. */

static inline json_t *decode_filled(const char *text)
{
    return *text ? decode_text(text) : NULL;
}

static inline json_t *decode_nonzero(uint64_t number)
{
    return number ? decode_number(number) : NULL;
}

static inline json_t *decode_optional(struct optional number)
{
    return number.is_there ? decode_number(number.value) : NULL;
}

static inline json_t *decode_hex(struct optional number)
{
    return number.is_there ? decode_format("0x%lx", number.value) : NULL;
}

/* Appends to an array member, which is made if need be. Takes the reference. */
void decode_append(json_t *object, const char *member, json_t *value);
