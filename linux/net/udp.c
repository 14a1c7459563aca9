/* Sends a datagram to whichever socket has the port: udp(7). */
#include "linux/fs/transfer.h"
#include "linux/net/socket.h"

/* 65,535 bytes less the headers that count towards that. */
#define IPV4_PAYLOAD_MAX 65507
#define IPV6_PAYLOAD_MAX 65527

long udp_connect(struct task *task, struct socket *socket, struct user_address address)
{
    struct inet_name destination;
    uint16_t family;

    if (address.size_bytes < sizeof(family))
        return -EINVAL;
    if (get_user(task, &family, address.vaddr, sizeof(family)))
        return -EFAULT;
    if (family == AF_UNSPEC) {
        socket->is_connected = false;
        return 0;
    }

    long err = inet_route(task, socket, address, &destination);

    if (err)
        return err;
    socket->name.inet = inet_source(socket, &destination);
    socket->peer_name.inet = destination;
    socket->is_connected = true;
    return 0;
}

static long find_destination(const struct transfer *transfer, struct inet_name *destination)
{
    struct socket *socket = transfer->file->node->state;
    const struct user_address address = { transfer->address_vaddr, transfer->address_bytes };

    if (!address.vaddr) {
        *destination = socket->peer_name.inet;
        return socket->is_connected ? 0 : -EDESTADDRREQ;
    }

    long err = inet_route(transfer->task, socket, address, destination);

    if (err)
        return err;
    return destination->port ? 0 : -EINVAL;
}

/* It never waits: a datagram that finds no receiver, or no room there, is lost. */
long udp_write(struct transfer *transfer)
{
    struct system *system = transfer->task->system;
    struct socket *socket = transfer->file->node->state;
    struct inet_name destination;
    long err = transfer->flags & MSG_MORE ? -ENOSYS : find_destination(transfer, &destination);

    if (err)
        return err;
    if (transfer->left_bytes > (socket->domain == AF_INET ? IPV4_PAYLOAD_MAX : IPV6_PAYLOAD_MAX))
        return -EMSGSIZE;
    if (socket->error)
        return socket_take_error(socket);
    if (socket->cannot_write)
        return -EPIPE;

    struct socket *receiver = inet_find_receiver(system, socket, &destination);

    if (receiver && socket_charged_bytes(receiver) <= receiver->options.receive_bytes) {
        err = channel_write(&receiver->incoming, transfer, transfer->left_bytes);
        if (err)
            return err;
        receiver->incoming.last->sender = inet_source(socket, &destination);
        socket_wake(system, receiver, POLL_READABLE);
        return 0;
    }
    transfer_skip(transfer, transfer->left_bytes);

    /* This stands for ICMP's "port unreachable". */
    enum socket_option asks = socket->domain == AF_INET ? OPTION_RECVERR : OPTION_RECVERR_IPV6;

    if (!receiver && (socket->is_connected || socket->options.values[asks])) {
        socket->error = ECONNREFUSED;
        socket_wake(system, socket, POLLERR);
    }
    return 0;
}
