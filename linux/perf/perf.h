/* perf_event_open(2), for counting. This is what the rest of Linux needs of it. */
#pragma once

#include "linux/task/task.h"

/* Gives a new task the events that it inherits. Returns false when out of memory. */
bool perf_clone(struct task *child, const struct task *parent);

/* Enables the task's events that wait for this. */
void perf_exec(struct task *task);

/* The events keep what the task has counted. */
void perf_exit(const struct task *task);

/* The count that RDPMC is to give for an index from an event's page. False for any other index. */
bool perf_read_index(struct task *task, uint32_t index, uint64_t *value);

/* Logs which events the program asked for in vain. */
void perf_report(const struct system *system, unsigned job);
