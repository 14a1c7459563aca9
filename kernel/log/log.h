/* The log: numbered, checksummed records, then a summary for people. */
#pragma once

#include "abi/notices.h"
#include "abi/record.h"
#include "kernel/log/summary_text.h"
#include "lib/platform/uart.h"

void log_open(struct uart *uart, uint32_t pace_ms);

/* Starts a log with a boot ID of its own, for a plan that a host has sent and waits for. */
void log_restart(void);

void log_record(enum record_type type, const void *fields);

/* As in LOG(done, .job = 3). */
#define LOG(name, ...) log_record(RECORD_##name, &(struct record_##name){ __VA_ARGS__ })

/* Logs a notice, with the arguments for its format, and adds it to the summary. */
void log_notice(unsigned job, enum notice_code code, ...);

/* Any number of bytes of a stream, from that offset in it. */
void log_data(unsigned job, unsigned run, const char *stream, uint64_t offset, const void *bytes,
              uint64_t size_bytes);

/* Answers a packet, outside any log. */
void log_ready(uint32_t transfer, uint32_t received_bytes);

/* Waits until all has been sent, so that nothing is while counters run. */
void log_flush(void);

/* Sends the `end` record, and shows the summary on the serial port and the screen. */
void log_end(void);

/* Adds a line below the summary that log_end() has shown, however long that is. */
void log_postscript(const char *format, ...) __attribute__((format(printf, 1, 2)));
