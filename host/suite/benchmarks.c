/*
 * A harness that times itself reads the job's clock, on which a nanosecond is one instruction; or,
 * in a second run, one cycle of the cost. That run's `watching` has the first's instructions as
 * `earlier`, so that its log holds the whole result. If `watching` has a `clock_rate`, each
 * instruction or cycle was that many nanoseconds.
 */
#include "host/suite/benchmarks.h"

#include "abi/translation.h"
#include "host/base/json.h"
#include "host/result/notices.h"
#include "host/suite/reports.h"

/* Two readings of the clock take up to about 1,000 instructions. */
#define SHORT_SPAN_NS 200000

/* Errors below this share of a figure are not worth recording. */
#define NEGLIGIBLE 0.001

#define REASON_CLOCK_ONLY "the harness reports only a time"

/* The rows of one name. */
struct timing {
    const struct reported *first;
    double sum_ns, rounding_ns;
    size_t count;
};

static GString *output_in_log(const struct job_log *log)
{
    GString *output = g_string_new(NULL);

    for (size_t i = 0; i < log->output->len; i++) {
        const struct output_log *piece = &g_array_index(log->output, struct output_log, i);

        if (!piece->is_stderr)
            g_string_append_len(output, piece->bytes->str, (gssize)piece->bytes->len);
    }
    return output;
}

/* Go's packages may have benchmarks of one name. Those take their package's name too. */
static void tell_namesakes_apart(GArray *rows)
{
    g_autoptr(GHashTable) packages = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) shared = g_hash_table_new(g_str_hash, g_str_equal);
    struct reported *all = (struct reported *)rows->data;

    for (size_t i = 0; i < rows->len; i++) {
        const char *other = g_hash_table_lookup(packages, all[i].name);

        if (other && !text_is(other, all[i].package))
            g_hash_table_add(shared, (char *)all[i].name);
        g_hash_table_insert(packages, (char *)all[i].name, (char *)all[i].package);
    }
    for (size_t i = 0; i < rows->len; i++)
        if (g_hash_table_contains(shared, all[i].name))
            all[i].name = result_format("%s.%s", all[i].package, all[i].name);
}

static GPtrArray *gather_timings(const GArray *rows)
{
    GPtrArray *timings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < rows->len; i++) {
        const struct reported *row = &g_array_index(rows, struct reported, i);
        struct timing *timing = g_hash_table_lookup(by_name, row->name);

        if (!timing) {
            timing = g_new0(struct timing, 1);
            timing->first = row;
            g_hash_table_insert(by_name, (char *)row->name, timing);
            g_ptr_array_add(timings, timing);
        }
        timing->sum_ns += row->iteration_ns;
        timing->rounding_ns = fmax(timing->rounding_ns, row->rounding_ns);
        timing->count++;
    }
    return timings;
}

/* To three decimals, or fewer where the figure is large. */
static struct amount amount_of(double ns)
{
    return ns >= 1000 || ns == round(ns) ? amount_whole(llround(ns))
                                         : amount_real(round(ns * 1000) / 1000);
}

/* A figure that the report has rounded coarsely gets bounds, by which `diff` knows its doubt. */
static struct count *count_of(const struct timing *timing, const struct count *whole)
{
    struct count *count = count_absent(whole->name, "");
    double mean_ns = timing->sum_ns / (double)timing->count;

    count->value = amount_of(mean_ns);
    count->source = whole->source;
    count->scope = whole->scope;
    if (timing->rounding_ns > fmax(NEGLIGIBLE * mean_ns, 1)) {
        count->min = amount_of(fmax(mean_ns - timing->rounding_ns, 0));
        count->max = amount_of(mean_ns + timing->rounding_ns);
    }
    return count;
}

static struct count *find_count(const struct job_result *job, const struct timing *timing,
                                const struct count *whole)
{
    const json_t *tally = field_member(job->watching, "tallies", whole->name);
    bool is_instructions = tally && json_integer_value(tally) == TALLY_INSTRUCTIONS;
    bool is_second_run = json_object_get(job->watching, "earlier");

    if (!count_has_value(whole))
        return count_absent(whole->name, whole->reason);
    if (is_second_run ? text_is(whole->name, MODEL_COST) : is_instructions)
        return count_of(timing, whole);
    if (!is_instructions)
        return count_absent(whole->name, REASON_CLOCK_ONLY);

    const json_t *earlier = field_member(job->watching, "earlier", timing->first->name);
    struct count *count = earlier ? SHAPE_FROM_JSON(count, earlier, FOR_RESULT, NULL) : NULL;

    if (!count)
        return count_absent(whole->name, "the first run did not report it");
    count->name = whole->name;
    return count;
}

static void add_benchmark(struct job_result *job, const struct timing *timing)
{
    struct region *region = SHAPE_NEW(region);

    region->name = timing->first->name;
    region->harness = timing->first->harness;
    region->calls = SOME(timing->count);
    FOR_EACH (whole, job->counts)
        map_put(count, &region->counts, find_count(job, timing, whole));
    list_add(&job->regions, region);
}

/* The clock also moves on while every thread sleeps. */
static void add_doubts(struct job_result *job, const GArray *rows)
{
    double idle_ns = count_value(map_find(&job->usage, "idle-time"));
    const struct reported *brief = NULL, *sleepy = NULL;

    for (size_t i = rows->len; i-- > 0;) {
        const struct reported *row = &g_array_index(rows, struct reported, i);

        if (row->span_ns > 0 && row->span_ns < SHORT_SPAN_NS)
            brief = row;
        if (idle_ns > NEGLIGIBLE * fmax(row->span_ns, row->iteration_ns))
            sleepy = row;
    }
    if (brief)
        notices_add(&job->notices, benchmark_too_brief, brief->name);
    if (sleepy)
        notices_add(&job->notices, benchmark_may_sleep, idle_ns / 1e6);
}

static void undo_fast_clock(struct job_result *job, GArray *rows)
{
    double rate = json_number_value(json_object_get(job->watching, "clock_rate"));

    if (rate <= 1 || !rows->len)
        return;
    for (size_t i = 0; i < rows->len; i++) {
        struct reported *row = &g_array_index(rows, struct reported, i);

        row->iteration_ns /= rate;
        row->rounding_ns /= rate;
        row->span_ns /= rate;
    }
    notices_add(&job->notices, clock_ran_fast, rate);
}

static void add_reported(struct job_result *job, const GString *output)
{
    g_autoptr(GArray) rows = reports_read(output->str, output->len);

    undo_fast_clock(job, rows);
    tell_namesakes_apart(rows);

    g_autoptr(GPtrArray) timings = gather_timings(rows);

    for (size_t i = 0; i < timings->len; i++)
        add_benchmark(job, timings->pdata[i]);
    add_doubts(job, rows);
    if (rows->len && field_flag(job->watching, "wants_profiles"))
        notices_add(&job->notices, benchmarks_not_profiled);
}

static bool has_benchmarks(const struct job_result *job)
{
    FOR_EACH (region, job->regions)
        if (*region->harness)
            return true;
    return false;
}

static void withhold_total_cost(struct job_result *job)
{
    map_put(count, &job->counts,
            count_absent(MODEL_COST, "the suite's start-up was not simulated"));
    FOR_EACH (thread, job->threads)
        map_remove(count, &thread->counts, MODEL_COST);
}

void benchmarks_complete(struct result *result, const struct boot_log *log, const GString *output)
{
    struct job_result *job = result->jobs.len ? result->jobs.at[0] : NULL;

    if (!job || !job->suite)
        return;

    /* What was passed on as it came is the first run's. */
    if (json_object_get(job->watching, "earlier"))
        output = NULL;

    g_autoptr(GString) logged = output ? NULL : output_in_log(log->jobs->pdata[0]);

    /* A harness that marks its work may print times too, which are of whatever it ran. */
    if (!has_benchmarks(job))
        add_reported(job, output ?: logged);
    if (!job->regions.len && job_succeeded(job))
        result_add_problem(result, no_benchmarks);
    notices_add(&job->notices, valgrind_answered);
    if (field_flag(job->watching, "model_later"))
        withhold_total_cost(job);
}

static bool is_timed(const struct region *region)
{
    return *region->harness && !text_is(region->harness, HARNESS_VALGRIND);
}

bool benchmarks_need_cost(const struct job_result *job)
{
    if (!job_succeeded(job) || !field_member(job->watching, "tallies", MODEL_COST))
        return false;
    FOR_EACH (region, job->regions)
        if (*region->harness && !count_has_value(map_find(&region->counts, MODEL_COST)))
            return true;
    return false;
}

bool benchmarks_are_timed(const struct job_result *job)
{
    FOR_EACH (region, job->regions)
        if (is_timed(region))
            return true;
    return false;
}

json_t *benchmarks_save_instructions(const struct job_result *job)
{
    json_t *saved = json_object();

    FOR_EACH (region, job->regions)
        FOR_EACH (count, region->counts)
            if (is_timed(region) && count_has_value(count))
                json_object_set_new(saved, region->name, SHAPE_TO_JSON(count, count, FOR_RESULT));
    return saved;
}
