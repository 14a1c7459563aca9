/* The code that all paths share: the way in and out, looking an edge up, and calling a step. */
#pragma once

#include "lib/model/paths.h"
#include "lib/model/steps.h"

#define PATH_HASH_FACTOR 0x9e3779b1
#define PATH_HASH_SHIFT  12

/* Where the search of the table starts. The routine that looks an edge up computes the same. */
static inline uint32_t path_hash(struct edge edge)
{
    return ((uint32_t)edge.to + 2 * (uint32_t)edge.from) * PATH_HASH_FACTOR >> PATH_HASH_SHIFT;
}

/* Sets the paths' `enter`, `look_up`, `predict_indirect` and `steps`. */
void path_routines_write(struct paths *paths);

/* Goes on at the edge from that heading to the next row's. If it has no code, `enter` returns. */
void path_routines_write_exit(const struct paths *paths, struct path_cursor *code, int32_t from);

/* Its third argument, if it has one, is to be in RAX. */
void path_routines_write_step(const struct paths *paths, struct path_cursor *code,
                              enum path_step step, struct spot spot);
