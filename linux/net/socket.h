/*
 * Sockets. Two that are connected write straight into each other's queues, whatever their family.
 * The families differ in how sockets are named (unix.c and inet.c), and in how a connection ends.
 */
#pragma once

#include "linux/fs/node.h"

#define AF_UNSPEC 0
#define AF_UNIX   1
#define AF_INET   2
#define AF_INET6  10

#define SOL_SOCKET  1
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17

#define SOCKET_BUFFER_BYTES 212992 /* net.core.wmem_default, wmem_max and their kin for reading */

enum {
    SOCK_STREAM = 1,
    SOCK_DGRAM = 2,
    SOCK_RAW = 3,
    SOCK_SEQPACKET = 5
};

struct sockaddr_un {
    uint16_t family;
    char path[108]; /* an abstract name starts with a NUL */
};

struct unix_name {
    uint32_t size_bytes; /* of `address` */
    struct sockaddr_un address;
};

union socket_name {
    struct unix_name local;
    struct inet_name inet;
};

/* An address as a call gives it. */
struct user_address {
    uint64_t vaddr;
    uint32_t size_bytes;
};

/* Where a call is to store an address or an option. Its socklen_t first says how much room there
 * is. */
struct sized_buffer {
    uint64_t vaddr, size_vaddr;
};

/* The options that are one number. options.c has the table. */
enum socket_option {
    OPTION_REUSEADDR,
    OPTION_REUSEPORT,
    OPTION_V6ONLY,
    OPTION_RECVERR,
    OPTION_RECVERR_IPV6,
    OPTION_COUNT = 25 /* the rest are only remembered */
};

struct socket_options {
    int32_t values[OPTION_COUNT];
    uint32_t send_bytes, receive_bytes;           /* SO_SNDBUF and SO_RCVBUF */
    uint64_t send_timeout_ns, receive_timeout_ns; /* 0: none */
    struct linger {
        int32_t is_on, seconds;
    } linger;
};

struct socket {
    struct node *node;
    struct open_file *file; /* NULL until it is accepted */
    struct socket *peer;    /* NULL once that is closed, and for UDP */
    struct channel incoming;
    union socket_name name, peer_name;
    struct node *bound_to;                    /* NULL unless its name is a file's */
    struct socket *next_bound, **pprev_bound; /* in a list of those that can be found by name */
    struct socket *backlog, *last_in_backlog; /* connections not yet accepted */
    struct socket *next_in_backlog;
    uint32_t backlog_count, backlog_max;
    struct socket_options options;
    int pid, peer_pid;
    int error; /* that the next call is to report */
    uint8_t domain, type;
    bool is_connected, is_listening;
    bool cannot_read, cannot_write;
    bool was_full; /* so a writer wants to hear when there is room */

    /* For TCP. */
    bool is_connecting; /* connect() gave EINPROGRESS, and the next is to say how it went */
    bool has_fin;       /* the peer has said that it will write no more */
    bool is_closed;     /* the connection was reset or refused, or both ends have finished */
};

extern const struct operations socket_operations;

static inline bool socket_is_tcp(const struct socket *socket)
{
    return socket->domain != AF_UNIX && socket->type == SOCK_STREAM;
}

static inline bool socket_is_udp(const struct socket *socket)
{
    return socket->domain != AF_UNIX && socket->type == SOCK_DGRAM;
}

/* socket.c */

/* The socket that a descriptor names. */
long socket_find(struct task *task, uint32_t descriptor, struct socket **found);

/* Its node has one reference. NULL when out of memory. */
struct socket *socket_create(struct task *task, unsigned domain, unsigned type);

void socket_join(struct socket *first, struct socket *second);

/* Like node_wake(), and sends SIGIO if the socket has O_ASYNC. */
void socket_wake(struct system *system, struct socket *socket, unsigned events);

/* Returns the pending error, negated, and clears it. */
long socket_take_error(struct socket *socket);

/* How much of a buffer the socket's unread messages take up. */
uint64_t socket_charged_bytes(const struct socket *socket);

/* Ends a TCP connection at once, as the arrival of RST does. */
void socket_reset(struct system *system, struct socket *socket, int error);

void socket_add_bound(struct socket **list, struct socket *socket);

/* Stores as much as fits, and then either the whole size or the size of that part. */
long socket_put_sized(struct task *task, struct sized_buffer to, const void *bytes,
                      uint32_t size_bytes, bool tells_whole_size);

/* connect.c */

/* Stores a name in the form of the socket's family. */
long socket_put_name(struct task *task, const struct socket *socket, const union socket_name *name,
                     struct sized_buffer to);

/* options.c */

void socket_set_default_options(struct socket *socket);

/* unix.c */

long unix_bind(struct task *task, struct socket *socket, struct user_address address);
long unix_find_listener(struct task *task, const struct socket *socket, struct user_address address,
                        struct socket **listener);

/* inet.c */

long inet_bind(struct task *task, struct socket *socket, struct user_address address);

/* Gives the socket a port if it has none, and checks that no other listens there. */
long inet_prepare_to_listen(struct system *system, struct socket *socket);

/* Reads where to connect or send to, and gives the socket a port if it has none. */
long inet_route(struct task *task, struct socket *socket, struct user_address address,
                struct inet_name *destination);

/* The name under which the socket's data arrives at `destination`. */
struct inet_name inet_source(const struct socket *socket, const struct inet_name *destination);

/* The TCP listener or the UDP socket that gets what `sender` sends there, or NULL. */
struct socket *inet_find_receiver(struct system *system, const struct socket *sender,
                                  const struct inet_name *destination);

void inet_set_unbound_name(struct socket *socket);
long inet_put_name(struct task *task, unsigned domain, const struct inet_name *name,
                   struct sized_buffer to);

/* udp.c */

long udp_connect(struct task *task, struct socket *socket, struct user_address address);
long udp_write(struct transfer *transfer);
