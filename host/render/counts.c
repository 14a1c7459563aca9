/* Tables of counts: of one job, of its regions, and of many jobs at once. */
#include <math.h>
#include <string.h>

#include "host/render/report.h"
#include "host/render/value.h"
#include "host/result/field.h"

#define OVERVIEW_JOBS_MIN 3
#define THREADS_SHOWN_MAX 16

static bool has_ranges(const json_t *job)
{
    FOR_EACH_MEMBER (event, count, job, "counts") {
        if (json_object_get(count, "min") || json_object_get(count, "spread"))
            return true;
    }
    return false;
}

/* Why the count is absent, or what is unusual about it. Free it. */
static char *describe_count(const struct sheet *sheet, const json_t *count)
{
    GString *note = g_string_new(field_text(count, "reason"));
    double deviation = field_number(count, "deviation");

    if (sheet->is_verbose && json_object_get(count, "rdpmc"))
        value_append(note, "; ", "%s, rdpmc 0x%llx", field_text(count, "counter"),
                     field_integer(count, "rdpmc"));
    if (field_is(count, "unit", "J"))
        value_append(note, "; ", "joules");
    if (*field_text(count, "scope") && !field_is(count, "scope", "user"))
        value_append(note, "; ", "%s", field_text(count, "scope"));
    if (!isnan(deviation) && deviation != 0)
        value_append(note, "; ", "its pass deviates by %s", number_percent(deviation).text);
    return g_string_free(note, FALSE);
}

/* As perf has it: the value, then its name. */
static void write_plain_row(struct table *table, const char *event, const json_t *count)
{
    g_autofree char *note = describe_count(table->sheet, count);

    value_json_cell(table, count);
    table_text(table, event);
    value_source_cell(table, count);
    table_cell(table, ALIGN_LEFT, STYLE_DIM, *note ? note : field_text(count, "unit"));
    table_end_row(table);
}

static void write_bound(struct table *table, const json_t *count, const char *field)
{
    struct number bound = number_json(json_object_get(count, field));

    if (*bound.text)
        value_cell(table, bound, field_text(count, "source"), field_flag(count, "disturbed"));
    else
        table_number(table, "");
}

/* This one is wide enough for panels, so the name comes first and the note below. */
static void write_range_row(struct table *table, const char *event, const json_t *count)
{
    g_autofree char *note = describe_count(table->sheet, count);
    g_autofree char *name = g_strconcat(event, field_is(count, "unit", "%") ? " (%)" : "", NULL);

    table_text(table, name);
    value_json_cell(table, count);
    write_bound(table, count, "min");
    write_bound(table, count, "max");
    table_number(table, number_percent(field_number(count, "spread")).text);
    value_source_cell(table, count);
    table_end_row(table);
    table_remark(table, STYLE_DIM, note);
}

void report_counts(struct sheet *sheet, const json_t *job)
{
    bool is_ranged = has_ranges(job);
    void (*write_row)(struct table *, const char *, const json_t *) =
        is_ranged ? write_range_row : write_plain_row;

    for (struct table table = table_begin(sheet); table_pass(&table);) {
        if (is_ranged) {
            table_headings(&table, "lrrrrl", "event", "value", "min", "max", "spread", "source");
        }
        FOR_EACH_MEMBER (event, count, job, "counts")
            write_row(&table, event, count);
        FOR_EACH_MEMBER (name, metric, job, "metrics")
            write_row(&table, name, metric);
    }
}

/* Jobs or regions, a row each, with a column for each count or metric that any of them has. */
struct grid {
    json_t *columns; /* `counts` and `metrics`: each key has its source, or "" if all are absent */
    json_t *reasons; /* the keys are sentences on absent values */
};

/* Collects the columns of `field` whose keys begin with `prefix`. */
static void collect(struct grid *grid, const json_t *row, const char *field, const char *prefix)
{
    FOR_EACH_MEMBER (key, measured, row, field) {
        json_t *columns = json_object_get(grid->columns, field);
        const char *known = field_text(columns, key);
        const char *source = field_has_value(measured) ? field_text(measured, "source") : known;

        if ((!g_str_has_prefix(key, prefix) || strstr(key, "_mpki")) &&
            !field_flag(measured, "requested"))
            continue;
        json_object_set_new(columns, key,
                            json_string(*known && strcmp(known, source) != 0 ? "mixed" : source));
        if (*field_text(measured, "reason")) {
            g_autofree char *sentence =
                g_strdup_printf("%s is absent: %s", key, field_text(measured, "reason"));

            json_object_set(grid->reasons, sentence, json_true());
        }
    }
}

static struct grid grid_begin(const json_t *owner, const char *rows, const char *metric_prefix)
{
    struct grid grid = { json_pack("{s:{}, s:{}}", "counts", "metrics"), json_object() };

    FOR_EACH_ITEM (row, owner, rows) {
        collect(&grid, row, "counts", "");
        collect(&grid, row, "metrics", metric_prefix);
        collect(&grid, row, "metrics", "topdown_"); /* they exist only if they were asked for */
    }
    return grid;
}

static void grid_end(struct sheet *sheet, struct grid *grid)
{
    const char *sentence;
    json_t *unused;

    json_object_foreach (grid->reasons, sentence, unused)
        sheet_line(sheet, STYLE_DIM, "%s", sentence);
    json_decref(grid->columns);
    json_decref(grid->reasons);
}

/* Two rows: the names, and under them the sources. `labels` head the caller's own columns. */
static void grid_headings(struct table *table, const struct grid *grid, const char *const labels[])
{
    for (int is_sources = 0; is_sources <= 1; is_sources++) {
        for (size_t i = 0; labels[i]; i++)
            table_heading(table, i ? ALIGN_RIGHT : ALIGN_LEFT, is_sources ? "" : labels[i]);
        FOR_EACH_MEMBER (event, source, grid->columns, "counts")
            table_heading(table, ALIGN_RIGHT, is_sources ? json_string_value(source) : event);
        FOR_EACH_MEMBER (name, source, grid->columns, "metrics")
            table_heading(table, ALIGN_RIGHT, is_sources ? json_string_value(source) : name);
        table_end_row(table);
    }
}

/* Ends a row with its values: for each item, unless `items` is 0. */
static void grid_values(struct table *table, const struct grid *grid, const json_t *row,
                        json_int_t items)
{
    /* A column of nothing but absent values is left out; its reason follows the table. */
    FOR_EACH_MEMBER (event, source, grid->columns, "counts")
        value_item_cell(
            table, json_string_length(source) ? field_member(row, "counts", event) : NULL, items);
    FOR_EACH_MEMBER (name, source, grid->columns, "metrics")
        value_json_cell(table,
                        json_string_length(source) ? field_member(row, "metrics", name) : NULL);
    table_end_row(table);
}

static void forget_reasons(struct grid *grid, const json_t *job, const char *field)
{
    FOR_EACH_MEMBER (key, measured, job, field) {
        g_autofree char *sentence =
            g_strdup_printf("%s is absent: %s", key, field_text(measured, "reason"));

        json_object_del(grid->reasons, sentence);
    }
}

/* By its first count. */
static int compare_threads(gconstpointer a, gconstpointer b)
{
    json_int_t values[2] = { 0 };

    for (int i = 0; i < 2; i++) {
        json_t *counts = json_object_get(*(json_t *const *)(i ? b : a), "counts");

        values[i] = field_integer(json_object_iter_value(json_object_iter(counts)), "value");
    }
    return (values[0] < values[1]) - (values[0] > values[1]);
}

void report_threads(struct sheet *sheet, const json_t *job)
{
    if (field_size(job, "threads") < 2)
        return;

    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    g_autofree char *caption =
        g_strdup_printf("Threads: the %d busiest of %s", THREADS_SHOWN_MAX,
                        number_count((int64_t)field_size(job, "threads")).text);
    struct grid grid = grid_begin(job, "threads", "");

    FOR_EACH_ITEM (thread, job, "threads")
        g_ptr_array_add(threads, (void *)thread);
    if (threads->len > THREADS_SHOWN_MAX)
        g_ptr_array_sort(threads, compare_threads);
    sheet_caption(sheet, "%s", threads->len > THREADS_SHOWN_MAX ? caption : "Threads");
    for (struct table table = table_begin(sheet); table_pass(&table);) {
        grid_headings(&table, &grid, (const char *[]){ "thread", "pid", "tid", NULL });
        for (size_t i = 0; i < MIN(threads->len, THREADS_SHOWN_MAX); i++) {
            const json_t *thread = threads->pdata[i];
            g_autofree char *pid = g_strdup_printf("%lld", field_integer(thread, "pid"));
            g_autofree char *tid = g_strdup_printf("%lld", field_integer(thread, "tid"));

            table_text(&table, field_text(thread, "name"));
            table_number(&table, pid);
            table_number(&table, tid);
            grid_values(&table, &grid, thread, 0);
        }
    }
    grid_end(sheet, &grid);
}

void report_regions(struct sheet *sheet, const json_t *job)
{
    /* A built-in workload's regions are there for their counts. */
    struct grid grid = grid_begin(job, "regions", *field_text(job, "about") ? "ipc" : "");
    size_t with_items = 0;

    FOR_EACH_ITEM (region, job, "regions")
        with_items += field_integer(region, "items") > 0;
    if (field_size(job, "regions"))
        sheet_caption(sheet,
                      with_items == field_size(job, "regions") ? "Regions, per item" : "Regions");
    for (struct table table = table_begin(sheet); table_pass(&table);) {
        grid_headings(&table, &grid, (const char *[]){ "region", "calls", "items", NULL });
        FOR_EACH_ITEM (region, job, "regions") {
            json_int_t items = field_integer(region, "items");
            bool is_exception = items > 0 && with_items < field_size(job, "regions");
            g_autofree char *name =
                g_strconcat(field_text(region, "name"), is_exception ? " (per item)" : "", NULL);

            table_text(&table, name);
            table_number(&table, number_json(json_object_get(region, "calls")).text);
            table_number(&table, items > 0 ? number_count(items).text : "");
            grid_values(&table, &grid, region, items);
        }
    }
    /* The job's own counts give these reasons already. */
    forget_reasons(&grid, job, "counts");
    forget_reasons(&grid, job, "metrics");
    grid_end(sheet, &grid);
}

void report_workload_regions(struct sheet *sheet, const json_t *job, json_t *reasons)
{
    struct grid grid = grid_begin(job, "regions", "ipc");
    bool has_items = field_integer(field_item(job, "regions", 0), "items") > 0;

    for (struct table table = table_begin(sheet); table_pass(&table);) {
        grid_headings(&table, &grid, (const char *[]){ has_items ? "per item" : "region", NULL });
        FOR_EACH_ITEM (region, job, "regions") {
            table_text(&table, field_text(region, "name"));
            grid_values(&table, &grid, region, has_items ? field_integer(region, "items") : 0);
        }
    }
    json_object_update(reasons, grid.reasons);
    json_object_clear(grid.reasons);
    grid_end(sheet, &grid);
}

bool report_wants_overview(const struct result *result)
{
    size_t with_counts = 0;

    FOR_EACH_ITEM (job, result->document, "jobs") {
        if ((has_ranges(job) && !json_object_get(job, "snippet")) ||
            json_object_get(job, "sampling"))
            return false;
        FOR_EACH_MEMBER (event, count, job, "counts") {
            if (fabs(field_number(count, "deviation")) > 0)
                return false;
        }
        with_counts += field_size(job, "counts") > 0;
    }
    return with_counts >= OVERVIEW_JOBS_MIN;
}

/* NAN if no count has a spread. */
static double widest_spread(const json_t *job)
{
    double widest = NAN;

    FOR_EACH_MEMBER (event, count, job, "counts")
        widest = fmax(widest, field_number(count, "spread"));
    return widest;
}

void report_overview(struct sheet *sheet, const struct result *result)
{
    struct grid grid = grid_begin(result->document, "jobs", "ipc");
    bool is_bench = field_is(result->document, "command", "bench");

    sheet_heading(sheet, is_bench ? "Snippets" : "Counts", STYLE_DIM,
                  is_bench ? "for each copy, except with -no_normalization"
                           : "for the whole of each job");
    if (sheet->medium == MEDIUM_HTML)
        report_sweeps(sheet, result);
    for (struct table table = table_begin(sheet); table_pass(&table);) {
        grid_headings(&table, &grid,
                      (const char *[]){ is_bench ? "snippet" : "job", "spread", NULL });
        FOR_EACH_ITEM (job, result->document, "jobs") {
            bool exited = field_is(job, "outcome", "exited");
            g_autofree char *place = value_job_name(job);
            g_autofree char *name =
                g_strdup_printf(exited ? "%s" : "%s (%s)", place, field_text(job, "outcome"));

            table_cell(&table, ALIGN_LEFT, value_job_succeeded(job) ? STYLE_PLAIN : STYLE_BAD,
                       name);
            table_number(&table, number_percent(widest_spread(job)).text);
            grid_values(&table, &grid, job, 0);
        }
    }
    grid_end(sheet, &grid);
}
