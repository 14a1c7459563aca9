/* A program or library on this machine, read with elfutils. Addresses are as it was linked. */
#pragma once

#include <elfutils/libdwfl.h>

#include "host/profile/profile.h"

struct object_function {
    uint64_t start, end;
    const char *name; /* demangled; NULL if only its bounds are known */
    const char *unit; /* the source file that it is private to, by the symbol table; or NULL */
};

/*
 * NULL if it is no ELF file. Unless `debug_path` names its debug file, that is looked for on this
 * machine, by build ID and by debug link; none is fetched.
 */
struct object *object_open(const char *path, const char *debug_path);
void object_free(struct object *object);

/* The file at `uri` if it still has that CRC; otherwise NULL. */
struct object *object_open_unchanged(const char *uri, uint32_t crc, const char *debug_path);

/* Of the ELF file that these bytes are, in hexadecimal; or NULL. */
const char *object_build_id(const void *bytes, size_t size_bytes);

/* From symbols, stubs, and the bounds that unwinding tables give. False if none holds it. */
bool object_find_function(struct object *object, uint64_t vaddr, struct object_function *function);

/* From a Go program's own table, which needs no debug information. Otherwise all zeros. */
struct profile_line object_find_go_line(const struct object *object, uint64_t vaddr);

/* The other names of a function that was found, as struct profile_scope holds them. */
const char *object_aliases(const struct object *object, const struct object_function *function);

/* The address of the code at that offset in the file. False if there is none. */
bool object_find_address(const struct object *object, uint64_t file_offset, uint64_t *vaddr);

/* The code from that address to the end of its segment; NULL in a debug file. */
const uint8_t *object_code(const struct object *object, uint64_t vaddr, size_t *size_bytes);

/* Whether it has a full symbol table or Go's own, not only that of its exports. */
bool object_has_symbols(const struct object *object);

Dwfl_Module *object_module(const struct object *object);
const char *object_path(const struct object *object);

/* A C++ or Rust symbol as its source spells it; any other as it is. */
const char *object_demangle(const char *symbol);
