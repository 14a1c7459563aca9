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

struct time {
    int64_t seconds, ns;
};

struct stat {
    uint64_t device, inode, links;
    uint32_t mode, user, group, padding;
    uint64_t special_device, size_bytes, transfer_bytes, blocks;
    struct time times[TIME_COUNT];
    uint64_t unused[3];
};

struct statx {
    uint32_t mask, transfer_bytes;
    uint64_t attributes;
    uint32_t links, user, group, mode;
    uint64_t inode, size_bytes, blocks, attributes_mask;
    struct time access, birth, change, modify;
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

static struct time split(int64_t time_ns)
{
    int64_t second_ns = NS_PER_SECOND, rest_ns = time_ns % second_ns;

    return (struct time){ time_ns / second_ns - (rest_ns < 0),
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

static long find_to_describe(struct task *task, struct lookup *found, const uint64_t *args,
                             uint32_t flags)
{
    if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH | AT_STATX_SYNC))
        return -EINVAL;
    return lookup_user(task, found, (int)args[0], args[1], lookup_flags(flags));
}

long call_newfstatat(struct task *task, const uint64_t *args)
{
    struct lookup found;
    long err = find_to_describe(task, &found, args, args[3]);

    return err ? err : put_stat(task, found.node, args[2]);
}

long call_stat(struct task *task, const uint64_t *args)
{
    return call_newfstatat(task, (uint64_t[]){ AT_FDCWD, args[0], args[1], 0 });
}

long call_lstat(struct task *task, const uint64_t *args)
{
    return call_newfstatat(task, (uint64_t[]){ AT_FDCWD, args[0], args[1], AT_SYMLINK_NOFOLLOW });
}

long call_fstat(struct task *task, const uint64_t *args)
{
    const struct open_file *file = descriptor_any_file(task, args[0]);

    return file ? put_stat(task, file->node, args[1]) : -EBADF;
}

long call_statx(struct task *task, const uint64_t *args)
{
    struct lookup found;
    long err = args[3] & STATX_RESERVED || (args[2] & AT_STATX_SYNC) == AT_STATX_SYNC
                   ? -EINVAL
                   : find_to_describe(task, &found, args, args[2]);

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

    return put_user(task, args[4], &statx, sizeof(statx));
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

long call_statfs(struct task *task, const uint64_t *args)
{
    struct lookup found;
    long err = lookup_user(task, &found, AT_FDCWD, args[0], lookup_flags(0));

    return err ? err : put_file_system(task, found.node, args[1]);
}

long call_fstatfs(struct task *task, const uint64_t *args)
{
    const struct open_file *file = descriptor_any_file(task, args[0]);

    return file ? put_file_system(task, file->node, args[1]) : -EBADF;
}

long call_faccessat2(struct task *task, const uint64_t *args)
{
    uint32_t wishes = args[2], flags = args[3];
    struct lookup found;
    long err = wishes & ~(MAY_READ | MAY_WRITE | MAY_RUN) ||
                       flags & ~(AT_EACCESS | AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)
                   ? -EINVAL
                   : lookup_user(task, &found, (int)args[0], args[1], lookup_flags(flags));

    return err ? err : node_permits(found.node, wishes) ? 0 : -EACCES;
}

long call_faccessat(struct task *task, const uint64_t *args)
{
    return call_faccessat2(task, (uint64_t[]){ args[0], args[1], args[2], 0 });
}

long call_access(struct task *task, const uint64_t *args)
{
    return call_faccessat2(task, (uint64_t[]){ AT_FDCWD, args[0], args[1], 0 });
}

long call_readlinkat(struct task *task, const uint64_t *args)
{
    struct lookup found;
    long err = (int32_t)args[3] <= 0 ? -EINVAL
                                     : lookup_user(task, &found, (int)args[0], args[1],
                                                   LOOKUP_EXISTING | LOOKUP_EMPTY);

    if (err || !node_is(found.node, MODE_LINK))
        return err ? err : found.folder ? -EINVAL : -ENOENT;

    struct name target = { found.node->target, found.node->size_bytes };

    if (!target.bytes) {
        struct text text = TEXT_IN(found.path);

        if (!made_up_read_link(task, found.node, &text))
            return -ENOENT;
        target = (struct name){ text.bytes, text.length };
    }
    target.length = MIN(target.length, (uint32_t)args[3]);
    return put_user(task, args[2], target.bytes, target.length) ? -EFAULT : (long)target.length;
}

long call_readlink(struct task *task, const uint64_t *args)
{
    return call_readlinkat(task, (uint64_t[]){ AT_FDCWD, args[0], args[1], args[2] });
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

long call_getdents64(struct task *task, const uint64_t *args)
{
    struct open_file *file = descriptor_file(task, args[0]);
    uint8_t bytes[LISTING_BYTES];
    long done = 0, size_bytes;

    if (!file || !node_is(file->node, MODE_DIRECTORY))
        return file ? -ENOTDIR : -EBADF;

    struct node *folder = file->node;

    if (!folder->links)
        return -ENOENT;
    if (!file->offset && folder->origin) {
        node_mark_origin(task->system, folder, PLAN_USE_LISTED);
        if (!node_fetch(task->system, folder) || !(folder->origin->flags & PLAN_FILE_WHOLE))
            lookup_note_miss(task->system, folder, NULL, 0);
    }
    while ((size_bytes = list_some(task, file, bytes,
                                   MIN(sizeof(bytes), (uint64_t)((uint32_t)args[2] - done)))) > 0) {
        if (put_user(task, args[1] + done, bytes, size_bytes))
            return -EFAULT;
        done += size_bytes;
    }
    return done ? done : size_bytes;
}
