/* Writes the tables, and for scripts the list of functions that follows from them. */
#include "host/profile/store.h"

#include "abi/record.h"
#include "host/profile/tally.h"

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

static void put_line(json_t *row, struct files *files, struct profile_line line)
{
    if (!line.file) {
        json_array_append_new(row, json_null());
        json_array_append_new(row, json_null());
        return;
    }

    uint32_t number = index_number(&files->index, GPOINTER_TO_SIZE(line.file), 0);

    if (number == json_array_size(files->list))
        json_array_append_new(files->list, json_string(line.file));
    put_number(row, number);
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

/* As JSON values, the millions of numbers in a large program's stacks would take gigabytes. */
static void pack(GByteArray *packed, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint8_t bytes[VARINT_MAX_BYTES];

        g_byte_array_append(packed, bytes, record_put_varint(bytes, numbers[i]));
    }
}

#define PACK(packed, ...)                                                                          \
    pack(packed, (int64_t[]){ __VA_ARGS__ }, ARRAY_LEN(((int64_t[]){ __VA_ARGS__ })))

static void store_packed(json_t *object, const char *member, GByteArray *packed)
{
    g_autofree char *text = g_base64_encode(packed->data, packed->len);

    if (packed->len)
        json_object_set_new(object, member, json_string_nocheck(text));
    g_byte_array_set_size(packed, 0);
}

static int64_t signed_number(uint32_t number)
{
    return number == PROFILE_NONE ? -1 : (int64_t)number;
}

void profile_store(const struct profile *profile, json_t *object)
{
    g_autoptr(GByteArray) packed = g_byte_array_new();
    struct files files = { json_array(), { 0 } };

    json_object_update_new(
        object,
        json_pack("{sb sb so so so so so so so*}", "exact", profile_is_exact(profile), "stacks",
                  profile->has_stacks, "events", store_events(profile), "functions",
                  store_functions(profile), "modules", store_modules(profile), "files", files.list,
                  "scopes", store_scopes(profile, &files), "addresses",
                  store_addresses(profile, &files), "interval", positive(profile->interval)));
    index_clear(&files.index);
    if (profile->is_partial)
        json_object_set_new(object, "partial", json_true());
    for (size_t i = 0; i < profile->frames->len; i++) {
        const struct profile_frame *frame = FRAME_AT(profile, i);

        PACK(packed, frame->kind, signed_number(frame->parent), frame->site,
             signed_number(frame->target), frame->calls);
    }
    store_packed(object, "frames", packed);
    for (size_t i = 0; i < profile->leaves->len; i++) {
        const struct profile_leaf *leaf = LEAF_AT(profile, i);

        PACK(packed, leaf->frame, leaf->address, leaf->event, leaf->count);
    }
    store_packed(object, "leaves", packed);
    for (size_t i = 0; i < profile->weights->len; i++) {
        const struct profile_weight *weight = WEIGHT_AT(profile, i);

        PACK(packed, weight->interval, weight->address, weight->count);
    }
    store_packed(object, "weights", packed);
}
