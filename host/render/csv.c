/* A result as RFC 4180 CSV, with no cell that a spreadsheet would take for a formula. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "host/base/text.h"
#include "host/profile/tally.h"
#include "host/render/number.h"
#include "host/render/render.h"
#include "host/render/series.h"
#include "host/render/value.h"
#include "lib/base.h"

#define END_OF_ROW "\r\n"

void render_csv_text(const char *text, FILE *out)
{
    g_autofree char *printable = text_printable(text);
    const char *start = printable + strspn(printable, " ");
    bool is_formula = *start && strchr("=+-@", *start);
    /* In many locales a spreadsheet splits at semicolons. */
    const char *quote = strpbrk(printable, ",\";") ? "\"" : "";

    fprintf(out, "%s%s", quote, is_formula ? "'" : "");
    for (const char *at = printable; *at; at++) {
        if (*at == '"')
            putc('"', out);
        putc(*at, out);
    }
    fputs(quote, out);
}

static void write_text_after_comma(const char *text, FILE *out)
{
    putc(',', out);
    render_csv_text(text, out);
}

static void write_job(const struct job_result *job, FILE *out)
{
    g_autofree char *name = value_job_name(job);

    render_csv_text(name, out);
}

static void write_number_after_comma(struct amount amount, FILE *out)
{
    fprintf(out, ",%s", number_plain(amount).text);
}

static void write_source_after_comma(const char *source, bool disturbed, FILE *out)
{
    g_autofree char *text = g_strconcat(source, disturbed ? " disturbed" : "", NULL);

    write_text_after_comma(text, out);
}

/*
 * `region` is NULL for what concerns the whole job. There is an `x` only if the value is a point of
 * a curve or sweep.
 */
static void write_row(const struct job_result *job, const struct region *region,
                      const struct count *count, struct amount x, FILE *out)
{
    bool has_calls = region && region->calls.is_there, has_items = region && region->items;

    write_job(job, out);
    write_text_after_comma(region ? region->name : "", out);
    write_text_after_comma(count->name, out);
    if (*count->answer)
        write_text_after_comma(count->answer, out);
    else
        write_number_after_comma(count->value, out);
    write_source_after_comma(count->source, count->disturbed, out);
    write_text_after_comma(count->scope, out);
    write_number_after_comma(has_calls ? amount_whole((int64_t)region->calls.value) : NO_AMOUNT,
                             out);
    write_number_after_comma(has_items ? amount_whole(region->items) : NO_AMOUNT, out);
    write_number_after_comma(count->min, out);
    write_number_after_comma(count->median, out);
    write_number_after_comma(count->max, out);
    write_number_after_comma(count->spread, out);
    write_text_after_comma(job->outcome, out);
    write_text_after_comma(count->reason, out);
    write_text_after_comma(count->unit, out);
    write_number_after_comma(x, out);
    fputs(END_OF_ROW, out);
}

static void write_curve(const struct job_result *job, const struct job_curve *curve, FILE *out)
{
    struct count *y = metric_new(curve->name, 0, curve->y_label, curve->source, false);

    FOR_EACH (point, curve->points) {
        y->value = point.second;
        write_row(job, NULL, y, point.first, out);
    }
    SHAPE_FREE(count, y);
}

static void write_values(const struct job_result *job, FILE *out)
{
    const struct snippet_sweep *sweep = job->snippet ? job->snippet->sweep : NULL;

    FOR_EACH (count, job->counts)
        write_row(job, NULL, count, sweep ? amount_whole(sweep->value) : NO_AMOUNT, out);
    FOR_EACH (region, job->regions) {
        FOR_EACH (count, region->counts)
            write_row(job, region, count, NO_AMOUNT, out);
    }
    FOR_EACH (figure, job->figures)
        write_row(job, NULL, figure, NO_AMOUNT, out);
    FOR_EACH (curve, job->curves)
        write_curve(job, curve, out);
}

static void write_series_value(const struct series *series, const struct samples *samples,
                               size_t row, FILE *out)
{
    double value = series_value(series, samples, row, row + 1);

    if (isnan(value))
        return;
    if (series_is_metric(series))
        fprintf(out, "%.6g", value);
    else
        fprintf(out, "%" PRId64, samples_count(samples, row, series->column));
}

/* `names` are the columns of the whole file, of which this job may have only some. */
static void write_samples(const struct result *result, const struct job_result *job,
                          const GPtrArray *names, FILE *out)
{
    const struct samples *samples = &job->samples;
    g_autoptr(GArray) list = series_list(result, job);
    const struct series **columns = g_new0(const struct series *, names->len + 1);
    bool exact = job_samples_were_stepped(job);

    for (size_t i = 0; i < list->len; i++) {
        unsigned place = 0;

        if (g_ptr_array_find((GPtrArray *)names, g_intern_string(series_at(list, i)->name), &place))
            columns[place] = series_at(list, i);
    }
    for (size_t row = 0; row < samples->count; row++) {
        const struct sample *sample = samples_row(samples, row);

        write_job(job, out);
        fprintf(out, ",%" PRIu64 ",", sample->at);
        if (sample->ip)
            fprintf(out, "0x%" PRIx64, sample->ip);
        write_text_after_comma(sample->symbol ? sample->symbol : "", out);
        for (size_t i = 0; i < names->len; i++) {
            putc(',', out);
            if (columns[i])
                write_series_value(columns[i], samples, row, out);
        }
        fprintf(out, exact ? ",%" PRIu64 : ",", sample->steps);
        for (size_t i = 0; i < names->len; i++)
            write_source_after_comma(columns[i] ? columns[i]->source : "",
                                     columns[i] && columns[i]->disturbed, out);
        fputs(END_OF_ROW, out);
    }
    g_free(columns);
}

static void write_sample_table(const struct result *result, FILE *out)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    FOR_EACH (job, result->jobs) {
        g_autoptr(GArray) list = series_list(result, job);

        for (size_t i = 0; i < list->len; i++) {
            const char *name = g_intern_string(series_at(list, i)->name);

            if (!g_ptr_array_find(names, name, NULL))
                g_ptr_array_add(names, (void *)name);
        }
    }
    fputs("job,at,ip,symbol", out);
    for (size_t i = 0; i < names->len; i++)
        write_text_after_comma(names->pdata[i], out);
    fputs(",steps", out);
    for (size_t i = 0; i < names->len; i++) {
        g_autofree char *heading = g_strconcat(names->pdata[i], " source", NULL);

        write_text_after_comma(heading, out);
    }
    fputs(END_OF_ROW, out);
    FOR_EACH (job, result->jobs)
        write_samples(result, job, names, out);
}

static void write_function(const struct job_result *job, const struct profile *profile,
                           const struct tally_row *row, FILE *out)
{
    const struct profile_scope *scope = SCOPE_AT(profile, row->item);

    write_job(job, out);
    write_text_after_comma(scope->name, out);
    write_text_after_comma(MODULE_AT(profile, scope->module)->name, out);
    write_text_after_comma(scope->defined.file ?: "", out);
    fprintf(out, scope->defined.file ? ",%u" : ",", scope->defined.number);
    fprintf(out, row->calls && !row->has_more_calls ? ",%" PRId64 : ",", row->calls);
    for (size_t i = 0; i < profile->event_count; i++) {
        const struct profile_event *event = &profile->events[i];
        const struct count *whole = job_count(job, event->name);

        fprintf(out, ",%" PRId64 ",%" PRId64, row->self[i], profile_error(event, row->self[i]));
        fprintf(out, profile->has_stacks ? ",%" PRId64 ",%" PRId64 : ",,", row->total[i],
                profile_error(event, row->total[i]));
        write_source_after_comma(whole->source, whole->disturbed, out);
    }
    fputs(END_OF_ROW, out);
}

static void write_function_table(const struct result *result, FILE *out)
{
    static const char *const columns[] = { "self", "self error", "total", "total error", "source" };
    const struct profile *profile = result->profile;
    g_autoptr(GArray) rows = tally_functions(profile);

    fputs("job,function,module,file,line,calls", out);
    for (size_t event = 0; event < profile->event_count; event++)
        for (size_t i = 0; i < ARRAY_LEN(columns); i++)
            write_text_after_comma(profile_format("%s %s", profile->events[event].name, columns[i]),
                                   out);
    fputs(END_OF_ROW, out);
    FOR_EACH_ROW (row, rows)
        write_function(result->jobs.at[0], profile, row, out);
}

void render_csv(const struct result *result, FILE *out)
{
    if (result->profile) {
        write_function_table(result, out);
        return;
    }
    FOR_EACH (job, result->jobs) {
        if (job->samples.count) {
            write_sample_table(result, out);
            return;
        }
    }
    fputs("job,region,event,value,source,scope,calls,items,min,median,max,spread,outcome,"
          "reason,unit,x" END_OF_ROW,
          out);
    FOR_EACH (job, result->jobs)
        write_values(job, out);
}
