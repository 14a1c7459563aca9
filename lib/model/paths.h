/*
 * Compiles the hot stretches of traces to machine code. To interpret a row costs several times what
 * its checks do, mostly in branches on its description that the real CPU mispredicts.
 *
 * A block's *body* replays its accesses. An *edge* is two rows that follow each other, and its code
 * replays the first one's branch and the second one's fetches. Each is compiled once. When an edge
 * has been interpreted often, it and what follows it in the trace at hand are written in a line,
 * as far as a body that exists: that is a *path*. Compiled code changes no result: where a check
 * fails, it calls the interpreter's own step (steps.h).
 */
#pragma once

#include "lib/model/replay.h"

#define PATHS_BYTES_MIN (2 * MIB)
#define PATHS_BYTES_MAX (128 * MIB)
#define PATHS_HEATS     65536

/* Code that is being written. */
struct path_cursor {
    uint8_t *next, *end;
};

/* The calls that a path can make. */
enum path_step {
    PATH_FETCH,
    PATH_ACCESS,
    PATH_MISPREDICT,
    PATH_STEP_COUNT
};

/* The headings of two rows. */
struct edge {
    int32_t from, to;
};

/* Of the hash table. A body is there as an edge from 0. All zeros is a free entry. */
struct path_entry {
    struct edge edge;
    uint32_t code; /* an offset from the start of the `struct paths` */

    /* Only of a body. */
    uint32_t open_jump;      /* likewise, where path_code_write_guard() can add an edge; or 0 */
    struct traced_sums owed; /* what the sums lack while the code is there: see write_path() */
};

/* It lies at the start of its memory, which must be executable. The table and the code follow. */
struct paths {
    size_t size_bytes; /* of all that */
    bool itemises;     /* as the replay does */
    uint8_t hot_runs;  /* an edge is compiled at that heat; the owner may raise it after a start */

    struct path_entry *table;
    size_t table_size, entry_count;
    struct path_cursor hot, cold; /* the second is for what runs when a check fails */

    /* See path_routines.h. The first returns the mispredicts that no step has counted. */
    uint64_t (*enter)(struct replay *replay);
    const uint8_t *look_up, *predict_indirect, *steps[PATH_STEP_COUNT];

    uint8_t heats[PATHS_HEATS]; /* how often the edges that hash to each have been interpreted */
};

/* `size_bytes` is a power of two. The owner must start again when a heading gets a new meaning. */
void paths_start(struct paths *paths, size_t size_bytes, bool itemises);

/* Full paths work, but do not grow. Their owner should start again in paths_larger_bytes(). */
bool paths_are_full(const struct paths *paths);
size_t paths_larger_bytes(const struct paths *paths);

/* From just before a row's branch, replays as far as there is code, and stops at such a place. */
void paths_run(const struct replayer *replayer);
