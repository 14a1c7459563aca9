/*
 * Tries TCP and UDP with each way that a connection can end. It talks only to its own sockets, on
 * 127.0.0.1 or, given "6", on ::1.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "show.h"

union name {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

static char bytes[1000000];
static int family, listener, client, server;
static union name loopback, listening;
static socklen_t name_bytes;
static volatile int signals;

static void count_signal(int number)
{
    signals += number != 0;
}

/* Linux may deliver a packet a little after the call that sent it. */
static int events(int descriptor)
{
    struct pollfd entry = { descriptor, POLLIN | POLLOUT | POLLRDHUP, 0 };

    usleep(5000);
    poll(&entry, 1, 0);
    return entry.revents;
}

static int get(int descriptor, int level, int option)
{
    int value = -2;

    return getsockopt(descriptor, level, option, &value, &(socklen_t){ sizeof(value) }) ? -1
                                                                                        : value;
}

static int set(int descriptor, int level, int option, int value)
{
    return setsockopt(descriptor, level, option, &value, sizeof(value));
}

static int unread(int descriptor)
{
    int count = -2;

    return ioctl(descriptor, FIONREAD, &count) ? -1 : count;
}

static union name name_of(int descriptor)
{
    union name name = { 0 };

    getsockname(descriptor, &name.any, &(socklen_t){ sizeof(name) });
    return name;
}

static int is_name_of(int descriptor, const union name *name)
{
    union name own = name_of(descriptor);

    return memcmp(&own, name, name_bytes) == 0;
}

static int bound_socket(int type)
{
    int descriptor = socket(family, type, 0);

    if (bind(descriptor, &loopback.any, name_bytes))
        abort();
    return descriptor;
}

static void connect_anew(void)
{
    close(client);
    close(server);
    client = socket(family, SOCK_STREAM, 0);
    if (connect(client, &listening.any, name_bytes))
        abort();
    server = accept(listener, NULL, NULL);
}

static void try_connecting(void)
{
    union name name = { 0 };
    socklen_t size = sizeof(name);

    SHOW(socket(family, SOCK_STREAM, IPPROTO_UDP), socketpair(family, SOCK_STREAM, 0, (int[2]){}));
    listener = bound_socket(SOCK_STREAM);
    listening = name_of(listener);
    SHOW(client = socket(family, SOCK_STREAM, 0), events(client), name_of(client).ipv4.sin_port);
    SHOW(read(client, bytes, 1), write(client, "a", 1), signals, shutdown(client, SHUT_WR));
    SHOW(close(client), client = socket(family, SOCK_STREAM, 0));
    SHOW(bind(client, &listening.any, name_bytes), bind(client, &listening.any, 8));
    SHOW(bind(listener, &loopback.any, name_bytes), accept(listener, NULL, NULL));
    SHOW(connect(client, &listening.any, name_bytes), getpeername(client, &name.any, &size));
    SHOW(fcntl(client, F_SETFL, O_NONBLOCK), connect(client, &listening.any, name_bytes));
    SHOW(events(client), get(client, SOL_SOCKET, SO_ERROR), get(client, SOL_SOCKET, SO_ERROR));
    SHOW(connect(client, &listening.any, name_bytes));
    SHOW(listen(listener, 5), events(listener), unread(listener));
    SHOW(connect(client, &listening.any, name_bytes), events(client), events(listener));
    SHOW(connect(client, &listening.any, name_bytes), connect(client, &listening.any, name_bytes));
    SHOW(server = accept(listener, &name.any, &size), size, is_name_of(client, &name));
    SHOW(getpeername(client, &name.any, &size), is_name_of(server, &name), listen(client, 1));
    SHOW(read(client, bytes, 1), write(client, "abc", 3), write(client, "de", 2), events(server));
    SHOW(unread(server), recv(server, bytes, 4, MSG_PEEK));
    SHOW(recvfrom(server, bytes, 9, 0, &name.any, &size), size);
    SHOW(memcmp(bytes, "abcde", 5) == 0);
}

static void try_options(void)
{
    const struct timeval brief = { .tv_usec = 20000 };
    int first = socket(family, SOCK_STREAM, 0), second = socket(family, SOCK_STREAM, 0);

    SHOW(get(client, SOL_SOCKET, SO_PROTOCOL), get(client, SOL_SOCKET, SO_DOMAIN));
    SHOW(get(client, SOL_TCP, TCP_NODELAY), set(client, SOL_TCP, TCP_NODELAY, 7),
         get(client, SOL_TCP, TCP_NODELAY));
    SHOW(set(client, SOL_TCP, TCP_KEEPIDLE, 30), get(client, SOL_TCP, TCP_KEEPIDLE));
    SHOW(set(listener, SOL_SOCKET, SO_KEEPALIVE, 1), set(client, SOL_IPV6, IPV6_V6ONLY, 1));
    connect_anew();
    SHOW(get(server, SOL_SOCKET, SO_KEEPALIVE), get(client, SOL_SOCKET, SO_KEEPALIVE));
    SHOW(setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &brief, sizeof(brief)),
         read(server, bytes, 1));
    SHOW(write(client, "ab", 2), recv(server, bytes, 5, MSG_WAITALL));
    SHOW(setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &brief, sizeof(brief)),
         accept(listener, NULL, NULL));
    setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 0 }, sizeof(brief));

    SHOW(set(first, SOL_SOCKET, SO_REUSEADDR, 1), set(second, SOL_SOCKET, SO_REUSEADDR, 1),
         bind(first, &loopback.any, name_bytes));

    union name shared = name_of(first);

    SHOW(bind(second, &shared.any, name_bytes), listen(first, 1), listen(second, 1));

    signals = 0;
    SHOW(ioctl(server, FIOASYNC, &(int){ 1 }), fcntl(server, F_SETOWN, getpid()),
         fcntl(server, F_GETOWN) == getpid(), fcntl(server, F_GETFL));
    SHOW(write(client, "a", 1), events(server), signals);
    fcntl(server, F_SETFL, 0);
}

static void try_endings(void)
{
    const struct linger abrupt = { 1, 0 };
    union name name;

    signals = 0;
    connect_anew();
    SHOW(write(client, "a", 1), shutdown(client, SHUT_WR), events(client), events(server));
    SHOW(read(server, bytes, 9), read(server, bytes, 9), write(server, "b", 1));
    SHOW(read(client, bytes, 9), write(client, "c", 1), signals);
    SHOW(shutdown(server, SHUT_WR), events(client), events(server), shutdown(client, SHUT_RDWR));

    connect_anew();
    SHOW(close(server), events(client), read(client, bytes, 9));
    SHOW(write(client, "a", 1), events(client), read(client, bytes, 9));
    SHOW(send(client, "a", 1, MSG_NOSIGNAL), write(client, "a", 1), signals, events(client));

    connect_anew();
    SHOW(write(client, "unread", 6), events(server), close(server), events(client));
    SHOW(getpeername(client, &name.any, &(socklen_t){ sizeof(name) }), read(client, bytes, 9),
         read(client, bytes, 9));

    connect_anew();
    SHOW(setsockopt(server, SOL_SOCKET, SO_LINGER, &abrupt, sizeof(abrupt)), close(server));
    SHOW(events(client), write(client, "a", 1), signals);

    SHOW(close(client), client = socket(family, SOCK_STREAM, 0));
    SHOW(connect(client, &listening.any, name_bytes), events(listener),
         shutdown(listener, SHUT_RD));
    SHOW(events(client), read(client, bytes, 1), accept(listener, NULL, NULL));
}

static void try_much_data(void)
{
    struct epoll_event event = { .events = EPOLLOUT | EPOLLET };
    int epoll = epoll_create(1);
    long total = 0;

    connect_anew();
    SHOW(epoll_ctl(epoll, EPOLL_CTL_ADD, client, &event), epoll_wait(epoll, &event, 1, 0));
    SHOW(write(client, "a", 1), read(server, bytes, 1), epoll_wait(epoll, &event, 1, 10));
    if (!fork()) {
        for (int i = 0; i < 8; i++)
            total += write(client, bytes, sizeof(bytes));
        _exit(total != 8 * sizeof(bytes));
    }
    close(client);
    for (long size; (size = read(server, bytes, 70000)) > 0;)
        total += size;
    SHOW(total, wait(NULL) > 0);
}

static void try_datagrams(void)
{
    int first = bound_socket(SOCK_DGRAM), second = bound_socket(SOCK_DGRAM);
    int third = bound_socket(SOCK_DGRAM);
    union name to = name_of(second), from = { 0 };
    socklen_t size = sizeof(from);
    struct iovec piece = { bytes, 4 };
    struct mmsghdr two[2] = { { .msg_hdr = { .msg_iov = &piece, .msg_iovlen = 1 } } };

    two[1] = two[0];
    SHOW(write(first, "a", 1), listen(first, 1), events(first), set(first, SOL_TCP, TCP_CORK, 1));
    SHOW(sendto(first, "hello", 5, 0, &to.any, name_bytes),
         sendto(first, "", 0, 0, &to.any, name_bytes));
    SHOW(sendto(first, bytes, 65530, 0, &to.any, name_bytes), events(second), unread(second));
    SHOW(recvfrom(second, bytes, 2, MSG_TRUNC, &from.any, &size), size, is_name_of(first, &from));
    SHOW(memcmp(bytes, "he", 2) == 0);
    SHOW(read(second, bytes, 9), recv(second, bytes, 9, MSG_DONTWAIT));
    SHOW(connect(first, &to.any, name_bytes), sendmmsg(first, two, 2, 0), events(second));
    SHOW(recvmmsg(second, two, 2, MSG_WAITFORONE, NULL), two[1].msg_len);

    /* A connected socket hears only its peer. Others are refused. */
    SHOW(connect(second, &from.any, name_bytes), connect(third, &to.any, name_bytes));
    SHOW(write(third, "a", 1), events(second), events(third), read(third, bytes, 1));
    SHOW(write(third, "a", 1), events(third), write(third, "a", 1));
    SHOW(write(first, "abc", 3), read(second, bytes, 9));
}

/* An IPv6 socket has IPv4 names too, unless it is told not to. */
static void try_both_families(void)
{
    union name mapped = { .ipv6.sin6_family = AF_INET6 }, name;
    int both = socket(AF_INET6, SOCK_STREAM, 0), only = socket(AF_INET6, SOCK_STREAM, 0);
    int old = socket(AF_INET, SOCK_STREAM, 0);

    inet_pton(AF_INET6, "::ffff:127.0.0.1", &mapped.ipv6.sin6_addr);
    SHOW(set(only, SOL_IPV6, IPV6_V6ONLY, 1), bind(only, &mapped.any, sizeof(mapped)));
    SHOW(bind(both, &mapped.any, sizeof(mapped)), listen(both, 1));
    name.ipv4 = (struct sockaddr_in){ .sin_family = AF_INET,
                                      .sin_port = name_of(both).ipv6.sin6_port,
                                      .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    SHOW(connect(old, &name.any, sizeof(name.ipv4)),
         accept(both, &name.any, &(socklen_t){ sizeof(name) }) > 0);
    puts(inet_ntop(AF_INET6, &name.ipv6.sin6_addr, bytes, INET6_ADDRSTRLEN));
}

int main(int argc, char **argv)
{
    family = argc > 1 && strcmp(argv[1], "6") == 0 ? AF_INET6 : AF_INET;
    name_bytes = family == AF_INET ? sizeof(loopback.ipv4) : sizeof(loopback.ipv6);
    loopback.any.sa_family = family;
    if (family == AF_INET)
        loopback.ipv4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    else
        loopback.ipv6.sin6_addr = in6addr_loopback;
    closefrom(3);
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGPIPE, count_signal);
    signal(SIGIO, count_signal);
    try_connecting();
    try_options();
    try_much_data();
    try_endings();
    try_datagrams();
    if (family == AF_INET6)
        try_both_families();
    return 0;
}
