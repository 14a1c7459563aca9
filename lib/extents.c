/* Sets of address ranges. No two ranges of a set overlap or adjoin. */
#include "lib/extents.h"

/* A node begins with its place, so NULL stays NULL. */
static struct extents_node *node_at(struct avl_node *place)
{
    return (struct extents_node *)place;
}

static struct extents_node *after(const struct extents_node *node)
{
    return node_at(avl_next(&node->place, AVL_UP, 0));
}

/* The first range that ends at or after `address`, or NULL. */
static struct extents_node *first_reaching(const struct extents *set, uint64_t address)
{
    struct extents_node *found = NULL;

    for (struct avl_node *place = set->tree.root; place;) {
        bool reaches = node_at(place)->range.end >= address;

        if (reaches)
            found = node_at(place);
        place = place->children[reaches ? AVL_DOWN : AVL_UP];
    }
    return found;
}

static void keep_spare(struct extents *set, struct extents_node *node)
{
    node->next_spare = set->spare;
    set->spare = node;
}

/* Gives a node another range, which keeps its place in the order. An empty one removes it. */
static void resize(struct extents *set, struct extents_node *node, uint64_t start, uint64_t end)
{
    set->total_bytes += (end - start) - node->place.room_bytes;
    if (start == end) {
        avl_remove(&set->tree, &node->place);
        keep_spare(set, node);
    } else {
        node->range = (struct extent){ start, end };
        avl_set_room(&node->place, end - start);
    }
}

/* From the top, where the kernel's own memory is, so that large pages stay whole. */
static void make_spares(struct extents *set)
{
    struct extents_node *last = node_at(avl_first(&set->tree, AVL_DOWN, 0));
    uint64_t page = last->range.end - PAGE_BYTES;
    struct extents_node *nodes = set->reach_page(page);

    resize(set, last, last->range.start, page);
    for (size_t i = 0; i < PAGE_BYTES / sizeof(*nodes); i++)
        keep_spare(set, &nodes[i]);
}

/* Must be the last step of a change, since it may take a page. `next` may be NULL. */
static void insert(struct extents *set, struct extents_node *next, uint64_t start, uint64_t end)
{
    struct extents_node *node = set->spare;

    if (node)
        set->spare = node->next_spare;
    else if (set->own_used < EXTENTS_OWN_NODES)
        node = &set->own[set->own_used++];
    else
        return;
    node->range = (struct extent){ start, end };
    avl_insert(&set->tree, &node->place, next ? &next->place : NULL, end - start);
    set->total_bytes += end - start;
    if (!set->spare && set->own_used == EXTENTS_OWN_NODES && set->reach_page)
        make_spares(set);
}

/* Removes a range that lies inside the node's. */
static void carve(struct extents *set, struct extents_node *node, uint64_t start, uint64_t end)
{
    struct extent whole = node->range;

    if (start == whole.start) {
        resize(set, node, end, whole.end);
        return;
    }
    resize(set, node, whole.start, start);
    if (end < whole.end)
        insert(set, after(node), end, whole.end);
}

void extents_clear(struct extents *set)
{
    set->tree.root = NULL;
    set->spare = NULL;
    set->total_bytes = set->own_used = 0;
}

void extents_add(struct extents *set, uint64_t start, uint64_t end)
{
    if (start >= end)
        return;

    struct extents_node *node = first_reaching(set, start);

    if (!node || node->range.start > end) {
        insert(set, node, start, end);
        return;
    }
    for (struct extents_node *next; (next = after(node)) && next->range.start <= end;) {
        end = MAX(end, next->range.end);
        resize(set, next, 0, 0);
    }
    resize(set, node, MIN(start, node->range.start), MAX(end, node->range.end));
}

void extents_remove(struct extents *set, uint64_t start, uint64_t end)
{
    for (struct extents_node *node;
         start < end && (node = first_reaching(set, start + 1)) && node->range.start < end;)
        carve(set, node, MAX(start, node->range.start), MIN(end, node->range.end));
}

void extents_copy(struct extents *to, const struct extents *from)
{
    extents_clear(to);
    for (const struct extents_node *node = first_reaching(from, 0); node; node = after(node))
        insert(to, NULL, node->range.start, node->range.end);
}

bool extents_contain(const struct extents *set, uint64_t start, uint64_t end)
{
    const struct extents_node *node = first_reaching(set, end);

    return node && node->range.start <= start;
}

bool extents_touch(const struct extents *set, uint64_t start, uint64_t end)
{
    const struct extents_node *node = first_reaching(set, start + 1);

    return node && node->range.start < end;
}

uint64_t extents_total_bytes(const struct extents *set)
{
    return set->total_bytes;
}

uint64_t extents_largest_bytes(const struct extents *set)
{
    return set->tree.root ? set->tree.root->most_room_bytes : 0;
}

struct extent extents_next(const struct extents *set, uint64_t from)
{
    const struct extents_node *node = first_reaching(set, from + 1);

    return node ? node->range : (struct extent){ 0 };
}

struct extent extents_next_missing(const struct extents *whole, const struct extents *part,
                                   uint64_t from)
{
    for (struct extent all; (all = extents_next(whole, from)).end;) {
        from = MAX(from, all.start);

        struct extent kept = extents_next(part, from);

        if (!kept.end)
            return (struct extent){ from, all.end };
        if (kept.start > from)
            return (struct extent){ from, MIN(kept.start, all.end) };
        from = kept.end;
    }
    return (struct extent){ 0 };
}

static uint64_t take(struct extents *set, uint64_t size_bytes, uint64_t alignment,
                     enum avl_direction direction)
{
    for (struct avl_node *place = avl_first(&set->tree, direction, size_bytes); place;
         place = avl_next(place, direction, size_bytes)) {
        struct extent range = node_at(place)->range;
        uint64_t start = direction == AVL_UP ? align_up(range.start, alignment)
                                             : align_down(range.end - size_bytes, alignment);

        if (start >= range.start && range_fits(start, size_bytes, range.end)) {
            if (size_bytes)
                carve(set, node_at(place), start, start + size_bytes);
            return start;
        }
    }
    return 0;
}

uint64_t extents_take_lowest(struct extents *set, uint64_t size_bytes, uint64_t alignment)
{
    return take(set, size_bytes, alignment, AVL_UP);
}

uint64_t extents_take_highest(struct extents *set, uint64_t size_bytes, uint64_t alignment)
{
    return take(set, size_bytes, alignment, AVL_DOWN);
}
