/* getsockopt and setsockopt: socket(7), tcp(7), ip(7) and ipv6(7). */
#include "linux/net/socket.h"

#define SOL_IP   0
#define SOL_TCP  IPPROTO_TCP
#define SOL_IPV6 41

#define SEND_MIN_BYTES    4608
#define RECEIVE_MIN_BYTES 2304
#define TCP_SEND_BYTES    2626560 /* what Linux gives a new connection on the loopback */
#define TCP_RECEIVE_BYTES 131072

/* clang-format off */
enum {
    SO_REUSEADDR = 2, SO_TYPE, SO_ERROR, SO_DONTROUTE, SO_BROADCAST, SO_SNDBUF, SO_RCVBUF,
    SO_KEEPALIVE, SO_OOBINLINE, SO_PRIORITY = 12, SO_LINGER, SO_REUSEPORT = 15, SO_PEERCRED = 17,
    SO_RCVLOWAT, SO_SNDLOWAT, SO_RCVTIMEO, SO_SNDTIMEO, SO_ACCEPTCONN = 30, SO_PROTOCOL = 38,
    SO_DOMAIN,
};
enum {
    TCP_NODELAY = 1, TCP_CORK = 3, TCP_KEEPIDLE, TCP_KEEPINTVL, TCP_KEEPCNT, TCP_DEFER_ACCEPT = 9,
    TCP_QUICKACK = 12, TCP_USER_TIMEOUT = 18, TCP_FASTOPEN = 23,
};
enum { IP_TOS = 1, IP_TTL, IP_RECVERR = 11, IP_BIND_ADDRESS_NO_PORT = 24, IP_MULTICAST_ALL = 49 };
enum { IPV6_UNICAST_HOPS = 16, IPV6_RECVERR = 25, IPV6_V6ONLY, IPV6_TCLASS = 67 };
/* clang-format on */

/* A row for each of a socket's `values`. */
static const struct option_row {
    uint8_t level, name;
    bool is_flag;
    int32_t initial;
} rows[] = {
    [OPTION_REUSEADDR] = { SOL_SOCKET, SO_REUSEADDR, true, 0 },
    [OPTION_REUSEPORT] = { SOL_SOCKET, SO_REUSEPORT, true, 0 },
    [OPTION_V6ONLY] = { SOL_IPV6, IPV6_V6ONLY, true, 0 },
    [OPTION_RECVERR] = { SOL_IP, IP_RECVERR, true, 0 },
    [OPTION_RECVERR_IPV6] = { SOL_IPV6, IPV6_RECVERR, true, 0 },

    /* These shape packets or their timing, and here there are no packets. */
    { SOL_SOCKET, SO_DONTROUTE, true, 0 },
    { SOL_SOCKET, SO_BROADCAST, true, 0 },
    { SOL_SOCKET, SO_KEEPALIVE, true, 0 },
    { SOL_SOCKET, SO_OOBINLINE, true, 0 },
    { SOL_SOCKET, SO_PRIORITY, false, 0 },
    { SOL_TCP, TCP_NODELAY, true, 0 },
    { SOL_TCP, TCP_CORK, true, 0 },
    { SOL_TCP, TCP_KEEPIDLE, false, 7200 },
    { SOL_TCP, TCP_KEEPINTVL, false, 75 },
    { SOL_TCP, TCP_KEEPCNT, false, 9 },
    { SOL_TCP, TCP_DEFER_ACCEPT, false, 0 },
    { SOL_TCP, TCP_QUICKACK, true, 1 },
    { SOL_TCP, TCP_USER_TIMEOUT, false, 0 },
    { SOL_TCP, TCP_FASTOPEN, false, 0 },
    { SOL_IP, IP_TOS, false, 0 },
    { SOL_IP, IP_TTL, false, 64 },
    { SOL_IP, IP_BIND_ADDRESS_NO_PORT, true, 0 },
    { SOL_IP, IP_MULTICAST_ALL, true, 1 },
    { SOL_IPV6, IPV6_UNICAST_HOPS, false, 64 },
    { SOL_IPV6, IPV6_TCLASS, false, 0 },
};

_Static_assert(ARRAY_LEN(rows) == OPTION_COUNT, "each option has a value");

void socket_set_default_options(struct socket *socket)
{
    struct socket_options *options = &socket->options;

    for (size_t i = 0; i < OPTION_COUNT; i++)
        options->values[i] = rows[i].initial;
    options->send_bytes = socket_is_tcp(socket) ? TCP_SEND_BYTES : SOCKET_BUFFER_BYTES;
    options->receive_bytes = socket_is_tcp(socket) ? TCP_RECEIVE_BYTES : SOCKET_BUFFER_BYTES;
}

/* Its index in `rows`, or -ENOSYS. */
static long find_row(uint32_t level, uint32_t name)
{
    for (size_t i = 0; i < OPTION_COUNT; i++)
        if (rows[i].level == level && rows[i].name == name)
            return (long)i;
    return -ENOSYS;
}

static bool has_level(const struct socket *socket, uint32_t level)
{
    if (level == SOL_TCP)
        return socket_is_tcp(socket);
    if (level == SOL_IPV6)
        return socket->domain == AF_INET6;
    return level == SOL_SOCKET || socket->domain != AF_UNIX;
}

static long put_number(struct task *task, struct sized_buffer to, long number)
{
    return socket_put_sized(task, to, &(int32_t){ (int32_t)number }, sizeof(int32_t), false);
}

static long put_timeout(struct task *task, struct sized_buffer to, uint64_t span_ns)
{
    const struct kernel_timespec timeval = { (int64_t)(span_ns / NS_PER_SECOND),
                                             (int64_t)(span_ns % NS_PER_SECOND / NS_PER_US) };

    return socket_put_sized(task, to, &timeval, sizeof(timeval), false);
}

static long put_credentials(struct task *task, struct sized_buffer to, const struct socket *socket)
{
    const int32_t peers[] = { socket->peer_pid, USER_ID, USER_ID }, nobodys[] = { 0, -1, -1 };

    return socket_put_sized(task, to, socket->domain == AF_UNIX ? peers : nobodys, sizeof(peers),
                            false);
}

static long protocol_of(const struct socket *socket)
{
    if (socket->domain == AF_UNIX)
        return 0;
    return socket_is_tcp(socket) ? IPPROTO_TCP : IPPROTO_UDP;
}

/* Those of SOL_SOCKET that have no row. */
static long get_socket_option(struct task *task, struct socket *socket, uint32_t name,
                              struct sized_buffer to)
{
    const struct socket_options *options = &socket->options;

    switch (name) {
    case SO_TYPE:
        return put_number(task, to, socket->type);
    case SO_ERROR:
        return put_number(task, to, -socket_take_error(socket));
    case SO_SNDBUF:
        return put_number(task, to, options->send_bytes);
    case SO_RCVBUF:
        return put_number(task, to, options->receive_bytes);
    case SO_LINGER:
        return socket_put_sized(task, to, &options->linger, sizeof(options->linger), false);
    case SO_PEERCRED:
        return put_credentials(task, to, socket);
    case SO_RCVLOWAT:
    case SO_SNDLOWAT:
        return put_number(task, to, 1);
    case SO_RCVTIMEO:
        return put_timeout(task, to, options->receive_timeout_ns);
    case SO_SNDTIMEO:
        return put_timeout(task, to, options->send_timeout_ns);
    case SO_ACCEPTCONN:
        return put_number(task, to, socket->is_listening);
    case SO_PROTOCOL:
        return put_number(task, to, protocol_of(socket));
    case SO_DOMAIN:
        return put_number(task, to, socket->domain);
    default:
        return -ENOSYS;
    }
}

SYSCALL(getsockopt, uint32_t fd, uint32_t level, uint32_t name, uint64_t value_vaddr,
        uint64_t size_vaddr)
{
    const struct sized_buffer to = { value_vaddr, size_vaddr };
    struct socket *socket;
    long err = socket_find(task, fd, &socket), row = find_row(level, name);

    if (err)
        return err;
    if (!has_level(socket, level))
        return -EOPNOTSUPP;
    if (row >= 0)
        return put_number(task, to, socket->options.values[row]);
    return level == SOL_SOCKET ? get_socket_option(task, socket, name, to) : -ENOSYS;
}

static long get_timeout(struct task *task, uint64_t *span_ns, uint64_t vaddr, size_t size_bytes)
{
    if (size_bytes < sizeof(struct kernel_timespec))
        return -EINVAL;

    long err = get_user_time(task, span_ns, vaddr, NS_PER_US);

    return err == -EINVAL ? -EDOM : err;
}

/* `number` is the start of what lies at `vaddr`. */
static long set_socket_option(struct task *task, struct socket *socket, uint32_t name,
                              uint32_t number, uint64_t vaddr, size_t size_bytes)
{
    struct socket_options *options = &socket->options;
    uint32_t buffer_bytes = 2 * MIN(number, SOCKET_BUFFER_BYTES);

    switch (name) {
    case SO_SNDBUF:
        options->send_bytes = MAX(buffer_bytes, SEND_MIN_BYTES);
        node_wake(task->system, socket->node, POLL_WRITABLE);
        return 0;
    case SO_RCVBUF:
        options->receive_bytes = MAX(buffer_bytes, RECEIVE_MIN_BYTES);
        return 0;
    case SO_LINGER:
        if (size_bytes < sizeof(options->linger))
            return -EINVAL;
        return get_user(task, &options->linger, vaddr, sizeof(options->linger));
    case SO_RCVTIMEO:
        return get_timeout(task, &options->receive_timeout_ns, vaddr, size_bytes);
    case SO_SNDTIMEO:
        return get_timeout(task, &options->send_timeout_ns, vaddr, size_bytes);
    case SO_SNDLOWAT:
        return -ENOPROTOOPT;
    default:
        return -ENOSYS;
    }
}

SYSCALL(setsockopt, uint32_t fd, uint32_t level, uint32_t name, uint64_t value_vaddr,
        int size_bytes)
{
    struct socket *socket;
    int32_t number;
    long err = socket_find(task, fd, &socket), row = find_row(level, name);

    if (err)
        return err;
    if (!has_level(socket, level))
        return socket->domain == AF_UNIX ? -EOPNOTSUPP : -ENOPROTOOPT;
    if (row < 0 && level != SOL_SOCKET)
        return -ENOSYS;
    if (size_bytes < (int)sizeof(number))
        return -EINVAL;
    if (get_user(task, &number, value_vaddr, sizeof(number)))
        return -EFAULT;
    if (row < 0)
        return set_socket_option(task, socket, name, number, value_vaddr, size_bytes);
    if (row == OPTION_V6ONLY && socket->name.inet.port)
        return -EINVAL;
    socket->options.values[row] = rows[row].is_flag ? number != 0 : number;
    return 0;
}
