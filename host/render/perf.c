/* The fields of `perf stat -x`: value, unit, event, [spread,] time, share of time, metric, unit. */
#include <math.h>
#include <string.h>

#include "host/base/text.h"
#include "host/render/render.h"
#include "host/render/value.h"
#include "host/result/field.h"
#include "host/result/metrics.h"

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
static void write_metric(const json_t *job, const char *event, const GArray *metrics,
                         const char *separator, FILE *out)
{
    static const char *const units[] = {
        [METRIC_IPC] = "insn per cycle",
        [METRIC_MISS_RATE] = "percent missed",
        [METRIC_MPKI] = "per 1000 insn",
    };
    const json_t *count = field_member(job, "counts", event);
    g_autoptr(GString) unit = g_string_new(NULL);
    const char *source = field_text(count, "source");
    bool disturbed = field_flag(count, "disturbed");

    for (size_t i = 0; i < metrics->len && !unit->len; i++) {
        const struct metric *metric = &g_array_index(metrics, struct metric, i);
        double value = field_number(field_member(job, "metrics", metric->name), "value");

        if (strcmp(metric->numerator, event) == 0 && !isnan(value)) {
            fprintf(out, "%.2f", value);
            g_string_append(unit, units[metric->kind]);
            source = metric->source;
            disturbed = metric->disturbed;
        }
    }
    if (field_has_value(count) && source_is_estimate(source))
        value_append(unit, " ", "(%s)", source);
    if (disturbed)
        value_append(unit, " ", "(disturbed)");
    fprintf(out, "%s%s\n", separator, unit->str);
}

static void write_counts(const struct result *result, const json_t *job, const char *separator,
                         FILE *out)
{
    g_autoptr(GArray) metrics = metrics_find(result, job);
    double time_ns = fmax(field_number(job, "time_ns"), 0);

    FOR_EACH_MEMBER (event, count, job, "counts") {
        g_autofree char *name = text_printable(event);
        double spread = field_number(count, "spread");
        bool is_time = field_is(count, "unit", "ns");

        if (field_has_value(count) && is_time)
            fprintf(out, "%.2f", field_number(count, "value") / NS_PER_MS);
        else if (field_has_value(count))
            fputs(number_plain(json_object_get(count, "value")).text, out);
        else
            fputs(field_is(job, "outcome", "exited") ? "<not supported>" : "<not counted>", out);
        fprintf(out, "%s%s%s%s%s", separator,
                is_time                        ? "msec"
                : field_is(count, "unit", "J") ? "Joules"
                                               : "",
                separator, name, separator);
        if (field_integer(job, "repeats") > 1) {
            if (!isnan(spread))
                fprintf(out, "%.2f%%", 100 * spread);
            fputs(separator, out);
        }
        /* Nothing is multiplexed, so every event runs all of the time. */
        fprintf(out, "%.0f%s100.00%s", field_has_value(count) ? time_ns : 0, separator, separator);
        write_metric(job, event, metrics, separator, out);
    }
}

/* As in perf, a metric that has no line to stand on gets one whose other fields are empty. */
static void write_requested(const json_t *job, const char *separator, FILE *out)
{
    FOR_EACH_MEMBER (key, metric, job, "metrics") {
        g_autofree char *name = text_printable(key);
        const char *source = field_text(metric, "source");

        if (!field_flag(metric, "requested"))
            continue;
        if (!field_has_value(metric)) {
            write_comment(key, field_text(metric, "reason"), out);
            continue;
        }
        for (int i = field_integer(job, "repeats") > 1 ? 0 : 1; i <= FIELDS_BEFORE_METRIC; i++)
            fputs(separator, out);
        fprintf(out, "%.2f%s%s", field_number(metric, "value"), separator, name);
        if (source_is_estimate(source))
            fprintf(out, " (%s)", source);
        fputs(field_flag(metric, "disturbed") ? " (disturbed)\n" : "\n", out);
    }
}

void render_perf_fields(const struct result *result, const char *separator, FILE *out)
{
    if (!result_is_complete(result))
        write_comment("ringside", "this result is incomplete", out);
    FOR_EACH_ITEM (warning, result->document, "warnings")
        write_comment("warning", json_string_value(warning), out);
    FOR_EACH_ITEM (job, result->document, "jobs") {
        g_autofree char *outcome = value_outcome(job);

        if (json_array_size(result_jobs(result)) > 1 || !field_is(job, "outcome", "exited"))
            write_comment(field_text(job, "name"), outcome, out);
        write_counts(result, job, separator, out);
        write_requested(job, separator, out);
    }
    FOR_EACH_ITEM (job, result->document, "jobs") {
        FOR_EACH_ITEM (warning, job, "warnings")
            write_comment("warning", json_string_value(warning), out);
        FOR_EACH_ITEM (call, job, "unsupported_syscalls")
            write_comment("unsupported system call", field_text(call, "name"), out);
    }
}
