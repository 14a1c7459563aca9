/* The snippets of `bench --sweep` as curves: each event against the number that was varied. */
#include <string.h>

#include "host/render/chart.h"
#include "host/render/report.h"

#define CURVES_MAX 64 /* a browser is slow to draw more, and the table has every value */

static const struct snippet_sweep *sweep_of(const struct job_result *job)
{
    return job->snippet ? job->snippet->sweep : NULL;
}

/* A swept snippet's name is NAME=VALUE, a blank, and the name that all of its sweep share. */
static const char *shared_name(const struct job_result *job)
{
    const char *blank = strchr(job->name, ' ');

    return blank ? blank + 1 : "";
}

static bool is_same_sweep(const struct job_result *one, const struct job_result *other)
{
    return sweep_of(other) && text_is(shared_name(one), shared_name(other)) &&
           text_is(sweep_of(one)->name, sweep_of(other)->name);
}

/* Returns whether the jobs of one sweep have enough values of the event for a curve. */
static bool write_curve(struct sheet *sheet, struct job_result_list sweep, const char *event)
{
    struct job_curve *curve = SHAPE_NEW(job_curve);

    curve->x_label = sweep_of(sweep.at[0])->name;
    curve->y_label = event;
    FOR_EACH (job, sweep) {
        const struct count *count = map_find(&job->counts, event);
        struct pair point = { amount_whole(sweep_of(job)->value), amount_real(count_value(count)) };

        if (count_has_value(count)) {
            curve->source = count->source;
            list_add(&curve->points, point);
        }
    }

    bool is_drawn = curve->points.len >= 2;

    if (is_drawn) {
        sheet_caption(sheet, "%s: %s (%s)", shared_name(sweep.at[0]), event, curve->source);
        chart_curve(sheet, curve);
    }
    SHAPE_FREE(job_curve, curve);
    return is_drawn;
}

void report_sweeps(struct sheet *sheet, const struct result *result)
{
    struct job_result **jobs = result->jobs.at;
    size_t drawn = 0;

    for (size_t first = 0, end = 1; first < result->jobs.len; first = end++) {
        if (!sweep_of(jobs[first]))
            continue;
        while (end < result->jobs.len && is_same_sweep(jobs[first], jobs[end]))
            end++;
        FOR_EACH (count, jobs[first]->counts) {
            if (drawn < CURVES_MAX)
                drawn += write_curve(sheet, (struct job_result_list){ jobs + first, end - first },
                                     count->name);
        }
    }
}
