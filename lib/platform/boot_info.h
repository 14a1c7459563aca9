/* What the boot loader says: Multiboot 2 from GRUB or kexec, Multiboot 1 from QEMU, or PVH. */
#pragma once

#include "lib/err.h"
#include "lib/extents.h"

#define BOOT_MAGIC_MULTIBOOT1   0x2badb002
#define BOOT_MAGIC_MULTIBOOT2   0x36d76289
#define BOOT_MAGIC_PVH          0x336ec578
#define BOOT_COMMAND_LINE_BYTES 1024
#define BOOT_RSDP_BYTES         36
#define BOOT_ACPI_RANGES_MAX    16
#define BOOT_E820_ENTRY_BYTES   20

/* Physical memory as parsers see it: a readable address for the range, or NULL. */
typedef const void *physical_reader(uint64_t paddr, uint64_t size_bytes);

struct framebuffer {
    uint64_t paddr; /* 0: there is none */
    uint32_t pitch_bytes, width, height;
    uint32_t pixel_bytes;
    bool text; /* VGA text: the sizes are in characters */
};

struct boot_info {
    struct extents usable; /* whole pages; the kernel and the module are still among them */
    struct extent module;  /* the first; empty if there is none */
    struct framebuffer framebuffer;
    uint8_t rsdp[BOOT_RSDP_BYTES]; /* zeros if the loader gave none */
    char command_line[BOOT_COMMAND_LINE_BYTES];
    size_t acpi_range_count;
    struct extent acpi_ranges[BOOT_ACPI_RANGES_MAX]; /* that the memory map keeps for ACPI */
    bool lacks_map; /* version 0 of PVH's information has none, and Xen must be asked */
    struct {
        bool has_boot_services; /* then `usable` is left empty, and the firmware must be asked */
        uint64_t system_table_paddr, image_handle;
    } efi;
};

/* `info` starts as zeros. It keeps no pointer into the loader's memory. */
enum err boot_info_parse(struct boot_info *info, uint32_t magic, uint64_t paddr,
                         physical_reader *read);

/* Supplies the memory map that `info` lacks. */
enum err boot_info_add_e820(struct boot_info *info, const void *entries, size_t count);

struct efi_memory_map {
    const uint8_t *entries;
    uint64_t size_bytes, entry_bytes;
};

/* Adds what is free to `usable`. Once boot services have ended, so is what they and loaders held.
 */
void boot_info_read_efi_map(struct boot_info *info, struct efi_memory_map map, bool services_ended);
