/*
 * Follows DT_NEEDED in the order that ld.so(8) searches. The loader chooses among a library's
 * variants by the CPU, which is not known here, so the job gets them all.
 */
#include "host/plan/libraries.h"

#include <gelf.h>
#include <string.h>

#include "host/base/fail.h"
#include "lib/executable.h"

#define LOADER_CACHE      "/etc/ld.so.cache"
#define CACHE_MAGIC       "glibc-ld.so.cache1.1"
#define CACHE_X86_64_LIBC 0x303

#define MUSL_LOADER_PREFIX "ld-musl-"
#define MUSL_PATH_FILE     "/etc/ld-musl-x86_64.path"
#define MUSL_DEFAULT_PATH  "/lib:/usr/local/lib:/usr/lib"

/* musl's loader is itself all of these. */
#define MUSL_OWN_NAMES "^lib(c|pthread|rt|m|dl|util|xnet)\\."

static const char default_path[] =
    "/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/lib64:/usr/lib64:/lib:/usr/lib";

/* Folders for variants. Up to glibc 2.36 they nest, in this order. */
static const char *const variant_folders[] = {
    "glibc-hwcaps/x86-64-v4",
    "glibc-hwcaps/x86-64-v3",
    "glibc-hwcaps/x86-64-v2",
    "tls",
    "haswell",
    "avx512_1",
    "x86_64",
};

/* The cache's strings are offsets from its header. */
struct cache_header {
    char magic[sizeof(CACHE_MAGIC) - 1];
    uint32_t count, unused[6];
};

struct cache_entry {
    uint32_t flags, name_offset, path_offset, unused[3];
};

struct search {
    struct job_files *files;
    const char *library_path;
    const char *musl_path; /* where musl's loader looks last; NULL for glibc's */
    GHashTable *found;     /* names that have been loaded */
};

struct dynamic {
    GPtrArray *needed;
    char *rpath, *runpath;
};

static void read_entries(Elf *elf, const GElf_Phdr *segment, const struct executable *program,
                         const char *bytes, size_t size_bytes, struct dynamic *dynamic)
{
    Elf_Data *data = elf_getdata_rawchunk(elf, segment->p_offset, segment->p_filesz, ELF_T_DYN);
    uint64_t strings_offset = size_bytes;
    GElf_Dyn entry;

    for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
        for (size_t j = 0; entry.d_tag == DT_STRTAB && j < program->segment_count; j++)
            if (entry.d_un.d_ptr - program->segments[j].vaddr < program->segments[j].file_bytes)
                strings_offset = entry.d_un.d_ptr - program->segments[j].vaddr +
                                 program->segments[j].file_offset;
    for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
        if (entry.d_un.d_val >= size_bytes - strings_offset)
            continue;

        char *text = (char *)bytes + strings_offset + entry.d_un.d_val; /* a NUL follows the file */

        if (entry.d_tag == DT_NEEDED)
            g_ptr_array_add(dynamic->needed, text);
        dynamic->rpath = entry.d_tag == DT_RPATH ? text : dynamic->rpath;
        dynamic->runpath = entry.d_tag == DT_RUNPATH ? text : dynamic->runpath;
    }
}

static struct dynamic read_dynamic(GBytes *file, const struct executable *program)
{
    struct dynamic dynamic = { .needed = g_ptr_array_new() };
    size_t size_bytes;
    const char *bytes = g_bytes_get_data(file, &size_bytes);
    GElf_Phdr segment;

    elf_version(EV_CURRENT);

    Elf *elf = elf_memory((char *)bytes, size_bytes);

    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_DYNAMIC)
            read_entries(elf, &segment, program, bytes, size_bytes, &dynamic);
    elf_end(elf);
    return dynamic;
}

static enum err parse(GBytes *file, struct executable *program)
{
    return executable_parse(program, g_bytes_get_data(file, NULL), g_bytes_get_size(file));
}

/* The loader passes over a library of another architecture. */
static bool is_library(const char *path)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, FALSE, NULL);
    g_autoptr(GBytes) bytes = mapped ? g_mapped_file_get_bytes(mapped) : NULL;
    struct executable library;

    return bytes && parse(bytes, &library) == ERR_OK;
}

/* Adds the library's paths in that folder. Returns whether one of them suits every CPU. */
static bool find_in_folder(GPtrArray *paths, const char *folder, const char *name,
                           size_t first_variant)
{
    char *path = g_build_filename(folder, name, NULL);

    for (size_t i = first_variant; i < ARRAY_LEN(variant_folders); i++) {
        g_autofree char *inner = g_build_filename(folder, variant_folders[i], NULL);

        if (g_file_test(inner, G_FILE_TEST_IS_DIR))
            find_in_folder(paths, inner, name, i + 1);
    }
    if (!is_library(path)) {
        g_free(path);
        return false;
    }
    g_ptr_array_add(paths, path);
    return true;
}

static bool find_in_path(GPtrArray *paths, const char *search_path, const char *name)
{
    g_auto(GStrv) folders = g_strsplit_set(search_path ? search_path : "", ":;", -1);

    for (char **folder = folders; *folder; folder++)
        if (find_in_folder(paths, **folder ? *folder : ".", name, 0))
            return true;
    return false;
}

GPtrArray *libraries_in_cache(GBytes *cache, const char *name)
{
    GPtrArray *paths = g_ptr_array_new();
    size_t size_bytes;
    const char *bytes = g_bytes_get_data(cache, &size_bytes);
    const char *start = memmem(bytes, size_bytes, CACHE_MAGIC, strlen(CACHE_MAGIC));
    struct cache_header header;
    struct cache_entry entry;

    size_bytes = start ? size_bytes - (start - bytes) : 0;
    if (size_bytes < sizeof(header))
        return paths;
    memcpy(&header, start, sizeof(header));
    for (size_t i = 0; i < MIN(header.count, (size_bytes - sizeof(header)) / sizeof(entry)); i++) {
        memcpy(&entry, start + sizeof(header) + i * sizeof(entry), sizeof(entry));
        if (entry.flags == CACHE_X86_64_LIBC &&
            MAX(entry.name_offset, entry.path_offset) < size_bytes &&
            strcmp(start + entry.name_offset, name) == 0)
            g_ptr_array_add(paths, (char *)start + entry.path_offset);
    }
    return paths;
}

static bool find_in_cache(GPtrArray *paths, struct job_files *files, const char *name)
{
    if (!g_file_test(LOADER_CACHE, G_FILE_TEST_IS_REGULAR))
        return false;

    g_autoptr(GPtrArray) listed =
        libraries_in_cache(job_files_add(files, LOADER_CACHE)->bytes, name);
    size_t count_before = paths->len;

    for (size_t i = 0; i < listed->len; i++)
        if (is_library(listed->pdata[i]))
            g_ptr_array_add(paths, g_strdup(listed->pdata[i]));
    return paths->len > count_before;
}

static char *with_origin(const char *search_path, const char *object_path)
{
    g_autofree char *origin = g_path_get_dirname(object_path);
    GString *expanded = g_string_new(search_path);

    g_string_replace(expanded, "${ORIGIN}", origin, 0);
    g_string_replace(expanded, "$ORIGIN", origin, 0);
    return g_string_free(expanded, FALSE);
}

static void add_needs(struct search *search, struct job_file *file, const char *path,
                      const char *inherited, const char *preloads);

static void find_in_system(GPtrArray *paths, const struct search *search, const char *name)
{
    if (search->musl_path)
        find_in_path(paths, search->musl_path, name);
    else if (!find_in_cache(paths, search->files, name))
        find_in_path(paths, default_path, name);
}

static void add_library(struct search *search, const char *name, const char *needer,
                        const char *rpath, const char *runpath)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

    if (!*name || !g_hash_table_add(search->found, g_strdup(name)))
        return;
    if (search->musl_path && g_regex_match_simple(MUSL_OWN_NAMES, name, G_REGEX_RAW, 0))
        return;
    if (strchr(name, '/') && is_library(name))
        g_ptr_array_add(paths, g_strdup(name));
    else if (!find_in_path(paths, *runpath ? "" : rpath, name) &&
             !find_in_path(paths, search->library_path, name) &&
             !find_in_path(paths, runpath, name))
        find_in_system(paths, search, name);

    /* A loader that can ask for files has the last word: it may know of other folders. */
    if (!paths->len && !search->files->is_on_demand)
        fail("%s needs %s, which is not installed; give its folder with --env LD_LIBRARY_PATH=DIR",
             needer, name);
    for (size_t i = 0; i < paths->len; i++)
        add_needs(search, job_files_add(search->files, paths->pdata[i]), paths->pdata[i], rpath,
                  NULL);
}

/* `inherited` is the RPATH of the objects that led here, which a RUNPATH overrides. */
static void add_needs(struct search *search, struct job_file *file, const char *path,
                      const char *inherited, const char *preloads)
{
    struct executable object;
    enum err err = parse(file->bytes, &object);

    if (err)
        fail("cannot load %s: %s", path, err_text(err));
    file->is_code = true;

    struct dynamic dynamic = read_dynamic(file->bytes, &object);
    g_autoptr(GPtrArray) needed = dynamic.needed;
    g_autofree char *own = with_origin(dynamic.rpath, path);
    g_autofree char *rpath = g_strconcat(own, *own && *inherited ? ":" : "", inherited, NULL);
    g_autofree char *runpath = with_origin(dynamic.runpath, path);
    g_auto(GStrv) preloaded = g_strsplit_set(preloads ? preloads : "", ": ", -1);

    for (char **name = preloaded; *name; name++)
        add_library(search, *name, "LD_PRELOAD", rpath, runpath);
    for (size_t i = 0; i < needed->len; i++)
        add_library(search, needed->pdata[i], path, rpath, runpath);
}

bool libraries_depend_on_place(GBytes *program)
{
    struct executable object;

    if (parse(program, &object))
        return false;

    struct dynamic dynamic = read_dynamic(program, &object);

    g_ptr_array_unref(dynamic.needed);
    return dynamic.rpath || dynamic.runpath;
}

/* A program's $ORIGIN is where the links to it end. The path stays one that holds in the job too.
 */
static char *follow_last_links(const char *given)
{
    char *path = g_strdup(given);

    for (char *target; (target = g_file_read_link(path, NULL)); g_free(target)) {
        g_autofree char *folder = g_path_get_dirname(path);

        g_free(path);
        path = *target == '/' ? g_strdup(target) : g_build_filename(folder, target, NULL);
    }
    return path;
}

static const char *add_musl_path(struct job_files *files)
{
    if (!g_file_test(MUSL_PATH_FILE, G_FILE_TEST_IS_REGULAR))
        return MUSL_DEFAULT_PATH;

    GBytes *lines = job_files_add(files, MUSL_PATH_FILE)->bytes;
    g_autofree char *path = g_strdup(g_bytes_get_data(lines, NULL));

    return g_intern_string(g_strdelimit(g_strstrip(path), "\n", ':'));
}

void libraries_add(struct job_files *files, struct job_file *program, const char *path,
                   char **environment)
{
    g_autoptr(GHashTable) found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *own_path = follow_last_links(path);
    struct search search = { files, g_environ_getenv(environment, "LD_LIBRARY_PATH"), NULL, found };
    struct executable object;
    enum err err = parse(program->bytes, &object);

    if (err)
        fail("cannot run %s: %s", path, err_text(err));
    if (object.interpreter) {
        if (object.interpreter[0] != '/' || !is_library(object.interpreter))
            fail("cannot run %s: its interpreter %s is not installed; link it statically", path,
                 object.interpreter);
        g_hash_table_add(found, g_path_get_basename(object.interpreter));
        if (g_str_has_prefix(strrchr(object.interpreter, '/') + 1, MUSL_LOADER_PREFIX))
            search.musl_path = add_musl_path(files);
        add_needs(&search, job_files_add(files, object.interpreter), object.interpreter, "", NULL);
    }
    add_needs(&search, program, own_path, "",
              object.interpreter ? g_environ_getenv(environment, "LD_PRELOAD") : NULL);
}
