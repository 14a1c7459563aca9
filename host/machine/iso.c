/* Builds the image with grub-mkrescue, trimmed to the modules that the menu uses. */
#include "host/machine/iso.h"

#include <glib/gstdio.h>
#include <string.h>

#include "host/base/assets.h"
#include "host/base/fail.h"
#include "host/base/file.h"
#include "host/machine/volume.h"
#include "lib/platform/boot_options.h"

#define MENU_SECONDS 3
#define GRUB_MODULES                                                                               \
    "--install-modules=normal multiboot2 serial terminal echo read test all_video part_gpt "       \
    "part_msdos part_apple gzio"

static void require_tools(void)
{
    static const char *const needs[][2] = {
        { "grub-mkrescue", "grub-common" },
        { "xorriso", "xorriso" },
        { "mformat", "mtools" },
        { "/usr/lib/grub/i386-pc", "grub-pc-bin" },
        { "/usr/lib/grub/x86_64-efi", "grub-efi-amd64-bin" },
    };

    for (size_t i = 0; i < ARRAY_LEN(needs); i++) {
        const char *name = needs[i][0];
        g_autofree char *program = g_find_program_in_path(name);

        if (*name == '/' ? !g_file_test(name, G_FILE_TEST_IS_DIR) : !program)
            fail("making an image needs %s; install it (Debian: %s)", name, needs[i][1]);
    }
}

static bool is_boot_option(const char *word, struct boot_options *parsed)
{
    return g_regex_match_simple("^[\\w=:,.*+/-]+\\z", word, G_REGEX_RAW, 0) &&
           boot_options_parse(parsed, word) == ERR_OK;
}

char *iso_check_boot_options(const GPtrArray *words)
{
    GString *line = g_string_new(NULL);
    struct boot_options parsed;

    for (size_t i = 0; i < words->len; i++) {
        if (!is_boot_option(words->pdata[i], &parsed))
            fail("'%s' is not a boot option; docs/hardware.md lists them", (char *)words->pdata[i]);
        g_string_append_printf(line, "%s ", (char *)words->pdata[i]);
    }
    return g_string_free(line, FALSE);
}

/* GRUB's own serial console follows the kernel's, among the ports that a BIOS knows. */
static size_t grub_unit(const struct uart_location *uart)
{
    size_t unit = ARRAY_LEN(uart_com_ports) - 1;

    while (unit && uart_com_ports[unit] != uart->address)
        unit--;
    return unit;
}

/* `volume` is the serial number of the log's volume, or 0 if there is none. */
static GBytes *make_menu(const struct options *options, const char *flags, bool has_menu,
                         uint32_t volume)
{
    g_autofree char *log =
        volume ? g_strdup_printf("log=/" VOLUME_LOG_NAME " log-volume=0x%x", volume) : g_strdup("");
    const char *port = options->uart ? options->uart : "auto";
    g_autofree char *option = g_strconcat("uart=", port, NULL);
    g_autofree char *baud =
        options->baud ? g_strdup_printf("%lu", options->baud) : g_strdup("auto");
    g_autoptr(GBytes) body = assets_load("grub.cfg");
    struct boot_options parsed;

    if (!is_boot_option(option, &parsed))
        fail("--uart takes auto, com1 to com4, a port such as 0x2f8, or mmio:ADDRESS, not '%s'",
             port);

    char *menu =
        g_strdup_printf("set ringside_port=%s\nset ringside_baud=%s\n"
                        "set ringside_finish=%s\nset ringside_log='%s'\nset ringside_options='%s'\n"
                        "set ringside_console='--unit=%zu --speed=%lu'\nset timeout=%d\n\n%s",
                        port, baud, options->finish ? options->finish : "exit", log, flags,
                        grub_unit(&parsed.uart), options->baud ? options->baud : UART_DEFAULT_BAUD,
                        has_menu ? MENU_SECONDS : 0, (const char *)g_bytes_get_data(body, NULL));

    return g_bytes_new_take(menu, strlen(menu));
}

GBytes *iso_make(GBytes *plan, const struct options *options, const char *flags, bool has_menu)
{
    g_autoptr(GBytes) kernel = assets_load("ringside.elf");
    /* An image with no menu is for a VM of our own, which takes it as a CD. */
    uint32_t volume = has_menu ? g_random_int() | 1 : 0;
    g_autoptr(GBytes) menu = make_menu(options, flags, has_menu, volume);
    const char *names[] = { "ringside.elf", "ringside.plan", "grub.cfg", "image.iso", "log.fat" };
    GBytes *contents[] = { kernel, plan, menu }, *image = NULL;
    g_autoptr(GError) error = NULL;
    g_autofree char *complaint = NULL;
    char *paths[ARRAY_LEN(names)];
    int status = 0;

    require_tools();

    g_autofree char *folder = g_dir_make_tmp("ringside-XXXXXX", &error);

    if (!folder)
        fail("%s", error->message);
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        paths[i] = g_build_filename(folder, names[i], NULL);
        if (i < ARRAY_LEN(contents) && !error)
            g_file_set_contents_full(paths[i], g_bytes_get_data(contents[i], NULL),
                                     (gssize)g_bytes_get_size(contents[i]), 0, 0644, &error);
    }

    if (volume && !error)
        volume_make(paths[ARRAY_LEN(names) - 1], volume, &error);

    char *argv[] = {
        "grub-mkrescue",
        "--fonts=",
        "--locales=",
        "--themes=",
        (GRUB_MODULES),
        "-o",
        "image.iso",
        "-quiet",
        "-volid",
        "RINGSIDE_BOOT",
        "-graft-points",
        "boot/ringside.elf=ringside.elf",
        "boot/ringside.plan=ringside.plan",
        "boot/grub/grub.cfg=grub.cfg",
        volume ? "-append_partition" : NULL, /* without a volume, the arguments end here */
        "3",
        "0x0e",
        "log.fat",
        "-appended_part_as_gpt",
        "--",
        "-hfsplus", /* its Apple partition map would not list the volume */
        "off",
        NULL,
    };

    if (!error &&
        g_spawn_sync(folder, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL, NULL,
                     NULL, NULL, &complaint, &status, &error) &&
        !status)
        image = file_load(paths[ARRAY_LEN(contents)], &error);
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        g_remove(paths[i]);
        g_free(paths[i]);
    }
    g_rmdir(folder);
    if (!image)
        fail("cannot make the image: %s",
             error ? error->message : g_strdelimit(g_strstrip(complaint), "\n", ' '));
    return image;
}
