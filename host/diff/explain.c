#include "host/diff/explain.h"

#include <math.h>

#include "abi/seeds.h"
#include "host/diff/seeds.h"
#include "host/render/value.h"

#define SEEDS_GROWTH 4 /* four times the seeds at least halve the doubt */

static const char *explain_seeds(const struct change *change)
{
    size_t seeds = seeds_in_common(change->old, change->new);
    double old = count_value(change->old) / (double)MAX(change->old_items, 1);

    if (change->gate->function)
        return "as the program's work depends on its seed; mark the function as a region, which is "
               "counted under every seed";
    return result_format("as the seed moves the change by %s either way; measure both sides with "
                         "--seeds %zu, or raise the limit",
                         number_percent(change->seed_doubt / fmax(old, 1)).text,
                         MIN(seeds * SEEDS_GROWTH, (size_t)SEEDS_MAX));
}

/* What follows "too near the limit to tell". */
static const char *explain_doubt(const struct change *change)
{
    if (change->seed_doubt > 0)
        return result_format(", %s", explain_seeds(change));
    if (change->gate->function)
        return " from samples or unfinished stacks; raise the limit, or lower --every";
    if (change->old->hidden || change->new->hidden)
        return ", as VM exits add to it; raise the limit, or count on another --machine";
    return ", as its repeats differ; raise the limit, or gate on an event that repeats";
}

/* The part of a cost that rose most; or "" if the count has no parts. */
static const char *blame_part(const struct change *change)
{
    const char *name, *most_name = NULL;
    const json_t *cycles;
    int64_t most = 0;

    json_object_foreach (change->new->parts, name, cycles) {
        const json_t *before = json_object_get(change->old->parts, name);
        double rise = json_number_value(cycles) - json_number_value(before);

        if (before && rise > (double)most && rise < (double)INT64_MAX) {
            most = (int64_t)rise;
            most_name = name;
        }
    }
    if (!most_name || change->old_items)
        return "";

    g_autofree char *words = g_strdelimit(g_strdup(most_name), "_", ' ');

    return result_format("; its part for %s rose most, by %s cycles", words,
                         number_count(most).text);
}

static const char *explain_rise(const struct change *change)
{
    const struct gate *gate = change->gate;

    if (change->run_ns > 0)
        return result_format(
            "rose by %s, which is above %g%% of the run",
            number_duration(count_value(change->new) - count_value(change->old)).text,
            gate->limit_percent);
    if (isinf(change->percent))
        return "rose from 0";
    return result_format("rose by %s%%, above the limit of %g%%%s",
                         number_real(change->percent).text, gate->limit_percent,
                         blame_part(change));
}

void explain_failure(GPtrArray *failures, const char *place, const struct change *change)
{
    const struct count *absent = count_has_value(change->new) ? change->old : change->new;

    if (change->verdict == VERDICT_ONE_SIDED)
        say(failures, "%s: %s is absent from the %s result: %s", place, change->event,
            count_has_value(change->new) ? "old" : "new",
            absent && *absent->reason ? absent->reason : "it was not measured");
    else if (change->verdict == VERDICT_UNTRUSTED)
        say(failures, "%s: %s was disturbed, so it cannot be gated", place, change->event);
    else if (change->verdict == VERDICT_UNSURE && change->is_paced)
        say(failures,
            "%s: %s cannot be gated, as the program paces itself by the clock; fix its number of "
            "iterations, or measure it with `ringside suite`",
            place, change->event);
    else if (change->verdict == VERDICT_UNSURE)
        say(failures, "%s: %s is too near the limit of %g%% to tell%s", place, change->event,
            change->gate->limit_percent, explain_doubt(change));
    else if (change->verdict == VERDICT_ABOVE)
        say(failures, "%s: %s %s", place, change->event, explain_rise(change));
}
