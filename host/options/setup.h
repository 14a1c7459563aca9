/*
 * Three separate choices: where a job runs, the engine that counts it, and the CPU that a
 * translated program is shown. --machine, --step, --translate and --translated-cpu each spell one
 * or two.
 */
#pragma once

#include <stdbool.h>

#include "abi/engine.h"
#include "emu/catalog.h"

#define SETUP_DEFAULT_CPU "skylake"
#define SETUP_HOST_CPU    "host"

enum target_kind {
    TARGET_AUTO,
    TARGET_KVM,
    TARGET_EMULATED,
    TARGET_TCG,
    TARGET_SERIAL,
};

struct target {
    enum target_kind kind;
    const struct catalog_cpu *cpu; /* of the emulated PMU; otherwise NULL */
    const char *quirks;            /* ",NAME=VALUE..." for the plugin */
    const char *features;          /* what they add to QEMU's -cpu */
    const char *device;            /* of a serial target */
    bool replays;                  /* plain QEMU has the plugin run the translator's model */
};

struct setup {
    struct target where;
    enum engine
        engine; /* native, stepped or translated. Native gives way if there are no counters */
    const char *virtual_cpu; /* an emulated CPU's name, or SETUP_HOST_CPU; NULL if none was named */
};

/* Any text may be NULL. Fails on what is unknown, and on two engines. */
struct setup setup_parse(const char *machine, bool step, bool translate,
                         const char *translated_cpu);

/* The emulated PMU, as SETUP_DEFAULT_CPU. */
struct target setup_emulated_target(void);
