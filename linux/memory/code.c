/*
 * Remembers which file's code is where, so that the host can name addresses.
 *
 * Within one space number, an address only ever means one thing. When other code takes the place of
 * a library, or a library that of generated code, the space gets a new number.
 */
#include "linux/memory/memory.h"

static void add_range(struct areas *areas, size_t file, uint64_t start, uint64_t end,
                      uint64_t offset)
{
    struct system *system = areas->system;
    struct code_range *code = start < end ? heap_take(system->heap, sizeof(*code)) : NULL;

    if (!code)
        return;
    *code = (struct code_range){
        .next_in_space = areas->code,
        .space = areas->space.number,
        .image = areas->image,
        .file = file,
        .vaddr = start,
        .size_bytes = end - start,
        .offset = offset,
    };
    areas->code = *system->code_end = code;
    system->code_end = &code->next;
}

/* Adds the ranges of a list, less what they have between `start` and `end`. */
static void copy_ranges(struct areas *areas, const struct code_range *code, uint64_t start,
                        uint64_t end)
{
    for (; code; code = code->next_in_space) {
        uint64_t code_end = code->vaddr + code->size_bytes, rest = MAX(code->vaddr, end);

        add_range(areas, code->file, code->vaddr, MIN(code_end, start), code->offset);
        add_range(areas, code->file, rest, code_end, code->offset + (rest - code->vaddr));
    }
}

static void renumber(struct areas *areas, const struct area *newcomer)
{
    const struct code_range *old = areas->code;

    areas->code = NULL;
    areas->space.number = areas->system->space_count++;
    areas->space.replaced = (struct extent){ newcomer->start, newcomer->end };
    areas->space.stale = true; /* so that the run loop enters it anew, and tells the sampler */
    copy_ranges(areas, old, newcomer->start, newcomer->end);
}

static bool overlaps(const struct area *area, uint64_t start, uint64_t end)
{
    return area->start < end && start < area->end;
}

void code_note(struct areas *areas, const struct area *area)
{
    if (!(area->access & ACCESS_EXECUTE))
        return;

    const struct plan_file *file = area->node ? node_origin(area->node) : NULL;
    struct extent *generated = &areas->generated_code;
    bool replaces = file && overlaps(area, generated->start, generated->end);

    if (file)
        node_record_use(areas->system, area->node, PLAN_USE_RUN);
    for (const struct code_range *code = areas->code; code; code = code->next_in_space) {
        uint64_t code_end = code->vaddr + code->size_bytes;

        if (!overlaps(area, code->vaddr, code_end))
            continue;

        bool is_same = file && file->number == code->file &&
                       area->start - area->offset == code->vaddr - code->offset;

        /* A library that is loaded again mostly gets its old place. */
        if (is_same && code->vaddr <= area->start && area->end <= code_end)
            return;
        replaces |= !is_same;
    }
    if (replaces)
        renumber(areas, area);
    if (file) {
        add_range(areas, file->number, area->start, area->end, area->offset);
    } else {
        generated->start = generated->end ? MIN(generated->start, area->start) : area->start;
        generated->end = MAX(generated->end, area->end);
    }
}

void code_inherit(struct areas *child, const struct areas *parent)
{
    child->generated_code = parent->generated_code;
    copy_ranges(child, parent->code, 0, 0);
}
