/* Which machines `--machine auto` tries, for hosts that this one is not. */
#include "tests/unit/test.h"

#include "host/commands/candidates.h"

static const struct host_offer with_pmu = { NULL, true }, without_pmu = { NULL, false };
static const struct host_offer without_kvm = { "there is no /dev/kvm", true };

/* The candidates that are worth a boot, for a built-in job, which is not translated unasked. */
static void expect_tried(const char *machine, struct host_offer host, const char *expected)
{
    static const char *const places[] = { "auto", "kvm", "emulated", "tcg", "serial" };
    static const char *const engines[] = { "native", "stepped", "translated" };
    struct options options = { .setup = setup_parse(machine, false, false, NULL) };
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    g_autoptr(GString) tried = g_string_new(NULL);
    struct job job = { .settings = { .flags = JOB_BUILT_IN } };

    g_ptr_array_add(jobs, &job);

    struct measurement measurement = { .jobs = jobs, .delivery.options = &options };
    struct candidates candidates = candidates_list(&measurement, host);

    FOR_EACH (candidate, candidates)
        if (!candidate.obstacle)
            g_string_append_printf(tried, " %s:%s", places[candidate.where.kind],
                                   engines[candidate.engine]);
    assert_string_equal(tried->str, expected);
}

TEST(counters_are_tried_under_kvm_only_if_the_host_has_both)
{
    expect_tried("auto", with_pmu, " kvm:native emulated:native tcg:stepped");
    expect_tried("auto", without_pmu, " emulated:native tcg:stepped");
    expect_tried("auto", without_kvm, " emulated:native tcg:stepped");
}

TEST(a_machine_that_is_named_is_the_only_one)
{
    expect_tried("kvm", without_pmu, " kvm:native");
    expect_tried("kvm", without_kvm, "");
    expect_tried("tcg", with_pmu, " tcg:stepped");
}
