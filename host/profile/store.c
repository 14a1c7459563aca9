/* Writes the tables, and for scripts the list of functions that follows from them. */
#include "host/profile/store.h"

#include "host/profile/packed.h"
#include "host/profile/tally.h"

/* With more, the tables are compressed. As rows of JSON, an address takes over 40 bytes. */
#define PLAIN_ADDRESSES_MAX 100000

static const char *const tables[] = {
    "addresses", "frames", "leaves", "weights", "compressed", NULL
};

const char *const profile_names_words[] = { "missing", "stripped", "symbols", "debug", NULL };

static json_t *hex(uint64_t number)
{
    char text[sizeof("0x") + 2 * sizeof(number)];

    snprintf(text, sizeof(text), "0x%lx", number);
    return json_string_nocheck(text);
}

static json_t *positive(int64_t number)
{
    return number > 0 ? json_integer(number) : NULL;
}

/* With `errors`, how far those that were sampled may be out. NULL if there is nothing to say. */
static json_t *by_event(const struct profile *profile, const int64_t *counts, bool errors)
{
    json_t *object = json_object();

    for (size_t i = 0; i < profile->event_count; i++) {
        const struct profile_event *event = &profile->events[i];

        if (!errors || event->every)
            json_object_set_new(object, event->name,
                                json_integer(errors ? profile_error(event, counts[i]) : counts[i]));
    }
    if (!json_object_size(object))
        g_clear_pointer(&object, json_decref);
    return object;
}

static json_t *store_aliases(const struct profile_scope *scope)
{
    g_auto(GStrv) aliases = profile_aliases(scope);
    json_t *list = json_array();

    for (char **alias = aliases; *alias; alias++)
        json_array_append_new(list, json_string(*alias));
    return list;
}

static json_t *store_row(const struct profile *profile, const struct tally_row *row)
{
    const struct profile_scope *scope = SCOPE_AT(profile, row->item);
    const struct profile_module *module = MODULE_AT(profile, scope->module);
    bool is_inlined = scope->parent != PROFILE_NONE;
    bool has_total = profile->has_stacks && !(is_inlined && module->named_later);

    return json_pack(
        "{ss so* ss* ss* so* ss* so* so so* so* so* so* so*}", "name", scope->name, "aliases",
        scope->aliases ? store_aliases(scope) : NULL, "module", is_inlined ? NULL : module->name,
        "build_id", is_inlined ? NULL : module->build_id, "offset",
        scope->size_bytes ? hex(scope->offset) : NULL, "file", scope->defined.file, "line",
        positive(scope->defined.number), "self", by_event(profile, row->self, false), "self_error",
        by_event(profile, row->self, true), "total",
        has_total ? by_event(profile, row->total, false) : NULL, "total_error",
        has_total ? by_event(profile, row->total, true) : NULL, "calls", positive(row->calls),
        "jumped_to", row->has_more_calls ? json_true() : NULL);
}

static void append_to(json_t *object, const char *member, json_t *item)
{
    if (object && !json_object_get(object, member))
        json_object_set_new(object, member, json_array());
    json_array_append_new(json_object_get(object, member), item);
}

static json_t *store_functions(const struct profile *profile)
{
    g_autoptr(GArray) functions = tally_functions(profile);
    g_autoptr(GArray) inlined = tally_inlined(profile);
    g_autofree json_t **by_scope = g_new0(json_t *, profile->scopes->len + 1);
    json_t *list = json_array();

    FOR_EACH_ROW (row, functions)
        json_array_append_new(list, by_scope[row->item] = store_row(profile, row));
    FOR_EACH_ROW (row, inlined)
        append_to(by_scope[row->key.one - 1], "inlined", store_row(profile, row));
    if (!profile->has_stacks)
        return list;

    g_autoptr(GArray) calls = tally_calls(profile);
    const struct tree *tree = tree_of(profile);

    FOR_EACH_ROW (row, calls) {
        const struct tree_node *caller = NODE_AT(tree, tree_caller(profile, row->item));
        const struct profile_scope *scope = caller->label ? NULL : SCOPE_AT(profile, caller->scope);

        append_to(by_scope[NODE_AT(tree, row->item)->scope], "callers",
                  json_pack("{ss ss* so so*}", "name", scope ? scope->name : caller->label,
                            "module", scope ? MODULE_AT(profile, scope->module)->name : NULL,
                            "total", by_event(profile, row->total, false), "calls",
                            positive(row->calls)));
    }
    return list;
}

static json_t *store_events(const struct profile *profile)
{
    json_t *list = json_array();

    for (size_t i = 0; i < profile->event_count; i++) {
        const struct profile_event *event = &profile->events[i];

        json_array_append_new(
            list,
            json_pack("{ss sb sI so* so* so*}", "name", event->name, "exact",
                      !event->every && !profile->is_partial, "sum", (json_int_t)event->sum, "every",
                      positive(event->every), "samples",
                      event->every ? json_integer(event->sum / event->every) : NULL, "unfinished",
                      profile->has_stacks ? json_integer(tree_of(profile)->unfinished[i]) : NULL));
    }
    return list;
}

static json_t *store_modules(const struct profile *profile)
{
    json_t *list = json_array();

    for (size_t i = 0; i < profile->modules->len; i++) {
        const struct profile_module *module = MODULE_AT(profile, i);

        json_array_append_new(
            list, json_pack("{ss ss* ss* so* ss so* so*}", "name", module->name, "uri",
                            module->path, "build_id", module->build_id, "crc",
                            module->path ? json_integer(module->crc) : NULL, "names",
                            profile_names_words[module->names], "named_later",
                            module->named_later ? json_true() : NULL, "lacks_split_units",
                            module->lacks_split_units ? json_true() : NULL));
    }
    return list;
}

struct files {
    json_t *list;
    struct index index;
};

static void put_number(json_t *row, int64_t number)
{
    json_array_append_new(row, json_integer(number));
}

static int64_t file_number(struct files *files, const char *path)
{
    uint32_t number = index_number(&files->index, GPOINTER_TO_SIZE(path), 0);

    if (number == json_array_size(files->list))
        json_array_append_new(files->list, json_string(path));
    return number;
}

static void put_line(json_t *row, struct files *files, struct profile_line line)
{
    if (!line.file) {
        json_array_append_new(row, json_null());
        json_array_append_new(row, json_null());
        return;
    }
    put_number(row, file_number(files, line.file));
    put_number(row, line.number);
}

static json_t *store_scopes(const struct profile *profile, struct files *files)
{
    json_t *list = json_array();

    for (size_t i = 0; i < profile->scopes->len; i++) {
        const struct profile_scope *scope = SCOPE_AT(profile, i);
        json_t *row = json_pack(
            "[oIsoI]", scope->parent == PROFILE_NONE ? json_null() : json_integer(scope->parent),
            (json_int_t)scope->module, scope->name, hex(scope->offset),
            (json_int_t)scope->size_bytes);

        put_line(row, files, scope->defined);
        put_line(row, files, scope->called);
        if (scope->unit || scope->aliases) {
            json_array_append_new(row, json_pack("s?", scope->unit));
            json_array_append_new(row, store_aliases(scope));
        }
        json_array_append_new(list, row);
    }
    return list;
}

static json_t *store_addresses(const struct profile *profile, struct files *files)
{
    json_t *list = json_array();

    for (size_t i = 0; i < profile->addresses->len; i++) {
        const struct profile_address *address = ADDRESS_AT(profile, i);
        json_t *row = json_array();

        put_number(row, address->module);
        json_array_append_new(row, hex(address->offset));
        put_number(row, address->scope);
        put_line(row, files, address->line);
        for (size_t event = 0; event < profile->event_count; event++)
            put_number(row, profile_counts(profile, i)[event]);
        json_array_append_new(list, row);
    }
    return list;
}

#define APPEND(numbers, ...)                                                                       \
    g_array_append_vals(numbers, (int64_t[]){ __VA_ARGS__ },                                       \
                        ARRAY_LEN(((int64_t[]){ __VA_ARGS__ })))

/* Takes the numbers. A large profile's go into its member `compressed`. */
static void store_table(json_t *object, const char *member, GArray *numbers, size_t width)
{
    json_t *compressed = json_object_get(object, "compressed");

    if (numbers->len && compressed)
        json_object_set_new(compressed, member, packed_compress(numbers, width));
    else if (numbers->len)
        json_object_set_new(object, member, packed_encode(numbers));
    g_array_set_size(numbers, 0);
}

static int64_t signed_number(uint32_t number)
{
    return number == PROFILE_NONE ? -1 : (int64_t)number;
}

static void append_addresses(GArray *numbers, const struct profile *profile, struct files *files)
{
    for (size_t i = 0; i < profile->addresses->len; i++) {
        const struct profile_address *address = ADDRESS_AT(profile, i);
        int64_t file = address->line.file ? file_number(files, address->line.file) : -1;

        APPEND(numbers, address->module, (int64_t)address->offset, address->scope, file,
               address->line.number);
        g_array_append_vals(numbers, profile_counts(profile, i), profile->event_count);
    }
}

void profile_store(const struct profile *profile, json_t *object)
{
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(int64_t));
    struct files files = { json_array(), { 0 } };
    bool is_large = profile->addresses->len > PLAIN_ADDRESSES_MAX;

    /* A stored profile that is written again may have had the other form. */
    for (const char *const *table = tables; *table; table++)
        json_object_del(object, *table);
    json_object_update_new(
        object, json_pack("{sb sb so so so so so* so* so*}", "exact", profile_is_exact(profile),
                          "stacks", profile->has_stacks, "events", store_events(profile),
                          "functions", store_functions(profile), "modules", store_modules(profile),
                          "files", files.list, "interval", positive(profile->interval), "partial",
                          profile->is_partial ? json_true() : NULL, "compressed",
                          is_large ? json_object() : NULL));
    if (is_large) {
        append_addresses(numbers, profile, &files);
        store_table(object, "addresses", numbers, ADDRESS_COUNTS + profile->event_count);
    } else {
        json_object_set_new(object, "addresses", store_addresses(profile, &files));
    }

    /* Files are numbered by their first use, and stored results have the addresses' first. */
    json_object_set_new(object, "scopes", store_scopes(profile, &files));
    index_clear(&files.index);
    for (size_t i = 0; i < profile->frames->len; i++) {
        const struct profile_frame *frame = FRAME_AT(profile, i);

        APPEND(numbers, frame->kind, signed_number(frame->parent), frame->site,
               signed_number(frame->target), frame->calls);
    }
    store_table(object, "frames", numbers, FRAME_WIDTH);
    for (size_t i = 0; i < profile->leaves->len; i++) {
        const struct profile_leaf *leaf = LEAF_AT(profile, i);

        APPEND(numbers, leaf->frame, leaf->address, leaf->event, leaf->count);
    }
    store_table(object, "leaves", numbers, LEAF_WIDTH);
    for (size_t i = 0; i < profile->weights->len; i++) {
        const struct profile_weight *weight = WEIGHT_AT(profile, i);

        APPEND(numbers, weight->interval, weight->address, weight->count);
    }
    store_table(object, "weights", numbers, WEIGHT_WIDTH);
}
