/* Chooses definitions by name and by group, and counts each input only on the CPUs that need it. */
#include "host/events/metric_list.h"

#include <math.h>
#include <string.h>

#include "host/base/embed.h"
#include "host/base/fail.h"
#include "host/base/file.h"
#include "host/base/json.h"
#include "host/base/text.h"
#include "host/events/describe.h"
#include "host/events/list.h"
#include "host/events/metric_file.h"
#include "host/events/models.h"
#include "host/events/names.h"
#include "host/events/suggest.h"
#include "host/result/formula.h"
#include "host/result/topdown.h"

EMBED(metric_groups, "host/events/groups.metrics");

struct chooser {
    const struct metric_request *request;
    struct event_names *names;
    GPtrArray *events;
    json_t *definitions;
    size_t first_own;   /* the user's follow */
    GHashTable *parsed; /* from an event as typed to a list of that one */
};

static json_t *list_built_in(void)
{
    json_t *definitions = json_array();

    if (!metric_file_parse(definitions, "groups.metrics", metric_groups, NULL))
        g_assert_not_reached();
    return definitions;
}

json_t *metric_list_known(struct event_names *names, GError **error)
{
    json_auto_t *definitions = list_built_in();

    return event_names_add_metrics(names, definitions, error) ? json_incref(definitions) : NULL;
}

static bool answers_to(const json_t *definition, const char *word)
{
    FOR_EACH_ITEM (group, definition, "groups")
        if (g_ascii_strcasecmp(json_string_value(group), word) == 0)
            return true;
    return g_ascii_strcasecmp(field_text(definition, "name"), word) == 0;
}

static bool choose_word(json_t *definitions, const char *word)
{
    bool found = false;
    json_t *definition;
    size_t i;

    json_array_foreach (definitions, i, definition)
        if (answers_to(definition, word)) {
            found = json_object_set(definition, "chosen", json_true()) == 0;

            /* Intel's groups have other members on each CPU. */
            if (json_object_get(definition, "aliases") &&
                g_ascii_strcasecmp(field_text(definition, "name"), word) != 0)
                json_object_set(definition, "optional", json_true());
        }
    return found;
}

static bool reject_word(const json_t *definitions, const char *word, GError **error)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    json_t *definition;
    size_t i;

    json_array_foreach (definitions, i, definition) {
        FOR_EACH_ITEM (group, definition, "groups")
            if (g_hash_table_add(seen, (char *)json_string_value(group)))
                g_ptr_array_add(words, (char *)json_string_value(group));
        if (g_hash_table_add(seen, (char *)field_text(definition, "name")))
            g_ptr_array_add(words, (char *)field_text(definition, "name"));
    }

    g_autofree char *similar = event_suggest(word, words);

    if (similar)
        return reject(error, "unknown metric or group '%s'; did you mean %s?", word, similar);
    return reject(error,
                  "unknown metric or group '%s'; 'ringside events --list-metrics' lists them, and "
                  "--event-db adds Intel's",
                  word);
}

/* Intel's files take long to read, so they are opened only for a name that is not known yet. */
static bool choose_groups(struct chooser *chooser, json_t *own, GError **error)
{
    json_auto_t *intel = json_array();

    for (size_t i = 0; i < chooser->request->groups->len; i++) {
        g_auto(GStrv) words = g_strsplit(chooser->request->groups->pdata[i], ",", 0);

        if (!*words)
            return reject_word(chooser->definitions, "", error);
        for (char **word = words; *word; word++) {
            if (choose_word(own, g_strstrip(*word)) || choose_word(chooser->definitions, *word))
                continue;
            if (!json_array_size(intel) && !event_names_add_metrics(chooser->names, intel, error))
                return false;
            if (choose_word(intel, *word))
                continue;
            json_array_extend(intel, chooser->definitions);
            json_array_extend(intel, own);
            return reject_word(intel, *word, error);
        }
    }
    json_array_extend(chooser->definitions, intel);
    return true;
}

/* Files are chosen whole unless -M picks from them. A user's metric replaces one of that name. */
static bool gather(struct chooser *chooser, GError **error)
{
    const struct metric_request *request = chooser->request;
    json_auto_t *own = json_array();
    json_auto_t *own_names = json_object();
    json_t *definition;
    size_t i;

    for (i = 0; i < request->files->len; i++) {
        g_autofree char *text = text_load(request->files->pdata[i], error);

        if (!text || !metric_file_parse(own, request->files->pdata[i], text, error))
            return false;
        file_claim_input(request->files->pdata[i]);
    }

    size_t first_typed = json_array_size(own);

    for (i = 0; i < request->formulas->len; i++)
        if (!metric_file_parse_one(own, request->formulas->pdata[i], error))
            return false;
    if (!choose_groups(chooser, own, error))
        return false;

    bool picked = false;

    json_array_foreach (own, i, definition) {
        picked |= i < first_typed && field_flag(definition, "chosen");
        json_object_set(own_names, field_text(definition, "name"), json_true());
    }
    json_array_foreach (own, i, definition)
        if (i >= first_typed || !picked)
            json_object_set(definition, "chosen", json_true());
    for (i = json_array_size(chooser->definitions); i--;)
        if (json_object_get(own_names, field_text(json_array_get(chooser->definitions, i), "name")))
            json_array_remove(chooser->definitions, i);
    chooser->first_own = json_array_size(chooser->definitions);
    json_array_extend(chooser->definitions, own);
    return true;
}

static void add_encoding(GArray *encodings, struct event_encoding encoding, struct cpu_match cpu)
{
    encoding.cpu = cpu;
    for (size_t i = 0; i < encodings->len; i++)
        if (memcmp(&g_array_index(encodings, struct event_encoding, i).cpu, &cpu, sizeof(cpu)) == 0)
            return;
    g_array_append_val(encodings, encoding);
}

static void add_encodings(GArray *encodings, const GArray *all, const json_t *definition)
{
    for (size_t i = 0; !json_object_get(definition, "cpus") && i < all->len; i++)
        add_encoding(encodings, g_array_index(all, struct event_encoding, i),
                     g_array_index(all, struct event_encoding, i).cpu);
    FOR_EACH_ITEM (packed, definition, "cpus") {
        struct cpu_match range = metric_cpu_unpack(packed);
        struct cpu_identity example = cpu_model_example(&range);
        const struct event_encoding *encoding = event_pick(all, &example);

        if (encoding)
            add_encoding(encodings, *encoding, range);
        if (encoding && range.core_type == CPU_CORE_TYPE_CORE) {
            range.core_type = CPU_CORE_TYPE_NONE; /* the same model sold without its E-cores */
            add_encoding(encodings, *encoding, range);
        }
    }
}

static bool add_input(struct chooser *chooser, const json_t *definition, const char *name,
                      GError **error)
{
    const char *given = field_text(json_object_get(definition, "events"), name);
    const char *text = *given ? given : name;
    GPtrArray *parsed = g_hash_table_lookup(chooser->parsed, text);

    if (!parsed) {
        g_autoptr(GPtrArray) list = event_list_new();

        if (!event_list_parse(list, chooser->names, text, error))
            return false;
        if (list->len != 1)
            return reject(error, "'%s' is more than one event", text);
        g_hash_table_insert(chooser->parsed, g_strdup(text), parsed = g_steal_pointer(&list));
    }

    const struct event *source = parsed->pdata[0];
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(struct event_encoding));
    struct event event = {
        .name = (char *)name, .flags = source->flags, .encodings = none, .for_metrics = true
    };

    if (!event_list_find(chooser->events, name) && !event_list_add(chooser->events, &event, error))
        return false;
    add_encodings(event_list_find(chooser->events, name)->encodings, source->encodings, definition);
    return true;
}

static bool add_topdown(struct chooser *chooser, GError **error)
{
    g_auto(GStrv) names = g_strsplit(event_topdown_list, ",", 0);

    for (char **name = names; *name; name++)
        if (!add_input(chooser, NULL, *name, error))
            return false;
    return true;
}

static double read_constant(const char *name, void *context)
{
    const struct chooser *chooser = context;

    return strcmp(name, FORMULA_SMT_ON) == 0 ? (double)chooser->request->has_sibling : NAN;
}

/* Chooses the definitions of that name before the one at `index`, and says if there are any. */
static bool choose_earlier(const struct chooser *chooser, size_t index, const char *name)
{
    bool found = false;

    for (size_t i = 0; i < index; i++)
        if (field_is(json_array_get(chooser->definitions, i), "name", name))
            found =
                !json_object_set(json_array_get(chooser->definitions, i), "chosen", json_true());
    return found;
}

static bool add_inputs(struct chooser *chooser, size_t index, GError **error)
{
    const json_t *definition = json_array_get(chooser->definitions, index);
    const json_t *aliases = json_object_get(definition, "aliases");
    g_autoptr(Formula) formula = formula_parse(field_text(definition, "formula"), aliases, error);

    if (!formula)
        return false;
    formula_evaluate(formula, read_constant, chooser);

    g_autoptr(GPtrArray) names = formula_inputs(formula);

    for (size_t i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];

        if (*name == '#' || (!aliases && choose_earlier(chooser, index, name)))
            continue;
        if (topdown_has_share(name) ? add_topdown(chooser, error)
                                    : add_input(chooser, definition, name, error))
            continue;
        if (strchr(name, '-') && index >= chooser->first_own)
            g_prefix_error(error, "a minus needs blanks round it, or it is part of a name: ");
        return false;
    }
    return true;
}

/* Only what evaluating needs crosses the serial line, and a formula that CPUs share does so once.
 */
static void add_wanted(json_t *wanted, json_t *by_text, json_t *definition)
{
    static const char *const members[] = { "name",   "unit",    "optional",
                                           "reason", "formula", "aliases" };
    json_t *brief = json_object(), *cpus = json_object_get(definition, "cpus");

    for (size_t i = 0; i < ARRAY_LEN(members) && !json_object_get(brief, "reason"); i++)
        json_object_set(brief, members[i], json_object_get(definition, members[i]));

    g_autofree char *text = json_dumps(brief, JSON_COMPACT);
    json_t *earlier_cpus = json_object_get(json_object_get(by_text, text), "cpus");

    if (cpus && earlier_cpus) {
        json_array_extend(earlier_cpus, cpus);
    } else {
        json_object_set_new(brief, "cpus", json_copy(cpus));
        json_object_set(by_text, text, brief);
        json_array_append(wanted, brief);
    }
    json_decref(brief);
}

static json_t *list_wanted(struct chooser *chooser, GError **error)
{
    json_auto_t *by_text = json_object();
    json_auto_t *wanted = json_array();
    json_t *definition;
    size_t i;

    /* Backwards, because a metric may choose earlier ones. */
    for (i = json_array_size(chooser->definitions); i--;) {
        g_autoptr(GError) problem = NULL;

        definition = json_array_get(chooser->definitions, i);
        if (!field_flag(definition, "chosen") || json_object_get(definition, "reason") ||
            add_inputs(chooser, i, &problem))
            continue;
        if (i >= chooser->first_own) {
            reject(error, "the metric %s: %s", field_text(definition, "name"), problem->message);
            return NULL;
        }
        json_object_set_new(definition, "reason", json_string(problem->message));
    }
    json_array_foreach (chooser->definitions, i, definition)
        if (field_flag(definition, "chosen"))
            add_wanted(wanted, by_text, definition);
    return json_incref(wanted);
}

json_t *metric_list_choose(const struct metric_request *request, struct event_names *names,
                           GPtrArray *events, GError **error)
{
    json_auto_t *definitions = list_built_in();
    g_autoptr(GHashTable) parsed =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    struct chooser chooser = { request, names, events, definitions, 0, parsed };

    return gather(&chooser, error) ? list_wanted(&chooser, error) : NULL;
}
