/* Clocks and sleeps. All clocks follow the scheduler's, and so the work done. */
#include "linux/process/process.h"
#include "linux/task/usage.h"

#define TIMER_ABSTIME 1

/* A negative clock is a process's or a thread's: its ID inverted, above these bits. */
#define CPU_CLOCK_BITS   3
#define CPU_CLOCK_THREAD BIT(2)
#define CPU_CLOCK_KIND   BITS(1, 0) /* all ones is no kind */

enum {
    RUSAGE_CHILDREN = -1,
    RUSAGE_SELF,
    RUSAGE_THREAD
};

bool clock_counts_work(int clock)
{
    return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

int clock_pin(const struct task *task, int clock)
{
    bool of_thread = clock < 0 ? clock & CPU_CLOCK_THREAD : clock == CLOCK_THREAD_CPUTIME_ID;
    unsigned id = of_thread ? task->tid : task->process->pid;

    if (!clock_counts_work(clock) || (clock < 0 && ~clock >> CPU_CLOCK_BITS))
        return clock;
    return (int)(~id << CPU_CLOCK_BITS | (of_thread ? CPU_CLOCK_THREAD : 0));
}

long clock_read(struct system *system, int clock, uint64_t *now_ns)
{
    if (clock < 0) {
        int id = ~clock >> CPU_CLOCK_BITS;
        const struct task *task = clock & CPU_CLOCK_THREAD ? task_find(system, id) : NULL;
        const struct process *process = clock & CPU_CLOCK_THREAD ? NULL : process_find(system, id);

        *now_ns = task ? task->thread.spent_ns : process ? process_spent_ns(process) : 0;
        return (task || process) && (clock & CPU_CLOCK_KIND) != CPU_CLOCK_KIND ? 0 : -EINVAL;
    }
    *now_ns = system_now_ns(system);
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI)
        *now_ns += system->job->start_time_s * NS_PER_SECOND;
    return clock <= CLOCK_BOOTTIME || clock == CLOCK_TAI ? 0 : -EINVAL;
}

static uint64_t real_ns(struct task *task)
{
    uint64_t now_ns;

    task->system->clock_readings++;
    clock_read(task->system, CLOCK_REALTIME, &now_ns);
    return now_ns;
}

long call_clock_gettime(struct task *task, const uint64_t *args)
{
    uint64_t now_ns;

    task->system->clock_readings++;
    return clock_read(task->system, clock_pin(task, (int)args[0]), &now_ns)
               ? -EINVAL
               : put_user_time(task, args[1], now_ns, 1);
}

long call_clock_getres(struct task *task, const uint64_t *args)
{
    uint64_t now_ns;

    if (clock_read(task->system, clock_pin(task, (int)args[0]), &now_ns))
        return -EINVAL;
    return args[1] ? put_user_time(task, args[1], 1, 1) : 0;
}

long call_clock_settime(struct task *task, const uint64_t *args)
{
    (void)task;
    return (int)args[0] == CLOCK_REALTIME ? -EPERM : -EINVAL;
}

long call_gettimeofday(struct task *task, const uint64_t *args)
{
    return (args[0] && put_user_time(task, args[0], real_ns(task), NS_PER_US)) ||
                   (args[1] && put_user(task, args[1], NULL, 2 * sizeof(int32_t)))
               ? -EFAULT
               : 0;
}

long call_time(struct task *task, const uint64_t *args)
{
    long seconds = (long)(real_ns(task) / NS_PER_SECOND);

    return args[0] && put_user(task, args[0], &seconds, sizeof(seconds)) ? -EFAULT : seconds;
}

long put_user_usage(struct task *task, uint64_t vaddr, uint64_t spent_ns, struct memory_use memory)
{
    const struct {
        uint64_t user_s, user_us, system_s, system_us;
        uint64_t peak_kib, unused_sizes[3], minor_faults, other_counts[9];
    } usage = {
        .user_s = spent_ns / NS_PER_SECOND,
        .user_us = spent_ns % NS_PER_SECOND / NS_PER_US,
        .peak_kib = memory.peak_bytes / KIB,
        .minor_faults = memory.touched_pages,
    };

    return put_user(task, vaddr, &usage, sizeof(usage));
}

long call_getrusage(struct task *task, const uint64_t *args)
{
    const struct process *process = task->process;
    int who = (int)args[0];

    if (who < RUSAGE_CHILDREN || who > RUSAGE_THREAD)
        return -EINVAL;
    task->system->clock_readings++;
    if (who == RUSAGE_CHILDREN)
        return put_user_usage(task, args[1], process->children_ns, process->children_memory);
    return put_user_usage(task, args[1],
                          who == RUSAGE_SELF ? process_spent_ns(process) : task->thread.spent_ns,
                          usage_of_process(process));
}

long call_times(struct task *task, const uint64_t *args)
{
    const uint64_t tick_ns = NS_PER_SECOND / TICKS_A_SECOND;
    const uint64_t ticks[] = { process_spent_ns(task->process) / tick_ns, 0,
                               task->process->children_ns / tick_ns, 0 };

    task->system->clock_readings++;
    return args[0] && put_user(task, args[0], ticks, sizeof(ticks))
               ? -EFAULT
               : (long)(system_now_ns(task->system) / tick_ns);
}

/* The span is read only once: the time left may be written over it. */
static long sleep(struct task *task, uint64_t vaddr, uint64_t since_ns, uint64_t left_vaddr)
{
    uint64_t span_ns = 0;
    long err = task->until_ns ? 0 : get_user_time(task, &span_ns, vaddr, 1);

    if (err || task_timeout(task, span_ns - MIN(since_ns, span_ns)))
        return err;
    if (left_vaddr && signal_interrupts(task) &&
        put_user_time(task, left_vaddr, task->until_ns - system_now_ns(task->system), 1))
        return -EFAULT;
    return task_wait(task, NULL, "the end of a sleep");
}

long call_nanosleep(struct task *task, const uint64_t *args)
{
    return sleep(task, args[0], 0, args[1]);
}

long call_clock_nanosleep(struct task *task, const uint64_t *args)
{
    int clock = (int)args[0];
    uint64_t now_ns;

    if (clock_counts_work(clock))
        return clock == CLOCK_THREAD_CPUTIME_ID ? -EINVAL : -ENOSYS;
    if (clock_read(task->system, clock, &now_ns))
        return -EINVAL;
    if (clock >= CLOCK_MONOTONIC_RAW && clock <= CLOCK_MONOTONIC_COARSE)
        return -EOPNOTSUPP;
    return args[1] & TIMER_ABSTIME ? sleep(task, args[2], now_ns, 0)
                                   : sleep(task, args[2], 0, args[3]);
}
