/* Pairs the jobs, regions and counts of two results, and judges each pair. */
#include "host/diff/compare.h"

#include <math.h>
#include <string.h>

#include "host/diff/functions.h"
#include "host/render/value.h"
#include "host/result/field.h"

/* Namesakes among two lists of jobs, regions or figures. One of them may be NULL. */
struct pair {
    const json_t *old, *new;
    size_t old_index, new_index;
};

struct context {
    struct comparison comparison;
    const struct result *old, *new;
    const GArray *gates;
    bool has_marks;
};

/* The strictest of the event's gates. */
static const struct gate *find_gate(const GArray *gates, const char *event)
{
    const struct gate *found = NULL;

    for (size_t i = 0; i < gates->len; i++) {
        const struct gate *gate = &g_array_index(gates, struct gate, i);

        if (!gate->function && strcmp(gate->event, event) == 0 &&
            (!found || gate->limit_percent < found->limit_percent))
            found = gate;
    }
    return found;
}

/* A long double holds any count exactly, so a change of 1 is seen however large the count. */
static long double value_of(const json_t *count)
{
    const json_t *value = json_object_get(count, "value");

    return json_is_integer(value) ? (long double)json_integer_value(value)
                                  : (long double)field_number(count, "value");
}

/*
 * A count has VM exits hidden in it, a function's count from a profile has an error, and repeats on
 * real counters lie round their median.
 */
static long double doubt_of(const json_t *count)
{
    long double range = field_number(count, "max") - field_number(count, "min");

    return (long double)field_integer(count, "hidden") +
           (long double)field_integer(count, "error") + (isnan(range) ? 0 : range / 2);
}

static bool is_found(const json_t *count)
{
    return field_has_value(count) || *field_text(count, "answer");
}

static void judge(struct change *change)
{
    /* Each is multiplied by the other's items, which is exact where a division would not be. */
    long double old = value_of(change->old) * MAX(change->new_items, 1);
    long double new = value_of(change->new) * MAX(change->old_items, 1);
    long double doubt = doubt_of(change->old) * MAX(change->new_items, 1) +
                        doubt_of(change->new) * MAX(change->old_items, 1);
    long double allowed = change->gate ? old * (100 + change->gate->limit_percent) / 100 : 0;

    change->percent = old == new ? 0 : (double)(100 * (new - old) / fabsl(old));
    if (!is_found(change->old) || !is_found(change->new))
        change->verdict = VERDICT_ONE_SIDED;
    else if (isnan(change->percent))
        change->verdict = field_is(change->new, "answer", field_text(change->old, "answer"))
                              ? VERDICT_SAME
                              : VERDICT_CHANGED;
    else if (change->gate &&
             (field_flag(change->old, "disturbed") || field_flag(change->new, "disturbed")))
        change->verdict = VERDICT_UNTRUSTED;
    else if (doubt && change->gate && fabsl(new - allowed) <= doubt)
        change->verdict = VERDICT_UNSURE;
    else if (doubt && fabsl(new - old) <= doubt)
        change->verdict = VERDICT_NOISE;
    else if (new <= old)
        change->verdict = new < old ? VERDICT_LOWER : VERDICT_SAME;
    else if (!change->gate)
        change->verdict = VERDICT_HIGHER;
    else
        change->verdict =
            change->percent > change->gate->limit_percent ? VERDICT_ABOVE : VERDICT_WITHIN;
}

static void report_failure(GPtrArray *failures, const char *place, const struct change *change)
{
    const json_t *absent = field_has_value(change->new) ? change->old : change->new;

    if (change->verdict == VERDICT_ONE_SIDED)
        say(failures, "%s: %s is absent from the %s result: %s", place, change->event,
            field_has_value(change->new) ? "old" : "new",
            *field_text(absent, "reason") ? field_text(absent, "reason") : "it was not measured");
    else if (change->verdict == VERDICT_UNTRUSTED)
        say(failures, "%s: %s was disturbed, so it cannot be gated", place, change->event);
    else if (change->verdict == VERDICT_UNSURE && change->gate->function)
        say(failures,
            "%s: %s is too near the limit of %g%% to tell from samples or unfinished stacks; raise "
            "the limit, or lower --every",
            place, change->event, change->gate->limit_percent);
    else if (change->verdict == VERDICT_UNSURE && !field_integer(change->old, "hidden") &&
             !field_integer(change->new, "hidden"))
        say(failures,
            "%s: %s is too near the limit of %g%% to tell, as its repeats differ; raise the limit, "
            "or gate on an event that repeats",
            place, change->event, change->gate->limit_percent);
    else if (change->verdict == VERDICT_UNSURE)
        say(failures,
            "%s: %s is too near the limit of %g%% to tell, as VM exits add to it; raise the limit, "
            "or count on another --machine",
            place, change->event, change->gate->limit_percent);
    else if (change->verdict == VERDICT_ABOVE && isinf(change->percent))
        say(failures, "%s: %s rose from 0", place, change->event);
    else if (change->verdict == VERDICT_ABOVE)
        say(failures, "%s: %s rose by %s%%, above the limit of %g%%", place, change->event,
            number_real(change->percent).text, change->gate->limit_percent);
}

/* `is_new`: its job or region is only in the new result. */
static void add_change(struct context *context, struct change change, bool is_new)
{
    g_autofree char *name = g_strjoin(", region ", change.job, change.region, NULL);
    g_autofree char *subject = g_strdup_printf("%s in %s", change.event, name);

    judge(&change);
    if (is_new && is_found(change.new))
        change.verdict = VERDICT_NEW;
    if (is_found(change.old) && is_found(change.new))
        likeness_of_counts(&context->comparison, subject, change.old, change.new);
    if (change.gate)
        report_failure(context->comparison.failures, name, &change);
    if (change.gate || is_found(change.old) || is_found(change.new))
        g_array_append_val(context->comparison.changes, change);
}

/* The region marks are Ringside's code, and their work grows with the number of events. */
static const json_t *without_marks(struct context *context, const json_t *count)
{
    static const char *const values[] = { "value", "min", "max" };
    json_int_t in_marks = field_integer(count, "in_marks");

    if (!in_marks)
        return count;

    json_t *net = json_deep_copy(count);

    for (size_t i = 0; i < ARRAY_LEN(values); i++)
        if (json_is_integer(json_object_get(count, values[i])))
            json_object_set_new(net, values[i],
                                json_integer(field_integer(count, values[i]) - in_marks));
    json_array_append_new(context->comparison.counts, net);
    context->has_marks = true;
    return net;
}

/* `place` names the job and region. `old` or `new` is NULL when it is on one side only. */
static void compare_event(struct context *context, struct change place, const json_t *old,
                          const json_t *new, const char *event)
{
    place.event = event;
    place.old = without_marks(context, field_member(old, "counts", event));
    place.new = without_marks(context, field_member(new, "counts", event));
    place.gate = find_gate(context->gates, event);
    add_change(context, place, !old);
    place.old_items = field_integer(old, "items");
    place.new_items = field_integer(new, "items");
    if (place.old_items && place.new_items && place.old_items != place.new_items &&
        field_has_value(place.old) && field_has_value(place.new)) {
        g_autofree char *label = g_strconcat(event, " per item", NULL);

        place.event = g_string_chunk_insert(context->comparison.names, label);
        add_change(context, place, false);
    }
}

static void compare_counts(struct context *context, struct change place, const json_t *old,
                           const json_t *new)
{
    FOR_EACH_MEMBER (event, count, old, "counts")
        compare_event(context, place, old, new, event);
    FOR_EACH_MEMBER (event, count, new, "counts") {
        if (!field_member(old, "counts", event))
            compare_event(context, place, old, new, event);
    }
    /* A gate holds for every job, also one that did not ask for its event. */
    for (size_t i = 0; !place.region && i < context->gates->len; i++) {
        const char *event = g_array_index(context->gates, struct gate, i).event;

        if (!field_member(old, "counts", event) && !field_member(new, "counts", event))
            compare_event(context, place, old, new, event);
    }
}

/* The old list's items, then those that only the new has. Items of one name pair up in order. */
static GArray *pair_up(const json_t *old, const json_t *new, const char *list)
{
    g_autoptr(GHashTable) waiting =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_queue_free);
    GArray *pairs = g_array_new(TRUE, TRUE, sizeof(struct pair));

    FOR_EACH_ITEM (item, old, list) {
        char *name = (char *)field_text(item, "name");

        if (!g_hash_table_contains(waiting, name))
            g_hash_table_insert(waiting, name, g_queue_new());
        g_queue_push_tail(g_hash_table_lookup(waiting, name), GSIZE_TO_POINTER(item_index));
        g_array_append_val(pairs, ((struct pair){ .old = item, .old_index = item_index }));
    }
    FOR_EACH_ITEM (item, new, list) {
        GQueue *queue = g_hash_table_lookup(waiting, field_text(item, "name"));
        size_t at = queue && queue->length ? GPOINTER_TO_SIZE(g_queue_pop_head(queue)) : pairs->len;

        g_array_set_size(pairs, MAX(pairs->len, at + 1));
        g_array_index(pairs, struct pair, at).new = item;
        g_array_index(pairs, struct pair, at).new_index = item_index;
    }
    return pairs;
}

#define FOR_EACH_PAIR(pair_, pairs)                                                                \
    for (const struct pair *(pair_) = (void *)(pairs)->data; (pair_)->old || (pair_)->new;         \
         (pair_)++)

static const char *name_of(const struct pair *pair)
{
    return field_text(pair->old ? pair->old : pair->new, "name");
}

static void compare_region(struct context *context, struct change place, const struct pair *pair)
{
    json_int_t before = field_integer(pair->old, "items"),
               after = field_integer(pair->new, "items");
    json_int_t old_calls = field_integer(pair->old, "calls");
    json_int_t new_calls = field_integer(pair->new, "calls");

    place.region = name_of(pair);
    if (pair->old && pair->new &&before != after)
        say(context->comparison.notes, "%s, region %s: the number of items went from %lld to %lld",
            place.job, place.region, before, after);
    if (pair->old && pair->new &&old_calls != new_calls)
        say(context->comparison.warnings,
            "%s, region %s: the number of calls went from %lld to %lld", place.job, place.region,
            old_calls, new_calls);
    if (pair->new &&before && !after)
        say(context->comparison.skipped, "%s, region %s: the new run did no items", place.job,
            place.region);
    compare_counts(context, place, pair->old, pair->new);
}

static void compare_function(struct context *context, struct change place, const char *function)
{
    bool has_totals = context->old->profile->has_stacks && context->new->profile->has_stacks;
    struct gate one = { .event = place.gate->event, .function = function };
    g_autofree char *label = g_strdup_printf("%s in %s %s its callees", one.event, function,
                                             has_totals ? "and" : "without");
    json_t *old = functions_count(context->old, context->new, &one);
    json_t *new = functions_count(context->new, context->old, &one);

    json_array_append_new(context->comparison.counts, json_pack("[oo]", old, new));
    place.event = g_string_chunk_insert(context->comparison.names, label);
    place.old = old;
    place.new = new;
    add_change(context, place, false);
}

static void compare_functions(struct context *context, struct change place)
{
    for (size_t i = 0; i < context->gates->len; i++) {
        place.gate = &g_array_index(context->gates, struct gate, i);
        if (!place.gate->function)
            continue;

        g_autoptr(GPtrArray) functions = functions_gated(place.gate, context->old, context->new);

        for (size_t number = 0; number < functions->len; number++)
            compare_function(context, place, functions->pdata[number]);
        if (!context->old->profile->has_stacks || !context->new->profile->has_stacks)
            say(context->comparison.warnings,
                "the gate on %s leaves out what it calls; profile both sides with -g to gate that "
                "too",
                place.gate->function);
    }
}

static void compare_job(struct context *context, const struct pair *job)
{
    g_autofree char *name = value_job_name(job->new ? job->new : job->old);
    struct change place = { .job = g_string_chunk_insert(context->comparison.names, name) };
    g_autoptr(GArray) figures = pair_up(job->old, job->new, "figures");
    g_autoptr(GArray) regions = pair_up(job->old, job->new, "regions");

    if (!job->new) {
        say(context->comparison.failures, "%s is missing from the new result", name);
        return;
    }
    if (job->old) {
        likeness_of_jobs(&context->comparison, name, job->old, job->new);
        experiment_compare(&context->comparison, name, job->old, job->new, context->gates);
    }
    caveats_of_jobs(&context->comparison, name, job->old, job->new);
    compare_counts(context, place, job->old, job->new);
    if (job->old && !job->old_index)
        compare_functions(context, place);

    /* No gate applies to a figure: for some of them, more is better. */
    FOR_EACH_PAIR (pair, figures)
        add_change(
            context,
            (struct change){
                .job = place.job, .event = name_of(pair), .old = pair->old, .new = pair->new },
            !job->old);
    FOR_EACH_PAIR (pair, regions)
        compare_region(context, place, pair);

    g_autofree char *parting =
        job->old ? compare_samples(context->old, job->old_index, context->new, job->new_index)
                 : NULL;

    if (parting)
        say(context->comparison.notes, "%s: %s", name, parting);
}

static void require_sound(GPtrArray *failures, const struct result *result, const char *side)
{
    const char *problem = json_string_value(field_item(result->document, "problems", 0));

    if (!result_is_complete(result))
        say(failures, "the %s result is incomplete%s%s", side, problem ? ": " : "",
            problem ? problem : "");
    else if (json_array_size(result_jobs(result)) == 0)
        say(failures, "the %s result has no jobs", side);
    FOR_EACH_ITEM (job, result->document, "jobs") {
        g_autofree char *outcome = value_outcome(job);

        if (!value_job_succeeded(job))
            say(failures, "%s failed in the %s result: %s", field_text(job, "name"), side, outcome);
    }
}

struct comparison compare_results(const struct result *old, const struct result *new,
                                  const GArray *gates)
{
    g_autoptr(GArray) jobs = pair_up(old->document, new->document, "jobs");
    struct context context = {
        .comparison = {
            .changes = g_array_new(FALSE, FALSE, sizeof(struct change)),
            .unlike = g_ptr_array_new_with_free_func(g_free),
            .failures = g_ptr_array_new_with_free_func(g_free),
            .skipped = g_ptr_array_new_with_free_func(g_free),
            .warnings = g_ptr_array_new_with_free_func(g_free),
            .notes = g_ptr_array_new_with_free_func(g_free),
            .counts = json_array(),
            .names = g_string_chunk_new(BUFSIZ),
        },
        .old = old,
        .new = new,
        .gates = gates,
    };

    /* Two builds of one program often have two names. */
    if (old->profile && new->profile && jobs->len == 2 &&
        !g_array_index(jobs, struct pair, 0).new && !g_array_index(jobs, struct pair, 1).old) {
        g_array_index(jobs, struct pair, 0).new = g_array_index(jobs, struct pair, 1).new;
        g_array_set_size(jobs, 1);
    }
    require_sound(context.comparison.failures, old, "old");
    require_sound(context.comparison.failures, new, "new");
    likeness_of_machines(&context.comparison, old, new);
    caveats_of_results(&context.comparison, old, new);
    FOR_EACH_PAIR (job, jobs)
        compare_job(&context, job);
    if (context.has_marks)
        say(context.comparison.notes, "the totals are without the region marks' own work");
    return context.comparison;
}

void compare_free(struct comparison *comparison)
{
    g_array_unref(comparison->changes);
    g_ptr_array_unref(comparison->unlike);
    g_ptr_array_unref(comparison->failures);
    g_ptr_array_unref(comparison->skipped);
    g_ptr_array_unref(comparison->warnings);
    g_ptr_array_unref(comparison->notes);
    json_decref(comparison->counts);
    g_string_chunk_free(comparison->names);
}
