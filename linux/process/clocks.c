/* Clocks and sleeps. All clocks follow the scheduler's, and so the work done. */
#include "linux/process/process.h"
#include "linux/task/usage.h"

/* A negative clock is a process's or a thread's: its ID inverted, above these bits. */
#define CPUCLOCK_ID_SHIFT       3
#define CPUCLOCK_PERTHREAD_MASK BIT(2)
#define CPUCLOCK_CLOCK_MASK     BITS(1, 0) /* all ones is no kind */

#define POLLING_ROUNDS   1000
#define POLLING_ROUND_NS 50000 /* at most */

enum {
    RUSAGE_CHILDREN = -1,
    RUSAGE_SELF,
    RUSAGE_THREAD
};

bool clock_is_cpu_time(int clock)
{
    return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

int clock_resolve(const struct task *task, int clock)
{
    bool of_thread = clock < 0 ? clock & CPUCLOCK_PERTHREAD_MASK : clock == CLOCK_THREAD_CPUTIME_ID;
    unsigned id = of_thread ? task->tid : task->process->pid;

    if (!clock_is_cpu_time(clock) || (clock < 0 && ~clock >> CPUCLOCK_ID_SHIFT))
        return clock;
    return (int)(~id << CPUCLOCK_ID_SHIFT | (of_thread ? CPUCLOCK_PERTHREAD_MASK : 0));
}

static long read_cpu_clock(const struct system *system, int clock, uint64_t *now_ns)
{
    int id = ~clock >> CPUCLOCK_ID_SHIFT;

    *now_ns = 0;
    if (clock & CPUCLOCK_PERTHREAD_MASK) {
        const struct task *task = task_find(system, id);

        if (!task)
            return -EINVAL;
        *now_ns = task->thread.spent_ns;
    } else {
        const struct process *process = process_find(system, id);

        if (!process)
            return -EINVAL;
        *now_ns = process_spent_ns(process);
    }
    return (clock & CPUCLOCK_CLOCK_MASK) == CPUCLOCK_CLOCK_MASK ? -EINVAL : 0;
}

long clock_read(struct system *system, int clock, uint64_t *now_ns)
{
    if (clock < 0)
        return read_cpu_clock(system, clock, now_ns);
    *now_ns = system_now_ns(system);
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI)
        *now_ns += system->boot_time_s * NS_PER_SECOND;
    return clock <= CLOCK_BOOTTIME || clock == CLOCK_TAI ? 0 : -EINVAL;
}

static void note_reading(struct system *system)
{
    system->clock_readings++;
    scheduler_note_choice(system->scheduler, CHOICE_CLOCK);
}

static uint64_t real_ns(struct task *task)
{
    uint64_t now_ns;

    note_reading(task->system);
    clock_read(task->system, CLOCK_REALTIME, &now_ns);
    return now_ns;
}

/*
 * pytest-benchmark finds its timer's precision by reading it for a second of CLOCK_REALTIME, which
 * in a suite would be a million system calls. So a tight loop that reads both that clock and
 * another has CLOCK_REALTIME stepped forward, as NTP might. Harnesses time their benchmarks by the
 * other clocks, which do not move.
 */
static void step_if_polled(struct system *system, int clock)
{
    struct clock_polling *polling = &system->clock_polling;
    uint64_t now_ns = system_now_ns(system);

    if (clock != CLOCK_REALTIME) {
        polling->read_other_clock = true;
        return;
    }

    bool goes_on = polling->read_other_clock && now_ns - polling->last_ns <= POLLING_ROUND_NS;

    *polling = (struct clock_polling){ now_ns, .rounds = goes_on ? polling->rounds + 1 : 0 };
    if (polling->rounds == POLLING_ROUNDS) {
        polling->rounds = 0;
        system->boot_time_s++;
    }
}

SYSCALL(clock_gettime, int clock, uint64_t time_vaddr)
{
    uint64_t now_ns;

    note_reading(task->system);
    if (task->system->job->flags & JOB_VALGRIND)
        step_if_polled(task->system, clock);
    if (clock_read(task->system, clock_resolve(task, clock), &now_ns))
        return -EINVAL;
    return put_user_time(task, time_vaddr, now_ns, 1);
}

SYSCALL(clock_getres, int clock, uint64_t resolution_vaddr)
{
    uint64_t now_ns;

    if (clock_read(task->system, clock_resolve(task, clock), &now_ns))
        return -EINVAL;
    return resolution_vaddr ? put_user_time(task, resolution_vaddr, 1, 1) : 0;
}

SYSCALL(clock_settime, int clock)
{
    return clock == CLOCK_REALTIME ? -EPERM : -EINVAL;
}

SYSCALL(gettimeofday, uint64_t time_vaddr, uint64_t zone_vaddr)
{
    if (time_vaddr && put_user_time(task, time_vaddr, real_ns(task), NS_PER_US))
        return -EFAULT;
    return zone_vaddr ? put_user(task, zone_vaddr, NULL, 2 * sizeof(int32_t)) : 0; /* UTC */
}

SYSCALL(time, uint64_t time_vaddr)
{
    long seconds = (long)(real_ns(task) / NS_PER_SECOND);

    return time_vaddr && put_user(task, time_vaddr, &seconds, sizeof(seconds)) ? -EFAULT : seconds;
}

long put_user_usage(struct task *task, uint64_t vaddr, uint64_t spent_ns, struct memory_use memory)
{
    const struct rusage {
        struct kernel_timespec ru_utime, ru_stime; /* as timevals */
        uint64_t ru_maxrss, unused_sizes[3], ru_minflt, other_counts[9];
    } usage = {
        .ru_utime = { spent_ns / NS_PER_SECOND, spent_ns % NS_PER_SECOND / NS_PER_US },
        .ru_maxrss = memory.peak_bytes / KIB,
        .ru_minflt = memory.touched_pages,
    };

    return put_user(task, vaddr, &usage, sizeof(usage));
}

SYSCALL(getrusage, int who, uint64_t usage_vaddr)
{
    const struct process *process = task->process;

    if (who < RUSAGE_CHILDREN || who > RUSAGE_THREAD)
        return -EINVAL;
    note_reading(task->system);
    if (who == RUSAGE_CHILDREN)
        return put_user_usage(task, usage_vaddr, process->children_ns, process->children_memory);
    return put_user_usage(task, usage_vaddr,
                          who == RUSAGE_SELF ? process_spent_ns(process) : task->thread.spent_ns,
                          usage_of_process(process));
}

SYSCALL(times, uint64_t tms_vaddr)
{
    const struct tms {
        uint64_t tms_utime, tms_stime, tms_cutime, tms_cstime;
    } tms = {
        .tms_utime = process_spent_ns(task->process) / NS_PER_TICK,
        .tms_cutime = task->process->children_ns / NS_PER_TICK,
    };

    note_reading(task->system);
    if (tms_vaddr && put_user(task, tms_vaddr, &tms, sizeof(tms)))
        return -EFAULT;
    return (long)(system_now_ns(task->system) / NS_PER_TICK);
}

/* The span is read only once: the time left may be written over it. */
static long sleep(struct task *task, uint64_t vaddr, uint64_t since_ns, uint64_t left_vaddr)
{
    uint64_t span_ns = 0;
    long err = task->until_ns ? 0 : get_user_time(task, &span_ns, vaddr, 1);

    if (err || task_arm_timeout(task, span_ns - MIN(since_ns, span_ns)))
        return err;
    if (left_vaddr && signal_interrupts(task) &&
        put_user_time(task, left_vaddr, task->until_ns - system_now_ns(task->system), 1))
        return -EFAULT;
    return task_wait(task, NULL, "the end of a sleep");
}

SYSCALL(nanosleep, uint64_t request_vaddr, uint64_t remain_vaddr)
{
    return sleep(task, request_vaddr, 0, remain_vaddr);
}

SYSCALL(clock_nanosleep, int clock, uint32_t flags, uint64_t request_vaddr, uint64_t remain_vaddr)
{
    uint64_t now_ns;

    if (clock_is_cpu_time(clock))
        return clock == CLOCK_THREAD_CPUTIME_ID ? -EINVAL : -ENOSYS;
    if (clock_read(task->system, clock, &now_ns))
        return -EINVAL;
    if (clock >= CLOCK_MONOTONIC_RAW && clock <= CLOCK_MONOTONIC_COARSE)
        return -EOPNOTSUPP;
    return flags & TIMER_ABSTIME ? sleep(task, request_vaddr, now_ns, 0)
                                 : sleep(task, request_vaddr, 0, remain_vaddr);
}
