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
#define BURST_BYTES      256 /* between two of the pauses that `pace` asks for */

static struct uart *port;
static uint32_t pause_ms, boot_id, sequence;

static void start_log(enum summary_length length)
{
    uint64_t now = arch_tsc();

    boot_id = MAX(crc32_of(&now, sizeof(now)), RECORD_BOOT_SERVING + 1);
    sequence = 0;
    summary_text_start(length);

    /* Whatever spoke last may have left a line open. */
    if (!link_is_open())
        uart_send(port, "\r\n", 2);
}

void log_open(struct uart *uart, uint32_t pace_ms)
{
    port = uart;
    pause_ms = pace_ms;
    if (link_is_open())
        start_log(link_wants_summary() ? SUMMARY_BRIEF : SUMMARY_NONE);
    else
        start_log(SUMMARY_FULL);
}

void log_restart(void)
{
    start_log(SUMMARY_BRIEF);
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

void log_record(enum record_type type, const void *fields)
{
    if (link_is_open())
        link_send_record(type, fields);
    else
        send_record(boot_id, sequence++, type, fields);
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

void log_notice(unsigned job, enum notice_code code, ...)
{
    const struct notice_row *row = &notice_table[code];
    char sentence[NOTICE_MAX_BYTES] = "";
    va_list arguments;

    va_start(arguments, code);
    format_append_list(&TEXT_IN(sentence), row->format, arguments);
    va_end(arguments);
    LOG(warning, .job = job, .text = sentence, .code = row->code);
    summary_print_notice(job, code, sentence);
}

void log_end(void)
{
    LOG(end);
    screen_show(log_summary_text());
    send_lines("\n");
    send_lines(log_summary_text());
    log_flush();
}

void log_postscript(const char *format, ...)
{
    size_t start = string_length(log_summary_text());
    va_list arguments;

    va_start(arguments, format);
    log_summary_list(format, arguments);
    va_end(arguments);
    screen_show(log_summary_text());
    send_lines(log_summary_text() + start);
    log_flush();
}
