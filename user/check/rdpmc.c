/* Checks rdpmc in ring 3: that it reads the right counter, obeys CR4.PCE, and what it costs. */
#include "user/check/check.h"

#define RDPMC_BYTES       2
#define VECTOR_PROTECTION 13
#define NO_FAULT          UINT64_MAX
#define NO_SUCH_INDEX     31
#define PATTERN           (-0x12345678)
#define COST_TRIES        100

/* It takes tens of ticks on a CPU, thousands in a VM, and tens of thousands in a nested one. */
#define COST_TRAPPED_TICKS 500
#define COST_SLOW_TICKS    60000

/* Returns the vector of its fault, or NO_FAULT. */
static uint64_t try_rdpmc(uint32_t index, uint64_t *value)
{
    uint64_t low = 0, high = 0;

    PASSTHROUGH->fault_vector = NO_FAULT;
    PASSTHROUGH->fault_skip_bytes = RDPMC_BYTES;
    __asm__ volatile("lfence; rdpmc; lfence" : "+a"(low), "+d"(high) : "c"(index) : "memory");
    PASSTHROUGH->fault_skip_bytes = 0;
    *value = high << 32 | low;
    return PASSTHROUGH->fault_vector;
}

void check_rdpmc(const struct rig *rig, struct finding *finding)
{
    uint64_t value, faulting = 0;

    finding->in_hex = true;
    FOR_EACH_COUNTER (counter, rig->moving) {
        rig_start(0, 0);
        rig_write(rig, counter, PATTERN);
        if (try_rdpmc(pmu_rdpmc_index(counter), &value) != NO_FAULT)
            faulting |= BIT(counter);
        else if (!faulting)
            finding_compare(finding, counter, range_only(rig_read(rig, counter)),
                            value & rig_mask(rig, counter));
    }
    if (faulting) {
        format_append(&finding->expected, "no fault");
        format_append(&finding->observed, "a fault on %s", finding_name_counters(faulting));
        finding_conclude(finding, STATUS_FAIL,
                         "rdpmc faults with CR4.PCE set, so ring 3 cannot read the counters");
        return;
    }
    finding_settle(finding, "rdpmc does not give what the counter's MSR holds");

    /* On AMD, higher indexes may be the counters of the northbridge and the L3 cache. */
    if (rig->intel && try_rdpmc(NO_SUCH_INDEX, &value) != VECTOR_PROTECTION)
        finding_conclude(finding, STATUS_FAIL, "rdpmc of a counter that is absent raised no #GP");
}

void check_rdpmc_off(const struct rig *rig, struct finding *finding)
{
    uint64_t value;

    rig_ask(PASSTHROUGH_ALLOW_RDPMC, false, 0);

    uint64_t vector = try_rdpmc(pmu_rdpmc_index(rig->gauge), &value);

    rig_ask(PASSTHROUGH_ALLOW_RDPMC, true, 0);
    format_append(&finding->expected, "#GP");
    if (vector == VECTOR_PROTECTION) {
        format_append(&finding->observed, "#GP");
    } else if (vector == NO_FAULT) {
        format_append(&finding->observed, "no fault");
        finding_conclude(finding, STATUS_FAIL,
                         "CR4.PCE is ignored, so any program can read the counters");
    } else {
        format_append(&finding->observed, "exception %lu", vector);
        finding_conclude(finding, STATUS_FAIL, "rdpmc raises the wrong exception");
    }
}

void check_rdpmc_cost(const struct rig *rig, struct finding *finding)
{
    uint32_t index = pmu_rdpmc_index(rig->gauge);
    uint64_t value, with = UINT64_MAX, without = UINT64_MAX;

    if (try_rdpmc(index, &value) != NO_FAULT) {
        finding_conclude(finding, STATUS_SKIPPED, "rdpmc faults");
        return;
    }
    rig_start(BIT(rig->gauge), USER_INSTRUCTIONS);
    for (int i = 0; i < COST_TRIES; i++) {
        uint64_t start = rig_fenced_tsc(), middle = rig_fenced_tsc();

        __asm__ volatile("rdpmc" : : "c"(index) : "rax", "rdx");

        uint64_t end = rig_fenced_tsc();

        without = MIN(without, middle - start);
        with = MIN(with, end - middle);
    }

    uint64_t ticks = with - MIN(with, without);

    format_append(&finding->expected, "at most %'u", COST_SLOW_TICKS);
    format_append(&finding->observed, "%'lu TSC ticks", ticks);
    if (ticks > COST_SLOW_TICKS)
        finding_conclude(finding, STATUS_ERRATUM,
                         "reads are slower than a nested VM exit: counts hold, but region marks "
                         "and samples take long and disturb cycles and caches");
    else if (rig->emulated)
        finding_conclude(finding, STATUS_PASS, "this is the emulator's time");
    else if (ticks > COST_TRAPPED_TICKS && rig->cpu.hypervisor[0])
        finding_conclude(finding, STATUS_PASS,
                         "each read leaves the VM, which disturbs short regions");
}
