/* A table with a row for each job, thread or region, and a column for each count or metric. */
#pragma once

#include "host/render/groups.h"
#include "host/render/table.h"

/* Metrics that were asked for always get a column. */
enum grid_ratios {
    GRID_IPC_ONLY,
    GRID_IPC_AND_MISS_RATES
};

struct grid {
    enum grid_ratios ratios;
    struct count_map counts, metrics; /* the columns, each with a `source`: "" if all are absent */
    struct groups reasons;            /* sentences on absent values */
};

/* Gives the grid the columns that a row needs. `metrics` may be NULL, here and below. */
void grid_add_columns(struct grid *grid, const struct count_map *counts,
                      const struct count_map *metrics);

/* Two rows: the names, and under them the sources. `labels` head the caller's own columns. */
void grid_headings(struct table *table, const struct grid *grid, const char *const labels[]);

/* Ends a row with its values: for each item, unless `items` is 0. */
void grid_values(struct table *table, const struct grid *grid, const struct count_map *counts,
                 const struct count_map *metrics, int64_t items);

/* Says why values are absent, unless `job`, which may be NULL, gives the same reason for its own.
 */
void grid_explain(struct sheet *sheet, const struct grid *grid, const struct job_result *job);

void grid_clear(struct grid *grid);
