/* Reads the reports of harnesses that time their benchmarks themselves. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* One row of a report. Times are in nanoseconds of the job's clock. */
struct reported {
    const char *harness; /* HARNESS_* */
    const char *name;    /* from result_text(), as is the next */
    const char *package; /* Go's; otherwise "" */
    double iteration_ns;
    double rounding_ns; /* the true time may be this much more or less */
    double span_ns;     /* between two readings of the clock; 0 if the report does not say */
};

/* Returns the struct reported of all the reports in a program's output, in order. */
GArray *reports_read(const char *output, size_t size_bytes);
