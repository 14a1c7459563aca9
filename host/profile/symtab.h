/* The stretches of code that an ELF file's tables describe. */
#pragma once

#include <elfutils/libdwfl.h>
#include <glib.h>
#include <stdbool.h>

struct stretch {
    uint64_t start, end;
    char *symbol;     /* as the file has it */
    const char *unit; /* the source file that a local symbol is private to; or NULL */
    bool is_global;
    bool is_label;    /* it has no size, so `end` is only its section's */
    const char *name; /* for the caller to keep what it makes of `symbol` */
};

/* These return struct stretch, in order. */

/* Symbols and stubs. Of aliases the best comes last: a global one, and of those the shortest. */
GArray *symtab_read_symbols(Dwfl_Module *module);

/* What each entry of .eh_frame covers, which is a function even in a stripped file. Once
 * `dwarf` has been opened on the file, .debug_frame is read too. */
GArray *symtab_read_frames(Elf *elf, const Dwarf *dwarf);

/* The last that starts at or before `vaddr`, if it reaches that far; or NULL. */
struct stretch *symtab_find(const GArray *stretches, uint64_t vaddr);
