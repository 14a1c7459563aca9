/* What the parts of the summary know of a job, whose later records give it and its events by
 * number. */
#pragma once

#include "abi/plan.h"
#include "kernel/log/summary.h"
#include "kernel/log/summary_text.h"
#include "kernel/memory/user_helper.h"

#define SUMMARY_EVENTS_MAX  (EVENTS_MAX + 8) /* the kernel adds a few events of its own */
#define SUMMARY_NOTICES_MAX 64

struct summary_event {
    const char *name, *source;
    const char *reason; /* why no run counts it, or NULL */
    bool in_microjoules, counts_ring_0, leaks, leaked_into, reads_high;
    uint64_t step;
    uint64_t total; /* in the first run that counted it */
};

struct summary_job {
    struct record_job record;
    struct record_run first_run, run; /* the second is the latest */
    bool hides_values;
    size_t event_count;

    /* Of the first pass: the whole program's, and then each region's. */
    uint64_t instructions[1 + RINGSIDE_REGIONS_MAX];

    uint64_t sample_count;
    size_t column_count;
    uint16_t column_events[RINGSIDE_COUNTERS_MAX];

    uint64_t output_bytes;
    bool output_line_is_open;
    unsigned missed_inputs, missed_system_files;

    size_t notice_count;
    uint32_t notice_checksums[SUMMARY_NOTICES_MAX];

    struct summary_event events[SUMMARY_EVENTS_MAX]; /* last, as only `event_count` are cleared */
};

/* Only a job and its sibling are under way at once, and their numbers follow one another. */
struct summary_job *summary_job_of(uint64_t job);

/* Prints the doubts that a record raises, after the record itself has been printed. */
void summary_print_doubts(enum record_type type, const void *fields);

void summary_print_sampling(const struct record_sampling *record);
void summary_print_samples(const struct record_samples *record);

void summary_print_missing(const struct record_missing *record);

/* Ends the job's output, and its list of missing files, if either was the last thing printed. */
void summary_end_output(struct summary_job *job);
void summary_end_missing(struct summary_job *job);
