/* Two profiles, function by function. */
#pragma once

#include "host/diff/compare.h"
#include "host/profile/flame.h"
#include "host/render/sheet.h"

enum side {
    SIDE_OLD,
    SIDE_NEW,
    SIDES
};

/* For each scope of each side, what it is known by in both builds. */
struct pairing {
    const struct profile *profiles[SIDES];
    const struct job_result *jobs[SIDES];
    GPtrArray *events;           /* the names of those that both have, in the new one's order */
    const char **names[SIDES];   /* NULL for an inlined function that only one side could know */
    const char **modules[SIDES]; /* NULL for a module whose name only one side has */
    GHashTable *stand_ins;       /* those of `names` that stand for code with no symbol */
};

/* One event of one function. */
struct function_change {
    const char *name, *module;
    int64_t self[SIDES], total[SIDES], calls[SIDES];
    bool ran[SIDES];
    bool is_inlined;     /* on the side on which it did not run as a function */
    const char *culprit; /* what was inlined into it and has most of the change; or NULL */
    const char *caller;  /* likewise, one of several callers */
    double caller_share;
    int64_t noise; /* a change of no more than this may be the sampling's */
};

/* If either result has no profile, it has no events, and what follows writes nothing. */
struct pairing pairing_new(const struct result *old, const struct result *new);
void pairing_clear(struct pairing *pairing);

/* Its events in the order for tables and pages: the cost, which a gate judges, comes first. */
GPtrArray *pairing_shown_events(const struct pairing *pairing);

/* Of struct function_change: those whose own counts changed, the most first. Both have the event.
 */
GArray *pairing_changes(const struct pairing *pairing, const char *event);

/*
 * The names to hold a gate to, one at a time: its own, or FILE:NAME for each of several functions
 * of that name, so that one's fall cannot hide another's rise.
 */
GPtrArray *functions_gated(const struct gate *gate, const struct result *old,
                           const struct result *new);

/* A gate's function in one result, as a count. Its total if both have stacks; otherwise its self.
 */
struct count *functions_count(const struct result *result, const struct result *other,
                              const struct gate *gate);

/* Checks that the gate names one function, and that both results have a profile of its event. */
bool functions_check_gate(const struct gate *gate, const struct result *old,
                          const struct result *new, GError **error);

/* A function's name, cut to a length that suits a table. */
const char *functions_brief_name(const char *name);

/*
 * The innermost function with a name that has, with its callees, over half of the event's change;
 * and that `share`. NULL if there is none, or if a profile is sampled.
 */
const char *functions_find_culprit(const struct pairing *pairing, const char *event, double *share);

/* The differential flame graph, for a page. */
void functions_write_flame(struct sheet *sheet, const struct pairing *pairing);

/* The ranking for each event. */
void functions_write(struct sheet *sheet, const struct pairing *pairing, uint64_t top);

/* Folded stacks of the first event that both have, with an old and a new count. */
void functions_write_folded(const struct pairing *pairing, FILE *out);
