/* The kernel's command line. */
#include <string.h>

#include "lib/platform/boot_options.h"
#include "tests/unit/test.h"

static struct boot_options options;

TEST(the_menus_defaults_leave_everything_to_discovery)
{
    assert_int_equal(boot_options_parse(&options, " uart=auto  baud=auto jobs= "), ERR_OK);
    assert_int_equal(options.uart.address, 0);
    assert_int_equal(options.uart.baud, 0);
    assert_int_equal(options.finish, FINISH_EXIT);
    assert_true(boot_options_select(&options, "any"));
}

TEST(a_port_is_named_numbered_or_memory_mapped_and_the_last_word_wins)
{
    assert_int_equal(boot_options_parse(&options, "uart=mmio:0x1000 uart=com4"), ERR_OK);
    assert_int_equal(options.uart.address, 0x2e8);
    assert_false(options.uart.memory_mapped);
    assert_int_equal(boot_options_parse(&options, "uart=mmio:0x40Fe032000 stride=4 clock=48000000"),
                     ERR_OK);
    assert_int_equal(options.uart.address, 0x40fe032000);
    assert_true(options.uart.memory_mapped);
    assert_int_equal(options.uart.stride_bytes, 4);
    assert_int_equal(options.uart.clock_hz, 48000000);
}

TEST(each_wrong_word_is_named)
{
    static const char *const words[] = {
        "uart=com0", "uart=com5", "uart=0x10000",    "uart=",     "uart=mmio:",  "uart=3f8",
        "baud=0",    "baud=-1",   "baud=4294967296", "stride=16", "finish=stop", "serve=1",
    };

    for (size_t i = 0; i < ARRAY_LEN(words); i++) {
        assert_int_equal(boot_options_parse(&options, words[i]), ERR_BOOT_OPTION);
        assert_string_equal(options.refused, words[i]);
    }
}

TEST(words_after_a_wrong_or_overlong_one_still_apply_so_that_it_can_be_reported)
{
    char line[1000] = "jobs=";

    memset(line + strlen(line), 'x', 500);
    memcpy(line + strlen(line), " uart=com2", sizeof(" uart=com2"));
    assert_int_equal(boot_options_parse(&options, line), ERR_BOOT_OPTION);
    assert_int_equal(options.uart.address, 0x2f8);
}

TEST(jobs_are_chosen_by_whole_names_or_by_prefixes_with_a_star)
{
    assert_int_equal(boot_options_parse(&options, "jobs=loop,mem*,tlb"), ERR_OK);
    assert_true(boot_options_select(&options, "loop"));
    assert_true(boot_options_select(&options, "memory"));
    assert_true(boot_options_select(&options, "tlb"));
    assert_false(boot_options_select(&options, "loo"));
    assert_false(boot_options_select(&options, "loops"));
    assert_false(boot_options_select(&options, "me"));
}

TEST(words_that_hypervisors_add_for_linux_are_passed_over)
{
    struct boot_options given;

    assert_int_equal(
        boot_options_parse(&given, "finish=verdict pci=off virtio_mmio.device=4K@0xd0000000:5"),
        ERR_OK);
    assert_int_equal(given.finish, FINISH_VERDICT);
    assert_int_equal(boot_options_parse(&given, "pci=on"), ERR_BOOT_OPTION);
}

TEST(the_log_goes_to_a_file_named_from_the_root_unless_it_is_off_or_the_machine_serves)
{
    assert_int_equal(boot_options_parse(&options, "log=/EFI/a.log log-volume=0xfedc1234"), ERR_OK);
    assert_string_equal(options.log_path, "/EFI/a.log");
    assert_int_equal(options.log_volume, 0xfedc1234);
    assert_int_equal(boot_options_parse(&options, "log=/a.log log=off"), ERR_OK);
    assert_string_equal(options.log_path, "");
    assert_int_equal(boot_options_parse(&options, "serve log=/a.log"), ERR_OK);
    assert_string_equal(options.log_path, "");
    assert_int_equal(boot_options_parse(&options, "log=a.log"), ERR_BOOT_OPTION);
    assert_int_equal(boot_options_parse(&options, "log=/EFI/"), ERR_BOOT_OPTION);
    assert_int_equal(boot_options_parse(&options, "log="), ERR_BOOT_OPTION);
}
