/* Writes figures, curves and warnings in the shapes of docs/json.md. */
#include "user/workloads/support/figure.h"

#include "abi/judge.h"
#include "user/runtime/cycles.h"

/* The columns of the kernel's own lines. */
#define SUMMARY_NAME  "  %-28s "
#define SUMMARY_VALUE "%18s  "

static bool withheld;

static struct words words_of(const char *format, va_list arguments)
{
    struct words words;

    format_append_list(&TEXT_IN(words.text), format, arguments);
    return words;
}

struct words figure_words(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    struct words words = words_of(format, arguments);

    va_end(arguments);
    return words;
}

struct words figure_decimal(double value)
{
    uint64_t hundredths = (uint64_t)(__builtin_fabs(value) * 100 + 0.5);

    return figure_words("%s%lu.%02lu", value < 0 && hundredths ? "-" : "", hundredths / 100,
                        hundredths % 100);
}

struct words figure_bytes(uint64_t size_bytes)
{
    return size_bytes % KIB   ? figure_words("%lu bytes", size_bytes)
           : size_bytes % MIB ? figure_words("%lu KiB", size_bytes / KIB)
                              : figure_words("%lu MiB", size_bytes / MIB);
}

static bool is_whole(const char *unit)
{
    return string_equal(unit, "bytes") || string_equal(unit, "pages") ||
           string_equal(unit, "branches") || string_equal(unit, "ways");
}

void figure_report(struct figure figure)
{
    if (withheld)
        return;

    const char *source = figure.source ? figure.source : cycles_clock()->counter.source;

    runtime_note(NOTE_FIGURE " {\"name\":\"%s\",", figure.name);
    runtime_print(SUMMARY_NAME, figure.name);
    if (figure.reason) {
        runtime_note("\"value\":null,\"reason\":\"%s\"}\n", figure.reason);
        runtime_print("absent: %s\n", figure.reason);
        return;
    }

    if (figure.answer) {
        runtime_note("\"value\":null,\"answer\":\"%s\",\"source\":\"%s\"}\n", figure.answer,
                     source);
        runtime_print(SUMMARY_VALUE "%s\n", figure.answer, source);
        return;
    }

    struct words value = is_whole(figure.unit) ? figure_words("%lu", (uint64_t)figure.value)
                                               : figure_decimal(figure.value);

    struct words noise = figure_words("noisy: most rounds took %lu%% longer or more%s%s",
                                      (uint64_t)(100 * figure.spread), figure.note ? "; " : "",
                                      figure.note ? figure.note : "");

    /* The emulated PMU has no noise: its rounds differ only in that the first is cold. */
    if (!cycles_clock()->emulated && JUDGE_IS_NOISY(figure.spread)) {
        runtime_note("\"noisy\":true,\"spread\":%s,", figure_decimal(figure.spread).text);
        figure.note = noise.text;
    }
    if (figure.note)
        runtime_note("\"note\":\"%s\",", figure.note);
    runtime_note("\"value\":%s,\"unit\":\"%s\",\"source\":\"%s\"}\n", value.text, figure.unit,
                 source);
    value = string_equal(figure.unit, "bytes") ? figure_bytes((uint64_t)figure.value)
                                               : figure_words("%s %s", value.text, figure.unit);
    runtime_print(SUMMARY_VALUE "%s%s%s\n", value.text, source, figure.note ? "; " : "",
                  figure.note ? figure.note : "");
}

void figure_report_chart(struct chart chart)
{
    if (withheld)
        return;
    runtime_note(NOTE_CURVE " {\"name\":\"%s\",\"x_label\":\"%s\",\"x_unit\":\"%s\","
                            "\"y_label\":\"%s\",\"source\":\"%s\",\"points\":[",
                 chart.name, chart.x_label, chart.x_unit, chart.y_label,
                 cycles_clock()->counter.source);
    for (size_t i = 0; i < chart.curve->count; i++)
        runtime_note("%s[%lu,%s]", i ? "," : "", chart.curve->x[i],
                     figure_decimal(chart.curve->y[i]).text);
    runtime_note("],\"marks\":[");
    for (size_t i = 0; i < chart.mark_count; i++)
        runtime_note("%s{\"x\":%lu,\"label\":\"%s\"}", i ? "," : "", chart.marks[i].x,
                     chart.marks[i].label.text);
    runtime_note("]}\n");
}

void figure_withhold_all(const char *name, const char *reason)
{
    figure_report((struct figure){ name, "", .reason = reason });
    withheld = true;
}
