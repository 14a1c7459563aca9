/* The scheduler: worked cases, and seeded random ones against brute force. */
#include <glib.h>

#include "lib/pmu/schedule.h"
#include "tests/unit/test.h"

#define FIXED(n) BIT(COUNTER_FIXED_BASE + (n))
#define FOUR     BITS(3, 0)
#define RSP_0    0x1a6
#define RSP_1    0x1a7

#define SMALL_MAX 7

static struct schedule_slot slots[EVENTS_MAX];

static uint64_t footprint(const struct schedule_need *need, const struct schedule_slot *slot)
{
    return (need->pair ? UINT64_C(3) : UINT64_C(1)) << slot->counter;
}

/* The rules, stated for two placed events. */
static bool clash(const struct schedule_need *a, const struct schedule_slot *at,
                  const struct schedule_need *b, const struct schedule_slot *bt)
{
    if (!a->every_pass && !b->every_pass && at->pass != bt->pass)
        return a->group && a->group == b->group;
    return (footprint(a, at) & footprint(b, bt)) ||
           (a->alone && bt->counter < COUNTER_FIXED_BASE) ||
           (b->alone && at->counter < COUNTER_FIXED_BASE) ||
           (a->extra_msr[at->variant] && a->extra_msr[at->variant] == b->extra_msr[bt->variant] &&
            a->extra_value != b->extra_value);
}

/* Builds into `slots`, checks every rule, and returns the passes. */
static unsigned build(const struct schedule_need *needs, size_t count)
{
    g_autofree void *scratch = g_malloc(schedule_scratch_bytes(count));
    unsigned passes = schedule_build(needs, count, slots, scratch);

    for (size_t a = 0; a < count; a++) {
        if (slots[a].verdict != SCHEDULE_PLACED)
            continue;
        assert_true(needs[a].allowed & BIT(slots[a].counter));
        assert_true(slots[a].variant < MAX(needs[a].variant_count, 1));
        assert_true(needs[a].every_pass ? slots[a].pass == SCHEDULE_EVERY_PASS
                                        : slots[a].pass < passes);
        for (size_t b = 0; b < a; b++)
            if (slots[b].verdict == SCHEDULE_PLACED &&
                clash(&needs[a], &slots[a], &needs[b], &slots[b]))
                fail_msg("events %zu and %zu clash", b, a);
    }
    return passes;
}

static size_t left_out(size_t count)
{
    size_t missing = 0;

    for (size_t i = 0; i < count; i++)
        missing += slots[i].verdict != SCHEDULE_PLACED;
    return missing;
}

static bool can_place(const struct schedule_need *needs, size_t count, struct schedule_slot *trial,
                      size_t next, unsigned opened, unsigned passes)
{
    if (next == count)
        return true;
    for (unsigned pass = 0; pass < (needs[next].every_pass ? 1 : MIN(opened + 1, passes)); pass++) {
        for (uint64_t open = needs[next].allowed; open; open &= open - 1) {
            for (unsigned variant = 0; variant < MAX(needs[next].variant_count, 1U); variant++) {
                bool fine = true;

                trial[next] = (struct schedule_slot){ pass, __builtin_ctzll(open), variant, 0 };
                for (size_t i = 0; i < next && fine; i++)
                    fine = !clash(&needs[i], &trial[i], &needs[next], &trial[next]);
                if (fine && can_place(needs, count, trial, next + 1, MAX(opened, pass + 1), passes))
                    return true;
            }
        }
    }
    return false;
}

/* The fewest passes that hold every event, or 0 if no number does. */
static unsigned brute_force(const struct schedule_need *needs, size_t count)
{
    struct schedule_slot trial[SMALL_MAX];

    for (unsigned passes = 1; passes <= count; passes++)
        if (can_place(needs, count, trial, 0, 0, passes))
            return passes;
    return 0;
}

static bool one_in(GRand *random, int chances)
{
    return g_rand_int_range(random, 0, chances) == 0;
}

static struct schedule_need random_need(GRand *random, int groups)
{
    struct schedule_need need = {
        .allowed = one_in(random, 3) ? FOUR : (uint64_t)g_rand_int_range(random, 1, FOUR + 1),
        .group = one_in(random, 4) ? g_rand_int_range(random, 1, groups + 1) : 0,
        .variant_count = 1,
        .alone = one_in(random, 16),
        .pair = one_in(random, 8),
    };

    if (need.pair)
        need.allowed = one_in(random, 3) ? BIT(2) : BIT(0) | BIT(2);
    else if (one_in(random, 4))
        need.allowed = (one_in(random, 3) ? 0 : need.allowed) | FIXED(one_in(random, 2));
    if (one_in(random, 4)) {
        need.variant_count = g_rand_int_range(random, 1, 3);
        need.extra_msr[0] = need.variant_count == 1 && one_in(random, 2) ? RSP_1 : RSP_0;
        need.extra_msr[1] = need.variant_count == 2 ? RSP_1 : 0;
        need.extra_value = g_rand_int_range(random, 1, 4);
    }
    return need;
}

TEST(free_events_take_a_fixed_counter_or_else_counters_in_the_order_given)
{
    const struct schedule_need needs[] = {
        { .allowed = FOUR }, { .allowed = FOUR | FIXED(1) },
        { .allowed = FOUR }, { .allowed = FOUR },
        { .allowed = FOUR }, { .allowed = FOUR },
    };
    const unsigned counters[] = { 0, COUNTER_FIXED_BASE + 1, 1, 2, 3, 0 };

    assert_int_equal(build(needs, ARRAY_LEN(needs)), 2);
    for (size_t i = 0; i < ARRAY_LEN(needs); i++) {
        assert_int_equal(slots[i].counter, counters[i]);
        assert_int_equal(slots[i].pass, i == 5);
    }
}

TEST(an_every_pass_event_given_last_leaves_the_low_counters_to_the_others)
{
    const struct schedule_need needs[] = {
        { .allowed = FOUR },
        { .allowed = FOUR },
        { .allowed = FOUR },
        { .allowed = FOUR },
        { .allowed = FOUR, .every_pass = true },
    };

    assert_int_equal(build(needs, ARRAY_LEN(needs)), 2);
    assert_int_equal(slots[0].counter, 0);
    assert_int_equal(slots[4].counter, 3);
}

TEST(what_cannot_be_placed_gets_its_reason_and_the_rest_is_counted)
{
    const struct schedule_need needs[] = {
        { .allowed = BIT(0), .every_pass = true },
        { .allowed = BIT(0) },
        { .allowed = 0, .group = 1 },
        { .allowed = FOUR, .group = 1 },
        { .allowed = BIT(1), .group = 2 },
        { .allowed = BIT(1), .group = 2 },
        { .allowed = FOUR, .alone = true },
    };
    const enum schedule_verdict verdicts[] = {
        SCHEDULE_PLACED,          SCHEDULE_NO_COUNTER,      SCHEDULE_NO_COUNTER, SCHEDULE_PLACED,
        SCHEDULE_GROUP_TOO_LARGE, SCHEDULE_GROUP_TOO_LARGE, SCHEDULE_NO_COUNTER,
    };

    assert_int_equal(build(needs, ARRAY_LEN(needs)), 1);
    for (size_t i = 0; i < ARRAY_LEN(needs); i++)
        assert_int_equal(slots[i].verdict, verdicts[i]);
    assert_int_equal(build(&needs[2], 1), 0);
    assert_int_equal(build(needs, 0), 0);
}

/*
 * The scheduler places everything exactly when brute force can, and in one pass exactly when brute
 * force can. Returns how many more passes it took.
 */
static unsigned extra_passes(unsigned passes, unsigned fewest)
{
    if (fewest <= 1)
        assert_int_equal(passes, fewest);
    assert_true(passes >= fewest);
    return passes - fewest;
}

TEST(an_every_pass_event_leaves_others_the_only_counter_that_they_can_use)
{
    const struct schedule_need needs[] = {
        { .allowed = FOUR, .every_pass = true },
        { .allowed = BIT(3) },
        { .allowed = BIT(3) },
    };

    assert_int_equal(build(needs, ARRAY_LEN(needs)), 2);
    assert_int_equal(left_out(ARRAY_LEN(needs)), 0);
}

TEST(a_group_that_is_too_large_is_not_split_by_moving_an_every_pass_event)
{
    const struct schedule_need needs[] = {
        { .allowed = FOUR | FIXED(0), .every_pass = true },
        { .allowed = FOUR, .group = 1, .alone = true },
        { .allowed = FOUR, .group = 1 },
    };

    assert_int_equal(build(needs, ARRAY_LEN(needs)), 1);
    assert_int_equal(slots[0].counter, COUNTER_FIXED_BASE);
    assert_int_equal(slots[1].verdict, SCHEDULE_GROUP_TOO_LARGE);
    assert_int_equal(slots[2].verdict, SCHEDULE_GROUP_TOO_LARGE);
}

TEST(random_small_lists_lose_no_event_and_seldom_take_more_passes_than_brute_force)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned extra = 0;

    for (unsigned round = 0; round < 10000; round++) {
        struct schedule_need needs[SMALL_MAX];
        size_t count = g_rand_int_range(random, 1, SMALL_MAX + 1);

        for (size_t i = 0; i < count; i++)
            needs[i] = random_need(random, 2);
        for (int pins = g_rand_int_range(random, 0, 3); pins > 0; pins--)
            needs[g_rand_int_range(random, 0, (int)count)].every_pass = true;

        unsigned passes = build(needs, count);

        extra += extra_passes(left_out(count) ? 0 : passes, brute_force(needs, count));
    }
    assert_in_range(extra, 0, 100); /* one list in a hundred */
}

TEST(random_long_lists_keep_every_rule)
{
    static struct schedule_need needs[EVENTS_MAX];
    g_autoptr(GRand) random = g_rand_new_with_seed(2);

    for (size_t count = 16; count <= EVENTS_MAX; count *= 2) {
        for (size_t i = 0; i < count; i++)
            needs[i] = random_need(random, (int)count / 4);
        needs[count / 2] = (struct schedule_need){ .allowed = FOUR | FIXED(2), .every_pass = true };
        assert_true(build(needs, count) > 0);
        for (size_t i = 0; i < count; i++)
            assert_true(slots[i].verdict == SCHEDULE_PLACED || needs[i].group);
    }
}

TEST(the_longest_list_fills_every_counter_of_every_pass)
{
    static struct schedule_need needs[EVENTS_MAX];

    /* Free events first, which in order would strand the 1,024 off-core ones two to a pass. */
    for (size_t i = 0; i < EVENTS_MAX; i++) {
        needs[i] = (struct schedule_need){ .allowed = FOUR };
        if (i >= EVENTS_MAX / 2)
            needs[i] = (struct schedule_need){ FOUR, { RSP_0, RSP_1 }, i, .variant_count = 2 };
    }
    assert_int_equal(build(needs, EVENTS_MAX), EVENTS_MAX / 4);
    assert_int_equal(left_out(EVENTS_MAX), 0);
}

/* Separates, checks that no leak has a victim, and returns the longer schedule; 0 if incomplete. */
static unsigned separate(struct schedule_need *const needs[2], const bool *const leaks[2],
                         const size_t counts[2])
{
    g_autofree void *scratch = g_malloc(schedule_scratch_bytes(MAX(counts[0], counts[1])));
    uint64_t used[2] = { 0 };
    uint64_t leaking[2] = { 0 };
    unsigned longer = 0;
    size_t missing = 0;

    schedule_separate_siblings(needs, leaks, counts, slots, scratch);
    for (unsigned thread = 0; thread < 2; thread++) {
        unsigned passes = build(needs[thread], counts[thread]);

        longer = MAX(longer, passes);
        missing += left_out(counts[thread]);
        for (size_t i = 0; i < counts[thread]; i++) {
            used[thread] |= needs[thread][i].allowed;
            leaking[thread] |= leaks[thread][i] ? needs[thread][i].allowed : 0;
        }
    }
    assert_int_equal((leaking[0] & used[1]) | (leaking[1] & used[0]), 0);
    return missing ? 0 : longer;
}

/* Over all the sets of counters that each thread might leak from. */
static unsigned brute_force_siblings(struct schedule_need *const needs[2],
                                     const bool *const leaks[2], const size_t counts[2])
{
    unsigned best = 0;

    for (unsigned both = 0; both < 256; both++) {
        const uint64_t leaking[2] = { both & FOUR, both >> 4 };
        unsigned passes[2] = { 0 };

        for (unsigned thread = 0; thread < 2 && !(leaking[0] & leaking[1]); thread++) {
            struct schedule_need narrowed[SMALL_MAX];

            for (size_t i = 0; i < counts[thread]; i++) {
                narrowed[i] = needs[thread][i];
                narrowed[i].allowed &= leaks[thread][i] ? leaking[thread] : ~leaking[!thread];
            }
            passes[thread] = brute_force(narrowed, counts[thread]);
        }
        if (passes[0] && passes[1] && (!best || MAX(passes[0], passes[1]) < best))
            best = MAX(passes[0], passes[1]);
    }
    return best;
}

TEST(siblings_have_no_victim_and_as_few_passes_as_brute_force)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);

    for (unsigned round = 0; round < 300; round++) {
        struct schedule_need lists[2][SMALL_MAX];
        bool leaky[2][SMALL_MAX];
        struct schedule_need *const needs[2] = { lists[0], lists[1] };
        const bool *const leaks[2] = { leaky[0], leaky[1] };
        size_t counts[2];

        for (unsigned thread = 0; thread < 2; thread++) {
            counts[thread] = g_rand_int_range(random, 1, 6);
            for (size_t i = 0; i < counts[thread]; i++) {
                leaky[thread][i] = one_in(random, 3);
                lists[thread][i] = (struct schedule_need){
                    .allowed = one_in(random, 4) ? (uint64_t)g_rand_int_range(random, 1, 16) : FOUR,
                };
            }
        }

        unsigned fewest = brute_force_siblings(needs, leaks, counts);

        assert_int_equal(separate(needs, leaks, counts), fewest);
    }
}
