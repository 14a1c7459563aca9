/* Writes a result as JSON: a line for each count, and for each sample. */
#include "host/result/write.h"

#include "host/profile/store.h"
#include "host/result/notices.h"

#define INDENT 2
/* As many digits as survive a trip through a double, so that 0.1 stays 0.1. */
#define DUMP_FLAGS (JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

/* Outside strings, JSON has neither of the characters that this escapes. */
static int write_escaped(const char *text, size_t size_bytes, void *out)
{
    for (size_t i = 0; i < size_bytes; i++) {
        if (text[i] == '<' || g_ascii_iscntrl(text[i]))
            fprintf(out, "\\u%04x", text[i]);
        else
            putc_unlocked(text[i], (FILE *)out);
    }
    return 0;
}

void write_json_value(const json_t *value, FILE *out)
{
    json_dump_callback(value ? value : json_null(), write_escaped, out, DUMP_FLAGS);
}

void write_json_string(const char *text, FILE *out)
{
    const char *end = text;

    while (g_ascii_isprint(*end) && *end != '"' && *end != '\\' && *end != '<')
        end++;
    if (*end) {
        g_autofree char *valid = g_utf8_make_valid(text, -1);
        json_auto_t *string = json_string(valid);

        write_json_value(string, out);
    } else {
        putc_unlocked('"', out);
        fwrite_unlocked(text, 1, end - text, out);
        putc_unlocked('"', out);
    }
}

/* With millions of them, printf() would take most of the time. */
static void write_number(const char *before, uint64_t number, unsigned base, FILE *out)
{
    char digits[sizeof("18446744073709551615")], *end = digits + sizeof(digits), *first = end;

    do
        *--first = "0123456789abcdef"[number % base];
    while (number /= base);
    fputs_unlocked(before, out);
    fwrite_unlocked(first, 1, end - first, out);
}

static void write_sample(const struct samples *samples, size_t row, bool exact, FILE *out)
{
    const struct sample *sample = samples_row(samples, row);

    write_number("{\"at\": ", sample->at, 10, out);
    if (sample->ip) {
        write_number(", \"ip\": \"0x", sample->ip, 16, out);
        putc_unlocked('"', out);
    }
    if (sample->symbol) {
        fputs_unlocked(", \"symbol\": ", out);
        write_json_string(sample->symbol, out);
    }
    if (sample->tid)
        write_number(", \"tid\": ", sample->tid, 10, out);
    if (exact)
        write_number(", \"steps\": ", sample->steps, 10, out);
    fputs_unlocked(", \"counts\": {", out);
    for (int column = 0; column < (int)samples->events.len; column++) {
        int64_t count = samples_count(samples, row, column);

        fputs_unlocked(column ? ", " : "", out);
        write_json_string(samples->events.at[column], out);
        if (count == SAMPLE_ABSENT)
            fputs_unlocked(": null", out);
        else
            write_number(count < 0 ? ": -" : ": ", ABS(count), 10, out);
    }
    putc_unlocked('}', out);
    if (row < samples->more_json.len && samples->more_json.at[row])
        fprintf(out, ", %s", samples->more_json.at[row]);
    putc_unlocked('}', out);
}

/* Starts a line inside an array or object. `key` is NULL in an array. */
static void write_line(size_t index, const char *key, int depth, FILE *out)
{
    fputs_unlocked(index ? ",\n" : "\n", out);
    for (int i = 0; i < depth * INDENT; i++)
        putc_unlocked(' ', out);
    if (key) {
        write_json_string(key, out);
        fputs(": ", out);
    }
}

static void write_end(char bracket, int depth, FILE *out)
{
    write_line(0, NULL, depth, out);
    putc(bracket, out);
}

static void write_samples(const struct job_result *job, int depth, FILE *out)
{
    write_line(1, "samples", depth, out);
    putc('[', out);
    for (size_t row = 0; row < job->samples.count; row++) {
        write_line(row, NULL, depth + 1, out);
        write_sample(&job->samples, row, job_samples_were_stepped(job), out);
    }
    write_end(']', depth, out);
}

static bool is_flat(json_t *value)
{
    const char *key;
    size_t index;
    json_t *inner;
    size_t nested = 0;

    json_object_foreach (value, key, inner)
        nested += json_is_object(inner) || json_is_array(inner);
    json_array_foreach (value, index, inner)
        nested += json_is_object(inner);
    return nested == 0;
}

static void write_nested(json_t *value, int depth, FILE *out);

/* A profile has thousands of functions, and laid out in full they would be half blanks. */
static void write_one_to_a_line(json_t *list, int depth, FILE *out)
{
    size_t index;
    json_t *item;

    putc('[', out);
    json_array_foreach (list, index, item) {
        write_line(index, NULL, depth + 1, out);
        write_json_value(item, out);
    }
    write_end(']', depth, out);
}

/* Leaves the object open. */
static void write_members(json_t *object, int depth, FILE *out)
{
    const char *key;
    size_t index = 0;
    json_t *value;

    putc('{', out);
    json_object_foreach (object, key, value) {
        write_line(index++, key, depth + 1, out);
        if (text_is(key, "functions") && json_is_array(value))
            write_one_to_a_line(value, depth + 1, out);
        else
            write_nested(value, depth + 1, out);
    }
}

static void write_nested(json_t *value, int depth, FILE *out)
{
    size_t index;
    json_t *item;

    if (is_flat(value)) {
        write_json_value(value, out);
    } else if (json_is_array(value)) {
        putc('[', out);
        json_array_foreach (value, index, item) {
            write_line(index, NULL, depth + 1, out);
            write_nested(item, depth + 1, out);
        }
        write_end(']', depth, out);
    } else {
        write_members(value, depth, out);
        write_end('}', depth, out);
    }
}

/* `warnings` and `problems` repeat the sentences of some notices. */
static struct text_list sentences_of(const struct notice_list *notices, bool problems)
{
    struct text_list sentences = { 0 };

    FOR_EACH (notice, *notices)
        if (problems ? notice_kind(notice) == NOTICE_PROBLEM : notice_is_warning(notice))
            list_add(&sentences, notice->text);
    return sentences;
}

static void write_job(const struct job_result *job, int depth, FILE *out)
{
    struct job_result shown = *job;

    shown.warnings = sentences_of(&job->notices, false);

    json_auto_t *json = SHAPE_TO_JSON(job_result, &shown, FOR_RESULT);

    write_members(json, depth, out);
    if (job->sampling || job->samples.count)
        write_samples(job, depth + 1, out);
    write_end('}', depth, out);
    g_free(shown.warnings.at);
}

/* The jobs come last, and only one at a time exists as JSON. */
void result_write_json(const struct result *result, FILE *out)
{
    struct result head = *result;

    head.jobs.len = 0;
    head.warnings = sentences_of(&result->notices, false);
    head.problems = sentences_of(&result->notices, true);
    if (result->profile)
        profile_store(result->profile, result->jobs.at[0]->profile);

    json_auto_t *json = SHAPE_TO_JSON(result, &head, FOR_RESULT);

    write_members(json, 0, out);
    write_line(1, "jobs", 1, out);
    putc('[', out);
    FOR_EACH (job, result->jobs) {
        write_line(job_index, NULL, 2, out);
        write_job(job, 2, out);
    }
    write_end(']', 1, out);
    write_end('}', 0, out);
    putc('\n', out);
    g_free(head.warnings.at);
    g_free(head.problems.at);
}
