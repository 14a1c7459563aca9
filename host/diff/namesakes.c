/* The table gives for each such name how many parts of a path it takes to tell its files apart. */
#include "host/diff/namesakes.h"

#include <string.h>

#include "host/profile/match.h"

static const char *last_parts(const char *path, size_t count)
{
    const char *at = path + strlen(path);

    while (at > path && (at[-1] != '/' || --count))
        at--;
    return at;
}

/* For two paths that differ. */
static size_t parts_to_tell_apart(const char *one, const char *other)
{
    size_t count = 1;

    while (strcmp(last_parts(one, count), last_parts(other, count)) == 0)
        count++;
    return count;
}

static void add_namesakes(GHashTable *namesakes, const struct profile *profile)
{
    g_autoptr(GHashTable) origins =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);

    for (uint32_t i = 0; i < profile->scopes->len; i++) {
        char *name = (char *)match_stable_name(SCOPE_AT(profile, i)->name);
        char *origin = (char *)match_origin(SCOPE_AT(profile, i));

        if (!g_hash_table_contains(origins, name))
            g_hash_table_insert(origins, name, g_ptr_array_new());

        GPtrArray *known = g_hash_table_lookup(origins, name);

        if (g_ptr_array_find(known, origin, NULL))
            continue;
        for (size_t other = 0; other < known->len; other++) {
            size_t needed = parts_to_tell_apart(origin, known->pdata[other]);

            if (needed > GPOINTER_TO_SIZE(g_hash_table_lookup(namesakes, name)))
                g_hash_table_insert(namesakes, name, GSIZE_TO_POINTER(needed));
        }
        g_ptr_array_add(known, origin);
    }
}

/* Two functions of one module that nothing tells apart, as in a result with no files or units. */
static void remove_inseparable(GHashTable *namesakes, const struct profile *profile)
{
    AUTO_INDEX(seen);

    for (uint32_t i = 0; i < profile->scopes->len; i++) {
        const struct profile_scope *scope = SCOPE_AT(profile, i);
        uint32_t seen_count = seen.count;

        if (scope->parent == PROFILE_NONE && !scope->defined.file && !scope->unit &&
            index_number(&seen, GPOINTER_TO_SIZE(scope->name), scope->module) < seen_count)
            g_hash_table_remove(namesakes, scope->name);
    }
}

GHashTable *namesakes_find(const struct profile *old, const struct profile *new)
{
    GHashTable *namesakes = g_hash_table_new(NULL, NULL);

    add_namesakes(namesakes, old);
    add_namesakes(namesakes, new);
    remove_inseparable(namesakes, old);
    remove_inseparable(namesakes, new);
    return namesakes;
}

const char *namesakes_file(GHashTable *namesakes, const struct profile_scope *scope)
{
    size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(namesakes, match_stable_name(scope->name)));

    return count ? profile_text(last_parts(match_origin(scope), count)) : NULL;
}
