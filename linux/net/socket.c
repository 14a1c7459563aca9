/* Makes sockets, moves bytes between two that are connected, and ends their connection. */
#include "linux/net/socket.h"

#include "linux/fs/descriptors.h"
#include "linux/fs/transfer.h"

#define SOCK_TYPE_MASK    0xf
#define MESSAGE_OVERHEAD  768 /* of the buffer, as Linux charges a small message */
#define DATAGRAM_OVERHEAD 32
#define SEGMENT_MAX_BYTES (60 * KIB) /* of TCP's bytes in one message */

#define SIOCATMARK 0x8905
#define SIOC_FIRST 0x8900 /* the range of Linux's other ioctls for sockets */
#define SIOC_LAST  0x89ff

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

long socket_take_error(struct socket *socket)
{
    int error = socket->error;

    socket->error = 0;
    return -error;
}

void socket_wake(struct system *system, struct socket *socket, unsigned events)
{
    node_wake(system, socket->node, events);
    if (socket->file && socket->file->flags & O_ASYNC &&
        (events != POLL_WRITABLE || socket->was_full))
        signal_send_from_kernel(system, socket->file->owner, SIGIO);
}

uint64_t socket_charged_bytes(const struct socket *socket)
{
    /* TCP joins small writes, so they cost next to nothing. */
    uint64_t overhead_bytes = socket_is_tcp(socket) ? 0 : MESSAGE_OVERHEAD;

    return socket->incoming.queued_bytes + socket->incoming.message_count * overhead_bytes;
}

/* What its peer has not read is charged to the sender. TCP has the receiver's buffer too. */
static uint64_t room_bytes(const struct socket *socket)
{
    uint64_t limit_bytes = socket->options.send_bytes;

    if (socket_is_tcp(socket))
        limit_bytes += socket->peer->options.receive_bytes;
    return limit_bytes - MIN(socket_charged_bytes(socket->peer), limit_bytes);
}

static bool is_writable(const struct socket *socket)
{
    return !socket->peer || room_bytes(socket) >= socket->options.send_bytes / 4 * 3;
}

/* TCP tells only a writer that has run out of room, which an edge-triggered epoll can see. */
static void announce_room(struct system *system, struct socket *writer)
{
    if (socket_is_tcp(writer) && !(writer->was_full && is_writable(writer)))
        return;
    socket_wake(system, writer, POLL_WRITABLE);
    writer->was_full = false;
}

static long read_nothing(struct socket *socket, const struct transfer *transfer)
{
    if (socket->has_fin)
        return 0;
    if (socket->error)
        return socket_take_error(socket);
    if (socket->cannot_read || (socket->type == SOCK_STREAM && !transfer->left_bytes))
        return 0;
    return -EAGAIN;
}

static long read_socket(struct transfer *transfer)
{
    struct socket *socket = transfer->file->node->state;
    bool is_stream = socket->type == SOCK_STREAM;

    transfer->timeout_ns = socket->options.receive_timeout_ns;
    if (!socket->is_connected && !socket->is_closed && socket->type != SOCK_DGRAM)
        return is_stream && socket->domain == AF_UNIX ? -EINVAL : -ENOTCONN;
    if (!socket->incoming.first)
        return read_nothing(socket, transfer);
    transfer->sender = socket->incoming.first->sender;

    long err = is_stream ? channel_read(&socket->incoming, transfer)
                         : channel_read_message(&socket->incoming, transfer);

    if (socket->peer)
        announce_room(transfer->task->system, socket->peer);
    if (err || !is_stream || !(transfer->flags & MSG_WAITALL))
        return err;
    /* MSG_WAITALL waits for the rest, unless open files have come or no more can. */
    return transfer->left_bytes && !transfer->rights && !socket->cannot_read ? -EAGAIN : 0;
}

static long break_pipe(const struct transfer *transfer)
{
    const struct socket *socket = transfer->file->node->state;

    if (socket->type == SOCK_STREAM && !transfer->done_bytes && !(transfer->flags & MSG_NOSIGNAL))
        signal_raise(transfer->task, SIGPIPE);
    return -EPIPE;
}

/* Gives the peer one message, of at most `size_bytes`. */
static long deliver(struct socket *socket, struct transfer *transfer, uint64_t size_bytes)
{
    long err =
        channel_write(&socket->peer->incoming, transfer, MIN(transfer->left_bytes, size_bytes));

    socket_wake(transfer->task->system, socket->peer, POLL_READABLE);
    return err;
}

static long wait_for_room(struct socket *socket, struct transfer *transfer)
{
    socket->was_full = true;
    transfer->timeout_ns = socket->options.send_timeout_ns;
    return -EAGAIN;
}

static long write_unix(struct socket *socket, struct transfer *transfer)
{
    bool is_stream = socket->type == SOCK_STREAM;

    if (!socket->is_connected)
        return -ENOTCONN;
    if (!is_stream && transfer->left_bytes > socket->options.send_bytes - DATAGRAM_OVERHEAD)
        return -EMSGSIZE;
    if (socket->cannot_write || (socket->peer && socket->peer->cannot_read))
        return break_pipe(transfer);
    if (!socket->peer) {
        socket->is_connected = false;
        return -ECONNREFUSED;
    }
    if (is_stream && !transfer->left_bytes)
        return 0;
    if (!room_bytes(socket))
        return wait_for_room(socket, transfer);

    long err = deliver(socket, transfer, is_stream ? socket->options.send_bytes : UINT32_MAX);

    return err || !transfer->left_bytes ? err : wait_for_room(socket, transfer);
}

static long write_tcp(struct socket *socket, struct transfer *transfer)
{
    long err = transfer->done_bytes ? 0 : socket_take_error(socket);

    if (err && err != -EPIPE)
        return err;
    if (!socket->is_connected || socket->cannot_write)
        return break_pipe(transfer);

    /* A peer that has closed answers the first bytes with a reset, but that write succeeds. */
    if (!socket->peer && transfer->left_bytes) {
        transfer_skip(transfer, MIN(transfer->left_bytes, socket->options.send_bytes));
        socket_reset(transfer->task->system, socket, EPIPE);
        return 0;
    }
    while (transfer->left_bytes && !err) {
        if (!room_bytes(socket))
            return wait_for_room(socket, transfer);
        err = deliver(socket, transfer, MIN(room_bytes(socket), SEGMENT_MAX_BYTES));
    }
    return err;
}

static long write_socket(struct transfer *transfer)
{
    struct socket *socket = transfer->file->node->state;

    if (socket->domain == AF_UNIX)
        return write_unix(socket, transfer);
    return socket_is_tcp(socket) ? write_tcp(socket, transfer) : udp_write(transfer);
}

static unsigned poll_socket(struct task *task, const struct open_file *file)
{
    struct socket *socket = file->node->state;
    bool is_unused = !socket->is_connected && !socket->is_listening && socket->type != SOCK_DGRAM;
    unsigned events = socket->error ? POLLERR : 0;

    (void)task;
    if (socket->cannot_read)
        events |= POLL_READABLE | POLLRDHUP;
    if (is_unused || (socket->cannot_read && socket->cannot_write))
        events |= POLLHUP;
    if (socket->incoming.first || socket->backlog)
        events |= POLL_READABLE;
    if (!is_writable(socket))
        socket->was_full = true;
    else if (!socket->is_listening)
        events |= socket_is_tcp(socket) ? POLL_WRITABLE : POLL_WRITABLE | POLLWRBAND;
    return events;
}

static long control_socket(struct task *task, struct open_file *file, uint32_t request,
                           uint64_t vaddr)
{
    const struct socket *socket = file->node->state;
    const struct channel *incoming = &socket->incoming;
    uint32_t unread_bytes = socket->type == SOCK_DGRAM && incoming->first
                                ? incoming->first->size_bytes
                                : incoming->queued_bytes;

    switch (request) {
    case FIONREAD:
        if (socket->is_listening)
            return -EINVAL;
        return put_user(task, vaddr, &unread_bytes, sizeof(unread_bytes));
    case SIOCATMARK: /* there is never urgent data */
        return put_user(task, vaddr, NULL, sizeof(int32_t));
    default:
        return request >= SIOC_FIRST && request <= SIOC_LAST ? -ENOSYS : -ENOTTY;
    }
}

void socket_reset(struct system *system, struct socket *socket, int error)
{
    socket->error = socket->has_fin ? EPIPE : error;
    socket->is_closed = socket->cannot_read = socket->cannot_write = true;
    socket_wake(system, socket, POLL_ALL);
}

/* Tells the peer of a TCP socket that no more bytes will come. */
static void send_fin(struct system *system, struct socket *socket)
{
    struct socket *peer = socket->peer;

    socket->is_closed |= socket->has_fin;
    if (!peer || peer->has_fin)
        return;
    peer->has_fin = peer->cannot_read = true;
    peer->is_closed |= peer->cannot_write;
    socket_wake(system, peer, POLL_ALL);
}

static void close_tcp(struct system *system, struct socket *socket)
{
    const struct linger *linger = &socket->options.linger;
    bool aborts = socket->incoming.first || (linger->is_on && !linger->seconds);

    if (aborts && !socket->peer->is_closed)
        socket_reset(system, socket->peer, ECONNRESET);
    else
        send_fin(system, socket);
}

static void close_unix(struct system *system, const struct socket *socket)
{
    struct socket *peer = socket->peer;

    if (socket->type != SOCK_DGRAM) {
        peer->cannot_read = peer->cannot_write = true;
        peer->error = socket->incoming.first ? ECONNRESET : 0;
    }
    socket_wake(system, peer, POLL_ALL);
}

static void stop_listening(struct system *system, struct socket *socket)
{
    while (socket->backlog) {
        struct socket *served = socket->backlog;

        socket->backlog = served->next_in_backlog;
        served->options.linger = (struct linger){ .is_on = true }; /* so TCP's caller is reset */
        node_drop(system, served->node);
    }
    socket->backlog_count = 0;
    socket->is_listening = false;
    thread_wake_all(&socket->node->waiters); /* of those who would connect to it */
}

void socket_add_bound(struct socket **list, struct socket *socket)
{
    socket->next_bound = *list;
    socket->pprev_bound = list;
    if (*list)
        (*list)->pprev_bound = &socket->next_bound;
    *list = socket;
}

static long open_socket(struct task *task, struct open_file *file)
{
    (void)task;
    ((struct socket *)file->node->state)->file = file;
    return 0;
}

/* A descriptor with O_PATH can keep the node for longer. */
static void close_socket(struct system *system, struct open_file *file)
{
    (void)system;
    ((struct socket *)file->node->state)->file = NULL;
}

static void destroy(struct system *system, struct node *node)
{
    struct socket *socket = node->state;

    if (socket->pprev_bound)
        *socket->pprev_bound = socket->next_bound;
    if (socket->next_bound)
        socket->next_bound->pprev_bound = socket->pprev_bound;
    if (socket->peer) {
        socket->peer->peer = NULL;
        if (socket_is_tcp(socket))
            close_tcp(system, socket);
        else
            close_unix(system, socket);
    }
    stop_listening(system, socket);
    if (socket->bound_to)
        node_drop(system, socket->bound_to);
    channel_clear(system, &socket->incoming);
}

const struct operations socket_operations = {
    .name = "socket",
    .open = open_socket,
    .read = read_socket,
    .write = write_socket,
    .read_waits_for = "a socket to be written to",
    .write_waits_for = "a full socket to be read",
    .poll = poll_socket,
    .ioctl = control_socket,
    .close = close_socket,
    .destroy = destroy,
    .sends_sigio = true,
};

struct socket *socket_create(struct task *task, unsigned domain, unsigned type)
{
    struct node *node =
        node_create_with(task->system, &socket_operations, S_IFSOCK | 0777, sizeof(struct socket));

    if (!node)
        return NULL;

    struct socket *socket = node->state;

    socket->node = node;
    socket->domain = domain;
    socket->type = type;
    socket->pid = task->process->pid;
    socket_set_default_options(socket);
    if (domain == AF_UNIX)
        socket->name.local = (struct unix_name){ sizeof(uint16_t), { .family = AF_UNIX } };
    else
        inet_set_unbound_name(socket);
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

static long check_unix_type(uint32_t type, uint32_t protocol)
{
    if (protocol > AF_UNIX)
        return -EPROTONOSUPPORT;
    return type == SOCK_STREAM || type == SOCK_DGRAM || type == SOCK_SEQPACKET ? 0
                                                                               : -ESOCKTNOSUPPORT;
}

static long check_inet_type(uint32_t type, uint32_t protocol)
{
    if (type == SOCK_RAW)
        return -EPERM;
    if (type != SOCK_STREAM && type != SOCK_DGRAM)
        return -ESOCKTNOSUPPORT;
    return !protocol || protocol == (type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP)
               ? 0
               : -EPROTONOSUPPORT;
}

SYSCALL(socket, uint32_t domain, uint32_t type_and_flags, uint32_t protocol)
{
    uint32_t type = type_and_flags & SOCK_TYPE_MASK, flags = type_and_flags & ~SOCK_TYPE_MASK;

    if (flags & ~(O_NONBLOCK | O_CLOEXEC))
        return -EINVAL;
    if (domain != AF_UNIX && domain != AF_INET && domain != AF_INET6)
        return -ENOSYS;

    long err =
        domain == AF_UNIX ? check_unix_type(type, protocol) : check_inet_type(type, protocol);

    if (err)
        return err;

    const struct socket *socket = socket_create(task, domain, type);

    return descriptor_open_new(task, socket ? socket->node : NULL, O_RDWR | flags);
}

SYSCALL(socketpair, uint32_t domain, uint32_t type_and_flags, uint32_t protocol, uint64_t fds_vaddr)
{
    if (domain == AF_INET || domain == AF_INET6)
        return -EOPNOTSUPP;

    long first = sys_socket(task, domain, type_and_flags, protocol);
    long second = sys_socket(task, domain, type_and_flags, protocol);

    if (first >= 0 && second >= 0)
        socket_join(descriptor_file(task, first)->node->state,
                    descriptor_file(task, second)->node->state);
    return descriptor_put_pair(task, fds_vaddr, first, second);
}

SYSCALL(shutdown, uint32_t fd, uint32_t how)
{
    struct system *system = task->system;
    struct socket *socket;
    long err = socket_find(task, fd, &socket);
    bool ends_reading = how != SHUT_WR, ends_writing = how != SHUT_RD;

    if (err)
        return err;
    if (how > SHUT_RDWR)
        return -EINVAL;
    if (socket_is_tcp(socket) && socket->is_listening) {
        if (ends_reading)
            stop_listening(system, socket);
        node_wake(system, socket->node, POLL_ALL);
        return 0;
    }
    if (socket_is_tcp(socket) && (!socket->is_connected || socket->is_closed))
        return -ENOTCONN;
    socket->cannot_read |= ends_reading;
    socket->cannot_write |= ends_writing;
    node_wake(system, socket->node, POLL_ALL);
    if (socket_is_tcp(socket)) {
        if (ends_writing)
            send_fin(system, socket);
    } else if (socket->peer && socket->type != SOCK_DGRAM) {
        socket->peer->cannot_write |= ends_reading;
        socket->peer->cannot_read |= ends_writing;
        socket_wake(system, socket->peer, POLL_ALL);
    }

    /* Linux wakes the readers of a UDP socket even as it refuses. */
    return socket_is_udp(socket) && !socket->is_connected ? -ENOTCONN : 0;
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
