/*
 * The sampler and its deadlines, on a made-up CPU with skid and overcounts. Its program's address
 * is the number of instructions so far, and every third instruction is a branch.
 */
#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "kernel/count/deadline.h"
#include "lib/random.h"
#include "tests/unit/test.h"

#define COUNTER_MASK BITS(47, 0)
#define FIRST_INDEX  0x7000 /* no CPU has it, so RDPMC faults and the test answers */
#define RDPMC_BYTES  2
#define PROGRAM_END  200000
#define PERIOD       1000

enum {
    INSTRUCTIONS,
    BRANCHES
};

struct world {
    uint64_t skid, overcount;
    uint32_t flags, errata;
    uint64_t turn; /* instructions between the scheduler's deadlines; 0 for none */
};

static struct {
    struct world world;
    uint64_t ip, counters[2], nmi_at, random, quick_count;
    bool (*on_nmi)(void *argument, uint64_t ip);
    void *argument;
    struct core core;
    struct meter meter;
    struct sampler sampler;
    struct deadline deadline;
} cpu;

static uint64_t rows[4096];

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */
/* clang-format off */
void *heap_take_pages(struct extents *memory, uint64_t size_bytes) { return size_bytes <= sizeof(rows) ? memset(rows, 0xff, sizeof(rows)) : NULL; }
uint64_t arch_ticks_of_us(uint64_t microseconds) { return microseconds; }
uint64_t arch_free_read(struct free_counter *counter) { return 0; }
bool arch_branches_restart(const struct branch_recorder *recorder) { return false; }
void arch_branches_stop(const struct branch_recorder *recorder) {}
size_t arch_branches_read(const struct branch_recorder *recorder, struct branch_record *records) { return 0; }
void arch_timer_set(uint64_t ticks) {}
void arch_pmu_acknowledge(const struct pmu_trigger *trigger) {}
void marks_shift(struct marks *marks, size_t slot, uint64_t by) {}
void arch_user_on_nmi(bool (*handler)(void *argument, uint64_t ip), void *argument) { cpu.on_nmi = handler, cpu.argument = argument; }
/* clang-format on */

void arch_pmu_arm(const struct pmu_trigger *trigger, uint64_t period_events)
{
    assert_in_range(period_events, PLAN_PERIOD_MIN, PMU_PERIOD_MAX);
    assert_true(!cpu.world.errata || period_events % 64 == 0);
    cpu.counters[INSTRUCTIONS] = -period_events & COUNTER_MASK;
    cpu.nmi_at = NEVER;
}

static void answer_rdpmc(int signal, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    uint64_t value = cpu.counters[(uint32_t)registers[REG_RCX] - FIRST_INDEX];

    registers[REG_RAX] = (uint32_t)value;
    registers[REG_RDX] = (greg_t)(value >> 32);
    registers[REG_RIP] += RDPMC_BYTES;
}
/* NOLINTEND(misc-unused-parameters) */
#pragma GCC diagnostic pop

static void count(uint64_t instructions, uint64_t branches)
{
    if (cpu.counters[INSTRUCTIONS] + instructions > COUNTER_MASK)
        cpu.nmi_at = cpu.ip + random_next(&cpu.random) % (cpu.world.skid + 1);
    cpu.counters[INSTRUCTIONS] = (cpu.counters[INSTRUCTIONS] + instructions) & COUNTER_MASK;
    cpu.counters[BRANCHES] += branches;
}

static enum user_exit run_ring_3(bool steps)
{
    for (;;) {
        enum user_exit exit = EXIT_NMI;

        if (cpu.ip < cpu.nmi_at) {
            cpu.ip++;
            count(1, cpu.ip % 3 == 0);
            exit = cpu.ip % 7919 == 0 || cpu.ip == PROGRAM_END ? EXIT_SYSCALL
                   : steps                                     ? EXIT_DEBUG
                                                               : EXIT_NONE;
        } else {
            cpu.nmi_at = NEVER;
        }
        if (exit == EXIT_NONE)
            continue;
        count(cpu.world.overcount, cpu.world.overcount);
        if (exit != EXIT_NMI || !cpu.on_nmi || !cpu.on_nmi(cpu.argument, cpu.ip))
            return exit;
        cpu.quick_count++;
    }
}

static void start(struct world world, uint64_t samples_max)
{
    static struct extents memory;
    const struct plan_job job = { .flags = world.flags,
                                  .period_events = PERIOD,
                                  .samples_max = samples_max };
    uint64_t margin = world.skid + 10;

    memset(&cpu, 0, sizeof(cpu));
    sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = answer_rdpmc, .sa_flags = SA_SIGINFO },
              NULL);
    cpu.world = world;
    cpu.nmi_at = NEVER;
    cpu.core.pmu.errata = world.errata;
    cpu.core.overcounts[TRANSITION_INTERRUPT] =
        (struct overcount){ world.overcount, world.overcount };
    cpu.meter = (struct meter){
        .counter_count = 2,
        .slot_count = 2,
        .rdpmc_indexes = { FIRST_INDEX, FIRST_INDEX + 1 },
        .slots = { { .corrected_as = KIND_INSTRUCTIONS, .mask = COUNTER_MASK },
                   { .corrected_as = KIND_BRANCHES, .mask = COUNTER_MASK } },
    };
    assert_true(sampler_open(&cpu.sampler, &cpu.meter, &job, &cpu.core, margin, NULL, &memory));
    cpu.deadline =
        (struct deadline){ &cpu.meter,         &cpu.sampler,          NULL,
                           &cpu.sampler.alarm, .lead_events = margin, .late_events = PERIOD };
    deadline_start(&cpu.deadline, BIT(60), 0);
    sampler_start(&cpu.sampler);
}

static void run(struct world world, uint64_t samples_max)
{
    start(world, samples_max);
    cpu.deadline.until = world.turn ? world.turn : NEVER;
    while (cpu.ip < PROGRAM_END) {
        enum user_exit exit = run_ring_3(deadline_next(&cpu.deadline, 0) == 1);

        meter_add_overcount(&cpu.meter, &cpu.core.overcounts[TRANSITION_INTERRUPT]);
        deadline_after_exit(&cpu.deadline, exit, cpu.ip);
        assert_int_equal(cpu.deadline.work, cpu.ip);
        if (deadline_is_due(&cpu.deadline, 0)) {
            assert_int_equal(cpu.ip, cpu.deadline.until);
            cpu.deadline.until += world.turn;
        }
    }
    meter_update(&cpu.meter);
    sampler_finish(&cpu.sampler, cpu.ip);
}

/* Each row says truly where it was taken, which is at most `late` past its multiple. */
static void expect_rows(uint64_t late)
{
    assert_int_equal(sampler_count(&cpu.sampler), PROGRAM_END / PERIOD);
    for (size_t i = 1; i <= PROGRAM_END / PERIOD; i++) {
        const struct sample_row *row = (void *)(cpu.sampler.rows + i * cpu.sampler.row_bytes);

        assert_in_range(row->ip, i * PERIOD, i * PERIOD + late);
        assert_int_equal(row->readings[INSTRUCTIONS] - row->overcount.instructions, row->ip);
        assert_int_equal(row->readings[BRANCHES] - row->overcount.branches, row->ip / 3);
        assert_int_equal(row->steps, 0);
    }
    assert_int_equal(cpu.sampler.lost + cpu.sampler.missed + cpu.sampler.overshot, 0);
    assert_int_equal(cpu.deadline.unclaimed_nmis + cpu.deadline.outran_events, 0);
}

TEST(quick_samples_are_true_under_skid_and_overcount)
{
    for (uint64_t overcount = 0; overcount <= 1; overcount++) {
        run((struct world){ .skid = 90, .overcount = overcount }, 300);
        expect_rows(90 + overcount);
        assert_true(cpu.quick_count > 190);
    }
}

TEST(broadwell_is_armed_only_with_multiples_of_64)
{
    run((struct world){ 20, 1, .errata = BIT(ERRATUM_BROADWELL_PERIOD) }, 300);
    expect_rows(20 + 64);
}

TEST(exact_samples_land_on_their_multiples)
{
    run((struct world){ 90, 1, JOB_EXACT, 0, 0 }, 300);
    expect_rows(0);
}

TEST(turns_end_exactly_on_the_counter_that_is_sampled)
{
    run((struct world){ 40, 1, .turn = 4567 }, 300);
    expect_rows(40 + PLAN_PERIOD_MIN);
    assert_true(cpu.quick_count > 150);
    assert_false(cpu.deadline.switched_late);
    run((struct world){ 40, 0, JOB_EXACT, .turn = 4567 }, 300);
    expect_rows(0);
}

TEST(a_full_buffer_keeps_its_last_row_for_the_end)
{
    run((struct world){ .skid = 5 }, 50);
    assert_int_equal(sampler_count(&cpu.sampler), 50);
    assert_int_equal(cpu.sampler.lost, PROGRAM_END / PERIOD - 49);
    assert_int_equal(((struct sample_row *)cpu.sampler.last_row)->readings[INSTRUCTIONS],
                     PROGRAM_END);
}

TEST(a_late_sample_at_the_very_end_counts_as_missed)
{
    for (uint64_t late = 0; late <= 1; late++) {
        start((struct world){ 0 }, 300);
        cpu.ip = PERIOD + late;
        cpu.counters[INSTRUCTIONS] = (cpu.counters[INSTRUCTIONS] + cpu.ip) & COUNTER_MASK;
        meter_update(&cpu.meter);
        sampler_poll(&cpu.sampler, cpu.ip);
        sampler_finish(&cpu.sampler, cpu.ip);
        assert_int_equal(sampler_count(&cpu.sampler), 1);
        assert_int_equal(cpu.sampler.missed, late);
    }
}
