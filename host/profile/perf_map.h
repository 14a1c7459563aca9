/*
 * The names that JIT compilers wrote to /tmp/perf-PID.map. An address may hold several functions in
 * turn, so lines and code have dates: how many bytes the job had written to its maps before them.
 */
#pragma once

#include "host/profile/profile.h"

#define PERF_MAP_UNDATED UINT64_MAX /* as a sample is */

struct perf_map_function {
    uint64_t vaddr, size_bytes;
    uint64_t date;
    const char *name; /* the same for each tier of one function */
    struct profile_line defined;
};

struct perf_map *perf_map_new(void);
void perf_map_free(struct perf_map *map);

/*
 * More of an image's map, which may begin or end in the middle of a line. A line that never ends
 * names nothing: a program that is killed can leave half a name.
 */
void perf_map_add_text(struct perf_map *map, uint64_t image, uint64_t date, const char *text,
                       size_t size_bytes);

/* Code that ran there was gone before the lines from that date on were written. */
void perf_map_add_overwritten(struct perf_map *map, uint64_t image, uint64_t vaddr,
                              uint64_t size_bytes, uint64_t date);

/* The function that was there at that date. NULL if none was, or if it is not sure which. */
const struct perf_map_function *perf_map_find(const struct perf_map *map, uint64_t image,
                                              uint64_t vaddr, uint64_t date);
