/* The environment of a job's program. */
#pragma once

#include "host/result/result.h"

#include "host/options/options.h"

struct environment {
    char **on_host; /* NAME=VALUE, ending with NULL. Paths in it hold on this machine */
    char **in_job;  /* the same, with the working folder spelled as the program knows it */
};

/* `here` is the working folder, or NULL if it is not to be respelled. Fails on a bad --env. */
struct environment environment_make(const struct options *options, const char *here);

/* For the result: every name, one digest of all, and only the values that --env named. */
struct job_environment *environment_describe(char **in_job, const GPtrArray *named);
