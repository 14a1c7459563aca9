/* A formula is a list of nodes, each after its operands, so that evaluating it is one loop. */
#include "host/result/formula.h"

#include <math.h>
#include <string.h>

#include "host/base/fail.h"
#include "lib/base.h"

#define NESTING_MAX 200
#define NODES_MAX   200000
#define SHOWN_BYTES 20

enum operation {
    NUMBER,
    NAME,
    CHOOSE,
    EITHER,
    BOTH,
    AT_MOST,
    AT_LEAST,
    EQUAL,
    LESS,
    GREATER,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    LEAST,
    GREATEST
};

/* A blank in a sign is optional: Intel's files have "> =". */
static const struct {
    const char *sign;
    int binding;
} operators[] = {
    [EITHER] = { "|", 1 },     [BOTH] = { "&", 2 },   [AT_MOST] = { "< =", 3 },
    [AT_LEAST] = { "> =", 3 }, [EQUAL] = { "==", 3 }, [LESS] = { "<", 3 },
    [GREATER] = { ">", 3 },    [ADD] = { "+", 4 },    [SUBTRACT] = { "-", 4 },
    [MULTIPLY] = { "*", 5 },   [DIVIDE] = { "/", 5 },
};

#define BINDING_OF_SIGN 6

struct node {
    enum operation operation;
    unsigned left, right, condition;
    const char *name;
    double value;
};

struct formula {
    GArray *nodes;
    GStringChunk *names;
};

struct parser {
    struct formula *formula;
    const char *at;
    const json_t *aliases;
    unsigned nesting;
    GError **error;
};

static struct node *node_at(const struct formula *formula, size_t index)
{
    return &g_array_index(formula->nodes, struct node, index);
}

/* What has just been parsed is always the last node. */
static unsigned last(const struct parser *parser)
{
    return parser->formula->nodes->len - 1;
}

static bool add(struct parser *parser, struct node node)
{
    g_array_append_val(parser->formula->nodes, node);
    return last(parser) < NODES_MAX ||
           reject(parser->error, "it has over %d terms, which is the limit", NODES_MAX);
}

static bool is_in_name(char character)
{
    return g_ascii_isalnum(character) || (character && strchr("_.:", character));
}

static bool take(struct parser *parser, const char *word)
{
    const char *at = parser->at += strspn(parser->at, " \t\n");

    for (const char *next = word; *next; next++) {
        if (*next != ' ' && g_ascii_tolower(*at) != *next)
            return false;
        at += g_ascii_tolower(*at) == *next;
    }
    if (g_ascii_isalpha(*word) && is_in_name(at[-1]) && is_in_name(*at))
        return false;
    parser->at = at;
    return true;
}

static bool lacks(const struct parser *parser, const char *what)
{
    if (!*parser->at)
        return reject(parser->error, "%s is missing at its end", what);
    return reject(parser->error, "%s is missing before '%.*s'", what, SHOWN_BYTES, parser->at);
}

static bool expect(struct parser *parser, const char *word)
{
    return take(parser, word) || lacks(parser, word);
}

static bool parse_choice(struct parser *parser);

static bool parse_whole(struct parser parser)
{
    return parse_choice(&parser) && (!*parser.at || lacks(&parser, "an operator"));
}

/* A hyphen before a letter is part of a name, as are the terms of a PMU between their slashes. */
static size_t name_length(const char *text, bool hyphens)
{
    static const char *const pmus[] = { "cpu/", "cpu_core/", "cpu_atom/", "msr/", "power/" };
    size_t length = 1;

    for (size_t i = 0; i < ARRAY_LEN(pmus); i++)
        if (g_ascii_strncasecmp(text, pmus[i], strlen(pmus[i])) == 0 &&
            strchr(text + strlen(pmus[i]), '/'))
            length = strchr(text + strlen(pmus[i]), '/') + 1 - text;
    while (is_in_name(text[length]) || (hyphens && text[length] == '-' && text[length - 1] != '/' &&
                                        g_ascii_isalpha(text[length + 1])))
        length++;
    return length;
}

static const char *const constants[] = { FORMULA_TSC_HZ, FORMULA_SMT_ON, FORMULA_EMULATED, NULL };

static bool parse_name(struct parser *parser, size_t length)
{
    g_autofree char *name = g_strstrip(g_strndup(parser->at, length));
    const char *alias = json_string_value(json_object_get(parser->aliases, name));

    parser->at += length;
    if (alias)
        return parse_whole(
            (struct parser){ parser->formula, alias, NULL, parser->nesting, parser->error });
    if (*name == '#' && !g_strv_contains(constants, name))
        return reject(parser->error,
                      "there is no constant %s, only " FORMULA_TSC_HZ ", " FORMULA_SMT_ON
                      " and " FORMULA_EMULATED,
                      name);
    return add(parser, (struct node){ NAME, .name = g_string_chunk_insert_const(
                                                parser->formula->names, name) });
}

static bool parse_pair(struct parser *parser, enum operation operation)
{
    if (!expect(parser, "(") || !parse_choice(parser))
        return false;

    unsigned left = last(parser);

    return expect(parser, ",") && parse_choice(parser) && expect(parser, ")") &&
           add(parser, (struct node){ operation, left, .right = last(parser) });
}

static bool parse_operand(struct parser *parser)
{
    if (take(parser, "("))
        return parse_choice(parser) && expect(parser, ")");
    if (take(parser, "min"))
        return parse_pair(parser, LEAST);
    if (take(parser, "max"))
        return parse_pair(parser, GREATEST);
    if (take(parser, "{"))
        return parse_name(parser, strcspn(parser->at, "}")) && expect(parser, "}");
    if (g_ascii_isalpha(*parser->at) || *parser->at == '_' || *parser->at == '#')
        return parse_name(parser, name_length(parser->at, !parser->aliases));
    if (!g_ascii_isdigit(parser->at[*parser->at == '.']))
        return lacks(parser, "a number or a name");
    return add(parser,
               (struct node){ NUMBER, .value = g_ascii_strtod(parser->at, (char **)&parser->at) });
}

/* Takes the operators that bind at least that tightly. A leading minus subtracts from 0. */
static bool parse_operations(struct parser *parser, int binding)
{
    if (++parser->nesting > NESTING_MAX)
        return reject(parser->error, "it nests deeper than %d, which is the limit", NESTING_MAX);
    if (take(parser, "-")) {
        unsigned zero = parser->formula->nodes->len;

        if (!add(parser, (struct node){ NUMBER, .value = 0 }) ||
            !parse_operations(parser, BINDING_OF_SIGN) ||
            !add(parser, (struct node){ SUBTRACT, zero, .right = last(parser) }))
            return false;
    } else if (!parse_operand(parser)) {
        return false;
    }
    for (enum operation next = EITHER; next <= DIVIDE; next++) {
        unsigned left = last(parser);

        if (operators[next].binding < binding || !take(parser, operators[next].sign))
            continue;
        if (!parse_operations(parser, operators[next].binding + 1) ||
            !add(parser, (struct node){ next, left, .right = last(parser) }))
            return false;
        next = EITHER - 1;
    }
    parser->nesting--;
    return true;
}

static bool parse_choice(struct parser *parser)
{
    struct node node = { .operation = CHOOSE };

    if (!parse_operations(parser, 0))
        return false;
    if (!take(parser, "if"))
        return true;
    node.left = last(parser);
    if (!parse_operations(parser, 0))
        return false;
    node.condition = last(parser);
    parser->nesting++;
    if (!expect(parser, "else") || !parse_choice(parser))
        return false;
    parser->nesting--;
    node.right = last(parser);
    return add(parser, node);
}

struct formula *formula_parse(const char *text, const json_t *aliases, GError **error)
{
    struct formula *formula = g_new(struct formula, 1);

    formula->nodes = g_array_new(FALSE, FALSE, sizeof(struct node));
    formula->names = g_string_chunk_new(KIB);
    if (parse_whole((struct parser){ formula, text, aliases, 0, error }))
        return formula;
    formula_free(formula);
    return NULL;
}

void formula_free(struct formula *formula)
{
    g_array_unref(formula->nodes);
    g_string_chunk_free(formula->names);
    g_free(formula);
}

static double apply(enum operation operation, double a, double b)
{
    const double results[] = {
        [EITHER] = a != 0 || b != 0,
        [BOTH] = a != 0 && b != 0,
        [AT_MOST] = a <= b,
        [AT_LEAST] = a >= b,
        [EQUAL] = a == b,
        [LESS] = (a < b),
        [GREATER] = (a > b),
        [ADD] = a + b,
        [SUBTRACT] = a - b,
        [MULTIPLY] = a * b,
        [DIVIDE] = b != 0 ? a / b : NAN,
        [LEAST] = fmin(a, b),
        [GREATEST] = fmax(a, b),
    };

    return isnan(a) || isnan(b) ? NAN : results[operation];
}

double formula_evaluate(struct formula *formula, double (*input)(const char *name, void *context),
                        void *context)
{
    double value = NAN;

    for (size_t i = 0; i < formula->nodes->len; i++) {
        struct node *node = node_at(formula, i);
        double left = node_at(formula, node->left)->value;
        double right = node_at(formula, node->right)->value;
        double condition = node_at(formula, node->condition)->value;

        if (node->operation == NUMBER || node->operation == NAME)
            value = node->name ? input(node->name, context) : node->value;
        else if (node->operation == CHOOSE)
            value = isnan(condition) ? NAN : condition != 0 ? left : right;
        else
            value = apply(node->operation, left, right);
        node->value = value = isfinite(value) ? value : NAN;
    }
    return value;
}

GPtrArray *formula_inputs(const struct formula *formula)
{
    size_t count = formula->nodes->len;
    bool *matters = g_new0(bool, count);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *names = g_ptr_array_new();

    matters[count - 1] = true;
    for (size_t i = count; i--;) {
        const struct node *node = node_at(formula, i);
        bool chooses = node->operation == CHOOSE;
        double condition = chooses ? node_at(formula, node->condition)->value : NAN;

        if (!matters[i] || node->operation < CHOOSE)
            continue;
        matters[node->condition] |= chooses;
        matters[node->left] = condition != 0;
        matters[node->right] = isnan(condition) || condition == 0;
    }
    for (size_t i = 0; i < count; i++) {
        char *name = (char *)node_at(formula, i)->name;

        if (matters[i] && name && g_hash_table_add(seen, name))
            g_ptr_array_add(names, name);
    }
    g_free(matters);
    return names;
}
