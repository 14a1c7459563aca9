/*
 * Exact profiles. Each block adds to a counter of its own; or, for call stacks, it appends itself
 * to a trace, which shadow_stack.c reads. Without a profile these do nothing.
 */
#pragma once

#include "user/translator/scan.h"

struct trace_row {
    uint64_t rsp; /* at the block's start */
    uint32_t index;
    union {
        uint32_t r14;   /* its low half. Go keeps the address of the running goroutine there */
        uint32_t frame; /* which shadow_stack.c puts in its place */
    };
};

/* The trace has room for a budget of this many instructions. */
#define PROFILE_TRACED_INSTRUCTIONS 16384

/* Returns the block's index. */
uint32_t profile_add_block(struct scanned *const *items, size_t count);
uint64_t *profile_counter(uint32_t index);

/* The block was counted, but its instructions from `first` on have not run. */
void profile_subtract_from(const struct block *block, unsigned first);

/* The block was not counted, but its first `count` instructions have run. */
void profile_add_first(const struct block *block, unsigned count);

/* When the kernel has entered. `stepped` is the block whose last instruction it stepped, or NULL.
 */
void profile_enter(const struct block *stepped);

/* After CONTROL->interval may have changed. */
void profile_follow_interval(void);

/* Before it returns to the kernel. */
void profile_stop(enum translator_request request);

/* When the space ends. */
void profile_finish(const struct block *stepped);
