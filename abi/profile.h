/*
 * The `profile` stream of a run (docs/formats.md): where its counts went. The translator writes it
 * for an exact profile, and the kernel for the call stacks of a sampled one.
 *
 * It is a series of entries. Each is a tag and then the numbers listed here, all as written by
 * record_put_varint().
 */
#pragma once

#include "lib/base.h"

#define PROFILE_STREAM "profile"

/* All that the job wrote to any /tmp/perf-PID.map, in order. An offset in it serves as a date. */
#define PERF_MAP_STREAM "perf-map"

enum profile_tag {
    /*
     * image, fresh. What follows belongs to this image: one process between two execs, numbered as
     * in the `code` records. Each image numbers its own blocks and frames. If `fresh` is 1, both
     * start again: after a fork, or when the code cache was emptied.
     */
    PROFILE_IMAGE,

    /*
     * address less that of the entry's block before (0 after PROFILE_IMAGE), count, and for each of
     * `count` instructions its length and flags. Blocks are numbered from 0, and may overlap.
     */
    PROFILE_BLOCK,

    /*
     * kind, parent, site, target. A node of the tree of calls; frames are numbered from 1, and a
     * parent comes before its children. `site` is an address inside the calling instruction, and
     * `target` is where the call went, or 0 if that is not known.
     */
    PROFILE_FRAME,

    /*
     * frame, block, runs. The block ran `runs` more times to its end, in that frame. Frame 0 stands
     * for none, when no stacks were asked for.
     */
    PROFILE_RUNS,

    /* frame, block, first, runs. The same for the block's instructions from number `first` on. A
     * block that was counted and then left early takes those back with a negative `runs`. */
    PROFILE_PART,

    /* frame, calls. It was entered `calls` more times. */
    PROFILE_CALLS,

    /* interval. The runs that follow lie in this row of the job's samples. */
    PROFILE_INTERVAL,

    /* frame. The stack of the next sample, whose own address is in its row. */
    PROFILE_SAMPLE,

    /* No numbers. The last entry, if nothing was left out. */
    PROFILE_END,

    /* space. Other code has taken a library's place, so the image's later blocks and frames have
     * the addresses of this space's `code` records. Their numbers go on. */
    PROFILE_SPACE,

    /*
     * frame, block, instruction, and twice: signal, count. The model has charged that instruction
     * of the block so much of each enum model_signal, besides what its flags give for each run.
     */
    PROFILE_CHARGE,

    /* date. The image's next blocks and frames were met when PERF_MAP_STREAM was that long. */
    PROFILE_DATE,

    /* address, size, date. Code that was met there is not what the lines from that date on name. */
    PROFILE_OVERWRITTEN,
};

#define PROFILE_LENGTH      BITS(3, 0) /* of an instruction, in bytes */
#define PROFILE_BRANCH      BIT(4)     /* it counts among `branches` */
#define PROFILE_CONDITIONAL BIT(5)     /* and among the conditional ones */

/* With the model on, an instruction's flags also say what each run of it adds to these signals. */
#define PROFILE_LOADS  BITS(7, 6)
#define PROFILE_STORES BIT(8)
#define PROFILE_WEIGHT BITS(24, 9)

enum profile_frame_kind {
    PROFILE_FRAME_THREAD, /* a root: `parent` is 0, and `site` the thread's ID */
    PROFILE_FRAME_CALL,
    PROFILE_FRAME_SIGNAL, /* a handler; `site` is the instruction that was interrupted */

    /*
     * A call whose site and target are on the stack already. Its parent is the nearest frame above
     * that is not itself a repeat, so recursion of any depth takes few frames, and each still has
     * every function of the real stack above it.
     */
    PROFILE_FRAME_REPEAT,

    /*
     * Stands for callers that are not known, under a thread's root. `site` is an enum profile_gap.
     * A new stack has as `target` its first instruction. If a function starts there, the stack is
     * a coroutine's, and has no callers.
     */
    PROFILE_FRAME_GAP,

    /*
     * A jump that may be a tail call, since the return address was on top of the stack. The
     * translator knows no function's bounds, so the host drops those that turn out to be none.
     */
    PROFILE_FRAME_JUMP,
    PROFILE_FRAME_KIND_COUNT
};

enum profile_gap {
    PROFILE_GAP_NO_ROOM,  /* the table of frames was full */
    PROFILE_GAP_TOO_DEEP, /* the stack has more frames than are followed */
    PROFILE_GAP_NO_RULE,  /* nothing says how to unwind from there */
    PROFILE_GAP_SWITCHED, /* the program moved to a stack whose calls were not seen */
};

/*
 * Where a sampled profile aims in one period, from 0. Being anywhere in it, samples cannot fall
 * into step with a loop; and each still stands for one period, in every run alike. The hash is
 * SplitMix64's.
 */
static inline uint64_t profile_target(uint64_t period_events, uint64_t seed, uint64_t period)
{
    uint64_t hash = (period + 1 + (seed << 32)) * 0x9e3779b97f4a7c15;

    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
    return (period + 1) * period_events - (hash ^ hash >> 31) % period_events;
}

static inline uint64_t profile_targets_passed(uint64_t period_events, uint64_t seed,
                                              uint64_t position)
{
    uint64_t period = position / period_events;

    return period + (profile_target(period_events, seed, period) <= position);
}
