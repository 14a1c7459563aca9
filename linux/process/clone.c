/* Makes processes and threads. */
#include "lib/bytes.h"
#include "linux/perf/perf.h"
#include "linux/process/process.h"

#define CSIGNAL              0xff
#define CLONE_VM             0x100
#define CLONE_FS             0x200
#define CLONE_FILES          0x400
#define CLONE_SIGHAND        0x800
#define CLONE_VFORK          0x4000
#define CLONE_THREAD         0x10000
#define CLONE_SYSVSEM        0x40000
#define CLONE_SETTLS         0x80000
#define CLONE_PARENT_SETTID  0x100000
#define CLONE_CHILD_CLEARTID 0x200000
#define CLONE_DETACHED       0x400000
#define CLONE_UNTRACED       0x800000
#define CLONE_CHILD_SETTID   0x1000000
#define CLONE_IO             0x80000000
#define CLONE_CLEAR_SIGHAND  BIT(32)

#define CLONE_SUPPORTED                                                                            \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_VFORK | CLONE_THREAD |              \
     CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID | CLONE_DETACHED |  \
     CLONE_UNTRACED | CLONE_CHILD_SETTID | CLONE_IO | CLONE_CLEAR_SIGHAND)

/* As clone3() takes them. */
struct clone_args {
    uint64_t flags, pidfd_vaddr, child_tid_vaddr, parent_tid_vaddr, exit_signal;
    uint64_t stack_vaddr, stack_bytes, tls_vaddr;
    uint64_t set_tid_vaddr, set_tid_size, cgroup;
};

void task_set_name(struct task *task, const char *name)
{
    bytes_clear(task->name, sizeof(task->name));
    bytes_copy(task->name, name, MIN(string_length(name), sizeof(task->name) - 1));
    bytes_copy(task->thread.counts->name, task->name, sizeof(task->name));
}

static struct process *add_process(struct system *system)
{
    struct process *process = heap_take_zeroed(system->heap, sizeof(*process));
    struct process **pprev = &system->processes;

    if (!process)
        return NULL;
    while (*pprev)
        pprev = &(*pprev)->next;
    *pprev = process;
    system->process_count++;
    process->system = system;
    process->pid = system->last_id + 1;
    return process;
}

static struct task *add_task(struct process *process, struct task *parent)
{
    struct system *system = process->system;
    struct task *task = heap_take_zeroed(system->heap, sizeof(*task)), **pprev = &process->tasks;

    if (!task || !thread_start(&task->thread, system->scheduler, parent ? &parent->thread : NULL))
        return NULL;
    while (*pprev)
        pprev = &(*pprev)->next;
    *pprev = task;
    system->task_count++;
    task->system = system;
    task->process = process;
    task->thread.counts->tid = task->tid = ++system->last_id;
    task->thread.counts->pid = process->pid;
    return task;
}

struct task *process_create_first(struct system *system)
{
    struct process *process = add_process(system);
    struct task *task = process ? add_task(process, NULL) : NULL;

    if (!task)
        return NULL;
    process->group = process->pid;
    process->session = INIT_PID;
    limits_set_defaults(process);
    return fs_start(task) ? task : NULL;
}

static struct process *copy_process(struct process *parent, const struct clone_args *args)
{
    struct areas *areas = args->flags & CLONE_VM ? parent->areas : areas_fork(parent->areas);
    struct process *process = areas ? add_process(parent->system) : NULL;

    if (!process)
        return NULL;
    areas->users += areas == parent->areas;
    node_hold(parent->program);
    process->areas = areas;
    process->parent = parent;
    process->group = parent->group;
    process->session = parent->session;
    process->program = parent->program;
    process->arguments = parent->arguments;
    process->environment = parent->environment;
    process->auxiliary = parent->auxiliary;
    process->exit_signal = args->exit_signal;
    bytes_copy(process->limits, parent->limits, sizeof(process->limits));
    bytes_copy(process->actions, parent->actions, sizeof(process->actions));
    if (args->flags & CLONE_CLEAR_SIGHAND)
        signal_reset_handlers(process);
    return process;
}

static void inherit(struct task *child, struct task *task, const struct clone_args *args)
{
    uint64_t flags = args->flags;

    child->thread.space = &child->process->areas->space;
    child->thread.registers->rax = 0;
    child->blocked = task->blocked;
    child->excluded_cpus = task->excluded_cpus;
    child->nice_value = task->nice_value;
    task_set_name(child, task->name);
    if (args->stack_vaddr)
        child->thread.registers->rsp = args->stack_vaddr + args->stack_bytes;
    if ((flags & (CLONE_VM | CLONE_VFORK)) != CLONE_VM)
        child->altstack = task->altstack;
    if (!(flags & CLONE_VM))
        child->rseq_vaddr = task->rseq_vaddr;
    if (flags & CLONE_SETTLS)
        thread_set_base(&child->thread, SEGMENT_FS, args->tls_vaddr);
    if (flags & CLONE_CHILD_CLEARTID)
        child->clear_tid_vaddr = args->child_tid_vaddr;
    if (flags & CLONE_CHILD_SETTID)
        put_user(child, args->child_tid_vaddr, &child->tid, sizeof(child->tid));
    if (flags & CLONE_PARENT_SETTID)
        put_user(task, args->parent_tid_vaddr, &child->tid, sizeof(child->tid));
    if (flags & CLONE_VFORK) {
        task->vfork_child = child->process;
        child->process->vfork_parent = task;
    }
}

static long clone(struct task *task, const struct clone_args *args)
{
    struct system *system = task->system;
    uint64_t flags = args->flags;
    bool thread = flags & CLONE_THREAD;

    if ((thread && !(flags & CLONE_SIGHAND)) || (flags & CLONE_SIGHAND && !(flags & CLONE_VM)) ||
        args->exit_signal > NSIG)
        return -EINVAL;
    if (flags & ~CLONE_SUPPORTED || flags & (thread ? CLONE_VFORK : CLONE_SIGHAND))
        return -ENOSYS;
    if (flags & CLONE_SETTLS && args->tls_vaddr >= SPACE_END_VADDR)
        return -EPERM;
    if (system->task_count >= TASKS_MAX)
        return system_end(task, STOP_THREAD_LIMIT);
    if (!thread && system->process_count >= PROCESSES_MAX)
        return system_end(task, STOP_PROCESS_LIMIT);
    if (system->task_count >= task->process->limits[RLIMIT_NPROC].soft)
        return -EAGAIN;

    struct process *process = thread ? task->process : copy_process(task->process, args);
    struct task *child = process ? add_task(process, task) : NULL;

    /* Linux would have put the need for memory off, so the program is not told that it failed. */
    if (!child || !fs_clone(child, task, flags & CLONE_FILES, flags & CLONE_FS) ||
        !perf_clone(child, task))
        return system_end(task, STOP_OUT_OF_MEMORY);
    inherit(child, task, args);
    system->had_concurrent_threads |= !(flags & CLONE_VFORK);
    return child->tid;
}

SYSCALL(clone, uint32_t flags, uint64_t stack_vaddr, uint64_t parent_tid_vaddr,
        uint64_t child_tid_vaddr, uint64_t tls_vaddr)
{
    return clone(task, &(struct clone_args){
                           .flags = flags & ~CSIGNAL,
                           .exit_signal = flags & CSIGNAL,
                           .stack_vaddr = stack_vaddr,
                           .parent_tid_vaddr = parent_tid_vaddr,
                           .child_tid_vaddr = child_tid_vaddr,
                           .tls_vaddr = tls_vaddr,
                       });
}

SYSCALL(clone3, uint64_t args_vaddr, uint64_t size_bytes)
{
    struct clone_args given = { 0 };

    if (size_bytes > PAGE_BYTES)
        return -E2BIG;
    if (size_bytes < offsetof(struct clone_args, set_tid_vaddr))
        return -EINVAL;
    if (get_user(task, &given, args_vaddr, MIN(size_bytes, sizeof(given))))
        return -EFAULT;
    if (!given.stack_vaddr != !given.stack_bytes || given.flags & CSIGNAL)
        return -EINVAL;
    return given.set_tid_size ? -ENOSYS : clone(task, &given);
}

SYSCALL(fork)
{
    return clone(task, &(struct clone_args){ .exit_signal = SIGCHLD });
}

SYSCALL(vfork)
{
    return clone(task, &(struct clone_args){ CLONE_VM | CLONE_VFORK, .exit_signal = SIGCHLD });
}

SYSCALL(set_tid_address, uint64_t tid_vaddr)
{
    task->clear_tid_vaddr = tid_vaddr;
    return task->tid;
}
