/* A comparison for people: on a terminal, in Markdown or as a page. */
#include "host/diff/write.h"

#include <math.h>

#include "host/diff/answer.h"
#include "host/render/report.h"
#include "host/render/value.h"

#define UNLIKE_SHOWN 5

static void write_verdict_cell(struct table *table, const struct change *change)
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
    table_text(table, change->event);
    write_side(table, change->old, change->old_items);
    write_side(table, change->new, change->new_items);
    table_number(table, answer_percent(change->percent));
    write_verdict_cell(table, change);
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

static void write_places(struct sheet *sheet, const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->changes->len;)
        i = write_place(sheet, comparison->changes, i);
    if (sheet->medium != MEDIUM_HTML)
        value_legend(sheet);
}

/* With no gate nothing has passed, so the heading must not say so. */
static void write_verdict(struct sheet *sheet, const struct diff *diff)
{
    const struct comparison *comparison = diff->comparison;
    g_autofree char *answer = answer_of(comparison, diff->pairing);

    if (comparison->failures->len)
        sheet_heading(sheet, "Verdict:", STYLE_BAD, "FAIL");
    else if (diff->is_gated)
        sheet_heading(sheet, "Verdict:", STYLE_GOOD, "pass");
    else
        sheet_heading(sheet, "The change", STYLE_DIM, "no --fail-above was given");
    sheet_line(sheet, STYLE_STRONG, "%s", answer);
    for (size_t i = 0; i < comparison->failures->len; i++)
        sheet_line(sheet, STYLE_BAD, "%s", (char *)comparison->failures->pdata[i]);
    for (size_t i = 0; i < MIN(comparison->unlike->len, UNLIKE_SHOWN); i++)
        sheet_line(sheet, STYLE_WARNING, "unlike: %s", (char *)comparison->unlike->pdata[i]);
    for (size_t i = 0; i < comparison->warnings->len; i++)
        sheet_line(sheet, STYLE_WARNING, "warning: %s", (char *)comparison->warnings->pdata[i]);
    for (size_t i = 0; i < comparison->notes->len; i++)
        sheet_line(sheet, STYLE_PLAIN, "%s", (char *)comparison->notes->pdata[i]);
}

static void write_origin(struct sheet *sheet, const struct diff *diff, enum side side)
{
    const struct result *result = diff->results[side];
    g_autofree char *command = result->jobs.len == 1
                                   ? report_command_line(result->jobs.at[0])
                                   : g_strdup_printf("%zu jobs", result->jobs.len);

    sheet_line(sheet, STYLE_DIM, "%s, from %s: %s", side == SIDE_OLD ? "old" : "new",
               diff->paths[side], command);
}

/* The verdict stands where each medium is read first: on a terminal that is after the tables. */
void diff_write(struct sheet *sheet, const struct diff *diff)
{
    const struct result *new = diff->results[SIDE_NEW];

    if (sheet->medium == MEDIUM_HTML) {
        report_begin_page(sheet, "diff", new->jobs.len == 1 ? new->jobs.at[0]->name : "");
        write_verdict(sheet, diff);
        write_origin(sheet, diff, SIDE_OLD);
        write_origin(sheet, diff, SIDE_NEW);
        functions_write_flame(sheet, diff->pairing);
    } else if (sheet->medium == MEDIUM_MARKDOWN) {
        write_verdict(sheet, diff);
    }
    write_places(sheet, diff->comparison);
    functions_write(sheet, diff->pairing, diff->top);
    if (sheet->medium == MEDIUM_HTML)
        report_end_page(sheet, new);
    else if (sheet->medium == MEDIUM_TEXT)
        write_verdict(sheet, diff);
}
