/* The format is that of perf's jit-interface.txt: a line is "START SIZE NAME". */
#include "host/profile/perf_map.h"

#include <string.h>

#define HEXADECIMAL 16

/* A range is listed under each chunk that it touches, in the smallest size of which it spans few.
 */
#define CHUNK_MIN_BITS  8
#define CHUNK_STEP_BITS 4
#define CHUNK_MAX_BITS  60

struct image {
    GString *unfinished_line;
    GHashTable *chunks; /* by chunk_key(): an array of the entries that touch it */
};

struct perf_map {
    GHashTable *images;
    GPtrArray *entries; /* of struct perf_map_function; one with no name is overwritten code */
};

static void free_image(void *pointer)
{
    struct image *image = pointer;

    g_string_free(image->unfinished_line, TRUE);
    g_hash_table_unref(image->chunks);
    g_free(image);
}

struct perf_map *perf_map_new(void)
{
    struct perf_map *map = g_new(struct perf_map, 1);

    *map = (struct perf_map){ g_hash_table_new_full(NULL, NULL, NULL, free_image),
                              g_ptr_array_new_with_free_func(g_free) };
    return map;
}

void perf_map_free(struct perf_map *map)
{
    g_hash_table_unref(map->images);
    g_ptr_array_unref(map->entries);
    g_free(map);
}

static struct image *image_of(struct perf_map *map, uint64_t number)
{
    struct image *image = g_hash_table_lookup(map->images, GSIZE_TO_POINTER(number));

    if (!image) {
        image = g_new(struct image, 1);
        *image = (struct image){ g_string_new(NULL),
                                 g_hash_table_new_full(NULL, NULL, NULL,
                                                       (GDestroyNotify)g_ptr_array_unref) };
        g_hash_table_insert(map->images, GSIZE_TO_POINTER(number), image);
    }
    return image;
}

static void *chunk_key(uint64_t chunk, unsigned bits)
{
    return GSIZE_TO_POINTER(chunk << CHUNK_MIN_BITS | bits);
}

static void add_entry(struct perf_map *map, struct image *image, struct perf_map_function entry)
{
    uint64_t last = entry.vaddr + entry.size_bytes - 1;
    unsigned bits = CHUNK_MIN_BITS;

    if (!entry.size_bytes || last < entry.vaddr)
        return;

    struct perf_map_function *kept = g_memdup2(&entry, sizeof(entry));

    g_ptr_array_add(map->entries, kept);
    while (bits < CHUNK_MAX_BITS && entry.size_bytes >> bits >> CHUNK_STEP_BITS)
        bits += CHUNK_STEP_BITS;
    for (uint64_t chunk = entry.vaddr >> bits; chunk <= last >> bits; chunk++) {
        if (!g_hash_table_contains(image->chunks, chunk_key(chunk, bits)))
            g_hash_table_insert(image->chunks, chunk_key(chunk, bits), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(image->chunks, chunk_key(chunk, bits)), kept);
    }
}

/*
 * Node writes "JS:*parse /app/a.js:3:15", with a mark for the tier, and Python writes
 * "py::parse:/app/a.py". With those parts in the name, no two results would pair up.
 */
static void take_name(struct perf_map_function *function, const char *text)
{
    static GRegex *node, *python;
    g_autoptr(GMatchInfo) match = NULL;

    if (!node) {
        node = g_regex_new("^(?:JS|LazyCompile|Function|Script|Eval):[*~^+]?(.*?) "
                           "((?:/|\\w+:|\\[).*):(\\d{1,9}):\\d+$",
                           G_REGEX_OPTIMIZE, 0, NULL);
        python = g_regex_new("^(py::[^:]*):(.*)$", G_REGEX_OPTIMIZE, 0, NULL);
    }

    bool is_python = g_str_has_prefix(text, "py::");

    function->name = text;
    if (!g_regex_match(is_python ? python : node, text, 0, &match))
        return;

    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    uint32_t line = is_python ? 0 : g_ascii_strtoull(parts[3], NULL, 10);

    function->defined = (struct profile_line){ profile_text(parts[2]), line };
    if (is_python)
        function->name = profile_text(parts[1]);
    else if (*parts[1])
        function->name = profile_format("js::%s", parts[1]);
    else
        function->name = profile_format("js::(anonymous at line %u)", line);
}

static bool take_number(char **text, uint64_t *number)
{
    char *start = *text;

    *number = g_ascii_strtoull(start, text, HEXADECIMAL);
    return *text != start && g_ascii_isspace(**text);
}

/* As perf does, this passes over a line that makes no sense. */
static void add_line(struct perf_map *map, struct image *image, char *line, uint64_t date)
{
    struct perf_map_function function = { .date = date };

    if (!take_number(&line, &function.vaddr) || !take_number(&line, &function.size_bytes) ||
        !*g_strstrip(line))
        return;
    take_name(&function, profile_text(line));
    add_entry(map, image, function);
}

void perf_map_add_text(struct perf_map *map, uint64_t image_number, uint64_t date, const char *text,
                       size_t size_bytes)
{
    struct image *image = image_of(map, image_number);

    for (size_t i = 0; i < size_bytes; i++) {
        if (text[i] != '\n') {
            g_string_append_c(image->unfinished_line, text[i]);
            continue;
        }
        add_line(map, image, image->unfinished_line->str, date + i);
        g_string_truncate(image->unfinished_line, 0);
    }
}

void perf_map_add_overwritten(struct perf_map *map, uint64_t image, uint64_t vaddr,
                              uint64_t size_bytes, uint64_t date)
{
    add_entry(map, image_of(map, image),
              (struct perf_map_function){ .vaddr = vaddr, .size_bytes = size_bytes, .date = date });
}

/* What the entries at one address say of one date. */
struct finding {
    const struct perf_map_function *last_before, *first_after;
    uint64_t overwritten_date; /* the first that is not before the date */
    bool has_several_names;
};

static void consider(struct finding *finding, const struct perf_map_function *entry, uint64_t date)
{
    const struct perf_map_function *before = finding->last_before, *after = finding->first_after;

    if (!entry->name) {
        if (entry->date >= date)
            finding->overwritten_date = MIN(finding->overwritten_date, entry->date);
    } else if (entry->date < date) {
        finding->has_several_names |=
            before && (before->name != entry->name || before->defined.file != entry->defined.file);
        if (!before || entry->date > before->date)
            finding->last_before = entry;
    } else if (!after || entry->date < after->date) {
        finding->first_after = entry;
    }
}

const struct perf_map_function *perf_map_find(const struct perf_map *map, uint64_t image_number,
                                              uint64_t vaddr, uint64_t date)
{
    const struct image *image = g_hash_table_lookup(map->images, GSIZE_TO_POINTER(image_number));
    struct finding finding = { .overwritten_date = UINT64_MAX };

    for (unsigned bits = CHUNK_MIN_BITS; image && bits <= CHUNK_MAX_BITS; bits += CHUNK_STEP_BITS) {
        const GPtrArray *near = g_hash_table_lookup(image->chunks, chunk_key(vaddr >> bits, bits));

        for (size_t i = 0; near && i < near->len; i++) {
            const struct perf_map_function *entry = near->pdata[i];

            if (vaddr - entry->vaddr < entry->size_bytes)
                consider(&finding, entry, date);
        }
    }
    if (date == PERF_MAP_UNDATED && finding.has_several_names)
        return NULL;
    if (finding.last_before)
        return finding.last_before;
    if (finding.first_after && finding.first_after->date < finding.overwritten_date)
        return finding.first_after;
    return NULL;
}
