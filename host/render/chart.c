/* The data of the HTML page's plots, as JSON for page.js to draw. */
#include "host/render/chart.h"

#include <inttypes.h>

#include "host/base/text.h"
#include "host/render/series.h"
#include "host/render/value.h"
#include "host/result/write.h"

static void begin_chart(const char *kind, FILE *out)
{
    fprintf(out, "<figure class=\"%s\"><script type=\"application/json\">", kind);
}

static void end_chart(FILE *out)
{
    fputs("</script><noscript>This plot needs JavaScript.</noscript></figure>\n", out);
}

void chart_figure(struct sheet *sheet, const char *kind, const json_t *data)
{
    begin_chart(kind, sheet->out);
    write_json_value(data, sheet->out);
    end_chart(sheet->out);
}

void chart_curve(struct sheet *sheet, const struct job_curve *curve)
{
    json_auto_t *data = SHAPE_TO_JSON(job_curve, curve, FOR_RESULT);

    value_style(sheet, curve->source);
    if (curve->points.len)
        chart_figure(sheet, "curve", data);
}

/* Each function's name appears once, and samples refer to it by its place. */
static void write_functions(const struct samples *samples, FILE *out)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL); /* symbols are interned */

    fputs("\"functionOf\":[", out);
    for (size_t row = 0; row < samples->count; row++) {
        void *symbol = (void *)samples_row(samples, row)->symbol;

        if (!g_hash_table_contains(places, symbol)) {
            g_hash_table_insert(places, symbol, GUINT_TO_POINTER(names->len));
            g_ptr_array_add(names, symbol);
        }
        fprintf(out, "%s%u", row ? "," : "", GPOINTER_TO_UINT(g_hash_table_lookup(places, symbol)));
    }
    fputs("],\"functions\":[", out);
    for (size_t i = 0; i < names->len; i++) {
        g_autofree char *name = text_printable(names->pdata[i] ? names->pdata[i] : "");

        fputs(i ? "," : "", out);
        write_json_string(name, out);
    }
    fputs("],", out);
}

static void write_columns(const struct samples *samples, FILE *out)
{
    fputs("\"lengths\":[", out);
    for (size_t row = 0; row < samples->count; row++)
        fprintf(out, "%s%" PRIu64, row ? "," : "",
                samples_row(samples, row)->at - samples_start(samples, row));
    fputs("],\"columns\":[", out);
    for (int column = 0; column < (int)samples->events.len; column++) {
        fputs(column ? ",[" : "[", out);
        for (size_t row = 0; row < samples->count; row++) {
            int64_t count = samples_count(samples, row, column);

            fputs(row ? "," : "", out);
            if (count == SAMPLE_ABSENT)
                fputs("null", out);
            else
                fprintf(out, "%" PRId64, count);
        }
        putc(']', out);
    }
    fputs("],", out);
}

void chart_timeline(struct sheet *sheet, const struct job_result *job,
                    const struct samples *samples, const GArray *list)
{
    json_auto_t *all = json_array();

    for (size_t i = 0; i < list->len; i++) {
        const struct series *series = series_at(list, i);

        value_style(sheet, series->source);
        json_array_append_new(
            all, json_pack("{s:s, s:s, s:b, s:i, s:i, s:f}", "name", series->name, "source",
                           series->source, "disturbed", series->disturbed, "column", series->column,
                           "divisor", series->divisor_column, "scale",
                           series_is_metric(series) ? ratio_value(&series->ratio, 1, 1) : 1));
    }
    begin_chart("timeline", sheet->out);
    fprintf(sheet->out, "{\"every\":%ld,\"trigger\":", job_period(job));
    write_json_string(job_trigger(job), sheet->out);
    putc(',', sheet->out);
    write_functions(samples, sheet->out);
    write_columns(samples, sheet->out);
    fputs("\"series\":", sheet->out);
    write_json_value(all, sheet->out);
    putc('}', sheet->out);
    end_chart(sheet->out);
}
