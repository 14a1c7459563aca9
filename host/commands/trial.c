/* The trial run that finds an image's files. */
#include "host/commands/trial.h"

#include "host/base/fail.h"
#include "host/commands/launch.h"
#include "host/commands/missed.h"
#include "host/plan/supply.h"
#include "host/result/notices.h"

/* Says what the image will lack, while the user can still add it. */
static void tell_of_trial(const struct decoded *trial, const struct options *options)
{
    missed_review(trial->result, trial->log, options);
    FOR_EACH (job, trial->result->jobs) {
        if (!job_exited(job))
            notice("the run that found the program's files was cut short, so some may be missing");
        FOR_EACH (item, job->notices)
            if (notice_is(item, NOTICE_files_denied))
                notice("warning: in a trial run, %s", item->text);
    }
}

void trial_find_files(const struct measurement *measurement)
{
    const struct options *given = measurement->delivery.options;
    struct options options;
    struct measurement trial = { .command = "stat", .jobs = g_ptr_array_new() };
    struct capture capture = { 0 };
    g_autoptr(GError) error = NULL;
    struct decoded decoded;

    options_init(&options);
    options.quiet = true;
    options.memory_bytes = given->memory_bytes;
    trial.delivery.options = &options;
    for (size_t i = 0; i < measurement->jobs->len; i++)
        g_ptr_array_add(trial.jobs, supply_trial_job(measurement->jobs->pdata[i],
                                                     job_events(&options, "instructions")));
    launch(&trial, &capture);
    if (capture_signal())
        exit(EXIT_SIGNAL + capture_signal());
    if (capture.trouble || !decode_log(&decoded, capture.reader, &error))
        fail("the trial run that finds the program's files failed: %s; --no-auto-files does "
             "without one",
             capture.trouble ? capture.trouble : error->message);
    for (size_t i = 0; i < measurement->jobs->len; i++) {
        struct job *job = measurement->jobs->pdata[i];

        supply_close(job);
        if (i < decoded.log->jobs->len)
            job->about->native_misses =
                missed_natively(decoded.result->jobs.at[i], decoded.log->jobs->pdata[i]);
    }

    /* Otherwise the real run follows at once, and its result tells. */
    if (given->iso || given->plan)
        tell_of_trial(&decoded, given);
}
