/* What can be shown for each interval of a sampled job: its events, then its IPC and MPKI. */
#pragma once

#include "host/result/metrics.h"

struct series {
    char *name;
    const char *source; /* "" if the event was not counted */
    bool disturbed;
    int column;         /* in the samples; for a metric, its numerator's */
    int divisor_column; /* -1 unless it is a metric */
    struct ratio ratio;
};

/* An array of struct series, which borrows from the result. */
GArray *series_list(const struct result *result, const struct job_result *job);

static inline const struct series *series_at(const GArray *list, size_t index)
{
    return &g_array_index(list, struct series, index);
}

static inline bool series_is_metric(const struct series *series)
{
    return series->divisor_column >= 0;
}

/* An event's count, or a metric's value, over rows [first, end). NAN if any part is unknown. */
double series_value(const struct series *series, const struct samples *samples, size_t first,
                    size_t end);
