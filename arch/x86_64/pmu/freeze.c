/*
 * Stops all counters when one of them overflows. SDM vol. 3B, "Freezing LBR and Performance
 * Counters on PMI". The interrupt itself is masked: only its request is wanted.
 */
#include "arch/x86_64/apic.h"
#include "arch/x86_64/pmu/driver.h"

#define DEBUGCTL_FREEZE_ON_PMI BIT(12)
#define STATUS_FROZEN          BIT(59)

static bool change_bit(uint32_t address, uint64_t bit, bool set)
{
    uint64_t value;

    return arch_msr_read(address, &value) &&
           arch_msr_write(address, set ? value | bit : value & ~bit) &&
           arch_msr_read(address, &value) && !(value & bit) == !set;
}

bool arch_freeze_works(const struct pmu *pmu)
{
    return pmu->caps.kind == PMU_INTEL && pmu->caps.version >= 2 &&
           change_bit(MSR_IA32_DEBUGCTL, DEBUGCTL_FREEZE_ON_PMI, true) &&
           change_bit(MSR_IA32_DEBUGCTL, DEBUGCTL_FREEZE_ON_PMI, false);
}

/* With the counters stopped. */
static void set_up(const struct pmu *pmu, unsigned counter, bool freezes)
{
    struct pmu_registers registers = pmu_intel.registers(pmu, counter);
    uint64_t interrupt = counter < COUNTER_FIXED_BASE
                             ? SELECT_INTERRUPT
                             : pmu_intel_fixed_control(SELECT_INTERRUPT)
                                   << (counter - COUNTER_FIXED_BASE) * FIXED_CONTROL_BITS;

    arch_msr_write(registers.control_msr, pmu->firmware_global_control);
    change_bit(registers.select_msr, interrupt, freezes);
    change_bit(MSR_IA32_DEBUGCTL, DEBUGCTL_FREEZE_ON_PMI, freezes);
    arch_msr_write(registers.status_clear_msr,
                   BIT(counter) | (pmu->caps.version >= 4 ? STATUS_FROZEN : 0));
}

void arch_freeze_hold(const struct pmu *pmu, unsigned counter)
{
    apic_write(APIC_LVT_PMU, APIC_NMI | APIC_MASKED);
    set_up(pmu, counter, true);
}

void arch_freeze_after(const struct pmu *pmu, unsigned counter, uint64_t events)
{
    struct pmu_registers registers = pmu_intel.registers(pmu, counter);

    arch_msr_write(registers.count_msr, -MIN(events, PMU_PERIOD_MAX) & registers.count_mask);
    arch_pmu_start(pmu);
}

void arch_freeze_end(const struct pmu *pmu, unsigned counter)
{
    set_up(pmu, counter, false);
    arch_pmu_start(pmu);
}
