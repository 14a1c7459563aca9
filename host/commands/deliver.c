/*
 * An output that fails costs no other. An incomplete result never replaces a file: it goes beside
 * it, as FILE.partial.
 */
#include "host/commands/deliver.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/fail.h"
#include "host/base/file.h"
#include "host/base/text.h"
#include "host/commands/fetch.h"
#include "host/commands/missed.h"
#include "host/plan/job.h"
#include "host/profile/name.h"
#include "host/render/render.h"
#include "host/result/focus.h"
#include "host/result/notices.h"
#include "host/suite/benchmarks.h"
#include "lib/base.h"

#define PARTIAL_SUFFIX ".partial"

static const struct {
    size_t offset; /* of the path in struct options */
    void (*render)(const struct result *result, FILE *out);
    const char *profile_option; /* for a form that only a profile has */
} forms[] = {
    { offsetof(struct options, json), result_write_json, NULL },
    { offsetof(struct options, csv), render_csv, NULL },
    { offsetof(struct options, html), render_html, NULL },
    { offsetof(struct options, trace), render_trace, NULL },
    { offsetof(struct options, tap), render_tap, NULL },
    { offsetof(struct options, junit), render_junit, NULL },
    { offsetof(struct options, folded), render_folded, "--folded" },
    { offsetof(struct options, callgrind), render_callgrind, "--callgrind" },
    { offsetof(struct options, bbv), render_bbv, "--bbv" },
    { offsetof(struct options, pprof), render_pprof, "--pprof" },
    { offsetof(struct options, bencher), render_bencher, NULL },
    { offsetof(struct options, benchmark_json), render_benchmark_json, NULL },
    { offsetof(struct options, bug_report), render_bug_report, NULL },
};

static const char *path_of(const struct options *options, size_t form)
{
    return *(const char *const *)((const char *)options + forms[form].offset);
}

/* Unlike SIG_IGN, a handler is not handed down to the programs that we start. */
static void let_write_fail(int number)
{
    (void)number;
}

void deliver_prepare(const struct options *options)
{
    const char *others[] = { options->table, options->log, options->program_output };

    signal(SIGPIPE, let_write_fail);
    signal(SIGXFSZ, let_write_fail);
    name_search_in(options->symbols);
    if (options->fetch)
        fetch_prepare(options->fetch);
    for (size_t i = 0; i < ARRAY_LEN(others); i++)
        if (others[i])
            file_claim_output(others[i]);
    for (size_t i = 0; i < ARRAY_LEN(forms); i++)
        if (path_of(options, i))
            file_claim_output(path_of(options, i));
}

/* Of two failures to write, the one that was reported sets the exit status. */
static int worse(int status, int other)
{
    return !status || other == EXIT_RINGSIDE ? other : status;
}

static bool holds_something(const char *path)
{
    struct stat status;

    return strcmp(path, "-") != 0 && !g_str_has_prefix(path, "/dev/") && stat(path, &status) == 0 &&
           S_ISREG(status.st_mode) && status.st_size;
}

/* The widest mode for what holds the program's output or files. `result` may be NULL. */
static mode_t mode_for_output(const struct delivery *delivery, const struct result *result)
{
    bool is_private = delivery->is_private;

    for (size_t i = 0; delivery->jobs && i < delivery->jobs->len; i++)
        is_private |= job_is_private(delivery->jobs->pdata[i]);
    for (size_t i = 0; result && i < result->jobs.len; i++)
        is_private |= result->jobs.at[i]->private_inputs;
    return is_private ? FILE_MODE_PRIVATE : FILE_MODE_PUBLIC;
}

static bool holds_private_file(const struct boot_log *log)
{
    for (size_t i = 0; i < log->jobs->len; i++) {
        const GArray *files = ((const struct job_log *)log->jobs->pdata[i])->files;

        for (size_t j = 0; j < files->len; j++)
            if (!(g_array_index(files, struct file_log, j).record->mode.value & S_IROTH))
                return true;
    }
    return false;
}

/* The mode that the log gets if it turns out to hold nothing private; 0 if it is no regular file.
 */
static mode_t open_log_mode;

/* It is written in place, so that what has arrived outlives a crash. Meanwhile it is private. */
struct file_writer *deliver_open_log(const struct options *options)
{
    static struct file_writer log;
    struct stat status;

    if (!options->log)
        return NULL;
    if (file_is_written_directly(options->log)) {
        log = file_begin(options->log);
        return &log;
    }

    mode_t mask = umask(0);

    umask(mask);
    open_log_mode = FILE_MODE_PUBLIC & ~mask;
    if (stat(options->log, &status) == 0)
        open_log_mode &= status.st_mode | S_IRWXU;
    log.path = g_strconcat(options->log, holds_something(options->log) ? PARTIAL_SUFFIX : "", NULL);

    int descriptor = open(log.path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, FILE_MODE_PRIVATE);

    if (descriptor < 0)
        fail("cannot write %s: %s", log.path, strerror(errno));
    fchmod(descriptor, FILE_MODE_PRIVATE);
    log.stream = fdopen(descriptor, "w");
    return &log;
}

static int close_log(const struct options *options, struct file_writer *log, bool complete,
                     mode_t mode)
{
    g_autofree char *path = g_strdup(log->path);
    bool is_beside = open_log_mode && strcmp(path, options->log) != 0;

    if (open_log_mode)
        fchmod(fileno(log->stream), open_log_mode & mode);

    int status = file_commit(log);

    if (is_beside && (status || !complete)) {
        notice("kept %s as it was; the incomplete log is %s", options->log, path);
    } else if (is_beside && rename(path, options->log) != 0) {
        notice("cannot replace %s: %s; the log is %s", options->log, strerror(errno), path);
        return EXIT_RINGSIDE;
    }
    return status;
}

static struct file_writer begin_with_mode(const char *path, const struct result *result,
                                          mode_t mode)
{
    g_autofree char *partial = g_strconcat(path, PARTIAL_SUFFIX, NULL);

    if (result->complete || !holds_something(path))
        return file_begin_with_mode(path, mode);
    notice("kept %s as it was; the incomplete result is %s", path, partial);
    return file_begin_with_mode(partial, mode);
}

static struct file_writer begin(const char *path, const struct result *result)
{
    return begin_with_mode(path, result, FILE_MODE_PUBLIC);
}

/* A log from elsewhere may hold anything, and a terminal would obey it. */
static void show_safely(const GString *bytes)
{
    g_auto(GStrv) lines = g_strsplit(bytes->str, "\n", -1);

    for (char **line = lines; *line; line++) {
        g_autofree char *printable = text_printable(*line);

        if (line[1] || **line)
            fprintf(stderr, "%s\n", printable);
    }
}

/* `out` takes the program's standard output; if NULL, that joins its standard error. */
static void write_output(const struct delivery *delivery, const struct job_log *job,
                         struct file_writer *out)
{
    for (size_t i = 0; !job->record->built_in && i < job->output->len; i++) {
        const struct output_log *piece = &g_array_index(job->output, struct output_log, i);

        if (out && !piece->is_stderr)
            file_write(out, piece->bytes->str, piece->bytes->len);
        else if (!delivery->passes_output && isatty(STDERR_FILENO))
            show_safely(piece->bytes);
        else
            fwrite(piece->bytes->str, 1, piece->bytes->len, stderr);
    }
}

/* Whether an output other than the program's goes to standard output. */
static bool takes_stdout(const struct options *options)
{
    for (size_t i = 0; i < ARRAY_LEN(forms); i++)
        if (file_is_stdout(path_of(options, i)))
            return true;
    return file_is_stdout(options->log) || file_is_stdout(options->table);
}

const char *deliver_output_path(const struct delivery *delivery)
{
    if (delivery->options->program_output)
        return delivery->options->program_output;
    return delivery->passes_output && !takes_stdout(delivery->options) ? "-" : NULL;
}

static int deliver_output(const struct delivery *delivery, const struct result *result,
                          const struct boot_log *log)
{
    const char *path = deliver_output_path(delivery);
    struct relay *relay = delivery->relay;
    struct file_writer out = { 0 };

    if (relay && !relay->is_spooled)
        out = relay->out;
    else if (path)
        out = begin_with_mode(path, result, mode_for_output(delivery, result));
    if (relay && relay->is_spooled)
        relay_copy_spool(relay, &out);

    /* A profile's further jobs are the same program again. */
    for (size_t i = 0; i < (result->profile ? 1 : log->jobs->len); i++) {
        const struct job_log *job = log->jobs->pdata[i];

        if (!relay || job->record->sibling)
            write_output(delivery, job, out.stream ? &out : NULL);
    }
    return out.stream ? file_commit(&out) : 0;
}

static void show(const struct delivery *delivery, const struct result *result, FILE *out)
{
    if (delivery->options->separator)
        render_perf_fields(result, delivery->options->separator, out);
    else if (delivery->options->verbose)
        render_verbose_table(result, out);
    else
        render_table(result, out);
}

static int status_of_job(const struct job_result *job)
{
    if (job_exited(job))
        return (int)job->exit_code.value;
    if (text_is(job->outcome, ENDED_FAULT))
        return EXIT_SIGNAL + (int)job->signal;
    return text_is(job->outcome, ENDED_TIMEOUT) ? EXIT_TIMEOUT : EXIT_RINGSIDE;
}

static int status_of_checks(const struct delivery *delivery, const struct result *result)
{
    enum pmu_verdict verdict = render_verdict(result);

    if (verdict == VERDICT_BROKEN || verdict == VERDICT_UNFINISHED)
        return EXIT_VERDICT;
    if (!delivery->options->require_pmu)
        return 0;
    if (verdict == VERDICT_ABSENT)
        notice("--require-pmu: nothing could be checked");
    else if (delivery->needs_real_pmu && text_is(result->machine->kind, ON_EMULATED))
        notice("--require-pmu: no PMU of this host's was checked; `ringside doctor` says why, and "
               "--machine emulated accepts the emulated one");
    else
        return 0;
    return EXIT_VERDICT;
}

static bool output_was_cut(const struct result *result)
{
    FOR_EACH (job, result->jobs)
        if (job->output_dropped_bytes)
            return true;
    return false;
}

static int status_of(const struct delivery *delivery, const struct result *result)
{
    if (!result->complete)
        return EXIT_RINGSIDE;
    if (text_is(result->command, "check") || delivery->options->require_pmu)
        return status_of_checks(delivery, result);
    FOR_EACH (job, result->jobs)
        if (status_of_job(job))
            return status_of_job(job);
    return 0;
}

static void tell_warnings(const struct notice_list *notices)
{
    FOR_EACH (each, *notices)
        if (notice_is_warning(each))
            notice("warning: %s", each->text);
}

static void tell_doubts(const struct result *result)
{
    tell_warnings(&result->notices);
    FOR_EACH (job, result->jobs) {
        tell_warnings(&job->notices);
        FOR_EACH (call, job->unsupported_syscalls)
            notice("warning: the system call %s is not supported", call->name);
    }
}

/* With no table to say what went wrong or is in doubt, these lines do. */
static void tell_trouble(const struct result *result, bool doubts_are_told)
{
    FOR_EACH (each, result->notices)
        if (notice_kind(each) == NOTICE_PROBLEM)
            notice("%s", each->text);
    if (!doubts_are_told)
        tell_doubts(result);
    FOR_EACH (job, result->jobs) {
        if (!job_exited(job) && *job->reason)
            notice("%s: %s", job->name, job->reason);
    }
}

/* Returns 0, or the status for an option that the result cannot serve. */
static int check_profile(const struct result *result, const char *option)
{
    const char *obstacle = option ? render_profile_obstacle(result, option) : NULL;

    if (obstacle)
        notice("%s: %s", option, obstacle);
    return obstacle ? EXIT_RINGSIDE : 0;
}

/* A page is made to be passed on. So this says whose source it holds, and returns its widest mode.
 */
static mode_t declare_page(const struct delivery *delivery, const struct result *result,
                           const char *path)
{
    g_autoptr(GPtrArray) sources = render_page_sources(result);
    mode_t mode = mode_for_output(delivery, result);

    if (sources->len)
        notice("%s holds source or code from these files:",
               strcmp(path, "-") == 0 ? "the page" : path);
    for (size_t i = 0; i < sources->len; i++) {
        g_autofree char *printable = text_printable(sources->pdata[i]);
        struct stat status;
        mode_t own =
            stat(sources->pdata[i], &status) == 0 ? file_mode_for_copy(&status) : FILE_MODE_PRIVATE;

        fprintf(stderr, "  %s%s\n", printable,
                own == FILE_MODE_PUBLIC ? "" : " (private, so the page is too)");
        mode &= own;
    }
    return mode;
}

int deliver_result(const struct delivery *delivery, struct result *result,
                   const struct boot_log *log)
{
    const struct options *options = delivery->options;
    bool stdout_is_taken =
        delivery->passes_output || takes_stdout(options) || file_is_stdout(options->program_output);
    bool is_empty = !result->complete && !result->jobs.len;
    int lost = log ? deliver_output(delivery, result, log) : 0;

    if (log && options->fetch)
        fetch_files(options->fetch, log, result, delivery->jobs, mode_for_output(delivery, result));
    if (options->one_region)
        focus_on_region(result, options->one_region);
    result->view = (struct profile_view){ options->top, options->by, options->annotate };
    if (result->profile && !log && options->symbols->len)
        name_profile(result->profile);
    if (options->annotate || options->by)
        lost = worse(lost, check_profile(result, options->annotate ? "--annotate" : "--by"));
    for (size_t i = 0; i < ARRAY_LEN(forms); i++) {
        if (!path_of(options, i))
            continue;
        if (check_profile(result, forms[i].profile_option)) {
            lost = EXIT_RINGSIDE;
            continue;
        }

        const char *path = path_of(options, i);
        mode_t mode = forms[i].render == render_html ? declare_page(delivery, result, path)
                                                     : FILE_MODE_PUBLIC;
        struct file_writer writer = begin_with_mode(path, result, mode);

        forms[i].render(result, writer.stream);
        lost = worse(lost, file_commit(&writer));
    }
    if (options->table || (!options->quiet && !is_empty && !stdout_is_taken)) {
        struct file_writer writer = begin(options->table ? options->table : "-", result);

        show(delivery, result, writer.stream);
        lost = worse(lost, file_commit(&writer));
    } else if (!options->quiet && !is_empty) {
        /* Standard error is unbuffered, and a table of samples is long. */
        FILE *out = fdopen(dup(STDERR_FILENO), "w");

        show(delivery, result, out ? out : stderr);
        fflush(out);
    }
    if (options->table || options->quiet || options->separator || is_empty)
        tell_trouble(result, options->separator && !options->table && !options->quiet);

    int status = lost ? lost : status_of(delivery, result);

    /* A script must not go on with output that was cut. */
    return !status && log && output_was_cut(result) ? EXIT_RINGSIDE : status;
}

int deliver_capture(const struct delivery *delivery, struct capture *capture)
{
    g_autoptr(GError) error = NULL;
    struct decoded decoded;
    bool has_result = decode_log(&decoded, capture->reader, &error);

    if (has_result && capture->trouble)
        result_add_problem(decoded.result, capture_failed, capture->trouble);
    if (has_result && delivery->jobs)
        missed_review(decoded.result, decoded.log, delivery->options);
    if (has_result && delivery->relay)
        relay_describe(delivery->relay, decoded.result);
    if (has_result)
        benchmarks_complete(decoded.result, decoded.log,
                            delivery->relay ? delivery->relay->kept : NULL);

    bool complete = has_result && decoded.result->complete;
    mode_t log_mode = has_result && holds_private_file(decoded.log)
                          ? FILE_MODE_PRIVATE
                          : mode_for_output(delivery, has_result ? decoded.result : NULL);
    int lost =
        capture->saved ? close_log(delivery->options, capture->saved, complete, log_mode) : 0;

    if (!has_result && capture->trouble && capture->reader->total_bytes)
        notice("%s: %s", capture->trouble, error->message);
    else if (!has_result)
        notice("%s", capture->trouble ? capture->trouble : error->message);

    int status = has_result ? deliver_result(delivery, decoded.result, decoded.log) : EXIT_RINGSIDE;

    if (capture->trouble && capture_signal())
        return EXIT_SIGNAL + capture_signal();
    return worse(lost, status);
}
