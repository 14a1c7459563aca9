/* Tells source files from others, since debug information can name any file through #line. */
#pragma once

#include <stdbool.h>

/* Whether the name ends as those of a compiled language's files do. */
bool source_has_suffix(const char *name);

/* Whether the file that the path leads to, through any links, is plausibly a program's source. */
bool source_is_plausible(const char *path);
