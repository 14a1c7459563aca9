/* Places events on counters, in whole passes. */
#pragma once

#include "abi/event.h"

/* Counters are numbered as in Intel's global control register. */
#define COUNTER_FIXED_BASE   32
#define COUNTER_GENERAL_MASK BITS(31, 0)

#define SCHEDULE_EVERY_PASS UINT16_MAX

struct schedule_need {
    uint64_t allowed;      /* usable counters that can count it; for a pair, usable even ones whose
                              odd neighbour is usable too. 0: the event is left out */
    uint32_t extra_msr[2]; /* for each variant; 0: none. Equal values may share an MSR */
    uint64_t extra_value;
    uint16_t group; /* events with the same group, unless 0, go in one pass */
    uint8_t variant_count;
    bool alone; /* no other general counter may be in use in its pass */
    bool pair;
    bool every_pass; /* at most two events: the sampling trigger and the instruction count */
};

enum schedule_verdict {
    SCHEDULE_PLACED,
    SCHEDULE_NO_COUNTER,      /* none allowed, or none left beside the events of every pass */
    SCHEDULE_GROUP_TOO_LARGE, /* its group fits in no single pass */
};

struct schedule_slot {
    uint16_t pass;   /* SCHEDULE_EVERY_PASS: on the same counter in all of them */
    uint8_t counter; /* of a pair, the even one */
    uint8_t variant;
    uint8_t verdict; /* enum schedule_verdict */
};

/* Working memory that schedule_build() needs for `count` events: 8-byte aligned, any contents. */
size_t schedule_scratch_bytes(size_t count);

/*
 * Fills one slot for each need and returns the number of passes, 0 when nothing could be placed.
 * Events that fit in one pass get one, and events that some schedule holds are all placed; a longer
 * schedule may not be the shortest. Where constraints leave a choice, an event takes a fixed
 * counter, or else the lowest free general counter of the earliest pass, in the order given.
 */
unsigned schedule_build(const struct schedule_need *needs, size_t count,
                        struct schedule_slot *slots, void *scratch);

/*
 * For two threads of a core whose leaking events corrupt the sibling's counter of the same number.
 * leaks[t][i] says whether need i of thread t leaks. Narrows `allowed` in both lists so that,
 * whichever passes run side by side, no leaking counter has a victim, at the least cost in events
 * left out and then in passes. `slots` and `scratch` are working memory for the larger count.
 */
void schedule_separate_siblings(struct schedule_need *const needs[2], const bool *const leaks[2],
                                const size_t counts[2], struct schedule_slot *slots, void *scratch);

/*
 * For two threads that share their extra MSRs. Leaves out each need of the second that would want
 * one of them to hold another value than the first thread does.
 */
void schedule_share_filters(struct schedule_need *const needs[2], const size_t counts[2]);

/*
 * For a guest, whose host stops a counter without a word when it has no room for it. Narrows
 * `allowed` so that no pass needs more of the host's counters than the `usable` ones, and returns
 * those that a pass may fill.
 */
uint64_t schedule_spare_host(struct schedule_need *needs, const bool *leaks, size_t count,
                             uint64_t usable);
