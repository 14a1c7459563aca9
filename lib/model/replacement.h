/* Which line of a set gives way to a new one. */
#pragma once

#include "lib/base.h"

/* In the order of the words that the quirks l1-policy and l2-policy take. */
enum replacement {
    REPLACE_LRU,
    REPLACE_FIFO,
    REPLACE_PLRU,
    REPLACE_MRU,
    REPLACE_SRRIP,
    REPLACE_RANDOM,
    REPLACE_LIP,
};

/* All zeros is an empty set. */
struct cache_set {
    uint64_t *lines; /* a line's number plus 1, or 0 for none */
    uint8_t *states; /* one for each way, which only the policy understands */
    unsigned ways;
};

/* Says whether the set had the line, and brings it in if not. `chance` is the random state. */
bool replacement_touch(enum replacement policy, struct cache_set set, uint64_t line,
                       uint32_t *chance);
void replacement_drop(enum replacement policy, struct cache_set set, uint64_t line);

/* The way that holds the line, or the number of ways. */
static inline unsigned replacement_find(struct cache_set set, uint64_t line)
{
    unsigned way = 0;

    while (way < set.ways && set.lines[way] != line)
        way++;
    return way;
}

/* What replacement_touch() does for REPLACE_LRU, which keeps the most recent line first. */
static inline bool replacement_move_to_front(struct cache_set set, uint64_t line)
{
    uint64_t displaced = line;

    for (unsigned way = 0; way < set.ways; way++) {
        uint64_t found = set.lines[way];

        set.lines[way] = displaced;
        if (found == line)
            return true;
        displaced = found;
    }
    return false;
}
