/* Hands a result to the user: files, the table, the program's output, and the exit status. */
#pragma once

#include "host/commands/relay.h"
#include "host/decode/decode.h"
#include "host/machine/capture.h"
#include "host/options/options.h"

struct delivery {
    const struct options *options;
    bool passes_output;  /* as with perf: the program's output goes through, the table to stderr */
    bool needs_real_pmu; /* for --require-pmu: the user did not choose the emulated one */
    bool is_private;     /* the log or result is from a file that not every user may read */
    const GPtrArray *jobs; /* if they were made of this machine's files, just now */
    struct relay *relay;   /* if the program's output was passed on as it came */
};

/* Where the program's standard output goes, or NULL if it joins standard error. */
const char *deliver_output_path(const struct delivery *delivery);

/* Fails now, before a long run, if an output could not be written or would destroy an input. */
void deliver_prepare(const struct options *options);

/* Opens --log, if given. It replaces a file only once deliver_capture() finds it whole. */
struct file_writer *deliver_open_log(const struct options *options);

/* These return the exit status. `log` is NULL for a result that was stored as JSON. */
int deliver_result(const struct delivery *delivery, struct result *result,
                   const struct boot_log *log);
int deliver_capture(const struct delivery *delivery, struct capture *capture);
