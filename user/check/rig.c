/* Finds the PMU's registers, and measures loops and overflows on it. */
#include "user/check/rig.h"
#include "lib/platform/msr.h"

#define TRIES          3
#define TRIAL_TURNS    10000
#define DRAIN_TURNS    100000 /* AMD's NMI can be some 50 microseconds late */
#define SETTLE_TURNS   1000
#define PERIOD_EVENTS  1024
#define GUESSED_TSC_HZ 3000000000

/* Real counters gain from a host's interrupts and VM exits, and lose next to nothing. */
#define LOSS_ONE_IN 1000
#define GAIN_ONE_IN 50

/* Longer than a tick of the host, for which its kernel may pause a guest's busy counter. */
#define AWAIT_POLLS  50000
#define AWAIT_ROUNDS 1000

uint64_t rig_ask(enum passthrough_request request, uint64_t a, uint64_t b)
{
    return runtime_syscall(PASSTHROUGH_SYSCALL, request, (long)a, (long)b, 0, 0, 0);
}

uint64_t rig_read_msr(uint32_t address)
{
    return rig_ask(PASSTHROUGH_READ_MSR, address, 0) ? PASSTHROUGH->msr_value : MSR_UNREADABLE;
}

bool rig_write_msr(uint32_t address, uint64_t value)
{
    return rig_ask(PASSTHROUGH_WRITE_MSR, address, value);
}

uint32_t rig_count_msr(const struct rig *rig, unsigned counter)
{
    if (rig->caps.kind == PMU_AMD_LEGACY)
        return MSR_AMD_PERF_LEGACY_CTR0 + counter;
    if (!rig->intel)
        return MSR_AMD_PERF_CTR0 + counter * MSR_AMD_PERF_STRIDE;
    if (rig->caps.version >= 6)
        return MSR_IA32_PMC_GP0_CTR + counter * MSR_IA32_PMC_STRIDE;
    return counter < COUNTER_FIXED_BASE ? MSR_IA32_PMC0 + counter
                                        : MSR_IA32_FIXED_CTR0 + counter - COUNTER_FIXED_BASE;
}

uint64_t rig_mask(const struct rig *rig, unsigned counter)
{
    return pmu_caps_count_mask(&rig->caps, counter);
}

uint64_t rig_read(const struct rig *rig, unsigned counter)
{
    return rig_read_msr(rig_count_msr(rig, counter));
}

bool rig_write(const struct rig *rig, unsigned counter, int32_t value)
{
    uint32_t address = rig_count_msr(rig, counter);
    uint64_t mask = address == MSR_IA32_PMC0 + counter ? UINT32_MAX : rig_mask(rig, counter);

    return rig_write_msr(address, (uint64_t)value & mask);
}

void rig_start(uint64_t counters, uint64_t select)
{
    PASSTHROUGH->period_events = 0;
    rig_ask(PASSTHROUGH_PROGRAM, counters, select);
    if (select & SELECT_INTERRUPT)
        loop_plain(DRAIN_TURNS);
    PASSTHROUGH->tally = (struct passthrough_tally){ 0 };
}

/* Not inlined, so that every count has the same instructions around its loop. */
__attribute__((noipa)) uint64_t rig_count(const struct rig *rig, unsigned counter,
                                          loop_function *loop, uint64_t turns)
{
    uint64_t before = rig_read(rig, counter);

    loop(turns);
    return (rig_read(rig, counter) - before) & rig_mask(rig, counter);
}

uint64_t rig_count_turns(const struct rig *rig, unsigned counter, loop_function *loop,
                         uint64_t turns)
{
    uint64_t with = UINT64_MAX, without = UINT64_MAX;

    for (int i = 0; i < TRIES; i++) {
        uint64_t more = rig_count(rig, counter, loop, 1 + turns);
        uint64_t fewer = rig_count(rig, counter, loop, 1);

        with = MIN(with, more);
        without = MIN(without, fewer);
    }
    return with - MIN(with, without);
}

struct range rig_tolerate(const struct rig *rig, uint64_t events)
{
    return rig->emulated
               ? range_only(events)
               : (struct range){ events - events / LOSS_ONE_IN, events + events / GAIN_ONE_IN };
}

enum arrival rig_await(const struct rig *rig, unsigned counter, const volatile uint64_t *tally,
                       uint64_t before)
{
    uint64_t mask = rig_mask(rig, counter), last = 0;

    for (int round = 0; round < AWAIT_ROUNDS; round++) {
        for (int polls = 0; polls < AWAIT_POLLS; polls++)
            if (*tally != before)
                return ARRIVED;

        uint64_t value = rig_read(rig, counter);

        if (value >= PATIENCE_INSTRUCTIONS && value <= INT32_MAX && *tally == before)
            return LOST;

        /* It was not set just below zero, or it sticks there. */
        if (value > INT32_MAX && (mask - value > PATIENCE_INSTRUCTIONS || (value & last) == mask))
            break;
        last = value;
    }
    return NEVER_WRAPPED;
}

uint64_t rig_overflow(const struct rig *rig, unsigned counter, uint32_t lvt)
{
    const volatile uint64_t *tally =
        lvt & LVT_NMI ? &PASSTHROUGH->tally.nmis : &PASSTHROUGH->tally.vectors;
    uint64_t before = *tally;

    if (rig->status_clear_msr)
        rig_write_msr(rig->status_clear_msr, BIT(counter));
    rig_ask(PASSTHROUGH_WRITE_LVT, lvt, 0);
    rig_write(rig, counter, -PERIOD_EVENTS);
    rig_await(rig, counter, tally, before);
    loop_plain(SETTLE_TURNS);
    return *tally - before;
}

uint64_t rig_ticks_of_seconds(uint64_t seconds)
{
    uint64_t hz = ((const struct helper_data *)HELPER_DATA_VADDR)->abi.tsc_hz;

    return seconds * (hz ? hz : GUESSED_TSC_HZ);
}

void rig_open(struct rig *rig)
{
    char emulated_cpu[SOURCE_CPU_BYTES];

    rig_ask(PASSTHROUGH_DESCRIBE, 0, 0);
    source_emulated_cpu(emulated_cpu, cpuid_execute);
    *rig = (struct rig){ .core = PASSTHROUGH->core, .emulated = emulated_cpu[0] };
    cpuid_decode(&rig->cpu, cpuid_execute);
    pmu_caps_decode(&rig->caps, &rig->cpu, cpuid_execute);
    rig->intel = rig->caps.kind == PMU_INTEL;
    if (rig->caps.version >= 2 || rig->caps.kind == PMU_AMD_V2) {
        /* On both vendors, the control and then the status clear register follow it. */
        rig->status_msr =
            rig->intel ? MSR_IA32_PERF_GLOBAL_STATUS : MSR_AMD_PERF_CNTR_GLOBAL_STATUS;
        rig->control_msr = rig->status_msr + 1;
        rig->status_clear_msr = rig->status_msr + 2;
    }
    FOR_EACH_COUNTER (counter, rig->core.present) {
        rig_start(BIT(counter), USER_INSTRUCTIONS);
        rig->moving |= rig_count(rig, counter, loop_plain, TRIAL_TURNS) ? BIT(counter) : 0;
    }
    rig->countable = rig->moving & COUNTERS_FOR_INSTRUCTIONS;
    rig->gauge = rig->countable ? __builtin_ctzll(rig->countable) : 0;
}
