/* What has been written to a pipe or a socket and not yet read. */
#pragma once

#include "linux/task/task.h"

struct transfer;

#define SCM_MAX_FD 253

/* Open files on their way through a socket. */
struct rights {
    uint32_t count;
    struct open_file *files[SCM_MAX_FD];
};

struct in6_addr {
    uint8_t bytes[16];
};

/* The name of a TCP or UDP socket. An IPv4 address is kept as ::ffff:a.b.c.d. */
struct inet_name {
    struct in6_addr address;
    uint16_t port;
};

struct message {
    struct message *next;
    struct rights *rights; /* may be NULL */
    uint32_t size_bytes, taken_bytes;
    struct inet_name sender; /* for UDP */
    uint8_t bytes[];
};

struct channel {
    struct message *first, *last;
    uint32_t queued_bytes, capacity_bytes;
    uint32_t message_count;
};

/* Queues the transfer's next bytes, and its rights, as one message. */
long channel_write(struct channel *channel, struct transfer *transfer, uint64_t size_bytes);

/* Reads across messages, but not past one with rights. These two honour MSG_PEEK. */
long channel_read(struct channel *channel, struct transfer *transfer);

/* Reads the first message, which must be there, and drops what does not fit. */
long channel_read_message(struct channel *channel, struct transfer *transfer);

/* What is left of the first message, or NULL. Shortens `size_bytes` to it. */
uint8_t *channel_peek(const struct channel *channel, uint64_t *size_bytes);

/* Drops bytes of the first message, and the message with its last. */
void channel_consume(struct system *system, struct channel *channel, uint64_t size_bytes);

void channel_clear(struct system *system, struct channel *channel);

/* Closes the files. `rights` may be NULL. */
void rights_drop(struct system *system, struct rights *rights);
