/* Compares two results, count by count, and judges the changes against gates. */
#pragma once

#include "host/result/result.h"
#include "lib/model/events.h"

/* What the default gate, which names no event, holds for. */
#define GATE_COST MODEL_COST
#define GATE_IDLE "idle-time"

/* One --fail-above. */
struct gate {
    char *event;
    const char *function; /* NULL for the totals and regions; otherwise inside `event`'s memory */
    double limit_percent;
    bool is_default; /* `event` is GATE_COST */
};

enum verdict {
    VERDICT_SAME,
    VERDICT_LOWER,
    VERDICT_HIGHER,    /* and no gate applies */
    VERDICT_WITHIN,    /* higher, but within its gate */
    VERDICT_ABOVE,     /* higher than its gate allows */
    VERDICT_NEW,       /* its job or region is only in the new result */
    VERDICT_ONE_SIDED, /* one side has no value */
    VERDICT_UNTRUSTED, /* gated, and one side was disturbed */
    VERDICT_NOISE,     /* VM exits, sampling or the seed may account for the whole change */
    VERDICT_UNSURE,    /* they may account for its being on this side of its gate */
    VERDICT_CHANGED,   /* a figure's answer, which is in words, is another */
};

/* One event of one job or region, or one figure of a job. */
struct change {
    const char *job, *region, *event; /* `region` is NULL for the job's totals */
    const struct count *old, *new;    /* either may be NULL */
    int64_t old_items, new_items;     /* what to divide them by; 0 unless the change is per item */
    const struct gate *gate;          /* NULL if none applies */
    double percent;                   /* NAN if a side has no value; infinite if the old one is 0 */
    double run_ns; /* for GATE_IDLE under the default gate, what the limit is a share of; or 0 */
    double seed_doubt; /* as much of the change as the seed may account for */
    bool is_paced;     /* the program did as much work as its clock allowed */
    enum verdict verdict;
};

/* It borrows from the results and the gates. Its lists of text are sentences. */
struct comparison {
    GArray *changes;     /* of struct change */
    GPtrArray *unlike;   /* why the two cannot be compared */
    GPtrArray *failures; /* why the new result does not pass */
    GPtrArray *skipped;  /* signs that the new run left out work that the old one did */
    GPtrArray *warnings; /* of either side */
    GPtrArray *notes;
    GStringChunk *names;      /* which the changes point to */
    struct count_list counts; /* likewise: those that are in neither result */
};

/* Parses [EVENT][@FUNCTION]=PERCENT% or PERCENT%. The caller frees `gate->event`. */
bool gate_parse(const char *text, struct gate *gate, GError **error);

/*
 * Checks that some job of either result has the gate's event, and its function. A function's name
 * that stands alone is given the profile's first event.
 */
bool gate_check_event(struct gate *gate, const struct result *old, const struct result *new,
                      GError **error);

/* `gates` is an array of struct gate. */
struct comparison compare_results(const struct result *old, const struct result *new,
                                  const GArray *gates);
void compare_free(struct comparison *comparison);

/* Adds a sentence to one of a comparison's lists. */
#define say(sentences, ...) g_ptr_array_add(sentences, g_strdup_printf(__VA_ARGS__))

/* These add to `unlike` what was not measured in the same way on both sides. */
void likeness_of_machines(struct comparison *comparison, const struct result *old,
                          const struct result *new);
void likeness_of_jobs(struct comparison *comparison, const char *name, const struct job_result *old,
                      const struct job_result *new);
void likeness_of_counts(struct comparison *comparison, const char *name, const struct count *old,
                        const struct count *new);

/* These add to `warnings`, `skipped` and `notes`. `old` is NULL for a job that is new. */
void caveats_of_results(struct comparison *comparison, const struct result *old,
                        const struct result *new);
void caveats_of_jobs(struct comparison *comparison, const char *name, const struct job_result *old,
                     const struct job_result *new);

/* Likewise, for what the two jobs were given and how they ended. `gates` are struct gate. */
void experiment_compare(struct comparison *comparison, const char *name,
                        const struct job_result *old, const struct job_result *new,
                        const GArray *gates);

/* A sentence on where two sampled jobs part, or NULL if neither was sampled. Free it. */
char *compare_samples(const struct job_result *old, const struct job_result *new);
