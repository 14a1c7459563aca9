/* Futexes. Nothing runs during a call, so a word is read and changed without more ado. */
#include "linux/process/process.h"

/* clang-format off */
enum {
    FUTEX_WAIT, FUTEX_WAKE, FUTEX_REQUEUE = 3, FUTEX_CMP_REQUEUE, FUTEX_WAKE_OP, FUTEX_LOCK_PI,
    FUTEX_UNLOCK_PI, FUTEX_TRYLOCK_PI, FUTEX_WAIT_BITSET, FUTEX_WAKE_BITSET,
    FUTEX_WAIT_REQUEUE_PI, FUTEX_LOCK_PI2 = 13,
};
/* clang-format on */

#define FUTEX_PRIVATE  BIT(7)
#define FUTEX_REALTIME BIT(8)
#define FUTEX_COMMAND  (~(FUTEX_PRIVATE | FUTEX_REALTIME))
#define FUTEX_ANY_BITS UINT32_MAX

/* In the word of a robust or priority-inheriting lock. */
#define LOCK_WAITERS    0x80000000
#define LOCK_OWNER_DIED 0x40000000
#define LOCK_OWNER      0x3fffffff

#define OP_SHIFTS     BIT(31)
#define OP_CHANGE     BITS(30, 28)
#define OP_COMPARISON BITS(27, 24)

#define ROBUST_LIST_MAX 2048

struct robust_head {
    uint64_t first_vaddr;
    int64_t word_offset;
    uint64_t pending_vaddr;
};

static struct futex_key key_of(const struct task *task, uint64_t vaddr, bool is_private)
{
    const struct areas *areas = task->process->areas;
    const struct area *area = is_private ? NULL : areas_find(areas, vaddr);

    return area && area->flags & AREA_SHARED
               ? (struct futex_key){ area->node, area->offset + (vaddr - area->start) }
               : (struct futex_key){ areas, vaddr };
}

static struct wait_queue *queue_of(struct system *system, struct futex_key key)
{
    return &system->futexes[(key.offset * UINT64_C(0x9e3779b97f4a7c15) >> 32) % FUTEX_QUEUES];
}

/* The first from `thread` on that waits for the key, or NULL. */
static struct task *next_waiter(struct thread *thread, struct futex_key key, uint32_t bits)
{
    for (; thread; thread = thread->next) {
        struct task *task = CONTAINER_OF(thread, struct task, thread);

        if (task->futex.offset == key.offset && task->futex.object == key.object &&
            task->futex_bits & bits)
            return task;
    }
    return NULL;
}

static struct task *first_waiter(struct system *system, struct futex_key key)
{
    return next_waiter(queue_of(system, key)->first, key, FUTEX_ANY_BITS);
}

static long wake(struct system *system, struct futex_key key, int count, uint32_t bits)
{
    struct thread *from = queue_of(system, key)->first;
    long woken = 0;

    for (struct task *task; woken < count && (task = next_waiter(from, key, bits)); woken++) {
        from = task->thread.next;
        task->futex_woken = true;
        thread_wake(&task->thread);
    }
    return woken;
}

void futex_wake_one(struct task *task, uint64_t vaddr)
{
    wake(task->system, key_of(task, vaddr, false), 1, FUTEX_ANY_BITS);
}

static long block(struct task *task, struct futex_key key, uint32_t bits, uint64_t span_ns)
{
    if (task_timeout(task, span_ns))
        return -ETIMEDOUT;
    task->futex = key;
    task->futex_bits = bits;
    return task_wait(task, queue_of(task->system, key), "a futex");
}

static long wait(struct task *task, struct futex_key key, const uint64_t *args, uint32_t bits,
                 uint64_t span_ns)
{
    uint32_t word;

    if (task->until_ns && task_timeout(task, 0))
        return -ETIMEDOUT;
    if (get_user(task, &word, args[0], sizeof(word)))
        return -EFAULT;
    return word == (uint32_t)args[2] ? block(task, key, bits, span_ns) : -EAGAIN;
}

static long requeue(struct task *task, struct futex_key key, struct futex_key to,
                    const uint64_t *args, bool compares)
{
    struct system *system = task->system;
    uint32_t word;

    if ((int)args[2] < 0 || (int)args[3] < 0)
        return -EINVAL;
    if (compares && get_user(task, &word, args[0], sizeof(word)))
        return -EFAULT;
    if (compares && word != (uint32_t)args[5])
        return -EAGAIN;

    long woken = wake(system, key, (int)args[2], FUTEX_ANY_BITS), moved = 0;
    struct thread *from = queue_of(system, key)->first;

    for (struct task *other;
         moved < (int)args[3] && (other = next_waiter(from, key, FUTEX_ANY_BITS)); moved++) {
        from = other->thread.next;
        other->futex = to;
        if (queue_of(system, to) != other->thread.queue)
            thread_requeue(&other->thread, queue_of(system, to));
    }
    return woken + moved;
}

static long change_and_wake(struct task *task, struct futex_key key, struct futex_key second,
                            const uint64_t *args)
{
    uint32_t op = args[5], word;

    /* Two signed fields of 12 bits. */
    uint32_t operand = (int32_t)(op << 8) >> 20;
    int32_t bound = (int32_t)(op << 20) >> 20;

    if (op & OP_SHIFTS)
        operand = BIT(operand % 32);
    if (get_user(task, &word, args[4], sizeof(word)))
        return -EFAULT;

    const int32_t old = (int32_t)word;
    const uint32_t changes[] = { operand, word + operand, word | operand, word & ~operand,
                                 word ^ operand };
    const bool comparisons[] = { old == bound, old != bound, old<bound, old <= bound, old> bound,
                                 old >= bound };

    if (FIELD_GET(OP_CHANGE, op) >= ARRAY_LEN(changes) ||
        FIELD_GET(OP_COMPARISON, op) >= ARRAY_LEN(comparisons))
        return -ENOSYS;
    if (put_user(task, args[4], &changes[FIELD_GET(OP_CHANGE, op)], sizeof(word)))
        return -EFAULT;

    long woken = wake(task->system, key, MAX((int)args[2], 1), FUTEX_ANY_BITS);

    return woken + (comparisons[FIELD_GET(OP_COMPARISON, op)]
                        ? wake(task->system, second, MAX((int)args[3], 1), FUTEX_ANY_BITS)
                        : 0);
}

/* All threads have one priority, so there is none to inherit. */
static long lock(struct task *task, struct futex_key key, const uint64_t *args, bool waits,
                 uint64_t span_ns)
{
    uint32_t word;

    if (get_user(task, &word, args[0], sizeof(word)))
        return -EFAULT;

    int owner = (int)(word & LOCK_OWNER);

    if (owner == task->tid)
        return -EDEADLK;
    if (owner && !task_find(task->system, owner))
        return -ESRCH;
    word = owner ? word | LOCK_WAITERS
                 : task->tid | (word & LOCK_OWNER_DIED) |
                       (first_waiter(task->system, key) ? LOCK_WAITERS : 0);
    if (put_user(task, args[0], &word, sizeof(word)))
        return -EFAULT;
    task->restarts = true;
    return !owner ? 0 : waits ? block(task, key, FUTEX_ANY_BITS, span_ns) : -EAGAIN;
}

/* Hands the lock to the first that waits for it. */
static long unlock(struct task *task, struct futex_key key, uint64_t vaddr, uint32_t marks)
{
    const struct task *next = first_waiter(task->system, key);
    uint32_t word;

    if (get_user(task, &word, vaddr, sizeof(word)))
        return -EFAULT;
    if ((int)(word & LOCK_OWNER) != task->tid)
        return -EPERM;
    word = marks | (next ? next->tid | LOCK_WAITERS : 0);
    wake(task->system, key, 1, FUTEX_ANY_BITS);
    return put_user(task, vaddr, &word, sizeof(word));
}

/* How long a command may wait from now. FUTEX_WAIT is given a span, and the others a time. */
static long get_timeout(struct task *task, unsigned op, uint64_t vaddr, uint64_t *span_ns)
{
    unsigned command = op & FUTEX_COMMAND;
    bool is_real_time = op & FUTEX_REALTIME || command == FUTEX_LOCK_PI;
    uint64_t now_ns;

    *span_ns = NEVER;
    if (!vaddr || (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET &&
                   command != FUTEX_LOCK_PI && command != FUTEX_LOCK_PI2))
        return 0;

    long err = get_user_time(task, span_ns, vaddr, 1);

    if (err || command == FUTEX_WAIT)
        return err;
    clock_read(task->system, is_real_time ? CLOCK_REALTIME : CLOCK_MONOTONIC, &now_ns);
    *span_ns -= MIN(now_ns, *span_ns);
    return 0;
}

/* Linux names a shared futex by its page, so that must be there even to wake nobody. */
static long check_address(struct task *task, uint64_t vaddr, unsigned op)
{
    if (vaddr % sizeof(uint32_t))
        return -EINVAL;
    return op & FUTEX_PRIVATE || space_page(task->thread.space, vaddr, ACCESS_READ) ? 0 : -EFAULT;
}

long call_futex(struct task *task, const uint64_t *args)
{
    unsigned op = args[1], command = op & FUTEX_COMMAND;
    bool has_second = command >= FUTEX_REQUEUE && command <= FUTEX_WAKE_OP;
    bool has_bits = command == FUTEX_WAIT_BITSET || command == FUTEX_WAKE_BITSET;
    uint32_t bits = has_bits ? args[5] : FUTEX_ANY_BITS;
    uint64_t span_ns;
    long err;

    if (task->futex_woken) {
        task->futex_woken = false;
        return 0;
    }
    if ((err = get_timeout(task, op, args[3], &span_ns)))
        return err;
    if (op & FUTEX_REALTIME && command != FUTEX_WAIT_BITSET && command != FUTEX_LOCK_PI2 &&
        command != FUTEX_WAIT_REQUEUE_PI) {
        /* Linux's own answer, so it is not to be reported as a missing call. */
        task->thread.registers->rax = -ENOSYS;
        return CALL_DONE;
    }
    if (!bits)
        return -EINVAL;
    if ((err = check_address(task, args[0], op)) ||
        (has_second && (err = check_address(task, args[4], op))))
        return err;

    struct futex_key key = key_of(task, args[0], op & FUTEX_PRIVATE);
    struct futex_key second = has_second ? key_of(task, args[4], op & FUTEX_PRIVATE) : key;

    switch (command) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        return wait(task, key, args, bits, span_ns);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        return wake(task->system, key, MAX((int)args[2], 1), bits);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
        return requeue(task, key, second, args, command == FUTEX_CMP_REQUEUE);
    case FUTEX_WAKE_OP:
        return change_and_wake(task, key, second, args);
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
    case FUTEX_TRYLOCK_PI:
        return lock(task, key, args, command != FUTEX_TRYLOCK_PI, span_ns);
    case FUTEX_UNLOCK_PI:
        return unlock(task, key, args[0], 0);
    default:
        return -ENOSYS;
    }
}

/* The lowest bit of an entry's address says that its lock inherits priority. */
static void release_entry(struct task *task, uint64_t entry_vaddr, int64_t word_offset)
{
    uint64_t vaddr = (entry_vaddr & ~BIT(0)) + word_offset;
    uint32_t word;

    if (vaddr % sizeof(word) || get_user(task, &word, vaddr, sizeof(word)))
        return;
    if (entry_vaddr & BIT(0)) {
        unlock(task, key_of(task, vaddr, false), vaddr, LOCK_OWNER_DIED);
    } else if ((int)(word & LOCK_OWNER) == task->tid) {
        word = (word & LOCK_WAITERS) | LOCK_OWNER_DIED;
        put_user(task, vaddr, &word, sizeof(word));
        futex_wake_one(task, vaddr);
    } else if (!word) {
        futex_wake_one(task, vaddr); /* it may have died between unlocking and waking */
    }
}

void futex_release_robust(struct task *task)
{
    uint64_t head_vaddr = task->robust_list_vaddr;
    struct robust_head head;

    if (!head_vaddr || get_user(task, &head, head_vaddr, sizeof(head)))
        return;
    for (uint64_t at = head.first_vaddr, next, left = ROBUST_LIST_MAX;
         left-- && at != head_vaddr && !get_user(task, &next, at & ~BIT(0), sizeof(next));
         at = next)
        if (at != head.pending_vaddr)
            release_entry(task, at, head.word_offset);
    if (head.pending_vaddr)
        release_entry(task, head.pending_vaddr, head.word_offset);
}

long call_set_robust_list(struct task *task, const uint64_t *args)
{
    if (args[1] != sizeof(struct robust_head))
        return -EINVAL;
    task->robust_list_vaddr = args[0];
    return 0;
}

long call_get_robust_list(struct task *task, const uint64_t *args)
{
    const struct task *other = (int)args[0] ? task_find(task->system, (int)args[0]) : task;

    if (!other)
        return -ESRCH;
    return put_user(task, args[2], &(uint64_t){ sizeof(struct robust_head) }, sizeof(uint64_t))
               ? -EFAULT
               : put_user(task, args[1], &other->robust_list_vaddr, sizeof(uint64_t));
}
