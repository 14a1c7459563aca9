/* What the files of this folder need of one another, and the top of linux/ needs of them. */
#pragma once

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

/* These return CALL_GONE. `status` is as wait() gives it. */
long process_end(struct task *task, unsigned status);
long system_end(struct task *task, const char *limit);

/* Signals. */

#define VECTOR_X87  16
#define VECTOR_SIMD 19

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

/* clang-format off */
#define FOR_EACH_PROCESS_CALL(CALL)                                                                \
    /* clone.c, exec.c and exit.c */                                                               \
    CALL(56, clone, 0) CALL(57, fork, 0) CALL(58, vfork, 0) CALL(435, clone3, 0)                   \
    CALL(218, set_tid_address, 0) CALL(59, execve, 0) CALL(322, execveat, 0)                       \
    CALL(60, exit, 0) CALL(231, exit_group, 0) CALL(61, wait4, RESTARTS)                           \
    CALL(247, waitid, RESTARTS)                                                                    \
    /* signals.c and frame.c */                                                                    \
    CALL(13, rt_sigaction, 0) CALL(14, rt_sigprocmask, 0) CALL(15, rt_sigreturn, 0)                \
    CALL(34, pause, 0) CALL(62, kill, 0) CALL(127, rt_sigpending, 0)                               \
    CALL(128, rt_sigtimedwait, 0) CALL(129, rt_sigqueueinfo, 0) CALL(130, rt_sigsuspend, 0)        \
    CALL(131, sigaltstack, 0) CALL(200, tkill, 0) CALL(234, tgkill, 0)                             \
    CALL(297, rt_tgsigqueueinfo, 0)                                                                \
    /* futex.c */                                                                                  \
    CALL(202, futex, RESTARTS) CALL(273, set_robust_list, 0) CALL(274, get_robust_list, 0)         \
    /* clocks.c and timers.c */                                                                    \
    CALL(35, nanosleep, 0) CALL(96, gettimeofday, 0) CALL(98, getrusage, 0) CALL(100, times, 0)    \
    CALL(201, time, 0) CALL(227, clock_settime, 0) CALL(228, clock_gettime, 0)                     \
    CALL(229, clock_getres, 0) CALL(230, clock_nanosleep, 0)                                       \
    CALL(36, getitimer, 0) CALL(37, alarm, 0) CALL(38, setitimer, 0) CALL(222, timer_create, 0)    \
    CALL(223, timer_settime, 0) CALL(224, timer_gettime, 0) CALL(225, timer_getoverrun, 0)         \
    CALL(226, timer_delete, 0)                                                                     \
    /* identity.c */                                                                               \
    CALL(39, getpid, 0) CALL(110, getppid, 0) CALL(186, gettid, 0) CALL(109, setpgid, 0)           \
    CALL(111, getpgrp, 0) CALL(112, setsid, 0) CALL(121, getpgid, 0) CALL(124, getsid, 0)          \
    CALL(102, getuid, 0) CALL(104, getuid, 0) CALL(107, getuid, 0) CALL(108, getuid, 0)            \
    CALL(105, setuid, 0) CALL(106, setuid, 0) CALL(113, setreuid, 0) CALL(114, setreuid, 0)        \
    CALL(117, setresuid, 0) CALL(119, setresuid, 0) CALL(118, getresuid, 0)                        \
    CALL(120, getresuid, 0) CALL(115, getgroups, 0) CALL(116, setgroups, 0) CALL(125, capget, 0)   \
    CALL(157, prctl, 0) CALL(158, arch_prctl, 0)                                                   \
    /* machine.c */                                                                                \
    CALL(63, uname, 0) CALL(99, sysinfo, 0) CALL(318, getrandom, 0) CALL(97, getrlimit, 0)         \
    CALL(160, setrlimit, 0) CALL(302, prlimit, 0)                                                  \
    /* sched.c */                                                                                  \
    CALL(24, sched_yield, 0) CALL(140, getpriority, 0) CALL(141, setpriority, 0)                   \
    CALL(142, sched_setparam, 0) CALL(143, sched_getparam, 0) CALL(144, sched_setscheduler, 0)     \
    CALL(145, sched_getscheduler, 0) CALL(146, sched_get_priority_max, 0)                          \
    CALL(147, sched_get_priority_min, 0) CALL(148, sched_rr_get_interval, 0)                       \
    CALL(203, sched_setaffinity, 0) CALL(204, sched_getaffinity, 0) CALL(309, getcpu, 0)           \
    CALL(324, membarrier, 0) CALL(334, rseq, 0)
/* clang-format on */

FOR_EACH_PROCESS_CALL(DECLARE_CALL) /* NOLINT(readability-redundant-declaration) */
