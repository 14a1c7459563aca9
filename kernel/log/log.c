/* Writes the log to the link, or else to the serial port. docs/formats.md describes it. */
#include "kernel/log/log.h"

#include "abi/packet.h"
#include "arch/arch.h"
#include "kernel/log/file.h"
#include "kernel/log/link.h"
#include "kernel/log/screen.h"
#include "kernel/log/summary.h"
#include "lib/bytes.h"
#include "lib/crc32.h"
#include "lib/lz4.h"

#define NOTICE_MAX_BYTES 512
#define POSTSCRIPT_BYTES KIB
#define BURST_BYTES      256 /* between two of the pauses that `pace` asks for */

static struct uart *port;
static uint32_t pause_ms, boot_id, sequence;
static char summary_bytes[24 * KIB + POSTSCRIPT_BYTES];
static struct text summary = { summary_bytes, sizeof(summary_bytes) - POSTSCRIPT_BYTES, 0 };

void log_open(struct uart *uart, uint32_t pace_ms)
{
    port = uart;
    pause_ms = pace_ms;
    log_restart();
}

void log_restart(void)
{
    uint64_t now = arch_tsc();

    boot_id = MAX(crc32_of(&now, sizeof(now)), RECORD_BOOT_SERVING + 1);
    sequence = 0;
    summary.length = 0;

    /* Whatever spoke last may have left a line open. */
    if (!link_is_open())
        uart_send(port, "\r\n", 2);
}

static void send_record(uint32_t boot, uint32_t number, enum record_type type, const void *fields)
{
    char line[RECORD_MAX_BYTES];
    size_t length = record_line(line, boot, number, type, fields);

    log_file_add_record(line, length, type == RECORD_end);
    for (size_t at = 0; at < length; at += BURST_BYTES) {
        uart_send(port, line + at, MIN(length - at, BURST_BYTES));
        if (pause_ms)
            arch_delay_us(pause_ms * UINT64_C(1000));
    }
}

static bool summary_is_full(void)
{
    return summary.length + 1 == summary.capacity_bytes;
}

static bool summary_is_wanted(void)
{
    return !link_is_open() || link_wants_summary();
}

void log_record(enum record_type type, const void *fields)
{
    if (link_is_open())
        link_send_record(type, fields);
    else
        send_record(boot_id, sequence++, type, fields);
    if (summary_is_wanted())
        summary_print_record(type, fields);
}

void log_data(unsigned job, unsigned run, const char *stream, uint64_t offset, const void *bytes,
              uint64_t size_bytes)
{
    static struct lz4_table table;
    uint8_t block[RECORD_DATA_BYTES + LZ4_SLACK_BYTES];

    for (size_t at = 0, end = 0; at < size_bytes; at = end) {
        size_t packed_bytes = SIZE_MAX;

        if (link_is_open())
            end = MIN(size_bytes, at + LINK_DATA_MAX_BYTES);
        else
            packed_bytes = lz4_pack(&table, bytes, size_bytes, &end, block, RECORD_DATA_BYTES);
        if (packed_bytes < end - at)
            LOG(packed, job, run, stream, offset + at, .data = { block, packed_bytes });
        else
            LOG(data, job, run, stream, offset + at,
                .data = { (const uint8_t *)bytes + at, end - at });
    }
}

void log_ready(uint32_t transfer, uint32_t received_bytes)
{
    send_record(RECORD_BOOT_SERVING, 0, RECORD_ready,
                &(struct record_ready){ transfer, received_bytes, SOME(PACKET_FORMAT) });
}

void log_flush(void)
{
    if (!link_is_open())
        uart_drain(port);
}

/* The mark in a brand string, as in "CPU @ 4.00GHz", cannot start a record. */
static bool could_start_record(const char *c)
{
    return *c == RECORD_MARKER[0] && !(c[1] == ' ' && c[2] >= '0' && c[2] <= '9');
}

void log_summary(const char *format, ...)
{
    size_t start = summary.length;
    va_list arguments;

    if (summary_is_full() || !summary_is_wanted())
        return;
    va_start(arguments, format);
    format_append_list(&summary, format, arguments);
    va_end(arguments);
    for (char *c = summary.bytes + start; *c; c++)
        if (could_start_record(c) || *c > '~' || (*c < ' ' && *c != '\n'))
            *c = '?';
}

static void send_lines(const char *text)
{
    if (link_is_open()) {
        link_send_text(text, string_length(text));
        return;
    }
    for (const char *end = text; *end; end++)
        if (*end == '\n') {
            uart_send(port, text, end - text);
            uart_send(port, "\r\n", 2);
            text = end + 1;
        }
}

const char *log_summary_text(void)
{
    summary.bytes[summary.length] = '\0';
    return summary.bytes;
}

void log_notice(unsigned job, bool summarise, enum notice_code code, ...)
{
    const struct notice_row *row = &notice_table[code];
    char sentence[NOTICE_MAX_BYTES] = "";
    va_list arguments;

    va_start(arguments, code);
    format_append_list(&TEXT_IN(sentence), row->format, arguments);
    va_end(arguments);
    LOG(warning, .job = job, .text = sentence, .code = row->code);
    if (summarise && row->kind >= NOTICE_DOUBT)
        log_summary("  warning: %s\n", sentence);
}

/* A line that was cut short could show part of a number, so it goes. */
static void end_full_summary(void)
{
    static const char more[] = "...and more: `ringside report` shows all of it.\n";

    summary.length -= sizeof(more);
    while (summary.length && summary.bytes[summary.length - 1] != '\n')
        summary.length--;
    format_append(&summary, "%s", more);
}

void log_end(void)
{
    LOG(end);
    if (summary_is_full())
        end_full_summary();
    screen_show(log_summary_text());
    send_lines("\n");
    send_lines(summary.bytes);
    log_flush();
}

void log_postscript(const char *format, ...)
{
    size_t start = summary.length;
    va_list arguments;

    summary.capacity_bytes = sizeof(summary_bytes);
    va_start(arguments, format);
    format_append_list(&summary, format, arguments);
    va_end(arguments);
    screen_show(log_summary_text());
    send_lines(summary.bytes + start);
    log_flush();
}
