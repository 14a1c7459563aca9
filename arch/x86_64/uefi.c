/*
 * Has UEFI's own file system append the log to a file. The firmware is called at boot and after the
 * summary, and never between. Section numbers are those of the UEFI Specification 2.10.
 */
#include "arch/x86_64/apic.h"
#include "arch/x86_64/soft_hypervisor.h"
#include "lib/bytes.h"

/* Where members lie in the firmware's structures, in bytes. */
enum {
    SYSTEM_BOOT_SERVICES = 96, /* 4.3 */

    BOOT_ALLOCATE_PAGES = 40, /* 4.4 */
    BOOT_FREE_PAGES = 48,
    BOOT_GET_MEMORY_MAP = 56,
    BOOT_HANDLE_PROTOCOL = 152,
    BOOT_EXIT_BOOT_SERVICES = 232,
    BOOT_SET_WATCHDOG_TIMER = 256,
    BOOT_CONNECT_CONTROLLER = 264,
    BOOT_LOCATE_HANDLE_BUFFER = 312,

    IMAGE_DEVICE_HANDLE = 24, /* 9.1 */

    FILE_SYSTEM_OPEN_VOLUME = 8, /* 13.4 */

    FILE_OPEN = 8, /* 13.5 */
    FILE_CLOSE = 16,
    FILE_WRITE = 40,
    FILE_SET_POSITION = 56,
    FILE_GET_INFO = 64,
    FILE_FLUSH = 80,

    BLOCK_IO_MEDIA = 8, /* 13.9 */
    BLOCK_IO_READ_BLOCKS = 24,
    MEDIA_ID = 0,
    MEDIA_BLOCK_SIZE = 12,
};

#define EFI_WRITE_PROTECTED (BIT(63) | 8)
#define EFI_VOLUME_FULL     (BIT(63) | 11)

#define ALLOCATE_MAX_ADDRESS   1
#define ALLOCATE_ADDRESS       2
#define MEMORY_LOADER_DATA     2
#define LOCATE_BY_PROTOCOL     2
#define OPEN_READ_WRITE_CREATE (BIT(0) | BIT(1) | BIT(63))
#define POSITION_END           UINT64_MAX
#define WATCHDOG_CODE          0x10000 /* the first that is not the firmware's own */
#define PATH_MEDIA             4       /* the type of a device path's node for a partition */
#define PATH_END               0x7f
#define FAT16_SERIAL_NUMBER    39 /* in the volume's first block */

#define SCRATCH_BYTES       (256 * KIB) /* a memory map of 5,000 ranges */
#define FIRMWARE_ROOM_BYTES (16 * MIB)  /* left free, for its caches and DMA buffers */
#define LOG_MIN_BYTES       (64 * KIB)
#define WRITE_BYTES         MIB /* some firmware fails on long transfers */
#define WRITE_LIMIT_SECONDS 300
#define DISK_PATH_BYTES     512
#define EXIT_TRIES          8
#define SPLITS_MAX          8

struct guid {
    _Alignas(8) uint32_t first;
    uint16_t second, third;
    uint8_t rest[8];
};

/* clang-format off */
static const struct guid
    loaded_image_guid = { 0x5b1b31a1, 0x9562, 0x11d2, { 0x8e, 0x3f, 0, 0xa0, 0xc9, 0x69, 0x72, 0x3b } },
    device_path_guid  = { 0x09576e91, 0x6d3f, 0x11d2, { 0x8e, 0x39, 0, 0xa0, 0xc9, 0x69, 0x72, 0x3b } },
    volume_info_guid  = { 0x09576e93, 0x6d3f, 0x11d2, { 0x8e, 0x39, 0, 0xa0, 0xc9, 0x69, 0x72, 0x3b } },
    block_io_guid     = { 0x964e5b21, 0x6459, 0x11d2, { 0x8e, 0x39, 0, 0xa0, 0xc9, 0x69, 0x72, 0x3b } },
    file_system_guid  = { 0x964e5b22, 0x6459, 0x11d2, { 0x8e, 0x39, 0, 0xa0, 0xc9, 0x69, 0x72, 0x3b } };
/* clang-format on */

struct volume_info {
    uint64_t size_bytes;
    uint8_t read_only;
    uint64_t volume_bytes, free_bytes;
};

/* From boot/uefi.asm. Every address that the firmware takes or gives is physical. */
uint64_t uefi_call(uint64_t function, const uint64_t arguments[5]);
extern const char uefi_copy[];

static uint64_t boot_services, image_handle, scratch_paddr;
static uint32_t log_serial_number;
static uint16_t log_path[BOOT_OPTION_BYTES];

static uint64_t call_firmware(uint64_t function, const uint64_t arguments[5])
{
    uint64_t status;

    IN_RING_0(status = uefi_call(function, arguments));
    return status;
}

static void copy_in(void *to, uint64_t paddr, uint64_t size_bytes)
{
    call_firmware(arch_paddr(uefi_copy), (uint64_t[5]){ arch_paddr(to), paddr, size_bytes });
}

static uint64_t read_number(uint64_t paddr, size_t size_bytes)
{
    uint64_t number = 0;

    copy_in(&number, paddr, size_bytes);
    return number;
}

/* These return the firmware's status, which is 0 for success. */
#define CALL(table, member, ...)                                                                   \
    call_firmware(read_number((table) + (member), 8), (uint64_t[5]){ __VA_ARGS__ })
#define SERVICE(member, ...)        CALL(boot_services, member, __VA_ARGS__)
#define METHOD(object, member, ...) CALL(object, member, object, __VA_ARGS__)

/* 0: the handle does not have that protocol. */
static uint64_t find_protocol(uint64_t handle, const struct guid *guid)
{
    uint64_t found = 0;

    return SERVICE(BOOT_HANDLE_PROTOCOL, handle, arch_paddr(guid), arch_paddr(&found)) ? 0 : found;
}

/* Memory. */

static uint64_t allocate_below_4_gib(uint64_t size_bytes)
{
    uint64_t paddr = 4 * GIB - 1;
    uint64_t status = SERVICE(BOOT_ALLOCATE_PAGES, ALLOCATE_MAX_ADDRESS, MEMORY_LOADER_DATA,
                              size_bytes / PAGE_BYTES, arch_paddr(&paddr));

    return status ? 0 : paddr;
}

/* Reads the map into the scratch memory, and gives its key. It is empty after a failure. */
static struct efi_memory_map read_memory_map(uint64_t *key)
{
    struct efi_memory_map map = { arch_physical(scratch_paddr), SCRATCH_BYTES, 0 };
    uint32_t version;

    if (SERVICE(BOOT_GET_MEMORY_MAP, arch_paddr(&map.size_bytes), scratch_paddr, arch_paddr(key),
                arch_paddr(&map.entry_bytes), arch_paddr(&version)))
        map.size_bytes = 0;
    return map;
}

/* The firmware may have taken some of the range since it made the map, so halves are tried too. */
static void allocate_or_drop(struct extents *usable, uint64_t start, uint64_t end, unsigned splits)
{
    uint64_t paddr = start, middle = align_down(start + (end - start) / 2, PAGE_BYTES);

    if (!SERVICE(BOOT_ALLOCATE_PAGES, ALLOCATE_ADDRESS, MEMORY_LOADER_DATA,
                 (end - start) / PAGE_BYTES, arch_paddr(&paddr)))
        return;
    if (splits == SPLITS_MAX || middle == start) {
        extents_remove(usable, start, end);
        return;
    }
    allocate_or_drop(usable, start, middle, splits + 1);
    allocate_or_drop(usable, middle, end, splits + 1);
}

static void allocate_free_memory(struct boot_info *boot)
{
    uint64_t room_paddr = allocate_below_4_gib(FIRMWARE_ROOM_BYTES), key;
    struct extent kernel = arch_kernel_extent();

    boot_info_read_efi_map(boot, read_memory_map(&key), false);
    if (room_paddr)
        SERVICE(BOOT_FREE_PAGES, room_paddr, FIRMWARE_ROOM_BYTES / PAGE_BYTES);
    for (struct extent range = extents_next(&boot->usable, 0); range.end;
         range = extents_next(&boot->usable, range.end))
        allocate_or_drop(&boot->usable, range.start, range.end, 0);
    extents_add(&boot->usable, kernel.start, kernel.end); /* which the loader allocated */
}

/* The firmware refuses if the map has changed since it was read. 7.4.6. */
static void exit_boot_services(struct boot_info *boot)
{
    for (int i = 0; i < EXIT_TRIES; i++) {
        uint64_t key = 0;
        struct efi_memory_map map = read_memory_map(&key);

        if (!SERVICE(BOOT_EXIT_BOOT_SERVICES, image_handle, key)) {
            boot->efi.has_boot_services = false;
            boot_info_read_efi_map(boot, map, true);
            return;
        }
    }
    allocate_free_memory(boot); /* all that is safe while it lives on */
}

/* Finding the volume. */

/* The nodes of a handle's device path that lead to its disk. Returns their size, or 0. 10.3. */
static size_t read_disk_path(uint64_t handle, uint8_t path[DISK_PATH_BYTES])
{
    uint64_t paddr = find_protocol(handle, &device_path_guid);

    for (size_t size_bytes = 0; paddr;) {
        struct {
            uint8_t type, subtype;
            uint16_t size_bytes;
        } node = { 0 };

        copy_in(&node, paddr + size_bytes, sizeof(node));
        if (node.type == PATH_MEDIA || node.type == PATH_END) {
            copy_in(path, paddr, size_bytes);
            return size_bytes;
        }
        size_bytes += node.size_bytes;
        if (node.size_bytes < sizeof(node) || size_bytes > DISK_PATH_BYTES)
            break;
    }
    return 0;
}

static bool has_serial_number(uint64_t handle, uint32_t serial_number)
{
    uint64_t block_io = find_protocol(handle, &block_io_guid);

    if (!block_io)
        return false;

    uint64_t media = read_number(block_io + BLOCK_IO_MEDIA, 8);
    uint64_t block_bytes = read_number(media + MEDIA_BLOCK_SIZE, 4);

    return block_bytes <= SCRATCH_BYTES &&
           !METHOD(block_io, BLOCK_IO_READ_BLOCKS, read_number(media + MEDIA_ID, 4), 0, block_bytes,
                   scratch_paddr) &&
           bytes_number(arch_physical(scratch_paddr + FAT16_SERIAL_NUMBER), 4) == serial_number;
}

/*
 * The boot loader's own volume, or else the one with that serial number on the loader's disk. The
 * number tells this image from others, and the disk tells it from its copies. 0: there is none.
 */
static uint64_t find_volume(uint32_t serial_number)
{
    uint64_t image = find_protocol(image_handle, &loaded_image_guid);
    uint64_t loader_volume = image ? read_number(image + IMAGE_DEVICE_HANDLE, 8) : 0;

    if (!loader_volume || !serial_number)
        return loader_volume;

    uint8_t boot_disk[DISK_PATH_BYTES] = { 0 }, disk[DISK_PATH_BYTES] = { 0 };
    size_t path_bytes = read_disk_path(loader_volume, boot_disk);
    uint64_t count = 0, handles = 0;

    if (!path_bytes ||
        SERVICE(BOOT_LOCATE_HANDLE_BUFFER, LOCATE_BY_PROTOCOL, arch_paddr(&block_io_guid), 0,
                arch_paddr(&count), arch_paddr(&handles)))
        return 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t handle = read_number(handles + i * 8, 8);

        if (read_disk_path(handle, disk) == path_bytes &&
            bytes_equal(disk, boot_disk, path_bytes) && has_serial_number(handle, serial_number)) {
            /* For a fast boot, firmware starts its file system only where it must. */
            SERVICE(BOOT_CONNECT_CONTROLLER, handle, 0, 0, true);
            return handle;
        }
    }
    return 0;
}

/* The file. */

static enum file_status explain(uint64_t status)
{
    if (status == EFI_WRITE_PROTECTED)
        return FILE_READ_ONLY;
    if (status == EFI_VOLUME_FULL)
        return FILE_FULL;
    return status ? FILE_FAILED : FILE_OK;
}

static uint64_t write_at_end(uint64_t file, uint64_t paddr, uint64_t size_bytes)
{
    uint64_t status = METHOD(file, FILE_SET_POSITION, POSITION_END);

    for (uint64_t at = 0; !status && at < size_bytes; at += WRITE_BYTES) {
        uint64_t chunk_bytes = MIN(size_bytes - at, WRITE_BYTES);

        status = METHOD(file, FILE_WRITE, arch_paddr(&chunk_bytes), paddr + at);
    }
    return status ? status : METHOD(file, FILE_FLUSH);
}

/*
 * Creates the file if need be, and gives the room that is left. Nothing stays open, and the volume
 * is looked for each time, since another stick may have taken its place.
 */
static enum file_status append(uint64_t paddr, uint64_t size_bytes, uint64_t *free_bytes)
{
    uint64_t volume = find_volume(log_serial_number);
    uint64_t file_system = volume ? find_protocol(volume, &file_system_guid) : 0;
    uint64_t root = 0, file = 0, info_bytes = SCRATCH_BYTES;
    const struct volume_info *info = arch_physical(scratch_paddr);

    if (!file_system || METHOD(file_system, FILE_SYSTEM_OPEN_VOLUME, arch_paddr(&root)))
        return FILE_NO_VOLUME;

    uint64_t status =
        METHOD(root, FILE_OPEN, arch_paddr(&file), arch_paddr(log_path), OPEN_READ_WRITE_CREATE, 0);

    if (!status) {
        status = write_at_end(file, paddr, size_bytes);
        METHOD(file, FILE_CLOSE);
    }
    if (!status)
        status = METHOD(root, FILE_GET_INFO, arch_paddr(&volume_info_guid), arch_paddr(&info_bytes),
                        scratch_paddr);
    *free_bytes = status ? 0 : info->free_bytes;
    METHOD(root, FILE_CLOSE);
    return explain(status);
}

static enum file_status open_log(const char *path, uint32_t serial_number, uint64_t *free_bytes)
{
    log_serial_number = serial_number;
    for (size_t i = 0; path[i]; i++)
        log_path[i] = path[i] == '/' ? '\\' : (uint8_t)path[i];

    enum file_status status = append(0, 0, free_bytes);

    return !status && *free_bytes < LOG_MIN_BYTES ? FILE_FULL : status;
}

enum file_status arch_firmware_open(struct boot_info *boot, const char *path,
                                    uint32_t serial_number, uint64_t *free_bytes)
{
    if (!boot->efi.has_boot_services)
        return FILE_NO_UEFI;
    image_handle = boot->efi.image_handle;
    boot_services = read_number(boot->efi.system_table_paddr + SYSTEM_BOOT_SERVICES, 8);
    SERVICE(BOOT_SET_WATCHDOG_TIMER, 0);
    scratch_paddr = allocate_below_4_gib(SCRATCH_BYTES);
    if (!scratch_paddr)
        return FILE_FAILED;

    enum file_status status = path[0] ? open_log(path, serial_number, free_bytes) : FILE_NO_VOLUME;

    if (!status) {
        allocate_free_memory(boot);
        apic_keep_firmware_mode();
    } else {
        exit_boot_services(boot);
    }
    return status;
}

enum file_status arch_firmware_append(const void *bytes, uint64_t size_bytes, bool reset_if_hung)
{
    uint64_t free_bytes;

    arch_space_enter(0);
    apic_give_back();
    if (reset_if_hung)
        SERVICE(BOOT_SET_WATCHDOG_TIMER, WRITE_LIMIT_SECONDS, WATCHDOG_CODE);

    enum file_status status = append(arch_paddr(bytes), size_bytes, &free_bytes);

    return status == FILE_NO_VOLUME ? FILE_FAILED : status; /* it was there at boot */
}
