/* What a connected socket does, and its options. */
#include "linux/fs/socket.h"

#include "linux/fs/descriptors.h"
#include "linux/fs/transfer.h"

#define SOCK_TYPE_MASK    0xf
#define BUFFER_BYTES      212992
#define BUFFER_MIN_BYTES  4608
#define MESSAGE_OVERHEAD  768 /* of the buffer, as Linux charges a small message */
#define DATAGRAM_OVERHEAD 32

/* clang-format off */
enum {
    SO_REUSEADDR = 2, SO_TYPE = 3, SO_ERROR = 4, SO_SNDBUF = 7, SO_RCVBUF = 8, SO_PEERCRED = 17,
    SO_ACCEPTCONN = 30, SO_PROTOCOL = 38, SO_DOMAIN = 39,
};
/* clang-format on */

enum {
    SHUT_RD,
    SHUT_WR,
    SHUT_RDWR
};

long socket_find(struct task *task, uint32_t descriptor, struct socket **found)
{
    const struct open_file *file = descriptor_file(task, descriptor);

    if (!file)
        return -EBADF;
    if (file->node->operations != &socket_operations)
        return -ENOTSOCK;
    *found = file->node->state;
    return 0;
}

static long take_error(struct socket *socket)
{
    int error = socket->error;

    socket->error = 0;
    return -error;
}

/* What its peer has not read is charged to the sender. */
static uint64_t room_bytes(const struct socket *socket)
{
    const struct channel *sent = &socket->peer->incoming;
    uint64_t used_bytes = sent->queued_bytes + (uint64_t)sent->message_count * MESSAGE_OVERHEAD;

    return socket->send_bytes - MIN(used_bytes, socket->send_bytes);
}

uint64_t socket_unread_bytes(const struct socket *socket)
{
    const struct channel *incoming = &socket->incoming;

    return socket->type == SOCK_DGRAM && incoming->first ? incoming->first->size_bytes
                                                         : incoming->queued_bytes;
}

static long read_socket(struct transfer *transfer)
{
    struct socket *socket = transfer->file->node->state;
    bool is_stream = socket->type == SOCK_STREAM;

    if (!socket->is_connected && socket->type != SOCK_DGRAM)
        return is_stream ? -EINVAL : -ENOTCONN;
    if (!socket->incoming.first) {
        if (socket->error)
            return take_error(socket);
        return socket->cannot_read || (is_stream && !transfer->left_bytes) ? 0 : -EAGAIN;
    }

    long err = is_stream ? channel_read(&socket->incoming, transfer)
                         : channel_read_message(&socket->incoming, transfer);

    if (socket->peer)
        node_wake(transfer->task->system, socket->peer->node, POLL_WRITABLE);
    if (err || !is_stream || !(transfer->flags & MSG_WAITALL))
        return err;
    /* MSG_WAITALL waits for the rest, unless open files have come or no more can. */
    return transfer->left_bytes && !transfer->rights && !socket->cannot_read ? -EAGAIN : 0;
}

static long write_socket(struct transfer *transfer)
{
    struct socket *socket = transfer->file->node->state;
    bool is_stream = socket->type == SOCK_STREAM;

    if (!socket->is_connected)
        return -ENOTCONN;
    if (!is_stream && transfer->left_bytes > socket->send_bytes - DATAGRAM_OVERHEAD)
        return -EMSGSIZE;
    if (socket->cannot_write || (socket->peer && socket->peer->cannot_read)) {
        if (is_stream && !transfer->done_bytes && !(transfer->flags & MSG_NOSIGNAL))
            signal_raise(transfer->task, SIGPIPE);
        return -EPIPE;
    }
    if (!socket->peer) {
        socket->is_connected = false;
        return -ECONNREFUSED;
    }
    if (is_stream && !transfer->left_bytes)
        return 0;
    if (!room_bytes(socket))
        return -EAGAIN;

    long err =
        channel_write(&socket->peer->incoming, transfer,
                      MIN(transfer->left_bytes, is_stream ? socket->send_bytes : UINT32_MAX));

    node_wake(transfer->task->system, socket->peer->node, POLL_READABLE);
    return err || !transfer->left_bytes ? err : -EAGAIN;
}

static unsigned poll_socket(struct task *task, const struct open_file *file)
{
    const struct socket *socket = file->node->state;
    bool is_unused = !socket->is_connected && !socket->is_listening && socket->type != SOCK_DGRAM;
    bool has_room = !socket->peer || room_bytes(socket) >= socket->send_bytes / 4 * 3;

    (void)task;
    return (socket->error ? POLLERR : 0) | (socket->cannot_read ? POLL_READABLE | POLLRDHUP : 0) |
           (is_unused || (socket->cannot_read && socket->cannot_write) ? POLLHUP : 0) |
           (socket->incoming.first || socket->backlog ? POLL_READABLE : 0) |
           (has_room && !socket->is_listening ? POLL_WRITABLE | POLLWRBAND : 0);
}

static void destroy(struct system *system, struct node *node)
{
    struct socket *socket = node->state, *peer = socket->peer;
    struct socket **pprev = &system->tree->bound;

    while (*pprev && *pprev != socket)
        pprev = &(*pprev)->next_bound;
    if (*pprev)
        *pprev = socket->next_bound;
    if (peer) {
        peer->peer = NULL;
        if (socket->type != SOCK_DGRAM) {
            peer->cannot_read = peer->cannot_write = true;
            peer->error = socket->incoming.first ? ECONNRESET : 0;
        }
        node_wake(system, peer->node, POLL_ALL);
    }
    while (socket->backlog) {
        struct socket *caller = socket->backlog;

        socket->backlog = caller->next_in_backlog;
        node_drop(system, caller->node);
    }
    if (socket->bound_to)
        node_drop(system, socket->bound_to);
    channel_clear(system, &socket->incoming);
    thread_wake_all(&node->waiters); /* of those who would connect to it */
}

const struct operations socket_operations = {
    .name = "socket",
    .read = read_socket,
    .write = write_socket,
    .read_waits_for = "a socket to be written to",
    .write_waits_for = "a full socket to be read",
    .poll = poll_socket,
    .destroy = destroy,
};

struct socket *socket_create(struct task *task, unsigned type)
{
    struct node *node =
        node_create_with(task->system, &socket_operations, S_IFSOCK | 0777, sizeof(struct socket));
    struct socket *socket = node ? node->state : NULL;

    if (socket) {
        socket->node = node;
        socket->type = type;
        socket->pid = task->process->pid;
        socket->send_bytes = socket->receive_bytes = BUFFER_BYTES;
        socket->name.address.family = AF_UNIX;
        socket->name.size_bytes = sizeof(socket->name.address.family);
    }
    return socket;
}

void socket_join(struct socket *first, struct socket *second)
{
    struct socket *const ends[] = { first, second };

    for (size_t i = 0; i < ARRAY_LEN(ends); i++) {
        ends[i]->peer = ends[!i];
        ends[i]->peer_pid = ends[!i]->pid;
        ends[i]->peer_name = ends[!i]->name;
        ends[i]->is_connected = true;
    }
}

SYSCALL(socket, uint32_t domain, uint32_t type_and_flags, uint32_t protocol)
{
    uint32_t type = type_and_flags & SOCK_TYPE_MASK, flags = type_and_flags & ~SOCK_TYPE_MASK;

    if (flags & ~(O_NONBLOCK | O_CLOEXEC))
        return -EINVAL;
    if (domain != AF_UNIX)
        return -ENOSYS;
    if (protocol > AF_UNIX)
        return -EPROTONOSUPPORT;
    if (type != SOCK_STREAM && type != SOCK_DGRAM && type != SOCK_SEQPACKET)
        return -ESOCKTNOSUPPORT;

    const struct socket *socket = socket_create(task, type);

    return descriptor_open_new(task, socket ? socket->node : NULL, O_RDWR | flags);
}

SYSCALL(socketpair, uint32_t domain, uint32_t type_and_flags, uint32_t protocol, uint64_t fds_vaddr)
{
    long first = sys_socket(task, domain, type_and_flags, protocol);
    long second = sys_socket(task, domain, type_and_flags, protocol);

    if (first >= 0 && second >= 0)
        socket_join(descriptor_file(task, first)->node->state,
                    descriptor_file(task, second)->node->state);
    return descriptor_put_pair(task, fds_vaddr, first, second);
}

SYSCALL(shutdown, uint32_t fd, uint32_t how)
{
    struct socket *socket;
    long err = socket_find(task, fd, &socket);

    if (err)
        return err;
    if (how > SHUT_RDWR)
        return -EINVAL;
    socket->cannot_read |= how != SHUT_WR;
    socket->cannot_write |= how != SHUT_RD;
    node_wake(task->system, socket->node, POLL_ALL);
    if (socket->peer && socket->type != SOCK_DGRAM) {
        socket->peer->cannot_write |= how != SHUT_WR;
        socket->peer->cannot_read |= how != SHUT_RD;
        node_wake(task->system, socket->peer->node, POLL_ALL);
    }
    return 0;
}

long socket_put_sized(struct task *task, struct sized_buffer to, const void *bytes,
                      uint32_t size_bytes, bool tells_whole_size)
{
    int32_t room;

    if (get_user(task, &room, to.size_vaddr, sizeof(room)))
        return -EFAULT;
    if (room < 0)
        return -EINVAL;

    uint32_t put_bytes = MIN((uint32_t)room, size_bytes);

    if (put_user(task, to.vaddr, bytes, put_bytes))
        return -EFAULT;
    return put_user(task, to.size_vaddr, tells_whole_size ? &size_bytes : &put_bytes, sizeof(room));
}

SYSCALL(getsockopt, uint32_t fd, uint32_t level, uint32_t option, uint64_t value_vaddr,
        uint64_t size_vaddr)
{
    struct socket *socket;
    long err = socket_find(task, fd, &socket);

    if (err)
        return err;
    if (level != SOL_SOCKET)
        return -EOPNOTSUPP;

    const struct sized_buffer to = { value_vaddr, size_vaddr };
    int32_t values[] = { socket->peer_pid, USER_ID, USER_ID };

    switch (option) {
    case SO_PEERCRED:
        return socket_put_sized(task, to, values, sizeof(values), false);
    case SO_REUSEADDR:
        *values = socket->is_reused;
        break;
    case SO_TYPE:
        *values = socket->type;
        break;
    case SO_ERROR:
        *values = (int32_t)-take_error(socket);
        break;
    case SO_SNDBUF:
        *values = (int32_t)socket->send_bytes;
        break;
    case SO_RCVBUF:
        *values = (int32_t)socket->receive_bytes;
        break;
    case SO_ACCEPTCONN:
        *values = socket->is_listening;
        break;
    case SO_PROTOCOL:
        *values = 0;
        break;
    case SO_DOMAIN:
        *values = AF_UNIX;
        break;
    default:
        return -ENOSYS;
    }
    return socket_put_sized(task, to, values, sizeof(*values), false);
}

SYSCALL(setsockopt, uint32_t fd, uint32_t level, uint32_t option, uint64_t value_vaddr,
        int size_bytes)
{
    struct socket *socket;
    uint32_t value;
    long err = socket_find(task, fd, &socket);

    if (err)
        return err;
    if (level != SOL_SOCKET)
        return -EOPNOTSUPP;
    if (size_bytes < (int32_t)sizeof(value))
        return -EINVAL;
    if (get_user(task, &value, value_vaddr, sizeof(value)))
        return -EFAULT;

    uint32_t buffer_bytes = MAX(2 * MIN(value, BUFFER_BYTES), BUFFER_MIN_BYTES);

    if (option == SO_REUSEADDR)
        socket->is_reused = value;
    else if (option == SO_SNDBUF)
        socket->send_bytes = buffer_bytes;
    else if (option == SO_RCVBUF)
        socket->receive_bytes = buffer_bytes;
    else
        return -ENOSYS;
    node_wake(task->system, socket->node, POLL_WRITABLE);
    return 0;
}
