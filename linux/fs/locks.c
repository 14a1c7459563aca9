/* flock(2), and fcntl(2)'s locks on ranges. */
#include "linux/fs/descriptors.h"

enum {
    F_RDLCK,
    F_WRLCK,
    F_UNLCK
};

#define LOCK_SH 1
#define LOCK_EX 2
#define LOCK_NB 4
#define LOCK_UN 8

struct lock {
    struct lock *next;
    const void *owner;
    uint64_t first, last;
    int pid; /* -1 if the owner is an open file */
    uint8_t type;
    bool is_flock; /* the two kinds do not see each other */
};

struct flock {
    int16_t l_type, l_whence;
    int64_t l_start, l_len;
    int32_t l_pid;
};

static bool overlaps(const struct lock *a, const struct lock *b)
{
    return a->is_flock == b->is_flock && a->first <= b->last && b->first <= a->last;
}

static const struct lock *find_conflict(const struct node *node, const struct lock *request)
{
    for (const struct lock *lock = node->locks; lock && request->type != F_UNLCK; lock = lock->next)
        if (lock->owner != request->owner && overlaps(lock, request) &&
            (lock->type == F_WRLCK || request->type == F_WRLCK))
            return lock;
    return NULL;
}

static void remove_lock(struct system *system, struct lock **pprev)
{
    struct lock *lock = *pprev;

    *pprev = lock->next;
    heap_give(system->heap, lock, sizeof(*lock));
}

void lock_release(struct system *system, struct node *node, const void *owner)
{
    for (struct lock **pprev = &node->locks; *pprev;)
        if ((*pprev)->owner == owner)
            remove_lock(system, pprev);
        else
            pprev = &(*pprev)->next;
    thread_wake_all(&node->waiters);
}

/* Widens the request over the owner's locks of its type that it overlaps or touches. */
static void merge_neighbours(const struct node *node, struct lock *request)
{
    for (const struct lock *lock = node->locks; lock; lock = lock->next) {
        bool is_alike = lock->owner == request->owner && lock->is_flock == request->is_flock &&
                        lock->type == request->type;

        if (is_alike && lock->first <= request->last + 1 && request->first <= lock->last + 1) {
            request->first = MIN(request->first, lock->first);
            request->last = MAX(request->last, lock->last);
        }
    }
}

/* Cuts the range out of its owner's locks. Uses `spare` to split one in two, or frees it. */
static void cut_range(struct system *system, struct node *node, const struct lock *request,
                      struct lock *spare)
{
    for (struct lock **pprev = &node->locks; *pprev;) {
        struct lock *lock = *pprev;
        bool starts_before = lock->first<request->first, ends_after = lock->last> request->last;

        if (lock->owner != request->owner || !overlaps(lock, request)) {
            pprev = &lock->next;
        } else if (starts_before && ends_after) {
            /* An owner's locks do not overlap, so this is the only one in the range. */
            *spare = *lock;
            spare->first = request->last + 1;
            lock->last = request->first - 1;
            lock->next = spare;
            return;
        } else if (starts_before) {
            lock->last = request->first - 1;
        } else if (ends_after) {
            lock->first = request->last + 1;
        } else {
            remove_lock(system, pprev);
        }
    }
    heap_give(system->heap, spare, sizeof(*spare));
}

/* Makes the request its owner's one lock on that range. */
static long set(struct system *system, struct node *node, struct lock request)
{
    /* All the memory is taken first, so that a failure changes nothing. */
    struct lock *added = heap_take(system->heap, sizeof(*added));
    struct lock *spare = added ? heap_take(system->heap, sizeof(*spare)) : NULL;
    struct lock **pprev = &node->locks;

    if (!spare) {
        heap_give(system->heap, added, sizeof(*added));
        return -ENOLCK;
    }
    merge_neighbours(node, &request);
    cut_range(system, node, &request, spare);

    /* In order of their starts, so that F_GETLK names the lowest conflict. */
    while (*pprev && (*pprev)->first <= request.first)
        pprev = &(*pprev)->next;
    request.next = *pprev;
    *added = request;
    *pprev = added;
    if (request.type == F_UNLCK)
        remove_lock(system, pprev);
    thread_wake_all(&node->waiters);
    return 0;
}

static long take(struct task *task, struct node *node, struct lock request, bool waits)
{
    if (!find_conflict(node, &request))
        return set(task->system, node, request);
    return waits ? task_wait(task, &node->waiters, "a lock on a file") : -EAGAIN;
}

SYSCALL(flock, uint32_t fd, uint32_t how)
{
    struct open_file *file = descriptor_file(task, fd);
    uint32_t operation = how & ~LOCK_NB;
    struct lock request = { .owner = file, .last = INT64_MAX, .type = F_UNLCK, .is_flock = true };
    uint8_t type = operation == LOCK_SH ? F_RDLCK : F_WRLCK;

    if (operation != LOCK_SH && operation != LOCK_EX && operation != LOCK_UN)
        return -EINVAL;
    if (!file)
        return -EBADF;

    /* A lock of the other type goes first, even if the new one cannot be had. */
    for (const struct lock *lock = file->node->locks; lock; lock = lock->next)
        if (lock->owner == file && lock->is_flock && (lock->type != type || operation == LOCK_UN)) {
            set(task->system, file->node, request);
            break;
        }
    request.type = type;
    return operation == LOCK_UN ? 0 : take(task, file->node, request, !(how & LOCK_NB));
}

static long find_range(const struct open_file *file, const struct flock *given,
                       struct lock *request)
{
    int64_t start = 0, last = INT64_MAX;

    if (given->l_whence == SEEK_CUR)
        start = (int64_t)file->offset;
    else if (given->l_whence == SEEK_END)
        start = (int64_t)file->node->size_bytes;
    else if (given->l_whence != SEEK_SET)
        return -EINVAL;
    if (__builtin_add_overflow(start, given->l_start, &start) ||
        (given->l_len > 0 && __builtin_add_overflow(start, given->l_len - 1, &last)))
        return -EOVERFLOW;
    if (start < 0 || (given->l_len < 0 && start + given->l_len < 0))
        return -EINVAL;
    request->first = given->l_len < 0 ? start + given->l_len : start;
    request->last = given->l_len < 0 ? start - 1 : last;
    return 0;
}

/* F_GETLK's answer. `conflict` may be NULL. */
static long put_conflict(struct task *task, uint64_t vaddr, struct flock given,
                         const struct lock *conflict)
{
    given.l_type = F_UNLCK;
    if (conflict) {
        given.l_type = conflict->type;
        given.l_whence = SEEK_SET;
        given.l_start = (int64_t)conflict->first;
        given.l_len =
            conflict->last == INT64_MAX ? 0 : (int64_t)(conflict->last - conflict->first + 1);
        given.l_pid = conflict->pid;
    }
    return put_user(task, vaddr, &given, sizeof(given));
}

long lock_control(struct task *task, uint32_t fd, struct open_file *file, uint32_t command,
                  uint64_t vaddr)
{
    bool of_file = command >= F_OFD_GETLK, only_asks = command == F_GETLK || command == F_OFD_GETLK;
    struct lock request = {
        .owner = of_file ? (const void *)file : task->descriptors,
        .pid = of_file ? -1 : task->process->pid,
    };
    struct flock given;
    long err = get_user(task, &given, vaddr, sizeof(given));

    if (!err)
        err = find_range(file, &given, &request);
    if (err)
        return err;
    if (given.l_type < F_RDLCK || given.l_type > (only_asks ? F_WRLCK : F_UNLCK) ||
        (of_file && given.l_pid))
        return -EINVAL;
    request.type = given.l_type;
    if (only_asks)
        return put_conflict(task, vaddr, given, find_conflict(file->node, &request));
    if ((request.type == F_RDLCK && !file_reads(file)) ||
        (request.type == F_WRLCK && !file_writes(file)))
        return -EBADF;
    /* If its descriptor was closed while it waited, nothing would release a process's lock. */
    if (!of_file && !find_conflict(file->node, &request) &&
        task->descriptors->items[fd].file != file)
        return -EBADF;
    return take(task, file->node, request, command == F_SETLKW || command == F_OFD_SETLKW);
}
