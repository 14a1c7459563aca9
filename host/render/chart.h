/* Plots. `list` is the job's series_list(), and there is at least one sample. */
#pragma once

#include "host/render/sheet.h"
#include "host/result/result.h"

/* For the HTML page, whose script draws them. */
void chart_timeline(struct sheet *sheet, const struct job_result *job,
                    const struct samples *samples, const GArray *list);
void chart_figure(struct sheet *sheet, const char *kind, const json_t *data);
void chart_curve(struct sheet *sheet, const struct job_curve *curve);

/* A line of bars for each series, and one of function names. */
void chart_terminal_timeline(struct sheet *sheet, const struct job_result *job,
                             const struct samples *samples, const GArray *list);
