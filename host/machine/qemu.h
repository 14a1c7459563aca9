/* Starts QEMU, captures its log, and never leaves it running. */
#pragma once

#include "host/machine/capture.h"
#include "host/machine/link.h"
#include "host/machine/pin.h"
#include "host/options/setup.h"

/* The plugin's one line of failure starts so. */
#define QEMU_PLUGIN_PREFIX "ringside-pmu: "

struct qemu_boot {
    struct target target;
    const char *firmware;     /* "direct", "bios" or "uefi" */
    GBytes *image;            /* the plan for "direct", otherwise the ISO */
    const char *command_line; /* the kernel's, for "direct" */
    uint64_t memory_bytes;
    unsigned cpu_count;
    bool smt;
    struct pinning pinning;
    const GPtrArray *extra_arguments; /* may be NULL */
    uint64_t silence_ms;
    struct link_server server; /* for "direct"; may be zero */
};

/* QEMU's path, or NULL if it is not installed. */
char *qemu_find(void);

/* QEMU's path and the arguments that choose the target's CPU. Fails if QEMU is not installed. */
GPtrArray *qemu_arguments(const struct target *target, bool smt);

/* If QEMU fails or the machine dies, the capture's `trouble` says so. */
void qemu_run(const struct qemu_boot *boot, struct capture *capture);
