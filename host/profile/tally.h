/* A profile's counts added up by function, by line, by call, or by whatever a key says. */
#pragma once

#include "host/profile/tree.h"

/* Items with equal keys share a row. One whose key is all zeros is left out. */
struct tally_key {
    uint64_t one, other;
};

typedef struct tally_key tally_keyer(const struct profile *profile, uint32_t item,
                                     const void *context);

struct tally_row {
    struct tally_key key;
    uint32_t item; /* the first of those in it */
    int64_t calls;
    bool has_more_calls; /* it was also reached by jumps, which are not counted */
    int64_t self[PROFILE_EVENTS_MAX];
    int64_t total[PROFILE_EVENTS_MAX]; /* while one of its items was on the stack */
};

#define ROW_AT(rows, number) (&g_array_index(rows, struct tally_row, number))

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define FOR_EACH_ROW(row, rows)                                                                    \
    for (struct tally_row *row = (void *)(rows)->data; row && row < ROW_AT(rows, (rows)->len);     \
         row++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* These return the rows that have any count, the highest `self` of the first event first. */

/* They have no `total`. */
GArray *tally_addresses(const struct profile *profile, tally_keyer *keyer, const void *context);

/* A scope's `self` includes what was inlined into it. Without stacks, `total` is `self`. */
GArray *tally_scopes(const struct profile *profile, tally_keyer *keyer, const void *context);

/* Of the nodes of tree_of(), the highest `total` first. */
GArray *tally_nodes(const struct profile *profile, tally_keyer *keyer, const void *context);

/* tally_scopes() with a row for each function. */
GArray *tally_functions(const struct profile *profile);

/* The same for each function that was inlined into one, which is the key's `one` less 1. */
GArray *tally_inlined(const struct profile *profile);

/* tally_nodes() with a row for each pair of caller and callee. tree_caller() of its item is the
 * caller. */
GArray *tally_calls(const struct profile *profile);

/*
 * The same for each place in the caller. A call of a function that is on the stack already has no
 * `total`, so that the totals of all calls of a function add up to its own.
 */
GArray *tally_call_sites(const struct profile *profile);

/* These put the rows with most of one event first. Rows with equal counts keep their order. */
void tally_sort_by_self(GArray *rows, size_t event);
void tally_sort_by_total(GArray *rows, size_t event);
