/* Turns the events that a user names into encodings for every CPU that has them. */
#pragma once

#include <glib.h>

#include "abi/event.h"

#define EVENT_NAME_MAX_BYTES 200

struct event {
    char *name;        /* its key in results: as typed, or its name= term, or its name in a file */
    unsigned flags;    /* EVENT_USER, EVENT_KERNEL, EVENT_TSC */
    unsigned group;    /* the same for the members of one {group}; 0: none */
    unsigned tally;    /* as in struct plan_event */
    GArray *encodings; /* of struct event_encoding; the first match wins */
    bool is_default;   /* no event was named, and it is among those counted then */
    bool is_cost;      /* the model's `cost`, under whatever name */
    bool for_metrics;  /* nothing else asked for it */
};

/* Where names are looked up: built-in tables, then Intel's files if given, then libpfm4. */
struct event_names;

/* `event_db_dir` may be NULL. Cheap: each source is loaded when a name first needs it. */
struct event_names *event_names_open(const char *event_db_dir, GError **error);
void event_names_close(struct event_names *names);

/* An empty list of struct event that frees its members. */
GPtrArray *event_list_new(void);

/*
 * Appends the events of one -e argument, in perf's syntax. An event counts ring 3 unless it has a
 * modifier. A name that is in the list already is not added again.
 */
bool event_list_parse(GPtrArray *list, struct event_names *names, const char *text, GError **error);

/* Reads a nanoBench event file into the list, and prints its warnings; or fails. */
void event_list_read_file(GPtrArray *list, const char *path, unsigned flags);

/*
 * Appends the events of a nanoBench event file, already decoded by text_decode(). `path` is for
 * messages and `flags` gives the rings. What deserves only a warning is appended to `warnings`, a
 * list of strings.
 */
bool event_list_parse_file(GPtrArray *list, const char *path, const char *text, unsigned flags,
                           GPtrArray *warnings, GError **error);
