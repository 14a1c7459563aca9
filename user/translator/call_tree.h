/* The tree of calls, and how often each block ran in each of its frames. Frames count from 1. */
#pragma once

#include "user/translator/stream.h"

struct call {
    enum profile_frame_kind kind;
    uint64_t site, target;
};

/* The frame that the call leads to from `parent`, which it makes if need be. */
uint32_t call_tree_enter(uint32_t parent, struct call call, unsigned times);

/* For the start of a benchmark: however full the tree is, it may grow as an empty one could. */
void call_tree_make_room(void);

/* Other code is in that range now, so later calls from it or to it get frames of their own. */
void call_tree_forget(uint64_t start, uint64_t end);

/* The frame that goes on after a jump that may be a tail call. */
uint32_t call_tree_jump(uint32_t frame, uint64_t site, uint64_t target);

/* The call that leads to a frame, whatever jumps have followed it. */
struct call call_tree_call(uint32_t frame);

/* As the stream numbers it. */
uint32_t call_tree_number(uint32_t frame);

/* The gap under the root of that frame's thread, whose code starts at `target` unless that is 0. */
uint32_t call_tree_gap(uint32_t frame, enum profile_gap gap, uint64_t target);

/* The frame that a chain of jumps began in; or the first jump, if that frame is lost. */
uint32_t call_tree_before_jumps(uint32_t frame);

/* The frame of that frame's thread. */
uint32_t call_tree_root(uint32_t frame);

/* The frame that the same calls lead to from another root. */
uint32_t call_tree_move(uint32_t frame, uint32_t root);

/* A pair is a block in a frame. They lie in ARRAY_PAIRS, from index 1. */
struct pair {
    uint64_t executions;
    uint32_t frame, index;
    uint32_t next;
    uint32_t successors[2]; /* for shadow_stack.c: pairs that have followed it */
    uint8_t last_flow;
    uint8_t calls; /* of its frame, that call_tree_add_calls() has not had */
};

uint32_t call_tree_pair(uint32_t frame, uint32_t index);
uint32_t call_tree_pair_count(void);
void call_tree_add_calls(struct pair *pair);

/* Whether they must be drained before another trace is read. */
bool call_tree_is_full(void);

/* Puts all executions and calls into the stream, and starts them again from 0, with no pairs. */
void call_tree_drain(void);
