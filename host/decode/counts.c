/* A job's counts and regions. */
#include <string.h>

#include "abi/judge.h"
#include "host/decode/software.h"
#include "host/decode/threads.h"

#define MARKS_FRACTION 0.01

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

static json_t *summarise(const struct joined *joined, const char *source, bool sampled)
{
    /* The samples are the first run's. */
    const struct reading *shown = sampled ? &joined->first : &joined->median;
    const struct record_count *record = shown->record;
    json_t *count = json_pack("{sI}", "value", (json_int_t)shown->value);

    if (record)
        decode_add(count, "{so* so* so*}", "raw", decode_optional(record->raw), "in_marks",
                   decode_nonzero(record->in_marks.value), "hidden",
                   decode_nonzero(record->hidden.value));
    if (joined->readings->len > 1)
        decode_add(count, "{so so so sf}", "min", json_integer(joined->least.value), "median",
                   json_integer(joined->median.value), "max", json_integer(joined->most.value),
                   "spread",
                   ((double)joined->most.value - (double)joined->least.value) /
                       (double)MAX(joined->median.value, 1));
    decode_add(count, "{so* so* so*}", "disturbed", joined->disturbed ? json_true() : NULL,
               "source", decode_filled(source), "deviation",
               joined->deviation > 0 ? json_real(joined->deviation) : NULL);
    return count;
}

static json_t *join_count(const struct subject *subject, const struct record_event *event)
{
    struct job_decoding *decoding = subject->decoding;
    bool sampled = !subject->region && decoding->log->record->every;
    struct joined joined = join_event(subject, (int64_t)event->event, event->pass.value);
    json_t *count =
        joined.reason ? join_absent(joined.reason) : summarise(&joined, event->source, sampled);

    if (sampled && !joined.reason &&
        !g_ptr_array_find(decoding->sampled_runs, joined.first.run, NULL))
        g_ptr_array_add(decoding->sampled_runs, (void *)joined.first.run);
    if (!subject->region && !joined.reason && joined.first.record)
        threads_split(decoding, event, (sampled ? joined.first : joined.median).record);
    join_clear(&joined);
    return count;
}

static json_t *answer_software(struct subject subject, const struct software_answer *answer)
{
    if (answer->reason)
        return join_absent(answer->reason);
    subject.read = answer->read;

    struct joined joined = join_event(&subject, 0, 0);
    json_t *count = joined.reason
                        ? join_absent(joined.reason)
                        : summarise(&joined, answer->source, subject.decoding->log->record->every);

    decode_add(count, "{so*}", "unit", decode_filled(answer->unit));
    join_clear(&joined);
    return count;
}

void decode_describe_event(json_t *job, json_t *count, const struct record_event *event)
{
    decode_add(count, "{so* so* so* so* so*}", "scope", decode_filled(event->scope), "counter",
               decode_filled(event->counter), "rdpmc", decode_optional(event->rdpmc), "select",
               decode_hex(event->select), "pass", decode_optional(event->pass));
    if (event->leaks.value)
        notices_add(job, may_read_low, event->name);
    if (event->leaked_into.value)
        notices_add(job, may_read_high, event->name);
    if (event->reads_high.value)
        notices_add(job, zen_overcount);
}

/* What a reader of the whole program's count must know beside it. */
static void warn_of(const struct job_decoding *decoding, const struct record_event *event,
                    const json_t *count)
{
    const json_t *value = json_object_get(count, "value");
    double in_marks = json_number_value(json_object_get(count, "in_marks"));

    if (!value || json_is_null(value))
        return;
    if (!json_integer_value(value) && json_object_get(decoding->machine, "hypervisor") &&
        strcmp(event->source, "hardware") == 0)
        notices_add(decoding->job, zero_under_hypervisor, event->name);
    if (json_object_get(count, "hidden"))
        notices_add(decoding->job, vm_exits_counted, event->name,
                    json_integer_value(json_object_get(count, "hidden")));
    if (decoding->log->record->built_in)
        return;
    if (strstr(event->scope, "kernel") && *event->counter)
        notices_add(decoding->job, ring_0_is_ringside);
    if (in_marks > MARKS_FRACTION * json_number_value(value))
        notices_add(decoding->job, marks_in_total);
}

static json_t *decode_count(const struct subject *subject, const struct record_event *event)
{
    if (software_find(event) && !subject->region)
        return answer_software(*subject, software_find(event));

    json_t *count = *event->reason ? join_absent(event->reason) : join_count(subject, event);

    if (subject->region) {
        decode_add(count, "{so*}", "scope", decode_filled(event->scope));
    } else {
        decode_describe_event(subject->decoding->job, count, event);
        warn_of(subject->decoding, event, count);
    }
    return count;
}

/* The implicit TSC is the time of a region, where nothing else could be counted. */
static json_t *decode_all(const struct subject *subject)
{
    json_t *counts = json_object();

    FOR_EACH_RECORD (event, subject->decoding->log->others) {
        g_autofree char *name = g_utf8_make_valid(event->name, -1);

        if (!event->implicit.value || (subject->region && strcmp(event->source, "timed") == 0))
            json_object_set_new(counts, name, decode_count(subject, event));
    }
    return counts;
}

void decode_counts(struct job_decoding *decoding)
{
    struct subject subject = { decoding, NULL, read_count, 1, JUDGE_SLACK_INSTRUCTIONS };

    threads_list(decoding);
    decode_add(decoding->job, "{so s[]}", "counts", decode_all(&subject), "regions");
    subject.region = "";

    const struct run_log *first = join_first_run(&subject, 0);

    if (!first)
        return;
    FOR_EACH_RECORD (region, first->others) {
        subject.region = region->name;
        decode_append(decoding->job, "regions",
                      json_pack("{so so so* so}", "name", decode_text(region->name), "calls",
                                decode_number(region->calls), "items",
                                decode_nonzero(region->items), "counts", decode_all(&subject)));
    }
}
