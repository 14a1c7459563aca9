/*
 * System V shared memory: sysvipc(7). A segment is a file with no name, and to attach it is to map
 * that file shared. The job starts with none, and takes its segments with it.
 */
#include "linux/memory/memory.h"

#define IPC_PRIVATE 0
#define IPC_CREAT   01000
#define IPC_EXCL    02000
#define IPC_64      0x100 /* in a command */

#define SHM_HUGETLB 04000  /* for shmget */
#define SHM_RDONLY  010000 /* these four are for shmat */
#define SHM_RND     020000
#define SHM_REMAP   040000
#define SHM_EXEC    0100000
#define SHM_DEST    01000 /* in the mode: it goes with its last attachment */

#define PERMISSIONS 0777
#define OWNER_READ  0400
#define OWNER_WRITE 0200
#define OWNER_EXEC  0100
#define SHMMNI      4096
#define SHMMAX      (64 * GIB)

/* clang-format off */
enum { IPC_RMID, IPC_SET, IPC_STAT, IPC_INFO, SHM_LOCK = 11, SHM_UNLOCK, SHM_STAT, SHM_INFO, SHM_STAT_ANY };
/* clang-format on */

struct shmid_ds {
    int32_t key;
    uint32_t uid, gid, cuid, cgid, mode;
    uint64_t unused[3];
    uint64_t shm_segsz, shm_atime, shm_dtime, shm_ctime;
    int32_t shm_cpid, shm_lpid;
    uint64_t shm_nattch, reserved[2];
};

struct shm_segment {
    struct shm_segment *next;
    int id;
    struct node *node;
    struct shmid_ds status; /* but for shm_nattch */
};

static uint64_t now_s(struct system *system)
{
    return system->boot_time_s + system_now_ns(system) / NS_PER_SECOND;
}

/* As in Linux, each piece of an attachment that has been split counts. */
static uint64_t count_attachments(const struct shm_segment *segment)
{
    uint64_t count = 0;

    for (const struct area *area = node_mappings(segment->node)->first; area;
         area = area->next_of_node)
        count++;
    return count;
}

/* An exit or a munmap detaches too, unseen from here. So every call starts with this. */
static void free_removed_segments(struct system *system)
{
    for (struct shm_segment **pprev = &system->segments, *segment; (segment = *pprev);) {
        if (!(segment->status.mode & SHM_DEST) || node_mappings(segment->node)->first) {
            pprev = &segment->next;
            continue;
        }
        *pprev = segment->next;
        node_drop(system, segment->node);
        heap_give(system->heap, segment, sizeof(*segment));
    }
}

static struct shm_segment *find_segment(struct system *system, int id)
{
    free_removed_segments(system);
    for (struct shm_segment *segment = system->segments; segment; segment = segment->next)
        if (segment->id == id)
            return segment;
    return NULL;
}

static bool permits(const struct shm_segment *segment, uint32_t owner_bits)
{
    return !(owner_bits & ~segment->status.mode);
}

static long create_segment(struct task *task, int key, uint64_t size_bytes, uint32_t flags)
{
    struct system *system = task->system;

    if (!size_bytes || size_bytes > SHMMAX)
        return -EINVAL;
    if (flags & SHM_HUGETLB)
        return -ENOMEM; /* as when Linux has no huge pages set aside */

    struct shm_segment *segment = heap_take(system->heap, sizeof(*segment));
    struct node *node =
        segment ? node_create_anonymous(system, align_up(size_bytes, PAGE_BYTES)) : NULL;

    if (!node) {
        heap_give(system->heap, segment, sizeof(*segment));
        return -ENOMEM;
    }
    *segment = (struct shm_segment){
        .next = system->segments,
        .id = system->segments_made++ & INT32_MAX,
        .node = node,
        .status = { key, USER_ID, USER_ID, USER_ID, USER_ID, flags & PERMISSIONS,
                    .shm_segsz = size_bytes, .shm_ctime = now_s(system),
                    .shm_cpid = task->process->pid },
    };
    system->segments = segment;
    return segment->id;
}

SYSCALL(shmget, int key, uint64_t size_bytes, uint32_t flags)
{
    unsigned count = 0;

    free_removed_segments(task->system);
    for (const struct shm_segment *segment = task->system->segments; segment;
         segment = segment->next, count++) {
        if (key == IPC_PRIVATE || segment->status.key != key)
            continue;
        if (flags & IPC_CREAT && flags & IPC_EXCL)
            return -EEXIST;
        if (size_bytes > segment->status.shm_segsz)
            return -EINVAL;
        return permits(segment, flags & (OWNER_READ | OWNER_WRITE)) ? segment->id : -EACCES;
    }
    if (key != IPC_PRIVATE && !(flags & IPC_CREAT))
        return -ENOENT;
    return count < SHMMNI ? create_segment(task, key, size_bytes, flags) : -ENOSPC;
}

SYSCALL(shmat, int id, uint64_t vaddr, uint32_t flags)
{
    struct shm_segment *segment = find_segment(task->system, id);
    bool writes = !(flags & SHM_RDONLY), executes = flags & SHM_EXEC;

    if (flags & SHM_RND)
        vaddr = align_down(vaddr, PAGE_BYTES);
    if (!segment || vaddr % PAGE_BYTES || (!vaddr && flags & SHM_REMAP))
        return -EINVAL;
    if (!permits(segment, OWNER_READ | (writes ? OWNER_WRITE : 0) | (executes ? OWNER_EXEC : 0)))
        return -EACCES;

    const struct area area = {
        .access = ACCESS_READ | (writes ? ACCESS_WRITE : 0) | (executes ? ACCESS_EXECUTE : 0),
        .flags = AREA_SHARED | (writes ? 0 : AREA_READ_ONLY),
        .node = segment->node,
    };
    long result = map_whole_node(task, area, vaddr, flags & SHM_REMAP);

    if (result < 0)
        return result == -EEXIST ? -EINVAL : result;
    segment->status.shm_atime = now_s(task->system);
    segment->status.shm_lpid = task->process->pid;
    return result;
}

SYSCALL(shmdt, uint64_t vaddr)
{
    struct areas *areas = task->process->areas;
    const struct area *area = areas_find(areas, vaddr);
    struct shm_segment *segment = task->system->segments;

    if (!area || area->start != vaddr || area->offset)
        return -EINVAL;
    while (segment && segment->node != area->node)
        segment = segment->next;
    if (!segment)
        return -EINVAL;

    /* The program may have split the attachment, and mapped other things into its gaps. */
    uint64_t end = vaddr + node_size_bytes(segment->node);

    while (area && area->start < end) {
        uint64_t area_end = area->end;

        if (area->node == segment->node && area->start - area->offset == vaddr &&
            !areas_unmap(areas, area->start, area_end))
            return -ENOMEM;
        area = areas_search(areas, area_end);
    }
    segment->status.shm_dtime = now_s(task->system);
    segment->status.shm_lpid = task->process->pid;
    free_removed_segments(task->system);
    return 0;
}

SYSCALL(shmctl, int id, uint32_t command, uint64_t status_vaddr)
{
    struct shm_segment *segment = find_segment(task->system, id);
    struct shmid_ds given;

    command &= ~IPC_64;
    if (command == IPC_INFO || (command >= SHM_LOCK && command <= SHM_STAT_ANY))
        return -ENOSYS;
    if (!segment)
        return -EINVAL;

    struct shmid_ds *status = &segment->status;

    switch (command) {
    case IPC_RMID:
        status->key = IPC_PRIVATE;
        status->mode |= SHM_DEST;
        free_removed_segments(task->system);
        return 0;
    case IPC_SET:
        if (get_user(task, &given, status_vaddr, sizeof(given)))
            return -EFAULT;
        status->uid = given.uid;
        status->gid = given.gid;
        status->mode = (status->mode & ~PERMISSIONS) | (given.mode & PERMISSIONS);
        status->shm_ctime = now_s(task->system);
        return 0;
    case IPC_STAT:
        if (!permits(segment, OWNER_READ))
            return -EACCES;
        status->shm_nattch = count_attachments(segment);
        return put_user(task, status_vaddr, status, sizeof(*status));
    default:
        return -EINVAL;
    }
}
