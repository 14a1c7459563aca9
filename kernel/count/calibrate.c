/* Measures skid and overcount, and notices a PMU that counts a plain loop but little else. */
#include "kernel/count/meter.h"
#include "kernel/count/selftest.h"
#include "kernel/memory/user_helper.h"

#define STEP_TURNS    16
#define SYSCALL_TRIES 8
#define SKID_PERIOD   4000
#define TIMER_TURNS   5000000
#define TIMER_US      50
#define TIMER_TICKS   16
#define WATCH_US      50000 /* a dozen ticks of a Linux host */
#define EXCESS_MAX    24    /* more than this for one transition is the kernel's own code */
#define NO_INTERRUPT  UINT64_MAX

/* One counter, and how much of the loop probe it counts. */
struct gauge {
    struct core *core;
    struct pmu_setting setting;
    uint64_t per_turn, per_other; /* for a turn of the loop; for an instruction that is no branch */
};

static uint64_t read_gauge(const struct gauge *gauge)
{
    unsigned counter = gauge->setting.counter;

    return arch_rdpmc(pmu_rdpmc_index(counter)) &
           pmu_caps_count_mask(&gauge->core->pmu.caps, counter);
}

/* What each of `exits` added, rounded. */
static uint64_t excess_each(uint64_t counted, uint64_t expected, long exits)
{
    return exits > 0 && counted > expected ? (counted - expected + exits / 2) / exits : 0;
}

/* The least of several tries, because noise only adds. `known_exits` are in `expected`. */
static uint64_t measure_excess(const struct gauge *gauge, uint64_t entry, uint64_t count,
                               uint64_t expected, long known_exits)
{
    uint64_t least = UINT64_MAX;
    bool stepped = count > 1;

    for (int i = 0; i < (stepped ? SELFTEST_TRIES : SYSCALL_TRIES); i++) {
        uint64_t before = read_gauge(gauge);
        long exits = selftest_run_probe(entry, count, stepped ? RFLAGS_TRAP : 0);
        /* A probe that faults gives -1, and the fault is its only exit. */
        uint64_t each =
            excess_each(read_gauge(gauge) - before, expected, MAX(exits, 0) + 1 - known_exits);

        least = MIN(least, each);
    }
    return least;
}

static bool counts_the_loop(const struct gauge *gauge)
{
    for (int i = 0; i < SELFTEST_TRIES; i++) {
        uint64_t before = read_gauge(gauge);

        selftest_run_probe(helper_image.loop, SELFTEST_TURNS, 0);
        if (selftest_is_near(read_gauge(gauge) - before, SELFTEST_TURNS * gauge->per_turn))
            return true;
    }
    return false;
}

/* Takes real overflows during the loop, which also shows that they arrive, and how late. */
static uint64_t measure_overflows(const struct gauge *gauge, uint64_t ending)
{
    struct core *core = gauge->core;
    struct user_registers *registers = selftest_start_probe(helper_image.loop, SELFTEST_TURNS);
    uint64_t mask = pmu_caps_count_mask(&core->pmu.caps, gauge->setting.counter);
    uint64_t counted = 0, skid_events = 0, expected = SELFTEST_TURNS * gauge->per_turn + ending;
    long interrupts = 0;

    for (enum user_exit exit = EXIT_NMI; exit == EXIT_NMI || exit == EXIT_EARLY_NMI;) {
        arch_pmu_arm(core->pmu.triggers, SKID_PERIOD);
        exit = arch_user_run(registers);

        uint64_t elapsed = (read_gauge(gauge) + SKID_PERIOD) & mask;

        counted += elapsed;
        interrupts += exit == EXIT_NMI;
        if (exit == EXIT_NMI && elapsed >= SKID_PERIOD)
            skid_events = MAX(skid_events, elapsed - SKID_PERIOD);
    }
    if (!selftest_is_near(counted, expected))
        return NO_INTERRUPT;
    core->wraps = true;
    core->interrupts |= interrupts > 0;
    core->skid_events = MAX(core->skid_events, skid_events);
    return interrupts ? excess_each(counted, expected, interrupts) : NO_INTERRUPT;
}

/* Where no overflow arrives, the timer's interrupts stand in for them, here as in sampling. */
static uint64_t measure_timer(const struct gauge *gauge, uint64_t ending)
{
    struct user_registers *registers = selftest_start_probe(helper_image.loop, TIMER_TURNS);
    uint64_t before = read_gauge(gauge);
    long interrupts = 0;

    registers->rflags |= RFLAGS_INTERRUPTS;
    for (enum user_exit exit = EXIT_NONE; exit != EXIT_SYSCALL && exit != EXIT_FAULT;) {
        arch_timer_set(interrupts < TIMER_TICKS ? arch_ticks_of_us(TIMER_US) : 0);
        exit = arch_user_run(registers);
        interrupts += exit == EXIT_INTERRUPT || exit == EXIT_NMI;
    }
    arch_timer_set(0);
    return interrupts ? excess_each(read_gauge(gauge) - before,
                                    TIMER_TURNS * gauge->per_turn + ending, interrupts)
                      : NO_INTERRUPT;
}

static void start_gauge(const struct gauge *gauge, uint64_t interrupt)
{
    struct pmu_setting setting = gauge->setting;

    setting.select |= interrupt;
    arch_pmu_program(&gauge->core->pmu, &setting, 1);
    arch_pmu_start(&gauge->core->pmu);
}

static uint64_t measure_interrupts(const struct gauge *gauge, uint64_t ending)
{
    uint64_t least = NO_INTERRUPT;

    for (int by_timer = 0; by_timer <= 1 && least == NO_INTERRUPT; by_timer++) {
        start_gauge(gauge, by_timer ? 0 : SELECT_INTERRUPT);
        for (int i = 0; i < SELFTEST_TRIES; i++) {
            uint64_t each = (by_timer ? measure_timer : measure_overflows)(gauge, ending);

            least = MIN(least, each);
        }
    }
    return least == NO_INTERRUPT ? 0 : least;
}

/* A host's interrupts leave no other trace. The one added keeps a quiet spell from claiming none.
 */
static uint64_t measure_exit_ticks(const struct gauge *gauge, uint64_t ending, uint64_t each)
{
    uint64_t start = arch_tsc(), before = read_gauge(gauge), expected = 0, ticks;

    do {
        selftest_run_probe(helper_image.loop, TIMER_TURNS, 0);
        expected += TIMER_TURNS * gauge->per_turn + ending;
        ticks = arch_tsc() - start;
    } while (ticks < arch_ticks_of_us(WATCH_US));
    return ticks / (excess_each(read_gauge(gauge) - before, expected, (long)each) + 1);
}

/* Returns false if the event does not count what it should. */
static bool calibrate(const struct gauge *gauge, uint64_t extra[TRANSITION_COUNT])
{
    start_gauge(gauge, 0);
    if (!counts_the_loop(gauge))
        return false;
    extra[TRANSITION_SYSCALL] =
        measure_excess(gauge, helper_image.loop, 1, gauge->per_turn + gauge->per_other, 0);

    uint64_t ending = gauge->per_other + extra[TRANSITION_SYSCALL];

    extra[TRANSITION_STEP] = measure_excess(gauge, helper_image.loop, STEP_TURNS,
                                            STEP_TURNS * gauge->per_turn + ending, 1);
    extra[TRANSITION_REP_STEP] = measure_excess(
        gauge, helper_image.rep, STEP_TURNS, gauge->per_other + extra[TRANSITION_STEP] + ending, 2);
    if (extra[TRANSITION_SYSCALL] > EXCESS_MAX)
        return false;
    extra[TRANSITION_BREAKPOINT] =
        measure_excess(gauge, helper_image.int3, 1, gauge->per_other + ending, 1);
    extra[TRANSITION_FAULT] = measure_excess(gauge, helper_image.fault, 1, gauge->per_other, 0);
    if (gauge->core->guest)
        extra[TRANSITION_VM_EXIT] =
            measure_excess(gauge, helper_image.cpuid, 1, gauge->per_other + ending, 0);
    if (extra[TRANSITION_VM_EXIT] && !gauge->core->exit_ticks)
        gauge->core->exit_ticks = measure_exit_ticks(gauge, ending, extra[TRANSITION_VM_EXIT]);
    extra[TRANSITION_INTERRUPT] = measure_interrupts(gauge, ending);
    return true;
}

void selftest_calibrate(struct core *core)
{
    uint64_t general = core->usable & COUNTER_GENERAL_MASK;
    uint64_t either = general | (core->usable & BIT(COUNTER_FIXED_BASE));
    uint64_t instructions[TRANSITION_COUNT] = { 0 }, branches[TRANSITION_COUNT] = { 0 };
    struct gauge gauge = { core, { .select = SELECT_INSTRUCTIONS | SELECT_USER }, 2, 1 };

    if (!either)
        return;
    gauge.setting.counter = __builtin_ctzll(either);
    if (!calibrate(&gauge, instructions)) {
        FOR_EACH_COUNTER (counter, core->usable)
            core->states[counter] = COUNTER_WRONG;
        core->usable = 0;
        return;
    }
    gauge.setting.select = meter_branches_select(&core->pmu) | SELECT_USER;
    core->counts_branches =
        general && calibrate(&(struct gauge){ core, gauge.setting, 1, 0 }, branches);
    for (size_t i = 0; i < TRANSITION_COUNT; i++)
        core->overcounts[i] = (struct overcount){ instructions[i], branches[i] };
}
