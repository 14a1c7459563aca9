/* An AVL tree: the heights of a node's two subtrees differ by at most one. */
#include "lib/avl.h"

static int height_of(const struct avl_node *node)
{
    return node ? node->height : 0;
}

static uint64_t most_room_of(const struct avl_node *node)
{
    return node ? node->most_room_bytes : 0;
}

static void summarise(struct avl_node *node)
{
    const struct avl_node *lower = node->children[AVL_DOWN], *upper = node->children[AVL_UP];
    uint64_t under_bytes = MAX(most_room_of(lower), most_room_of(upper));

    node->height = 1 + MAX(height_of(lower), height_of(upper));
    node->most_room_bytes = MAX(node->room_bytes, under_bytes);
}

static void attach(struct avl_node *parent, enum avl_direction side, struct avl_node *child)
{
    parent->children[side] = child;
    if (child)
        child->parent = parent;
}

/* Hangs `other`, which may be NULL, where `node` hangs. */
static void replace(struct avl_tree *tree, const struct avl_node *node, struct avl_node *other)
{
    struct avl_node *parent = node->parent;

    if (parent)
        parent->children[parent->children[AVL_UP] == node] = other;
    else
        tree->root = other;
    if (other)
        other->parent = parent;
}

/* Lifts the child on that side into the node's place, and returns it. */
static struct avl_node *rotate(struct avl_tree *tree, struct avl_node *node,
                               enum avl_direction side)
{
    struct avl_node *child = node->children[side];

    replace(tree, node, child);
    attach(node, side, child->children[!side]);
    attach(child, !side, node);
    summarise(node);
    summarise(child);
    return child;
}

static void rebalance(struct avl_tree *tree, struct avl_node *node)
{
    for (; node; node = node->parent) {
        int lean = height_of(node->children[AVL_UP]) - height_of(node->children[AVL_DOWN]);

        if (lean >= -1 && lean <= 1) {
            summarise(node);
            continue;
        }

        enum avl_direction side = lean > 0 ? AVL_UP : AVL_DOWN;
        struct avl_node *child = node->children[side];

        if (height_of(child->children[!side]) > height_of(child->children[side]))
            rotate(tree, child, !side);
        node = rotate(tree, node, side);
    }
}

static bool holds_room(const struct avl_node *subtree, uint64_t room_bytes)
{
    return subtree && subtree->most_room_bytes >= room_bytes;
}

static struct avl_node *first_under(struct avl_node *node, enum avl_direction direction,
                                    uint64_t room_bytes)
{
    while (holds_room(node, room_bytes)) {
        if (holds_room(node->children[!direction], room_bytes))
            node = node->children[!direction];
        else if (node->room_bytes >= room_bytes)
            return node;
        else
            node = node->children[direction];
    }
    return NULL;
}

struct avl_node *avl_first(const struct avl_tree *tree, enum avl_direction direction,
                           uint64_t room_bytes)
{
    return first_under(tree->root, direction, room_bytes);
}

struct avl_node *avl_next(const struct avl_node *node, enum avl_direction direction,
                          uint64_t room_bytes)
{
    while (!holds_room(node->children[direction], room_bytes)) {
        while (node->parent && node == node->parent->children[direction])
            node = node->parent;
        if (!node->parent || node->parent->room_bytes >= room_bytes)
            return node->parent;
        node = node->parent;
    }
    return first_under(node->children[direction], direction, room_bytes);
}

void avl_insert(struct avl_tree *tree, struct avl_node *node, struct avl_node *next,
                uint64_t room_bytes)
{
    struct avl_node *before =
        first_under(next ? next->children[AVL_DOWN] : tree->root, AVL_DOWN, 0);

    *node = (struct avl_node){ .room_bytes = room_bytes };
    if (before)
        attach(before, AVL_UP, node);
    else if (next)
        attach(next, AVL_DOWN, node);
    else
        tree->root = node;
    rebalance(tree, node);
}

void avl_remove(struct avl_tree *tree, struct avl_node *node)
{
    struct avl_node *lower = node->children[AVL_DOWN], *upper = node->children[AVL_UP];

    if (!lower || !upper) {
        replace(tree, node, lower ? lower : upper);
        rebalance(tree, node->parent);
        return;
    }

    /* The next node has no lower child, so it can leave its own place and take this one. */
    struct avl_node *heir = first_under(upper, AVL_UP, 0);
    struct avl_node *deepest_changed = heir == upper ? heir : heir->parent;

    if (heir != upper) {
        replace(tree, heir, heir->children[AVL_UP]);
        attach(heir, AVL_UP, upper);
    }
    attach(heir, AVL_DOWN, lower);
    replace(tree, node, heir);
    rebalance(tree, deepest_changed);
}

void avl_set_room(struct avl_node *node, uint64_t room_bytes)
{
    node->room_bytes = room_bytes;
    for (; node; node = node->parent) {
        uint64_t before_bytes = node->most_room_bytes;

        summarise(node);
        if (node->most_room_bytes == before_bytes)
            break;
    }
}
