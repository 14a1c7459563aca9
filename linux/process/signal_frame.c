/* The signal frame that a handler is called with, and the way back from it. */
#include "lib/bytes.h"
#include "linux/process/process.h"

#define XSAVE_ALIGNMENT 64
#define STACK_ALIGNMENT 16
#define USER_END_VADDR  BIT(47) /* IRETQ would fault in ring 0 on the addresses that follow */

#define SS_ONSTACK    1
#define SS_DISABLE    2
#define SS_AUTODISARM BIT(31)
#define MINSIGSTKSZ   2048

#define UC_FP_XSTATE         0x1
#define UC_SIGCONTEXT_SS     0x2
#define UC_STRICT_RESTORE_SS 0x4

/* Around the XSAVE components, which come in for a program only if the markers do. */
#define FP_XSTATE_MAGIC1 0x46505853
#define FP_XSTATE_MAGIC2 0x46505845

/* AMX's 8 KiB come last, and are left out while they are not in use. */
#define XFEATURE_MASK_XTILE BITS(18, 17)
#define BYTES_BEFORE_TILES  2696

/* clang-format off */
#define FOR_EACH_REGISTER(DO)                                                                      \
    DO(r8) DO(r9) DO(r10) DO(r11) DO(r12) DO(r13) DO(r14) DO(r15) DO(rdi) DO(rsi) DO(rbp) DO(rbx)  \
    DO(rdx) DO(rax) DO(rcx) DO(rsp) DO(rip)
/* clang-format on */

#define DECLARE(name) uint64_t name;
#define SAVE(name)    .name = registers->name,
#define RESTORE(name) registers->name = context.name;

/* A ucontext_t, as the kernel has it. */
struct ucontext {
    uint64_t flags, uc_link;
    struct sigaltstack stack;
    FOR_EACH_REGISTER(DECLARE)
    uint64_t rflags;
    uint16_t cs, gs, fs, ss;
    uint64_t error, vector, old_blocked, fault_vaddr, fpstate_vaddr, reserved[8];
    uint64_t blocked;
};

/* What Linux puts in the bytes of the FXSAVE area that are left to software. */
struct fpx_sw_bytes {
    uint32_t magic1, extended_size, xfeatures, xfeatures_high, xstate_size;
};

struct rt_sigframe {
    uint64_t return_vaddr;
    struct ucontext context;
    struct siginfo info;
    uint8_t info_rest[SI_MAX_SIZE - sizeof(struct siginfo)];
};

static bool is_within(const struct sigaltstack *stack, uint64_t rsp)
{
    return rsp > stack->vaddr && rsp - stack->vaddr <= stack->size_bytes;
}

static bool is_on_stack(const struct task *task, uint64_t rsp)
{
    return !(task->altstack.flags & SS_AUTODISARM) && is_within(&task->altstack, rsp);
}

struct sigaltstack altstack_get(const struct task *task, uint64_t rsp)
{
    struct sigaltstack stack = task->altstack;

    if (!stack.size_bytes)
        stack.flags |= SS_DISABLE;
    else if (is_on_stack(task, rsp))
        stack.flags |= SS_ONSTACK;
    return stack;
}

long altstack_set(struct task *task, const struct sigaltstack *stack, uint64_t rsp)
{
    unsigned mode = stack->flags & ~SS_AUTODISARM;

    if (is_on_stack(task, rsp))
        return -EPERM;
    if (mode > SS_DISABLE)
        return -EINVAL;
    if (mode != SS_DISABLE && stack->size_bytes < MINSIGSTKSZ)
        return -ENOMEM;
    task->altstack = mode == SS_DISABLE ? (struct sigaltstack){ 0 } : *stack;
    task->altstack.flags = stack->flags & SS_AUTODISARM;
    return 0;
}

static uint32_t xsave_bytes(const struct scheduler *scheduler, uint64_t states)
{
    if (!scheduler->xfeatures)
        return XSAVE_LEGACY_BYTES; /* the CPU has only FXSAVE */
    if (states & XFEATURE_MASK_XTILE)
        return scheduler->xsave_bytes;
    return MIN(scheduler->xsave_bytes, BYTES_BEFORE_TILES);
}

/* Returns where they are, below `rsp`; 0 if they cannot be written. */
static uint64_t push_xsave_area(struct task *task, uint64_t rsp)
{
    const struct scheduler *scheduler = task->thread.scheduler;
    struct xsave_area *xsave_area = thread_xsave_area(&task->thread);
    uint64_t states = scheduler->xfeatures & (xsave_area->in_use | ~XFEATURE_MASK_XTILE);
    const uint32_t size_bytes = xsave_bytes(scheduler, states), end_magic = FP_XSTATE_MAGIC2;
    const struct fpx_sw_bytes sw_bytes = {
        .magic1 = states ? FP_XSTATE_MAGIC1 : 0,
        .extended_size = size_bytes + sizeof(end_magic),
        .xfeatures = states,
        .xstate_size = size_bytes,
    };
    uint64_t vaddr = align_down(rsp - size_bytes - sizeof(end_magic), XSAVE_ALIGNMENT);

    bytes_copy(xsave_area->for_software, &sw_bytes, sizeof(sw_bytes));

    /* XSAVE may call any component in use, also one that the program's CPU does not show. The first
     * two always are, so that a handler's changes to them count. */
    xsave_area->in_use = (xsave_area->in_use & states) | XSAVE_LEGACY_STATES;
    if (put_user(task, vaddr, xsave_area, size_bytes) ||
        put_user(task, vaddr + size_bytes, &end_magic, sizeof(end_magic)))
        return 0;
    return vaddr;
}

/* All that rt_sigreturn() will put back, and what a handler may want to know of a fault. */
static struct ucontext save_context(const struct task *task, struct sigaltstack stack,
                                    uint64_t fpstate_vaddr)
{
    const struct user_registers *registers = task->thread.registers;
    /* A mask that ppoll() or its kin set for their wait ends with the handler. */
    uint64_t blocked = task->restores_blocked ? task->blocked_after_call : task->blocked;
    struct ucontext context = {
        .flags = UC_SIGCONTEXT_SS | UC_STRICT_RESTORE_SS,
        .stack = stack,
        FOR_EACH_REGISTER(SAVE).rflags = registers->rflags,
        .cs = registers->cs,
        .ss = registers->ss,
        .error = task->fault.error,
        .vector = task->fault.vector,
        .old_blocked = blocked,
        .fault_vaddr = task->fault.vaddr,
        .fpstate_vaddr = fpstate_vaddr,
        .blocked = blocked,
    };

    if (task->thread.scheduler->xfeatures)
        context.flags |= UC_FP_XSTATE;
    return context;
}

bool signal_frame_push(struct task *task, const struct siginfo *info,
                       const struct sigaction *action)
{
    struct user_registers *registers = task->thread.registers;
    struct sigaltstack stack = altstack_get(task, registers->rsp);
    bool enters_altstack = action->flags & SA_ONSTACK && !(stack.flags & (SS_ONSTACK | SS_DISABLE));
    uint64_t top_vaddr =
        enters_altstack ? stack.vaddr + stack.size_bytes : registers->rsp - RED_ZONE_BYTES;

    /* The XSAVE area comes first, and the signal frame below it, aligned as after a call. */
    uint64_t fpstate_vaddr = push_xsave_area(task, top_vaddr);
    uint64_t vaddr =
        align_down(fpstate_vaddr - sizeof(struct rt_sigframe), STACK_ALIGNMENT) - sizeof(uint64_t);

    if (!fpstate_vaddr)
        return false;
    /* On x86-64 the kernel has no trampoline of its own for a handler to return to. */
    if (!(action->flags & SA_RESTORER) || action->handler >= USER_END_VADDR)
        return false;
    /* Below the alternate stack lies other data of the program's. */
    if ((enters_altstack || stack.flags & SS_ONSTACK) && !is_within(&stack, vaddr))
        return false;

    const struct rt_sigframe frame = {
        .return_vaddr = action->restorer,
        .context = save_context(task, stack, fpstate_vaddr),
        .info = *info,
    };

    if (put_user(task, vaddr, &frame, sizeof(frame)))
        return false;

    /* The handler starts as handler(signal, &info, &context), with the FPU as a new thread's. */
    if (stack.flags & SS_AUTODISARM)
        task->altstack = (struct sigaltstack){ 0 };
    registers->rdi = info->signal;
    registers->rsi = vaddr + offsetof(struct rt_sigframe, info);
    registers->rdx = vaddr + offsetof(struct rt_sigframe, context);
    registers->rax = 0;
    registers->rsp = vaddr;
    registers->rip = action->handler;
    registers->rflags &= ~(RFLAGS_TRAP | RFLAGS_DIRECTION);
    thread_reset_xsave_area(&task->thread);
    return true;
}

/* XRSTOR would fault on a header or an MXCSR that has reserved bits set. */
static bool pop_xsave_area(struct task *task, uint64_t vaddr)
{
    const struct scheduler *scheduler = task->thread.scheduler;
    struct xsave_area *xsave_area = task->thread.xsave_area;
    uint64_t reserved = 0;

    thread_reset_xsave_area(&task->thread);
    if (!vaddr)
        return true;

    bool readable = !get_user(task, xsave_area, vaddr, XSAVE_LEGACY_BYTES);
    uint64_t states = xsave_area->for_software[2] & scheduler->xfeatures;

    xsave_area->in_use = XSAVE_LEGACY_STATES;
    if (readable && scheduler->xfeatures && xsave_area->for_software[0] == FP_XSTATE_MAGIC1) {
        readable = !get_user(task, &xsave_area->in_use, vaddr + XSAVE_LEGACY_BYTES,
                             xsave_bytes(scheduler, states) - XSAVE_LEGACY_BYTES);
        reserved = xsave_area->in_use & ~scheduler->xfeatures;
        xsave_area->in_use &= states;
    }
    for (size_t i = 0; i < ARRAY_LEN(xsave_area->must_be_zero); i++)
        reserved |= xsave_area->must_be_zero[i];
    if (readable && !reserved && !(xsave_area->mxcsr & ~XSAVE_MXCSR_BITS))
        return true;
    thread_reset_xsave_area(&task->thread);
    return false;
}

SYSCALL(rt_sigreturn)
{
    struct user_registers *registers = task->thread.registers;
    struct ucontext context;

    if (get_user(task, &context, registers->rsp, sizeof(context)) ||
        context.rip >= USER_END_VADDR || context.cs != (uint16_t)registers->cs ||
        !pop_xsave_area(task, context.fpstate_vaddr)) {
        force_signal(task, (struct siginfo){ SIGSEGV, .code = SI_KERNEL });
        return 0;
    }
    FOR_EACH_REGISTER(RESTORE)
    registers->rflags = (registers->rflags & ~RFLAGS_USER) | (context.rflags & RFLAGS_USER);
    signal_block(task, context.blocked);
    altstack_set(task, &context.stack, registers->rsp);
    return CALL_DONE;
}
