/* Finds the first interval in which two sampled runs differ. */
#include <math.h>
#include <string.h>

#include "host/diff/compare.h"
#include "host/render/number.h"
#include "host/render/series.h"

/* Real counters and timers never repeat, so they must differ by more than both of these. */
#define NOISE_FRACTION 0.05
#define NOISE_EVENTS   100

static bool repeats_exactly(const struct job_result *job, const char *event)
{
    return source_repeats(job_count(job, event)->source);
}

static const char *function_at(const struct job_result *job, size_t row)
{
    const char *symbol = samples_row(&job->samples, row)->symbol;

    return symbol ? symbol : "code with no symbol";
}

static bool counts_differ(int64_t old, int64_t new, bool is_exact)
{
    double noise = fmax(NOISE_EVENTS, NOISE_FRACTION * fmax((double)old, (double)new));

    if (old == SAMPLE_ABSENT || new == SAMPLE_ABSENT)
        return false;
    return is_exact ? old != new : fabs((double)old - (double)new) > noise;
}

/* The first row before `end` in which the event differs, or `end`. */
static size_t first_count_difference(const struct job_result *old, const struct job_result *new,
                                     const char *event, size_t end)
{
    int old_column = samples_column(&old->samples, event);
    int new_column = samples_column(&new->samples, event);
    bool is_exact = repeats_exactly(old, event) && repeats_exactly(new, event);
    size_t row = 0;

    while (row < end && !counts_differ(samples_count(&old->samples, row, old_column),
                                       samples_count(&new->samples, row, new_column), is_exact))
        row++;
    return row;
}

/* Symbols, not addresses: a rebuild moves code that does the same. Skid makes them vary, though. */
static size_t first_function_difference(const struct job_result *old, const struct job_result *new,
                                        size_t end)
{
    const char *trigger = job_trigger(old);
    size_t row = 0;

    if (!repeats_exactly(old, trigger) || !repeats_exactly(new, trigger))
        return end;
    while (row < end &&
           samples_row(&old->samples, row)->symbol == samples_row(&new->samples, row)->symbol)
        row++;
    return row;
}

static char *describe_parting(const struct job_result *old, const struct job_result *new,
                              size_t row, const char *event)
{
    GString *text = g_string_new(NULL);

    g_string_printf(text, "the runs part in interval %s (%s to %s %s), in %s",
                    number_count((int64_t)row + 1).text,
                    number_count((int64_t)samples_start(&new->samples, row)).text,
                    number_count((int64_t)samples_row(&new->samples, row)->at).text,
                    job_trigger(new), function_at(new, row));
    if (strcmp(function_at(old, row), function_at(new, row)) != 0)
        g_string_append_printf(text, " where the old run was in %s", function_at(old, row));
    if (event)
        g_string_append_printf(
            text, ": %s went from %s to %s", event,
            number_count(samples_count(&old->samples, row, samples_column(&old->samples, event)))
                .text,
            number_count(samples_count(&new->samples, row, samples_column(&new->samples, event)))
                .text);
    return g_string_free(text, FALSE);
}

/*
 * The first row before `end` in which a count differs, or `end`. Estimates go by themselves,
 * because they change whenever code or data moves and would hide where the work changed.
 */
static size_t first_difference(const struct job_result *old, const struct job_result *new,
                               bool estimates, size_t end, const char **event)
{
    for (size_t column = 0; column < old->samples.events.len; column++) {
        const char *name = old->samples.events.at[column];
        const char *source = job_count(old, name)->source;
        size_t row = source_is_estimate(source) == estimates
                         ? first_count_difference(old, new, name, end)
                         : end;

        *event = row < end ? name : *event;
        end = row;
    }
    return end;
}

char *compare_samples(const struct job_result *old, const struct job_result *new)
{
    size_t shared = MIN(old->samples.count, new->samples.count);
    const char *event = NULL;

    if (old->samples.count == 0 && new->samples.count == 0)
        return NULL;
    if (shared == 0 || job_period(old) != job_period(new) ||
        strcmp(job_trigger(old), job_trigger(new)) != 0)
        return g_strdup("the runs were not sampled alike, so only their totals are compared");

    size_t by_function = first_function_difference(old, new, shared);
    size_t row = first_difference(old, new, false, MIN(by_function + 1, shared), &event);

    row = MIN(row, by_function);
    if (row == shared && old->samples.count != new->samples.count)
        row = shared - 1;
    if (row == shared)
        row = first_difference(old, new, true, shared, &event);
    return row < shared ? describe_parting(old, new, row, event)
                        : g_strdup("the runs agree in every interval");
}
