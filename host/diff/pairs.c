/* Pairs namesakes, in time that grows with their number. */
#include "host/diff/pairs.h"

static const char *name_of(const void *item)
{
    return *(const char *const *)item;
}

GArray *pair_up(void *const *old, size_t old_count, void *const *new, size_t new_count)
{
    g_autoptr(GHashTable) waiting = /* by name: the places of old items that have no partner yet */
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_queue_free);
    GArray *pairs = g_array_new(TRUE, TRUE, sizeof(struct named_pair));

    for (size_t i = 0; i < old_count; i++) {
        struct named_pair pair = { .name = name_of(old[i]), .old = old[i] };

        if (!g_hash_table_contains(waiting, pair.name))
            g_hash_table_insert(waiting, (char *)pair.name, g_queue_new());
        g_queue_push_tail(g_hash_table_lookup(waiting, pair.name), GSIZE_TO_POINTER(i));
        g_array_append_val(pairs, pair);
    }
    for (size_t i = 0; i < new_count; i++) {
        struct named_pair alone = { .name = name_of(new[i]), .new = new[i] };
        GQueue *queue = g_hash_table_lookup(waiting, alone.name);

        if (queue && queue->length)
            g_array_index(pairs, struct named_pair, GPOINTER_TO_SIZE(g_queue_pop_head(queue))).new =
                new[i];
        else
            g_array_append_val(pairs, alone);
    }
    return pairs;
}
