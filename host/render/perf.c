/* The fields of `perf stat -x`: value, unit, event, [spread,] time, share of time, metric, unit. */
#include <math.h>
#include <string.h>

#include "host/base/text.h"
#include "host/render/render.h"
#include "host/render/value.h"
#include "host/result/metrics.h"
#include "host/result/notices.h"

#define FIELDS_BEFORE_METRIC 5 /* and with repeats, the spread */

#define NS_PER_MS 1e6

/* perf marks its own remarks this way, so scripts skip them. */
static void write_comment(const char *subject, const char *text, FILE *out)
{
    g_autofree char *line = g_strconcat(subject, ": ", text, NULL);
    g_autofree char *printable = text_printable(line);

    fprintf(out, "# %s\n", printable);
}

/* The last two fields. The unit also says what perf has no field for: how far to trust the line. */
static void write_metric(const struct job_result *job, const struct count *count,
                         const GArray *ratios, const char *separator, FILE *out)
{
    static const char *const units[] = {
        [RATIO_IPC] = "insn per cycle",
        [RATIO_MISS_RATE] = "percent missed",
        [RATIO_MPKI] = "per 1000 insn",
    };
    g_autoptr(GString) unit = g_string_new(NULL);
    const char *source = count->source;
    bool disturbed = count->disturbed;

    for (size_t i = 0; i < ratios->len && !unit->len; i++) {
        const struct ratio *ratio = &g_array_index(ratios, struct ratio, i);
        double value = count_value(map_find(&job->metrics, ratio->name));

        if (text_is(ratio->numerator, count->name) && !isnan(value)) {
            fprintf(out, "%.2f", value);
            g_string_append(unit, units[ratio->kind]);
            source = ratio->source;
            disturbed = ratio->disturbed;
        }
    }
    if (count_has_value(count) && source_is_estimate(source))
        value_append(unit, " ", "(%s)", source);
    if (disturbed)
        value_append(unit, " ", "(disturbed)");
    fprintf(out, "%s%s\n", separator, unit->str);
}

static void write_counts(const struct result *result, const struct job_result *job,
                         const char *separator, FILE *out)
{
    g_autoptr(GArray) ratios = ratios_find(result->machine, &job->counts);
    double time_ns = fmax((double)job->time_ns.number, 0);

    FOR_EACH (count, job->counts) {
        g_autofree char *name = text_printable(count->name);
        double spread = (double)count->spread.number;
        bool is_time = text_is(count->unit, "ns");

        if (count_has_value(count) && is_time)
            fprintf(out, "%.2f", count_value(count) / NS_PER_MS);
        else if (count_has_value(count))
            fputs(number_plain(count->value).text, out);
        else
            fputs(job_exited(job) ? "<not supported>" : "<not counted>", out);
        fprintf(out, "%s%s%s%s%s", separator,
                is_time                             ? "msec"
                : text_is(count->unit, UNIT_JOULES) ? "Joules"
                                                    : "",
                separator, name, separator);
        if (job_is_repeated(job)) {
            if (!isnan(spread))
                fprintf(out, "%.2f%%", 100 * spread);
            fputs(separator, out);
        }
        /* Nothing is multiplexed, so every event runs all of the time. */
        fprintf(out, "%.0f%s100.00%s", count_has_value(count) ? time_ns : 0, separator, separator);
        write_metric(job, count, ratios, separator, out);
    }
}

/* As in perf, a metric that has no line to stand on gets one whose other fields are empty. */
static void write_requested(const struct job_result *job, const char *separator, FILE *out)
{
    FOR_EACH (metric, job->metrics) {
        g_autofree char *name = text_printable(metric->name);
        const char *source = metric->source;

        if (!metric->requested)
            continue;
        if (!count_has_value(metric)) {
            write_comment(metric->name, metric->reason, out);
            continue;
        }
        for (int i = job_is_repeated(job) ? 0 : 1; i <= FIELDS_BEFORE_METRIC; i++)
            fputs(separator, out);
        fprintf(out, "%.2f%s%s", count_value(metric), separator, name);
        if (source_is_estimate(source))
            fprintf(out, " (%s)", source);
        fputs(metric->disturbed ? " (disturbed)\n" : "\n", out);
    }
}

static void write_warnings(const struct notice_list *notices, FILE *out)
{
    FOR_EACH (notice, *notices)
        if (notice_is_warning(notice))
            write_comment("warning", notice->text, out);
}

void render_perf_fields(const struct result *result, const char *separator, FILE *out)
{
    if (!result->complete)
        write_comment("ringside", "this result is incomplete", out);
    write_warnings(&result->notices, out);
    FOR_EACH (job, result->jobs) {
        g_autofree char *outcome = value_outcome(job);

        if (result->jobs.len > 1 || !job_exited(job))
            write_comment(job->name, outcome, out);
        write_counts(result, job, separator, out);
        write_requested(job, separator, out);
    }
    FOR_EACH (job, result->jobs) {
        write_warnings(&job->notices, out);
        FOR_EACH (call, job->unsupported_syscalls)
            write_comment("unsupported system call", call->name, out);
    }
}
