/*
 * Reads a stored result. Jansson decodes every value; this file only walks the brackets on the way
 * down to each job's samples, so that one sample at a time exists as JSON.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "host/base/fail.h"
#include "host/base/text.h"
#include "host/profile/store.h"
#include "host/result/migrate.h"

struct reader {
    const char *text, *next, *end;
    struct job_result_list jobs; /* those that have been read */
    struct samples samples;      /* of the job being read */
    uint64_t last_at;
    GError *wrong_job; /* what is wrong with the first job that is NULL */
    GError **error;
};

static bool reject_syntax(const struct reader *reader, const char *problem)
{
    size_t line = 1;

    if (reader->next >= reader->end)
        return reject(reader->error, "the JSON ends early; the file was cut short");
    for (const char *at = reader->text; at < reader->next; at++)
        line += *at == '\n';
    return reject(reader->error, "line %zu is not valid in a JSON result: %s", line, problem);
}

static char peek(struct reader *reader)
{
    reader->next += strspn(reader->next, " \t\r\n");
    return *reader->next;
}

static bool take(struct reader *reader, char mark)
{
    if (peek(reader) != mark)
        return false;
    reader->next++;
    return true;
}

static bool expect(struct reader *reader, char mark)
{
    char problem[] = "'?' expected";

    problem[1] = mark;
    return take(reader, mark) || reject_syntax(reader, problem);
}

static json_t *read_value(struct reader *reader)
{
    json_error_t problem;
    json_t *value =
        json_loadb(reader->next, MIN(reader->end - reader->next, INT_MAX),
                   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &problem);

    reader->next += problem.position;
    if (!value)
        reject_syntax(reader, problem.text);
    return value;
}

static bool read_array(struct reader *reader, bool (*read_element)(struct reader *))
{
    if (!expect(reader, '['))
        return false;
    if (take(reader, ']'))
        return true;
    do {
        if (!read_element(reader))
            return false;
    } while (take(reader, ','));
    return expect(reader, ']');
}

/* Reads members into `object`, but hands the elements of `array_key` to `read_element`. */
static bool read_object(struct reader *reader, json_t *object, const char *array_key,
                        bool (*read_element)(struct reader *))
{
    json_auto_t *seen = json_object();

    if (!expect(reader, '{'))
        return false;
    if (take(reader, '}'))
        return true;
    do {
        if (peek(reader) != '"')
            return reject_syntax(reader, "a field name expected");

        json_auto_t *name = read_value(reader);
        const char *key = json_string_value(name);

        if (!key || !expect(reader, ':'))
            return false;
        if (json_object_get(seen, key))
            return reject_syntax(reader, "duplicate object key");
        json_object_set(seen, key, name);
        if (strcmp(key, array_key) == 0 && peek(reader) == '[') {
            json_object_set_new(object, key, json_array());
            if (!read_array(reader, read_element))
                return false;
        } else if (json_object_set_new(object, key, read_value(reader)) != 0) {
            return false;
        }
    } while (take(reader, ','));
    return expect(reader, '}');
}

/* Fills in a count for each of the samples' events. The first sample says which those are. */
static bool read_sample_counts(struct samples *samples, json_t *stored, int64_t *counts,
                               GError **error)
{
    const char *event;
    const json_t *value;

    if (!json_is_object(stored))
        return reject(error, "counts must be an object");
    json_object_foreach (stored, event, value) {
        if (!json_is_integer(value) && !json_is_null(value))
            return reject(error, "counts.%s must be a whole number or null", event);
        if (!samples->count)
            list_add(&samples->events, result_text(event));
    }

    bool has_same_events = json_object_size(stored) == samples->events.len;

    for (size_t column = 0; has_same_events && column < samples->events.len; column++) {
        value = json_object_get(stored, samples->events.at[column]);
        has_same_events = value != NULL;
        counts[column] = json_is_integer(value) ? json_integer_value(value) : SAMPLE_ABSENT;
    }
    return has_same_events || reject(error, "counts must have the same events as the first sample");
}

static bool add_sample(struct reader *reader, const struct stored_sample *stored)
{
    struct samples *samples = &reader->samples;
    g_autofree int64_t *counts = g_new(int64_t, json_object_size(stored->counts));
    const struct sample sample = {
        .at = stored->at.value,
        .ip = stored->ip.value,
        .symbol = *stored->symbol ? stored->symbol : NULL,
        .steps = stored->steps.value,
        .tid = stored->tid.value,
    };

    if (samples->count && sample.at < reader->last_at)
        return reject(reader->error, "at must not lie before the sample before it");
    if (!read_sample_counts(samples, stored->counts, counts, reader->error))
        return false;
    if (stored->kept) {
        char *members = json_dumps(stored->kept, JSON_EMBED | JSON_ENSURE_ASCII);

        samples_set_more_json(samples, samples->count, g_strdup(members));
        free(members);
    }
    samples_add(samples, &sample, counts);
    reader->last_at = sample.at;
    return true;
}

static bool read_sample(struct reader *reader)
{
    json_auto_t *json = read_value(reader);

    if (!json)
        return false;

    struct stored_sample *stored = SHAPE_FROM_JSON(stored_sample, json, FOR_RESULT, reader->error);
    bool is_added = stored && add_sample(reader, stored);

    if (!is_added)
        g_prefix_error(reader->error, "not a valid result: jobs[%zu].samples[%zu].",
                       reader->jobs.len, reader->samples.count);
    SHAPE_FREE(stored_sample, stored);
    return is_added;
}

static bool read_job(struct reader *reader)
{
    json_auto_t *json = json_object();

    if (!read_object(reader, json, "samples", read_sample))
        return false;

    const json_t *samples = json_object_get(json, "samples");

    if (samples && !json_is_array(samples) && !json_is_null(samples))
        return reject(reader->error, "not a valid result: jobs[%zu].samples must be an array",
                      reader->jobs.len);
    json_object_del(json, "samples");

    /* Only after the last job is the format known, and a newer one explains a wrong shape. */
    struct job_result *job = SHAPE_FROM_JSON(job_result, json, FOR_RESULT,
                                             reader->wrong_job ? NULL : &reader->wrong_job);

    if (job) {
        job->samples = reader->samples;
        reader->samples = (struct samples){ 0 };
    }
    samples_clear(&reader->samples);
    list_add(&reader->jobs, job);
    return true;
}

static bool read_profile(struct result *result, GError **error)
{
    if (!result->jobs.len || !result->jobs.at[0]->profile)
        return true;
    result_set_profile(result, profile_load(result->jobs.at[0]->profile, error));
    if (!result->profile)
        g_prefix_error(error, "jobs[0].profile.");
    return result->profile;
}

/* Reads the whole text: the jobs into the reader, and all else into `head`. */
static bool read_document(struct reader *reader, json_t *head)
{
    if (peek(reader) != '{' && strstr(reader->next, "\"format\":"))
        return reject_syntax(reader, "text comes before the result; delete it");
    if (peek(reader) != '{')
        return reject(reader->error, "not a JSON result; name a file written by --json");

    bool parsed = read_object(reader, head, "jobs", read_job) &&
                  (!peek(reader) || reject_syntax(reader, "text follows the result"));
    json_int_t format = json_integer_value(json_object_get(head, "format"));

    /* A newer format explains any other complaint. */
    if (format > RESULT_FORMAT) {
        g_clear_error(reader->error);
        return reject(reader->error,
                      "the result has format %lld and this Ringside reads format %d; use a newer "
                      "Ringside",
                      format, RESULT_FORMAT);
    }
    if (parsed && format < 1)
        return reject(reader->error, "not a Ringside result, as it has no format number; name a "
                                     "file written by --json");
    return parsed;
}

/* Takes the reader's jobs. */
static struct result *assemble(struct reader *reader, const json_t *head)
{
    FOR_EACH (job, reader->jobs) {
        if (!job) {
            reject(reader->error, "jobs[%zu].%s", job_index, reader->wrong_job->message);
            return NULL;
        }
    }

    struct result *result = SHAPE_FROM_JSON(result, head, FOR_RESULT, reader->error);

    if (!result)
        return NULL;
    json_object_del(result->kept, "jobs"); /* the empty array that stood in for them */
    result->jobs = reader->jobs;
    reader->jobs = (struct job_result_list){ 0 };
    if (!result->machine)
        result->machine = SHAPE_NEW(result_machine);
    migrate_result(result);
    if (!read_profile(result, reader->error))
        g_clear_pointer(&result, result_free);
    return result;
}

struct result *result_parse_json(const char *text, GError **error)
{
    struct reader reader = {
        .text = text, .next = text, .end = text + strlen(text), .error = error
    };
    json_auto_t *head = json_object();
    struct result *result = NULL;

    if (read_document(&reader, head) && !(result = assemble(&reader, head)))
        g_prefix_error(error, "not a valid result: ");
    FOR_EACH (job, reader.jobs)
        SHAPE_FREE(job_result, job);
    g_free(reader.jobs.at);
    samples_clear(&reader.samples);
    g_clear_error(&reader.wrong_job);
    return result;
}

struct result *result_read_json(const char *path, GBytes *bytes)
{
    GError *error = NULL;
    size_t size_bytes = 0;
    const char *text = g_bytes_get_data(bytes, &size_bytes);
    /* A file as we wrote it needs no decoded copy, which matters at a million samples. */
    bool is_plain = size_bytes && text[0] == '{' && g_utf8_validate_len(text, size_bytes, NULL);
    g_autofree char *decoded = is_plain ? NULL : text_decode(text, size_bytes);
    struct result *result = result_parse_json(is_plain ? text : decoded, &error);

    if (!result)
        fail("%s: %s", path, error->message);
    return result;
}
