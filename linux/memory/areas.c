/* The sorted list of a process's mappings. */
#include "lib/executable.h"
#include "linux/memory/memory.h"

#define AREAS_MAX      65530 /* Linux's vm.max_map_count */
#define FIRST_CAPACITY 64

static bool is_shared(struct space *space, uint64_t vaddr)
{
    const struct area *area = areas_find(CONTAINER_OF(space, struct areas, space), vaddr);

    return area && area->flags & AREA_SHARED;
}

struct areas *areas_create(struct system *system)
{
    struct areas *areas = heap_take(system->heap, sizeof(*areas));

    if (!areas)
        return NULL;
    areas->system = system;
    areas->users = 1;
    areas->registered_barriers = 0;
    areas->count = areas->capacity = areas->vacant.count = 0;
    areas->items = NULL;
    areas->guard = areas->generated_code = (struct extent){ 0 };
    areas->code = NULL;
    if (!space_create(&areas->space, system->heap, system->service)) {
        areas_drop(areas);
        return NULL;
    }
    areas->space.number = system->space_count++;
    areas->space.supply = pages_supply;
    areas->space.is_shared = is_shared;
    extents_add(&areas->vacant, EXECUTABLE_LOWEST_VADDR, SPACE_TRANSLATOR_VADDR);
    extents_add(&areas->vacant, SPACE_TRANSLATOR_VADDR + SPACE_TRANSLATOR_BYTES, SPACE_END_VADDR);
    return areas;
}

static void free_area(struct areas *areas, struct area *area)
{
    if (area->node)
        node_drop(areas->system, area->node);
    heap_give(areas->system->heap, area, sizeof(*area));
}

void areas_drop(struct areas *areas)
{
    struct heap *heap = areas->system->heap;

    if (--areas->users)
        return;
    space_destroy(&areas->space);
    for (size_t i = 0; i < areas->count; i++)
        free_area(areas, areas->items[i]);
    heap_give(heap, areas->items, areas->capacity * sizeof(void *));
    heap_give(heap, areas, sizeof(*areas));
}

size_t areas_search(const struct areas *areas, uint64_t vaddr)
{
    size_t low = 0, high = areas->count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (areas->items[middle]->end <= vaddr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct area *areas_find(const struct areas *areas, uint64_t vaddr)
{
    size_t i = areas_search(areas, vaddr);

    return i < areas->count && areas->items[i]->start <= vaddr ? areas->items[i] : NULL;
}

bool areas_are_vacant(const struct areas *areas, uint64_t start, uint64_t end)
{
    size_t i = areas_search(areas, start);

    return i == areas->count || areas->items[i]->start >= end;
}

bool areas_are_reserved(uint64_t vaddr, uint64_t size_bytes)
{
    return vaddr < SPACE_TRANSLATOR_VADDR + SPACE_TRANSLATOR_BYTES &&
           vaddr + size_bytes > SPACE_TRANSLATOR_VADDR;
}

bool areas_are_free(const struct areas *areas, uint64_t vaddr, uint64_t size_bytes)
{
    return vaddr >= EXECUTABLE_LOWEST_VADDR && range_fits(vaddr, size_bytes, areas->guard.start) &&
           !areas_are_reserved(vaddr, size_bytes) &&
           areas_are_vacant(areas, vaddr, vaddr + size_bytes);
}

uint64_t areas_covered_end(const struct areas *areas, uint64_t start, uint64_t end)
{
    for (size_t i = areas_search(areas, start);
         start < end && i < areas->count && areas->items[i]->start <= start; i++)
        start = areas->items[i]->end;
    return MIN(start, end);
}

uint64_t areas_choose(struct areas *areas, uint64_t size_bytes, uint64_t alignment)
{
    uint64_t vaddr = extents_take_highest(&areas->vacant, size_bytes, alignment);

    if (vaddr)
        extents_add(&areas->vacant, vaddr, vaddr + size_bytes);
    return vaddr;
}

const struct plan_file *linux_find_code(const struct thread *thread, uint64_t vaddr,
                                        uint64_t *offset)
{
    const struct area *area = areas_find(CONTAINER_OF(thread->space, struct areas, space), vaddr);

    if (!area || !area->node || !(area->access & ACCESS_EXECUTE))
        return NULL;
    *offset = area->offset + vaddr - area->start;
    return node_origin(area->node);
}

static bool insert(struct areas *areas, size_t index, const struct area *model)
{
    struct heap *heap = areas->system->heap;

    if (areas->count == AREAS_MAX)
        return false;
    if (areas->count == areas->capacity) {
        size_t capacity = MAX(2 * areas->capacity, FIRST_CAPACITY);
        void *items = heap_resize(heap, areas->items, areas->capacity * sizeof(void *),
                                  capacity * sizeof(void *));

        if (!items)
            return false;
        areas->items = items;
        areas->capacity = capacity;
    }

    struct area *area = heap_take(heap, sizeof(*area));

    if (!area)
        return false;
    *area = *model;
    if (area->node)
        node_hold(area->node);
    for (struct area **to = areas->items + areas->count++, **last = areas->items + index; to > last;
         to--)
        *to = to[-1];
    areas->items[index] = area;
    return true;
}

static void remove_areas(struct areas *areas, size_t first, size_t last)
{
    struct area **to = areas->items + first, **end = areas->items + areas->count;

    for (size_t i = first; i < last; i++)
        free_area(areas, areas->items[i]);
    for (struct area **from = areas->items + last; from < end;)
        *to++ = *from++;
    areas->count -= last - first;
}

/* Makes `vaddr` a border, if it lies inside an area. */
static bool split(struct areas *areas, uint64_t vaddr)
{
    size_t i = areas_search(areas, vaddr);

    if (i == areas->count || areas->items[i]->start >= vaddr)
        return true;

    struct area *lower = areas->items[i], upper = *lower;

    upper.start = vaddr;
    upper.offset += upper.node ? vaddr - lower->start : 0;
    if (!insert(areas, i + 1, &upper))
        return false;
    lower->end = vaddr;
    return true;
}

static bool continues(const struct area *lower, const struct area *upper)
{
    return lower->end == upper->start && lower->access == upper->access &&
           lower->flags == upper->flags && lower->node == upper->node &&
           (!lower->node || lower->offset + (lower->end - lower->start) == upper->offset);
}

/* Undoes the borders from `start` to `end` that have like areas on both sides. */
static void join(struct areas *areas, uint64_t start, uint64_t end)
{
    for (size_t i = MAX(areas_search(areas, start), 1);
         i < areas->count && areas->items[i]->start <= end;) {
        if (continues(areas->items[i - 1], areas->items[i])) {
            areas->items[i - 1]->end = areas->items[i]->end;
            remove_areas(areas, i, i + 1);
        } else {
            i++;
        }
    }
}

static bool add(struct areas *areas, const struct area *area)
{
    size_t i = areas_search(areas, area->start);

    /* Mappings mostly grow downwards, and the list would have to move for each. */
    if (i < areas->count && continues(area, areas->items[i])) {
        areas->items[i]->start = area->start;
        areas->items[i]->offset = area->offset;
    } else if (!insert(areas, i, area)) {
        return false;
    }
    extents_remove(&areas->vacant, area->start, area->end);
    code_note(areas, area);
    join(areas, area->start, area->start);
    return true;
}

bool areas_map(struct areas *areas, struct area area)
{
    if ((area.flags & AREA_LAZY || pages_provide(areas, &area, area.start, area.end)) &&
        add(areas, &area))
        return true;
    space_release(&areas->space, area.start, area.end - area.start);
    return false;
}

bool areas_unmap(struct areas *areas, uint64_t start, uint64_t end)
{
    if (!split(areas, start) || !split(areas, end))
        return false;

    size_t first = areas_search(areas, start), last = first;

    for (; last < areas->count && areas->items[last]->start < end; last++) {
        const struct area *area = areas->items[last];

        space_release(&areas->space, area->start, area->end - area->start);
        extents_add(&areas->vacant, area->start, MIN(area->end, areas->guard.start));
    }
    if (first < last)
        remove_areas(areas, first, last);
    return true;
}

bool areas_protect(struct areas *areas, uint64_t start, uint64_t end, unsigned access)
{
    bool fits = split(areas, start) && split(areas, end);

    for (size_t i = areas_search(areas, start);
         fits && i < areas->count && areas->items[i]->start < end; i++) {
        struct area *area = areas->items[i];
        unsigned before = area->access;

        if (access == before)
            continue;
        area->access = access;
        fits = pages_protect(areas, area);
        if (!fits) {
            area->access = before;
            space_protect(&areas->space, area->start, area->end - area->start, before);
        } else if (!(before & ACCESS_EXECUTE)) {
            code_note(areas, area);
        }
    }
    join(areas, start, end);
    return fits;
}

bool areas_mark(struct areas *areas, uint64_t start, uint64_t end, unsigned flag, bool set)
{
    if (!split(areas, start) || !split(areas, end))
        return false;
    for (size_t i = areas_search(areas, start); i < areas->count && areas->items[i]->start < end;
         i++)
        areas->items[i]->flags = (areas->items[i]->flags & ~flag) | (set ? flag : 0);
    join(areas, start, end);
    return true;
}

bool areas_move(struct areas *areas, uint64_t to, uint64_t start, uint64_t end)
{
    struct area area = *areas_find(areas, start);

    area.offset += area.node ? start - area.start : 0;
    area.start = to;
    area.end = to + (end - start);
    if (!add(areas, &area))
        return false;
    if (space_move(&areas->space, to, start, end - start) && areas_unmap(areas, start, end))
        return true;
    areas->system->out_of_memory = true; /* its pages are now in two places */
    return false;
}

struct areas *areas_fork(struct areas *from)
{
    struct areas *areas = areas_create(from->system);

    if (!areas)
        return NULL;
    areas->break_start_vaddr = from->break_start_vaddr;
    areas->break_vaddr = from->break_vaddr;
    areas->guard = from->guard;
    areas->registered_barriers = from->registered_barriers;
    extents_copy(&areas->vacant, &from->vacant);
    for (size_t i = 0; i < from->count; i++) {
        struct area *area = from->items[i];

        if (area->flags & AREA_NOT_FORKED)
            continue;
        if (!pages_fork(areas, from, area) || !insert(areas, areas->count, area)) {
            areas_drop(areas);
            return NULL;
        }
    }
    code_inherit(areas, from);
    if (space_inherit(&areas->space, &from->space))
        return areas;
    areas_drop(areas);
    return NULL;
}
