/* /dev, /proc and /sys, as tables. A row becomes a node when it is first looked up. */
#pragma once

#include "linux/fs/dir.h"

/* Who asks, and of whom. */
struct subject {
    struct task *asker;
    struct process *process; /* NULL outside a process's directory, or once it has gone */
    struct task *task;       /* NULL too for a zombie */
    int number;              /* the last in its path */
    bool is_listing;
};

/* A list of these ends with one that has no name. */
struct synthetic {
    const char *name;
    uint16_t mode;
    uint16_t device;
    bool is_of_task; /* the number in its name is a task's */
    bool is_partial; /* a directory in which Linux has more */

    /* For names that end in a number: the first from `from` on, or -1. */
    int (*next)(const struct subject *subject, int from);

    const struct synthetic *children;
    const struct operations *operations; /* of a device */
    const char *text;                    /* a file's or a symlink's, if it is fixed */
    void (*write)(const struct subject *subject, struct text *text);
    struct node *(*leads_to)(const struct subject *subject); /* for a symlink that is no text */
};

#define SYNTHETIC_DIR(name, rows, ...)                                                             \
    {                                                                                              \
        name, S_IFDIR | 0555, .children = rows, __VA_ARGS__                                        \
    }
#define SYNTHETIC_FILE(name, ...)                                                                  \
    {                                                                                              \
        name, S_IFREG | 0444, __VA_ARGS__                                                          \
    }
#define SYNTHETIC_SYMLINK(name, ...)                                                               \
    {                                                                                              \
        name, S_IFLNK | 0777, __VA_ARGS__                                                          \
    }
#define SYNTHETIC_ROWS(...) ((const struct synthetic[]){ __VA_ARGS__, { 0 } })

extern const struct synthetic synthetic_root, synthetic_dev[], synthetic_proc[],
    synthetic_process[], synthetic_sys[];
extern const struct operations zero_operations;

/* linux/tty/ has these. */
extern const struct operations ptmx_operations, pty_slave_operations, own_terminal_operations;
int pty_next_slave(const struct subject *subject, int from);

/* The row for that name in a directory that is synthetic, with the number in it; or NULL. */
const struct synthetic *synthetic_find(struct task *task, const struct node *dir, struct name name,
                                       int *number);

/* With one reference. NULL when out of memory. */
struct node *synthetic_create(struct system *system, const struct synthetic *row);

void synthetic_adopt(struct node *node, const struct node *dir, const struct synthetic *row,
                     int number);

/* Whether what its number stood for is still there. */
bool synthetic_exists(struct task *task, const struct node *node);

uint32_t synthetic_row_count(const struct node *dir);

/* Moves `index` to the row's first name from there on. Returns false if there is none. */
bool synthetic_next(struct task *task, const struct node *dir, uint32_t row_index, uint32_t *index,
                    struct listed *listed);

/* These two are for a symlink with `leads_to`, and fail if it leads nowhere. */
struct node *synthetic_follow(struct task *task, const struct node *symlink);
bool synthetic_readlink(struct task *task, const struct node *symlink, struct text *text);

bool synthetic_is_in_proc(const struct node *node);

/* For `next`: the CPUs that the program is told of. */
int synthetic_next_cpu(const struct subject *subject, int from);
