/* Reads the plugin's arguments. */
#include "emu/config.h"

#include <stdio.h>
#include <string.h>

#include "emu/catalog.h"

#define NAME_BYTES 32

const char *config_apply(struct config *config, const char *argument)
{
    const char *value = strchr(argument, '=');
    char name[NAME_BYTES];

    if (!value)
        return "expected NAME=VALUE";
    snprintf(name, sizeof name, "%.*s", (int)(value - argument), argument);
    value++;

    if (strcmp(name, "cpu") == 0) {
        config->part = part_find(value);
        return config->part ? NULL : "no such CPU";
    }
    if (strcmp(name, "replay") == 0) {
        config->replays = strcmp(value, "on") == 0;
        return config->replays ? NULL : "its only value is on";
    }
    if (strcmp(name, "threads") == 0) {
        config->smt = strcmp(value, "2") == 0;
        return config->smt || strcmp(value, "1") == 0 ? NULL : "a core has 1 or 2 threads";
    }

    const struct catalog_quirk *quirk = catalog_find_quirk(name);

    if (!quirk)
        return "no such quirk";
    if (!catalog_quirk_value(quirk, value, &config->quirk_values[quirk - catalog_quirks]))
        return "the quirk does not take this value";
    config->quirks_on |= BIT(quirk - catalog_quirks);
    return NULL;
}

struct core_type config_core_type(const struct config *config, unsigned vcpu)
{
    bool efficient = part_is_hybrid(config->part) && vcpu >= (config->vcpu_count + 1) / 2;
    struct core_type type = config->part->cores[efficient];

    /* Two threads share the core's counters between them. */
    if (type.design == IVY_BRIDGE && config->smt)
        type.general_count /= 2;
    return type;
}

uint64_t config_counters(const struct config *config, enum quirk quirk)
{
    uint64_t value = config->quirk_values[quirk];

    if (!config_has(config, quirk))
        return 0;
    return value == CATALOG_ALL ? UINT64_MAX : BIT(value);
}
