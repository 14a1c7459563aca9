/* Turns faults into signals, and acts on signals: ignores, stops, kills, or calls a handler. */
#include "linux/process/process.h"

#define SYSCALL_BYTES 2

/* In a page fault's error code. Intel SDM vol. 3A, 4.7. */
#define PAGE_FAULT_WRITE BIT(1)
#define PAGE_FAULT_FETCH BIT(4)

/* clang-format off */
enum { X86_TRAP_DE, X86_TRAP_UD = 6, X86_TRAP_NP = 11, X86_TRAP_SS, X86_TRAP_AC = 17 };
enum { SEGV_MAPERR = 1, SEGV_ACCERR };
enum { BUS_ADRALN = 1, BUS_ADRERR };
enum { TRAP_TRACE = 2, ILL_ILLOPN = 2 };
enum { FPE_INTDIV = 1, FPE_FLTDIV = 3, FPE_FLTOVF, FPE_FLTUND, FPE_FLTRES, FPE_FLTINV };
/* clang-format on */

/* Intel SDM vol. 3A, table 6-1, with the signal that Linux sends for each. */
static const struct exception {
    const char *name;
    int signal, code;
} exceptions[] = {
    [X86_TRAP_DE] = { "divide error", SIGFPE, FPE_INTDIV },
    [VECTOR_DEBUG] = { "debug trap", SIGTRAP, TRAP_TRACE },
    [VECTOR_BREAKPOINT] = { "breakpoint", SIGTRAP, SI_KERNEL },
    [X86_TRAP_UD] = { STOP_INVALID_OPCODE, SIGILL, ILL_ILLOPN },
    [X86_TRAP_NP] = { "segment not present", SIGBUS, SI_KERNEL },
    [X86_TRAP_SS] = { "stack fault", SIGBUS, SI_KERNEL },
    [VECTOR_PROTECTION] = { STOP_PROTECTION, SIGSEGV, SI_KERNEL },
    [VECTOR_PAGE_FAULT] = { "page fault", SIGSEGV, SEGV_MAPERR },
    [X86_TRAP_MF] = { "x87 floating-point exception", SIGFPE, 0 },
    [X86_TRAP_AC] = { "alignment check", SIGBUS, BUS_ADRALN },
    [X86_TRAP_XF] = { "SIMD floating-point exception", SIGFPE, 0 },
};

static struct exception exception_of(uint64_t vector)
{
    if (vector < ARRAY_LEN(exceptions) && exceptions[vector].name)
        return exceptions[vector];
    return (struct exception){ "exception", SIGSEGV, SI_KERNEL };
}

const char *deliver_fault_name(const struct task *task)
{
    struct extent guard = task->process->areas->guard;
    uint64_t vaddr = task->fault.vaddr;

    bool is_in_guard = vaddr >= guard.start && vaddr < guard.end;
    bool is_on_stack = vaddr + RED_ZONE_BYTES >= task->thread.registers->rsp;

    if (task->fault.vector == VECTOR_PAGE_FAULT && is_in_guard && is_on_stack)
        return STOP_STACK_OVERFLOW;
    return exception_of(task->fault.vector).name;
}

/* By the first of the exceptions that are raised and not masked. */
static int floating_point_code(struct task *task, uint64_t vector)
{
    static const int codes[] = { FPE_FLTINV, FPE_FLTUND, FPE_FLTDIV,
                                 FPE_FLTOVF, FPE_FLTUND, FPE_FLTRES };
    const struct xsave_area *xsave_area = thread_xsave_area(&task->thread);
    unsigned raised = XSAVE_EXCEPTIONS &
                      (vector == X86_TRAP_MF
                           ? xsave_area->fpu_status & ~(uint64_t)xsave_area->fpu_control
                           : xsave_area->mxcsr & ~FIELD_GET(XSAVE_MXCSR_MASKS, xsave_area->mxcsr));

    return raised ? codes[__builtin_ctz(raised)] : 0;
}

void force_signal(struct task *task, struct siginfo info)
{
    struct sigaction *action = &task->process->actions[info.signal - 1];

    if (task->blocked & SIGNAL_BIT(info.signal) || action->handler == SIG_IGN)
        action->handler = SIG_DFL;
    task->blocked &= ~SIGNAL_BIT(info.signal);
    signal_send(task->process, task, &info);
}

/* Any of these rights would allow the access: on x86, a page that has any right can be read. */
static unsigned access_needed(uint64_t error)
{
    if (error & PAGE_FAULT_WRITE)
        return ACCESS_WRITE;
    if (error & PAGE_FAULT_FETCH)
        return ACCESS_EXECUTE;
    return ACCESS_READ | ACCESS_WRITE | ACCESS_EXECUTE;
}

void deliver_fault(struct task *task, uint64_t vaddr)
{
    const struct user_registers *registers = task->thread.registers;
    struct exception exception = exception_of(registers->vector);
    struct siginfo info = { exception.signal, .code = exception.code };

    if (registers->vector == VECTOR_PAGE_FAULT) {
        const struct area *area = areas_find(task->process->areas, vaddr);

        info.vaddr = task->fault.vaddr = vaddr;
        info.code = area ? SEGV_ACCERR : SEGV_MAPERR;
        if (area && area->access & access_needed(registers->error) &&
            !space_find(task->thread.space, vaddr, 1).paddr) {
            info.signal = SIGBUS; /* past the end of its file */
            info.code = BUS_ADRERR;
        }
    } else if (info.code != SI_KERNEL) {
        info.vaddr = info.signal == SIGBUS ? 0 : registers->rip;
        info.code = info.code ? info.code : floating_point_code(task, registers->vector);
    }
    task->fault.vector = registers->vector;
    task->fault.error = registers->error;
    task->fault.signal = info.signal;
    force_signal(task, info);
}

/* Ends the call that waits, or has it made again after the handler. */
static void interrupt_call(struct task *task, const struct sigaction *action)
{
    struct user_registers *registers = task->thread.registers;
    bool has_timeout = task->until_ns && task->until_ns != NEVER;

    if (task->progress)
        registers->rax = task->progress;
    else if (task->restarts ||
             (task->call->flags & RESTARTS && action->flags & SA_RESTART && !has_timeout))
        registers->rip -= SYSCALL_BYTES;
    else
        registers->rax = -EINTR;
    task->call = NULL;
    fs_release_files(task);
}

static void handle(struct task *task, const struct siginfo *info, struct sigaction *action)
{
    if (task->call)
        interrupt_call(task, action);
    rseq_interrupt(task);
    if (!signal_frame_push(task, info, action)) {
        if (info->signal == SIGSEGV)
            action->handler = SIG_DFL;
        force_signal(task, (struct siginfo){ SIGSEGV, .code = SI_KERNEL });
        return;
    }
    task->fault.signal = 0;
    task->restores_blocked = false;
    signal_block(task, task->blocked | action->mask |
                           (action->flags & SA_NODEFER ? 0 : SIGNAL_BIT(info->signal)));
    if (action->flags & SA_RESETHAND)
        action->handler = SIG_DFL;
}

static void stop(struct process *process, unsigned signal)
{
    process->stopped = true;
    process->status = FIELD_PREP(STATUS_CODE, signal) | STATUS_SIGNAL;
    for (struct task *task = process->tasks; task; task = task->next)
        task->thread.attention = true;
    signal_parent(process);
}

bool deliver_signals(struct task *task)
{
    struct process *process = task->process;

    /* SIGKILL also reaches a task that is stopped, or that waits for the child of a vfork. */
    if (signal_pending(task) & SIGNAL_BIT(SIGKILL)) {
        process_end(task, SIGKILL);
        return false;
    }
    while (task->signalled && !task_is_stopped(task) && !task->vfork_child) {
        struct siginfo info;
        unsigned signal = signal_take(task, ~task->blocked, &info);

        if (!signal) {
            task->signalled = false;
            break;
        }
        if (signal_is_ignored(process, signal))
            continue;
        if (process->actions[signal - 1].handler != SIG_DFL) {
            handle(task, &info, &process->actions[signal - 1]);
        } else if (SIGNAL_BIT(signal) & SIGNALS_THAT_STOP) {
            stop(process, signal);
        } else {
            process_end(task, signal);
            return false;
        }
    }
    if (process->stopped)
        task->waits_for = "SIGCONT";
    else if (task->tracer)
        task->waits_for = "its tracer";
    else if (task->vfork_child)
        task->waits_for = "the child of a vfork";
    else
        return true;
    thread_wait(&task->thread, process->stopped ? &process->continued : NULL, NEVER);
    return false;
}
