/* ACPI Specification 6.5, section 5.2; Microsoft's Serial Port Console Redirection Table. */
#include "lib/platform/acpi.h"

#include "lib/bytes.h"

/* Offsets in bytes. */
#define RSDP_REVISION    15
#define RSDP_RSDT        16
#define RSDP_V1_END      20
#define RSDP_XSDT        24
#define TABLE_LENGTH     4
#define TABLE_BODY       36
#define MADT_ENTRIES     44
#define FADT_TIMER       76
#define FADT_FLAGS       112
#define FADT_RESET       116
#define FADT_RESET_VALUE 128
#define FADT_WIDE_TIMER  208
#define HPET_ADDRESS     40
#define SPCR_INTERFACE   36
#define SPCR_ADDRESS     40
#define SPCR_BAUD        58
#define SPCR_CLOCK       76
#define ENTRY_LENGTH     1 /* these five, in an entry of the MADT */
#define XAPIC_ID         3
#define XAPIC_FLAGS      4
#define X2APIC_ID        4
#define X2APIC_FLAGS     8
#define ADDRESS_WIDTH    1 /* these three, in a Generic Address Structure */
#define ADDRESS_ACCESS   3
#define ADDRESS_VALUE    4

#define TABLE_MAX_BYTES       MIB
#define SPACE_MEMORY          0
#define SPACE_PORT            1
#define ACCESS_DWORD          3
#define FADT_HAS_RESET        BIT(10)
#define MADT_LOCAL_APIC       0
#define MADT_LOCAL_X2APIC     9
#define MADT_ENABLED          BIT(0)
#define XAPIC_NO_CPU          0xff
#define SPCR_16450            1
#define SPCR_16550_GENERIC    0x12
#define EBDA_SEGMENT_PADDR    0x40e
#define BIOS_AREA_PADDR       0xe0000
#define UEFI_RSDP_ALIGNMENT   4
#define UEFI_SEARCH_MAX_BYTES (64 * MIB)
#define RSDP_ALIGNMENT        16
#define RSDP_SIGNATURE        "RSD PTR "

struct table {
    const uint8_t *bytes;
    size_t size_bytes; /* 0 if it is not valid */
};

/* Older revisions of a table are shorter: a field past the end reads as 0. */
static uint64_t field(struct table table, size_t offset, size_t size_bytes)
{
    return table.bytes && range_fits(offset, size_bytes, table.size_bytes)
               ? bytes_number(table.bytes + offset, size_bytes)
               : 0;
}

static uint64_t address_in(struct table table, size_t offset, unsigned space)
{
    return field(table, offset, 1) == space ? field(table, offset + ADDRESS_VALUE, 8) : 0;
}

static __attribute__((noinline)) bool sums_to_zero(const uint8_t *bytes, size_t size_bytes)
{
    uint8_t sum = 0;

    for (size_t i = 0; i < size_bytes; i++)
        sum += bytes[i];
    return !sum;
}

static struct table open_table(struct acpi_info *info, uint64_t paddr, physical_reader *read)
{
    const uint8_t *bytes = paddr ? read(paddr, TABLE_BODY) : NULL;
    size_t size_bytes = bytes ? bytes_number(bytes + TABLE_LENGTH, 4) : 0;

    if (size_bytes < TABLE_BODY || size_bytes > TABLE_MAX_BYTES)
        return (struct table){ 0 };
    bytes = read(paddr, size_bytes);
    if (bytes && !sums_to_zero(bytes, size_bytes))
        bytes_copy(info->bad_checksum, bytes, sizeof(info->bad_checksum) - 1);
    return (struct table){ bytes, bytes ? size_bytes : 0 };
}

static void add_cpu(struct acpi_info *info, uint32_t apic_id)
{
    for (size_t i = 0; i < info->cpu_count; i++)
        if (info->apic_ids[i] == apic_id)
            return; /* firmware may list a core in both forms */
    if (info->cpu_count < PLAN_CPUS_MAX)
        info->apic_ids[info->cpu_count++] = apic_id;
}

static void read_madt(struct acpi_info *info, struct table madt)
{
    for (size_t at = MADT_ENTRIES; field(madt, at + ENTRY_LENGTH, 1) > ENTRY_LENGTH;) {
        struct table entry = { madt.bytes + at,
                               MIN(field(madt, at + ENTRY_LENGTH, 1), madt.size_bytes - at) };
        unsigned type = field(entry, 0, 1);

        if (type == MADT_LOCAL_APIC && field(entry, XAPIC_FLAGS, 4) & MADT_ENABLED &&
            field(entry, XAPIC_ID, 1) != XAPIC_NO_CPU)
            add_cpu(info, field(entry, XAPIC_ID, 1));
        if (type == MADT_LOCAL_X2APIC && field(entry, X2APIC_FLAGS, 4) & MADT_ENABLED &&
            field(entry, X2APIC_ID, 4) != UINT32_MAX)
            add_cpu(info, field(entry, X2APIC_ID, 4));
        at += entry.size_bytes;
    }
}

static void read_fadt(struct acpi_info *info, struct table fadt)
{
    info->timer_port = address_in(fadt, FADT_WIDE_TIMER, SPACE_PORT);
    if (!info->timer_port)
        info->timer_port = field(fadt, FADT_TIMER, 4);
    if (field(fadt, FADT_FLAGS, 4) & FADT_HAS_RESET) {
        info->reset_port = address_in(fadt, FADT_RESET, SPACE_PORT);
        info->reset_value = field(fadt, FADT_RESET_VALUE, 1);
    }
}

static void read_spcr(struct acpi_info *info, struct table spcr)
{
    static const uint32_t bauds[] = { [3] = 9600, [4] = 19200, [6] = 57600, [7] = 115200 };
    unsigned interface = field(spcr, SPCR_INTERFACE, 1), baud = field(spcr, SPCR_BAUD, 1);
    uint64_t paddr = address_in(spcr, SPCR_ADDRESS, SPACE_MEMORY);
    bool wide = field(spcr, SPCR_ADDRESS + ADDRESS_ACCESS, 1) == ACCESS_DWORD ||
                field(spcr, SPCR_ADDRESS + ADDRESS_WIDTH, 1) == 32;

    if (interface <= SPCR_16450 || interface == SPCR_16550_GENERIC)
        info->uart = (struct uart_location){
            .address = paddr ? paddr : (uint16_t)address_in(spcr, SPCR_ADDRESS, SPACE_PORT),
            .memory_mapped = paddr,
            .stride_bytes = paddr && wide ? 4 : 1,
            .clock_hz = field(spcr, SPCR_CLOCK, 4),
            .baud = baud < ARRAY_LEN(bauds) ? bauds[baud] : 0,
        };
}

static void read_table(struct acpi_info *info, uint64_t paddr, physical_reader *read)
{
    const uint8_t *signature = read(paddr, 4);

    if (!signature)
        return;
    if (bytes_equal(signature, "APIC", 4))
        read_madt(info, open_table(info, paddr, read));
    if (bytes_equal(signature, "FACP", 4))
        read_fadt(info, open_table(info, paddr, read));
    if (bytes_equal(signature, "SPCR", 4))
        read_spcr(info, open_table(info, paddr, read));
    if (bytes_equal(signature, "HPET", 4))
        info->hpet_paddr = address_in(open_table(info, paddr, read), HPET_ADDRESS, SPACE_MEMORY);
}

static inline bool is_rsdp(const uint8_t *bytes)
{
    return bytes_number(bytes, 8) == bytes_number(RSDP_SIGNATURE, 8) &&
           sums_to_zero(bytes, RSDP_V1_END);
}

static const uint8_t *search(uint64_t paddr, size_t size_bytes, physical_reader *read)
{
    const uint8_t *bytes = read(paddr, size_bytes);

    if (!bytes)
        return NULL;
    for (size_t at = 0; at <= size_bytes - BOOT_RSDP_BYTES; at += RSDP_ALIGNMENT)
        if (is_rsdp(bytes + at))
            return bytes + at;
    return NULL;
}

static const uint8_t *find_rsdp(physical_reader *read)
{
    const uint8_t *segment = read(EBDA_SEGMENT_PADDR, 2);
    const uint8_t *rsdp = segment ? search(bytes_number(segment, 2) << 4, KIB, read) : NULL;

    return rsdp ? rsdp : search(BIOS_AREA_PADDR, MIB - BIOS_AREA_PADDR, read);
}

const uint8_t *acpi_find_rsdp_in(struct extent range, physical_reader *read)
{
    uint64_t size_bytes = MIN(range.end - range.start, UEFI_SEARCH_MAX_BYTES);
    const uint8_t *bytes = read(range.start, size_bytes), *found = NULL;

    /* Firmware may keep one of ACPI 1.0 beside the newer one. */
    for (size_t at = 0; bytes && at + BOOT_RSDP_BYTES <= size_bytes; at += UEFI_RSDP_ALIGNMENT)
        if (is_rsdp(bytes + at) && (!found || bytes[at + RSDP_REVISION] > found[RSDP_REVISION]))
            found = bytes + at;
    return found;
}

void acpi_parse(struct acpi_info *info, const uint8_t rsdp[BOOT_RSDP_BYTES], physical_reader *read)
{
    struct table root = { 0 };
    size_t pointer_bytes = sizeof(uint64_t);

    if (!is_rsdp(rsdp))
        rsdp = find_rsdp(read);
    if (!rsdp)
        return;
    if (rsdp[RSDP_REVISION] >= 2 && sums_to_zero(rsdp, BOOT_RSDP_BYTES))
        root = open_table(info, bytes_number(rsdp + RSDP_XSDT, 8), read);
    if (!root.size_bytes) {
        root = open_table(info, bytes_number(rsdp + RSDP_RSDT, 4), read);
        pointer_bytes = sizeof(uint32_t);
    }
    for (size_t at = TABLE_BODY; at + pointer_bytes <= root.size_bytes; at += pointer_bytes)
        read_table(info, field(root, at, pointer_bytes), read);
}
