/* From an address in a run to a place in a file, which is opened when a name first needs it. */
#include "host/decode/symbols.h"

#include "host/base/json.h"

#include "host/profile/name.h"
#include "user/helper/helper.h"

/* The members of a file's entry in the `about` stream. Only a profile's have the last two. */
enum {
    FILE_URI,
    FILE_CRC,
    FILE_BUILD_ID,
    FILE_SEGMENTS /* of code: for each, its offset in the file and its address */
};

struct file {
    struct profile_module module;
    const json_t *segments;
    bool was_opened;
    struct object *object;
};

struct range {
    uint64_t vaddr, size_bytes, offset;
    struct file *file; /* NULL if the log does not say which it is */
};

struct symbols {
    GHashTable *files;  /* by their number */
    GHashTable *spaces; /* by their number: an array of struct range */
    GHashTable *images; /* of the spaces that were renumbered: their first numbers */
    struct perf_map *perf_map;
    const char *stale_file;
};

static void free_file(void *file)
{
    object_free(((struct file *)file)->object);
    g_free(file);
}

static struct file *file_of(struct symbols *symbols, const json_t *about, uint64_t number)
{
    g_autofree char *key = g_strdup_printf("%lu", number);
    const json_t *entry =
        field_member(about, "code", key) ?: field_member(about, "later_code", key);
    const char *uri = json_string_value(json_array_get(entry, FILE_URI));
    g_autofree char *path = uri ? g_filename_from_uri(uri, NULL, NULL) : NULL;
    struct file *file = g_hash_table_lookup(symbols->files, GSIZE_TO_POINTER(number));

    if (file || !path)
        return file;

    g_autofree char *base = g_filename_display_basename(path);

    file = g_new(struct file, 1);
    *file = (struct file){
        .module = { .name = profile_text(base),
                    .path = profile_text(uri),
                    .build_id =
                        profile_text(json_string_value(json_array_get(entry, FILE_BUILD_ID))),
                    .crc = json_integer_value(json_array_get(entry, FILE_CRC)) },
        .segments = json_array_get(entry, FILE_SEGMENTS),
    };
    g_hash_table_insert(symbols->files, GSIZE_TO_POINTER(number), file);
    return file;
}

/* Each `perf_map` record says whose the stream is from there on. */
static struct perf_map *read_perf_map(const struct job_log *log)
{
    struct perf_map *map = perf_map_new();
    const GString *text = log->perf_map.bytes;
    size_t index = 0;
    const struct record_perf_map *next = gather_next(log->others, RECORD_perf_map, &index);

    /* If a line is lost, its code would take the name of what was there before. */
    while (next && !log->damaged) {
        const struct record_perf_map *piece = next;

        next = gather_next(log->others, RECORD_perf_map, &index);

        uint64_t end = next ? MIN(next->at, text->len) : text->len;

        if (piece->at < end)
            perf_map_add_text(map, piece->image, piece->at, text->str + piece->at, end - piece->at);
    }
    return map;
}

struct symbols *symbols_new(const struct job_log *log)
{
    struct symbols *symbols = g_new(struct symbols, 1);

    *symbols =
        (struct symbols){ g_hash_table_new_full(NULL, NULL, NULL, free_file),
                          g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                          g_hash_table_new(NULL, NULL), read_perf_map(log), NULL };
    FOR_EACH_RECORD (code, log->others) {
        struct range range = { code->address, code->size, code->offset,
                               file_of(symbols, log->about, code->file) };
        void *space = GSIZE_TO_POINTER(code->space.value);

        if (code->image.is_there)
            g_hash_table_insert(symbols->images, space, GSIZE_TO_POINTER(code->image.value));
        if (!g_hash_table_contains(symbols->spaces, space))
            g_hash_table_insert(symbols->spaces, space, g_array_new(FALSE, FALSE, sizeof(range)));
        g_array_append_val(g_hash_table_lookup(symbols->spaces, space), range);
    }
    return symbols;
}

void symbols_free(struct symbols *symbols)
{
    g_hash_table_unref(symbols->files);
    g_hash_table_unref(symbols->spaces);
    g_hash_table_unref(symbols->images);
    perf_map_free(symbols->perf_map);
    g_free(symbols);
}

struct perf_map *symbols_perf_map(const struct symbols *symbols)
{
    return symbols->perf_map;
}

const char *symbols_stale_file(const struct symbols *symbols)
{
    return symbols->stale_file;
}

/*
 * The file at an address, or NULL. A space gets a new number when other code takes a closed
 * library's place. Logs up to release 0.2.0 have both under one number, and do not say when.
 */
static struct file *find(const struct symbols *symbols, uint64_t space, uint64_t vaddr,
                         uint64_t *offset, bool *is_one_of_several)
{
    const GArray *ranges = g_hash_table_lookup(symbols->spaces, GSIZE_TO_POINTER(space));
    struct file *found = NULL;

    for (size_t i = 0; ranges && i < ranges->len; i++) {
        const struct range *range = &g_array_index(ranges, struct range, i);

        if (vaddr - range->vaddr >= range->size_bytes)
            continue;
        if (found && (range->file != found || *offset != vaddr - range->vaddr + range->offset)) {
            *is_one_of_several = true;
            return NULL;
        }
        found = range->file;
        *offset = vaddr - range->vaddr + range->offset;
    }
    return found;
}

static const struct perf_map_function *find_generated(const struct symbols *symbols, uint64_t space,
                                                      uint64_t vaddr, uint64_t date)
{
    void *image = GSIZE_TO_POINTER(space);

    if (g_hash_table_contains(symbols->images, image))
        image = g_hash_table_lookup(symbols->images, image);
    return perf_map_find(symbols->perf_map, GPOINTER_TO_SIZE(image), vaddr, date);
}

static struct object *open_file(struct symbols *symbols, struct file *file)
{
    if (!file->was_opened) {
        g_autofree char *path = g_filename_from_uri(file->module.path, NULL, NULL);

        file->object = object_open_unchanged(file->module.path, file->module.crc, NULL);
        file->was_opened = true;
        symbols->stale_file = file->object ? symbols->stale_file : g_intern_string(path);
    }
    return file->object;
}

const char *symbols_name(struct symbols *symbols, uint64_t space, uint64_t vaddr)
{
    bool is_one_of_several = false;
    uint64_t offset = 0;
    struct file *file = find(symbols, space, vaddr, &offset, &is_one_of_several);
    struct object_function function = { 0 };

    if (is_one_of_several)
        return g_intern_static_string(PROFILE_SEVERAL_LIBRARIES);
    if (!file) {
        const struct perf_map_function *generated =
            find_generated(symbols, space, vaddr, PERF_MAP_UNDATED);

        return generated ? generated->name : NULL;
    }
    if (!open_file(symbols, file))
        return NULL;
    if (object_find_address(file->object, offset, &vaddr))
        object_find_function(file->object, vaddr, &function);
    if (!function.name && function.end)
        return profile_name_by_offset(file->module.name, function.start);
    return function.name ?: profile_format("[%s]", file->module.name);
}

struct object *symbols_find_object(struct symbols *symbols, uint64_t space, uint64_t vaddr,
                                   uint64_t *linked_vaddr)
{
    uint64_t offset = 0;
    struct file *file = find(symbols, space, vaddr, &offset, &(bool){ false });
    struct object *object = file ? open_file(symbols, file) : NULL;

    return object && object_find_address(object, offset, linked_vaddr) ? object : NULL;
}

uint32_t symbols_add_address(struct symbols *symbols, struct profile *profile, uint64_t space,
                             uint64_t vaddr, uint64_t date)
{
    bool is_one_of_several = false;
    uint64_t offset = 0;
    struct file *file = find(symbols, space, vaddr, &offset, &is_one_of_several);
    const struct perf_map_function *generated =
        file ? NULL : find_generated(symbols, space, vaddr, date);
    const json_t *segment;
    size_t i;

    if (generated) {
        struct profile_scope function = { .name = generated->name,
                                          .offset = generated->vaddr,
                                          .size_bytes = generated->size_bytes,
                                          .defined = generated->defined };

        return profile_add_jit_address(profile, function, vaddr);
    }
    if (!file) {
        const char *name = is_one_of_several            ? PROFILE_SEVERAL_LIBRARIES
                           : vaddr >= HELPER_CODE_VADDR ? "[ringside]"
                                                        : PROFILE_GENERATED_CODE;

        return profile_add_address(
            profile,
            profile_add_module(profile,
                               (struct profile_module){ .name = g_intern_static_string(name) }),
            vaddr);
    }
    vaddr = offset;
    if (!file->segments && open_file(symbols, file))
        object_find_address(file->object, offset, &vaddr);
    json_array_foreach (file->segments, i, segment) {
        uint64_t start = json_integer_value(json_array_get(segment, 0));

        if (offset >= start)
            vaddr = offset - start + json_integer_value(json_array_get(segment, 1));
    }
    return profile_add_address(profile, profile_add_module(profile, file->module), vaddr);
}
