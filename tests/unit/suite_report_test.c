/* The reports of harnesses that time themselves, as they print them. */
#include "host/suite/reports.h"
#include "tests/unit/test.h"

/* Each row as "name=nanoseconds;". */
static void expect_rows(const char *output, const char *expected)
{
    g_autoptr(GArray) rows = reports_read(output, strlen(output));
    g_autoptr(GString) found = g_string_new(NULL);

    for (size_t i = 0; i < rows->len; i++) {
        const struct reported *row = &g_array_index(rows, struct reported, i);

        g_string_append_printf(found, "%s=%.10g;", row->name, row->iteration_ns);
    }
    assert_string_equal(found->str, expected);
}

TEST(google_table_gives_times_in_any_unit_and_one_row_for_aggregates)
{
    expect_rows(
        "early      5 ns      5 ns      9\n"
        "Benchmark            Time             CPU   Iterations UserCounters...\r\n"
        "\033[0;32mmap<int, int>/8 \033[m\033[0;33m  4007 ns  4000 ns \033[m  1690 a=1/s\r\n"
        "slow                1.25 ms         1.25 ms           11 a label\n"
        "broken     ERROR OCCURRED: 'no'\n"
        "again_mean           328 ns          327 ns            3\n"
        "again_median         329 ns          328 ns            3\n"
        "again_stddev        8.44 ns         8.23 ns            3\n"
        "again_cv            2.58 %          2.52 %             3\n"
        "slow_BigO           4.00 N          4.00 N\n"
        "running_mean          12 ns           12 ns       100000\n",
        "map<int, int>/8=4007;slow=1250000;again=328;running_mean=12;");
}

TEST(google_json_gives_its_iterations)
{
    expect_rows("{\n  \"benchmarks\": [\n"
                "  {\"name\": \"a\", \"run_type\": \"iteration\", \"real_time\": 1.5e+00,\n"
                "   \"time_unit\": \"us\"},\n"
                "  {\"name\": \"a_mean\", \"run_type\": \"aggregate\", \"real_time\": 2,\n"
                "   \"time_unit\": \"us\"}]\n}\n",
                "a=1500;");
}

TEST(go_figures_may_follow_a_benchmarks_own_output)
{
    expect_rows("BenchmarkSum\nBenchmarkSum/1000-2  \t   31953\t       346.8 ns/op\t  0 B/op\n"
                "BenchmarkLoud \thello\nhello\n     100\t      1069 ns/op\nPASS\n",
                "BenchmarkSum/1000-2=346.8;BenchmarkLoud=1069;");
}

TEST(rust_figures_have_commas_and_names_may_have_blanks)
{
    expect_rows("test a::spin    ... bench:   1,151.12 ns/iter (+/- 1,151.58)\n"
                "test plain ... ignored\n"
                "test fib 20 ... bench:   1234567 ns/iter (+/- 8) = 12 MB/s\n",
                "a::spin=1151.12;fib 20=1234567;");
}

TEST(pytest_table_gives_the_median_with_or_without_ratios)
{
    expect_rows("Name (time in us)        Min            Median      Outliers  OPS (Kops/s)\n"
                "----------------------------------------------------------------------\n"
                "test_a[x (y)]   125.7750 (1.0)    1,128.9010 (>1000.0)    9;7  7.5 (1.0)\n"
                "\n"
                "Name (time in ms)     Min   Median\n"
                "test_b             2.0000   3.0000\n"
                "Legend:\n"
                "3 passed in 1 2\n",
                "test_a[x (y)]=1128901;test_b=3000000;");
}
