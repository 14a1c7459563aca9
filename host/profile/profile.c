/* Builds a profile's tables, and answers the simplest questions about them. */
#include "host/profile/profile.h"

#include <math.h>
#include <string.h>

#include "host/base/text.h"
#include "host/profile/tree.h"
#include "lib/bytes.h"
#include "lib/model/events.h"

#define Z_95 1.96

#define ALIASES_LISTED 3

#define TABLE(type) g_array_new(FALSE, TRUE, sizeof(type))

struct profile *profile_new(void)
{
    struct profile *profile = g_new(struct profile, 1);

    *profile = (struct profile){
        .modules = TABLE(struct profile_module),
        .scopes = TABLE(struct profile_scope),
        .addresses = TABLE(struct profile_address),
        .frames = TABLE(struct profile_frame),
        .leaves = TABLE(struct profile_leaf),
        .counts = TABLE(int64_t),
        .weights = TABLE(struct profile_weight),
        .jit_scopes = TABLE(uint32_t),
        .thread_names = g_hash_table_new(NULL, NULL),
    };
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;

    GArray *tables[] = {
        profile->modules, profile->scopes, profile->addresses, profile->frames,
        profile->leaves,  profile->counts, profile->weights,   profile->jit_scopes
    };

    for (size_t i = 0; i < ARRAY_LEN(tables); i++)
        g_array_unref(tables[i]);
    g_hash_table_unref(profile->thread_names);
    tree_free(profile->tree);
    index_clear(&profile->address_index);
    index_clear(&profile->frame_index);
    index_clear(&profile->leaf_index);
    index_clear(&profile->jit_index);
    g_free(profile);
}

uint32_t profile_add_module(struct profile *profile, struct profile_module module)
{
    for (uint32_t i = 0; i < profile->modules->len; i++)
        if (MODULE_AT(profile, i)->name == module.name &&
            MODULE_AT(profile, i)->path == module.path)
            return i;
    return g_array_append_val(profile->modules, module)->len - 1;
}

static uint32_t add_address(struct profile *profile, struct profile_address address)
{
    uint32_t number = index_number(&profile->address_index,
                                   index_pair(address.scope, address.module), address.offset);

    if (number == profile->addresses->len) {
        g_array_append_val(profile->addresses, address);
        g_array_set_size(profile->counts, profile->addresses->len * profile->event_count);
    }
    return number;
}

uint32_t profile_add_address(struct profile *profile, uint32_t module, uint64_t offset)
{
    return add_address(profile, (struct profile_address){ module, PROFILE_NONE, offset, { 0 } });
}

uint32_t profile_add_jit_address(struct profile *profile, struct profile_scope function,
                                 uint64_t vaddr)
{
    struct profile_module module = { .name = g_intern_static_string(PROFILE_JIT_CODE),
                                     .names = NAMES_DEBUG };
    const char *place =
        profile_format("%s:%u", function.defined.file ?: "", function.defined.number);
    uint32_t number =
        index_number(&profile->jit_index, GPOINTER_TO_SIZE(function.name), GPOINTER_TO_SIZE(place));

    function.parent = PROFILE_NONE;
    function.module = profile_add_module(profile, module);
    if (number == profile->jit_scopes->len) {
        g_array_append_val(profile->jit_scopes, profile->scopes->len);
        g_array_append_val(profile->scopes, function);
    }

    uint32_t scope = g_array_index(profile->jit_scopes, uint32_t, number);

    return add_address(profile, (struct profile_address){ function.module, scope, vaddr, { 0 } });
}

uint32_t profile_add_frame(struct profile *profile, struct profile_frame frame)
{
    const unsigned kind_bits = 3;
    uint32_t number =
        index_number(&profile->frame_index, (uint64_t)frame.parent << kind_bits | frame.kind,
                     index_pair(frame.site, frame.target));

    if (number == profile->frames->len)
        g_array_append_val(profile->frames, frame);
    return number;
}

/* Where not even the functions' bounds are known, naming may yet part a scope's addresses. */
static uint64_t leaf_key(const struct profile *profile, uint32_t address)
{
    uint32_t number = ADDRESS_AT(profile, address)->scope;
    const struct profile_scope *scope = SCOPE_AT(profile, number);
    bool is_loose = scope->parent == PROFILE_NONE && !scope->size_bytes &&
                    MODULE_AT(profile, scope->module)->path;

    return index_pair(is_loose, is_loose ? address : number);
}

bool profile_share_leaf(const struct profile *profile, uint32_t address, uint32_t other)
{
    return leaf_key(profile, address) == leaf_key(profile, other);
}

void profile_add_leaf(struct profile *profile, struct profile_leaf leaf)
{
    uint32_t number = index_number(&profile->leaf_index, index_pair(leaf.frame, leaf.event),
                                   leaf_key(profile, leaf.address));

    if (number == profile->leaves->len)
        g_array_append_val(profile->leaves, leaf);
    else
        LEAF_AT(profile, number)->count += leaf.count;
}

void profile_name_thread(struct profile *profile, uint32_t tid, const char *name)
{
    g_hash_table_insert(profile->thread_names, GUINT_TO_POINTER(tid), (char *)profile_text(name));
}

const char *profile_thread_name(const struct profile *profile, uint32_t id)
{
    const char *name = g_hash_table_lookup(profile->thread_names, GUINT_TO_POINTER(id));

    return name || !id ? name : profile_thread_name(profile, 0);
}

uint32_t profile_function_of(const struct profile *profile, uint32_t scope)
{
    while (SCOPE_AT(profile, scope)->parent != PROFILE_NONE)
        scope = SCOPE_AT(profile, scope)->parent;
    return scope;
}

bool profile_is_stub(const struct profile *profile, uint32_t function)
{
    const char *name = SCOPE_AT(profile, function)->name;

    return g_str_has_suffix(name, "@plt") || g_str_has_prefix(name, "_dl_runtime_resolve");
}

const char *profile_name_by_offset(const char *module, uint64_t offset)
{
    return profile_format("%s+0x%lx", module, offset);
}

/* A stored scope has no flag for this, but it has all that such a name is made of. */
bool profile_is_nameless(const struct profile *profile, uint32_t number)
{
    const struct profile_scope *scope = SCOPE_AT(profile, number);
    const char *module = MODULE_AT(profile, scope->module)->name;

    return scope->parent == PROFILE_NONE &&
           (!scope->size_bytes || (g_str_has_prefix(scope->name, module) &&
                                   scope->name == profile_name_by_offset(module, scope->offset)));
}

GStrv profile_aliases(const struct profile_scope *scope)
{
    return g_strsplit(scope->aliases ?: "", PROFILE_ALIAS_SEPARATOR, -1);
}

const char *profile_describe_aliases(const struct profile_scope *scope)
{
    g_auto(GStrv) aliases = profile_aliases(scope);
    g_autoptr(GString) text = g_string_new(NULL);
    size_t count = 0;

    /* A reserved name marks one of the C library's functions, most of which have true aliases. */
    if (*scope->name == '_')
        return NULL;
    for (char **alias = aliases; *alias; alias++) {
        if (**alias == '_')
            return NULL;
        if (count++ < ALIASES_LISTED)
            g_string_append_printf(text, "%s%s", text->len ? ", " : "", *alias);
    }
    if (count > ALIASES_LISTED)
        g_string_append_printf(text, ", and %zu more", count - ALIASES_LISTED);
    return count ? profile_text(text->str) : NULL;
}

int profile_find_event(const struct profile *profile, const char *name)
{
    for (size_t i = 0; i < profile->event_count; i++)
        if (strcmp(profile->events[i].name, name) == 0)
            return (int)i;
    return -1;
}

size_t profile_main_event(const struct profile *profile)
{
    int cost = profile_find_event(profile, MODEL_COST);

    return cost < 0 ? 0 : (size_t)cost;
}

bool profile_has_ambiguous_code(const struct profile *profile)
{
    for (uint32_t i = 0; i < profile->modules->len; i++)
        if (strcmp(MODULE_AT(profile, i)->name, PROFILE_SEVERAL_LIBRARIES) == 0)
            return true;
    return false;
}

bool profile_is_exact(const struct profile *profile)
{
    for (size_t i = 0; i < profile->event_count; i++)
        if (profile->events[i].every)
            return false;
    return !profile->is_partial;
}

/*
 * The farther end of Wilson's interval, which holds for few samples too. It takes samples to be
 * independent; one from each period, as here, vary less than that.
 */
int64_t profile_error(const struct profile_event *event, int64_t count)
{
    if (!event->every || !event->sum)
        return event->every;

    double all = (double)event->sum / (double)event->every;
    double hits = fmin((double)count / (double)event->every, all), square = Z_95 * Z_95;
    double shrink = all / (all + square);
    double middle = (hits + square / 2) * shrink;
    double half = Z_95 * sqrt(hits * (all - hits) / all + square / 4) * shrink;

    return llround(fmax(fmin(fabs(middle - hits) + half, all), 1) * (double)event->every);
}

const char *profile_text(const char *text)
{
    if (!text || g_utf8_validate(text, -1, NULL))
        return g_intern_string(text);

    g_autofree char *valid = g_utf8_make_valid(text, -1);

    return g_intern_string(valid);
}

const char *profile_format(const char *format, ...)
{
    g_autofree char *text = TEXT_OF_ARGUMENTS(format);

    return profile_text(text);
}
