/* Queues, timers and time slices. A thread's registers move only when another is about to run. */
#include "kernel/thread.h"

#include "lib/bytes.h"
#include "lib/random.h"

/* A nearer deadline could be reached only by single steps, which disturb other counts. */
#define NEAREST_INSTRUCTIONS 1000

#define CLOCK_START_MAX_NS UINT64_C(1000000000000)
#define BURST_SHARE        64 /* choices within this share of the work so far count as one */

static void leave_queue(struct thread *thread)
{
    struct wait_queue *queue = thread->queue;

    if (!queue)
        return;
    *(thread->previous ? &thread->previous->next : &queue->first) = thread->next;
    *(thread->next ? &thread->next->previous : &queue->last) = thread->previous;
    thread->queue = NULL;
}

void thread_requeue(struct thread *thread, struct wait_queue *queue)
{
    leave_queue(thread);
    if (!queue)
        return;
    thread->queue = queue;
    thread->next = NULL;
    thread->previous = queue->last;
    *(queue->last ? &queue->last->next : &queue->first) = thread;
    queue->last = thread;
}

void timer_set(struct scheduler *scheduler, struct timer *timer, uint64_t at_ns)
{
    struct timer **link = &scheduler->timers;

    if (timer->link && (*timer->link = timer->next))
        timer->next->link = timer->link;
    timer->link = NULL;
    timer->at_ns = at_ns;
    if (at_ns == NEVER)
        return;
    while (*link && (*link)->at_ns <= at_ns)
        link = &(*link)->next;
    timer->link = link;
    timer->next = *link;
    if (timer->next)
        timer->next->link = &timer->next;
    *link = timer;
}

static void end_time_slice(struct thread *thread, struct wait_queue *queue, uint64_t until_ns)
{
    if (thread->scheduler->current == thread)
        thread->scheduler->current = NULL;
    thread_requeue(thread, queue);
    timer_set(thread->scheduler, &thread->timeout, until_ns);
}

void thread_wait(struct thread *thread, struct wait_queue *queue, uint64_t until_ns)
{
    thread->waits = thread->attention = true;
    end_time_slice(thread, queue, until_ns);
}

void thread_yield(struct thread *thread)
{
    thread->waits = false;
    end_time_slice(thread, &thread->scheduler->ready, NEVER);
}

void thread_wake(struct thread *thread)
{
    if (thread->waits)
        thread_yield(thread);
}

void thread_wake_all(struct wait_queue *queue)
{
    while (queue->first)
        thread_yield(queue->first);
}

static void end_sleep(struct timer *timer)
{
    thread_wake(CONTAINER_OF(timer, struct thread, timeout));
}

void scheduler_open(struct scheduler *scheduler, struct heap *heap, const struct cpu_info *cpu,
                    uint64_t seed)
{
    *scheduler = (struct scheduler){
        .heap = heap,
        .seed = seed,
        .random = seed,
        .slowdown = 1 + seed % 2,
        .choice_work = NEVER,
        .earlier_choice_work = NEVER,
        .xfeatures = arch_user_xsave_states(cpu),
        .xsave_bytes = MAX(cpu->xsave_bytes, sizeof(struct xsave_area)),
        .saved_bytes = MAX(cpuid_xsave_bytes(arch_cpuid), sizeof(struct xsave_area)),
    };
    if (seed)
        scheduler->now_ns = random_next(&scheduler->random) % CLOCK_START_MAX_NS;
}

static bool is_in_burst(const struct scheduler *scheduler)
{
    return scheduler->choice_work != NEVER &&
           scheduler->work - scheduler->choice_work <= scheduler->work / BURST_SHARE;
}

void scheduler_note_choice(struct scheduler *scheduler, enum choice choice)
{
    scheduler->choices |= BIT(choice);
    if (is_in_burst(scheduler))
        return;
    scheduler->earlier_choice_work = scheduler->choice_work;
    scheduler->choice_work = scheduler->work;
}

uint64_t scheduler_last_choice(const struct scheduler *scheduler)
{
    return is_in_burst(scheduler) ? scheduler->earlier_choice_work : scheduler->choice_work;
}

static void pre_empt(struct scheduler *scheduler, struct thread *thread)
{
    bool shares_memory = thread->space == scheduler->current->space;

    scheduler_note_choice(scheduler, shares_memory ? CHOICE_THREAD : CHOICE_PROCESS);
    thread->attention = true;
    thread_requeue(thread, &scheduler->ready);
}

/* A seed varies the length of each slice, and lets the last in line go first half the time. */
static void start_time_slice(struct scheduler *scheduler)
{
    uint64_t bits = scheduler->random ? random_next(&scheduler->random) : 0;

    scheduler->current = bits & 1 ? scheduler->ready.last : scheduler->ready.first;
    scheduler->slice_end = scheduler->work + SLICE_INSTRUCTIONS - (bits >> 1) % SLICE_INSTRUCTIONS;
    leave_queue(scheduler->current);
}

struct thread *scheduler_choose(struct scheduler *scheduler)
{
    while (!scheduler->stopped) {
        struct timer *timer = scheduler->timers;
        struct thread *current = scheduler->current;

        if (timer && timer->at_ns <= scheduler->now_ns) {
            if (current)
                scheduler_note_choice(scheduler, CHOICE_CLOCK);
            timer_set(scheduler, timer, NEVER);
            timer->ring(timer);
        } else if (current && (!scheduler->ready.first || scheduler->work < scheduler->slice_end)) {
            return current;
        } else if (scheduler->ready.first) {
            start_time_slice(scheduler);
            if (current)
                pre_empt(scheduler, current);
        } else if (timer && arch_tsc() < *scheduler->limit_tsc) {
            scheduler->idle_ns += timer->at_ns - scheduler->now_ns;
            scheduler->now_ns = timer->at_ns;
        } else {
            break;
        }
    }
    return NULL;
}

uint64_t scheduler_until(const struct scheduler *scheduler)
{
    uint64_t until = scheduler->ready.first ? scheduler->slice_end : NEVER;

    if (scheduler->timers) {
        uint64_t left_ns = scheduler->timers->at_ns - scheduler->now_ns;

        until = MIN(until, scheduler->work + left_ns / scheduler->slowdown);
    }
    return MAX(until, scheduler->work + NEAREST_INSTRUCTIONS);
}

bool thread_start(struct thread *thread, struct scheduler *scheduler, struct thread *parent)
{
    struct thread_counts *counts = heap_take_zeroed(scheduler->heap, sizeof(*counts));
    struct thread_counts *last = scheduler->last_counts;

    thread->xsave_area = heap_take_zeroed(scheduler->heap, scheduler->saved_bytes);
    if (!counts || !thread->xsave_area)
        return false;
    counts->number = last ? last->number + 1 : 0;
    *(last ? &last->next : &scheduler->first_counts) = scheduler->last_counts = counts;
    thread->counts = counts;
    thread->scheduler = scheduler;
    thread->registers = &thread->saved;
    thread->timeout.ring = end_sleep;
    if (parent) {
        thread->saved = *parent->registers;
        thread->bases[SEGMENT_FS] = thread_base(parent, SEGMENT_FS);
        thread->bases[SEGMENT_GS] = thread_base(parent, SEGMENT_GS);
        bytes_copy(thread->xsave_area, thread_xsave_area(parent), scheduler->saved_bytes);
    }
    thread_yield(thread);
    return true;
}

void thread_reset(struct thread *thread, uint64_t rip, uint64_t rsp)
{
    arch_user_start(thread->registers, rip, rsp);
    thread->registers->rflags |= RFLAGS_INTERRUPTS;
    thread_set_base(thread, SEGMENT_FS, 0);
    thread_set_base(thread, SEGMENT_GS, 0);
    thread_reset_xsave_area(thread);
}

void thread_end(struct thread *thread)
{
    struct scheduler *scheduler = thread->scheduler;

    end_time_slice(thread, NULL, NEVER);
    if (scheduler->loaded == thread)
        scheduler->loaded = NULL;
    if (scheduler->xsave_owner == thread)
        scheduler->xsave_owner = NULL;
    heap_give(scheduler->heap, thread->xsave_area, scheduler->saved_bytes);
}

static void pass_vectors(struct scheduler *scheduler, struct thread *to)
{
    struct thread *from = scheduler->xsave_owner;

    arch_vectors_exchange(from ? from->xsave_area : NULL, to ? to->xsave_area : NULL,
                          scheduler->xfeatures);
    scheduler->xsave_owner = to;
}

void thread_load(struct thread *thread)
{
    struct scheduler *scheduler = thread->scheduler;
    struct thread *old = scheduler->loaded;

    if (scheduler->xsave_owner != thread)
        pass_vectors(scheduler, thread);
    if (old == thread)
        return;
    for (enum segment segment = SEGMENT_FS; segment <= SEGMENT_GS; segment++) {
        if (old)
            old->bases[segment] = arch_user_base(segment);
        arch_user_set_base(segment, thread->bases[segment]);
    }
    if (old) {
        old->saved = *old->registers;
        old->registers = &old->saved;
    }
    thread->registers = arch_user_registers();
    *thread->registers = thread->saved;
    scheduler->loaded = thread;
}

struct xsave_area *thread_xsave_area(struct thread *thread)
{
    if (thread->scheduler->xsave_owner == thread)
        pass_vectors(thread->scheduler, NULL);
    return thread->xsave_area;
}

void thread_reset_xsave_area(struct thread *thread)
{
    if (thread->scheduler->xsave_owner == thread)
        thread->scheduler->xsave_owner = NULL;
    *thread->xsave_area =
        (struct xsave_area){ .fpu_control = XSAVE_FPU_CONTROL_RESET, .mxcsr = XSAVE_MXCSR_RESET };
}

uint64_t thread_base(const struct thread *thread, enum segment segment)
{
    return thread->scheduler->loaded == thread ? arch_user_base(segment) : thread->bases[segment];
}

void thread_set_base(struct thread *thread, enum segment segment, uint64_t vaddr)
{
    if (thread->scheduler->loaded == thread)
        arch_user_set_base(segment, vaddr);
    thread->bases[segment] = vaddr;
}
