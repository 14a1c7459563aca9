/* How a job's processes ended and what they did beside counting, for the log. */
#include "abi/stops.h"
#include "kernel/log/log.h"
#include "linux/backtrace.h"
#include "linux/linux.h"
#include "linux/perf/perf.h"
#include "linux/process/process.h"
#include "linux/task/usage.h"

#define WAITS_NAMED_MAX 6

/* For a job that did not end by itself: the last task to run, or in a deadlock the first. */
static struct task *choose_task_to_show(const struct system *system, bool late)
{
    struct thread *loaded = system->scheduler->loaded;

    return late && loaded ? CONTAINER_OF(loaded, struct task, thread) : system->processes->tasks;
}

/* QEMU notes a SIMD exception in MXCSR and goes on, whatever the mask says. */
static bool missed_trap(struct task *task)
{
    uint32_t mxcsr = thread_xsave_area(&task->thread)->mxcsr;

    return task->fault.vector != X86_TRAP_XF &&
           mxcsr & XSAVE_EXCEPTIONS & ~FIELD_GET(XSAVE_MXCSR_MASKS, mxcsr);
}

struct linux_result linux_finish(struct system *system, bool late)
{
    /* First, as reading a program's memory may give it pages. */
    struct memory_use memory =
        system->job->flags & JOB_BUILT_IN ? (struct memory_use){ 0 } : usage_of_job(system);

    fs_finish(system);
    if (!system->last_task) {
        system->last_task = choose_task_to_show(system, late);
        system->limit = late ? STOP_TIME_LIMIT : STOP_ENDLESS_WAIT;
        system->deadlocked = !late;
    }
    if (system->clock_readings > 1)
        system_notice(system, NOTICE_clock_read);
    if (missed_trap(system->last_task))
        system_notice(system, NOTICE_exception_not_trapped);
    if (system->had_concurrent_threads)
        system_notice(system, NOTICE_threads_on_one_core);
    if (system->process_count > 1 && !system->limit)
        system_notice(system, NOTICE_processes_cut_short);

    /* The core's registers will soon be another run's. */
    system->last_task->thread.saved = *system->last_task->thread.registers;
    system->last_task->thread.registers = &system->last_task->thread.saved;
    return (struct linux_result){
        .killed = system->status & STATUS_SIGNAL,
        .exit_code = FIELD_GET(STATUS_CODE, system->status),
        .call_count = system->call_count,
        .touched_pages = memory.touched_pages,
        .peak_bytes = memory.peak_bytes,
        .dropped_bytes = fs_dropped_bytes(system),
    };
}

static void describe_waits(const struct system *system, struct text *text)
{
    unsigned count = 0;

    for (const struct process *process = system->processes; process; process = process->next)
        for (const struct task *task = process->tasks; task; task = task->next, count++)
            if (count < WAITS_NAMED_MAX)
                format_append(text, "%sthread %u (%s) waits for %s", count ? ", " : "", task->tid,
                              task->name, task->waits_for);
    if (count > WAITS_NAMED_MAX)
        format_append(text, ", and %u more wait", count - WAITS_NAMED_MAX);
}

static const char *stop_name(const struct system *system, bool trapped)
{
    if (system->limit)
        return system->limit;
    if (trapped)
        return deliver_fault_name(system->last_task);
    return (system->status & STATUS_SIGNAL) == SIGABRT ? STOP_ABORT : STOP_SIGNAL;
}

void linux_report_stop(struct system *system, const struct linux_report *report)
{
    struct task *task = system->last_task;
    unsigned signal = system->status & STATUS_SIGNAL;
    bool trapped = !system->limit && signal == task->fault.signal;
    bool has_address = trapped && task->fault.vector == VECTOR_PAGE_FAULT;
    uint64_t ip =
        task->thread.registers->rip - (trapped && task->fault.vector == VECTOR_BREAKPOINT);
    const char *name = stop_name(system, trapped);
    char bytes[2 * INSTRUCTION_MAX_BYTES + 1] = "", waits[512] = "";
    struct text text = TEXT_IN(bytes);
    struct space *space = task->thread.space;
    uint8_t byte;

    space->supply = NULL; /* this is not the job's core */
    for (size_t i = 0; i < INSTRUCTION_MAX_BYTES && space_read(space, &byte, ip + i, 1); i++)
        format_append(&text, "%02x", byte);
    if (system->deadlocked)
        describe_waits(system, &TEXT_IN(waits));
    LOG(stop, .job = report->job, .run = report->run, .name = name, .signal = signal, .ip = ip,
        .bytes = bytes, .address = { has_address, task->fault.vaddr },
        .space = { space->number, space->number }, .waits = system->deadlocked ? waits : NULL);
    if (!(system->job->flags & JOB_BUILT_IN))
        backtrace_report(&task->thread, report->job, report->run);
}

static void report_processes(const struct system *system, unsigned job)
{
    for (const struct thread_counts *thread = system->scheduler->first_counts; thread;
         thread = thread->next)
        if (thread->ended_process)
            LOG(process, .job = job, .pid = thread->pid,
                .exit_code = FIELD_GET(STATUS_CODE, thread->wait_status),
                .signal = thread->wait_status & STATUS_SIGNAL);
}

void linux_report(struct system *system, const struct linux_report *report)
{
    const struct space *last_space = system->last_task->thread.space;
    bool stopped = system->limit || system->status & STATUS_SIGNAL;

    fs_report(system, report->job, report->run, report->first, report->summarise);
    if (report->first)
        report_processes(system, report->job);
    for (size_t i = 0; report->first && i < UNSUPPORTED_MAX && system->unsupported[i].calls; i++)
        LOG(unsupported, .job = report->job, .number = system->unsupported[i].number,
            .calls = system->unsupported[i].calls);
    for (const struct code_range *code = system->code; report->first && code; code = code->next)
        if (report->needs_code || (stopped && code->space == last_space->number))
            LOG(code, .job = report->job, .file = code->file, .address = code->vaddr,
                .size = code->size_bytes, .offset = code->offset,
                .space = { code->space, code->space },
                .image = { code->image != code->space, code->image });
    perf_report(system, report->job);
    for (enum notice_code code = 0; code < NOTICE_COUNT; code++)
        if (system->notices[code])
            log_notice(report->job, code);
}
