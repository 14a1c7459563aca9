/*
 * Joins the jobs of `ringside profile` into one, with its profile. One job counts all the exact
 * events, and each other event has a job that is sampled on it.
 */
#include <math.h>
#include <string.h>

#include "host/decode/parts.h"
#include "host/profile/jumps.h"
#include "host/profile/name.h"
#include "host/profile/stream.h"
#include "host/result/field.h"

/* Runs whose instructions differ by more did other work. */
#define SAME_WORK_FRACTION 0.01

struct part {
    const struct job_log *log;
    json_t *job;
    const json_t *settings; /* see host/plan/profile.c */
    struct samples *samples;
    struct symbols *symbols;
    struct stream_reading reading;
    int sampled_event; /* -1 if it counts exactly */
    GArray *hits;      /* of struct profile_leaf: one for each sample */
};

static uint32_t locate(void *context, uint64_t space, uint64_t vaddr)
{
    struct part *part = context;

    return symbols_add_address(part->symbols, part->reading.profile, space, vaddr);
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
        !field_has_value(field_member(part->job, "counts", name)) || every > PROFILE_COUNT_MAX ||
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
    uint32_t first_thread = field_integer(field_item(part->job, "threads", 0), "tid");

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

        struct profile_leaf hit = { frame, locate(part, sample->space, sample->ip),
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

static void count_part(struct profile *profile, struct part *part)
{
    stream_count(&part->reading);
    for (size_t i = 0; i < part->hits->len; i++)
        add_hit(profile, g_array_index(part->hits, struct profile_leaf, i));
    g_array_unref(part->hits);
    stream_clear(&part->reading);
    symbols_free(part->symbols);
}

/* What the total has and no address does is shown as such, so that shares are of the whole. */
static void add_remainder(struct profile *profile, json_t *job, uint32_t number)
{
    const struct profile_event *event = &profile->events[number];
    int64_t total = field_integer(field_member(job, "counts", event->name), "value");
    int64_t missing = CLAMP(total, 0, PROFILE_COUNT_MAX) - event->sum;

    /* The last period may end before its sample, and the last few be lost to skid. */
    if (event->every ? missing < 2 * event->every || missing < total / 1000 : missing <= 0)
        return;
    notices_add(job, counts_unplaced, missing, event->name);
    profile->is_partial = true;

    struct profile_module nowhere = { .name = g_intern_static_string("[not recorded]") };
    uint32_t address = profile_add_address(profile, profile_add_module(profile, nowhere), 0);

    name_profile(profile);
    add_hit(profile, (struct profile_leaf){ stream_unknown_frame(profile, 0), address, number,
                                            missing - missing % MAX(event->every, 1) });
}

static bool is_sound(const struct profile *profile, const json_t *job)
{
    for (size_t i = 0; i < profile->event_count; i++) {
        const struct profile_event *event = &profile->events[i];

        if (event->sum > PROFILE_COUNT_MAX ||
            (!event->every &&
             event->sum > field_integer(field_member(job, "counts", event->name), "value")))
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

static void take_counts(json_t *to, const json_t *from)
{
    FOR_EACH_MEMBER (name, count, from, "counts")
        if (!field_member(to, "counts", name))
            json_object_set(json_object_get(to, "counts"), name, count);
}

static void take_lists(json_t *job, const json_t *other, const char *list)
{
    FOR_EACH_ITEM (item, job, list)
        if (json_equal(json_object_get(item, "name"),
                       json_object_get(field_item(other, list, item_index), "name")))
            take_counts(item, field_item(other, list, item_index));
}

static void join_job(json_t *job, const struct part *part)
{
    const char *event = field_text(part->settings, "sampled");
    double own = field_number(field_member(job, "counts", "instructions"), "value");
    double other = field_number(field_member(part->job, "counts", "instructions"), "value");

    if (!field_member(part->job, "counts", event) || field_is(part->job, "outcome", "refused"))
        json_object_set_new(
            json_object_get(job, "counts"), event,
            json_pack("{sn ss}", "value", "reason", field_text(part->job, "reason")));
    else if (!field_is(part->job, "outcome", field_text(job, "outcome")) ||
             field_integer(part->job, "exit_code") != field_integer(job, "exit_code"))
        notices_add(job, sampled_run_ended_unlike, event);
    else if (fabs(own - other) > SAME_WORK_FRACTION * own)
        notices_add(job, sampled_run_did_other_work, event, 100 * (other - own) / own);
    take_counts(job, part->job);
    if (!json_object_get(job, "branch_records"))
        json_object_set(job, "branch_records", json_object_get(part->job, "branch_records"));
    take_lists(job, part->job, "regions");
    take_lists(job, part->job, "threads");
    decode_add(
        job, "{sI}", "passes",
        (json_int_t)((uint64_t)field_integer(job, "passes") + field_integer(part->job, "passes")));

    /* Only the first run's output was asked for. */
    FOR_EACH_ITEM (notice, part->job, "notices")
        if (!notice_is(notice, NOTICE_output_dropped))
            notices_copy(job, notice);
}

static struct profile *make_profile(struct part *parts, size_t count)
{
    struct profile *profile = profile_new();
    json_t *job = parts->job;

    profile->has_stacks = field_flag(parts->settings, "stacks");
    profile->interval = field_size(parts->settings, "exact") ? parts->log->record->every : 0;
    for (size_t i = 0; i < count; i++)
        begin_part(profile, &parts[i]);
    FOR_EACH_ITEM (name, parts->settings, "events")
        for (size_t i = 0; json_is_string(name) && i < count; i++)
            add_event(profile, &parts[i], json_string_value(name));
    for (size_t i = 0; i < count; i++)
        read_part(profile, &parts[i]);
    name_profile(profile);
    for (size_t i = 0; i < count; i++)
        count_part(profile, &parts[i]);
    jumps_keep_tail_calls(profile);
    for (size_t i = 1; i < count; i++)
        join_job(job, &parts[i]);
    if (profile->interval && !has_whole_intervals(profile, parts->samples)) {
        notices_add(job, intervals_incomplete);
        g_array_set_size(profile->weights, profile->interval = 0);
    }
    if (profile->event_count && !is_sound(profile, job))
        notices_add(job, profile_unsound);
    if (!profile->event_count || !is_sound(profile, job)) {
        profile_free(profile);
        return NULL;
    }
    for (uint32_t i = 0; i < profile->event_count; i++)
        add_remainder(profile, job, i);
    profile->is_partial |= profile_has_ambiguous_code(profile);
    return profile;
}

void decode_profile(struct result *result, const struct boot_log *log)
{
    json_t *jobs = result_jobs(result);
    size_t count = json_array_size(jobs);
    g_autofree struct part *parts = g_new0(struct part, count + 1);

    for (size_t i = 0; i < count && count == log->jobs->len; i++)
        parts[i] = (struct part){
            .log = log->jobs->pdata[i],
            .job = json_array_get(jobs, i),
            .settings =
                field_member(((struct job_log *)log->jobs->pdata[i])->about, "job", "profiling"),
            .samples = result->samples->pdata[i],
        };
    for (size_t i = 0; i < count; i++)
        json_object_del(json_array_get(jobs, i), "profiling");
    for (size_t i = 0; i < MAX(count, 1); i++)
        if (!parts[i].settings || count > PROFILE_EVENTS_MAX)
            return;

    json_t *job = json_incref(parts->job);
    struct profile *profile = make_profile(parts, count);

    json_object_del(job, "sampling");
    json_array_clear(jobs);
    g_ptr_array_set_size(result->samples, 0);
    result_add_job(result, job);
    result_set_profile(result, profile);
}
