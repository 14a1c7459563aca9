/* The timeline on a terminal: a line of bars for each series, against the trigger's count. */
#include <math.h>
#include <string.h>

#include "host/base/text.h"
#include "host/render/chart.h"
#include "host/render/series.h"
#include "host/render/value.h"

#define SAMPLES_MIN    4
#define LABEL_WIDTH    16
#define PEAK_WIDTH     16
#define GAPS_WIDTH     6
#define BARS_MIN       10
#define BARS_MAX       100
#define NAME_WIDTH_MIN 4

/* The rows that one bar stands for. */
struct slice {
    size_t first, end;
};

struct timeline {
    const struct samples *samples;
    double period_events;
    size_t bar_count;
    struct slice slices[BARS_MAX];
};

/* Each bar gets the intervals that overlap its share of the run. */
static void cut_slices(struct timeline *timeline)
{
    const struct samples *samples = timeline->samples;
    size_t last = samples->count - 1, row = 0;
    double step = (double)samples_row(samples, last)->at / (double)timeline->bar_count;

    for (size_t bar = 0; bar < timeline->bar_count; bar++) {
        while (row < last && (double)samples_row(samples, row)->at <= step * (double)bar)
            row++;
        timeline->slices[bar].first = row;
        while (row < last && (double)samples_row(samples, row)->at < step * (double)(bar + 1))
            row++;
        timeline->slices[bar].end = row + 1;
    }
}

/* Counts are scaled to one whole period, so that the partial interval at the end is no dip. */
static double bar_value(const struct timeline *timeline, const struct series *series, size_t bar)
{
    const struct samples *samples = timeline->samples;
    struct slice slice = timeline->slices[bar];
    double value = series_value(series, samples, slice.first, slice.end);
    uint64_t length = samples_start(samples, slice.end) - samples_start(samples, slice.first);

    if (series_is_metric(series))
        return value;
    return length ? value * timeline->period_events / (double)length : NAN;
}

static void write_label(struct table *table, const char *name)
{
    g_autofree char *printable = text_printable(name);
    const char *rest = printable;
    g_autofree char *start = sheet_take_line(&rest, LABEL_WIDTH);

    table_text(table, start);
}

static void write_bars(struct table *table, const struct timeline *timeline,
                       const struct series *series)
{
    g_autoptr(GString) bars = g_string_new(NULL);
    double values[BARS_MAX], peak = NAN;

    for (size_t bar = 0; bar < timeline->bar_count; bar++) {
        values[bar] = bar_value(timeline, series, bar);
        peak = fmax(peak, values[bar]);
    }
    if (isnan(peak))
        return;
    for (size_t bar = 0; bar < timeline->bar_count; bar++)
        g_string_append(bars,
                        isnan(values[bar]) ? "?" : sheet_bar(table->sheet, values[bar] / peak));
    write_label(table, series->name);
    table_cell(table, ALIGN_RIGHT, value_style(table->sheet, series->source), bars->str);
    value_cell(table, series_is_metric(series) ? number_real(peak) : number_count(llround(peak)),
               series->source, series->disturbed);
    table_end_row(table);
}

/* The function of most samples in the bar and its neighbours, by Boyer and Moore's vote. */
static const char *bar_symbol(const struct timeline *timeline, size_t bar)
{
    size_t reach = timeline->samples->count > timeline->bar_count;
    size_t first = timeline->slices[bar - MIN(bar, reach)].first;
    size_t end = timeline->slices[MIN(bar + reach, timeline->bar_count - 1)].end;
    const char *leader = NULL;

    for (size_t row = first, lead = 0; row < end; row++) {
        const char *symbol = samples_row(timeline->samples, row)->symbol;

        leader = lead ? leader : symbol;
        lead = symbol == leader ? lead + 1 : lead - 1;
    }
    return leader;
}

/* Names each function that holds enough bars in a row. */
static void write_functions(struct table *table, const struct timeline *timeline)
{
    g_autoptr(GString) line = g_string_new(NULL);

    for (size_t bar = 0, end = 0; bar < timeline->bar_count; bar = end) {
        const char *symbol = bar_symbol(timeline, bar);

        while (end < timeline->bar_count && bar_symbol(timeline, end) == symbol)
            end++;
        if (symbol && end - bar >= NAME_WIDTH_MIN) {
            g_autofree char *printable = text_printable(symbol);
            const char *rest = printable;
            g_autofree char *name = sheet_take_line(&rest, end - bar - 1);

            g_string_append_printf(line, "|%s", name);
        }
        while (sheet_measure(line->str) < end)
            g_string_append_c(line, ' ');
    }
    if (strchr(line->str, '|')) {
        write_label(table, "function");
        table_number(table, line->str);
        table_end_row(table);
    }
}

void chart_terminal_timeline(struct sheet *sheet, const struct job_result *job,
                             const struct samples *samples, const GArray *list)
{
    const size_t margins = LABEL_WIDTH + PEAK_WIDTH + GAPS_WIDTH;
    size_t rows = samples->count;
    struct timeline timeline = {
        .samples = samples,
        .period_events = (double)job_period(job),
    };

    if (rows < SAMPLES_MIN || sheet->width < margins + BARS_MIN || timeline.period_events <= 0)
        return;
    timeline.bar_count = MIN(sheet->width - margins, BARS_MAX);
    cut_slices(&timeline);
    sheet_caption(sheet, "Timeline, 0 to %s %s",
                  number_count((int64_t)samples_row(samples, rows - 1)->at).text, job_trigger(job));
    for (struct table table = table_begin(sheet); table_pass(&table);) {
        table_headings(&table, "llr", "", "", "tallest bar");
        for (size_t i = 0; i < list->len; i++) {
            const struct series *series = series_at(list, i);

            /* The trigger is flat, and an MPKI has the shape of its event. */
            if (series_is_metric(series) ? series->ratio.kind == RATIO_IPC
                                         : strcmp(series->name, job_trigger(job)) != 0)
                write_bars(&table, &timeline, series);
        }
        write_functions(&table, &timeline);
    }
}
