/* ringside stat and ringside sample: measure one program. */
#include "host/base/fail.h"
#include "host/commands/commands.h"
#include "host/commands/measure.h"

#define GROUPS (OPTIONS_EVENTS | OPTIONS_FUNCTIONS | OPTIONS_PROGRAM | OPTIONS_MEASURING)

static int measure_program(const struct options *options, const char *command, char **program)
{
    struct measurement measurement = {
        .command = command,
        .jobs = g_ptr_array_new(),
        .delivery = { .options = options, .passes_output = true },
    };

    if (!program[0])
        fail("name a program to measure: ringside %s [OPTION...] -- PROGRAM [ARG...]", command);
    job_add(measurement.jobs, options, program[0], program,
            job_events(options, JOB_DEFAULT_EVENTS));
    job_vary_seed(measurement.jobs->pdata[0]);
    return measure(&measurement);
}

static int run_stat(struct options *options, char **program)
{
    return measure_program(options, "stat", program);
}

const struct command command_stat = {
    .name = "stat",
    .summary = "count events in a Linux program and its regions",
    .usage = "[OPTION...] -- PROGRAM [ARG...]",
    .about = "Counts events in a Linux program, and in the regions that it marks.",
    .example = "ringside stat -e instructions,branch-misses -- sort notes.txt",
    .groups = GROUPS,
    .stops_at_operand = true,
    .run = run_stat,
};

static int run_sample(struct options *options, char **program)
{
    if (!options->every)
        fail("sample needs a period of at least %d (1 with --step), such as --every 1M",
             PLAN_PERIOD_MIN);
    return measure_program(options, "sample", program);
}

const struct command command_sample = {
    .name = "sample",
    .summary = "read every counter each N instructions",
    .usage = "[--every N] [OPTION...] -- PROGRAM [ARG...]",
    .about = "Reads every counter each time a Linux program has run N more instructions.",
    .example = "ringside sample --every 1M --html gzip.html -- gzip -9c big.txt",
    .groups = GROUPS | OPTIONS_SAMPLING,
    .default_every = 1000000,
    .stops_at_operand = true,
    .run = run_sample,
};
