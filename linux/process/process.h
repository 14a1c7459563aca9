/* What the files of this folder need of one another, and the top of linux/ needs of them. */
#pragma once

#include "abi/stops.h"
#include "linux/memory/memory.h"

/* Birth and death. */

/* A process with one task and no memory yet. NULL when out of memory. */
struct task *process_create_first(struct system *system);

/* Loads the job's program into it. */
enum err exec_first(struct task *task);

void task_set_name(struct task *task, const char *name);

/* Does what a task leaves behind in memory that it gives up, and lets a vfork parent go on. */
void task_leave_memory(struct task *task);

void task_end_others(struct task *task);

/* These return CALL_GONE. `status` is as wait() gives it, and `limit` is a STOP_*. */
long process_end(struct task *task, unsigned status);
long system_end(struct task *task, const char *limit);

/* Signals. */

/* Exceptions beyond those that arch/ names. Intel SDM vol. 3A, table 6-1. */
#define X86_TRAP_MF 16
#define X86_TRAP_XF 19

/* For a new program: a signal that was ignored stays so, and the rest get their default action. */
void signal_reset_handlers(struct process *process);

/* Acts on those that the task can take. Returns false if it is no more, or has been stopped. */
bool deliver_signals(struct task *task);

void deliver_fault(struct task *task, uint64_t vaddr);

/* What the fault is called that `task->fault` describes. */
const char *deliver_fault_name(const struct task *task);

/* Sends a signal that can be neither blocked nor ignored: then it kills. */
void force_signal(struct task *task, struct siginfo info);

/* Makes the task call the handler. Returns false if its stack or the handler will not do. */
bool signal_frame_push(struct task *task, const struct siginfo *info,
                       const struct sigaction *action);

long altstack_set(struct task *task, const struct sigaltstack *stack, uint64_t rsp);
struct sigaltstack altstack_get(const struct task *task, uint64_t rsp);

/* Tracing. */

/* Whether the tracer has stopped that task, and not yet waited for it. It now has. */
bool ptrace_take_stop(const struct process *tracer, int tid);

void ptrace_detach_all(const struct process *tracer);

/* Futexes and restartable sequences. */

void futex_wake_one(struct task *task, uint64_t vaddr);
void futex_release_robust(struct task *task);

/* Aborts the sequence that a task was in when it was preempted or signalled, if any. */
void rseq_interrupt(struct task *task);

/* Time. */

/* Returns 0 or -EINVAL. A CPU-time clock must come from clock_resolve(). */
long clock_read(struct system *system, int clock, uint64_t *now_ns);

bool clock_is_cpu_time(int clock);

/* The same clock, by a number that means it to any task. */
int clock_resolve(const struct task *task, int clock);

long put_user_usage(struct task *task, uint64_t vaddr, uint64_t spent_ns, struct memory_use memory);

/* With `all`, those of setitimer() too, which outlast an exec. */
void timers_delete(struct process *process, bool all);

void limits_set_defaults(struct process *process);
