/* Arithmetic on named inputs, in the syntax of docs/metrics.md. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#define FORMULA_TSC_HZ   "#tsc_hz"
#define FORMULA_SMT_ON   "#smt_on"
#define FORMULA_EMULATED "#emulated"

struct formula;

/* `aliases`, which may be NULL, gives the formulas that some names stand for. NULL on an error. */
struct formula *formula_parse(const char *text, const json_t *aliases, GError **error);
void formula_free(struct formula *formula);

/* An input that is not known is NAN. So is all that depends on it, and a division by zero. */
double formula_evaluate(struct formula *formula, double (*input)(const char *name, void *context),
                        void *context);

/* The names that the last evaluation depended on, in order: none from a branch not taken. */
GPtrArray *formula_inputs(const struct formula *formula);

typedef struct formula Formula;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Formula, formula_free)
