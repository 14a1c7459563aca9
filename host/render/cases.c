/* A result as test cases, for CI: in TAP and in JUnit XML. */
#include <string.h>

#include "host/base/text.h"
#include "host/render/render.h"
#include "host/render/value.h"
#include "host/result/notices.h"

enum verdict {
    PASSED,
    SKIPPED,
    FAILED
};

struct test_case {
    const char *group, *name;
    enum verdict verdict;
    char *message; /* may be empty */
};

static void free_case(void *test_case)
{
    g_free(((struct test_case *)test_case)->message);
}

static const struct test_case *case_at(const GArray *cases, size_t index)
{
    return &g_array_index(cases, struct test_case, index);
}

/* Takes the message. */
static void add_case(GArray *cases, const char *group, const char *name, enum verdict verdict,
                     char *message)
{
    g_array_append_vals(cases, &(struct test_case){ group, name, verdict, message }, 1);
}

static enum verdict verdict_of(const struct job_check *check)
{
    if (text_is(check->status, CHECK_PASS) || text_is(check->status, CHECK_ERRATUM))
        return PASSED;
    if (text_is(check->status, CHECK_ABSENT) || text_is(check->status, CHECK_SKIPPED))
        return SKIPPED;
    return FAILED;
}

static char *describe_check(const struct job_check *check)
{
    GString *message = g_string_new(NULL);

    if (*check->expected)
        value_append(message, "; ", "expected %s", check->expected);
    if (*check->observed)
        value_append(message, "; ", "observed %s", check->observed);
    if (*check->diagnosis)
        value_append(message, "; ", "%s", check->diagnosis);
    if (!text_is(check->status, CHECK_PASS) && !text_is(check->status, CHECK_FAIL)) {
        g_string_prepend(message, message->len ? ": " : "");
        g_string_prepend(message, check->status);
    }
    return g_string_free(message, FALSE);
}

static void add_job(GArray *cases, const struct job_result *job)
{
    g_autofree char *place = value_job_name(job);
    const char *name = g_intern_string(place);
    bool has_failure = false;

    FOR_EACH (check, job->checks) {
        add_case(cases, name, check->name, verdict_of(check), describe_check(check));
        has_failure |= verdict_of(check) == FAILED;
    }
    /* A failed check explains an exit status, but not a job that never got to its exit. */
    if (!job_succeeded(job) && !(has_failure && job_exited(job)))
        add_case(cases, name, "runs to its end", FAILED, value_outcome(job));
    else if (job->checks.len == 0)
        add_case(cases, name, "runs to its end", PASSED, g_strdup(""));
}

static GArray *list_cases(const struct result *result)
{
    GArray *cases = g_array_new(FALSE, FALSE, sizeof(struct test_case));

    g_array_set_clear_func(cases, free_case);
    FOR_EACH (job, result->jobs)
        add_job(cases, job);
    if (!result->complete || cases->len == 0) {
        GString *problems = g_string_new(cases->len ? NULL : "no job ran");

        FOR_EACH (notice, result->notices)
            if (notice_kind(notice) == NOTICE_PROBLEM)
                value_append(problems, "; ", "%s", notice->text);
        add_case(cases, "ringside", "the result is complete", FAILED,
                 g_string_free(problems, FALSE));
    }
    return cases;
}

static size_t count_verdicts(const GArray *cases, enum verdict verdict)
{
    size_t count = 0;

    for (size_t i = 0; i < cases->len; i++)
        count += case_at(cases, i)->verdict == verdict;
    return count;
}

size_t render_failure_count(const struct result *result)
{
    g_autoptr(GArray) cases = list_cases(result);

    return count_verdicts(cases, FAILED);
}

/* A bare # in a description would begin a directive, and could turn a failure into a skip. */
static void write_tap_text(const char *before, const char *text, FILE *out)
{
    g_autofree char *printable = text_printable(text);

    fputs(before, out);
    for (const char *at = printable; *at; at++)
        fprintf(out, "%s%c", strchr("#\\", *at) ? "\\" : "", *at);
}

void render_tap(const struct result *result, FILE *out)
{
    g_autoptr(GArray) cases = list_cases(result);

    fprintf(out, "TAP version 13\n1..%u\n", cases->len);
    for (size_t i = 0; i < cases->len; i++) {
        const struct test_case *test = case_at(cases, i);

        fprintf(out, "%s %zu", test->verdict == FAILED ? "not ok" : "ok", i + 1);
        write_tap_text(" - ", test->group, out);
        write_tap_text(": ", test->name, out);
        if (*test->message)
            write_tap_text(test->verdict == SKIPPED ? " # SKIP " : "\n# ", test->message, out);
        putc('\n', out);
    }
}

static void write_junit_case(const struct test_case *test, FILE *out)
{
    static const char *const frames[][2] = {
        [PASSED] = { "<system-out>", "</system-out>" },
        [SKIPPED] = { "<skipped message=\"", "\"/>" },
        [FAILED] = { "<failure message=\"", "\"/>" },
    };

    fputs("    <testcase classname=\"", out);
    sheet_write_markup(test->group, out);
    fputs("\" name=\"", out);
    sheet_write_markup(test->name, out);
    fprintf(out, "\">%s", frames[test->verdict][0]);
    sheet_write_markup(test->message, out);
    fprintf(out, "%s</testcase>\n", frames[test->verdict][1]);
}

void render_junit(const struct result *result, FILE *out)
{
    g_autoptr(GArray) cases = list_cases(result);

    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "  <testsuite name=\"ringside\" tests=\"%u\" failures=\"%zu\" errors=\"0\" "
            "skipped=\"%zu\">\n",
            cases->len, count_verdicts(cases, FAILED), count_verdicts(cases, SKIPPED));
    for (size_t i = 0; i < cases->len; i++)
        write_junit_case(case_at(cases, i), out);
    fputs("  </testsuite>\n</testsuites>\n", out);
}
