/* What the rest of Linux needs of files. Calls that can fail return 0 or a negated error. */
#pragma once

#include "abi/plan_file.h"
#include "lib/format.h"
#include "linux/task/task.h"

#define AT_FDCWD            (-100)
#define AT_SYMLINK_NOFOLLOW 0x100
#define AT_EMPTY_PATH       0x1000

#define PATH_MAX 4096

struct node; /* a file, whatever its names */

/* Makes the system's tree, and gives its first task a working directory and three descriptors. */
bool fs_start(struct task *first);

/* Call it when a run is over: the job's later runs do not send their output again. */
void fs_finish(struct system *system);

/* If this fails, `child` holds nothing. */
bool fs_clone(struct task *child, struct task *parent, bool share_descriptors, bool share_fs);

/* Gives the task descriptors of its own, and closes those that ask for it. */
bool fs_exec(struct task *task);

/* A call that waits keeps the open files that its row in the table names, until it ends. */
void fs_hold_files(struct task *task, const uint64_t *args);
void fs_release_files(struct task *task);

/* Does nothing the second time. */
void fs_exit(struct task *task);

/* If the process leads a session that has a terminal, hangs up on its foreground group. */
void fs_end_session(struct process *leader);

/* Finds a file that may be executed. It takes no reference. */
long fs_find_program(struct task *task, int at, const char *path, unsigned at_flags,
                     struct node **program);

/*
 * For mmap(). `found` is NULL for /dev/zero. `writable` says whether a shared mapping may ever be
 * written to. It takes no reference.
 */
long fs_find_mappable(struct task *task, int descriptor, struct node **found, bool *writable);

/* Logs what a run left: its notes; and if it is the `first`, its output and files. */
void fs_report(struct system *system, unsigned job, unsigned run, bool first, bool summarise);

uint64_t fs_dropped_bytes(const struct system *system);

/* The TSC ticks that the run has spent waiting for the host to give it files or take its output. */
uint64_t fs_waited_ticks(const struct system *system);

/* Zeroed and nameless, with one reference. NULL when out of memory. */
struct node *node_create_anonymous(struct system *system, uint64_t size_bytes);

void node_hold(struct node *node);
void node_drop(struct system *system, struct node *node);

/* The areas that map a regular file. linux/memory/ keeps the list. */
struct node_mappings {
    struct area *first;
    unsigned shared_writers; /* those through which the file can change unseen */

    /* Called, unless there are none, when bytes of the file have changed or been cut off. */
    void (*refresh)(struct node *node, uint64_t offset, uint64_t end);
};

struct node_mappings *node_mappings(struct node *node);

uint64_t node_size_bytes(const struct node *node);

/* Its entry in the plan, by which its code is named and unwound; NULL if it is not as it came. */
const struct plan_file *node_origin(const struct node *node);

/* Tells the host, in a job that asks it for files, what was done with this one: a PLAN_USE_*. */
void node_record_use(const struct system *system, const struct node *node, unsigned use);

/* Appends what a symlink to it in /proc would say. */
void node_describe(const struct node *node, struct text *text);

/* All its bytes together, until it is next changed. NULL when out of memory. */
const uint8_t *node_whole(struct system *system, struct node *node);

/* The bytes that lie together from `offset`, or NULL for zeros. Shortens `size_bytes` to them. */
const uint8_t *node_bytes(const struct node *node, uint64_t offset, uint64_t *size_bytes);

/*
 * The whole file as pages of the plan, zero to the end of the last; or NULL if it is not so. They
 * must never be written, and they miss later changes to the file.
 */
const uint8_t *node_constant_pages(const struct node *node);

/*
 * As node_bytes(), but pages of the node's own, which stay where they are while it is held and
 * always are its contents. `offset` is a page's, and lies in the file. NULL when out of memory.
 */
uint8_t *node_shared_bytes(struct system *system, struct node *node, uint64_t offset,
                           uint64_t *size_bytes, bool may_write);
