/* How a job ended, with the place of a fault. */
#include "host/decode/diagnose.h"
#include "host/decode/parts.h"
#include "host/result/migrate.h"

const char *decode_last_symbol(const struct job_decoding *decoding, const struct record_stop *stop,
                               uint64_t space, uint64_t ip)
{
    if (stop)
        return symbols_name(decoding->symbols, stop->space.value, diagnose_stop_vaddr(stop));
    return symbols_name(decoding->symbols, space, ip - 1);
}

static void add_stop(const struct job_decoding *decoding, const struct record_stop *record)
{
    struct job_result *job = decoding->job;
    struct stop *stop = job->stop = SHAPE_NEW(stop);
    struct diagnosis diagnosis = diagnose_stop(record);

    /* In ring 0 no instruction is privileged, and most hints do not hold. */
    if (job->snippet && job->snippet->ring_0 && record->signal)
        diagnosis = (struct diagnosis){ record->name, "" };
    if (*record->waits)
        diagnosis.hint = record->waits;
    job->signal = (int64_t)record->signal;
    job->reason =
        result_format("%s%s%s", diagnosis.name, *diagnosis.hint ? ": " : "", diagnosis.hint);
    stop->name = result_text(diagnosis.name);
    stop->ip = SOME(record->ip);
    stop->symbol = result_text(decode_last_symbol(decoding, record, 0, 0));
    stop->bytes = result_text(record->bytes);
    stop->address = record->address;
    migrate_logged_stop(job, record);
}

/* The first run that did not end as the first did; if all did, the first. */
static const struct run_log *telling_run(const struct job_decoding *decoding)
{
    const struct record_run *first = decoding->first_run->record;

    for (size_t i = 1; i < decoding->log->runs->len; i++) {
        const struct run_log *run = decoding->log->runs->pdata[i];

        if (run->record && (!text_is(run->record->outcome, first->outcome) ||
                            run->record->exit_code.value != first->exit_code.value)) {
            notices_add(&decoding->job->notices, runs_ended_unlike, i + 1);
            return first->exit_code.value || decoding->first_run->stop ? decoding->first_run : run;
        }
    }
    return decoding->first_run;
}

void decode_outcome(struct job_decoding *decoding)
{
    const char *refusal = decoding->log->record->refusal;
    struct job_result *job = decoding->job;

    if (*refusal) {
        job->outcome = ENDED_REFUSED;
        job->reason = result_text(refusal);
        return;
    }
    if (!decoding->first_run) {
        job->outcome = ENDED_LOST;
        job->reason = decoding->log->done ? RECORD_LOST : "the log ends while it runs";
        return;
    }

    const struct run_log *run = telling_run(decoding);

    job->outcome = result_text(run->record->outcome);
    job->reason = result_text(run->record->reason);

    /* The status of a shared job only says that all of its snippets ran. */
    if (job_exited(job))
        job->exit_code = decoding->shared ? SOME(0) : run->record->exit_code;
    if (run->stop) {
        add_stop(decoding, run->stop);
        decode_backtrace(decoding, run, diagnose_stop_vaddr(run->stop));
    }
}
