/* Opens an ELF file with its debug file, and says which function holds an address. */
#include "host/profile/object.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <libiberty/demangle.h>
#include <string.h>
#include <unistd.h>

#include "host/base/section.h"
#include "host/profile/go_table.h"
#include "host/profile/match.h"
#include "host/profile/symtab.h"
#include "host/profile/unzstd.h"
#include "lib/crc32.h"

struct object {
    char *path, *debug_path;
    Dwfl *dwfl;
    Dwfl_Module *module;
    Elf *elf;
    struct go_table *go;      /* or NULL */
    GArray *symbols, *frames; /* NULL until they are needed */
};

/* elfutils also comes here for the file that dwz shares among debug files, with no CRC. */
static int find_debug_file(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word crc, char **found)
{
    struct object *object = *context;
    g_autofree char *chosen = g_steal_pointer(&object->debug_path);

    if (!chosen)
        return unzstd_file(
            dwfl_standard_find_debuginfo(module, context, name, base, path, link, crc, found));
    *found = strdup(chosen);
    return unzstd_file(open(chosen, O_RDONLY | O_CLOEXEC));
}

struct object *object_open(const char *path, const char *debug_path)
{
    static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_debug_file };
    struct object *object = g_new(struct object, 1);
    int descriptor = g_file_test(path, G_FILE_TEST_IS_REGULAR)
                         ? unzstd_file(open(path, O_RDONLY | O_CLOEXEC))
                         : -1;
    void **context;

    g_unsetenv("DEBUGINFOD_URLS");
    *object = (struct object){ .path = g_strdup(path),
                               .debug_path = g_strdup(debug_path),
                               .dwfl = dwfl_begin(&callbacks) };
    if (descriptor >= 0)
        object->module = dwfl_report_elf(object->dwfl, path, path, descriptor, 0, true);
    if (descriptor >= 0 && !object->module)
        close(descriptor);
    dwfl_report_end(object->dwfl, NULL, NULL);
    object->elf = object->module ? dwfl_module_getelf(object->module, &(GElf_Addr){ 0 }) : NULL;
    if (!object->elf) {
        object_free(object);
        return NULL;
    }
    dwfl_module_info(object->module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
    *context = object;
    object->go = go_table_open(object->elf);
    return object;
}

struct object *object_open_unchanged(const char *uri, uint32_t crc, const char *debug_path)
{
    g_autofree char *path = uri ? g_filename_from_uri(uri, NULL, NULL) : NULL;
    g_autoptr(GMappedFile) file = path && g_file_test(path, G_FILE_TEST_IS_REGULAR)
                                      ? g_mapped_file_new(path, FALSE, NULL)
                                      : NULL;

    if (!file || crc32_of(g_mapped_file_get_contents(file), g_mapped_file_get_length(file)) != crc)
        return NULL;
    return object_open(path, debug_path);
}

void object_free(struct object *object)
{
    if (!object)
        return;
    g_clear_pointer(&object->symbols, g_array_unref);
    g_clear_pointer(&object->frames, g_array_unref);
    g_free(object->go);
    dwfl_end(object->dwfl);
    g_free(object->path);
    g_free(object->debug_path);
    g_free(object);
}

const char *object_build_id(const void *bytes, size_t size_bytes)
{
    elf_version(EV_CURRENT);

    g_autoptr(Elf) elf = elf_memory((char *)bytes, size_bytes);
    g_autoptr(GString) text = g_string_new(NULL);
    const void *id;

    for (ssize_t i = 0, length = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0; i < length; i++)
        g_string_append_printf(text, "%02x", ((const uint8_t *)id)[i]);
    return text->len ? g_intern_string(text->str) : NULL;
}

/* Rust's older names are valid C++ ones too, but only its own demangler drops their hashes. */
const char *object_demangle(const char *symbol)
{
    g_autofree char *function = g_strndup(symbol, strcspn(symbol, "@"));
    g_autofree char *plain = rust_demangle(function, 0);

    if (!plain)
        plain = cplus_demangle_v3(function, DMGL_PARAMS);
    return profile_format("%s%s", plain ? plain : function, symbol + strlen(function));
}

bool object_find_function(struct object *object, uint64_t vaddr, struct object_function *function)
{
    if (!object->symbols) {
        object->symbols = symtab_read_symbols(object->module);
        object->frames = symtab_read_frames(object->elf, NULL);
    }

    struct stretch *symbol = symtab_find(object->symbols, vaddr);

    if ((!symbol || symbol->is_label) && object->go &&
        go_table_find_function(object->go, vaddr, function))
        return true;

    const struct stretch *frame =
        symbol && !symbol->is_label ? NULL : symtab_find(object->frames, vaddr);

    /* In a stripped file, a label that was kept would claim the nameless functions after it. */
    if (!symbol || (frame && frame->start > symbol->start)) {
        if (frame)
            *function = (struct object_function){ frame->start, frame->end, NULL, NULL };
        return frame != NULL;
    }
    if (!symbol->name)
        symbol->name = object_demangle(symbol->symbol);
    *function = (struct object_function){ symbol->start, symbol->end, symbol->name, symbol->unit };
    if (symbol + 1 < &g_array_index(object->symbols, struct stretch, object->symbols->len))
        function->end = MIN(function->end, symbol[1].start);
    return true;
}

struct profile_line object_find_go_line(const struct object *object, uint64_t vaddr)
{
    return object->go ? go_table_find_line(object->go, vaddr) : (struct profile_line){ 0 };
}

const char *object_aliases(const struct object *object, const struct object_function *function)
{
    const struct stretch *best =
        function->name ? symtab_find(object->symbols, function->start) : NULL;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) aliases = g_string_new(NULL);

    if (!best)
        return NULL;
    g_hash_table_add(seen, (char *)match_stable_name(function->name));
    for (const struct stretch *other = best; other > (struct stretch *)object->symbols->data;) {
        if ((--other)->start != best->start)
            break;

        const char *name = match_stable_name(object_demangle(other->symbol));

        /* A label, such as the start of a section, only happens to be there. */
        if (!other->is_label && g_hash_table_add(seen, (char *)name))
            g_string_append_printf(aliases, "%s%s", aliases->len ? PROFILE_ALIAS_SEPARATOR : "",
                                   name);
    }
    return aliases->len ? profile_text(aliases->str) : NULL;
}

static bool next_code_segment(const struct object *object, int *index, GElf_Phdr *segment)
{
    while (gelf_getphdr(object->elf, (*index)++, segment))
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            return true;
    return false;
}

bool object_find_address(const struct object *object, uint64_t file_offset, uint64_t *vaddr)
{
    GElf_Phdr segment;

    for (int index = 0; next_code_segment(object, &index, &segment);) {
        *vaddr = segment.p_vaddr + file_offset - segment.p_offset;
        if (file_offset - segment.p_offset < segment.p_filesz)
            return true;
    }
    return false;
}

const uint8_t *object_code(const struct object *object, uint64_t vaddr, size_t *size_bytes)
{
    size_t file_bytes = 0;
    const uint8_t *file = (uint8_t *)elf_rawfile(object->elf, &file_bytes);
    GElf_Shdr text;
    GElf_Phdr segment;

    if (section_find(object->elf, ".text", &text) && text.sh_type == SHT_NOBITS)
        return NULL;
    for (int index = 0; next_code_segment(object, &index, &segment);) {
        if (vaddr - segment.p_vaddr < segment.p_filesz && segment.p_offset <= file_bytes &&
            segment.p_filesz <= file_bytes - segment.p_offset) {
            *size_bytes = segment.p_filesz - (vaddr - segment.p_vaddr);
            return file + segment.p_offset + (vaddr - segment.p_vaddr);
        }
    }
    return NULL;
}

bool object_has_symbols(const struct object *object)
{
    /* A table of exports has no local symbol but the first, and perhaps a section or two. */
    for (int i = 1, end = dwfl_module_getsymtab_first_global(object->module); i < end; i++) {
        GElf_Sym entry;

        if (dwfl_module_getsym_info(object->module, i, &entry, &(GElf_Addr){ 0 }, NULL, NULL,
                                    NULL) &&
            GELF_ST_TYPE(entry.st_info) != STT_SECTION)
            return true;
    }
    return object->go || section_find(object->elf, ".symtab", &(GElf_Shdr){ 0 });
}

Dwfl_Module *object_module(const struct object *object)
{
    return object->module;
}

const char *object_path(const struct object *object)
{
    return object->path;
}
