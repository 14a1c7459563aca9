/* The calls that describe files: stat, statfs, access, readlink and getdents. */
#include "lib/bytes.h"
#include "linux/fs/descriptors.h"
#include "linux/fs/lookup.h"
#include "linux/fs/made_up.h"

#define AT_EACCESS      0x200
#define AT_NO_AUTOMOUNT 0x800
#define AT_STATX_SYNC   0x6000
#define STATX_BASIC     0x7ff
#define STATX_RESERVED  BIT(31)
#define BLOCK_BYTES     512
#define DEVICE_NUMBER   1
#define DEVICE_MINOR    BITS(7, 0)
#define DEVICE_MAJOR    BITS(19, 8)
#define TMPFS_TYPE      0x01021994
#define PROC_TYPE       0x9fa0
#define STATFS_NO_ATIME 0x420        /* ST_NOATIME, and that the flags are valid */
#define ENTRY_TYPE      BITS(15, 12) /* of a mode */
#define LISTING_BYTES   2048

struct stat {
    uint64_t device, inode, links;
    uint32_t mode, user, group, padding;
    uint64_t special_device, size_bytes, transfer_bytes, blocks;
    struct kernel_timespec times[TIME_COUNT];
    uint64_t unused[3];
};

struct statx {
    uint32_t mask, transfer_bytes;
    uint64_t attributes;
    uint32_t links, user, group, mode;
    uint64_t inode, size_bytes, blocks, attributes_mask;
    struct kernel_timespec access, birth, change, modify;
    uint32_t special_device[2], device[2];
    uint64_t unused[14];
};

struct statfs {
    uint64_t type, block_bytes, blocks, free_blocks, usable_blocks, files, free_files, id;
    uint64_t name_max_bytes, fragment_bytes, flags, unused[4];
};

struct __attribute__((packed)) directory_entry {
    uint64_t inode, next_position;
    uint16_t size_bytes;
    uint8_t type;
    char name[];
};

static struct kernel_timespec split(int64_t time_ns)
{
    int64_t second_ns = NS_PER_SECOND, rest_ns = time_ns % second_ns;

    return (struct kernel_timespec){ time_ns / second_ns - (rest_ns < 0),
                                     rest_ns + (rest_ns < 0) * second_ns };
}

/* A directory has one link, as on file systems that do not count its subdirectories. */
static struct stat describe(const struct node *node)
{
    return (struct stat){
        .device = DEVICE_NUMBER,
        .inode = node->inode,
        .links = node->links || node_is(node, MODE_FILE) || node_is(node, MODE_DIRECTORY)
                     ? node->links
                     : 1,
        .mode = node->mode,
        .user = USER_ID,
        .group = USER_ID,
        .special_device = node->made_up ? node->made_up->device : 0,
        .size_bytes = node->size_bytes,
        .transfer_bytes = node->made_up && made_up_is_in_proc(node) ? KIB : PAGE_BYTES,
        .blocks =
            node_is(node, MODE_LINK) ? 0 : align_up(node->size_bytes, PAGE_BYTES) / BLOCK_BYTES,
        .times = { split(node->times_ns[TIME_ACCESS]), split(node->times_ns[TIME_MODIFY]),
                   split(node->times_ns[TIME_CHANGE]) },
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
    if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH | AT_STATX_SYNC))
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

    if (mask & STATX_RESERVED || (flags & AT_STATX_SYNC) == AT_STATX_SYNC)
        return -EINVAL;

    long err = find_to_describe(task, &found, at, path_vaddr, flags);

    if (err)
        return err;

    const struct stat stat = describe(found.node);
    const struct statx statx = {
        .mask = STATX_BASIC,
        .transfer_bytes = stat.transfer_bytes,
        .links = stat.links,
        .user = stat.user,
        .group = stat.group,
        .mode = stat.mode,
        .inode = stat.inode,
        .size_bytes = stat.size_bytes,
        .blocks = stat.blocks,
        .access = stat.times[TIME_ACCESS],
        .change = stat.times[TIME_CHANGE],
        .modify = stat.times[TIME_MODIFY],
        .special_device = { FIELD_GET(DEVICE_MAJOR, stat.special_device),
                            FIELD_GET(DEVICE_MINOR, stat.special_device) },
        .device = { 0, DEVICE_NUMBER },
    };

    return put_user(task, statx_vaddr, &statx, sizeof(statx));
}

/* A tmpfs as large as memory. It is called empty, because what is free differs between machines. */
static long put_file_system(struct task *task, const struct node *node, uint64_t vaddr)
{
    uint64_t pages = task->system->memory_bytes / PAGE_BYTES;
    const struct statfs facts = {
        .type = node->made_up && made_up_is_in_proc(node) ? PROC_TYPE : TMPFS_TYPE,
        .block_bytes = PAGE_BYTES,
        .blocks = pages,
        .free_blocks = pages,
        .usable_blocks = pages,
        .files = pages,
        .free_files = pages,
        .name_max_bytes = NAME_MAX_BYTES,
        .fragment_bytes = PAGE_BYTES,
        .flags = STATFS_NO_ATIME,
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

SYSCALL(faccessat2, int at, uint64_t path_vaddr, uint32_t wishes, uint32_t flags)
{
    struct lookup found;

    if (wishes & ~(MAY_READ | MAY_WRITE | MAY_RUN) ||
        flags & ~(AT_EACCESS | AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return -EINVAL;

    long err = lookup_user(task, &found, at, path_vaddr, lookup_flags(flags));

    if (err)
        return err;
    return node_permits(found.node, wishes) ? 0 : -EACCES;
}

SYSCALL(faccessat, int at, uint64_t path_vaddr, uint32_t wishes)
{
    return sys_faccessat2(task, at, path_vaddr, wishes, 0);
}

SYSCALL(access, uint64_t path_vaddr, uint32_t wishes)
{
    return sys_faccessat2(task, AT_FDCWD, path_vaddr, wishes, 0);
}

SYSCALL(readlinkat, int at, uint64_t path_vaddr, uint64_t buffer_vaddr, int room_bytes)
{
    struct lookup found;

    if (room_bytes <= 0)
        return -EINVAL;

    long err = lookup_user(task, &found, at, path_vaddr, LOOKUP_EXISTING | LOOKUP_EMPTY);

    if (err)
        return err;
    if (!node_is(found.node, MODE_LINK))
        return found.folder ? -EINVAL : -ENOENT;

    struct name target = { found.node->target, found.node->size_bytes };

    if (!target.bytes) {
        struct text text = TEXT_IN(found.path);

        if (!made_up_read_link(task, found.node, &text))
            return -ENOENT;
        target = (struct name){ text.bytes, text.length };
    }
    target.length = MIN(target.length, (uint32_t)room_bytes);
    return put_user(task, buffer_vaddr, target.bytes, target.length) ? -EFAULT
                                                                     : (long)target.length;
}

SYSCALL(readlink, uint64_t path_vaddr, uint64_t buffer_vaddr, int room_bytes)
{
    return sys_readlinkat(task, AT_FDCWD, path_vaddr, buffer_vaddr, room_bytes);
}

/* Returns how much of `bytes` it fills, or -EINVAL if there are more names but no room for one. */
static long list_some(struct task *task, struct open_file *file, uint8_t *bytes,
                      uint64_t room_bytes)
{
    uint64_t used_bytes = 0;
    struct listed listed;

    for (uint64_t position = file->offset; folder_next(task, file->node, &position, &listed);
         file->offset = position) {
        struct directory_entry *entry = (struct directory_entry *)(bytes + used_bytes);
        uint64_t size_bytes = align_up(sizeof(*entry) + listed.name.length + 1, sizeof(uint64_t));

        if (used_bytes + size_bytes > room_bytes)
            return used_bytes ? (long)used_bytes : -EINVAL;
        used_bytes += size_bytes;
        bytes_clear(bytes + used_bytes - sizeof(uint64_t), sizeof(uint64_t));
        entry->inode = listed.inode;
        entry->next_position = position;
        entry->size_bytes = size_bytes;
        entry->type = FIELD_GET(ENTRY_TYPE, listed.mode);
        bytes_copy(entry->name, listed.name.bytes, listed.name.length);
    }
    return (long)used_bytes;
}

SYSCALL(getdents64, uint32_t fd, uint64_t buffer_vaddr, uint32_t count)
{
    struct open_file *file = descriptor_file(task, fd);
    uint8_t bytes[LISTING_BYTES];
    long done = 0;

    if (!file)
        return -EBADF;
    if (!node_is(file->node, MODE_DIRECTORY))
        return -ENOTDIR;

    struct node *folder = file->node;

    if (!folder->links)
        return -ENOENT;
    if (!file->offset && folder->origin) {
        node_mark_origin(task->system, folder, PLAN_USE_LISTED);
        if (!node_fetch(task->system, folder) || !(folder->origin->flags & PLAN_FILE_WHOLE))
            lookup_note_miss(task->system, folder, NULL, 0);
    }
    for (;;) {
        long size_bytes =
            list_some(task, file, bytes, MIN(sizeof(bytes), (uint64_t)(count - done)));

        if (size_bytes <= 0)
            return done ? done : size_bytes;
        if (put_user(task, buffer_vaddr + done, bytes, size_bytes))
            return -EFAULT;
        done += size_bytes;
    }
}
