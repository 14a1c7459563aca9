/*
 * A report lies among whatever else the program prints, so each row must match a whole line. Those
 * of a table count only below its headings.
 */
#include "host/suite/reports.h"

#include <math.h>

#include "host/base/json.h"
#include "host/result/result.h"

#define NUMBER "([0-9][0-9,]*(?:\\.[0-9]+)?)"
#define UNIT   "(ns|us|ms|s)"

struct reader {
    GArray *rows;
    const char *go_package;
    const char *go_name; /* of a benchmark whose own output has put its figures on a later line */
    bool in_google_table;
    GStrv pytest_columns; /* NULL outside one of its tables */
    const char *pytest_unit;
    GString *json; /* from a line of "{" on; otherwise NULL */
};

static double unit_ns(const char *unit)
{
    static const char *const units[] = { "ns", "us", "ms", "s" };
    double factor = 1;

    for (size_t i = 0; i < ARRAY_LEN(units); i++, factor *= 1000)
        if (text_is(unit, units[i]))
            return factor;
    return NAN;
}

/* Commas part thousands. The last digit says how the figure was rounded. */
static void set_time(struct reported *row, const char *figure, const char *unit)
{
    g_auto(GStrv) groups = g_strsplit(figure, ",", -1);
    g_autofree char *plain = g_strjoinv("", groups);
    const char *point = strchr(plain, '.');
    char *end;

    row->iteration_ns = g_ascii_strtod(plain, &end) * unit_ns(unit);
    row->rounding_ns = unit_ns(unit) * pow(10, point ? -(double)strlen(point + 1) : 0) / 2;
    if (*end || end == plain)
        row->iteration_ns = NAN;
}

static void add_row(struct reader *reader, struct reported row, double iterations)
{
    row.name = result_text(row.name);
    row.package = row.package ?: "";
    row.span_ns = iterations * row.iteration_ns;
    if (*row.name && row.iteration_ns >= 0 && row.iteration_ns < (double)(INT64_MAX / 4))
        g_array_append_val(reader->rows, row);
}

static bool is_google_deviation(const GArray *rows, const char *name)
{
    if (rows->len < 2 || !g_str_has_suffix(name, "_stddev"))
        return false;

    g_autofree char *mean =
        g_strdup_printf("%.*s_mean", (int)(strlen(name) - strlen("_stddev")), name);

    return text_is(g_array_index(rows, struct reported, rows->len - 2).name, mean);
}

/* Each of these takes the groups of its pattern, from 1. */

static void on_go_package(struct reader *reader, char **groups)
{
    reader->go_package = result_text(groups[1]);
}

static void on_go_name(struct reader *reader, char **groups)
{
    reader->go_name = result_text(groups[1]);
}

static void on_go_row(struct reader *reader, char **groups)
{
    struct reported row = { HARNESS_GO, *groups[1] ? groups[1] : reader->go_name,
                            .package = reader->go_package };

    set_time(&row, groups[3], "ns");
    add_row(reader, row, g_ascii_strtod(groups[2], NULL));
    reader->go_name = NULL;
}

static void on_rust_row(struct reader *reader, char **groups)
{
    struct reported row = { HARNESS_RUST, .name = groups[1] };

    set_time(&row, groups[2], "ns");
    add_row(reader, row, 0);
}

static void on_google_headings(struct reader *reader, char **groups)
{
    (void)groups;
    reader->in_google_table = true;
}

/*
 * Repetitions are followed by rows for their mean, median and deviation. These have the number of
 * repetitions for their iterations, and always come in that order.
 */
static void on_google_row(struct reader *reader, char **groups)
{
    struct reported row = { HARNESS_GOOGLE, .name = groups[1] };
    GArray *rows = reader->rows;

    if (!reader->in_google_table)
        return;
    set_time(&row, groups[2], groups[3]);
    if (!is_google_deviation(rows, row.name)) {
        add_row(reader, row, g_ascii_strtod(groups[4], NULL));
        return;
    }

    /* The median goes. The mean stays, under the plain name, if the repetitions are not shown. */
    struct reported *mean = &g_array_index(rows, struct reported, rows->len - 2);

    mean->name = result_format("%.*s", (int)(strlen(mean->name) - strlen("_mean")), mean->name);
    mean->span_ns = 0;

    bool are_shown = rows->len > 2 && text_is(mean[-1].name, mean->name);

    g_array_set_size(rows, rows->len - (are_shown ? 2 : 1));
}

static void on_pytest_headings(struct reader *reader, char **groups)
{
    g_strfreev(reader->pytest_columns);
    reader->pytest_unit = result_text(groups[1]);
    reader->pytest_columns = g_regex_split_simple(" {2,}", groups[2], 0, 0);
}

/* NULL if the table has no such column. */
static const char *pytest_cell(const struct reader *reader, char **cells, const char *heading)
{
    for (size_t i = 0; reader->pytest_columns[i]; i++)
        if (text_is(reader->pytest_columns[i], heading))
            return cells[i];
    return NULL;
}

/* A name may have blanks, so the cells are counted from the right. */
static void read_pytest_row(struct reader *reader, const char *line)
{
    size_t count = g_strv_length(reader->pytest_columns);
    g_autofree char **cells = g_new0(char *, count + 1); /* they point into `rest` */
    g_autofree char *rest = g_strdup(line);

    for (size_t i = count; i-- > 0;) {
        char *ratio = g_str_has_suffix(rest, ")") ? strrchr(rest, '(') : NULL;

        /* A figure may be followed by its ratio to the column's best. */
        if (ratio)
            *ratio = '\0';

        char *blank = strrchr(g_strchomp(rest), ' ');

        if (!blank)
            return;
        cells[i] = blank + 1;
        *blank = '\0';
        g_strchomp(rest);
    }

    struct reported row = { HARNESS_PYTEST, .name = rest };
    const char *figure = pytest_cell(reader, cells, "Median")
                             ?: pytest_cell(reader, cells, "Min") ?: pytest_cell(reader, cells, "Mean");
    const char *iterations = pytest_cell(reader, cells, "Iterations");

    if (!figure)
        return;
    set_time(&row, figure, reader->pytest_unit);
    add_row(reader, row, iterations ? g_ascii_strtod(iterations, NULL) : 0);
}

static void on_pytest_legend(struct reader *reader, char **groups)
{
    (void)groups;
    g_clear_pointer(&reader->pytest_columns, g_strfreev);
}

/* What --benchmark_format=json prints. */
static void read_google_json(struct reader *reader, const char *text)
{
    g_autoptr(json_t) report = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);

    FOR_EACH_ITEM (item, report, "benchmarks") {
        struct reported row = { HARNESS_GOOGLE, field_text(item, "name"),
                                .iteration_ns = field_number(item, "real_time") *
                                                unit_ns(field_text(item, "time_unit")) };

        if (field_is(item, "run_type", "iteration") && !field_flag(item, "error_occurred") &&
            !field_flag(item, "skipped"))
            add_row(reader, row, field_number(item, "iterations"));
    }
}

static void gather_json(struct reader *reader, const char *line)
{
    if (text_is(line, "{"))
        reader->json = reader->json ? g_string_truncate(reader->json, 0) : g_string_new(NULL);
    if (reader->json)
        g_string_append(reader->json, line);
    if (reader->json && text_is(line, "}")) {
        g_autofree char *text = g_string_free(g_steal_pointer(&reader->json), FALSE);

        read_google_json(reader, text);
    }
}

/* The first that matches takes the line. */
static const struct {
    const char *pattern;
    void (*read)(struct reader *reader, char **groups);
} line_forms[] = {
    { "^pkg: (\\S+)$", on_go_package },
    { "^(Benchmark\\S*|)\\s++([0-9]++)\\s++" NUMBER " ns/op(?:\\s|$)", on_go_row },
    { "^Benchmark +Time +CPU +Iterations", on_google_headings },
    { "^(.*?\\S) ++" NUMBER " " UNIT " ++[0-9.]++ (?:ns|us|ms|s) ++([0-9]+)(?: |$)",
      on_google_row },
    { "^(Benchmark\\S*)(?: *\t|$)", on_go_name },
    { "^test (.*?\\S) ++\\.\\.\\. bench: ++" NUMBER " ns/iter \\(\\+/- ", on_rust_row },
    { "^Name \\(time in " UNIT "\\) ++(.+)$", on_pytest_headings },
    { "^(Legend:|=+ .* =+)$", on_pytest_legend },
};

static void read_line(struct reader *reader, GRegex *const *patterns, const char *line)
{
    gather_json(reader, line);
    for (size_t i = 0; i < ARRAY_LEN(line_forms); i++) {
        g_autoptr(GMatchInfo) match = NULL;

        if (g_regex_match(patterns[i], line, 0, &match)) {
            g_auto(GStrv) groups = g_match_info_fetch_all(match);

            line_forms[i].read(reader, groups);
            return;
        }
    }
    if (reader->pytest_columns)
        read_pytest_row(reader, line);
}

GArray *reports_read(const char *output, size_t size_bytes)
{
    struct reader reader = { .rows = g_array_new(FALSE, FALSE, sizeof(struct reported)) };
    g_autofree char *text = g_utf8_make_valid(output, (gssize)size_bytes);
    g_autoptr(GRegex) colours = g_regex_new("\\e\\[[0-9;]*m", G_REGEX_RAW, 0, NULL);
    GRegex *patterns[ARRAY_LEN(line_forms)];

    for (size_t i = 0; i < ARRAY_LEN(line_forms); i++)
        patterns[i] = g_regex_new(line_forms[i].pattern, G_REGEX_RAW, 0, NULL);
    for (char *rest = text, *line; (line = strsep(&rest, "\r\n"));) {
        g_autofree char *plain = g_regex_replace_literal(colours, line, -1, 0, "", 0, NULL);

        if (plain)
            read_line(&reader, patterns, g_strchomp(plain));
    }
    for (size_t i = 0; i < ARRAY_LEN(line_forms); i++)
        g_regex_unref(patterns[i]);
    g_strfreev(reader.pytest_columns);
    if (reader.json)
        g_string_free(reader.json, TRUE);
    return reader.rows;
}
