/* fcntl, ioctl, and the calls that only hurry or hint, which files in RAM have no use for. */
#include "linux/fs/descriptors.h"
#include "linux/fs/socket.h"

/* clang-format off */
enum {
    F_DUPFD = 0, F_GETFD = 1, F_SETFD = 2, F_GETFL = 3, F_SETFL = 4, F_GETLK = 5, F_SETLKW = 7,
    F_OFD_GETLK = 36, F_OFD_SETLKW = 38, F_LAST = 38, F_FIRST_OF_LINUX = 1024,
    F_DUPFD_CLOEXEC = 1030, F_SETPIPE_SZ = 1031, F_GETPIPE_SZ = 1032, F_ADD_SEALS = 1033,
    F_GET_SEALS = 1034, F_LAST_OF_LINUX = 1038,
};

enum {
    FIONREAD = 0x541b, FIONBIO = 0x5421, FIONCLEX = 0x5450, FIOCLEX = 0x5451, FIOASYNC = 0x5452,
    FICLONE = 0x40049409, FICLONERANGE = 0x4020940d,
};
/* clang-format on */

#define O_CHANGEABLE (O_APPEND | O_NONBLOCK | O_DIRECT | O_NOATIME)
#define SEALS_ALL    (SEAL_SEAL | SEAL_SHRINK | SEAL_GROW | SEAL_WRITE | SEAL_FUTURE_WRITE)
#define ADVICE_LAST  5

static long duplicate(struct task *task, struct open_file *file, uint32_t from, bool closes_on_exec)
{
    long descriptor = from < task->process->limits[RLIMIT_NOFILE].soft
                          ? descriptor_find_free(task, from)
                          : -EINVAL;

    if (descriptor >= 0) {
        file->references++;
        task->descriptors->items[descriptor] = (struct descriptor){ file, closes_on_exec };
    }
    return descriptor;
}

static long add_seals(const struct open_file *file, uint32_t seals)
{
    struct contents *contents = &file->node->contents;

    if (!file_writes(file))
        return -EPERM;
    if (seals & ~SEALS_ALL || !node_has_contents(file->node) || !contents->may_seal)
        return -EINVAL;
    if (contents->seals & SEAL_SEAL)
        return -EPERM;
    if (seals & SEAL_WRITE && contents->is_shared && file->node->references > 1)
        return -ENOSYS; /* that depends on whether a mapping of it can be written to */
    contents->seals |= seals;
    return 0;
}

static long control_open_file(struct task *task, struct open_file *file, const uint64_t *args)
{
    uint32_t command = args[1];
    uint64_t argument = args[2];
    struct node *node = file->node;

    switch (command) {
    case F_SETFL:
        if (argument & O_ASYNC || (argument & O_DIRECT && !node_has_contents(node)))
            return -ENOSYS;
        file->flags = (file->flags & ~O_CHANGEABLE) | (argument & O_CHANGEABLE);
        return 0;
    case F_GETLK ... F_SETLKW:
    case F_OFD_GETLK ... F_OFD_SETLKW:
        return lock_control(task, file, args);
    case F_SETPIPE_SZ:
    case F_GETPIPE_SZ:
        if (node->operations != &pipe_operations)
            return node_is(node, MODE_PIPE) ? -ENOSYS : -EBADF;
        return command == F_GETPIPE_SZ ? node->pipe.channel.capacity_bytes
                                       : pipe_resize(task->system, node, argument);
    case F_ADD_SEALS:
        return add_seals(file, argument);
    case F_GET_SEALS:
        return node_has_contents(node) && node->contents.may_seal ? node->contents.seals : -EINVAL;
    default:
        return command <= F_LAST || (command >= F_FIRST_OF_LINUX && command <= F_LAST_OF_LINUX)
                   ? -ENOSYS
                   : -EINVAL;
    }
}

long call_fcntl(struct task *task, const uint64_t *args)
{
    struct open_file *file = descriptor_held_file(task, args[0]);
    uint32_t command = args[1];

    if (!file)
        return -EBADF;

    struct descriptor *descriptor = &task->descriptors->items[(uint32_t)args[0]];

    switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        return duplicate(task, file, args[2], command == F_DUPFD_CLOEXEC);
    case F_GETFD:
        return descriptor->closes_on_exec;
    case F_SETFD:
        descriptor->closes_on_exec = args[2] & 1;
        return 0;
    case F_GETFL:
        return file->flags;
    default:
        return file->flags & O_PATH ? -EBADF : control_open_file(task, file, args);
    }
}

static long put_unread_bytes(struct task *task, const struct open_file *file, uint64_t vaddr)
{
    const struct node *node = file->node;
    int32_t count = 0;

    if (node_is(node, MODE_FILE))
        count = (int32_t)(node->size_bytes - file->offset);
    else if (node->operations == &pipe_operations)
        count = (int32_t)node->pipe.channel.queued_bytes;
    else if (node->operations == &socket_operations)
        count = (int32_t)socket_unread_bytes(node->state);
    else if (!node_is(node, MODE_PIPE))
        return -ENOTTY;
    return put_user(task, vaddr, &count, sizeof(count));
}

long call_ioctl(struct task *task, const uint64_t *args)
{
    struct open_file *file = descriptor_file(task, args[0]);
    uint32_t request = args[1];
    int32_t value;

    if (!file)
        return -EBADF;
    switch (request) {
    case FIONREAD:
        return put_unread_bytes(task, file, args[2]);
    case FIONBIO:
    case FIOASYNC:
        if (get_user(task, &value, args[2], sizeof(value)))
            return -EFAULT;
        if (request == FIOASYNC)
            return value ? -ENOSYS : 0;
        file->flags = (file->flags & ~O_NONBLOCK) | (value ? O_NONBLOCK : 0);
        return 0;
    case FIONCLEX:
    case FIOCLEX:
        task->descriptors->items[(uint32_t)args[0]].closes_on_exec = request == FIOCLEX;
        return 0;
    case FICLONE:
    case FICLONERANGE:
        return -EOPNOTSUPP;
    default:
        return -ENOTTY;
    }
}

long call_fsync(struct task *task, const uint64_t *args)
{
    const struct open_file *file = descriptor_file(task, args[0]);

    if (!file)
        return -EBADF;
    return node_has_contents(file->node) || node_is(file->node, MODE_DIRECTORY) ? 0 : -EINVAL;
}

long call_fdatasync(struct task *task, const uint64_t *args)
{
    return call_fsync(task, args);
}

long call_sync_file_range(struct task *task, const uint64_t *args)
{
    long err = call_fsync(task, args);

    return err == -EINVAL ? -ESPIPE : err;
}

long call_syncfs(struct task *task, const uint64_t *args)
{
    return descriptor_file(task, args[0]) ? 0 : -EBADF;
}

long call_sync(struct task *task, const uint64_t *args)
{
    (void)task;
    (void)args;
    return 0;
}

long call_fadvise64(struct task *task, const uint64_t *args)
{
    const struct open_file *file = descriptor_file(task, args[0]);

    if (!file)
        return -EBADF;
    if (node_is(file->node, MODE_PIPE))
        return -ESPIPE;
    return (int64_t)args[2] < 0 || (uint32_t)args[3] > ADVICE_LAST ? -EINVAL : 0;
}

long call_readahead(struct task *task, const uint64_t *args)
{
    const struct open_file *file = descriptor_file(task, args[0]);

    if (!file || !file_reads(file))
        return -EBADF;
    return node_is(file->node, MODE_FILE) ? 0 : -EINVAL;
}
