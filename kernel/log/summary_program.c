/* What a program wrote, and the files that it did not find. */
#include "kernel/log/summary_job.h"
#include "lib/bytes.h"

#define FULL_OUTPUT_BYTES  (16 * KIB)
#define BRIEF_OUTPUT_BYTES 256
#define MISSES_NAMED_MAX   8

/* So that no line of a program's can pass for one of the summary's. */
#define OUTPUT_MARGIN "  | "

static uint64_t output_max_bytes(void)
{
    return summary_text_length() == SUMMARY_FULL ? FULL_OUTPUT_BYTES : BRIEF_OUTPUT_BYTES;
}

void summary_print_output(unsigned job_number, const void *bytes, size_t size_bytes)
{
    struct summary_job *job = summary_job_of(job_number);
    const char *text = bytes;
    size_t shown_bytes = size_bytes;

    if (summary_text_length() == SUMMARY_NONE)
        return;

    /* A built-in workload's output is its results. */
    if (!job->record.built_in) {
        shown_bytes =
            MIN(size_bytes, output_max_bytes() - MIN(job->output_bytes, output_max_bytes()));
        job->output_bytes += size_bytes;
    }
    for (const char *c = text; c < text + shown_bytes; c++) {
        if (*c == '\r')
            continue;
        if (!job->output_line_is_open && !job->record.built_in)
            log_summary(OUTPUT_MARGIN);
        log_summary("%c", *c && *c != '\t' ? *c : ' ');
        job->output_line_is_open = *c != '\n';
    }
}

void summary_end_output(struct summary_job *job)
{
    bool is_cut = job->output_bytes > output_max_bytes();

    if (job->output_line_is_open)
        log_summary(is_cut ? "...\n" : "\n");
    if (is_cut)
        log_summary("  ...and %'lu more bytes of output: `ringside report` shows them\n",
                    job->output_bytes - output_max_bytes());
    job->output_line_is_open = false;
    job->output_bytes = 0;
}

/* Loaders, libraries and a search of PATH look in such folders for much that they do without. */
static bool is_system_file(const char *path)
{
    static const char *const folders[] = { "/etc/", "/usr/", "/lib",  "/sbin/",   "/proc/",
                                           "/sys/", "/dev/", "/run/", "/var/run/" };

    for (size_t i = 0; i < ARRAY_LEN(folders); i++)
        if (string_after(path, folders[i]))
            return true;
    for (const char *c = path; *c; c++)
        if (string_after(c, "/bin/") || string_after(c, "/shims/"))
            return true;
    return false;
}

void summary_print_missing(const struct record_missing *record)
{
    struct summary_job *job = summary_job_of(record->job);
    const char *relative = string_after(record->path, PLAN_WORKING_DIRECTORY "/");

    if (is_system_file(record->path))
        job->missed_system_files++;
    else if (job->missed_inputs++ < MISSES_NAMED_MAX)
        log_summary("  file not found: %s\n", relative ? relative : record->path);
}

void summary_end_missing(struct summary_job *job)
{
    if (job->missed_inputs > MISSES_NAMED_MAX)
        log_summary("  ...and %u more files were not found\n",
                    job->missed_inputs - MISSES_NAMED_MAX);
    if (job->missed_system_files)
        log_summary("  lookups that failed in folders of the system or of programs: %u\n",
                    job->missed_system_files);
    job->missed_inputs = job->missed_system_files = 0;
}
