/* Sends signals, and keeps them until a task takes them. linux/process/deliver.c acts on them. */
#include "linux/task/task.h"

#define IGNORED_BY_DEFAULT                                                                         \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))
#define FROM_FAULTS                                                                                \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) |         \
     SIGNAL_BIT(SIGFPE))

struct queued_signal {
    struct queued_signal *next;
    struct siginfo info;
};

bool signal_is_ignored(const struct process *process, unsigned signal)
{
    uint64_t handler = process->actions[signal - 1].handler;

    return handler == SIG_IGN || (handler == SIG_DFL && IGNORED_BY_DEFAULT & SIGNAL_BIT(signal));
}

uint64_t signal_pending(const struct task *task)
{
    return task->pending.set | task->process->pending.set;
}

bool signal_interrupts(const struct task *task)
{
    return task->signalled && signal_pending(task) & ~task->blocked;
}

static void remove_signal(struct system *system, struct queued_signal **pprev)
{
    struct queued_signal *queued = *pprev;

    *pprev = queued->next;
    system->queued_signals--;
    heap_give(system->heap, queued, sizeof(*queued));
}

void signal_discard(struct system *system, struct sigpending *pending, uint64_t set)
{
    pending->set &= ~set;
    for (struct queued_signal **pprev = &pending->first; *pprev;)
        if (set & SIGNAL_BIT((*pprev)->info.signal))
            remove_signal(system, pprev);
        else
            pprev = &(*pprev)->next;
}

void signal_discard_all(struct process *process, uint64_t set)
{
    signal_discard(process->system, &process->pending, set);
    for (struct task *task = process->tasks; task; task = task->next)
        signal_discard(process->system, &task->pending, set);
}

struct siginfo *signal_find_timer(const struct sigpending *pending, int timer)
{
    for (struct queued_signal *queued = pending->first; queued; queued = queued->next)
        if (queued->info.code == SI_TIMER && queued->info.timer == timer)
            return &queued->info;
    return NULL;
}

static struct queued_signal **find(struct queued_signal **pprev, unsigned signal)
{
    while (*pprev && (*pprev)->info.signal != (int)signal)
        pprev = &(*pprev)->next;
    return pprev;
}

unsigned signal_take(struct task *task, uint64_t set, struct siginfo *info)
{
    struct sigpending *pending = task->pending.set & set ? &task->pending : &task->process->pending;

    set &= pending->set;
    if (!set)
        return 0;

    unsigned signal = __builtin_ctzll(set & FROM_FAULTS ? set & FROM_FAULTS : set) + 1;
    struct queued_signal **pprev = find(&pending->first, signal);

    *info = *pprev ? (*pprev)->info : (struct siginfo){ .signal = (int)signal };
    if (*pprev)
        remove_signal(task->system, pprev);
    if (!*find(pprev, signal))
        pending->set &= ~SIGNAL_BIT(signal);
    return signal;
}

static void wake_for_signal(struct task *task)
{
    task->signalled = task->thread.attention = true;
    thread_wake(&task->thread);
}

void signal_reassign(struct process *process, uint64_t set)
{
    set &= process->pending.set;
    for (struct task *task = process->tasks; set && task; task = task->next) {
        if (set & ~task->blocked)
            wake_for_signal(task);
        set &= task->blocked;
    }
}

void signal_block(struct task *task, uint64_t set)
{
    uint64_t newly = set & ~task->blocked;

    task->blocked = set & ~SIGNALS_UNBLOCKABLE;
    if (task->signalled)
        signal_reassign(task->process, newly);
    if (signal_pending(task) & ~task->blocked)
        task->signalled = true;
}

long signal_mask_during_call(struct task *task, uint64_t vaddr, uint64_t size_bytes)
{
    uint64_t set;

    if (!vaddr || task->restores_blocked)
        return 0;
    if (size_bytes != sizeof(set))
        return -EINVAL;
    if (get_user(task, &set, vaddr, sizeof(set)))
        return -EFAULT;
    task->blocked_after_call = task->blocked;
    task->restores_blocked = true;
    signal_block(task, set);
    return 0;
}

static long enqueue(struct process *process, struct sigpending *pending, const struct siginfo *info)
{
    struct system *system = process->system;
    struct queued_signal *queued = NULL;

    if (info->signal < SIGRTMIN && pending->set & SIGNAL_BIT(info->signal))
        return 0;
    if (info->signal < SIGRTMIN || info->code == SI_TIMER ||
        system->queued_signals < process->limits[RLIMIT_SIGPENDING].soft)
        queued = heap_take(system->heap, sizeof(*queued));
    if (!queued && info->signal >= SIGRTMIN && info->code != SI_USER)
        return -EAGAIN;
    pending->set |= SIGNAL_BIT(info->signal);
    if (queued) {
        *queued = (struct queued_signal){ NULL, *info };
        *find(&pending->first, 0) = queued;
        system->queued_signals++;
    }
    return 0;
}

/* NOLINTBEGIN(misc-no-recursion): a child that is continued tells its parent by SIGCHLD */

/* A signal for the process goes to `preferred`, unless that is NULL or blocks it. */
static long send(struct process *process, struct task *task, struct task *preferred,
                 const struct siginfo *info)
{
    struct system *system = process->system;
    uint64_t bit = SIGNAL_BIT(info->signal);
    const struct task *receiver = task ? task : process->tasks;

    if (!receiver)
        return 0;
    if (bit & SIGNALS_THAT_STOP)
        signal_discard_all(process, SIGNAL_BIT(SIGCONT));
    if (info->signal == SIGCONT)
        signal_discard_all(process, SIGNALS_THAT_STOP);
    if (info->signal == SIGCONT && process->stopped) {
        process->stopped = false;
        process->status = STATUS_CONTINUED;
        thread_wake_all(&process->continued);
        signal_parent(process);
    }
    if (signal_is_ignored(process, info->signal) && !(receiver->blocked & bit))
        return 0;

    long err = enqueue(process, task ? &task->pending : &process->pending, info);

    if (preferred && !(preferred->blocked & bit))
        wake_for_signal(preferred);
    else if (!task)
        signal_reassign(process, bit);
    for (struct signal_listener *listener = system->signal_listeners; listener;
         listener = listener->next)
        listener->notify(system, listener, info->signal);
    thread_wake_all(&system->polling);
    return err;
}

long signal_send(struct process *process, struct task *task, const struct siginfo *info)
{
    return send(process, task, task, info);
}

long signal_send_to_running(struct process *process, const struct siginfo *info)
{
    struct thread *thread = process->system->scheduler->current;
    struct task *running = thread ? CONTAINER_OF(thread, struct task, thread) : NULL;

    return send(process, NULL, running && running->process == process ? running : NULL, info);
}

struct siginfo signal_describe_child(const struct process *process)
{
    unsigned signal = FIELD_GET(STATUS_SIGNAL, process->status);
    struct siginfo info = {
        .signal = SIGCHLD,
        .code = CLD_EXITED,
        .pid = process->pid,
        .uid = USER_ID,
        .value = FIELD_GET(STATUS_CODE, process->status),
        .user_ticks = process_spent_ns(process) / NS_PER_TICK,
    };

    if (process->status == STATUS_CONTINUED) {
        info.code = CLD_CONTINUED;
        info.value = SIGCONT;
    } else if (signal == STATUS_SIGNAL) {
        info.code = CLD_STOPPED; /* the signal that stopped it is where an exit code would be */
    } else if (signal) {
        info.code = CLD_KILLED;
        info.value = signal;
    }
    return info;
}

void signal_parent(struct process *process)
{
    struct process *parent = process->parent;
    struct siginfo info = signal_describe_child(process);

    process->has_status = true;
    if (!parent)
        return;
    thread_wake_all(&parent->child_changed);
    if (!process->tasks)
        info.signal = (int)process->exit_signal;
    else if (parent->actions[SIGCHLD - 1].flags & SA_NOCLDSTOP)
        return;
    if (info.signal && parent->actions[info.signal - 1].handler != SIG_IGN)
        signal_send(parent, NULL, &info);
}

/* NOLINTEND(misc-no-recursion) */

void signal_raise(struct task *task, unsigned signal)
{
    signal_send(task->process, task,
                &(struct siginfo){ (int)signal, .pid = task->process->pid, .uid = USER_ID });
}

void signal_send_from_kernel(struct system *system, int target, unsigned signal)
{
    const struct siginfo info = { .signal = (int)signal, .code = SI_KERNEL };

    for (struct process *process = system->processes; process; process = process->next)
        if (process->tasks && (process->pid == target || -process->group == target))
            signal_send(process, NULL, &info);
}
