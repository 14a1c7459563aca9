/* Walks paths, and keeps the list of those that led nowhere. */
#include "linux/fs/lookup.h"

#include "lib/bytes.h"
#include "linux/fs/descriptors.h"
#include "linux/fs/made_up.h"

#define LINKS_MAX       40
#define MISS_PATH_BYTES 512

struct walk {
    struct task *task;
    struct lookup *found;
    struct node *above_mount; /* where ".." leads from the home, if not to /home */
    unsigned links_left;
    bool is_miss; /* the host may have the name that was not found */
};

static void forget_miss(struct system *system, size_t index)
{
    struct tree *tree = system->tree;

    heap_give(system->heap, tree->misses[index].path, string_length(tree->misses[index].path) + 1);
    for (tree->miss_count--; index < tree->miss_count; index++)
        tree->misses[index] = tree->misses[index + 1];
}

void lookup_note_miss(struct system *system, const struct node *start, const char *path,
                      uint64_t key)
{
    struct tree *tree = system->tree;
    char bytes[MISS_PATH_BYTES];
    struct text whole = TEXT_IN(bytes);

    *bytes = '\0';
    if (start)
        node_describe(start, &whole);
    if (start && path && start->names)
        format_put(&whole, '/');
    while (path && *path)
        format_put(&whole, *path++);
    for (size_t i = 0; i < tree->miss_count; i++)
        if (tree->misses[i].key == key && string_equal(tree->misses[i].path, bytes))
            return;

    char *kept = heap_take(system->heap, whole.length + 1);

    if (!kept)
        return;

    /* When the list is full its last entry gives way: the latest is likeliest to matter. */
    if (tree->miss_count == MISSES_MAX)
        forget_miss(system, MISSES_MAX - 1);
    bytes_copy(kept, bytes, whole.length + 1);
    tree->misses[tree->miss_count++] =
        (struct miss){ key, kept,
                       !path && start && node_is(start, MODE_DIRECTORY) ? start->origin : NULL };
}

/* Linux would not have found it either in a directory that the program made, or one that is whole.
 */
static bool may_be_on_host(const struct node *folder)
{
    return folder->origin ? !(folder->origin->flags & PLAN_FILE_CONCLUSIVE)
                          : folder->made_up && folder->made_up->is_partial;
}

static long step(struct walk *walk, struct node *folder, struct name name)
{
    struct lookup *found = walk->found;
    struct node *home = walk->task->system->tree->home;
    bool was_removed;

    if (!node_is(folder, MODE_DIRECTORY))
        return -ENOTDIR;
    if (!node_permits(folder, MAY_RUN))
        return -EACCES;
    if (name.length > NAME_MAX_BYTES)
        return -ENAMETOOLONG;
    found->folder = folder;
    found->name = name;
    found->entry = NULL;
    if (name.length == 1 && name.bytes[0] == '.') {
        found->node = folder;
        return 0;
    }
    if (name.length == 2 && name.bytes[0] == '.' && name.bytes[1] == '.') {
        found->node =
            folder == home && walk->above_mount ? walk->above_mount : folder_parent(folder);
        return found->node ? 0 : -ENOENT;
    }

    long err = folder_find(walk->task, folder, name, &found->entry, &was_removed);

    found->node = found->entry ? found->entry->node : NULL;
    walk->is_miss = !found->node && !was_removed && may_be_on_host(folder);
    if (home && found->node && found->node->origin &&
        found->node->origin->flags & PLAN_FILE_MOUNT) {
        walk->above_mount = walk->task->system->tree->above_home ?: folder;
        found->entry = NULL;
        found->node = home;
    }
    return err;
}

static long walk_path(struct walk *walk, struct node *start, struct name path, unsigned flags);

static long follow(struct walk *walk)
{
    struct lookup *found = walk->found;
    const struct node *link = found->node;

    if (!walk->links_left)
        return -ELOOP;
    walk->links_left--;
    if (!link->target) {
        found->entry = NULL;
        found->node = made_up_follow(walk->task, link);
        return found->node ? 0 : -ENOENT;
    }
    return walk_path(walk, found->folder, (struct name){ link->target, link->size_bytes },
                     LOOKUP_FOLLOW);
}

static long walk_path(struct walk *walk, struct node *start, struct name path, unsigned flags)
{
    struct lookup *found = walk->found;
    const char *next = path.bytes, *end = next + path.length;

    if (!path.length)
        return -ENOENT;
    found->node = found->folder = *next == '/' ? walk->task->system->tree->root : start;
    found->entry = NULL;
    found->name.length = 0;
    found->ends_in_slash = false;
    while (next < end && *next == '/')
        next++;
    while (next < end) {
        struct name name = { next, 0 };

        while (next < end && *next != '/')
            next++;
        name.length = next - name.bytes;

        bool has_slash = next < end;

        while (next < end && *next == '/')
            next++;

        /* Only the last name may be missing. */
        long err = found->node ? step(walk, found->node, name) : -ENOENT;

        if (err)
            return err;
        found->ends_in_slash = false;

        /* A symlink is followed on the way. At the end that takes a flag, or a slash after it. */
        bool follows =
            next < end || flags & LOOKUP_FOLLOW || (has_slash && !(flags & LOOKUP_TO_CHANGE));

        if (follows && found->node && node_is(found->node, MODE_LINK)) {
            err = follow(walk);
            if (err)
                return err;
        }
        found->ends_in_slash |= has_slash;
    }

    /* A slash at the end asks for a directory. A call that changes the name has its own errors. */
    if (!found->node || !found->ends_in_slash || flags & LOOKUP_TO_CHANGE)
        return 0;
    return node_is(found->node, MODE_DIRECTORY) ? 0 : -ENOTDIR;
}

static long look_up(struct task *task, struct lookup *found, int at, struct name path,
                    unsigned flags)
{
    const struct open_file *file = descriptor_any_file(task, at);
    struct node *start = file ? file->node : NULL;
    struct walk walk = { task, found, task->system->tree->above_home, .links_left = LINKS_MAX };

    if (at == AT_FDCWD)
        start = task->folders->working;
    if (!path.length && !(flags & LOOKUP_EMPTY))
        return -ENOENT;
    if (!start && *path.bytes != '/')
        return -EBADF;
    if (!path.length) {
        found->node = start;
        found->folder = NULL;
        found->entry = NULL;
        return 0;
    }

    long err = walk_path(&walk, start, path, flags);

    if (!err && !found->node && flags & LOOKUP_EXISTING)
        err = -ENOENT;
    if (err == -ENOENT && walk.is_miss && !(flags & LOOKUP_QUIETLY))
        lookup_note_miss(task->system, *path.bytes == '/' ? NULL : start, path.bytes,
                         folder_key(found->folder, found->name));
    return err;
}

long lookup_path(struct task *task, struct lookup *found, int at, const char *path, unsigned flags)
{
    return look_up(task, found, at, (struct name){ path, string_length(path) }, flags);
}

long lookup_user(struct task *task, struct lookup *found, int at, uint64_t path_vaddr,
                 unsigned flags)
{
    long length = get_user_string(task, found->path, path_vaddr, sizeof(found->path));

    return length < 0 ? length
                      : look_up(task, found, at, (struct name){ found->path, length }, flags);
}

long lookup_may_change(const struct lookup *found)
{
    if (!found->folder->links)
        return -ENOENT;
    if (found->node && found->node->made_up)
        return -EACCES;
    return node_permits(found->folder, MAY_WRITE) ? 0 : -EACCES;
}

long lookup_link(struct task *task, const struct lookup *found, struct node *node)
{
    struct system *system = task->system;
    uint64_t key = folder_key(found->folder, found->name);
    long err =
        found->ends_in_slash && !node_is(node, MODE_DIRECTORY) ? -ENOENT : lookup_may_change(found);

    if (!err)
        err = folder_link(system, found->folder, found->name, node);
    if (err)
        return err;

    /* A program that looks for a file and then makes it was not missing an input. */
    for (size_t i = system->tree->miss_count; i--;)
        if (system->tree->misses[i].key == key)
            forget_miss(system, i);
    return 0;
}

long lookup_create(struct task *task, struct lookup *found, const struct operations *operations,
                   unsigned mode)
{
    struct node *node = node_create(task->system, operations, mode & ~task->folders->umask);
    long err = node ? lookup_link(task, found, node) : -ENOSPC;

    if (node)
        node_drop(task->system, node);
    found->node = err ? NULL : node;
    return err;
}
