/* Who a task is: its IDs, its group and session, its one user with no privileges, its name. */
#include "linux/process/process.h"

/* clang-format off */
enum {
    PR_SET_PDEATHSIG = 1, PR_GET_PDEATHSIG, PR_GET_DUMPABLE, PR_SET_DUMPABLE,
    PR_SET_NAME = 15, PR_GET_NAME,
    PR_GET_SECCOMP = 21, PR_CAPBSET_READ = 23, PR_SET_TIMERSLACK = 29, PR_SET_THP_DISABLE = 41,
    PR_SET_VMA = 0x53564d41, PR_SET_PTRACER = 0x59616d61,
};

enum {
    ARCH_SET_GS = 0x1001, ARCH_SET_FS, ARCH_GET_FS, ARCH_GET_GS, ARCH_GET_CPUID = 0x1011,
    ARCH_GET_XCOMP_SUPP = 0x1021, ARCH_GET_XCOMP_PERM, ARCH_REQ_XCOMP_PERM,
};
/* clang-format on */

#define LINUX_CAPABILITY_VERSION_3 0x20080522
#define CAPABILITY_BYTES           24
#define CAP_LAST_CAP               40

SYSCALL(getpid)
{
    return task->process->pid;
}

SYSCALL(getppid)
{
    return task->process->parent ? task->process->parent->pid : INIT_PID;
}

SYSCALL(gettid)
{
    return task->tid;
}

SYSCALL(getpgrp)
{
    return task->process->group;
}

static struct process *process_named(struct task *task, int pid)
{
    return pid ? process_find(task->system, pid) : task->process;
}

SYSCALL(getpgid, int pid)
{
    const struct process *process = process_named(task, pid);

    return process ? process->group : -ESRCH;
}

SYSCALL(getsid, int pid)
{
    const struct process *process = process_named(task, pid);

    return process ? process->session : -ESRCH;
}

static const struct process *group_member(const struct system *system, int group)
{
    const struct process *process = system->processes;

    while (process && process->group != group)
        process = process->next;
    return process;
}

SYSCALL(setpgid, int pid, int pgid)
{
    struct process *self = task->process, *process = process_named(task, pid);

    if (pgid < 0 || (pid < 0 && !pgid))
        return -EINVAL;
    if (!process || (process != self && process->parent != self))
        return -ESRCH;

    int group = pgid ? pgid : process->pid;
    const struct process *member =
        group == process->pid ? process : group_member(task->system, group);

    if (process != self && process->session == self->session && process->has_execed)
        return -EACCES;
    if (process->session == process->pid || process->session != self->session || !member ||
        member->session != self->session)
        return -EPERM;
    process->group = group;
    return 0;
}

SYSCALL(setsid)
{
    struct process *process = task->process;

    if (group_member(task->system, process->pid))
        return -EPERM;
    process->session = process->group = process->pid;
    return process->pid;
}

/* The user and the group have the same number, so each of these serves both. */

SYSCALL(getuid)
{
    return USER_ID;
}

SYSCALL(getresuid, uint64_t real_vaddr, uint64_t effective_vaddr, uint64_t saved_vaddr)
{
    const uint32_t id = USER_ID;

    if (put_user(task, real_vaddr, &id, sizeof(id)) ||
        put_user(task, effective_vaddr, &id, sizeof(id)))
        return -EFAULT;
    return put_user(task, saved_vaddr, &id, sizeof(id));
}

static bool is_unchanged(int id)
{
    return id == USER_ID || id == -1;
}

SYSCALL(setresuid, int real, int effective, int saved)
{
    return is_unchanged(real) && is_unchanged(effective) && is_unchanged(saved) ? 0 : -EPERM;
}

SYSCALL(setreuid, int real, int effective)
{
    return sys_setresuid(task, real, effective, -1);
}

SYSCALL(setuid, int id)
{
    return id == -1 ? -EINVAL : sys_setresuid(task, id, -1, -1);
}

SYSCALL(getgroups, int count)
{
    return count < 0 ? -EINVAL : 0;
}

SYSCALL(setgroups)
{
    return -EPERM;
}

SYSCALL(capget, uint64_t header_vaddr, uint64_t data_vaddr)
{
    uint32_t version;

    if (get_user(task, &version, header_vaddr, sizeof(version)))
        return -EFAULT;
    if (version == LINUX_CAPABILITY_VERSION_3)
        return data_vaddr ? put_user(task, data_vaddr, NULL, CAPABILITY_BYTES) : 0;
    if (put_user(task, header_vaddr, &(uint32_t){ LINUX_CAPABILITY_VERSION_3 }, sizeof(version)))
        return -EFAULT;
    return data_vaddr ? -ENOSYS : 0;
}

static long set_name(struct task *task, uint64_t vaddr)
{
    char name[sizeof(task->name)] = "";

    if (get_user_string(task, name, vaddr, sizeof(name) - 1) == -EFAULT)
        return -EFAULT;
    task_set_name(task, name);
    return 0;
}

SYSCALL(prctl, int option, uint64_t argument)
{
    unsigned *death_signal = &task->process->parent_death_signal;

    switch (option) {
    case PR_SET_PDEATHSIG:
        if (argument > NSIG)
            return -EINVAL;
        *death_signal = argument;
        return 0;
    case PR_GET_PDEATHSIG:
        return put_user(task, argument, death_signal, sizeof(*death_signal));
    case PR_SET_NAME:
        return set_name(task, argument);
    case PR_GET_NAME:
        return put_user(task, argument, task->name, sizeof(task->name));
    case PR_GET_DUMPABLE:
        return 1;
    case PR_SET_DUMPABLE: /* every process is, and stays so */
        if (argument > 1)
            return -EINVAL;
        return argument ? 0 : -ENOSYS;
    case PR_CAPBSET_READ:
        return argument <= CAP_LAST_CAP ? 1 : -EINVAL;
    case PR_GET_SECCOMP:
    case PR_SET_TIMERSLACK:  /* timers have none */
    case PR_SET_THP_DISABLE: /* pages are large only where that is asked for */
        return 0;
    case PR_SET_VMA:
    case PR_SET_PTRACER:
        return -EINVAL; /* as from a kernel that was built without them */
    default:
        return -ENOSYS;
    }
}

SYSCALL(arch_prctl, uint32_t request, uint64_t argument)
{
    enum segment segment =
        request == ARCH_SET_FS || request == ARCH_GET_FS ? SEGMENT_FS : SEGMENT_GS;
    const uint64_t *states = &task->thread.scheduler->xfeatures;

    switch (request) {
    case ARCH_SET_FS:
    case ARCH_SET_GS:
        if (argument >= SPACE_END_VADDR)
            return -EPERM;
        thread_set_base(&task->thread, segment, argument);
        return 0;
    case ARCH_GET_FS:
    case ARCH_GET_GS:
        return put_user(task, argument, &(uint64_t){ thread_base(&task->thread, segment) },
                        sizeof(uint64_t));
    case ARCH_GET_CPUID:
        return 1;
    case ARCH_GET_XCOMP_SUPP:
    case ARCH_GET_XCOMP_PERM: /* AMX is enabled wherever there is any */
        return put_user(task, argument, states, sizeof(*states));
    case ARCH_REQ_XCOMP_PERM:
        return argument < 64 && *states & BIT(argument) ? 0 : -EOPNOTSUPP;
    default:
        return -EINVAL; /* as from a kernel without the feature */
    }
}
