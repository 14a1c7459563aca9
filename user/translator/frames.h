/* The tree of calls, and how often each block ran in each of its frames. Frames count from 1. */
#pragma once

#include "user/translator/stream.h"

struct call {
    enum profile_frame_kind kind;
    uint64_t site, target;
};

/* The frame that the call leads to from `parent`, which it makes if need be. */
uint32_t frames_enter(uint32_t parent, struct call call, unsigned times);

/* Other code is in that range now, so later calls from it or to it get frames of their own. */
void frames_forget(uint64_t start, uint64_t end);

/* The frame that goes on after a jump that may be a tail call. */
uint32_t frames_jump(uint32_t frame, uint64_t site, uint64_t target);

/* The call that leads to a frame, whatever jumps have followed it. */
struct call frames_call(uint32_t frame);

/* As the stream numbers it. */
uint32_t frames_number(uint32_t frame);

/* The gap under the root of that frame's thread. */
uint32_t frames_gap(uint32_t frame, enum profile_gap gap);

/* A block in a frame. They lie in REGION_PAIRS, from index 1. */
struct pair {
    uint64_t runs;
    uint32_t frame, index;
    uint32_t next;
    uint32_t successors[2]; /* for stacks.c: pairs that have followed it */
    uint8_t last_flow;
    uint8_t calls; /* of its frame, that frames_add_calls() has not had */
};

uint32_t frames_pair(uint32_t frame, uint32_t index);
uint32_t frames_pair_count(void);
void frames_add_calls(struct pair *pair);

/* Whether they must be drained before another trace is read. */
bool frames_are_full(void);

/* Puts all runs and calls into the stream, and starts them again from 0, with no pairs. */
void frames_drain(void);
