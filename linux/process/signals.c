/* The calls that set signals up, send them and wait for them. */
#include "linux/process/process.h"

#define SA_KNOWN                                                                                   \
    (SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_RESTORER | SA_ONSTACK | SA_RESTART |            \
     SA_NODEFER | SA_RESETHAND)

enum {
    SIG_BLOCK,
    SIG_UNBLOCK,
    SIG_SETMASK
};

void signal_reset_handlers(struct process *process)
{
    for (size_t i = 0; i < NSIG; i++) {
        bool is_ignored = process->actions[i].handler == SIG_IGN;

        process->actions[i] = (struct sigaction){ .handler = is_ignored ? SIG_IGN : SIG_DFL };
    }
}

SYSCALL(rt_sigaction, uint32_t signal, uint64_t new_vaddr, uint64_t old_vaddr, uint64_t set_bytes)
{
    struct process *process = task->process;

    if (set_bytes != sizeof(uint64_t) || !signal || signal > NSIG ||
        (new_vaddr && SIGNAL_BIT(signal) & SIGNALS_UNBLOCKABLE))
        return -EINVAL;

    struct sigaction before = process->actions[signal - 1], after;

    if (new_vaddr) {
        if (get_user(task, &after, new_vaddr, sizeof(after)))
            return -EFAULT;
        after.flags &= SA_KNOWN;
        after.mask &= ~SIGNALS_UNBLOCKABLE;
        process->actions[signal - 1] = after;
        if (signal_is_ignored(process, signal))
            signal_discard_all(process, SIGNAL_BIT(signal));
    }
    return old_vaddr ? put_user(task, old_vaddr, &before, sizeof(before)) : 0;
}

SYSCALL(rt_sigprocmask, uint32_t how, uint64_t set_vaddr, uint64_t old_vaddr, uint64_t set_bytes)
{
    uint64_t before = task->blocked, set;

    if (set_bytes != sizeof(set))
        return -EINVAL;
    if (set_vaddr) {
        if (get_user(task, &set, set_vaddr, sizeof(set)))
            return -EFAULT;
        if (how > SIG_SETMASK)
            return -EINVAL;
        if (how == SIG_BLOCK)
            set |= before;
        else if (how == SIG_UNBLOCK)
            set = before & ~set;
        signal_block(task, set);
    }
    return old_vaddr ? put_user(task, old_vaddr, &before, sizeof(before)) : 0;
}

SYSCALL(rt_sigpending, uint64_t set_vaddr, uint64_t set_bytes)
{
    uint64_t set = signal_pending(task) & task->blocked;

    return set_bytes > sizeof(set) ? -EINVAL : put_user(task, set_vaddr, &set, set_bytes);
}

SYSCALL(sigaltstack, uint64_t new_vaddr, uint64_t old_vaddr)
{
    uint64_t rsp = task->thread.registers->rsp;
    struct sigaltstack before = altstack_get(task, rsp), after;
    long err = new_vaddr ? get_user(task, &after, new_vaddr, sizeof(after)) : 0;

    if (new_vaddr && !err)
        err = altstack_set(task, &after, rsp);
    return old_vaddr && !err ? put_user(task, old_vaddr, &before, sizeof(before)) : err;
}

SYSCALL(pause)
{
    return task_wait(task, NULL, "a signal");
}

SYSCALL(rt_sigsuspend, uint64_t mask_vaddr, uint64_t set_bytes)
{
    long err = mask_vaddr ? signal_mask_during_call(task, mask_vaddr, set_bytes) : -EFAULT;

    return err ? err : sys_pause(task);
}

SYSCALL(rt_sigtimedwait, uint64_t set_vaddr, uint64_t info_vaddr, uint64_t timeout_vaddr,
        uint64_t set_bytes)
{
    uint64_t set, span_ns = NEVER;
    struct siginfo info;

    if (set_bytes != sizeof(set))
        return -EINVAL;

    long err = get_user(task, &set, set_vaddr, sizeof(set));

    if (!err && timeout_vaddr)
        err = get_user_time(task, &span_ns, timeout_vaddr, 1);
    if (err)
        return err;

    unsigned signal = signal_take(task, set & ~SIGNALS_UNBLOCKABLE, &info);

    if (!signal && task_arm_timeout(task, span_ns))
        return -EAGAIN;
    if (!signal)
        return task_wait(task, &task->system->polling, "a signal");
    if (info_vaddr && (put_user(task, info_vaddr, NULL, SI_MAX_SIZE) ||
                       put_user(task, info_vaddr, &info, sizeof(info))))
        return -EFAULT;
    return signal;
}

static struct siginfo info_from(const struct task *sender, int signal, int code)
{
    return (struct siginfo){ signal, .code = code, .pid = sender->process->pid, .uid = USER_ID };
}

static long send(struct process *process, struct task *task, struct siginfo info)
{
    if (!process)
        return -ESRCH;
    if ((unsigned)info.signal > NSIG)
        return -EINVAL;
    return info.signal ? signal_send(process, task, &info) : 0;
}

/* The ID of any of its threads will do. */
static struct process *find_receiver(const struct system *system, int pid)
{
    const struct task *task = task_find(system, pid);

    return task ? task->process : process_find(system, pid);
}

SYSCALL(kill, int pid, int signal)
{
    struct siginfo info = info_from(task, signal, SI_USER);
    long group = pid ? -(long)pid : task->process->group, result = -ESRCH;

    if (pid > 0)
        return send(find_receiver(task->system, pid), NULL, info);
    for (struct process *process = task->system->processes; process; process = process->next) {
        bool is_meant = pid == -1 ? process != task->process : process->group == group;

        if (is_meant)
            result = send(process, NULL, info);
    }
    return result;
}

/* `pid` is 0 for any process. */
static long send_to_task(struct task *sender, int pid, int tid, struct siginfo info)
{
    struct task *task = task_find(sender->system, tid);

    if (tid <= 0)
        return -EINVAL;
    if (!task && (!pid || pid == tid) && process_find(sender->system, tid))
        return (unsigned)info.signal > NSIG ? -EINVAL : 0; /* a leader that has ended */
    return send(task && (!pid || task->process->pid == pid) ? task->process : NULL, task, info);
}

SYSCALL(tkill, int tid, int signal)
{
    return send_to_task(task, 0, tid, info_from(task, signal, SI_TKILL));
}

SYSCALL(tgkill, int pid, int tid, int signal)
{
    return pid <= 0 ? -EINVAL : send_to_task(task, pid, tid, info_from(task, signal, SI_TKILL));
}

/* Only to itself may a task pass for the kernel or for kill(). */
static long get_info(struct task *task, struct siginfo *info, int receiver, int signal,
                     uint64_t vaddr)
{
    if (get_user(task, info, vaddr, sizeof(*info)))
        return -EFAULT;
    info->signal = signal;
    return (info->code >= 0 || info->code == SI_TKILL) && receiver != task->tid ? -EPERM : 0;
}

SYSCALL(rt_sigqueueinfo, int pid, int signal, uint64_t info_vaddr)
{
    struct siginfo info;
    long err = get_info(task, &info, pid, signal, info_vaddr);

    return err ? err : send(find_receiver(task->system, pid), NULL, info);
}

SYSCALL(rt_tgsigqueueinfo, int pid, int tid, int signal, uint64_t info_vaddr)
{
    struct siginfo info;
    long err = pid <= 0 ? -EINVAL : get_info(task, &info, tid, signal, info_vaddr);

    return err ? err : send_to_task(task, pid, tid, info);
}
