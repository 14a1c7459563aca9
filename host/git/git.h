/* Runs git in the working folder. */
#pragma once

#include <glib.h>

/*
 * What git printed, less the last newline; or NULL, with what it said on stderr in `error`.
 * `index` is a file to use in place of the user's index, or NULL. The arguments end with NULL.
 */
char *git_run(const char *index, const char *const *arguments, GError **error);

#define GIT(error, ...) git_run(NULL, (const char *[]){ __VA_ARGS__, NULL }, error)

/* The hash of the commit that `name` means here, or NULL. */
char *git_find_commit(const char *name);
