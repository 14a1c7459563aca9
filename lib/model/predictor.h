/*
 * A branch predictor: directions by address and history, targets by the path that led to an
 * indirect branch, and a return stack. All zeros is its state at reset. The functions that return a
 * bool learn from the outcome, and say whether it was mispredicted.
 */
#pragma once

#include "lib/base.h"

#define PREDICTOR_DIRECTIONS   65536
#define PREDICTOR_HISTORY      BITS(11, 0)
#define PREDICTOR_COUNTER_MAX  3
#define PREDICTOR_TARGETS      1024
#define PREDICTOR_PATH_TARGETS 4096
#define PREDICTOR_RETURNS      32
#define PREDICTOR_MIXER        UINT64_C(0x9e3779b97f4a7c15) /* 2^64 over the golden ratio */

struct predictor {
    unsigned history, depth;
    uint64_t path; /* 16 bits for each of the last four indirect targets */
    uint64_t returns[PREDICTOR_RETURNS];
    uint8_t directions[PREDICTOR_DIRECTIONS]; /* two-bit counters; 2 and 3 say taken */
    uint32_t last_targets[PREDICTOR_TARGETS]; /* their low halves */
    struct predictor_path {
        uint32_t tag, target;
    } path_targets[PREDICTOR_PATH_TARGETS];
};

/*
 * Where a branch's counters start. The factor, the table's size over the golden ratio, sets
 * neighbouring branches far apart. The history is then added, where gshare has XOR, so moving code
 * only rotates the table: branches that move together share the same counters as before.
 */
static inline unsigned predictor_index(uint64_t vaddr)
{
    return vaddr * 40503 % PREDICTOR_DIRECTIONS;
}

static inline bool predictor_conditional(struct predictor *predictor, uint64_t vaddr, bool taken)
{
    unsigned index = (predictor_index(vaddr) + predictor->history) % PREDICTOR_DIRECTIONS;
    uint8_t *counter = &predictor->directions[index];
    bool expects_taken = *counter > PREDICTOR_COUNTER_MAX / 2;

    if (taken)
        *counter += *counter < PREDICTOR_COUNTER_MAX;
    else
        *counter -= *counter > 0;
    predictor->history = (predictor->history * 2 + taken) & PREDICTOR_HISTORY;
    return expects_taken != taken;
}

/*
 * It expects what the branch did after the same four indirect targets, and failing that what it did
 * last. By the last target alone an interpreter would mispredict most of its opcodes, which no
 * recent CPU does.
 */
static inline bool predictor_indirect(struct predictor *predictor, uint64_t vaddr,
                                      uint64_t target_vaddr)
{
    uint32_t tag = (predictor->path + vaddr * PREDICTOR_MIXER) * PREDICTOR_MIXER >> 32;
    struct predictor_path *known = &predictor->path_targets[tag % PREDICTOR_PATH_TARGETS];
    uint32_t *last = &predictor->last_targets[vaddr % PREDICTOR_TARGETS];
    uint32_t expected = known->tag == tag ? known->target : *last, target = target_vaddr;

    if (expected != target)
        *known = (struct predictor_path){ tag, target };
    *last = target;
    predictor->path = predictor->path << 16 | (uint16_t)target;
    return expected != target;
}

static inline bool predictor_return(struct predictor *predictor, uint64_t target_vaddr)
{
    return predictor->returns[--predictor->depth % PREDICTOR_RETURNS] != target_vaddr;
}

static inline void predictor_call(struct predictor *predictor, uint64_t return_vaddr)
{
    predictor->returns[predictor->depth++ % PREDICTOR_RETURNS] = return_vaddr;
}
