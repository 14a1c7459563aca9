/* Finds the function that a user names, and knows it again in another build. */
#pragma once

#include "host/profile/profile.h"

/* How a name fits what was typed, from best to worst. */
enum match {
    MATCH_WHOLE,     /* parse(char const*), or one of the compiler's copies of that */
    MATCH_NO_TYPES,  /* json::parse */
    MATCH_LAST_PART, /* parse */
    MATCH_NONE,
};

/* By its name or an alias. As in a debugger, "reader.c:parse" fits only that file's function. */
enum match match_scope(const struct profile_scope *scope, const char *wanted);

/*
 * What tells a function from a namesake: its source file, or without debug information the one that
 * a static function is private to. Otherwise MATCH_EXTERN.
 */
const char *match_origin(const struct profile_scope *scope);

#define MATCH_EXTERN "extern"

/* The best fit among the scopes in which anything was counted. */
enum match match_best(const struct profile *profile, const char *wanted);

/* Without what a compiler adds to its copies and parts of a function: .cold, .isra.0 and so on. */
const char *match_stable_name(const char *name);

/* "; did you mean X?" for the costliest function whose name holds `wanted`, or "". */
const char *match_suggestion(const struct profile *profile, const char *wanted);
