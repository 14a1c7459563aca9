/* Formulas, metric files, and the way from a request for metrics to their values. */
#include <math.h>

#include "host/base/json.h"
#include "host/events/metric_file.h"
#include "host/events/metric_list.h"
#include "host/result/formula.h"
#include "tests/unit/events.h"
#include "tests/unit/job_metrics.h"

/* A name is worth its length, but `gone` is absent. */
static double length_of(const char *name, void *context)
{
    (void)context;
    return strcmp(name, "gone") == 0 ? NAN : (double)strlen(name);
}

static double value_of(const char *text)
{
    g_autoptr(Formula) formula = formula_parse(text, NULL, NULL);

    assert_non_null(formula);
    return formula_evaluate(formula, length_of, NULL);
}

TEST(operators_bind_as_in_arithmetic)
{
    assert_true(value_of("2 + 3 * 4 - 10 / 5 / 2") == 13);
    assert_true(value_of("10 - 3 - 2") == 5);
    assert_true(value_of("-(1 + 2) * -2e1 + .5") == 60.5);
    assert_true(value_of("min(3, MAX(1, 2)) + minor") == 7);
    assert_true(value_of("1 if 2 > = 3 | 0 else 2 if 1 < 2 & 2 == 2 else 3") == 2);
}

TEST(event_names_need_no_quotes)
{
    assert_true(value_of("branch-misses/branches") == 13.0 / 8);
    assert_true(value_of("cycles-1") == 5);
    assert_true(value_of("power/energy-pkg//msr/tsc/") == 17.0 / 8);
    assert_true(value_of("cpu/event=0xc4,cmask=1/k - {a:c=1}") == 24 - 5);
}

TEST(what_depends_on_an_absent_input_or_divides_by_zero_has_no_value)
{
    assert_true(isnan(value_of("min(gone, 1)")));
    assert_true(isnan(value_of("1 if gone > 0 else 2")));
    assert_true(isnan(value_of("max(1 / 0, 2)")));
    assert_true(value_of("gone if 0 else 2") == 2);
}

TEST(a_mistake_is_named_with_its_line)
{
    static const char *const cases[][2] = {
        { "a = (1 + 2", "f:1: the formula of a: ) is missing at its end" },
        { "\n# b\nb = cycles cycles", "f:3: the formula of b: an operator is missing before 'cy" },
        { "c = #clock", "no constant #clock" },
        { "cycles / instructions", "NAME=FORMULA" },
        { "on pentium", "unknown core 'pentium'; choose from all" },
        { "[group]", "defines no metric" },
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) definitions = json_array();

        assert_false(metric_file_parse(definitions, "f", cases[i][0], &error));
        assert_non_null(strstr(error->message, cases[i][1]));
    }
}

struct reading {
    uint64_t select;
    int value;
};

/* The metrics of a CPU on which each code counts as `readings`, which end with a 0, say. */
static json_t *metrics_on(struct cpu_identity cpu, const char *event_db, const char *groups,
                          const struct reading *readings)
{
    struct event_names *names = event_names_open(event_db, NULL);
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    g_autoptr(GPtrArray) events = event_list_new();
    json_t *counts = json_object();

    g_ptr_array_add(asked, (char *)groups);

    json_t *definitions = metric_list_choose(&(struct metric_request){ asked, none, none, false },
                                             names, events, NULL);
    json_t *job = json_pack("{so s{so}}", "counts", counts, "wanted", "metrics", definitions);

    for (unsigned i = 0; i < events->len; i++) {
        struct event_encoding encoding = encoding_on(event_at(events, i), cpu);
        uint64_t select = encoding.general_mask ? encoding.variants[0].select : ABSENT;

        for (const struct reading *reading = readings; reading->select; reading++)
            if (reading->select == select)
                json_object_set_new(
                    counts, event_at(events, i)->name,
                    json_pack("{si ss}", "value", reading->value, "source", "hardware"));
    }
    event_names_close(names);
    return job_metrics(json_pack("{ss si si}", "vendor",
                                 cpu.vendor == CPU_VENDOR_AMD ? "AuthenticAMD" : "GenuineIntel",
                                 "family", cpu.family, "model", cpu.model),
                       job);
}

static void expect_metric(const json_t *metrics, const char *name, double value)
{
    if (!(fabs(field_number(json_object_get(metrics, name), "value") - value) < 1e-9))
        fail_msg("%s is %s", name, json_dumps(json_object_get(metrics, name), 0));
}

/* Each CPU below retires in 40% of its slots, wastes 15%, and waits 20% and 25% for its two ends.
 */
static void expect_level_2(struct cpu_identity cpu, const struct reading *readings)
{
    g_autoptr(json_t) metrics = metrics_on(cpu, NULL, "topdown", readings);

    expect_metric(metrics, "topdown_fetch_latency", 15);
    expect_metric(metrics, "topdown_fetch_bandwidth", 5);
    expect_metric(metrics, "topdown_branch_mispredicts", 12);
    expect_metric(metrics, "topdown_machine_clears", 3);
    expect_metric(metrics, "topdown_memory_bound", 20);
    expect_metric(metrics, "topdown_core_bound", 5);
    expect_metric(metrics, "topdown_heavy_operations", 4);
    expect_metric(metrics, "topdown_light_operations", 36);
}

TEST(level_2_cuts_each_share_in_two)
{
    /* clang-format off */
    expect_level_2(ON_SKYLAKE, (const struct reading[]){
        { 0x003c, 1000 }, { 0x02c2, 1600 }, { 0x019c, 800 }, { 0x010e, 2000 }, { 0x010d, 50 },
        { 0x400019c, 150 }, { 0x00c5, 8 }, { 0x10401c3, 2 }, { 0x04c2, 60 }, { 0x00c0, 1500 },
        { 0x140014a3, 300 }, { 0x40a6, 100 }, { 0x40004a3, 350 }, { 0x02a6, 30 }, { 0x04a6, 50 },
        { 0 } });
    expect_level_2(ON_SAPPHIRE, (const struct reading[]){
        { 0x01a4, 6000 }, { 0x02c2, 2400 }, { 0x019c, 1200 }, { 0x02a4, 1500 }, { 0x600019c, 150 },
        { 0x08a4, 720 }, { 0x10a4, 1200 }, { 0x01c2, 240 }, { 0 } });
    expect_level_2(ON_ZEN_4, (const struct reading[]){
        { 0x00c1, 2400 }, { 0x1000001a0, 1200 }, { 0x100001ea0, 1500 }, { 0x07aa, 3300 },
        { 0x1060001a0, 150 }, { 0x00c3, 8 }, { 0x0096, 2 }, { 0xa2d6, 400 }, { 0x02d6, 500 },
        { 0x1000000c2, 240 }, { 0 } });
    /* clang-format on */
}

TEST(a_metric_with_no_formula_for_the_cpu_is_absent)
{
    const struct reading readings[] = { { 0x03c7, 1 },    { 0x04c7, 10 },    { 0x18c7, 100 },
                                        { 0x60c7, 1000 }, { 0x80c7, 10000 }, { 0 } };
    g_autoptr(json_t) known = metrics_on(ON_SKYLAKE, NULL, "FLOPS", readings);
    g_autoptr(json_t) unknown = metrics_on(ON_NEHALEM, NULL, "flops", readings);

    expect_metric(known, "flops", 168421);
    assert_string_equal(field_text(json_object_get(unknown, "flops"), "reason"),
                        "it has no formula for this CPU");
}

TEST(intels_files_give_each_cpu_its_own_formula)
{
    const struct reading readings[] = { { 0x00c4, 50 }, { 0x20400c4, 20 }, { 0x003c, 200 }, { 0 } };
    g_autoptr(json_t) old = metrics_on(ON_NEHALEM, "tests/event-db", "Flow", readings);
    g_autoptr(json_t) new = metrics_on(ON_ALDER_P, "tests/event-db", "Flow", readings);

    expect_metric(old, "Branchiness", 25);
    assert_null(json_object_get(old, "Far_Traffic"));
    expect_metric(new, "Branchiness", 10);
    assert_non_null(strstr(field_text(json_object_get(new, "Far_Traffic"), "reason"), "UNC_FAR"));
}
