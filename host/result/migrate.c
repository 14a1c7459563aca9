/* Brings a result of an earlier release up to date. tests/compatibility/ has one of each. */
#include "host/result/migrate.h"

#include "host/result/notices.h"
#include "lib/base.h"

struct sentence {
    const char *pattern;
    enum notice_code code;
};

/* Up to 0.2.0 only sentences were stored. These are the ones on which something acted. */
static const struct sentence warnings[] = {
    { "memory ran out|could make no more files", NOTICE_memory_ran_out },
    { "standard input, which is empty", NOTICE_stdin_empty },
    { "regions beyond .* ignored", NOTICE_too_many_regions },
    { "regions with .* ignored", NOTICE_region_name_too_long },
    { "region that was not open", NOTICE_region_not_open },
    { "had not ended when the first did", NOTICE_processes_cut_short },
    { "a fault killed one of", NOTICE_child_faulted },
    { "tried to start a 32-bit program", NOTICE_program_32_bit },
    { "", NOTICE_uncoded },
};

static const struct sentence problems[] = {
    { "^the kernel stopped", NOTICE_kernel_stopped },
    { "^nothing was run", NOTICE_nothing_ran },
    { "^the log stops", NOTICE_log_cut_short },
    { "^[0-9]+ of the log", NOTICE_records_lost },
    { "", NOTICE_capture_failed },
};

/* The last of `sentences` matches any text. */
static void add_coded(struct notice_list *notices, const struct sentence *sentences,
                      const char *text)
{
    while (!g_regex_match_simple(sentences->pattern, text, G_REGEX_RAW, 0))
        sentences++;
    notices_add_logged(notices, notice_table[sentences->code].code, text);
}

/* A sentence is among `texts` if it is from JSON, and a notice with no code if it is from a log. */
static void give_codes(struct notice_list *notices, struct text_list *texts)
{
    struct notice_list stored = *notices;

    *notices = (struct notice_list){ 0 };
    FOR_EACH (notice, stored) {
        if (*notice->code) {
            list_add(notices, notice);
            continue;
        }
        add_coded(notices, warnings, notice->text);
        SHAPE_FREE(notice, notice);
    }
    g_free(stored.at);
    FOR_EACH (text, *texts)
        add_coded(notices, warnings, text);
    texts->len = 0;
}

/* The TSC runs in every ring, though 0.1.0 called its scope `user`. */
static void widen_timed_scopes(const struct count_map *counts)
{
    FOR_EACH (count, *counts)
        if (text_is(count->source, FROM_TIMED) && *count->scope && !count->calibrated)
            count->scope = "user+kernel";
}

static void migrate_job(struct job_result *job)
{
    give_codes(&job->notices, &job->warnings);

    /* Up to 0.2.0, only its `about` told a built-in workload from a user's program. */
    job->built_in |= *job->about != '\0';
    widen_timed_scopes(&job->counts);
    FOR_EACH (region, job->regions)
        widen_timed_scopes(&region->counts);
}

void migrate_result(struct result *result)
{
    give_codes(&result->notices, &result->warnings);
    FOR_EACH (text, result->problems)
        add_coded(&result->notices, problems, text);
    result->problems.len = 0;
    FOR_EACH (job, result->jobs)
        migrate_job(job);
}

/* 0.1.0 ran no signal handlers, and said in the log when a program had one. */
void migrate_logged_stop(struct job_result *job, const struct record_stop *stop)
{
    if (stop->handled.value)
        notices_add(&job->notices, handler_not_run);
}
