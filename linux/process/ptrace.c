/*
 * As much of ptrace(2) as LeakSanitizer needs to stop the world: a process stops threads whose
 * memory it shares, reads their registers, and lets them go. A debugger gets ENOSYS.
 */
#include "linux/process/process.h"

#define PTRACE_GETREGS   12
#define PTRACE_ATTACH    16
#define PTRACE_DETACH    17
#define PTRACE_GETREGSET 0x4204

#define NT_PRSTATUS   1
#define NT_PRFPREG    2
#define NT_X86_XSTATE 0x202

#define FXSAVE_BYTES 512

struct user_regs_struct {
    uint64_t r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi, orig_rax;
    uint64_t rip, cs, eflags, rsp, ss, fs_base, gs_base, ds, es, fs, gs;
};

static struct user_regs_struct registers_of(const struct task *tracee)
{
    const struct user_registers *own = tracee->thread.registers;

    /* clang-format off */
    return (struct user_regs_struct){
        own->r15, own->r14, own->r13, own->r12, own->rbp, own->rbx, own->r11, own->r10, own->r9,
        own->r8, own->rax, own->rcx, own->rdx, own->rsi, own->rdi,
        .orig_rax = tracee->call ? own->rax : UINT64_MAX,
        .rip = own->rip, .cs = own->cs, .eflags = own->rflags, .rsp = own->rsp, .ss = own->ss,
        .fs_base = thread_base(&tracee->thread, SEGMENT_FS),
        .gs_base = thread_base(&tracee->thread, SEGMENT_GS),
    };
    /* clang-format on */
}

/* Fills as much of the program's iovec as the set has, and shortens the iovec to that. */
static long put_register_set(struct task *task, struct task *tracee, uint64_t set,
                             uint64_t iovec_vaddr)
{
    const struct user_regs_struct general = registers_of(tracee);
    const void *bytes = &general;
    uint64_t size_bytes = sizeof(general);
    struct {
        uint64_t vaddr, size_bytes;
    } room;

    if (get_user(task, &room, iovec_vaddr, sizeof(room)))
        return -EFAULT;
    if (set == NT_PRFPREG || set == NT_X86_XSTATE) {
        bytes = thread_xsave_area(&tracee->thread);
        size_bytes = set == NT_PRFPREG ? FXSAVE_BYTES : task->system->scheduler->xsave_bytes;
    } else if (set != NT_PRSTATUS) {
        return -ENOSYS;
    }
    room.size_bytes = MIN(room.size_bytes, size_bytes);
    if (put_user(task, room.vaddr, bytes, room.size_bytes))
        return -EFAULT;
    return put_user(task, iovec_vaddr, &room, sizeof(room));
}

/* The tracee is not running, since the tracer is. So it has stopped at once. */
static long attach(struct task *task, struct task *tracee)
{
    if (tracee->process == task->process || tracee->tracer)
        return -EPERM;
    if (tracee->process->areas != task->process->areas)
        return -ENOSYS;
    tracee->tracer = task->process;
    tracee->has_stop_to_report = tracee->thread.attention = true;
    return 0;
}

static void detach(struct task *tracee)
{
    tracee->tracer = NULL;
    thread_wake(&tracee->thread);
}

void ptrace_detach_all(const struct process *tracer)
{
    for (struct process *process = tracer->system->processes; process; process = process->next)
        for (struct task *task = process->tasks; task; task = task->next)
            if (task->tracer == tracer)
                detach(task);
}

bool ptrace_take_stop(const struct process *tracer, int tid)
{
    struct task *tracee = task_find(tracer->system, tid);

    if (!tracee || tracee->tracer != tracer || !tracee->has_stop_to_report)
        return false;
    tracee->has_stop_to_report = false;
    return true;
}

SYSCALL(ptrace, uint64_t request, int tid, uint64_t address, uint64_t data)
{
    struct task *tracee = task_find(task->system, tid);

    if (request != PTRACE_ATTACH && request != PTRACE_GETREGS && request != PTRACE_GETREGSET &&
        request != PTRACE_DETACH)
        return -ENOSYS;
    if (!tracee)
        return -ESRCH;
    if (request == PTRACE_ATTACH)
        return attach(task, tracee);
    if (tracee->tracer != task->process)
        return -ESRCH;
    if (request == PTRACE_GETREGSET)
        return put_register_set(task, tracee, address, data);
    if (request == PTRACE_GETREGS) {
        const struct user_regs_struct general = registers_of(tracee);

        return put_user(task, data, &general, sizeof(general));
    }
    if (data)
        return -ENOSYS; /* a signal for the tracee */
    detach(tracee);
    return 0;
}
