/* MSRs by address. Intel SDM vol. 4; AMD APM vol. 2, appendix A. */
#include "lib/pmu/msr_rules.h"
#include "lib/platform/msr.h"

#define MISC_ENABLE_NO_TURBO BIT(38)
#define HWCR_NO_BOOST        BIT(25)

static const char pmu[] = "the performance counters";

static const struct {
    uint32_t first, last;
    const char *owner;
} reserved[] = {
    { MSR_IA32_TIME_STAMP_COUNTER, MSR_IA32_TIME_STAMP_COUNTER, "the time-stamp counter" },
    { MSR_IA32_TSC_ADJUST, MSR_IA32_TSC_ADJUST, "the time-stamp counter" },
    { MSR_IA32_APIC_BASE, MSR_IA32_APIC_BASE, "the local APIC" },
    { MSR_IA32_TSC_DEADLINE, MSR_IA32_TSC_DEADLINE, "the local APIC" },
    { MSR_IA32_X2APIC(0), MSR_IA32_X2APIC(0xff0), "the local APIC" },
    { MSR_IA32_SYSENTER_CS, MSR_IA32_SYSENTER_EIP, "system calls" },
    { MSR_IA32_EFER, MSR_IA32_FMASK, "long mode and system calls" },
    { MSR_IA32_FS_BASE, MSR_IA32_KERNEL_GS_BASE, "segment bases" },
    { MSR_IA32_MTRR_PHYSBASE0, MSR_IA32_MTRR_DEF_TYPE, "memory types" },
    { MSR_AMD_SYSCFG, MSR_AMD_SYSCFG, "memory types" },
    { MSR_AMD_IORR_BASE0, MSR_AMD_TOP_MEM2, "memory types" },
    { MSR_IA32_DEBUGCTL, MSR_IA32_DEBUGCTL, "single-stepping" },
    { MSR_IA32_PMC0, MSR_IA32_PMC0 + 9, pmu },
    { MSR_IA32_PERFEVTSEL0, MSR_IA32_PERFEVTSEL0 + 9, pmu },
    { MSR_IA32_FIXED_CTR0, MSR_IA32_FIXED_CTR0 + 15, pmu },
    { MSR_IA32_FIXED_CTR_CTRL, MSR_IA32_PERF_GLOBAL_INUSE, pmu },
    { MSR_IA32_PEBS_ENABLE, MSR_IA32_PEBS_ENABLE, pmu },
    { MSR_IA32_A_PMC0, MSR_IA32_A_PMC0 + 9, pmu },
    { MSR_IA32_PMC_GP0_CTR, MSR_IA32_PMC_GP0_CTR + 255, pmu },
    { MSR_AMD_PERF_CNTR_GLOBAL_STATUS, MSR_AMD_PERF_CNTR_GLOBAL_STATUS_SET, pmu },
    { MSR_AMD_PERF_LEGACY_CTL0, MSR_AMD_PERF_LEGACY_CTR0 + 3, pmu },
    { MSR_AMD_PERF_CTL0, MSR_AMD_PERF_CTL0 + 31, pmu },
};

const char *msr_rules_owner(uint32_t address)
{
    for (size_t i = 0; i < ARRAY_LEN(reserved); i++)
        if (address >= reserved[i].first && address <= reserved[i].last)
            return reserved[i].owner;
    return NULL;
}

bool msr_rules_is_pmu(uint32_t address)
{
    return msr_rules_owner(address) == pmu;
}

bool msr_rules_works_in_guest(uint32_t address)
{
    switch (address) {
    case MSR_SMI_COUNT:
    case MSR_IA32_SPEC_CTRL:
    case MSR_IA32_UMWAIT_CONTROL:
    case MSR_IA32_TSX_CTRL:
    case MSR_MISC_FEATURE_ENABLES:
    case MSR_IA32_PERF_CAPABILITIES:
    case 0x40000000 ... 0x4fffffff: /* the hypervisor's own */
    case MSR_IA32_TSC_AUX:
    case MSR_AMD_VIRT_SPEC_CTRL:
        return true;
    default:
        return msr_rules_owner(address);
    }
}

static bool is_among(uint8_t model, const uint8_t *models, size_t count)
{
    while (count && models[count - 1] != model)
        count--;
    return count;
}

struct msr_switch msr_rules_prefetch(const struct cpu_info *cpu)
{
    /* Nehalem to Rocket Lake; Golden Cove, which has a fifth; Silvermont and Goldmont. */
    static const uint8_t big[] = {
        0x1a, 0x1e, 0x1f, 0x2e, 0x25, 0x2c, 0x2f, 0x2a, 0x2d, 0x3a, 0x3e, 0x3c,
        0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56, 0x4e, 0x5e, 0x55, 0x8e, 0x9e,
        0xa5, 0xa6, 0x66, 0x7d, 0x7e, 0x6a, 0x6c, 0x8c, 0x8d, 0xa7,
    };
    static const uint8_t golden[] = { 0x8f, 0xcf, 0x97, 0x9a, 0xb7, 0xba, 0xbf };
    static const uint8_t atoms[] = { 0x37, 0x4a, 0x4c, 0x4d, 0x5a, 0x5c, 0x5f, 0x7a };
    const struct cpu_identity *id = &cpu->identity;

    if (cpu->prefetch_switch)
        return (struct msr_switch){ MSR_AMD_PREFETCH_CONTROL, BITS(3, 0) | BIT(5) };
    if (id->vendor != CPU_VENDOR_INTEL || id->family != 6)
        return (struct msr_switch){ 0 };
    if (is_among(id->model, big, sizeof(big)))
        return (struct msr_switch){ MSR_MISC_FEATURE_CONTROL, BITS(3, 0) };
    if (is_among(id->model, golden, sizeof(golden)) && id->core_type != CPU_CORE_TYPE_ATOM)
        return (struct msr_switch){ MSR_MISC_FEATURE_CONTROL, BITS(3, 0) | BIT(5) };
    if (is_among(id->model, atoms, sizeof(atoms)))
        return (struct msr_switch){ MSR_MISC_FEATURE_CONTROL, BIT(0) | BIT(2) };
    return (struct msr_switch){ 0 };
}

struct msr_switch msr_rules_turbo(const struct cpu_info *cpu)
{
    if (cpu->identity.vendor == CPU_VENDOR_INTEL)
        return (struct msr_switch){ MSR_IA32_MISC_ENABLE, MISC_ENABLE_NO_TURBO };
    return cpu->boost ? (struct msr_switch){ MSR_AMD_HWCR, HWCR_NO_BOOST }
                      : (struct msr_switch){ 0 };
}
