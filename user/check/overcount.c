/* Checks what an interrupt and a system call add to counts of ring 3 alone. */
#include "user/check/check.h"

#define TRIES           3
#define CALLS           1000
#define INTERRUPT_TURNS 1000000
#define PERIOD_EVENTS   16384

/* A CPU adds one or two, and a hypervisor as many for each exit. The kernel's path is longer. */
#define OVERCOUNT_MAX 24

/* What each of some crossings added; false if there were none. */
typedef bool overcount_gauge(const struct rig *rig, uint64_t select, int64_t *each);

static int64_t share(uint64_t counted, uint64_t expected, uint64_t crossings)
{
    return counted >= expected ? (int64_t)((counted - expected + crossings / 2) / crossings)
                               : -(int64_t)((expected - counted + crossings / 2) / crossings);
}

/* Against the plain loop as this counter sees it, so that a miscount is not taken for an excess. */
static bool gauge_syscall(const struct rig *rig, uint64_t select, int64_t *each)
{
    uint64_t more = select == USER_INSTRUCTIONS ? SYSCALL_INSTRUCTIONS - PLAIN_INSTRUCTIONS : 0;

    rig_start(BIT(rig->gauge), select);

    uint64_t expected = rig_count_turns(rig, rig->gauge, loop_plain, CALLS) + CALLS * more;

    *each = share(rig_count_turns(rig, rig->gauge, loop_syscalls, CALLS), expected, CALLS);
    return true;
}

/* The counter's total over the loop, through all its overflows. */
static __attribute__((noipa)) uint64_t count_sampled(const struct rig *rig, uint64_t select,
                                                     uint64_t period_events)
{
    rig_start(BIT(rig->gauge), select | SELECT_INTERRUPT);
    PASSTHROUGH->period_events = period_events;
    rig_ask(PASSTHROUGH_ARM, 0, 0);
    loop_plain(INTERRUPT_TURNS);
    PASSTHROUGH->period_events = 0;
    return PASSTHROUGH->tally.events +
           ((rig_read(rig, rig->gauge) + period_events) & rig_mask(rig, rig->gauge));
}

static bool gauge_interrupt(const struct rig *rig, uint64_t select, int64_t *each)
{
    uint64_t quiet = UINT64_MAX, counted = 0, interrupts = 0;

    for (int i = 0; i < TRIES; i++) {
        uint64_t without = count_sampled(rig, select, INT32_MAX);
        uint64_t with = count_sampled(rig, select, PERIOD_EVENTS);

        /* A host can both add counts and pause the counter, so the nearest is the best. */
        quiet = MIN(quiet, without);
        if (!interrupts || __builtin_llabs((int64_t)(with - quiet)) <
                               __builtin_llabs((int64_t)(counted - quiet))) {
            counted = with;
            interrupts = PASSTHROUGH->tally.nmis;
        }
    }
    if (interrupts)
        *each = share(counted, quiet, interrupts);
    return interrupts;
}

static void judge(const struct rig *rig, struct finding *finding, overcount_gauge *gauge)
{
    uint64_t branches_select =
        (rig->intel ? EVENT_INTEL_BRANCHES : EVENT_AMD_BRANCHES) | SELECT_USER;
    int64_t instructions, branches = 0;

    if (!gauge(rig, USER_INSTRUCTIONS, &instructions)) {
        finding_conclude(finding, STATUS_SKIPPED, "no NMI arrives");
        return;
    }
    format_append(&finding->expected, "0");
    format_append(&finding->observed, "instructions %ld", instructions);
    if (rig->gauge < COUNTER_FIXED_BASE && gauge(rig, branches_select, &branches))
        format_append(&finding->observed, ", branches %ld", branches);

    bool loses = instructions < -OVERCOUNT_MAX || branches < -OVERCOUNT_MAX;

    if (instructions > OVERCOUNT_MAX || branches > OVERCOUNT_MAX)
        finding_conclude(finding, STATUS_FAIL, "the kernel's work is counted as the program's");
    else if (loses && rig->cpu.hypervisor[0] && !rig->emulated)
        finding_conclude(finding, STATUS_ERRATUM,
                         "events are missed, as when a host pauses a counter that interrupts "
                         "often; on Linux, raise kernel.perf_event_max_sample_rate there");
    else if (loses)
        finding_conclude(finding, STATUS_FAIL, "each one makes the counter miss events");
    else if (instructions < 0 || branches < 0)
        finding_conclude(finding, STATUS_ERRATUM, "each one makes the counts a little low");
    else if (instructions || branches)
        finding_conclude(finding, STATUS_ERRATUM,
                         "usual on real CPUs; Ringside measures it at boot and takes it off");
}

void check_interrupt_overcount(const struct rig *rig, struct finding *finding)
{
    judge(rig, finding, gauge_interrupt);
}

void check_syscall_overcount(const struct rig *rig, struct finding *finding)
{
    judge(rig, finding, gauge_syscall);
}
