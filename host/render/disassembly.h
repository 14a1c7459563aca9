/* A function's instructions, with what each costs. */
#pragma once

#include "host/profile/name.h"
#include "host/profile/tally.h"

struct instruction {
    uint64_t vaddr;
    const char *text;      /* "" if the code is not here */
    const char *place;     /* such as "parse.c:12"; "" if it is that of the one before */
    const int64_t *counts; /* NULL if it has none, and only fills a gap */
    bool follows_gap;
};

/*
 * `rows` are of tally_addresses(), each with its address as its key's `other`. This sorts them, and
 * the instructions point into them. `object` may be NULL.
 */
GArray *disassembly_list(const struct profile *profile, struct object *object, GArray *rows);
