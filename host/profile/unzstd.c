/* Each plain section is appended to the copy, and its header is pointed there. */
#include "host/profile/unzstd.h"

#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "host/base/file.h"
#include "host/base/section.h"
#include "lib/base.h"

#define COMPRESSION_ZSTD  2 /* ELFCOMPRESS_ZSTD, which older C libraries lack */
#define SECTION_ALIGNMENT 8

/* The most that zlib could shrink a section. It bounds the memory that a damaged one takes. */
#define SHRINKS_MAX 1032

/* Returns the section's plain bytes, or NULL unless it is zstd's and sound. */
static GBytes *decompress(Elf_Scn *section)
{
    GElf_Chdr compression;

    if (!gelf_getchdr(section, &compression) || compression.ch_type != COMPRESSION_ZSTD)
        return NULL;

    const Elf_Data *packed = elf_rawdata(section, NULL);

    if (!packed || compression.ch_size / SHRINKS_MAX > packed->d_size)
        return NULL;

    g_autofree void *plain = g_try_malloc(compression.ch_size);

    if (!plain ||
        ZSTD_decompress(plain, compression.ch_size, (char *)packed->d_buf + sizeof(Elf64_Chdr),
                        packed->d_size - sizeof(Elf64_Chdr)) != compression.ch_size)
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&plain), compression.ch_size);
}

static void replace_section(GString *copy, size_t header_offset, GBytes *plain)
{
    Elf64_Shdr header;

    memcpy(&header, copy->str + header_offset, sizeof(header));
    while (copy->len % SECTION_ALIGNMENT)
        g_string_append_c(copy, '\0');
    header.sh_flags &= ~SHF_COMPRESSED;
    header.sh_offset = copy->len;
    header.sh_size = g_bytes_get_size(plain);
    memcpy(copy->str + header_offset, &header, sizeof(header));
    g_string_append_len(copy, g_bytes_get_data(plain, NULL), (gssize)header.sh_size);
}

/* NULL if no section needs it. */
static GBytes *make_plain_copy(int descriptor)
{
    elf_version(EV_CURRENT);

    g_autoptr(Elf) elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    const Elf64_Ehdr *file = elf64_getehdr(elf);
    size_t size_bytes = 0;
    const char *bytes = file ? elf_rawfile(elf, &size_bytes) : NULL;
    GString *copy = NULL;

    for (Elf_Scn *section = NULL; bytes && (section = elf_nextscn(elf, section));) {
        size_t header_offset = file->e_shoff + elf_ndxscn(section) * sizeof(Elf64_Shdr);
        g_autoptr(GBytes) plain = decompress(section);

        if (!plain || !range_fits(header_offset, sizeof(Elf64_Shdr), size_bytes))
            continue;
        copy = copy ?: g_string_new_len(bytes, (gssize)size_bytes);
        replace_section(copy, header_offset, plain);
    }
    return copy ? g_string_free_to_bytes(copy) : NULL;
}

int unzstd_file(int descriptor)
{
    g_autoptr(GBytes) copy = descriptor >= 0 ? make_plain_copy(descriptor) : NULL;

    if (!copy)
        return descriptor;
    close(descriptor);
    return file_in_memory(copy, 0);
}
