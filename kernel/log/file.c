/* Keeps a copy of the log for the file that the boot option `log` names. */
#include "kernel/log/file.h"

#include "kernel/log/log.h"
#include "lib/bytes.h"

#define MEMORY_SHARE 8 /* the copy takes at most one part in so many */

static const char *const advice[] = {
    [FILE_NO_UEFI] = "this boot did not come from UEFI. Choose the stick's UEFI entry in "
                     "the firmware's boot menu",
    [FILE_NO_VOLUME] = "the boot disk is a CD, or has no FAT volume for it. Write the image to a "
                       "USB stick with dd, and boot that",
    [FILE_READ_ONLY] = "the disk is write-protected. Unlock it, and boot again",
    [FILE_FULL] = "the volume is full. Move its files elsewhere, and boot again",
    [FILE_FAILED] = "the firmware could not write it. Check that the disk is plugged in and not "
                    "write-protected, and that the file's folder exists, or try another stick",
};

static const struct boot_options *wanted; /* NULL: no file is */
static enum file_status file_status;
static char *copy;
static size_t copy_bytes, capacity_bytes;
static bool limited_by_volume, is_cut;

void log_file_open(const struct boot_options *options, enum file_status status, uint64_t free_bytes,
                   struct extents *memory)
{
    if (!options->log_path[0])
        return;
    wanted = options;
    file_status = status;
    if (status)
        return;

    uint64_t spare_bytes =
        MIN(extents_total_bytes(memory) / MEMORY_SHARE, extents_largest_bytes(memory));

    limited_by_volume = free_bytes < spare_bytes;
    capacity_bytes = align_down(MIN(free_bytes, spare_bytes), PAGE_BYTES);
    copy = arch_physical(extents_take_lowest(memory, capacity_bytes, PAGE_BYTES));
}

static bool add(const char *bytes, size_t size_bytes, size_t reserved_bytes)
{
    if (copy_bytes + size_bytes + reserved_bytes > capacity_bytes)
        return false;
    bytes_copy(copy + copy_bytes, bytes, size_bytes);
    copy_bytes += size_bytes;
    return true;
}

void log_file_add_record(const char *line, size_t size_bytes, bool is_last)
{
    if (copy && !add(line, size_bytes, is_last ? 0 : RECORD_MAX_BYTES))
        is_cut = true;
}

void log_file_save(void)
{
    const struct boot_options *options = wanted;

    if (!options)
        return;
    wanted = NULL; /* a machine check or a panic could lead back here */

    const char *name = options->log_path + 1;

    if (!file_status && arch_percpu_index()) {
        log_postscript("The log is NOT in %s: only CPU 0 can call the firmware, and the kernel "
                       "stopped on another.\n",
                       name);
        return;
    }
    if (!file_status) {
        /* For a reader who has no `ringside` at hand. */
        add(log_summary_text(), string_length(log_summary_text()), 0);
        log_postscript("Saving %s. If no line follows in a minute, the firmware has hung.\n", name);
        file_status = arch_firmware_append(copy, copy_bytes, options->finish == FINISH_REBOOT);
    }
    if (file_status)
        log_postscript("The log is NOT in %s: %s.\n", name, advice[file_status]);
    else if (is_cut)
        log_postscript("Only PART of the log is in %s: %s.\n", name,
                       limited_by_volume ? advice[FILE_FULL]
                                         : "memory ran out. Ask for fewer samples or less output");
    else
        log_postscript("The log is in %s. You can switch off, and give it to `ringside report`.\n",
                       name);
}
