/* From a path to a node: path_resolution(7). */
#pragma once

#include "linux/fs/dir.h"

#define LOOKUP_FOLLOW    BIT(0) /* a symlink at the end too */
#define LOOKUP_EXISTING  BIT(1) /* or fail with -ENOENT */
#define LOOKUP_TO_CHANGE BIT(2) /* the last name itself is meant, even before a slash */
#define LOOKUP_EMPTY     BIT(3) /* an empty path means `at` */
#define LOOKUP_QUIETLY   BIT(4) /* the user is not told of a miss */

/* A miss's path is absolute, unless it starts so: then the host lacks the file too. */
#define LOOKUP_ABSENT_INPUT "./"

struct lookup {
    struct node *node;   /* NULL if only its directory exists */
    struct node *dir;    /* that holds the last name */
    struct entry *entry; /* NULL too if that name is ".", ".." or a mount, or there is none */
    struct name name;
    bool ends_in_slash;
    char path[PATH_MAX];
};

/* For a call's AT_* flags, where the path must exist. */
static inline unsigned lookup_flags(uint32_t at_flags)
{
    return LOOKUP_EXISTING | (at_flags & AT_SYMLINK_NOFOLLOW ? 0 : LOOKUP_FOLLOW) |
           (at_flags & AT_EMPTY_PATH ? LOOKUP_EMPTY : 0);
}

/* Follows a path from `at`, which is a descriptor or AT_FDCWD. It takes no reference. */
long lookup_path(struct task *task, struct lookup *found, int at, const char *path, unsigned flags);

/* The same, for a path in the program's memory. */
long lookup_user(struct task *task, struct lookup *found, int at, uint64_t path_vaddr,
                 unsigned flags);

/* Whether the program may add or remove the last name. */
long lookup_may_change(const struct lookup *found);

/* Gives the last name, which was not found, to `node`. */
long lookup_add_name(struct task *task, const struct lookup *found, struct node *node);

/* Makes `found->node`, under the umask, and gives it that name. */
long lookup_create(struct task *task, struct lookup *found, const struct operations *operations,
                   unsigned mode);

/* Tells the user of what the program wanted and the job lacks: `path` from `start`. Either may be
 * NULL. */
void lookup_note_miss(struct system *system, const struct node *start, const char *path,
                      uint64_t key);
