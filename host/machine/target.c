/* Parses --machine, and knows what rules KVM out without booting it. */
#include "host/machine/target.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "host/base/fail.h"

#define EVENT_SOURCES "/sys/bus/event_source/devices"

static const struct catalog_cpu *parse_cpu(const char *name)
{
    g_autoptr(GString) known = g_string_new(NULL);
    const struct catalog_cpu *cpu = catalog_find_cpu(name);

    for (size_t i = 0; !cpu && i < catalog_cpu_count; i++)
        g_string_append_printf(known, " %s", catalog_cpus[i].name);
    if (!cpu)
        fail("there is no emulated CPU '%s'; choose from%s", name, known->str);
    return cpu;
}

static void parse_quirk(GString *quirks, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(*text ? text : "=", "=", 2);
    g_autoptr(GString) known = g_string_new(NULL);
    const struct catalog_quirk *quirk = catalog_find_quirk(parts[0]);
    const char *value = parts[1] ? parts[1] : "1";

    for (size_t i = 0; !quirk && i < catalog_quirk_count; i++)
        g_string_append_printf(known, " %s", catalog_quirks[i].name);
    if (!quirk)
        fail("the emulated PMU has no quirk '%s'; choose from%s", parts[0], known->str);
    if (quirk->words && !catalog_quirk_value(quirk, value, NULL))
        fail("the quirk %s takes one of: %s", quirk->name, quirk->words);
    if (!catalog_quirk_value(quirk, value, NULL))
        fail("the quirk %s takes a number from %lu to %lu%s, not '%s'", quirk->name, quirk->min,
             quirk->max, quirk->takes_all ? " or 'all'" : "", value);
    g_string_append_printf(quirks, ",%s=%s", quirk->name, value);
}

struct target target_parse(const char *text)
{
    if (!text || strcmp(text, "auto") == 0)
        return (struct target){ .kind = TARGET_AUTO };
    if (strcmp(text, "kvm") == 0 || strcmp(text, "tcg") == 0)
        return (struct target){ .kind = *text == 'k' ? TARGET_KVM : TARGET_TCG };
    if (strcmp(text, "emulated") == 0)
        return (struct target){ TARGET_EMULATED, parse_cpu(TARGET_DEFAULT_CPU), "", "", NULL };
    if (strcmp(text, "translated") == 0)
        return (struct target){ .kind = TARGET_TRANSLATED, .cpu = parse_cpu(TARGET_DEFAULT_CPU) };

    const char *colon = strchr(text, ':');

    if (g_str_has_prefix(text, "serial:") && colon[1])
        return (struct target){ .kind = TARGET_SERIAL, .device = colon + 1 };
    if (g_str_has_prefix(text, "translated:") && colon[1])
        return (struct target){
            .kind = TARGET_TRANSLATED,
            .cpu = strcmp(colon + 1, "host") == 0 ? NULL : parse_cpu(colon + 1),
        };
    if (!g_str_has_prefix(text, "emulated:") || !colon[1])
        fail("unknown machine '%s'; choose auto, kvm, translated[:CPU], "
             "emulated[:CPU[,QUIRK...]], tcg or serial:DEVICE",
             text);

    g_auto(GStrv) words = g_strsplit(colon + 1, ",", -1);
    GString *quirks = g_string_new(NULL);

    for (char **word = words + 1; *word; word++)
        parse_quirk(quirks, *word);

    const struct catalog_cpu *cpu = parse_cpu(words[0]);
    const char *features =
        strstr(quirks->str, "," CATALOG_NESTED "=") ? catalog_nested_features(cpu) : "";

    if (!features)
        fail("%s cannot be " CATALOG_NESTED ", because QEMU emulates only AMD's virtualisation; "
             "choose an AMD CPU, such as zen4",
             cpu->name);
    return (struct target){ TARGET_EMULATED, cpu, g_string_free(quirks, FALSE), features, NULL };
}

const char *target_kvm_obstacle(void)
{
    int kvm = open("/dev/kvm", O_RDWR | O_CLOEXEC);

    if (kvm >= 0) {
        close(kvm);
        return NULL;
    }
    return errno == EACCES ? "you may not open /dev/kvm" : "there is no /dev/kvm";
}

bool target_host_has_pmu(void)
{
    /*
     * Linux names the PMU cpu_core on every Alder and Raptor Lake, even one with no E-cores. KVM
     * withholds it only where CPUID says that there are two types of core.
     */
    if (g_file_test(EVENT_SOURCES "/cpu_core", G_FILE_TEST_EXISTS))
        return !target_host_cpu().hybrid;
    return g_file_test(EVENT_SOURCES "/cpu", G_FILE_TEST_EXISTS);
}

struct cpu_info target_host_cpu(void)
{
    struct cpu_info cpu;

    cpuid_decode(&cpu, cpuid_execute);
    return cpu;
}
