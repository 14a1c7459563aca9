/*
 * The native engine: the CPU runs the program, and the PMU counts it. Each ring transition adds a
 * known overcount, which is noted here. A variant runs the program in ring 0.
 */
#include "abi/refusals.h"
#include "kernel/count/marks.h"
#include "kernel/count/placement.h"
#include "kernel/engine/engine.h"
#include "kernel/engine/rdpmc.h"
#include "kernel/engine/stepper.h"
#include "kernel/memory/user_helper.h"

#define HELPER_REQUESTS_MAX 10000

struct native {
    struct engine_context context;
    const struct overcount *overcounts; /* of each kind of transition */
    struct meter *meter;
    struct marks *marks;
    const struct branch_recorder *recorder;
    struct rdpmc_server server;
    struct stepper stepper; /* for the last instructions before a deadline, and for RDTSC */
    bool rdtsc_faulted;     /* and is to be stepped next */
    struct ring_0_state ring_0;
};

static struct native *native_of(struct engine_context *context)
{
    return CONTAINER_OF(context, struct native, context);
}

static struct engine_context *native_open(const struct engine_setup *setup)
{
    struct native *native = heap_take(setup->heap, sizeof(*native));

    if (!native)
        return NULL;
    *native = (struct native){
        .context.ops = setup->placement->engine,
        .overcounts = setup->core->overcounts,
        .meter = setup->meter,
        .marks = setup->marks,
        .recorder = setup->recorder,
        .server.meter = setup->meter,
        .stepper.virtual_tsc = setup->virtual_tsc,
    };
    if (setup->spec->flags & JOB_FREEZES) {
        const struct placed_event *cycles = &setup->placement->events[setup->spec->trigger];

        native->server.freezing_pmu = &setup->core->pmu;
        native->server.freezing_counter = cycles->setting.counter;
    }
    return &native->context;
}

static enum user_exit step(struct native *native, struct thread *thread, uint64_t clock_ns)
{
    struct stepper *stepper = &native->stepper;

    stepper->clock_ns = clock_ns;
    stepper->instructions = 0;

    enum user_exit exit = stepper_run(stepper, thread->registers, thread->space);

    /* Steps disturb most counts. That of an RDTSC does so no more than any fault, and is let by. */
    if (!native->rdtsc_faulted)
        native->meter->steps += stepper->instructions;
    native->rdtsc_faulted = false;
    return exit;
}

static enum user_exit native_run(struct engine_context *context, struct thread *thread,
                                 const struct engine_entry *entry)
{
    struct native *native = native_of(context);
    struct user_registers *registers = thread->registers;
    enum transition transition;
    enum user_exit exit;

    if (entry->is_first) {
        stepper_forget_code(&native->stepper);
        native->rdtsc_faulted = false; /* it will fault again in its thread's next time slice */
    }
    if (entry->budget == 1 || native->rdtsc_faulted) {
        exit = step(native, thread, entry->clock_ns);
        transition = native->stepper.transition;
    } else {
        exit = context->ops == &engine_ring_0 ? arch_ring_0_run(&native->ring_0, registers)
                                              : arch_user_run(registers);
        transition = meter_transition_of(exit, registers);
        if (exit == EXIT_DEBUG) /* the program has set the trap flag itself */
            exit = EXIT_FAULT;
    }

    /* A debug exception switches the recording of branches off. */
    if (native->recorder && registers->vector == VECTOR_DEBUG)
        arch_branches_resume(native->recorder);

    if (exit == EXIT_FAULT) {
        context->fault_vaddr = arch_user_fault_vaddr();

        /* In a VM a request's RDPMC exits. What it adds to a region is in the cost of the marks. */
        if (rdpmc_serve(&native->server, thread->space, registers)) {
            meter_add_overcount(native->meter, &native->overcounts[TRANSITION_INTERRUPT]);
            return EXIT_NONE;
        }
        if (registers->vector == VECTOR_PROTECTION && native->stepper.virtual_tsc &&
            stepper_reads_tsc(&native->stepper, thread->space, registers->rip)) {
            native->rdtsc_faulted = true;
            context->tsc_vaddr = registers->rip;
            exit = EXIT_NONE;
        }
    }
    if (transition != TRANSITION_NONE) {
        meter_add_overcount(native->meter, &native->overcounts[transition]);
        marks_add_overcount(native->marks, &native->overcounts[transition]);
    }
    return exit;
}

static void native_stop(struct engine_context *context)
{
    rdpmc_end_freezing(&native_of(context)->server);
}

static bool native_call_helper(struct engine_context *context, struct space *space,
                               uint64_t function)
{
    struct user_registers *registers = helper_start_call(function);
    enum user_exit exit = helper_resume_call();

    for (size_t served = 0; exit == EXIT_FAULT && served < HELPER_REQUESTS_MAX; served++) {
        if (!rdpmc_serve(&native_of(context)->server, space, registers))
            return false;
        exit = helper_resume_call();
    }
    return exit == EXIT_SYSCALL;
}

const struct engine_ops engine_native = {
    .rings = EVENT_USER,
    .check_event = placement_check_pmu_event,
    .open = native_open,
    .run = native_run,
    .stop = native_stop,
    .call_helper = native_call_helper,
};

static const char *ring_0_check_machine(const struct machine *machine)
{
    if (!machine->options.ring_0)
        return REFUSAL_RING_0_NOT_ALLOWED;
    return arch_ring_0_is_interpreted() ? REFUSAL_RING_0_NOT_NATIVE : NULL;
}

static void ring_0_start(struct engine_context *context)
{
    arch_ring_0_begin(&native_of(context)->ring_0);
}

static void ring_0_stop(struct engine_context *context)
{
    arch_ring_0_end(&native_of(context)->ring_0);
    native_stop(context);
}

const struct engine_ops engine_ring_0 = {
    .rings = EVENT_USER | EVENT_KERNEL,
    .check_machine = ring_0_check_machine,
    .check_event = placement_check_pmu_event,
    .open = native_open,
    .start = ring_0_start,
    .run = native_run,
    .stop = ring_0_stop,
    .call_helper = native_call_helper,
};
