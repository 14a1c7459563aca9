/* A profile as a job's `profile` member (docs/json.md). */
#pragma once

#include "host/profile/profile.h"

/* Sets the members of `object` that describe the profile, and leaves others alone. */
void profile_store(const struct profile *profile, json_t *object);

/* NULL, with an error that begins with the member at fault, unless every number in it holds. */
struct profile *profile_load(const json_t *object, GError **error);

/* The words for enum profile_names, and then NULL. */
extern const char *const profile_names_words[];

/* How many numbers a row of each packed table has. */
#define FRAME_WIDTH  5
#define LEAF_WIDTH   4
#define WEIGHT_WIDTH 3

/* A member of a row of `scopes`, and of `addresses`. */
enum {
    SCOPE_PARENT,
    SCOPE_MODULE,
    SCOPE_NAME,
    SCOPE_OFFSET,
    SCOPE_SIZE,
    SCOPE_DEFINED, /* a file and a line */
    SCOPE_CALLED = SCOPE_DEFINED + 2,
    SCOPE_UNIT = SCOPE_CALLED + 2, /* these two are left out if there is neither */
    SCOPE_ALIASES,
};

enum {
    ADDRESS_MODULE,
    ADDRESS_OFFSET,
    ADDRESS_SCOPE,
    ADDRESS_LINE,
    ADDRESS_COUNTS = ADDRESS_LINE + 2,
};
