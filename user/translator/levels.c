/* Suspended levels are found by their RSP, in a hash table with chains. */
#include "user/translator/levels.h"

#include "user/translator/call_tree.h"

#define WORD_BYTES 8
#define LEVELS_MAX 4000000 /* of all chains */
#define GOLDEN     UINT64_C(0x9e3779b97f4a7c15)

/* Go's stacks are multiples of this, and so is the distance by which it moves one. */
#define GO_STACK_MIN_BYTES 2048

/* With more suspended levels, searching them all for a moved stack would take too long. */
#define SEARCHED_MAX 20000

static uint32_t level_count, free_levels, suspended_count;

static size_t hash(uint64_t vaddr)
{
    return vaddr * GOLDEN >> (64 - LEVELS_BUCKET_BITS);
}

static uint32_t new_level(struct level level)
{
    uint32_t i = free_levels;

    if (i) {
        free_levels = LEVELS[i].below;
    } else {
        i = ++level_count;
        array_reserve(ARRAY_LEVELS, sizeof(*LEVEL_TABLE) + (i + 1) * sizeof(struct level));
    }
    LEVELS[i] = level;
    return i;
}

static void free_level(uint32_t i)
{
    LEVELS[i].below = free_levels;
    free_levels = i;
}

bool levels_are_exhausted(void)
{
    return level_count >= LEVELS_MAX && !free_levels;
}

static uint32_t suspended_at(uint64_t rsp)
{
    uint32_t i = suspended_count ? LEVEL_TABLE->buckets[hash(rsp)] : 0;

    while (i && LEVELS[i].rsp != rsp)
        i = LEVELS[i].next_suspended;
    return i;
}

static void unsuspend(uint32_t i)
{
    uint32_t *link = &LEVEL_TABLE->buckets[hash(LEVELS[i].rsp)];

    while (*link != i)
        link = &LEVELS[*link].next_suspended;
    *link = LEVELS[i].next_suspended;
    LEVELS[i].is_suspended = false;
    suspended_count--;
}

/* Takes the levels below the thread's visit away from it. A stand-in keeps their frame. */
static void detach_visited(struct thread *thread)
{
    struct level *visited = &LEVELS[LEVELS[thread->visit].below];

    thread->bottom = new_level((struct level){ .rsp = visited->rsp,
                                               .frame = visited->frame,
                                               .below = thread->root,
                                               .kind = PROFILE_FRAME_GAP });
    LEVELS[thread->visit].below = thread->bottom;
    thread->visit = 0;
    visited->owner = NULL;
}

/* Ends a level's suspension, and makes its chain nobody's. */
static void take_chain(uint32_t top)
{
    if (LEVELS[top].owner)
        detach_visited(LEVELS[top].owner);
    unsuspend(top);
}

static void free_chain(uint32_t top)
{
    uint32_t bottom = LEVELS[top].bottom;

    take_chain(top);
    for (uint32_t i = top, below; i != bottom; i = below) {
        below = LEVELS[i].below;
        free_level(i);
    }
    free_level(bottom);
}

static void suspend(uint32_t i, uint32_t bottom, struct thread *owner)
{
    struct level *level = &LEVELS[i];
    uint32_t *bucket = &LEVEL_TABLE->buckets[hash(level->rsp)];
    uint32_t ended = suspended_at(level->rsp);

    /* Its memory is another stack's now. */
    if (ended)
        free_chain(ended);
    level->is_suspended = true;
    level->bottom = bottom;
    level->owner = owner;
    level->next_suspended = *bucket;
    *bucket = i;
    LEVEL_TABLE->is_resume_point[hash(level->caller_rip)] = true;
    LEVEL_TABLE->latest_by_r14[hash(level->r14)] = i;
    suspended_count++;
}

void levels_push(struct thread *thread, uint32_t frame, enum profile_frame_kind kind, uint64_t rsp,
                 uint64_t caller_rip)
{
    uint32_t below = thread->top;

    thread->top = new_level((struct level){
        .rsp = rsp, .caller_rip = caller_rip, .frame = frame, .below = below, .kind = kind });
    if (!below)
        thread->root = thread->top;
    else if (below == thread->root)
        thread->bottom = thread->top;
}

void levels_pop_to(struct thread *thread, uint32_t wanted)
{
    while (thread->top != wanted) {
        uint32_t i = thread->top;

        thread->top = LEVELS[i].below;
        if (i == thread->visit) {
            unsuspend(thread->top);
            thread->visit = 0;
        }
        free_level(i);
    }
}

void levels_begin_visit(struct thread *thread)
{
    uint32_t visited = LEVELS[thread->top].below;

    if (thread->visit || visited == thread->root)
        return;
    suspend(visited, thread->bottom, thread);
    thread->visit = thread->top;
}

uint32_t levels_find_suspended(uint64_t rip, uint64_t rsp)
{
    uint32_t i = suspended_at(rsp - WORD_BYTES);

    return i && LEVELS[i].caller_rip == rip ? i : 0;
}

static bool has_moved(const struct level *level, uint64_t rip, uint64_t rsp, uint32_t r14)
{
    return level->is_suspended && level->caller_rip == rip && level->r14 == r14 &&
           (rsp - WORD_BYTES - level->rsp) % GO_STACK_MIN_BYTES == 0;
}

static uint32_t search_moved(uint64_t rip, uint64_t rsp, uint32_t r14)
{
    uint32_t latest = LEVEL_TABLE->latest_by_r14[hash(r14)];

    if (has_moved(&LEVELS[latest], rip, rsp, r14))
        return latest;

    /* Only if another goroutine has taken that slot is there a reason to search. */
    if (!latest || LEVELS[latest].r14 == r14 || !LEVEL_TABLE->is_resume_point[hash(rip)] ||
        suspended_count > SEARCHED_MAX)
        return 0;
    for (size_t bucket = 0; bucket < ARRAY_LEN(LEVEL_TABLE->buckets); bucket++)
        for (uint32_t i = LEVEL_TABLE->buckets[bucket]; i; i = LEVELS[i].next_suspended)
            if (has_moved(&LEVELS[i], rip, rsp, r14))
                return i;
    return 0;
}

uint32_t levels_find_moved(uint64_t rip, uint64_t rsp, uint32_t r14)
{
    uint32_t top = search_moved(rip, rsp, r14);

    if (!top)
        return 0;

    uint64_t distance = rsp - WORD_BYTES - LEVELS[top].rsp;
    uint32_t bottom = LEVELS[top].bottom;

    take_chain(top);
    for (uint32_t i = top; i != bottom; i = LEVELS[i].below)
        LEVELS[i].rsp += distance;
    LEVELS[bottom].rsp += distance;
    suspend(top, bottom, NULL);
    return top;
}

void levels_park(struct thread *thread)
{
    if (thread->visit)
        detach_visited(thread);
    if (thread->top == thread->root)
        return;
    if (LEVELS[thread->bottom].kind != PROFILE_FRAME_GAP)
        thread->home = thread->top;
    suspend(thread->top, thread->bottom, NULL);
    thread->top = thread->root;
}

void levels_resume(struct thread *thread, uint32_t suspended)
{
    uint32_t root_frame = LEVELS[thread->root].frame;

    take_chain(suspended);
    levels_park(thread);
    thread->top = suspended;
    thread->bottom = LEVELS[suspended].bottom;
    LEVELS[thread->bottom].below = thread->root;
    if (thread->home == suspended)
        thread->home = 0;

    /* It last ran on another thread. */
    if (call_tree_root(LEVELS[suspended].frame) != root_frame)
        for (uint32_t i = suspended; i != thread->root; i = LEVELS[i].below)
            LEVELS[i].frame = call_tree_move(LEVELS[i].frame, root_frame);
}
