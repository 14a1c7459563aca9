/* Passes a program's output on as it comes, from a VM that shares memory with us. */
#pragma once

#include "host/base/file.h"
#include "host/result/result.h"

struct relay {
    struct file_writer out; /* takes the standard output; if it has no stream, stderr does */
    bool is_spooled;        /* `out` is a nameless file, for relay_copy_spool() */
    GChecksum *sums[2];     /* of standard output and error */
    GString *kept;          /* a copy of the standard output, unless it is NULL */
};

/* `path` is where standard output goes, or NULL to join it to standard error. */
struct relay relay_start(const char *path);

/* For a struct link_server. `context` is the relay. */
void relay_pass(void *context, bool is_stderr, const void *bytes, size_t size_bytes);

/* Puts the hashes of the output in the result. */
void relay_describe(const struct relay *relay, struct result *result);

/* Ends a spooled output by copying it to `file`, which takes over any failure. */
void relay_copy_spool(struct relay *relay, struct file_writer *file);
