/* flock(2), and fcntl(2)'s locks on ranges. */
#include "linux/fs/descriptors.h"

enum {
    LOCK_READ,
    LOCK_WRITE,
    LOCK_NONE
};

#define FLOCK_SHARED    1
#define FLOCK_EXCLUSIVE 2
#define FLOCK_NONBLOCK  4
#define FLOCK_UNLOCK    8

struct lock {
    struct lock *next;
    const void *owner;
    uint64_t first, last;
    int pid; /* -1 if the owner is an open file */
    uint8_t type;
    bool is_flock; /* the two kinds do not see each other */
};

struct flock {
    int16_t type, whence;
    int64_t start, length;
    int32_t pid;
};

static bool overlaps(const struct lock *a, const struct lock *b)
{
    return a->is_flock == b->is_flock && a->first <= b->last && b->first <= a->last;
}

static const struct lock *find_obstacle(const struct node *node, const struct lock *wish)
{
    for (const struct lock *lock = node->locks; lock && wish->type != LOCK_NONE; lock = lock->next)
        if (lock->owner != wish->owner && overlaps(lock, wish) &&
            (lock->type == LOCK_WRITE || wish->type == LOCK_WRITE))
            return lock;
    return NULL;
}

static void remove_lock(struct system *system, struct lock **link)
{
    struct lock *lock = *link;

    *link = lock->next;
    heap_give(system->heap, lock, sizeof(*lock));
}

void lock_release(struct system *system, struct node *node, const void *owner)
{
    for (struct lock **link = &node->locks; *link;)
        if ((*link)->owner == owner)
            remove_lock(system, link);
        else
            link = &(*link)->next;
    thread_wake_all(&node->waiters);
}

/* Widens the wish over the owner's locks of its type that it overlaps or touches. */
static void merge_neighbours(const struct node *node, struct lock *wish)
{
    for (const struct lock *lock = node->locks; lock; lock = lock->next) {
        bool is_alike = lock->owner == wish->owner && lock->is_flock == wish->is_flock &&
                        lock->type == wish->type;

        if (is_alike && lock->first <= wish->last + 1 && wish->first <= lock->last + 1) {
            wish->first = MIN(wish->first, lock->first);
            wish->last = MAX(wish->last, lock->last);
        }
    }
}

/* Takes the wish's range out of its owner's locks. Uses `spare` to split one in two, or frees it.
 */
static void cut_range(struct system *system, struct node *node, const struct lock *wish,
                      struct lock *spare)
{
    for (struct lock **link = &node->locks; *link;) {
        struct lock *lock = *link;
        bool starts_before = lock->first<wish->first, ends_after = lock->last> wish->last;

        if (lock->owner != wish->owner || !overlaps(lock, wish)) {
            link = &lock->next;
        } else if (starts_before && ends_after) {
            /* An owner's locks do not overlap, so this is the only one in the range. */
            *spare = *lock;
            spare->first = wish->last + 1;
            lock->last = wish->first - 1;
            lock->next = spare;
            return;
        } else if (starts_before) {
            lock->last = wish->first - 1;
        } else if (ends_after) {
            lock->first = wish->last + 1;
        } else {
            remove_lock(system, link);
        }
    }
    heap_give(system->heap, spare, sizeof(*spare));
}

/* Makes the wish its owner's one lock on that range. */
static long set(struct system *system, struct node *node, struct lock wish)
{
    /* All the memory is taken first, so that a failure changes nothing. */
    struct lock *added = heap_take(system->heap, sizeof(*added));
    struct lock *spare = added ? heap_take(system->heap, sizeof(*spare)) : NULL;
    struct lock **link = &node->locks;

    if (!spare) {
        heap_give(system->heap, added, sizeof(*added));
        return -ENOLCK;
    }
    merge_neighbours(node, &wish);
    cut_range(system, node, &wish, spare);

    /* In order of their starts, so that F_GETLK names the lowest obstacle. */
    while (*link && (*link)->first <= wish.first)
        link = &(*link)->next;
    wish.next = *link;
    *added = wish;
    *link = added;
    if (wish.type == LOCK_NONE)
        remove_lock(system, link);
    thread_wake_all(&node->waiters);
    return 0;
}

static long take(struct task *task, struct node *node, struct lock wish, bool waits)
{
    if (!find_obstacle(node, &wish))
        return set(task->system, node, wish);
    return waits ? task_wait(task, &node->waiters, "a lock on a file") : -EAGAIN;
}

SYSCALL(flock, uint32_t fd, uint32_t how)
{
    struct open_file *file = descriptor_file(task, fd);
    uint32_t operation = how & ~FLOCK_NONBLOCK;
    struct lock wish = { .owner = file, .last = INT64_MAX, .type = LOCK_NONE, .is_flock = true };
    uint8_t type = operation == FLOCK_SHARED ? LOCK_READ : LOCK_WRITE;

    if (operation != FLOCK_SHARED && operation != FLOCK_EXCLUSIVE && operation != FLOCK_UNLOCK)
        return -EINVAL;
    if (!file)
        return -EBADF;

    /* A lock of the other type goes first, even if the new one cannot be had. */
    for (const struct lock *lock = file->node->locks; lock; lock = lock->next)
        if (lock->owner == file && lock->is_flock &&
            (lock->type != type || operation == FLOCK_UNLOCK)) {
            set(task->system, file->node, wish);
            break;
        }
    wish.type = type;
    return operation == FLOCK_UNLOCK ? 0 : take(task, file->node, wish, !(how & FLOCK_NONBLOCK));
}

static long find_range(const struct open_file *file, const struct flock *given, struct lock *wish)
{
    int64_t start = 0, last = INT64_MAX;

    if (given->whence == SEEK_CUR)
        start = (int64_t)file->offset;
    else if (given->whence == SEEK_END)
        start = (int64_t)file->node->size_bytes;
    else if (given->whence != SEEK_SET)
        return -EINVAL;
    if (__builtin_add_overflow(start, given->start, &start) ||
        (given->length > 0 && __builtin_add_overflow(start, given->length - 1, &last)))
        return -EOVERFLOW;
    if (start < 0 || (given->length < 0 && start + given->length < 0))
        return -EINVAL;
    wish->first = given->length < 0 ? start + given->length : start;
    wish->last = given->length < 0 ? start - 1 : last;
    return 0;
}

/* F_GETLK's answer. `obstacle` may be NULL. */
static long put_obstacle(struct task *task, uint64_t vaddr, struct flock given,
                         const struct lock *obstacle)
{
    given.type = LOCK_NONE;
    if (obstacle) {
        given.type = obstacle->type;
        given.whence = SEEK_SET;
        given.start = (int64_t)obstacle->first;
        given.length =
            obstacle->last == INT64_MAX ? 0 : (int64_t)(obstacle->last - obstacle->first + 1);
        given.pid = obstacle->pid;
    }
    return put_user(task, vaddr, &given, sizeof(given));
}

long lock_control(struct task *task, uint32_t fd, struct open_file *file, uint32_t command,
                  uint64_t vaddr)
{
    bool of_file = command >= F_OFD_GETLK, only_asks = command == F_GETLK || command == F_OFD_GETLK;
    struct lock wish = {
        .owner = of_file ? (const void *)file : task->descriptors,
        .pid = of_file ? -1 : task->process->pid,
    };
    struct flock given;
    long err = get_user(task, &given, vaddr, sizeof(given));

    if (!err)
        err = find_range(file, &given, &wish);
    if (err)
        return err;
    if (given.type < LOCK_READ || given.type > (only_asks ? LOCK_WRITE : LOCK_NONE) ||
        (of_file && given.pid))
        return -EINVAL;
    wish.type = given.type;
    if (only_asks)
        return put_obstacle(task, vaddr, given, find_obstacle(file->node, &wish));
    if ((wish.type == LOCK_READ && !file_reads(file)) ||
        (wish.type == LOCK_WRITE && !file_writes(file)))
        return -EBADF;
    /* If its descriptor was closed while it waited, nothing would release a process's lock. */
    if (!of_file && !find_obstacle(file->node, &wish) && task->descriptors->items[fd].file != file)
        return -EBADF;
    return take(task, file->node, wish, command == F_SETLKW || command == F_OFD_SETLKW);
}
