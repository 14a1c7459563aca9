/* The call stack of a program that did not exit. */
#include "host/render/profile.h"
#include "host/render/report.h"

#define ROWS_MAX 32

/* Runaway recursion gives the same frame many times, and one row stands for those. */
static size_t count_repeats(const struct stop *stop, size_t first)
{
    const struct stack_entry *entry = stop->stack.at[first];
    size_t count = 1;

    for (; first + count < stop->stack.len; count++) {
        const struct stack_entry *next = stop->stack.at[first + count];

        if (next->ip.value != entry->ip.value || !text_is(next->function, entry->function) ||
            next->interrupted != entry->interrupted)
            break;
    }
    return count;
}

static void write_frame(struct table *table, const struct stack_entry *frame, size_t repeats)
{
    struct profile_line line = { *frame->file ? frame->file : NULL, frame->line };
    g_autoptr(GString) note = g_string_new(NULL);

    if (frame->inlined)
        value_append(note, "; ", "inlined");
    if (frame->interrupted)
        value_append(note, "; ", "interrupted by a signal");
    if (repeats > 1)
        value_append(note, "; ", "%zu times", repeats);
    table_cell(table, ALIGN_CLIP, STYLE_PLAIN, profile_fitted_name(table->sheet, frame->function));
    table_text(table, profile_short_line(line));
    table_cell(table, ALIGN_CLIP, STYLE_DIM, frame->module);
    table_text(table, note->str);
    table_end_row(table);
}

void report_backtrace(struct sheet *sheet, const struct stop *stop)
{
    size_t count = stop->stack.len, next = 0;

    if (!count)
        return;
    sheet_caption(sheet, "Call stack");
    for (struct table table = table_begin(sheet); table_pass(&table);) {
        table_headings(&table, "llll", "function", "line", "module", "note");
        next = 0;
        for (size_t row = 0; row < ROWS_MAX && next < count; row++) {
            size_t repeats = count_repeats(stop, next);

            write_frame(&table, stop->stack.at[next], repeats);
            next += repeats;
        }
    }
    if (next < count)
        sheet_line(sheet, STYLE_DIM, "and %zu more callers, which --json lists", count - next);
    if (!stop->stack_is_whole)
        sheet_line(sheet, STYLE_DIM, "further callers are not known");
    if (sheet->medium != MEDIUM_HTML)
        putc('\n', sheet->out);
}
