/* Tells apart functions that share a name, such as the static helper() of each of two files. */
#pragma once

#include "host/profile/profile.h"

/* The names that either profile has for functions of several files. For namesakes_file() alone. */
GHashTable *namesakes_find(const struct profile *old, const struct profile *new);

/*
 * As much of the end of its file's path as tells the scope from its namesakes, which is the same in
 * another checkout. NULL if it has none. Interned.
 */
const char *namesakes_file(GHashTable *namesakes, const struct profile_scope *scope);
