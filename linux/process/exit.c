/* Ends threads and processes, and tells those who wait. The job ends with its first process. */
#include "linux/perf/perf.h"
#include "linux/process/process.h"
#include "linux/task/usage.h"

#define WNOHANG     0x1
#define WSTOPPED    0x2
#define WEXITED     0x4
#define WCONTINUED  0x8
#define WNOWAIT     0x01000000
#define __WNOTHREAD 0x20000000
#define __WALL      0x40000000
#define __WCLONE    0x80000000

enum {
    P_ALL,
    P_PID,
    P_PGID,
    P_PIDFD
};

void task_leave_memory(struct task *task)
{
    struct process *process = task->process;

    futex_release_robust(task);
    if (task->clear_tid_vaddr && !put_user(task, task->clear_tid_vaddr, NULL, sizeof(task->tid)))
        futex_wake_one(task, task->clear_tid_vaddr);
    task->clear_tid_vaddr = task->robust_list_vaddr = task->rseq_vaddr = 0;
    if (process->vfork_parent) {
        process->vfork_parent->vfork_child = NULL;
        thread_wake(&process->vfork_parent->thread);
        process->vfork_parent = NULL;
    }
}

static void end_task(struct task *task)
{
    struct system *system = task->system;
    struct process *process = task->process;
    struct task **pprev = &process->tasks;

    perf_exit(task);
    thread_end(&task->thread);
    task_leave_memory(task);
    fs_exit(task);
    if (task->vfork_child)
        task->vfork_child->vfork_parent = NULL;
    signal_discard(system, &task->pending, UINT64_MAX);
    while (*pprev != task)
        pprev = &(*pprev)->next;
    *pprev = task->next;
    process->ended_tasks_ns += task->thread.spent_ns;
    system->task_count--;
    heap_give(system->heap, task, sizeof(*task));
}

void task_end_others(struct task *task)
{
    struct process *process = task->process;

    while (process->tasks != task)
        end_task(process->tasks);
    while (task->next)
        end_task(task->next);
}

static void reap(struct process *process)
{
    struct process **pprev = &process->system->processes;

    while (*pprev != process)
        pprev = &(*pprev)->next;
    *pprev = process->next;
    heap_give(process->system->heap, process, sizeof(*process));
}

static void orphan_children(const struct process *process)
{
    for (struct process *child = process->system->processes, *next; child; child = next) {
        next = child->next;
        if (child->parent != process)
            continue;
        child->parent = NULL;
        if (!child->tasks)
            reap(child);
        else if (child->parent_death_signal)
            signal_send(child, NULL,
                        &(struct siginfo){ .signal = (int)child->parent_death_signal });
    }
}

/* Nothing is taken apart, so that the report can still read the task. */
static long stop(struct task *task, unsigned status)
{
    task->system->last_task = task;
    task->system->status = status;
    task->system->scheduler->stopped = true;
    return CALL_GONE;
}

long system_end(struct task *task, const char *limit)
{
    task->system->limit = limit;
    return stop(task, SIGKILL);
}

long process_end(struct task *task, unsigned status)
{
    struct system *system = task->system;
    struct process *process = task->process;

    task->thread.counts->ended_process = true;
    task->thread.counts->wait_status = status;
    if (process->pid == FIRST_PID)
        return stop(task, status);
    if (status == SIGABRT || (task->fault.signal && task->fault.signal == status))
        system_notice(system, NOTICE_child_faulted);
    task_end_others(task);
    end_task(task);
    fs_end_session(process);
    ptrace_detach_all(process);
    areas_leave(process);
    node_drop(system, process->program);
    process->areas = NULL;
    process->program = NULL;
    process->status = status;
    process->stopped = false;
    system->process_count--;
    timers_delete(process, true);
    signal_discard_all(process, UINT64_MAX);
    orphan_children(process);
    signal_parent(process);

    const struct sigaction *action =
        process->parent ? &process->parent->actions[SIGCHLD - 1] : NULL;

    if (!action || (process->exit_signal == SIGCHLD &&
                    (action->handler == SIG_IGN || action->flags & SA_NOCLDWAIT)))
        reap(process);
    return CALL_GONE;
}

SYSCALL(exit_group, uint64_t code)
{
    return process_end(task, FIELD_PREP(STATUS_CODE, code));
}

SYSCALL(exit, uint64_t code)
{
    struct process *process = task->process;

    if (process->tasks == task && !task->next)
        return sys_exit_group(task, code);
    end_task(task);
    signal_reassign(process, UINT64_MAX);
    return CALL_GONE;
}

static bool has_status_for(const struct process *child, unsigned options)
{
    if (!child->has_status)
        return false;
    if (!child->tasks)
        return options & WEXITED;
    return options & (child->stopped ? WSTOPPED : WCONTINUED);
}

/* Whether a wait with these arguments is for this child. */
static bool is_awaited(const struct process *child, unsigned type, int id, unsigned options)
{
    bool is_clone = child->exit_signal != SIGCHLD, wants_clone = options & __WCLONE;

    if (type == P_PID && child->pid != id)
        return false;
    if (type == P_PGID && child->group != (id ? id : child->parent->group))
        return false;
    return options & __WALL || is_clone == wants_clone;
}

/* Returns 0 with `*found` set or, after WNOHANG, NULL; or what the call is to return. */
static long find_changed_child(struct task *task, unsigned type, int id, unsigned options,
                               struct process **found)
{
    struct process *parent = task->process;
    bool has_child = false;

    for (struct process *child = task->system->processes; child; child = child->next) {
        if (child->parent != parent || !is_awaited(child, type, id, options))
            continue;
        has_child = true;
        if (has_status_for(child, options)) {
            *found = child;
            return 0;
        }
    }
    *found = NULL;
    if (!has_child)
        return -ECHILD;
    return options & WNOHANG ? 0 : task_wait(task, &parent->child_changed, "a child process");
}

static long collect_status(struct task *task, struct process *child, unsigned options,
                           uint64_t usage_vaddr)
{
    uint64_t spent_ns = process_spent_ns(child) + child->children_ns;
    struct memory_use memory = usage_of_process(child);

    usage_add(&memory, child->children_memory);
    child->has_status = options & WNOWAIT;
    if (!child->tasks && !child->has_status) {
        task->process->children_ns += spent_ns;
        usage_add(&task->process->children_memory, memory);
        reap(child);
    }
    return usage_vaddr ? put_user_usage(task, usage_vaddr, spent_ns, memory) : 0;
}

SYSCALL(wait4, int pid, uint64_t status_vaddr, uint32_t options, uint64_t usage_vaddr)
{
    unsigned type = P_PGID;
    struct process *child;

    if (options & ~(WNOHANG | WSTOPPED | WCONTINUED | __WNOTHREAD | __WALL | __WCLONE))
        return -EINVAL;
    if (pid == INT32_MIN)
        return -ESRCH;
    if (pid > 0 && ptrace_take_stop(task->process, pid)) {
        const unsigned stopped = FIELD_PREP(STATUS_CODE, SIGSTOP) | STATUS_SIGNAL;

        if (status_vaddr && put_user(task, status_vaddr, &stopped, sizeof(stopped)))
            return -EFAULT;
        return pid;
    }
    if (pid == -1)
        type = P_ALL;
    else if (pid > 0)
        type = P_PID;

    long err = find_changed_child(task, type, MAX(pid, -pid), options | WEXITED, &child);

    if (!child)
        return err;

    /* Taking its status may free the child. */
    unsigned status = child->status;
    int child_pid = child->pid;

    if (collect_status(task, child, options, usage_vaddr))
        return -EFAULT;
    if (status_vaddr && put_user(task, status_vaddr, &status, sizeof(status)))
        return -EFAULT;
    return child_pid;
}

SYSCALL(waitid, uint32_t type, int id, uint64_t info_vaddr, uint32_t options, uint64_t usage_vaddr)
{
    const unsigned kinds = WEXITED | WSTOPPED | WCONTINUED;
    struct siginfo info = { 0 };
    struct process *child;

    if (type == P_PIDFD)
        return -ENOSYS;
    if (type > P_PIDFD || (type != P_ALL && id < (type == P_PID)) || !(options & kinds) ||
        options & ~(kinds | WNOHANG | WNOWAIT | __WNOTHREAD | __WALL | __WCLONE))
        return -EINVAL;

    long err = find_changed_child(task, type, id, options, &child);

    if (child) {
        info = signal_describe_child(child);
        err = collect_status(task, child, options, usage_vaddr);
    }
    if (err || !info_vaddr)
        return err;
    return put_user(task, info_vaddr, &info, offsetof(struct siginfo, user_ticks));
}
