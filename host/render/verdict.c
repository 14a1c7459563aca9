/* The one line that sums up a result of `ringside check`. */
#include "host/render/render.h"
#include "host/render/report.h"

static size_t count_status(const struct result *result, const char *status)
{
    size_t count = 0;

    FOR_EACH (job, result->jobs) {
        FOR_EACH (check, job->checks)
            count += text_is(check->status, status);
    }
    return count;
}

enum pmu_verdict render_verdict(const struct result *result)
{
    return verdict_judge(count_status(result, CHECK_PASS) + count_status(result, CHECK_ERRATUM),
                         count_status(result, CHECK_FAIL), render_failure_count(result));
}

void report_verdict(struct sheet *sheet, const struct result *result)
{
    if (!text_is(result->command, "check"))
        return;

    enum pmu_verdict verdict = render_verdict(result);
    g_autofree char *totals =
        g_strdup_printf("%zu pass, %zu erratum, %zu fail, %zu absent, %zu skipped",
                        count_status(result, CHECK_PASS), count_status(result, CHECK_ERRATUM),
                        count_status(result, CHECK_FAIL), count_status(result, CHECK_ABSENT),
                        count_status(result, CHECK_SKIPPED));

    if (verdict == VERDICT_BROKEN)
        sheet_heading(sheet, "The PMU is broken:", STYLE_BAD, totals);
    else if (verdict == VERDICT_UNFINISHED)
        sheet_heading(sheet, "The checks did not finish:", STYLE_BAD, totals);
    else if (verdict == VERDICT_ABSENT)
        sheet_heading(sheet, "Nothing was proved:", STYLE_WARNING, totals);
    else if (text_is(result->machine->kind, ON_EMULATED))
        sheet_heading(sheet,
                      "The emulated PMU passes, which says nothing of this host's:", STYLE_GOOD,
                      totals);
    else
        sheet_heading(sheet, "The PMU passes:", STYLE_GOOD, totals);
}
