/* Maps, unmaps and changes ranges, by splitting and joining a process's areas. */
#include "linux/memory/memory.h"
#include "linux/task/usage.h"

#define STACK_GAP_BYTES MIB /* that a stack leaves to the mapping below it, as under Linux */

static bool is_shared(struct space *space, uint64_t vaddr)
{
    const struct area *area = areas_find(CONTAINER_OF(space, struct areas, space), vaddr);

    return area && area->node &&
           (area->flags & AREA_SHARED || node_mappings(area->node)->shared_writers);
}

struct areas *areas_create(struct system *system)
{
    struct areas *areas = heap_take_zeroed(system->heap, sizeof(*areas));

    if (!areas)
        return NULL;
    areas->system = system;
    areas->users = 1;
    if (!space_create(&areas->space, system->heap, system->helper)) {
        areas_drop(areas);
        return NULL;
    }
    areas->image = areas->space.number = system->space_count++;
    areas->space.supply = pages_supply;
    areas->space.is_shared = is_shared;

    /* Built-in programs measure the CPU, which spends cycles on setting a page's accessed bit. */
    areas->space.tracks_use_bits = !(system->job->flags & JOB_BUILT_IN);
    return areas;
}

void areas_drop(struct areas *areas)
{
    if (--areas->users)
        return;
    usage_end(areas);
    space_destroy(&areas->space);
    layout_destroy(areas);
    heap_give(areas->system->heap, areas, sizeof(*areas));
}

void areas_leave(struct process *process)
{
    /* What the child of a vfork has touched is its parent's. */
    if (process->areas->users == 1)
        process->past_memory = usage_of_process(process);
    areas_drop(process->areas);
}

bool linux_is_in_loader(const struct thread *thread, uint64_t vaddr)
{
    struct extent loader = CONTAINER_OF(thread->space, struct areas, space)->loader;

    return vaddr >= loader.start && vaddr < loader.end;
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

/* Makes `vaddr` a border, if it lies inside an area. */
static bool split(struct areas *areas, uint64_t vaddr)
{
    struct area *lower = areas_search(areas, vaddr);

    if (!lower || lower->start >= vaddr)
        return true;

    struct area upper = *lower;

    upper.start = vaddr;
    upper.offset += upper.node ? vaddr - lower->start : 0;
    lower->end = vaddr;
    if (layout_insert(areas, &upper, area_next(lower)))
        return true;
    lower->end = upper.end;
    return false;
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
    struct area *upper = areas_search(areas, start), *lower = areas_before(areas, upper);

    while (upper && upper->start <= end) {
        uint64_t upper_end = upper->end;

        if (lower && continues(lower, upper)) {
            upper = layout_remove(upper);
            layout_move_end(lower, upper_end);
        } else {
            lower = upper;
            upper = area_next(upper);
        }
    }
}

static bool add(struct areas *areas, const struct area *area)
{
    struct area *next = areas_search(areas, area->start), *before = areas_before(areas, next);

    if (before && continues(before, area)) {
        layout_move_end(before, area->end);
        if (next && continues(before, next))
            join(areas, area->end, area->end);
    } else if (next && continues(area, next)) {
        layout_move_start(next, area->start);
    } else if (!layout_insert(areas, area, next)) {
        return false;
    }
    code_note(areas, area);
    return true;
}

bool areas_map(struct areas *areas, struct area area)
{
    if ((area.flags & AREA_LAZY || pages_provide(areas, &area, area.start, area.end)) &&
        add(areas, &area))
        return true;
    pages_release(areas, area.start, area.end);
    return false;
}

bool areas_unmap(struct areas *areas, uint64_t start, uint64_t end)
{
    if (!split(areas, start) || !split(areas, end))
        return false;
    for (struct area *area = areas_search(areas, start); area && area->start < end;
         area = layout_remove(area))
        pages_release(areas, area->start, area->end);
    return true;
}

bool areas_protect(struct areas *areas, uint64_t start, uint64_t end, unsigned access)
{
    bool fits = split(areas, start) && split(areas, end);

    for (struct area *area = areas_search(areas, start); fits && area && area->start < end;
         area = area_next(area)) {
        unsigned before = area->access;

        if (access == before)
            continue;
        area->access = access;
        fits = pages_protect(areas, area);
        if (!fits) {
            area->access = before;
            pages_protect(areas, area);
        } else if (!(before & ACCESS_EXECUTE)) {
            code_note(areas, area);
        }
    }
    join(areas, start, end);
    return fits;
}

bool areas_set_flag(struct areas *areas, uint64_t start, uint64_t end, unsigned flag, bool set)
{
    if (!split(areas, start) || !split(areas, end))
        return false;
    for (struct area *area = areas_search(areas, start); area && area->start < end;
         area = area_next(area))
        area->flags = (area->flags & ~flag) | (set ? flag : 0);
    join(areas, start, end);
    return true;
}

void areas_limit_stack(struct areas *areas, uint64_t limit_bytes)
{
    struct area *stack = areas_find(areas, areas->guard.end);

    if (!stack || !(stack->flags & AREA_STACK))
        return;
    pages_trim_stack(stack);

    /* It may start anywhere from just above what is below it, up to its deepest page in use. */
    uint64_t below = MAX(areas->guard.start, stack->start - stack->place.room_bytes);
    uint64_t lowest = MIN(below + STACK_GAP_BYTES, stack->start);
    struct mapping bottom = space_find(&areas->space, stack->start, stack->end - stack->start);
    uint64_t unused_bytes = bottom.paddr || areas->users > 1 ? 0 : bottom.size_bytes;
    uint64_t highest = MIN(stack->start + unused_bytes, stack->end - PAGE_BYTES);
    uint64_t wanted = SPACE_END_VADDR - align_down(MIN(limit_bytes, SPACE_END_VADDR), PAGE_BYTES);

    areas->guard.end = MAX(lowest, MIN(wanted, highest));
    layout_move_start(stack, areas->guard.end);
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
    areas->loader = from->loader;
    areas->registered_barriers = from->registered_barriers;
    for (struct area *area = areas_first(from); area; area = area_next(area)) {
        if (area->flags & AREA_DONTFORK)
            continue;
        if (!pages_fork(areas, area) || !layout_insert(areas, area, NULL)) {
            areas_drop(areas);
            return NULL;
        }
    }
    code_inherit(areas, from);
    usage_inherit(areas);
    if (space_inherit(&areas->space, &from->space))
        return areas;
    areas_drop(areas);
    return NULL;
}
