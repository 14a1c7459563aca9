/* ringside diff: the table that it prints, and its verdict. */
#include <math.h>
#include <stdlib.h>

#include "host/base/fail.h"
#include "host/base/file.h"
#include "host/commands/commands.h"
#include "host/diff/functions.h"
#include "host/profile/name.h"
#include "host/render/report.h"
#include "host/render/value.h"

#define UNLIKE_SHOWN 5

/* Only a comma after a percent sign parts two gates, because an event may have its own. */
static void add_gates(GArray *gates, const char *list)
{
    g_auto(GStrv) texts = g_regex_split_simple("(?<=%),\\s*", list, G_REGEX_RAW, 0);
    g_autoptr(GError) error = NULL;
    struct gate gate;

    for (size_t i = 0; texts[i]; i++) {
        if (!gate_parse(texts[i], &gate, &error))
            fail("%s", error->message);
        g_array_append_val(gates, gate);
    }
}

static struct result *load(const char *path, const struct options *options)
{
    g_autoptr(GBytes) bytes = file_read(path);
    struct result *result = result_read_json(path, bytes);

    file_claim_input(path);
    if (result->profile && options->symbols->len)
        name_profile(result->profile);
    return result;
}

static void write_verdict(struct table *table, const struct change *change)
{
    static const char *const words[] = {
        [VERDICT_SAME] = "same",        [VERDICT_LOWER] = "lower",
        [VERDICT_HIGHER] = "higher",    [VERDICT_WITHIN] = "within",
        [VERDICT_ABOVE] = "above",      [VERDICT_NEW] = "new",
        [VERDICT_ONE_SIDED] = "absent", [VERDICT_UNTRUSTED] = "disturbed",
        [VERDICT_NOISE] = "noise",      [VERDICT_UNSURE] = "unsure",
        [VERDICT_CHANGED] = "changed",
    };
    g_autoptr(GString) text = g_string_new(words[change->verdict]);
    bool fails = change->verdict == VERDICT_ABOVE || change->verdict == VERDICT_ONE_SIDED ||
                 change->verdict == VERDICT_UNTRUSTED || change->verdict == VERDICT_UNSURE;
    enum style style = change->verdict == VERDICT_HIGHER || change->verdict == VERDICT_CHANGED
                           ? STYLE_WARNING
                           : STYLE_DIM;

    if (change->gate && change->verdict != VERDICT_NEW) {
        if (change->verdict == VERDICT_WITHIN || change->verdict == VERDICT_ABOVE)
            g_string_append_printf(text, " %g%%%s", change->gate->limit_percent,
                                   change->run_ns > 0 ? " of the run" : "");
        g_string_prepend(text, fails ? "FAIL: " : "ok: ");
        style = fails ? STYLE_BAD : STYLE_GOOD;
    }
    table_cell(table, ALIGN_LEFT, style, text->str);
}

static void write_side(struct table *table, const struct count *count, int64_t items)
{
    if (count && *count->answer)
        table_cell(table, ALIGN_RIGHT, value_style(table->sheet, count->source), count->answer);
    else
        value_item_cell(table, count, items);
}

static void write_change(struct table *table, const struct change *change)
{
    g_autofree char *percent = g_strconcat(change->percent > 0 ? "+" : "",
                                           number_percent(change->percent / 100).text, NULL);

    table_text(table, change->event);
    write_side(table, change->old, change->old_items);
    write_side(table, change->new, change->new_items);
    table_number(table, isinf(change->percent) ? "from 0" : percent);
    write_verdict(table, change);
    table_end_row(table);
}

/* Writes the table of the job or region that begins at `first`, and returns where the next does. */
static size_t write_place(struct sheet *sheet, const GArray *all, size_t first)
{
    const struct change *changes = (const struct change *)all->data;
    g_autofree char *region =
        changes[first].region ? g_strconcat("region ", changes[first].region, NULL) : g_strdup("");
    size_t end = first;

    /* Even namesakes have pointers of their own. */
    while (end < all->len && changes[end].job == changes[first].job &&
           changes[end].region == changes[first].region)
        end++;
    sheet_heading(sheet, changes[first].job, STYLE_PLAIN, region);
    for (struct table table = table_begin(sheet); table_pass(&table);) {
        table_headings(&table, "lrrrl", "event", "old", "new", "change", "verdict");
        for (size_t i = first; i < end; i++)
            write_change(&table, &changes[i]);
    }
    return end;
}

static void write_comparison(struct sheet *sheet, const struct comparison *comparison,
                             bool is_gated)
{
    for (size_t i = 0; i < comparison->changes->len;)
        i = write_place(sheet, comparison->changes, i);
    if (sheet->medium != MEDIUM_HTML)
        value_legend(sheet);
    if (comparison->failures->len)
        sheet_heading(sheet, "Verdict:", STYLE_BAD, "FAIL");
    else
        sheet_heading(sheet, "Verdict:", STYLE_GOOD,
                      is_gated ? "pass" : "pass (no --fail-above given)");
    for (size_t i = 0; i < comparison->failures->len; i++)
        sheet_line(sheet, STYLE_BAD, "%s", (char *)comparison->failures->pdata[i]);
    for (size_t i = 0; i < MIN(comparison->unlike->len, UNLIKE_SHOWN); i++)
        sheet_line(sheet, STYLE_WARNING, "unlike: %s", (char *)comparison->unlike->pdata[i]);
    for (size_t i = 0; i < comparison->warnings->len; i++)
        sheet_line(sheet, STYLE_WARNING, "warning: %s", (char *)comparison->warnings->pdata[i]);
    for (size_t i = 0; i < comparison->notes->len; i++)
        sheet_line(sheet, STYLE_PLAIN, "%s", (char *)comparison->notes->pdata[i]);
}

static int write_page(const struct options *options, const struct comparison *comparison,
                      const struct result *old, const struct result *new)
{
    struct file_writer writer = file_begin(options->html);
    struct sheet sheet = sheet_open(writer.stream, MEDIUM_HTML);

    report_begin_page(&sheet, "diff", "");
    write_comparison(&sheet, comparison, options->gates->len > 0);
    functions_write(&sheet, old, new, options->top);
    report_end_page(&sheet, new);
    return file_commit(&writer);
}

static int write_stacks(const char *path, const struct result *old, const struct result *new)
{
    struct file_writer writer = file_begin(path);

    functions_write_folded(old, new, writer.stream);
    return file_commit(&writer);
}

void diff_check_options(const struct options *options)
{
    g_autoptr(GArray) gates = g_array_new(FALSE, FALSE, sizeof(struct gate));

    for (size_t i = 0; i < options->gates->len; i++)
        add_gates(gates, options->gates->pdata[i]);
}

static int run_diff(struct options *options, char **paths)
{
    GArray *gates = g_array_new(FALSE, FALSE, sizeof(struct gate));
    g_autoptr(GError) error = NULL;

    for (size_t i = 0; i < options->gates->len; i++)
        add_gates(gates, options->gates->pdata[i]);
    if (g_strv_length(paths) != 2)
        fail("diff takes two results, as in: ringside diff OLD.json NEW.json");

    name_search_in(options->symbols);

    struct result *old = load(paths[0], options), *new = load(paths[1], options);

    if (options->folded && (!old->profile || !new->profile))
        fail("--folded needs two profiles; `ringside profile` makes them");
    if (options->html)
        file_claim_output(options->html);
    if (options->folded)
        file_claim_output(options->folded);
    for (size_t i = 0; i < gates->len; i++)
        if (!gate_check_event(&g_array_index(gates, struct gate, i), old, new, &error))
            fail("%s", error->message);

    struct comparison comparison = compare_results(old, new, gates);
    bool skips_fail = gates->len && !options->allow_skipped_work;

    for (size_t i = 0; i < comparison.skipped->len; i++)
        say(skips_fail ? comparison.failures : comparison.warnings, "%s",
            (char *)comparison.skipped->pdata[i]);
    if (skips_fail && comparison.skipped->len)
        say(comparison.failures,
            "so the new run may have skipped work; --allow-skipped-work accepts that");
    if (comparison.unlike->len && !options->allow_unlike)
        fail("%s; measure both alike, or give --allow-unlike", (char *)comparison.unlike->pdata[0]);

    int lost = options->html ? write_page(options, &comparison, old, new) : 0;
    bool stdout_is_taken = !g_strcmp0(options->html, "-") || !g_strcmp0(options->folded, "-");

    if (options->folded)
        lost = write_stacks(options->folded, old, new) ?: lost;

    struct file_writer writer = file_begin(stdout_is_taken ? "/dev/stderr" : "-");
    struct sheet sheet =
        sheet_open(writer.stream, options->markdown ? MEDIUM_MARKDOWN : MEDIUM_TEXT);

    write_comparison(&sheet, &comparison, gates->len > 0);
    functions_write(&sheet, old, new, options->top);
    lost = file_commit(&writer) ?: lost;
    return comparison.failures->len ? EXIT_VERDICT : lost;
}

const struct command command_diff = {
    .name = "diff",
    .summary = "compare two results, and gate on the change",
    .usage = "OLD.json NEW.json [OPTION...]",
    .about =
        "Compares two results written by --json: each event of each job and region, and each "
        "figure.\nOf two profiles, it ranks the functions by their change.\n"
        "--fail-above with no event gates on cost, the estimate of CPU time, and on idle time.\n"
        "The status is 0 for a pass; 1 for a failed gate, an incomplete result, or a job that\n"
        "failed or vanished; 125 if the results cannot be compared.",
    .example = "ringside diff main.json branch.json --fail-above 2%",
    .groups = OPTIONS_DIFF,
    .run = run_diff,
};
