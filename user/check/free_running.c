/* Checks the registers that count by themselves. Intel SDM vol. 4; the AMD families' PPRs. */
#include "lib/platform/msr.h"
#include "user/check/check.h"

#define LEAF_POWER         6
#define POWER_ECX_APERF    BIT(0)
#define LEAF_AMD_POWER     0x80000007
#define AMD_EDX_RAPL       BIT(14)
#define EVENT_INTEL_CYCLES 0x003c
#define EVENT_AMD_CYCLES   0x0076

#define CLOCK_TURNS  1000000
#define CLOCK_TRIES  3
#define APERF_ONE_IN 20 /* the share by which it may differ from the cycles */
#define ENERGY_TURNS 100000
#define ENERGY_READS 20000 /* half a second or more, where it should move each millisecond */
#define ENERGY_STEPS 5

void check_aperf(const struct rig *rig, struct finding *finding)
{
    uint64_t general = rig->moving & COUNTER_GENERAL_MASK, cycles = 0, aperf = 0, mperf = 0;

    if (!(cpuid_checked(cpuid_execute, LEAF_POWER, 0).ecx & POWER_ECX_APERF) || !general) {
        finding_conclude(finding, general ? STATUS_ABSENT : STATUS_SKIPPED, "%s",
                         general ? "CPUID does not offer APERF and MPERF"
                                 : "no general counter counts");
        return;
    }

    unsigned counter = __builtin_ctzll(general);
    struct range near = { 1, 0 };

    /* In a VM, APERF may run on while the host has the core. */
    rig_start(BIT(counter),
              (rig->intel ? EVENT_INTEL_CYCLES : EVENT_AMD_CYCLES) | SELECT_USER | SELECT_KERNEL);
    for (int i = 0; i < CLOCK_TRIES && !range_has(near, aperf); i++) {
        mperf = rig_read_msr(MSR_IA32_MPERF);
        aperf = rig_read_msr(MSR_IA32_APERF);
        cycles = rig_count(rig, counter, loop_plain, CLOCK_TURNS);
        aperf = rig_read_msr(MSR_IA32_APERF) - aperf;
        mperf = rig_read_msr(MSR_IA32_MPERF) - mperf;
        near = (struct range){ cycles - cycles / APERF_ONE_IN, cycles + cycles / APERF_ONE_IN };
    }
    finding_compare(finding, counter, near, aperf);
    finding_settle(finding, "APERF does not follow the cycles, so frequencies from it are wrong");
    if (!mperf)
        finding_conclude(finding, STATUS_FAIL, "MPERF stands still");
}

/* Nothing announces Intel's register, and hypervisors read it as 0. */
void check_energy(const struct rig *rig, struct finding *finding)
{
    uint32_t address = rig->intel ? MSR_PKG_ENERGY_STATUS : MSR_AMD_PKG_ENERGY_STAT;
    bool claimed =
        !rig->intel && cpuid_checked(cpuid_execute, LEAF_AMD_POWER, 0).edx & AMD_EDX_RAPL;
    uint64_t last = rig_read_msr(address);
    unsigned rises = 0, falls = 0;

    if (!claimed && (!rig->intel || !last || last == MSR_UNREADABLE)) {
        finding_conclude(finding, STATUS_ABSENT, "this CPU or VM does not measure energy");
        return;
    }
    for (int i = 0; i < ENERGY_READS && last && rises + falls < ENERGY_STEPS; i++) {
        loop_plain(ENERGY_TURNS);

        uint64_t now = rig_read_msr(address);

        rises += (int32_t)(now - last) > 0;
        falls += (int32_t)(now - last) < 0;
        last = now;
        if (!(uint32_t)last) /* it is passing its wrap */
            last = BIT(32);
    }
    format_append(&finding->expected, "%u rises", ENERGY_STEPS);
    format_append(&finding->observed, "%u rises, %u falls", rises, falls);
    if (rises < ENERGY_STEPS)
        finding_conclude(finding, STATUS_FAIL,
                         "the package's energy does not rise while a loop runs");
}
