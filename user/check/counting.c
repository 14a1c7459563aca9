/* Checks that counters count what they are told to: each counter, each event and each ring. */
#include "user/check/check.h"

#define LOOP_TURNS    20000
#define ERRATIC_TURNS 1000
#define RFLAGS_TRAP   BIT(8)

/* From here on, fixed counters hold shares of slots, which a simple loop may rightly leave at 0. */
#define FIXED_TOPDOWN (COUNTER_FIXED_BASE + 4)

#define FAMILY_BULLDOZER         0x15
#define BULLDOZER_CYCLE_COUNTERS BITS(2, 0)
#define EVENT_AMD_CYCLES         0x0076

struct event {
    const char *name;
    uint16_t select;
    uint8_t per_turn; /* of the plain loop; 0: any count of the erratic loop will do */
    bool any_counter; /* it is enough that one counter has it */
};

/* In the order of their bits in CPUID. The next, LBR inserts, needs last-branch records. */
static const struct event intel_events[] = {
    { "cycles", 0x003c, 0, false },
    { "instructions", EVENT_INSTRUCTIONS, PLAIN_INSTRUCTIONS, false },
    { "ref-cycles", 0x013c, 0, false },
    { "cache-references", 0x4f2e, 0, false },
    { "cache-misses", 0x412e, 0, false },
    { "branches", EVENT_INTEL_BRANCHES, 1, false },
    { "branch-misses", 0x00c5, 0, false },
    { "slots", 0x01a4, 0, true },
    { "back-end-bound", 0x02a4, 0, true },
    { "bad-speculation", 0x0073, 0, true },
    { "front-end-bound", 0x019c, 0, true },
    { "retiring", 0x02c2, 0, true },
};

/* Those that every family has. */
static const struct event amd_events[] = {
    { "cycles", EVENT_AMD_CYCLES, 0, false },
    { "instructions", EVENT_INSTRUCTIONS, PLAIN_INSTRUCTIONS, false },
    { "branches", EVENT_AMD_BRANCHES, 1, false },
    { "branch-misses", 0x00c3, 0, false },
};

static void conclude_on(struct finding *finding, enum status status, uint64_t counters,
                        const char *diagnosis)
{
    if (counters)
        finding_conclude(finding, status, "%s: %s", finding_name_counters(counters), diagnosis);
}

static uint64_t counters_that_must_move(const struct rig *rig)
{
    uint64_t counters = rig->core.present & (BIT(FIXED_TOPDOWN) - 1);

    FOR_EACH_COUNTER (counter, rig->emulated ? counters & ~COUNTER_GENERAL_MASK : 0)
        if (source_of_fixed(counter - COUNTER_FIXED_BASE, cpuid_execute) == SOURCE_NONE)
            counters &= ~BIT(counter);
    return counters;
}

void check_counters(const struct rig *rig, struct finding *finding)
{
    const struct passthrough_core *core = &rig->core;
    uint64_t offered = rig->caps.counters & ~core->firmware & ~core->forbidden;
    uint64_t hollow = offered & ~core->present, dead = counters_that_must_move(rig) & ~rig->moving;
    uint64_t starved = 0, wrong = 0, miscount = 0;
    struct range wanted = rig_tolerate(rig, LOOP_TURNS * PLAIN_INSTRUCTIONS);

    /* All at once, as in a job: a host that is short of counters starves some only then. */
    rig_start(core->present, USER_INSTRUCTIONS);
    FOR_EACH_COUNTER (counter, rig->moving & counters_that_must_move(rig)) {
        uint64_t count = rig_count_turns(rig, counter, loop_plain, LOOP_TURNS);

        if (!rig_count(rig, counter, loop_plain, LOOP_TURNS)) {
            starved |= BIT(counter);
        } else if (rig->countable & BIT(counter) && !range_has(wanted, count)) {
            wrong |= BIT(counter);
            miscount = count;
        }
    }

    uint64_t working = offered & ~(hollow | dead | starved | wrong);

    format_append(&finding->expected, "%s", finding_name_counters(rig->caps.counters));
    format_append(&finding->observed, "%s", working ? finding_name_counters(working) : "none");
    conclude_on(finding, STATUS_FAIL, hollow,
                "advertised by CPUID, but the registers fault or hold no value");
    conclude_on(finding, STATUS_FAIL, dead, "holds a value but never counts");
    if (wrong)
        finding_conclude(finding, STATUS_FAIL, "%s: counted %'lu of a loop of %'u instructions",
                         finding_name_counters(wrong), miscount, LOOP_TURNS * PLAIN_INSTRUCTIONS);
    if (rig->cpu.hypervisor[0])
        conclude_on(finding, STATUS_ERRATUM, starved,
                    "counts alone but not beside the rest, so the host is using a counter; on "
                    "Linux, set kernel.nmi_watchdog=0 there");
    else
        conclude_on(finding, STATUS_FAIL, starved, "counts alone but not beside the rest");
    conclude_on(finding, STATUS_ERRATUM, core->forbidden, "unreliable while TSX works; not tried");
    conclude_on(finding, offered ? STATUS_PASS : STATUS_SKIPPED, core->firmware,
                "in use by firmware and left alone; --take-counters tries it too");
}

/* Returns the counters, of these, on which the event does not work. */
static uint64_t try_event(const struct rig *rig, const struct event *event, uint64_t counters)
{
    struct range wanted = rig_tolerate(rig, LOOP_TURNS * event->per_turn);
    uint64_t wrong = 0;

    FOR_EACH_COUNTER (counter, counters) {
        rig_start(BIT(counter), event->select | SELECT_USER);
        if (event->per_turn
                ? !range_has(wanted, rig_count_turns(rig, counter, loop_plain, LOOP_TURNS))
                : !rig_count(rig, counter, loop_erratic, ERRATIC_TURNS))
            wrong |= BIT(counter);
    }
    return event->any_counter && wrong != counters ? 0 : wrong;
}

void check_events(const struct rig *rig, struct finding *finding)
{
    const struct event *events = rig->intel ? intel_events : amd_events;
    uint64_t general = rig->moving & COUNTER_GENERAL_MASK;
    unsigned tried = 0, working = 0;

    for (size_t i = 0; i < (rig->intel ? ARRAY_LEN(intel_events) : ARRAY_LEN(amd_events)); i++) {
        const struct event *event = &events[i];
        uint64_t counters = general;

        if (event->select == EVENT_AMD_CYCLES && rig->cpu.identity.family == FAMILY_BULLDOZER)
            counters &= BULLDOZER_CYCLE_COUNTERS;
        if (!counters || (rig->intel && !(rig->caps.arch_events & BIT(i))) ||
            (rig->emulated &&
             source_of_select(event->select, rig->intel, cpuid_execute) == SOURCE_NONE))
            continue;

        uint64_t wrong = try_event(rig, event, counters);

        tried++;
        working += !wrong;
        if (wrong)
            finding_conclude(finding, STATUS_FAIL, "%s %s on %s", event->name,
                             event->per_turn ? "miscounts a known loop" : "counts nothing",
                             finding_name_counters(wrong));
    }
    if (!tried) {
        finding_conclude(finding, general ? STATUS_ABSENT : STATUS_SKIPPED, "%s",
                         general ? "CPUID offers no event" : "no general counter counts");
        return;
    }
    format_append(&finding->expected, "%u events", tried);
    format_append(&finding->observed, "%u on %s", working, finding_name_counters(general));
    if (rig->core.errata & BIT(ERRATUM_NEHALEM_EVENTS))
        finding_conclude(finding, STATUS_ERRATUM, "AAJ80: CPUID withdraws branch-misses");
}

/* Which ring a count belongs to shows plainly, so this leaves exactness to other checks. */
void check_rings(const struct rig *rig, struct finding *finding)
{
    const uint64_t instructions = LOOP_TURNS * PLAIN_INSTRUCTIONS, calls = 100;
    uint64_t blind = 0;

    FOR_EACH_COUNTER (counter, rig->countable) {
        rig_start(BIT(counter), EVENT_INSTRUCTIONS | SELECT_KERNEL);
        finding_compare(finding, counter, (struct range){ 0, instructions / 2 },
                        rig_count_turns(rig, counter, loop_plain, LOOP_TURNS));
        if (rig_count_turns(rig, counter, loop_syscalls, calls) < calls)
            blind |= BIT(counter);
        rig_start(BIT(counter), USER_INSTRUCTIONS);

        uint64_t user = rig_count_turns(rig, counter, loop_syscalls, calls);

        rig_start(BIT(counter), USER_INSTRUCTIONS | SELECT_KERNEL);
        if (rig_count_turns(rig, counter, loop_syscalls, calls) < 2 * user)
            blind |= BIT(counter);
    }
    finding_settle(finding, "a counter set for ring 0 counted a loop in ring 3");
    conclude_on(finding, STATUS_FAIL, blind,
                "the ring-0 bit does not decide whether system calls are counted");
}

static __attribute__((noipa)) uint64_t count_steps(uint64_t turns)
{
    PASSTHROUGH->tally.steps = 0;
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | RFLAGS_TRAP);
    loop_erratic(turns);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~RFLAGS_TRAP);
    return PASSTHROUGH->tally.steps;
}

void check_single_step(const struct rig *rig, struct finding *finding)
{
    uint64_t steps = count_steps(1 + ERRATIC_TURNS) - count_steps(1);

    rig_start(BIT(rig->gauge), USER_INSTRUCTIONS);
    finding_compare(finding, rig->gauge, rig_tolerate(rig, steps),
                    rig_count_turns(rig, rig->gauge, loop_erratic, ERRATIC_TURNS));
    finding_settle(finding, "the counter and the trap flag disagree on the same instructions");
}
