/* Finds, programs, starts and re-arms counters, at the registers that the vendor's driver names. */
#include "arch/x86_64/apic.h"
#include "arch/x86_64/pmu/driver.h"

#define PROBE_VALUE 0x5a5a

static struct pmu_registers registers_of(const struct pmu *pmu, unsigned counter)
{
    return pmu->driver->registers(pmu, counter);
}

static uint64_t fixed_field(unsigned counter, uint64_t bits)
{
    return bits << (counter - COUNTER_FIXED_BASE) * FIXED_CONTROL_BITS;
}

/* What the counter's select_msr holds while the programmed counters run. */
static uint64_t running_select(const struct pmu *pmu, unsigned counter)
{
    uint64_t control = pmu->firmware_fixed_control;

    if (counter < COUNTER_FIXED_BASE)
        return pmu->programmed & BIT(counter) ? pmu->selects[counter] | SELECT_ENABLE : 0;
    FOR_EACH_COUNTER (fixed, pmu->programmed & ~COUNTER_GENERAL_MASK)
        control |= fixed_field(fixed, pmu_intel_fixed_control(pmu->selects[fixed]));
    return control;
}

static void write_control(const struct pmu *pmu, uint64_t counters)
{
    uint32_t control_msr = registers_of(pmu, 0).control_msr;

    if (control_msr)
        arch_msr_write(control_msr, pmu->firmware_global_control | counters);
}

/* Storing a value proves only that the registers are there. The self-test does the rest. */
static void probe(struct pmu *pmu, unsigned counter, bool take)
{
    struct pmu_registers registers = registers_of(pmu, counter);
    bool fixed = counter >= COUNTER_FIXED_BASE;
    uint64_t select, count;

    if (!arch_msr_read(registers.select_msr, &select))
        return;

    uint64_t field = fixed ? fixed_field(counter, BITS(FIXED_CONTROL_BITS - 1, 0)) : UINT64_MAX;

    if (!take && select & (fixed ? fixed_field(counter, FIXED_CONTROL_RINGS) : SELECT_ENABLE)) {
        pmu->firmware |= BIT(counter);
        pmu->firmware_fixed_control |= fixed ? select & field : 0;
    } else if (arch_msr_write(registers.select_msr, select & ~field) &&
               arch_msr_write(registers.count_msr, PROBE_VALUE) &&
               arch_msr_read(registers.count_msr, &count) && count == PROBE_VALUE) {
        pmu->present |= BIT(counter);
    }
}

void arch_pmu_open(struct pmu *pmu, const struct cpu_info *cpu, bool smt, bool take_counters)
{
    uint64_t control = 0;

    *pmu = (struct pmu){ 0 };
    pmu_caps_decode(&pmu->caps, cpu, arch_cpuid);
    pmu->driver = pmu->caps.kind == PMU_INTEL ? &pmu_intel : &pmu_amd;
    pmu->errata = errata_find(cpu, &pmu->caps, smt);
    pmu->unmask_order = errata_unmask_order(cpu, &pmu->caps);
    if (pmu->driver->open)
        pmu->driver->open(pmu);
    FOR_EACH_COUNTER (counter, pmu->caps.counters & ~pmu->forbidden)
        probe(pmu, counter, take_counters);
    if (pmu->firmware && registers_of(pmu, 0).control_msr)
        arch_msr_read(registers_of(pmu, 0).control_msr, &control);
    pmu->firmware_global_control = control & pmu->firmware;
}

static void reset(struct pmu *pmu)
{
    uint32_t status_clear_msr = registers_of(pmu, 0).status_clear_msr;

    pmu->programmed = 0;
    FOR_EACH_COUNTER (counter, pmu->present) {
        arch_msr_write(registers_of(pmu, counter).select_msr, running_select(pmu, counter));
        arch_msr_write(registers_of(pmu, counter).count_msr, 0);
    }
    if (status_clear_msr)
        arch_msr_write(status_clear_msr, pmu->present);
    apic_write(APIC_LVT_PMU, APIC_NMI | APIC_MASKED);
}

/* With no global control a counter runs as soon as it is enabled, so that waits for the start. */
static bool enable(struct pmu *pmu, unsigned counter, uint64_t select)
{
    struct pmu_registers registers = registers_of(pmu, counter);

    pmu->selects[counter] = select;
    pmu->programmed |= BIT(counter);
    if (arch_msr_write(registers.select_msr,
                       registers.control_msr ? running_select(pmu, counter) : select))
        return true;
    pmu->programmed &= ~BIT(counter);
    return false;
}

/* A hypervisor may drop a write to an MSR that it does not know, so it is read back. */
static bool apply(struct pmu *pmu, const struct pmu_setting *setting)
{
    uint64_t held;

    if (setting->extra_msr &&
        !(arch_msr_write(setting->extra_msr, setting->extra_value) &&
          arch_msr_read(setting->extra_msr, &held) && held == setting->extra_value))
        return false;
    return (!setting->pair || enable(pmu, setting->counter + 1, PMU_AMD_MERGE_SELECT)) &&
           enable(pmu, setting->counter, setting->select);
}

static void prepare_trigger(const struct pmu *pmu, struct pmu_trigger *trigger, unsigned counter)
{
    struct pmu_registers registers = registers_of(pmu, counter);
    uint64_t open = registers.control_msr ? pmu->firmware_global_control | pmu->programmed
                                          : running_select(pmu, counter);

    *trigger = (struct pmu_trigger){
        .gate_msr = registers.control_msr ? registers.control_msr : registers.select_msr,
        .gate_closed = open & ~(registers.control_msr ? BIT(counter) : SELECT_ENABLE),
        .gate_open = open,
        .count_msr = registers.count_msr,
        .count_mask = registers.count_mask,
        .status_clear_msr = registers.status_clear_msr,
        .status = pmu->programmed,
        .unmask_order = pmu->unmask_order,
    };
    arch_pmu_unmask();
}

uint32_t arch_pmu_program(struct pmu *pmu, const struct pmu_setting *settings, size_t count)
{
    uint32_t refused = 0;

    if (!pmu->present)
        return 0;
    write_control(pmu, 0);
    if (count && pmu->driver->prepare)
        pmu->driver->prepare(pmu);
    reset(pmu);
    for (size_t i = 0; i < count; i++)
        if (!apply(pmu, &settings[i]))
            refused |= BIT(i);
    for (size_t i = 0, found = 0; i < count && found < PMU_TRIGGERS_MAX; i++)
        if (settings[i].select & SELECT_INTERRUPT)
            prepare_trigger(pmu, &pmu->triggers[found++], settings[i].counter);
    return refused;
}

static void set_running(const struct pmu *pmu, bool running)
{
    if (!pmu->programmed)
        return;
    if (registers_of(pmu, 0).control_msr) {
        write_control(pmu, running ? pmu->programmed : 0);
        return;
    }

    /* Downwards, because the odd counter of a pair is enabled first. */
    for (unsigned counter = PMU_GENERAL_MAX; counter--;)
        if (pmu->programmed & BIT(counter))
            arch_msr_write(registers_of(pmu, counter).select_msr,
                           pmu->selects[counter] | (running ? SELECT_ENABLE : 0));
}

void arch_pmu_start(const struct pmu *pmu)
{
    set_running(pmu, true);
}

bool arch_pmu_stop(const struct pmu *pmu)
{
    uint32_t control_msr = pmu->programmed ? registers_of(pmu, 0).control_msr : 0;
    uint64_t held = pmu->programmed;

    if (control_msr) {
        arch_msr_read(control_msr, &held);
        set_running(pmu, false);
    }

    bool intact = (held & pmu->programmed) == pmu->programmed;

    FOR_EACH_COUNTER (counter, pmu->programmed)
        intact &= arch_msr_read(registers_of(pmu, counter).select_msr, &held) &&
                  held == running_select(pmu, counter);
    if (!control_msr)
        set_running(pmu, false);
    return intact;
}

uint32_t arch_pmu_smi_count(const struct pmu *pmu)
{
    uint64_t count = 0;

    if (pmu->caps.kind < PMU_AMD_LEGACY)
        arch_msr_read(MSR_SMI_COUNT, &count);
    else
        FOR_EACH_COUNTER (counter, pmu->programmed)
            if (pmu->selects[counter] == SELECT_AMD_SMIS)
                arch_msr_read(registers_of(pmu, counter).count_msr, &count);
    return count;
}

void arch_pmu_unmask(void)
{
    apic_write(APIC_LVT_PMU, APIC_NMI);
}

static inline void wrmsr_from(uint32_t address, const uint64_t *value)
{
    const uint32_t *halves = (const uint32_t *)value;

    __asm__ volatile("wrmsr" : : "c"(address), "a"(halves[0]), "d"(halves[1]) : "memory");
}

/* Only the trigger is stopped while it is written: the others may be counting ring 0. */
static inline __attribute__((always_inline)) void
arm(const struct pmu_trigger *trigger, uint64_t period_events, enum unmask_order order)
{
    if (order == UNMASK_FIRST)
        arch_pmu_unmask();
    wrmsr_from(trigger->gate_msr, &trigger->gate_closed);
    if (trigger->status_clear_msr)
        wrmsr_from(trigger->status_clear_msr, &trigger->status);
    wrmsr(trigger->count_msr, -period_events & trigger->count_mask);
    if (order == UNMASK_BEFORE_ENABLE)
        arch_pmu_unmask();
    wrmsr_from(trigger->gate_msr, &trigger->gate_open);
    if (order == UNMASK_LAST)
        arch_pmu_unmask();
}

/* The commonest order gets a copy of its own, with no tests in it. */
void arch_pmu_arm(const struct pmu_trigger *trigger, uint64_t period_events)
{
    if (trigger->unmask_order == UNMASK_LAST)
        arm(trigger, period_events, UNMASK_LAST);
    else
        arm(trigger, period_events, trigger->unmask_order);
}

void arch_pmu_acknowledge(const struct pmu_trigger *trigger)
{
    if (trigger->status_clear_msr)
        wrmsr_from(trigger->status_clear_msr, &trigger->status);
    arch_pmu_unmask();
}

uint32_t arch_pmu_lvt(void)
{
    return apic_read(APIC_LVT_PMU);
}

void arch_pmu_set_lvt(uint32_t entry)
{
    apic_write(APIC_LVT_PMU, entry & (UINT8_MAX | APIC_NMI | APIC_MASKED));
}

void arch_pmu_allow_rdpmc(bool allowed)
{
    WRITE_CR(4, (READ_CR(4) & ~CR4_PCE) | (allowed ? CR4_PCE : 0));
}
