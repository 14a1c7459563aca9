/* Enters the translator, and serves what it asks for. */
#include "kernel/count/translator.h"

#include "lib/bytes.h"
#include "user/translator/translator.h"

#define ALL_ACCESS     (ACCESS_READ | ACCESS_WRITE | ACCESS_EXECUTE)
#define USER_END_VADDR BIT(47)
#define FETCH_ERROR    (BIT(2) | BIT(4)) /* a page fault's code: from ring 3, for an instruction */
#define WINDOW_BYTES   (TRANSLATOR_PAGES_MAX * PAGE_BYTES)
#define POLL_US        100000 /* while it is on its way to a stop */
#define OVERTIME_US    30000000

/* Traps and alignment checks are for the program's instructions alone, which then run in place. */
#define WITHHELD_FLAGS (RFLAGS_TRAP | BIT(18))

#define HOT  static inline __attribute__((always_inline))
#define COLD __attribute__((noinline))

static const char overwritten[] = "the program overwrote the translator";

extern const char translator_image[], translator_image_end[];

/* The translator clears what it must, which is far quicker where ring 0 is interpreted. */
static uint8_t *map_memory(struct space *space, uint64_t vaddr)
{
    struct extents *memory = space->heap->memory;
    struct mapping page = { .size_bytes = LARGE_PAGE_BYTES, .access = ALL_ACCESS, .large = true };

    if (vaddr % LARGE_PAGE_BYTES || vaddr < TRANSLATOR_MEMORY_VADDR ||
        vaddr >= TRANSLATOR_END_VADDR || arch_space_find(space->root, vaddr, 1).paddr)
        return NULL;
    page.paddr = extents_take_lowest(memory, LARGE_PAGE_BYTES, LARGE_PAGE_BYTES);
    return page.paddr && arch_space_map(space->root, memory, vaddr, page)
               ? arch_physical(page.paddr)
               : NULL;
}

static void forget_code(struct space *space, uint64_t vaddr, uint64_t size_bytes)
{
    struct translator_desk *desk = space->desk;
    struct translator_range range = { vaddr, vaddr + size_bytes };
    size_t count = MIN(desk->change_count, TRANSLATOR_CHANGES_MAX);

    /* To forget too much is safe. */
    if (count == TRANSLATOR_CHANGES_MAX || (count && desk->changes[count - 1].end == vaddr)) {
        count--;
        range.start = MIN(range.start, desk->changes[count].start);
        range.end = MAX(range.end, desk->changes[count].end);
    }
    desk->changes[count] = range;
    desk->change_count = count + 1;
}

static void leave(struct space *space);

static bool open_desk(struct translator *translator, struct space *space)
{
    const struct meter *meter = translator->meter;
    struct plan_span leaves = translator->job->shown_data;
    uint8_t *memory = map_memory(space, TRANSLATOR_MEMORY_VADDR);

    if (!memory ||
        !space_borrow(space, TRANSLATOR_IMAGE_VADDR, translator_image,
                      translator_image_end - translator_image, ACCESS_READ | ACCESS_EXECUTE))
        return false;

    struct translator_desk *desk =
        (void *)(memory + (TRANSLATOR_DESK_VADDR - TRANSLATOR_MEMORY_VADDR));

    bytes_clear(desk, offsetof(struct translator_desk, leaves));
    bytes_copy(desk->leaves, translator->plan->bytes + leaves.first, leaves.count);
    desk->leaf_count = leaves.count / sizeof(*desk->leaves);
    desk->xsave_states = translator->xsave_states;
    for (size_t i = 0; i < meter->slot_count; i++)
        desk->counts_conditionals |= meter->rdpmc_indexes[i] == TALLY_CONDITIONALS;
    desk->virtual_tsc = translator->virtual_tsc;
    desk->profiles = translator->profiles;
    desk->follows_calls = translator->profiles && translator->job->flags & JOB_STACKS;
    desk->image = space->number;
    space->desk = desk;
    space->forget_code = forget_code;
    if (translator->profiles) {
        space->profiler = translator;
        space->before_end = leave;
        space->next_profiled = translator->spaces;
        translator->spaces = space;
    }
    return true;
}

static bool is_the_translators(uint64_t vaddr)
{
    return vaddr >= TRANSLATOR_IMAGE_VADDR && vaddr < TRANSLATOR_END_VADDR;
}

static void describe_code(struct translator_desk *desk, struct space *space)
{
    uint64_t vaddr = desk->range.start, start = align_down(vaddr, WINDOW_BYTES);
    uint64_t end = start + WINDOW_BYTES;
    struct mapping piece;

    desk->range.end = 0;
    if (is_the_translators(vaddr) || !space_page(space, vaddr, ACCESS_EXECUTE))
        return;
    while (start + (piece = arch_space_find(space->root, start, end - start)).size_bytes <= vaddr)
        start += piece.size_bytes;
    desk->range = (struct translator_range){ start, start + piece.size_bytes };
    desk->changeable = piece.access & ACCESS_WRITE ||
                       (piece.borrowed && space->is_shared && space->is_shared(space, vaddr));
}

static bool take_output(struct translator *translator, struct space *space, uint64_t vaddr,
                        uint64_t size_bytes)
{
    struct translator_output *output = heap_take(space->heap, sizeof(*output) + size_bytes);

    if (!output || !space_read(space, output->bytes, vaddr, size_bytes))
        return false;
    *output = (struct translator_output){ .size_bytes = size_bytes };
    *(translator->last_output ? &translator->last_output->next : &translator->first_output) =
        output;
    translator->last_output = output;
    return true;
}

/* Returns false if the translator cannot go on. */
static bool answer(struct translator *translator, struct space *space)
{
    struct translator_desk *desk = space->desk;
    struct translator_range range = desk->range;
    bool is_region = range.start >= TRANSLATOR_REGIONS_VADDR && range.start < range.end &&
                     range.end <= TRANSLATOR_END_VADDR && !(range.start % PAGE_BYTES);

    switch (desk->request) {
    case REQUEST_CODE:
        describe_code(desk, space);
        return true;
    case REQUEST_MEMORY:
        desk->granted = map_memory(space, range.start);
        return true;
    case REQUEST_ZEROS:
        return is_region &&
               space_provide(space, range.start, align_up(range.end - range.start, PAGE_BYTES),
                             ACCESS_READ | ACCESS_WRITE, 0);
    case REQUEST_OUTPUT:
        return is_region && take_output(translator, space, range.start, range.end - range.start);
    default:
        return false;
    }
}

static enum user_exit fail(struct translator *translator, const char *failure)
{
    translator->failure = failure;
    return EXIT_INTERRUPT;
}

/* From that exit on, until the program has stopped, which is a system call, or until a fault. */
static enum user_exit serve(struct translator *translator, struct user_registers *registers,
                            struct space *space, enum user_exit exit)
{
    struct translator_desk *desk = space->desk;

    for (; exit != EXIT_SYSCALL || desk->request >= REQUEST_CODE; exit = arch_user_run(registers)) {
        if (exit == EXIT_SYSCALL) {
            if (!answer(translator, space))
                return fail(translator, err_text(ERR_NO_MEMORY));
        } else if (exit == EXIT_INTERRUPT) {
            if (arch_tsc() > *translator->limit_tsc + arch_ticks_of_us(OVERTIME_US))
                return fail(translator, "the translator did not stop at the time limit");
            translator->interrupted = desk->interrupted = true;
            arch_timer_set(arch_ticks_of_us(POLL_US));
        } else if (exit == EXIT_FAULT || exit == EXIT_DEBUG) {
            if (registers->vector != VECTOR_PAGE_FAULT ||
                !space_supply(space, arch_user_fault_vaddr()))
                return EXIT_FAULT;
        }
        if (space->stale)
            arch_space_enter(space->root);
        space->stale = false;
    }
    return exit;
}

HOT enum user_exit enter(struct translator_desk *desk, struct user_registers *registers,
                         enum cause cause)
{
    desk->cause = cause;
    desk->rip = registers->rip;
    registers->rip = TRANSLATOR_IMAGE_VADDR;
    return arch_user_run(registers);
}

HOT void take_state(const struct translator *translator, struct user_registers *registers,
                    const struct translator_desk *desk)
{
    __builtin_memcpy(translator->meter->tallies, desk->counts, sizeof(desk->counts));
    registers->rip = desk->rip;
    registers->rcx = desk->rcx;
    registers->r11 = desk->r11;
}

static enum user_exit step(struct translator *translator, struct user_registers *registers,
                           struct space *space)
{
    struct meter *meter = translator->meter;
    uint64_t before = meter->steps;
    enum crossing crossing;

    if (registers->rip >= USER_END_VADDR || is_the_translators(registers->rip)) {
        bool canonical = registers->rip < USER_END_VADDR || registers->rip >= -USER_END_VADDR;

        registers->vector = canonical ? VECTOR_PAGE_FAULT : VECTOR_PROTECTION;
        registers->error = canonical ? FETCH_ERROR : 0;
        *translator->fault_vaddr = registers->rip;
        return EXIT_FAULT;
    }

    enum user_exit exit =
        stepper_run(&(struct stepper){ 0 }, registers, space, meter, true, &crossing);

    space->desk->step_failed = meter->steps == before;
    space->desk->stepped_rip = registers->rip;
    space->desk->stepped_rsp = registers->rsp;
    for (enum tally tally = TALLY_BRANCHES; meter->steps != before && tally < TALLY_COUNT; tally++)
        meter->tallies[tally] += space->desk->step_tallies >> tally & 1;
    *translator->fault_vaddr = arch_user_fault_vaddr();
    return exit == EXIT_NMI || exit == EXIT_EARLY_NMI ? EXIT_DEBUG : exit;
}

/* Returns false if the program is not to run just now. */
static COLD bool prepare(struct translator *translator, struct user_registers *registers,
                         struct space *space)
{
    if (!space->desk && !translator->failure && !open_desk(translator, space))
        fail(translator, err_text(ERR_NO_MEMORY));
    if (!space->desk || translator->interrupted || translator->failure) {
        translator->interrupted = false;
        return false;
    }
    translator->withheld_flags = registers->rflags & WITHHELD_FLAGS;
    space->desk->steps_all = translator->withheld_flags;
    registers->rflags &= ~WITHHELD_FLAGS;
    if (translator->profiles) {
        const struct sampler *sampler = translator->sampler;

        space->desk->interval = sampler ? sampler->target / sampler->period_events - 1 : 0;
        space->desk->thread_number = (*translator->account)->number;
        space->desk->thread_id = (*translator->account)->tid;
        space->desk->space = space->number;
        space->desk->replaced =
            (struct translator_range){ space->replaced.start, space->replaced.end };
    }
    return true;
}

static COLD enum user_exit conclude(struct translator *translator, struct user_registers *registers,
                                    struct space *space, enum user_exit exit)
{
    struct translator_desk *desk = space->desk;
    uint64_t withheld = translator->withheld_flags;
    struct {
        uint64_t vector, error, rflags;
    } fault = { 0 };

    exit = serve(translator, registers, space, exit);
    if (exit == EXIT_FAULT && registers->rip >= TRANSLATOR_MEMORY_VADDR &&
        is_the_translators(registers->rip)) {
        fault = (typeof(fault)){ registers->vector, registers->error, registers->rflags };
        *translator->fault_vaddr = arch_user_fault_vaddr();
        exit = serve(translator, registers, space, enter(desk, registers, CAUSE_FAULT));
    }
    if (exit != EXIT_SYSCALL)
        return exit == EXIT_FAULT ? fail(translator, overwritten) : exit;
    take_state(translator, registers, desk);
    registers->rflags |= withheld;
    translator->withheld_flags = 0;
    desk->interrupted = desk->steps_all = false;
    switch (desk->request) {
    case REQUEST_SYSCALL:
        return EXIT_SYSCALL;
    case REQUEST_STEP:
        return step(translator, registers, space);
    case REQUEST_FAULT:
        registers->vector = fault.vector;
        registers->error = fault.error;
        registers->rflags = fault.rflags | withheld;
        return EXIT_FAULT;
    default:
        registers->vector = VECTOR_DEBUG;
        return desk->request == REQUEST_STEPPED && withheld & RFLAGS_TRAP ? EXIT_FAULT : EXIT_DEBUG;
    }
}

/* Every system call takes this way, where ring 0 may cost a microsecond an instruction. */
enum user_exit translator_run(struct translator *translator, struct user_registers *registers,
                              struct space *space, uint64_t budget)
{
    if ((!space->desk || translator->interrupted || translator->failure || translator->profiles ||
         registers->rflags & WITHHELD_FLAGS) &&
        !prepare(translator, registers, space))
        return EXIT_INTERRUPT;

    struct translator_desk *desk = space->desk;

    __builtin_memcpy(desk->counts, translator->meter->tallies, sizeof(desk->counts));
    desk->limit = desk->counts[TALLY_INSTRUCTIONS] + budget;
    desk->clock_offset_ns = translator->clock_offset_ns;

    enum user_exit exit = enter(desk, registers, CAUSE_ENTER);

    if (exit != EXIT_SYSCALL || desk->request != REQUEST_SYSCALL)
        return conclude(translator, registers, space, exit);
    take_state(translator, registers, desk);
    return exit;
}

/* Collects the rest of a space's profile. This may come in the middle of a system call. */
static void leave(struct space *space)
{
    struct translator *translator = space->profiler;
    struct user_registers *registers = arch_user_registers(), saved = *registers;
    struct space **link = &translator->spaces;

    while (*link != space)
        link = &(*link)->next_profiled;
    *link = space->next_profiled;
    space->before_end = NULL;
    if (translator->failure)
        return;

    uint64_t left = arch_space_enter(space->root);

    arch_user_start(registers, 0, 0);
    registers->rflags |= RFLAGS_INTERRUPTS;
    arch_timer_set(arch_ticks_of_us(POLL_US));
    if (serve(translator, registers, space, enter(space->desk, registers, CAUSE_FINISH)) ==
        EXIT_FAULT)
        fail(translator, overwritten);
    arch_space_enter(left);
    *registers = saved;
}

void translator_finish(struct translator *translator)
{
    while (translator->spaces)
        leave(translator->spaces);
}
