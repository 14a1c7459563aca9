/* Checks for the cross-thread leak: one thread counts loads while the other counts nothing. */
#include "user/check/check.h"

/* The pair that showed the erratum: all retired loads, and records of branches, which are off. */
#define EVENT_LOADS       0x81d0
#define EVENT_LBR_INSERTS 0x20cc
#define LOAD_COUNTERS     BITS(3, 0)

#define LOADS           4000000
#define NOISE_MAX       100
#define MEETING_SECONDS 20
#define POLL_TURNS      1000

/* Waits until the other thread has come here as often. Each meeting adds two to the word. */
static bool meet(void)
{
    uint64_t deadline = __builtin_ia32_rdtsc() + rig_ticks_of_seconds(MEETING_SECONDS);
    uint64_t complete = align_up(rig_ask(PASSTHROUGH_ADD_SHARED, SHARED_MEETINGS, 1), 2);

    while (rig_ask(PASSTHROUGH_ADD_SHARED, SHARED_MEETINGS, 0) < complete) {
        if (__builtin_ia32_rdtsc() > deadline) {
            rig_ask(PASSTHROUGH_ADD_SHARED, SHARED_MEETINGS, 1);
            return false;
        }
        loop_plain(POLL_TURNS);
    }
    return true;
}

static bool can_try(const struct rig *rig)
{
    return rig->intel && rig->core.has_sibling && rig->countable && BIT(rig->gauge) & LOAD_COUNTERS;
}

void leak_from_here(const struct rig *rig)
{
    if (!can_try(rig))
        return;
    rig_start(BIT(rig->gauge), EVENT_LOADS | SELECT_USER);
    if (meet()) {
        loop_loads(LOADS);
        rig_start(0, 0);
        meet();
    }
}

/* What this thread's counter gains while the other loads. Returns false if that one never came. */
static bool count_leak(const struct rig *rig, uint64_t *leaked)
{
    rig_start(BIT(rig->gauge), EVENT_LBR_INSERTS | SELECT_USER | SELECT_KERNEL);
    for (int meetings = 0; meetings < 2; meetings++)
        if (!meet())
            return false;
    *leaked = rig_read(rig, rig->gauge);
    return true;
}

void check_leak(const struct rig *rig, struct finding *finding)
{
    bool known = rig->core.errata & BIT(ERRATUM_SIBLING_LEAK);
    uint64_t leaked;

    if (!rig->intel) {
        finding_conclude(finding, STATUS_ABSENT, "the events that leak are Intel's");
    } else if (!rig->core.has_sibling) {
        finding_conclude(finding, STATUS_SKIPPED, "SMT is off or absent%s",
                         rig->emulated ? "; --smt gives the VM two threads a core" : "");
    } else if (!can_try(rig) || !count_leak(rig, &leaked)) {
        finding_conclude(finding, STATUS_SKIPPED, "the two threads have no counter in common");
    } else {
        format_append(&finding->expected, "at most %u", NOISE_MAX);
        format_append(&finding->observed, "%'lu of %'u loads", leaked, LOADS);
        if (leaked > NOISE_MAX && known)
            finding_conclude(finding, STATUS_ERRATUM,
                             "BJ122, BV98 or HSD29; Ringside keeps the sibling's counter empty");
        else if (leaked > NOISE_MAX)
            finding_conclude(finding, STATUS_FAIL,
                             "the other thread's loads are counted here, on a model not known for "
                             "it; count with the sibling idle");
        else if (rig->cpu.hypervisor[0] && !rig->emulated)
            finding_conclude(finding, STATUS_SKIPPED,
                             "a VM's threads need not share a core, so this proves nothing");
    }
}
