/* Finds each module's file, and names its functions. A file that may be another names nothing. */
#include "host/profile/name.h"

#include <fts.h>
#include <string.h>

#include "host/base/fail.h"
#include "host/base/section.h"
#include "host/profile/tree.h"

/* The files that the user offered for one build ID. */
struct offer {
    char *code_path, *names_path;
    enum profile_names names;
};

static GHashTable *offers; /* by build ID */

static void consider(const char *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    char *bytes = file ? g_mapped_file_get_contents(file) : NULL;
    const char *build_id = bytes ? object_build_id(bytes, g_mapped_file_get_length(file)) : NULL;
    GElf_Shdr header;

    if (!build_id)
        return;
    if (!g_hash_table_contains(offers, build_id))
        g_hash_table_insert(offers, (char *)build_id, g_new0(struct offer, 1));

    struct offer *offer = g_hash_table_lookup(offers, build_id);
    g_autoptr(Elf) elf = elf_memory(bytes, g_mapped_file_get_length(file));
    enum profile_names names = section_find(elf, ".debug_info", &header) ? NAMES_DEBUG
                               : section_find(elf, ".symtab", &header)   ? NAMES_SYMBOLS
                                                                         : NAMES_MISSING;

    if (!offer->code_path && section_find(elf, ".text", &header) && header.sh_type != SHT_NOBITS)
        offer->code_path = g_strdup(path);
    if (names > offer->names) {
        g_free(offer->names_path);
        offer->names_path = g_strdup(path);
        offer->names = names;
    }
}

void name_search_in(const GPtrArray *paths)
{
    if (!offers)
        offers = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < paths->len; i++) {
        char *roots[] = { paths->pdata[i], NULL };
        FTS *walk = g_file_test(roots[0], G_FILE_TEST_EXISTS)
                        ? fts_open(roots, FTS_COMFOLLOW | FTS_PHYSICAL | FTS_NOCHDIR, NULL)
                        : NULL;

        if (!walk)
            fail("--symbols %s: there is no such file or folder", roots[0]);
        for (FTSENT *entry; (entry = fts_read(walk));)
            if (g_file_test(entry->fts_path, G_FILE_TEST_IS_REGULAR))
                consider(entry->fts_path);
        fts_close(walk);
    }
}

struct object *name_open_module(const struct profile_module *module)
{
    static const struct offer none;
    const struct offer *offer = offers ? g_hash_table_lookup(offers, module->build_id) : NULL;

    offer = offer ? offer : &none;

    struct object *object = object_open_unchanged(module->path, module->crc, offer->names_path);
    const char *other = offer->code_path ? offer->code_path : offer->names_path;

    return object || !other ? object : object_open(other, offer->names_path);
}

static uint32_t add_function(struct profile *profile, uint32_t module, const struct object *object,
                             const struct object_function *function)
{
    const char *module_name = MODULE_AT(profile, module)->name;
    struct profile_scope scope = {
        .parent = PROFILE_NONE,
        .module = module,
        .name = function->name  ? function->name
                : function->end ? profile_name_by_offset(module_name, function->start)
                : MODULE_AT(profile, module)->path ? profile_format("[%s]", module_name)
                                                   : module_name,
        .offset = function->start,
        .size_bytes = function->end - function->start,
        .unit = profile_text(function->unit),
        .aliases = object ? object_aliases(object, function) : NULL,
    };

    if (function->name)
        scope.defined = object_find_go_line(object, function->start);
    return g_array_append_val(profile->scopes, scope)->len - 1;
}

static void name_functions(struct profile *profile, uint32_t module, const GArray *addresses,
                           struct object *object)
{
    uint32_t first_scope = profile->scopes->len;
    AUTO_INDEX(known);

    for (size_t i = 0; i < addresses->len; i++) {
        struct profile_address *address =
            ADDRESS_AT(profile, g_array_index(addresses, uint32_t, i));
        struct object_function function = { 0 };

        if (object)
            object_find_function(object, address->offset, &function);
        address->scope = first_scope + index_number(&known, function.start, function.end);
        address->line =
            object ? object_find_go_line(object, address->offset) : (struct profile_line){ 0 };
        if (address->scope == profile->scopes->len)
            add_function(profile, module, object, &function);
    }
}

static int by_offset(gconstpointer a, gconstpointer b, gpointer profile)
{
    uint64_t one = ADDRESS_AT((struct profile *)profile, *(const uint32_t *)a)->offset;
    uint64_t other = ADDRESS_AT((struct profile *)profile, *(const uint32_t *)b)->offset;

    return (one > other) - (one < other);
}

static void name_module(struct profile *profile, uint32_t number, GArray *addresses)
{
    struct profile_module *module = MODULE_AT(profile, number);
    bool is_named =
        ADDRESS_AT(profile, g_array_index(addresses, uint32_t, 0))->scope != PROFILE_NONE;

    if (is_named && module->names == NAMES_DEBUG)
        return;

    struct object *object = name_open_module(module);
    Dwarf_Addr bias = 0;
    Dwarf *dwarf = object ? dwfl_module_getdwarf(object_module(object), &bias) : NULL;
    enum profile_names names = !object                       ? NAMES_MISSING
                               : !object_has_symbols(object) ? NAMES_STRIPPED
                               : dwarf && !bias              ? NAMES_DEBUG
                                                             : NAMES_SYMBOLS;

    if (!is_named || names > module->names) {
        g_array_sort_with_data(addresses, by_offset, profile);
        name_functions(profile, number, addresses, object);
        module->lacks_split_units = false;
        if (names == NAMES_DEBUG && !name_from_debug_info(profile, addresses, dwarf))
            names = NAMES_SYMBOLS;
        module->names = names;
        module->named_later = is_named;
    }
    object_free(object);
}

void name_profile(struct profile *profile)
{
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);

    for (uint32_t i = 0; i < profile->modules->len; i++)
        g_ptr_array_add(lists, g_array_new(FALSE, FALSE, sizeof(uint32_t)));
    for (uint32_t i = 0; i < profile->addresses->len; i++)
        g_array_append_val(lists->pdata[ADDRESS_AT(profile, i)->module], i);
    for (uint32_t i = 0; i < lists->len; i++)
        if (((GArray *)lists->pdata[i])->len)
            name_module(profile, i, lists->pdata[i]);
    g_clear_pointer(&profile->tree, tree_free);
}
