/* What the files of this folder need of one another, and the top of linux/ needs of them. */
#pragma once

#include "abi/stops.h"
#include "linux/memory/memory.h"

/* Birth and death. */

/* A process with one task and no memory yet. NULL when out of memory. */
struct task *process_create_first(struct system *system);

/* Runs the job's program in it. */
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
#define VECTOR_X87  16
#define VECTOR_SIMD 19

/* For a new program: a signal that was ignored stays so, and the rest get their default action. */
void signal_reset_handlers(struct process *process);

/* Acts on those that the task can take. Returns false if it is no more, or has been stopped. */
bool deliver_signals(struct task *task);

void deliver_fault(struct task *task, uint64_t vaddr);

/* What the fault is called that `task->fault` describes. */
const char *deliver_fault_name(const struct task *task);

/* Sends a signal that can be neither blocked nor ignored: then it kills. */
void deliver_by_force(struct task *task, struct signal_info info);

/* Makes the task call the handler. Returns false if its stack or the handler will not do. */
bool frame_push(struct task *task, const struct signal_info *info,
                const struct signal_action *action);

long frame_set_stack(struct task *task, const struct signal_stack *stack, uint64_t rsp);
struct signal_stack frame_stack(const struct task *task, uint64_t rsp);

/* Futexes and restartable sequences. */

void futex_wake_one(struct task *task, uint64_t vaddr);
void futex_release_robust(struct task *task);

/* Aborts the sequence that a task was in when it was preempted or signalled, if any. */
void rseq_interrupt(struct task *task);

/* Time. */

/* Returns 0 or -EINVAL. A clock that counts work has been pinned. */
long clock_read(struct system *system, int clock, uint64_t *now_ns);

bool clock_counts_work(int clock);

/* The same clock, by a number that means it to any task. */
int clock_pin(const struct task *task, int clock);

long put_user_usage(struct task *task, uint64_t vaddr, uint64_t spent_ns, struct memory_use memory);

/* With `all`, those of setitimer() too, which outlast an exec. */
void timers_delete(struct process *process, bool all);

void limits_set_defaults(struct process *process);
