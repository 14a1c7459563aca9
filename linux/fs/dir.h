/* The names in directories. */
#pragma once

#include "linux/fs/node.h"

struct name {
    const char *bytes; /* no NUL need follow */
    size_t length;
};

/* One name in a listing. */
struct listed {
    struct name name;
    uint64_t inode;
    unsigned mode;
    char room[32]; /* for a synthetic name */
};

/* Makes the root and the table of names. */
bool dir_start(struct system *system);

/* The same in every job for one name in one directory. */
uint64_t dir_key(const struct node *dir, struct name name);

/* `found` is NULL if there is none, and then `was_removed` says whether the job began with one. */
long dir_find(struct task *task, struct node *dir, struct name name, struct entry **found,
              bool *was_removed);

/* Gives a node a name that dir_find() has not found. Returns 0 or -ENOSPC. */
long dir_add_name(struct system *system, struct node *dir, struct name name, struct node *node);

void dir_remove_name(struct system *system, struct entry *entry);

/* Gives an entry's name to another node. The caller must drop the name's hold on the old one. */
void dir_replace(struct system *system, struct entry *entry, struct node *node);

/* The first name from `position` on, which starts at 0 and is moved past it. */
bool dir_next(struct task *task, struct node *dir, uint64_t *position, struct listed *listed);

bool dir_is_empty(struct task *task, struct node *dir);

/* NULL if it has been removed. The root is its own. */
static inline struct node *dir_parent(struct node *dir)
{
    if (dir->names)
        return dir->names->dir;
    return dir->nlink ? dir : NULL;
}
