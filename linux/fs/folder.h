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
    char room[32]; /* for a name that is made up */
};

/* Makes the root and the table of names. */
bool folder_start(struct system *system);

/* The same in every job for one name in one directory. */
uint64_t folder_key(const struct node *folder, struct name name);

/* `found` is NULL if there is none, and then `was_removed` says whether the job began with one. */
long folder_find(struct task *task, struct node *folder, struct name name, struct entry **found,
                 bool *was_removed);

/* Gives a node a name that folder_find() has not found. Returns 0 or -ENOSPC. */
long folder_link(struct system *system, struct node *folder, struct name name, struct node *node);

void folder_unlink(struct system *system, struct entry *entry);

/* Gives an entry's name to another node. The old one keeps the reference, for the caller to drop.
 */
void folder_replace(struct system *system, struct entry *entry, struct node *node);

/* The first name from `position` on, which starts at 0 and is moved past it. */
bool folder_next(struct task *task, struct node *folder, uint64_t *position, struct listed *listed);

bool folder_is_empty(struct task *task, struct node *folder);

/* NULL if it has been removed. The root is its own. */
static inline struct node *folder_parent(struct node *folder)
{
    if (folder->names)
        return folder->names->folder;
    return folder->links ? folder : NULL;
}
