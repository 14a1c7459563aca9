/* Lays a table out and prints it as text, Markdown or HTML. */
#include "host/render/table.h"

#include <math.h>
#include <string.h>

#include "host/base/text.h"

#define GAP            2
#define TEXT_WIDTH_MIN 19  /* wrapping text narrower than this makes it hard to read */
#define TEXT_WIDTH_MAX 100 /* where nothing wraps, longer text widens only its own row */
#define BAR_WIDTH      18
#define CLIP_MARK      ".."

struct column {
    size_t width;
    size_t fixed_width; /* of its widest number */
    bool has_content;
};

struct cell {
    char *text;
    const char *rest; /* what wrapping has yet to print */
    enum align align;
    enum style style;
    bool is_heading;
    double bar; /* 0: none */
};

static struct column *column_at(const struct table *table, size_t index)
{
    return &g_array_index(table->columns, struct column, index);
}

static struct cell *cell_at(const struct table *table, size_t index)
{
    return &g_array_index(table->cells, struct cell, index);
}

static bool is_shown(const struct table *table, size_t index)
{
    return column_at(table, index)->has_content &&
           (index == 0 || (index >= table->first && index < table->end));
}

static void free_cell(void *cell)
{
    g_free(((struct cell *)cell)->text);
}

struct table table_begin(struct sheet *sheet)
{
    struct table table = {
        .sheet = sheet,
        .width = sheet->width,
        .columns = g_array_new(FALSE, TRUE, sizeof(struct column)),
        .cells = g_array_new(FALSE, TRUE, sizeof(struct cell)),
    };

    g_array_set_clear_func(table.cells, free_cell);
    return table;
}

static size_t limited_width(const struct column *column, size_t text_width)
{
    return MAX(column->fixed_width, MIN(column->width, text_width));
}

/* What a column adds to a line. The first one's gap is the indent. */
static size_t room_taken(const struct column *column, size_t text_width)
{
    return column->has_content ? GAP + limited_width(column, text_width) : 0;
}

static void narrow_text(struct table *table)
{
    size_t text_width = table->width;

    for (; text_width > TEXT_WIDTH_MIN; text_width--) {
        size_t total = 0;

        for (size_t i = 0; i < table->columns->len; i++)
            total += room_taken(column_at(table, i), text_width);
        if (total <= table->width)
            break;
    }
    for (size_t i = 0; i < table->columns->len; i++)
        column_at(table, i)->width = limited_width(column_at(table, i), text_width);
}

/* Moves on to as many further columns as fit. False when none is left. */
static bool next_panel(struct table *table)
{
    if (table->columns->len == 0)
        return false;

    size_t total = room_taken(column_at(table, 0), SIZE_MAX);
    bool has_content = table->end == 0 && total > 0;
    bool has_further = false;

    table->first = MAX(table->end, 1);
    for (table->end = table->first; table->end < table->columns->len; table->end++) {
        const struct column *column = column_at(table, table->end);

        total += room_taken(column, SIZE_MAX);
        if (table->width && total > table->width && has_further)
            break;
        has_further |= column->has_content;
    }
    return has_content || has_further;
}

bool table_pass(struct table *table)
{
    FILE *out = table->sheet->out;
    enum medium medium = table->sheet->medium;

    if (table->pass++ == 0)
        return true;
    if (table->end == 0 && table->width)
        narrow_text(table);
    if (table->end > 0 && medium == MEDIUM_HTML)
        fputs("</table></div>\n", out);
    if (!next_panel(table)) {
        g_array_unref(table->columns);
        g_array_unref(table->cells);
        return false;
    }
    if (medium == MEDIUM_HTML)
        fputs("<div class=\"table\"><table>\n", out);
    else if (medium == MEDIUM_MARKDOWN || table->first > 1)
        putc('\n', out);
    table->rows = 0;
    return true;
}

static char *printable_copy(const char *text)
{
    const char *end = text;

    while (g_ascii_isprint(*end))
        end++;
    return *end ? text_printable(text) : g_strndup(text, end - text);
}

void table_cell(struct table *table, enum align align, enum style style, const char *text)
{
    struct cell cell = { .text = printable_copy(text), .align = align, .style = style };

    cell.rest = cell.text;
    g_array_append_val(table->cells, cell);
}

void table_heading(struct table *table, enum align align, const char *text)
{
    table_cell(table, align, STYLE_DIM, text);
    cell_at(table, table->cells->len - 1)->is_heading = true;
}

void table_headings(struct table *table, const char *aligns, ...)
{
    va_list texts;

    va_start(texts, aligns);
    for (; *aligns; aligns++)
        table_heading(table, *aligns == 'r' ? ALIGN_RIGHT : ALIGN_LEFT,
                      va_arg(texts, const char *));
    va_end(texts);
    table_end_row(table);
}

void table_text(struct table *table, const char *text)
{
    table_cell(table, ALIGN_LEFT, STYLE_PLAIN, text);
}

void table_number(struct table *table, const char *text)
{
    table_cell(table, ALIGN_RIGHT, STYLE_PLAIN, text);
}

void table_bar(struct table *table, double fraction)
{
    g_autoptr(GString) bar = g_string_new(NULL);

    fraction = fraction > 0 ? MIN(fraction, 1) : 0;
    for (int i = 0; i < (int)ceil(fraction * BAR_WIDTH); i++)
        g_string_append(bar, table->sheet->has_unicode ? "\u2587" : "#");
    table_cell(table, ALIGN_LEFT, STYLE_DIM, bar->str);
    cell_at(table, table->cells->len - 1)->bar = fraction;
}

static void measure_row(struct table *table)
{
    g_array_set_size(table->columns, MAX(table->columns->len, table->cells->len));
    for (size_t i = 0; i < table->cells->len; i++) {
        const struct cell *cell = cell_at(table, i);
        struct column *column = column_at(table, i);
        size_t width = sheet_measure(cell->text);

        if (table->width || width <= TEXT_WIDTH_MAX)
            column->width = MAX(column->width, width);
        if (cell->align == ALIGN_RIGHT && !cell->is_heading)
            column->fixed_width = MAX(column->fixed_width, width);
        column->has_content |= width > 0 && !cell->is_heading;
    }
}

static char *take_cell_line(struct cell *cell, size_t width)
{
    if (cell->align != ALIGN_CLIP || sheet_measure(cell->rest) <= width)
        return sheet_take_line(&cell->rest, width);

    /* With no blank to break at, all the room is used. */
    g_autofree char *solid = g_strdelimit(g_strdup(cell->rest), " ", '_');
    const char *text = cell->rest, *rest = solid;

    g_free(sheet_take_line(&rest, width - strlen(CLIP_MARK)));
    cell->rest = "";
    return g_strdup_printf("%.*s" CLIP_MARK, (int)(rest - solid), text);
}

/* Prints one line of the row. False when its cells had nothing left. */
static bool print_text_line(struct table *table)
{
    size_t blanks = 0; /* held back, so that no line ends in them */
    bool has_text = false;

    for (size_t i = 0; i < table->cells->len; i++) {
        struct cell *cell = cell_at(table, i);
        size_t width = column_at(table, i)->width;

        if (!is_shown(table, i))
            continue;
        if (!table->width)
            width = MAX(width, sheet_measure(cell->text));
        blanks += GAP + width;
        if (!cell->rest || !*cell->rest)
            continue;

        g_autofree char *line = take_cell_line(cell, width);
        size_t spare = width - MIN(width, sheet_measure(line));
        size_t after = cell->align == ALIGN_RIGHT ? 0 : spare;

        for (blanks -= width - spare + after; blanks > 0; blanks--)
            putc_unlocked(' ', table->sheet->out);
        sheet_span(table->sheet, cell->style, line);
        blanks = after;
        has_text = true;
    }
    if (has_text)
        putc('\n', table->sheet->out);
    return has_text;
}

static void print_markdown_row(struct table *table)
{
    g_autoptr(GString) rule = g_string_new(NULL);

    for (size_t i = 0; i < table->cells->len; i++) {
        const struct cell *cell = cell_at(table, i);

        if (!is_shown(table, i))
            continue;
        fputs("| ", table->sheet->out);
        sheet_span(table->sheet, cell->style, cell->text);
        putc(' ', table->sheet->out);
        g_string_append(rule, cell->align == ALIGN_RIGHT ? "|--:" : "|:--");
    }
    fputs("|\n", table->sheet->out);
    if (table->rows == 0)
        fprintf(table->sheet->out, "%s|\n", rule->str);
}

static void print_html_row(struct table *table)
{
    FILE *out = table->sheet->out;

    fputs("<tr>", out);
    for (size_t i = 0; i < table->cells->len; i++) {
        const struct cell *cell = cell_at(table, i);
        const char *tag = cell->is_heading ? "th" : "td";

        if (!is_shown(table, i))
            continue;
        fprintf(out, "<%s%s>", tag, cell->align == ALIGN_RIGHT ? " class=\"number\"" : "");
        if (cell->bar > 0)
            fprintf(out, "<div class=\"bar\" style=\"--share:%.4f\"></div>", cell->bar);
        else
            sheet_span(table->sheet, cell->style, cell->text);
        fprintf(out, "</%s>", tag);
    }
    fputs("</tr>\n", out);
}

void table_end_row(struct table *table)
{
    if (table->pass == 1) {
        measure_row(table);
    } else if (table->sheet->medium == MEDIUM_MARKDOWN) {
        print_markdown_row(table);
    } else if (table->sheet->medium == MEDIUM_HTML) {
        print_html_row(table);
    } else {
        while (print_text_line(table))
            continue;
    }
    table->rows++;
    g_array_set_size(table->cells, 0);
}

void table_remark(struct table *table, enum style style, const char *text)
{
    if (table->pass == 1 || !*text)
        return;

    g_autofree char *printable = text_printable(text);

    if (table->sheet->medium == MEDIUM_HTML) {
        fprintf(table->sheet->out, "<tr class=\"remark\"><td></td><td colspan=\"%u\">",
                table->columns->len);
        sheet_span(table->sheet, style, printable);
        fputs("</td></tr>\n", table->sheet->out);
    } else {
        sheet_wrap(table->sheet, style, SHEET_INDENT + GAP, printable);
    }
}
