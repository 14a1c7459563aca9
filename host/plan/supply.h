/* Gives a running job what it asks for: files from the folders that it may read, and its input. */
#pragma once

#include "host/plan/input.h"
#include "host/plan/job.h"

/* Lets the job ask for whatever the user can read. Call it before any file is added. */
void supply_open_all(struct job_files *files);

/*
 * Lets the trial run of a job that will travel ask for what lies in the working folder, the
 * system's folders and the `named`. Call it after the files that are named have been added.
 */
void supply_open_for_trial(struct job_files *files, const GPtrArray *named);

/* Call it after either of those, once all files have been added. */
void supply_settle(struct job_files *files);

/* Whether supply_open_for_trial() would let a job have what is at this path. */
bool supply_would_travel(const char *path);

struct supply {
    GPtrArray *jobs;
    uint32_t jobs_offset; /* of their table in the plan */
    uint8_t *plan;
    uint32_t size_bytes;
    GHashTable *shared; /* for struct layout */

    struct input_piece piece;   /* of standard input, while it arrives */
    uint32_t last_piece_offset; /* of the end of the chain in the plan; 0 before the first answer */
    GArray *input_spans;        /* of struct plan_span: the data of each piece */
    bool input_was_cut;
};

/* For the plan that has just been written of these jobs. */
struct supply supply_start(GPtrArray *jobs, GBytes *plan);
void supply_end(struct supply *supply);

/* Whether any of the jobs will ask. */
bool supply_is_needed(const GPtrArray *jobs);

/* Answers a plan_question() for a struct supply, as a struct link_server does. */
bool supply_answer(void *context, uint8_t *plan, uint64_t question);

/* The same program with the same files and environment, run once with nothing but these events. */
struct job *supply_trial_job(const struct job *job, GPtrArray *events);

/* After the trial: leaves the job only what it named or touched, for a machine that cannot ask. */
void supply_close(struct job *job);
