/* Start-up, in order, and the report of what it found. */
#include "kernel/machine.h"

#include "kernel/log/link.h"
#include "kernel/log/log.h"
#include "kernel/log/screen.h"
#include "kernel/memory/user_helper.h"
#include "lib/bytes.h"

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

void machine_start(struct machine *machine, uint32_t boot_magic, uint64_t boot_info_paddr)
{
    arch_cpu_init(&machine->cpu);
    table_memory = &machine->memory;

    enum err boot_err = boot_info_parse(&machine->boot, boot_magic, boot_info_paddr, read_physical);
    enum err option_err = boot_options_parse(&machine->options, machine->boot.command_line);
    struct extent kernel = arch_kernel_extent();

    claim_memory(machine);
    if (machine->options.link_paddr)
        machine->boot.module = link_open(machine->options.link_paddr, &machine->memory);
    acpi_parse(&machine->acpi, machine->boot.rsdp, read_physical);
    screen_open(&machine->boot.framebuffer, &machine->memory);
    machine->uart_source =
        arch_uart_open(&machine->uart, machine->options.uart, &machine->acpi, &machine->memory);
    log_open(&machine->uart, machine->options.pace_ms);
    if (boot_err)
        kernel_panic("%s", err_text(boot_err));
    if (option_err)
        kernel_panic("%s: %s", machine->options.refused, err_text(option_err));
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
