/*
 * What every part of Linux knows: the system of one run, its processes, and their tasks. A task is
 * Linux's side of a thread.
 */
#pragma once

#include "abi/notices.h"
#include "abi/plan.h"
#include "kernel/thread.h"
#include "linux/task/abi.h"
#include "linux/task/areas.h"
#include "linux/task/syscall.h"

struct tree;        /* linux/fs/: all that the processes share of files */
struct descriptors; /* linux/fs/: a table of descriptors */
struct fs_struct;   /* linux/fs/: a working directory and a umask */
struct open_file;   /* linux/fs/: what a descriptor names */

#define HELD_FILES_MAX 2

/* Told of each signal that becomes pending: a signalfd. */
struct signal_listener {
    void (*notify)(struct system *system, struct signal_listener *listener, unsigned signal);
    struct signal_listener *next;
};

struct rlimit {
    uint64_t soft, hard;
};

/* Signals that have been sent and not taken. */
struct sigpending {
    uint64_t set;
    struct queued_signal *first;
};

/* An interval timer or a POSIX one. */
struct signal_timer {
    struct timer timer;
    struct signal_timer *next;
    struct process *process;
    int id, clock;
    int tid;             /* of the task that it signals; 0 for the process */
    struct siginfo info; /* with no signal, it only runs down */
    uint64_t due_ns;     /* by its clock; 0 if it is not set */
    uint64_t interval_ns;
    int32_t overruns; /* that its last signal had */
};

/* Part of a file that was mapped as code, by which the host names addresses. */
struct code_range {
    struct code_range *next, *next_in_space;
    unsigned space, image;
    size_t file;
    uint64_t vaddr, size_bytes, offset;
};

#define PROCESSES_MAX   1024 /* at one time, as is the next */
#define TASKS_MAX       4096
#define UNSUPPORTED_MAX 64
#define FUTEX_QUEUES    64

/* For step_if_polled() in linux/process/clocks.c. */
struct clock_polling {
    uint64_t last_ns;      /* CLOCK_MONOTONIC at the last reading of CLOCK_REALTIME */
    bool read_other_clock; /* since then */
    unsigned rounds;
};

struct system {
    const struct plan *plan;
    const struct plan_job *job;
    struct heap *heap;
    struct scheduler *scheduler;
    struct tree *tree;
    unsigned cpu_count;        /* that the program is told of */
    uint64_t memory_bytes;     /* likewise */
    struct process *processes; /* by `next`, oldest first */
    struct wait_queue polling; /* woken when a descriptor changes or a signal is sent */

    const struct cpu_info *cpu;
    struct helper_data *helper;
    int last_id;
    unsigned process_count, task_count, space_count, queued_signals;
    uint64_t call_count, clock_readings, random_state;
    uint64_t boot_time_s; /* CLOCK_REALTIME less CLOCK_MONOTONIC */
    struct clock_polling clock_polling;
    struct wait_queue futexes[FUTEX_QUEUES];
    struct code_range *code, **code_end;
    struct signal_listener *signal_listeners;
    struct shm_segment *segments; /* of System V shared memory */
    unsigned segments_made;
    struct job_counters *counters; /* the kernel's, for perf_event_open */
    struct perf_events *perf;      /* NULL until that is first called */
    struct memory_use memory;      /* of all processes together, as last counted */
    int64_t resident_bytes;        /* likewise */
    bool out_of_memory;            /* for a page that a program had been promised */
    bool had_concurrent_threads;   /* two threads were alive at once */

    /* How it ended. */
    struct task *last_task;
    unsigned status;   /* as wait() gives it */
    const char *limit; /* that it ran into, if any */
    bool deadlocked;

    bool notices[NOTICE_COUNT];
    struct {
        uint64_t number, calls;
    } unsupported[UNSUPPORTED_MAX];
};

struct process {
    struct system *system;
    struct process *next, *parent;
    struct task *tasks; /* by `next`, oldest first; NULL for a zombie */
    int pid, group, session;
    struct areas *areas;                             /* NULL for a zombie */
    struct node *program;                            /* for /proc/self/exe */
    struct extent arguments, environment, auxiliary; /* on its stack, for /proc */
    struct rlimit limits[RLIM_NLIMITS];

    struct wait_queue child_changed, continued;
    struct task *vfork_parent;
    bool stopped, has_execed;
    bool has_status; /* wait() has yet to collect `status` */
    unsigned status; /* as wait() gives it */
    unsigned exit_signal, parent_death_signal;
    uint64_t ended_tasks_ns, children_ns;
    struct memory_use past_memory, children_memory; /* the first is of programs that it has left */
    uint64_t memory_counted_ns; /* its CPU time when its pages were last counted */

    struct signal_timer *timers;
    int next_timer_id;
    struct sigpending pending;
    struct sigaction actions[NSIG]; /* by the signal less 1 */
};

struct task {
    struct thread thread;
    struct system *system;
    struct process *process;
    struct task *next;
    int tid;
    char name[16];
    struct descriptors *descriptors;
    struct fs_struct *fs;

    /* The present call's, kept while it waits. Both start at 0. */
    uint64_t progress; /* if a signal ends the wait, this is the result unless it is 0 */
    uint64_t until_ns; /* set by task_arm_timeout() */

    const struct call *call; /* NULL unless one waits */
    struct wait_queue *queue;
    const char *waits_for;
    bool restarts; /* after a handler, whatever the handler's flags */
    struct process *vfork_child;
    const struct process *tracer; /* that has stopped it by ptrace, or NULL */
    bool has_stop_to_report;      /* to that tracer's wait4() */
    unsigned held_count;
    struct held_file {
        uint32_t descriptor;
        struct open_file *file;
    } held[HELD_FILES_MAX]; /* what its descriptors named when it began to wait */

    struct sigpending pending;
    uint64_t blocked, blocked_after_call;
    bool restores_blocked;
    bool signalled; /* it was chosen to take a signal */
    struct sigaltstack altstack;
    struct {
        uint64_t vector, error, vaddr;
        unsigned signal; /* until a handler has been called for it */
    } fault;

    struct futex_key {
        const void *object; /* areas, or a node that is mapped shared */
        uint64_t offset;
    } futex;
    uint32_t futex_bits;
    bool futex_woken;
    uint64_t clear_tid_vaddr, robust_list_vaddr, rseq_vaddr;
    uint64_t excluded_cpus;
    int nice_value;
};

/* By a signal or by a tracer. It neither runs nor goes on with its call. */
static inline bool task_is_stopped(const struct task *task)
{
    return task->process->stopped || task->tracer;
}

/* These return NULL if there is none. A zombie is a process, and has no task. */
struct process *process_find(const struct system *system, int pid);
struct task *task_find(const struct system *system, int tid);

uint64_t process_spent_ns(const struct process *process);

/* These return 0 or -EFAULT. Putting NULL writes zeros. */
long put_user(struct task *task, uint64_t vaddr, const void *from, uint64_t size_bytes);
long get_user(struct task *task, void *to, uint64_t vaddr, uint64_t size_bytes);

/* Returns its length, -EFAULT, or -ENAMETOOLONG if it does not fit with its NUL. */
long get_user_string(struct task *task, char *to, uint64_t vaddr, uint64_t capacity_bytes);

/*
 * For `return task_wait(...)`: the call is made again, from the start and at no cost to the
 * program, once `queue` is woken or task_arm_timeout()'s time has come. `queue` may be NULL. `what`
 * completes "waits for" in the report of a deadlock. A signal ends the wait with `progress`, a
 * restart or -EINTR, as the table of calls says.
 */
long task_wait(struct task *task, struct wait_queue *queue, const char *what);

/*
 * Makes the call's waits end `span_ns` from now, or NEVER. A call that is made again keeps the time
 * that it set at first. Returns whether that time has come.
 */
bool task_arm_timeout(struct task *task, uint64_t span_ns);

/* A timespec, or with `unit_ns` NS_PER_US a timeval. Returns 0, -EFAULT or -EINVAL. */
long get_user_time(struct task *task, uint64_t *span_ns, uint64_t vaddr, uint64_t unit_ns);
long put_user_time(struct task *task, uint64_t vaddr, uint64_t span_ns, uint64_t unit_ns);

/* The same for an itimerspec or an itimerval. */
struct timer_setting {
    uint64_t interval_ns, value_ns;
};

long get_user_itimer(struct task *task, struct timer_setting *setting, uint64_t vaddr,
                     uint64_t unit_ns);
long put_user_itimer(struct task *task, uint64_t vaddr, struct timer_setting setting,
                     uint64_t unit_ns);

/* CLOCK_MONOTONIC. CLOCK_REALTIME is `boot_time_s` ahead of it. */
uint64_t system_now_ns(struct system *system);

/* The same bytes in every run. */
long random_fill(struct task *task, uint64_t vaddr, uint64_t size_bytes);

/* Adds a warning to the result, once. */
static inline void system_notice(struct system *system, enum notice_code code)
{
    system->notices[code] = true;
}

/* Signals. */

/* To one task, or if that is NULL to any. Returns 0, or -EAGAIN if too many are queued. */
long signal_send(struct process *process, struct task *task, const struct siginfo *info);

/* To the process, from a timer on a CPU clock: the task that is running is the first choice. */
long signal_send_to_running(struct process *process, const struct siginfo *info);

/* To a process, or to every process of the group whose negative `target` is. 0 means nobody. */
void signal_send_from_kernel(struct system *system, int target, unsigned signal);

/* Tells its parent that a process has ended, stopped or continued, by its `status`. */
void signal_parent(struct process *process);
struct siginfo signal_describe_child(const struct process *process);

uint64_t signal_pending(const struct task *task);

/* Takes the next of those in `set`, blocked or not, and returns its number; or 0. */
unsigned signal_take(struct task *task, uint64_t set, struct siginfo *info);

void signal_discard(struct system *system, struct sigpending *pending, uint64_t set);
void signal_discard_all(struct process *process, uint64_t set);

/* A timer's signal that has not been taken, or NULL. */
struct siginfo *signal_find_timer(const struct sigpending *pending, int timer);

bool signal_is_ignored(const struct process *process, unsigned signal);
void signal_block(struct task *task, uint64_t set); /* that set and no other */

/* Finds other tasks for those of the process's signals that are in `set`. */
void signal_reassign(struct process *process, uint64_t set);

void signal_raise(struct task *task, unsigned signal); /* such as SIGPIPE, for its own call */

/* Blocks the set at `vaddr`, unless that is 0, until the call returns: for ppoll and its kin. */
long signal_mask_during_call(struct task *task, uint64_t vaddr, uint64_t size_bytes);

bool signal_interrupts(const struct task *task); /* a wait would end at once */
