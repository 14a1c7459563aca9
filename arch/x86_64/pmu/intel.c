/* Intel's architectural PMU, versions 1 to 6 and later. SDM vol. 3B, 18.2. */
#include "arch/x86_64/pmu/driver.h"

#define DEBUGCTL_FREEZE_ON_PMI BIT(12)
#define DEBUGCTL_FREEZE_IN_SMM BIT(14)
#define CAPABILITY_SMM_FREEZE  BIT(12)
#define STATUS_FROZEN          BIT(59)
#define TSX_ABORT_ALL          BIT(0)
#define TSX_COUNTER            3

#define FIXED_KERNEL     BIT(0)
#define FIXED_USER       BIT(1)
#define FIXED_ANY_THREAD BIT(2)
#define FIXED_INTERRUPT  BIT(3)

uint64_t pmu_intel_fixed_control(uint64_t select)
{
    return (select & SELECT_KERNEL ? FIXED_KERNEL : 0) | (select & SELECT_USER ? FIXED_USER : 0) |
           (select & SELECT_ANY_THREAD ? FIXED_ANY_THREAD : 0) |
           (select & SELECT_INTERRUPT ? FIXED_INTERRUPT : 0);
}

static struct pmu_registers intel_registers(const struct pmu *pmu, unsigned counter)
{
    bool v6 = pmu->caps.version >= 6;
    unsigned fixed = counter - COUNTER_FIXED_BASE;
    struct pmu_registers registers = {
        .count_mask = pmu_caps_count_mask(&pmu->caps, counter),
        .control_msr = pmu->caps.version >= 2 ? MSR_IA32_PERF_GLOBAL_CTRL : 0,
        .status_clear_msr = pmu->caps.version >= 2 ? MSR_IA32_PERF_GLOBAL_OVF_CTRL : 0,
    };

    if (counter >= COUNTER_FIXED_BASE) {
        registers.select_msr = MSR_IA32_FIXED_CTR_CTRL;
        registers.count_msr =
            v6 ? MSR_IA32_PMC_FX0_CTR + fixed * MSR_IA32_PMC_STRIDE : MSR_IA32_FIXED_CTR0 + fixed;
    } else if (v6) {
        registers.select_msr = MSR_IA32_PMC_GP0_CFG_A + counter * MSR_IA32_PMC_STRIDE;
        registers.count_msr = MSR_IA32_PMC_GP0_CTR + counter * MSR_IA32_PMC_STRIDE;
    } else {
        registers.select_msr = MSR_IA32_PERFEVTSEL0 + counter;
        registers.count_msr = MSR_IA32_PMC0 + counter;
        registers.count_mask = UINT32_MAX; /* the CPU extends the sign */
    }
    return registers;
}

static void intel_open(struct pmu *pmu)
{
    uint64_t value = 0;

    arch_msr_write(MSR_IA32_PEBS_ENABLE, 0);
    if (arch_msr_read(MSR_IA32_DEBUGCTL, &value) && value & DEBUGCTL_FREEZE_ON_PMI)
        arch_msr_write(MSR_IA32_DEBUGCTL, value & ~DEBUGCTL_FREEZE_ON_PMI);

    /* Leaving SMM then sets every global enable bit, so an idle counter's own must stay clear. */
    pmu->frozen_in_smm = arch_msr_read(MSR_IA32_PERF_CAPABILITIES, &value) &&
                         value & CAPABILITY_SMM_FREEZE &&
                         arch_msr_read(MSR_IA32_DEBUGCTL, &value) &&
                         arch_msr_write(MSR_IA32_DEBUGCTL, value | DEBUGCTL_FREEZE_IN_SMM) &&
                         arch_msr_read(MSR_IA32_DEBUGCTL, &value) && value & DEBUGCTL_FREEZE_IN_SMM;
    if (pmu->caps.version >= 4)
        arch_msr_write(MSR_IA32_PERF_GLOBAL_OVF_CTRL, STATUS_FROZEN);
    if (pmu->errata & BIT(ERRATUM_TSX_COUNTER_3) &&
        !(arch_msr_read(MSR_TSX_FORCE_ABORT, &value) && value & TSX_ABORT_ALL))
        pmu->forbidden = BIT(TSX_COUNTER);
}

/* Errata AAK100, AAP53 and BD53: these events must have run before any others count properly. */
static void intel_prepare(const struct pmu *pmu)
{
    static const uint64_t selects[] = { 0x4300b5, 0x4300d2, 0x4300b1, 0x4300b1 };
    uint64_t counters = pmu->present & BITS(ARRAY_LEN(selects) - 1, 0);

    if (!(pmu->errata & BIT(ERRATUM_NEHALEM_ENABLE)))
        return;
    arch_msr_write(MSR_IA32_PEBS_ENABLE, 0);
    FOR_EACH_COUNTER (counter, counters) {
        arch_msr_write(MSR_IA32_PERFEVTSEL0 + counter, selects[counter]);
        arch_msr_write(MSR_IA32_PMC0 + counter, 0);
    }
    arch_msr_write(MSR_IA32_PERF_GLOBAL_CTRL, pmu->firmware_global_control | counters);
    arch_msr_write(MSR_IA32_PERF_GLOBAL_CTRL, pmu->firmware_global_control);
}

const struct pmu_driver pmu_intel = { intel_registers, intel_open, intel_prepare };
