/* Whatever a loader passes, usable memory is whole pages in order, and the command line parses. */
#include <string.h>

#include "lib/platform/boot_options.h"
#include "tests/fuzz/physical.h"

static void check(uint32_t magic)
{
    static struct boot_info info;
    struct boot_options options;
    uint64_t previous_end = 0;

    memset(&info, 0, sizeof(info));
    boot_info_parse(&info, magic, 0, read_ram);
    if (info.efi.has_boot_services)
        boot_info_read_efi_map(&info, (struct efi_memory_map){ ram, ram_bytes, 48 }, true);
    for (struct extent range; (range = extents_next(&info.usable, previous_end)).end;) {
        if (range.start <= previous_end || range.end <= range.start ||
            (range.start | range.end) % PAGE_BYTES)
            abort();
        previous_end = range.end;
    }
    if (info.module.end < info.module.start || extents_touch(&info.usable, 640 * KIB, MIB))
        abort();
    boot_options_parse(&options, info.command_line);
    boot_options_select(&options, "loop");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    ram = data;
    ram_bytes = size_bytes;
    check(BOOT_MAGIC_MULTIBOOT1);
    check(BOOT_MAGIC_MULTIBOOT2);
    check(BOOT_MAGIC_PVH);
    return 0;
}
