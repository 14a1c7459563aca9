/* A result of `bench`: the values of each snippet, and then each remark on them once. */
#include <math.h>
#include <string.h>

#include "abi/snippet.h"
#include "host/base/fail.h"
#include "host/base/text.h"
#include "host/render/groups.h"
#include "host/render/render.h"
#include "host/render/report.h"
#include "host/render/value.h"
#include "host/result/notices.h"
#include "host/result/topdown.h"

#define HUNDREDTHS_MAX    1e18
#define NAMES_SHOWN       3
#define ABSENT_FOR_ADVICE 3

/* The stored value was divided by the copies; nanoBench's rounding needs it as it was before. */
static struct snippet_number format(const struct job_result *job, struct amount amount)
{
    const struct job_snippet *snippet = job->snippet;
    double copies = snippet ? fmin(fmax((double)snippet->copies, 1), HUNDREDTHS_MAX) : 1;
    double hundredths = (double)amount.number * copies * SNIPPET_SCALE;

    return snippet_format(llround(fmax(fmin(hundredths, HUNDREDTHS_MAX), -HUNDREDTHS_MAX)),
                          (int64_t)copies, !snippet || snippet->no_normalization);
}

static void write_readings(const char *name, const char *series,
                           const struct integer_list *readings, FILE *out)
{
    if (!readings->len)
        return;
    fprintf(out, "# %s, %s series:", name, series);
    FOR_EACH (reading, *readings)
        fprintf(out, " %ld", reading);
    putc('\n', out);
}

static void write_count(const struct job_result *job, const struct count *count, bool is_alone,
                        FILE *out)
{
    const struct job_snippet *snippet = job->snippet;
    g_autofree char *name = text_printable(count->name);
    struct snippet_number value = format(job, count->value);

    write_readings(name, "base", &count->base_readings, out);
    write_readings(name, "main", &count->main_readings, out);
    if (!count_has_value(count))
        fprintf(out, "%s: " VALUE_ABSENT "\n", name);
    else if (text_is(count->unit, UNIT_JOULES))
        fprintf(out, "%s (J): %.3g\n", name, count_value(count));
    else if (snippet && snippet->remove_empty_events && !strpbrk(value.text, "123456789"))
        return;
    else if (snippet && snippet->range)
        fprintf(out, "%s: %s [%s;%s]\n", name, value.text, format(job, count->low).text,
                format(job, count->high).text);
    else
        fprintf(out, "%s: %s\n", name, value.text);
    if (count->noisy && !is_alone)
        fprintf(out, "# %s is noisy: from %s to %s\n", name, format(job, count->min).text,
                format(job, count->max).text);
}

/* nanoBench's CSV: a row for each event, with its count after each cycle. */
static void write_cycles(const struct job_result *job, FILE *out)
{
    FOR_EACH (curve, job->curves) {
        g_autoptr(GString) row = g_string_new(NULL);

        FOR_EACH (point, curve->points) {
            g_string_append_printf(row, ",%ld", amount_integer(point.second));
            if (point_index < curve->ranges.len)
                g_string_append_printf(row, ",%ld,%ld",
                                       amount_integer(curve->ranges.at[point_index].first),
                                       amount_integer(curve->ranges.at[point_index].second));
        }
        if (job->snippet && job->snippet->remove_empty_events && !strpbrk(row->str, "123456789"))
            continue;
        render_csv_text(curve->name, out);
        fprintf(out, "%s\n", row->str);
    }
}

static void write_metric(const struct count *metric, FILE *out)
{
    g_autofree char *name = text_printable(metric->name);

    fprintf(out, "%s%s: ", name, text_is(metric->unit, "%") ? " (%)" : "");
    if (count_has_value(metric))
        fprintf(out, "%.2f\n", count_value(metric));
    else
        fputs(VALUE_ABSENT "\n", out);
}

static void add_remarks(struct groups *remarks, const struct job_result *job,
                        const struct count *count, bool is_alone)
{
    if (!count_has_value(count)) {
        if (job_succeeded(job))
            groups_add(remarks, result_format(VALUE_ABSENT ": %s", count->reason), count->name);
        return;
    }
    if (text_is(count->source, FROM_MODELLED))
        groups_add(remarks, VALUE_MODELLED, count->name);
    if (text_is(count->source, FROM_TIMED))
        groups_add(remarks,
                   count->calibrated
                       ? "timed: from the time-stamp counter, calibrated against a chain of adds"
                       : "timed: ticks of the time-stamp counter, not core cycles; under "
                         "emulation, the emulator's time",
                   count->name);
    if (count->disturbed)
        groups_add(remarks, VALUE_DISTURBED, count->name);
    if (is_alone && amount_is_there(count->spread))
        groups_add(remarks,
                   result_format("%sspread %s, from %s to %s", count->noisy ? "noisy: " : "",
                                 number_percent((double)count->spread.number).text,
                                 format(job, count->min).text, format(job, count->max).text),
                   count->name);
}

static void tell_remarks(const struct groups *remarks)
{
    FOR_EACH (remark, *remarks) {
        g_autoptr(GString) names = g_string_new(NULL);

        for (size_t i = 0; i < MIN(remark->names.len, NAMES_SHOWN); i++)
            value_append(names, ", ", "%s", remark->names.at[i]);
        if (remark->names.len > NAMES_SHOWN)
            value_append(names, " ", "and %zu more", remark->names.len - NAMES_SHOWN);
        notice("%s%s%s", names->str, names->len ? ": " : "", remark->sentence);
    }
}

/* `subject` is what a warning is said of. */
static void add_notices(struct groups *remarks, const struct notice_list *notices,
                        const char *subject)
{
    FOR_EACH (each, *notices) {
        if (notice_kind(each) == NOTICE_PROBLEM)
            groups_add(remarks, each->text, "the result is incomplete");
        else if (notice_is_warning(each))
            groups_add(remarks, each->text, subject);
    }
}

static bool has_working_counter(const struct result_machine *machine)
{
    FOR_EACH (core, machine->cores)
        FOR_EACH (counter, core->counters)
            if (text_is(counter->state, "ok"))
                return true;
    return false;
}

/* The PMU works, but most of these codes got no counter: they may have been written for another
 * CPU. */
static void advise_on_codes(const struct result_machine *machine, const struct job_result *job)
{
    size_t unknown = 0;

    FOR_EACH (count, job->counts)
        unknown += !count_has_value(count) && !count->pass.is_there;
    if (unknown < ABSENT_FOR_ADVICE || 2 * unknown < job->counts.len || !job_succeeded(job) ||
        !has_working_counter(machine))
        return;
    if (*machine->emulated_cpu)
        notice("an event file's codes are for one CPU, and this is emulated:%s. If the file is for "
               "another, name that with --machine emulated:CPU; events of the pipeline need a real "
               "PMU",
               machine->emulated_cpu);
    else
        notice("an event file's codes are for one CPU, and this is %s; use the file for that one",
               machine->cpu);
}

static void write_heading(const struct job_result *job, FILE *out)
{
    g_autofree char *name = value_job_name(job);
    g_autofree char *printable = text_printable(name);

    fprintf(out, "# %s%s\n", printable, job->sibling ? " (the sibling's totals)" : "");
}

void report_snippets(const struct result *result, FILE *out)
{
    struct groups remarks = { 0 };
    bool is_alone = result->jobs.len == 1;
    const struct job_result *widest_job = NULL;
    const struct count *widest = NULL;

    FOR_EACH (job, result->jobs) {
        bool by_cycle = job->snippet && job->snippet->cycle_by_cycle;

        if (!is_alone)
            write_heading(job, out);
        write_cycles(job, out);
        FOR_EACH (count, job->counts) {
            if (!by_cycle)
                write_count(job, count, is_alone, out);
            add_remarks(&remarks, job, count, is_alone);
            if (count->spread.number > (widest ? widest->spread.number : 0)) {
                widest = count;
                widest_job = job;
            }
        }
        FOR_EACH (metric, job->metrics) {
            if (by_cycle || (!metric->requested && !topdown_has_share(metric->name)))
                continue;
            write_metric(metric, out);
            add_remarks(&remarks, job, metric, is_alone);
        }
        add_notices(&remarks, &job->notices, is_alone ? "warning" : job->name);
    }
    fflush(out);
    add_notices(&remarks, &result->notices, "warning");
    tell_remarks(&remarks);
    groups_clear(&remarks);
    if (result->jobs.len)
        advise_on_codes(result->machine, result->jobs.at[0]);
    if (widest && !is_alone)
        notice("the widest spread is %s, from %s to %s, in '%s'",
               number_percent((double)widest->spread.number).text,
               format(widest_job, widest->min).text, format(widest_job, widest->max).text,
               widest_job->name);
    FOR_EACH (job, result->jobs) {
        g_autofree char *outcome = value_outcome(job);

        if (!job_succeeded(job))
            notice("'%s': %s", job->name, outcome);
    }
}
