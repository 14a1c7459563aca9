/* Sockets that find each other by name. Those for datagrams come only in pairs. */
#include "lib/bytes.h"
#include "linux/fs/descriptors.h"
#include "linux/fs/lookup.h"
#include "linux/fs/socket.h"
#include "linux/fs/transfer.h"

#define FAMILY_BYTES offsetof(struct sockaddr_un, path)
#define SOMAXCONN    4096

const struct operations socket_name_operations = { .name = "socket" };

/* If the name is a file's, this looks it up too; otherwise `found->dir` is NULL. */
static long get_name(struct task *task, uint64_t vaddr, uint32_t size_bytes,
                     struct socket_name *name, struct lookup *found, unsigned lookup_flags)
{
    *name = (struct socket_name){ .size_bytes = size_bytes };
    found->dir = found->node = NULL;
    if (name->size_bytes < FAMILY_BYTES || name->size_bytes > sizeof(name->address))
        return -EINVAL;
    if (get_user(task, &name->address, vaddr, name->size_bytes))
        return -EFAULT;
    if (name->address.family != AF_UNIX || name->size_bytes == FAMILY_BYTES)
        return name->address.family == AF_UNIX ? -ENOSYS : -EINVAL;
    if (!name->address.path[0])
        return 0;
    bytes_copy(found->path, name->address.path, sizeof(name->address.path));
    found->path[sizeof(name->address.path)] = '\0';
    name->size_bytes = MIN(FAMILY_BYTES + string_length(found->path) + 1, sizeof(name->address));
    return lookup_path(task, found, AT_FDCWD, found->path, lookup_flags);
}

/* The socket that is bound to `node` or, if that is NULL, to an abstract name. */
static struct socket *find_bound(const struct tree *tree, const struct socket_name *name,
                                 const struct node *node)
{
    for (struct socket *socket = tree->bound; socket; socket = socket->next_bound) {
        if (node && socket->bound_to == node)
            return socket;
        if (!node && socket->name.size_bytes == name->size_bytes &&
            bytes_equal(&socket->name.address, &name->address, name->size_bytes))
            return socket;
    }
    return NULL;
}

SYSCALL(bind, uint32_t fd, uint64_t address_vaddr, uint32_t address_bytes)
{
    struct tree *tree = task->system->tree;
    struct socket *socket;
    struct socket_name name;
    struct lookup found;
    long err = socket_find(task, fd, &socket);

    if (!err)
        err = get_name(task, address_vaddr, address_bytes, &name, &found, LOOKUP_TO_CHANGE);
    if (err)
        return err;
    if (socket->type == SOCK_DGRAM)
        return -ENOSYS;
    if (found.node || (!found.dir && find_bound(tree, &name, NULL)))
        return -EADDRINUSE;
    if (socket->name.size_bytes > FAMILY_BYTES)
        return -EINVAL;
    if (found.dir) {
        err = lookup_create(task, &found, &socket_name_operations, S_IFSOCK | 0777);
        if (err)
            return err;
        socket->bound_to = found.node;
        node_hold(found.node);
    }
    socket->name = name;
    socket->next_bound = tree->bound;
    tree->bound = socket;
    return 0;
}

SYSCALL(listen, uint32_t fd, uint32_t backlog)
{
    struct socket *socket;
    long err = socket_find(task, fd, &socket);

    if (err)
        return err;
    if (socket->type == SOCK_DGRAM)
        return -EOPNOTSUPP;
    if (socket->is_connected || socket->name.size_bytes == FAMILY_BYTES)
        return -EINVAL;
    socket->is_listening = true;
    socket->backlog_max = MIN(backlog, SOMAXCONN);
    node_wake(task->system, socket->node, 0);
    return 0;
}

/* Waits for a change in the listener's backlog, unless the caller's own socket does not block. */
static long wait_on_backlog(struct task *task, uint32_t fd, struct socket *listener,
                            const char *what)
{
    if (descriptor_file(task, fd)->flags & O_NONBLOCK)
        return -EAGAIN;
    return task_wait(task, &listener->node->waiters, what);
}

SYSCALL(connect, uint32_t fd, uint64_t address_vaddr, uint32_t address_bytes)
{
    struct socket *socket;
    struct socket_name name;
    struct lookup found;
    long err = socket_find(task, fd, &socket);

    /* The C library tries the name service's socket for every user's name, so no miss is noted. */
    if (!err)
        err = get_name(task, address_vaddr, address_bytes, &name, &found,
                       LOOKUP_FOLLOW | LOOKUP_QUIETLY);
    if (err)
        return err;
    if (found.dir && !found.node)
        return -ENOENT;

    struct socket *listener = find_bound(task->system->tree, &name, found.node);

    if (listener && listener->type != socket->type && found.node)
        return -EPROTOTYPE;
    if (!listener || !listener->is_listening || listener->type != socket->type)
        return -ECONNREFUSED;
    if (socket->is_connected || socket->is_listening)
        return socket->is_connected ? -EISCONN : -EINVAL;
    if (listener->backlog_count > listener->backlog_max)
        return wait_on_backlog(task, fd, listener, "its connection to be accepted");

    struct socket *served = socket_create(task, socket->type), **pprev = &listener->backlog;

    if (!served)
        return -ENOMEM;
    served->name = listener->name;
    served->pid = listener->pid;
    socket_join(socket, served);
    while (*pprev)
        pprev = &(*pprev)->next_in_backlog;
    *pprev = served;
    listener->backlog_count++;
    node_wake(task->system, listener->node, POLL_READABLE);
    return 0;
}

static long put_name(struct task *task, uint64_t vaddr, uint64_t size_vaddr,
                     const struct socket_name *name)
{
    return socket_put_sized(task, (struct sized_buffer){ vaddr, size_vaddr }, &name->address,
                            name->size_bytes, true);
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

    if (!served)
        return wait_on_backlog(task, fd, listener, "a connection");
    if (address_vaddr) {
        err = put_name(task, address_vaddr, size_vaddr, &served->peer_name);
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

    return err ? err : put_name(task, address_vaddr, size_vaddr, &socket->name);
}

SYSCALL(getpeername, uint32_t fd, uint64_t address_vaddr, uint64_t size_vaddr)
{
    struct socket *socket;
    long err = socket_find(task, fd, &socket);

    if (err)
        return err;
    if (!socket->is_connected)
        return -ENOTCONN;
    return put_name(task, address_vaddr, size_vaddr, &socket->peer_name);
}
