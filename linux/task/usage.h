/* How much memory programs really use: the pages that they have touched. */
#pragma once

#include "linux/task/task.h"

/* Of the process as it is now, with the programs that it ran before and without its children. */
struct memory_use usage_of_process(const struct process *process);

/* What it has touched and still holds, as of the last usage_of_process(). */
uint64_t usage_resident_bytes(const struct process *process);

/* Of all the job's processes. A page that several of them have counts once for each. */
struct memory_use usage_of_job(struct system *system);

/* For two uses that were not at the same time, or whose times are not known. */
void usage_add(struct memory_use *sum, struct memory_use other);

/* linux/memory/ calls these before it takes pages away, after a fork, and at the end. */
void usage_release(struct areas *areas, uint64_t start, uint64_t end);
void usage_inherit(struct areas *areas);
void usage_end(struct areas *areas);
