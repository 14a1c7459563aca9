/* Makes and reads the volume with mtools. UEFI 2.10, 5.3, describes the partition table. */
#include "host/machine/volume.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/fail.h"
#include "host/base/file.h"

#define LABEL        "RINGSIDE"
#define SECTORS      "65536" /* 32 MiB */
#define SECTOR_BYTES 512

#define FAT16_LABEL_AT 43
#define FAT16_LABEL    LABEL "   FAT16" /* and the type that follows it */

#define GPT_SIGNATURE      "EFI PART"
#define GPT_ENTRIES_LBA_AT (SECTOR_BYTES + 72)
#define GPT_ENTRY_BYTES    128
#define GPT_FIRST_LBA_AT   32
#define GPT_ENTRIES_READ   16 /* an image has five */

#define NO_LOG_ADVICE "boot the stick under UEFI, and read what the screen says at the end"

gboolean volume_make(const char *path, uint32_t serial_number, GError **error)
{
    g_autofree char *serial = g_strdup_printf("%08x", serial_number);
    const char *argv[] = { "mformat", "-C", "-i", path,   "-T", SECTORS, "-h", "64",   "-s", "32",
                           "-c",      "4",  "-m", "0xf8", "-v", LABEL,   "-N", serial, "::", NULL };
    int status;

    return g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL,
                        &status, error) &&
           g_spawn_check_wait_status(status, error);
}

char *volume_log_in_folder(const char *folder)
{
    char *path = g_build_filename(folder, VOLUME_LOG_NAME, NULL);
    struct stat status;

    if (stat(path, &status) != 0 || !status.st_size)
        fail("%s is a folder with no log in " VOLUME_LOG_NAME "; name a log, or " NO_LOG_ADVICE,
             folder);
    return path;
}

static bool has_text_at(int fd, uint64_t offset, const char *text)
{
    char found[sizeof(FAT16_LABEL)] = "";

    return pread(fd, found, strlen(text), (off_t)offset) > 0 && strcmp(found, text) == 0;
}

/* The offset of the sector whose number is stored at `offset`; 0 if that cannot be read. */
static uint64_t sector_named_at(int fd, uint64_t offset)
{
    uint64_t number;

    if (pread(fd, &number, sizeof(number), (off_t)offset) != sizeof(number))
        return 0;
    return number * SECTOR_BYTES;
}

bool volume_find(int fd, uint64_t *offset)
{
    *offset = 0;
    if (!has_text_at(fd, SECTOR_BYTES, GPT_SIGNATURE))
        return has_text_at(fd, FAT16_LABEL_AT, FAT16_LABEL);

    uint64_t entries = sector_named_at(fd, GPT_ENTRIES_LBA_AT);

    for (uint64_t i = 0; i < GPT_ENTRIES_READ; i++) {
        *offset = sector_named_at(fd, entries + i * GPT_ENTRY_BYTES + GPT_FIRST_LBA_AT);
        if (has_text_at(fd, *offset + FAT16_LABEL_AT, FAT16_LABEL))
            return true;
    }
    return false;
}

/* Through a file, since GLib would end a child's output at a NUL, which a power cut can leave. */
static GBytes *copy_log(const char *path, int fd, uint64_t offset)
{
    /* By its descriptor, since mtools would take @@ in a name for an offset. */
    g_autofree char *volume = g_strdup_printf("/proc/%d/fd/%d@@%lu", getpid(), fd, offset);
    int copy = file_in_memory(NULL, 0);
    g_autofree char *copy_path = g_strdup_printf("/proc/%d/fd/%d", getpid(), copy);
    const char *argv[] = { "mcopy", "-n", "-i", volume, ("::" VOLUME_LOG_NAME), copy_path, NULL };
    int status;

    if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
                      NULL, NULL, NULL, NULL, &status, NULL))
        fail("reading %s needs mcopy; install it (Debian: mtools), or mount the volume", path);

    GBytes *log = status == 0 ? file_load(copy_path, NULL) : NULL;

    close(copy);
    return log;
}

GBytes *volume_read_log(const char *path)
{
    struct stat status;
    uint64_t offset;

    /* Opening a pipe or a serial port once more could lose what it holds. */
    if (stat(path, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISBLK(status.st_mode)))
        return NULL;

    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return NULL;
    if (!volume_find(fd, &offset)) {
        close(fd);
        return NULL;
    }

    GBytes *log = copy_log(path, fd, offset);

    close(fd);
    if (!log || !g_bytes_get_size(log))
        fail("%s has no log in " VOLUME_LOG_NAME "; " NO_LOG_ADVICE, path);
    return log;
}
