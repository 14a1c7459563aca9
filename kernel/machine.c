/* Start-up, in order, and the report of what it found. */
#include "kernel/machine.h"

#include "kernel/log/file.h"
#include "kernel/log/link.h"
#include "kernel/log/log.h"
#include "kernel/log/screen.h"
#include "kernel/memory/user_helper.h"
#include "lib/bytes.h"

#define XEN_MAP_ENTRIES_MAX 128

/* The parsers' reader takes no context. */
static struct extents *table_memory;

static const void *read_physical(uint64_t paddr, uint64_t size_bytes)
{
    return arch_map_physical(table_memory, paddr, size_bytes, false);
}

static void claim_memory(struct machine *machine)
{
    struct extents *memory = &machine->memory;
    const struct extents *usable = &machine->boot.usable;
    struct extent kernel = arch_kernel_extent(), module = machine->boot.module;

    extents_copy(memory, usable);
    extents_remove(memory, PHYSICAL_RAM_LIMIT, UINT64_MAX);
    machine->memory_bytes = extents_total_bytes(memory);
    extents_remove(memory, kernel.start, kernel.end);
    extents_remove(memory, align_down(module.start, PAGE_BYTES), align_up(module.end, PAGE_BYTES));
    if (extents_touch(memory, 0, MIB))
        machine->trampoline_paddr = extents_take_lowest(memory, PAGE_BYTES, PAGE_BYTES);

    /* Firmware's tables may lie in the rest of the first MiB, whatever the map says. */
    extents_remove(memory, 0, MIB);

    /* Reading a range maps it, so from here on all usable RAM can be reached. */
    for (struct extent range = extents_next(usable, 0);
         range.end && range.start < PHYSICAL_RAM_LIMIT; range = extents_next(usable, range.end))
        read_physical(range.start, MIN(range.end, PHYSICAL_RAM_LIMIT) - range.start);
}

/*
 * Cores are numbered as Linux does: the boot core, then the MADT's order. With no MADT, those that
 * CPUID counts are listed too, so that a job for them is refused and not passed over.
 */
static void list_cores(struct machine *machine)
{
    size_t listed = machine->acpi.cpu_count;
    size_t count = listed ? listed : MIN(MAX(machine->cpu.package_cpus, 1), PLAN_CPUS_MAX) - 1;
    uint64_t size_bytes = (count + 1) * sizeof(struct core);
    uint64_t paddr =
        extents_take_lowest(&machine->memory, align_up(size_bytes, PAGE_BYTES), PAGE_BYTES);

    if (!paddr)
        kernel_panic("%s", err_text(ERR_NO_MEMORY));
    machine->cores = arch_physical(paddr);
    machine->cores[0] = (struct core){ .apic_id = arch_apic_id() };
    machine->core_count = 1;
    for (size_t i = 0; i < count; i++) {
        struct core core = { .number = machine->core_count,
                             .apic_id = listed ? machine->acpi.apic_ids[i] : CORE_UNLISTED };

        if (core.apic_id != machine->cores[0].apic_id)
            machine->cores[machine->core_count++] = core;
    }
}

static enum err ask_xen_for_map(struct machine *machine)
{
    uint8_t entries[XEN_MAP_ENTRIES_MAX][BOOT_E820_ENTRY_BYTES];
    size_t count = arch_xen_memory_map(&machine->cpu, entries, XEN_MAP_ENTRIES_MAX);

    return boot_info_add_e820(&machine->boot, entries, count);
}

/* kexec passes no RSDP, and UEFI leaves none in the BIOS area. It lies among the tables. */
static void read_acpi(struct machine *machine)
{
    const struct boot_info *boot = &machine->boot;

    acpi_parse(&machine->acpi, boot->rsdp, read_physical);
    for (size_t i = 0; !machine->acpi.cpu_count && i < boot->acpi_range_count; i++) {
        const uint8_t *rsdp = acpi_find_rsdp_in(boot->acpi_ranges[i], read_physical);

        if (rsdp)
            acpi_parse(&machine->acpi, rsdp, read_physical);
    }
}

/*
 * The word that was refused may have been meant to end the VM. With no screen to show the message
 * on, a halt would only keep a CI job waiting.
 */
static _Noreturn void refuse_options(struct machine *machine, enum err err)
{
    if (machine->options.finish == FINISH_EXIT && machine->cpu.hypervisor[0] &&
        !machine->boot.framebuffer.paddr)
        machine->options.finish = FINISH_EXIT_OR_REBOOT;
    kernel_panic("%s: %s", machine->options.refused, err_text(err));
}

void machine_start(struct machine *machine, uint32_t boot_magic, uint64_t boot_info_paddr)
{
    arch_cpu_init(&machine->cpu);
    table_memory = &machine->memory;

    enum err boot_err = boot_info_parse(&machine->boot, boot_magic, boot_info_paddr, read_physical);
    enum err option_err = boot_options_parse(&machine->options, machine->boot.command_line);
    struct extent kernel = arch_kernel_extent();
    uint64_t file_room_bytes = 0;
    enum file_status file_status = arch_firmware_open(
        &machine->boot, machine->options.log_path, machine->options.log_volume, &file_room_bytes);

    if (machine->boot.lacks_map)
        boot_err = ask_xen_for_map(machine);
    claim_memory(machine);
    if (machine->options.link_paddr)
        machine->boot.module = link_open(machine->options.link_paddr, &machine->memory);
    read_acpi(machine);
    screen_open(&machine->boot.framebuffer, &machine->memory);
    machine->uart_source =
        arch_uart_open(&machine->uart, machine->options.uart, &machine->acpi, &machine->memory);
    log_file_open(&machine->options, file_status, file_room_bytes, &machine->memory);
    log_open(&machine->uart, machine->options.pace_ms);
    if (boot_err)
        kernel_panic("%s", err_text(boot_err));
    if (option_err)
        refuse_options(machine, option_err);
    if (!extents_contain(&machine->boot.usable, kernel.start, kernel.end))
        kernel_panic("the kernel was loaded outside usable RAM, at 0x%lx", kernel.start);
    if (!arch_apic_init(&machine->cpu, &machine->memory))
        kernel_panic("this CPU has no usable local APIC");
    machine->tsc = arch_time_init(&machine->cpu, &machine->acpi, &machine->memory);
    source_emulated_cpu(machine->emulated_cpu, arch_cpuid);
    list_cores(machine);
    if (!helper_start(&machine->memory))
        kernel_panic("%s", err_text(ERR_NO_MEMORY));
}

void machine_report(const struct machine *machine)
{
    const struct cpu_info *cpu = &machine->cpu;
    const struct uart_location *uart = &machine->uart.location;
    const struct tsc_rate *tsc = &machine->tsc;
    char port[sizeof("mmio:0x") + 16];

    format_append(&TEXT_IN(port), "%s0x%lx", uart->memory_mapped ? "mmio:" : "", uart->address);
    LOG(machine, .cpu = cpu->brand, .vendor = cpu->vendor, .family = cpu->identity.family,
        .model = cpu->identity.model, .stepping = cpu->identity.stepping,
        .hypervisor = cpu->hypervisor, .emulated = machine->emulated_cpu);
    LOG(board, .memory = machine->memory_bytes, .cpus = machine->core_count,
        .apic = arch_apic_is_x2() ? "x2apic" : "xapic", .uart = port,
        .uart_source = machine->uart_source, .baud = uart->baud,
        .bad_acpi = machine->acpi.bad_checksum);
    LOG(tsc, .hz = tsc->hz, .source = tsc->hz ? tsc->source : "", .check_hz = tsc->check_hz,
        .check_source = tsc->check_hz ? tsc->check_source : "");
    for (size_t i = 0; i < machine->core_count; i++)
        if (machine->cores[i].tested)
            core_report(&machine->cores[i]);
}
