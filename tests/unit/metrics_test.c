/* Metrics derived from counts. */
#include "tests/unit/test.h"

#include "host/base/json.h"
#include "host/events/metric_list.h"
#include "tests/unit/results.h"

#define COUNT(event, value) "'" event "': {'source': 'hardware', 'value': " #value "}"

/* The metrics of a job with these counts; NULL if it gets none. */
static json_t *metrics_of(const char *counts)
{
    g_autofree char *quoted = g_strdup_printf(ONE_JOB("'counts': {%s}"), counts);
    struct result *result = parse(quoted);

    result_add_metrics(result);

    json_auto_t *job = SHAPE_TO_JSON(job_result, result->jobs.at[0], FOR_RESULT);

    result_free(result);
    return json_incref(json_object_get(job, "metrics"));
}

static void expect_metric(const char *counts, const char *name, double value)
{
    g_autoptr(json_t) metrics = metrics_of(counts);

    if (field_number(json_object_get(metrics, name), "value") != value)
        fail_msg("%s is not %g for %s", name, value, counts);
}

TEST(ipc_is_found_under_every_usual_spelling)
{
    static const char *const pairs[][2] = {
        { "instructions", "cycles" },
        { "instructions:u", "cpu-cycles:upp" },
        { "INSTRUCTIONS_RETIRED", "UNHALTED_CORE_CYCLES" },
        { "inst_retired.any", "CPU_CLK_UNHALTED.THREAD_P" },
        { "skl::INST_RETIRED:ANY_P:u", "cpu_core/cycles/" },
        { "RETIRED_INSTRUCTIONS", "cpu/cpu-cycles/u" },
        { "Instructions retired", "Core cycles" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_autofree char *counts =
            g_strdup_printf(COUNT("%s", 300) "," COUNT("%s", 200), pairs[i][0], pairs[i][1]);

        expect_metric(counts, "ipc", 1.5);
    }
}

TEST(a_raw_event_is_known_by_its_code_on_its_own_vendor_only)
{
    expect_metric(COUNT("instructions", 8) ", 'r3c': {'source': 'hardware', 'value': 4,"
                                           " 'select': '0x41003c'}",
                  "ipc", 2);
    /* 76H is cycles on AMD, and this machine is Intel's. */
    assert_null(metrics_of(COUNT("instructions", 8) ", 'r76': {'source': 'hardware', 'value': 4,"
                                                    " 'select': '0x410076'}"));
}

TEST(events_that_only_resemble_cycles_give_no_ipc)
{
    assert_null(metrics_of(COUNT("instructions", 8) "," COUNT("ref-cycles", 4)));
    assert_null(metrics_of(COUNT("instructions", 8) "," COUNT("cpu/cycles,cmask=1,inv/", 4)));
    assert_null(metrics_of(COUNT("instructions", 8) "," COUNT("UNHALTED_CORE_CYCLES:c=1", 4)));
    assert_null(metrics_of(COUNT("instructions", 8) "," COUNT("UNHALTED_CORE_CYCLES:e", 4)));
    assert_null(metrics_of(COUNT("instructions", 8) ", 'cycles': {'source': 'hardware', 'value': 4,"
                                                    " 'select': '0x141003c'}"));
}

TEST(miss_rates_are_percentages_and_mpki_is_per_thousand_instructions)
{
    const char *counts = COUNT("instructions", 4000) "," COUNT("branches", 800) "," COUNT(
        "branch-misses", 20) "," COUNT("cache-references", 16) "," COUNT("cache-misses", 2);

    expect_metric(counts, "branch_miss_rate", 2.5);
    expect_metric(counts, "branch_mpki", 5);
    expect_metric(counts, "cache_miss_rate", 12.5);
    expect_metric(counts, "cache_mpki", 0.5);
}

TEST(scopes_are_never_mixed)
{
    assert_null(metrics_of(COUNT("instructions:u", 8) "," COUNT("cycles:k", 4)));
    assert_null(metrics_of(COUNT("instructions", 8) ", 'cycles': {'source': 'hardware', 'value': 4,"
                                                    " 'scope': 'user+kernel'}"));
    expect_metric(COUNT("instructions", 8) "," COUNT("instructions:k", 1) "," COUNT("cycles:k", 4),
                  "ipc:k", 0.25);
}

TEST(no_metric_comes_from_an_absent_negative_or_zero_divisor)
{
    assert_null(metrics_of(COUNT("instructions", 8) "," COUNT("cycles", null)));
    assert_null(metrics_of(COUNT("instructions", 8) "," COUNT("cycles", 0)));
    assert_null(metrics_of(COUNT("instructions", 8) "," COUNT("cycles", -0.01)));
}

TEST(a_metric_is_no_better_than_its_worst_input)
{
    g_autoptr(json_t) metrics =
        metrics_of("'instructions': {'source': 'emulated', 'value': 8},"
                   "'cycles': {'source': 'modelled', 'value': 4, 'disturbed': true}");

    assert_string_equal(field_text(json_object_get(metrics, "ipc"), "source"), "modelled");
    assert_true(field_flag(json_object_get(metrics, "ipc"), "disturbed"));
}

TEST(watts_and_the_frequency_on_hardware_take_their_seconds_from_the_tsc)
{
    /* Two seconds on a part whose TSC runs at 1,512 MHz, and whose MPERF runs at 1,500. */
    struct result *result = parse(
        "{'format': 1, 'complete': true, 'machine': {'kind': 'hardware', 'tsc_hz': 1512000000},"
        " 'jobs': [{'name': 'job', 'outcome': 'exited', 'counts': {"
        " 'tsc': {'value': 3024000000, 'source': 'timed'},"
        " 'msr/mperf/': {'value': 3000000000, 'source': 'hardware'},"
        " 'msr/aperf/': {'value': 6200000000, 'source': 'hardware'},"
        " 'power/energy-pkg/': {'value': 9, 'source': 'hardware'}}}]}");
    struct job_result *job = result->jobs.at[0];
    struct event_names *names = event_names_open(NULL, NULL);
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    g_autoptr(GPtrArray) events = event_list_new();

    g_ptr_array_add(asked, "energy");
    job->wanted = json_pack("{so}", "metrics",
                            metric_list_choose(&(struct metric_request){ asked, none, none, false },
                                               names, events, NULL));
    result_add_metrics(result);
    assert_float_equal(count_value(map_find(&job->metrics, "frequency")), 3.1, 1e-6);
    assert_float_equal(count_value(map_find(&job->metrics, "package_power")), 4.5, 1e-6);
    event_names_close(names);
    result_free(result);
}
