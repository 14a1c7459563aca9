/*
 * PMU pass-through: the engine for a program that examines the PMU, and so programs it itself. The
 * kernel serves its requests, and tallies its overflows, steps and expected faults.
 */
#include "kernel/count/placement.h"
#include "kernel/count/verdict.h"
#include "kernel/engine/engine.h"
#include "kernel/engine/rdpmc.h"
#include "lib/pmu/msr_rules.h"

struct passthrough {
    struct engine_context context;
    struct core *core;
    struct passthrough_data *data;
    struct rdpmc_server server;
    struct branch_recorder recorder;
    struct engine_context *translator; /* for the check that compares a counter with it */
};

static bool program(struct pmu *pmu, uint64_t counters, uint64_t select)
{
    struct pmu_setting settings[PMU_GENERAL_MAX + PMU_FIXED_MAX];
    size_t count = 0;

    FOR_EACH_COUNTER (counter, counters & pmu->present)
        settings[count++] = (struct pmu_setting){ .counter = counter, .select = select };

    uint32_t refused = arch_pmu_program(pmu, settings, count);

    arch_pmu_start(pmu);
    return !refused;
}

static bool allow_freeze(struct passthrough *passthrough, uint64_t counter)
{
    const struct pmu *pmu = &passthrough->core->pmu;

    if (counter >= PMU_COUNTERS_END || !(pmu->programmed & BIT(counter)) || !arch_freeze_works(pmu))
        return false;
    passthrough->server.freezing_pmu = pmu;
    passthrough->server.freezing_counter = counter;
    return true;
}

static uint64_t serve(struct passthrough *passthrough, uint64_t request, uint64_t a, uint64_t b)
{
    struct passthrough_data *data = passthrough->data;
    struct branch_recorder *recorder = &passthrough->recorder;
    struct core *core = passthrough->core;
    struct pmu *pmu = &core->pmu;

    switch (request) {
    case PASSTHROUGH_DESCRIBE:
        data->core = (struct passthrough_core){ core->number,   pmu->present, pmu->firmware,
                                                pmu->forbidden, pmu->errata,  core->sibling };
        return true;
    case PASSTHROUGH_PROGRAM:
        passthrough->server.freezing_pmu = NULL;
        return program(pmu, a, b);
    case PASSTHROUGH_ARM:
        if (pmu->triggers->count_msr)
            arch_pmu_arm(pmu->triggers, data->period_events);
        return pmu->triggers->count_msr;
    case PASSTHROUGH_READ_MSR:
        return arch_msr_read(a, &data->msr_value);
    case PASSTHROUGH_WRITE_MSR:
        return msr_rules_is_pmu(a) && arch_msr_write(a, b);
    case PASSTHROUGH_READ_LVT:
        return arch_pmu_lvt();
    case PASSTHROUGH_WRITE_LVT:
        arch_pmu_set_lvt(a);
        return true;
    case PASSTHROUGH_ALLOW_RDPMC:
        arch_pmu_allow_rdpmc(a);
        return true;
    case PASSTHROUGH_ALLOW_FREEZE:
        return allow_freeze(passthrough, a);
    case PASSTHROUGH_RECORD_BRANCHES:
        return !arch_branches_open(recorder, &core->cpu) && arch_branches_restart(recorder)
                   ? recorder->depth
                   : 0;
    case PASSTHROUGH_READ_BRANCHES:
        arch_branches_stop(recorder);
        return arch_branches_read(recorder, data->branches);
    case PASSTHROUGH_ADD_SHARED:
        return verdict_add(a % SHARED_WORDS, b);
    default:
        return false;
    }
}

static void take_nmi(const struct pmu *pmu, struct passthrough_data *data)
{
    uint64_t overshoot;

    data->tally.nmis++;
    if (!data->period_events || !pmu->triggers->count_msr ||
        !arch_msr_read(pmu->triggers->count_msr, &overshoot))
        return;
    if (overshoot > PMU_PERIOD_MAX) { /* it is still negative */
        data->tally.strays++;
        arch_pmu_unmask();
        return;
    }
    data->tally.overflows++;
    data->tally.events += data->period_events + overshoot;
    data->tally.skids[overshoot ? 64 - __builtin_clzll(overshoot) : 0]++;
    arch_pmu_arm(pmu->triggers, data->period_events);
}

static struct engine_context *passthrough_open(const struct engine_setup *setup)
{
    struct passthrough *passthrough = heap_take(setup->heap, sizeof(*passthrough));
    struct engine_context *translator = engine_translated.open(setup);

    if (!passthrough || !translator)
        return NULL;
    *passthrough = (struct passthrough){
        .context.ops = &engine_passthrough,
        .core = setup->core,
        .data = &setup->helper->passthrough,
        .server.meter = setup->meter,
        .translator = translator,
    };
    return &passthrough->context;
}

/* Returns false for an exit that is no concern of the PMU's: a Linux call, the timer or a fault. */
static bool handle_exit(struct passthrough *passthrough, struct thread *thread, enum user_exit exit)
{
    struct user_registers *registers = thread->registers;
    struct passthrough_data *data = passthrough->data;

    if (exit == EXIT_NMI || exit == EXIT_EARLY_NMI) {
        take_nmi(&passthrough->core->pmu, data);
    } else if (exit == EXIT_SYSCALL && registers->rax == PASSTHROUGH_SYSCALL) {
        registers->rax = serve(passthrough, registers->rdi, registers->rsi, registers->rdx);
    } else if (exit == EXIT_INTERRUPT && registers->vector == PASSTHROUGH_VECTOR) {
        data->tally.vectors++;
    } else if (exit == EXIT_DEBUG) {
        data->tally.steps++;
    } else if (exit == EXIT_FAULT && data->fault_skip_bytes) {
        registers->rip += (uint8_t)data->fault_skip_bytes;
        data->fault_vector = registers->vector;
        data->fault_skip_bytes = 0;
    } else {
        return exit == EXIT_FAULT && rdpmc_serve(&passthrough->server, thread->space, registers);
    }
    return true;
}

static enum user_exit passthrough_run(struct engine_context *context, struct thread *thread,
                                      const struct engine_entry *entry)
{
    struct passthrough *passthrough = CONTAINER_OF(context, struct passthrough, context);
    enum user_exit exit;

    if (passthrough->data->translated) {
        exit = engine_translated.run(passthrough->translator, thread, entry);
        context->fault_vaddr = passthrough->translator->fault_vaddr;
        context->failure = passthrough->translator->failure;
        return exit;
    }
    do
        exit = arch_user_run(thread->registers);
    while (handle_exit(passthrough, thread, exit));
    context->fault_vaddr = arch_user_fault_vaddr();
    return exit;
}

static void passthrough_stop(struct engine_context *context)
{
    struct passthrough *passthrough = CONTAINER_OF(context, struct passthrough, context);

    engine_translated.stop(passthrough->translator);
    rdpmc_end_freezing(&passthrough->server);
    arch_pmu_program(&passthrough->core->pmu, NULL, 0);
    arch_pmu_allow_rdpmc(true);
}

const struct engine_ops engine_passthrough = {
    .rings = EVENT_USER,
    .program_owns_pmu = true,
    .check_event = placement_check_pmu_event,
    .open = passthrough_open,
    .run = passthrough_run,
    .stop = passthrough_stop,
};
