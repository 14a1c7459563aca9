/* ringside check: a job for each place where checks are made. */
#include <string.h>

#include "abi/checks.h"
#include "host/base/assets.h"
#include "host/base/fail.h"
#include "host/commands/commands.h"
#include "host/commands/measure.h"
#include "host/events/events.h"
#include "host/machine/this_host.h"

#define DEFAULT_CORES 2

static const struct {
    const char *name, *about;
    enum check_place place;
} checks[] = {
#define CHECK_ENTRY(function, name, place, about) { name, about, PLACE_##place },
    FOR_EACH_CHECK(CHECK_ENTRY)
};

static void describe_checks(void)
{
    puts("Those with a * are made on every CPU, unless --cpu names one.\n");
    for (size_t i = 0; i < ARRAY_LEN(checks); i++)
        printf("  %-19s %c %s\n", checks[i].name, checks[i].place == PLACE_EACH_CPU ? '*' : ' ',
               checks[i].about);
}

static void require_known(char **names)
{
    for (; *names; names++) {
        size_t i = 0;

        while (i < ARRAY_LEN(checks) && strcmp(checks[i].name, *names) != 0)
            i++;
        if (i == ARRAY_LEN(checks))
            fail("there is no check '%s'; `ringside check --help` lists them", *names);
    }
}

static struct job *add_job(GPtrArray *jobs, const struct options *options, const char *name)
{
    g_autofree char *program = assets_path("check");
    struct job *job =
        job_add(jobs, options, program, (char *[]){ (char *)name, NULL }, event_list_new());

    job->settings.flags |= JOB_BUILT_IN;
    job->settings.engine = ENGINE_PASSTHROUGH;
    return job;
}

static void add_argument(struct job *job, const char *argument)
{
    g_ptr_array_add(job->arguments, g_strdup(argument));
}

/* Returns NULL if none of the checks named is made there. */
static struct job *add_checks(GPtrArray *jobs, const struct options *options, char **names,
                              enum check_place place)
{
    static const char *const job_names[PLACE_COUNT] = {
        [PLACE_EACH_CPU] = "core",
        [PLACE_SIBLINGS] = "threads",
        [PLACE_ONE_CPU] = "pmu",
    };
    struct job *job = NULL;

    for (size_t i = 0; i < ARRAY_LEN(checks); i++) {
        if (checks[i].place != place ||
            (*names && !g_strv_contains((const char *const *)names, checks[i].name)))
            continue;
        job = job ? job : add_job(jobs, options, job_names[place]);
        add_argument(job, checks[i].name);
    }
    if (job && place == PLACE_EACH_CPU && !options->cpu)
        job->settings.cpu = JOB_CPU_ALL;
    if (job && job->settings.cpu == JOB_CPU_ALL)
        add_argument(job, CHECK_BRIEF);
    if (job && place == PLACE_SIBLINGS) {
        struct job *leaker = add_job(jobs, options, "leaker");

        job->settings.cpu = 0; /* whose sibling, or lack of one, is known from the start */
        leaker->settings.flags |= JOB_SIBLING;
        add_argument(leaker, CHECK_LEAKER);
    }
    return job;
}

static int run_check(struct options *options, char **names)
{
    struct measurement measurement = {
        .command = "check",
        .jobs = g_ptr_array_new(),
        .prefers_kvm = host_has_pmu(), /* a PMU that fails the self-test most needs this */
        .delivery = { .options = options },
    };
    struct job *last = NULL;

    require_known(names);
    measurement.delivery.needs_real_pmu =
        options->setup.where.kind == TARGET_AUTO && options->setup.engine != ENGINE_TRANSLATED;
    if (options->csv || options->trace || options->bencher || options->benchmark_json ||
        options->separator)
        fail("--csv, --trace, --bencher, --benchmark-json and -x are for counts; checks go to "
             "--json, --tap, --junit or --html");
    if (!options->cpu && !options->cpu_count)
        options->cpu_count = options->smt ? 2 * DEFAULT_CORES : DEFAULT_CORES;
    for (enum check_place place = 0; place < PLACE_COUNT; place++) {
        struct job *job = add_checks(measurement.jobs, options, names, place);

        last = job ? job : last;
    }
    if (last)
        add_argument(last, CHECK_VERDICT);
    if (options->suite)
        run_add_suite(measurement.jobs, options);
    return measure(&measurement);
}

const struct command command_check = {
    .name = "check",
    .summary = "find out whether this machine's counters work",
    .usage = "[OPTION...] [CHECK...]",
    .about = "Finds out whether this machine's counters work, and how well. It makes the checks "
             "named, or all.",
    .describe = describe_checks,
    .example = "ringside check --junit pmu.xml",
    .groups = (OPTIONS_MEASURING & ~OPTIONS_JOB) | OPTIONS_CHECKS | OPTIONS_CHECKING,
    .run = run_check,
};
