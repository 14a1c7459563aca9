/* The sentence that sums a comparison up: how much changed, and where. */
#include "host/diff/answer.h"

#include <math.h>

#include "host/render/value.h"

#define PERCENT_SHOWN_MAX 1000

const char *answer_percent(double percent)
{
    if (isinf(percent))
        return "from 0";
    if (percent > PERCENT_SHOWN_MAX)
        return result_format("x%s", number_count(llround(1 + percent / 100)).text);
    return result_format("%s%s", percent > 0 ? "+" : "", number_percent(percent / 100).text);
}

/* The event that the user gated; else the cost; else the first that both sides have. */
static const char *choose_event(const GArray *changes)
{
    const char *event = NULL;

    for (size_t i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);

        if (isnan(change->percent))
            continue;
        if (change->gate && !change->gate->function && !change->run_ns)
            return change->event;
        if (!event || text_is(change->event, GATE_COST))
            event = change->event;
    }
    return event;
}

static bool has_moved(const struct change *change)
{
    return change->percent != 0 && change->verdict != VERDICT_NOISE;
}

/* The greatest rise matters most; and if nothing rose, the greatest fall. */
static bool matters_more(const struct change *one, const struct change *other)
{
    if (has_moved(one) != has_moved(other))
        return has_moved(one);
    return one->percent > 0 || other->percent > 0 ? one->percent > other->percent
                                                  : one->percent < other->percent;
}

static void describe(GString *sentence, const struct change *change)
{
    double percent = fabs(change->percent);

    g_string_append_printf(sentence, "%s of %s ", change->event, change->region ?: change->job);
    if (!percent)
        g_string_append(sentence, "did not change");
    else if (!has_moved(change))
        g_string_append(sentence, "changed by no more than the noise");
    else if (isinf(percent))
        g_string_append(sentence, "rose from 0");
    else if (percent > PERCENT_SHOWN_MAX)
        g_string_append_printf(sentence, "rose %s-fold", answer_percent(percent) + 1);
    else
        g_string_append_printf(sentence, "%s by %s", change->percent > 0 ? "rose" : "fell",
                               number_percent(percent / 100).text);
}

static void add_function(GString *sentence, const char *event, const struct pairing *pairing)
{
    double share;
    const char *name = functions_find_culprit(pairing, event, &share);

    if (name && share >= 1)
        g_string_append_printf(sentence, ", all of it in or under %s", name);
    else if (name)
        g_string_append_printf(sentence, ", %.0f%% of it in or under %s", floor(100 * share), name);
}

char *answer_of(const struct comparison *comparison, const struct pairing *pairing)
{
    const char *event = choose_event(comparison->changes);
    const struct change *leader = NULL;
    size_t count = 0, higher = 0, lower = 0;
    GString *sentence = g_string_new(NULL);

    for (size_t i = 0; event && i < comparison->changes->len; i++) {
        const struct change *change = &g_array_index(comparison->changes, struct change, i);

        if (!text_is(change->event, event) || isnan(change->percent))
            continue;
        count++;
        higher += has_moved(change) && change->percent > 0;
        lower += has_moved(change) && change->percent < 0;
        if (!leader || matters_more(change, leader))
            leader = change;
    }
    if (count > 1)
        g_string_printf(sentence, "Of %zu counts of %s, %zu rose and %zu fell. ", count, event,
                        higher, lower);
    if (leader && (count == 1 || has_moved(leader))) {
        g_string_append(sentence, count == 1 ? "The " : "Most of all, the ");
        describe(sentence, leader);
        if (has_moved(leader) && !leader->region)
            add_function(sentence, event, pairing);
        g_string_append_c(sentence, '.');
    }
    return g_strchomp(g_string_free(sentence, FALSE));
}
