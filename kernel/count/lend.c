/* Serves a program that drives the PMU: its requests, overflows, steps and expected faults. */
#include "kernel/count/lend.h"

#include "kernel/log/log.h"
#include "kernel/machine.h"
#include "lib/bytes.h"
#include "lib/pmu/msr_rules.h"

static uint64_t shared[SHARED_WORDS];
static struct branch_recorder recorder; /* only one core at a time has its records checked */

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

static bool freeze(const struct pmu *pmu, unsigned counter, uint64_t events)
{
    if (!arch_freeze_works(pmu))
        return false;
    if (events) {
        arch_freeze_hold(pmu, counter);
        arch_freeze_after(pmu, counter, events);
    } else {
        arch_freeze_end(pmu, counter);
    }
    return true;
}

static uint64_t serve(struct core *core, struct probe_data *data, uint64_t request, uint64_t a,
                      uint64_t b)
{
    struct pmu *pmu = &core->pmu;

    switch (request) {
    case PROBE_DESCRIBE:
        data->core = (struct probe_core){ core->number,   pmu->present, pmu->firmware,
                                          pmu->forbidden, pmu->errata,  core->sibling };
        return true;
    case PROBE_PROGRAM:
        return program(pmu, a, b);
    case PROBE_ARM:
        if (pmu->triggers->count_msr)
            arch_pmu_arm(pmu->triggers, data->period_events);
        return pmu->triggers->count_msr;
    case PROBE_READ_MSR:
        return arch_msr_read(a, &data->msr_value);
    case PROBE_WRITE_MSR:
        return msr_rules_is_pmu(a) && arch_msr_write(a, b);
    case PROBE_READ_LVT:
        return arch_pmu_lvt();
    case PROBE_WRITE_LVT:
        arch_pmu_set_lvt(a);
        return true;
    case PROBE_ALLOW_RDPMC:
        arch_pmu_allow_rdpmc(a);
        return true;
    case PROBE_FREEZE:
        return a < PMU_COUNTERS_END && pmu->programmed & BIT(a) && freeze(pmu, a, b);
    case PROBE_RECORD_BRANCHES:
        return !arch_branches_open(&recorder, &core->cpu) && arch_branches_restart(&recorder)
                   ? recorder.depth
                   : 0;
    case PROBE_READ_BRANCHES:
        arch_branches_stop(&recorder);
        return arch_branches_read(&recorder, data->branches);
    case PROBE_ADD_SHARED:
        return __atomic_add_fetch(&shared[a % SHARED_WORDS], b, __ATOMIC_SEQ_CST);
    default:
        return false;
    }
}

static void take_nmi(const struct pmu *pmu, struct probe_data *data)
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

enum user_exit lend_run(struct core *core, struct probe_data *data,
                        struct user_registers *registers)
{
    for (;;) {
        enum user_exit exit = arch_user_run(registers);

        if (exit == EXIT_NMI || exit == EXIT_EARLY_NMI) {
            take_nmi(&core->pmu, data);
        } else if (exit == EXIT_SYSCALL && registers->rax == PROBE_SYSCALL) {
            registers->rax = serve(core, data, registers->rdi, registers->rsi, registers->rdx);
        } else if (exit == EXIT_INTERRUPT && registers->vector == PROBE_VECTOR) {
            data->tally.vectors++;
        } else if (exit == EXIT_DEBUG) {
            data->tally.steps++;
        } else if (exit == EXIT_FAULT && data->fault_skip_bytes) {
            registers->rip += (uint8_t)data->fault_skip_bytes;
            data->fault_vector = registers->vector;
            data->fault_skip_bytes = 0;
        } else {
            return exit;
        }
    }
}

void lend_end(struct core *core)
{
    arch_pmu_program(&core->pmu, NULL, 0);
    arch_pmu_allow_rdpmc(true);
}

void probe_start_tally(void)
{
    bytes_clear(shared, sizeof(shared));
}

void probe_tally_unfinished(void)
{
    shared[SHARED_UNFINISHED]++;
}

enum pmu_verdict probe_give_verdict(const struct machine *machine)
{
    const char *const words[] = {
        [VERDICT_GOOD] = machine->emulated_cpu[0]
                             ? "the emulated PMU passes, which says nothing of the CPU"
                             : "the PMU passes",
        [VERDICT_BROKEN] = "the PMU is BROKEN",
        [VERDICT_ABSENT] = "nothing was proved",
        [VERDICT_UNFINISHED] = "the checks did NOT FINISH",
    };
    uint64_t good = shared[SHARED_GOOD], failed = shared[SHARED_FAILED];
    bool checked = good || failed || shared[SHARED_UNTRIED];

    for (size_t i = 0; !checked && i < machine->core_count; i++) {
        const struct core *core = &machine->cores[i];

        good |= core->usable;
        FOR_EACH_COUNTER (counter, core->pmu.present)
            failed += core->states[counter] == COUNTER_UNREADABLE ||
                      core->states[counter] == COUNTER_STUCK ||
                      core->states[counter] == COUNTER_WRONG;
    }

    enum pmu_verdict verdict = verdict_judge(good, failed, shared[SHARED_UNFINISHED]);

    if (checked)
        log_summary("\n%lu good, %lu failed, %lu absent or skipped: %s\n", good, failed,
                    shared[SHARED_UNTRIED], words[verdict]);
    return verdict;
}
