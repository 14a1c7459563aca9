/* What is known of the machine once it has booted. */
#pragma once

#include "kernel/core.h"

struct machine {
    struct boot_info boot;
    struct boot_options options;
    struct acpi_info acpi;
    struct cpu_info cpu;                 /* of the boot core */
    char emulated_cpu[SOURCE_CPU_BYTES]; /* empty without the emulated PMU */
    struct tsc_rate tsc;
    struct uart uart;
    const char *uart_source; /* NULL: there is no serial port */
    uint64_t memory_bytes;
    struct extents memory;     /* free while no job runs */
    uint64_t trampoline_paddr; /* 0: other cores cannot be started */
    size_t core_count;
    struct core *cores; /* 0 is the boot core */
};

/* From the loader's hand-over to a working console, clock and APIC. */
void machine_start(struct machine *machine, uint32_t boot_magic, uint64_t boot_info_paddr);

/* Its records, and those of each core that has been tested. */
void machine_report(const struct machine *machine);
