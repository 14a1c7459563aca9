/* Maps an ELF program and its interpreter, and builds the start-up stack. System V ABI, 3.4. */
#include "linux/process/load.h"

#include "lib/bytes.h"
#include "lib/random.h"

#define PIE_BASE_VADDR     UINT64_C(0x555555554000)
#define STACK_MIN_BYTES    (16 * KIB)
#define STACK_MAX_BYTES    (1024 * GIB)
#define STACK_GUARD_BYTES  (1024 * MIB)
#define STACK_ALIGNMENT    16
#define SIGNAL_STACK_BYTES (16 * KIB)
#define HWCAP2_FSGSBASE    BIT(1)
#define PLATFORM           "x86_64"

/* clang-format off */
enum {
    AT_NULL = 0, AT_PHDR = 3, AT_PHENT = 4, AT_PHNUM = 5, AT_PAGESZ = 6, AT_BASE = 7, AT_FLAGS = 8,
    AT_ENTRY = 9, AT_UID = 11, AT_EUID = 12, AT_GID = 13, AT_EGID = 14, AT_PLATFORM = 15,
    AT_HWCAP = 16, AT_CLKTCK = 17, AT_SECURE = 23, AT_RANDOM = 25, AT_HWCAP2 = 26, AT_EXECFN = 31,
    AT_MINSIGSTKSZ = 51,
};
/* clang-format on */

static uint64_t image_end(const struct image *image)
{
    const struct executable_segment *last = &image->elf.segments[image->elf.segment_count - 1];

    return align_up(image->base_vaddr + last->vaddr + last->memory_bytes, PAGE_BYTES);
}

/* Linux would refuse these or map them wrongly: a page has to hold more than the file's. */
static bool is_irregular(const struct image *image, size_t i)
{
    const struct executable_segment *segment = &image->elf.segments[i];
    uint64_t end = align_up(segment->vaddr + segment->memory_bytes, PAGE_BYTES);

    return (segment->vaddr - segment->file_offset) % PAGE_BYTES ||
           (segment->memory_bytes > segment->file_bytes && !segment->writable) ||
           (i && segment[-1].vaddr + segment[-1].memory_bytes >
                     align_down(segment->vaddr, PAGE_BYTES)) ||
           (i + 1 < image->elf.segment_count && segment[1].vaddr < end);
}

/* As a copy in pages of zeros. A page that two segments share gets the rights of both. */
static bool copy_segment(struct areas *areas, struct area area, uint64_t vaddr,
                         const uint8_t *bytes, uint64_t size_bytes)
{
    const struct area *before = areas_find(areas, area.start);

    if (before) {
        if (!areas_protect(areas, area.start, area.start + PAGE_BYTES,
                           before->access | area.access))
            return false;
        area.start += PAGE_BYTES;
    }
    if (area.start < area.end && !areas_map(areas, area))
        return false;
    space_fill(&areas->space, vaddr, bytes, size_bytes);
    return true;
}

static bool map_segment(struct areas *areas, const struct image *image, size_t i)
{
    const struct executable_segment *segment = &image->elf.segments[i];
    uint64_t vaddr = image->base_vaddr + segment->vaddr, file_end = vaddr + segment->file_bytes;
    struct area zeros = {
        .start = align_down(vaddr, PAGE_BYTES),
        .end = align_up(vaddr + segment->memory_bytes, PAGE_BYTES),
        .access = ACCESS_READ | (segment->writable ? ACCESS_WRITE : 0) |
                  (segment->executable ? ACCESS_EXECUTE : 0),
    };
    struct area file = {
        .start = zeros.start,
        .end = align_up(file_end, PAGE_BYTES),
        .access = zeros.access,
        .node = image->node,
        .offset = align_down(segment->file_offset, PAGE_BYTES),
    };

    if (is_irregular(image, i) || !segment->file_bytes) {
        if (!copy_segment(areas, zeros, vaddr, image->bytes + segment->file_offset,
                          segment->file_bytes))
            return false;
        if (segment->file_bytes)
            code_note(areas, &(struct area){ vaddr, file_end, file.access, .node = file.node,
                                             .offset = segment->file_offset });
        return true;
    }
    zeros.start = file.end;
    if (!areas_map(areas, file) || (zeros.start < zeros.end && !areas_map(areas, zeros)))
        return false;
    return segment->memory_bytes == segment->file_bytes ||
           space_write(&areas->space, file_end, NULL, file.end - file_end);
}

static enum err map_image(struct areas *areas, const struct image *image)
{
    uint64_t start = align_down(image->base_vaddr + image->elf.segments[0].vaddr, PAGE_BYTES);

    if (!areas_are_free(areas, start, image_end(image) - start))
        return ERR_ELF_ADDRESS;
    for (size_t i = 0; i < image->elf.segment_count; i++)
        if (!map_segment(areas, image, i))
            return ERR_NO_MEMORY;
    return ERR_OK;
}

static uint64_t push(struct load *load, const void *bytes, uint64_t size_bytes)
{
    load->stack_vaddr -= size_bytes;
    space_write(&load->areas->space, load->stack_vaddr, bytes, size_bytes);
    return load->stack_vaddr;
}

/* Pushes the strings, and fills `pointers` with argc, argv and envp. */
static void push_words(struct load *load, uint64_t *pointers)
{
    const struct words *words = &load->words;
    uint64_t start = push(load, words->bytes, words->size_bytes), at = 0;

    *pointers++ = words->argument_count;
    for (size_t i = 0; i <= words->count; i++) {
        if (i == words->argument_count) {
            *pointers++ = 0;
            load->arguments = (struct extent){ start, start + at };
        }
        *pointers++ = i < words->count ? start + at : 0;
        at += i < words->count ? string_length(words->bytes + at) + 1 : 0;
    }
    load->environment = (struct extent){ load->arguments.end, start + at };
}

static void fill_stack(struct load *load, struct system *system, uint64_t *pointers,
                       uint64_t pointer_bytes)
{
    const struct image *program = &load->program;
    uint64_t path = push(load, load->path, string_length(load->path) + 1), seed[2];

    push_words(load, pointers);
    for (size_t i = 0; i < ARRAY_LEN(seed); i++)
        seed[i] = random_next(&system->random_state);

    uint64_t platform = push(load, PLATFORM, sizeof(PLATFORM));
    uint64_t random = push(load, seed, sizeof(seed));
    const uint64_t auxiliary[][2] = {
        { AT_MINSIGSTKSZ, SIGNAL_STACK_BYTES },
        { AT_HWCAP, system->cpu->hwcap },
        { AT_PAGESZ, PAGE_BYTES },
        { AT_CLKTCK, USER_HZ },
        { AT_PHDR, program->base_vaddr + program->elf.headers_vaddr },
        { AT_PHENT, EXECUTABLE_HEADER_BYTES },
        { AT_PHNUM, program->elf.header_count },
        { AT_BASE, load->interpreter.base_vaddr },
        { AT_FLAGS, 0 },
        { AT_ENTRY, program->base_vaddr + program->elf.entry_vaddr },
        { AT_UID, USER_ID },
        { AT_EUID, USER_ID },
        { AT_GID, USER_ID },
        { AT_EGID, USER_ID },
        { AT_SECURE, 0 },
        { AT_RANDOM, random },
        { AT_HWCAP2, system->cpu->fsgsbase ? HWCAP2_FSGSBASE : 0 },
        { AT_EXECFN, path },
        { AT_PLATFORM, platform },
        { RINGSIDE_AT_ABI, HELPER_DATA_VADDR + offsetof(struct helper_data, abi) },
        { AT_NULL, 0 },
    };

    load->stack_vaddr =
        align_down(load->stack_vaddr, STACK_ALIGNMENT) - pointer_bytes % STACK_ALIGNMENT;
    load->auxiliary.end = load->stack_vaddr;
    load->auxiliary.start = push(load, auxiliary, sizeof(auxiliary));
    push(load, pointers, pointer_bytes);
}

/* Only the first program's is all there from the start: an exec must be cheap. */
static enum err map_stack(struct load *load, struct process *process, uint64_t given_bytes)
{
    const struct executable *elf = &load->program.elf;
    struct areas *areas = load->areas;
    struct rlimit *limit = &process->limits[RLIMIT_STACK];
    uint64_t size_bytes = MAX(elf->stack_bytes, limit->soft);

    /* Built-in programs ask for a small one, which makes each of their many runs start sooner. */
    if (elf->stack_bytes && process->system->job->flags & JOB_BUILT_IN)
        size_bytes = elf->stack_bytes;
    size_bytes = align_up(MAX(MIN(size_bytes, STACK_MAX_BYTES), STACK_MIN_BYTES), PAGE_BYTES);
    if (given_bytes > size_bytes / 2)
        return ERR_ARGUMENTS;
    if (!process->areas)
        limit->soft = size_bytes;

    const struct area stack = {
        .start = SPACE_END_VADDR - size_bytes,
        .end = SPACE_END_VADDR,
        .access = ACCESS_READ | ACCESS_WRITE | (elf->executable_stack ? ACCESS_EXECUTE : 0),
        .flags = AREA_STACK | (process->areas ? AREA_LAZY : 0),
    };

    /* Linux leaves a null word on top, and glibc 2.36 reads on to it when it parses its tunables.
     */
    load->stack_vaddr = stack.end - sizeof(uint64_t);
    areas->guard = (struct extent){ stack.start - STACK_GUARD_BYTES, stack.start };
    return areas_map(areas, stack) ? ERR_OK : ERR_NO_MEMORY;
}

enum err load_program(struct load *load, struct task *task)
{
    struct image *program = &load->program, *interpreter = &load->interpreter;
    const struct image *first = interpreter->node ? interpreter : program;
    uint64_t pointer_bytes = (load->words.count + 3) * sizeof(uint64_t);
    struct system *system = task->system;

    load->areas = areas_create(system);
    if (!load->areas)
        return ERR_NO_MEMORY;
    if (program->elf.position_independent)
        program->base_vaddr = align_down(PIE_BASE_VADDR, program->elf.alignment);
    load->areas->break_start_vaddr = load->areas->break_vaddr = image_end(program);

    enum err err =
        map_stack(load, task->process, load->words.size_bytes + pointer_bytes + PATH_MAX);

    if (!err)
        err = map_image(load->areas, program);
    if (!err && interpreter->node && interpreter->elf.position_independent)
        interpreter->base_vaddr =
            areas_choose(load->areas, image_end(interpreter), interpreter->elf.alignment);
    if (!err && interpreter->node) {
        err = map_image(load->areas, interpreter);
        load->areas->loader = (struct extent){ interpreter->base_vaddr, image_end(interpreter) };
    }
    load->entry_vaddr = first->base_vaddr + first->elf.entry_vaddr;
    if (err)
        return err;
    if (load->entry_vaddr >= SPACE_END_VADDR)
        return ERR_ELF_ADDRESS;

    uint64_t *pointers = heap_take(system->heap, pointer_bytes);

    if (!pointers)
        return ERR_NO_MEMORY;
    fill_stack(load, system, pointers, pointer_bytes);
    heap_give(system->heap, pointers, pointer_bytes);
    return ERR_OK;
}
