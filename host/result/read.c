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
#include "host/result/field.h"
#include "host/result/notices.h"
#include "host/result/result.h"
#include "host/result/schema.h"
#include "lib/base.h"

#define HEXADECIMAL 16

struct reader {
    const char *text, *next, *end;
    struct result *result;
    struct samples *samples; /* of the job being read */
    uint64_t last_at;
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
    g_autoptr(json_t) seen = json_object();

    if (!expect(reader, '{'))
        return false;
    if (take(reader, '}'))
        return true;
    do {
        if (peek(reader) != '"')
            return reject_syntax(reader, "a field name expected");

        g_autoptr(json_t) name = read_value(reader);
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

/* Empties the sample of the fields that we know, and keeps the rest as text. */
static void keep_unknown_fields(struct samples *samples, json_t *sample)
{
    static const char *const known[] = { "at", "ip", "symbol", "tid", "steps", "counts" };

    for (size_t i = 0; i < ARRAY_LEN(known); i++)
        json_object_del(sample, known[i]);
    if (json_object_size(sample) == 0)
        return;

    char *members = json_dumps(sample, JSON_EMBED | JSON_ENSURE_ASCII);

    g_ptr_array_set_size(samples->unknown_fields, (int)samples->count - 1);
    g_ptr_array_add(samples->unknown_fields, g_strdup(members));
    free(members);
}

static bool add_sample(struct reader *reader, json_t *sample, GError **error)
{
    struct samples *samples = reader->samples;
    const struct sample row = {
        .at = field_integer(sample, "at"),
        .ip = strtoull(field_text(sample, "ip"), NULL, HEXADECIMAL),
        .symbol = g_intern_string(json_string_value(json_object_get(sample, "symbol"))),
        .steps = field_integer(sample, "steps"),
        .tid = field_integer(sample, "tid"),
    };
    size_t found = 0;

    if (samples->count && row.at < reader->last_at)
        return reject(error, "at must not lie before the sample before it");
    if (samples->count == 0) {
        FOR_EACH_MEMBER (event, count, sample, "counts")
            g_ptr_array_add(samples->events, (void *)g_intern_string(event));
    }

    g_autofree int64_t *counts = g_new(int64_t, samples->events->len);

    for (size_t column = 0; column < samples->events->len; column++) {
        const json_t *value = field_member(sample, "counts", samples->events->pdata[column]);

        found += value != NULL;
        counts[column] = json_is_integer(value) ? json_integer_value(value) : SAMPLE_ABSENT;
    }
    if (found != samples->events->len || found != field_size(sample, "counts"))
        return reject(error, "counts must have the same events as the first sample");
    samples_add(samples, &row, counts);
    reader->last_at = row.at;
    keep_unknown_fields(samples, sample);
    return true;
}

static bool read_sample(struct reader *reader)
{
    g_autoptr(json_t) sample = read_value(reader);

    if (!sample)
        return false;
    if (schema_check_sample(sample, reader->error) && add_sample(reader, sample, reader->error))
        return true;
    g_prefix_error(reader->error, "not a valid result: jobs[%u].samples[%zu].",
                   reader->result->samples->len - 1, reader->samples->count);
    return false;
}

static bool read_job(struct reader *reader)
{
    json_t *job = json_object();

    reader->samples = result_add_job(reader->result, job);
    if (!read_object(reader, job, "samples", read_sample))
        return false;

    const json_t *samples = json_object_get(job, "samples");

    if (samples && !json_is_array(samples) && !json_is_null(samples))
        return reject(reader->error, "not a valid result: jobs[%u].samples must be an array",
                      reader->result->samples->len - 1);
    json_object_del(job, "samples");
    return true;
}

static bool read_profile(struct reader *reader)
{
    const json_t *stored =
        json_object_get(json_array_get(result_jobs(reader->result), 0), "profile");

    if (!stored || json_is_null(stored))
        return true;
    result_set_profile(reader->result, profile_load(stored, reader->error));
    if (!reader->result->profile)
        g_prefix_error(reader->error, "jobs[0].profile.");
    return reader->result->profile;
}

static bool read_document(struct reader *reader)
{
    json_t *document = reader->result->document;

    json_object_clear(document);
    if (peek(reader) != '{' && strstr(reader->next, "\"format\":"))
        return reject_syntax(reader, "text comes before the result; delete it");
    if (peek(reader) != '{')
        return reject(reader->error, "not a JSON result; name a file written by --json");

    bool parsed = read_object(reader, document, "jobs", read_job) &&
                  (!peek(reader) || reject_syntax(reader, "text follows the result"));
    json_int_t format = field_integer(document, "format");

    /* A newer format explains any other complaint. */
    if (format > RESULT_FORMAT) {
        g_clear_error(reader->error);
        return reject(reader->error,
                      "the result has format %lld and this Ringside reads format %d; use a newer "
                      "Ringside",
                      format, RESULT_FORMAT);
    }
    if (!parsed)
        return false;
    if (format < 1)
        return reject(reader->error, "not a Ringside result, as it has no format number; name a "
                                     "file written by --json");
    if (!schema_check_document(document, reader->error) || !read_profile(reader)) {
        g_prefix_error(reader->error, "not a valid result: ");
        return false;
    }
    notices_adopt(document);
    FOR_EACH_ITEM (job, document, "jobs")
        notices_adopt(job);
    return true;
}

struct result *result_parse_json(const char *text, GError **error)
{
    struct reader reader = {
        .text = text,
        .next = text,
        .end = text + strlen(text),
        .result = result_new(),
        .error = error,
    };

    if (read_document(&reader))
        return reader.result;
    result_free(reader.result);
    return NULL;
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
