/* The judgements on a count, each made in one place for all who need it. */
#pragma once

#include "lib/base.h"

/* Real counters gain from interrupts and VM exits: so many in a program, and one in so many more.
 */
#define JUDGE_SLACK_INSTRUCTIONS 100
#define JUDGE_SLACK_ONE_IN       1000

/*
 * Whether a later pass did the work of the first, by the instructions of each. `slack` is in their
 * unit. On the emulated PMU, which is `exact`, there is none.
 */
static inline bool judge_passes_agree(int64_t first, int64_t later, uint64_t slack, bool exact)
{
    uint64_t apart = (uint64_t)MAX(first, later) - (uint64_t)MIN(first, later);

    return apart <= (exact ? 0 : slack + (uint64_t)MAX(first, 0) / JUDGE_SLACK_ONE_IN);
}

/*
 * The TSC moves in steps, and code overlaps with the reads around it, so a timed difference is
 * unsure by some 10 cycles. That is 5% of this many; or, shared among as many copies, 0.05 each.
 */
#define JUDGE_TIMED_MIN 200
#define JUDGE_TOO_SHORT "too short to time; raise -unroll_count, or add -loop_count"

static inline bool judge_too_short(int64_t cycles, int64_t copies)
{
    return cycles < JUDGE_TIMED_MIN && copies < JUDGE_TIMED_MIN;
}

/* The reason where snippet_is_unsteady() holds. */
#define JUDGE_UNSTEADY                                                                             \
    "its timed readings disagree, as on a busy host; try again, or lower -loop_count"

/* A register that moves by `step` at a time is unsure by as much. Others have a step of 0. */
#define JUDGE_STEPS_MIN  10
#define JUDGE_TOO_COARSE "too short for a register that moves about once a millisecond"

static inline bool judge_too_coarse(int64_t count, uint64_t step)
{
    return step && count / JUDGE_STEPS_MIN < (int64_t)step;
}

/* Whether readings lie so far apart, as a share of their value, that the value is in doubt. */
#define JUDGE_IS_NOISY(spread) ((spread) > 0.1)

/* Whether the region marks' own work is over 1% of a total. */
static inline bool judge_marks_matter(uint64_t in_marks, uint64_t total)
{
    return in_marks > total / 100;
}

/* Whether a job had its core to itself for over a tenth of its run. */
static inline bool judge_sibling_ended_early(uint64_t own_ticks, uint64_t sibling_ticks)
{
    return sibling_ticks < own_ticks - own_ticks / 10;
}
