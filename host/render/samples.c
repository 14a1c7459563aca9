/* The report on a sampled job: its timeline, each interval, and the hottest functions. */
#include <inttypes.h>
#include <string.h>

#include "host/render/chart.h"
#include "host/render/report.h"
#include "host/render/series.h"
#include "host/render/value.h"
#include "lib/base.h"

/* A terminal gets all rows up to ROWS_UNABRIDGED; beyond that, ROWS_AT_EACH_END from each end. */
#define ROWS_UNABRIDGED  30
#define ROWS_AT_EACH_END 8
#define HOTTEST_SHOWN    10

struct function {
    const char *symbol;
    size_t sample_count;
};

static void write_trouble(struct sheet *sheet, const char *what, struct optional count)
{
    if (count.value)
        sheet_line(sheet, STYLE_WARNING, "%s: %s", what, number_optional(count).text);
}

static void write_summary(struct sheet *sheet, const struct job_result *job)
{
    const struct sampling *sampling = job->sampling;
    size_t sample_count = job->samples.count;

    sheet_caption(sheet, "%s sample%s, one %severy %s %s", number_count((int64_t)sample_count).text,
                  sample_count == 1 ? "" : "s", sampling->exact ? "exactly " : "",
                  number_count(sampling->every).text, job_trigger(job));
    write_trouble(sheet, "samples lost to a full buffer (raise --memory or --every)",
                  sampling->lost);
    write_trouble(sheet, "multiples that got no sample", sampling->missed);
    write_trouble(sheet, "exact samples that landed late", sampling->overshot);
    write_trouble(sheet, "NMIs that no counter claimed", sampling->unclaimed_nmis);
}

static void write_interval(struct table *table, const struct samples *samples, const GArray *list,
                           size_t row, bool exact)
{
    const struct sample *sample = samples_row(samples, row);
    struct number address = { "" };

    table_number(table, number_count((int64_t)sample->at).text);
    for (size_t i = 0; i < list->len; i++) {
        const struct series *series = series_at(list, i);
        int64_t count = samples_count(samples, row, series->column);
        struct number number = { "" };

        if (series_is_metric(series))
            number = number_real(series_value(series, samples, row, row + 1));
        else if (count != SAMPLE_ABSENT)
            number = number_count(count);
        /* A table drops a column of empty cells, as for an event that was never counted. */
        if (*number.text || *series->source)
            value_cell(table, number, series->source, series->disturbed);
        else
            table_number(table, "");
    }
    table_number(table, exact ? number_count((int64_t)sample->steps).text : "");
    if (!sample->symbol && sample->ip)
        snprintf(address.text, sizeof(address.text), "0x%" PRIx64, sample->ip);
    table_cell(table, ALIGN_CLIP, STYLE_PLAIN, sample->symbol ? sample->symbol : address.text);
    table_end_row(table);
}

static void write_intervals(struct sheet *sheet, const struct job_result *job,
                            const struct samples *samples, const GArray *list)
{
    size_t rows = samples->count;
    size_t hidden = sheet->width && rows > ROWS_UNABRIDGED ? rows - 2 * ROWS_AT_EACH_END : 0;
    bool exact = job_samples_were_stepped(job);
    g_autofree char *gap = g_strdup_printf("... %s more; --csv FILE writes them all",
                                           number_count((int64_t)hidden).text);

    for (struct table table = table_begin(sheet); table_pass(&table);) {
        table_heading(&table, ALIGN_RIGHT, "at");
        for (size_t i = 0; i < list->len; i++)
            table_heading(&table, ALIGN_RIGHT, series_at(list, i)->name);
        table_heading(&table, ALIGN_RIGHT, "steps");
        table_heading(&table, ALIGN_LEFT, "function");
        table_end_row(&table);
        table_heading(&table, ALIGN_RIGHT, "");
        for (size_t i = 0; i < list->len; i++)
            table_heading(&table, ALIGN_RIGHT, series_at(list, i)->source);
        table_end_row(&table);
        for (size_t row = 0; row < rows; row++) {
            if (hidden && row == ROWS_AT_EACH_END) {
                table_remark(&table, STYLE_DIM, gap);
                row += hidden;
            }
            write_interval(&table, samples, list, row, exact);
        }
    }
}

static int hotter_first(const void *one, const void *other)
{
    const struct function *a = one, *b = other;

    if (a->sample_count != b->sample_count)
        return a->sample_count > b->sample_count ? -1 : 1;
    return g_strcmp0(a->symbol, b->symbol);
}

/* Of struct function, hottest first. */
static GArray *rank_functions(const struct samples *samples, size_t rows)
{
    g_autoptr(GHashTable) tally = g_hash_table_new(NULL, NULL); /* symbols are interned */
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct function));
    GHashTableIter iterator;
    void *symbol, *count;

    for (size_t row = 0; row < rows; row++) {
        symbol = (void *)samples_row(samples, row)->symbol;
        count = g_hash_table_lookup(tally, symbol);
        g_hash_table_insert(tally, symbol, GSIZE_TO_POINTER(GPOINTER_TO_SIZE(count) + 1));
    }
    g_hash_table_iter_init(&iterator, tally);
    while (g_hash_table_iter_next(&iterator, &symbol, &count))
        g_array_append_vals(functions, &(struct function){ symbol, GPOINTER_TO_SIZE(count) }, 1);
    g_array_sort(functions, hotter_first);
    return functions;
}

/* A real counter's interrupt comes late even where no further event shows it. */
static bool has_skid(const struct job_result *job, const struct samples *samples)
{
    uint64_t every = MAX(job_period(job), 1);

    for (size_t row = 0; row + 1 < samples->count; row++)
        if (samples_row(samples, row)->at % every)
            return true;
    return !job_samples_were_stepped(job) &&
           text_is(job_count(job, job_trigger(job))->source, FROM_HARDWARE);
}

static void write_hottest(struct sheet *sheet, const struct job_result *job,
                          const struct samples *samples)
{
    /* The last sample is taken at the exit, which says nothing of where the program was busy. */
    size_t rows = samples->count - 1;
    g_autoptr(GArray) ranked = rank_functions(samples, rows);
    const struct function *functions = (const struct function *)ranked->data;

    if (ranked->len == 0 || (ranked->len == 1 && !functions[0].symbol))
        return;
    sheet_caption(sheet, "Hottest functions");
    if (has_skid(job, samples) && job_samples_were_stepped(job))
        sheet_line(sheet, STYLE_WARNING, "approximate: some samples landed late");
    else if (has_skid(job, samples))
        sheet_line(sheet, STYLE_WARNING,
                   "approximate: with skid, a sample can land in a later function; --exact "
                   "removes skid");
    for (struct table table = table_begin(sheet); table_pass(&table);) {
        table_headings(&table, "rrl", "share", "samples", "function");
        for (size_t i = 0; i < MIN(ranked->len, HOTTEST_SHOWN); i++) {
            double count = (double)functions[i].sample_count;

            table_number(&table, number_percent(count / (double)rows).text);
            table_number(&table, number_count((int64_t)count).text);
            table_cell(&table, ALIGN_CLIP, STYLE_PLAIN,
                       functions[i].symbol ? functions[i].symbol : "(no symbol)");
            table_bar(&table, count / (double)functions[0].sample_count);
            table_end_row(&table);
        }
    }
}

void report_samples(struct sheet *sheet, const struct result *result, const struct job_result *job)
{
    const struct samples *samples = &job->samples;

    if (job->sampling)
        write_summary(sheet, job);
    if (samples->count == 0)
        return;

    g_autoptr(GArray) list = series_list(result, job);

    if (sheet->medium == MEDIUM_HTML)
        chart_timeline(sheet, job, samples, list);
    else
        write_intervals(sheet, job, samples, list);
    if (sheet->width)
        chart_terminal_timeline(sheet, job, samples, list);
    write_hottest(sheet, job, samples);
}
