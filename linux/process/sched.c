/* What a program may ask of the scheduler. All its threads are equals, on the CPU numbered 0. */
#include "linux/process/process.h"

#define PRIO_PROCESS 0
#define NICE_MIN     (-20)
#define NICE_MAX     19
#define NICE_BIAS    20 /* getpriority() returns this less the niceness */

#define PRIORITY_MAX 99

/* clang-format off */
enum { SCHED_OTHER, SCHED_FIFO, SCHED_RR, SCHED_BATCH, SCHED_IDLE = 5, SCHED_DEADLINE };
/* clang-format on */

/* Each command of membarrier() is a bit. A private one is registered for by the next bit. */
#define MEMBARRIER_COMMANDS BITS(8, 0)
#define MEMBARRIER_RSEQ     BIT(7)
#define MEMBARRIER_PRIVATE  (BIT(3) | BIT(5) | MEMBARRIER_RSEQ)
#define MEMBARRIER_FLAG_CPU 1

#define RSEQ_BYTES           32
#define RSEQ_UNREGISTER      1
#define RSEQ_SEQUENCE_OFFSET 8 /* after two CPU numbers */

long call_sched_yield(struct task *task, const uint64_t *args)
{
    (void)args;
    thread_yield(&task->thread);
    return 0;
}

static struct task *task_named(struct task *task, uint64_t tid)
{
    return (int)tid ? task_find(task->system, (int)tid) : task;
}

static long check_named(struct task *task, uint64_t tid)
{
    return (int)tid < 0 ? -EINVAL : task_named(task, tid) || (int)tid == INIT_PID ? 0 : -ESRCH;
}

long call_getpriority(struct task *task, const uint64_t *args)
{
    const struct task *other = task_named(task, args[1]);

    return (int)args[0] != PRIO_PROCESS ? -ENOSYS : other ? NICE_BIAS - other->niceness : -ESRCH;
}

long call_setpriority(struct task *task, const uint64_t *args)
{
    struct task *other = task_named(task, args[1]);
    int niceness = MAX(MIN((int)args[2], NICE_MAX), NICE_MIN);

    if ((int)args[0] != PRIO_PROCESS || !other)
        return (int)args[0] != PRIO_PROCESS ? -ENOSYS : -ESRCH;
    if (niceness < other->niceness)
        return -EACCES;
    other->niceness = niceness;
    return 0;
}

static long highest_priority(int policy)
{
    if (policy == SCHED_FIFO || policy == SCHED_RR)
        return PRIORITY_MAX;
    return policy == SCHED_OTHER || policy == SCHED_BATCH || policy == SCHED_IDLE ||
                   policy == SCHED_DEADLINE
               ? 0
               : -EINVAL;
}

long call_sched_get_priority_max(struct task *task, const uint64_t *args)
{
    (void)task;
    return highest_priority((int)args[0]);
}

long call_sched_get_priority_min(struct task *task, const uint64_t *args)
{
    (void)task;
    return MIN(highest_priority((int)args[0]), 1);
}

static long set_policy(struct task *task, uint64_t tid, int policy, uint64_t vaddr)
{
    long err = vaddr ? check_named(task, tid) : -EINVAL, highest = highest_priority(policy);
    int32_t priority;

    if (err || (err = get_user(task, &priority, vaddr, sizeof(priority))))
        return err;
    if (highest < 0 || priority > highest || priority < MIN(highest, 1))
        return -EINVAL;
    return highest ? -EPERM : policy == SCHED_OTHER ? 0 : -ENOSYS;
}

long call_sched_setscheduler(struct task *task, const uint64_t *args)
{
    return set_policy(task, args[0], (int)args[1], args[2]);
}

long call_sched_setparam(struct task *task, const uint64_t *args)
{
    return set_policy(task, args[0], SCHED_OTHER, args[1]);
}

long call_sched_getscheduler(struct task *task, const uint64_t *args)
{
    long err = check_named(task, args[0]);

    return err ? err : SCHED_OTHER;
}

long call_sched_getparam(struct task *task, const uint64_t *args)
{
    long err = args[1] ? check_named(task, args[0]) : -EINVAL;

    return err ? err : put_user(task, args[1], NULL, sizeof(int32_t));
}

long call_sched_rr_get_interval(struct task *task, const uint64_t *args)
{
    long err = check_named(task, args[0]);

    return err ? err : put_user_time(task, args[1], SLICE_INSTRUCTIONS, 1);
}

static uint64_t all_cpus(const struct system *system)
{
    return BITS(system->cpu_count - 1, 0);
}

long call_sched_setaffinity(struct task *task, const uint64_t *args)
{
    struct task *other = task_named(task, args[0]);
    uint64_t cpus = 0;

    if (get_user(task, &cpus, args[2], MIN((unsigned)args[1], sizeof(cpus))))
        return -EFAULT;
    if (!other || !(cpus & all_cpus(task->system)))
        return other ? -EINVAL : -ESRCH;
    other->barred_cpus = ~cpus;
    return 0;
}

long call_sched_getaffinity(struct task *task, const uint64_t *args)
{
    const struct task *other = task_named(task, args[0]);
    uint64_t cpus = other ? all_cpus(task->system) & ~other->barred_cpus : 0;

    if (!(unsigned)args[1] || args[1] % sizeof(cpus) || !other)
        return other ? -EINVAL : -ESRCH;
    return put_user(task, args[2], &cpus, sizeof(cpus)) ? -EFAULT : (long)sizeof(cpus);
}

long call_getcpu(struct task *task, const uint64_t *args)
{
    return (args[0] && put_user(task, args[0], NULL, sizeof(uint32_t))) ||
                   (args[1] && put_user(task, args[1], NULL, sizeof(uint32_t)))
               ? -EFAULT
               : 0;
}

/* On one core, every other thread has passed a barrier already. */
long call_membarrier(struct task *task, const uint64_t *args)
{
    unsigned command = args[0], flags = args[1];
    unsigned *registered = &task->process->areas->registered_barriers;

    if (flags && (command != MEMBARRIER_RSEQ || flags != MEMBARRIER_FLAG_CPU))
        return -EINVAL;
    if (!command)
        return MEMBARRIER_COMMANDS;
    if (!(command & MEMBARRIER_COMMANDS) || bit_count(command) > 1)
        return -EINVAL;
    if (command & MEMBARRIER_PRIVATE)
        return *registered & command << 1 ? 0 : -EPERM;
    *registered |= command;
    return 0;
}

long call_rseq(struct task *task, const uint64_t *args)
{
    bool ends = (int)args[2] == RSEQ_UNREGISTER;

    if (((int)args[2] && !ends) || (unsigned)args[1] != RSEQ_BYTES || args[0] % RSEQ_BYTES ||
        ((ends || task->rseq_vaddr) && task->rseq_vaddr != args[0]))
        return -EINVAL;
    if (!ends && task->rseq_vaddr)
        return -EBUSY;
    if (put_user(task, args[0], (int32_t[]){ 0, -ends }, 2 * sizeof(int32_t)))
        return -EFAULT;
    task->rseq_vaddr = ends ? 0 : args[0];
    return 0;
}

void rseq_interrupt(struct task *task)
{
    uint64_t *rip = &task->thread.registers->rip, at = task->rseq_vaddr + RSEQ_SEQUENCE_OFFSET,
             vaddr;
    struct {
        uint64_t version_and_flags, start_vaddr, size_bytes, abort_vaddr;
    } sequence;

    if (!task->rseq_vaddr || get_user(task, &vaddr, at, sizeof(vaddr)) || !vaddr)
        return;
    if (get_user(task, &sequence, vaddr, sizeof(sequence)) ||
        sequence.abort_vaddr >= SPACE_END_VADDR || put_user(task, at, NULL, sizeof(vaddr))) {
        task->rseq_vaddr = 0;
        deliver_by_force(task, (struct signal_info){ SIGSEGV, .code = SI_KERNEL });
    } else if (*rip - sequence.start_vaddr < sequence.size_bytes) {
        *rip = sequence.abort_vaddr;
    }
}
