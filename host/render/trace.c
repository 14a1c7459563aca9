/*
 * A result in the Trace Event format, with a process for each job. The viewer's time axis stands
 * for the trigger's count: one nanosecond for each event.
 */
#include <inttypes.h>
#include <math.h>

#include "host/render/render.h"
#include "host/render/series.h"
#include "host/result/write.h"

#define NS_PER_US 1000

struct trace {
    FILE *out;
    size_t event_count;
    size_t pid;
};

static void write_time(struct trace *trace, const char *field, uint64_t position)
{
    fprintf(trace->out, ",\"%s\":%" PRIu64 ".%03" PRIu64, field, position / NS_PER_US,
            position % NS_PER_US);
}

/* Leaves the event open for more fields. */
static void begin_event(struct trace *trace, char phase, const char *name, uint64_t position)
{
    fprintf(trace->out,
            "%s\n{\"ph\":\"%c\",\"pid\":%zu,\"tid\":%zu,\"name\":", trace->event_count++ ? "," : "",
            phase, trace->pid, trace->pid);
    write_json_string(name, trace->out);
    write_time(trace, "ts", position);
}

static void write_name(struct trace *trace, const char *kind, const char *name)
{
    begin_event(trace, 'M', kind, 0);
    fputs(",\"args\":{\"name\":", trace->out);
    write_json_string(name, trace->out);
    fputs("}}", trace->out);
}

static void write_counter(struct trace *trace, const char *name, uint64_t position, double value)
{
    begin_event(trace, 'C', name, position);
    fprintf(trace->out, ",\"args\":{\"value\":%.16g}}", value);
}

static char *track_name(const char *name, const char *source, bool disturbed)
{
    return g_strdup_printf("%s (%s%s)", name, source, disturbed ? ", disturbed" : "");
}

static void write_track(struct trace *trace, const struct samples *samples,
                        const struct series *series)
{
    g_autofree char *name = track_name(series->name, series->source, series->disturbed);
    g_autofree char *absent = g_strconcat(series->name, " is absent", NULL);
    double value = NAN;

    for (size_t row = 0; row < samples->count; row++) {
        bool was_known = !isnan(value);

        value = series_value(series, samples, row, row + 1);
        if (!isnan(value)) {
            write_counter(trace, name, samples_start(samples, row), value);
        } else if (was_known) {
            /* A counter track has no gaps: it would go on showing the value before. */
            begin_event(trace, 'i', absent, samples_start(samples, row));
            fputs(",\"s\":\"p\"}", trace->out);
        }
    }
    if (!isnan(value))
        write_counter(trace, name, samples_start(samples, samples->count), value);
}

/* A slice for each run of samples in one function. The last sample is only where the program ended.
 */
static void write_functions(struct trace *trace, const struct samples *samples)
{
    for (size_t row = 0, end = 0; row + 1 < samples->count; row = end) {
        const char *symbol = samples_row(samples, row)->symbol;

        while (end + 1 < samples->count && samples_row(samples, end)->symbol == symbol)
            end++;
        if (symbol) {
            begin_event(trace, 'X', symbol, samples_start(samples, row));
            write_time(trace, "dur", samples_start(samples, end) - samples_start(samples, row));
            putc('}', trace->out);
        }
    }
}

static void write_totals(struct trace *trace, const struct job_result *job)
{
    FOR_EACH (count, job->counts) {
        g_autofree char *name = track_name(count->name, count->source, count->disturbed);

        if (count_has_value(count))
            write_counter(trace, name, 0, count_value(count));
    }
}

void render_trace(const struct result *result, FILE *out)
{
    struct trace trace = { .out = out };

    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
    FOR_EACH (job, result->jobs) {
        const struct samples *samples = &job->samples;
        g_autoptr(GArray) list = series_list(result, job);
        g_autofree char *axis = g_strdup_printf("function (1 ns = 1 of %s)", job_trigger(job));

        trace.pid = job_index + 1;
        write_name(&trace, "process_name", job->name);
        if (samples->count == 0) {
            write_totals(&trace, job);
            continue;
        }
        write_name(&trace, "thread_name", axis);
        write_functions(&trace, samples);
        for (size_t i = 0; i < list->len; i++)
            write_track(&trace, samples, series_at(list, i));
    }
    fputs("\n]}\n", out);
}
