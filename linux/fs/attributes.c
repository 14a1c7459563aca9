/* The calls that change a file's mode, owner and dates. Files here have no extended attributes. */
#include "linux/fs/descriptors.h"
#include "linux/fs/lookup.h"

#define UTIME_NOW    ((1 << 30) - 1)
#define UTIME_OMIT   ((1 << 30) - 2)
#define SECONDS_MAX  (INT64_MAX / NS_PER_SECOND - 1)
#define UNCHANGED_ID UINT32_MAX

/* The file that a call is about: a path from the directory `fd`, or else the open file `fd`. */
struct target {
    int fd;
    bool has_path;
    uint64_t path_vaddr;
    uint32_t flags; /* AT_* */
};

static struct target by_path(int at, uint64_t path_vaddr, uint32_t flags)
{
    return (struct target){ at, true, path_vaddr, flags };
}

static struct target by_fd(int fd)
{
    return (struct target){ .fd = fd };
}

static long find(struct task *task, struct target target, struct node **node)
{
    struct lookup found;

    if (!target.has_path) {
        const struct open_file *file = descriptor_file(task, target.fd);

        if (!file)
            return -EBADF;
        *node = file->node;
        return 0;
    }
    if (target.flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return -EINVAL;

    long err = lookup_user(task, &found, target.fd, target.path_vaddr, lookup_flags(target.flags));

    if (!err)
        *node = found.node;
    return err;
}

static long change_mode(struct task *task, struct target target, uint32_t mode)
{
    struct node *node;
    long err = find(task, target, &node);

    if (err)
        return err;
    if (node->synthetic)
        return -EPERM;
    if (node_is(node, S_IFLNK))
        return -EOPNOTSUPP;
    node->mode = (node->mode & S_IFMT) | (mode & S_IALLUGO);
    node->times_ns[TIME_CHANGE] = node_now_ns(task->system);
    return 0;
}

SYSCALL(chmod, uint64_t path_vaddr, uint32_t mode)
{
    return change_mode(task, by_path(AT_FDCWD, path_vaddr, 0), mode);
}

SYSCALL(fchmod, int fd, uint32_t mode)
{
    return change_mode(task, by_fd(fd), mode);
}

SYSCALL(fchmodat, int at, uint64_t path_vaddr, uint32_t mode)
{
    return change_mode(task, by_path(at, path_vaddr, 0), mode);
}

SYSCALL(fchmodat2, int at, uint64_t path_vaddr, uint32_t mode, uint32_t flags)
{
    return change_mode(task, by_path(at, path_vaddr, flags), mode);
}

static long change_owner(struct task *task, struct target target, uint32_t uid, uint32_t gid)
{
    struct node *node;
    long err = find(task, target, &node);

    if (err)
        return err;
    if ((uid != UNCHANGED_ID && uid != USER_ID) || (gid != UNCHANGED_ID && gid != USER_ID))
        return -EPERM;
    if (!node_is(node, S_IFDIR))
        node->mode &= ~(S_ISUID | (node->mode & S_IXGRP ? S_ISGID : 0));
    node->times_ns[TIME_CHANGE] = node_now_ns(task->system);
    return 0;
}

SYSCALL(chown, uint64_t path_vaddr, uint32_t uid, uint32_t gid)
{
    return change_owner(task, by_path(AT_FDCWD, path_vaddr, 0), uid, gid);
}

SYSCALL(lchown, uint64_t path_vaddr, uint32_t uid, uint32_t gid)
{
    return change_owner(task, by_path(AT_FDCWD, path_vaddr, AT_SYMLINK_NOFOLLOW), uid, gid);
}

SYSCALL(fchown, int fd, uint32_t uid, uint32_t gid)
{
    return change_owner(task, by_fd(fd), uid, gid);
}

SYSCALL(fchownat, int at, uint64_t path_vaddr, uint32_t uid, uint32_t gid, uint32_t flags)
{
    return change_owner(task, by_path(at, path_vaddr, flags), uid, gid);
}

/* Reads the `index`th time of an array. `unit_ns` is 1 for timespecs, NS_PER_US for timevals, and 0
 * for whole seconds. */
static long get_time(struct task *task, struct kernel_timespec *time, uint64_t vaddr, size_t index,
                     int64_t unit_ns)
{
    uint64_t size_bytes = unit_ns ? sizeof(*time) : sizeof(time->tv_sec);

    time->tv_nsec = 0;
    if (get_user(task, time, vaddr + index * size_bytes, size_bytes))
        return -EFAULT;
    if (unit_ns == 1 && (time->tv_nsec == UTIME_NOW || time->tv_nsec == UTIME_OMIT))
        return 0;
    if (time->tv_nsec < 0 || time->tv_nsec >= NS_PER_SECOND / MAX(unit_ns, 1))
        return -EINVAL;
    time->tv_nsec *= unit_ns;
    return 0;
}

/* Sets the times of access and modification; to now, if `times_vaddr` is 0. */
static long change_times(struct task *task, struct target target, uint64_t times_vaddr,
                         int64_t unit_ns)
{
    struct kernel_timespec times[] = { { 0, UTIME_NOW }, { 0, UTIME_NOW } };
    struct node *node;
    long err = 0;

    for (size_t i = 0; times_vaddr && !err && i < ARRAY_LEN(times); i++)
        err = get_time(task, &times[i], times_vaddr, i, unit_ns);
    if (err)
        return err;
    if (times[TIME_ACCESS].tv_nsec == UTIME_OMIT && times[TIME_MODIFY].tv_nsec == UTIME_OMIT)
        return 0;

    /* A null path means the descriptor itself: that is futimens(). */
    target.has_path = target.path_vaddr || target.fd == AT_FDCWD;
    if (!target.has_path && target.flags)
        return -EINVAL;
    err = find(task, target, &node);
    if (err)
        return err;
    node->times_ns[TIME_CHANGE] = node_now_ns(task->system);
    for (size_t i = 0; i < ARRAY_LEN(times); i++) {
        int64_t seconds = MAX(MIN(times[i].tv_sec, SECONDS_MAX), -SECONDS_MAX);

        if (times[i].tv_nsec == UTIME_NOW)
            node->times_ns[i] = node->times_ns[TIME_CHANGE];
        else if (times[i].tv_nsec != UTIME_OMIT)
            node->times_ns[i] = seconds * NS_PER_SECOND + times[i].tv_nsec;
    }
    return 0;
}

SYSCALL(utimensat, int at, uint64_t path_vaddr, uint64_t times_vaddr, uint32_t flags)
{
    return change_times(task, by_path(at, path_vaddr, flags), times_vaddr, 1);
}

SYSCALL(futimesat, int at, uint64_t path_vaddr, uint64_t times_vaddr)
{
    return change_times(task, by_path(at, path_vaddr, 0), times_vaddr, NS_PER_US);
}

SYSCALL(utimes, uint64_t path_vaddr, uint64_t times_vaddr)
{
    return sys_futimesat(task, AT_FDCWD, path_vaddr, times_vaddr);
}

SYSCALL(utime, uint64_t path_vaddr, uint64_t times_vaddr)
{
    return change_times(task, by_path(AT_FDCWD, path_vaddr, 0), times_vaddr, 0);
}

/* `answer` is for a file that is there. */
static long answer_attribute(struct task *task, struct target target, long answer)
{
    struct node *node;
    long err = find(task, target, &node);

    return err ? err : answer;
}

/* Each comes by path, by the path of a symlink, and by descriptor. */
#define ATTRIBUTE_CALLS(name, answer)                                                              \
    SYSCALL(name, uint64_t path_vaddr)                                                             \
    {                                                                                              \
        return answer_attribute(task, by_path(AT_FDCWD, path_vaddr, 0), answer);                   \
    }                                                                                              \
    SYSCALL(l##name, uint64_t path_vaddr)                                                          \
    {                                                                                              \
        return answer_attribute(task, by_path(AT_FDCWD, path_vaddr, AT_SYMLINK_NOFOLLOW), answer); \
    }                                                                                              \
    SYSCALL(f##name, int fd)                                                                       \
    {                                                                                              \
        return answer_attribute(task, by_fd(fd), answer);                                          \
    }

ATTRIBUTE_CALLS(getxattr, -ENODATA)
ATTRIBUTE_CALLS(listxattr, 0)
ATTRIBUTE_CALLS(setxattr, -EOPNOTSUPP)
ATTRIBUTE_CALLS(removexattr, -EOPNOTSUPP)
