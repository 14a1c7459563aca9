/* Pairs the jobs, regions or figures of two results by their names. */
#pragma once

#include <glib.h>

/* One of the two may be NULL. */
struct named_pair {
    const char *name;
    const void *old, *new;
};

/*
 * Takes two lists of one shape, whose first member is its name. Gives the old list's items, then
 * those that only the new one has. Items of one name pair up in order.
 */
#define PAIR_UP(old, new)                                                                          \
    pair_up((void *const *)(old)->at, (old)->len, (void *const *)(new)->at, (new)->len)
GArray *pair_up(void *const *old, size_t old_count, void *const *new, size_t new_count);

#define FOR_EACH_PAIR(pair, pairs)                                                                 \
    for (const struct named_pair *(pair) = (void *)(pairs)->data; (pair)->name; (pair)++)
