/* Opens files by their paths, and finds those that are to be executed or mapped. */
#include "linux/fs/descriptors.h"
#include "linux/fs/input.h"
#include "linux/fs/lookup.h"
#include "linux/fs/synthetic.h"

#define O_WITH_PATH (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* A file that the job knows only by name cannot be read, and the user is told. */
static long fetch(struct system *system, struct node *node)
{
    if (!node_has_contents(node) || node->contents.is_written || node_fetch(system, node))
        return 0;
    lookup_note_miss(system, node, NULL, 0);
    return -EACCES;
}

/* Nobody may write to a program that is executing, as its code is mapped from the file. */
static bool is_executing(const struct system *system, const struct node *node)
{
    for (const struct process *process = system->processes; process; process = process->next)
        if (process->program == node)
            return true;
    return false;
}

static long check_existing(struct task *task, struct node *node, uint32_t flags)
{
    unsigned access = ((flags & O_ACCMODE) != O_WRONLY ? MAY_READ : 0) |
                      (flags & (O_ACCMODE | O_TRUNC) ? MAY_WRITE : 0);

    if (flags & O_CREAT && flags & O_EXCL)
        return -EEXIST;
    if (node_is(node, S_IFDIR) && (flags & O_CREAT || access & MAY_WRITE))
        return -EISDIR;
    if (!node_is(node, S_IFDIR) && flags & O_DIRECTORY)
        return -ENOTDIR;
    if (flags & O_PATH)
        return 0;
    if (node_is(node, S_IFLNK))
        return -ELOOP;
    if (!node_permits(node, access))
        return -EACCES;
    if (access & MAY_WRITE && is_executing(task->system, node))
        return -ETXTBSY;
    if (node_is(node, S_IFSOCK) || node_is(node, 0))
        return -ENXIO;
    if (flags & O_TRUNC && node_has_contents(node))
        return contents_resize(task, node, 0);
    return fetch(task->system, node);
}

static long open_nameless(struct task *task, const struct node *dir, uint32_t flags,
                          unsigned permissions)
{
    if (!node_is(dir, S_IFDIR))
        return -ENOTDIR;
    if (!node_permits(dir, MAY_WRITE | MAY_EXEC))
        return -EACCES;

    struct node *node =
        node_create(task->system, &file_operations, S_IFREG | (permissions & ~task->fs->umask));

    if (node)
        node->is_linkable = !(flags & O_EXCL);
    return descriptor_open_new(task, node, flags);
}

struct open_file *open_take_unfinished(struct task *task)
{
    for (struct open_file **pprev = &task->system->tree->opening; *pprev; pprev = &(*pprev)->next) {
        struct open_file *file = *pprev;

        if (file->opener == task) {
            *pprev = file->next;
            return file;
        }
    }
    return NULL;
}

/* A FIFO counts as open while its opener waits for the other end, so the tree keeps the file. */
static long finish(struct task *task, struct open_file *file, uint32_t flags)
{
    struct tree *tree = task->system->tree;

    if (file->node->operations != &pipe_operations || flags & (O_NONBLOCK | O_PATH) ||
        (flags & O_ACCMODE) == O_RDWR || pipe_has_partner(file))
        return descriptor_add(task, file, flags & O_CLOEXEC);
    if (signal_interrupts(task)) {
        file_drop(task->system, file);
        return task_wait(task, NULL, "a signal");
    }
    file->opener = task;
    file->next = tree->opening;
    tree->opening = file;
    return task_wait(task, &file->node->waiters, "the other end of a FIFO to be opened");
}

static bool are_valid_flags(uint32_t flags)
{
    if (flags & O_TMPFILE)
        return flags & O_DIRECTORY && !(flags & O_CREAT) && (flags & O_ACCMODE) != O_RDONLY;
    return !(flags & O_CREAT && flags & O_DIRECTORY);
}

static unsigned lookup_flags_for_open(uint32_t flags)
{
    /* With O_EXCL a symlink counts as a file that exists, wherever it leads. */
    bool follows = !(flags & O_NOFOLLOW) && !(flags & O_CREAT && flags & O_EXCL);

    return (follows ? LOOKUP_FOLLOW : 0) | (flags & O_CREAT ? LOOKUP_TO_CHANGE : LOOKUP_EXISTING);
}

static long create_file(struct task *task, struct lookup *found, uint32_t mode)
{
    long err = lookup_create(task, found, &file_operations, S_IFREG | (mode & S_IALLUGO));

    /* Resizing makes it count as written, though the program may leave it empty. */
    return err ? err : contents_resize(task, found->node, 0);
}

SYSCALL(openat, int at, uint64_t path_vaddr, uint32_t flags, uint32_t mode)
{
    struct open_file *file = open_take_unfinished(task);
    struct lookup found;

    flags = flags & O_PATH ? flags & O_WITH_PATH : flags | O_LARGEFILE;
    /* The call is made again after waiting for a FIFO, which it has opened already. */
    if (file)
        return finish(task, file, flags);
    if (!are_valid_flags(flags))
        return -EINVAL;

    /* A full table of descriptors fails the call before it creates or truncates anything. */
    long err = descriptor_find_free(task, 0);

    if (err < 0)
        return err;
    err = lookup_user(task, &found, at, path_vaddr, lookup_flags_for_open(flags));
    if (err)
        return err;
    if (flags & O_TMPFILE)
        return open_nameless(task, found.node, flags, mode & S_IALLUGO);
    if (flags & O_CREAT && found.ends_in_slash)
        return -EISDIR;
    err = found.node ? check_existing(task, found.node, flags) : create_file(task, &found, mode);
    if (!err)
        err = file_open(task, found.node, flags, &file);
    return err ? err : finish(task, file, flags);
}

SYSCALL(open, uint64_t path_vaddr, uint32_t flags, uint32_t mode)
{
    return sys_openat(task, AT_FDCWD, path_vaddr, flags, mode);
}

SYSCALL(creat, uint64_t path_vaddr, uint32_t mode)
{
    return sys_openat(task, AT_FDCWD, path_vaddr, O_CREAT | O_WRONLY | O_TRUNC, mode);
}

SYSCALL(truncate, uint64_t path_vaddr, int64_t length)
{
    struct lookup found;
    long err =
        length < 0 ? -EINVAL : lookup_user(task, &found, AT_FDCWD, path_vaddr, lookup_flags(0));

    if (err)
        return err;
    if (!node_has_contents(found.node))
        return node_is(found.node, S_IFDIR) ? -EISDIR : -EINVAL;
    if (!node_permits(found.node, MAY_WRITE))
        return -EACCES;
    if (is_executing(task->system, found.node))
        return -ETXTBSY;
    err = fetch(task->system, found.node);
    return err ? err : contents_resize(task, found.node, length);
}

long fs_find_program(struct task *task, int at, const char *path, unsigned at_flags,
                     struct node **program)
{
    struct lookup found;
    long err = lookup_path(task, &found, at, path, lookup_flags(at_flags));

    if (err)
        return err;
    if (node_is(found.node, S_IFLNK))
        return -ELOOP;
    if (!node_has_contents(found.node) || !node_permits(found.node, MAY_EXEC))
        return -EACCES;
    *program = found.node;
    node_record_use(task->system, found.node, PLAN_USE_RUN);
    return fetch(task->system, found.node);
}

long fs_find_mappable(struct task *task, int descriptor, struct node **found, bool *writable)
{
    const struct open_file *file = descriptor_file(task, descriptor);

    if (!file)
        return -EBADF;
    if (!file_reads(file))
        return -EACCES;
    if (file->node->operations->map) {
        *writable = true;
        return file->node->operations->map(task, file, found);
    }
    *found = node_has_contents(file->node) ? file->node : NULL;
    if (*found)
        input_note_read(task->system, *found);
    *writable = file_writes(file) &&
                !(*found && file->node->contents.seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE));
    return *found || file->node->operations == &zero_operations ? 0 : -ENODEV;
}
