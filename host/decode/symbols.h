/* Names for a job's addresses, from the files that ran, if they are still here and unchanged. */
#pragma once

#include "host/decode/gather.h"
#include "host/profile/object.h"
#include "host/profile/perf_map.h"

struct symbols *symbols_new(const struct job_log *log);
void symbols_free(struct symbols *symbols);

/* The function's name, or the file's in brackets, or NULL. Interned. */
const char *symbols_name(struct symbols *symbols, uint64_t space, uint64_t vaddr);

/* The file at an address, and the address that the code there was linked for; or NULL. */
struct object *symbols_find_object(struct symbols *symbols, uint64_t space, uint64_t vaddr,
                                   uint64_t *linked_vaddr);

/* Adds the address to a profile as a module and an offset, and returns its number. A profile's log
 * holds all that this takes, so then it reads no file. `date` is as in perf_map.h. */
uint32_t symbols_add_address(struct symbols *symbols, struct profile *profile, uint64_t space,
                             uint64_t vaddr, uint64_t date);

/* The names of the job's generated code. */
struct perf_map *symbols_perf_map(const struct symbols *symbols);

/* A file that was needed and is missing or has changed, or NULL. */
const char *symbols_stale_file(const struct symbols *symbols);
