/* What a program may ask of the scheduler. All its threads are equals, on the CPU numbered 0. */
#include "linux/process/process.h"

#define PRIO_PROCESS 0
#define MIN_NICE     (-20)
#define MAX_NICE     19
#define NICE_BIAS    20 /* getpriority() returns this less the nice value */

#define PRIORITY_MAX 99

/* clang-format off */
enum { SCHED_OTHER, SCHED_FIFO, SCHED_RR, SCHED_BATCH, SCHED_IDLE = 5, SCHED_DEADLINE };
/* clang-format on */

/* Each command of membarrier() is a bit. A private one is registered for by the next bit. */
#define MEMBARRIER_COMMANDS                   BITS(8, 0)
#define MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ BIT(7)
#define MEMBARRIER_PRIVATE                    (BIT(3) | BIT(5) | MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ)
#define MEMBARRIER_CMD_FLAG_CPU               1

SYSCALL(sched_yield)
{
    thread_yield(&task->thread);
    return 0;
}

static struct task *task_named(struct task *task, int tid)
{
    return tid ? task_find(task->system, tid) : task;
}

static long check_named(struct task *task, int tid)
{
    if (tid < 0)
        return -EINVAL;
    return task_named(task, tid) || tid == INIT_PID ? 0 : -ESRCH;
}

SYSCALL(getpriority, int which, int who)
{
    const struct task *other = task_named(task, who);

    if (which != PRIO_PROCESS)
        return -ENOSYS;
    return other ? NICE_BIAS - other->nice_value : -ESRCH;
}

SYSCALL(setpriority, int which, int who, int nice)
{
    struct task *other = task_named(task, who);
    int nice_value = MAX(MIN(nice, MAX_NICE), MIN_NICE);

    if (which != PRIO_PROCESS)
        return -ENOSYS;
    if (!other)
        return -ESRCH;
    if (nice_value < other->nice_value)
        return -EACCES;
    other->nice_value = nice_value;
    return 0;
}

static long highest_priority(int policy)
{
    switch (policy) {
    case SCHED_FIFO:
    case SCHED_RR:
        return PRIORITY_MAX;
    case SCHED_OTHER:
    case SCHED_BATCH:
    case SCHED_IDLE:
    case SCHED_DEADLINE:
        return 0;
    default:
        return -EINVAL;
    }
}

SYSCALL(sched_get_priority_max, int policy)
{
    return highest_priority(policy);
}

SYSCALL(sched_get_priority_min, int policy)
{
    return MIN(highest_priority(policy), 1);
}

SYSCALL(sched_setscheduler, int tid, int policy, uint64_t param_vaddr)
{
    long err = param_vaddr ? check_named(task, tid) : -EINVAL, highest = highest_priority(policy);
    int32_t priority;

    if (err)
        return err;
    if (get_user(task, &priority, param_vaddr, sizeof(priority)))
        return -EFAULT;
    if (highest < 0 || priority > highest || priority < MIN(highest, 1))
        return -EINVAL;
    if (highest)
        return -EPERM; /* a real-time policy needs privileges */
    return policy == SCHED_OTHER ? 0 : -ENOSYS;
}

SYSCALL(sched_setparam, int tid, uint64_t param_vaddr)
{
    return sys_sched_setscheduler(task, tid, SCHED_OTHER, param_vaddr);
}

SYSCALL(sched_getscheduler, int tid)
{
    long err = check_named(task, tid);

    return err ? err : SCHED_OTHER;
}

SYSCALL(sched_getparam, int tid, uint64_t param_vaddr)
{
    long err = param_vaddr ? check_named(task, tid) : -EINVAL;

    return err ? err : put_user(task, param_vaddr, NULL, sizeof(int32_t));
}

SYSCALL(sched_rr_get_interval, int tid, uint64_t interval_vaddr)
{
    long err = check_named(task, tid);

    return err ? err : put_user_time(task, interval_vaddr, SLICE_INSTRUCTIONS, 1);
}

static uint64_t all_cpus(const struct system *system)
{
    return BITS(system->cpu_count - 1, 0);
}

SYSCALL(sched_setaffinity, int tid, uint32_t size_bytes, uint64_t mask_vaddr)
{
    struct task *other = task_named(task, tid);
    uint64_t cpus = 0;

    if (get_user(task, &cpus, mask_vaddr, MIN(size_bytes, sizeof(cpus))))
        return -EFAULT;
    if (!other)
        return -ESRCH;
    if (!(cpus & all_cpus(task->system)))
        return -EINVAL;
    other->excluded_cpus = ~cpus;
    return 0;
}

SYSCALL(sched_getaffinity, int tid, uint32_t size_bytes, uint64_t mask_vaddr)
{
    const struct task *other = task_named(task, tid);
    uint64_t cpus = other ? all_cpus(task->system) & ~other->excluded_cpus : 0;

    if (!other)
        return -ESRCH;
    if (!size_bytes || size_bytes % sizeof(cpus))
        return -EINVAL;
    return put_user(task, mask_vaddr, &cpus, sizeof(cpus)) ? -EFAULT : (long)sizeof(cpus);
}

SYSCALL(getcpu, uint64_t cpu_vaddr, uint64_t node_vaddr)
{
    if (cpu_vaddr && put_user(task, cpu_vaddr, NULL, sizeof(uint32_t)))
        return -EFAULT;
    return node_vaddr ? put_user(task, node_vaddr, NULL, sizeof(uint32_t)) : 0;
}

/* On one core, every other thread has passed a barrier already. */
SYSCALL(membarrier, uint32_t command, uint32_t flags)
{
    unsigned *registered = &task->process->areas->registered_barriers;

    if (flags &&
        (command != MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ || flags != MEMBARRIER_CMD_FLAG_CPU))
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
