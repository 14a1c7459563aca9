/* nanoBench's arithmetic. */
#include "abi/snippet.h"
#include "tests/unit/test.h"

static int64_t aggregate(size_t count, enum snippet_aggregate how)
{
    return snippet_aggregate((int64_t[]){ 70, 1000, 10, 40, 0, 30, 900, 20, 60, 50 }, count, how);
}

TEST(avg_drops_a_fifth_at_each_end)
{
    assert_int_equal(aggregate(10, SNIPPET_AVG), (20 + 30 + 40 + 50 + 60 + 70) / 6);
    assert_int_equal(aggregate(5, SNIPPET_AVG), (10 + 40 + 70) / 3);
    assert_int_equal(aggregate(4, SNIPPET_AVG), (70 + 1000 + 10 + 40) / 4);
}

TEST(the_median_of_an_even_count_is_the_upper_one)
{
    assert_int_equal(aggregate(10, SNIPPET_MEDIAN), 50);
    assert_int_equal(aggregate(10, SNIPPET_MIN), 0);
    assert_int_equal(aggregate(10, SNIPPET_MAX), 1000);
}

TEST(each_series_is_aggregated_before_they_are_subtracted)
{
    const struct snippet_request request = { .aggregate = SNIPPET_MIN, .measurement_count = 3 };
    struct snippet_difference difference =
        snippet_subtract(&request, (int64_t[]){ 300, 100, 200 }, (int64_t[]){ 600, 900, 700 });

    assert_int_equal(difference.value, 600 - 100);
    assert_int_equal(difference.low, 600 - 300);
    assert_int_equal(difference.high, 900 - 100);
    assert_int_equal(difference.least, 600 - 300);
    assert_int_equal(difference.most, 900 - 100);
}

TEST(half_the_divisor_is_added_before_a_truncating_division)
{
    assert_string_equal(snippet_format(299500, 1000, false).text, "3.00");
    assert_string_equal(snippet_format(299499, 1000, false).text, "2.99");
    assert_string_equal(snippet_format(-5500, 1000, false).text, "-0.05");
    assert_string_equal(snippet_format(-400, 1000, false).text, "0.00");
    assert_string_equal(snippet_format(-700, 1, true).text, "-7");
}

TEST(a_mark_is_found_at_any_offset_but_only_whole)
{
    const uint8_t code[] = { 0x90, 0x04, 0x3f, 0x81, 0xc2, 0xb1, 0x13, 0xb5, 0xf0 };

    assert_int_equal(snippet_find_mark(code, sizeof(code), 0), 1);
    assert_int_equal(snippet_find_mark(code, sizeof(code), 2), sizeof(code));
    assert_int_equal(snippet_find_mark(code, sizeof(code) - 1, 0), sizeof(code) - 1);
}

/* Five timed readings of each series, in cycles, of 1,000 copies. */
static bool is_unsteady(enum snippet_aggregate aggregate, int64_t *base, int64_t *main)
{
    struct snippet_request request = {
        .unroll_count = 1000,
        .measurement_count = 5,
        .aggregate = aggregate,
    };

    for (size_t i = 0; i < request.measurement_count; i++) {
        base[i] *= SNIPPET_SCALE;
        main[i] *= SNIPPET_SCALE;
    }
    return snippet_is_unsteady(&request, snippet_subtract(&request, base, main).value, base, main);
}

TEST(a_timed_value_stands_only_if_most_readings_agree)
{
    /* One interrupted reading harms neither the least nor the trimmed mean. */
    assert_false(is_unsteady(SNIPPET_MIN, (int64_t[]){ 3000, 3010, 90000, 2990, 3000 },
                             (int64_t[]){ 6000, 6020, 6000, 5990, 70000 }));
    assert_false(is_unsteady(SNIPPET_AVG, (int64_t[]){ 3000, 3010, 90000, 2990, 3000 },
                             (int64_t[]){ 6000, 6020, 6000, 5990, 70000 }));

    /* An interrupted chain of adds shrinks a reading of both series, and the least is then 0.00. */
    assert_true(is_unsteady(SNIPPET_MIN, (int64_t[]){ 3000, 3010, 2, 2990, 3000 },
                            (int64_t[]){ 6000, 6020, 4, 5990, 6000 }));

    /* Every reading of the longer series was interrupted. */
    assert_true(is_unsteady(SNIPPET_MIN, (int64_t[]){ 3000, 9000, 3000, 12000, 3000 },
                            (int64_t[]){ 12000, 18000, 15000, 24000, 12500 }));

    /* Code that takes no time at all is not in doubt. */
    assert_false(is_unsteady(SNIPPET_AVG, (int64_t[]){ 60, 70, 50, 60, 80 },
                             (int64_t[]){ 70, 50, 60, 80, 60 }));
}
