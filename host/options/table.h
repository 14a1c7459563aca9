/* Every option: its spelling, its value and its line of help. */
#pragma once

#include <stddef.h>

#include "host/options/options.h"

enum option_type {
    OPTION_FLAG,
    OPTION_LEVEL, /* a flag that counts how often it is given, as in -dd */
    OPTION_TEXT,
    OPTION_SETTING, /* text that may be empty; without a value, the option's own name */
    OPTION_LIST,
    OPTION_COUNT,
    OPTION_SIZE,
    OPTION_TIME,
    OPTION_REFUSED, /* nanoBench has it; `help` says why Ringside does not */
};

struct option_entry {
    unsigned groups;
    const char *name; /* nanoBench's have one dash, and may be shortened */
    char letter;      /* 0: none */
    enum option_type type;
    size_t offset;          /* in struct options */
    const char *value_name; /* "" for none; words with '|' between are the only values allowed */
    const char *help;
    uint64_t min, max; /* of a number */
};

/* It ends with an entry that has no name. */
extern const struct option_entry option_table[];

bool command_takes(const struct command *command, const struct option_entry *entry);

#define FOR_EACH_OPTION(entry)                                                                     \
    for (const struct option_entry *(entry) = option_table; (entry)->name; (entry)++)
