/* Makes and frees results, and answers the common questions about their parts. */
#include "host/result/result.h"

struct result *result_new(void)
{
    struct result *result = SHAPE_NEW(result);

    result->format = RESULT_FORMAT;
    result->complete = true;
    result->machine = SHAPE_NEW(result_machine);
    return result;
}

void result_free(struct result *result)
{
    if (result)
        profile_free(result->profile);
    SHAPE_FREE(result, result);
}

void result_set_profile(struct result *result, struct profile *profile)
{
    result->profile = profile;
    if (!profile)
        return;

    struct job_result *job = result->jobs.at[0];

    profile_name_thread(profile, 0, job->name);
    FOR_EACH (thread, job->threads)
        profile_name_thread(profile, (uint32_t)thread->tid, thread->name);
    if (!job->profile)
        job->profile = json_object();
}

bool result_has_sibling(const struct result *result)
{
    FOR_EACH (job, result->jobs)
        if (job->sibling)
            return true;
    return false;
}

bool machine_is_emulator(const struct result_machine *machine)
{
    return text_is(machine->kind, ON_EMULATED) || text_is(machine->kind, ON_TCG);
}

bool machine_is_virtual(const struct result_machine *machine)
{
    return text_is(machine->kind, ON_KVM) || text_is(machine->kind, ON_VM);
}

bool job_exited(const struct job_result *job)
{
    return text_is(job->outcome, ENDED_EXITED);
}

bool job_succeeded(const struct job_result *job)
{
    return job_exited(job) && job->exit_code.value == 0;
}

bool job_is_repeated(const struct job_result *job)
{
    return job->repeats.value > 1;
}

bool job_samples_were_stepped(const struct job_result *job)
{
    return job->sampling && (job->sampling->exact || job->sampling->hidden);
}

int64_t job_period(const struct job_result *job)
{
    return job->sampling ? job->sampling->every : 0;
}

const char *job_trigger(const struct job_result *job)
{
    return job->sampling && *job->sampling->trigger ? job->sampling->trigger : "instructions";
}

const struct count *job_count(const struct job_result *job, const char *event)
{
    static const struct count *absent;
    const struct count *count = map_find(&job->counts, event);

    if (!absent)
        absent = count_absent("", "it was not measured");
    return count ? count : absent;
}

struct count *count_absent(const char *name, const char *reason)
{
    struct count *count = SHAPE_NEW(count);

    count->name = result_text(name);
    count->reason = result_text(reason);
    return count;
}

struct count *metric_new(const char *name, double value, const char *unit, const char *source,
                         bool disturbed)
{
    struct count *metric = SHAPE_NEW(count);

    metric->name = result_text(name);
    metric->value = amount_real(value);
    metric->unit = result_text(unit);
    metric->source = source;
    metric->disturbed = disturbed;

    /* A metric that has a value always has a `unit` in JSON, even an empty one. */
    if (!*unit)
        metric->kept = json_pack("{ss}", "unit", "");
    return metric;
}

bool count_has_value(const struct count *count)
{
    return count && amount_is_there(count->value);
}

double count_value(const struct count *count)
{
    return count ? (double)count->value.number : NAN;
}

const char *count_source(const struct count *count)
{
    return count ? count->source : "";
}

bool source_is_estimate(const char *source)
{
    return text_is(source, FROM_MODELLED) || text_is(source, FROM_TIMED);
}

bool source_repeats(const char *source)
{
    return text_is(source, FROM_STEPPED) || text_is(source, FROM_EMULATED) ||
           text_is(source, FROM_MODELLED) || text_is(source, FROM_TRANSLATED);
}

/* A source of a later release ranks last, so that it is the one that a metric names. */
static size_t inexactness(const char *source)
{
    static const char *const ranking[] = {
        FROM_STEPPED, FROM_TRANSLATED, FROM_EMULATED, FROM_HARDWARE,
        FROM_TIMED,   FROM_MODELLED,   NULL,
    };
    size_t rank = 0;

    while (ranking[rank] && !text_is(source, ranking[rank]))
        rank++;
    return rank;
}

const char *source_least_exact(const char *one, const char *other)
{
    return inexactness(one) >= inexactness(other) ? one : other;
}

bool texts_contain(const struct text_list *texts, const char *text)
{
    FOR_EACH (known, *texts)
        if (text_is(known, text))
            return true;
    return false;
}
