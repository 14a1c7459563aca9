/* The stacks of two profiles, joined: as a flame graph, as folded stacks, and to find a culprit. */
#include "host/diff/functions.h"
#include "host/render/chart.h"
#include "host/render/profile.h"

/* Returns the event's period. A profile's stacks are no use unless the other has them too. */
static json_int_t add_column(struct flame *flame, size_t column, const struct pairing *pairing,
                             enum side side, const char *event)
{
    struct profile profile = *pairing->profiles[side];
    int number = profile_find_event(&profile, event);

    profile.has_stacks &= pairing->profiles[!side]->has_stacks;
    profile.tree = profile.has_stacks ? (struct tree *)tree_of(pairing->profiles[side]) : NULL;
    flame_add(flame, column, &profile, number, pairing->names[side]);
    if (!profile.has_stacks)
        tree_free(profile.tree);
    return profile.events[number].every;
}

void functions_write_flame(struct sheet *sheet, const struct pairing *pairing)
{
    g_autoptr(GPtrArray) events = pairing_shown_events(pairing);

    if (!events->len)
        return;

    struct flame flame = flame_new(SIDES * events->len);
    json_t *list = json_array();

    for (size_t i = 0; i < events->len; i++) {
        const char *event = events->pdata[i];
        const struct count *whole = job_count(pairing->jobs[SIDE_NEW], event);
        json_int_t new_every = add_column(&flame, SIDES * i, pairing, SIDE_NEW, event);
        json_int_t old_every = add_column(&flame, SIDES * i + 1, pairing, SIDE_OLD, event);

        json_array_append_new(list, json_pack("{ss ss s[II]}", "name", event, "source",
                                              whole->source, "every", new_every, old_every));
    }

    json_auto_t *data = json_pack("{so so}", "events", list, "flame", profile_flame_json(&flame));

    sheet_heading(sheet, "Flame graph", STYLE_PLAIN, "of the change");
    chart_figure(sheet, "difference", data);
    flame_clear(&flame);
}

/* Code with no symbol goes by its module or its offset, which would tell the reader nothing. */
static bool has_name(const struct pairing *pairing, const struct flame_node *node)
{
    return node->scope != PROFILE_NONE && !g_hash_table_contains(pairing->stand_ins, node->name);
}

/* Goes from the root to the callee with most of the change, for as long as that is over half. */
static uint32_t follow_change(const struct flame *flame, const int64_t *changes)
{
    g_autofree uint32_t *next = g_new0(uint32_t, flame->nodes->len);
    uint32_t node = 0;

    for (uint32_t i = 1; i < flame->nodes->len; i++) {
        uint32_t *best = &next[FLAME_AT(flame, i)->parent];

        if ((double)changes[i] / (double)changes[0] > 0.5 &&
            (!*best || ABS(changes[i]) > ABS(changes[*best])))
            *best = i;
    }
    while (next[node])
        node = next[node];
    return node;
}

const char *functions_find_culprit(const struct pairing *pairing, const char *event, double *share)
{
    if (!g_ptr_array_find_with_equal_func(pairing->events, event, g_str_equal, NULL))
        return NULL;

    struct flame flame = flame_new(SIDES);
    bool is_sampled = false;

    for (enum side side = 0; side < SIDES; side++)
        is_sampled |= add_column(&flame, side, pairing, side, event) != 0;

    g_autofree int64_t *changes = g_new0(int64_t, flame.nodes->len);
    const char *name = NULL;

    for (uint32_t i = flame.nodes->len; i--;) {
        changes[i] += flame_self(&flame, i)[SIDE_NEW] - flame_self(&flame, i)[SIDE_OLD];
        if (i)
            changes[FLAME_AT(&flame, i)->parent] += changes[i];
    }

    uint32_t deepest = is_sampled || !changes[0] ? 0 : follow_change(&flame, changes);

    while (deepest && !has_name(pairing, FLAME_AT(&flame, deepest)))
        deepest = FLAME_AT(&flame, deepest)->parent;
    if (deepest) {
        name = functions_brief_name(FLAME_AT(&flame, deepest)->name);
        *share = (double)changes[deepest] / (double)changes[0];
    }
    flame_clear(&flame);
    return name;
}

void functions_write_folded(const struct pairing *pairing, FILE *out)
{
    if (!pairing->events->len)
        return;

    struct flame flame = flame_new(SIDES);

    for (enum side side = 0; side < SIDES; side++)
        add_column(&flame, side, pairing, side, pairing->events->pdata[0]);
    profile_write_folded(&flame, out);
    flame_clear(&flame);
}
