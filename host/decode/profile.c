/*
 * Joins the jobs of `ringside profile` into one, with its profile. One job counts all the exact
 * events, and each other event has a job that is sampled on it.
 */
#include <math.h>
#include <string.h>

#include "host/base/json.h"
#include "host/decode/parts.h"
#include "host/decode/split.h"
#include "host/profile/jumps.h"
#include "host/profile/name.h"
#include "host/profile/stream.h"

/* Runs whose instructions differ by more did other work. */
#define SAME_WORK_FRACTION 0.01

#define MUCH_UNNAMED_FRACTION 0.02

struct part {
    const struct job_log *log;
    struct job_result *job;
    const json_t *settings; /* see host/plan/profile.c */
    const struct samples *samples;
    struct symbols *symbols;
    struct stream_reading reading;
    int sampled_event; /* -1 if it counts exactly */
    GArray *hits;      /* of struct profile_leaf: one for each sample */
};

static uint32_t locate(void *context, uint64_t space, uint64_t vaddr, uint64_t date)
{
    struct part *part = context;

    return symbols_add_address(part->symbols, part->reading.profile, space, vaddr,
                               part->sampled_event < 0 ? date : PERF_MAP_UNDATED);
}

static void begin_part(struct profile *profile, struct part *part)
{
    part->reading =
        (struct stream_reading){ .profile = profile, .locate = locate, .context = part };
    part->sampled_event = -1;
    for (size_t i = 0; i < PROFILE_EVENTS_MAX; i++)
        part->reading.flags[i] = STREAM_NOT_COUNTED;
}

/* If it is this part's, and was counted. */
static void add_event(struct profile *profile, struct part *part, const char *name)
{
    const json_t *flags = field_member(part->settings, "exact", name);
    uint64_t every = flags ? 0 : part->log->record->every;

    if ((!flags && (!every || !field_is(part->settings, "sampled", name))) ||
        !count_has_value(map_find(&part->job->counts, name)) || every > PROFILE_COUNT_MAX ||
        profile->event_count == PROFILE_EVENTS_MAX || profile_find_event(profile, name) >= 0)
        return;
    if (flags)
        part->reading.flags[profile->event_count] = json_integer_value(flags);
    else
        part->sampled_event = (int)profile->event_count;
    profile->events[profile->event_count++] =
        (struct profile_event){ profile_text(name), (int64_t)every, 0 };
}

/*
 * The last sample is taken at the exit, which says nothing of where the program was busy. Any other
 * stands for the targets that it passed, of which one slow instruction may pass several. Once rows
 * are lost, neither that nor a row's stack is known.
 */
static void find_hits(struct profile *profile, struct part *part, uint64_t sample_count)
{
    const GArray *frames = part->reading.samples;
    bool is_whole = part->samples->count == sample_count;
    uint64_t every = profile->events[part->sampled_event].every, passed = 0;
    uint32_t first_thread = part->job->threads.len ? part->job->threads.at[0]->tid : 0;

    for (size_t row = 0; row + 1 < part->samples->count; row++) {
        const struct sample *sample = samples_row(part->samples, row);
        uint64_t before = passed;
        uint32_t frame =
            is_whole && row < frames->len ? g_array_index(frames, uint32_t, row) : PROFILE_NONE;

        passed = is_whole ? profile_targets_passed(every, field_integer(part->settings, "seed"),
                                                   sample->at)
                          : passed + 1;
        if (passed < before || passed > PROFILE_COUNT_MAX / every)
            return;
        if (frame == PROFILE_NONE)
            frame = stream_unknown_frame(profile, sample->tid ?: first_thread);

        struct profile_leaf hit = { frame,
                                    locate(part, sample->space, sample->ip, PERF_MAP_UNDATED),
                                    part->sampled_event, (int64_t)((passed - before) * every) };

        g_array_append_val(part->hits, hit);
    }
}

static void read_part(struct profile *profile, struct part *part)
{
    const struct run_log *run = part->log->runs->len ? part->log->runs->pdata[0] : NULL;
    const GString *stream = run ? run->profile.bytes : NULL;

    part->symbols = symbols_new(part->log);
    part->hits = g_array_new(FALSE, FALSE, sizeof(struct profile_leaf));
    if (stream && part->log->perf_map.bytes->len)
        stream_find_overwritten(symbols_perf_map(part->symbols), (uint8_t *)stream->str,
                                stream->len);
    stream_read(&part->reading, stream ? (uint8_t *)stream->str : (uint8_t *)"",
                stream ? stream->len : 0);
    if (part->sampled_event >= 0 && run && run->sampling)
        find_hits(profile, part, run->sampling->samples);
}

static void add_hit(struct profile *profile, struct profile_leaf hit)
{
    profile_counts(profile, hit.address)[hit.event] += hit.count;
    profile->events[hit.event].sum += hit.count;
    profile_add_leaf(profile, hit);
}

static void clear_part(struct part *part)
{
    g_array_unref(part->hits);
    stream_clear(&part->reading);
    symbols_free(part->symbols);
}

static void count_part(struct profile *profile, struct part *part)
{
    stream_count(&part->reading);
    for (size_t i = 0; i < part->hits->len; i++)
        add_hit(profile, g_array_index(part->hits, struct profile_leaf, i));
    clear_part(part);
}

static int64_t total_of(const struct job_result *job, const struct profile_event *event)
{
    const struct count *count = map_find(&job->counts, event->name);

    return count ? amount_integer(count->value) : 0;
}

/* What the total has and no address does is shown as such, so that shares are of the whole. */
static void add_remainder(struct profile *profile, struct job_result *job, uint32_t number)
{
    const struct profile_event *event = &profile->events[number];
    int64_t total = total_of(job, event);
    int64_t missing = CLAMP(total, 0, PROFILE_COUNT_MAX) - event->sum;

    /* The last period may end before its sample, and the last few be lost to skid. */
    if (event->every ? missing < 2 * event->every || missing < total / 1000 : missing <= 0)
        return;
    notices_add(&job->notices, counts_unplaced, missing, event->name);
    profile->is_partial = true;

    struct profile_module nowhere = { .name = g_intern_static_string("[not recorded]") };
    uint32_t address = profile_add_address(profile, profile_add_module(profile, nowhere), 0);

    name_profile(profile);
    add_hit(profile, (struct profile_leaf){ stream_unknown_frame(profile, 0), address, number,
                                            missing - missing % MAX(event->every, 1) });
}

/* Says how to have generated code named, if there is much and the program wrote no map. */
static void suggest_perf_map(const struct profile *profile, const struct part *part)
{
    static const struct {
        const char *module, *advice;
    } runtimes[] = {
        { "node", "run node with --perf-basic-prof" },
        { "libnode.so*", "run node with --perf-basic-prof" },
        { "libjvm.so", "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit" },
    };
    const char *advice = "have it write /tmp/perf-PID.map";
    int64_t unnamed = 0;

    for (uint32_t i = 0; i < profile->addresses->len; i++)
        if (text_is(MODULE_AT(profile, ADDRESS_AT(profile, i)->module)->name,
                    PROFILE_GENERATED_CODE))
            unnamed += profile_counts(profile, i)[0];
    for (uint32_t i = 0; i < profile->modules->len; i++)
        for (size_t j = 0; j < ARRAY_LEN(runtimes); j++)
            if (g_pattern_match_simple(runtimes[j].module, MODULE_AT(profile, i)->name))
                advice = runtimes[j].advice;

    double share = unnamed ? (double)unnamed / (double)profile->events[0].sum : 0;

    if (share >= MUCH_UNNAMED_FRACTION && !part->log->perf_map.bytes->len)
        notices_add(&part->job->notices, generated_code_unnamed, 100 * share,
                    profile->events[0].name, advice);
}

static bool is_sound(const struct profile *profile, const struct job_result *job)
{
    for (size_t i = 0; i < profile->event_count; i++) {
        const struct profile_event *event = &profile->events[i];

        if (event->sum > PROFILE_COUNT_MAX || (!event->every && event->sum > total_of(job, event)))
            return false;
    }
    return stream_is_sound(profile);
}

/* Each interval but the last must hold exactly its instructions. */
static bool has_whole_intervals(const struct profile *profile, const struct samples *samples)
{
    size_t next = 0;

    for (size_t row = 0; row < samples->count; row++) {
        uint64_t sum = 0;

        for (; next < profile->weights->len && WEIGHT_AT(profile, next)->interval == row &&
               WEIGHT_AT(profile, next)->count > 0;
             next++)
            sum += WEIGHT_AT(profile, next)->count;
        if (sum != samples_row(samples, row)->at - samples_start(samples, row) ||
            (row + 1 < samples->count && sum != (uint64_t)profile->interval))
            return false;
    }
    return next == profile->weights->len;
}

static void copy_missing_counts(struct count_map *to, const struct count_map *from)
{
    FOR_EACH (count, *from)
        if (!map_find(to, count->name))
            map_put(count, to, SHAPE_COPY(count, count));
}

/* Regions and threads pair up by their place, if they have the same name. */
static void copy_parts(struct job_result *job, const struct job_result *other)
{
    for (size_t i = 0; i < MIN(job->regions.len, other->regions.len); i++)
        if (text_is(job->regions.at[i]->name, other->regions.at[i]->name))
            copy_missing_counts(&job->regions.at[i]->counts, &other->regions.at[i]->counts);
    for (size_t i = 0; i < MIN(job->threads.len, other->threads.len); i++)
        if (text_is(job->threads.at[i]->name, other->threads.at[i]->name))
            copy_missing_counts(&job->threads.at[i]->counts, &other->threads.at[i]->counts);
}

static void join_job(struct job_result *job, const struct part *part)
{
    const struct job_result *other = part->job;
    const char *event = field_text(part->settings, "sampled");
    double own_work = count_value(map_find(&job->counts, "instructions"));
    double other_work = count_value(map_find(&other->counts, "instructions"));

    if (!map_find(&other->counts, event) || text_is(other->outcome, ENDED_REFUSED))
        map_put(count, &job->counts, count_absent(event, other->reason));
    else if (!text_is(other->outcome, job->outcome) ||
             other->exit_code.value != job->exit_code.value)
        notices_add(&job->notices, sampled_run_ended_unlike, event);
    else if (fabs(own_work - other_work) > SAME_WORK_FRACTION * own_work)
        notices_add(&job->notices, sampled_run_did_other_work, event,
                    100 * (other_work - own_work) / own_work);
    copy_missing_counts(&job->counts, &other->counts);
    copy_parts(job, other);
    if (!job->branch_records)
        job->branch_records = SHAPE_COPY(branch_records, other->branch_records);
    job->passes = SOME(job->passes.value + other->passes.value);

    /* Only the first run's output was asked for. */
    FOR_EACH (notice, other->notices)
        if (!notice_is(notice, NOTICE_output_dropped))
            notices_add_logged(&job->notices, notice->code, notice->text);
}

/* A suite is one exact job. Its profile has only what ran in benchmarks. */
static struct profile *split_suite(struct profile *profile, struct part *part)
{
    struct profile *all = split_finish(&part->reading, part->job);

    if (!all)
        notices_add(&part->job->notices, profile_unsound);
    if (all && !all->addresses->len)
        g_clear_pointer(&all, profile_free);
    clear_part(part);
    profile_free(profile);
    return all;
}

static struct profile *make_profile(struct part *parts, size_t count)
{
    struct profile *profile = profile_new();
    struct job_result *job = parts->job;

    profile->has_stacks = field_flag(parts->settings, "stacks");
    profile->interval = field_size(parts->settings, "exact") ? parts->log->record->every : 0;
    for (size_t i = 0; i < count; i++)
        begin_part(profile, &parts[i]);
    FOR_EACH_ITEM (name, parts->settings, "events")
        for (size_t i = 0; json_is_string(name) && i < count; i++)
            add_event(profile, &parts[i], json_string_value(name));
    if (job->suite)
        split_begin(&parts->reading, job);
    for (size_t i = 0; i < count; i++)
        read_part(profile, &parts[i]);
    name_profile(profile);
    if (job->suite)
        return split_suite(profile, parts);
    for (size_t i = 0; i < count; i++)
        count_part(profile, &parts[i]);
    jumps_keep_tail_calls(profile);
    for (size_t i = 1; i < count; i++)
        join_job(job, &parts[i]);
    if (profile->interval && !has_whole_intervals(profile, parts->samples)) {
        notices_add(&job->notices, intervals_incomplete);
        g_array_set_size(profile->weights, profile->interval = 0);
    }
    if (profile->event_count && !is_sound(profile, job))
        notices_add(&job->notices, profile_unsound);
    if (!profile->event_count || !is_sound(profile, job)) {
        profile_free(profile);
        return NULL;
    }
    for (uint32_t i = 0; i < profile->event_count; i++)
        add_remainder(profile, job, i);
    profile->is_partial |= profile_has_ambiguous_code(profile);
    suggest_perf_map(profile, parts);
    return profile;
}

void decode_profile(struct result *result, const struct boot_log *log)
{
    size_t count = result->jobs.len;
    struct part parts[PROFILE_EVENTS_MAX];

    if (!count || count > PROFILE_EVENTS_MAX || count != log->jobs->len)
        return;
    FOR_EACH (job, result->jobs) {
        if (!job->profiling)
            return;
        parts[job_index] = (struct part){ .log = log->jobs->pdata[job_index],
                                          .job = job,
                                          .settings = job->profiling,
                                          .samples = &job->samples };
    }

    struct profile *profile = make_profile(parts, count);

    /* The profile stands for the samples, and the first job for all. */
    samples_clear(&parts->job->samples);
    SHAPE_FREE(sampling, g_steal_pointer(&parts->job->sampling));
    while (result->jobs.len > 1)
        SHAPE_FREE(job_result, result->jobs.at[--result->jobs.len]);
    result_set_profile(result, profile);
}
