/*
 * The translated engine: it enters the translator, and turns the translator's exits into the
 * program's. Each address space has a translator of its own, from the first time that it runs. See
 * user/translator/translator.h.
 */
#include "kernel/count/placement.h"
#include "kernel/count/watch.h"
#include "kernel/engine/engine.h"
#include "kernel/engine/stepper.h"
#include "kernel/engine/translator_space.h"
#include "kernel/memory/user_helper.h"
#include "lib/bytes.h"

#define USER_END_VADDR BIT(47)
#define FETCH_ERROR    (BIT(2) | BIT(4)) /* a page fault's code: from ring 3, for an instruction */
#define POLL_US        100000            /* while it is on its way to a stop */
#define OVERTIME_US    30000000
#define HELPER_BUDGET  MIB

/* Traps and alignment checks are for the program's instructions alone, which then run in place. */
#define WITHHELD_FLAGS (RFLAGS_TRAP | BIT(18))

#define EXACT_BYTES (TALLY_MODELLED * sizeof(uint64_t))

#define HOT  static inline __attribute__((always_inline))
#define COLD __attribute__((noinline))

struct translator {
    struct engine_context context;
    uint64_t counts[TALLY_COUNT]; /* of all spaces */

    /* Fixed for the run. */
    const struct virtual_cpuid_leaf *leaves;
    size_t leaf_count;
    uint64_t xsave_states;
    bool counts_conditionals, virtual_tsc, profiles, follows_calls;
    uint64_t interval_events; /* the length of a profile's intervals, if it has any */
    enum tally clock_tally;
    uint32_t watch_flags; /* those of JOB_WATCHED that the job has */
    uint32_t modelled;    /* as in the control block */
    uint64_t model_paddr;

    uint64_t limit_tsc;
    uint64_t withheld_flags; /* the program's, while the translator runs */
    bool interrupted;        /* and that has not been passed on */
    struct space *spaces;    /* whose profiles are not complete */
    struct translator_output output;
    struct watch watch;
};

static const char overwritten[] = "the program overwrote the translator";

static void collect_profile(struct space *space);

static bool load_translator(struct translator *translator, struct space *space)
{
    if (!translator_space_load(space))
        return false;
    if (translator->modelled && !translator->model_paddr)
        translator->model_paddr = translator_space_take_model(space);
    if (translator->modelled && !translator_space_map_model(space, translator->model_paddr))
        return false;

    struct translator_control *control = space->control;

    bytes_copy(control->leaves, translator->leaves,
               translator->leaf_count * sizeof(*control->leaves));
    control->leaf_count = translator->leaf_count;
    control->xsave_states = translator->xsave_states;
    control->counts_conditionals = translator->counts_conditionals;
    if (translator->watch_flags & JOB_MODEL_LATER)
        control->modelled_later = translator->modelled;
    else
        control->modelled = translator->modelled;
    control->virtual_tsc = translator->virtual_tsc;
    control->profiles = translator->profiles;
    control->follows_calls = translator->follows_calls;
    control->answers_valgrind = translator->watch_flags & JOB_VALGRIND;
    control->collects_later = translator->watch_flags & JOB_COLLECT_LATER;
    control->watches_functions = translator->watch_flags & JOB_FUNCTIONS;
    control->clock_tally = translator->clock_tally;
    control->image = space->number;
    if (translator->profiles || translator->watch_flags) {
        space->profiler = translator;
        space->before_end = collect_profile;
        space->next_profiled = translator->spaces;
        translator->spaces = space;
    }
    return true;
}

static enum user_exit fail(struct translator *translator, const char *failure)
{
    translator->context.failure = failure;
    return EXIT_INTERRUPT;
}

/* From that exit on, until the program has stopped, which is a system call, or until a fault. */
static enum user_exit serve(struct translator *translator, struct user_registers *registers,
                            struct space *space, enum user_exit exit)
{
    struct translator_control *control = space->control;

    for (; exit != EXIT_SYSCALL || control->request >= REQUEST_CODE;
         exit = arch_user_run(registers)) {
        if (exit == EXIT_SYSCALL) {
            if (!translator_space_answer(space, &translator->output, &translator->watch))
                return fail(translator, err_text(ERR_NO_MEMORY));
        } else if (exit == EXIT_INTERRUPT) {
            if (arch_tsc() > translator->limit_tsc + arch_ticks_of_us(OVERTIME_US))
                return fail(translator, "the translator did not stop at the time limit");
            translator->interrupted = control->interrupted = true;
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

HOT enum user_exit enter(struct translator_control *control, struct user_registers *registers,
                         enum cause cause)
{
    control->cause = cause;
    control->rip = registers->rip;
    registers->rip = TRANSLATOR_IMAGE_VADDR;
    return arch_user_run(registers);
}

HOT void take_state(struct translator *translator, struct user_registers *registers,
                    const struct translator_control *control)
{
    __builtin_memcpy(translator->counts, control->counts, EXACT_BYTES);
    if (control->modelled)
        __builtin_memcpy(translator->counts, control->counts, sizeof(control->counts));
    translator->context.tsc_vaddr = control->tsc_vaddr;
    registers->rip = control->rip;
    registers->rcx = control->rcx;
    registers->r11 = control->r11;
}

/* Runs one instruction where it lies, because the translator cannot move it. */
static enum user_exit step_in_place(struct translator *translator, struct user_registers *registers,
                                    struct space *space)
{
    struct translator_control *control = space->control;
    uint64_t *counts = translator->counts;

    /* The program has jumped to where, for all that it knows, nothing is mapped. */
    if (registers->rip >= USER_END_VADDR || translator_owns(registers->rip)) {
        bool canonical = registers->rip < USER_END_VADDR || registers->rip >= -USER_END_VADDR;

        registers->vector = canonical ? VECTOR_PAGE_FAULT : VECTOR_PROTECTION;
        registers->error = canonical ? FETCH_ERROR : 0;
        translator->context.fault_vaddr = registers->rip;
        return EXIT_FAULT;
    }

    struct stepper stepper = {
        .shows_count = true,
        .virtual_tsc = translator->virtual_tsc,
        .clock_ns = control->clock_offset_ns + counts[translator->clock_tally],
        .instructions = counts[TALLY_INSTRUCTIONS],
    };
    enum user_exit exit = stepper_run(&stepper, registers, space);
    bool retired = stepper.instructions != counts[TALLY_INSTRUCTIONS];

    counts[TALLY_INSTRUCTIONS] = stepper.instructions;
    for (enum tally tally = TALLY_BRANCHES; retired && tally < TALLY_MODELLED; tally++)
        counts[tally] += control->step_tallies >> tally & 1;
    control->step_failed = !retired;
    control->stepped_rip = registers->rip;
    control->stepped_rsp = registers->rsp;
    translator->context.fault_vaddr = arch_user_fault_vaddr();
    return exit == EXIT_NMI || exit == EXIT_EARLY_NMI ? EXIT_DEBUG : exit;
}

/* Says whose instructions come next. */
static void label_profile(const struct translator *translator, const struct thread *thread,
                          uint64_t sample_at)
{
    struct space *space = thread->space;
    struct translator_control *control = space->control;

    control->interval = sample_at ? sample_at / translator->interval_events - 1 : 0;
    control->thread_number = thread->counts->number;
    control->thread_id = thread->counts->tid;
    control->space = space->number;
    control->replaced = (struct translator_range){ space->replaced.start, space->replaced.end };

    /* The translator has taken the last lines' code once it has emptied `named`. */
    if (!control->named.end) {
        control->named = (struct translator_range){ space->named.start, space->named.end };
        control->perf_map_bytes = space->perf_map_bytes;
        space->named = (struct extent){ 0 };
    }
}

/* What only some entries need. Returns false if the program is not to run just now. */
static COLD bool prepare_entry(struct translator *translator, struct thread *thread,
                               const struct engine_entry *entry)
{
    struct user_registers *registers = thread->registers;
    struct space *space = thread->space;

    if (translator->context.failure)
        return false;
    if (!space->control && !load_translator(translator, space)) {
        fail(translator, err_text(ERR_NO_MEMORY));
        return false;
    }

    /* The timer rang during the last entry, which then ended for another reason. */
    if (translator->interrupted) {
        translator->interrupted = false;
        return false;
    }
    translator->withheld_flags = registers->rflags & WITHHELD_FLAGS;
    space->control->steps_all = translator->withheld_flags;
    registers->rflags &= ~WITHHELD_FLAGS;
    if (translator->profiles)
        label_profile(translator, thread, entry->sample_at);
    if (translator->watch_flags)
        watch_enter(&translator->watch, thread, translator->counts);
    return true;
}

/* Turns any exit of the translator's, but a plain system call, into one of the program's. */
static COLD enum user_exit translate_exit(struct translator *translator,
                                          struct user_registers *registers, struct space *space,
                                          enum user_exit exit)
{
    struct translator_control *control = space->control;
    uint64_t withheld = translator->withheld_flags;
    uint64_t fault_vector = 0, fault_error = 0, fault_rflags = 0;

    exit = serve(translator, registers, space, exit);

    /* A fault in the code cache is the program's. Only the translator can find its state there. */
    if (exit == EXIT_FAULT && registers->rip >= TRANSLATOR_MEMORY_VADDR &&
        translator_owns(registers->rip)) {
        fault_vector = registers->vector;
        fault_error = registers->error;
        fault_rflags = registers->rflags;
        translator->context.fault_vaddr = arch_user_fault_vaddr();
        exit = serve(translator, registers, space, enter(control, registers, CAUSE_FAULT));
    }

    /* The translator's own code never faults by itself. */
    if (exit == EXIT_FAULT)
        return fail(translator, overwritten);
    if (exit != EXIT_SYSCALL)
        return exit;

    take_state(translator, registers, control);
    registers->rflags |= withheld;
    translator->withheld_flags = 0;
    control->interrupted = control->steps_all = false;
    switch (control->request) {
    case REQUEST_SYSCALL:
        return EXIT_SYSCALL;
    case REQUEST_STEP:
        return step_in_place(translator, registers, space);
    case REQUEST_FAULT:
        registers->vector = fault_vector;
        registers->error = fault_error;
        registers->rflags = fault_rflags | withheld;
        return EXIT_FAULT;
    default:
        registers->vector = VECTOR_DEBUG;
        return control->request == REQUEST_STEPPED && withheld & RFLAGS_TRAP ? EXIT_FAULT
                                                                             : EXIT_DEBUG;
    }
}

/* Every system call takes this way, where ring 0 may cost a microsecond an instruction. */
static enum user_exit translated_run(struct engine_context *context, struct thread *thread,
                                     const struct engine_entry *entry)
{
    struct translator *translator = CONTAINER_OF(context, struct translator, context);
    struct user_registers *registers = thread->registers;
    struct space *space = thread->space;
    bool is_plain = space->control && !translator->interrupted && !context->failure &&
                    !translator->profiles && !translator->watch_flags &&
                    !(registers->rflags & WITHHELD_FLAGS);

    translator->limit_tsc = entry->limit_tsc;
    if (!is_plain && !prepare_entry(translator, thread, entry))
        return EXIT_INTERRUPT;

    struct translator_control *control = space->control;
    uint64_t instructions = translator->counts[TALLY_INSTRUCTIONS];

    __builtin_memcpy(control->counts, translator->counts, EXACT_BYTES);
    control->limit = instructions + entry->budget;
    control->tsc_vaddr = context->tsc_vaddr;
    control->clock_offset_ns = entry->clock_ns - translator->counts[translator->clock_tally];

    enum user_exit exit = enter(control, registers, CAUSE_ENTER);

    if (exit != EXIT_SYSCALL || control->request != REQUEST_SYSCALL)
        return translate_exit(translator, registers, space, exit);
    take_state(translator, registers, control);
    return exit;
}

/* Collects the rest of a space's profile. This may come in the middle of a system call. */
static void collect_profile(struct space *space)
{
    struct translator *translator = space->profiler;
    struct user_registers *registers = arch_user_registers(), saved = *registers;
    struct space **next = &translator->spaces;

    while (*next != space)
        next = &(*next)->next_profiled;
    *next = space->next_profiled;
    space->before_end = NULL;
    if (translator->context.failure)
        return;

    uint64_t left = arch_space_enter(space->root);

    translator->watch.thread = NULL;
    arch_user_start(registers, 0, 0);
    registers->rflags |= RFLAGS_INTERRUPTS;
    arch_timer_set(arch_ticks_of_us(POLL_US));
    if (serve(translator, registers, space, enter(space->control, registers, CAUSE_FINISH)) ==
        EXIT_FAULT)
        fail(translator, overwritten);
    arch_space_enter(left);
    *registers = saved;
}

static void translated_stop(struct engine_context *context)
{
    struct translator *translator = CONTAINER_OF(context, struct translator, context);

    while (translator->spaces)
        collect_profile(translator->spaces);
}

/* The host has given the event its tally, since only the host knows what a name means. */
static const char *translated_check_event(struct placed_event *event, struct schedule_need *need,
                                          const struct core *core)
{
    (void)need;
    (void)core;
    if (event->tally >= TALLY_COUNT)
        return "translation counts only instructions, branches and the events of its model, in "
               "ring 3";
    event->source = event->tally < TALLY_MODELLED ? SOURCE_TRANSLATED : SOURCE_MODELLED;
    event->by_model = event->tally >= TALLY_MODELLED;
    if (event->tally == TALLY_INSTRUCTIONS)
        event->kind = KIND_INSTRUCTIONS;
    else if (event->tally == TALLY_BRANCHES)
        event->kind = KIND_BRANCHES;
    return NULL;
}

static struct engine_context *translated_open(const struct engine_setup *setup)
{
    const struct plan_job *spec = setup->spec;
    struct translator *translator = heap_take(setup->heap, sizeof(*translator));
    bool profiles = spec->flags & JOB_PROFILE && setup->is_first_run;

    if (!translator)
        return NULL;
    *translator = (struct translator){
        .context.ops = &engine_translated,
        .leaves = (const void *)(setup->plan->bytes + spec->virtual_cpuid_data.first),
        .leaf_count = spec->virtual_cpuid_data.count / sizeof(struct virtual_cpuid_leaf),
        .xsave_states = setup->xsave_states,
        .virtual_tsc = setup->virtual_tsc,
        .profiles = profiles,
        .follows_calls = profiles && spec->flags & JOB_STACKS,
        .interval_events = spec->period_events,
        .output = { &translator->context.profile, &translator->context.regions },
        .clock_tally = spec->flags & JOB_COST_CLOCK ? TALLY_COST : TALLY_INSTRUCTIONS,
        .watch_flags = spec->flags & JOB_WATCHED,
        .watch = { .plan = setup->plan, .meter = setup->meter },
    };
    for (size_t i = 0; i < setup->meter->slot_count; i++) {
        uint32_t tally = setup->meter->rdpmc_indexes[i];

        translator->counts_conditionals |= tally == TALLY_CONDITIONALS;
        if (tally >= TALLY_MODELLED && tally < TALLY_COUNT)
            translator->modelled |= BIT(tally - TALLY_MODELLED);
    }
    return &translator->context;
}

static uint64_t translated_read_count(const struct engine_context *context, enum tally tally)
{
    return CONTAINER_OF(context, const struct translator, context)->counts[tally];
}

static bool translated_call_helper(struct engine_context *context, struct space *space,
                                   uint64_t function)
{
    struct translator *translator = CONTAINER_OF(context, struct translator, context);
    struct thread thread = { .registers = helper_start_call(function), .space = space };
    const struct engine_entry entry = { .budget = HELPER_BUDGET,
                                        .limit_tsc = translator->limit_tsc };

    translator->interrupted = translator->profiles = translator->follows_calls = false;
    translator->watch_flags = 0;
    return translated_run(context, &thread, &entry) == EXIT_SYSCALL;
}

const struct engine_ops engine_translated = {
    .rings = EVENT_USER,
    .counts_in_software = true,
    .check_event = translated_check_event,
    .open = translated_open,
    .run = translated_run,
    .read_count = translated_read_count,
    .stop = translated_stop,
    .call_helper = translated_call_helper,
};
