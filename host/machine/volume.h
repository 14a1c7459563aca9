/* An image's FAT volume, on which a boot under UEFI leaves its log. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define VOLUME_LOG_NAME "ringside.log"

/* An empty volume, as a file at `path`. Returns false with `error` set. */
gboolean volume_make(const char *path, uint32_t serial_number, GError **error);

/* The path of the log in a folder where the volume is mounted. Fails if there is none. */
char *volume_log_in_folder(const char *folder);

/* Where the volume begins in an image, a whole stick or the volume alone. False: it has none. */
bool volume_find(int fd, uint64_t *offset);

/* The log on an image, a whole stick or its volume. NULL: `path` is none of those. */
GBytes *volume_read_log(const char *path);
