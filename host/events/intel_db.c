/* Intel's perfmon event lists: a mapfile.csv, and a JSON file for each kind of core. */
#include "host/events/intel_db.h"

#include <jansson.h>
#include <string.h>

#include "host/base/fail.h"
#include "host/base/json.h"
#include "host/base/text.h"
#include "host/events/metric_file.h"
#include "lib/pmu/schedule.h"

#define MAP_FILE     "mapfile.csv"
#define VENDOR       "GenuineIntel-"
#define FIXED_PREFIX "Fixed counter "

#define PEBS_REQUIRED        2 /* in the field PEBS */
#define PEBS_RECORD_REQUIRED 3 /* in the field CollectPEBSRecord */

enum column {
    COLUMN_CPU,
    COLUMN_VERSION,
    COLUMN_FILE,
    COLUMN_TYPE,
    COLUMN_CORE_TYPE,
    COLUMN_NATIVE_MODEL,
};

struct map_row {
    struct cpu_match cpu;
    const char *path; /* interned */
};

struct intel_db {
    GArray *rows;        /* of struct map_row */
    json_t *lists;       /* by path: an object of events, by name in lower case */
    json_t *metric_cpus; /* by the path of a metric file */
};

static bool parse_byte(const char *text, unsigned base, uint8_t *byte)
{
    uint64_t number = 0;
    bool fine = event_parse_number(text, base, &number) && number <= UINT8_MAX;

    *byte = number;
    return fine;
}

/* "6-55-[01234]": the family in decimal, the model in hexadecimal, and perhaps the steppings. */
static bool parse_cpu(const char *text, struct cpu_match *cpu)
{
    g_auto(GStrv) parts = g_strsplit(text, "-", 3);

    if (g_strv_length(parts) < 2 || !parse_byte(parts[0], 10, &cpu->family_first) ||
        !parse_byte(parts[1], 16, &cpu->model_first))
        return false;
    cpu->vendor = CPU_VENDOR_INTEL;
    cpu->family_last = cpu->family_first;
    cpu->model_last = cpu->model_first;
    for (const char *digit = parts[2]; digit && *digit; digit++) {
        if (g_ascii_isxdigit(*digit))
            cpu->steppings |= BIT(g_ascii_xdigit_value(*digit));
        else if (!strchr("[]", *digit))
            return false;
    }
    return cpu->family_first != 0;
}

/* Where the map says, or else beside it. NULL if it is in neither place. */
static const char *find_list(const char *dir, const char *file)
{
    g_autofree char *name = g_path_get_basename(file);
    g_autofree char *nested = g_build_filename(dir, file, NULL);
    g_autofree char *flat = g_build_filename(dir, name, NULL);

    if (g_file_test(nested, G_FILE_TEST_IS_REGULAR))
        return g_intern_string(nested);
    return g_file_test(flat, G_FILE_TEST_IS_REGULAR) ? g_intern_string(flat) : NULL;
}

/* False if the line is about core events but cannot be read. */
static bool add_row(struct intel_db *db, const char *dir, const char *line)
{
    g_auto(GStrv) columns = g_strsplit_set(line, ",;\t", 0);
    unsigned count = g_strv_length(columns);
    struct map_row row = { 0 };

    for (unsigned i = 0; i < count; i++)
        g_strstrip(g_strdelimit(columns[i], "\"", ' '));
    if (count <= COLUMN_TYPE || !g_str_has_prefix(columns[COLUMN_CPU], VENDOR))
        return true;

    bool metrics = strcmp(columns[COLUMN_TYPE], "metrics") == 0;
    bool hybrid = metrics ? count > COLUMN_CORE_TYPE && *columns[COLUMN_CORE_TYPE]
                          : strcmp(columns[COLUMN_TYPE], "hybridcore") == 0;

    if (!hybrid && !metrics && strcmp(columns[COLUMN_TYPE], "core") != 0)
        return true;
    if (!parse_cpu(columns[COLUMN_CPU] + strlen(VENDOR), &row.cpu))
        return false;
    if (hybrid && (count <= COLUMN_NATIVE_MODEL ||
                   !parse_byte(columns[COLUMN_CORE_TYPE], 0, &row.cpu.core_type) ||
                   !parse_byte(columns[COLUMN_NATIVE_MODEL], 0, &row.cpu.native_model)))
        return false;
    row.path = find_list(dir, columns[COLUMN_FILE]);
    if (row.path && !metrics)
        g_array_append_val(db->rows, row);
    if (row.path && metrics) {
        if (!json_object_get(db->metric_cpus, row.path))
            json_object_set_new_nocheck(db->metric_cpus, row.path, json_array());
        json_array_append_new(json_object_get(db->metric_cpus, row.path),
                              metric_cpu_pack(&row.cpu));
    }
    return true;
}

static bool read_map(struct intel_db *db, const char *dir, GError **error)
{
    g_autofree char *path = g_build_filename(dir, MAP_FILE, NULL);

    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return reject(error,
                      "%s has no " MAP_FILE "; --event-db takes a copy of Intel's perfmon "
                      "repository",
                      dir);

    g_autofree char *text = text_load(path, error);

    if (!text)
        return false;

    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);

    for (unsigned i = 0; lines[i]; i++)
        if (!add_row(db, dir, lines[i]))
            return reject(error, "%s:%u: cannot tell which CPU this row is for", path, i + 1);
    return db->rows->len || reject(error, "%s names no core event list that is in %s", path, dir);
}

struct intel_db *intel_db_open(const char *dir, GError **error)
{
    struct intel_db *db = g_new(struct intel_db, 1);

    db->rows = g_array_new(FALSE, FALSE, sizeof(struct map_row));
    db->lists = json_object();
    db->metric_cpus = json_object();
    if (read_map(db, dir, error))
        return db;
    intel_db_close(db);
    return NULL;
}

void intel_db_close(struct intel_db *db)
{
    g_array_unref(db->rows);
    json_decref(db->lists);
    json_decref(db->metric_cpus);
    g_free(db);
}

static json_t *load_list(struct intel_db *db, const char *path, GError **error)
{
    json_t *list = json_object_get(db->lists, path);
    g_autofree char *text = list ? NULL : text_load(path, error);

    if (!text)
        return list;

    json_error_t problem;
    json_auto_t *root = json_loads(text, 0, &problem);
    /* Older releases have no header around the array. */
    json_t *events = json_is_array(root) ? root : json_object_get(root, "Events");
    json_t *event;
    size_t i;

    if (!json_is_array(events)) {
        reject(error, "%s:%d: %s", path, root ? 1 : problem.line,
               root ? "there is no array named Events" : problem.text);
        return NULL;
    }
    list = json_object();
    json_array_foreach (events, i, event) {
        g_autofree char *name = g_ascii_strdown(field_text(event, "EventName"), -1);

        if (*name)
            json_object_set(list, name, event);
    }
    json_object_set_new_nocheck(db->lists, path, list);
    return list;
}

/* Reads one event's fields, and remembers the first that makes no sense. */
struct reader {
    const json_t *event;
    const char *bad_field;
};

/* Item `index` of a list such as "0xB7, 0xBB", or its last. A missing field reads as 0. */
static uint64_t read_item(struct reader *reader, const char *key, unsigned index, uint64_t max)
{
    const json_t *value = json_object_get(reader->event, key);
    g_auto(GStrv) items = g_strsplit(field_text(reader->event, key), ",", 0);
    uint64_t number = json_integer_value(value);
    bool fine = !value || json_is_null(value) || json_is_string(value) || json_is_integer(value);

    if (*items) {
        char *item = items[MIN(index, g_strv_length(items) - 1)];

        fine = event_parse_number(g_strstrip(item), 0, &number);
    }
    if (!fine || number > max)
        reader->bad_field = key;
    return number;
}

static uint64_t read_select(struct reader *reader, unsigned variant)
{
    static const struct {
        const char *key;
        uint64_t bits;
    } fields[] = {
        { "EventCode", SELECT_EVENT },   { "UMask", SELECT_UMASK },
        { "CounterMask", SELECT_CMASK }, { "Invert", SELECT_INVERT },
        { "EdgeDetect", SELECT_EDGE },   { "AnyThread", SELECT_ANY_THREAD },
        { "UMaskExt", SELECT_UMASK2 },   { "UMask2", SELECT_UMASK2 },
        { "Equal", SELECT_EQUAL },
    };
    uint64_t select = 0;

    if (!json_object_get(reader->event, fields[0].key))
        reader->bad_field = fields[0].key;
    for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
        uint64_t bits = fields[i].bits;

        select |=
            FIELD_PREP(bits, read_item(reader, fields[i].key, variant, FIELD_GET(bits, bits)));
    }
    return select;
}

/* "0,1,2,3" or "Fixed counter 1", as bits numbered as in the global control register. */
static uint64_t read_counters(struct reader *reader, const char *key)
{
    const char *text = field_text(reader->event, key);
    bool fixed = g_ascii_strncasecmp(text, FIXED_PREFIX, strlen(FIXED_PREFIX)) == 0;
    g_auto(GStrv) items = g_strsplit(fixed ? text + strlen(FIXED_PREFIX) : text, ",", 0);
    unsigned base = fixed ? COUNTER_FIXED_BASE : 0;
    uint64_t counters = 0;

    for (char **item = items; *item; item++) {
        uint64_t number;

        if (event_parse_number(g_strstrip(*item), 10, &number) && number < 64 - base)
            counters |= BIT(base + number);
        else
            reader->bad_field = key;
    }
    return counters;
}

static void read_encoding(struct reader *reader, const json_t *list,
                          struct event_encoding *encoding)
{
    uint64_t counters = read_counters(reader, "Counter");

    encoding->variant_count = strchr(field_text(reader->event, "MSRIndex"), ',') ? 2 : 1;
    for (unsigned i = 0; i < encoding->variant_count; i++) {
        uint32_t msr = read_item(reader, "MSRIndex", i, UINT32_MAX);

        /* An event that only the second filter can count still lists both codes. */
        encoding->variants[i].select = read_select(reader, msr == MSR_OFFCORE_RSP_1 ? 1 : i);
        encoding->variants[i].extra_msr = msr;
    }
    /* Some lists give both MSRs but one code, which goes with the first. */
    if (encoding->variants[1].select == encoding->variants[0].select) {
        encoding->variants[1] = (struct event_variant){ 0 };
        encoding->variant_count = 1;
    }
    if (encoding->variants[0].extra_msr)
        encoding->extra_value = read_item(reader, "MSRValue", 0, UINT64_MAX);
    if (read_item(reader, "TakenAlone", 0, 1))
        encoding->flags |= ENCODING_ALONE;
    if (read_item(reader, "PEBS", 0, UINT8_MAX) == PEBS_REQUIRED ||
        read_item(reader, "CollectPEBSRecord", 0, UINT8_MAX) == PEBS_RECORD_REQUIRED)
        encoding->flags |= ENCODING_PEBS_ONLY;

    encoding->general_mask = counters & COUNTER_GENERAL_MASK;
    if (encoding->general_mask) {
        encoding->general_mask_8 = read_counters(reader, "CounterHTOff") & COUNTER_GENERAL_MASK;
    } else if (counters) {
        /* Older lists number the fixed counters from 1. In all, instructions have the first. */
        struct reader first = { .event = json_object_get(list, "inst_retired.any") };
        bool from_1 = read_counters(&first, "Counter") == BIT(COUNTER_FIXED_BASE + 1);

        encoding->variants[0].select &= ~SELECT_CODE;
        encoding->variants[0].select |=
            SELECT_FIXED(__builtin_ctzll(counters) - COUNTER_FIXED_BASE - from_1);
        encoding->general_mask = ENCODING_ANY_COUNTER;
    } else {
        reader->bad_field = "Counter";
    }
}

bool intel_db_lookup(struct intel_db *db, const char *name, GArray *drafts, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    g_autofree char *dotted = g_strdelimit(g_strdup(lower), ":", '.');

    for (unsigned i = 0; i < db->rows->len; i++) {
        const struct map_row *row = &g_array_index(db->rows, struct map_row, i);
        const json_t *list = load_list(db, row->path, error);
        const json_t *as_typed = json_object_get(list, lower);
        struct reader reader = { .event = as_typed ? as_typed : json_object_get(list, dotted) };

        if (!list)
            return false;
        if (!reader.event)
            continue;

        struct cpu_identity example = cpu_model_example(&row->cpu);
        struct event_draft draft = {
            .encoding.cpu = row->cpu,
            .kind = cpu_model_find(&example)->kind,
            .described = true,
        };

        read_encoding(&reader, list, &draft.encoding);
        if (reader.bad_field)
            return reject(error, "%s: cannot read the %s of %s", row->path, reader.bad_field,
                          field_text(reader.event, "EventName"));
        event_drafts_add(drafts, &draft);
    }
    return true;
}

bool intel_db_each(struct intel_db *db, const struct cpu_identity *cpu, event_visitor *visit,
                   void *context, GError **error)
{
    for (unsigned i = 0; i < db->rows->len; i++) {
        const struct map_row *row = &g_array_index(db->rows, struct map_row, i);
        const char *name;
        json_t *event;

        if (cpu && !cpu_model_covers(&row->cpu, cpu))
            continue;

        json_t *list = load_list(db, row->path, error);

        if (!list)
            return false;
        json_object_foreach (list, name, event)
            visit(name, field_text(event, "BriefDescription"), context);
    }
    return true;
}

bool intel_db_add_metrics(struct intel_db *db, json_t *definitions, GError **error)
{
    const char *path;
    json_t *cpus;

    json_object_foreach (db->metric_cpus, path, cpus) {
        g_autofree char *text = text_load(path, error);

        if (!text || !metric_file_parse_intel(definitions, path, text, cpus, error))
            return false;
    }
    return true;
}
