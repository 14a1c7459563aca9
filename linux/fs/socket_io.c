/* The calls that send and receive, with the open files that a message can carry. */
#include "linux/fs/descriptors.h"
#include "linux/fs/socket.h"
#include "linux/fs/transfer.h"

#define SCM_RIGHTS 1
#define OPTMEM_MAX                                                                                 \
    (20 * KIB) /* Linux's net.core.optmem_max, which bounds a message's control data */

struct message_header {
    uint64_t name_vaddr;
    uint32_t name_bytes;
    uint64_t vectors_vaddr, vector_count;
    uint64_t control_vaddr, control_bytes;
    uint32_t flags;
};

struct control_header {
    uint64_t size_bytes;
    int32_t level, type;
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
    bool has_name = name->size_bytes > offsetof(struct socket_address, path);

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

static long move(struct transfer *transfer, const struct vector *buffer)
{
    transfer->vectors = buffer;
    transfer->left_bytes = MIN(buffer->iov_len, TRANSFER_MAX_BYTES);
    return transfer_run(transfer);
}

SYSCALL(sendto, uint32_t fd, uint64_t buffer_vaddr, uint64_t count, uint32_t flags,
        uint64_t address_vaddr, uint32_t address_bytes)
{
    const struct vector buffer = { buffer_vaddr, count };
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
    const struct vector buffer = { buffer_vaddr, count };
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
    if (count > RIGHTS_MAX - rights->count)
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

static long get_rights(struct transfer *transfer, const struct message_header *header)
{
    struct task *task = transfer->task;
    struct control_header control;
    long err = header->control_bytes > OPTMEM_MAX ? -ENOBUFS : 0;

    for (uint64_t at = 0; !err && range_fits(at, sizeof(control), header->control_bytes);
         at += align_up(control.size_bytes, sizeof(uint64_t))) {
        if (get_user(task, &control, header->control_vaddr + at, sizeof(control)))
            return -EFAULT;
        if (control.size_bytes < sizeof(control) || control.size_bytes > header->control_bytes - at)
            return -EINVAL;
        if (control.level != SOL_SOCKET || control.type != SCM_RIGHTS)
            return -ENOSYS;
        if (!transfer->rights)
            transfer->rights = heap_take_zeroed(task->system->heap, sizeof(struct rights));
        if (!transfer->rights)
            return -ENOMEM;
        err = add_rights(task, transfer->rights, header->control_vaddr + at + sizeof(control),
                         (control.size_bytes - sizeof(control)) / sizeof(uint32_t));
    }
    return err;
}

/* Those that do not fit are closed. */
static long put_rights(const struct transfer *transfer, struct message_header *header)
{
    const struct rights *rights = transfer->rights;
    struct control_header control = { sizeof(control), SOL_SOCKET, SCM_RIGHTS };
    uint64_t room_bytes = header->control_bytes;
    uint32_t count = 0;

    for (; rights && count < rights->count && control.size_bytes + sizeof(int32_t) <= room_bytes;
         count++, control.size_bytes += sizeof(int32_t)) {
        rights->files[count]->references++;

        int32_t descriptor = (int32_t)descriptor_add(transfer->task, rights->files[count],
                                                     transfer->flags & MSG_CMSG_CLOEXEC);

        if (descriptor < 0 || put_user(transfer->task, header->control_vaddr + control.size_bytes,
                                       &descriptor, sizeof(descriptor))) {
            descriptor_close(transfer->task, descriptor);
            break;
        }
    }
    header->flags |= rights && count < rights->count ? MSG_CTRUNC : 0;
    header->control_bytes =
        count ? MIN(align_up(control.size_bytes, sizeof(uint64_t)), room_bytes) : 0;
    return count ? put_user(transfer->task, header->control_vaddr, &control, sizeof(control)) : 0;
}

static long begin_message(struct transfer *transfer, struct message_header *header,
                          struct vector *vectors, uint64_t vaddr)
{
    if (get_user(transfer->task, header, vaddr, sizeof(*header)))
        return -EFAULT;
    if (header->vector_count > VECTORS_MAX)
        return -EMSGSIZE;
    return transfer_take_vectors(transfer, vectors, header->vectors_vaddr, header->vector_count);
}

SYSCALL(sendmsg, uint32_t fd, uint64_t header_vaddr, uint32_t flags)
{
    struct vector vectors[VECTORS_MAX];
    struct message_header header;
    struct transfer transfer;
    long result = begin(&transfer, task, fd, true, flags);

    if (!result)
        result = begin_message(&transfer, &header, vectors, header_vaddr);
    if (result)
        return result;
    if (header.name_vaddr && header.name_bytes)
        return refuse_destination(&transfer);

    /* If the call has waited part-way, the open files went with its first bytes. */
    result = task->progress ? 0 : get_rights(&transfer, &header);
    transfer.keeps_rights = true;
    if (!result)
        result = transfer_run(&transfer);
    rights_drop(task->system, transfer.rights);
    return result;
}

SYSCALL(recvmsg, uint32_t fd, uint64_t header_vaddr, uint32_t flags)
{
    struct vector vectors[VECTORS_MAX];
    struct message_header header;
    struct transfer transfer;
    long err = begin(&transfer, task, fd, false, flags);

    if (!err)
        err = begin_message(&transfer, &header, vectors, header_vaddr);
    if (err)
        return err;
    transfer.keeps_rights = true;

    long size_bytes = transfer_run(&transfer);
    const struct sized_buffer sender = {
        header.name_vaddr, header_vaddr + offsetof(struct message_header, name_bytes)
    };

    if (size_bytes >= 0) {
        header.flags = (transfer.cut_bytes ? MSG_TRUNC : 0) | (transfer.flags & MSG_CMSG_CLOEXEC);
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
