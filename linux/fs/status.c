/* The calls that describe files: stat, statfs, access, readlink and getdents. */
#include "lib/bytes.h"
#include "linux/fs/descriptors.h"
#include "linux/fs/lookup.h"
#include "linux/fs/synthetic.h"

#define AT_EACCESS         0x200
#define AT_NO_AUTOMOUNT    0x800
#define AT_STATX_SYNC_TYPE 0x6000
#define STATX_BASIC_STATS  0x7ff
#define STATX__RESERVED    BIT(31)
#define BLOCK_BYTES        512
#define DEVICE_NUMBER      1
#define DEVICE_MINOR       BITS(7, 0)
#define DEVICE_MAJOR       BITS(19, 8)
#define TMPFS_MAGIC        0x01021994
#define PROC_SUPER_MAGIC   0x9fa0
#define ST_VALID           0x20
#define ST_NOATIME         0x400
#define ENTRY_TYPE         BITS(15, 12) /* of a mode */
#define LISTING_BYTES      2048

struct stat {
    uint64_t st_dev, st_ino, st_nlink;
    uint32_t st_mode, st_uid, st_gid, padding;
    uint64_t st_rdev, st_size, st_blksize, st_blocks;
    struct kernel_timespec st_atim, st_mtim, st_ctim;
    uint64_t unused[3];
};

struct statx {
    uint32_t stx_mask, stx_blksize;
    uint64_t stx_attributes;
    uint32_t stx_nlink, stx_uid, stx_gid, stx_mode;
    uint64_t stx_ino, stx_size, stx_blocks, stx_attributes_mask;
    struct kernel_timespec stx_atime, stx_btime, stx_ctime, stx_mtime;
    uint32_t stx_rdev_major, stx_rdev_minor, stx_dev_major, stx_dev_minor;
    uint64_t unused[14];
};

struct statfs {
    uint64_t f_type, f_bsize, f_blocks, f_bfree, f_bavail, f_files, f_ffree, f_fsid;
    uint64_t f_namelen, f_frsize, f_flags, unused[4];
};

struct __attribute__((packed)) linux_dirent64 {
    uint64_t d_ino, d_off;
    uint16_t d_reclen;
    uint8_t d_type;
    char d_name[];
};

static struct kernel_timespec split(int64_t time_ns)
{
    int64_t second_ns = NS_PER_SECOND, rest_ns = time_ns % second_ns;

    return (struct kernel_timespec){ time_ns / second_ns - (rest_ns < 0),
                                     rest_ns + (rest_ns < 0) * second_ns };
}

/* A numbered device, such as /dev/pts/3, has that number as its minor. */
static uint64_t device_of(const struct node *node)
{
    const struct synthetic *row = node->synthetic;

    if (!row || !row->device)
        return 0;
    return row->device + (row->next ? node->number : 0);
}

/* A directory has one hard link, as on file systems that do not count its subdirectories. */
static struct stat describe(const struct node *node)
{
    /* Linux gives a pipe or a socket one, though it has no name. */
    bool counts_names = node->nlink || node_is(node, S_IFREG) || node_is(node, S_IFDIR);
    uint64_t stored_bytes = node_is(node, S_IFLNK) ? 0 : align_up(node->size_bytes, PAGE_BYTES);

    return (struct stat){
        .st_dev = DEVICE_NUMBER,
        .st_ino = node->inode,
        .st_nlink = counts_names ? node->nlink : 1,
        .st_mode = node->mode,
        .st_uid = USER_ID,
        .st_gid = USER_ID,
        .st_rdev = device_of(node),
        .st_size = node->size_bytes,
        .st_blksize = node->synthetic && synthetic_is_in_proc(node) ? KIB : PAGE_BYTES,
        .st_blocks = stored_bytes / BLOCK_BYTES,
        .st_atim = split(node->times_ns[TIME_ACCESS]),
        .st_mtim = split(node->times_ns[TIME_MODIFY]),
        .st_ctim = split(node->times_ns[TIME_CHANGE]),
    };
}

static long put_stat(struct task *task, const struct node *node, uint64_t vaddr)
{
    const struct stat stat = describe(node);

    return put_user(task, vaddr, &stat, sizeof(stat));
}

static long find_to_describe(struct task *task, struct lookup *found, int at, uint64_t path_vaddr,
                             uint32_t flags)
{
    if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH | AT_STATX_SYNC_TYPE))
        return -EINVAL;
    return lookup_user(task, found, at, path_vaddr, lookup_flags(flags));
}

SYSCALL(newfstatat, int at, uint64_t path_vaddr, uint64_t stat_vaddr, uint32_t flags)
{
    struct lookup found;
    long err = find_to_describe(task, &found, at, path_vaddr, flags);

    return err ? err : put_stat(task, found.node, stat_vaddr);
}

SYSCALL(stat, uint64_t path_vaddr, uint64_t stat_vaddr)
{
    return sys_newfstatat(task, AT_FDCWD, path_vaddr, stat_vaddr, 0);
}

SYSCALL(lstat, uint64_t path_vaddr, uint64_t stat_vaddr)
{
    return sys_newfstatat(task, AT_FDCWD, path_vaddr, stat_vaddr, AT_SYMLINK_NOFOLLOW);
}

SYSCALL(fstat, uint32_t fd, uint64_t stat_vaddr)
{
    const struct open_file *file = descriptor_any_file(task, fd);

    return file ? put_stat(task, file->node, stat_vaddr) : -EBADF;
}

SYSCALL(statx, int at, uint64_t path_vaddr, uint32_t flags, uint32_t mask, uint64_t statx_vaddr)
{
    struct lookup found;

    if (mask & STATX__RESERVED || (flags & AT_STATX_SYNC_TYPE) == AT_STATX_SYNC_TYPE)
        return -EINVAL;

    long err = find_to_describe(task, &found, at, path_vaddr, flags);

    if (err)
        return err;

    const struct stat stat = describe(found.node);
    const struct statx statx = {
        .stx_mask = STATX_BASIC_STATS,
        .stx_blksize = stat.st_blksize,
        .stx_nlink = stat.st_nlink,
        .stx_uid = stat.st_uid,
        .stx_gid = stat.st_gid,
        .stx_mode = stat.st_mode,
        .stx_ino = stat.st_ino,
        .stx_size = stat.st_size,
        .stx_blocks = stat.st_blocks,
        .stx_atime = stat.st_atim,
        .stx_ctime = stat.st_ctim,
        .stx_mtime = stat.st_mtim,
        .stx_rdev_major = FIELD_GET(DEVICE_MAJOR, stat.st_rdev),
        .stx_rdev_minor = FIELD_GET(DEVICE_MINOR, stat.st_rdev),
        .stx_dev_minor = DEVICE_NUMBER,
    };

    return put_user(task, statx_vaddr, &statx, sizeof(statx));
}

/* A tmpfs as large as memory. It is called empty, because what is free differs between machines. */
static long put_file_system(struct task *task, const struct node *node, uint64_t vaddr)
{
    uint64_t pages = task->system->memory_bytes / PAGE_BYTES;
    const struct statfs facts = {
        .f_type = node->synthetic && synthetic_is_in_proc(node) ? PROC_SUPER_MAGIC : TMPFS_MAGIC,
        .f_bsize = PAGE_BYTES,
        .f_blocks = pages,
        .f_bfree = pages,
        .f_bavail = pages,
        .f_files = pages,
        .f_ffree = pages,
        .f_namelen = NAME_MAX,
        .f_frsize = PAGE_BYTES,
        .f_flags = ST_VALID | ST_NOATIME,
    };

    return put_user(task, vaddr, &facts, sizeof(facts));
}

SYSCALL(statfs, uint64_t path_vaddr, uint64_t statfs_vaddr)
{
    struct lookup found;
    long err = lookup_user(task, &found, AT_FDCWD, path_vaddr, lookup_flags(0));

    return err ? err : put_file_system(task, found.node, statfs_vaddr);
}

SYSCALL(fstatfs, uint32_t fd, uint64_t statfs_vaddr)
{
    const struct open_file *file = descriptor_any_file(task, fd);

    return file ? put_file_system(task, file->node, statfs_vaddr) : -EBADF;
}

SYSCALL(faccessat2, int at, uint64_t path_vaddr, uint32_t access, uint32_t flags)
{
    struct lookup found;

    if (access & ~(MAY_READ | MAY_WRITE | MAY_EXEC) ||
        flags & ~(AT_EACCESS | AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return -EINVAL;

    long err = lookup_user(task, &found, at, path_vaddr, lookup_flags(flags));

    if (err)
        return err;
    return node_permits(found.node, access) ? 0 : -EACCES;
}

SYSCALL(faccessat, int at, uint64_t path_vaddr, uint32_t access)
{
    return sys_faccessat2(task, at, path_vaddr, access, 0);
}

SYSCALL(access, uint64_t path_vaddr, uint32_t access)
{
    return sys_faccessat2(task, AT_FDCWD, path_vaddr, access, 0);
}

SYSCALL(readlinkat, int at, uint64_t path_vaddr, uint64_t buffer_vaddr, int room_bytes)
{
    struct lookup found;

    if (room_bytes <= 0)
        return -EINVAL;

    long err = lookup_user(task, &found, at, path_vaddr, LOOKUP_EXISTING | LOOKUP_EMPTY);

    if (err)
        return err;
    if (!node_is(found.node, S_IFLNK))
        return found.dir ? -EINVAL : -ENOENT;

    struct name target = { found.node->target, found.node->size_bytes };

    if (!target.bytes) {
        struct text text = TEXT_IN(found.path);

        if (!synthetic_readlink(task, found.node, &text))
            return -ENOENT;
        target = (struct name){ text.bytes, text.length };
    }
    target.length = MIN(target.length, (uint32_t)room_bytes);
    if (put_user(task, buffer_vaddr, target.bytes, target.length))
        return -EFAULT;
    return (long)target.length;
}

SYSCALL(readlink, uint64_t path_vaddr, uint64_t buffer_vaddr, int room_bytes)
{
    return sys_readlinkat(task, AT_FDCWD, path_vaddr, buffer_vaddr, room_bytes);
}

/* Returns how much of `bytes` it fills, or -EINVAL if there are more names but no room for one. */
static long list_some(struct task *task, struct open_file *file, uint8_t *bytes,
                      uint64_t room_bytes, bool has_old_layout)
{
    uint64_t used_bytes = 0;
    struct listed listed;

    for (uint64_t position = file->offset; dir_next(task, file->node, &position, &listed);
         file->offset = position) {
        struct linux_dirent64 *entry = (struct linux_dirent64 *)(bytes + used_bytes);
        uint64_t size_bytes = align_up(sizeof(*entry) + listed.name.length + 1, sizeof(uint64_t));

        if (used_bytes + size_bytes > room_bytes)
            return used_bytes ? (long)used_bytes : -EINVAL;
        used_bytes += size_bytes;
        bytes_clear(bytes + used_bytes - sizeof(uint64_t), sizeof(uint64_t));
        entry->d_ino = listed.inode;
        entry->d_off = position;
        entry->d_reclen = size_bytes;

        /* getdents has its name where getdents64 has the type, and its type in the last byte. */
        uint8_t *type = (uint8_t *)entry + offsetof(struct linux_dirent64, d_type),
                *name = type + 1;

        if (has_old_layout) {
            name = type;
            type = bytes + used_bytes - 1;
        }
        bytes_copy(name, listed.name.bytes, listed.name.length);
        name[listed.name.length] = '\0';
        *type = FIELD_GET(ENTRY_TYPE, listed.mode);
    }
    return (long)used_bytes;
}

static long list(struct task *task, uint32_t fd, uint64_t buffer_vaddr, uint32_t count,
                 bool has_old_layout)
{
    struct open_file *file = descriptor_file(task, fd);
    uint8_t bytes[LISTING_BYTES];
    long done = 0;

    if (!file)
        return -EBADF;
    if (!node_is(file->node, S_IFDIR))
        return -ENOTDIR;

    struct node *dir = file->node;

    if (!dir->nlink)
        return -ENOENT;
    if (!file->offset && dir->origin) {
        node_record_use(task->system, dir, PLAN_USE_LISTED);
        if (!node_fetch(task->system, dir) || !(dir->origin->flags & PLAN_FILE_WHOLE))
            lookup_note_miss(task->system, dir, NULL, 0);
    }
    for (;;) {
        long size_bytes = list_some(task, file, bytes, MIN(sizeof(bytes), (uint64_t)(count - done)),
                                    has_old_layout);

        if (size_bytes <= 0)
            return done ? done : size_bytes;
        if (put_user(task, buffer_vaddr + done, bytes, size_bytes))
            return -EFAULT;
        done += size_bytes;
    }
}

SYSCALL(getdents64, uint32_t fd, uint64_t buffer_vaddr, uint32_t count)
{
    return list(task, fd, buffer_vaddr, count, false);
}

SYSCALL(getdents, uint32_t fd, uint64_t buffer_vaddr, uint32_t count)
{
    return list(task, fd, buffer_vaddr, count, true);
}
