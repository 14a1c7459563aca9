/* The argument of --fail-above. */
#include <math.h>
#include <string.h>

#include "host/base/fail.h"
#include "host/diff/functions.h"
#include "host/profile/match.h"
#include "host/render/groups.h"
#include "host/render/value.h"

bool gate_parse(const char *text, struct gate *gate, GError **error)
{
    /* The last one, because an event such as cpu/event=0xc0/ has its own. */
    const char *equals = strrchr(text, '=');
    const char *limit = equals ? equals + 1 : text;
    char *end = NULL;
    double percent = g_ascii_strtod(limit, &end);

    /* Without its sign, 5 could mean five events, and 0.05 five percent. 0 can mean one thing. */
    if (equals == text || end == limit || !isfinite(percent) || percent < 0 ||
        (strcmp(end, "%") != 0 && (*end || percent != 0)))
        return reject(error,
                      "--fail-above %s: give a percentage of 0 or more, as in 2%%, or an event and "
                      "a percentage, as in instructions=0.5%%",
                      text);

    g_autofree char *subject = g_strndup(text, equals ? equals - text : 0);
    bool is_default = !equals || *subject == '@';

    if (text_is(subject, "@"))
        return reject(error, "--fail-above %s: name a function after the @", text);
    *gate = (struct gate){
        .event = g_strconcat(is_default ? GATE_COST : "", subject, NULL),
        .limit_percent = percent,
        .is_default = is_default,
    };

    char *at = strchr(gate->event, '@');

    if (at && at[1]) {
        *at = '\0';
        gate->function = at + 1;
    }
    return true;
}

static void collect_events(struct groups *events, const struct result *result)
{
    FOR_EACH (job, result->jobs)
        FOR_EACH (count, job->counts)
            groups_add(events, count->name, NULL);
}

/* The names of the events that some job has, with commas between; or NULL if it has `wanted`. */
static char *list_other_events(const char *wanted, const struct result *old,
                               const struct result *new)
{
    struct groups events = { 0 };
    GString *names = g_string_new(NULL);

    collect_events(&events, old);
    collect_events(&events, new);
    FOR_EACH (event, events)
        value_append(names, ", ", "%s", event->sentence);

    bool has_wanted = groups_have(&events, wanted);

    groups_clear(&events);
    return g_string_free(names, has_wanted);
}

static bool has_usage(const struct result *result, const char *event)
{
    FOR_EACH (job, result->jobs)
        if (map_find(&job->usage, event))
            return true;
    return false;
}

/* A result whose jobs all failed has no counts to speak of, and fails for that. */
static bool check_cost(const struct result *result, const char *side, GError **error)
{
    bool any_succeeded = false;

    FOR_EACH (job, result->jobs) {
        if (count_has_value(map_find(&job->counts, GATE_COST)))
            return true;
        FOR_EACH (region, job->regions)
            if (job->suite && count_has_value(map_find(&region->counts, GATE_COST)))
                return true;
        any_succeeded |= job_succeeded(job);
    }
    return !any_succeeded ||
           reject(error,
                  "--fail-above with no event gates on cost, which the %s result lacks; measure "
                  "with --machine translated, and with cost among the events if you give -e. Or "
                  "name an event, as in --fail-above instructions=0.5%%",
                  side);
}

bool gate_check_event(struct gate *gate, const struct result *old, const struct result *new,
                      GError **error)
{
    g_autofree char *others = list_other_events(gate->event, old, new);

    if (gate->is_default && (!check_cost(old, "old", error) || !check_cost(new, "new", error)))
        return false;
    if (!gate->function &&
        (gate->is_default || has_usage(old, gate->event) || has_usage(new, gate->event)))
        return true;
    if (!gate->function && others && old->profile && new->profile &&
        (match_best(old->profile, gate->event) != MATCH_NONE ||
         match_best(new->profile, gate->event) != MATCH_NONE)) {
        g_autofree char *function = gate->event;
        const char *event = new->profile->events[0].name;

        gate->event = g_strconcat(event, "@", function, NULL);
        gate->event[strlen(event)] = '\0';
        gate->function = gate->event + strlen(event) + 1;
    }
    if (gate->function)
        return functions_check_gate(gate, old, new, error);
    return !others || reject(error, "--fail-above: neither result has the event '%s'; they have %s",
                             gate->event, *others ? others : "none");
}
