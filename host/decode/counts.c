/* A job's counts and regions. */
#include <string.h>

#include "abi/event.h"
#include "abi/judge.h"
#include "abi/seeds.h"
#include "host/decode/software.h"
#include "host/decode/threads.h"

#define JOULES_PER_MICROJOULE 1e-6

static const char *read_count(const struct subject *subject, int64_t event, struct reading *reading)
{
    if (!subject->region)
        reading->record = gather_count(reading->run, RECORD_WHOLE_PROGRAM, event);
    FOR_EACH_RECORD (region, reading->run->others)
        if (!reading->record && g_strcmp0(region->name, subject->region) == 0)
            reading->record = gather_count(reading->run, region->region, event);
    if (!reading->record)
        return subject->decoding->log->damaged ? RECORD_LOST : "its pass did not reach the region";
    reading->value = (int64_t)reading->record->value.value;
    return reading->record->value.is_there ? NULL : reading->record->reason;
}

static struct count *summarise(const struct joined *joined, const char *name, const char *source,
                               bool sampled)
{
    if (joined->reason)
        return count_absent(name, joined->reason);

    /* The samples are the first run's. */
    const struct reading *shown = sampled ? &joined->first : &joined->median;
    struct count *count = SHAPE_NEW(count);

    count->name = result_text(name);
    count->value = amount_whole(shown->value);
    count->source = result_text(source);
    count->disturbed = joined->disturbed;
    if (shown->record) {
        count->raw = shown->record->raw;
        count->in_marks = (int64_t)shown->record->in_marks.value;
        count->hidden = (int64_t)shown->record->hidden.value;
    }
    if (joined->readings->len > 1) {
        count->min = amount_whole(joined->least.value);
        count->median = amount_whole(joined->median.value);
        count->max = amount_whole(joined->most.value);
        count->spread = amount_real(((double)joined->most.value - (double)joined->least.value) /
                                    (double)MAX(joined->median.value, 1));
    }
    if (joined->deviation > 0)
        count->deviation = amount_real(joined->deviation);
    return count;
}

/* Fewer seeds than usual were only probes, which found that the seed does not matter. */
static void add_seeds(struct count *count, const struct subject *subject, int64_t event,
                      uint64_t pass)
{
    g_autoptr(GArray) further = join_further_seeds(subject, event, pass);

    if (!count_has_value(count) || 1 + further->len < SEEDS_USUAL)
        return;
    list_add(&count->by_seed, amount_integer(count->value));
    for (size_t i = 0; i < further->len; i++)
        list_add(&count->by_seed, g_array_index(further, int64_t, i));
}

static struct count *join_count(const struct subject *subject, const struct record_event *event)
{
    struct job_decoding *decoding = subject->decoding;
    bool sampled = !subject->region && decoding->log->record->every;
    struct joined joined = join_event(subject, (int64_t)event->event, event->pass.value);
    struct count *count = summarise(&joined, event->name, event->source, sampled);

    if (!event->microjoules.value)
        add_seeds(count, subject, (int64_t)event->event, event->pass.value);
    if (sampled && !joined.reason &&
        !g_ptr_array_find(decoding->sampled_runs, joined.first.run, NULL))
        g_ptr_array_add(decoding->sampled_runs, (void *)joined.first.run);
    if (!subject->region && !joined.reason && joined.first.record)
        threads_split(decoding, event, (sampled ? joined.first : joined.median).record);
    join_clear(&joined);
    return count;
}

static struct count *answer_software(struct subject subject, const char *name, uint64_t event)
{
    const struct software_answer *answer = software_find(event);

    if (answer->reason)
        return count_absent(name, answer->reason);
    subject.read = answer->read;

    struct joined joined = join_event(&subject, (int64_t)event, 0);
    struct count *count =
        summarise(&joined, name, answer->source, subject.decoding->log->record->every);

    count->unit = answer->unit;
    add_seeds(count, &subject, (int64_t)event, 0);
    join_clear(&joined);
    return count;
}

void decode_describe_event(struct job_result *job, struct count *count,
                           const struct record_event *event)
{
    count->scope = result_text(event->scope);
    count->counter = result_text(event->counter);
    count->rdpmc = event->rdpmc;
    count->select = event->select;
    count->pass = event->pass;
    if (event->leaks.value)
        notices_add(&job->notices, may_read_low, event->name);
    if (event->leaked_into.value)
        notices_add(&job->notices, may_read_high, event->name);
    if (event->reads_high.value)
        notices_add(&job->notices, zen_overcount);
}

void decode_convert_energy(struct count *count, const struct record_event *event)
{
    struct amount *amounts[] = { &count->value, &count->min, &count->median,
                                 &count->max,   &count->low, &count->high };

    if (!event->microjoules.value || !count_has_value(count))
        return;
    for (size_t i = 0; i < ARRAY_LEN(amounts); i++)
        *amounts[i] = amount_real((double)amounts[i]->number * JOULES_PER_MICROJOULE);
    count->unit = UNIT_JOULES;
    count->raw = (struct optional){ 0 };
    count->in_marks = 0;
}

/* What a reader of the whole program's count must know beside it. */
static void add_notices(const struct job_decoding *decoding, const struct record_event *event,
                        const struct count *count)
{
    const struct record_sampling *sampling =
        decoding->first_run ? decoding->first_run->sampling : NULL;
    struct notice_list *notices = &decoding->job->notices;
    int64_t value = amount_integer(count->value);

    if (!count_has_value(count))
        return;
    if (!value && *decoding->machine->hypervisor && text_is(count->source, FROM_HARDWARE))
        notices_add(notices, zero_under_hypervisor, event->name);
    if (count->hidden)
        notices_add(notices, vm_exits_counted, event->name, (long long)count->hidden);
    if (event->microjoules.value && sampling && sampling->samples &&
        judge_too_coarse((int64_t)((uint64_t)value / sampling->samples), event->step.value))
        notices_add(notices, energy_coarse);
    if (decoding->log->record->built_in)
        return;
    if (strstr(event->scope, "kernel") && *event->counter)
        notices_add(notices, ring_0_is_ringside);
    if (judge_marks_matter((uint64_t)count->in_marks, (uint64_t)value))
        notices_add(notices, marks_in_total);
}

static struct count *decode_count(const struct subject *subject, const struct record_event *event)
{
    if (software_find(event->software.value) && !subject->region)
        return answer_software(*subject, event->name, event->software.value);

    struct count *count =
        *event->reason ? count_absent(event->name, event->reason) : join_count(subject, event);

    if (subject->region) {
        count->scope = result_text(event->scope);
    } else {
        decode_describe_event(subject->decoding->job, count, event);
        add_notices(subject->decoding, event, count);
    }
    decode_convert_energy(count, event);
    return count;
}

/* The implicit TSC is the time of a region, where nothing else could be counted. */
static void decode_all(const struct subject *subject, struct count_map *counts)
{
    FOR_EACH_RECORD (event, subject->decoding->log->others)
        if (!event->implicit.value || (subject->region && text_is(event->source, FROM_TIMED)))
            map_put(count, counts, decode_count(subject, event));
}

static void add_region(struct subject subject, const struct record_region *record)
{
    struct region *region = SHAPE_NEW(region);

    region->name = result_text(record->name);
    region->calls = SOME(record->calls);
    region->items = (int64_t)record->items;
    subject.region = record->name;
    decode_all(&subject, &region->counts);
    list_add(&subject.decoding->job->regions, region);
}

/* What the program asked of the system, whether or not those events were named. */
static void add_usage(struct subject subject)
{
    const struct run_log *first = subject.decoding->first_run;

    if (!first || !first->record->page_faults.is_there)
        return;
    for (uint64_t event = SOFTWARE_CLOCK; software_find(event); event++) {
        const char *name = software_find(event)->usage_name;

        if (name)
            map_put(count, &subject.decoding->job->usage, answer_software(subject, name, event));
    }
}

void decode_counts(struct job_decoding *decoding)
{
    struct subject subject = { decoding, NULL, read_count, 1, JUDGE_SLACK_INSTRUCTIONS };

    threads_list(decoding);
    decode_all(&subject, &decoding->job->counts);
    add_usage(subject);
    subject.region = "";

    const struct run_log *first = join_first_run(&subject, 0);

    if (first)
        FOR_EACH_RECORD (region, first->others)
            add_region(subject, region);
}
