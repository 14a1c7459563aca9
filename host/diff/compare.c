/* Pairs the jobs, regions and counts of two results, and judges each pair. */
#include "host/diff/compare.h"

#include <math.h>
#include <string.h>

#include "host/diff/explain.h"
#include "host/diff/functions.h"
#include "host/diff/pairs.h"
#include "host/diff/seeds.h"
#include "host/render/value.h"
#include "host/result/notices.h"

/* Turns cost into time, to set it beside idle time. */
#define CYCLES_PER_NS 3

struct context {
    struct comparison comparison;
    const struct result *old, *new;
    const GArray *gates;
    bool has_marks, has_means;
    bool is_suite; /* the job that is being compared */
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

/* Likewise, of the default gates on whole jobs. */
static const struct gate *find_default_gate(const GArray *gates)
{
    const struct gate *found = NULL;

    for (size_t i = 0; i < gates->len; i++) {
        const struct gate *gate = &g_array_index(gates, struct gate, i);

        if (gate->is_default && !gate->function &&
            (!found || gate->limit_percent < found->limit_percent))
            found = gate;
    }
    return found;
}

static long double value_of(const struct count *count)
{
    return count ? count->value.number : NAN;
}

/*
 * A count has VM exits hidden in it, a function's count from a profile has an error, and repeats on
 * real counters lie round their median.
 */
static long double doubt_of(const struct count *count)
{
    long double range = count ? count->max.number - count->min.number : NAN;

    if (!count)
        return 0;
    return (long double)count->hidden + (long double)count->error + (isnan(range) ? 0 : range / 2);
}

static bool is_found(const struct count *count)
{
    return count && (count_has_value(count) || *count->answer);
}

static void judge(struct change *change)
{
    /* Each is multiplied by the other's items, which is exact where a division would not be. */
    long double old = value_of(change->old) * MAX(change->new_items, 1);
    long double new = value_of(change->new) * MAX(change->old_items, 1);
    long double doubt = doubt_of(change->old) * MAX(change->new_items, 1) +
                        doubt_of(change->new) * MAX(change->old_items, 1) +
                        change->seed_doubt * MAX(change->old_items, 1) * MAX(change->new_items, 1);
    long double whole = change->run_ns > 0 ? change->run_ns : fabsl(old);
    long double allowed = change->gate ? old + whole * change->gate->limit_percent / 100 : 0;

    change->percent = old == new ? 0 : (double)(100 * (new - old) / fabsl(old));
    if (!is_found(change->old) || !is_found(change->new))
        change->verdict = VERDICT_ONE_SIDED;
    else if (isnan(change->percent))
        change->verdict =
            text_is(change->new->answer, change->old->answer) ? VERDICT_SAME : VERDICT_CHANGED;
    else if (change->gate && (change->old->disturbed || change->new->disturbed))
        change->verdict = VERDICT_UNTRUSTED;
    else if (change->gate &&
             ((change->is_paced && new != old) || (doubt && fabsl(new - allowed) <= doubt)))
        change->verdict = VERDICT_UNSURE;
    else if (doubt && fabsl(new - old) <= doubt)
        change->verdict = VERDICT_NOISE;
    else if (new <= old)
        change->verdict = new < old ? VERDICT_LOWER : VERDICT_SAME;
    else if (!change->gate)
        change->verdict = VERDICT_HIGHER;
    else
        change->verdict = (double)(100 * (new - old) / whole) > change->gate->limit_percent
                              ? VERDICT_ABOVE
                              : VERDICT_WITHIN;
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
        explain_failure(context->comparison.failures, name, &change);
    if (change.gate || is_found(change.old) || is_found(change.new))
        g_array_append_val(context->comparison.changes, change);
}

/* The region marks are Ringside's code, and their work grows with the number of events. */
static const struct count *without_marks(struct context *context, const struct count *count)
{
    if (!count || !count->in_marks)
        return count;

    struct count *net = SHAPE_COPY(count, count);

    net->value.number -= (long double)count->in_marks;
    net->min.number -= (long double)count->in_marks;
    net->max.number -= (long double)count->in_marks;
    list_add(&context->comparison.counts, net);
    context->has_marks = true;
    return net;
}

/* Where the seed matters, one run's value is an arbitrary choice. */
static const struct count *averaged(struct context *context, const struct count *count,
                                    size_t seeds)
{
    if (!seeds || !count->by_seed.len)
        return count;

    struct count *mean = SHAPE_COPY(count, count);

    mean->value = amount_whole(llroundl(seeds_mean(count, seeds)));
    list_add(&context->comparison.counts, mean);
    context->has_means = true;
    return mean;
}

static void set_counts(struct context *context, struct change *change, const struct count *old,
                       const struct count *new)
{
    size_t seeds = seeds_in_common(old, new);

    change->old = without_marks(context, averaged(context, old, seeds));
    change->new = without_marks(context, averaged(context, new, seeds));
    change->seed_doubt = (double)seeds_doubt(old, 1, new, 1);
}

/* A job or a region on one side. `counts` is NULL if that side does not have it. */
struct side_counts {
    const struct count_map *counts;
    int64_t items;
    const struct count_map *usage; /* NULL for a region */
};

static const struct count *find_count(struct side_counts side, const char *event)
{
    const struct count *count = side.counts ? map_find(side.counts, event) : NULL;

    return count || !side.usage ? count : map_find(side.usage, event);
}

static bool was_asked_for(struct side_counts side, const char *event)
{
    return side.counts && map_find(side.counts, event);
}

/* `place` names the job and region. */
static void compare_event(struct context *context, struct change place, struct side_counts old,
                          struct side_counts new, const char *event)
{
    place.event = event;
    set_counts(context, &place, find_count(old, event), find_count(new, event));
    place.gate = find_gate(context->gates, event);
    add_change(context, place, !old.counts);
    if (old.items && new.items && old.items != new.items &&count_has_value(place.old) &&
        count_has_value(place.new)) {
        place.event = result_format("%s per item", event);
        place.old_items = old.items;
        place.new_items = new.items;
        place.seed_doubt =
            (double)seeds_doubt(place.old, 1.0L / old.items, place.new, 1.0L / new.items);
        add_change(context, place, false);
    }
}

static void compare_counts(struct context *context, struct change place, struct side_counts old,
                           struct side_counts new)
{
    if (old.counts)
        FOR_EACH (count, *old.counts)
            compare_event(context, place, old, new, count->name);
    if (new.counts)
        FOR_EACH (count, *new.counts)
            if (!was_asked_for(old, count->name))
                compare_event(context, place, old, new, count->name);

    /* A gate holds for every job or benchmark, also one that did not ask for its event. */
    for (size_t i = 0; (!place.region || context->is_suite) && i < context->gates->len; i++) {
        const char *event = g_array_index(context->gates, struct gate, i).event;

        if (!was_asked_for(old, event) && !was_asked_for(new, event))
            compare_event(context, place, old, new, event);
    }
}

static bool has_moved(const struct change *change)
{
    return count_has_value(change->old) && count_has_value(change->new) &&
           value_of(change->old) != value_of(change->new);
}

/* Shows whatever moved of what was not asked for, and holds idle time to the default gate. */
static void compare_usage(struct context *context, struct change place,
                          const struct job_result *old, const struct job_result *new)
{
    const struct gate *default_gate = find_default_gate(context->gates);
    double busy_ns = count_value(map_find(&old->counts, GATE_COST)) / CYCLES_PER_NS;

    FOR_EACH (count, new->usage) {
        struct change change = place;
        bool is_shown = map_find(&old->counts, count->name) ||
                        map_find(&new->counts, count->name) ||
                        find_gate(context->gates, count->name);

        change.event = count->name;
        set_counts(context, &change, map_find(&old->usage, count->name), count);
        if (!has_moved(&change))
            continue;
        if (default_gate && text_is(count->name, GATE_IDLE) && busy_ns > 0) {
            change.event = is_shown ? GATE_IDLE " in the run" : GATE_IDLE;
            change.gate = default_gate;
            change.run_ns = busy_ns + count_value(change.old);
        }
        if (change.gate || !is_shown)
            add_change(context, change, false);
    }
}

static struct side_counts side_of_region(const struct region *region)
{
    return region ? (struct side_counts){ &region->counts, region->items, NULL }
                  : (struct side_counts){ 0 };
}

/* One of the two may be NULL. */
static void compare_region(struct context *context, struct change place, const struct region *old,
                           const struct region *new)
{
    struct comparison *comparison = &context->comparison;

    place.region = old ? old->name : new->name;
    place.is_paced = false; /* its calls and items say how much work it did */
    if (old && new && old->items != new->items)
        say(comparison->notes, "%s, region %s: the number of items went from %ld to %ld", place.job,
            place.region, old->items, new->items);
    if (old && new && old->calls.value != new->calls.value)
        say(comparison->warnings, "%s, region %s: the number of calls went from %lu to %lu",
            place.job, place.region, old->calls.value, new->calls.value);
    if (old && new && old->items && !new->items)
        say(comparison->skipped, "%s, region %s: the new run did no items", place.job,
            place.region);
    compare_counts(context, place, side_of_region(old), side_of_region(new));
}

/* A profile is of one seed, and all that the seed does to the job's total may lie in one function.
 */
static double doubt_of_one_seed(const struct context *context, const char *event)
{
    const struct count *old = job_count(context->old->jobs.at[0], event);
    const struct count *new = job_count(context->new->jobs.at[0], event);

    return (double)seeds_doubt(old, 1, new, 1) * sqrt((double)seeds_in_common(old, new));
}

static void compare_function(struct context *context, struct change place, const char *function)
{
    bool has_totals = context->old->profile->has_stacks && context->new->profile->has_stacks;
    struct gate one = { .event = place.gate->event, .function = function };
    struct count *old = functions_count(context->old, context->new, &one);
    struct count *new = functions_count(context->new, context->old, &one);

    list_add(&context->comparison.counts, old);
    list_add(&context->comparison.counts, new);
    place.event = result_format("%s in %s %s its callees", one.event, function,
                                has_totals ? "and" : "without");
    place.old = old;
    place.new = new;
    place.seed_doubt = has_moved(&place) ? doubt_of_one_seed(context, one.event) : 0;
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

static bool is_paced(const struct job_result *job)
{
    FOR_EACH (notice, job->notices)
        if (notice_is(notice, NOTICE_paced_by_clock))
            return true;
    return false;
}

/* `old` is NULL for a job that is new. */
static void compare_job(struct context *context, const struct job_result *old,
                        const struct job_result *new)
{
    const struct job_result nothing = { 0 }, *before = old ? old : &nothing;
    g_autofree char *name = value_job_name(new);
    struct change place = {
        .job = g_string_chunk_insert(context->comparison.names, name),
        .is_paced = is_paced(before) || is_paced(new),
    };
    g_autoptr(GArray) figures = PAIR_UP(&before->figures, &new->figures);
    g_autoptr(GArray) regions = PAIR_UP(&before->regions, &new->regions);

    if (old) {
        likeness_of_jobs(&context->comparison, name, old, new);
        experiment_compare(&context->comparison, name, old, new, context->gates);
    }
    caveats_of_jobs(&context->comparison, name, old, new);

    /* A suite's total is mostly its harness's, and grows with each new benchmark. */
    context->is_suite = before->suite && new->suite;
    if (!context->is_suite)
        compare_counts(context, place,
                       (struct side_counts){ old ? &old->counts : NULL, 0, &before->usage },
                       (struct side_counts){ &new->counts, 0, &new->usage });
    if (old && !context->is_suite)
        compare_usage(context, place, old, new);
    if (old && old == context->old->jobs.at[0])
        compare_functions(context, place);

    /* No gate applies to a figure: for some of them, more is better. */
    FOR_EACH_PAIR (pair, figures) {
        struct change change = {
            .job = place.job, .event = pair->name, .old = pair->old, .new = pair->new
        };

        add_change(context, change, !old);
    }
    FOR_EACH_PAIR (pair, regions)
        compare_region(context, place, pair->old, pair->new);

    g_autofree char *parting = old ? compare_samples(old, new) : NULL;

    if (parting)
        say(context->comparison.notes, "%s: %s", name, parting);
}

static void compare_jobs(struct context *context)
{
    const struct result *old = context->old, *new = context->new;
    g_autoptr(GArray) jobs = PAIR_UP(&old->jobs, &new->jobs);

    /* Two builds of one program often have two names. */
    if (old->profile && new->profile && old->jobs.len == 1 && new->jobs.len == 1) {
        compare_job(context, old->jobs.at[0], new->jobs.at[0]);
        return;
    }
    FOR_EACH_PAIR (pair, jobs) {
        if (pair->new) {
            compare_job(context, pair->old, pair->new);
            continue;
        }

        g_autofree char *vanished = value_job_name(pair->old);

        say(context->comparison.failures, "%s is missing from the new result", vanished);
    }
}

static const char *first_problem(const struct result *result)
{
    FOR_EACH (notice, result->notices)
        if (notice_kind(notice) == NOTICE_PROBLEM)
            return notice->text;
    return "";
}

static void require_sound(GPtrArray *failures, const struct result *result, const char *side)
{
    const char *problem = first_problem(result);

    if (!result->complete)
        say(failures, "the %s result is incomplete%s%s", side, *problem ? ": " : "", problem);
    else if (result->jobs.len == 0)
        say(failures, "the %s result has no jobs", side);
    FOR_EACH (job, result->jobs) {
        g_autofree char *outcome = value_outcome(job);

        if (!job_succeeded(job))
            say(failures, "%s failed in the %s result: %s", job->name, side, outcome);
    }
}

struct comparison compare_results(const struct result *old, const struct result *new,
                                  const GArray *gates)
{
    struct context context = {
        .comparison = {
            .changes = g_array_new(FALSE, FALSE, sizeof(struct change)),
            .unlike = g_ptr_array_new_with_free_func(g_free),
            .failures = g_ptr_array_new_with_free_func(g_free),
            .skipped = g_ptr_array_new_with_free_func(g_free),
            .warnings = g_ptr_array_new_with_free_func(g_free),
            .notes = g_ptr_array_new_with_free_func(g_free),
            .names = g_string_chunk_new(BUFSIZ),
        },
        .old = old,
        .new = new,
        .gates = gates,
    };

    require_sound(context.comparison.failures, old, "old");
    require_sound(context.comparison.failures, new, "new");
    likeness_of_machines(&context.comparison, old, new);
    caveats_of_results(&context.comparison, old, new);
    compare_jobs(&context);
    if (context.has_marks)
        say(context.comparison.notes, "the totals are without the region marks' own work");
    if (context.has_means)
        say(context.comparison.notes, "counts that depend on the seed are means over the seeds");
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
    FOR_EACH (count, comparison->counts)
        SHAPE_FREE(count, count);
    g_free(comparison->counts.at);
    g_string_chunk_free(comparison->names);
}
