/* Source is read when it is shown, and only while the program that ran is still here too. */
#include "host/profile/listing.h"

#include <string.h>
#include <sys/stat.h>

#include "host/base/text.h"
#include "host/profile/source.h"

#define CONTEXT_LINES    2
#define SOURCE_MAX_BYTES (64 * MIB)
#define TAB_COLUMNS      4

struct source {
    GPtrArray *lines; /* empty if it cannot be read */
    time_t changed;
    bool is_withheld;
};

struct listings {
    const struct profile *profile;
    const uint32_t *owners;
    GArray *rows; /* in order of owner, file and line */
    GHashTable *sources, *objects;
    bool keeps_to_source;
};

uint32_t listings_place(const struct listings *listings, uint32_t address,
                        struct profile_line *line)
{
    const struct profile *profile = listings->profile;
    uint32_t scope = ADDRESS_AT(profile, address)->scope;

    *line = ADDRESS_AT(profile, address)->line;
    for (; scope != PROFILE_NONE; scope = SCOPE_AT(profile, scope)->parent) {
        if (listings->owners[scope] != PROFILE_NONE)
            return listings->owners[scope];
        *line = SCOPE_AT(profile, scope)->called;
    }
    return PROFILE_NONE;
}

static struct tally_key address_key(const struct profile *profile G_GNUC_UNUSED, uint32_t address,
                                    const void *listings)
{
    struct profile_line line;
    uint32_t owner = listings_place(listings, address, &line);

    if (owner == PROFILE_NONE)
        return (struct tally_key){ 0 };
    return (struct tally_key){ index_pair(owner + 1, line.number), GPOINTER_TO_SIZE(line.file) };
}

static struct tally_key call_key(const struct profile *profile, uint32_t number,
                                 const void *listings)
{
    const struct tree_node *node = NODE_AT(tree_of(profile), number);

    return node->label || node->site == PROFILE_NONE ? (struct tally_key){ 0 }
                                                     : address_key(profile, node->site, listings);
}

static uint32_t owner_of(const struct tally_row *row)
{
    return (row->key.one >> (8 * sizeof(uint32_t))) - 1;
}

static struct profile_line line_of(const struct tally_row *row)
{
    return (struct profile_line){ GSIZE_TO_POINTER(row->key.other), (uint32_t)row->key.one };
}

static int by_place(const void *a, const void *b)
{
    const struct tally_row *one = a, *other = b;

    if (owner_of(one) == owner_of(other) && one->key.other != other->key.other)
        return g_strcmp0(line_of(one).file, line_of(other).file);
    return (one->key.one > other->key.one) - (one->key.one < other->key.one);
}

static void add_calls(struct listings *listings)
{
    g_autoptr(GArray) calls = tally_nodes(listings->profile, call_key, listings);
    AUTO_INDEX(index);

    FOR_EACH_ROW (row, listings->rows)
        index_number(&index, row->key.one, row->key.other);
    FOR_EACH_ROW (call, calls) {
        uint32_t number = index_number(&index, call->key.one, call->key.other);

        if (number == listings->rows->len)
            g_array_append_val(listings->rows, ((struct tally_row){ .key = call->key }));
        for (size_t i = 0; i < G_N_ELEMENTS(call->total); i++)
            ROW_AT(listings->rows, number)->total[i] = call->total[i];
    }
}

static void free_source(void *source)
{
    g_ptr_array_unref(((struct source *)source)->lines);
    g_free(source);
}

struct listings *listings_new(const struct profile *profile, const uint32_t *owners)
{
    struct listings *listings = g_new(struct listings, 1);

    *listings =
        (struct listings){ profile,
                           owners,
                           NULL,
                           g_hash_table_new_full(NULL, NULL, NULL, free_source),
                           g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)object_free),
                           false };
    listings->rows = tally_addresses(profile, address_key, listings);
    if (profile->has_stacks)
        add_calls(listings);
    g_array_sort(listings->rows, by_place);
    return listings;
}

void listings_keep_to_source(struct listings *listings)
{
    listings->keeps_to_source = true;
}

void listings_free(struct listings *listings)
{
    g_array_unref(listings->rows);
    g_hash_table_unref(listings->sources);
    g_hash_table_unref(listings->objects);
    g_free(listings);
}

struct object *listings_object(struct listings *listings, uint32_t module)
{
    if (!g_hash_table_contains(listings->objects, GUINT_TO_POINTER(module)))
        g_hash_table_insert(listings->objects, GUINT_TO_POINTER(module),
                            name_open_module(MODULE_AT(listings->profile, module)));
    return g_hash_table_lookup(listings->objects, GUINT_TO_POINTER(module));
}

static void split_lines(GPtrArray *lines, const char *text)
{
    while (*text) {
        GString *line = g_string_new(NULL);

        for (; *text && *text++ != '\n';) {
            if (text[-1] != '\t')
                g_string_append_c(line, text[-1]);
            else
                g_string_append_printf(line, "%*s", (int)(TAB_COLUMNS - line->len % TAB_COLUMNS),
                                       "");
        }
        g_ptr_array_add(lines, g_strchomp(g_string_free(line, FALSE)));
    }
}

static const struct source *source_of(struct listings *listings, const char *path)
{
    struct source *source = g_hash_table_lookup(listings->sources, path);
    struct stat status = { 0 };

    if (source)
        return source;

    bool is_here = path && stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size &&
                   (uint64_t)status.st_size <= SOURCE_MAX_BYTES;
    bool is_withheld = is_here && listings->keeps_to_source && !source_is_plausible(path);
    g_autofree char *text = is_here && !is_withheld ? text_load(path, NULL) : NULL;

    source = g_new(struct source, 1);
    *source =
        (struct source){ g_ptr_array_new_with_free_func(g_free), status.st_mtime, is_withheld };
    split_lines(source->lines, text ? text : "");
    g_hash_table_insert(listings->sources, (char *)path, source);
    return source;
}

/* NULL unless the text can be shown. Only sets `note` if there is something to say. */
static const GPtrArray *text_for(struct listings *listings, uint32_t module,
                                 struct profile_line line, const char **note)
{
    const struct object *object = line.file ? listings_object(listings, module) : NULL;
    const struct source *source = source_of(listings, object ? line.file : NULL);
    struct stat status;

    if (!line.file)
        return NULL;
    if (!object)
        *note =
            profile_format("%s is gone or has changed, so its source may have too, and is left out",
                           MODULE_AT(listings->profile, module)->name);
    else if (source->is_withheld)
        *note = profile_format("%s is not named as source files are, so it is left out", line.file);
    else if (!source->lines->len)
        *note = profile_format("the source %s is not here", line.file);
    else if (line.number > source->lines->len)
        *note = profile_format("%s is too short to be the source that was compiled", line.file);
    else if (stat(object_path(object), &status) == 0 && source->changed > status.st_mtime)
        *note =
            profile_format("%s is newer than the program, so its lines may have moved", line.file);
    return line.number <= source->lines->len ? source->lines : NULL;
}

static void add_line(GArray *lines, const GPtrArray *text, struct profile_line line,
                     const struct tally_row *row)
{
    struct listing_line *last =
        lines->len ? &g_array_index(lines, struct listing_line, lines->len - 1) : NULL;
    bool in_file = last && last->line.file == line.file;

    if (in_file && line.number <= last->line.number) {
        /* It was added as the context of an earlier line. */
        if (row && last->line.number - line.number < lines->len)
            (last - (last->line.number - line.number))->row = row;
    } else if (row || (text && line.number - 1 < text->len)) {
        struct listing_line added = { line,
                                      text && line.number ? text->pdata[line.number - 1] : NULL,
                                      row, !in_file || line.number != last->line.number + 1 };

        g_array_append_val(lines, added);
    }
}

GArray *listings_lines(struct listings *listings, uint32_t owner, uint32_t scope, const char **note)
{
    const struct profile_scope *subject = SCOPE_AT(listings->profile, scope);
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct listing_line));

    *note = NULL;
    FOR_EACH_ROW (row, listings->rows) {
        struct profile_line line = line_of(row);

        if (owner_of(row) != owner)
            continue;

        const GPtrArray *text = text_for(listings, subject->module, line, note);

        if (line.file == subject->defined.file && subject->defined.number < line.number)
            add_line(lines, text, subject->defined, NULL);
        for (int64_t near = MAX((int64_t)line.number - CONTEXT_LINES, !!line.number);
             near <= (int64_t)line.number + CONTEXT_LINES; near++)
            add_line(lines, text, (struct profile_line){ line.file, near },
                     near == line.number ? row : NULL);
    }
    if (lines->len == 1 && !g_array_index(lines, struct listing_line, 0).line.file) {
        g_array_set_size(lines, 0);
        *note =
            profile_format("%s has no lines for it; build with -g, or install its debug symbols",
                           MODULE_AT(listings->profile, subject->module)->name);
    }
    return lines;
}
