/* The shape of a result, as tables, and the check of a stored result against them. */
#include "host/result/schema.h"

#include <string.h>

#include "host/base/fail.h"
#include "host/result/field.h"

#define ADDRESS_DIGITS_MAX 16

enum type {
    TEXT,
    FLAG,
    NATURAL,
    NUMBER,
    NUMBER_OR_NULL,
    INTEGER_OR_NULL,
    ADDRESS,
    POINT,
    OBJECT
};

static const char *const type_names[] = {
    [TEXT] = "a string",
    [FLAG] = "true or false",
    [NATURAL] = "a whole number, 0 or more",
    [NUMBER] = "a number",
    [NUMBER_OR_NULL] = "a number or null",
    [INTEGER_OR_NULL] = "a whole number or null",
    [ADDRESS] = "a string such as \"0x401000\"",
    [POINT] = "a pair of numbers",
    [OBJECT] = "an object",
};

enum {
    REQUIRED = 1 << 0,
    LIST = 1 << 1,   /* an array of the type */
    MAP = 1 << 2,    /* an object whose members are of the type */
    SOURCED = 1 << 3 /* where it is a number, a `source` must stand beside it */
};

/* Lists of these end with an empty one. */
struct rule {
    const char *field;
    enum type type;
    unsigned flags;
    const struct rule *inner; /* for OBJECT */
};

/* clang-format off */
static const struct rule value_rules[] = {
    { "value",     NUMBER_OR_NULL, REQUIRED | SOURCED, NULL },
    { "source",    TEXT,   0, NULL },
    { "reason",    TEXT,   0, NULL },
    { "scope",     TEXT,   0, NULL },
    { "unit",      TEXT,   0, NULL },
    { "note",      TEXT,   0, NULL },
    { "min",       NUMBER, 0, NULL },
    { "max",       NUMBER, 0, NULL },
    { "spread",    NUMBER, 0, NULL },
    { "deviation", NUMBER, 0, NULL },
    { "hidden",   NATURAL, 0, NULL },
    { "in_marks", NATURAL, 0, NULL },
    { "disturbed", FLAG,   0, NULL },
    { "noisy",     FLAG,   0, NULL },
    { 0 },
};

static const struct rule region_rules[] = {
    { "name",    TEXT,    REQUIRED, NULL },
    { "calls",   NATURAL, 0,        NULL },
    { "items",   NATURAL, 0,        NULL },
    { "counts",  OBJECT,  MAP,      value_rules },
    { "metrics", OBJECT,  MAP,      value_rules },
    { 0 },
};

static const struct rule thread_rules[] = {
    { "pid",    NATURAL, REQUIRED, NULL },
    { "tid",    NATURAL, REQUIRED, NULL },
    { "name",   TEXT,    REQUIRED, NULL },
    { "counts", OBJECT,  MAP,      value_rules },
    { 0 },
};

static const struct rule process_rules[] = {
    { "pid",       NATURAL, REQUIRED, NULL },
    { "name",      TEXT,    REQUIRED, NULL },
    { "exit_code", NATURAL, 0,        NULL },
    { "signal",    NATURAL, 0,        NULL },
    { 0 },
};

static const struct rule sampling_rules[] = {
    { "trigger",  TEXT,    0, NULL },
    { "every",    NATURAL, 0, NULL },
    { "exact",    FLAG,    0, NULL },
    { "lost",     NATURAL, 0, NULL },
    { "missed",   NATURAL, 0, NULL },
    { "overshot", NATURAL, 0, NULL },
    { "hidden",   NATURAL, 0, NULL },
    { 0 },
};

static const struct rule sample_rules[] = {
    { "at",     NATURAL,         REQUIRED,       NULL },
    { "ip",     ADDRESS,         0,              NULL },
    { "symbol", TEXT,            0,              NULL },
    { "steps",  NATURAL,         0,              NULL },
    { "counts", INTEGER_OR_NULL, REQUIRED | MAP, NULL },
    { 0 },
};

static const struct rule mark_rules[] = {
    { "x",     NUMBER, REQUIRED, NULL },
    { "label", TEXT,   0,        NULL },
    { 0 },
};

static const struct rule curve_rules[] = {
    { "name",   TEXT,   REQUIRED, NULL },
    { "source", TEXT,   0,        NULL },
    { "points", POINT,  LIST,     NULL },
    { "marks",  OBJECT, LIST,     mark_rules },
    { 0 },
};

static const struct rule bucket_rules[] = {
    { "from",  NUMBER,  REQUIRED, NULL },
    { "to",    NUMBER,  0,        NULL },
    { "count", NATURAL, REQUIRED, NULL },
    { 0 },
};

static const struct rule check_rules[] = {
    { "name",      TEXT,   REQUIRED, NULL },
    { "status",    TEXT,   REQUIRED, NULL },
    { "histogram", OBJECT, LIST,     bucket_rules },
    { 0 },
};

static const struct rule notice_rules[] = {
    { "code", TEXT, REQUIRED, NULL },
    { "kind", TEXT, REQUIRED, NULL },
    { "text", TEXT, REQUIRED, NULL },
    { 0 },
};

static const struct rule job_rules[] = {
    { "name",                 TEXT,    REQUIRED, NULL },
    { "outcome",              TEXT,    REQUIRED, NULL },
    { "exit_code",            NATURAL, 0,        NULL },
    { "argv",                 TEXT,    LIST,     NULL },
    { "host_cpus",            NATURAL, LIST,     NULL },
    { "translated_cpu",       TEXT,    0,        NULL },
    { "host_siblings",        FLAG,    0,        NULL },
    { "stop",                 OBJECT,  0,        NULL },
    { "time_ns",              NUMBER,  0,        NULL },
    { "counts",               OBJECT,  MAP,      value_rules },
    { "metrics",              OBJECT,  MAP,      value_rules },
    { "regions",              OBJECT,  LIST,     region_rules },
    { "seed",                 NATURAL, 0,        NULL },
    { "visible_cpus",         NATURAL, 0,        NULL },
    { "threads",              OBJECT,  LIST,     thread_rules },
    { "processes",            OBJECT,  LIST,     process_rules },
    { "memory_bytes",         NATURAL, 0,        NULL },
    { "sampling",             OBJECT,  0,        sampling_rules },
    { "curves",               OBJECT,  LIST,     curve_rules },
    { "figures",              OBJECT,  LIST,     value_rules },
    { "checks",               OBJECT,  LIST,     check_rules },
    { "msrs",                 OBJECT,  LIST,     NULL },
    { "unsupported_syscalls", OBJECT,  LIST,     NULL },
    { "files",                OBJECT,  LIST,     NULL },
    { "stdin",                OBJECT,  0,        NULL },
    { "environment",          OBJECT,  0,        NULL },
    { "private_inputs",       FLAG,    0,        NULL },
    { "missing_files",        TEXT,    LIST,     NULL },
    { "notices",              OBJECT,  LIST,     notice_rules },
    { "warnings",             TEXT,    LIST,     NULL },
    { 0 },
};

static const struct rule machine_rules[] = {
    { "kind",  TEXT,   0,    NULL },
    { "cpu",   TEXT,   0,    NULL },
    { "pmu",   TEXT,   0,    NULL },
    { "cores", OBJECT, LIST, NULL },
    { 0 },
};

static const struct rule document_rules[] = {
    { "format",   NATURAL, REQUIRED,        NULL },
    { "complete", FLAG,    REQUIRED,        NULL },
    { "problems", TEXT,    LIST,            NULL },
    { "notices",  OBJECT,  LIST,            notice_rules },
    { "warnings", TEXT,    LIST,            NULL },
    { "machine",  OBJECT,  0,               machine_rules },
    { "jobs",     OBJECT,  REQUIRED | LIST, job_rules },
    { 0 },
};
/* clang-format on */

static bool is_address(const char *text)
{
    if (!text || !g_str_has_prefix(text, "0x"))
        return false;
    text += strlen("0x");

    size_t digits = strspn(text, "0123456789abcdefABCDEF");

    return digits > 0 && digits <= ADDRESS_DIGITS_MAX && !text[digits];
}

static bool has_type(const json_t *value, enum type type)
{
    switch (type) {
    case TEXT:
        return json_is_string(value);
    case FLAG:
        return json_is_boolean(value);
    case NATURAL:
        return json_is_integer(value) && json_integer_value(value) >= 0;
    case NUMBER:
        return json_is_number(value);
    case NUMBER_OR_NULL:
        return json_is_number(value) || json_is_null(value);
    case INTEGER_OR_NULL:
        return json_is_integer(value) || json_is_null(value);
    case ADDRESS:
        return is_address(json_string_value(value));
    case POINT:
        return json_is_number(json_array_get(value, 0)) && json_is_number(json_array_get(value, 1));
    default:
        return json_is_object(value);
    }
}

static bool check_object(json_t *object, const struct rule *rules, GError **error);

/* An error begins as the end of a sentence, and each caller puts its part of the path in front. */
static bool check_value(json_t *value, const struct rule *rule, GError **error)
{
    if (!has_type(value, rule->type))
        return reject(error, " must be %s", type_names[rule->type]);
    if (rule->inner && !check_object(value, rule->inner, error)) {
        g_prefix_error(error, ".");
        return false;
    }
    return true;
}

static bool check_field(json_t *object, const struct rule *rule, GError **error)
{
    json_t *value = json_object_get(object, rule->field);

    if (!value || (json_is_null(value) && !(rule->flags & REQUIRED)))
        return !(rule->flags & REQUIRED) || reject(error, " is missing");
    if ((rule->flags & SOURCED) && json_is_number(value) && field_is(object, "source", ""))
        return reject(error, " has no source");
    if (!(rule->flags & (LIST | MAP)))
        return check_value(value, rule, error);
    if (json_typeof(value) != (rule->flags & LIST ? JSON_ARRAY : JSON_OBJECT))
        return reject(error, " must be %s", rule->flags & LIST ? "an array" : "an object");
    FOR_EACH_ITEM (item, object, rule->field) {
        if (!check_value(item, rule, error)) {
            g_prefix_error(error, "[%zu]", item_index);
            return false;
        }
    }
    FOR_EACH_MEMBER (key, member, object, rule->field) {
        if (!check_value(member, rule, error)) {
            g_prefix_error(error, ".%s", key);
            return false;
        }
    }
    return true;
}

static bool check_object(json_t *object, const struct rule *rules, GError **error)
{
    for (const struct rule *rule = rules; rule->field; rule++) {
        if (!check_field(object, rule, error)) {
            g_prefix_error(error, "%s", rule->field);
            return false;
        }
    }
    return true;
}

bool schema_check_document(json_t *document, GError **error)
{
    return check_object(document, document_rules, error);
}

bool schema_check_sample(json_t *sample, GError **error)
{
    return check_object(sample, sample_rules, error);
}
