/* Replacement policies. LRU, FIFO and LIP keep lines in order; the others leave each in its way. */
#include "lib/model/replacement.h"

#include "lib/bytes.h"

/* SRRIP (Jaleel and others, 2010), counted the other way up, so that 0 is next to go. */
#define SRRIP_NEW 1
#define SRRIP_HIT 3

/* A node of the tree is numbered as the first way of its upper half, which its state 1 chooses. */
static unsigned follow_tree(struct cache_set set)
{
    unsigned low = 0;

    for (unsigned high = set.ways; high - low > 1;) {
        unsigned node = (low + high) / 2;

        *(set.states[node] ? &low : &high) = node;
    }
    return low;
}

static void turn_tree_from(struct cache_set set, unsigned way)
{
    for (unsigned low = 0, high = set.ways; high - low > 1;) {
        unsigned node = (low + high) / 2;

        set.states[node] = way < node;
        *(way < node ? &high : &low) = node;
    }
}

/* The first way whose state is 0, or the number of ways. */
static unsigned find_zero(struct cache_set set)
{
    unsigned way = 0;

    while (way < set.ways && set.states[way])
        way++;
    return way;
}

static unsigned first_at_zero(struct cache_set set)
{
    while (find_zero(set) == set.ways)
        for (unsigned way = 0; way < set.ways; way++)
            set.states[way]--;
    return find_zero(set);
}

static unsigned choose_victim(enum replacement policy, struct cache_set set, uint32_t *chance)
{
    unsigned empty = replacement_find(set, 0);

    if (empty < set.ways)
        return empty;
    if (policy == REPLACE_LIP)
        return set.ways - 1;
    if (policy == REPLACE_PLRU)
        return follow_tree(set);
    if (policy != REPLACE_RANDOM)
        return first_at_zero(set);
    *chance = *chance * 1664525 + 1013904223; /* its upper bits are the good ones */
    return (uint64_t)*chance * set.ways >> 32;
}

bool replacement_touch(enum replacement policy, struct cache_set set, uint64_t line,
                       uint32_t *chance)
{
    unsigned way = replacement_find(set, line);
    bool hit = way < set.ways;

    if (policy == REPLACE_LRU || policy == (hit ? REPLACE_LIP : REPLACE_FIFO))
        return replacement_move_to_front(set, line);
    if (!hit)
        way = choose_victim(policy, set, chance);
    set.lines[way] = line;
    if (policy == REPLACE_PLRU)
        turn_tree_from(set, way);
    if (policy == REPLACE_SRRIP)
        set.states[way] = hit ? SRRIP_HIT : SRRIP_NEW;
    if (policy == REPLACE_MRU) {
        set.states[way] = 1;
        if (find_zero(set) == set.ways)
            bytes_clear(set.states, set.ways);
        set.states[way] = 1;
    }
    return hit;
}

void replacement_drop(enum replacement policy, struct cache_set set, uint64_t line)
{
    unsigned way = replacement_find(set, line);
    bool ordered = policy == REPLACE_LRU || policy == REPLACE_FIFO || policy == REPLACE_LIP;

    for (; ordered && way + 1 < set.ways; way++)
        set.lines[way] = set.lines[way + 1];
    if (way < set.ways)
        set.lines[way] = 0;
}
