/* Futexes. Nothing runs during a call, so a word is read and changed without more ado. */
#include "linux/process/process.h"

/* clang-format off */
enum {
    FUTEX_WAIT, FUTEX_WAKE, FUTEX_REQUEUE = 3, FUTEX_CMP_REQUEUE, FUTEX_WAKE_OP, FUTEX_LOCK_PI,
    FUTEX_UNLOCK_PI, FUTEX_TRYLOCK_PI, FUTEX_WAIT_BITSET, FUTEX_WAKE_BITSET,
    FUTEX_WAIT_REQUEUE_PI, FUTEX_LOCK_PI2 = 13,
};
/* clang-format on */

#define FUTEX_PRIVATE_FLAG     BIT(7)
#define FUTEX_CLOCK_REALTIME   BIT(8)
#define FUTEX_CMD_MASK         (~(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME))
#define FUTEX_BITSET_MATCH_ANY UINT32_MAX

/* In the word of a robust or priority-inheriting lock. */
#define FUTEX_WAITERS    0x80000000
#define FUTEX_OWNER_DIED 0x40000000
#define FUTEX_TID_MASK   0x3fffffff

#define OP_SHIFTS     BIT(31)
#define OP_CHANGE     BITS(30, 28)
#define OP_COMPARISON BITS(27, 24)

#define ROBUST_LIST_LIMIT 2048

/* The arguments of futex(), by the names in its manual page. */
struct futex_call {
    uint64_t uaddr, uaddr2;
    struct futex_key key, key2; /* of those two addresses */
    int val, val2;
    uint32_t val3;
    uint64_t timeout_ns; /* from now, or NEVER */
};

struct robust_list_head {
    uint64_t first_vaddr;
    int64_t word_offset;
    uint64_t pending_vaddr;
};

static struct futex_key key_of(const struct task *task, uint64_t vaddr, bool is_private)
{
    const struct areas *areas = task->process->areas;
    const struct area *area = is_private ? NULL : areas_find(areas, vaddr);

    if (area && area->flags & AREA_SHARED)
        return (struct futex_key){ area->node, area->offset + (vaddr - area->start) };
    return (struct futex_key){ areas, vaddr };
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
    return next_waiter(queue_of(system, key)->first, key, FUTEX_BITSET_MATCH_ANY);
}

static long wake(struct system *system, struct futex_key key, int count, uint32_t bits)
{
    struct thread *from = queue_of(system, key)->first;
    long woken = 0;

    for (; woken < count; woken++) {
        struct task *task = next_waiter(from, key, bits);

        if (!task)
            break;
        from = task->thread.next;
        task->futex_woken = true;
        thread_wake(&task->thread);
    }
    return woken;
}

void futex_wake_one(struct task *task, uint64_t vaddr)
{
    wake(task->system, key_of(task, vaddr, false), 1, FUTEX_BITSET_MATCH_ANY);
}

static long block(struct task *task, struct futex_key key, uint32_t bits, uint64_t span_ns)
{
    if (task_arm_timeout(task, span_ns))
        return -ETIMEDOUT;
    task->futex = key;
    task->futex_bits = bits;
    return task_wait(task, queue_of(task->system, key), "a futex");
}

static long wait(struct task *task, const struct futex_call *call, uint32_t bits)
{
    uint32_t word;

    /* A wait that has timed out says so, whatever the word has become meanwhile. */
    if (task->until_ns && task_arm_timeout(task, 0))
        return -ETIMEDOUT;
    if (get_user(task, &word, call->uaddr, sizeof(word)))
        return -EFAULT;
    if (word != (uint32_t)call->val)
        return -EAGAIN;
    return block(task, call->key, bits, call->timeout_ns);
}

/* Wakes `val` waiters, and moves `val2` more to the second futex. */
static long requeue(struct task *task, const struct futex_call *call, bool compares)
{
    struct system *system = task->system;
    struct wait_queue *to = queue_of(system, call->key2);
    uint32_t word;

    if (call->val < 0 || call->val2 < 0)
        return -EINVAL;
    if (compares && get_user(task, &word, call->uaddr, sizeof(word)))
        return -EFAULT;
    if (compares && word != call->val3)
        return -EAGAIN;

    long woken = wake(system, call->key, call->val, FUTEX_BITSET_MATCH_ANY), moved = 0;

    for (struct thread *from = queue_of(system, call->key)->first; moved < call->val2; moved++) {
        struct task *other = next_waiter(from, call->key, FUTEX_BITSET_MATCH_ANY);

        if (!other)
            break;
        from = other->thread.next;
        other->futex = call->key2;
        if (other->thread.queue != to)
            thread_requeue(&other->thread, to);
    }
    return woken + moved;
}

/* Changes the second word and wakes the first futex; the second too, if its old value says so. */
static long wake_op(struct task *task, const struct futex_call *call)
{
    uint32_t op = call->val3, word;
    uint32_t change = FIELD_GET(OP_CHANGE, op), comparison = FIELD_GET(OP_COMPARISON, op);
    /* Two signed fields of 12 bits. */
    uint32_t oparg = (int32_t)(op << 8) >> 20;
    int32_t cmparg = (int32_t)(op << 20) >> 20;

    if (op & OP_SHIFTS)
        oparg = BIT(oparg % 32);
    if (get_user(task, &word, call->uaddr2, sizeof(word)))
        return -EFAULT;

    /* FUTEX_OP_SET, ADD, OR, ANDN and XOR; and FUTEX_OP_CMP_EQ, NE, LT, LE, GT and GE. */
    const int32_t old = (int32_t)word;
    const uint32_t changes[] = { oparg, word + oparg, word | oparg, word & ~oparg, word ^ oparg };
    const bool comparisons[] = { (old == cmparg), (old != cmparg), (old < cmparg),
                                 (old <= cmparg), (old > cmparg),  (old >= cmparg) };

    if (change >= ARRAY_LEN(changes) || comparison >= ARRAY_LEN(comparisons))
        return -ENOSYS;
    if (put_user(task, call->uaddr2, &changes[change], sizeof(word)))
        return -EFAULT;

    long woken = wake(task->system, call->key, MAX(call->val, 1), FUTEX_BITSET_MATCH_ANY);

    if (comparisons[comparison])
        woken += wake(task->system, call->key2, MAX(call->val2, 1), FUTEX_BITSET_MATCH_ANY);
    return woken;
}

/* All threads have one priority, so there is none to inherit. */
static long lock(struct task *task, const struct futex_call *call, bool waits)
{
    uint32_t word;

    if (get_user(task, &word, call->uaddr, sizeof(word)))
        return -EFAULT;

    int owner = (int)(word & FUTEX_TID_MASK);

    if (owner == task->tid)
        return -EDEADLK;
    if (owner && !task_find(task->system, owner))
        return -ESRCH;
    if (!owner)
        word = task->tid | (word & FUTEX_OWNER_DIED);
    if (owner || first_waiter(task->system, call->key))
        word |= FUTEX_WAITERS; /* so that the owner unlocks through the kernel */
    if (put_user(task, call->uaddr, &word, sizeof(word)))
        return -EFAULT;
    task->restarts = true;
    if (!owner)
        return 0;
    return waits ? block(task, call->key, FUTEX_BITSET_MATCH_ANY, call->timeout_ns) : -EAGAIN;
}

/* Hands the lock to the first that waits for it. */
static long unlock(struct task *task, struct futex_key key, uint64_t vaddr, uint32_t died_flag)
{
    const struct task *next = first_waiter(task->system, key);
    uint32_t word;

    if (get_user(task, &word, vaddr, sizeof(word)))
        return -EFAULT;
    if ((int)(word & FUTEX_TID_MASK) != task->tid)
        return -EPERM;
    word = died_flag | (next ? next->tid | FUTEX_WAITERS : 0);
    wake(task->system, key, 1, FUTEX_BITSET_MATCH_ANY);
    return put_user(task, vaddr, &word, sizeof(word));
}

/* How long a command may wait from now. FUTEX_WAIT is given a span, and the others a time. */
static long get_timeout(struct task *task, unsigned op, uint64_t vaddr, uint64_t *span_ns)
{
    unsigned command = op & FUTEX_CMD_MASK;
    bool is_real_time = op & FUTEX_CLOCK_REALTIME || command == FUTEX_LOCK_PI;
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
    if (op & FUTEX_PRIVATE_FLAG)
        return 0;
    return space_page(task->thread.space, vaddr, ACCESS_READ) ? 0 : -EFAULT;
}

/* The fourth argument is the address of a timeout for some commands, and a count for others. */
SYSCALL(futex, uint64_t uaddr, uint32_t op, int val, uint64_t timeout_or_val2, uint64_t uaddr2,
        uint32_t val3)
{
    unsigned command = op & FUTEX_CMD_MASK;
    bool has_uaddr2 = command >= FUTEX_REQUEUE && command <= FUTEX_WAKE_OP;
    bool has_bits = command == FUTEX_WAIT_BITSET || command == FUTEX_WAKE_BITSET;
    uint32_t bits = has_bits ? val3 : FUTEX_BITSET_MATCH_ANY;
    uint64_t timeout_ns;

    /* The call waited, and is now made again because a waker chose it. */
    if (task->futex_woken) {
        task->futex_woken = false;
        return 0;
    }

    /* The arguments are checked in Linux's order, which decides the error. */
    long err = get_timeout(task, op, timeout_or_val2, &timeout_ns);

    if (err)
        return err;
    if (op & FUTEX_CLOCK_REALTIME && command != FUTEX_WAIT_BITSET && command != FUTEX_LOCK_PI2 &&
        command != FUTEX_WAIT_REQUEUE_PI) {
        /* Linux's own answer, so it is not to be reported as a missing call. */
        task->thread.registers->rax = -ENOSYS;
        return CALL_DONE;
    }
    if (!bits)
        return -EINVAL;
    err = check_address(task, uaddr, op);
    if (!err && has_uaddr2)
        err = check_address(task, uaddr2, op);
    if (err)
        return err;

    struct futex_key key = key_of(task, uaddr, op & FUTEX_PRIVATE_FLAG);
    const struct futex_call call = {
        .uaddr = uaddr,
        .uaddr2 = uaddr2,
        .key = key,
        .key2 = has_uaddr2 ? key_of(task, uaddr2, op & FUTEX_PRIVATE_FLAG) : key,
        .val = val,
        .val2 = (int)timeout_or_val2,
        .val3 = val3,
        .timeout_ns = timeout_ns,
    };

    switch (command) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        return wait(task, &call, bits);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        return wake(task->system, key, MAX(val, 1), bits);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
        return requeue(task, &call, command == FUTEX_CMP_REQUEUE);
    case FUTEX_WAKE_OP:
        return wake_op(task, &call);
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
    case FUTEX_TRYLOCK_PI:
        return lock(task, &call, command != FUTEX_TRYLOCK_PI);
    case FUTEX_UNLOCK_PI:
        return unlock(task, key, uaddr, 0);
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
        unlock(task, key_of(task, vaddr, false), vaddr, FUTEX_OWNER_DIED);
    } else if ((int)(word & FUTEX_TID_MASK) == task->tid) {
        word = (word & FUTEX_WAITERS) | FUTEX_OWNER_DIED;
        put_user(task, vaddr, &word, sizeof(word));
        futex_wake_one(task, vaddr);
    } else if (!word) {
        futex_wake_one(task, vaddr); /* it may have died between unlocking and waking */
    }
}

void futex_release_robust(struct task *task)
{
    uint64_t head_vaddr = task->robust_list_vaddr;
    struct robust_list_head head;

    if (!head_vaddr || get_user(task, &head, head_vaddr, sizeof(head)))
        return;
    uint64_t at = head.first_vaddr, next;

    /* The list is the program's, and may have a loop. */
    for (unsigned i = 0; i < ROBUST_LIST_LIMIT && at != head_vaddr; i++, at = next) {
        if (get_user(task, &next, at & ~BIT(0), sizeof(next)))
            break;
        if (at != head.pending_vaddr)
            release_entry(task, at, head.word_offset);
    }
    if (head.pending_vaddr)
        release_entry(task, head.pending_vaddr, head.word_offset);
}

SYSCALL(set_robust_list, uint64_t head_vaddr, uint64_t size_bytes)
{
    if (size_bytes != sizeof(struct robust_list_head))
        return -EINVAL;
    task->robust_list_vaddr = head_vaddr;
    return 0;
}

SYSCALL(get_robust_list, int tid, uint64_t head_vaddr, uint64_t size_vaddr)
{
    const struct task *other = tid ? task_find(task->system, tid) : task;

    if (!other)
        return -ESRCH;
    if (put_user(task, size_vaddr, &(uint64_t){ sizeof(struct robust_list_head) },
                 sizeof(uint64_t)))
        return -EFAULT;
    return put_user(task, head_vaddr, &other->robust_list_vaddr, sizeof(uint64_t));
}
