/* Pairs functions by name, since a rebuild moves them, and ranks them by their change. */
#include "host/diff/functions.h"

#include <math.h>
#include <string.h>

#include "host/base/fail.h"
#include "host/diff/namesakes.h"
#include "host/profile/match.h"
#include "host/profile/tally.h"
#include "lib/model/events.h"

/* Of thousands of functions, one in 20 would pass a 95% bound by chance. This makes it 3 sigma. */
#define RANKING_CAUTION 1.5

#define CULPRIT_SHARE (2.0 / 3)

struct keying {
    const struct pairing *pairing;
    enum side side;
    const uint32_t *callers; /* see find_callers() */
};

static const struct profile_module *module_named(const struct profile *profile, const char *name)
{
    for (uint32_t i = 0; i < profile->modules->len; i++)
        if (MODULE_AT(profile, i)->name == name)
            return MODULE_AT(profile, i);
    return NULL;
}

/* FILE:NAME if the scope has namesakes, and otherwise `name` itself. */
static const char *with_file(GHashTable *namesakes, const struct profile_scope *scope,
                             const char *name)
{
    const char *file = namesakes_file(namesakes, scope);

    return file ? profile_format("%s:%s", file, name) : name;
}

/* Names that only one side could have would all seem new, and an offset means nothing elsewhere. */
static bool goes_by_module(const struct profile *profile, uint32_t number,
                           const struct profile_module *other)
{
    const struct profile_scope *scope = SCOPE_AT(profile, number);
    const struct profile_module *own = MODULE_AT(profile, scope->module);

    if (scope->parent != PROFILE_NONE || !own->path)
        return false;
    if (other && own->names != other->names && MIN(own->names, other->names) < NAMES_SYMBOLS)
        return true;
    return profile_is_nameless(profile, number) && !(other && other->crc == own->crc);
}

static const char *shared_name(const struct profile *profile, uint32_t number,
                               const struct profile_module *other, GHashTable *namesakes)
{
    const struct profile_scope *scope = SCOPE_AT(profile, number);
    const struct profile_module *own = MODULE_AT(profile, scope->module);
    enum profile_names least = MIN(own->names, other ? other->names : own->names);
    bool lacks_units = own->lacks_split_units || (other && other->lacks_split_units);

    if (scope->parent != PROFILE_NONE)
        return least == NAMES_DEBUG && !lacks_units ? with_file(namesakes, scope, scope->name)
                                                    : NULL;
    if (goes_by_module(profile, number, other))
        return other ? profile_format("[%s]", own->name) : g_intern_static_string("[no symbol]");
    return with_file(namesakes, scope, match_stable_name(scope->name));
}

static void name_scopes(struct pairing *pairing, enum side side, GHashTable *namesakes)
{
    const struct profile *profile = pairing->profiles[side];

    pairing->names[side] = g_new(const char *, profile->scopes->len + 1);
    pairing->modules[side] = g_new(const char *, profile->scopes->len + 1);
    for (uint32_t i = 0; i < profile->scopes->len; i++) {
        const struct profile_module *other = module_named(
            pairing->profiles[!side], MODULE_AT(profile, SCOPE_AT(profile, i)->module)->name);

        pairing->names[side][i] = shared_name(profile, i, other, namesakes);
        pairing->modules[side][i] = other ? other->name : NULL;
        if (goes_by_module(profile, i, other) || profile_is_nameless(profile, i))
            g_hash_table_add(pairing->stand_ins, (char *)pairing->names[side][i]);
    }
}

struct pairing pairing_new(const struct result *old, const struct result *new)
{
    struct pairing pairing = { .profiles = { old->profile, new->profile },
                               .events = g_ptr_array_new(),
                               .stand_ins = g_hash_table_new(NULL, NULL) };

    if (!old->profile || !new->profile)
        return pairing;
    pairing.jobs[SIDE_OLD] = old->jobs.at[0];
    pairing.jobs[SIDE_NEW] = new->jobs.at[0];
    for (size_t i = 0; i < new->profile->event_count; i++)
        if (profile_find_event(old->profile, new->profile->events[i].name) >= 0)
            g_ptr_array_add(pairing.events, (char *)new->profile->events[i].name);

    g_autoptr(GHashTable) namesakes = namesakes_find(old->profile, new->profile);

    for (enum side side = 0; side < SIDES; side++)
        name_scopes(&pairing, side, namesakes);
    g_hash_table_add(pairing.stand_ins, (char *)profile_text(PROFILE_NAMELESS_INLINED));
    return pairing;
}

void pairing_clear(struct pairing *pairing)
{
    for (enum side side = 0; side < SIDES; side++) {
        g_free(pairing->names[side]);
        g_free(pairing->modules[side]);
    }
    g_ptr_array_unref(pairing->events);
    g_hash_table_unref(pairing->stand_ins);
}

GPtrArray *pairing_shown_events(const struct pairing *pairing)
{
    GPtrArray *events = g_ptr_array_copy(pairing->events, NULL, NULL);
    unsigned cost;

    if (g_ptr_array_find_with_equal_func(events, MODEL_COST, g_str_equal, &cost))
        g_ptr_array_insert(events, 0, g_ptr_array_steal_index(events, cost));
    return events;
}

static struct tally_key key_of(const struct keying *keying, uint32_t scope)
{
    return (struct tally_key){ GPOINTER_TO_SIZE(keying->pairing->names[keying->side][scope]),
                               GPOINTER_TO_SIZE(keying->pairing->modules[keying->side][scope]) };
}

static struct tally_key function_key(const struct profile *profile, uint32_t scope,
                                     const void *keying)
{
    return SCOPE_AT(profile, scope)->parent == PROFILE_NONE ? key_of(keying, scope)
                                                            : (struct tally_key){ 0 };
}

/* By its name, and that of the function that it is in. */
static struct tally_key inlined_key(const struct profile *profile, uint32_t scope,
                                    const void *keying)
{
    if (SCOPE_AT(profile, scope)->parent == PROFILE_NONE || !key_of(keying, scope).one)
        return (struct tally_key){ 0 };
    return (struct tally_key){ key_of(keying, scope).one,
                               key_of(keying, profile_function_of(profile, scope)).one };
}

#define CHANGE_AT(changes, number) (&g_array_index(changes, struct function_change, number))

static int64_t change_of(const struct function_change *change)
{
    return change->self[SIDE_NEW] - change->self[SIDE_OLD];
}

/* A change for each key, in the order of `index`. */
static GArray *join(const struct pairing *pairing, const char *event, tally_keyer *keyer,
                    struct index *index)
{
    GArray *changes = g_array_new(FALSE, TRUE, sizeof(struct function_change));

    for (enum side side = 0; side < SIDES; side++) {
        const struct profile *profile = pairing->profiles[side];
        g_autoptr(GArray) rows =
            tally_scopes(profile, keyer, &(struct keying){ pairing, side, NULL });
        int column = profile_find_event(profile, event);

        FOR_EACH_ROW (row, rows) {
            uint32_t number = index_number(index, row->key.one, row->key.other);
            struct function_change *change =
                CHANGE_AT(g_array_set_size(changes, index->count), number);

            change->name = GSIZE_TO_POINTER(row->key.one);
            change->module = MODULE_AT(profile, SCOPE_AT(profile, row->item)->module)->name;
            change->culprit = keyer == inlined_key ? GSIZE_TO_POINTER(row->key.other) : NULL;
            change->self[side] = row->self[column];
            change->total[side] = row->total[column];
            change->calls[side] = row->has_more_calls ? 0 : row->calls;
            change->ran[side] = true;
        }
    }
    return changes;
}

/* Of namesakes in several modules, the first. */
static GHashTable *index_by_name(GArray *changes)
{
    GHashTable *by_name = g_hash_table_new(NULL, NULL);

    for (size_t i = changes->len; i--;)
        g_hash_table_insert(by_name, (char *)CHANGE_AT(changes, i)->name, CHANGE_AT(changes, i));
    return by_name;
}

/* Of the inlined functions that have most of a function's change, the smallest says the most. */
static void explain(GArray *changes, const GArray *inlined)
{
    g_autoptr(GHashTable) by_name = index_by_name(changes);
    g_autoptr(GHashTable) culprits = g_hash_table_new(NULL, NULL);

    for (size_t i = 0; i < inlined->len; i++) {
        const struct function_change *part = CHANGE_AT(inlined, i);
        struct function_change *host = g_hash_table_lookup(by_name, part->culprit);
        struct function_change *itself = g_hash_table_lookup(by_name, part->name);
        const struct function_change *best = g_hash_table_lookup(culprits, host);

        for (enum side side = 0; itself && side < SIDES; side++)
            itself->is_inlined |= part->ran[side] && !itself->ran[side];
        if (host && host->module == part->module && host->ran[SIDE_OLD] && host->ran[SIDE_NEW] &&
            (double)change_of(part) / (double)change_of(host) >= CULPRIT_SHARE &&
            (!best || part->self[SIDE_OLD] + part->self[SIDE_NEW] <
                          best->self[SIDE_OLD] + best->self[SIDE_NEW])) {
            g_hash_table_insert(culprits, host, (void *)part);
            host->culprit = part->name;
        }
    }
}

static bool is_in_library(const struct profile *profile, uint32_t node)
{
    uint32_t scope = NODE_AT(tree_of(profile), node)->scope;

    return scope == PROFILE_NONE ||
           strstr(MODULE_AT(profile, SCOPE_AT(profile, scope)->module)->name, ".so");
}

/* For each node, the scope that called its function; from a library, the nearest in the program. */
static uint32_t *find_callers(const struct profile *profile)
{
    const struct tree *tree = tree_of(profile);
    uint32_t *callers = g_new(uint32_t, tree->nodes->len);

    callers[TREE_ROOT] = PROFILE_NONE;
    for (uint32_t i = 1; i < tree->nodes->len; i++) {
        const struct tree_node *node = NODE_AT(tree, i);
        uint32_t above = NODE_AT(tree, node->parent)->scope;
        bool is_inlined = !node->label && SCOPE_AT(profile, node->scope)->parent != PROFILE_NONE;

        callers[i] = is_inlined || above == PROFILE_NONE ||
                             (is_in_library(profile, i) && is_in_library(profile, node->parent))
                         ? callers[node->parent]
                         : profile_function_of(profile, above);
    }
    return callers;
}

/* By its function's name, and its caller's. */
static struct tally_key caller_key(const struct profile *profile, uint32_t node,
                                   const void *context)
{
    const struct keying *keying = context;
    uint32_t scope = NODE_AT(tree_of(profile), node)->scope;

    if (scope == PROFILE_NONE || keying->callers[node] == PROFILE_NONE)
        return (struct tally_key){ 0 };
    return (struct tally_key){ key_of(keying, profile_function_of(profile, scope)).one,
                               key_of(keying, keying->callers[node]).one };
}

/* A function such as memcpy() costs more because of who calls it. */
static void blame_callers(GArray *changes, const struct pairing *pairing, const char *event)
{
    g_autoptr(GArray) pairs = g_array_new(FALSE, TRUE, sizeof(struct tally_row));
    g_autoptr(GHashTable) by_name = index_by_name(changes);
    AUTO_INDEX(index);

    for (enum side side = 0; side < SIDES; side++) {
        const struct profile *profile = pairing->profiles[side];
        g_autofree uint32_t *callers = find_callers(profile);
        g_autoptr(GArray) rows =
            tally_nodes(profile, caller_key, &(struct keying){ pairing, side, callers });
        int column = profile_find_event(profile, event);

        FOR_EACH_ROW (row, rows) {
            uint32_t number = index_number(&index, row->key.one, row->key.other);

            ROW_AT(g_array_set_size(pairs, index.count), number)->key = row->key;
            ROW_AT(pairs, number)->self[side] = row->self[column];
        }
    }
    FOR_EACH_ROW (pair, pairs) {
        struct function_change *change =
            g_hash_table_lookup(by_name, GSIZE_TO_POINTER(pair->key.one));

        if (!change || pair->key.one == pair->key.other ||
            (pair->self[SIDE_OLD] >= change->self[SIDE_OLD] &&
             pair->self[SIDE_NEW] >= change->self[SIDE_NEW]))
            continue;

        double share =
            (double)(pair->self[SIDE_NEW] - pair->self[SIDE_OLD]) / (double)change_of(change);

        if (share >= MAX(CULPRIT_SHARE, change->caller_share)) {
            change->caller = GSIZE_TO_POINTER(pair->key.other);
            change->caller_share = share;
        }
    }
}

static int by_change(const void *one, const void *other)
{
    int64_t first = ABS(change_of(one)), second = ABS(change_of(other));

    return (first < second) - (first > second);
}

GArray *pairing_changes(const struct pairing *pairing, const char *event)
{
    AUTO_INDEX(functions);
    AUTO_INDEX(copies);
    GArray *changes = join(pairing, event, function_key, &functions);
    g_autoptr(GArray) inlined = join(pairing, event, inlined_key, &copies);
    size_t kept = 0;

    for (size_t i = 0; i < changes->len; i++) {
        struct function_change *change = CHANGE_AT(changes, i);
        double errors[SIDES];

        for (enum side side = 0; side < SIDES; side++) {
            const struct profile *profile = pairing->profiles[side];

            errors[side] = (double)profile_error(
                &profile->events[profile_find_event(profile, event)], change->self[side]);
        }
        change->noise = llround(RANKING_CAUTION * hypot(errors[SIDE_OLD], errors[SIDE_NEW]));
        if (change_of(change))
            *CHANGE_AT(changes, kept++) = *change;
    }
    g_array_sort(g_array_set_size(changes, kept), by_change);
    explain(changes, inlined);
    if (pairing->profiles[SIDE_OLD]->has_stacks && pairing->profiles[SIDE_NEW]->has_stacks)
        blame_callers(changes, pairing, event);
    return changes;
}

struct wanted {
    const char *name;
    enum match match;
    bool by_name; /* a row for each name that fits, not one for all */
};

static struct tally_key gate_key(const struct profile *profile, uint32_t scope, const void *context)
{
    const struct wanted *wanted = context;
    const char *name = SCOPE_AT(profile, scope)->name;

    if (wanted->match == MATCH_NONE ||
        match_scope(SCOPE_AT(profile, scope), wanted->name) != wanted->match)
        return (struct tally_key){ 0 };
    return (struct tally_key){ wanted->by_name ? GPOINTER_TO_SIZE(match_stable_name(name)) : 1, 0 };
}

static struct wanted wanted_by(const struct gate *gate, const struct result *one,
                               const struct result *other)
{
    enum match first = match_best(one->profile, gate->function);
    enum match second = match_best(other->profile, gate->function);

    return (struct wanted){ gate->function, MIN(first, second), false };
}

bool functions_check_gate(const struct gate *gate, const struct result *old,
                          const struct result *new, GError **error)
{
    const struct result *results[] = { old, new };

    for (enum side side = 0; side < SIDES; side++)
        if (!results[side]->profile || profile_find_event(results[side]->profile, gate->event) < 0)
            return reject(error,
                          "--fail-above: the %s result has no profile of %s, to find '%s' in",
                          side == SIDE_OLD ? "old" : "new", gate->event, gate->function);

    struct wanted wanted = wanted_by(gate, old, new);

    if (wanted.match == MATCH_NONE)
        return reject(error, "--fail-above: neither profile has a function '%s'%s", gate->function,
                      match_suggestion(new->profile, gate->function));

    /* Overloads and a template's instances go together, but not the parse() of two classes. */
    wanted.by_name = true;
    for (enum side side = 0; wanted.match == MATCH_LAST_PART && side < SIDES; side++) {
        g_autoptr(GArray) rows = tally_scopes(results[side]->profile, gate_key, &wanted);

        if (rows->len > 1)
            return reject(error, "--fail-above: '%s' could be '%s' or '%s'; give more of its name",
                          gate->function, (char *)GSIZE_TO_POINTER(ROW_AT(rows, 0)->key.one),
                          (char *)GSIZE_TO_POINTER(ROW_AT(rows, 1)->key.one));
    }
    return true;
}

static struct tally_key each_match_key(const struct profile *profile, uint32_t scope,
                                       const void *wanted)
{
    return (struct tally_key){ gate_key(profile, scope, wanted).one ? scope + 1 : 0, 0 };
}

GPtrArray *functions_gated(const struct gate *gate, const struct result *old,
                           const struct result *new)
{
    const struct profile *profiles[] = { old->profile, new->profile };
    g_autoptr(GHashTable) namesakes = namesakes_find(old->profile, new->profile);
    struct wanted wanted = wanted_by(gate, old, new);
    GPtrArray *names = g_ptr_array_new();

    for (enum side side = 0; side < SIDES; side++) {
        g_autoptr(GArray) rows = tally_scopes(profiles[side], each_match_key, &wanted);

        FOR_EACH_ROW (row, rows) {
            const struct profile_scope *scope = SCOPE_AT(profiles[side], row->item);
            const char *name = with_file(namesakes, scope, profile_text(gate->function));

            /* The gate names a file itself. */
            if (match_scope(scope, name) != wanted.match)
                name = profile_text(gate->function);
            if (!g_ptr_array_find(names, name, NULL))
                g_ptr_array_add(names, (char *)name);
        }
    }
    return names;
}

/* The names that the code of a gate's function has. */
static GHashTable *names_of_code(const struct profile *profile, const struct wanted *wanted)
{
    g_autoptr(GArray) rows = tally_scopes(profile, each_match_key, wanted);
    GHashTable *names = g_hash_table_new(NULL, NULL);

    FOR_EACH_ROW (row, rows) {
        const struct profile_scope *scope = SCOPE_AT(profile, row->item);
        g_auto(GStrv) aliases = profile_aliases(scope);

        g_hash_table_add(names, (char *)match_stable_name(scope->name));
        for (char **alias = aliases; *alias; alias++)
            g_hash_table_add(names, (char *)profile_text(*alias));
    }
    return names;
}

/*
 * A function that shares its code with the gate's in `profile`, and ran apart from it in `other`;
 * or NULL. Its counts are then in the gate's figure on one side only.
 */
static const char *find_folded(const struct profile *profile, const struct profile *other,
                               const struct wanted *wanted)
{
    g_autoptr(GHashTable) here = names_of_code(profile, wanted);
    g_autoptr(GHashTable) there = names_of_code(other, wanted);

    for (uint32_t i = 0; g_hash_table_size(there) && i < other->scopes->len; i++) {
        const char *name = match_stable_name(SCOPE_AT(other, i)->name);

        if (g_hash_table_contains(here, name) && !g_hash_table_contains(there, name))
            return name;
    }
    return NULL;
}

struct count *functions_count(const struct result *result, const struct result *other,
                              const struct gate *gate)
{
    const struct profile *profile = result->profile;
    struct wanted wanted = wanted_by(gate, result, other);
    g_autoptr(GArray) rows = tally_scopes(profile, gate_key, &wanted);
    int event = profile_find_event(profile, gate->event);
    bool has_totals = profile->has_stacks && other->profile->has_stacks;

    if (!rows->len || profile->is_partial)
        return count_absent(gate->event, rows->len ? "its profile is not whole"
                                                   : "nothing was counted in that function");

    const char *folded = find_folded(profile, other->profile, &wanted);

    if (folded)
        return count_absent(gate->event,
                            profile_format("its code is shared with %s on this side only", folded));

    const struct count *whole = job_count(result->jobs.at[0], gate->event);
    int64_t value = (has_totals ? ROW_AT(rows, 0)->total : ROW_AT(rows, 0)->self)[event];
    struct count *count = SHAPE_NEW(count);

    count->value = amount_whole(value);
    count->source = whole->source;
    count->disturbed = whole->disturbed;

    /* Any of the counts whose callers are not known may be this function's. */
    count->error = profile_error(&profile->events[event], value) +
                   (has_totals ? tree_of(profile)->unfinished[event] : 0);
    return count;
}
