/* Reads a stored profile, and checks every number that refers to another table. */
#include <string.h>

#include "host/base/fail.h"
#include "host/base/json.h"
#include "host/profile/packed.h"
#include "host/profile/store.h"

#define HEXADECIMAL  16
#define INLINING_MAX 1000

struct loading {
    struct profile *profile;
    GPtrArray *files;
    int64_t calls, leaf_sums[PROFILE_EVENTS_MAX];
};

/* Adds to a sum, unless that would take it out of bounds. */
static bool add_bounded(int64_t *sum, int64_t count)
{
    return count >= 0 && count <= PROFILE_COUNT_MAX - *sum && (*sum += count, true);
}

static bool get_below(const json_t *row, size_t place, uint64_t limit, uint32_t *number)
{
    const json_t *value = json_array_get(row, place);

    *number = json_integer_value(value);
    return json_is_integer(value) && (uint64_t)json_integer_value(value) < limit;
}

static bool get_offset(const json_t *row, size_t place, uint64_t *offset)
{
    const char *text = json_string_value(json_array_get(row, place));

    return text && g_str_has_prefix(text, "0x") &&
           g_ascii_string_to_unsigned(text + strlen("0x"), HEXADECIMAL, 0, UINT64_MAX, offset,
                                      NULL);
}

static bool get_line(const struct loading *loading, const json_t *row, size_t place,
                     struct profile_line *line)
{
    uint32_t file;

    if (json_is_null(json_array_get(row, place)))
        return true;
    if (!get_below(row, place, loading->files->len, &file))
        return false;
    line->file = loading->files->pdata[file];
    return get_below(row, place + 1, PROFILE_NONE, &line->number);
}

static bool load_event(struct loading *loading, json_t *item)
{
    struct profile *profile = loading->profile;
    json_int_t every = 0;
    const char *name;

    if (profile->event_count == PROFILE_EVENTS_MAX ||
        json_unpack(item, "{ss s?I}", "name", &name, "every", &every) || every < 0 ||
        every > PROFILE_COUNT_MAX || profile_find_event(profile, name) >= 0)
        return false;
    profile->events[profile->event_count++] =
        (struct profile_event){ profile_text(name), every, 0 };
    return true;
}

static bool load_module(struct loading *loading, json_t *item)
{
    const char *name, *uri = NULL, *build_id = NULL, *names;
    json_int_t crc = 0;
    int named_later = false, lacks_split_units = false;

    if (json_unpack(item, "{ss s?s s?s s?I ss s?b s?b}", "name", &name, "uri", &uri, "build_id",
                    &build_id, "crc", &crc, "names", &names, "named_later", &named_later,
                    "lacks_split_units", &lacks_split_units))
        return false;

    struct profile_module module = {
        profile_text(name), profile_text(uri), profile_text(build_id), crc,
        NAMES_DEBUG,        named_later,       lacks_split_units
    };

    while (module.names && strcmp(profile_names_words[module.names], names) != 0)
        module.names--;
    g_array_append_val(loading->profile->modules, module);
    return true;
}

static bool load_file(struct loading *loading, json_t *item)
{
    g_ptr_array_add(loading->files, (char *)profile_text(json_string_value(item)));
    return json_is_string(item);
}

static const char *get_aliases(const json_t *row)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const json_t *alias;
    size_t i;

    json_array_foreach (json_array_get(row, SCOPE_ALIASES), i, alias)
        g_string_append_printf(text, "%s%s", i ? PROFILE_ALIAS_SEPARATOR : "",
                               json_string_value(alias) ?: "");
    return text->len ? profile_text(text->str) : NULL;
}

static bool load_scope(struct loading *loading, json_t *row)
{
    struct profile *profile = loading->profile;
    struct profile_scope scope = {
        .parent = PROFILE_NONE,
        .name = profile_text(json_string_value(json_array_get(row, SCOPE_NAME))),
        .size_bytes = json_integer_value(json_array_get(row, SCOPE_SIZE)),
        .unit = profile_text(json_string_value(json_array_get(row, SCOPE_UNIT))),
        .aliases = get_aliases(row),
    };
    size_t depth = 0;

    if ((!json_is_null(json_array_get(row, SCOPE_PARENT)) &&
         !get_below(row, SCOPE_PARENT, profile->scopes->len, &scope.parent)) ||
        !get_below(row, SCOPE_MODULE, profile->modules->len, &scope.module) || !scope.name ||
        !get_offset(row, SCOPE_OFFSET, &scope.offset) ||
        !get_line(loading, row, SCOPE_DEFINED, &scope.defined) ||
        !get_line(loading, row, SCOPE_CALLED, &scope.called))
        return false;
    for (uint32_t at = scope.parent; at != PROFILE_NONE; at = SCOPE_AT(profile, at)->parent)
        depth++;
    g_array_append_val(profile->scopes, scope);
    return depth < INLINING_MAX;
}

static bool load_address(struct loading *loading, json_t *row)
{
    struct profile *profile = loading->profile;
    struct profile_address address = { 0 };

    if (!get_below(row, ADDRESS_MODULE, profile->modules->len, &address.module) ||
        !get_offset(row, ADDRESS_OFFSET, &address.offset) ||
        !get_below(row, ADDRESS_SCOPE, profile->scopes->len, &address.scope) ||
        SCOPE_AT(profile, address.scope)->module != address.module ||
        !get_line(loading, row, ADDRESS_LINE, &address.line))
        return false;
    g_array_append_val(profile->addresses, address);
    for (size_t i = 0; i < profile->event_count; i++) {
        const json_t *value = json_array_get(row, ADDRESS_COUNTS + i);
        int64_t count = json_is_integer(value) ? json_integer_value(value) : -1;

        if (!add_bounded(&profile->events[i].sum, count))
            return false;
        g_array_append_val(profile->counts, count);
    }
    return true;
}

static bool is_below(int64_t number, uint32_t limit)
{
    return (uint64_t)number < limit;
}

static bool load_packed_address(struct loading *loading, const int64_t *row)
{
    struct profile *profile = loading->profile;
    struct profile_address address = {
        row[ADDRESS_MODULE], row[ADDRESS_SCOPE], row[ADDRESS_OFFSET], { 0 }
    };
    int64_t file = row[ADDRESS_LINE];

    if (!is_below(row[ADDRESS_SCOPE], profile->scopes->len) ||
        SCOPE_AT(profile, address.scope)->module != row[ADDRESS_MODULE] ||
        (file != -1 && !is_below(file, loading->files->len)))
        return false;
    if (file != -1)
        address.line = (struct profile_line){ loading->files->pdata[file], row[ADDRESS_LINE + 1] };
    g_array_append_val(profile->addresses, address);
    g_array_append_vals(profile->counts, row + ADDRESS_COUNTS, profile->event_count);
    for (size_t i = 0; i < profile->event_count; i++)
        if (!add_bounded(&profile->events[i].sum, row[ADDRESS_COUNTS + i]))
            return false;
    return true;
}

static bool load_frame(struct loading *loading, const int64_t *row)
{
    struct profile *profile = loading->profile;
    struct profile_frame frame = { row[0], row[1], row[2], row[3], row[4] };
    bool has_site = frame.kind != PROFILE_FRAME_THREAD && frame.kind != PROFILE_FRAME_GAP;
    bool is_sound =
        is_below(row[0], PROFILE_FRAME_KIND_COUNT) &&
        (frame.kind == PROFILE_FRAME_THREAD || is_below(row[1], profile->frames->len)) &&
        (!has_site || is_below(row[2], profile->addresses->len)) &&
        (row[3] == -1 || is_below(row[3], profile->addresses->len)) &&
        add_bounded(&loading->calls, frame.calls);

    g_array_append_val(profile->frames, frame);
    return is_sound;
}

static bool load_leaf(struct loading *loading, const int64_t *row)
{
    struct profile *profile = loading->profile;

    g_array_append_val(profile->leaves, ((struct profile_leaf){ row[0], row[1], row[2], row[3] }));
    return is_below(row[0], profile->frames->len) && is_below(row[1], profile->addresses->len) &&
           is_below(row[2], profile->event_count) &&
           add_bounded(&loading->leaf_sums[row[2]], row[3]);
}

static bool load_weight(struct loading *loading, const int64_t *row)
{
    struct profile *profile = loading->profile;
    uint32_t count = profile->weights->len;
    uint32_t before = count ? WEIGHT_AT(profile, count - 1)->interval : 0;

    g_array_append_val(profile->weights, ((struct profile_weight){ row[0], row[1], row[2] }));
    return (row[0] == before || (count && row[0] == before + 1)) &&
           is_below(row[1], profile->addresses->len) && row[2] > 0;
}

static bool load_list(struct loading *loading, const json_t *object, const char *member,
                      bool (*load_item)(struct loading *, json_t *), GError **error)
{
    const json_t *list = json_object_get(object, member);

    if (!json_is_array(list))
        return reject(error, "%s must be an array", member);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!load_item(loading, json_array_get(list, i)))
            return reject(error, "%s[%zu] has a member that is missing or out of range", member, i);
    return true;
}

static bool load_packed(struct loading *loading, const json_t *object, const char *member,
                        size_t width, bool (*load_row)(struct loading *, const int64_t *),
                        GError **error)
{
    const char *compressed = json_string_value(field_member(object, "compressed", member));
    g_autoptr(GArray) numbers = compressed ? packed_decompress(compressed, width)
                                           : packed_decode(field_text(object, member), width);

    if (!numbers)
        return reject(error, "%s is damaged", member);
    for (size_t row = 0; row < numbers->len / width; row++)
        if (!load_row(loading, &g_array_index(numbers, int64_t, row * width)))
            return reject(error, "%s is damaged in row %zu", member, row);
    return true;
}

static bool load_addresses(struct loading *loading, const json_t *object, GError **error)
{
    if (!json_is_string(field_member(object, "compressed", "addresses")))
        return load_list(loading, object, "addresses", load_address, error);
    return load_packed(loading, object, "addresses", ADDRESS_COUNTS + loading->profile->event_count,
                       load_packed_address, error);
}

static bool load(struct loading *loading, const json_t *object, GError **error)
{
    struct profile *profile = loading->profile;

    profile->has_stacks = json_is_true(json_object_get(object, "stacks"));
    profile->is_partial = json_is_true(json_object_get(object, "partial"));
    profile->interval = json_integer_value(json_object_get(object, "interval"));
    if (!load_list(loading, object, "events", load_event, error) ||
        (!profile->event_count && !reject(error, "events must not be empty")) ||
        !load_list(loading, object, "modules", load_module, error) ||
        !load_list(loading, object, "files", load_file, error) ||
        !load_list(loading, object, "scopes", load_scope, error) ||
        !load_addresses(loading, object, error) ||
        !load_packed(loading, object, "frames", FRAME_WIDTH, load_frame, error) ||
        !load_packed(loading, object, "leaves", LEAF_WIDTH, load_leaf, error) ||
        !load_packed(loading, object, "weights", WEIGHT_WIDTH, load_weight, error))
        return false;
    profile->is_partial |= profile_has_ambiguous_code(profile);
    for (size_t i = 0; i < profile->event_count; i++)
        if (profile->has_stacks && loading->leaf_sums[i] != profile->events[i].sum)
            return reject(error, "leaves must add up to what the addresses do");
    return true;
}

struct profile *profile_load(const json_t *object, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    struct loading loading = { .profile = profile_new(), .files = files };

    if (!load(&loading, object, error))
        g_clear_pointer(&loading.profile, profile_free);
    return loading.profile;
}
