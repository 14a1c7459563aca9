/*
 * Lines and inlined functions, from DWARF. Each unit that holds an address is walked once, which is
 * far quicker than asking for the scopes of each address.
 */
#include <dwarf.h>
#include <string.h>

#include "host/base/section.h"
#include "host/profile/name.h"

#define NESTING_MAX 200

/* Linkers put the debug information of code that they dropped at one of these, or at -1 or -2. */
#define DROPPED_VADDR_MAX 1

struct walk {
    struct profile *profile;
    const GArray *addresses;
    uint32_t *units;      /* for each of them, the number of the unit that took it, from 1 */
    bool *is_in_function; /* likewise, whether a function's entry has taken it */
    uint32_t unit;
    GHashTable *paths; /* from elfutils' text to ours */
    struct index copies;
    uint32_t first_copy; /* the scope of number 0 among them */
};

/* Goes through the addresses that lie in an entry's ranges. */
struct cursor {
    Dwarf_Die *entry;
    ptrdiff_t next_range;
    Dwarf_Addr base, end;
    size_t place;
    bool was_dropped;
};

static struct profile_address *address_at(const struct walk *walk, size_t place)
{
    return ADDRESS_AT(walk->profile, g_array_index(walk->addresses, uint32_t, place));
}

static size_t first_from(const struct walk *walk, uint64_t vaddr)
{
    size_t low = 0, high = walk->addresses->len;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (address_at(walk, middle)->offset < vaddr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool advance(const struct walk *walk, struct cursor *cursor)
{
    Dwarf_Addr start;

    cursor->place++;
    while (cursor->place >= walk->addresses->len ||
           address_at(walk, cursor->place)->offset >= cursor->end) {
        cursor->next_range =
            dwarf_ranges(cursor->entry, cursor->next_range, &cursor->base, &start, &cursor->end);
        if (cursor->next_range <= 0)
            return false;
        cursor->was_dropped |= start <= DROPPED_VADDR_MAX;
        cursor->place = start <= DROPPED_VADDR_MAX ? SIZE_MAX : first_from(walk, start);
    }
    return true;
}

static const char *full_path(struct walk *walk, Dwarf_Die *unit, const char *path)
{
    const char *known = path ? g_hash_table_lookup(walk->paths, path) : NULL;
    Dwarf_Attribute attribute;

    if (known || !path)
        return known;

    const char *folder = dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute));
    bool is_whole = !folder || g_path_is_absolute(path) ||
                    (g_str_has_prefix(path, folder) && path[strlen(folder)] == '/');
    g_autofree char *joined = is_whole ? g_strdup(path) : g_build_filename(folder, path, NULL);
    g_autofree char *plain = g_canonicalize_filename(joined, "/");

    /* A path that the build made relative stays so. */
    known = profile_text(g_path_is_absolute(joined)        ? plain
                         : strstr(joined, "../") == joined ? joined
                                                           : plain + 1);
    g_hash_table_insert(walk->paths, (char *)path, (char *)known);
    return known;
}

/* dwarf_decl_file() would refuse file 0, which DWARF 5 allows. */
static struct profile_line line_of(struct walk *walk, Dwarf_Die *entry, unsigned file_attribute,
                                   unsigned line_attribute)
{
    Dwarf_Attribute file, line;
    Dwarf_Word file_number, line_number;
    Dwarf_Files *files;
    Dwarf_Half version;
    Dwarf_Die unit;

    if (dwarf_formudata(dwarf_attr_integrate(entry, file_attribute, &file), &file_number) ||
        dwarf_formudata(dwarf_attr_integrate(entry, line_attribute, &line), &line_number) ||
        !dwarf_cu_die(file.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (!file_number && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL))
        return (struct profile_line){ 0 };

    const char *path = full_path(walk, &unit, dwarf_filesrc(files, file_number, NULL, NULL));

    return (struct profile_line){ path, path ? line_number : 0 };
}

static void add_copy(struct walk *walk, Dwarf_Die *entry, const struct profile_address *address)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_linkage_name, &attribute));

    /* In C a linkage name is only an alias, such as glibc's __GI_strlen. */
    name = name && (g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R"))
               ? object_demangle(name)
               : profile_text(dwarf_diename(entry));

    struct profile_scope scope = {
        .parent = address->scope,
        .module = address->module,
        .name = name ? name : profile_text(PROFILE_NAMELESS_INLINED),
        .offset = address->offset,
        .defined = line_of(walk, entry, DW_AT_decl_file, DW_AT_decl_line),
        .called = line_of(walk, entry, DW_AT_call_file, DW_AT_call_line),
    };

    g_array_append_val(walk->profile->scopes, scope);
}

/* These return whether the entry's children may matter. */

static bool visit_inlined(struct walk *walk, Dwarf_Die *entry)
{
    bool has_any = false;

    for (struct cursor cursor = { .entry = entry }; advance(walk, &cursor);) {
        struct profile_address *address = address_at(walk, cursor.place);
        const struct profile_scope *outer = SCOPE_AT(walk->profile, address->scope);

        if (walk->units[cursor.place] != walk->unit ||
            (outer->parent == PROFILE_NONE && !outer->size_bytes))
            continue;

        uint32_t scope = walk->first_copy +
                         index_number(&walk->copies, address->scope, GPOINTER_TO_SIZE(entry->addr));

        if (scope == walk->profile->scopes->len)
            add_copy(walk, entry, address);
        address->scope = scope;
        has_any = true;
    }
    return has_any;
}

/* Functions that were folded into one each claim its code. The first one describes it. */
static bool visit_function(struct walk *walk, Dwarf_Die *entry)
{
    struct cursor cursor = { .entry = entry };

    for (uint32_t last = PROFILE_NONE; advance(walk, &cursor);) {
        if (walk->units[cursor.place] != walk->unit)
            continue;
        if (walk->is_in_function[cursor.place])
            return false;
        walk->is_in_function[cursor.place] = true;

        uint32_t number = profile_function_of(walk->profile, address_at(walk, cursor.place)->scope);
        struct profile_scope *function = SCOPE_AT(walk->profile, number);

        if (number != last && function->size_bytes && !function->defined.file)
            function->defined = line_of(walk, entry, DW_AT_decl_file, DW_AT_decl_line);
        last = number;
    }
    return !cursor.was_dropped;
}

static void visit_children(struct walk *walk, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die entry;

    for (int end = depth > NESTING_MAX || dwarf_child(parent, &entry); !end;
         end = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);

        if (tag == DW_TAG_inlined_subroutine ? visit_inlined(walk, &entry)
            : tag == DW_TAG_subprogram       ? visit_function(walk, &entry)
                                       : tag != DW_TAG_call_site && tag != DW_TAG_enumeration_type)
            visit_children(walk, &entry, depth + 1);
    }
}

/* Several units claim a C++ function that each had a copy of. The first has the one that was kept.
 */
static bool take_lines(struct walk *walk, Dwarf_Die *unit)
{
    bool has_any = false;

    for (struct cursor cursor = { .entry = unit }; advance(walk, &cursor);) {
        struct profile_address *address = address_at(walk, cursor.place);
        int number = 0;

        if (walk->units[cursor.place])
            continue;
        walk->units[cursor.place] = walk->unit;
        has_any = true;

        Dwarf_Line *line = dwarf_getsrc_die(unit, address->offset);
        const char *path = full_path(walk, unit, dwarf_linesrc(line, NULL, NULL));

        if (path && dwarf_lineno(line, &number) == 0 && number > 0)
            address->line = (struct profile_line){ path, number };
    }
    return has_any;
}

/*
 * Linkers leave the lines of a function that they dropped in a sequence that starts at address 0,
 * and a long one reaches the live code of a PIE. elfutils sorts all sequences into one table, so
 * before it reads them, those are moved to where no code is. It works on a private copy of the
 * file.
 */
static void move_dropped_lines(Dwarf *dwarf)
{
    /* DWARF 5, 6.2.5.3: an extended opcode, its length, and its operand. */
    static const uint8_t set_to_0[3 + sizeof(uint64_t)] = { 0, 1 + sizeof(uint64_t),
                                                            DW_LNE_set_address };
    const uint8_t far_top_byte = 0x80;
    Elf_Data *lines = section_find(dwarf_getelf(dwarf), ".debug_line", &(GElf_Shdr){ 0 });

    if (!lines || !lines->d_buf)
        return;
    for (uint8_t *at = lines->d_buf, *end = at + lines->d_size;
         (at = memmem(at, end - at, set_to_0, sizeof(set_to_0))); at += sizeof(set_to_0))
        at[sizeof(set_to_0) - 1] = far_top_byte;
}

bool name_from_debug_info(struct profile *profile, const GArray *addresses, Dwarf *dwarf)
{
    g_autofree uint32_t *units = g_new0(uint32_t, addresses->len);
    g_autofree bool *is_in_function = g_new0(bool, addresses->len);
    g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);
    struct walk walk = { profile, addresses, units, is_in_function,
                         0,       paths,     { 0 }, profile->scopes->len };
    Dwarf_Die unit, split;
    bool has_lines = false;
    uint8_t type;

    move_dropped_lines(dwarf);
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, &type, &unit, &split) == 0;) {
        walk.unit++;
        if (!unit.addr || !take_lines(&walk, &unit))
            continue;
        if (type != DW_UT_skeleton)
            visit_children(&walk, &unit, 0);
        else if (split.addr)
            visit_children(&walk, &split, 0);
        else
            MODULE_AT(profile, address_at(&walk, 0)->module)->lacks_split_units = true;
    }
    for (size_t place = 0; place < addresses->len; place++) {
        const struct profile_address *address = address_at(&walk, place);
        struct profile_scope *scope = SCOPE_AT(profile, address->scope);

        /* An assembler gives lines, but no entry for a function. */
        if (!scope->defined.file && scope->size_bytes && scope->offset == address->offset)
            scope->defined = address->line;
        has_lines |= address->line.file != NULL;
    }
    index_clear(&walk.copies);
    return has_lines;
}
