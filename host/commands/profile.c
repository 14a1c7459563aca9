/* ringside profile, and ringside record, which is perf's name for it. */
#include "host/plan/profile.h"
#include "host/machine/this_host.h"

#include "host/base/fail.h"
#include "host/commands/commands.h"
#include "host/commands/measure.h"

static int run_profile(struct options *options, char **program)
{
    struct measurement measurement = {
        .command = "profile",
        .jobs = g_ptr_array_new(),
        .delivery = { .options = options, .passes_output = true },
    };

    if (!program[0])
        fail("name a program to profile: ringside profile [OPTION...] -- PROGRAM [ARG...]");
    if (options->trigger)
        fail("in a profile each event is its own trigger; name it with -e");
    if (options->sibling || options->repeats > 1 || options->topdown || options->topdown_level)
        fail("a profile takes no --sibling, --repeat or --topdown; give those to `ringside stat`");
    if (g_strcmp0(options->by, "total") == 0 && !options->stacks)
        fail("--by total needs call stacks; add -g");
    if ((options->iso || options->plan) && (options->folded || options->callgrind))
        fail("an image runs later; give --folded or --callgrind to `ringside listen` or `ringside "
             "report`");
    profile_add_jobs(measurement.jobs, options, program, host_has_pmu() && !host_kvm_obstacle());
    job_vary_seed(measurement.jobs->pdata[0]);
    return measure(&measurement);
}

#define PROFILE_COMMAND(word, line)                                                                \
    {                                                                                              \
        .name = (word), .summary = (line), .usage = "[OPTION...] -- PROGRAM [ARG...]",             \
        .about =                                                                                   \
            "Says in which functions, lines and instructions a Linux program's counts arise.\n"    \
            "Instructions and branches are counted exactly, on any machine; other events are\n"    \
            "sampled.",                                                                            \
        .example = "ringside " word " -g --html app.html -- ./app",                                \
        .groups = OPTIONS_PROFILING | OPTIONS_PROFILE_VIEWS | OPTIONS_EVENTS | OPTIONS_SAMPLING |  \
                  OPTIONS_PROGRAM | OPTIONS_FUNCTIONS | OPTIONS_MEASURING,                         \
        .stops_at_operand = true, .run = run_profile,                                              \
    }

const struct command command_profile =
    PROFILE_COMMAND("profile", "say where the counts go: functions, lines and call stacks");
const struct command command_record = PROFILE_COMMAND("record", "the same as profile");
