/*
 * The names of TCP and UDP sockets: ip(7) and ipv6(7). The job has one interface, its own loopback,
 * with 127.0.0.0/8 and ::1. No other address can be reached.
 */
#include "lib/bytes.h"
#include "linux/net/socket.h"

#define PORT_BUCKETS 1024

/* Linux's net.ipv4.ip_unprivileged_port_start and ip_local_port_range. */
#define FIRST_UNPRIVILEGED_PORT 1024
#define FIRST_EPHEMERAL_PORT    32768
#define EPHEMERAL_PORTS         28232

#define IPV4_AT          12 /* in an IPv4-mapped address */
#define IPV4_BYTES       4
#define IN_LOOPBACKNET   127
#define SIN6_LEN_RFC2133 24 /* a sockaddr_in6 with no scope */

struct sockaddr_in {
    uint16_t family, port; /* the port is big-endian */
    uint8_t address[IPV4_BYTES];
    uint8_t zeros[8];
};

struct sockaddr_in6 {
    uint16_t family, port;
    uint32_t flow;
    struct in6_addr address;
    uint32_t scope;
};

/* The sockets that have been given a port. An accepted one only shares its listener's. */
struct ports {
    struct socket *buckets[PORT_BUCKETS];
    uint32_t ephemeral_count; /* ever tried */
};

static const struct in6_addr any_ipv6, loopback_ipv6 = { { [15] = 1 } };
static const struct in6_addr any_ipv4 = { { [10] = 0xff, 0xff } };
static const struct in6_addr loopback_ipv4 = { { [10] = 0xff, 0xff, IN_LOOPBACKNET, 0, 0, 1 } };

static bool are_equal(const struct in6_addr *a, const struct in6_addr *b)
{
    return bytes_equal(a, b, sizeof(*a));
}

static bool is_ipv4(const struct in6_addr *address)
{
    return bytes_equal(address, &any_ipv4, IPV4_AT);
}

static bool is_wildcard(const struct in6_addr *address)
{
    return are_equal(address, &any_ipv4) || are_equal(address, &any_ipv6);
}

static bool is_loopback(const struct in6_addr *address)
{
    return is_ipv4(address) ? address->bytes[IPV4_AT] == IN_LOOPBACKNET
                            : are_equal(address, &loopback_ipv6);
}

static const struct in6_addr *loopback_of_family(const struct in6_addr *address)
{
    return is_ipv4(address) ? &loopback_ipv4 : &loopback_ipv6;
}

/* Whether the address that the socket is bound to stands for this one too. */
static bool covers(const struct socket *socket, const struct in6_addr *address)
{
    const struct in6_addr *own = &socket->name.inet.address;

    if (are_equal(own, &any_ipv6))
        return !is_ipv4(address) || !socket->options.values[OPTION_V6ONLY];
    return are_equal(own, &any_ipv4) ? is_ipv4(address) : are_equal(own, address);
}

void inet_set_unbound_name(struct socket *socket)
{
    socket->name.inet = (struct inet_name){ socket->domain == AF_INET ? any_ipv4 : any_ipv6, 0 };
}

static long get_name(struct task *task, unsigned domain, struct user_address address,
                     struct inet_name *name)
{
    union {
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    } given;
    uint32_t needed_bytes = domain == AF_INET ? sizeof(given.ipv4) : SIN6_LEN_RFC2133;

    if (address.size_bytes < needed_bytes)
        return -EINVAL;
    if (get_user(task, &given, address.vaddr, needed_bytes))
        return -EFAULT;
    if (given.ipv4.family != domain)
        return -EAFNOSUPPORT;
    name->port = __builtin_bswap16(given.ipv4.port);
    name->address = domain == AF_INET ? any_ipv4 : given.ipv6.address;
    if (domain == AF_INET)
        bytes_copy(name->address.bytes + IPV4_AT, given.ipv4.address, IPV4_BYTES);
    return 0;
}

long inet_put_name(struct task *task, unsigned domain, const struct inet_name *name,
                   struct sized_buffer to)
{
    uint16_t port = __builtin_bswap16(name->port);
    const struct sockaddr_in6 ipv6 = { AF_INET6, port, .address = name->address };
    struct sockaddr_in ipv4 = { .family = AF_INET, .port = port };

    if (domain == AF_INET6)
        return socket_put_sized(task, to, &ipv6, sizeof(ipv6), true);
    bytes_copy(ipv4.address, name->address.bytes + IPV4_AT, IPV4_BYTES);
    return socket_put_sized(task, to, &ipv4, sizeof(ipv4), true);
}

static struct socket **bucket_of(const struct system *system, uint16_t port)
{
    return &system->tree->ports->buckets[port % PORT_BUCKETS];
}

static bool both_have(const struct socket *a, const struct socket *b, enum socket_option option)
{
    return a->options.values[option] && b->options.values[option];
}

/* Whether another socket has the same name. `may_share` lets the options for reuse apply. */
static bool is_in_use(const struct system *system, const struct socket *socket, bool may_share)
{
    const struct inet_name *name = &socket->name.inet;

    for (const struct socket *other = *bucket_of(system, name->port); other;
         other = other->next_bound) {
        if (other == socket || other->type != socket->type || other->name.inet.port != name->port)
            continue;
        if (!covers(other, &name->address) && !covers(socket, &other->name.inet.address))
            continue;

        bool shares = both_have(socket, other, OPTION_REUSEPORT) ||
                      (both_have(socket, other, OPTION_REUSEADDR) && !other->is_listening);

        if (!may_share || !shares)
            return true;
    }
    return false;
}

/* Linux picks at random. These go in order, so that runs repeat. */
static bool choose_port(const struct system *system, struct socket *socket)
{
    for (unsigned tried = 0; tried < EPHEMERAL_PORTS; tried++) {
        socket->name.inet.port =
            FIRST_EPHEMERAL_PORT + system->tree->ports->ephemeral_count++ % EPHEMERAL_PORTS;
        if (!is_in_use(system, socket, false))
            return true;
    }
    return false;
}

/* A port of 0 asks for any that is free. */
static long take_name(struct system *system, struct socket *socket, struct inet_name name)
{
    struct tree *tree = system->tree;

    if (!tree->ports)
        tree->ports = heap_take_zeroed(system->heap, sizeof(*tree->ports));
    if (!tree->ports)
        return -ENOMEM;
    socket->name.inet = name;

    bool is_free = name.port ? !is_in_use(system, socket, true) : choose_port(system, socket);

    if (!is_free) {
        inet_set_unbound_name(socket);
        return -EADDRINUSE;
    }
    socket_add_bound(bucket_of(system, socket->name.inet.port), socket);
    return 0;
}

static long take_port_if_unbound(struct system *system, struct socket *socket)
{
    return socket->name.inet.port ? 0 : take_name(system, socket, socket->name.inet);
}

long inet_bind(struct task *task, struct socket *socket, struct user_address address)
{
    struct inet_name name;
    long err = get_name(task, socket->domain, address, &name);

    if (err)
        return err;
    if (!is_wildcard(&name.address) && !is_loopback(&name.address))
        return -EADDRNOTAVAIL;
    if (name.port && name.port < FIRST_UNPRIVILEGED_PORT)
        return -EACCES;
    if (socket->name.inet.port || (is_ipv4(&name.address) && socket->options.values[OPTION_V6ONLY]))
        return -EINVAL;
    return take_name(task->system, socket, name);
}

long inet_prepare_to_listen(struct system *system, struct socket *socket)
{
    long err = take_port_if_unbound(system, socket);

    if (err)
        return err;
    return is_in_use(system, socket, true) ? -EADDRINUSE : 0;
}

long inet_route(struct task *task, struct socket *socket, struct user_address address,
                struct inet_name *destination)
{
    const struct in6_addr *own = &socket->name.inet.address;
    struct in6_addr *to = &destination->address;
    long err = get_name(task, socket->domain, address, destination);

    if (err)
        return err;
    if (is_wildcard(to))
        *to = *loopback_of_family(to);
    if (!is_loopback(to)) {
        system_notice(task->system, NOTICE_network_unreachable);
        return -ENETUNREACH;
    }

    bool has_family = are_equal(own, &any_ipv6) ? covers(socket, to) : is_ipv4(own) == is_ipv4(to);

    if (!has_family)
        return -ENETUNREACH;
    err = take_port_if_unbound(task->system, socket);
    return err == -EADDRINUSE ? -EADDRNOTAVAIL : err;
}

struct inet_name inet_source(const struct socket *socket, const struct inet_name *destination)
{
    struct inet_name source = socket->name.inet;

    if (is_wildcard(&source.address))
        source.address = *loopback_of_family(&destination->address);
    return source;
}

/* How well a socket suits what comes from `source`: 0 if not at all, and more the more exactly. */
static unsigned score(const struct socket *socket, const struct inet_name *source,
                      const struct inet_name *destination)
{
    const struct inet_name *own = &socket->name.inet, *peer = &socket->peer_name.inet;

    if (own->port != destination->port || !covers(socket, &destination->address))
        return 0;
    if (socket->type == SOCK_STREAM && !socket->is_listening)
        return 0;
    if (socket->is_connected)
        return peer->port == source->port && are_equal(&peer->address, &source->address) ? 3 : 0;
    return is_wildcard(&own->address) ? 1 : 2;
}

struct socket *inet_find_receiver(struct system *system, const struct socket *sender,
                                  const struct inet_name *destination)
{
    const struct inet_name source = inet_source(sender, destination);
    struct socket *best = NULL;
    unsigned best_score = 0, equals = 0;
    uint32_t hash = source.port;

    for (struct socket *socket = *bucket_of(system, destination->port); socket;
         socket = socket->next_bound) {
        unsigned own_score = socket->type == sender->type ? score(socket, &source, destination) : 0;

        if (own_score > best_score) {
            best = socket;
            best_score = own_score;
            equals = 1;
        } else if (own_score && own_score == best_score &&
                   both_have(socket, best, OPTION_REUSEPORT)) {
            /* Those that share a port each get an equal part of the senders' ports. */
            equals++;
            best = hash % equals ? best : socket;
            hash /= equals;
        }
    }
    return best;
}
