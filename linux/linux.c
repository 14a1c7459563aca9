/* The table of system calls, and the way of a task from a call or a fault back to ring 3. */
#include "linux/linux.h"

#include "linux/perf/perf.h"
#include "linux/process/process.h"
#include "linux/syscalls.h"

/* So that a program which only asks the time, or yields, does not take long to see it pass. */
#define NS_PER_CALL 10000

#define OPCODE_RDPMC 0x330f /* as a little-endian number */

#define DEFAULT_MEMORY_BYTES (512 * MIB)

/* Old static programs call three functions here, which Linux serves from the fault. */
#define VSYSCALL_VADDR UINT64_C(0xffffffffff600000)
#define VSYSCALL_BYTES 1024

#define ROW(number, name, flags) [number] = { call_##name, flags },

static const struct call calls[] = { FOR_EACH_FILE_CALL(ROW) FOR_EACH_MEMORY_CALL(ROW)
                                         FOR_EACH_PROCESS_CALL(ROW) };

/* Ringside's own, from RINGSIDE_SYS_MAP on. */
static const struct call own_calls[] = { ROW(0, ringside_map, 0)
                                             ROW(HELPER_SYS_NOTE - RINGSIDE_SYS_MAP, note, 0) };

enum err linux_start(struct system **started, const struct plan *plan, const struct plan_job *job,
                     struct scheduler *scheduler, const struct cpu_info *cpu,
                     struct helper_data *helper)
{
    struct system *system = *started = heap_take_zeroed(scheduler->heap, sizeof(*system));

    if (!system)
        return ERR_NO_MEMORY;
    system->plan = plan;
    system->job = job;
    system->heap = scheduler->heap;
    system->scheduler = scheduler;
    system->random_state = scheduler->seed;
    system->boot_time_s = job->start_time_s;
    system->cpu = cpu;
    system->helper = helper;
    system->cpu_count = MAX(MIN(job->visible_cpus, PLAN_VISIBLE_CPUS_MAX), 1);
    system->memory_bytes = job->memory_bytes ? job->memory_bytes : DEFAULT_MEMORY_BYTES;
    system->last_id = FIRST_PID - 1;
    system->code_end = &system->code;

    struct task *task = process_create_first(system);

    return task ? exec_first(task) : ERR_NO_MEMORY;
}

void linux_offer_counters(struct system *system, struct job_counters *counters)
{
    system->counters = counters;
}

bool linux_read_counter(struct thread *thread, uint64_t *value)
{
    struct task *task = CONTAINER_OF(thread, struct task, thread);
    const struct user_registers *registers = thread->registers;
    uint16_t opcode;

    return task->system->perf && registers->vector != VECTOR_PAGE_FAULT &&
           registers->vector != VECTOR_DEBUG && registers->vector != VECTOR_BREAKPOINT &&
           !get_user(task, &opcode, registers->rip, sizeof(opcode)) && opcode == OPCODE_RDPMC &&
           perf_read_index(task, registers->rcx, value);
}

static void note_unsupported(struct system *system, uint32_t number)
{
    size_t i = 0;

    while (i < UNSUPPORTED_MAX && system->unsupported[i].calls &&
           system->unsupported[i].number != number)
        i++;
    if (i < UNSUPPORTED_MAX) {
        system->unsupported[i].number = number;
        system->unsupported[i].calls++;
    }
}

/* Makes the task's call, for the first time or again. Returns false if the task is no more. */
static bool make_call(struct task *task)
{
    struct user_registers *registers = task->thread.registers;
    const uint64_t args[] = {
        registers->rdi, registers->rsi, registers->rdx,
        registers->r10, registers->r8,  registers->r9,
    };
    long result = task->call ? task->call->entry(task, args) : -ENOSYS;

    if (result == CALL_GONE)
        return false;
    if (result == CALL_WAITS) {
        if (!task->held_count)
            fs_hold_files(task, args);
        return true;
    }
    if (task->held_count)
        fs_release_files(task);
    if (result == -ENOSYS)
        note_unsupported(task->system, registers->rax);
    if (result != CALL_DONE)
        registers->rax = result;
    /* After -EINTR, the call's own signal mask stays until the signal has been delivered. */
    if (task->restores_blocked && result != -EINTR) {
        task->restores_blocked = false;
        signal_block(task, task->blocked_after_call);
    }
    task->call = NULL;
    return true;
}

/* Deals with signals, and leaves the task ready for ring 3, waiting, or ended. */
static void prepare_return(struct task *task)
{
    if (task->system->out_of_memory) {
        system_end(task, STOP_OUT_OF_MEMORY);
        return;
    }
    if (task->signalled || task_is_stopped(task) || task->vfork_child) {
        if (!deliver_signals(task))
            return;
    }
    task->thread.attention = false;
    if (task->call) {
        thread_wait(&task->thread, task->queue, task->until_ns ? task->until_ns : NEVER);
    } else if (task->restores_blocked) {
        task->restores_blocked = false;
        signal_block(task, task->blocked_after_call);
        task->thread.attention = task->signalled;
    }
}

/* NULL if Ringside has no such call. */
static const struct call *find_call(uint32_t number)
{
    uint32_t own = number - RINGSIDE_SYS_MAP;

    if (number < ARRAY_LEN(calls) && calls[number].entry)
        return &calls[number];
    return own < ARRAY_LEN(own_calls) ? &own_calls[own] : NULL;
}

/* In a suite the clock is a harness's measure of instructions or cost, so nothing else is in it. */
static void spend_call(struct task *task)
{
    if (!(task->system->job->flags & JOB_VALGRIND))
        thread_spend(&task->thread, NS_PER_CALL);
}

void linux_call(struct thread *thread)
{
    struct task *task = CONTAINER_OF(thread, struct task, thread);

    task->call = find_call(thread->registers->rax);
    task->progress = task->until_ns = 0;
    task->restarts = task->futex_woken = false;
    task->system->call_count++;
    spend_call(task);
    if (make_call(task))
        prepare_return(task);
}

void linux_resume(struct thread *thread)
{
    struct task *task = CONTAINER_OF(thread, struct task, thread);

    if (!task->call) {
        rseq_interrupt(task); /* it was preempted or signalled in ring 3 */
    } else if (!task_is_stopped(task)) {
        /* What its call waited for may have happened, so the call is made again. */
        if (!make_call(task))
            return;
    }
    prepare_return(task);
}

static bool emulate_vsyscall(struct task *task)
{
    static long (*const functions[])(struct task *, const uint64_t *) = {
        call_gettimeofday,
        call_time,
        call_getcpu,
    };
    struct user_registers *registers = task->thread.registers;
    uint64_t offset = registers->rip - VSYSCALL_VADDR, rip;

    if (offset % VSYSCALL_BYTES || offset / VSYSCALL_BYTES >= ARRAY_LEN(functions) ||
        get_user(task, &rip, registers->rsp, sizeof(rip)) || rip >= SPACE_END_VADDR)
        return false;
    spend_call(task);

    long result =
        functions[offset / VSYSCALL_BYTES](task, (uint64_t[]){ registers->rdi, registers->rsi });

    if (result < 0)
        return false;
    registers->rax = result;
    registers->rip = rip;
    registers->rsp += sizeof(rip);
    return true;
}

void linux_fault(struct thread *thread, uint64_t vaddr)
{
    struct task *task = CONTAINER_OF(thread, struct task, thread);

    if (thread->registers->vector != VECTOR_PAGE_FAULT || !emulate_vsyscall(task))
        deliver_fault(task, vaddr);
    prepare_return(task);
}

uint64_t linux_waited_ticks(const struct system *system)
{
    return fs_waited_ticks(system);
}
