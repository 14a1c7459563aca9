/* Definitions are refused with a reason, or each has a name and a formula that is safe to evaluate.
 */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "host/base/json.h"
#include "host/events/metric_file.h"
#include "host/result/formula.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes);

static inline double any_input(const char *name, void *context)
{
    (void)context;
    return (double)(strlen(name) % 3);
}

static inline void check_metrics(const json_t *definitions, bool accepted, const GError *error)
{
    const json_t *definition;
    size_t i;

    if (accepted == (error != NULL))
        abort();
    json_array_foreach (definitions, i, definition) {
        const json_t *aliases = json_object_get(definition, "aliases");
        g_autoptr(Formula) formula =
            formula_parse(field_text(definition, "formula"), aliases, NULL);

        if (!*field_text(definition, "name") || (!formula && !aliases))
            abort();
        if (formula) {
            formula_evaluate(formula, any_input, NULL);
            g_ptr_array_unref(formula_inputs(formula));
        }
    }
}
