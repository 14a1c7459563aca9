/* The report for people: what ran where, how it ended, and then each part of what it measured. */
#include "host/render/report.h"

#include <math.h>
#include <string.h>

#include "host/render/render.h"
#include "host/render/value.h"
#include "host/result/notices.h"
#include "lib/base.h"

#define MISSING_FILES_SHOWN 5 /* on a terminal */
#define ANSWER_COUNTS       2
#define TOUR_JOBS_MIN       3 /* from here on, curves are only outlined */

static void write_notices(struct sheet *sheet, const struct notice_list *notices)
{
    FOR_EACH (notice, *notices) {
        enum notice_kind kind = notice_kind(notice);

        if (kind == NOTICE_PROBLEM)
            sheet_line(sheet, STYLE_BAD, "problem: %s", notice->text);
        else if (notice_is_warning(notice))
            sheet_line(sheet, STYLE_WARNING, "warning: %s", notice->text);
        else if (kind == NOTICE_NOTE || sheet->is_verbose)
            sheet_line(sheet, STYLE_DIM, "note: %s", notice->text);
    }
}

/* The cores that ran a job, or the boot core if none did. Free `at`. */
static struct machine_core_list measuring_cores(const struct result *result)
{
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    struct machine_core_list cores = { 0 };

    FOR_EACH (job, result->jobs)
        if (job->cpu.is_there && !text_is(job->outcome, ENDED_REFUSED))
            g_hash_table_add(used, GSIZE_TO_POINTER(job->cpu.value));
    FOR_EACH (core, result->machine->cores)
        if (g_hash_table_size(used) ? g_hash_table_contains(used, GSIZE_TO_POINTER(core->cpu))
                                    : !core_index)
            list_add(&cores, core);
    return cores;
}

static void write_pmu(struct sheet *sheet, const char *label, const char *pmu)
{
    sheet_line(sheet, STYLE_DIM, "%s%s", !*label && g_str_has_prefix(pmu, "none") ? "PMU: " : label,
               pmu);
}

/* Cores in a row that are alike share their lines. */
static void write_pmus(struct sheet *sheet, const struct result *result)
{
    struct machine_core_list cores = measuring_cores(result);

    if (!cores.len)
        write_pmu(sheet, "", result->machine->pmu);
    for (size_t first = 0, end; first < cores.len; first = end) {
        const struct machine_core *core = cores.at[first];
        const char *label = "";

        for (end = first; end < cores.len && text_is(cores.at[end]->pmu, core->pmu);)
            end++;
        if (end - first == 1 && cores.len > 1)
            label = result_format("CPU %ld: ", core->cpu);
        else if (end - first < cores.len)
            label = result_format("CPUs %ld to %ld: ", core->cpu, cores.at[end - 1]->cpu);
        write_pmu(sheet, label, core->pmu);
        FOR_EACH (erratum, core->errata)
            sheet_line(sheet, STYLE_WARNING, "erratum: %s", erratum);
    }
    g_free(cores.at);
}

static void write_machine_line(struct sheet *sheet, const struct result *result)
{
    const struct result_machine *machine = result->machine;
    g_autoptr(GString) title = g_string_new(machine->kind);

    if (*machine->emulated_cpu)
        value_append(title, ":", "%s", machine->emulated_cpu);
    g_string_prepend(title, title->len ? "Machine: " : "Machine: unknown");
    sheet_heading(sheet, title->str, STYLE_DIM, machine->cpu);
    if (!sheet->has_short_header)
        write_pmus(sheet, result);
}

static char *title_of(const struct job_result *job)
{
    g_autofree char *name = value_job_name(job);
    const char *core_type = job->core_type;

    return *core_type ? g_strdup_printf("%s (%s)", name, core_type) : g_strdup(name);
}

static void write_job_heading(struct sheet *sheet, const struct result_machine *machine,
                              const struct job_result *job)
{
    g_autofree char *title = title_of(job);
    g_autofree char *outcome = value_outcome(job);
    g_autoptr(GString) detail = g_string_new(outcome);

    if (job_exited(job) && amount_is_there(job->time_ns))
        g_string_append_printf(detail, " after %s%s",
                               number_duration((double)job->time_ns.number).text,
                               machine_is_emulator(machine) ? " in the emulator" : "");

    /* On an emulated machine, "host" would suggest the real CPU. */
    if (text_is(job->translated_cpu, SHOWN_HOST_CPU) && *machine->emulated_cpu)
        value_append(detail, ", ", "translated:%s", machine->emulated_cpu);
    else if (*job->translated_cpu)
        value_append(detail, ", ", "translated:%s", job->translated_cpu);
    if (job->sibling)
        value_append(detail, ", ", "the sibling");
    if (job->passes.value > 1)
        value_append(detail, ", ", "%lu passes", job->passes.value);
    if (job_is_repeated(job))
        value_append(detail, ", ", "median of %lu runs", job->repeats.value);
    sheet_heading(sheet, title, job_succeeded(job) ? STYLE_DIM : STYLE_BAD, detail->str);
}

char *report_command_line(const struct job_result *job)
{
    GString *line = g_string_new(NULL);

    FOR_EACH (text, job->argv) {
        g_autofree char *quoted = g_shell_quote(text);

        value_append(line, " ", "%s", *text && !strpbrk(text, " \"'\\$*;&|<>") ? text : quoted);
    }
    return g_string_free(line, FALSE);
}

static void write_command_line(struct sheet *sheet, const struct job_result *job)
{
    g_autofree char *line = report_command_line(job);

    if (job->argv.len > 1 || job->profile)
        sheet_line(sheet, STYLE_DIM, "$ %s", line);
}

/* A page opens with its answer. Those of a profile and of a suite have their own. */
static void write_answer(struct sheet *sheet, const struct job_result *job)
{
    g_autoptr(GString) counts = g_string_new(NULL);
    size_t shown = 0;

    if (job->profile || job->suite || job->built_in || job->snippet || !job_exited(job))
        return;
    FOR_EACH (count, job->counts)
        if (count_has_value(count) && !count->disturbed && !*count->unit && shown++ < ANSWER_COUNTS)
            value_append(counts, ", ", "%s%s %s", source_is_estimate(count->source) ? "~" : "",
                         number_amount(count->value).text, count->name);
    if (shown)
        sheet_caption(sheet, "The run counted %s.", counts->str);
}

static void write_stop(struct sheet *sheet, const struct stop *stop)
{
    g_autoptr(GString) line = g_string_new(stop->name);

    if (stop->ip.is_there)
        value_append(line, " at ", "%s", number_address(stop->ip).text);
    if (*stop->symbol)
        value_append(line, " in ", "%s", stop->symbol);
    if (stop->address.is_there)
        value_append(line, ", touching address ", "%s", number_address(stop->address).text);
    if (*stop->bytes)
        value_append(line, "; code bytes ", "%s", stop->bytes);
    sheet_line(sheet, STYLE_BAD, "%s", line->str);
}

/* What may have made the program behave otherwise than under Linux. */
static void write_caveats(struct sheet *sheet, const struct job_result *job)
{
    g_autoptr(GString) calls = g_string_new(NULL);
    g_autoptr(GString) files = g_string_new(NULL);

    FOR_EACH (call, job->unsupported_syscalls)
        value_append(calls, ", ", "%s (number %ld, %s call%s)",
                     *call->name ? call->name : "unknown", call->number,
                     number_count(call->calls).text, call->calls == 1 ? "" : "s");
    if (calls->len)
        sheet_line(sheet, STYLE_WARNING, "unsupported system calls: %s", calls->str);
    FOR_EACH (path, job->missing_files) {
        if (!sheet->width || path_index < MISSING_FILES_SHOWN)
            value_append(files, ", ", "%s", value_missing_path(path));
        else if (path_index == MISSING_FILES_SHOWN)
            value_append(files, " ", "and %zu more", job->missing_files.len - path_index);
    }
    if (files->len)
        sheet_line(sheet, STYLE_DIM, "files not found: %s", files->str);
    write_notices(sheet, &job->notices);
}

/* A built-in workload's own totals are mostly its setting up, unless it was sampled or repeated. */
static bool is_plain_workload(const struct job_result *job)
{
    return job->built_in && *job->about && job_succeeded(job) && !job->sampling &&
           !job_is_repeated(job);
}

/* Its row of the overview says all that there is to say. */
static bool is_plain_snippet(const struct job_result *job)
{
    return job->snippet && job_succeeded(job) && !job->notices.len && !job->msrs.len;
}

static bool has_plain_workload(const struct result *result)
{
    FOR_EACH (job, result->jobs) {
        if (is_plain_workload(job))
            return text_is(result->command, "run");
    }
    return false;
}

static void write_workload(struct sheet *sheet, const struct job_result *job, bool in_tour,
                           struct groups *reasons)
{
    g_autofree char *title = title_of(job);

    sheet_heading(sheet, title, STYLE_PLAIN, job->about);
    report_workload_regions(sheet, job, reasons);
    (in_tour ? report_findings_briefly : report_findings)(sheet, job);
    write_caveats(sheet, job);
}

void report_write(struct sheet *sheet, const struct result *result)
{
    bool is_brief = sheet->medium == MEDIUM_TEXT && has_plain_workload(result);
    bool has_overview = !is_brief && report_wants_overview(result);
    struct groups absent = { 0 };

    if (sheet->medium != MEDIUM_HTML)
        write_machine_line(sheet, result);
    if (!result->complete)
        sheet_line(sheet, STYLE_BAD, "This result is incomplete.");
    write_notices(sheet, &result->notices);
    FOR_EACH (job, result->jobs) {
        if (is_brief && is_plain_workload(job)) {
            write_workload(sheet, job, result->jobs.len >= TOUR_JOBS_MIN, &absent);
            continue;
        }
        if (has_overview && is_plain_snippet(job))
            continue;
        write_job_heading(sheet, result->machine, job);
        if (sheet->medium == MEDIUM_HTML) {
            write_command_line(sheet, job);
            write_answer(sheet, job);
        }
        sheet_line(sheet, STYLE_PLAIN, "%s", job->about);
        if (job->stop) {
            write_stop(sheet, job->stop);
            report_backtrace(sheet, job->stop);
        }
        if (job->suite)
            report_regions(sheet, job);
        if (sheet->medium == MEDIUM_HTML && job->suite)
            report_benchmarks(sheet, job);
        report_samples(sheet, result, job);
        report_profile(sheet, result, job);
        if (job->sampling || (job->suite && job->regions.len && !result->profile))
            sheet_caption(sheet, "Totals");
        if (!has_overview)
            report_counts(sheet, job);
        report_threads(sheet, job);
        if (!job->suite)
            report_regions(sheet, job);
        report_branches(sheet, job);
        report_findings(sheet, job);
        write_caveats(sheet, job);
    }
    if (has_overview)
        report_overview(sheet, result);
    if (absent.len)
        putc('\n', sheet->out);
    FOR_EACH (reason, absent)
        sheet_line(sheet, STYLE_DIM, "%s", reason->sentence);
    groups_clear(&absent);
}

static void write_table(const struct result *result, bool is_verbose, FILE *out)
{
    struct sheet sheet = sheet_open(out, MEDIUM_TEXT);

    sheet.has_short_header = !is_verbose && !text_is(result->command, "check");
    sheet.is_verbose = is_verbose;
    if (text_is(result->command, "bench")) {
        report_snippets(result, out);
        return;
    }
    report_write(&sheet, result);
    value_legend(&sheet);
    report_verdict(&sheet, result);
}

void render_table(const struct result *result, FILE *out)
{
    write_table(result, false, out);
}

void render_verbose_table(const struct result *result, FILE *out)
{
    write_table(result, true, out);
}
