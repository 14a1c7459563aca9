/* Saves the files that a program wrote, inside the folder that the user named and nowhere else. */
#pragma once

#include <sys/stat.h>

#include "host/decode/decode.h"

/* Makes the folder, or fails. */
void fetch_prepare(const char *folder);

/*
 * A file that cannot be saved, or did not arrive whole, makes the result incomplete. One whose
 * place is taken goes into a subfolder. It replaces a file only if the program saw that file at the
 * same path, as one of `jobs`, which is NULL for a log from elsewhere. None is more open than
 * `mode`.
 */
void fetch_files(const char *folder, const struct boot_log *log, struct result *result,
                 const GPtrArray *jobs, mode_t mode);
