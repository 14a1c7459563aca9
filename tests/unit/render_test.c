/* Every rendering, on results that are ordinary, hostile or odd. */
#include "tests/unit/test.h"

#include <pty.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/base/text.h"
#include "host/render/number.h"
#include "host/render/render.h"
#include "host/render/sheet.h"
#include "tests/unit/results.h"

#define EVERY_PART "tests/results/every-part.json"
#define HOSTILE    "=1+1</script><img src=x>\\u001b[2J\\u009b\\n#,\\uffff"

static char *every_part(void)
{
    char *text = text_load(EVERY_PART, NULL);

    assert_non_null(text);
    return text;
}

static void render_commas(const struct result *result, FILE *out)
{
    render_perf_fields(result, ",", out);
}

static void *drain(void *master)
{
    GString *screen = g_string_new(NULL);

    for (char byte; read(*(int *)master, &byte, 1) == 1;) {
        if (byte != '\r')
            g_string_append_c(screen, byte);
    }
    return g_string_free(screen, FALSE);
}

/* What render_table() shows on a terminal of this width. */
static char *on_terminal(const char *quoted, unsigned short width, const char *no_color)
{
    struct result *result = parse(quoted);
    int master, slave;

    assert_int_equal(openpty(&master, &slave, NULL, NULL, &(struct winsize){ .ws_col = width }), 0);
    unsetenv("COLUMNS");
    setenv("TERM", "xterm", true);
    setenv("LC_ALL", "C", true);
    setenv("NO_COLOR", no_color, true);

    GThread *reader = g_thread_new("screen", drain, &master);
    FILE *out = fdopen(slave, "w");

    render_table(result, out);
    fclose(out);

    char *screen = g_thread_join(reader);

    close(master);
    result_free(result);
    return screen;
}

/* 100 intervals of 1000 instructions: cheap ones in `first`, then dear ones in `second`. */
static char *two_phases(void)
{
    g_autoptr(GString) rows = g_string_new(NULL);

    for (int i = 1; i <= 100; i++)
        g_string_append_printf(rows, "%s{'at': %d000, 'symbol': '%s', 'counts': {'cycles': %d}}",
                               i > 1 ? "," : "", i, i <= 50 ? "first" : "second",
                               i <= 50 ? 0 : 700);
    return g_strdup_printf(ONE_JOB("'counts': {'cycles': {'value': 35000, 'source': 'hardware'}},"
                                   "'sampling': {'every': 1000}, 'samples': [%s]"),
                           rows->str);
}

TEST(numbers_are_grouped_and_small_ones_do_not_read_as_zero)
{
    assert_string_equal(number_count(999).text, "999");
    assert_string_equal(number_count(-123456).text, "-123,456");
    assert_string_equal(number_count(INT64_MAX).text, "9,223,372,036,854,775,807");
    assert_string_equal(number_real(1234.5).text, "1,234.50");
    assert_string_equal(number_real(0.0012).text, "0.0012");
    assert_string_equal(number_bytes(1536 * 1024).text, "1.5 MiB");
}

TEST(counts_align_and_carry_their_source_or_reason)
{
    g_autofree char *text = rendered(
        render_table, ONE_JOB("'counts': {'instructions': {'value': 2500004, 'source': 'emulated'},"
                              "'cycles': {'value': 1250002, 'source': 'modelled'},"
                              "'r1': {'value': null, 'reason': 'not modelled'}}"));

    assert_contains(text, "   2,500,004  instructions  emulated\n"
                          "  ~1,250,002  cycles        modelled\n"
                          "      absent  r1                      not modelled\n"
                          "       ~2.00  ipc           modelled  instructions per cycle\n");
    assert_contains(text, "~ modelled: ");
}

TEST(the_bounds_of_an_estimate_are_marked_as_it_is)
{
    g_autofree char *text = rendered(
        render_table,
        ONE_JOB("'counts': {'e': {'value': 20, 'min': 10, 'max': 30, 'source': 'timed'}}"));

    assert_contains(text, "~20  ~10  ~30  timed\n");
}

TEST(the_table_shows_every_part_of_a_result)
{
    static const char *const parts[] = {
        "emulated:skylake",
        "erratum: counter 3",
        "warning: KVM has no PMU here",
        "~1,250,000  ~1,275,000   2.00%",
        "hash (per item)      1    400         12.50",
        "socket (number 41, 2 calls)",
        "/etc/localtime",
        "4,096 bytes of output",
        "reading it faults",
        "~2,000            ~25     ~0.50       ~25.00     18  sort",
        "landed late: 1",
        "75.00%        3  sort",
        "Load latency against working-set size",
        "~210.25",
        "L1 at 32 KiB",
        "no knee was found",
        "does not wrap",
        "100  199  1,990  ####",
        "page fault at 0x401007 in main, touching address 0x0; code bytes 48 89 00",
    };
    g_autofree char *document = every_part();
    g_autofree char *text = rendered(render_verbose_table, document);

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        assert_contains(text, parts[i]);
}

TEST(many_jobs_share_one_table_of_counts)
{
    g_autofree char *text = rendered(
        render_table,
        "{'format': 1, 'complete': false, 'problems': ['record 7 is missing'], 'jobs': ["
        "{'name': 'a', 'outcome': 'exited', 'counts': {'e': {'value': 1, 'source': 'stepped'}}},"
        "{'name': 'b', 'outcome': 'timeout', 'counts': {'e': {'value': 20, 'source': 'stepped'}}},"
        "{'name': 'c', 'outcome': 'exited', 'counts': {'e': {'value': null, 'reason': 'why'}}}]}");

    assert_contains(text, "  a                  1\n"
                          "  b (timeout)       20\n"
                          "  c             absent\n"
                          "  e is absent: why\n");
    assert_contains(text, "incomplete.\n  problem: record 7 is missing");
}

TEST(no_line_is_wider_than_the_terminal)
{
    g_autofree char *document = every_part();

    for (unsigned short width = 40; width <= 100; width += 3) {
        g_autofree char *screen = on_terminal(document, width, "1");
        g_auto(GStrv) lines = g_strsplit(screen, "\n", 0);

        for (char **line = lines; *line; line++)
            assert_in_range(strlen(*line), 0, width);
        assert_contains(screen, "1,275,000");
        assert_contains(screen, "~210.25");
    }
}

TEST(wide_characters_take_two_columns)
{
    assert_int_equal(sheet_measure("a\u4e2de\u0301"), 4);
}

TEST(only_a_terminal_without_no_color_gets_colour)
{
    g_autofree char *document = every_part();
    g_autofree char *coloured = on_terminal(document, 80, "");
    g_autofree char *plain = on_terminal(document, 80, "1");
    g_autofree char *piped = rendered(render_table, document);

    assert_contains(coloured, "\033[");
    assert_null(strchr(plain, '\033'));
    assert_null(strchr(piped, '\033'));
}

TEST(only_a_terminal_abridges_samples_and_draws_a_timeline)
{
    g_autofree char *document = two_phases();
    g_autofree char *screen = on_terminal(document, 58, "1");
    g_autofree char *piped = rendered(render_table, document);

    assert_contains(screen, "... 84 more");
    assert_null(strstr(screen, " 50,000 "));
    assert_contains(screen, "cycles    __________##########          700\n");
    assert_contains(screen, "|first");
    assert_contains(piped, " 50,000 ");
    assert_null(strstr(piped, "Timeline"));
}

TEST(perf_fields_stand_where_perf_puts_them)
{
    g_autofree char *once =
        rendered(render_commas, ONE_JOB("'time_ns': 900, 'counts': {'r1': {'value': null},"
                                        "'instructions:u': {'value': 3000, 'source': 'hardware'},"
                                        "'cycles': {'value': 2000, 'source': 'hardware'}}"));
    g_autofree char *repeated = rendered(
        render_commas, ONE_JOB("'time_ns': 900, 'repeats': 3, 'counts': {"
                               "'cycles': {'value': 2000, 'source': 'timed', 'spread': 0.015}}"));

    assert_string_equal(once, "<not supported>,,r1,0,100.00,,\n"
                              "3000,,instructions:u,900,100.00,1.50,insn per cycle\n"
                              "2000,,cycles,900,100.00,,\n");
    assert_string_equal(repeated, "2000,,cycles,1.50%,900,100.00,,(timed)\n");
}

TEST(csv_quotes_text_defuses_formulas_and_leaves_absent_values_empty)
{
    g_autofree char *text = rendered(
        render_csv, ONE_JOB("'counts': {'cpu/a,b/': {'value': null, 'reason': 'say \\\"no\\\"'}},"
                            "'regions': [{'name': ' =A1', 'calls': 2, 'counts': {"
                            "'e': {'value': -0.5, 'source': 'timed'}}}]"));

    assert_contains(text, "\r\njob,,\"cpu/a,b/\",,,,,,,,,,exited,\"say \"\"no\"\"\",,\r\n"
                          "job,' =A1,e,-0.5,timed,,2,,,,,,exited,,,\r\n");
}

TEST(csv_has_figures_and_the_points_of_curves)
{
    g_autofree char *text =
        rendered(render_csv, ONE_JOB("'cpu': 2, 'figures': [{'name': 'L1', 'value': 4, 'unit': "
                                     "'cycles', 'source': 'timed'}],"
                                     "'curves': [{'name': 'loads', 'y_label': 'ns', 'source': "
                                     "'timed', 'points': [[4096, 1.5]]}]"));

    assert_contains(text, ",reason,unit,x\r\n"
                          "job on CPU 2,,L1,4,timed,,,,,,,,exited,,cycles,\r\n"
                          "job on CPU 2,,loads,1.5,timed,,,,,,,,exited,,ns,4096\r\n");
}

TEST(tap_tells_the_five_statuses_apart)
{
    g_autofree char *document = every_part();
    g_autofree char *text = rendered(render_tap, document);

    assert_contains(text, "1..9\n");
    assert_contains(text, "\nok 4 - conformance: width\n");
    assert_contains(text, "\nnot ok 5 - conformance: wrap\n# expected 0; observed 7; the counter");
    assert_contains(text, "\nok 6 - conformance: any-thread # SKIP absent: ");
    assert_contains(text, "\nok 7 - conformance: leak # SKIP skipped: ");
    assert_contains(text, "\nok 8 - conformance: skid\n# erratum: ");
    assert_contains(text, "\nnot ok 9 - crash: ");
}

TEST(an_incomplete_result_an_unexplained_status_and_an_unknown_one_all_fail)
{
    static const char *const documents[] = {
        "{'format': 1, 'complete': false, 'jobs': [{'name': 'a', 'outcome': 'exited'}]}",
        "{'format': 1, 'complete': true, 'jobs': []}",
        ONE_JOB("'exit_code': 3, 'checks': [{'name': 'c', 'status': 'pass'}]"),
        ONE_JOB("'checks': [{'name': 'c', 'status': 'passable'}]"),
    };

    for (size_t i = 0; i < G_N_ELEMENTS(documents); i++) {
        struct result *result = parse(documents[i]);

        assert_int_equal(render_failure_count(result), 1);
        result_free(result);
    }
}

TEST(hostile_text_stays_text_in_every_form)
{
    void (*const renderers[])(const struct result *, FILE *) = {
        render_table, render_commas, render_csv,   render_html,
        render_trace, render_tap,    render_junit, result_write_json,
    };
    g_autofree char *document = every_part();
    /* Every string but the keys and those with a fixed form; and one event's key. */
    g_autoptr(GRegex) strings =
        g_regex_new("(?<!ip\": |source\": |address\": |before\": |after\": )"
                    "(?<=: |\\[)\"[^\"]*\"(?!:)|\"cycles\"",
                    0, 0, NULL);
    g_autofree char *hostile =
        g_regex_replace_literal(strings, document, -1, 0, "\"" HOSTILE "\"", 0, NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(renderers); i++) {
        g_autofree char *text = rendered(renderers[i], hostile);

        assert_contains(text, "=1+1");
        assert_null(strchr(text, '\033'));
        assert_null(strstr(text, "\xc2\x9b"));
        assert_null(strstr(text, "\n#,"));
        if (renderers[i] == render_html || renderers[i] == render_junit)
            assert_null(strstr(text, "<img"));
        if (renderers[i] == render_csv)
            assert_null(strstr(text, "\"=1+1"));
        if (renderers[i] == render_tap)
            assert_null(strstr(text, "0a#"));
    }
}
