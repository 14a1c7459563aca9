/* Finds a serial port, and reaches its registers through I/O ports or memory. */
#include "arch/x86_64/x86.h"

/* PCI Local Bus Specification 3.0, 3.2.2.3.2 and 6.1. */
#define PCI_ADDRESS_PORT 0xcf8
#define PCI_DATA_PORT    0xcfc
#define PCI_ENABLE       BIT(31)
#define PCI_FUNCTION     BITS(23, 8) /* with its bus and device */
#define PCI_FUNCTIONS    0x10000
#define DEVICE_FUNCTIONS 8
#define PCI_ID           0x00
#define PCI_COMMAND      0x04
#define PCI_CLASS        0x08
#define PCI_BAR_0        0x10
#define PCI_BAR_1        0x14
#define ID_VENDOR        BITS(15, 0)
#define COMMAND_BITS     BITS(15, 0)
#define COMMAND_PORTS    BIT(0)
#define COMMAND_MEMORY   BIT(1)
#define CLASS_CODE       BITS(31, 16)
#define CLASS_SERIAL     0x0700
#define BAR_IS_PORT      BIT(0)
#define BAR_IS_WIDE      BIT(2)
#define BAR_PORT         BITS(15, 2)
#define BAR_MEMORY       BITS(31, 4)

#define REGISTERS_BYTES 64

static uint8_t read_register(const struct uart_location *at, unsigned offset_bytes)
{
    volatile void *mapped = arch_physical(at->address + offset_bytes);

    if (!at->memory_mapped)
        return inb(at->address + offset_bytes);
    return at->stride_bytes == sizeof(uint32_t) ? *(volatile uint32_t *)mapped
                                                : *(volatile uint8_t *)mapped;
}

static void write_register(const struct uart_location *at, unsigned offset_bytes, uint8_t value)
{
    volatile void *mapped = arch_physical(at->address + offset_bytes);

    if (!at->memory_mapped)
        outb(at->address + offset_bytes, value);
    else if (at->stride_bytes == sizeof(uint32_t))
        *(volatile uint32_t *)mapped = value;
    else
        *(volatile uint8_t *)mapped = value;
}

/* Their large page becomes uncached, so a wrong address must not take RAM with it. */
static bool map_registers(uint64_t paddr, struct extents *memory)
{
    uint64_t page = align_down(paddr, LARGE_PAGE_BYTES);

    return page && !extents_touch(memory, page, page + LARGE_PAGE_BYTES) &&
           arch_map_physical(memory, paddr, REGISTERS_BYTES, true);
}

/* What the user gave overrides what was found. */
static bool try_port(struct uart *uart, struct uart_location found,
                     const struct uart_location *wanted, struct extents *memory)
{
    found.stride_bytes = wanted->stride_bytes ? wanted->stride_bytes : MAX(found.stride_bytes, 1);
    found.clock_hz = wanted->clock_hz ? wanted->clock_hz : found.clock_hz;
    found.baud = wanted->baud ? wanted->baud : found.baud;
    *uart = (struct uart){ .location = found, .read = read_register, .write = write_register };
    return (!found.memory_mapped || map_registers(found.address, memory)) && uart_open(uart);
}

static uint32_t pci_read(uint32_t function, unsigned offset)
{
    outl(PCI_ADDRESS_PORT, PCI_ENABLE | FIELD_PREP(PCI_FUNCTION, function) | offset);
    return inl(PCI_DATA_PORT);
}

static struct uart_location pci_port(uint32_t function)
{
    uint32_t bar = pci_read(function, PCI_BAR_0);
    uint64_t high = bar & BAR_IS_WIDE ? pci_read(function, PCI_BAR_1) : 0;
    uint64_t address = bar & BAR_IS_PORT ? bar & BAR_PORT : high << 32 | (bar & BAR_MEMORY);
    uint32_t command = pci_read(function, PCI_COMMAND) & COMMAND_BITS;

    if (address)
        outl(PCI_DATA_PORT, command | (bar & BAR_IS_PORT ? COMMAND_PORTS : COMMAND_MEMORY));
    return (struct uart_location){
        .address = address,
        .memory_mapped = !(bar & BAR_IS_PORT),
        .baud = UART_DEFAULT_BAUD,
    };
}

/* An empty slot reads as all ones. Firecracker has no bus, and its unknown ports read as 0. */
static bool pci_is_present(uint32_t function)
{
    uint32_t vendor = pci_read(function, PCI_ID) & ID_VENDOR;

    return vendor != ID_VENDOR && vendor != 0;
}

static bool try_pci(struct uart *uart, const struct uart_location *wanted, struct extents *memory)
{
    for (uint32_t function = 0; function < PCI_FUNCTIONS; function++) {
        if (function % DEVICE_FUNCTIONS == 0 && !pci_is_present(function))
            function += DEVICE_FUNCTIONS - 1;
        else if (FIELD_GET(CLASS_CODE, pci_read(function, PCI_CLASS)) == CLASS_SERIAL &&
                 try_port(uart, pci_port(function), wanted, memory))
            return true;
    }
    return false;
}

const char *arch_uart_open(struct uart *uart, struct uart_location wanted,
                           const struct acpi_info *acpi, struct extents *memory)
{
    struct uart_location plain = { wanted.address, wanted.memory_mapped, 1, 0, UART_DEFAULT_BAUD };

    if (try_port(uart, plain, &wanted, memory))
        return "option";
    if (try_port(uart, acpi->uart, &wanted, memory))
        return "spcr";
    if (try_pci(uart, &wanted, memory))
        return "pci";
    plain.memory_mapped = false;
    for (size_t i = 0; i < ARRAY_LEN(uart_com_ports); i++) {
        plain.address = uart_com_ports[i];
        if (try_port(uart, plain, &wanted, memory))
            return "legacy";
    }
    return NULL;
}
