/* The table of functions and lines that a Go program keeps for its own tracebacks, even stripped.
 */
#pragma once

#include "host/profile/object.h"

/* NULL unless the file has one of Go 1.18 or later. It lasts while `elf` does; g_free() it. */
struct go_table *go_table_open(Elf *elf);

/* False if no function holds the address. */
bool go_table_find_function(const struct go_table *table, uint64_t vaddr,
                            struct object_function *function);

/* The innermost line, which may be that of an inlined function. All zeros if it is not known. */
struct profile_line go_table_find_line(const struct go_table *table, uint64_t vaddr);
