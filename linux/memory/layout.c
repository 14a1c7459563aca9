/* The tree of a process's areas: finding them and the gaps between them, adding and removing. */
#include "lib/executable.h"
#include "linux/memory/memory.h"

#define AREAS_MAX 65530 /* Linux's vm.max_map_count */

struct area *areas_search(const struct areas *areas, uint64_t vaddr)
{
    struct area *found = NULL;

    for (struct avl_node *place = areas->tree.root; place;) {
        struct area *area = CONTAINER_OF(place, struct area, place);

        if (area->end > vaddr)
            found = area;
        place = place->children[area->end > vaddr ? AVL_DOWN : AVL_UP];
    }
    return found;
}

struct area *areas_find(const struct areas *areas, uint64_t vaddr)
{
    struct area *area = areas_search(areas, vaddr);

    return area && area->start <= vaddr ? area : NULL;
}

struct area *areas_before(const struct areas *areas, const struct area *area)
{
    return area_at(area ? avl_next(&area->place, AVL_DOWN, 0)
                        : avl_first(&areas->tree, AVL_DOWN, 0));
}

bool areas_are_vacant(const struct areas *areas, uint64_t start, uint64_t end)
{
    const struct area *area = areas_search(areas, start);

    return !area || area->start >= end;
}

bool areas_are_reserved(uint64_t vaddr, uint64_t size_bytes)
{
    return vaddr < RESERVED_END_VADDR && vaddr + size_bytes > SPACE_TRANSLATOR_VADDR;
}

bool areas_are_free(const struct areas *areas, uint64_t vaddr, uint64_t size_bytes)
{
    return vaddr >= EXECUTABLE_LOWEST_VADDR && range_fits(vaddr, size_bytes, areas->guard.start) &&
           !areas_are_reserved(vaddr, size_bytes) &&
           areas_are_vacant(areas, vaddr, vaddr + size_bytes);
}

uint64_t areas_covered_end(const struct areas *areas, uint64_t start, uint64_t end)
{
    for (const struct area *area = areas_search(areas, start);
         start < end && area && area->start <= start; area = area_next(area))
        start = area->end;
    return MIN(start, end);
}

uint64_t areas_choose_within(const struct areas *areas, struct extent within, uint64_t size_bytes,
                             uint64_t alignment)
{
    const struct area *above = areas_search(areas, within.end);
    const struct area *below = areas_before(areas, above);
    struct extent gap = { below ? below->end : 0, above ? above->start : within.end };

    while (gap.end > within.start) {
        uint64_t start = MAX(gap.start, within.start), end = MIN(gap.end, within.end);

        if (range_fits(start, size_bytes, end) && align_down(end - size_bytes, alignment) >= start)
            return align_down(end - size_bytes, alignment);
        above = area_at(above ? avl_next(&above->place, AVL_DOWN, size_bytes)
                              : avl_first(&areas->tree, AVL_DOWN, size_bytes));
        if (!above)
            break;
        gap = (struct extent){ above->start - above->place.room_bytes, above->start };
    }
    return 0;
}

uint64_t areas_choose(const struct areas *areas, uint64_t size_bytes, uint64_t alignment)
{
    const struct extent upper = { RESERVED_END_VADDR, areas->guard.start };
    const struct extent lower = { EXECUTABLE_LOWEST_VADDR, SPACE_TRANSLATOR_VADDR };
    uint64_t vaddr = areas_choose_within(areas, upper, size_bytes, alignment);

    return vaddr ? vaddr : areas_choose_within(areas, lower, size_bytes, alignment);
}

void layout_move_start(struct area *area, uint64_t start)
{
    avl_set_room(&area->place, area->place.room_bytes + (start - area->start));
    area->offset += area->node ? start - area->start : 0;
    area->start = start;
}

void layout_move_end(struct area *area, uint64_t end)
{
    struct area *next = area_next(area);

    if (next)
        avl_set_room(&next->place, next->start - end);
    area->end = end;
}

static void join_file(struct area *area)
{
    struct node_mappings *mappings = node_mappings(area->node);

    node_hold(area->node);
    area->next_of_node = mappings->first;
    area->pprev_of_node = &mappings->first;
    if (mappings->first)
        mappings->first->pprev_of_node = &area->next_of_node;
    mappings->first = area;
    mappings->refresh = pages_refresh;

    /* From now on the file changes unseen, so no other area may keep a copy of it. */
    if (area_writes_file(area) && !mappings->shared_writers++)
        pages_refresh(area->node, 0, node_size_bytes(area->node));
}

static void free_area(struct area *area)
{
    struct system *system = area->areas->system;

    if (area->node) {
        *area->pprev_of_node = area->next_of_node;
        if (area->next_of_node)
            area->next_of_node->pprev_of_node = area->pprev_of_node;
        node_mappings(area->node)->shared_writers -= area_writes_file(area);
        node_drop(system, area->node);
    }
    heap_give(system->heap, area, sizeof(*area));
}

bool layout_insert(struct areas *areas, const struct area *model, struct area *next)
{
    const struct area *before = areas_before(areas, next);
    struct area *area =
        areas->count < AREAS_MAX ? heap_take(areas->system->heap, sizeof(*area)) : NULL;

    if (!area)
        return false;
    *area = *model;
    area->areas = areas;
    areas->count++;
    if (next)
        avl_set_room(&next->place, next->start - area->end);
    avl_insert(&areas->tree, &area->place, next ? &next->place : NULL,
               area->start - (before ? before->end : 0));
    if (area->node)
        join_file(area);
    return true;
}

struct area *layout_remove(struct area *area)
{
    struct area *next = area_next(area);

    if (next)
        avl_set_room(&next->place, next->start - (area->start - area->place.room_bytes));
    avl_remove(&area->areas->tree, &area->place);
    area->areas->count--;
    free_area(area);
    return next;
}

/* Leaves first, so that nothing is rebalanced. */
void layout_destroy(struct areas *areas)
{
    for (struct avl_node *place = areas->tree.root, *next; place; place = next) {
        enum avl_direction side = place->children[AVL_DOWN] ? AVL_DOWN : AVL_UP;

        next = place->children[side];
        place->children[side] = NULL;
        if (!next) {
            next = place->parent;
            free_area(area_at(place));
        }
    }
}
