/* Checks the jobs' options, and then writes an image of them, or runs them and reports. */
#include "host/commands/measure.h"

#include <string.h>

#include "host/base/fail.h"
#include "host/base/file.h"
#include "host/commands/candidates.h"
#include "host/commands/image.h"
#include "host/commands/launch.h"
#include "host/commands/trial.h"
#include "host/decode/snippet.h"
#include "host/plan/supply.h"
#include "host/plan/watch.h"

/*
 * A reason to run a plan again: snippets share a job to save time, and one that fails must
 * not cost the others their results. This puts the members of each such job in its place, and
 * returns whether there was one.
 */
static bool split_failed_jobs(GPtrArray *jobs, const struct capture *capture)
{
    size_t count = jobs->len;
    bool any_shared = false;

    for (size_t i = 0; i < count; i++)
        any_shared |= ((struct job *)jobs->pdata[i])->members != NULL;
    if (!any_shared || capture->trouble || !capture->latest)
        return false;

    struct boot_log *log = gather_boot((struct boot *)capture->latest);

    for (size_t i = log->jobs->len; i--;) {
        const struct job_log *ran = log->jobs->pdata[i];
        const GPtrArray *members =
            ran->id < count ? ((struct job *)jobs->pdata[ran->id])->members : NULL;

        if (!members || !snippet_shared_job_failed(ran))
            continue;
        jobs->pdata[ran->id] = members->pdata[0];
        for (size_t member = 1; member < members->len; member++)
            g_ptr_array_insert(jobs, (int)(ran->id + member), members->pdata[member]);
    }
    gather_free(log);
    return jobs->len > count;
}

/*
 * What only lies in a folder is left out unless the command line names it, since that is where the
 * last run's results are.
 */
static void claim_inputs(const struct job *job)
{
    for (size_t i = 0; i < job->files->list->len; i++) {
        const struct job_file *file = job->files->list->pdata[i];

        if (file->is_code || file == job->program.file)
            file_claim_input(file->host_path);
    }
    for (size_t i = 1; i < job->arguments->len; i++)
        if (strcmp(job->arguments->pdata[i], "-") != 0)
            file_claim_input(job_files_path_in_word(job->arguments->pdata[i]));
}

static int write_images(const struct measurement *measurement)
{
    const struct options *options = measurement->delivery.options;
    struct candidate given = candidates_as_given(measurement);
    g_autofree char *flags = launch_boot_flags(options, false);

    image_prepare(options);
    if ((options->iso || options->plan) && supply_is_needed(measurement->jobs))
        trial_find_files(measurement);

    GPtrArray *jobs = candidates_make_jobs(measurement, &given);
    g_autoptr(GBytes) plan = plan_write(jobs, measurement->command);

    return image_write(options, jobs, plan, flags);
}

static int run_and_deliver(struct measurement measurement)
{
    const struct job *first = measurement.jobs->len ? measurement.jobs->pdata[0] : NULL;
    struct capture capture = { .saved = deliver_open_log(measurement.delivery.options) };
    struct relay relay;

    measurement.delivery.jobs = measurement.jobs;
    if (first && !first->settings.output_max_bytes) {
        relay = relay_start(deliver_output_path(&measurement.delivery));
        relay.kept = first->about->suite ? g_string_new(NULL) : NULL;
        measurement.delivery.relay = &relay;
    }
    launch(&measurement, &capture);
    if (split_failed_jobs(measurement.jobs, &capture) ||
        (measurement.prepare_rerun && measurement.prepare_rerun(&measurement, &capture))) {
        launch_discard_log(&capture);
        launch(&measurement, &capture);
    }
    return deliver_capture(&measurement.delivery, &capture);
}

int measure(const struct measurement *measurement)
{
    const struct options *options = measurement->delivery.options;

    if (!options->every && (options->trigger || options->exact || options->max_samples))
        fail("--trigger, --exact and --max-samples need a period; add --every N");
    if (options->margin && !options->exact)
        fail("--margin applies only to --exact; add that, or leave it out");
    if (options->functions->len)
        watch_add_functions(measurement->jobs->pdata[0], options);
    for (size_t i = 0; i < measurement->jobs->len; i++)
        claim_inputs(measurement->jobs->pdata[i]);
    for (size_t i = 0; i < options->files->len; i++)
        file_claim_input(options->files->pdata[i]);
    if (options->iso || options->plan || options->kernel)
        return write_images(measurement);
    if (options->serve || options->uart || options->finish)
        fail("--serve, --uart and --finish describe an image; add --iso FILE");
    deliver_prepare(options);
    if (options_job_travels(options) && supply_is_needed(measurement->jobs))
        trial_find_files(measurement);
    return run_and_deliver(*measurement);
}
