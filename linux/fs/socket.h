/* Unix sockets: unix(7). There is no other family. */
#pragma once

#include "linux/fs/node.h"

#define AF_UNIX 1

#define SOL_SOCKET 1

enum {
    SOCK_STREAM = 1,
    SOCK_DGRAM = 2,
    SOCK_SEQPACKET = 5
};

struct sockaddr_un {
    uint16_t family;
    char path[108]; /* an abstract name starts with a NUL */
};

struct socket_name {
    uint32_t size_bytes; /* of `address` */
    struct sockaddr_un address;
};

struct socket {
    struct node *node;
    struct socket *peer; /* NULL once that is closed */
    struct channel incoming;
    struct socket_name name, peer_name;
    struct node *bound_to;                    /* NULL unless its name is a file's */
    struct socket *next_bound;                /* in the tree */
    struct socket *backlog, *next_in_backlog; /* connections not yet accepted */
    uint32_t backlog_count, backlog_max;
    uint32_t send_bytes, receive_bytes; /* SO_SNDBUF and SO_RCVBUF */
    int pid, peer_pid;
    int error; /* that the next call is to report */
    uint8_t type;
    bool is_connected, is_listening, is_reused;
    bool cannot_read, cannot_write;
};

extern const struct operations socket_operations;

/* The socket that a descriptor names. */
long socket_find(struct task *task, uint32_t descriptor, struct socket **found);

/* Its node has one reference. NULL when out of memory. */
struct socket *socket_create(struct task *task, unsigned type);

void socket_join(struct socket *first, struct socket *second);

uint64_t socket_unread_bytes(const struct socket *socket);

/* Where a call is to store an address or an option. Its socklen_t first says how much room there
 * is. */
struct sized_buffer {
    uint64_t vaddr, size_vaddr;
};

/* Stores as much as fits, and then either the whole size or the size of that part. */
long socket_put_sized(struct task *task, struct sized_buffer to, const void *bytes,
                      uint32_t size_bytes, bool tells_whole_size);
