/* The host's end of the link (abi/link.h): it turns the kernel's messages into a log. */
#pragma once

#include <glib.h>

#include "abi/link.h"

/* What the host does for a running job. Either function may be NULL. */
struct link_server {
    /*
     * Answers the kernel's link_ask() by changing the plan, which may grow to PLAN_MAX_BYTES.
     * Returns false if the answer has yet to come; it is then called again.
     */
    bool (*answer)(void *supply, uint8_t *plan, uint64_t question);
    void *supply;

    /* Takes the program's output. */
    void (*pass)(void *relay, bool is_stderr, const void *bytes, size_t size_bytes);
    void *relay;
};

struct link_end {
    int descriptor; /* of the shared memory */
    size_t size_bytes;
    struct link *shared;
    struct link_server server;
    uint64_t taken;
    uint32_t boot_id, sequence;
    bool is_log_kept;         /* so it gets the summary, and the output that is passed on */
    bool is_awaited;          /* the kernel waits for an answer that has yet to come */
    uint64_t job;             /* the latest to start that is no sibling */
    uint64_t output_bytes[2]; /* passed on, of standard output and error */
};

struct link_end link_create(GBytes *plan, struct link_server server, bool is_log_kept);
void link_destroy(struct link_end *end);

/* Whether the next message has output for the server to pass on. */
bool link_has_output(const struct link_end *end);

/* Takes the next message, and appends its lines to `log`. Returns false if there is none, or it
 * must wait. */
bool link_take(struct link_end *end, GString *log);
