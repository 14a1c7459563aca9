/* An event that a program has opened, and the tasks on which it counts. */
#pragma once

#include "linux/fs/node.h"
#include "linux/perf/perf.h"

/* The first version of the structure, which has all that counting needs. */
struct perf_event_attr {
    uint32_t type, size;
    uint64_t config, sample_period, sample_type, read_format, flags;
    uint32_t wakeup_events, bp_type;
    uint64_t config1;
};

#define ATTR_DISABLED       BIT(0)
#define ATTR_INHERIT        BIT(1)
#define ATTR_PINNED         BIT(2)
#define ATTR_EXCLUSIVE      BIT(3)
#define ATTR_EXCLUDE_USER   BIT(4)
#define ATTR_EXCLUDE_KERNEL BIT(5)
#define ATTR_ENABLE_ON_EXEC BIT(12)
#define ATTR_PRECISE_IP     BITS(16, 15)
#define ATTR_EXCLUDE_HOST   BIT(19)
#define ATTR_INHERIT_THREAD BIT(35)
#define ATTR_REMOVE_ON_EXEC BIT(36)
#define ATTR_SIGTRAP        BIT(37)
#define ATTR_KNOWN          BITS(37, 0)

/* What an event counts, if that is no index in a thread's `counts->values`. */
#define COUNTS_CPU_TIME (-1)
#define COUNTS_NOTHING  (-2)

/* An event on one task: that for which it was opened, or one that has inherited it. */
struct attachment {
    struct attachment *next;
    const struct task *task;
    const struct attachment *leader; /* that of the group's leader on the same task, or itself */
    bool is_enabled, enables_on_exec;
    uint64_t settled_value, settled_ns; /* the task's own, when the event last took its gains */
};

struct perf_event {
    struct perf_event *next;   /* in the system, oldest first, so a leader precedes its members */
    struct perf_event *leader; /* itself, unless it is a member of a group */
    struct attachment *attachments;
    struct perf_event_attr attr;
    uint32_t id;
    int counts;
    uint64_t value, enabled_ns;
};

#define MISSING_EVENTS_BYTES 96

/* Made at the first perf_event_open. */
struct perf_events {
    struct perf_event *first;
    uint32_t last_id;
    char missing[MISSING_EVENTS_BYTES]; /* the names that the job lacked, with commas between */
    bool has_unknown;                   /* and the first event that has no name: */
    uint32_t unknown_type;
    uint64_t unknown_config;
};

/* event.c */

/* Starts an event, of which only `attr`, `counts` and `leader` are set. */
long perf_event_add(struct system *system, struct perf_event *event, const struct task *task);
void perf_event_remove(struct system *system, struct perf_event *event);

/* Brings `value` and `enabled_ns` up to date for the event's whole group. */
void perf_event_settle(struct system *system, const struct perf_event *event);

/* The group must have been settled. */
void perf_event_enable(struct perf_event *event, bool enables);

/* names.c */

/* Sets `counts`, or returns -ENOENT and notes what was missing. */
long perf_find_source(struct system *system, const struct perf_event_attr *attr, int *counts);
