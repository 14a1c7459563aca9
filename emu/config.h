/* The machine that the plugin's arguments describe. */
#pragma once

#include "emu/part.h"
#include "emu/quirk.h"

struct config {
    const struct part *part;
    bool replays;        /* there is no PMU, and no `part`: see plugin_replay.h */
    bool smt;            /* vCPUs 2k and 2k+1 are threads of one core */
    unsigned vcpu_count; /* set by the caller */
    uint64_t quirks_on;
    uint64_t quirk_values[QUIRK_COUNT]; /* 0 for a quirk that is off */
};

/* Applies one NAME=VALUE. Returns NULL, or what is wrong with it. */
const char *config_apply(struct config *config, const char *argument);

struct core_type config_core_type(const struct config *config, unsigned vcpu);

/* The counters that a quirk names, as a bitmap. */
uint64_t config_counters(const struct config *config, enum quirk quirk);

static inline bool config_has(const struct config *config, enum quirk quirk)
{
    return config->quirks_on & BIT(quirk);
}
