/*
 * Each sampled event is the trigger of a run of its own. Read at another's samples, its counts
 * would go to whichever function each interval happened to end in.
 */
#include "host/plan/profile.h"

#include <string.h>

#include "host/base/fail.h"
#include "host/events/events.h"
#include "host/plan/translation.h"
#include "host/profile/object.h"
#include "host/profile/stream.h"
#include "host/profile/unwind.h"
#include "lib/executable.h"

/* About 30,000 samples a second of the events that come with every instruction. */
#define COMMON_PERIOD 100000
#define RARE_PERIOD   1000

#define RECORDS_EVENT  "branches"
#define RECORDS_PERIOD 10000

#define BBV_INTERVAL 100000000 /* as in the papers on SimPoint */

static uint64_t usual_period(const struct event *event)
{
    return g_regex_match_simple("miss|misp|refer|walk|fill|replace|clear|assist", event->name,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0)
               ? RARE_PERIOD
               : COMMON_PERIOD;
}

struct planning {
    GPtrArray *jobs;
    const struct options *options;
    char *const *argv;
    struct event *instructions;
};

/*
 * Each job counts instructions too, which show whether the runs did the same work. Only the first
 * keeps the program's output and files. `settings` come back in the log, for host/decode/profile.c.
 */
static struct plan_job *add_job(const struct planning *planning, GPtrArray *events,
                                uint64_t period_events, json_t *settings)
{
    struct options own = *planning->options;
    bool is_first = !planning->jobs->len;
    unsigned place = 0;

    while (place < events->len &&
           strcmp(((struct event *)events->pdata[place])->name, planning->instructions->name) != 0)
        place++;
    if (place == events->len)
        g_ptr_array_add(events, planning->instructions);
    own.every = 0;
    own.branch_records = false;
    own.fetch = is_first ? own.fetch : NULL;

    struct job *job = job_add(planning->jobs, &own, planning->argv[0], planning->argv, events);

    if (job->settings.cpu == JOB_CPU_ALL)
        fail("a profile is of one CPU; give --cpu a number, p-core or e-core");
    job->settings.flags |= own.stacks ? JOB_STACKS : 0;
    job->settings.period_events = period_events;
    job->settings.trigger = json_object_get(settings, "exact") ? place : 0;
    job->settings.output_max_bytes = is_first ? job->settings.output_max_bytes : 1;
    json_object_set_new(settings, "seed", json_integer((json_int_t)job->settings.seed));
    json_object_set_new(settings, "stacks", json_boolean(own.stacks));
    job->about->profiling = settings;
    return &job->settings;
}

/* As in struct stream_reading. */
static unsigned column_flags(enum tally tally)
{
    static const unsigned flags[TALLY_MODELLED] = {
        [TALLY_BRANCHES] = PROFILE_BRANCH, [TALLY_CONDITIONALS] = PROFILE_CONDITIONAL
    };

    return tally < TALLY_MODELLED ? flags[tally] : STREAM_MODELLED + (tally - TALLY_MODELLED);
}

static void add_exact_job(const struct planning *planning, GPtrArray *events)
{
    const struct options *options = planning->options;
    json_t *columns = json_object();

    for (size_t i = 0; i < events->len; i++) {
        const struct event *event = events->pdata[i];

        json_object_set_new(columns, event->name, json_integer(column_flags(event->tally - 1)));
    }

    struct plan_job *settings =
        add_job(planning, events, options->bbv ? options->every ?: BBV_INTERVAL : 0,
                json_pack("{so}", "exact", columns));

    settings->engine = ENGINE_TRANSLATED;
    settings->flags |= JOB_PROFILE | (options->bbv ? JOB_EXACT : 0);
}

/* With -b, samples of branches carry the records, so that each stands for as many branches. */
static bool carries_records(const struct options *options, const struct event *event)
{
    return options->branch_records && strcmp(event->name, RECORDS_EVENT) == 0;
}

static void add_sampled_job(const struct planning *planning, struct event *event)
{
    const struct options *options = planning->options;
    uint64_t period_events = options->every
                                 ?: carries_records(options, event) ? RECORDS_PERIOD
                                                                    : usual_period(event);
    GPtrArray *events = g_ptr_array_new();

    if (event->flags != EVENT_USER)
        fail("a profile takes events of a counter in ring 3 alone, not '%s'", event->name);
    if (options->bbv)
        fail("--bbv counts blocks exactly; sample %s in another profile", event->name);

    /* Two targets may lie closer than a counter can be armed for, and the next must make up. */
    if (period_events < 2 * PLAN_PERIOD_MIN && !options->step)
        fail("a profile's period is at least %d; raise --every", 2 * PLAN_PERIOD_MIN);
    g_ptr_array_add(events, event);
    add_job(planning, events, period_events, json_pack("{ss}", "sampled", event->name))->flags |=
        JOB_SCATTER | (carries_records(options, event) ? JOB_BRANCHES : 0);
}

/* Whether the translator's model stands in for counters, because the machine will have none. */
static bool uses_model(const struct options *options, bool host_has_counters)
{
    enum target_kind kind = options->setup.where.kind;

    if (options->setup.engine == ENGINE_TRANSLATED || kind == TARGET_TCG)
        return true;
    return (kind == TARGET_AUTO || kind == TARGET_KVM) && !host_has_counters && !options->iso &&
           !options->plan;
}

/* A period that nothing else would use asks for samples, so with one the model gives only `cost`.
 */
static bool is_exact(const struct options *options, const struct event *event, bool models)
{
    if (event->is_cost && (options->sampled || options->step))
        fail("`cost` is counted exactly, by translation; leave out --sampled and --step");
    if (!event->tally || options->sampled || options->step || carries_records(options, event))
        return false;
    return event->tally <= TALLY_MODELLED || event->is_cost || (models && !options->every);
}

void profile_add_jobs(GPtrArray *jobs, const struct options *options, char *const *argv,
                      bool host_has_counters)
{
    struct options plain = *options;
    bool models = uses_model(options, host_has_counters);
    bool has_cost =
        models && !options->sampled && !options->step && !options->every && !options->bbv;

    plain.every = 0;
    plain.events = g_ptr_array_copy(options->events, NULL, NULL);
    if (options->branch_records && !plain.events->len)
        g_ptr_array_add(plain.events, "instructions");
    if (options->branch_records)
        g_ptr_array_add(plain.events, RECORDS_EVENT);

    GPtrArray *events = job_events(&plain, has_cost ? "instructions," MODEL_COST : "instructions");
    GPtrArray *exact = g_ptr_array_new();
    json_t *names = json_array();

    plain.events = g_ptr_array_new();

    struct planning planning = { jobs, options, argv,
                                 job_events(&plain, "instructions")->pdata[0] };

    if (events->len > PROFILE_EVENTS_MAX)
        fail("%u events are over the limit of %d in a profile; name fewer", events->len,
             PROFILE_EVENTS_MAX);
    for (size_t i = 0; i < events->len; i++) {
        struct event *event = events->pdata[i];

        json_array_append_new(names, json_string(event->name));
        event->tally = translation_tally(event, SETUP_DEFAULT_CPU);
        if (is_exact(options, event, models))
            g_ptr_array_add(exact, event);
    }

    /* A period that nothing else would use asks for samples. */
    if (options->every && !options->bbv && exact->len == events->len &&
        !translation_is_needed(events))
        g_ptr_array_set_size(exact, 0);
    if (exact->len)
        add_exact_job(&planning, g_ptr_array_copy(exact, NULL, NULL));
    for (size_t i = 0; i < events->len; i++)
        if (!g_ptr_array_find(exact, events->pdata[i], NULL))
            add_sampled_job(&planning, events->pdata[i]);
    json_object_set_new(((struct job *)jobs->pdata[0])->about->profiling, "events", names);
}

struct job *profile_add_exact_job(GPtrArray *jobs, const struct options *options, char *const *argv,
                                  GPtrArray *events)
{
    struct options plain = *options;
    GPtrArray *exact = g_ptr_array_new();
    json_t *names = json_array();

    plain.events = g_ptr_array_new();

    struct planning planning = { jobs, options, argv,
                                 job_events(&plain, "instructions")->pdata[0] };

    for (size_t i = 0; i < events->len && exact->len < PROFILE_EVENTS_MAX; i++) {
        struct event *event = events->pdata[i];

        event->tally = translation_tally(event, SETUP_DEFAULT_CPU);
        if (event->tally) {
            g_ptr_array_add(exact, event);
            json_array_append_new(names, json_string(event->name));
        }
    }
    add_exact_job(&planning, exact);

    struct job *job = jobs->pdata[0];

    job->events = events;
    json_object_set_new(job->about->profiling, "events", names);
    return job;
}

GBytes *profile_unwind_table(const struct job *job, const struct job_file *file)
{
    static GHashTable *tables;

    if (!file->bytes || !(job->settings.flags & JOB_SCATTER) || !(job->settings.flags & JOB_STACKS))
        return NULL;
    tables = tables ?: g_hash_table_new(NULL, NULL);
    if (!g_hash_table_contains(tables, file->bytes))
        g_hash_table_insert(tables, file->bytes, unwind_make_table(file->bytes));
    return g_hash_table_lookup(tables, file->bytes);
}

void profile_describe_file(json_t *entry, GBytes *bytes)
{
    size_t size_bytes;
    const void *data = g_bytes_get_data(bytes, &size_bytes);
    struct executable program = { 0 };
    json_t *segments = json_array();

    executable_parse(&program, data, size_bytes);
    for (size_t i = 0; i < program.segment_count; i++)
        if (program.segments[i].executable)
            json_array_append_new(segments,
                                  json_pack("[II]", (json_int_t)program.segments[i].file_offset,
                                            (json_int_t)program.segments[i].vaddr));
    json_array_append_new(entry, json_pack("s?", object_build_id(data, size_bytes)));
    json_array_append_new(entry, segments);
}
