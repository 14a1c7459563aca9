/* The report for people: what ran where, how it ended, and then each part of what it measured. */
#include "host/render/report.h"

#include <math.h>
#include <string.h>

#include "host/render/render.h"
#include "host/render/value.h"
#include "host/result/field.h"
#include "host/result/notices.h"
#include "lib/base.h"

#define MISSING_FILES_SHOWN 5 /* on a terminal */
#define TOUR_JOBS_MIN       3 /* from here on, curves are only outlined */

static void write_sentences(struct sheet *sheet, enum style style, const char *label,
                            const json_t *owner, const char *field)
{
    FOR_EACH_ITEM (sentence, owner, field) {
        if (json_is_string(sentence))
            sheet_line(sheet, style, "%s: %s", label, json_string_value(sentence));
    }
}

static void write_notices(struct sheet *sheet, const json_t *owner)
{
    FOR_EACH_ITEM (notice, owner, "notices") {
        enum notice_kind kind = notice_kind(notice);

        if (kind >= NOTICE_DOUBT)
            sheet_line(sheet, STYLE_WARNING, "warning: %s", field_text(notice, "text"));
        else if (kind == NOTICE_NOTE || sheet->is_verbose)
            sheet_line(sheet, STYLE_DIM, "note: %s", field_text(notice, "text"));
    }
}

/* The cores that ran a job, or the boot core if none did. */
static json_t *measuring_cores(const struct result *result)
{
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    json_t *cores = json_array();

    FOR_EACH_ITEM (job, result->document, "jobs")
        if (json_object_get(job, "cpu") && !field_is(job, "outcome", "refused"))
            g_hash_table_add(used, GSIZE_TO_POINTER(field_integer(job, "cpu")));
    FOR_EACH_ITEM (core, result_machine(result), "cores")
        if (g_hash_table_size(used)
                ? g_hash_table_contains(used, GSIZE_TO_POINTER(field_integer(core, "cpu")))
                : !core_index)
            json_array_append(cores, (json_t *)core);
    return cores;
}

/* Cores in a row that are alike share their lines. */
static void write_pmus(struct sheet *sheet, const json_t *cores)
{
    size_t count = json_array_size(cores);

    for (size_t first = 0, end; first < count; first = end) {
        const json_t *core = json_array_get(cores, first);
        const char *pmu = field_text(core, "pmu");
        g_autoptr(GString) label = g_string_new(g_str_has_prefix(pmu, "none") ? "PMU: " : "");

        for (end = first; end < count && field_is(json_array_get(cores, end), "pmu", pmu);)
            end++;
        if (end - first == 1 && count > 1)
            g_string_printf(label, "CPU %lld: ", field_integer(core, "cpu"));
        else if (end - first < count)
            g_string_printf(label, "CPUs %lld to %lld: ", field_integer(core, "cpu"),
                            field_integer(json_array_get(cores, end - 1), "cpu"));
        sheet_line(sheet, STYLE_DIM, "%s%s", label->str, pmu);
        write_sentences(sheet, STYLE_WARNING, "erratum", core, "errata");
    }
}

static void write_machine_line(struct sheet *sheet, const struct result *result)
{
    const json_t *machine = result_machine(result);
    g_autoptr(GString) title = g_string_new(field_text(machine, "kind"));
    g_autoptr(json_t) cores = measuring_cores(result);

    if (*field_text(machine, "emulated_cpu"))
        value_append(title, ":", "%s", field_text(machine, "emulated_cpu"));
    g_string_prepend(title, title->len ? "Machine: " : "Machine: unknown");
    sheet_heading(sheet, title->str, STYLE_DIM, field_text(machine, "cpu"));
    if (!json_array_size(cores))
        json_array_append(cores, (json_t *)machine);
    if (!sheet->has_short_header)
        write_pmus(sheet, cores);
}

static char *title_of(const json_t *job)
{
    g_autofree char *name = value_job_name(job);
    const char *core_type = field_text(job, "core_type");

    return *core_type ? g_strdup_printf("%s (%s)", name, core_type) : g_strdup(name);
}

static void write_job_heading(struct sheet *sheet, const json_t *machine, const json_t *job)
{
    g_autofree char *title = title_of(job);
    g_autofree char *outcome = value_outcome(job);
    g_autoptr(GString) detail = g_string_new(outcome);
    bool is_emulated = field_is(machine, "kind", "emulated") || field_is(machine, "kind", "tcg");

    if (field_is(job, "outcome", "exited") && !isnan(field_number(job, "time_ns")))
        g_string_append_printf(detail, " after %s%s",
                               number_duration(field_number(job, "time_ns")).text,
                               is_emulated ? " in the emulator" : "");
    if (*field_text(job, "translated_cpu"))
        value_append(detail, ", ", "translated:%s", field_text(job, "translated_cpu"));
    if (field_flag(job, "sibling"))
        value_append(detail, ", ", "the sibling");
    if (field_integer(job, "passes") > 1)
        value_append(detail, ", ", "%lld passes", field_integer(job, "passes"));
    if (field_integer(job, "repeats") > 1)
        value_append(detail, ", ", "median of %lld runs", field_integer(job, "repeats"));
    sheet_heading(sheet, title, value_job_succeeded(job) ? STYLE_DIM : STYLE_BAD, detail->str);
}

static void write_command_line(struct sheet *sheet, const json_t *job)
{
    g_autoptr(GString) line = g_string_new(NULL);

    FOR_EACH_ITEM (word, job, "argv") {
        const char *text = json_is_string(word) ? json_string_value(word) : "";
        g_autofree char *quoted = g_shell_quote(text);

        value_append(line, " ", "%s", *text && !strpbrk(text, " \"'\\$*;&|<>") ? text : quoted);
    }
    if (field_size(job, "argv") > 1 || json_object_get(job, "profile"))
        sheet_line(sheet, STYLE_DIM, "$ %s", line->str);
}

static void write_stop(struct sheet *sheet, const json_t *stop)
{
    static const char *const parts[][2] = {
        { "name", "" },
        { "ip", " at " },
        { "symbol", " in " },
        { "address", ", touching address " },
        { "bytes", "; code bytes " },
    };
    g_autoptr(GString) line = g_string_new(NULL);

    for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
        if (*field_text(stop, parts[i][0]))
            value_append(line, parts[i][1], "%s", field_text(stop, parts[i][0]));
    }
    sheet_line(sheet, STYLE_BAD, "%s", line->str);
}

/* What may have made the program behave otherwise than under Linux. */
static void write_caveats(struct sheet *sheet, const json_t *job)
{
    g_autoptr(GString) calls = g_string_new(NULL);
    g_autoptr(GString) files = g_string_new(NULL);

    FOR_EACH_ITEM (call, job, "unsupported_syscalls") {
        json_int_t count = field_integer(call, "calls");

        value_append(calls, ", ", "%s (number %lld, %s call%s)",
                     *field_text(call, "name") ? field_text(call, "name") : "unknown",
                     field_integer(call, "number"), number_count(count).text,
                     count == 1 ? "" : "s");
    }
    if (calls->len)
        sheet_line(sheet, STYLE_WARNING, "unsupported system calls: %s", calls->str);
    FOR_EACH_ITEM (path, job, "missing_files") {
        if (!sheet->width || path_index < MISSING_FILES_SHOWN)
            value_append(files, ", ", "%s", field_missing_path(path));
        else if (path_index == MISSING_FILES_SHOWN)
            value_append(files, " ", "and %zu more", field_size(job, "missing_files") - path_index);
    }
    if (files->len)
        sheet_line(sheet, STYLE_DIM, "files not found: %s", files->str);
    write_notices(sheet, job);
}

/* A built-in workload's own totals are mostly its setting up, unless it was sampled or repeated. */
static bool is_plain_workload(const json_t *job)
{
    return *field_text(job, "about") && value_job_succeeded(job) &&
           !json_object_get(job, "sampling") && field_integer(job, "repeats") <= 1;
}

/* Its row of the overview says all that there is to say. */
static bool is_plain_snippet(const json_t *job)
{
    return json_object_get(job, "snippet") && value_job_succeeded(job) &&
           !field_size(job, "warnings") && !field_size(job, "msrs");
}

static bool has_plain_workload(const struct result *result)
{
    FOR_EACH_ITEM (job, result->document, "jobs") {
        if (is_plain_workload(job))
            return field_is(result->document, "command", "run");
    }
    return false;
}

static void write_workload(struct sheet *sheet, const json_t *job, bool in_tour, json_t *reasons)
{
    g_autofree char *title = title_of(job);

    sheet_heading(sheet, title, STYLE_PLAIN, field_text(job, "about"));
    report_workload_regions(sheet, job, reasons);
    (in_tour ? report_findings_briefly : report_findings)(sheet, job);
    write_caveats(sheet, job);
}

void report_write(struct sheet *sheet, const struct result *result)
{
    bool is_brief = sheet->medium == MEDIUM_TEXT && has_plain_workload(result);
    bool has_overview = !is_brief && report_wants_overview(result);
    g_autoptr(json_t) absent = json_pack("{s{}}", "reasons");

    if (sheet->medium != MEDIUM_HTML)
        write_machine_line(sheet, result);
    if (!result_is_complete(result))
        sheet_line(sheet, STYLE_BAD, "This result is incomplete.");
    write_sentences(sheet, STYLE_BAD, "problem", result->document, "problems");
    write_notices(sheet, result->document);
    FOR_EACH_ITEM (job, result->document, "jobs") {
        if (is_brief && is_plain_workload(job)) {
            write_workload(sheet, job, field_size(result->document, "jobs") >= TOUR_JOBS_MIN,
                           json_object_get(absent, "reasons"));
            continue;
        }
        if (has_overview && is_plain_snippet(job))
            continue;
        write_job_heading(sheet, result_machine(result), job);
        if (sheet->medium == MEDIUM_HTML)
            write_command_line(sheet, job);
        sheet_line(sheet, STYLE_PLAIN, "%s", field_text(job, "about"));
        write_stop(sheet, json_object_get(job, "stop"));
        report_backtrace(sheet, json_object_get(job, "stop"));
        report_samples(sheet, result, job_index);
        report_profile(sheet, result, job);
        if (json_object_get(job, "sampling"))
            sheet_caption(sheet, "Totals");
        if (!has_overview)
            report_counts(sheet, job);
        report_threads(sheet, job);
        report_regions(sheet, job);
        report_branches(sheet, job);
        report_findings(sheet, job);
        write_caveats(sheet, job);
    }
    if (has_overview)
        report_overview(sheet, result);
    if (field_size(absent, "reasons"))
        putc('\n', sheet->out);
    FOR_EACH_MEMBER (sentence, unused, absent, "reasons")
        sheet_line(sheet, STYLE_DIM, "%s", sentence);
}

static void write_table(const struct result *result, bool is_verbose, FILE *out)
{
    struct sheet sheet = sheet_open(out, MEDIUM_TEXT);

    sheet.has_short_header = !is_verbose && !field_is(result->document, "command", "check");
    sheet.is_verbose = is_verbose;
    if (field_is(result->document, "command", "bench")) {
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
