/* /tmp/perf-PID.map, in which a JIT compiler names the code that it generates. */
#pragma once

#include "linux/fs/node.h"

bool perf_map_is_name(const struct entry *entry);

/* The task has written that part of a file. If it is a map, the host gets a copy. */
void perf_map_note_write(struct task *task, const struct node *node, uint64_t offset, uint64_t end);

void perf_map_report(const struct system *system, unsigned job, unsigned run);
