/* fcntl, ioctl, and the calls that only hurry or hint, which files in RAM have no use for. */
#include "linux/fs/descriptors.h"

/* clang-format off */
enum {
    FIONBIO = 0x5421, FIONCLEX = 0x5450, FIOCLEX = 0x5451, FIOASYNC = 0x5452,
    FICLONE = 0x40049409, FICLONERANGE = 0x4020940d,
};
/* clang-format on */

#define SETFL_MASK         (O_APPEND | O_NONBLOCK | O_ASYNC | O_DIRECT | O_NOATIME)
#define F_ALL_SEALS        (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)
#define F_GETOWN_EX        16
#define F_OWNER_PID        1
#define F_OWNER_PGRP       2
#define FD_CLOEXEC         1
#define POSIX_FADV_NOREUSE 5 /* the last kind of advice */

static long duplicate(struct task *task, struct open_file *file, uint32_t from, bool closes_on_exec)
{
    if (from >= task->process->limits[RLIMIT_NOFILE].soft)
        return -EINVAL;

    long descriptor = descriptor_find_free(task, from);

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
    if (seals & ~F_ALL_SEALS || !node_has_contents(file->node) || !contents->may_seal)
        return -EINVAL;
    if (contents->seals & F_SEAL_SEAL)
        return -EPERM;
    if (seals & F_SEAL_WRITE && contents->is_shared && file->node->references > 1)
        return -ENOSYS; /* that depends on whether a mapping of it can be written to */
    contents->seals |= seals;
    return 0;
}

/* The C library's F_GETOWN asks this way, as a group's negative number could pass for an error. */
static long put_owner(struct task *task, const struct open_file *file, uint64_t vaddr)
{
    const int32_t process[] = { F_OWNER_PID, file->owner };
    const int32_t group[] = { F_OWNER_PGRP, (int32_t)(0U - file->owner) };

    return put_user(task, vaddr, file->owner < 0 ? group : process, sizeof(process));
}

static long control_open_file(struct task *task, uint32_t fd, struct open_file *file,
                              uint32_t command, uint64_t argument)
{
    struct node *node = file->node;

    switch (command) {
    case F_SETFL:
        if ((argument & O_ASYNC && !node->operations->sends_sigio) ||
            (argument & O_DIRECT && !node_has_contents(node)))
            return -ENOSYS;
        file->flags = (file->flags & ~SETFL_MASK) | (argument & SETFL_MASK);
        return 0;
    case F_SETOWN:
        file->owner = (int)argument;
        return 0;
    case F_GETOWN:
        return file->owner;
    case F_GETOWN_EX:
        return put_owner(task, file, argument);
    case F_GETLK ... F_SETLKW:
    case F_OFD_GETLK ... F_OFD_SETLKW:
        return lock_control(task, fd, file, command, argument);
    case F_SETPIPE_SZ:
    case F_GETPIPE_SZ:
        if (node->operations != &pipe_operations)
            return node_is(node, S_IFIFO) ? -ENOSYS : -EBADF;
        return command == F_GETPIPE_SZ ? node->pipe.channel.capacity_bytes
                                       : pipe_resize(task->system, node, argument);
    case F_ADD_SEALS:
        return add_seals(file, argument);
    case F_GET_SEALS:
        return node_has_contents(node) && node->contents.may_seal ? node->contents.seals : -EINVAL;
    default:
        /* Linux has these, and Ringside does not. */
        if (command <= F_OFD_SETLKW ||
            (command >= F_LINUX_SPECIFIC_BASE && command <= F_SET_FILE_RW_HINT))
            return -ENOSYS;
        return -EINVAL;
    }
}

SYSCALL(fcntl, uint32_t fd, uint32_t command, uint64_t argument)
{
    struct open_file *file = descriptor_held_file(task, fd);

    if (!file)
        return -EBADF;

    struct descriptor *descriptor = &task->descriptors->items[fd];

    switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        return duplicate(task, file, argument, command == F_DUPFD_CLOEXEC);
    case F_GETFD:
        return descriptor->closes_on_exec;
    case F_SETFD:
        descriptor->closes_on_exec = argument & FD_CLOEXEC;
        return 0;
    case F_GETFL:
        return file->flags;
    default:
        return file->flags & O_PATH ? -EBADF : control_open_file(task, fd, file, command, argument);
    }
}

static long put_unread_bytes(struct task *task, const struct open_file *file, uint64_t vaddr)
{
    const struct node *node = file->node;
    int32_t count = 0;

    if (node_is(node, S_IFREG))
        count = (int32_t)(node->size_bytes - file->offset);
    else if (node->operations == &pipe_operations)
        count = (int32_t)node->pipe.channel.queued_bytes;
    else if (!node_is(node, S_IFIFO))
        return -ENOTTY;
    return put_user(task, vaddr, &count, sizeof(count));
}

static long set_flag(struct task *task, struct open_file *file, unsigned flag, uint64_t is_on_vaddr)
{
    int32_t is_on;

    if (get_user(task, &is_on, is_on_vaddr, sizeof(is_on)))
        return -EFAULT;
    if (is_on && flag == O_ASYNC && !file->node->operations->sends_sigio)
        return -ENOSYS;
    file->flags = is_on ? file->flags | flag : file->flags & ~flag;
    return 0;
}

SYSCALL(ioctl, uint32_t fd, uint32_t request, uint64_t argument_vaddr)
{
    struct open_file *file = descriptor_file(task, fd);

    if (!file)
        return -EBADF;
    switch (request) {
    case FIONBIO:
    case FIOASYNC:
        return set_flag(task, file, request == FIONBIO ? O_NONBLOCK : O_ASYNC, argument_vaddr);
    case FIONCLEX:
    case FIOCLEX:
        task->descriptors->items[fd].closes_on_exec = request == FIOCLEX;
        return 0;
    case FICLONE:
    case FICLONERANGE:
        return -EOPNOTSUPP;
    default:
        if (file->node->operations->ioctl)
            return file->node->operations->ioctl(task, file, request, argument_vaddr);
        return request == FIONREAD ? put_unread_bytes(task, file, argument_vaddr) : -ENOTTY;
    }
}

SYSCALL(fsync, uint32_t fd)
{
    const struct open_file *file = descriptor_file(task, fd);

    if (!file)
        return -EBADF;
    return node_has_contents(file->node) || node_is(file->node, S_IFDIR) ? 0 : -EINVAL;
}

SYSCALL(sync_file_range, uint32_t fd)
{
    long err = sys_fsync(task, fd);

    return err == -EINVAL ? -ESPIPE : err;
}

SYSCALL(syncfs, uint32_t fd)
{
    return descriptor_file(task, fd) ? 0 : -EBADF;
}

SYSCALL(sync)
{
    return 0;
}

SYSCALL(fadvise64, uint32_t fd, int64_t offset, int64_t length, uint32_t advice)
{
    const struct open_file *file = descriptor_file(task, fd);

    (void)offset;
    if (!file)
        return -EBADF;
    if (node_is(file->node, S_IFIFO))
        return -ESPIPE;
    return length < 0 || advice > POSIX_FADV_NOREUSE ? -EINVAL : 0;
}

SYSCALL(readahead, uint32_t fd)
{
    const struct open_file *file = descriptor_file(task, fd);

    if (!file || !file_reads(file))
        return -EBADF;
    return node_is(file->node, S_IFREG) ? 0 : -EINVAL;
}
