/* Works out the metrics of -M, --metric and --topdown-level from a job's counts. */
#include "host/result/requested.h"

#include <math.h>
#include <string.h>

#include "abi/event.h"
#include "host/base/json.h"
#include "host/result/formula.h"

struct scope {
    const struct result *result;
    const struct count_map *counts, *metrics;
};

static bool suits(const json_t *definition, const struct result_machine *machine,
                  const struct job_result *job)
{
    static const char *const vendors[] = { "", "GenuineIntel", "AuthenticAMD", "HygonGenuine" };
    struct cpu_identity cpu = {
        .family = machine->family.value,
        .model = machine->model.value,
        .stepping = machine->stepping.value & BITS(3, 0),
        .core_type = text_is(job->core_type, "e-core") ? CPU_CORE_TYPE_ATOM : CPU_CORE_TYPE_CORE,
    };

    for (size_t i = 0; i < ARRAY_LEN(vendors); i++)
        cpu.vendor = text_is(machine->vendor, vendors[i]) ? i : cpu.vendor;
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

static const struct count *find(const struct scope *scope, const char *name)
{
    const struct count *count = map_find(scope->counts, name);

    return count ? count : map_find(scope->metrics, name);
}

static double read_input(const char *name, void *context)
{
    const struct scope *scope = context;
    const struct result_machine *machine = scope->result->machine;

    if (text_is(name, FORMULA_TSC_HZ))
        return machine->tsc_hz > 0 ? (double)machine->tsc_hz : NAN;
    if (text_is(name, FORMULA_SMT_ON))
        return result_has_sibling(scope->result);
    if (text_is(name, FORMULA_EMULATED))
        return text_is(machine->kind, ON_EMULATED);
    return count_value(find(scope, name));
}

/* Why a formula cannot use that input, or NULL if it can. */
static const char *why_unusable(struct scope *scope, const char *name)
{
    const struct count *input = find(scope, name);

    if (isnan(read_input(name, scope)))
        return input ? result_format("%s is absent: %s", name, input->reason)
                     : result_format("%s could not be worked out", name);
    if (text_is(count_source(input), FROM_TIMED) && machine_is_emulator(scope->result->machine))
        return result_format("%s is an emulator's time, which says nothing of a CPU", name);
    return NULL;
}

static struct count *evaluate(const json_t *definition, struct scope *scope)
{
    const char *name = field_text(definition, "name");
    g_autoptr(Formula) formula = formula_parse(field_text(definition, "formula"),
                                               json_object_get(definition, "aliases"), NULL);

    if (!formula || *field_text(definition, "reason"))
        return count_absent(name, field_text(definition, "reason"));

    double value = formula_evaluate(formula, read_input, scope);
    g_autoptr(GPtrArray) inputs = formula_inputs(formula);
    const char *source = NULL;
    bool disturbed = false;

    for (size_t i = 0; i < inputs->len; i++) {
        const struct count *input = find(scope, inputs->pdata[i]);
        const char *reason = why_unusable(scope, inputs->pdata[i]);

        if (reason)
            return count_absent(name, reason);
        if (input) {
            source = source ? source_least_exact(source, input->source) : input->source;
            disturbed |= input->disturbed;
        }
    }
    if (isnan(value) || !source)
        return count_absent(name, source ? "it divides by zero" : "it depends on no count");
    return metric_new(name, value, field_text(definition, "unit"), source, disturbed);
}

void requested_add_metrics(struct count_map *metrics, const struct result *result,
                           const struct job_result *job, struct count_map *counts)
{
    struct scope scope = { result, counts, metrics };

    FOR_EACH_ITEM (definition, job->wanted, "metrics") {
        const struct count *earlier = map_find(metrics, field_text(definition, "name"));
        bool was_tried = earlier && earlier->requested;

        if (!suits(definition, result->machine, job) || (was_tried && count_has_value(earlier)))
            continue;

        struct count *metric = evaluate(definition, &scope);

        metric->requested = true;
        if (counts == &job->counts && !json_object_get(definition, "aliases"))
            metric->formula = result_text(field_text(definition, "formula"));
        if (was_tried && !count_has_value(metric))
            SHAPE_FREE(count, metric);
        else
            map_put(count, metrics, metric);
    }
    FOR_EACH_ITEM (definition, job->wanted, "metrics") {
        const char *name = field_text(definition, "name");

        if (map_find(metrics, name) || field_flag(definition, "optional"))
            continue;

        struct count *metric = count_absent(name, "it has no formula for this CPU");

        metric->requested = true;
        map_put(count, metrics, metric);
    }
    FOR_EACH_ITEM (input, job->wanted, "inputs")
        if (json_is_string(input) && !count_has_value(map_find(counts, json_string_value(input))))
            map_remove(count, counts, json_string_value(input));
}
