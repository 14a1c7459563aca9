/* The calls that send and receive, with the open files that a message can carry. */
#include "linux/fs/descriptors.h"
#include "linux/fs/transfer.h"
#include "linux/net/socket.h"

#define SCM_RIGHTS 1
#define OPTMEM_MAX                                                                                 \
    (20 * KIB) /* Linux's net.core.optmem_max, which bounds a message's control data */

struct msghdr {
    uint64_t msg_name;
    uint32_t msg_namelen;
    uint64_t msg_iov, msg_iovlen;
    uint64_t msg_control, msg_controllen;
    uint32_t msg_flags;
};

struct mmsghdr {
    struct msghdr msg_hdr;
    uint32_t msg_len;
};

struct cmsghdr {
    uint64_t cmsg_len;
    int32_t cmsg_level, cmsg_type;
};

static long begin(struct transfer *transfer, struct task *task, uint32_t descriptor, bool writes,
                  uint32_t flags)
{
    struct open_file *file = descriptor_file(task, descriptor);

    if (!file)
        return -EBADF;
    if (file->node->operations != &socket_operations)
        return -ENOTSOCK;
    if (flags & (MSG_OOB | MSG_ERRQUEUE | MSG_FASTOPEN) ||
        (flags & MSG_PEEK && flags & MSG_WAITALL))
        return -ENOSYS;
    if (!writes && flags & MSG_TRUNC && socket_is_tcp(file->node->state))
        return -ENOSYS; /* it asks for the bytes to be thrown away */
    *transfer = (struct transfer){ task, file, &file->offset, .writes = writes, .flags = flags };
    return 0;
}

/* Only UDP sends to an address. TCP ignores one. */
static long set_destination(struct transfer *transfer, uint64_t vaddr, uint32_t size_bytes)
{
    const struct socket *socket = transfer->file->node->state;

    if (!vaddr || !size_bytes)
        return 0;
    transfer->address_vaddr = vaddr;
    transfer->address_bytes = size_bytes;
    if (socket->domain != AF_UNIX)
        return 0;
    if (socket->type != SOCK_STREAM)
        return -ENOSYS;
    return socket->is_connected ? -EISCONN : -EOPNOTSUPP;
}

static long put_sender(const struct transfer *transfer, struct sized_buffer to)
{
    const struct socket *socket = transfer->file->node->state;

    if (!to.vaddr)
        return 0;
    if (socket_is_udp(socket) && transfer->sender.port)
        return inet_put_name(transfer->task, socket->domain, &transfer->sender, to);
    if (socket->domain == AF_UNIX &&
        socket->peer_name.local.size_bytes > offsetof(struct sockaddr_un, path))
        return socket_put_name(transfer->task, socket, &socket->peer_name, to);
    return socket_put_sized(transfer->task, to, "", 0, true);
}

/* MSG_TRUNC asks for a message's whole size. */
static long received(const struct transfer *transfer, long size_bytes)
{
    return size_bytes + (transfer->flags & MSG_TRUNC ? (long)transfer->cut_bytes : 0);
}

static long move(struct transfer *transfer, const struct iovec *buffer)
{
    transfer->iov = buffer;
    transfer->left_bytes = MIN(buffer->iov_len, MAX_RW_COUNT);
    return transfer_perform(transfer);
}

SYSCALL(sendto, uint32_t fd, uint64_t buffer_vaddr, uint64_t count, uint32_t flags,
        uint64_t address_vaddr, uint32_t address_bytes)
{
    const struct iovec buffer = { buffer_vaddr, count };
    struct transfer transfer;
    long err = begin(&transfer, task, fd, true, flags);

    if (err)
        return err;
    err = set_destination(&transfer, address_vaddr, address_bytes);
    return err ? err : move(&transfer, &buffer);
}

SYSCALL(recvfrom, uint32_t fd, uint64_t buffer_vaddr, uint64_t count, uint32_t flags,
        uint64_t address_vaddr, uint64_t size_vaddr)
{
    const struct iovec buffer = { buffer_vaddr, count };
    struct transfer transfer;
    long err = begin(&transfer, task, fd, false, flags);

    if (err)
        return err;

    long size_bytes = move(&transfer, &buffer);

    if (size_bytes < 0)
        return size_bytes;
    err = put_sender(&transfer, (struct sized_buffer){ address_vaddr, size_vaddr });
    return err ? err : received(&transfer, size_bytes);
}

static long add_rights(struct task *task, struct rights *rights, uint64_t vaddr, uint64_t count)
{
    if (count > SCM_MAX_FD - rights->count)
        return -EINVAL;
    for (uint32_t descriptor; count--; vaddr += sizeof(descriptor)) {
        if (get_user(task, &descriptor, vaddr, sizeof(descriptor)))
            return -EFAULT;

        struct open_file *file = descriptor_any_file(task, descriptor);

        if (!file)
            return -EBADF;
        file->references++;
        rights->files[rights->count++] = file;
    }
    return 0;
}

static long get_rights(struct transfer *transfer, const struct msghdr *header)
{
    struct task *task = transfer->task;
    const struct socket *socket = transfer->file->node->state;
    struct cmsghdr control;
    long err = header->msg_controllen > OPTMEM_MAX ? -ENOBUFS : 0;

    for (uint64_t at = 0; !err && range_fits(at, sizeof(control), header->msg_controllen);
         at += align_up(control.cmsg_len, sizeof(uint64_t))) {
        if (get_user(task, &control, header->msg_control + at, sizeof(control)))
            return -EFAULT;
        if (control.cmsg_len < sizeof(control) || control.cmsg_len > header->msg_controllen - at)
            return -EINVAL;
        if (control.cmsg_level != SOL_SOCKET || control.cmsg_type != SCM_RIGHTS)
            return -ENOSYS;
        if (socket->domain != AF_UNIX)
            continue; /* as Linux does */
        if (!transfer->rights)
            transfer->rights = heap_take_zeroed(task->system->heap, sizeof(struct rights));
        if (!transfer->rights)
            return -ENOMEM;
        err = add_rights(task, transfer->rights, header->msg_control + at + sizeof(control),
                         (control.cmsg_len - sizeof(control)) / sizeof(uint32_t));
    }
    return err;
}

/* Those that do not fit are closed. */
static long put_rights(const struct transfer *transfer, struct msghdr *header)
{
    const struct rights *rights = transfer->rights;
    struct cmsghdr control = { sizeof(control), SOL_SOCKET, SCM_RIGHTS };
    uint64_t room_bytes = header->msg_controllen;
    uint32_t count = 0;

    for (; rights && count < rights->count && control.cmsg_len + sizeof(int32_t) <= room_bytes;
         count++, control.cmsg_len += sizeof(int32_t)) {
        rights->files[count]->references++;

        int32_t descriptor = (int32_t)descriptor_add(transfer->task, rights->files[count],
                                                     transfer->flags & MSG_CMSG_CLOEXEC);

        if (descriptor < 0 || put_user(transfer->task, header->msg_control + control.cmsg_len,
                                       &descriptor, sizeof(descriptor))) {
            descriptor_close(transfer->task, descriptor);
            break;
        }
    }
    header->msg_flags |= rights && count < rights->count ? MSG_CTRUNC : 0;
    header->msg_controllen =
        count ? MIN(align_up(control.cmsg_len, sizeof(uint64_t)), room_bytes) : 0;
    return count ? put_user(transfer->task, header->msg_control, &control, sizeof(control)) : 0;
}

static long begin_message(struct transfer *transfer, struct msghdr *header, struct iovec *iov,
                          uint64_t vaddr)
{
    if (get_user(transfer->task, header, vaddr, sizeof(*header)))
        return -EFAULT;
    if (header->msg_iovlen > UIO_MAXIOV)
        return -EMSGSIZE;
    return transfer_import_iovec(transfer, iov, header->msg_iov, header->msg_iovlen);
}

SYSCALL(sendmsg, uint32_t fd, uint64_t header_vaddr, uint32_t flags)
{
    struct iovec iov[UIO_MAXIOV];
    struct msghdr header;
    struct transfer transfer;
    long result = begin(&transfer, task, fd, true, flags);

    if (!result)
        result = begin_message(&transfer, &header, iov, header_vaddr);
    if (!result)
        result = set_destination(&transfer, header.msg_name, header.msg_namelen);
    if (result)
        return result;

    /* If the call has waited part-way, the open files went with its first bytes. */
    result = task->progress ? 0 : get_rights(&transfer, &header);
    transfer.keeps_rights = true;
    if (!result)
        result = transfer_perform(&transfer);
    rights_drop(task->system, transfer.rights);
    return result;
}

SYSCALL(recvmsg, uint32_t fd, uint64_t header_vaddr, uint32_t flags)
{
    struct iovec iov[UIO_MAXIOV];
    struct msghdr header;
    struct transfer transfer;
    long err = begin(&transfer, task, fd, false, flags);

    if (!err)
        err = begin_message(&transfer, &header, iov, header_vaddr);
    if (err)
        return err;
    transfer.keeps_rights = true;

    long size_bytes = transfer_perform(&transfer);
    const struct sized_buffer sender = { header.msg_name,
                                         header_vaddr + offsetof(struct msghdr, msg_namelen) };

    if (size_bytes >= 0) {
        header.msg_flags =
            (transfer.cut_bytes ? MSG_TRUNC : 0) | (transfer.flags & MSG_CMSG_CLOEXEC);
        err = put_rights(&transfer, &header);
        if (!err)
            err = put_user(task, header_vaddr, &header, sizeof(header));
        if (!err)
            err = put_sender(&transfer, sender);
        size_bytes = err ? err : received(&transfer, size_bytes);
    }
    rights_drop(task->system, transfer.rights);
    return size_bytes;
}

/* Only the first message may be waited for, since a call that waits is made again from its start.
 */
static long move_messages(struct task *task, uint32_t fd, uint64_t vaddr, uint32_t count,
                          uint32_t flags,
                          long (*move_one)(struct task *, uint32_t, uint64_t, uint32_t))
{
    uint32_t done = 0;

    for (; done < MIN(count, UIO_MAXIOV); done++, vaddr += sizeof(struct mmsghdr)) {
        long result = move_one(task, fd, vaddr, done ? flags | MSG_DONTWAIT : flags);

        if (result >= 0)
            result = put_user(task, vaddr + offsetof(struct mmsghdr, msg_len),
                              &(uint32_t){ (uint32_t)result }, sizeof(uint32_t));
        if (result < 0)
            return done ? done : result;
    }
    return done;
}

SYSCALL(sendmmsg, uint32_t fd, uint64_t headers_vaddr, uint32_t count, uint32_t flags)
{
    struct socket *socket;
    long err = socket_find(task, fd, &socket);

    if (err)
        return err;
    if (socket->type == SOCK_STREAM)
        return -ENOSYS; /* a message could go in part */
    return move_messages(task, fd, headers_vaddr, count, flags, sys_sendmsg);
}

SYSCALL(recvmmsg, uint32_t fd, uint64_t headers_vaddr, uint32_t count, uint32_t flags,
        uint64_t timeout_vaddr)
{
    struct socket *socket;
    long err = socket_find(task, fd, &socket);

    if (err)
        return err;

    bool waits_for_several = count > 1 && !(flags & (MSG_WAITFORONE | MSG_DONTWAIT)) &&
                             !(socket->file->flags & O_NONBLOCK);

    if (waits_for_several || timeout_vaddr || socket->type == SOCK_STREAM)
        return -ENOSYS;
    return move_messages(task, fd, headers_vaddr, count, flags, sys_recvmsg);
}
