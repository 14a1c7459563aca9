/* Under recursion a row is on the stack several times, and its counts must be added once. */
#include "host/profile/tally.h"

#include <string.h>

struct tallying {
    GArray *rows;
    uint32_t *row_of; /* for each item; PROFILE_NONE if it has none */
};

static struct tallying begin(const struct profile *profile, uint32_t item_count, tally_keyer *keyer,
                             const void *context)
{
    struct tallying tallying = { g_array_new(FALSE, TRUE, sizeof(struct tally_row)),
                                 g_new0(uint32_t, item_count + 1) };
    AUTO_INDEX(index);

    for (uint32_t item = 0; item < item_count; item++) {
        struct tally_row row = { .key = keyer(profile, item, context), .item = item };

        tallying.row_of[item] = row.key.one || row.key.other
                                    ? index_number(&index, row.key.one, row.key.other)
                                    : PROFILE_NONE;
        if (tallying.row_of[item] == tallying.rows->len)
            g_array_append_val(tallying.rows, row);
    }
    return tallying;
}

static int compare_counts(const int64_t *one, const int64_t *other)
{
    for (size_t i = 0; i < PROFILE_EVENTS_MAX; i++)
        if (one[i] != other[i])
            return one[i] > other[i] ? -1 : 1;
    return 0;
}

static int by_total(const void *one, const void *other)
{
    return compare_counts(((const struct tally_row *)one)->total,
                          ((const struct tally_row *)other)->total);
}

static int by_self(const void *one, const void *other)
{
    int order = compare_counts(((const struct tally_row *)one)->self,
                               ((const struct tally_row *)other)->self);

    return order ? order : by_total(one, other);
}

static int by_self_of(const void *one, const void *other, void *event)
{
    int64_t first = ((const struct tally_row *)one)->self[*(size_t *)event];
    int64_t second = ((const struct tally_row *)other)->self[*(size_t *)event];

    return (first < second) - (first > second);
}

static int by_total_of(const void *one, const void *other, void *event)
{
    int64_t first = ((const struct tally_row *)one)->total[*(size_t *)event];
    int64_t second = ((const struct tally_row *)other)->total[*(size_t *)event];

    return (first < second) - (first > second);
}

void tally_sort_by_self(GArray *rows, size_t event)
{
    g_array_sort_with_data(rows, by_self_of, &event);
}

void tally_sort_by_total(GArray *rows, size_t event)
{
    g_array_sort_with_data(rows, by_total_of, &event);
}

static GArray *end(struct tallying *tallying, GCompareFunc order)
{
    static const struct tally_row empty;
    GArray *rows = tallying->rows;
    size_t kept = 0;

    FOR_EACH_ROW (row, rows)
        if (by_self(row, &empty))
            *ROW_AT(rows, kept++) = *row;
    g_array_set_size(rows, kept);
    g_array_sort(rows, order);
    g_free(tallying->row_of);
    return rows;
}

static void add(int64_t *sums, const int64_t *counts, size_t width)
{
    for (size_t i = 0; i < width; i++)
        sums[i] += counts[i];
}

static bool was_jumped_to(const struct profile *profile, uint32_t number)
{
    const struct tree *tree = tree_of(profile);
    const struct tree_node *node = NODE_AT(tree, number);

    if (node->calls || node->label || NODE_AT(tree, node->parent)->label ||
        SCOPE_AT(profile, node->scope)->parent != PROFILE_NONE)
        return false;
    for (size_t i = 0; i < profile->event_count; i++)
        if (!profile->events[i].every && tree_total(tree, number)[i])
            return true;
    return false;
}

/* A node's row is that of its scope, or else its own. */
static void add_totals(struct tallying *tallying, const struct profile *profile, bool by_scope)
{
    const struct tree *tree = tree_of(profile);
    g_autofree uint32_t *covered_until = g_new0(uint32_t, tallying->rows->len + 1);

    for (uint32_t place = 0; place < tree->nodes->len; place++) {
        uint32_t node = tree->order[place], item = by_scope ? NODE_AT(tree, node)->scope : node;
        uint32_t number = item == PROFILE_NONE ? item : tallying->row_of[item];

        if (number == PROFILE_NONE)
            continue;
        ROW_AT(tallying->rows, number)->calls += NODE_AT(tree, node)->calls;
        ROW_AT(tallying->rows, number)->has_more_calls |= was_jumped_to(profile, node);
        if (!by_scope)
            add(ROW_AT(tallying->rows, number)->self, tree_self(tree, node), tree->width);
        if (place >= covered_until[number]) {
            add(ROW_AT(tallying->rows, number)->total, tree_total(tree, node), tree->width);
            covered_until[number] = place + tree->sizes[node];
        }
    }
}

GArray *tally_addresses(const struct profile *profile, tally_keyer *keyer, const void *context)
{
    struct tallying tallying = begin(profile, profile->addresses->len, keyer, context);

    for (uint32_t i = 0; i < profile->addresses->len; i++)
        if (tallying.row_of[i] != PROFILE_NONE)
            add(ROW_AT(tallying.rows, tallying.row_of[i])->self, profile_counts(profile, i),
                profile->event_count);
    return end(&tallying, by_self);
}

GArray *tally_scopes(const struct profile *profile, tally_keyer *keyer, const void *context)
{
    struct tallying tallying = begin(profile, profile->scopes->len, keyer, context);
    g_autofree uint32_t *last_added = g_new0(uint32_t, tallying.rows->len + 1);

    for (uint32_t i = 0; i < profile->addresses->len; i++) {
        for (uint32_t scope = ADDRESS_AT(profile, i)->scope; scope != PROFILE_NONE;
             scope = SCOPE_AT(profile, scope)->parent) {
            uint32_t number = tallying.row_of[scope];

            if (number == PROFILE_NONE || last_added[number] == i + 1)
                continue;
            last_added[number] = i + 1;
            add(ROW_AT(tallying.rows, number)->self, profile_counts(profile, i),
                profile->event_count);
        }
    }
    if (profile->has_stacks)
        add_totals(&tallying, profile, true);
    FOR_EACH_ROW (row, tallying.rows)
        for (size_t i = 0; i < profile->event_count; i++)
            row->total[i] = MAX(row->total[i], row->self[i]);
    return end(&tallying, by_self);
}

GArray *tally_nodes(const struct profile *profile, tally_keyer *keyer, const void *context)
{
    struct tallying tallying = begin(profile, tree_of(profile)->nodes->len, keyer, context);

    add_totals(&tallying, profile, false);
    return end(&tallying, by_total);
}

static struct tally_key function_key(const struct profile *profile, uint32_t scope,
                                     const void *context G_GNUC_UNUSED)
{
    return (struct tally_key){ SCOPE_AT(profile, scope)->parent == PROFILE_NONE ? scope + 1 : 0,
                               0 };
}

GArray *tally_functions(const struct profile *profile)
{
    return tally_scopes(profile, function_key, NULL);
}

static struct tally_key inlined_key(const struct profile *profile, uint32_t scope,
                                    const void *context G_GNUC_UNUSED)
{
    if (SCOPE_AT(profile, scope)->parent == PROFILE_NONE)
        return (struct tally_key){ 0 };
    return (struct tally_key){ profile_function_of(profile, scope) + 1,
                               GPOINTER_TO_SIZE(SCOPE_AT(profile, scope)->name) };
}

GArray *tally_inlined(const struct profile *profile)
{
    return tally_scopes(profile, inlined_key, NULL);
}

static struct tally_key call_key(const struct profile *profile, uint32_t number,
                                 const void *context G_GNUC_UNUSED)
{
    const struct tree *tree = tree_of(profile);
    const struct tree_node *node = NODE_AT(tree, number);

    if (node->scope == PROFILE_NONE || SCOPE_AT(profile, node->scope)->parent != PROFILE_NONE)
        return (struct tally_key){ 0 };

    const struct tree_node *caller = NODE_AT(tree, tree_caller(profile, number));

    if (caller->parent == TREE_ROOT)
        return (struct tally_key){ 0 };
    return (struct tally_key){
        caller->label ? GPOINTER_TO_SIZE(caller->label) : index_pair(PROFILE_NONE, caller->scope),
        index_pair(node->scope, 0),
    };
}

GArray *tally_calls(const struct profile *profile)
{
    return tally_nodes(profile, call_key, NULL);
}

static struct tally_key call_site_key(const struct profile *profile, uint32_t number,
                                      const void *context)
{
    const struct tree_node *node = NODE_AT(tree_of(profile), number);
    struct tally_key key = call_key(profile, number, context);

    if (key.one)
        key.other = index_pair(node->scope, node->site);
    return key;
}

GArray *tally_call_sites(const struct profile *profile)
{
    const struct tree *tree = tree_of(profile);
    struct tallying tallying = begin(profile, tree->nodes->len, call_site_key, NULL);
    g_autofree uint32_t *covered_until = g_new0(uint32_t, profile->scopes->len + 1);

    for (uint32_t place = 0; place < tree->nodes->len; place++) {
        uint32_t node = tree->order[place], scope = NODE_AT(tree, node)->scope;
        bool is_outermost = scope != PROFILE_NONE && place >= covered_until[scope];

        if (is_outermost)
            covered_until[scope] = place + tree->sizes[node];
        if (tallying.row_of[node] == PROFILE_NONE)
            continue;

        struct tally_row *row = ROW_AT(tallying.rows, tallying.row_of[node]);

        row->calls += NODE_AT(tree, node)->calls;
        add(row->self, tree_self(tree, node), tree->width);
        if (is_outermost)
            add(row->total, tree_total(tree, node), tree->width);
    }
    return end(&tallying, by_total);
}
