/* Tables of counts: of one job, of its regions, and of many jobs at once. */
#include <math.h>
#include <string.h>

#include "host/render/grid.h"
#include "host/render/report.h"
#include "host/render/value.h"

#define OVERVIEW_JOBS_MIN 3
#define THREADS_SHOWN_MAX 16

static bool has_ranges(const struct job_result *job)
{
    FOR_EACH (count, job->counts) {
        if (amount_is_there(count->min) || amount_is_there(count->spread))
            return true;
    }
    return false;
}

static void describe_seeds(GString *note, const struct count *count)
{
    int64_t least = INT64_MAX, most = 0;

    FOR_EACH (value, count->by_seed) {
        least = MIN(least, value);
        most = MAX(most, value);
    }
    if (most > least)
        value_append(note, "; ", "varies by %s over %zu seeds",
                     number_percent((double)(most - least) / (double)most).text,
                     count->by_seed.len);
}

/* Why the count is absent, or what is unusual about it. Free it. */
static char *describe_count(const struct sheet *sheet, const struct count *count)
{
    GString *note = g_string_new(count->reason);
    double deviation = (double)count->deviation.number;

    if (sheet->is_verbose && count->rdpmc.is_there)
        value_append(note, "; ", "%s, rdpmc 0x%lx", count->counter, count->rdpmc.value);
    if (text_is(count->unit, UNIT_JOULES))
        value_append(note, "; ", "joules");
    if (*count->scope && !text_is(count->scope, "user"))
        value_append(note, "; ", "%s", count->scope);
    if (!isnan(deviation) && deviation != 0)
        value_append(note, "; ", "its pass deviates by %s", number_percent(deviation).text);
    describe_seeds(note, count);
    return g_string_free(note, FALSE);
}

/* As perf has it: the value, then its name. */
static void write_plain_row(struct table *table, const struct count *count)
{
    g_autofree char *note = describe_count(table->sheet, count);

    value_count_cell(table, count);
    table_text(table, count->name);
    value_source_cell(table, count);
    table_cell(table, ALIGN_LEFT, STYLE_DIM, *note ? note : count->unit);
    table_end_row(table);
}

static void write_bound(struct table *table, const struct count *count, struct amount amount)
{
    struct number bound = number_amount(amount);

    if (*bound.text)
        value_cell(table, bound, count->source, count->disturbed);
    else
        table_number(table, "");
}

/* This one is wide enough for panels, so the name comes first and the note below. */
static void write_range_row(struct table *table, const struct count *count)
{
    g_autofree char *note = describe_count(table->sheet, count);
    g_autofree char *name = g_strconcat(count->name, text_is(count->unit, "%") ? " (%)" : "", NULL);

    table_text(table, name);
    value_count_cell(table, count);
    write_bound(table, count, count->min);
    write_bound(table, count, count->max);
    table_number(table, number_percent((double)count->spread.number).text);
    value_source_cell(table, count);
    table_end_row(table);
    table_remark(table, STYLE_DIM, note);
}

void report_counts(struct sheet *sheet, const struct job_result *job)
{
    bool is_ranged = has_ranges(job);
    void (*write_row)(struct table *, const struct count *) =
        is_ranged ? write_range_row : write_plain_row;

    for (struct table table = table_begin(sheet); table_pass(&table);) {
        if (is_ranged) {
            table_headings(&table, "lrrrrl", "event", "value", "min", "max", "spread", "source");
        }
        FOR_EACH (count, job->counts)
            write_row(&table, count);
        FOR_EACH (metric, job->metrics)
            write_row(&table, metric);
    }
}

static int64_t first_count_of(const struct job_thread *thread)
{
    return thread->counts.len ? amount_integer(thread->counts.at[0]->value) : 0;
}

static int busier_first(gconstpointer a, gconstpointer b)
{
    int64_t first = first_count_of(*(struct job_thread *const *)a);
    int64_t second = first_count_of(*(struct job_thread *const *)b);

    return (first < second) - (first > second);
}

void report_threads(struct sheet *sheet, const struct job_result *job)
{
    if (job->threads.len < 2 || job->suite || !job->threads.at[0]->counts.len)
        return;

    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    struct grid grid = { 0 };

    FOR_EACH (thread, job->threads) {
        grid_add_columns(&grid, &thread->counts, NULL);
        g_ptr_array_add(threads, thread);
    }
    if (threads->len > THREADS_SHOWN_MAX) {
        g_ptr_array_sort(threads, busier_first);
        sheet_caption(sheet, "Threads: the %d busiest of %s", THREADS_SHOWN_MAX,
                      number_count(threads->len).text);
    } else {
        sheet_caption(sheet, "Threads");
    }
    for (struct table table = table_begin(sheet); table_pass(&table);) {
        grid_headings(&table, &grid, (const char *[]){ "thread", "pid", "tid", NULL });
        for (size_t i = 0; i < MIN(threads->len, THREADS_SHOWN_MAX); i++) {
            const struct job_thread *thread = threads->pdata[i];

            table_text(&table, thread->name);
            table_number(&table, number_plain(amount_whole(thread->pid)).text);
            table_number(&table, number_plain(amount_whole(thread->tid)).text);
            grid_values(&table, &grid, &thread->counts, NULL, 0);
        }
    }
    grid_explain(sheet, &grid, NULL);
    grid_clear(&grid);
}

/* A built-in workload's regions are there for their counts. */
static struct grid grid_of_regions(const struct job_result *job)
{
    struct grid grid = { .ratios = job->built_in ? GRID_IPC_ONLY : GRID_IPC_AND_MISS_RATES };

    FOR_EACH (region, job->regions)
        grid_add_columns(&grid, &region->counts, &region->metrics);
    return grid;
}

void report_regions(struct sheet *sheet, const struct job_result *job)
{
    struct grid grid = grid_of_regions(job);
    size_t with_items = 0;

    FOR_EACH (region, job->regions)
        with_items += region->items > 0;
    if (job->regions.len && job->suite)
        sheet_caption(sheet, "Benchmarks, for one iteration");
    else if (job->regions.len)
        sheet_caption(sheet, with_items == job->regions.len ? "Regions, per item" : "Regions");
    for (struct table table = table_begin(sheet); table_pass(&table);) {
        grid_headings(
            &table, &grid,
            (const char *[]){ job->suite ? "benchmark" : "region", "calls", "items", NULL });
        FOR_EACH (region, job->regions) {
            bool is_exception = region->items > 0 && with_items < job->regions.len;
            g_autofree char *name =
                g_strconcat(region->name, is_exception ? " (per item)" : "", NULL);

            table_text(&table, name);
            table_number(&table, number_optional(region->calls).text);
            table_number(&table, region->items > 0 ? number_count(region->items).text : "");
            grid_values(&table, &grid, &region->counts, &region->metrics, region->items);
        }
    }
    grid_explain(sheet, &grid, job);
    grid_clear(&grid);
}

void report_workload_regions(struct sheet *sheet, const struct job_result *job,
                             struct groups *reasons)
{
    struct grid grid = grid_of_regions(job);
    bool has_items = job->regions.len && job->regions.at[0]->items > 0;

    for (struct table table = table_begin(sheet); table_pass(&table);) {
        grid_headings(&table, &grid, (const char *[]){ has_items ? "per item" : "region", NULL });
        FOR_EACH (region, job->regions) {
            table_text(&table, region->name);
            grid_values(&table, &grid, &region->counts, &region->metrics,
                        has_items ? region->items : 0);
        }
    }
    FOR_EACH (reason, grid.reasons)
        groups_add(reasons, reason->sentence, NULL);
    grid_clear(&grid);
}

bool report_wants_overview(const struct result *result)
{
    size_t with_counts = 0;

    FOR_EACH (job, result->jobs) {
        if ((has_ranges(job) && !job->snippet) || job->sampling)
            return false;
        FOR_EACH (count, job->counts) {
            if (fabs((double)count->deviation.number) > 0)
                return false;
        }
        with_counts += job->counts.len > 0;
    }
    return with_counts >= OVERVIEW_JOBS_MIN;
}

/* NAN if no count has a spread. */
static double widest_spread(const struct job_result *job)
{
    double widest = NAN;

    FOR_EACH (count, job->counts)
        widest = fmax(widest, (double)count->spread.number);
    return widest;
}

void report_overview(struct sheet *sheet, const struct result *result)
{
    struct grid grid = { .ratios = GRID_IPC_ONLY };
    bool is_bench = text_is(result->command, "bench");

    FOR_EACH (job, result->jobs)
        grid_add_columns(&grid, &job->counts, &job->metrics);
    sheet_heading(sheet, is_bench ? "Snippets" : "Counts", STYLE_DIM,
                  is_bench ? "for each copy, except with -no_normalization"
                           : "for the whole of each job");
    if (sheet->medium == MEDIUM_HTML)
        report_sweeps(sheet, result);
    for (struct table table = table_begin(sheet); table_pass(&table);) {
        grid_headings(&table, &grid,
                      (const char *[]){ is_bench ? "snippet" : "job", "spread", NULL });
        FOR_EACH (job, result->jobs) {
            bool exited = job_exited(job);
            g_autofree char *place = value_job_name(job);
            g_autofree char *name = g_strdup_printf(exited ? "%s" : "%s (%s)", place, job->outcome);

            table_cell(&table, ALIGN_LEFT, job_succeeded(job) ? STYLE_PLAIN : STYLE_BAD, name);
            table_number(&table, number_percent(widest_spread(job)).text);
            grid_values(&table, &grid, &job->counts, &job->metrics, 0);
        }
    }
    grid_explain(sheet, &grid, NULL);
    grid_clear(&grid);
}
