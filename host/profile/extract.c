/* Each copy_*() returns an item's number in the new profile, and copies it when first asked. */
#include "host/profile/extract.h"

#include <string.h>

struct extraction {
    struct profile *from, *to;
    GHashTable *scopes, *frames; /* from an old number to the new one */
};

static bool find_copy(GHashTable *copies, uint32_t old, uint32_t *copy)
{
    void *value = GUINT_TO_POINTER(PROFILE_NONE);
    bool is_known = old == PROFILE_NONE ||
                    g_hash_table_lookup_extended(copies, GUINT_TO_POINTER(old), NULL, &value);

    *copy = GPOINTER_TO_UINT(value);
    return is_known;
}

static uint32_t copy_module(const struct extraction *extraction, uint32_t old)
{
    return profile_add_module(extraction->to, *MODULE_AT(extraction->from, old));
}

static uint32_t copy_scope(const struct extraction *extraction, uint32_t old)
{
    uint32_t copy;

    if (find_copy(extraction->scopes, old, &copy))
        return copy;

    struct profile_scope scope = *SCOPE_AT(extraction->from, old);

    scope.parent = copy_scope(extraction, scope.parent);
    scope.module = copy_module(extraction, scope.module);
    copy = g_array_append_val(extraction->to->scopes, scope)->len - 1;
    g_hash_table_insert(extraction->scopes, GUINT_TO_POINTER(old), GUINT_TO_POINTER(copy));
    return copy;
}

static uint32_t copy_address(const struct extraction *extraction, uint32_t old)
{
    if (old == PROFILE_NONE)
        return old;

    const struct profile_address *address = ADDRESS_AT(extraction->from, old);
    uint32_t copy = profile_add_address(extraction->to, copy_module(extraction, address->module),
                                        address->offset);

    ADDRESS_AT(extraction->to, copy)->scope = copy_scope(extraction, address->scope);
    ADDRESS_AT(extraction->to, copy)->line = address->line;
    return copy;
}

/* Stacks can be too deep for recursion. */
static uint32_t copy_frame(const struct extraction *extraction, uint32_t old)
{
    g_autoptr(GArray) missing = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    uint32_t copy;

    for (; !find_copy(extraction->frames, old, &copy);
         old = FRAME_AT(extraction->from, old)->parent)
        g_array_append_val(missing, old);
    for (size_t i = missing->len; i-- > 0;) {
        old = g_array_index(missing, uint32_t, i);

        struct profile_frame frame = *FRAME_AT(extraction->from, old);

        frame.parent = copy;
        frame.calls = 0;
        if (frame.kind != PROFILE_FRAME_THREAD && frame.kind != PROFILE_FRAME_GAP)
            frame.site = copy_address(extraction, frame.site);
        frame.target = copy_address(extraction, frame.target);
        copy = profile_add_frame(extraction->to, frame);
        g_hash_table_insert(extraction->frames, GUINT_TO_POINTER(old), GUINT_TO_POINTER(copy));
    }
    return copy;
}

static void move_counts(const struct extraction *extraction)
{
    static const int64_t zeros[PROFILE_EVENTS_MAX];
    struct profile *from = extraction->from;
    size_t row_bytes = from->event_count * sizeof(int64_t);

    for (uint32_t old = 0; old < from->addresses->len; old++) {
        if (memcmp(profile_counts(from, old), zeros, row_bytes) == 0)
            continue;

        uint32_t copy = copy_address(extraction, old);

        memcpy(profile_counts(extraction->to, copy), profile_counts(from, old), row_bytes);
        memset(profile_counts(from, old), 0, row_bytes);
    }
    for (size_t i = 0; i < from->event_count; i++)
        from->events[i].sum = 0;
}

static void move_stacks(const struct extraction *extraction)
{
    struct profile *from = extraction->from;

    for (uint32_t i = 0; i < from->leaves->len; i++) {
        struct profile_leaf leaf = *LEAF_AT(from, i);

        leaf.frame = copy_frame(extraction, leaf.frame);
        leaf.address = copy_address(extraction, leaf.address);
        profile_add_leaf(extraction->to, leaf);
    }
    g_array_set_size(from->leaves, 0);
    index_clear(&from->leaf_index);
    for (uint32_t old = 0; old < from->frames->len; old++) {
        if (!FRAME_AT(from, old)->calls)
            continue;

        uint32_t copy = copy_frame(extraction, old);

        FRAME_AT(extraction->to, copy)->calls += FRAME_AT(from, old)->calls;
        FRAME_AT(from, old)->calls = 0;
    }
}

struct profile *extract_counted(struct profile *from)
{
    g_autoptr(GHashTable) scopes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);
    struct extraction extraction = { from, profile_new(), scopes, frames };

    extraction.to->event_count = from->event_count;
    extraction.to->has_stacks = from->has_stacks;
    memcpy(extraction.to->events, from->events, sizeof(from->events));
    move_counts(&extraction);
    move_stacks(&extraction);
    return extraction.to;
}
