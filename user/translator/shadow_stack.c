/*
 * Each thread has a shadow stack, whose levels name frames of the call tree. A call adds a level,
 * and a return to that call's place takes it off. After any other return or indirect jump, as in
 * longjmp() or an exception, RSP says which level goes on. A tail call adds no level, but moves its
 * level to another frame.
 *
 * A coroutine or goroutine has a chain of levels of its own, which levels.c keeps while it waits.
 * It is resumed by a return or a jump to where its last call returns to, with that call's RSP.
 */
#include "user/translator/shadow_stack.h"

#include "user/translator/call_tree.h"
#include "user/translator/levels.h"

#define WORD_BYTES         8
#define GOROUTINE_REGISTER 14         /* R14 */
#define FRAME_MAX_BYTES    (64 * MIB) /* an RSP further below a level's is on another stack */
#define NEAR_BYTES         1024 /* loading RSP with a value this near to it changes no stack */
#define CALL_ALIGN_BYTES   16   /* of RSP at a call, and so not at a function's start */

#define SYS_RT_SIGRETURN 15
#define SYS_CLONE        56 /* fork and vfork follow */
#define SYS_VFORK        58
#define SYS_CLONE3       435

/* A thread's stack at a system call that may start a child, with the top level first. */
struct inherited_stack {
    uint64_t rip, rsp, count;
    struct {
        struct level level;
        struct call call;
    } items[];
};

#define INHERITED_STACK ((struct inherited_stack *)array_start(ARRAY_INHERITED_STACK))
#define INHERITED_STACK_ITEMS_MAX                                                                  \
    ((TRANSLATOR_INHERITED_STACK_BYTES - sizeof(struct inherited_stack)) /                         \
     sizeof(*INHERITED_STACK->items))

#define PAIRS  ((struct pair *)array_start(ARRAY_PAIRS))
#define BLOCKS ((struct profiled *)array_start(ARRAY_BLOCKS))

static struct thread *thread;
static const struct profiled *last; /* the block whose branch has not been followed yet */
static uint64_t last_rsp;           /* at its start */
static bool last_loads_rsp;
static uint32_t r14; /* where that branch has led */

/* The row of this trace that is the rest of a block which loaded RSP; or NULL. */
static const struct trace_row *rest_of_load;

static struct level *top(void)
{
    return &LEVELS[thread->top];
}

static void push(uint32_t frame, enum profile_frame_kind kind, uint64_t rsp, uint64_t caller_rip)
{
    levels_push(thread, frame, kind, rsp, caller_rip);
    top()->r14 = r14;
}

static void pop_to(uint32_t wanted)
{
    levels_pop_to(thread, wanted);
}

/* The topmost level of that kind; otherwise 0. */
static uint32_t find_kind(enum profile_frame_kind kind)
{
    uint32_t i = thread->top;

    while (i && LEVELS[i].kind != kind)
        i = LEVELS[i].below;
    return i;
}

/* Begins a chain whose callers are not known. `rip` is where its code starts, or 0. */
static void push_gap(enum profile_gap gap, uint64_t rip, uint64_t rsp)
{
    push(call_tree_gap(top()->frame, gap, rip), PROFILE_FRAME_GAP, rsp, 0);
}

static bool holds(const struct level *level, uint64_t rsp)
{
    return level->rsp - rsp < FRAME_MAX_BYTES;
}

static bool has_left(const struct level *level, uint64_t rsp)
{
    /* A handler may have a stack of its own, so what tells is where it interrupted. */
    if (level->kind == PROFILE_FRAME_SIGNAL)
        return level->caller_rsp <= rsp;

    /* Far above the call, at a function's start, RSP is in a coroutine's stack in a local array. */
    return level->kind == PROFILE_FRAME_CALL && level->rsp < rsp &&
           (rsp - level->rsp < NEAR_BYTES || rsp % CALL_ALIGN_BYTES == 0);
}

/*
 * The level of a chain that goes on after longjmp() or an exception; or 0. RSP must lie between two
 * levels: above one that has gone, and not above the one that called it.
 */
static uint32_t find_unwound(uint32_t from, uint32_t bottom, uint64_t rsp)
{
    for (uint32_t gone = from; gone != thread->root;) {
        uint32_t below = gone == bottom ? thread->root : LEVELS[gone].below;

        /* A visit and its caller are on two stacks, and anything may lie between those. */
        bool is_one_stack = gone != thread->visit || LEVELS[below].rsp - rsp < NEAR_BYTES;

        if (is_one_stack && holds(&LEVELS[below], rsp) && has_left(&LEVELS[gone], rsp))
            return below;
        gone = below;
    }
    return 0;
}

/* The program has returned from a suspended level, if that is not 0. */
static bool resume(uint32_t suspended)
{
    if (suspended) {
        levels_resume(thread, suspended);
        if (top()->kind == PROFILE_FRAME_CALL)
            pop_to(top()->below);
    }
    return suspended;
}

static bool unwind(uint64_t rsp)
{
    uint32_t level = find_unwound(thread->top, thread->bottom, rsp);

    if (level)
        pop_to(level);
    return level;
}

/* The same into the thread's own stack, from another. */
static bool unwind_home(uint64_t rsp)
{
    const struct level *home = &LEVELS[thread->home];

    if (!thread->home || !home->is_suspended || home->owner ||
        LEVELS[home->bottom].below != thread->root ||
        LEVELS[home->bottom].kind == PROFILE_FRAME_GAP)
        return false;

    uint32_t level =
        home->rsp - rsp < NEAR_BYTES ? thread->home : find_unwound(thread->home, home->bottom, rsp);

    if (level) {
        levels_resume(thread, thread->home);
        pop_to(level);
    }
    return level;
}

static void enter_new_stack(uint64_t rip, uint64_t rsp)
{
    levels_park(thread);
    push_gap(PROFILE_GAP_SWITCHED, rip, rsp);
}

/* The program has gone where no return of the top level leads. */
static void follow_escape(uint64_t rip, uint64_t rsp)
{
    if (resume(levels_find_suspended(rip, rsp)) || unwind(rsp) || unwind_home(rsp))
        return;
    enter_new_stack(rip, rsp);
}

/* The last block has loaded RSP, and jumped. */
static void follow_stack_load(uint64_t rip, uint64_t rsp)
{
    if (resume(levels_find_suspended(rip, rsp)) || resume(levels_find_moved(rip, rsp, r14)))
        return;

    /* A function may move RSP within its own frame, as for an array of variable length. */
    if (holds(top(), rsp) && rsp + NEAR_BYTES > last_rsp)
        return;
    if (!unwind(rsp) && !unwind_home(rsp))
        enter_new_stack(rip, rsp);
}

static void follow_call(uint64_t rip, uint64_t rsp)
{
    uint64_t caller_rip = last->rip + last->size_bytes;

    /* Its own return address is gone, so that call was only a way to learn an address. */
    while (!last_loads_rsp && top()->kind == PROFILE_FRAME_CALL && rsp - top()->rsp < PAGE_BYTES)
        pop_to(top()->below);
    if (levels_are_exhausted()) {
        pop_to(thread->root);
        push_gap(PROFILE_GAP_TOO_DEEP, 0, rsp);
    }
    push(call_tree_enter(top()->frame, (struct call){ PROFILE_FRAME_CALL, caller_rip - 1, rip }, 1),
         PROFILE_FRAME_CALL, rsp, caller_rip);
    if (last_loads_rsp && last_rsp - rsp > NEAR_BYTES)
        levels_begin_visit(thread);
}

static void follow_return(uint64_t rip, uint64_t rsp)
{
    struct level *level = top();

    bool is_in_place = rsp == level->rsp + WORD_BYTES;

    /* Two coroutines that wait in the same function differ only in RSP. */
    if (!is_in_place && resume(levels_find_suspended(rip, rsp)))
        return;
    if (rip == level->caller_rip && level->kind == PROFILE_FRAME_CALL) {
        pop_to(level->below);
    } else if (is_in_place && level->kind == PROFILE_FRAME_SIGNAL) {
        level->rsp = rsp; /* on its way to the system call that ends it */
    } else if (is_in_place && level->kind == PROFILE_FRAME_GAP) {
        /* A coroutine's first function returns into code that ends the coroutine. */
        level->rsp = rsp;
        level->frame = call_tree_before_jumps(level->frame);
    } else {
        follow_escape(rip, rsp);
    }
}

/* A tail call leaves the return address on top of the stack. */
static void follow_jump(uint64_t rip, uint64_t rsp)
{
    uint64_t end = last->rip + last->size_bytes;
    struct level *level = top();

    if (rsp != level->rsp || level->kind == PROFILE_FRAME_THREAD)
        return;

    /* Conditional tail calls are rare, and a frame for each `if` of a leaf would be too many. */
    if (last->last_flow == X86_FLOW_CONDITIONAL && rip - end < PAGE_BYTES)
        return;
    level->frame = call_tree_jump(level->frame, end - 1, rip);
}

static bool jumps(enum x86_flow flow)
{
    return flow == X86_FLOW_CONDITIONAL || flow == X86_FLOW_JUMP || flow == X86_FLOW_INDIRECT_JUMP;
}

static bool calls(enum x86_flow flow)
{
    return flow == X86_FLOW_CALL || flow == X86_FLOW_INDIRECT_CALL;
}

/* The last block's branch has led there. */
static void follow(uint64_t rip, uint64_t rsp)
{
    if (calls(last->last_flow))
        follow_call(rip, rsp);
    else if (last->last_flow == X86_FLOW_RETURN)
        follow_return(rip, rsp);
    else if (last->last_flow == X86_FLOW_INDIRECT_JUMP && last_loads_rsp && rsp != top()->rsp)
        follow_stack_load(rip, rsp);
    else if (last->last_flow == X86_FLOW_INDIRECT_JUMP && !holds(top(), rsp))
        follow_escape(rip, rsp);
    else if (jumps(last->last_flow))
        follow_jump(rip, rsp);
}

/*
 * A deadline or a signal may come between the load of RSP that switches stacks and its branch. The
 * rest of the block, from `rip`, is then another block, which must count as having made the load.
 */
static void note_cut(uint64_t rip)
{
    if (last && last_loads_rsp) {
        thread->cut_rip = rip;
        thread->rsp_before_cut = last_rsp;
    }
}

/* As follow(), for the last block of a trace. */
static void follow_trace_end(uint64_t rip, uint64_t rsp)
{
    if (!last)
        return;
    if (calls(last->last_flow) || jumps(last->last_flow) || last->last_flow == X86_FLOW_RETURN)
        follow(rip, rsp);
    else
        note_cut(rip);
}

/*
 * Pairs are made in the order in which they run, so their successors lie near them, where the hash
 * table's entries lie anywhere. A call's first successor is its callee, and its second its return.
 */
static uint32_t find_successor(uint32_t *successor, uint32_t index)
{
    if (!*successor || PAIRS[*successor].index != index || PAIRS[*successor].frame != top()->frame)
        *successor = call_tree_pair(top()->frame, index);
    return *successor;
}

static uint32_t pair_after_call(struct pair *from, const struct trace_row *row)
{
    struct pair *callee = &PAIRS[from->successors[0]];

    /* Otherwise follow_call() may drop levels first, and the callee's frame is not the usual one.
     */
    bool is_plain_call = row->rsp < top()->rsp && !last_loads_rsp && !levels_are_exhausted();

    if (!is_plain_call) {
        follow_call(BLOCKS[row->index].rip, row->rsp);
        return call_tree_pair(top()->frame, row->index);
    }
    if (from->successors[0] && callee->index == row->index) {
        /* The callee is the same as last time, so its frame needs no search. */
        push(callee->frame, PROFILE_FRAME_CALL, row->rsp, last->rip + last->size_bytes);
        if (++callee->calls == UINT8_MAX)
            call_tree_add_calls(callee);
    } else {
        follow_call(BLOCKS[row->index].rip, row->rsp);
        from->successors[0] = call_tree_pair(top()->frame, row->index);
    }
    top()->call = from - PAIRS;
    return from->successors[0];
}

/* Direct jumps lead from pair to pair with no look at the level, which so must catch up. */
static void move_level_to(const struct pair *pair)
{
    last = &BLOCKS[pair->index];
    top()->frame = pair->frame;
}

static void take_as_last(const struct pair *pair, const struct trace_row *row)
{
    move_level_to(pair);
    last_rsp = row == rest_of_load ? thread->rsp_before_cut : row->rsp;
    last_loads_rsp = row == rest_of_load || last->loads_rsp;
}

static uint32_t pair_after_branch(struct pair *from, const struct trace_row *row)
{
    uint32_t call = top()->call;

    take_as_last(from, row - 1);
    r14 = row->r14;
    if (calls(from->last_flow))
        return pair_after_call(from, row);
    follow(BLOCKS[row->index].rip, row->rsp);
    if (from->last_flow == X86_FLOW_RETURN && call && call <= call_tree_pair_count() &&
        calls(PAIRS[call].last_flow))
        return find_successor(&PAIRS[call].successors[1], row->index);
    return find_successor(&from->successors[row->index % 2], row->index);
}

static inline uint32_t pair_after(struct pair *from, const struct trace_row *row)
{
    if (from->last_flow >= X86_FLOW_CALL)
        return pair_after_branch(from, row);

    /* The level stays, and a block that falls through is followed by the next that was made. */
    uint32_t *successor = &from->successors[row->index == from->index + 1];

    if (!*successor || PAIRS[*successor].index != row->index) {
        move_level_to(from);
        follow(BLOCKS[row->index].rip, row->rsp);
        *successor = call_tree_pair(top()->frame, row->index);
    }
    return *successor;
}

void shadow_stack_read_trace(void)
{
    struct trace_row *row = array_start(ARRAY_TRACE), *end = (void *)context.trace;

    context.trace = (uintptr_t)row;
    if (row == end)
        return;
    if (call_tree_is_full())
        call_tree_drain();
    r14 = row->r14;
    follow_trace_end(BLOCKS[row->index].rip, row->rsp);
    rest_of_load = BLOCKS[row->index].rip == thread->cut_rip ? row : NULL;
    if (rest_of_load)
        thread->cut_rip = 0;

    struct pair *pair = &PAIRS[call_tree_pair(top()->frame, row->index)];

    pair->executions++;
    row->frame = pair->frame;
    for (row++; row < end; row++) {
        pair = &PAIRS[pair_after(pair, row)];
        pair->executions++;
        row->frame = pair->frame;
    }
    take_as_last(pair, end - 1);
}

uint32_t shadow_stack_cancel_branch(void)
{
    note_cut(CONTROL->rip);
    last = NULL;
    return call_tree_number(top()->frame);
}

static void save_stack_for_child(void)
{
    uint32_t i = thread->top;

    *INHERITED_STACK = (struct inherited_stack){ thread->rip, thread->rsp, 0 };
    for (; i && INHERITED_STACK->count < INHERITED_STACK_ITEMS_MAX;
         i = LEVELS[i].below, INHERITED_STACK->count++) {
        INHERITED_STACK->items[INHERITED_STACK->count].level = LEVELS[i];
        INHERITED_STACK->items[INHERITED_STACK->count].call = call_tree_call(LEVELS[i].frame);
    }
}

/* A child that starts where its parent stopped has the parent's callers. */
static void inherit_stack(uint64_t rip, uint64_t rsp)
{
    for (size_t i = INHERITED_STACK->rip == rip && INHERITED_STACK->rsp == rsp
                        ? INHERITED_STACK->count
                        : 0;
         i--;) {
        const struct level *level = &INHERITED_STACK->items[i].level;
        struct call call = INHERITED_STACK->items[i].call;
        bool is_gap = call.kind == PROFILE_FRAME_GAP; /* a stand-in's frame is not */

        call.kind = level->kind;
        if (call.kind == PROFILE_FRAME_THREAD)
            top()->rsp = level->rsp;
        else if (i == INHERITED_STACK->count - 1)
            push_gap(PROFILE_GAP_TOO_DEEP, 0, level->rsp);
        else if (call.kind == PROFILE_FRAME_GAP && is_gap)
            push_gap(call.site, call.target, level->rsp);
        else if (call.kind == PROFILE_FRAME_GAP)
            push_gap(PROFILE_GAP_SWITCHED, 0, level->rsp);
        else
            push(call_tree_enter(top()->frame, call, 0), call.kind, level->rsp, level->caller_rip);
        top()->caller_rsp = level->caller_rsp;
    }
}

void shadow_stack_stop(uint64_t rip, uint64_t rsp, uint64_t system_call)
{
    r14 = context.registers[GOROUTINE_REGISTER];
    follow_trace_end(rip, rsp);
    last = NULL;

    uint32_t handler = system_call == SYS_RT_SIGRETURN ? find_kind(PROFILE_FRAME_SIGNAL) : 0;

    thread->rip = handler ? LEVELS[handler].caller_rip : rip;
    thread->rsp = handler ? LEVELS[handler].caller_rsp : rsp;
    if (handler)
        pop_to(LEVELS[handler].below);
    if ((system_call >= SYS_CLONE && system_call <= SYS_VFORK) || system_call == SYS_CLONE3)
        save_stack_for_child();
}

/* The kernel has moved the thread's stack while it was stopped. */
static void follow_kernel(uint64_t rip, uint64_t rsp, uint64_t rdx)
{
    if (rsp == thread->rsp + WORD_BYTES) {
        /* A function of the vsyscall page has returned. */
        follow_return(rip, rsp);
    } else if (rsp == thread->rsp - WORD_BYTES) {
        /* A handler has changed its context to make a call, as Go's does to preempt. */
        push(
            call_tree_enter(top()->frame, (struct call){ PROFILE_FRAME_CALL, thread->rip, rip }, 1),
            PROFILE_FRAME_CALL, rsp, thread->rip);
    } else if (rdx == rsp + WORD_BYTES) {
        /* A handler starts: its third argument is the context, just above its return address. */
        push(call_tree_enter(top()->frame, (struct call){ PROFILE_FRAME_SIGNAL, thread->rip, rip },
                             1),
             PROFILE_FRAME_SIGNAL, rsp, thread->rip);
        top()->caller_rsp = thread->rsp;
    } else if (!holds(top(), rsp)) {
        /* A handler has changed its context to go on in a caller, or on another stack. */
        follow_escape(rip, rsp);
    }
}

void shadow_stack_resume(uint64_t rip, uint64_t rsp, uint64_t rdx)
{
    array_reserve(ARRAY_TRACE, (PROFILE_TRACED_INSTRUCTIONS + UNCHECKED_INSTRUCTIONS_MAX) *
                                   sizeof(struct trace_row));
    array_reserve(ARRAY_INHERITED_STACK, TRANSLATOR_INHERITED_STACK_BYTES);
    array_reserve(ARRAY_THREADS, (CONTROL->thread_number + 1) * sizeof(*thread));
    context.trace = (uintptr_t)array_start(ARRAY_TRACE);
    thread = (struct thread *)array_start(ARRAY_THREADS) + CONTROL->thread_number;
    if (!thread->top) {
        push(call_tree_enter(0, (struct call){ PROFILE_FRAME_THREAD, CONTROL->thread_id, 0 }, 0),
             PROFILE_FRAME_THREAD, rsp, 0);
        inherit_stack(rip, rsp);
    } else if (rsp != thread->rsp) {
        follow_kernel(rip, rsp, rdx);
    }
}
