/* A job as the host builds it, and the plan that is made of such jobs. */
#pragma once

#include "abi/plan.h"
#include "host/options/options.h"
#include "host/plan/program.h"
#include "host/result/result.h"

#define JOB_DEFAULT_EVENTS "instructions,cycles,branches,branch-misses"

struct job {
    struct plan_job settings; /* its flags and numbers; plan_write() fills in the rest */
    char *name;
    struct program program;
    GPtrArray *arguments, *environment; /* of strings */
    struct job_files *files;
    GBytes *input;            /* NULL if there is none, and with JOB_INPUT_STREAM */
    bool has_private_input;   /* its standard input, or a variable that --env passed on */
    bool times_itself;        /* its findings are times, which translation would make wrong */
    GBytes *virtual_cpuid;    /* for ENGINE_TRANSLATED; may be NULL */
    GPtrArray *events;        /* of struct event */
    GArray *msrs;             /* of struct plan_msr */
    struct job_result *about; /* what is known of its result; it comes back in the log */
    GPtrArray *members;       /* the jobs whose work it tries to do in one program; NULL for most */
};

/* The events that the options name, or `defaults` if they name none. Fails on a bad name. */
GPtrArray *job_events(const struct options *options, const char *defaults);

/*
 * Appends to `jobs` one that runs `program` with `argv` and counts `events`, under the options;
 * after it, the --sibling program if there is one. Fails on bad input.
 */
struct job *job_add(GPtrArray *jobs, const struct options *options, const char *program,
                    char *const *argv, GPtrArray *events);

/* Fails past a limit. */
GBytes *plan_write(const GPtrArray *jobs, const char *command);

/* Whether it holds, or has read, a file that not every user may read. */
static inline bool job_is_private(const struct job *job)
{
    return job->files->has_private || job->has_private_input;
}

/* JSON that adds to the job's `about` what it has been given since the plan was written. `more` is
 * a part of that. */
char *plan_describe_supplied(const struct job *job, struct job_result *more);

/* Unless --seeds gave a number, lets the kernel run it with further seeds if they could matter. */
void job_vary_seed(struct job *job);
