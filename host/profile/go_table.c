/* The layouts are pcHeader, functab and _func of Go's runtime/symtab.go and runtime2.go. */
#include "host/profile/go_table.h"

#include <string.h>

#include "host/base/section.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

/* Each `_at` is an offset: here from the table's start, and below from that of a part of it. */
struct header {
    uint32_t magic;
    uint8_t padding[2], instruction_min_bytes, pointer_bytes;
    uint64_t function_count, file_count;
    uint64_t text_vaddr;
    uint64_t names_at, units_at, files_at, values_at, functions_at;
};

/* The functions' part begins with one of these for each, in order, and then the last one's end. */
struct index_entry {
    uint32_t text_offset, function_at;
};

struct function {
    uint32_t text_offset, name_at;
    uint32_t arguments_bytes, defer_return;
    uint32_t stack_values_at, file_values_at, line_values_at;
    uint32_t other_values_count;
    uint32_t unit_first_file;
};

struct go_table {
    const uint8_t *bytes;
    size_t size_bytes;
    struct header header;
};

static bool copy_from(const struct go_table *table, uint64_t at, void *to, size_t size_bytes)
{
    if (at > table->size_bytes || size_bytes > table->size_bytes - at)
        return false;
    memcpy(to, table->bytes + at, size_bytes);
    return true;
}

static const char *text_at(const struct go_table *table, uint64_t at)
{
    if (at >= table->size_bytes || !memchr(table->bytes + at, 0, table->size_bytes - at))
        return NULL;
    return profile_text((const char *)table->bytes + at);
}

static struct index_entry index_entry(const struct go_table *table, uint64_t number)
{
    struct index_entry entry = { 0 };

    copy_from(table, table->header.functions_at + number * sizeof(entry), &entry, sizeof(entry));
    return entry;
}

static bool find(const struct go_table *table, uint64_t vaddr, struct function *function,
                 uint64_t *end_vaddr)
{
    uint64_t offset = vaddr - table->header.text_vaddr;
    uint64_t first = 0, end = table->header.function_count;

    if (offset < index_entry(table, first).text_offset ||
        offset >= index_entry(table, end).text_offset)
        return false;
    while (end - first > 1) {
        uint64_t middle = first + (end - first) / 2;

        if (index_entry(table, middle).text_offset <= offset)
            first = middle;
        else
            end = middle;
    }

    struct index_entry entry = index_entry(table, first);

    *end_vaddr = table->header.text_vaddr + index_entry(table, end).text_offset;
    return copy_from(table, table->header.functions_at + entry.function_at, function,
                     sizeof(*function)) &&
           function->text_offset == entry.text_offset;
}

bool go_table_find_function(const struct go_table *table, uint64_t vaddr,
                            struct object_function *found)
{
    struct function function;
    uint64_t end_vaddr;

    if (!find(table, vaddr, &function, &end_vaddr))
        return false;
    *found =
        (struct object_function){ table->header.text_vaddr + function.text_offset, end_vaddr,
                                  text_at(table, table->header.names_at + function.name_at), NULL };
    return true;
}

/* Seven bits a byte, the lowest first. The table's end reads as 0. */
static uint32_t take_varint(const struct go_table *table, uint64_t *at)
{
    uint32_t number = 0;

    for (unsigned shift = 0; shift < 32 && *at < table->size_bytes; shift += 7) {
        uint8_t byte = table->bytes[(*at)++];

        number |= (byte & 0x7fU) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

/*
 * A function's value at an offset in it, or -1. The list has pairs of a change of value, in zigzag
 * form, and how many bytes of code have the new value. A change of 0 ends it, unless it is first.
 */
static int32_t value_at(const struct go_table *table, uint32_t list_at, uint64_t offset)
{
    uint64_t at = table->header.values_at + list_at, end = 0;
    uint32_t value = -1;

    for (bool is_first = true; list_at; is_first = false) {
        uint32_t change = take_varint(table, &at);

        if (!change && !is_first)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += take_varint(table, &at);
        if (offset < end)
            return (int32_t)value;
    }
    return -1;
}

struct profile_line go_table_find_line(const struct go_table *table, uint64_t vaddr)
{
    struct function function;
    uint32_t file_at;

    if (!find(table, vaddr, &function, &(uint64_t){ 0 }))
        return (struct profile_line){ 0 };

    uint64_t offset = vaddr - table->header.text_vaddr - function.text_offset;
    int32_t file = value_at(table, function.file_values_at, offset);
    int32_t line = value_at(table, function.line_values_at, offset);
    uint64_t slot = (uint64_t)function.unit_first_file + file;

    if (file < 0 || line <= 0 ||
        !copy_from(table, table->header.units_at + slot * sizeof(file_at), &file_at,
                   sizeof(file_at)))
        return (struct profile_line){ 0 };

    const char *path = text_at(table, table->header.files_at + file_at);

    return (struct profile_line){ path, path ? line : 0 };
}

/*
 * Some linkers leave the address of Go's code to the loader. It is the start of .text unless C code
 * comes first, and then the program's entry is not the start of one of Go's functions.
 */
static bool infer_text_vaddr(struct go_table *table, Elf *elf)
{
    struct object_function entry;
    GElf_Ehdr file;
    GElf_Shdr text;

    if (!section_find(elf, ".text", &text) || !gelf_getehdr(elf, &file))
        return false;
    table->header.text_vaddr = text.sh_addr;
    return go_table_find_function(table, file.e_entry, &entry) && entry.start == file.e_entry &&
           entry.name && g_str_has_prefix(entry.name, "_rt0_");
}

struct go_table *go_table_open(Elf *elf)
{
    GElf_Shdr section;
    const Elf_Data *data = section_find(elf, ".gopclntab", &section)
                               ?: section_find(elf, ".data.rel.ro.gopclntab", &section);

    if (!data || !data->d_buf)
        return NULL;

    struct go_table table = { .bytes = data->d_buf, .size_bytes = data->d_size };
    const struct header *header = &table.header;

    if (!copy_from(&table, 0, &table.header, sizeof(*header)) ||
        (header->magic != MAGIC_GO_1_18 && header->magic != MAGIC_GO_1_20) ||
        header->pointer_bytes != sizeof(uint64_t) ||
        header->function_count >= table.size_bytes / sizeof(struct index_entry) ||
        (!header->text_vaddr && !infer_text_vaddr(&table, elf)))
        return NULL;
    return g_memdup2(&table, sizeof(table));
}
