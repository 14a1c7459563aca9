/* The events and metrics of a sampled job, interval by interval. */
#include "host/render/series.h"

#include <math.h>

static void free_series(void *series)
{
    g_free(((struct series *)series)->name);
}

GArray *series_list(const struct result *result, const struct job_result *job)
{
    const struct samples *samples = &job->samples;
    g_autoptr(GArray) ratios = ratios_find(result->machine, &job->counts);
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct series));

    g_array_set_clear_func(list, free_series);
    for (int column = 0; column < (int)samples->events.len; column++) {
        const struct count *count = job_count(job, samples->events.at[column]);
        const struct series series = {
            .name = g_strconcat(samples->events.at[column],
                                text_is(count->unit, UNIT_JOULES) ? " (uJ)" : "", NULL),
            .source = count->source,
            .disturbed = count->disturbed,
            .column = column,
            .divisor_column = -1,
        };

        g_array_append_val(list, series);
    }
    for (size_t i = 0; i < ratios->len; i++) {
        const struct ratio *ratio = &g_array_index(ratios, struct ratio, i);
        struct series series = {
            .source = ratio->source,
            .disturbed = ratio->disturbed,
            .column = samples_column(samples, ratio->numerator),
            .divisor_column = samples_column(samples, ratio->denominator),
            .ratio = *ratio,
        };

        if (ratio->kind != RATIO_MISS_RATE && series.column >= 0 && series.divisor_column >= 0) {
            series.name = g_strdup(ratio->name);
            g_array_append_val(list, series);
        }
    }
    return list;
}

static double sum(const struct samples *samples, int column, size_t first, size_t end)
{
    double total = 0;

    for (size_t row = first; row < end; row++) {
        int64_t count = samples_count(samples, row, column);

        total += count == SAMPLE_ABSENT ? NAN : (double)count;
    }
    return total;
}

double series_value(const struct series *series, const struct samples *samples, size_t first,
                    size_t end)
{
    double total = sum(samples, series->column, first, end);

    if (!series_is_metric(series))
        return total;
    return ratio_value(&series->ratio, total, sum(samples, series->divisor_column, first, end));
}
