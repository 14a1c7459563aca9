/* Walks paths, and keeps the list of those that led nowhere. */
#include "linux/fs/lookup.h"

#include "lib/bytes.h"
#include "linux/fs/descriptors.h"
#include "linux/fs/synthetic.h"

#define MAXSYMLINKS     40
#define MISS_PATH_BYTES 512

struct walk {
    struct task *task;
    struct lookup *found;
    struct node *above_mount; /* where ".." leads from the home, if not to /home */
    unsigned symlinks_left;
    bool is_miss;         /* the host may have the name that was not found */
    bool is_absent_input; /* it has not, and the name was to be in the working directory */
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
                       !path && start && node_is(start, S_IFDIR) ? start->origin : NULL };
}

static bool is_in_environment(const struct system *system, struct name name)
{
    const struct plan *plan = system->plan;
    struct plan_span words = system->job->environment;

    for (uint32_t i = 0; i < words.count; i++) {
        const char *variable = plan->strings + plan->words[words.first + i];
        size_t length = string_length(variable);

        for (size_t at = 0; at + name.length <= length; at++)
            if (bytes_equal(variable + at, name.bytes, name.length))
                return true;
    }
    return false;
}

/*
 * A native run would miss this file too, so the counts hold. But it may be a mistyped input, so the
 * first is named. Hidden files are passed over, as programs look there for settings; and so is a
 * name from the environment, whose values a result must not hold.
 */
static void note_absent_input(struct system *system, const struct lookup *found)
{
    char bytes[MISS_PATH_BYTES];
    struct text path = TEXT_IN(bytes);

    if (found->name.bytes[0] == '.')
        return;
    for (size_t i = 0; i < system->tree->miss_count; i++)
        if (string_after(system->tree->misses[i].path, LOOKUP_ABSENT_INPUT))
            return;
    if (is_in_environment(system, found->name))
        return;
    format_append(&path, LOOKUP_ABSENT_INPUT);
    for (size_t i = 0; i < found->name.length; i++)
        format_put(&path, found->name.bytes[i]);
    lookup_note_miss(system, NULL, bytes, dir_key(found->dir, found->name));
}

/* The host has nothing more in a directory that the program made, or that the plan has whole. */
static bool may_be_on_host(const struct node *dir)
{
    return dir->origin ? !(dir->origin->flags & PLAN_FILE_CONCLUSIVE)
                       : dir->synthetic && dir->synthetic->is_partial;
}

static long step(struct walk *walk, struct node *dir, struct name name)
{
    struct lookup *found = walk->found;
    struct node *home = walk->task->system->tree->home;
    bool was_removed;

    if (!node_is(dir, S_IFDIR))
        return -ENOTDIR;
    if (!node_permits(dir, MAY_EXEC))
        return -EACCES;
    if (name.length > NAME_MAX)
        return -ENAMETOOLONG;
    found->dir = dir;
    found->name = name;
    found->entry = NULL;
    if (name.length == 1 && name.bytes[0] == '.') {
        found->node = dir;
        return 0;
    }
    if (name.length == 2 && name.bytes[0] == '.' && name.bytes[1] == '.') {
        found->node = dir == home && walk->above_mount ? walk->above_mount : dir_parent(dir);
        return found->node ? 0 : -ENOENT;
    }

    long err = dir_find(walk->task, dir, name, &found->entry, &was_removed);

    found->node = found->entry ? found->entry->node : NULL;
    walk->is_miss = !found->node && !was_removed && may_be_on_host(dir);
    walk->is_absent_input = !found->node && !was_removed && !walk->is_miss && dir == home;
    if (home && found->node && found->node->origin &&
        found->node->origin->flags & PLAN_FILE_MOUNT) {
        walk->above_mount = walk->task->system->tree->above_home ?: dir;
        found->entry = NULL;
        found->node = home;
    }
    return err;
}

static long walk_path(struct walk *walk, struct node *start, struct name path, unsigned flags);

static long follow(struct walk *walk)
{
    struct lookup *found = walk->found;
    const struct node *symlink = found->node;

    if (!walk->symlinks_left)
        return -ELOOP;
    walk->symlinks_left--;
    if (!symlink->target) {
        found->entry = NULL;
        found->node = synthetic_follow(walk->task, symlink);
        return found->node ? 0 : -ENOENT;
    }
    return walk_path(walk, found->dir, (struct name){ symlink->target, symlink->size_bytes },
                     LOOKUP_FOLLOW);
}

static long walk_path(struct walk *walk, struct node *start, struct name path, unsigned flags)
{
    struct lookup *found = walk->found;
    const char *next = path.bytes, *end = next + path.length;

    if (!path.length)
        return -ENOENT;
    found->node = found->dir = *next == '/' ? walk->task->system->tree->root : start;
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

        if (follows && found->node && node_is(found->node, S_IFLNK)) {
            err = follow(walk);
            if (err)
                return err;
        }
        found->ends_in_slash |= has_slash;
    }

    /* A slash at the end asks for a directory. A call that changes the name has its own errors. */
    if (!found->node || !found->ends_in_slash || flags & LOOKUP_TO_CHANGE)
        return 0;
    return node_is(found->node, S_IFDIR) ? 0 : -ENOTDIR;
}

static long look_up(struct task *task, struct lookup *found, int at, struct name path,
                    unsigned flags)
{
    const struct open_file *file = descriptor_any_file(task, at);
    struct node *start = file ? file->node : NULL;
    struct walk walk = { task, found, task->system->tree->above_home,
                         .symlinks_left = MAXSYMLINKS };

    if (at == AT_FDCWD)
        start = task->fs->cwd;
    if (!path.length && !(flags & LOOKUP_EMPTY))
        return -ENOENT;
    if (!start && *path.bytes != '/')
        return -EBADF;
    if (!path.length) {
        found->node = start;
        found->dir = NULL;
        found->entry = NULL;
        return 0;
    }

    long err = walk_path(&walk, start, path, flags);

    if (!err && !found->node && flags & LOOKUP_EXISTING)
        err = -ENOENT;
    if (err == -ENOENT && walk.is_miss && !(flags & LOOKUP_QUIETLY))
        lookup_note_miss(task->system, *path.bytes == '/' ? NULL : start, path.bytes,
                         dir_key(found->dir, found->name));
    if (err == -ENOENT && walk.is_absent_input && *path.bytes != '/' && !(flags & LOOKUP_QUIETLY))
        note_absent_input(task->system, found);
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

    if (length < 0)
        return length;
    return look_up(task, found, at, (struct name){ found->path, length }, flags);
}

long lookup_may_change(const struct lookup *found)
{
    if (!found->dir->nlink)
        return -ENOENT;
    if (found->node && found->node->synthetic)
        return -EACCES;
    return node_permits(found->dir, MAY_WRITE) ? 0 : -EACCES;
}

long lookup_add_name(struct task *task, const struct lookup *found, struct node *node)
{
    struct system *system = task->system;
    uint64_t key = dir_key(found->dir, found->name);
    long err = found->ends_in_slash && !node_is(node, S_IFDIR) ? -ENOENT : lookup_may_change(found);

    if (!err)
        err = dir_add_name(system, found->dir, found->name, node);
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
    struct node *node = node_create(task->system, operations, mode & ~task->fs->umask);
    long err = node ? lookup_add_name(task, found, node) : -ENOSPC;

    if (node)
        node_drop(task->system, node);
    found->node = err ? NULL : node;
    return err;
}
