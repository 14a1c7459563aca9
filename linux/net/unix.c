/* The names of Unix sockets: unix(7). Those for datagrams come only in pairs. */
#include "lib/bytes.h"
#include "linux/fs/lookup.h"
#include "linux/net/socket.h"

#define FAMILY_BYTES offsetof(struct sockaddr_un, path)

const struct operations socket_name_operations = { .name = "socket" };

/* If the name is a file's, this looks it up too; otherwise `found->dir` is NULL. */
static long get_name(struct task *task, struct user_address address, struct unix_name *name,
                     struct lookup *found, unsigned lookup_flags)
{
    *name = (struct unix_name){ .size_bytes = address.size_bytes };
    found->dir = found->node = NULL;
    if (name->size_bytes < FAMILY_BYTES || name->size_bytes > sizeof(name->address))
        return -EINVAL;
    if (get_user(task, &name->address, address.vaddr, name->size_bytes))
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
static struct socket *find_bound(const struct tree *tree, const struct unix_name *name,
                                 const struct node *node)
{
    for (struct socket *socket = tree->unix_sockets; socket; socket = socket->next_bound) {
        const struct unix_name *own = &socket->name.local;

        if (node && socket->bound_to == node)
            return socket;
        if (!node && own->size_bytes == name->size_bytes &&
            bytes_equal(&own->address, &name->address, name->size_bytes))
            return socket;
    }
    return NULL;
}

long unix_bind(struct task *task, struct socket *socket, struct user_address address)
{
    struct tree *tree = task->system->tree;
    struct unix_name name;
    struct lookup found;
    long err = get_name(task, address, &name, &found, LOOKUP_TO_CHANGE);

    if (err)
        return err;
    if (socket->type == SOCK_DGRAM)
        return -ENOSYS;
    if (found.node || (!found.dir && find_bound(tree, &name, NULL)))
        return -EADDRINUSE;
    if (socket->name.local.size_bytes > FAMILY_BYTES)
        return -EINVAL;
    if (found.dir) {
        err = lookup_create(task, &found, &socket_name_operations, S_IFSOCK | 0777);
        if (err)
            return err;
        socket->bound_to = found.node;
        node_hold(found.node);
    }
    socket->name.local = name;
    socket_add_bound(&tree->unix_sockets, socket);
    return 0;
}

long unix_find_listener(struct task *task, const struct socket *socket, struct user_address address,
                        struct socket **listener)
{
    struct unix_name name;
    struct lookup found;

    /* The C library tries the name service's socket for every user's name, so no miss is noted. */
    long err = get_name(task, address, &name, &found, LOOKUP_FOLLOW | LOOKUP_QUIETLY);

    if (err)
        return err;
    if (found.dir && !found.node)
        return -ENOENT;

    struct socket *bound = find_bound(task->system->tree, &name, found.node);

    if (bound && bound->type != socket->type && found.node)
        return -EPROTOTYPE;
    if (!bound || !bound->is_listening || bound->type != socket->type)
        return -ECONNREFUSED;
    if (socket->is_connected || socket->is_listening)
        return socket->is_connected ? -EISCONN : -EINVAL;
    *listener = bound;
    return 0;
}
