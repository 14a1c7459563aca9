/*
 * The levels of shadow stacks: a chain for each thread, and one for each stack that no thread is
 * on, such as a waiting coroutine's. Levels are numbered from 1.
 */
#pragma once

#include "abi/profile.h"
#include "user/translator/array.h"

struct level {
    uint64_t rsp;        /* where its return address lies */
    uint64_t caller_rip; /* where it returns to */
    uint64_t caller_rsp; /* for a handler */
    uint32_t frame, below;
    uint32_t call; /* the pair that made it, which is only a hint */
    uint32_t r14;  /* as in the first trace_row after its call */
    uint8_t kind;

    /* Only while the program may come back to its stack by returning from this level. */
    bool is_suspended;
    uint32_t next_suspended;
    uint32_t bottom;      /* the lowest level of its chain */
    struct thread *owner; /* the thread that has levels above it, on another stack; or NULL */
};

struct thread {
    uint64_t rip, rsp; /* where it was left */
    uint32_t top;      /* 0 until it has run */
    uint32_t root;     /* the level of the thread itself, which is in no chain */
    uint32_t bottom;   /* the level just above that */
    uint32_t visit;    /* a call of its chain that was made on another stack, or 0 */
    uint32_t home;     /* the top of the thread's own stack, while that is parked */

    uint64_t cut_rip, rsp_before_cut; /* see note_cut() in shadow_stack.c */
};

#define LEVELS_BUCKET_BITS 14

struct level_table {
    uint32_t buckets[BIT(LEVELS_BUCKET_BITS)];       /* of suspended levels */
    bool is_resume_point[BIT(LEVELS_BUCKET_BITS)];   /* by an address's hash, which may collide */
    uint32_t latest_by_r14[BIT(LEVELS_BUCKET_BITS)]; /* the last level to be suspended */
    struct level levels[];
};

#define LEVEL_TABLE ((struct level_table *)array_start(ARRAY_LEVELS))
#define LEVELS      (LEVEL_TABLE->levels)

void levels_push(struct thread *thread, uint32_t frame, enum profile_frame_kind kind, uint64_t rsp,
                 uint64_t caller_rip);
void levels_pop_to(struct thread *thread, uint32_t wanted);

/* There are so many that calls must be going unreturned. */
bool levels_are_exhausted(void);

/*
 * The top level is a call that was made on another stack, as Go's scheduler is called. Any thread
 * may now resume the level below it.
 */
void levels_begin_visit(struct thread *thread);

/* The suspended level whose return leads to that state, or 0. */
uint32_t levels_find_suspended(uint64_t rip, uint64_t rsp);

/* The same for a goroutine whose stack has grown or shrunk, and so moved. Its levels move too. */
uint32_t levels_find_moved(uint64_t rip, uint64_t rsp, uint32_t r14);

/* Suspends the thread's chain, and leaves it only its root. */
void levels_park(struct thread *thread);

/* Parks the thread's chain, and gives it the one that ends in a suspended level. */
void levels_resume(struct thread *thread, uint32_t suspended);
