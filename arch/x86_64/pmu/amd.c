/* AMD's and Hygon's PMU: legacy, the core extension, and PerfMonV2. APM vol. 2, 13.2. */
#include "arch/x86_64/pmu/driver.h"

static struct pmu_registers amd_registers(const struct pmu *pmu, unsigned counter)
{
    bool legacy = pmu->caps.kind == PMU_AMD_LEGACY, v2 = pmu->caps.kind == PMU_AMD_V2;

    return (struct pmu_registers){
        .select_msr = legacy ? MSR_AMD_PERF_LEGACY_CTL0 + counter
                             : MSR_AMD_PERF_CTL0 + counter * MSR_AMD_PERF_STRIDE,
        .count_msr = legacy ? MSR_AMD_PERF_LEGACY_CTR0 + counter
                            : MSR_AMD_PERF_CTR0 + counter * MSR_AMD_PERF_STRIDE,
        .count_mask = pmu_caps_count_mask(&pmu->caps, counter),
        .control_msr = v2 ? MSR_AMD_PERF_CNTR_GLOBAL_CTL : 0,
        .status_clear_msr = v2 ? MSR_AMD_PERF_CNTR_GLOBAL_STATUS_CLR : 0,
    };
}

const struct pmu_driver pmu_amd = { .registers = amd_registers };
