/* ringside suite: runs a benchmark suite as it is, and makes a region of each benchmark. */
#include "host/base/fail.h"
#include "host/commands/commands.h"
#include "host/commands/measure.h"
#include "host/plan/profile.h"
#include "host/plan/watch.h"
#include "host/suite/benchmarks.h"
#include "host/suite/harness.h"

#define SUITE_EVENTS "instructions," MODEL_COST

#define SUITE_TIMEOUT_MS   (30 * 60 * 1000)
#define SUITE_MEMORY_BYTES (2 * GIB) /* test runners start several interpreters */
#define KEPT_OUTPUT_BYTES  (256 * MIB)

static void check_options(const struct options *options, char **command)
{
    if (!command[0])
        fail("name the command that runs your benchmarks: ringside suite [OPTION...] -- COMMAND");
    if (options->step)
        fail("only translation can find a suite's benchmarks; leave out --step");
    if (options->sibling || options->repeats > 1 || options->seeds > 1 || options->topdown ||
        options->topdown_level)
        fail("a suite takes no --sibling, --repeat, --seeds or --topdown; give "
             "those to `ringside stat`");
    if (options->bbv)
        fail("a suite's profile has no intervals; give --bbv to `ringside profile`");
    if (!options->stacks &&
        (options->by || options->annotate || options->folded || options->callgrind))
        fail("--by, --annotate, --folded and --callgrind need the benchmarks' profiles; add -g");
}

/* Its profile has those of the events that can be counted exactly at each address. */
static struct job *add_job(GPtrArray *jobs, const struct options *options, char **argv)
{
    GPtrArray *events = job_events(options, SUITE_EVENTS);

    if (!options->stacks)
        return job_add(jobs, options, argv[0], argv, events);
    return profile_add_exact_job(jobs, options, argv, events);
}

/*
 * A harness that times itself has one clock, so its cost takes a second run. So does that of a
 * benchmark which began before the model was on. That run's output is kept in the log, and is not
 * shown.
 */
static bool prepare_run_for_cost(const struct measurement *measurement,
                                 const struct capture *capture)
{
    const struct relay *relay = measurement->delivery.relay;
    struct job *job = measurement->jobs->pdata[0];
    struct decoded first;

    if (capture->trouble || !decode_log(&first, capture->reader, NULL))
        return false;
    benchmarks_complete(first.result, first.log, relay ? relay->kept : NULL);

    bool is_needed = first.result->complete && benchmarks_need_cost(first.result->jobs.at[0]);

    if (is_needed) {
        job->settings.flags &= ~JOB_MODEL_LATER;
        json_object_del(job->about->watching, "model_later");
        job->settings.output_max_bytes = job->settings.output_max_bytes ?: KEPT_OUTPUT_BYTES;
    }
    if (is_needed && benchmarks_are_timed(first.result->jobs.at[0])) {
        json_object_set_new(job->about->watching, "earlier",
                            benchmarks_save_instructions(first.result->jobs.at[0]));
        job->settings.flags |= JOB_COST_CLOCK;
    }
    decode_free(&first);
    return is_needed;
}

static int run_suite(struct options *options, char **command)
{
    struct measurement measurement = {
        .command = "suite",
        .jobs = g_ptr_array_new(),
        .extra_memory_bytes = SUITE_MEMORY_BYTES,
        .prepare_rerun = prepare_run_for_cost,
        .delivery = { .options = options, .passes_output = true },
    };

    check_options(options, command);
    harness_set_environment(options, command);
    if (!options->timeout_ms)
        options->timeout_ms = SUITE_TIMEOUT_MS;

    /* A log must hold the harness's report, to be decoded again. */
    if (options->log && !options->max_output_bytes)
        options->max_output_bytes = KEPT_OUTPUT_BYTES;

    char **argv = harness_make_command(command);
    struct job *job = add_job(measurement.jobs, options, argv);
    bool collects_later = g_strcmp0(options->collect_at_start, "no") == 0;

    job->about->suite = true;
    watch_add(job, JOB_VALGRIND | (collects_later ? JOB_COLLECT_LATER : 0));
    if (options->stacks)
        json_object_set_new(job->about->watching, "wants_profiles", json_true());
    if (harness_needs_fast_clock(argv)) {
        job->settings.flags |= JOB_FAST_CLOCK;
        json_object_set_new(job->about->watching, "clock_rate", json_integer(PLAN_FAST_CLOCK_RATE));
    }

    /* Other events, profiles and functions need the model throughout, and an image has one run. */
    if (!options->events->len && !options->detail && !options->metric_groups->len &&
        !options->metrics->len && !options->metric_files->len && !options->stacks &&
        !options->functions->len && !options_job_travels(options)) {
        watch_add(job, JOB_MODEL_LATER);
        json_object_set_new(job->about->watching, "model_later", json_true());
    }
    return measure(&measurement);
}

const struct command command_suite = {
    .name = "suite",
    .summary = "run a benchmark suite, with a row for each benchmark",
    .usage = "[OPTION...] -- COMMAND [ARG...]",
    .about =
        "Runs a benchmark suite as it is, and counts one iteration of each benchmark. It knows\n"
        "CodSpeed's libraries, Callgrind's and Cachegrind's macros, Google Benchmark,\n"
        "go test -bench, Rust's bench format and pytest-benchmark.",
    .example = "ringside suite --json new.json -- pytest tests/benchmarks",
    .groups = OPTIONS_BENCHMARKS | OPTIONS_FUNCTIONS | OPTIONS_PROFILE_VIEWS | OPTIONS_EVENTS |
              OPTIONS_PROGRAM | OPTIONS_MEASURING,
    .stops_at_operand = true,
    .run = run_suite,
};
