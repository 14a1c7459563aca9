/*
 * Multiboot Specification 0.6.96, section 3.3; Multiboot2 Specification 2.0, section 3.6; and for
 * PVH, Xen's public/arch-x86/hvm/start_info.h.
 */
#include "lib/platform/boot_info.h"

#include "lib/bytes.h"

#define MEMORY_AVAILABLE 1
#define MEMORY_ACPI      3
#define MEMORY_ACPI_NVS  4
#define LEGACY_START     (640 * KIB)
#define LEGACY_END       MIB
#define PADDR_LIMIT      BIT(52)

#define V1_HAS_COMMAND_LINE BIT(2)
#define V1_HAS_MODULES      BIT(3)
#define V1_HAS_MEMORY_MAP   BIT(6)

struct v1_info {
    uint32_t flags, memory_sizes[2], boot_device, command_line_paddr;
    uint32_t module_count, modules_paddr, symbols[4], map_bytes, map_paddr;
};

struct pvh_info {
    uint32_t magic, version, flags, module_count;
    uint64_t modules_paddr, command_line_paddr, rsdp_paddr;
    uint64_t map_paddr; /* this and the next are there from version 1 */
    uint32_t map_count;
};

#define PVH_MAP_ENTRY_BYTES 24

enum {
    TAG_END = 0,
    TAG_COMMAND_LINE = 1,
    TAG_LOADER_NAME = 2,
    TAG_MODULE = 3,
    TAG_MEMORY_MAP = 6,
    TAG_FRAMEBUFFER = 8,
    TAG_EFI_SYSTEM_TABLE = 12,
    TAG_OLD_RSDP = 14,
    TAG_NEW_RSDP = 15,
    TAG_EFI_BOOT_SERVICES = 18,
    TAG_EFI_IMAGE_HANDLE = 20,
};

#define V2_HEADER_BYTES  8 /* of the whole, of each tag, and of the memory map */
#define KEXEC_NAME       "kexec"
#define FRAMEBUFFER_RGB  1
#define FRAMEBUFFER_TEXT 2

struct __attribute__((packed)) v2_framebuffer {
    uint64_t paddr;
    uint32_t pitch_bytes, width, height;
    uint8_t pixel_bits, type;
};

struct __attribute__((packed)) map_entry {
    uint64_t paddr, size_bytes;
    uint32_t type;
};

/* UEFI 2.10, 7.2. The four types from the first to the second are loaders' and boot services'. */
#define EFI_LOADER_CODE        1
#define EFI_BOOT_SERVICES_DATA 4
#define EFI_CONVENTIONAL       7
#define EFI_WRITE_BACK         BIT(3)

struct __attribute__((packed)) efi_map_entry {
    uint32_t type, padding;
    uint64_t paddr, vaddr, page_count, attributes;
};

/* Firmware's ranges may overlap and come in any order, so what is reserved is taken out last. */
static void read_map(struct boot_info *info, const uint8_t *map, size_t size_bytes,
                     size_t entry_bytes, size_t skip_bytes)
{
    struct extents *usable = &info->usable;

    for (int reserving = 0; reserving <= 1; reserving++) {
        for (size_t at = 0; range_fits(at, entry_bytes, size_bytes); at += entry_bytes) {
            const struct map_entry *entry = (const void *)(map + at + skip_bytes);
            uint64_t start = MIN(entry->paddr, PADDR_LIMIT);
            uint64_t end = start + MIN(entry->size_bytes, PADDR_LIMIT - start);

            if (!reserving && entry->type == MEMORY_AVAILABLE)
                extents_add(usable, align_up(start, PAGE_BYTES), align_down(end, PAGE_BYTES));
            if (reserving && entry->type != MEMORY_AVAILABLE && start < end)
                extents_remove(usable, align_down(start, PAGE_BYTES), align_up(end, PAGE_BYTES));
            if (reserving && (entry->type == MEMORY_ACPI || entry->type == MEMORY_ACPI_NVS) &&
                info->acpi_range_count < BOOT_ACPI_RANGES_MAX)
                info->acpi_ranges[info->acpi_range_count++] = (struct extent){ start, end };
        }
    }
    extents_remove(usable, 0, PAGE_BYTES);
    extents_remove(usable, LEGACY_START, LEGACY_END);
}

static void read_module(struct boot_info *info, const uint8_t *bounds)
{
    uint64_t start = bytes_number(bounds, 4), end = bytes_number(bounds + 4, 4);

    if (!info->module.end && start <= end)
        info->module = (struct extent){ start, end };
}

static void read_framebuffer(struct boot_info *info, const struct v2_framebuffer *given)
{
    bool text = given->type == FRAMEBUFFER_TEXT;
    uint32_t pixel_bytes = (given->pixel_bits + 7) / 8;

    if ((text || given->type == FRAMEBUFFER_RGB) && pixel_bytes >= 2 && pixel_bytes <= 4 &&
        (uint64_t)given->width * pixel_bytes <= given->pitch_bytes)
        info->framebuffer = (struct framebuffer){
            given->paddr, given->pitch_bytes, given->width, given->height, pixel_bytes, text,
        };
}

static void read_tag(struct boot_info *info, uint32_t type, const uint8_t *body, size_t size_bytes)
{
    if (type == TAG_COMMAND_LINE)
        bytes_copy(info->command_line, body, MIN(size_bytes, sizeof(info->command_line) - 1));
    if (type == TAG_MODULE && size_bytes >= 2 * sizeof(uint32_t))
        read_module(info, body);
    if (type == TAG_MEMORY_MAP && size_bytes >= V2_HEADER_BYTES &&
        bytes_number(body, 4) >= sizeof(struct map_entry))
        read_map(info, body + V2_HEADER_BYTES, size_bytes - V2_HEADER_BYTES, bytes_number(body, 4),
                 0);
    if (type == TAG_FRAMEBUFFER && size_bytes >= sizeof(struct v2_framebuffer))
        read_framebuffer(info, (const void *)body);
    if (type == TAG_NEW_RSDP || (type == TAG_OLD_RSDP && !info->rsdp[0]))
        bytes_copy(info->rsdp, body, MIN(size_bytes, sizeof(info->rsdp)));
    if (type == TAG_EFI_SYSTEM_TABLE && size_bytes >= sizeof(uint64_t))
        info->efi.system_table_paddr = bytes_number(body, 8);
    if (type == TAG_EFI_IMAGE_HANDLE && size_bytes >= sizeof(uint64_t))
        info->efi.image_handle = bytes_number(body, 8);
    if (type == TAG_EFI_BOOT_SERVICES)
        info->efi.has_boot_services = true;
}

/* kexec starts the command line with the kernel's file name, which is no option. */
static void blank_first_word(char *command_line)
{
    for (char *c = command_line; *c && *c != ' '; c++)
        *c = ' ';
}

static bool parse_v2(struct boot_info *info, uint64_t paddr, physical_reader *read)
{
    const uint8_t *bytes = read(paddr, V2_HEADER_BYTES);
    uint64_t total_bytes = bytes ? bytes_number(bytes, 4) : 0;
    bool is_kexec = false;

    bytes = read(paddr, total_bytes);
    for (uint64_t at = V2_HEADER_BYTES; bytes && range_fits(at, V2_HEADER_BYTES, total_bytes);) {
        uint32_t type = bytes_number(bytes + at, 4), size_bytes = bytes_number(bytes + at + 4, 4);

        if (size_bytes < V2_HEADER_BYTES || !range_fits(at, size_bytes, total_bytes))
            return false;
        if (type == TAG_END && is_kexec)
            blank_first_word(info->command_line);
        if (type == TAG_END)
            return true;
        if (type == TAG_LOADER_NAME && size_bytes >= V2_HEADER_BYTES + sizeof(KEXEC_NAME))
            is_kexec = string_after((const char *)bytes + at + V2_HEADER_BYTES, KEXEC_NAME);
        read_tag(info, type, bytes + at + V2_HEADER_BYTES, size_bytes - V2_HEADER_BYTES);
        at += align_up(size_bytes, V2_HEADER_BYTES);
    }
    return false;
}

/* Multiboot 1 starts the command line with the kernel's name. */
static void read_command_line(struct boot_info *info, uint64_t paddr, bool has_name,
                              physical_reader *read)
{
    size_t length = 0;

    for (const char *c; length + 1 < sizeof(info->command_line) && (c = read(paddr++, 1)) && *c;)
        if (length || *c == ' ' || !has_name)
            info->command_line[length++] = *c;
}

static bool parse_v1(struct boot_info *info, uint64_t paddr, physical_reader *read)
{
    const void *bytes = read(paddr, sizeof(struct v1_info));
    struct v1_info given;

    if (!bytes)
        return false;
    bytes_copy(&given, bytes, sizeof(given));
    if (given.flags & V1_HAS_COMMAND_LINE)
        read_command_line(info, given.command_line_paddr, true, read);
    bytes = read(given.modules_paddr, 2 * sizeof(uint32_t));
    if (given.flags & V1_HAS_MODULES && given.module_count && bytes)
        read_module(info, bytes);
    bytes = read(given.map_paddr, given.map_bytes);
    if (!(given.flags & V1_HAS_MEMORY_MAP) || !bytes || given.map_bytes < sizeof(uint32_t) ||
        bytes_number(bytes, 4) < sizeof(struct map_entry))
        return false;

    /* Each entry follows its own size. */
    read_map(info, bytes, given.map_bytes, sizeof(uint32_t) + bytes_number(bytes, 4),
             sizeof(uint32_t));
    return true;
}

/* An address of 0 means that the thing is absent. */
static bool parse_pvh(struct boot_info *info, uint64_t paddr, physical_reader *read)
{
    const uint8_t *bytes = read(paddr, sizeof(struct pvh_info));
    struct pvh_info given;

    if (!bytes)
        return false;
    bytes_copy(&given, bytes, sizeof(given));
    if (given.magic != BOOT_MAGIC_PVH)
        return false;
    if (given.command_line_paddr)
        read_command_line(info, given.command_line_paddr, false, read);
    if (given.rsdp_paddr && (bytes = read(given.rsdp_paddr, sizeof(info->rsdp))))
        bytes_copy(info->rsdp, bytes, sizeof(info->rsdp));
    if (given.module_count && (bytes = read(given.modules_paddr, 2 * sizeof(uint64_t)))) {
        uint64_t start = bytes_number(bytes, 8), size_bytes = bytes_number(bytes + 8, 8);

        if (range_fits(start, size_bytes, PADDR_LIMIT))
            info->module = (struct extent){ start, start + size_bytes };
    }

    uint64_t map_bytes = (uint64_t)given.map_count * PVH_MAP_ENTRY_BYTES;

    info->lacks_map = !given.version || !given.map_count;
    if (!info->lacks_map && (bytes = read(given.map_paddr, map_bytes)))
        read_map(info, bytes, map_bytes, PVH_MAP_ENTRY_BYTES, 0);
    return true;
}

enum err boot_info_parse(struct boot_info *info, uint32_t magic, uint64_t paddr,
                         physical_reader *read)
{
    bool parsed = magic == BOOT_MAGIC_MULTIBOOT2 ? parse_v2(info, paddr, read)
                  : magic == BOOT_MAGIC_MULTIBOOT1
                      ? parse_v1(info, paddr, read)
                      : magic == BOOT_MAGIC_PVH && parse_pvh(info, paddr, read);

    info->efi.has_boot_services &= parsed && info->efi.system_table_paddr;
    if (info->efi.has_boot_services) {
        extents_clear(&info->usable); /* a loader's map counts the firmware's memory as free */
        return ERR_OK;
    }
    return parsed && extents_total_bytes(&info->usable) ? ERR_OK : ERR_BOOT_INFO;
}

enum err boot_info_add_e820(struct boot_info *info, const void *entries, size_t count)
{
    read_map(info, entries, count * BOOT_E820_ENTRY_BYTES, BOOT_E820_ENTRY_BYTES, 0);
    return extents_total_bytes(&info->usable) ? ERR_OK : ERR_BOOT_INFO;
}

void boot_info_read_efi_map(struct boot_info *info, struct efi_memory_map map, bool services_ended)
{
    if (map.entry_bytes < sizeof(struct efi_map_entry))
        return;
    for (int reserving = 0; reserving <= 1; reserving++) {
        for (size_t at = 0; range_fits(at, map.entry_bytes, map.size_bytes);
             at += map.entry_bytes) {
            const struct efi_map_entry *entry = (const void *)(map.entries + at);
            uint64_t start = align_down(MIN(entry->paddr, PADDR_LIMIT), PAGE_BYTES);
            uint64_t end =
                start + MIN(entry->page_count, (PADDR_LIMIT - start) / PAGE_BYTES) * PAGE_BYTES;
            bool is_released = services_ended && entry->type >= EFI_LOADER_CODE &&
                               entry->type <= EFI_BOOT_SERVICES_DATA;
            bool is_free = (entry->type == EFI_CONVENTIONAL || is_released) &&
                           entry->attributes & EFI_WRITE_BACK;

            if (!reserving && is_free)
                extents_add(&info->usable, start, end);
            if (reserving && !is_free)
                extents_remove(&info->usable, start, end);
        }
    }
    extents_remove(&info->usable, 0, PAGE_BYTES);
    extents_remove(&info->usable, LEGACY_START, LEGACY_END);
}
