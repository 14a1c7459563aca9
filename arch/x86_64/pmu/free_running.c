/* Registers that count by themselves: clocks, SMIs, energy. SDM vol. 3B, "RAPL Interfaces". */
#include "arch/x86_64/x86.h"

#define LEAF_POWER      6
#define POWER_ECX_APERF BIT(0)
#define LEAF_AMD_POWER  0x80000007
#define AMD_EDX_RAPL    BIT(14)
#define UNITS_ENERGY    BITS(12, 8)

#define MICROJOULES_PER_JOULE 1000000

/* Energy moves about once a millisecond. An emulator needs instructions to pass, and not time. */
#define WATCH_US         50000
#define WATCH_READS      200
#define WATCH_SPIN_TURNS 1000

uint64_t arch_free_read(struct free_counter *counter)
{
    uint64_t now = counter->last;

    counter->faulted |= !arch_msr_read(counter->address, &now);

    uint64_t gain = (now - counter->last) & counter->mask;

    counter->went_back |= gain > counter->mask / 2;
    counter->total += gain;
    counter->last = now;
    if (!counter->in_microjoules)
        return counter->total;
    return (unsigned __int128)counter->total * MICROJOULES_PER_JOULE >> counter->unit_shift;
}

void arch_free_restart(struct free_counter *counter)
{
    counter->faulted = !arch_msr_read(counter->address, &counter->last);
    counter->went_back = false;
    counter->total = 0;
}

/* Finds by how much it moves at a time: the second step, since the first may be a part of one. */
static const char *watch_energy(struct free_counter *counter)
{
    uint64_t start = arch_tsc(), before = 0;

    if (!counter->last)
        return "it reads 0: this CPU does not measure it, or a hypervisor hides it";
    for (unsigned reads = 0; reads < WATCH_READS || arch_tsc() - start < arch_ticks_of_us(WATCH_US);
         reads++) {
        for (unsigned turns = WATCH_SPIN_TURNS; turns; turns--)
            __asm__ volatile("");

        uint64_t now = arch_free_read(counter);

        if (counter->went_back)
            return "it counts backwards";
        if (before && now > before) {
            counter->step = now - before;
            return NULL;
        }
        before = now;
    }
    return "it stands still: that part is idle or not measured, or a hypervisor hides it";
}

static const char *open_energy(struct free_counter *counter, const struct event_encoding *encoding,
                               const struct cpu_info *cpu)
{
    bool intel = cpu->identity.vendor == CPU_VENDOR_INTEL;
    uint64_t units;

    if (!intel && !(cpuid_checked(arch_cpuid, LEAF_AMD_POWER, 0).edx & AMD_EDX_RAPL))
        return "CPUID says that this CPU or VM does not measure energy";
    if (counter->faulted ||
        !arch_msr_read(intel ? MSR_RAPL_POWER_UNIT : MSR_AMD_RAPL_PWR_UNIT, &units))
        return "this CPU or VM does not have the register";
    counter->in_microjoules = encoding->msr_kind != MSR_KIND_ENERGY_COUNTS;
    if (encoding->msr_kind == MSR_KIND_ENERGY_FIXED)
        units = FIELD_PREP(UNITS_ENERGY, encoding->extra_value);
    counter->unit_shift = FIELD_GET(UNITS_ENERGY, units);
    return watch_energy(counter);
}

const char *arch_free_open(struct free_counter *counter, const struct event_encoding *encoding,
                           const struct cpu_info *cpu, bool guest)
{
    enum msr_kind kind = encoding->msr_kind;

    *counter = (struct free_counter){
        .address = encoding->variants[0].extra_msr,
        .mask = kind == MSR_KIND_PLAIN || kind == MSR_KIND_CLOCK ? UINT64_MAX : UINT32_MAX,
    };
    if (kind == MSR_KIND_PLAIN)
        return NULL; /* it may need its set-up first */
    if (kind == MSR_KIND_CLOCK && !(cpuid_checked(arch_cpuid, LEAF_POWER, 0).ecx & POWER_ECX_APERF))
        return "CPUID says that this CPU or VM has no APERF and MPERF";
    if (kind == MSR_KIND_SMIS && guest)
        return "a VM does not see its host's SMIs";
    arch_free_restart(counter);
    if (kind != MSR_KIND_CLOCK && kind != MSR_KIND_SMIS)
        return open_energy(counter, encoding, cpu);
    if (counter->faulted)
        return "this CPU or VM does not have the register";
    return kind == MSR_KIND_SMIS || arch_free_read(counter)
               ? NULL
               : "it stands still, so a hypervisor makes it up";
}
