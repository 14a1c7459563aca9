/* Reads symbols, the stubs of PLTs, and the bounds in .eh_frame. */
#include "host/profile/symtab.h"

#include <dwarf.h>
#include <string.h>

#include "host/base/section.h"
#include "host/profile/source.h"
#include "lib/bytes.h"

/* How each stub of a PLT jumps through its slot: jmp [rip + offset]. */
#define STUB_JUMP       "\xff\x25"
#define STUB_JUMP_BYTES 6
#define ENDBR64         "\xf3\x0f\x1e\xfa"

#define ENCODING_FORMAT 0x0f

static void clear_stretch(void *stretch)
{
    g_free(((struct stretch *)stretch)->symbol);
}

static GArray *new_table(void)
{
    GArray *table = g_array_new(FALSE, FALSE, sizeof(struct stretch));

    g_array_set_clear_func(table, clear_stretch);
    return table;
}

static int compare_stretches(gconstpointer a, gconstpointer b)
{
    const struct stretch *first = a, *second = b;

    if (first->start != second->start)
        return first->start < second->start ? -1 : 1;
    if (first->is_global != second->is_global || !first->symbol)
        return first->is_global - second->is_global;
    return (int)strlen(second->symbol) - (int)strlen(first->symbol);
}

static bool is_plt(Elf *elf, const GElf_Shdr *section)
{
    size_t names = 0;

    elf_getshdrstrndx(elf, &names);

    const char *name = elf_strptr(elf, names, section->sh_name);

    return name && section->sh_flags & SHF_EXECINSTR &&
           (g_str_has_prefix(name, ".plt") || strcmp(name, ".iplt") == 0);
}

/*
 * A file's own symbol comes before its local ones, and `unit` carries its name to them. The names
 * that rustc and link-time optimisation make up differ from build to build, so they are not taken.
 */
static void add_symbol(GArray *table, Dwfl_Module *module, int index, const char **unit)
{
    GElf_Sym entry;
    GElf_Addr vaddr = 0;
    GElf_Word place;
    GElf_Shdr section;
    Elf *elf;
    const char *name = dwfl_module_getsym_info(module, index, &entry, &vaddr, &place, &elf, NULL);

    if (name && GELF_ST_TYPE(entry.st_info) == STT_FILE)
        *unit = source_has_suffix(name) ? name : NULL;
    if (!name || !*name || place == SHN_UNDEF || !gelf_getshdr(elf_getscn(elf, place), &section) ||
        !(section.sh_flags & SHF_EXECINSTR))
        return;

    /* mold gives its stubs symbols. add_stubs() names every linker's alike. */
    if (is_plt(elf, &section))
        return;

    int type = GELF_ST_TYPE(entry.st_info);
    uint64_t room_bytes = section.sh_addr + section.sh_size - entry.st_value;

    /* An assembler's "function.label" lies inside a function. */
    if (type != STT_FUNC && type != STT_GNU_IFUNC && (type != STT_NOTYPE || strchr(name, '.')))
        return;
    if (room_bytes > section.sh_size || entry.st_size > room_bytes)
        return;

    struct stretch stretch = {
        .start = vaddr,
        .end = vaddr + (entry.st_size ? entry.st_size : room_bytes),
        .symbol = g_strndup(name, strcspn(name, "@")),
        .is_global = GELF_ST_BIND(entry.st_info) != STB_LOCAL,
        .is_label = !entry.st_size,
    };

    /* A linker makes hidden functions local too, and puts them after any file. */
    if (!stretch.is_global && GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT)
        stretch.unit = *unit;
    g_array_append_val(table, stretch);
}

/* From each slot's address to the name of the function that the loader puts there. */
static GHashTable *read_slots(const GArray *table, Elf *elf)
{
    GHashTable *slots = g_hash_table_new(NULL, NULL);

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header, symbols = { 0 };
        GElf_Rela entry;
        GElf_Sym symbol;

        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;

        Elf_Data *names = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
        Elf_Data *entries = elf_getdata(section, NULL);

        gelf_getshdr(elf_getscn(elf, header.sh_link), &symbols);
        for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
            const char *name = NULL;
            const struct stretch *chooser = GELF_R_TYPE(entry.r_info) == R_X86_64_IRELATIVE
                                                ? symtab_find(table, entry.r_addend)
                                                : NULL;

            if (chooser && chooser->start == (uint64_t)entry.r_addend)
                name = chooser->symbol;
            else if (GELF_R_SYM(entry.r_info) &&
                     gelf_getsym(names, (int)GELF_R_SYM(entry.r_info), &symbol))
                name = elf_strptr(elf, symbols.sh_link, symbol.st_name);
            if (name && *name)
                g_hash_table_insert(slots, GSIZE_TO_POINTER(entry.r_offset), (char *)name);
        }
    }
    return slots;
}

/*
 * Linkers make stubs of 8 or 16 bytes, and not all say which, so each half is searched for a jump.
 * What is left of the section serves lazy binding.
 */
static void add_stubs(GArray *table, GHashTable *slots, const GElf_Shdr *section,
                      const Elf_Data *data)
{
    const size_t half_bytes = 8;
    const char *code = data->d_buf;
    size_t first_start = data->d_size, last_start = SIZE_MAX;

    for (size_t at = 0; at + STUB_JUMP_BYTES <= data->d_size; at++) {
        uint64_t slot = section->sh_addr + at + STUB_JUMP_BYTES +
                        (int32_t)bytes_number(code + at + strlen(STUB_JUMP), sizeof(int32_t));
        const char *name = g_hash_table_lookup(slots, GSIZE_TO_POINTER(slot));
        size_t start = at - at % half_bytes;

        if (!name || memcmp(code + at, STUB_JUMP, strlen(STUB_JUMP)) != 0)
            continue;

        /* mold's has its jump in the second half: endbr64; mov r11d, index; jmp. */
        if (start && start - half_bytes != last_start &&
            memcmp(code + start - half_bytes, ENDBR64, strlen(ENDBR64)) == 0)
            start -= half_bytes;

        struct stretch stub = {
            .start = section->sh_addr + start,
            .end = section->sh_addr + MIN(start + 2 * half_bytes, data->d_size),
            .symbol = g_strdup_printf("%.*s@plt", (int)strcspn(name, "@"), name),
        };

        g_array_append_val(table, stub);
        first_start = MIN(first_start, start);
        last_start = start;
    }
    if (first_start) {
        struct stretch rest = { .start = section->sh_addr,
                                .end = section->sh_addr + first_start,
                                .symbol = g_strdup("[loader]@plt") };

        g_array_append_val(table, rest);
    }
}

static void add_plts(GArray *table, Elf *elf)
{
    g_autoptr(GHashTable) slots = read_slots(table, elf);

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const Elf_Data *data = gelf_getshdr(section, &header) && is_plt(elf, &header)
                                   ? elf_getdata(section, NULL)
                                   : NULL;

        if (data && data->d_buf)
            add_stubs(table, slots, &header, data);
    }
}

static char *function_key(const char *unit, const char *symbol)
{
    return g_strdup_printf("%s:%.*s", unit ?: "", (int)strcspn(symbol, "."), symbol);
}

/* A compiler's parts of a function, such as parse.cold, are local even if the function is not. */
static void give_parts_their_units(GArray *table)
{
    g_autoptr(GHashTable) functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct stretch *all = (struct stretch *)table->data;

    for (size_t i = 0; i < table->len; i++)
        if (!strchr(all[i].symbol, '.'))
            g_hash_table_add(functions, function_key(all[i].unit, all[i].symbol));
    for (size_t i = 0; i < table->len; i++) {
        if (!all[i].unit || !strchr(all[i].symbol, '.'))
            continue;

        g_autofree char *as_static = function_key(all[i].unit, all[i].symbol);
        g_autofree char *as_global = function_key(NULL, all[i].symbol);

        if (!g_hash_table_contains(functions, as_static) &&
            g_hash_table_contains(functions, as_global))
            all[i].unit = NULL;
    }
}

GArray *symtab_read_symbols(Dwfl_Module *module)
{
    GArray *table = new_table();
    const char *unit = NULL;

    for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++)
        add_symbol(table, module, i, &unit);
    give_parts_their_units(table);
    g_array_sort(table, compare_stretches);
    add_plts(table, dwfl_module_getelf(module, &(GElf_Addr){ 0 }));
    g_array_sort(table, compare_stretches);
    return table;
}

/* The size of a number in .eh_frame; 0 for the forms that no linker uses for addresses. */
static size_t encoded_bytes(uint8_t encoding)
{
    switch (encoding & ENCODING_FORMAT) {
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4:
        return sizeof(uint32_t);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return sizeof(uint64_t);
    default:
        return 0;
    }
}

/* How its entries give addresses. Linux Standard Base, "Exception Frames". */
static uint8_t address_encoding(const Dwarf_CIE *common)
{
    size_t at = 0;

    for (const char *letter = common->augmentation; *letter; letter++) {
        if (strchr("zS", *letter))
            continue;
        if (at >= common->augmentation_data_size || !strchr("RLP", *letter))
            return DW_EH_PE_omit;
        if (*letter == 'R')
            return common->augmentation_data[at];
        at += 1 + (*letter == 'P' ? encoded_bytes(common->augmentation_data[at]) : 0);
    }
    return DW_EH_PE_absptr;
}

static void add_frame(GArray *table, const Dwarf_FDE *entry, uint8_t encoding, uint64_t vaddr)
{
    size_t size_bytes = encoded_bytes(encoding);
    uint8_t base = encoding & ~ENCODING_FORMAT;

    if (!size_bytes || (base && base != DW_EH_PE_pcrel) ||
        entry->end - entry->start < (ptrdiff_t)(2 * size_bytes))
        return;

    uint64_t start = bytes_number(entry->start, size_bytes);

    if ((encoding & ENCODING_FORMAT) == DW_EH_PE_sdata4)
        start = (int32_t)start;
    start += base ? vaddr : 0;

    struct stretch stretch = { .start = start,
                               .end = start + bytes_number(entry->start + size_bytes, size_bytes) };

    if (start && stretch.end > start)
        g_array_append_val(table, stretch);
}

static void add_frames(GArray *table, Elf *elf, bool is_debug)
{
    g_autoptr(GHashTable) encodings = g_hash_table_new(NULL, NULL);
    GElf_Shdr header;
    Elf_Data *data = section_find(elf, is_debug ? ".debug_frame" : ".eh_frame", &header);
    const unsigned char *identity = (unsigned char *)elf_getident(elf, NULL);
    Dwarf_CFI_Entry entry;
    void *encoding;

    for (Dwarf_Off at = 0, next;
         data && data->d_buf && dwarf_next_cfi(identity, data, !is_debug, at, &next, &entry) == 0;
         at = next) {
        if (dwarf_cfi_cie_p(&entry))
            g_hash_table_insert(encodings, GSIZE_TO_POINTER(at),
                                GUINT_TO_POINTER(address_encoding(&entry.cie)));
        else if (g_hash_table_lookup_extended(encodings, GSIZE_TO_POINTER(entry.fde.CIE_pointer),
                                              NULL, &encoding))
            add_frame(table, &entry.fde, GPOINTER_TO_UINT(encoding),
                      header.sh_addr + (entry.fde.start - (const uint8_t *)data->d_buf));
    }
}

GArray *symtab_read_frames(Elf *elf, const Dwarf *dwarf)
{
    GArray *table = new_table();

    add_frames(table, elf, false);
    if (dwarf)
        add_frames(table, elf, true);
    g_array_sort(table, compare_stretches);
    return table;
}

struct stretch *symtab_find(const GArray *stretches, uint64_t vaddr)
{
    struct stretch *all = (struct stretch *)stretches->data;
    size_t low = 0, high = stretches->len;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (all[middle].start <= vaddr)
            low = middle + 1;
        else
            high = middle;
    }
    return low && vaddr < all[low - 1].end ? &all[low - 1] : NULL;
}
