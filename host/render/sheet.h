/*
 * A sheet of headings, lines and tables, written as text, Markdown or HTML. All text passes through
 * here and is escaped for the medium, so callers may hand over a workload's words as they are.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define SHEET_INDENT 2

enum medium {
    MEDIUM_TEXT,
    MEDIUM_MARKDOWN,
    MEDIUM_HTML
};

enum style {
    STYLE_PLAIN,
    STYLE_DIM,
    STYLE_STRONG,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD,
    STYLE_ESTIMATE,
};

struct sheet {
    FILE *out;
    enum medium medium;
    size_t width; /* in columns, on a terminal; otherwise 0, and nothing is wrapped or abridged */
    bool has_short_header; /* the machine takes one line */
    bool is_verbose;       /* a count names its counter, and details are noted */
    bool has_colour;
    bool has_unicode;
    bool has_modelled, has_timed, has_disturbed; /* marks that the legend must explain */
};

struct sheet sheet_open(FILE *out, enum medium medium);

/* A title, with a few words in `style` beside it. */
void sheet_heading(struct sheet *sheet, const char *title, enum style style, const char *detail);

/* The title of a table or chart, or a line of prose. Nothing is written if it is empty. */
void sheet_paragraph(struct sheet *sheet, bool is_caption, enum style style, const char *format,
                     ...) G_GNUC_PRINTF(4, 5);
#define sheet_caption(sheet, ...)     sheet_paragraph(sheet, true, STYLE_STRONG, __VA_ARGS__)
#define sheet_line(sheet, style, ...) sheet_paragraph(sheet, false, style, __VA_ARGS__)

/* Text with no line of its own, already passed through text_printable(). */
void sheet_span(struct sheet *sheet, enum style style, const char *printable);

/* Wraps text to the sheet's width, each line after `indent` blanks. For MEDIUM_TEXT. */
void sheet_wrap(struct sheet *sheet, enum style style, size_t indent, const char *printable);

/* One character as tall as `fraction` of a line. Anything but a positive number is the lowest. */
const char *sheet_bar(const struct sheet *sheet, double fraction);

/* How many columns of a terminal the text takes. */
size_t sheet_measure(const char *printable);

/* Removes and returns the first line of `*rest`: at most `width` columns, broken at a blank. */
char *sheet_take_line(const char **rest, size_t width);

/* Any text, escaped for an element or a quoted attribute of HTML or XML. */
void sheet_write_markup(const char *text, FILE *out);
