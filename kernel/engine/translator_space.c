/* Maps the translator into an address space, and answers what it asks about memory. */
#include "kernel/engine/translator_space.h"

#include "lib/bytes.h"
#include "lib/model/model.h"

#define ALL_ACCESS   (ACCESS_READ | ACCESS_WRITE | ACCESS_EXECUTE)
#define WINDOW_BYTES (TRANSLATOR_PAGES_MAX * PAGE_BYTES)

extern const char translator_image[], translator_image_end[];

/* Paths only save time, so they may not take more than they leave to the program. */
static bool can_spare(const struct extents *memory, uint64_t vaddr)
{
    if (vaddr < TRANSLATOR_PATHS_VADDR)
        return true;

    uint64_t paths_bytes = vaddr + LARGE_PAGE_BYTES - TRANSLATOR_PATHS_VADDR;

    return extents_total_bytes(memory) >= LARGE_PAGE_BYTES + paths_bytes;
}

/* The translator clears what it must, and most of these pages are never used. */
static uint8_t *map_memory(struct space *space, uint64_t vaddr)
{
    struct extents *memory = space->heap->memory;
    struct mapping page = { .size_bytes = LARGE_PAGE_BYTES, .access = ALL_ACCESS, .large = true };

    if (vaddr % LARGE_PAGE_BYTES || vaddr < TRANSLATOR_MEMORY_VADDR ||
        vaddr >= TRANSLATOR_END_VADDR || arch_space_find(space->root, vaddr, 1).paddr ||
        !can_spare(memory, vaddr))
        return NULL;
    page.paddr = extents_take_lowest(memory, LARGE_PAGE_BYTES, LARGE_PAGE_BYTES);
    return page.paddr && arch_space_map(space->root, memory, vaddr, page)
               ? arch_physical(page.paddr)
               : NULL;
}

static void forget_code(struct space *space, uint64_t vaddr, uint64_t size_bytes)
{
    struct translator_control *control = space->control;
    struct translator_range range = { vaddr, vaddr + size_bytes };
    size_t count = MIN(control->change_count, TRANSLATOR_CHANGES_MAX);

    /* To forget too much is safe. */
    if (count == TRANSLATOR_CHANGES_MAX || (count && control->changes[count - 1].end == vaddr)) {
        count--;
        range.start = MIN(range.start, control->changes[count].start);
        range.end = MAX(range.end, control->changes[count].end);
    }
    control->changes[count] = range;
    control->change_count = count + 1;
}

bool translator_space_load(struct space *space)
{
    uint8_t *memory = map_memory(space, TRANSLATOR_MEMORY_VADDR);

    if (!memory ||
        !space_borrow(space, TRANSLATOR_IMAGE_VADDR, translator_image,
                      translator_image_end - translator_image, ACCESS_READ | ACCESS_EXECUTE))
        return false;
    space->control = (void *)(memory + (TRANSLATOR_CONTROL_VADDR - TRANSLATOR_MEMORY_VADDR));
    space->forget_code = forget_code;
    bytes_clear(space->control, offsetof(struct translator_control, leaves));
    return true;
}

uint64_t translator_space_take_model(struct space *space)
{
    uint64_t paddr = extents_take_lowest(space->heap->memory, LARGE_PAGE_BYTES, LARGE_PAGE_BYTES);

    if (paddr)
        bytes_clear(arch_physical(paddr + TRANSLATOR_MODEL_OFFSET), offsetof(struct model, data));
    return paddr;
}

bool translator_space_map_model(struct space *space, uint64_t paddr)
{
    struct mapping page = { paddr, LARGE_PAGE_BYTES, ACCESS_READ | ACCESS_WRITE, .large = true,
                            .borrowed = true };

    return paddr && arch_space_map(space->root, space->heap->memory, TRANSLATOR_MODEL_VADDR, page);
}

static void describe_code(struct translator_control *control, struct space *space)
{
    uint64_t vaddr = control->range.start, start = align_down(vaddr, WINDOW_BYTES);
    uint64_t end = start + WINDOW_BYTES;
    struct mapping piece;

    control->range.end = 0;
    if (translator_owns(vaddr) || !space_page(space, vaddr, ACCESS_EXECUTE))
        return;
    while (start + (piece = arch_space_find(space->root, start, end - start)).size_bytes <= vaddr)
        start += piece.size_bytes;
    control->range = (struct translator_range){ start, start + piece.size_bytes };
    control->changeable = piece.access & ACCESS_WRITE ||
                          (piece.borrowed && space->is_shared && space->is_shared(space, vaddr));
}

static bool take_output(struct profile_piece ***end, struct space *space, uint64_t vaddr,
                        uint64_t size_bytes)
{
    struct profile_piece *output = heap_take(space->heap, sizeof(*output) + size_bytes);

    if (!output || !space_read(space, output->bytes, vaddr, size_bytes))
        return false;
    *output = (struct profile_piece){ .size_bytes = size_bytes };
    **end = output;
    *end = &output->next;
    return true;
}

bool translator_space_answer(struct space *space, struct translator_output *output,
                             const struct watch *watch)
{
    struct translator_control *control = space->control;
    struct translator_range range = control->range;
    bool is_region = range.start >= TRANSLATOR_ARRAYS_VADDR && range.start < range.end &&
                     range.end <= TRANSLATOR_END_VADDR && !(range.start % PAGE_BYTES);

    switch (control->request) {
    case REQUEST_CODE:
        describe_code(control, space);
        return true;
    case REQUEST_MEMORY:
        control->granted = map_memory(space, range.start);
        return true;
    case REQUEST_ZEROS:
        return is_region &&
               space_provide(space, range.start, align_up(range.end - range.start, PAGE_BYTES),
                             ACCESS_READ | ACCESS_WRITE, 0);
    case REQUEST_OUTPUT:
        return is_region &&
               take_output(&output->profile_end, space, range.start, range.end - range.start);
    case REQUEST_REGION:
        return is_region &&
               take_output(&output->regions_end, space, range.start, range.end - range.start);
    case REQUEST_TOUCHED:
        watch_find_touched(space);
        return true;
    case REQUEST_FUNCTIONS:
        return watch->thread && watch_list_functions(watch, space);
    default:
        return false;
    }
}
