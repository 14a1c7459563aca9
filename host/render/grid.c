/* Finds a grid's columns, and writes its headings, rows and remarks. */
#include "host/render/grid.h"

#include "host/render/value.h"
#include "host/result/metrics.h"
#include "host/result/topdown.h"

static const char *describe_absence(const struct count *count)
{
    return result_format("%s is absent: %s", count->name, count->reason);
}

static void add_column(struct grid *grid, struct count_map *columns, const struct count *count)
{
    struct count *column = map_find(columns, count->name);

    if (!column) {
        column = count_absent(count->name, "");
        map_put(count, columns, column);
    }
    if (count_has_value(count))
        column->source =
            *column->source && !text_is(column->source, count->source) ? "mixed" : count->source;
    if (*count->reason)
        groups_add(&grid->reasons, describe_absence(count), NULL);
}

static bool is_shown(const struct grid *grid, const struct count *metric)
{
    if (metric->requested || topdown_has_share(metric->name) || ratio_is(metric->name, RATIO_IPC))
        return true;
    return grid->ratios == GRID_IPC_AND_MISS_RATES && !ratio_is(metric->name, RATIO_MPKI);
}

void grid_add_columns(struct grid *grid, const struct count_map *counts,
                      const struct count_map *metrics)
{
    FOR_EACH (count, *counts)
        add_column(grid, &grid->counts, count);
    if (metrics)
        FOR_EACH (metric, *metrics)
            if (is_shown(grid, metric))
                add_column(grid, &grid->metrics, metric);
}

void grid_headings(struct table *table, const struct grid *grid, const char *const labels[])
{
    for (int is_sources = 0; is_sources <= 1; is_sources++) {
        for (size_t i = 0; labels[i]; i++)
            table_heading(table, i ? ALIGN_RIGHT : ALIGN_LEFT, is_sources ? "" : labels[i]);
        FOR_EACH (column, grid->counts)
            table_heading(table, ALIGN_RIGHT, is_sources ? column->source : column->name);
        FOR_EACH (column, grid->metrics)
            table_heading(table, ALIGN_RIGHT, is_sources ? column->source : column->name);
        table_end_row(table);
    }
}

/* A column of nothing but absent values is left blank, and so out; its reason follows the table. */
static const struct count *find_cell(const struct count *column, const struct count_map *row)
{
    return row && *column->source ? map_find(row, column->name) : NULL;
}

void grid_values(struct table *table, const struct grid *grid, const struct count_map *counts,
                 const struct count_map *metrics, int64_t items)
{
    FOR_EACH (column, grid->counts)
        value_item_cell(table, find_cell(column, counts), items);
    FOR_EACH (column, grid->metrics)
        value_count_cell(table, find_cell(column, metrics));
    table_end_row(table);
}

void grid_explain(struct sheet *sheet, const struct grid *grid, const struct job_result *job)
{
    struct grid own = { .ratios = GRID_IPC_AND_MISS_RATES };

    if (job)
        grid_add_columns(&own, &job->counts, &job->metrics);
    FOR_EACH (reason, grid->reasons)
        if (!groups_have(&own.reasons, reason->sentence))
            sheet_line(sheet, STYLE_DIM, "%s", reason->sentence);
    grid_clear(&own);
}

void grid_clear(struct grid *grid)
{
    map_clear(count, &grid->counts);
    map_clear(count, &grid->metrics);
    groups_clear(&grid->reasons);
}
