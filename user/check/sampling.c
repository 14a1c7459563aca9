/* Checks long runs of overflows, re-armed as the sampler does it: losses, doubles and skid. */
#include "user/check/check.h"

/* Broadwell needs a multiple of 64. */
#define PERIOD_EVENTS 256

#define OVERFLOWS         100000
#define OVERFLOWS_SECONDS 20
#define LOSSES_MAX        10 /* each costs PATIENCE_INSTRUCTIONS, so a run stops there */
#define FOREIGN_NMIS_MAX  10 /* a real machine has other sources of them */
#define RETRIAL_FACTOR    4

#define SKID_OVERFLOWS 1000
#define SKID_MAX_BITS  17 /* Zen, the worst CPU known, usually stays within 10,000 branches */
#define SKID_LATE_MAX  (SKID_OVERFLOWS / 100)

struct chain {
    uint64_t lost;
    bool stalled, out_of_time;
};

static uint64_t count_late(void)
{
    uint64_t late = 0;

    for (unsigned bits = SKID_MAX_BITS + 1; bits < HISTOGRAM_BUCKETS; bits++)
        late += PASSTHROUGH->tally.skids[bits];
    return late;
}

/* The rest of what happened is in the tally. */
static struct chain run_chain(const struct rig *rig, uint64_t overflows, bool stops_if_late)
{
    volatile struct passthrough_tally *tally = &PASSTHROUGH->tally;
    uint64_t deadline = __builtin_ia32_rdtsc() + rig_ticks_of_seconds(OVERFLOWS_SECONDS);
    struct chain chain = { 0 };

    rig_start(BIT(rig->gauge), USER_INSTRUCTIONS | SELECT_INTERRUPT);
    PASSTHROUGH->period_events = PERIOD_EVENTS;
    rig_ask(PASSTHROUGH_ARM, 0, 0);
    for (uint64_t taken; (taken = tally->overflows) + chain.lost < overflows;) {
        enum arrival arrival = rig_await(rig, rig->gauge, &tally->overflows, taken);

        chain.lost += arrival == LOST;
        chain.stalled = arrival == NEVER_WRAPPED;
        chain.out_of_time = __builtin_ia32_rdtsc() > deadline;
        if (chain.lost == LOSSES_MAX || chain.stalled || chain.out_of_time ||
            (stops_if_late && count_late() > SKID_LATE_MAX))
            break;
        if (arrival == LOST)
            rig_ask(PASSTHROUGH_ARM, 0, 0);
    }
    PASSTHROUGH->period_events = 0;
    return chain;
}

/* Re-arming stops the counter, which may bring a late NMI. A true double comes without that. */
static bool doubles_without_stopping(const struct rig *rig, uint64_t overflows)
{
    rig_start(BIT(rig->gauge), USER_INSTRUCTIONS | SELECT_INTERRUPT);
    while (overflows--)
        if (rig_overflow(rig, rig->gauge, LVT_NMI) > 1)
            return true;
    return false;
}

void check_overflows(const struct rig *rig, struct finding *finding)
{
    struct chain chain = run_chain(rig, OVERFLOWS, false);
    uint64_t taken = PASSTHROUGH->tally.overflows, strays = PASSTHROUGH->tally.strays;

    format_append(&finding->expected, "%'u, none lost or extra", OVERFLOWS);
    format_append(&finding->observed, "%'lu, %lu lost, %'lu extra", taken + chain.lost, chain.lost,
                  strays);
    if (chain.out_of_time)
        finding_conclude(finding, STATUS_SKIPPED, "there was no time for more in %u seconds",
                         OVERFLOWS_SECONDS);
    if (chain.stalled)
        finding_conclude(finding, STATUS_FAIL, "the counter stopped short of an overflow");
    if (chain.lost)
        finding_conclude(finding, STATUS_FAIL,
                         "an interrupt had not come %'u instructions after its overflow, and a "
                         "sampler that waits for it stops",
                         PATIENCE_INSTRUCTIONS);
    if (strays <= (rig->emulated ? 0 : FOREIGN_NMIS_MAX) || chain.lost || chain.stalled)
        return;
    if (doubles_without_stopping(rig, RETRIAL_FACTOR * (taken / strays + 1)))
        finding_conclude(finding, STATUS_FAIL, "some overflows interrupt twice");
    else
        finding_conclude(finding, STATUS_ERRATUM,
                         "a late NMI follows when a counter is stopped, as is known of AMD's CPUs; "
                         "Ringside takes no sample for it");
}

void check_skid(const struct rig *rig, struct finding *finding)
{
    unsigned median_bits = 0, most_bits = 0;
    uint64_t below = 0;

    run_chain(rig, SKID_OVERFLOWS, true);
    if (!PASSTHROUGH->tally.overflows) {
        finding_conclude(finding, STATUS_SKIPPED, "no NMI arrives");
        return;
    }
    for (unsigned bits = 0; bits < HISTOGRAM_BUCKETS; bits++) {
        finding->histogram[bits] = PASSTHROUGH->tally.skids[bits];
        median_bits = below * 2 < PASSTHROUGH->tally.overflows ? bits : median_bits;
        most_bits = finding->histogram[bits] ? bits : most_bits;
        below += finding->histogram[bits];
    }
    format_append(&finding->expected, "99%% under %'lu", BIT(SKID_MAX_BITS));
    if (median_bits < most_bits)
        format_append(&finding->observed, "half under %'lu, ", BIT(median_bits));
    format_append(&finding->observed, "all under %'lu", BIT(most_bits));
    if (count_late() > SKID_LATE_MAX)
        finding_conclude(finding, STATUS_FAIL,
                         "interrupts come so many instructions late that samples blame other code");
}
