/* The calls that send and receive, with the open files that a message can carry. */
#include "linux/fs/descriptors.h"
#include "linux/fs/socket.h"
#include "linux/fs/transfer.h"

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
    if (flags & MSG_OOB || (flags & MSG_PEEK && flags & MSG_WAITALL))
        return -ENOSYS;
    *transfer = (struct transfer){ task, file, &file->offset, .writes = writes, .flags = flags };
    return 0;
}

static long refuse_destination(const struct transfer *transfer)
{
    const struct socket *socket = transfer->file->node->state;

    if (socket->type != SOCK_STREAM)
        return -ENOSYS;
    return socket->is_connected ? -EISCONN : -EOPNOTSUPP;
}

static long put_sender(const struct transfer *transfer, struct sized_buffer to)
{
    const struct socket_name *name = &((struct socket *)transfer->file->node->state)->peer_name;
    bool has_name = name->size_bytes > offsetof(struct sockaddr_un, path);

    if (!to.vaddr)
        return 0;
    return socket_put_sized(transfer->task, to, &name->address, has_name ? name->size_bytes : 0,
                            true);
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
    if (address_vaddr && address_bytes)
        return refuse_destination(&transfer);
    return move(&transfer, &buffer);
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
    if (result)
        return result;
    if (header.msg_name && header.msg_namelen)
        return refuse_destination(&transfer);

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
