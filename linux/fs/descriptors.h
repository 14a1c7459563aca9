/* Open files, and the tables of descriptors that name them. */
#pragma once

#include "linux/fs/node.h"

struct descriptor {
    struct open_file *file; /* NULL: closed */
    bool closes_on_exec;
};

struct descriptors {
    uint32_t references;
    uint32_t capacity;
    uint32_t lowest_free; /* none below it is */
    struct descriptor *items;
};

static inline bool file_reads(const struct open_file *file)
{
    return (file->flags & O_ACCMODE) == O_RDONLY || (file->flags & O_ACCMODE) == O_RDWR;
}

static inline bool file_writes(const struct open_file *file)
{
    return (file->flags & O_ACCMODE) == O_WRONLY || (file->flags & O_ACCMODE) == O_RDWR;
}

/* Makes an open file with one reference. */
long file_open(struct task *task, struct node *node, unsigned flags, struct open_file **opened);

/* For the `open` of a device that stands for another node. Takes a reference to that node. */
void file_replace_node(struct system *system, struct open_file *file, struct node *node);

void file_drop(struct system *system, struct open_file *file);

/* The poll events that hold now. Changes will wake the system's pollers. */
unsigned file_poll(struct task *task, const struct open_file *file);

/* NULL if it is closed. */
static inline struct open_file *descriptor_any_file(const struct task *task, uint32_t descriptor)
{
    return descriptor < task->descriptors->capacity ? task->descriptors->items[descriptor].file
                                                    : NULL;
}

/* The same, but a call that has waited gets the file that it began with. */
static inline struct open_file *descriptor_held_file(const struct task *task, uint32_t descriptor)
{
    for (unsigned i = 0; i < task->held_count; i++)
        if (task->held[i].descriptor == descriptor)
            return task->held[i].file;
    return descriptor_any_file(task, descriptor);
}

/* NULL too if it was opened with O_PATH, which most calls cannot use. */
static inline struct open_file *descriptor_file(const struct task *task, uint32_t descriptor)
{
    struct open_file *file = descriptor_held_file(task, descriptor);

    return file && !(file->flags & O_PATH) ? file : NULL;
}

/* The lowest that is free from `from` on, with room made for it; or an error. */
long descriptor_find_free(struct task *task, uint32_t from);

/* Returns the lowest free descriptor, now the file's. Takes the reference, even on failure. */
long descriptor_add(struct task *task, struct open_file *file, bool closes_on_exec);

/* Opens a node that was just made, or was not for lack of memory. Takes the reference likewise. */
long descriptor_open_new(struct task *task, struct node *node, unsigned flags);

/* Stores two results of that for the program. If either is an error, it closes the other. */
long descriptor_put_pair(struct task *task, uint64_t vaddr, long first, long second);

long descriptor_close(struct task *task, uint32_t descriptor);

/* An empty table if `table` is NULL. NULL when out of memory. */
struct descriptors *descriptors_copy(struct system *system, const struct descriptors *table);

void descriptors_drop(struct system *system, struct descriptors *table);
