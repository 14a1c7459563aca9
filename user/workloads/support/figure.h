/*
 * Reports what a workload found: as a note for the host, and as a line for the kernel's summary.
 * All text must be fit for a JSON string as it is.
 */
#pragma once

#include "user/workloads/support/curve.h"

struct words {
    char text[128];
};

struct figure {
    const char *name, *unit;
    double value;
    const char *reason; /* if it has no value */
    const char *source; /* NULL: that of cycles_clock() */
    const char *note;   /* a few words to set beside it; may be NULL */
    double spread;      /* of the rounds behind it, as in struct cycles */
    const char *answer; /* what was found, if that is no number */
};

struct mark {
    uint64_t x;
    struct words label;
};

struct chart {
    const char *name, *x_label, *x_unit, *y_label;
    const struct curve *curve;
    const struct mark *marks;
    size_t mark_count;
};

void figure_report(struct figure figure);
void figure_report_chart(struct chart chart);
/* Reports one absent figure, in place of all the figures and charts that follow. */
void figure_withhold_all(const char *name, const char *reason);

struct words figure_words(const char *format, ...) __attribute__((format(printf, 1, 2)));
struct words figure_decimal(double value);      /* "3.00" */
struct words figure_bytes(uint64_t size_bytes); /* "48 KiB" */
