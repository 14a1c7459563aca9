/* The rules of abi/unwind.h, from DWARF. */
#pragma once

#include <elfutils/libdwfl.h>
#include <glib.h>

#include "abi/unwind.h"

/* The rule for one address, as the module was linked. */
struct unwind_rule unwind_find_rule(Dwfl_Module *module, uint64_t vaddr);

/* For an ELF file's bytes, from its .eh_frame and .debug_frame; NULL if it has neither. */
GBytes *unwind_make_table(GBytes *file);
