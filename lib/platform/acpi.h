/* What the kernel needs from the ACPI tables: cores, timers, the console and the reset register. */
#pragma once

#include "abi/plan.h"
#include "lib/platform/boot_info.h"
#include "lib/platform/uart.h"

/* A zero field means that the tables do not say. */
struct acpi_info {
    size_t cpu_count; /* those that are enabled, in the MADT's order */
    uint32_t apic_ids[PLAN_CPUS_MAX];
    uint16_t timer_port;
    uint16_t reset_port;
    uint8_t reset_value;
    uint64_t hpet_paddr;
    struct uart_location uart; /* from SPCR */
    char bad_checksum[5];      /* the signature of the last table that had one */
};

/*
 * `info` starts as zeros. `rsdp` is the loader's copy; if that is not valid, the BIOS area is
 * searched. A table with a wrong checksum is used all the same, as Linux does.
 */
void acpi_parse(struct acpi_info *info, const uint8_t rsdp[BOOT_RSDP_BYTES], physical_reader *read);

/* The RSDP in a range where UEFI firmware keeps ACPI's tables, or NULL. */
const uint8_t *acpi_find_rsdp_in(struct extent range, physical_reader *read);
