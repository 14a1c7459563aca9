/* Timers that send signals: POSIX's, and the three of setitimer(), which have negative IDs. */
#include "linux/process/process.h"

#define TIMERS_MAX    4096
#define TIMER_ABSTIME 1

/* A timer rings no more often than this, so that a program gets on between its signals. */
#define INTERVAL_MIN_NS 100000

/* How often a timer on a clock that counts work is looked at, once that is nearly due. */
#define WORK_POLL_NS 1000000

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
    struct signal_info info = timer->info;

    if (!info.signal || (timer->tid && !task))
        return;
    if (info.code == SI_TIMER) {
        struct signal_info *queued =
            signal_find_timer(task ? &task->pending : &process->pending, timer->id);

        overruns += queued ? queued->overruns + UINT64_C(1) : 0;
        (queued ? queued : &info)->overruns = timer->overruns = (int32_t)MIN(overruns, INT32_MAX);
        if (queued)
            return;
    }
    if (!task && clock_counts_work(timer->clock))
        signal_send_to_running(process, &info);
    else
        signal_send(process, task, &info);
}

static void ring(struct timer *alarm)
{
    struct signal_timer *timer = CONTAINER_OF(alarm, struct signal_timer, timer);
    uint64_t now_ns = now_of(timer);

    if (now_ns < timer->due_ns) {
        schedule(timer, WORK_POLL_NS);
        return;
    }

    uint64_t overruns = timer->interval_ns ? (now_ns - timer->due_ns) / timer->interval_ns : 0;

    timer->due_ns = timer->interval_ns ? timer->due_ns + (overruns + 1) * timer->interval_ns : 0;
    schedule(timer, INTERVAL_MIN_NS);
    send(timer, overruns);
}

static struct signal_timer **find(struct process *process, int id)
{
    struct signal_timer **link = &process->timers;

    while (*link && (*link)->id != id)
        link = &(*link)->next;
    return link;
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

static void delete_timer(struct signal_timer **link)
{
    struct signal_timer *timer = *link;
    struct system *system = timer->process->system;

    *link = timer->next;
    timer_set(system->scheduler, &timer->timer, NEVER);
    heap_give(system->heap, timer, sizeof(*timer));
}

void timers_delete(struct process *process, bool all)
{
    for (struct signal_timer **link = &process->timers; *link;)
        if (all || (*link)->id >= 0)
            delete_timer(link);
        else
            link = &(*link)->next;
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
    return put_user_time(task, vaddr, timer->interval_ns, unit_ns)
               ? -EFAULT
               : put_user_time(task, vaddr + 2 * sizeof(uint64_t), left_of(timer, unit_ns),
                               unit_ns);
}

static void start(struct signal_timer *timer, uint64_t value_ns, uint64_t interval_ns,
                  bool absolute)
{
    timer->due_ns = value_ns && !absolute ? now_of(timer) + value_ns : value_ns;
    timer->interval_ns = value_ns ? interval_ns : 0;
    timer->overruns = 0;
    schedule(timer, 0);
}

static long set(struct task *task, struct signal_timer *timer, const uint64_t *vaddrs,
                uint64_t unit_ns, bool absolute)
{
    uint64_t interval_ns = 0, value_ns = 0;
    long err = 0;

    if (vaddrs[0] &&
        ((err = get_user_time(task, &interval_ns, vaddrs[0], unit_ns)) ||
         (err = get_user_time(task, &value_ns, vaddrs[0] + 2 * sizeof(uint64_t), unit_ns))))
        return err;
    if (vaddrs[1])
        err = put_setting(task, timer, vaddrs[1], unit_ns);
    start(timer, value_ns, interval_ns, absolute);
    return err;
}

/* NULL when out of memory. */
static struct signal_timer *interval_timer(struct task *task, unsigned which)
{
    static const int signals[] = { SIGALRM, SIGVTALRM, SIGPROF };
    struct signal_timer *timer = *find(task->process, ~(int)which);

    return timer
               ? timer
               : add(task->process,
                     (struct signal_timer){
                         .id = ~(int)which,
                         .clock = clock_pin(task, which == ITIMER_REAL ? CLOCK_MONOTONIC
                                                                       : CLOCK_PROCESS_CPUTIME_ID),
                         .info = { signals[which], .code = SI_KERNEL },
                     });
}

long call_setitimer(struct task *task, const uint64_t *args)
{
    if ((unsigned)args[0] > ITIMER_PROF)
        return -EINVAL;

    struct signal_timer *timer = interval_timer(task, args[0]);

    return timer ? set(task, timer, args + 1, NS_PER_US, false) : -ENOMEM;
}

long call_getitimer(struct task *task, const uint64_t *args)
{
    if ((unsigned)args[0] > ITIMER_PROF)
        return -EINVAL;

    const struct signal_timer *timer = interval_timer(task, args[0]);

    return timer ? put_setting(task, timer, args[1], NS_PER_US) : -ENOMEM;
}

long call_alarm(struct task *task, const uint64_t *args)
{
    struct signal_timer *timer = interval_timer(task, ITIMER_REAL);

    if (!timer)
        return system_end(task, "out of memory");

    uint64_t left_ns = left_of(timer, NS_PER_SECOND);

    start(timer, (uint32_t)args[0] * (uint64_t)NS_PER_SECOND, 0, false);
    return (long)((left_ns + NS_PER_SECOND / 2) / NS_PER_SECOND);
}

long call_timer_create(struct task *task, const uint64_t *args)
{
    struct process *process = task->process;
    int id = process->next_timer_id, clock = clock_pin(task, (int)args[0]);
    struct {
        uint64_t value;
        int32_t signal, how, tid;
    } event = { id, SIGALRM, SIGEV_SIGNAL, 0 };
    size_t count = 0;
    uint64_t now_ns;

    if (args[1] && get_user(task, &event, args[1], sizeof(event)))
        return -EFAULT;

    const struct task *receiver = task_find(task->system, event.tid);

    if (clock_read(task->system, clock, &now_ns) ||
        (event.how == SIGEV_THREAD_ID ? !receiver || receiver->process != process
                                      : (unsigned)event.how > SIGEV_THREAD) ||
        (event.how != SIGEV_NONE && (event.signal < 1 || event.signal > SIGNAL_COUNT)))
        return -EINVAL;
    if (put_user(task, args[2], &id, sizeof(id)))
        return -EFAULT;
    for (const struct signal_timer *timer = process->timers; timer; timer = timer->next)
        count++;
    if (count >= TIMERS_MAX || id == INT32_MAX)
        return -EAGAIN;
    process->next_timer_id++;
    return add(process,
               (struct signal_timer){
                   .id = id,
                   .clock = clock,
                   .tid = event.how == SIGEV_THREAD_ID ? event.tid : 0,
                   .info = { event.how == SIGEV_NONE ? 0 : event.signal, .code = SI_TIMER,
                             .timer = id, .value = event.value },
               })
               ? 0
               : -EAGAIN;
}

static struct signal_timer *posix_timer(struct task *task, uint64_t id)
{
    return (int)id < 0 ? NULL : *find(task->process, (int)id);
}

long call_timer_settime(struct task *task, const uint64_t *args)
{
    struct signal_timer *timer = posix_timer(task, args[0]);

    return timer && args[2] ? set(task, timer, args + 2, 1, args[1] & TIMER_ABSTIME) : -EINVAL;
}

long call_timer_gettime(struct task *task, const uint64_t *args)
{
    const struct signal_timer *timer = posix_timer(task, args[0]);

    return timer ? put_setting(task, timer, args[1], 1) : -EINVAL;
}

long call_timer_getoverrun(struct task *task, const uint64_t *args)
{
    const struct signal_timer *timer = posix_timer(task, args[0]);

    return timer ? timer->overruns : -EINVAL;
}

long call_timer_delete(struct task *task, const uint64_t *args)
{
    if (!posix_timer(task, args[0]))
        return -EINVAL;
    delete_timer(find(task->process, (int)args[0]));
    return 0;
}
