/* The stepped engine: it counts instructions by single steps, and so needs no PMU. */
#include "kernel/count/placement.h"
#include "kernel/engine/engine.h"
#include "kernel/engine/stepper.h"
#include "kernel/memory/user_helper.h"

#define HELPER_INSTRUCTIONS_MAX MIB

struct stepped {
    struct engine_context context;
    struct stepper stepper;
    struct meter *meter;
};

static const char *stepped_check_event(struct placed_event *event, struct schedule_need *need,
                                       const struct core *core)
{
    (void)need;
    if (event->encoding && !(event->flags & EVENT_MSR))
        event->kind = meter_event_kind(event->encoding, &core->pmu.caps);
    if (event->kind != KIND_INSTRUCTIONS || event->flags != EVENT_USER)
        return "single-stepping counts only instructions in ring 3";
    event->source = SOURCE_STEPPED;
    event->tally = TALLY_INSTRUCTIONS;
    return NULL;
}

static struct engine_context *stepped_open(const struct engine_setup *setup)
{
    struct stepped *stepped = heap_take(setup->heap, sizeof(*stepped));

    if (!stepped)
        return NULL;
    *stepped = (struct stepped){
        .context.ops = &engine_stepped,
        .stepper = { .shows_count = true, .virtual_tsc = setup->virtual_tsc },
        .meter = setup->meter,
    };
    return &stepped->context;
}

static enum user_exit stepped_run(struct engine_context *context, struct thread *thread,
                                  const struct engine_entry *entry)
{
    struct stepped *stepped = CONTAINER_OF(context, struct stepped, context);
    struct stepper *stepper = &stepped->stepper;

    if (entry->is_first)
        stepper_forget_code(stepper);
    stepper->clock_ns = entry->clock_ns;

    enum user_exit exit = stepper_run(stepper, thread->registers, thread->space);

    stepped->meter->steps = stepper->instructions;
    if (exit == EXIT_FAULT)
        context->fault_vaddr = arch_user_fault_vaddr();
    return exit;
}

static uint64_t stepped_read_count(const struct engine_context *context, enum tally tally)
{
    (void)tally; /* it has only one */
    return CONTAINER_OF(context, const struct stepped, context)->stepper.instructions;
}

static bool stepped_call_helper(struct engine_context *context, struct space *space,
                                uint64_t function)
{
    struct user_registers *registers = helper_start_call(function);
    struct stepper stepper = { .shows_count = true };

    (void)context;
    while (stepper.instructions < HELPER_INSTRUCTIONS_MAX) {
        enum user_exit exit = stepper_run(&stepper, registers, space);

        if (exit == EXIT_SYSCALL || exit == EXIT_FAULT)
            return exit == EXIT_SYSCALL;
    }
    return false;
}

const struct engine_ops engine_stepped = {
    .rings = EVENT_USER,
    .counts_in_software = true,
    .check_event = stepped_check_event,
    .open = stepped_open,
    .run = stepped_run,
    .read_count = stepped_read_count,
    .call_helper = stepped_call_helper,
};
