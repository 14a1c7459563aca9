/* Parses the options that choose the machine and the engine. */
#include "host/options/setup.h"

#include <string.h>

#include "host/base/fail.h"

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

/* `text` is CPU[,QUIRK...]. */
static struct target parse_emulated(const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    g_autoptr(GString) quirks = g_string_new(NULL);

    for (char **word = words + 1; *word; word++)
        parse_quirk(quirks, *word);

    const struct catalog_cpu *cpu = parse_cpu(words[0]);
    const char *features =
        strstr(quirks->str, "," CATALOG_NESTED "=") ? catalog_nested_features(cpu) : "";

    if (!features)
        fail("%s cannot be " CATALOG_NESTED ", because QEMU emulates only AMD's virtualisation; "
             "choose an AMD CPU, such as zen4",
             cpu->name);
    return (struct target){ .kind = TARGET_EMULATED,
                            .cpu = cpu,
                            .quirks = g_intern_string(quirks->str),
                            .features = features };
}

struct target setup_emulated_target(void)
{
    return parse_emulated(SETUP_DEFAULT_CPU);
}

static const char *parse_virtual_cpu(const char *name)
{
    return g_str_equal(name, SETUP_HOST_CPU) ? SETUP_HOST_CPU : parse_cpu(name)->name;
}

/* What follows "WORD:" in the text, or NULL if that is not how it starts or nothing follows. */
static const char *after_word(const char *text, const char *word)
{
    const char *colon = g_str_has_prefix(text, word) ? text + strlen(word) : "";

    return colon[0] == ':' && colon[1] ? colon + 1 : NULL;
}

static struct setup parse_machine(const char *text)
{
    struct setup setup = { 0 };

    if (g_str_equal(text, "kvm")) {
        setup.where.kind = TARGET_KVM;
    } else if (g_str_equal(text, "tcg")) {
        setup.where.kind = TARGET_TCG;
        setup.engine = ENGINE_STEPPED; /* plain QEMU has no counters */
    } else if (g_str_equal(text, "emulated")) {
        setup.where = setup_emulated_target();
    } else if (after_word(text, "emulated")) {
        setup.where = parse_emulated(after_word(text, "emulated"));
    } else if (after_word(text, "serial")) {
        setup.where =
            (struct target){ .kind = TARGET_SERIAL, .device = after_word(text, "serial") };
    } else if (g_str_equal(text, "translated")) {
        setup.engine = ENGINE_TRANSLATED;
    } else if (after_word(text, "translated")) {
        setup.engine = ENGINE_TRANSLATED;
        setup.virtual_cpu = parse_virtual_cpu(after_word(text, "translated"));
    } else if (!g_str_equal(text, "auto")) {
        fail("unknown machine '%s'; choose auto, kvm, translated[:CPU], "
             "emulated[:CPU[,QUIRK...]], tcg or serial:DEVICE",
             text);
    }
    return setup;
}

struct setup setup_parse(const char *machine, bool step, bool translate, const char *translated_cpu)
{
    struct setup setup = parse_machine(machine ? machine : "auto");

    if (translated_cpu)
        setup.virtual_cpu = parse_virtual_cpu(translated_cpu);
    if (translate || translated_cpu)
        setup.engine = ENGINE_TRANSLATED;
    if (step && setup.engine == ENGINE_TRANSLATED)
        fail("--step and translation are two ways to count; choose one");
    if (step)
        setup.engine = ENGINE_STEPPED;
    return setup;
}
