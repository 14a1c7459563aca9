/*
 * Threads, which are saved registers that can wait, and the choice of who runs. Time is the work
 * done, a nanosecond an instruction, and leaps ahead when all are asleep; so the choice repeats.
 * A seed other than 0 varies the time slices and where the clock starts. An odd one also halves the
 * program's speed by that clock, which shows up a program that paces itself.
 */
#pragma once

#include "kernel/memory/space.h"
#include "lib/platform/xsave.h"

#define NEVER UINT64_MAX

#define SLICE_INSTRUCTIONS 4000000 /* after which a thread gives way to one that is ready */

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Zero is an empty one. */
struct wait_queue {
    struct thread *first, *last;
};

/* Zero but for `ring` until it is first set. */
struct timer {
    void (*ring)(struct timer *timer);
    uint64_t at_ns;
    struct timer *next, **link; /* `link` is NULL unless it is set */
};

/* What a thread has counted. It outlives the thread. */
struct thread_counts {
    struct thread_counts *next;
    unsigned number; /* in order of creation */
    int pid, tid;
    char name[16];
    bool ended_process; /* its process ended with it, and so with `wait_status` */
    unsigned wait_status;
    struct thread_marks *marks;             /* NULL until it has made one */
    uint64_t values[RINGSIDE_COUNTERS_MAX]; /* for each slot of the meter */
};

struct thread {
    struct user_registers *registers; /* the core's while it is loaded, and otherwise `saved` */
    struct scheduler *scheduler;
    struct space *space;
    struct thread_counts *counts;
    uint64_t spent_ns;
    bool attention; /* Linux must see it before it goes back to ring 3 */
    bool waits;

    struct wait_queue *queue; /* that it is in, if any */
    struct thread *next, *previous;
    struct timer timeout;

    struct user_registers saved;
    uint64_t bases[2]; /* by enum segment */
    struct xsave_area *xsave_area;
};

/* What a program can meet that is arbitrary, and that its seed settles. */
enum choice {
    CHOICE_CLOCK,   /* it read the time, or a timer rang while it worked */
    CHOICE_RANDOM,  /* it read random bytes */
    CHOICE_PROCESS, /* a process was pre-empted */
    CHOICE_THREAD,  /* a thread was, by one that shares its memory */
};

struct scheduler {
    struct thread *current; /* whose time slice it is; NULL between slices */
    struct wait_queue ready;
    struct timer *timers; /* soonest first */
    uint64_t work;        /* instructions so far */
    uint64_t now_ns;
    uint64_t idle_ns;   /* for which every thread slept */
    uint64_t slice_end; /* in `work` */
    uint64_t seed;
    uint64_t random;   /* 0: equal slices, in order */
    unsigned slowdown; /* nanoseconds for each instruction */
    unsigned choices;  /* a bit for each enum choice that the program has met */
    uint64_t choice_work,
        earlier_choice_work; /* where the last two bursts of them began, or NEVER */
    const uint64_t *limit_tsc;
    bool stopped;

    struct thread *loaded;      /* whose general registers and bases the core holds */
    struct thread *xsave_owner; /* likewise, the vector registers */
    uint64_t xfeatures;         /* that XSAVE handles; 0 without it */
    size_t xsave_bytes;         /* of those */
    size_t saved_bytes;         /* of the real CPU's, which a translated program may not be shown */
    struct heap *heap;
    struct thread_counts *first_counts, *last_counts;
};

/* Runs on the job's core. */
void scheduler_open(struct scheduler *scheduler, struct heap *heap, const struct cpu_info *cpu,
                    uint64_t seed);

/* Returns NULL once it is stopped, past `limit_tsc`, or left with only waits that nothing ends. */
struct thread *scheduler_choose(struct scheduler *scheduler);

/* The `work` at which it must choose again, or NEVER. */
uint64_t scheduler_until(const struct scheduler *scheduler);

void scheduler_note_choice(struct scheduler *scheduler, enum choice choice);

/* The `work` at the last choice that had enough of the run after it to matter, or NEVER. */
uint64_t scheduler_last_choice(const struct scheduler *scheduler);

/* Replaces any time that it was set for. NEVER cancels it. */
void timer_set(struct scheduler *scheduler, struct timer *timer, uint64_t at_ns);

/* Makes a zeroed thread ready, as a copy of `parent` if there is one. False when out of memory. */
bool thread_start(struct thread *thread, struct scheduler *scheduler, struct thread *parent);

/* Gives it the registers that a program starts with. */
void thread_reset(struct thread *thread, uint64_t rip, uint64_t rsp);

void thread_end(struct thread *thread);

/* Ends its time slice, until it or `queue` is woken or the time comes. `queue` may be NULL. */
void thread_wait(struct thread *thread, struct wait_queue *queue, uint64_t until_ns);

void thread_wake(struct thread *thread); /* if it waits */
void thread_wake_all(struct wait_queue *queue);
void thread_yield(struct thread *thread);

/* Moves a thread that waits to the end of another queue. */
void thread_requeue(struct thread *thread, struct wait_queue *queue);

/* Puts all its registers into the core. */
void thread_load(struct thread *thread);

/* Its vector registers, to read or change until it is next loaded. */
struct xsave_area *thread_xsave_area(struct thread *thread);
void thread_reset_xsave_area(struct thread *thread);

uint64_t thread_base(const struct thread *thread, enum segment segment);
void thread_set_base(struct thread *thread, enum segment segment, uint64_t vaddr);

static inline void thread_spend(struct thread *thread, uint64_t span_ns)
{
    span_ns *= thread->scheduler->slowdown;
    thread->spent_ns += span_ns;
    thread->scheduler->now_ns += span_ns;
}
