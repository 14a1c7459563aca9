/* Retirement when blocks end early, and the cache and predictor models. */
#include "tests/unit/emu.h"

#define HANDLER_VADDR 0xFFFF800000000800

static bool trap_flag;

static void start(const char *cpu, uint64_t event_0, uint64_t event_1)
{
    boot(cpu);
    trap_flag = false;
    wrmsr(0x186, ENABLE | USER | event_0);
    wrmsr(0x187, ENABLE | USER | event_1);
}

static enum delivery exception(uint64_t vaddr)
{
    enum delivery delivery = core_exception(core, vaddr, RING_USER);

    core_delivered(core, delivery, RING_USER);
    return delivery;
}

static void enter(uint64_t vaddr, unsigned count, enum insn_kind last_kind)
{
    static struct block blocks[2];
    static unsigned turn;

    turn = !turn;
    blocks[turn] = block_at(vaddr, count, last_kind);
    blocks[turn].stepped = trap_flag;
    if (enter_block(&blocks[turn]))
        core_poll(core, false);
}

static void expect(uint64_t count_0, uint64_t count_1)
{
    core_pause(core, HANDLER_VADDR, RING_KERNEL);
    assert_int_equal(rdmsr(0xC1), count_0);
    assert_int_equal(rdmsr(0xC2), count_1);
}

TEST(fault_in_mid_block_retires_only_what_came_before)
{
    start("skylake", 0xC0, 0xC4);
    enter(0x1000, 5, INSN_CALL);
    core_unwind(core, 0x1004);
    exception(0x1004);
    expect(2, 0);
}

TEST(fault_is_placed_in_a_block_that_runs_at_another_address)
{
    start("skylake", 0xC0, 0xC4);
    enter(0x1000, 5, INSN_CALL);
    core_unwind(core, 0x7008);
    exception(0x7008);
    expect(4, 0);
}

TEST(invalid_last_instruction_does_not_retire)
{
    start("skylake", 0xC0, 0xC4);
    enter(0x1000, 3, INSN_PLAIN);
    assert_int_equal(exception(0x1004), DELIVERY_FAULT);
    expect(2, 0);
    enter(0x1000, 3, INSN_INT);
    assert_int_equal(exception(0x1004), DELIVERY_INT);
    expect(5, 0);
}

TEST(branch_retires_when_its_target_faults)
{
    start("skylake", 0xC0, 0xC4);
    enter(0x1000, 3, INSN_CALL);
    exception(0x9004);
    expect(3, 1);
}

TEST(stepped_jump_to_itself_retires)
{
    start("skylake", 0xC0, 0xC4);
    trap_flag = true;
    enter(0x1000, 1, INSN_JUMP);
    exception(0x1000);
    expect(1, 1);
}

TEST(instruction_that_is_tried_again_counts_once_announced_or_not)
{
    for (unsigned announced = 0; announced < 2; announced++) {
        start("skylake", 0xC0, 0xC4);
        enter(0x1000, 5, INSN_JUMP);
        core_unwind(core, 0x1004);
        core_release_blocks(core);
        if (announced)
            enter(0x1004, 1, INSN_PLAIN);
        enter(0x1006, 2, INSN_JUMP);
        expect(5, 1);
    }
}

TEST(rep_counts_once_through_interrupts_and_steps)
{
    start("skylake", 0xC0, 0xC4);
    enter(0x1000, 3, INSN_REP);
    enter(0x1004, 1, INSN_REP);
    core_pause(core, 0x1004, RING_USER);
    trap_flag = true;
    enter(0x1004, 1, INSN_REP);
    exception(0x1004);
    enter(0x1004, 1, INSN_REP);
    exception(0x1006);
    expect(3, 0);
}

TEST(each_overcount_adds_for_its_own_cause_only)
{
    static const struct {
        const char *cpu;
        unsigned extra;
    } cases[] = {
        { "skylake", 0 },
        { "skylake,overcount-syscall=1", 1 },
        { "skylake,overcount-iret=1", 2 },
        { "skylake,overcount-debug=1", 3 },
        { "skylake,overcount-interrupt=1", 4 },
    };
    struct block iret = block_at(HANDLER_VADDR, 1, INSN_IRET);

    iret.ring = RING_KERNEL;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        start(cases[i].cpu, 0xC0, 0xC4);
        enter(0x1000, 1, INSN_SYSCALL);
        core_enter(core, &iret); /* to ring 0 */
        trap_flag = true;
        for (unsigned n = 0; n < 3; n++) {
            if (n < 2)
                core_enter(core, &iret);
            enter(0x1002, 1, INSN_PLAIN);
            exception(0x1004);
            core_delivered(core, DELIVERY_INTERRUPT, RING_USER);
        }
        core_delivered(core, DELIVERY_INTERRUPT, RING_KERNEL);
        enter(0x1004, 1, INSN_PLAIN);
        core_unwind(core, 0x1004);
        exception(0x1004);
        expect(4 + cases[i].extra, cases[i].extra);
    }
}

TEST(block_is_split_only_where_a_counter_could_overflow_inside_it)
{
    static const struct {
        const char *cpu;
        uint64_t event;
        unsigned to_go;
        bool splits;
    } cases[] = {
        { "skylake", 0xC0, 7, true },    { "skylake", 0xC0, 8, false },
        { "skylake", 0xC4, 1, false },   { "skylake,skid=0", 0xC0, 1, false },
        { "skylake", 0x81D0, 8, true },  { "skylake", 0x81D0, 16, false },
        { "skylake", 0x3C, 1000, true }, { "skylake", 0x3C, 4000, false },
    };
    struct block block = block_at(0x1000, 8, INSN_CONDITIONAL);

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        start(cases[i].cpu, INTERRUPT | cases[i].event, 0);
        wrmsr(0xC1, -cases[i].to_go);
        assert_true(core_enter(core, &block));
        assert_int_equal(core_poll(core, false), PMI_NONE);
        assert_int_equal(core_must_split(core, &block), cases[i].splits);
    }
}

static void load_lines(unsigned count)
{
    enter(0x1000, 1, INSN_JUMP);
    for (unsigned line = 0; line < count; line++)
        core_access(core, line * 64, 1, false, 0);
}

TEST(cache_holds_exactly_its_size)
{
    /* Load misses in Skylake's L1 of 512 lines in sets of 8, and in its last level. */
    start("skylake", 0x08D1, 0x412E);
    wrmsr(0x1A4, 0xF); /* no prefetching */
    load_lines(512);
    load_lines(512);
    expect(512, 512);
    load_lines(513);
    expect(513, 513);
    load_lines(513);
    expect(513 + 9, 513);
}

TEST(streams_are_prefetched_in_both_directions_and_side_by_side)
{
    start("skylake", 0x08D1, 0x412E);
    enter(0x1000, 1, INSN_JUMP);
    for (uint64_t line = 0; line < 1000; line++) {
        core_access(core, 16 * MIB + line * 64, 1, false, 1);
        core_access(core, 64 * MIB - line * 64, 1, false, 2);
    }
    expect(2000, 3 + 3);
}

/* The hits and misses of one set of four ways, as capital and small letters. */
static void expect_hits(enum replacement policy, const char *accesses)
{
    uint64_t lines[4] = { 0 };
    uint8_t states[4] = { 0 };

    for (; *accesses; accesses++)
        assert_int_equal(replacement_touch(policy, (struct cache_set){ lines, states, 4 },
                                           g_ascii_tolower(*accesses), &(uint32_t){ 0 }),
                         g_ascii_isupper(*accesses));
}

TEST(each_policy_gives_up_another_line)
{
    expect_hits(REPLACE_LRU, "abcdAeACDb");
    expect_hits(REPLACE_FIFO, "abcdAeBCDa");
    expect_hits(REPLACE_PLRU, "abcdAeABDc");
    expect_hits(REPLACE_LIP, "abcdAeABCd");
    expect_hits(REPLACE_MRU, "abcdBCeBCDa");
    expect_hits(REPLACE_SRRIP, "abcdAefghA");
}

TEST(flushed_lines_miss_again)
{
    start("skylake", 0x81D0, 0x412E);
    wrmsr(0x1A4, 0xF);
    load_lines(10);
    core_flush_line(core, 3 * 64 + 63);
    load_lines(10);
    expect(20, 11);
    core_flush_models(core);
    load_lines(10);
    expect(30, 21);
}

TEST(pieces_of_a_wide_operand_count_once)
{
    start("skylake", 0x81D0, 0x82D0);
    for (unsigned round = 0; round < 2; round++) {
        enter(0x1000, 2, INSN_JUMP);
        core_access(core, 0, 1, false, 1);
        core_access(core, 8, 1, false, 1);
        core_access(core, 0, 1, false, 2);
        core_access(core, 0, 1, true, 2);
    }
    expect(4, 2);
}

TEST(models_run_only_for_the_events_that_need_them)
{
    start("skylake", 0xC0, 0xC4);
    assert_false(core->caching || core->predicting);
    start("skylake", 0xC0, 0xC5);
    assert_true(core->predicting && !core->caching);
    start("skylake", 0xC0, 0x412E);
    assert_true(core->caching && !core->predicting);
    start("skylake", 0xC0, 0x3C);
    assert_true(core->caching && core->predicting);
}

TEST(predictor_learns_a_pattern_but_not_a_coin)
{
    g_autoptr(GRand) coin = g_rand_new_with_seed(1);

    for (unsigned random = 0; random < 2; random++) {
        start("skylake", 0x01C4, 0x01C5);
        for (unsigned i = 0; i < 10000; i++) {
            enter(0x1000, 1, INSN_CONDITIONAL);
            enter((random ? g_rand_boolean(coin) : i % 3 == 0) ? 0x1100 : 0x1002, 1, INSN_JUMP);
        }
        assert_int_equal(rdmsr(0xC1), 10000);
        assert_in_range(rdmsr(0xC2), random ? 4700 : 1, random ? 5300 : 20);
    }
}

TEST(returns_follow_their_calls_and_indirect_jumps_their_last_target)
{
    start("skylake", 0xC4, 0xC5);
    for (unsigned i = 0; i < 5; i++) {
        enter(0x1000, 1, INSN_CALL);
        enter(0x2000, 1, INSN_RETURN);
        enter(0x1002, 1, INSN_INDIRECT_JUMP);
    }
    enter(0x1000, 1, INSN_PLAIN);
    expect(15, 1);
}
