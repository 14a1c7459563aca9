/* What loaders pass, built here byte by byte from the three specifications. */
#include "tests/unit/physical.h"
#include "tests/unit/test.h"

#define INFO_PADDR 0x1000
#define USABLE     1
#define RESERVED   2

static struct boot_info info;
static size_t next_paddr;

static void start(void)
{
    memset(ram, 0, sizeof(ram));
    next_paddr = INFO_PADDR + 8;
}

/* Returns the address of the tag's body. */
static size_t add_tag(uint32_t type, size_t body_bytes)
{
    size_t body = poke(poke(next_paddr, 4, type), 4, body_bytes + 8);

    next_paddr = align_up(body + body_bytes, 8);
    return body;
}

static void add_map(size_t count, const uint64_t ranges[][3])
{
    size_t at = poke(add_tag(6, 8 + count * 24), 8, 24);

    for (size_t i = 0; i < count * 3; i++)
        at = poke(at, 8, ranges[i / 3][i % 3]);
}

static void add_some_ram(void)
{
    add_map(1, (const uint64_t[][3]){ { MIB, GIB, USABLE } });
}

static enum err parse(uint32_t magic)
{
    memset(&info, 0, sizeof(info));
    return boot_info_parse(&info, magic, INFO_PADDR, read_ram);
}

static enum err finish(void)
{
    add_tag(0, 0);
    poke(INFO_PADDR, 4, next_paddr - INFO_PADDR);
    return parse(BOOT_MAGIC_MULTIBOOT2);
}

TEST(reserved_ranges_win_in_any_order_and_only_whole_pages_are_usable)
{
    const struct extent expected[] = {
        { 0x1000, 0xa0000 },  { MIB, 8 * MIB }, { 9 * MIB + 0x1000, 16 * MIB },
        { 4 * GIB, 7 * GIB }, { 0, 0 },
    };

    start();
    add_map(4, (const uint64_t[][3]){ { 8 * MIB + 1, MIB, RESERVED },
                                      { 4 * GIB - 1, 3 * GIB + 100, USABLE },
                                      { 0, 12 * MIB, USABLE },
                                      { 10 * MIB, 6 * MIB, USABLE } });
    assert_int_equal(finish(), ERR_OK);

    struct extent range = { 0 };

    for (size_t i = 0; i < ARRAY_LEN(expected); i++) {
        range = extents_next(&info.usable, range.end);
        assert_memory_equal(&range, &expected[i], sizeof(range));
    }
}

TEST(a_reserved_range_that_wraps_takes_all_above_its_start)
{
    start();
    add_map(2, (const uint64_t[][3]){ { MIB, GIB, USABLE }, { 2 * MIB, UINT64_MAX, RESERVED } });
    assert_int_equal(finish(), ERR_OK);
    assert_int_equal(extents_total_bytes(&info.usable), MIB);
}

TEST(the_first_module_the_command_line_and_the_newer_rsdp_are_kept)
{
    start();
    add_some_ram();
    poke_text(add_tag(1, 6), "serve");
    poke(poke(add_tag(3, 9), 4, 0x4000), 4, 0xf0000000);
    poke(poke(add_tag(3, 9), 4, 1), 4, 2);
    poke_text(add_tag(15, 36), "new");
    poke_text(add_tag(14, 20), "old");
    add_tag(99, 5);
    assert_int_equal(finish(), ERR_OK);
    assert_string_equal(info.command_line, "serve");
    assert_int_equal(info.module.start, 0x4000);
    assert_int_equal(info.module.end, 0xf0000000);
    assert_memory_equal(info.rsdp, "new", 3);
}

static struct framebuffer framebuffer_of(uint32_t pitch_bytes, unsigned bits, unsigned type)
{
    start();
    add_some_ram();

    size_t at = poke(poke(add_tag(8, 24), 8, 64 * GIB), 4, pitch_bytes);

    poke(poke(poke(poke(at, 4, 1000), 4, 600), 1, bits), 1, type);
    assert_int_equal(finish(), ERR_OK);
    return info.framebuffer;
}

TEST(a_framebuffer_is_kept_only_if_it_can_be_drawn_on)
{
    struct framebuffer padded = framebuffer_of(3072, 24, 1);

    assert_int_equal(padded.paddr, 64 * GIB);
    assert_int_equal(padded.pitch_bytes, 3072);
    assert_int_equal(padded.pixel_bytes, 3);
    assert_int_equal(framebuffer_of(3999, 32, 1).paddr, 0);
    assert_int_equal(framebuffer_of(1000, 8, 0).paddr, 0);
}

TEST(information_that_is_malformed_or_names_no_ram_is_refused)
{
    start();
    assert_int_equal(finish(), ERR_BOOT_INFO);
    start();
    add_some_ram();
    assert_int_equal(finish(), ERR_OK);
    assert_int_equal(parse(0), ERR_BOOT_INFO);
    poke(INFO_PADDR + 12, 4, 0);
    assert_int_equal(parse(BOOT_MAGIC_MULTIBOOT2), ERR_BOOT_INFO);
    poke(INFO_PADDR + 12, 4, UINT32_MAX);
    assert_int_equal(parse(BOOT_MAGIC_MULTIBOOT2), ERR_BOOT_INFO);
}

TEST(multiboot_1_gives_the_same_facts_without_the_kernels_name)
{
    start();
    poke(INFO_PADDR, 4, BIT(2) | BIT(3) | BIT(6));
    poke(poke(poke(INFO_PADDR + 16, 4, 0x2000), 4, 1), 4, 0x3000);
    poke(poke(INFO_PADDR + 44, 4, 24), 4, 0x4000);
    poke_text(0x2000, "ringside.elf pace=5");
    poke(poke(0x3000, 4, 5 * MIB), 4, 6 * MIB);
    poke(poke(poke(poke(0x4000, 4, 20), 8, 4 * GIB), 8, GIB), 4, USABLE);
    assert_int_equal(parse(BOOT_MAGIC_MULTIBOOT1), ERR_OK);
    assert_string_equal(info.command_line, " pace=5");
    assert_int_equal(info.module.end, 6 * MIB);
    assert_true(extents_contain(&info.usable, 4 * GIB, 5 * GIB));
}

TEST(pvh_gives_them_with_wide_addresses_and_needs_its_memory_map)
{
    start();
    poke(poke(poke(poke(INFO_PADDR, 4, 0x336ec578), 4, 1), 4, 0), 4, 1);
    poke(poke(poke(poke(poke(INFO_PADDR + 16, 8, 0x3000), 8, 0x2000), 8, 0x2800), 8, 0x4000), 4, 2);
    poke_text(0x2000, "pace=5");
    poke_text(0x2800, "RSD PTR ");
    poke(poke(0x3000, 8, 5 * GIB), 8, 100);
    poke(poke(poke(0x4000, 8, 4 * GIB), 8, 2 * GIB), 4, USABLE);
    poke(poke(poke(0x4018, 8, 4 * GIB), 8, MIB), 4, RESERVED);
    assert_int_equal(parse(BOOT_MAGIC_PVH), ERR_OK);
    assert_string_equal(info.command_line, "pace=5");
    assert_memory_equal(info.rsdp, "RSD PTR ", 8);
    assert_int_equal(info.module.start, 5 * GIB);
    assert_int_equal(info.module.end, 5 * GIB + 100);
    assert_int_equal(extents_total_bytes(&info.usable), 2 * GIB - MIB);
    poke(INFO_PADDR + 4, 4, 0);
    assert_int_equal(parse(BOOT_MAGIC_PVH), ERR_BOOT_INFO);

    /* Version 0 gives the rest, and Xen gives the map, in entries of 20 bytes. */
    assert_true(info.lacks_map);
    assert_string_equal(info.command_line, "pace=5");
    poke(poke(poke(0x4014, 8, 5 * GIB), 8, MIB), 4, RESERVED);
    assert_int_equal(boot_info_add_e820(&info, ram + 0x4000, 0), ERR_BOOT_INFO);
    assert_int_equal(boot_info_add_e820(&info, ram + 0x4000, 2), ERR_OK);
    assert_int_equal(extents_total_bytes(&info.usable), 2 * GIB - MIB);
}

TEST(kexec_names_the_kernel_first_and_leaves_the_rsdp_to_be_found)
{
    start();
    add_map(2, (const uint64_t[][3]){ { MIB, GIB, USABLE }, { 2 * GIB, MIB, 3 } });
    poke_text(add_tag(1, 12), "k.elf serve");
    poke_text(add_tag(2, 13), "kexec 2.0.25");
    assert_int_equal(finish(), ERR_OK);
    assert_string_equal(info.command_line, "      serve");
    assert_int_equal(info.acpi_range_count, 1);
    assert_int_equal(info.acpi_ranges[0].start, 2 * GIB);
}

TEST(while_boot_services_run_only_the_firmware_knows_what_is_free)
{
    /* Type, address, pages and attributes. 7 is free, 2 a loader's, 4 the services' own. */
    static const uint64_t ranges[][4] = {
        { 7, 0, 256, 0xf },        { 2, MIB, 256, 0xf },     { 4, 2 * MIB, 256, 0xf },
        { 6, 5 * GIB, 1, 0xf },    { 7, 5 * GIB, 512, 0xf }, { 7, 6 * GIB, 512, 0x1 },
        { 10, 3 * MIB, 256, 0xf },
    };
    const struct efi_memory_map map = { ram + 0x4000, ARRAY_LEN(ranges) * 48, 48 };
    const uint64_t free_bytes = 636 * KIB + 2 * MIB - 4 * KIB;

    start();
    add_some_ram();
    poke(add_tag(12, 8), 8, 9 * GIB);
    add_tag(18, 0);
    poke(add_tag(20, 8), 8, 0x1234);
    assert_int_equal(finish(), ERR_OK);
    assert_true(info.efi.has_boot_services);
    assert_int_equal(info.efi.system_table_paddr, 9 * GIB);
    assert_int_equal(info.efi.image_handle, 0x1234);
    assert_int_equal(extents_total_bytes(&info.usable), 0);

    for (size_t i = 0; i < ARRAY_LEN(ranges); i++) {
        size_t at = poke(poke(0x4000 + i * 48, 8, ranges[i][0]), 8, ranges[i][1]);

        poke(poke(at + 8, 8, ranges[i][2]), 8, ranges[i][3]);
    }
    boot_info_read_efi_map(&info, map, false);
    assert_int_equal(extents_total_bytes(&info.usable), free_bytes);
    boot_info_read_efi_map(&info, map, true);
    assert_int_equal(extents_total_bytes(&info.usable), free_bytes + 2 * MIB);
}
