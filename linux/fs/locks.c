/* flock(2), and fcntl(2)'s locks on ranges. */
#include "linux/fs/descriptors.h"

enum {
    LOCK_READ,
    LOCK_WRITE,
    LOCK_NONE
};

enum {
    COMMAND_TEST,
    COMMAND_SET,
    COMMAND_WAIT
};

#define F_GETLK     5
#define F_OFD_GETLK 36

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

/* Cuts the range out of the owner's other locks, and joins it to those of its type that it meets.
 */
static long set(struct system *system, struct node *node, struct lock wish)
{
    struct lock *added = heap_take(system->heap, sizeof(*added));
    struct lock *tail = added ? heap_take(system->heap, sizeof(*tail)) : NULL;

    if (!tail) {
        heap_give(system->heap, added, sizeof(*added));
        return -ENOLCK;
    }
    for (struct lock **link = &node->locks, *lock; (lock = *link);) {
        bool is_own = lock->owner == wish.owner && lock->is_flock == wish.is_flock;

        if (is_own && lock->type == wish.type && lock->first <= wish.last + 1 &&
            wish.first <= lock->last + 1) {
            wish.first = MIN(wish.first, lock->first);
            wish.last = MAX(wish.last, lock->last);
        }
        if (!is_own || !overlaps(lock, &wish)) {
            link = &lock->next;
        } else if (lock->first < wish.first && lock->last > wish.last && tail) {
            *tail = *lock;
            tail->first = wish.last + 1;
            lock->last = wish.first - 1;
            lock->next = tail;
            tail = NULL;
        } else if (lock->first < wish.first) {
            lock->last = wish.first - 1;
        } else if (lock->last > wish.last) {
            lock->first = wish.last + 1;
        } else {
            remove_lock(system, link);
        }
    }
    heap_give(system->heap, tail, sizeof(*tail));

    struct lock **link = &node->locks;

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

long call_flock(struct task *task, const uint64_t *args)
{
    struct open_file *file = descriptor_file(task, args[0]);
    uint32_t operation = (uint32_t)args[1] & ~FLOCK_NONBLOCK;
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
    return operation == FLOCK_UNLOCK ? 0
                                     : take(task, file->node, wish, !(args[1] & FLOCK_NONBLOCK));
}

static long find_range(const struct open_file *file, const struct flock *given, struct lock *wish)
{
    int64_t start = given->whence == SEEK_CUR   ? (int64_t)file->offset
                    : given->whence == SEEK_END ? (int64_t)file->node->size_bytes
                                                : 0;
    int64_t last = INT64_MAX;

    if (given->whence < SEEK_SET || given->whence > SEEK_END)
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

long lock_control(struct task *task, struct open_file *file, const uint64_t *args)
{
    int command = (int)args[1];
    uint64_t vaddr = args[2];
    bool of_file = command >= F_OFD_GETLK;
    struct lock wish = {
        .owner = of_file ? (const void *)file : task->descriptors,
        .pid = of_file ? -1 : task->process->pid,
    };
    struct flock given;
    long err = get_user(task, &given, vaddr, sizeof(given));

    command -= of_file ? F_OFD_GETLK : F_GETLK;
    if (err || (err = find_range(file, &given, &wish)))
        return err;
    if (given.type < LOCK_READ || given.type > (command == COMMAND_TEST ? LOCK_WRITE : LOCK_NONE) ||
        (of_file && given.pid))
        return -EINVAL;
    wish.type = given.type;
    if (command != COMMAND_TEST) {
        if ((wish.type == LOCK_READ && !file_reads(file)) ||
            (wish.type == LOCK_WRITE && !file_writes(file)))
            return -EBADF;

        /* If its descriptor was closed while it waited, nothing would release a process's lock. */
        if (!of_file && !find_obstacle(file->node, &wish) &&
            task->descriptors->items[(uint32_t)args[0]].file != file)
            return -EBADF;
        return take(task, file->node, wish, command == COMMAND_WAIT);
    }

    const struct lock *obstacle = find_obstacle(file->node, &wish);

    given.type = (int16_t)(obstacle ? obstacle->type : LOCK_NONE);
    if (obstacle) {
        given.whence = SEEK_SET;
        given.start = (int64_t)obstacle->first;
        given.length =
            obstacle->last == INT64_MAX ? 0 : (int64_t)(obstacle->last - obstacle->first + 1);
        given.pid = obstacle->pid;
    }
    return put_user(task, vaddr, &given, sizeof(given));
}
