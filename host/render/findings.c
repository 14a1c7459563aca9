/* What a job found beyond its counts: figures, curves, checks and MSRs. */
#include <math.h>
#include <string.h>

#include "host/render/chart.h"
#include "host/render/report.h"
#include "host/render/value.h"
#include "lib/base.h"

/* A curve's points run across the page, so they need a margin even in a file. */
#define CURVE_WIDTH 100

static void write_figures(struct sheet *sheet, const struct job_result *job)
{
    for (struct table table = table_begin(sheet); table_pass(&table);) {
        FOR_EACH (figure, job->figures) {
            bool has_value = count_has_value(figure);
            const char *source = figure->source;

            table_text(&table, figure->name);
            if (*figure->answer) {
                table_cell(&table, ALIGN_RIGHT, value_style(sheet, source), figure->answer);
                table_text(&table, "");
            } else if (text_is(figure->unit, "bytes") && has_value) {
                value_cell(&table, number_bytes(count_value(figure)), source, false);
                table_text(&table, "");
            } else {
                value_count_cell(&table, figure);
                table_text(&table, has_value ? figure->unit : "");
            }
            value_source_cell(&table, figure);
            table_cell(&table, ALIGN_LEFT, STYLE_DIM, has_value ? figure->note : figure->reason);
            table_end_row(&table);
        }
    }
}

static struct number x_text(const struct job_curve *curve, struct amount x)
{
    return text_is(curve->x_unit, "bytes") ? number_bytes((double)x.number) : number_amount(x);
}

static void write_points(struct sheet *sheet, const struct job_curve *curve)
{
    struct table table = table_begin(sheet);

    table.width = sheet->width ? sheet->width : CURVE_WIDTH;
    while (table_pass(&table)) {
        table_cell(&table, ALIGN_LEFT, STYLE_DIM, curve->x_label);
        FOR_EACH (point, curve->points)
            table_cell(&table, ALIGN_RIGHT, STYLE_DIM, x_text(curve, point.first).text);
        table_end_row(&table);
        table_text(&table, curve->y_label);
        FOR_EACH (point, curve->points)
            value_cell(&table, number_amount(point.second), curve->source, false);
        table_end_row(&table);
    }
}

static void write_curve(struct sheet *sheet, const struct job_curve *curve)
{
    g_autoptr(GString) marks = g_string_new(NULL);

    sheet_caption(sheet, "%s (%s)", curve->name, curve->source);
    if (sheet->medium == MEDIUM_HTML)
        chart_curve(sheet, curve);
    else
        write_points(sheet, curve);
    FOR_EACH (mark, curve->marks)
        value_append(marks, "; ", "%s at %s", mark->label, x_text(curve, mark->x).text);
    sheet_line(sheet, STYLE_PLAIN, "%s", marks->str);
}

static double y_at(const struct job_curve *curve, size_t index)
{
    return (double)curve->points.at[index].second.number;
}

/* Heights are logarithmic, so that each step shows though the last may dwarf the others. */
static void write_outline(struct sheet *sheet, const struct job_curve *curve)
{
    size_t count = curve->points.len;

    sheet_line(sheet, STYLE_DIM, "%s (%s)", curve->name, curve->source);
    if (!count)
        return;

    g_autoptr(GString) bars = g_string_new(NULL);
    struct number from = x_text(curve, curve->points.at[0].first);
    struct number to = x_text(curve, curve->points.at[count - 1].first);
    size_t margins = SHEET_INDENT + strlen(from.text) + strlen("  ") + strlen(to.text);
    size_t shown = sheet->width > margins ? MIN(count, sheet->width - margins) : count;
    double least = INFINITY, most = 0;

    for (size_t i = 0; i < count; i++) {
        least = fmin(least, y_at(curve, i));
        most = fmax(most, y_at(curve, i));
    }
    for (size_t i = 1; i <= shown; i++) {
        double y = y_at(curve, i * count / shown - 1);

        g_string_append(bars, sheet_bar(sheet, log(y / least) / log(fmax(most / least, 2))));
    }
    sheet_line(sheet, value_style(sheet, curve->source), "%s %s %s", from.text, bars->str, to.text);
}

void report_findings_briefly(struct sheet *sheet, const struct job_result *job)
{
    FOR_EACH (curve, job->curves)
        write_outline(sheet, curve);
    write_figures(sheet, job);
}

static void write_histogram(struct sheet *sheet, const struct job_check *check)
{
    double largest = 0;

    FOR_EACH (bucket, check->histogram)
        largest = fmax(largest, (double)bucket->count);
    sheet_caption(sheet, "Histogram: %s", check->name);
    for (struct table table = table_begin(sheet); table_pass(&table);) {
        table_headings(&table, "rrr", "from", "to", "count");
        FOR_EACH (bucket, check->histogram) {
            table_number(&table, number_amount(bucket->from).text);
            table_number(&table, number_amount(bucket->to).text);
            table_number(&table, number_count(bucket->count).text);
            table_bar(&table, (double)bucket->count / largest);
            table_end_row(&table);
        }
    }
}

static enum style status_style(const struct job_check *check)
{
    if (text_is(check->status, CHECK_PASS))
        return STYLE_GOOD;
    if (text_is(check->status, CHECK_ERRATUM))
        return STYLE_WARNING;
    if (text_is(check->status, CHECK_ABSENT) || text_is(check->status, CHECK_SKIPPED))
        return STYLE_DIM;
    return STYLE_BAD;
}

static void write_checks(struct sheet *sheet, const struct job_result *job)
{
    for (struct table table = table_begin(sheet); table_pass(&table);) {
        table_headings(&table, "llll", "check", "status", "expected", "observed");
        FOR_EACH (check, job->checks) {
            enum style style = status_style(check);

            table_text(&table, check->name);
            table_cell(&table, ALIGN_LEFT, style, check->status);
            table_text(&table, check->expected);
            table_text(&table, check->observed);
            table_end_row(&table);
            table_remark(&table, style == STYLE_GOOD ? STYLE_DIM : style, check->diagnosis);
        }
    }
    FOR_EACH (check, job->checks) {
        if (check->histogram.len)
            write_histogram(sheet, check);
    }
}

static void write_msrs(struct sheet *sheet, const struct job_result *job)
{
    if (job->msrs.len)
        sheet_caption(sheet, "MSRs");
    for (struct table table = table_begin(sheet); table_pass(&table);) {
        table_headings(&table, "rrrr", "address", "written", "before", "after");
        FOR_EACH (msr, job->msrs) {
            table_number(&table, number_address(msr->address).text);
            table_number(&table, number_address(msr->written).text);
            table_number(&table, number_address(msr->before).text);
            table_number(&table, number_address(msr->after).text);
            table_cell(&table, ALIGN_LEFT, STYLE_DIM, msr->reason);
            table_end_row(&table);
        }
    }
}

void report_findings(struct sheet *sheet, const struct job_result *job)
{
    FOR_EACH (curve, job->curves)
        write_curve(sheet, curve);
    if (job->figures.len && (job->curves.len || job->regions.len))
        sheet_caption(sheet, "Figures");
    if (job->figures.len && job_is_repeated(job) && job->built_in)
        sheet_line(sheet, STYLE_DIM, "The figures are those of the first run.");
    write_figures(sheet, job);
    write_checks(sheet, job);
    write_msrs(sheet, job);
}
