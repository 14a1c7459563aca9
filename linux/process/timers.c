/* Timers that send signals: POSIX's, and the three of setitimer(), which have negative IDs. */
#include "linux/process/process.h"

#define TIMERS_MAX 4096

/* A timer rings no more often than this, so that a program gets on between its signals. */
#define INTERVAL_MIN_NS 100000

/* How often a timer on a CPU-time clock is looked at, once that is nearly due. */
#define CPU_CLOCK_POLL_NS 1000000

enum {
    ITIMER_REAL,
    ITIMER_VIRTUAL,
    ITIMER_PROF
};

enum {
    SIGEV_SIGNAL,
    SIGEV_NONE,
    SIGEV_THREAD,
    SIGEV_THREAD_ID = 4
};

static uint64_t now_of(const struct signal_timer *timer)
{
    uint64_t now_ns;

    clock_read(timer->process->system, timer->clock, &now_ns);
    return now_ns;
}

/* No clock runs faster than the scheduler's, so this is never late by more than `least_ns`. */
static void schedule(struct signal_timer *timer, uint64_t least_ns)
{
    struct scheduler *scheduler = timer->process->system->scheduler;
    uint64_t left_ns = timer->due_ns - MIN(now_of(timer), timer->due_ns);

    timer_set(scheduler, &timer->timer,
              timer->due_ns ? scheduler->now_ns + MAX(left_ns, least_ns) : NEVER);
}

static void send(struct signal_timer *timer, uint64_t overruns)
{
    struct process *process = timer->process;
    struct task *task = timer->tid ? task_find(process->system, timer->tid) : NULL;
    struct siginfo info = timer->info;

    if (!info.signal || (timer->tid && !task))
        return;
    if (info.code == SI_TIMER) {
        struct siginfo *queued =
            signal_find_timer(task ? &task->pending : &process->pending, timer->id);

        /* A timer has one signal pending at most, which counts the expiries that follow it. */
        if (queued)
            overruns += queued->overruns + UINT64_C(1);
        timer->overruns = info.overruns = (int32_t)MIN(overruns, INT32_MAX);
        if (queued) {
            queued->overruns = timer->overruns;
            return;
        }
    }
    if (!task && clock_is_cpu_time(timer->clock))
        signal_send_to_running(process, &info);
    else
        signal_send(process, task, &info);
}

static void ring(struct timer *alarm)
{
    struct signal_timer *timer = CONTAINER_OF(alarm, struct signal_timer, timer);
    uint64_t now_ns = now_of(timer);

    if (now_ns < timer->due_ns) {
        schedule(timer, CPU_CLOCK_POLL_NS);
        return;
    }

    uint64_t overruns = timer->interval_ns ? (now_ns - timer->due_ns) / timer->interval_ns : 0;

    timer->due_ns = timer->interval_ns ? timer->due_ns + (overruns + 1) * timer->interval_ns : 0;
    schedule(timer, INTERVAL_MIN_NS);
    send(timer, overruns);
}

static struct signal_timer **find(struct process *process, int id)
{
    struct signal_timer **pprev = &process->timers;

    while (*pprev && (*pprev)->id != id)
        pprev = &(*pprev)->next;
    return pprev;
}

static struct signal_timer *add(struct process *process, struct signal_timer model)
{
    struct signal_timer *timer = heap_take(process->system->heap, sizeof(*timer));

    if (timer) {
        *timer = model;
        timer->timer.ring = ring;
        timer->process = process;
        timer->next = process->timers;
        process->timers = timer;
    }
    return timer;
}

static void delete_timer(struct signal_timer **pprev)
{
    struct signal_timer *timer = *pprev;
    struct system *system = timer->process->system;

    *pprev = timer->next;
    timer_set(system->scheduler, &timer->timer, NEVER);
    heap_give(system->heap, timer, sizeof(*timer));
}

void timers_delete(struct process *process, bool all)
{
    for (struct signal_timer **pprev = &process->timers; *pprev;)
        if (all || (*pprev)->id >= 0)
            delete_timer(pprev);
        else
            pprev = &(*pprev)->next;
}

static uint64_t left_of(const struct signal_timer *timer, uint64_t unit_ns)
{
    uint64_t left_ns = timer->due_ns - MIN(now_of(timer), timer->due_ns);

    return timer->due_ns ? MAX(left_ns, unit_ns) : 0;
}

/* An itimerval or an itimerspec: the interval, and then the time left. */
static long put_setting(struct task *task, const struct signal_timer *timer, uint64_t vaddr,
                        uint64_t unit_ns)
{
    const struct timer_setting setting = { timer->interval_ns, left_of(timer, unit_ns) };

    return put_user_itimer(task, vaddr, setting, unit_ns);
}

static void start(struct signal_timer *timer, uint64_t value_ns, uint64_t interval_ns,
                  bool absolute)
{
    timer->due_ns = value_ns && !absolute ? now_of(timer) + value_ns : value_ns;
    timer->interval_ns = value_ns ? interval_ns : 0;
    timer->overruns = 0;
    schedule(timer, 0);
}

static long set(struct task *task, struct signal_timer *timer, uint64_t new_vaddr,
                uint64_t old_vaddr, uint64_t unit_ns, bool absolute)
{
    struct timer_setting setting = { 0 };
    long err = new_vaddr ? get_user_itimer(task, &setting, new_vaddr, unit_ns) : 0;

    if (err)
        return err;
    if (old_vaddr)
        err = put_setting(task, timer, old_vaddr, unit_ns);
    start(timer, setting.value_ns, setting.interval_ns, absolute);
    return err;
}

/* Makes the timer at its first use. NULL when out of memory. */
static struct signal_timer *interval_timer(struct task *task, unsigned which)
{
    static const int signals[] = { SIGALRM, SIGVTALRM, SIGPROF };
    int id = ~(int)which, clock = which == ITIMER_REAL ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID;
    struct signal_timer *timer = *find(task->process, id);

    if (timer)
        return timer;

    const struct signal_timer model = {
        .id = id,
        .clock = clock_resolve(task, clock),
        .info = { signals[which], .code = SI_KERNEL },
    };

    return add(task->process, model);
}

SYSCALL(setitimer, uint32_t which, uint64_t new_vaddr, uint64_t old_vaddr)
{
    if (which > ITIMER_PROF)
        return -EINVAL;

    struct signal_timer *timer = interval_timer(task, which);

    return timer ? set(task, timer, new_vaddr, old_vaddr, NS_PER_US, false) : -ENOMEM;
}

SYSCALL(getitimer, uint32_t which, uint64_t value_vaddr)
{
    if (which > ITIMER_PROF)
        return -EINVAL;

    const struct signal_timer *timer = interval_timer(task, which);

    return timer ? put_setting(task, timer, value_vaddr, NS_PER_US) : -ENOMEM;
}

SYSCALL(alarm, uint32_t seconds)
{
    struct signal_timer *timer = interval_timer(task, ITIMER_REAL);

    if (!timer)
        return system_end(task, STOP_OUT_OF_MEMORY);

    uint64_t left_ns = left_of(timer, NS_PER_SECOND);

    start(timer, seconds * (uint64_t)NS_PER_SECOND, 0, false);
    return (long)((left_ns + NS_PER_SECOND / 2) / NS_PER_SECOND);
}

/* The start of one. The rest is for the C library. */
struct sigevent {
    uint64_t sigev_value;
    int32_t sigev_signo, sigev_notify, sigev_tid;
};

static bool is_valid_event(const struct task *task, const struct sigevent *event)
{
    if (event->sigev_notify == SIGEV_NONE)
        return true;
    if (event->sigev_signo < 1 || event->sigev_signo > NSIG)
        return false;
    if (event->sigev_notify != SIGEV_THREAD_ID)
        return event->sigev_notify == SIGEV_SIGNAL || event->sigev_notify == SIGEV_THREAD;

    const struct task *receiver = task_find(task->system, event->sigev_tid);

    return receiver && receiver->process == task->process;
}

SYSCALL(timer_create, int clock, uint64_t event_vaddr, uint64_t id_vaddr)
{
    struct process *process = task->process;
    int id = process->next_timer_id;
    struct sigevent event = { id, SIGALRM, SIGEV_SIGNAL, 0 };
    size_t count = 0;
    uint64_t now_ns;

    clock = clock_resolve(task, clock);
    if (event_vaddr && get_user(task, &event, event_vaddr, sizeof(event)))
        return -EFAULT;
    if (clock_read(task->system, clock, &now_ns) || !is_valid_event(task, &event))
        return -EINVAL;
    if (put_user(task, id_vaddr, &id, sizeof(id)))
        return -EFAULT;
    for (const struct signal_timer *timer = process->timers; timer; timer = timer->next)
        count++;
    if (count >= TIMERS_MAX || id == INT32_MAX)
        return -EAGAIN;
    process->next_timer_id++;

    int signal = event.sigev_notify == SIGEV_NONE ? 0 : event.sigev_signo;
    const struct signal_timer model = {
        .id = id,
        .clock = clock,
        .tid = event.sigev_notify == SIGEV_THREAD_ID ? event.sigev_tid : 0,
        .info = { signal, .code = SI_TIMER, .timer = id, .value = event.sigev_value },
    };

    return add(process, model) ? 0 : -EAGAIN;
}

static struct signal_timer *posix_timer(struct task *task, int id)
{
    return id < 0 ? NULL : *find(task->process, id);
}

SYSCALL(timer_settime, int id, uint32_t flags, uint64_t new_vaddr, uint64_t old_vaddr)
{
    struct signal_timer *timer = posix_timer(task, id);

    if (!timer || !new_vaddr)
        return -EINVAL;
    return set(task, timer, new_vaddr, old_vaddr, 1, flags & TIMER_ABSTIME);
}

SYSCALL(timer_gettime, int id, uint64_t value_vaddr)
{
    const struct signal_timer *timer = posix_timer(task, id);

    return timer ? put_setting(task, timer, value_vaddr, 1) : -EINVAL;
}

SYSCALL(timer_getoverrun, int id)
{
    const struct signal_timer *timer = posix_timer(task, id);

    return timer ? timer->overruns : -EINVAL;
}

SYSCALL(timer_delete, int id)
{
    if (!posix_timer(task, id))
        return -EINVAL;
    delete_timer(find(task->process, id));
    return 0;
}
