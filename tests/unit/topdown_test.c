/* Top-down metrics, from the events that each CPU has of the --topdown list. */
#include <math.h>

#include "host/base/json.h"
#include "host/result/topdown.h"
#include "tests/unit/events.h"
#include "tests/unit/job_metrics.h"

/* 1,000 cycles of a four-wide core: 40% retiring, 15% wasted, 20% front end and 25% back end. */
static const struct {
    const char *name;
    int value;
} truth[] = {
    { "cycles", 1000 },        { TOPDOWN_SLOTS, 4000 },   { TOPDOWN_RETIRED, 1600 },
    { TOPDOWN_FRONTEND, 800 }, { TOPDOWN_BACKEND, 1000 }, { TOPDOWN_WASTED, 600 },
    { TOPDOWN_RECOVERY, 50 },
};

static json_t *counts_on(struct cpu_identity cpu)
{
    g_autoptr(GPtrArray) list = parse(NULL, event_topdown_list);
    json_t *counts = json_object();

    for (unsigned i = 0; i < list->len; i++) {
        const struct event *event = event_at(list, i);
        /* What is left is the operations issued. Intel's leave out the 200 slots of recovery. */
        int value = cpu.vendor == CPU_VENDOR_AMD ? 2200 : 2000;

        for (size_t row = 0; row < ARRAY_LEN(truth); row++)
            if (strcmp(truth[row].name, event->name) == 0)
                value = truth[row].value;
        json_object_set_new(counts, event->name,
                            select_of(encoding_on(event, cpu)) == ABSENT
                                ? json_pack("{s:n}", "value")
                                : json_pack("{s:i, s:s}", "value", value, "source", "hardware"));
    }
    return counts;
}

static json_t *metrics_of(json_t *counts, bool sibling)
{
    return job_metrics(NULL, json_pack("{s:o, s:b}", "counts", counts, "sibling", sibling));
}

static double share(const json_t *metrics, const char *name)
{
    return field_number(json_object_get(metrics, name), "value");
}

TEST(every_formula_finds_the_same_shares)
{
    const struct cpu_identity cpus[] = {
        ON_IVY_BRIDGE, ON_SKYLAKE, ON_ICE_LAKE, ON_ALDER_P, ON_ALDER_E, ON_ZEN_4,
    };

    for (size_t i = 0; i < ARRAY_LEN(cpus); i++) {
        json_auto_t *metrics = metrics_of(counts_on(cpus[i]), false);

        assert_int_equal(llround(share(metrics, "topdown_retiring") * 100), 4000);
        assert_int_equal(llround(share(metrics, "topdown_bad_speculation") * 100), 1500);
        assert_int_equal(llround(share(metrics, "topdown_frontend_bound") * 100), 2000);
        assert_int_equal(llround(share(metrics, "topdown_backend_bound") * 100), 2500);
        assert_true(field_is(json_object_get(metrics, "topdown_retiring"), "source", "hardware"));
    }
}

TEST(a_missing_input_leaves_no_shares_rather_than_another_formulas)
{
    const struct cpu_identity cpus[] = { ON_SKYLAKE, ON_ICE_LAKE, ON_ALDER_E, ON_ZEN_4, ON_ZEN_2 };
    const char *const missing[] = {
        TOPDOWN_RECOVERY, TOPDOWN_SLOTS, TOPDOWN_WASTED, TOPDOWN_ISSUED, TOPDOWN_ISSUED,
    };

    for (size_t i = 0; i < ARRAY_LEN(cpus); i++) {
        json_t *counts = counts_on(cpus[i]);

        json_object_del(counts, missing[i]);

        json_auto_t *metrics = metrics_of(counts, false);

        assert_null(json_object_get(metrics, "topdown_retiring"));
    }
}

TEST(inputs_that_disagree_or_a_busy_sibling_on_skylake_leave_no_shares)
{
    json_t *counts = counts_on(ON_ICE_LAKE);

    json_object_set_new(json_object_get(counts, TOPDOWN_SLOTS), "value", json_integer(3000));

    json_auto_t *disagreeing = metrics_of(counts, false);
    json_auto_t *shared = metrics_of(counts_on(ON_SKYLAKE), true);

    assert_null(json_object_get(disagreeing, "topdown_retiring"));
    assert_null(json_object_get(shared, "topdown_retiring"));
}
