/* The summary's text: lines of printable ASCII, none of which could pass for a record. */
#pragma once

#include "lib/format.h"

enum summary_length {
    SUMMARY_NONE,  /* nobody will read it */
    SUMMARY_BRIEF, /* a host shows the result, and would have to wait for a long text */
    SUMMARY_FULL,
};

/* Starts again with no text. */
void summary_text_start(enum summary_length length);

enum summary_length summary_text_length(void);

/* Adds text. Once that outgrows its room, it is cut after a whole line and the rest is dropped. */
void log_summary(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_summary_list(const char *format, va_list arguments);

/* From here on, text tells how the boot ended. There is room for that after a cut too. */
void summary_text_conclude(void);

/* Counts a warning, or a run that did not exit with 0, so that a cut can say how many it hides. */
void summary_text_count_trouble(void);

/* The text so far. */
const char *log_summary_text(void);
