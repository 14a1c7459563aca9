/* Finds a program and all that it needs to start, without running anything. */
#pragma once

#include "host/plan/files.h"

struct program {
    char *path; /* by which the job starts it */
    struct job_file *file;
};

/*
 * Adds the program or script, which is looked for on PATH unless it has a slash, with its
 * interpreter and libraries. Fails if it cannot run.
 */
struct program program_add(struct job_files *files, const char *name, char **environment);
