/* Makes the checks that its arguments name, on the CPU that it runs on. */
#include "user/check/check.h"

#define VALUE_BYTES     128
#define DIAGNOSIS_BYTES 512

static const struct check {
    const char *name;
    void (*make)(const struct rig *rig, struct finding *finding);
} checks[] = {
#define CHECK_ENTRY(function, name, ...) { name, check_##function },
    FOR_EACH_CHECK(CHECK_ENTRY)
};

static bool is_named(char **arguments, const char *name)
{
    while (*arguments && !string_equal(*arguments, name))
        arguments++;
    return *arguments;
}

/* No flag announces AMD's legacy counters, so there only the registers can claim a PMU. */
static bool claims_pmu(const struct rig *rig)
{
    return rig->caps.kind == PMU_AMD_LEGACY ? rig->core.present | rig->core.firmware
                                            : rig->caps.counters;
}

static enum status make(const struct check *check, const struct rig *rig, bool brief)
{
    char expected[VALUE_BYTES] = "", observed[VALUE_BYTES] = "", diagnosis[DIAGNOSIS_BYTES] = "";
    struct finding finding = {
        .expected = TEXT_IN(expected),
        .observed = TEXT_IN(observed),
        .diagnosis = TEXT_IN(diagnosis),
    };

    if (!claims_pmu(rig)) {
        finding.status = STATUS_ABSENT;
        format_append(&finding.observed, "no PMU");
    } else if (!rig->countable && check->make != check_counters) {
        finding.status = STATUS_SKIPPED;
        format_append(&finding.observed, "no counter that counts");
    } else {
        check->make(rig, &finding);
        rig_start(0, 0);
    }
    if (!brief || finding.status == STATUS_FAIL)
        finding_print(&finding, check->name);
    finding_note(&finding, check->name);
    return finding.status;
}

static void warn_if_nothing_is_proved(const struct rig *rig)
{
    if (!rig_ask(PASSTHROUGH_ADD_SHARED, SHARED_GOOD, 0) &&
        !rig_ask(PASSTHROUGH_ADD_SHARED, SHARED_FAILED, 0))
        runtime_notice(nothing_proved, claims_pmu(rig) ? "none of the checks could be made here"
                                                       : "this machine or VM has no PMU");
}

int main(int argc, char **argv)
{
    struct rig rig;
    bool failed = false, leaks = is_named(argv, CHECK_LEAKER);

    (void)argc;
    rig_open(&rig);
    if (leaks) {
        leak_from_here(&rig);
        return 0;
    }
    for (const struct check *check = checks; check < checks + ARRAY_LEN(checks); check++) {
        if (!is_named(argv + 1, check->name))
            continue;

        enum status status = make(check, &rig, rig.core.number && is_named(argv, CHECK_BRIEF));
        bool good = status == STATUS_PASS || status == STATUS_ERRATUM;

        failed |= status == STATUS_FAIL;
        rig_ask(PASSTHROUGH_ADD_SHARED,
                good                    ? SHARED_GOOD
                : status == STATUS_FAIL ? SHARED_FAILED
                                        : SHARED_UNTRIED,
                1);
    }
    if (is_named(argv, CHECK_VERDICT))
        warn_if_nothing_is_proved(&rig);
    return failed;
}
