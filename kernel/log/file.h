/* The log as a file. It is kept in memory, and UEFI firmware writes it after the summary. */
#pragma once

#include "arch/arch.h"

/* With what arch_firmware_open() gave. Does nothing if the boot options name no file. */
void log_file_open(const struct boot_options *options, enum file_status status, uint64_t free_bytes,
                   struct extents *memory);

/* Room is always left for the last record, so that a reader sees how many were lost before it. */
void log_file_add_record(const char *line, size_t size_bytes, bool is_last);

/* Follows log_end(). Says where the log is, or why there is no file and what to do. */
void log_file_save(void);
