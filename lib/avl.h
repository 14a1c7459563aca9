/*
 * A balanced tree whose nodes lie in their owners' structures, in the order that the owner gives.
 * Each node stands for some room, and one with enough is found in logarithmic time.
 */
#pragma once

#include "lib/base.h"

enum avl_direction {
    AVL_DOWN,
    AVL_UP
};

struct avl_node {
    struct avl_node *parent, *children[2]; /* by enum avl_direction */
    uint64_t room_bytes;
    uint64_t most_room_bytes; /* of this node and all under it */
    int height;
};

struct avl_tree {
    struct avl_node *root;
};

/* Puts `node` just before `next`, or last if that is NULL. */
void avl_insert(struct avl_tree *tree, struct avl_node *node, struct avl_node *next,
                uint64_t room_bytes);

void avl_remove(struct avl_tree *tree, struct avl_node *node);
void avl_set_room(struct avl_node *node, uint64_t room_bytes);

/* These go in that direction to a node with at least that room, and return NULL if none has it. */
struct avl_node *avl_first(const struct avl_tree *tree, enum avl_direction direction,
                           uint64_t room_bytes);
struct avl_node *avl_next(const struct avl_node *node, enum avl_direction direction,
                          uint64_t room_bytes);
