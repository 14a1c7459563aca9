/* Takes in serial bytes from a running machine: saves them, parses them and shows progress. */
#pragma once

#include "host/base/file.h"
#include "host/decode/reader.h"

struct capture {
    struct log_reader *reader;
    struct file_writer *saved; /* may be NULL */
    bool shows_progress;
    const char *announcement; /* said once, when the first job starts; may be NULL */
    bool has_exited;          /* the machine ended by itself, and was not given up on */
    bool awaits_input;        /* the program is waiting for our standard input */

    int64_t start_us, heard_us, shown_us; /* on GLib's monotonic clock */
    char *job_name;                       /* the latest to start; NULL before the first */
    bool ready; /* the latest record was no boot's, but this answer to a packet */
    struct record_ready answer;
    const struct boot *latest;
    char *trouble; /* why it stopped early, as a sentence; NULL if it did not */
};

/* From here on, Ctrl-C and SIGTERM end the capture, not the command. */
void capture_start(struct capture *capture, struct file_writer *saved, bool shows_progress);

void capture_feed(struct capture *capture, const void *bytes, size_t size_bytes);

/* Reads what is there, without waiting. Returns read()'s result. */
ssize_t capture_read(struct capture *capture, int descriptor);

/* Updates the progress line. Returns false, with `trouble` set, on Ctrl-C or too long a silence. */
bool capture_goes_on(struct capture *capture, const char *activity, uint64_t silence_ms);

/* Clears the progress line for good, since the program is about to use the terminal. */
void capture_end_progress(struct capture *capture);

/* Drops the boots so far, which are no answer to this command. */
void capture_forget(struct capture *capture);

void capture_stop(struct capture *capture);

/* The signal that ended a capture, or 0. */
int capture_signal(void);
