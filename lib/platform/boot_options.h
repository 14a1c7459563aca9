/* The kernel's command line (docs/hardware.md). */
#pragma once

#include "lib/err.h"
#include "lib/platform/uart.h"

#define BOOT_OPTION_BYTES 256

enum finish {
    FINISH_EXIT,
    FINISH_HALT,
    FINISH_REBOOT,
    FINISH_VERDICT,        /* as FINISH_EXIT, with a status that tells of the counters */
    FINISH_EXIT_OR_REBOOT, /* which ends any VM; no boot option asks for it */
};

struct boot_options {
    struct uart_location uart; /* zero fields are left to discovery */
    uint64_t link_paddr;       /* 0: there is no link */
    enum finish finish;
    uint32_t pace_ms;                 /* a pause after each record */
    bool serve;                       /* wait for plans on the serial port */
    bool need_pmu;                    /* run no job unless a counter passes the self-test */
    bool take_counters;               /* use the counters that firmware has enabled, too */
    bool ring_0;                      /* jobs may run in ring 0 */
    char jobs[BOOT_OPTION_BYTES];     /* names with commas between; empty: all */
    char log_path[BOOT_OPTION_BYTES]; /* of the file for the log, from "/"; empty: none */
    uint32_t log_volume;              /* its FAT serial number; 0: the volume of the boot loader */
    char refused[BOOT_OPTION_BYTES];  /* the first word that was not understood */
};

/* Applies every word that it understands, even when it returns an error. */
enum err boot_options_parse(struct boot_options *options, const char *command_line);

/* Whether the `jobs` option lets this job run. A name there may end in `*`. */
bool boot_options_select(const struct boot_options *options, const char *job_name);
