/* A set of physical addresses, kept as a tree of ranges. No operation looks at all of them. */
#pragma once

#include "lib/avl.h"

#define EXTENTS_OWN_NODES 512

struct extent {
    uint64_t start, end;
};

struct extents_node {
    struct avl_node place; /* its room is the range's size */
    union {
        struct extent range;
        struct extents_node *next_spare;
    };
};

/* Empty when zeroed. It points into itself, so only extents_copy() can copy it. */
struct extents {
    /*
     * With this, a set of whole pages keeps further nodes in pages that it takes from itself.
     * Without it, a set that has used its own nodes loses addresses. It never gains any.
     */
    void *(*reach_page)(uint64_t address);

    struct avl_tree tree;
    uint64_t total_bytes;
    struct extents_node *spare;
    size_t own_used;
    struct extents_node own[EXTENTS_OWN_NODES];
};

void extents_clear(struct extents *set);
void extents_add(struct extents *set, uint64_t start, uint64_t end);
void extents_remove(struct extents *set, uint64_t start, uint64_t end);
void extents_copy(struct extents *to, const struct extents *from);

bool extents_contain(const struct extents *set, uint64_t start, uint64_t end);
bool extents_touch(const struct extents *set, uint64_t start, uint64_t end);
uint64_t extents_total_bytes(const struct extents *set);
uint64_t extents_largest_bytes(const struct extents *set);

/* The first range that ends after `from`; all zero if none does. */
struct extent extents_next(const struct extents *set, uint64_t from);

/* The first range from `from` on that `whole` has and its subset `part` lacks; empty if none. */
struct extent extents_next_missing(const struct extents *whole, const struct extents *part,
                                   uint64_t from);

/* These remove the lowest or highest range that fits and return its start, or 0 if none does. */
uint64_t extents_take_lowest(struct extents *set, uint64_t size_bytes, uint64_t alignment);
uint64_t extents_take_highest(struct extents *set, uint64_t size_bytes, uint64_t alignment);
