/* Turns one of Intel's metric files into definitions. */
#include <string.h>

#include "host/base/fail.h"
#include "host/base/json.h"
#include "host/events/metric_file.h"
#include "host/result/formula.h"

#define SLOTS_RETIRED  "topdown-slots-retired"
#define SLOTS_FRONTEND "topdown-fetch-bubbles"
#define SLOTS_BACKEND  "topdown-slots-backend"

/* What Ringside has for Intel's constants, and for the shares of PERF_METRICS, as slots. */
static const char *const stand_ins[][2] = {
    { "HYPERTHREADING_ON", FORMULA_SMT_ON },
    { "THREADS_PER_CORE", "1 + " FORMULA_SMT_ON },
    { "SYSTEM_TSC_FREQ", FORMULA_TSC_HZ },
    { "DURATIONTIMEINSECONDS", "tsc / " FORMULA_TSC_HZ },
    { "DURATIONTIMEINMILLISECONDS", "1000 * tsc / " FORMULA_TSC_HZ },
    { "TSC", "tsc" },
    { "TOPDOWN.SLOTS:perf_metrics", "slots" },
    { "PERF_METRICS.RETIRING", SLOTS_RETIRED },
    { "PERF_METRICS.FRONTEND_BOUND", SLOTS_FRONTEND },
    { "PERF_METRICS.BACKEND_BOUND", SLOTS_BACKEND },
    { "PERF_METRICS.BAD_SPECULATION",
      "max(0, slots - " SLOTS_RETIRED " - " SLOTS_FRONTEND " - " SLOTS_BACKEND ")" },
    { "PERF_METRICS.HEAVY_OPERATIONS", "uops_retired.heavy" },
    { "PERF_METRICS.BRANCH_MISPREDICTS", "topdown.br_mispredict_slots" },
    { "PERF_METRICS.MEMORY_BOUND", "topdown.memory_bound_slots" },
    { "PERF_METRICS.FETCH_LATENCY", "slots / cycles * idq_bubbles.cycles_0_uops_deliv.core" },
};

/* Intel's modifiers, each followed by a number, and perf's terms for them. */
static const char *const terms[][2] = {
    { "ocr_msr_val=", "offcore_rsp" },
    { "eq", "eq" },
    { "c", "cmask" },
    { "e", "edge" },
    { "i", "inv" },
    { "u", "umask" },
};

static const char *stand_in(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(stand_ins); i++)
        if (strcmp(name, stand_ins[i][0]) == 0)
            return stand_ins[i][1];
    return NULL;
}

static bool append_term(GString *event, const char *modifier)
{
    for (size_t i = 0; i < ARRAY_LEN(terms); i++) {
        size_t length = strlen(terms[i][0]);

        if (g_str_has_prefix(modifier, terms[i][0]) && g_ascii_isdigit(modifier[length])) {
            g_string_append_printf(event, ",%s=%s", terms[i][1], modifier + length);
            return true;
        }
    }
    return false;
}

/* In -e's syntax, or NULL if Ringside cannot count it. */
static char *translate_event(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    g_auto(GStrv) words = g_strsplit(lower, ":", 0);
    g_autoptr(GString) event = g_string_new(words[0]);
    const char *rings = "";

    if (!*lower || g_str_has_prefix(lower, "unc_") || g_str_has_prefix(lower, "freerun_"))
        return NULL;
    for (char **word = words + 1; *word; word++) {
        if (strcmp(*word, "sup") == 0)
            rings = "k";
        else if (strcmp(*word, "user") != 0 && !append_term(event, *word))
            return NULL;
    }
    if (strchr(event->str, ','))
        return g_strconcat("cpu/", event->str, "/", rings, NULL);
    return g_strconcat(event->str, *rings ? ":" : "", rings, NULL);
}

/* Returns the name of an input that Ringside does not have, or NULL. */
static const char *add_aliases(json_t *aliases, const json_t *metric)
{
    const char *lacking = NULL;

    json_object_set_new(aliases, "DURATIONTIMEINSECONDS",
                        json_string(stand_in("DURATIONTIMEINSECONDS")));
    FOR_EACH_ITEM (constant, metric, "Constants") {
        const char *name = field_text(constant, "Name");
        const char *formula = g_ascii_isdigit(*name) ? name : stand_in(name);

        /* Top-down formulas mean the run's ticks by it, as their BaseFormula shows. */
        if (field_is(metric, "Category", "TMA") && strcmp(name, "SYSTEM_TSC_FREQ") == 0)
            formula = "tsc";
        lacking = formula ? lacking : name;
        json_object_set_new(aliases, field_text(constant, "Alias"), json_string(formula));
    }
    FOR_EACH_ITEM (input, metric, "Events") {
        const char *name = field_text(input, "Name");
        g_autofree char *event = translate_event(name);

        lacking = stand_in(name) || event ? lacking : name;
        json_object_set_new(aliases, field_text(input, "Alias"),
                            stand_in(name) ? json_string(stand_in(name))
                                           : json_sprintf("{%s}", event ? event : ""));
    }
    if (!strstr(field_text(metric, "Formula"), "DURATIONTIMEINSECONDS"))
        json_object_del(aliases, "DURATIONTIMEINSECONDS");
    return lacking;
}

static json_t *convert(const json_t *metric, json_t *cpus)
{
    g_auto(GStrv) names = g_strsplit(field_text(metric, "MetricGroup"), ";", 0);
    const char *unit = field_text(metric, "UnitOfMeasure");
    json_t *groups = json_array(), *aliases = json_object();
    json_t *definition = json_pack(
        "{ss ss ss ss so so sO}", "name", field_text(metric, "MetricName"), "formula",
        field_text(metric, "Formula"), "unit", strcmp(unit, "percent") == 0 ? "%" : unit, "about",
        field_text(metric, "BriefDescription"), "groups", groups, "aliases", aliases, "cpus", cpus);
    const char *lacking = add_aliases(aliases, metric);

    for (char **name = names; *name; name++)
        if (*g_strstrip(*name))
            json_array_append_new(groups, json_string(*name));
    if (lacking)
        json_object_set_new(definition, "reason",
                            json_sprintf("it needs %s, which Ringside does not have", lacking));
    return definition;
}

bool metric_file_parse_intel(json_t *definitions, const char *path, const char *text, json_t *cpus,
                             GError **error)
{
    json_error_t problem;
    json_auto_t *root = json_loads(text, 0, &problem);

    if (!json_is_array(json_object_get(root, "Metrics")))
        return reject(error, "%s:%d: %s", path, root ? 1 : problem.line,
                      root ? "there is no array named Metrics" : problem.text);
    FOR_EACH_ITEM (metric, root, "Metrics")
        if (*field_text(metric, "MetricName"))
            json_array_append_new(definitions, convert(metric, cpus));
    return true;
}
