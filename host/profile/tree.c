/*
 * A frame knows only where it was called from and where that went. The function that counts were in
 * comes from their own address, so tail calls, stubs and inlining need no guesses.
 */
#include "host/profile/tree.h"

#include <string.h>

#define SEVERAL (PROFILE_NONE - 1)

struct growing {
    const struct profile *profile;
    struct tree *tree;
    struct index index;
    uint32_t *above;   /* for each frame, the node under which its functions go */
    uint32_t *callees; /* for each frame, the function that its call reached, or PROFILE_NONE */
};

static const char *const gap_labels[] = {
    [PROFILE_GAP_NO_ROOM] = "[unknown callers: too many stacks]",
    [PROFILE_GAP_TOO_DEEP] = "[unknown callers: too deep]",
    [PROFILE_GAP_NO_RULE] = "[unknown callers: cannot unwind]",
    [PROFILE_GAP_SWITCHED] = "[unknown callers: another stack]",
};

static uint32_t child(struct growing *growing, struct tree_node node)
{
    struct tree *tree = growing->tree;
    uint32_t number = index_number(&growing->index, index_pair(node.parent, node.site),
                                   node.label ? GPOINTER_TO_SIZE(node.label)
                                              : index_pair(PROFILE_NONE, node.scope));

    if (number == tree->nodes->len) {
        g_array_append_val(tree->nodes, node);
        g_array_set_size(tree->self, tree->nodes->len * tree->width);
    }
    return number;
}

static uint32_t mark(struct growing *growing, uint32_t parent, const char *label, uint32_t site)
{
    return child(growing, (struct tree_node){ parent, PROFILE_NONE, site, label, 0 });
}

static uint32_t descend(struct growing *growing, uint32_t node, uint32_t scope, uint32_t site)
{
    uint32_t outer = SCOPE_AT(growing->profile, scope)->parent;

    if (outer != PROFILE_NONE)
        return child(growing, (struct tree_node){ descend(growing, node, outer, site), scope,
                                                  PROFILE_NONE, NULL, 0 });
    return child(growing, (struct tree_node){ node, scope, site, NULL, 0 });
}

static uint32_t site_of(const struct profile_frame *frame)
{
    return frame->kind == PROFILE_FRAME_CALL || frame->kind == PROFILE_FRAME_REPEAT ? frame->site
                                                                                    : PROFILE_NONE;
}

/* The node of a scope that runs in a frame. `between` marks frames that were left out. */
static uint32_t enter(struct growing *growing, uint32_t frame, uint32_t scope, const char *between)
{
    uint32_t node = growing->above[frame], site = site_of(FRAME_AT(growing->profile, frame));
    uint32_t callee = growing->callees[frame];
    uint32_t function = profile_function_of(growing->profile, scope);

    if (callee == PROFILE_NONE || callee == function || profile_is_stub(growing->profile, function))
        return descend(growing, node, scope, site);
    node = descend(growing, node, callee, site);
    return descend(growing, between ? mark(growing, node, between, PROFILE_NONE) : node, scope,
                   PROFILE_NONE);
}

static uint32_t function_at(const struct profile *profile, uint32_t address)
{
    return profile_function_of(profile, ADDRESS_AT(profile, address)->scope);
}

static bool stub_is_for(const struct profile *profile, uint32_t stub, uint32_t function)
{
    const char *name = SCOPE_AT(profile, function)->name, *own = SCOPE_AT(profile, stub)->name;

    return g_str_has_prefix(own, name) && own[strlen(name)] == '@';
}

/* A call of a stub reached the function of that name, or else the only one that ran in its frame.
 */
static void find_callees(struct growing *growing)
{
    const struct profile *profile = growing->profile;
    g_autofree uint32_t *stubs = g_new(uint32_t, profile->frames->len + 1);

    for (uint32_t i = 0; i < profile->frames->len; i++) {
        const struct profile_frame *frame = FRAME_AT(profile, i);
        uint32_t target = frame->kind == PROFILE_FRAME_GAP ? PROFILE_NONE : frame->target;
        uint32_t function = target == PROFILE_NONE ? target : function_at(profile, target);

        stubs[i] =
            target != PROFILE_NONE && profile_is_stub(profile, function) ? function : PROFILE_NONE;
        growing->callees[i] = stubs[i] == PROFILE_NONE ? function : PROFILE_NONE;
    }
    for (uint32_t i = 0; i < profile->leaves->len; i++) {
        uint32_t frame = LEAF_AT(profile, i)->frame, *callee = &growing->callees[frame];
        uint32_t function = function_at(profile, LEAF_AT(profile, i)->address);

        if (stubs[frame] == PROFILE_NONE || profile_is_stub(profile, function) ||
            *callee == function)
            continue;
        if (stub_is_for(profile, stubs[frame], function)) {
            *callee = function;
            stubs[frame] = PROFILE_NONE;
        } else {
            *callee = *callee == PROFILE_NONE ? function : SEVERAL;
        }
    }
    for (uint32_t i = 0; i < profile->frames->len; i++)
        if (growing->callees[i] == SEVERAL)
            growing->callees[i] = PROFILE_NONE;
}

/* A stack that was first entered at the start of a function has no callers to miss. */
static bool starts_coroutine(const struct profile *profile, const struct profile_frame *frame)
{
    if (frame->kind != PROFILE_FRAME_GAP || frame->target == PROFILE_NONE)
        return false;

    const struct profile_scope *function = SCOPE_AT(profile, function_at(profile, frame->target));

    return function->size_bytes && function->offset == ADDRESS_AT(profile, frame->target)->offset;
}

static uint32_t place_frame(struct growing *growing, const struct profile_frame *frame)
{
    const struct profile *profile = growing->profile;

    if (frame->kind == PROFILE_FRAME_THREAD)
        return mark(growing, TREE_ROOT, profile_thread_name(profile, frame->site), frame->site);
    if (starts_coroutine(profile, frame))
        return mark(growing, growing->above[frame->parent], g_intern_static_string("[coroutine]"),
                    PROFILE_NONE);
    if (frame->kind == PROFILE_FRAME_GAP)
        return mark(growing, growing->above[frame->parent],
                    g_intern_static_string(frame->site < ARRAY_LEN(gap_labels)
                                               ? gap_labels[frame->site]
                                               : "[unknown callers]"),
                    PROFILE_NONE);

    const char *between =
        frame->kind == PROFILE_FRAME_REPEAT ? g_intern_static_string("[recursion]") : NULL;
    uint32_t node = enter(growing, frame->parent, ADDRESS_AT(profile, frame->site)->scope, between);

    return frame->kind == PROFILE_FRAME_SIGNAL
               ? mark(growing, node, g_intern_static_string("[signal]"), PROFILE_NONE)
               : node;
}

static void add_self(struct tree *tree, uint32_t node, size_t event, int64_t count)
{
    g_array_index(tree->self, int64_t, node * tree->width + event) += count;
}

static void grow_from_stacks(struct growing *growing)
{
    const struct profile *profile = growing->profile;
    g_autofree bool *is_unfinished = g_new(bool, profile->frames->len + 1);

    find_callees(growing);
    for (uint32_t i = 0; i < profile->frames->len; i++) {
        const struct profile_frame *frame = FRAME_AT(profile, i);

        growing->above[i] = place_frame(growing, frame);
        is_unfinished[i] =
            (frame->kind == PROFILE_FRAME_GAP && !starts_coroutine(profile, frame)) ||
            (frame->kind != PROFILE_FRAME_THREAD && is_unfinished[frame->parent]);
        if (growing->callees[i] != PROFILE_NONE) {
            uint32_t node = enter(growing, i, growing->callees[i], NULL);

            NODE_AT(growing->tree, node)->calls += frame->calls;
        }
    }
    for (uint32_t i = 0; i < profile->leaves->len; i++) {
        const struct profile_leaf *leaf = LEAF_AT(profile, i);
        const struct profile_address *address = ADDRESS_AT(profile, leaf->address);
        uint32_t scope = MODULE_AT(profile, address->module)->named_later
                             ? profile_function_of(profile, address->scope)
                             : address->scope;

        add_self(growing->tree, enter(growing, leaf->frame, scope, NULL), leaf->event, leaf->count);
        growing->tree->unfinished[leaf->event] += is_unfinished[leaf->frame] ? leaf->count : 0;
    }
}

static void grow_from_addresses(struct growing *growing)
{
    const struct profile *profile = growing->profile;
    uint32_t program = mark(growing, TREE_ROOT, profile_thread_name(profile, 0), 0);

    for (uint32_t i = 0; i < profile->addresses->len; i++) {
        uint32_t node = descend(growing, program, ADDRESS_AT(profile, i)->scope, PROFILE_NONE);

        for (size_t event = 0; event < profile->event_count; event++)
            add_self(growing->tree, node, event, profile_counts(profile, i)[event]);
    }
}

static void add_up(struct tree *tree)
{
    uint32_t count = tree->nodes->len;
    g_autofree uint32_t *next_places = g_new(uint32_t, count);

    tree->total = g_memdup2(tree->self->data, tree->self->len * sizeof(int64_t));
    tree->sizes = g_new0(uint32_t, count);
    tree->order = g_new0(uint32_t, count);
    for (uint32_t node = count - 1; node != TREE_ROOT; node--) {
        uint32_t parent = NODE_AT(tree, node)->parent;

        tree->sizes[parent] += ++tree->sizes[node];
        for (size_t event = 0; event < tree->width; event++)
            tree->total[parent * tree->width + event] += tree_total(tree, node)[event];
    }
    tree->sizes[TREE_ROOT]++;
    next_places[TREE_ROOT] = 1;
    for (uint32_t node = 1; node < count; node++) {
        uint32_t *place = &next_places[NODE_AT(tree, node)->parent];

        tree->order[*place] = node;
        next_places[node] = *place + 1;
        *place += tree->sizes[node];
    }
}

const struct tree *tree_of(const struct profile *profile)
{
    if (profile->tree)
        return profile->tree;

    struct tree *tree = g_new(struct tree, 1);
    g_autofree uint32_t *above = g_new(uint32_t, profile->frames->len + 1);
    g_autofree uint32_t *callees = g_new(uint32_t, profile->frames->len + 1);
    struct growing growing = { profile, tree, { 0 }, above, callees };

    *tree = (struct tree){
        .width = profile->event_count,
        .nodes = g_array_new(FALSE, FALSE, sizeof(struct tree_node)),
        .self = g_array_new(FALSE, TRUE, sizeof(int64_t)),
    };
    mark(&growing, PROFILE_NONE, g_intern_static_string("all"), PROFILE_NONE);
    (profile->has_stacks ? grow_from_stacks : grow_from_addresses)(&growing);
    index_clear(&growing.index);
    add_up(tree);
    return ((struct profile *)profile)->tree = tree;
}

void tree_free(struct tree *tree)
{
    if (!tree)
        return;
    g_array_unref(tree->nodes);
    g_array_unref(tree->self);
    g_free(tree->total);
    g_free(tree->order);
    g_free(tree->sizes);
    g_free(tree);
}

uint32_t tree_caller(const struct profile *profile, uint32_t node)
{
    const struct tree *tree = tree_of(profile);

    do
        node = NODE_AT(tree, node)->parent;
    while (NODE_AT(tree, node)->scope != PROFILE_NONE &&
           SCOPE_AT(profile, NODE_AT(tree, node)->scope)->parent != PROFILE_NONE);
    return node;
}
