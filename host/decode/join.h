/* The one place where an event's repeats are gathered, and its pass is set beside the first. */
#pragma once

#include "host/decode/parts.h"

/* An event in one run. */
struct reading {
    int64_t value;
    const struct record_count *record; /* NULL for a snippet's timed cycles */
    const struct run_log *run;
};

/* What is counted: the whole program, a region or a snippet. */
struct subject {
    struct job_decoding *decoding;
    const char *region; /* its name, or NULL */

    /* Fills in `value` and `record`, or returns why it cannot. */
    const char *(*read)(const struct subject *subject, int64_t event, struct reading *reading);
    int64_t scale;  /* of values: so many to an event */
    uint64_t slack; /* for judge_passes_agree() */
};

struct joined {
    char *reason;     /* why there are no readings */
    GArray *readings; /* of each repeat, in the order of their values */
    struct reading first, least, median, most;
    double deviation; /* of its pass's instructions from the first's, as a share */
    bool disturbed;
};

void join_clear(struct joined *joined);

/* For the `runs` of a struct job_decoding. */
GHashTable *join_index_runs(const struct job_log *log);

/* The first of that pass, or NULL. */
const struct run_log *join_first_run(const struct subject *subject, uint64_t pass);

struct joined join_event(const struct subject *subject, int64_t event, uint64_t pass);

/* Of int64_t: the event's value under each seed after the job's own. */
GArray *join_further_seeds(const struct subject *subject, int64_t event, uint64_t pass);
