/* Keeps the summary until the log's end, when it is sent and shown. */
#include "kernel/log/summary_text.h"

#include "abi/record.h"

#define FULL_BYTES       (256 * KIB)
#define BRIEF_BYTES      (24 * KIB)
#define CONCLUSION_BYTES (4 * KIB)

static char bytes[FULL_BYTES + CONCLUSION_BYTES];

static struct {
    struct text text;
    enum summary_length length;
    bool is_cut, is_concluding;
    uint64_t hidden_troubles;
} summary;

void summary_text_start(enum summary_length length)
{
    summary.text = (struct text){ bytes, length == SUMMARY_FULL ? FULL_BYTES : BRIEF_BYTES, 0 };
    summary.length = length;
    summary.is_cut = summary.is_concluding = false;
    summary.hidden_troubles = 0;
    bytes[0] = '\0';
}

enum summary_length summary_text_length(void)
{
    return summary.length;
}

/* Text may come a byte at a time, so a record's marker is spoilt at its second character. */
static void make_harmless(size_t start)
{
    for (char *c = bytes + start; *c; c++) {
        if (*c > '~' || (*c < ' ' && *c != '\n'))
            *c = '?';
        if (c > bytes && c[-1] == RECORD_MARKER[0] && (*c == RECORD_MARKER[1] || *c == '\n'))
            c[-1] = '?';
    }
}

/* A line that was cut short could show part of a number, so it goes. */
static void cut(void)
{
    while (summary.text.length && bytes[summary.text.length - 1] != '\n')
        summary.text.length--;
    bytes[summary.text.length] = '\0';
    summary.is_cut = true;
}

void log_summary_list(const char *format, va_list arguments)
{
    size_t start = summary.text.length;

    if (summary.length == SUMMARY_NONE || summary.is_cut)
        return;
    format_append_list(&summary.text, format, arguments);
    make_harmless(start);
    if (summary.text.length + 1 == summary.text.capacity_bytes)
        cut();
}

void log_summary(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    log_summary_list(format, arguments);
    va_end(arguments);
}

void summary_text_count_trouble(void)
{
    summary.hidden_troubles += summary.is_cut;
}

void summary_text_conclude(void)
{
    bool was_cut = summary.is_cut;

    if (summary.is_concluding)
        return;
    summary.is_concluding = true;
    summary.is_cut = false;
    summary.text.capacity_bytes += CONCLUSION_BYTES;
    if (summary.hidden_troubles)
        log_summary("Warnings and failed runs after this point: %'lu.\n", summary.hidden_troubles);
    if (was_cut)
        log_summary("...and more: the text is cut here, and `ringside report` shows all of it.\n");
}

const char *log_summary_text(void)
{
    return bytes;
}
