/* Works out the metrics of -M, --metric and --topdown-level from a job's counts. */
#include "host/result/requested.h"

#include <math.h>
#include <string.h>

#include "abi/event.h"
#include "host/result/field.h"
#include "host/result/formula.h"

struct scope {
    const struct result *result;
    const json_t *counts, *metrics;
};

static bool suits(const json_t *definition, const json_t *machine, const json_t *job)
{
    static const char *const vendors[] = { "", "GenuineIntel", "AuthenticAMD", "HygonGenuine" };
    struct cpu_identity cpu = {
        .family = field_integer(machine, "family"),
        .model = field_integer(machine, "model"),
        .stepping = field_integer(machine, "stepping") & BITS(3, 0),
        .core_type = field_is(job, "core_type", "e-core") ? CPU_CORE_TYPE_ATOM : CPU_CORE_TYPE_CORE,
    };

    for (size_t i = 0; i < ARRAY_LEN(vendors); i++)
        cpu.vendor = field_is(machine, "vendor", vendors[i]) ? i : cpu.vendor;
    FOR_EACH_ITEM (range, definition, "cpus") {
        json_int_t at[REQUESTED_STEPPINGS + 1];

        for (size_t i = 0; i < ARRAY_LEN(at); i++)
            at[i] = json_integer_value(json_array_get(range, i));
        if (cpu_matches(&(struct cpu_match){ at[REQUESTED_VENDOR], at[REQUESTED_FAMILY],
                                             at[REQUESTED_FAMILY], at[REQUESTED_MODEL_FIRST],
                                             at[REQUESTED_MODEL_LAST], at[REQUESTED_CORE_TYPE],
                                             .steppings = at[REQUESTED_STEPPINGS] },
                        &cpu))
            return true;
    }
    return !json_object_get(definition, "cpus");
}

static const json_t *find(const struct scope *scope, const char *name)
{
    const json_t *count = json_object_get(scope->counts, name);

    return count ? count : json_object_get(scope->metrics, name);
}

static double read_input(const char *name, void *context)
{
    const struct scope *scope = context;
    double tsc_hz = field_number(result_machine(scope->result), "tsc_hz");

    if (strcmp(name, FORMULA_TSC_HZ) == 0)
        return tsc_hz > 0 ? tsc_hz : NAN;
    if (strcmp(name, FORMULA_SMT_ON) == 0)
        return result_has_sibling(scope->result);
    if (strcmp(name, FORMULA_EMULATED) == 0)
        return field_is(result_machine(scope->result), "kind", "emulated");
    return field_number(find(scope, name), "value");
}

static json_t *absent(const char *format, const char *name, const char *detail)
{
    g_autofree char *reason = g_strdup_printf(format, name, detail);
    g_autofree char *valid = g_utf8_make_valid(reason, -1);

    return json_pack("{sn ss}", "value", "reason", valid);
}

static json_t *evaluate(const json_t *definition, struct scope *scope)
{
    const json_t *machine = result_machine(scope->result);
    g_autoptr(Formula) formula = formula_parse(field_text(definition, "formula"),
                                               json_object_get(definition, "aliases"), NULL);

    if (!formula || *field_text(definition, "reason"))
        return absent("%s%s", field_text(definition, "reason"), "");

    double value = formula_evaluate(formula, read_input, scope);
    g_autoptr(GPtrArray) names = formula_inputs(formula);
    const char *source = NULL;
    bool disturbed = false;

    for (size_t i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        const json_t *input = find(scope, name);
        const char *own = field_text(input, "source");

        if (isnan(read_input(name, scope)))
            return absent(input ? "%s is absent: %s" : "%s could not be worked out%s", name,
                          field_text(input, "reason"));
        if (strcmp(own, "timed") == 0 &&
            (field_is(machine, "kind", "emulated") || field_is(machine, "kind", "tcg")))
            return absent("%s is an emulator's time, which says nothing of a CPU%s", name, "");
        if (input)
            source = source ? source_least_exact(source, own) : own;
        disturbed |= field_flag(input, "disturbed");
    }
    if (isnan(value) || !source)
        return absent("%s%s", source ? "it divides by zero" : "it depends on no count", "");
    return json_pack("{sf ss ss so*}", "value", value, "unit", field_text(definition, "unit"),
                     "source", source, "disturbed", disturbed ? json_true() : NULL);
}

void requested_add_metrics(json_t *metrics, const struct result *result, const json_t *job,
                           json_t *owner)
{
    const json_t *wanted = json_object_get(job, REQUESTED_MEMBER);
    json_t *counts = json_object_get(owner, "counts");
    struct scope scope = { result, counts, metrics };

    FOR_EACH_ITEM (definition, wanted, "metrics") {
        const char *name = field_text(definition, "name");
        const json_t *earlier = json_object_get(metrics, name);

        if (!suits(definition, result_machine(result), job) ||
            (field_flag(earlier, "requested") && field_has_value(earlier)))
            continue;

        json_t *metric = evaluate(definition, &scope);

        json_object_set_new(metric, "requested", json_true());
        if (owner == job && !json_object_get(definition, "aliases"))
            json_object_set(metric, "formula", json_object_get(definition, "formula"));
        if (field_flag(earlier, "requested") && !field_has_value(metric))
            json_decref(metric);
        else
            json_object_set_new(metrics, name, metric);
    }
    FOR_EACH_ITEM (definition, wanted, "metrics")
        if (!json_object_get(metrics, field_text(definition, "name")) &&
            !field_flag(definition, "optional"))
            json_object_set_new(metrics, field_text(definition, "name"),
                                json_pack("{sn ss sb}", "value", "reason",
                                          "it has no formula for this CPU", "requested", true));
    FOR_EACH_ITEM (input, wanted, "inputs")
        if (json_is_string(input) &&
            !field_has_value(json_object_get(counts, json_string_value(input))))
            json_object_del(counts, json_string_value(input));
}
