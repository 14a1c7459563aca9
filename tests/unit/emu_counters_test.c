/* How emulated counters count, overflow and misbehave. A round of loop() is two instructions. */
#include "tests/unit/emu.h"

#define INSTRUCTIONS (ENABLE | USER | 0xC0)
#define CMASK(n)     ((uint64_t)(n) << 24)
#define INVERT       0x800000
#define EDGE         0x040000

static void arm(uint64_t select, uint64_t period)
{
    wrmsr(0xC1, -period);
    wrmsr(0x186, select | INTERRUPT);
}

/* What 100 rounds in ring 3 and 10 in ring 0 add to counter 0. */
static uint64_t count(const char *cpu, uint64_t select)
{
    boot(cpu);

    bool amd = config.part->cores[0].design & AMD;

    wrmsr(amd ? 0xC0010000 : 0x186, select);
    loop(RING_USER, 100);
    loop(RING_KERNEL, 10);
    return rdmsr(amd ? 0xC0010004 : 0xC1);
}

TEST(counter_needs_its_enable_and_its_ring)
{
    assert_int_equal(count("skylake", ENABLE | USER | 0xC0), 200);
    assert_int_equal(count("skylake", ENABLE | KERNEL | 0xC0), 20);
    assert_int_equal(count("k10", ENABLE | USER | KERNEL | 0xC2), 110);
    assert_int_equal(count("skylake", ENABLE | 0xC0), 0);
    assert_int_equal(count("skylake", USER | 0xC0), 0);
    assert_int_equal(count("skylake", ENABLE | USER | 0x01B1), 0);
    assert_int_equal(count("zen2", INSTRUCTIONS | BIT(41)), 0);
    assert_int_equal(count("zen2", INSTRUCTIONS | BIT(40) | BIT(41)), 200);
}

TEST(quirks_falsify_counts)
{
    assert_int_equal(count("skylake,ignore-rings=1", INSTRUCTIONS), 220);
    assert_int_equal(count("skylake,miscount=1", INSTRUCTIONS), 300);
    assert_int_equal(count("skylake,dead-counter=0", INSTRUCTIONS), 0);
    assert_int_equal(count("skylake,dead-counter=1", INSTRUCTIONS), 200);
    assert_int_equal(count("zen4,dead-counter=all", INSTRUCTIONS), 0);
    assert_int_equal(count("skylake,dead-event=1", ENABLE | USER | 0xC4), 0);
    assert_int_equal(count("skylake,dead-event=1", INSTRUCTIONS), 200);
}

TEST(cmask_invert_and_edge_count_cycles)
{
    uint64_t cycles = count("skylake", ENABLE | USER | 0x3C);
    uint64_t mispredicts = count("skylake", ENABLE | USER | 0xC5);

    assert_int_equal(cycles, 200 + 15 * mispredicts);
    assert_int_equal(count("skylake", INSTRUCTIONS | INVERT), 200);
    assert_int_equal(count("skylake", INSTRUCTIONS | CMASK(1)), 200);
    assert_int_equal(count("skylake", INSTRUCTIONS | CMASK(2)), 0);
    assert_int_equal(count("skylake", INSTRUCTIONS | CMASK(1) | INVERT), cycles - 200);
    assert_int_equal(count("skylake", INSTRUCTIONS | CMASK(16) | INVERT), cycles);
    assert_int_equal(count("skylake", INSTRUCTIONS | CMASK(1) | INVERT | EDGE), mispredicts);
    assert_int_equal(count("skylake", ENABLE | USER | 0x3C | CMASK(1) | EDGE), 1);
    assert_int_equal(count("skylake", ENABLE | USER | 0xC4 | EDGE), 100);
}

TEST(fixed_counter_waits_for_global_control)
{
    for (unsigned ignored = 0; ignored < 2; ignored++) {
        boot(ignored ? "core2,ignore-global-ctrl=1" : "core2");
        wrmsr(0x38D, 0x2);
        loop(RING_USER, 5);
        wrmsr(0x38F, BIT(32));
        loop(RING_USER, 7);
        assert_int_equal(rdmsr(0x309), ignored ? 24 : 14);
    }
}

TEST(counter_wraps_at_its_width_and_sets_status)
{
    static const struct {
        const char *cpu;
        uint64_t value, status;
    } cases[] = { { "core2", 7, 1 },
                  { "skylake,no-status=1", 7, 0 },
                  { "skylake,no-wrap=1", ALL_48, 0 } };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        boot(cases[i].cpu);
        wrmsr(0xC1, -3);
        wrmsr(0x186, INSTRUCTIONS);
        assert_int_equal(loop(RING_USER, 5), 5);
        assert_int_equal(rdmsr(0xC1), cases[i].value);
        assert_int_equal(rdmsr(0x38E), cases[i].status);
    }
}

TEST(interrupt_follows_the_block_that_overflows)
{
    for (unsigned period = 1; period < 3000000; period = period * 3 + 1) {
        boot("skylake");
        arm(INSTRUCTIONS | KERNEL, period);
        assert_int_equal(loop(RING_USER, period + 1), (period + 1) / 2);
        arm(ENABLE | USER | 0xC4, period);
        assert_int_equal(loop(RING_USER, period + 1), period);
    }
}

TEST(skid_delays_the_interrupt_but_a_halt_takes_it)
{
    boot("skylake,skid=200");
    arm(INSTRUCTIONS, 1000);
    assert_int_equal(loop(RING_USER, 9999), 600);
    assert_int_equal(rdmsr(0xC1), 200);
    arm(INSTRUCTIONS, 10);
    loop(RING_USER, 6);
    assert_int_equal(core_poll(core, false), PMI_NONE);
    assert_int_equal(core_poll(core, true), PMI_OVERFLOW);
}

TEST(every_nth_interrupt_is_lost_or_doubled)
{
    boot("skylake,lost-interrupt=3");
    for (unsigned n = 1; n <= 6; n++) {
        arm(INSTRUCTIONS, 10);
        assert_int_equal(loop(RING_USER, 99), n % 3 ? 5 : 99);
    }
    boot("skylake,doubled-interrupt=2");
    for (unsigned n = 1; n <= 4; n++) {
        arm(INSTRUCTIONS, 10);
        assert_int_equal(loop(RING_USER, 99), 5);
        assert_int_equal(loop(RING_KERNEL, 99), n % 2 ? 99 : 1);
    }
}

TEST(late_interrupt_comes_once_after_the_counter_is_stopped)
{
    boot("skylake,late-nmi=1");
    arm(INSTRUCTIONS, 10);
    assert_int_equal(loop(RING_USER, 99), 5);
    assert_int_equal(loop(RING_KERNEL, 99), 99);
    wrmsr(0x38F, 0);
    assert_int_equal(loop(RING_KERNEL, 99), 25);
    wrmsr(0x186, 0);
    assert_int_equal(loop(RING_KERNEL, 99), 99);
}

TEST(freeze_on_interrupt_differs_before_and_after_version_4)
{
    for (unsigned streamlined = 0; streamlined < 2; streamlined++) {
        boot(streamlined ? "skylake" : "nehalem");
        wrmsr(0x1D9, BIT(12));
        arm(INSTRUCTIONS, 10);
        loop(RING_USER, 99);
        loop(RING_USER, 99);
        assert_int_equal(rdmsr(0xC1), 0);
        assert_int_equal(rdmsr(0x38F), streamlined ? 0xF : 0);
        assert_int_equal(rdmsr(0x38E), streamlined ? BIT(59) | 1 : 1);
    }
}

TEST(merged_pair_carries_into_the_odd_counter)
{
    boot("zen4");
    wrmsr(0xC0010202, 0xF004000FF);
    wrmsr(0xC0010201, ALL_48);
    wrmsr(0xC0010200, INSTRUCTIONS | INTERRUPT);
    assert_int_equal(loop(RING_USER, 3), 3);
    assert_int_equal(rdmsr(0xC0010203), 1);
    assert_int_equal(rdmsr(0xC0010201), BIT(48) + 5);
    wrmsr(0xC0010203, 0xFFFF);
    wrmsr(0xC0010201, -4);
    assert_int_equal(loop(RING_USER, 3), 2);
}

/* Counts 80 loads on this counter, while the sibling's counts something that never happens. */
static void count_loads(const char *cpu, unsigned counter, uint64_t source, uint64_t victim)
{
    struct block block = block_at(0x1000, 1, INSN_JUMP);

    boot(cpu);
    core = &cores[1];
    wrmsr(0x186 + counter, ENABLE | USER | 0x01B1);
    core = &cores[0];
    wrmsr(0x186 + counter, ENABLE | USER | 0x81D0);
    core_enter(core, &block);
    for (unsigned i = 0; i < 80; i++)
        core_access(core, 0, 1, false, 0);
    core_cancel(core);
    assert_int_equal(rdmsr(0xC1 + counter), source);
    core = &cores[1];
    loop(RING_USER, 1);
    assert_int_equal(rdmsr(0xC1 + counter), victim);
}

TEST(ivy_bridge_leaks_into_the_same_counter_of_its_sibling)
{
    count_loads("ivybridge,threads=2", 2, 70, 10);
    count_loads("ivybridge", 2, 80, 0);
    count_loads("skylake,threads=2", 2, 80, 0);
    count_loads("skylake,threads=2,leak=1", 2, 70, 10);
}

TEST(event_counts_nothing_on_a_counter_that_cannot_have_it)
{
    count_loads("icelake", 3, 80, 0);
    count_loads("icelake", 4, 0, 0);
}

TEST(firmware_counter_runs_from_reset)
{
    boot("skylake,firmware-counter=2");
    loop(RING_KERNEL, 10);
    assert_true(rdmsr(0x188) & ENABLE);
    assert_true(rdmsr(0xC3) >= 20);
    assert_int_equal(rdmsr(0x187), 0);
    boot("skylake,firmware-counter=33");
    assert_int_equal(rdmsr(0x38D), 0x30);
}

TEST(smi_is_counted_and_its_work_too_unless_frozen)
{
    assert_int_equal(count("skylake,smi=60", ENABLE | KERNEL | 0xC0), 3020);
    assert_int_equal(rdmsr(0x34), 3);
    wrmsr(0x1D9, BIT(14));
    loop(RING_USER, 20);
    assert_int_equal(rdmsr(0x34), 4);
    assert_int_equal(rdmsr(0xC1), 3020);
    assert_int_equal(rdmsr(0x38F), 0x70000000F);
    assert_int_equal(count("skylake,smi=60", ENABLE | USER | 0xC0), 200 + 300);
    assert_int_equal(count("zen2,smi=60", ENABLE | USER | KERNEL | 0x2B), 3);
}
