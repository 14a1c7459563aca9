/*
 * Puts a commit's files in the working tree, and then the user's own again.
 *
 * A copy elsewhere would not do. Build folders and virtual environments hold the tree's path, so a
 * copy would build or run the original's files; and the length of a path changes a count.
 *
 * HEAD, the index and untracked files are left alone. The user's files are kept under a ref
 * meanwhile, so that they outlive even a process that is killed.
 */
#pragma once

/* Fails unless the working folder is in a checkout that no earlier swap has left unfinished. */
void swap_check(void);

/* From here on, exit() also swaps back. */
void swap_in(const char *commit);

void swap_back(void);
