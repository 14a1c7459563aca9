/* The calls that name sockets and connect them. A connection is made at once, with no handshake. */
#include "linux/fs/descriptors.h"
#include "linux/net/socket.h"

#define SOMAXCONN 4096

SYSCALL(bind, uint32_t fd, uint64_t address_vaddr, uint32_t address_bytes)
{
    const struct user_address address = { address_vaddr, address_bytes };
    struct socket *socket;
    long err = socket_find(task, fd, &socket);

    if (err)
        return err;
    return socket->domain == AF_UNIX ? unix_bind(task, socket, address)
                                     : inet_bind(task, socket, address);
}

SYSCALL(listen, uint32_t fd, uint32_t backlog)
{
    struct socket *socket;
    long err = socket_find(task, fd, &socket);

    if (err)
        return err;
    if (socket->type == SOCK_DGRAM)
        return -EOPNOTSUPP;
    if (socket->is_connected || socket->is_connecting)
        return -EINVAL;
    if (socket_is_tcp(socket))
        err = inet_prepare_to_listen(task->system, socket);
    else if (!socket->pprev_bound)
        err = -EINVAL;
    if (err)
        return err;
    socket->is_listening = true;
    socket->backlog_max = MIN(backlog, SOMAXCONN);
    node_wake(task->system, socket->node, 0);
    return 0;
}

static bool is_blocking(const struct socket *socket)
{
    return !(socket->file->flags & O_NONBLOCK);
}

static bool is_backlog_full(const struct socket *listener)
{
    return listener->backlog_count > listener->backlog_max;
}

static long wait_on_backlog(struct task *task, struct socket *listener, uint64_t timeout_ns,
                            const char *what)
{
    if (timeout_ns && task_arm_timeout(task, timeout_ns))
        return -EAGAIN;
    return task_wait(task, &listener->node->waiters, what);
}

static long wait_for_room(struct task *task, const struct socket *socket, struct socket *listener)
{
    return wait_on_backlog(task, listener, socket->options.send_timeout_ns,
                           "its connection to be accepted");
}

/* Makes the server's end, under `name`, for accept() to take. */
static long add_to_backlog(struct task *task, struct socket *socket, struct socket *listener,
                           const union socket_name *name)
{
    struct socket *served = socket_create(task, listener->domain, listener->type);

    if (!served)
        return -ENOMEM;
    served->name = *name;
    served->pid = listener->pid;
    if (socket_is_tcp(served))
        served->options = listener->options;
    socket_join(socket, served);
    if (listener->backlog)
        listener->last_in_backlog->next_in_backlog = served;
    else
        listener->backlog = served;
    listener->last_in_backlog = served;
    listener->backlog_count++;
    socket_wake(task->system, listener, POLL_READABLE);
    return 0;
}

static long connect_unix(struct task *task, struct socket *socket, struct user_address address)
{
    struct socket *listener;
    long err = unix_find_listener(task, socket, address, &listener);

    if (err)
        return err;
    if (is_backlog_full(listener))
        return is_blocking(socket) ? wait_for_room(task, socket, listener) : -EAGAIN;
    return add_to_backlog(task, socket, listener, &listener->name);
}

/* The outcome of a connect() that did not block. After a refusal, the socket can try again. */
static long finish_connecting(struct socket *socket)
{
    socket->is_connecting = false;
    if (socket->is_connected)
        return 0;
    socket->is_closed = socket->cannot_read = socket->cannot_write = false;
    return socket->error ? socket_take_error(socket) : -ECONNABORTED;
}

static long connect_tcp(struct task *task, struct socket *socket, struct user_address address)
{
    union socket_name destination;

    if (socket->is_connecting)
        return finish_connecting(socket);
    if (socket->is_connected || socket->is_listening)
        return -EISCONN;

    long err = inet_route(task, socket, address, &destination.inet);

    if (err)
        return err;

    struct socket *listener = inet_find_receiver(task->system, socket, &destination.inet);

    if (!listener && is_blocking(socket))
        return -ECONNREFUSED;

    /* Nothing here would try again for a caller that does not wait, so that one is let in. */
    if (listener && is_backlog_full(listener) && is_blocking(socket))
        return wait_for_room(task, socket, listener);
    if (listener) {
        socket->name.inet = inet_source(socket, &destination.inet);
        err = add_to_backlog(task, socket, listener, &destination);
        if (err)
            return err;
        socket_wake(task->system, socket, POLL_WRITABLE);
    } else {
        socket_reset(task->system, socket, ECONNREFUSED);
    }
    socket->is_connecting = !is_blocking(socket);
    return socket->is_connecting ? -EINPROGRESS : 0;
}

SYSCALL(connect, uint32_t fd, uint64_t address_vaddr, uint32_t address_bytes)
{
    const struct user_address address = { address_vaddr, address_bytes };
    struct socket *socket;
    long err = socket_find(task, fd, &socket);

    if (err)
        return err;
    if (socket->domain == AF_UNIX)
        return connect_unix(task, socket, address);
    return socket_is_tcp(socket) ? connect_tcp(task, socket, address)
                                 : udp_connect(task, socket, address);
}

long socket_put_name(struct task *task, const struct socket *socket, const union socket_name *name,
                     struct sized_buffer to)
{
    if (socket->domain != AF_UNIX)
        return inet_put_name(task, socket->domain, &name->inet, to);
    return socket_put_sized(task, to, &name->local.address, name->local.size_bytes, true);
}

SYSCALL(accept4, uint32_t fd, uint64_t address_vaddr, uint64_t size_vaddr, uint32_t flags)
{
    struct socket *listener;
    long err = flags & ~(O_NONBLOCK | O_CLOEXEC) ? -EINVAL : socket_find(task, fd, &listener);

    if (!err)
        err = descriptor_find_free(task, 0);
    if (err < 0)
        return err;
    if (!listener->is_listening || (listener->cannot_read && !listener->backlog))
        return listener->type == SOCK_DGRAM ? -EOPNOTSUPP : -EINVAL;

    struct socket *served = listener->backlog;

    if (!served && !is_blocking(listener))
        return -EAGAIN;
    if (!served)
        return wait_on_backlog(task, listener, listener->options.receive_timeout_ns,
                               "a connection");
    if (address_vaddr) {
        err = socket_put_name(task, served, &served->peer_name,
                              (struct sized_buffer){ address_vaddr, size_vaddr });
        if (err)
            return err;
    }
    listener->backlog = served->next_in_backlog;
    listener->backlog_count--;
    node_wake(task->system, listener->node, 0);
    return descriptor_open_new(task, served->node, O_RDWR | flags);
}

SYSCALL(accept, uint32_t fd, uint64_t address_vaddr, uint64_t size_vaddr)
{
    return sys_accept4(task, fd, address_vaddr, size_vaddr, 0);
}

SYSCALL(getsockname, uint32_t fd, uint64_t address_vaddr, uint64_t size_vaddr)
{
    struct socket *socket;
    long err = socket_find(task, fd, &socket);

    if (err)
        return err;
    return socket_put_name(task, socket, &socket->name,
                           (struct sized_buffer){ address_vaddr, size_vaddr });
}

SYSCALL(getpeername, uint32_t fd, uint64_t address_vaddr, uint64_t size_vaddr)
{
    struct socket *socket;
    long err = socket_find(task, fd, &socket);

    if (err)
        return err;
    if (!socket->is_connected || socket->is_closed)
        return -ENOTCONN;
    return socket_put_name(task, socket, &socket->peer_name,
                           (struct sized_buffer){ address_vaddr, size_vaddr });
}
