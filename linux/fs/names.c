/* The calls that make, move and remove names. */
#include "lib/bytes.h"
#include "linux/fs/descriptors.h"
#include "linux/fs/lookup.h"

#define AT_REMOVEDIR      0x200
#define AT_SYMLINK_FOLLOW 0x400
#define RENAME_NOREPLACE  0x1
#define RENAME_EXCHANGE   0x2

static long find_new(struct task *task, struct lookup *found, int at, uint64_t path_vaddr)
{
    long err = lookup_user(task, found, at, path_vaddr, LOOKUP_TO_CHANGE);

    if (err)
        return err;
    return found->node ? -EEXIST : 0;
}

SYSCALL(mkdirat, int at, uint64_t path_vaddr, uint32_t mode)
{
    struct lookup found;
    long err = lookup_user(task, &found, at, path_vaddr, LOOKUP_TO_CHANGE | LOOKUP_QUIETLY);

    if (err)
        return err;
    if (found.node)
        return -EEXIST;
    err = lookup_create(task, &found, &dir_operations,
                        S_IFDIR | (mode & S_IALLUGO & ~(S_ISUID | S_ISGID)));
    if (!err)
        found.node->size_bytes = PAGE_BYTES;
    return err;
}

SYSCALL(mkdir, uint64_t path_vaddr, uint32_t mode)
{
    return sys_mkdirat(task, AT_FDCWD, path_vaddr, mode);
}

SYSCALL(mknodat, int at, uint64_t path_vaddr, uint32_t mode)
{
    unsigned type = mode & S_IFMT ? mode & S_IFMT : S_IFREG;
    const struct operations *operations = NULL;
    struct lookup found;

    if (type == S_IFREG)
        operations = &file_operations;
    else if (type == S_IFIFO)
        operations = &pipe_operations;
    else if (type == S_IFSOCK)
        operations = &socket_name_operations;
    else if (type != S_IFCHR && type != S_IFBLK)
        return type == S_IFDIR ? -EPERM : -EINVAL;

    long err = find_new(task, &found, at, path_vaddr);

    if (err)
        return err;
    if (!operations)
        return -EPERM; /* a device takes privileges */
    return lookup_create(task, &found, operations, type | (mode & S_IALLUGO));
}

SYSCALL(mknod, uint64_t path_vaddr, uint32_t mode)
{
    return sys_mknodat(task, AT_FDCWD, path_vaddr, mode);
}

SYSCALL(symlinkat, uint64_t target_vaddr, int at, uint64_t path_vaddr)
{
    char given[PATH_MAX];
    struct lookup found;
    long length = get_user_string(task, given, target_vaddr, sizeof(given));

    if (length <= 0)
        return length ? length : -ENOENT;

    long err = find_new(task, &found, at, path_vaddr);

    if (err)
        return err;

    char *target = heap_take(task->system->heap, length);

    if (!target)
        return -ENOSPC;
    err = lookup_create(task, &found, &symlink_operations, S_IFLNK);
    if (err) {
        heap_give(task->system->heap, target, length);
        return err;
    }
    bytes_copy(target, given, length);
    found.node->target = target;
    found.node->size_bytes = length;
    found.node->mode |= 0777;
    return 0;
}

SYSCALL(symlink, uint64_t target_vaddr, uint64_t path_vaddr)
{
    return sys_symlinkat(task, target_vaddr, AT_FDCWD, path_vaddr);
}

/* Under a new name, a file is one that --fetch saves. */
static void note_new_name(struct system *system, struct node *node)
{
    if (node_has_contents(node) && (node->contents.is_written || node_fetch(system, node)))
        node->contents.is_renamed = system->tree->has_written = true;
}

SYSCALL(linkat, int old_at, uint64_t old_vaddr, int new_at, uint64_t new_vaddr, uint32_t flags)
{
    struct lookup from, to;
    long err;

    if (flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    flags |= flags & AT_SYMLINK_FOLLOW ? 0 : AT_SYMLINK_NOFOLLOW;
    err = lookup_user(task, &from, old_at, old_vaddr, lookup_flags(flags));
    if (!err)
        err = find_new(task, &to, new_at, new_vaddr);
    if (err)
        return err;
    if (from.node->synthetic || node_is(from.node, S_IFDIR))
        return from.node->synthetic ? -EXDEV : -EPERM;
    if (!from.node->nlink && !from.node->is_linkable)
        return node_has_contents(from.node) ? -ENOENT : -EXDEV;
    err = lookup_add_name(task, &to, from.node);
    if (!err) {
        from.node->is_linkable = false;
        note_new_name(task->system, from.node);
    }
    return err;
}

SYSCALL(link, uint64_t old_vaddr, uint64_t new_vaddr)
{
    return sys_linkat(task, AT_FDCWD, old_vaddr, AT_FDCWD, new_vaddr, 0);
}

/* Whether the name that was found may give way, where a directory is meant or where none is. */
static long may_remove(struct task *task, const struct lookup *found, bool means_dir)
{
    long err = lookup_may_change(found);

    if (err)
        return err;
    if (node_is(found->node, S_IFDIR) != means_dir)
        return means_dir ? -ENOTDIR : -EISDIR;
    return means_dir && !dir_is_empty(task, found->node) ? -ENOTEMPTY : 0;
}

/* For a name that is no directory's own. */
static long refuse_dir(struct name name)
{
    if (!name.length || name.length > 2 || !bytes_equal(name.bytes, "..", name.length))
        return -EBUSY;
    return name.length == 1 ? -EINVAL : -ENOTEMPTY;
}

SYSCALL(unlinkat, int at, uint64_t path_vaddr, uint32_t flags)
{
    struct lookup found;

    if (flags & ~AT_REMOVEDIR)
        return -EINVAL;

    long err = lookup_user(task, &found, at, path_vaddr,
                           LOOKUP_TO_CHANGE | LOOKUP_EXISTING | LOOKUP_QUIETLY);

    if (err)
        return err;
    if (!found.entry)
        return flags ? refuse_dir(found.name) : -EISDIR;
    if (found.ends_in_slash && !node_is(found.node, S_IFDIR))
        return -ENOTDIR;
    err = may_remove(task, &found, flags);
    if (!err)
        dir_remove_name(task->system, found.entry);
    return err;
}

SYSCALL(unlink, uint64_t path_vaddr)
{
    return sys_unlinkat(task, AT_FDCWD, path_vaddr, 0);
}

SYSCALL(rmdir, uint64_t path_vaddr)
{
    return sys_unlinkat(task, AT_FDCWD, path_vaddr, AT_REMOVEDIR);
}

static bool lies_within(const struct node *dir, const struct node *outer)
{
    while (dir != outer && dir->names)
        dir = dir->names->dir;
    return dir == outer;
}

static long check_move(struct task *task, const struct lookup *from, const struct lookup *to,
                       uint32_t flags)
{
    bool exchanges = flags & RENAME_EXCHANGE;
    long err;

    if (!from->entry || (to->node && !to->entry))
        return from->entry && flags & RENAME_NOREPLACE ? -EEXIST : -EBUSY;
    if (to->node && flags & RENAME_NOREPLACE)
        return -EEXIST;
    if (!to->node && exchanges)
        return -ENOENT;
    if ((from->ends_in_slash && !node_is(from->node, S_IFDIR)) ||
        (to->ends_in_slash && !node_is(exchanges ? to->node : from->node, S_IFDIR)))
        return -ENOTDIR;
    if (lies_within(to->dir, from->node))
        return -EINVAL;
    if (to->node && lies_within(from->dir, to->node))
        return exchanges ? -EINVAL : -ENOTEMPTY;
    if (from->node == to->node)
        return 0;
    err = lookup_may_change(from);
    if (!err)
        err = lookup_may_change(to);
    if (err)
        return err;
    return to->node && !exchanges ? may_remove(task, to, node_is(from->node, S_IFDIR)) : 0;
}

SYSCALL(renameat2, int old_at, uint64_t old_vaddr, int new_at, uint64_t new_vaddr, uint32_t flags)
{
    struct system *system = task->system;
    struct lookup from, to;
    long err;

    if (flags > RENAME_EXCHANGE)
        return -EINVAL;
    err = lookup_user(task, &from, old_at, old_vaddr, LOOKUP_TO_CHANGE | LOOKUP_EXISTING);
    if (!err)
        err = lookup_user(task, &to, new_at, new_vaddr, LOOKUP_TO_CHANGE);
    if (!err)
        err = check_move(task, &from, &to, flags);
    if (err || from.node == to.node)
        return err;
    if (to.node)
        dir_replace(system, to.entry, from.node);
    else
        err = lookup_add_name(task, &to, from.node);
    if (err)
        return err;
    if (flags & RENAME_EXCHANGE) {
        dir_replace(system, from.entry, to.node);
        node_drop(system, from.node);
        note_new_name(system, to.node);
    } else {
        dir_remove_name(system, from.entry);
    }
    if (to.node)
        node_drop(system, to.node);
    note_new_name(system, from.node);
    return 0;
}

SYSCALL(renameat, int old_at, uint64_t old_vaddr, int new_at, uint64_t new_vaddr)
{
    return sys_renameat2(task, old_at, old_vaddr, new_at, new_vaddr, 0);
}

SYSCALL(rename, uint64_t old_vaddr, uint64_t new_vaddr)
{
    return sys_renameat2(task, AT_FDCWD, old_vaddr, AT_FDCWD, new_vaddr, 0);
}
