/* Walks the program's buffers, and turns a file's -EAGAIN into waiting. */
#include "linux/fs/transfer.h"

#include "lib/bytes.h"
#include "linux/fs/descriptors.h"

long transfer_import_iovec(struct transfer *transfer, struct iovec *room, uint64_t vaddr,
                           uint64_t count)
{
    if (count > UIO_MAXIOV)
        return -EINVAL;
    if (get_user(transfer->task, room, vaddr, count * sizeof(*room)))
        return -EFAULT;
    for (size_t i = 0; i < count; i++) {
        if ((int64_t)room[i].iov_len < 0)
            return -EINVAL;
        transfer->left_bytes += MIN(room[i].iov_len, MAX_RW_COUNT - transfer->left_bytes);
    }
    transfer->iov = room;
    return 0;
}

/* How much of `size_bytes` the next iovec that is not empty holds. */
static uint64_t in_one_iovec(struct transfer *transfer, uint64_t size_bytes)
{
    if (transfer->kernel_bytes)
        return size_bytes;
    for (; transfer->iov_used_bytes == transfer->iov->iov_len; transfer->iov++)
        transfer->iov_used_bytes = 0;
    return MIN(size_bytes, transfer->iov->iov_len - transfer->iov_used_bytes);
}

static void advance(struct transfer *transfer, uint64_t size_bytes)
{
    transfer->iov_used_bytes += size_bytes;
    transfer->done_bytes += size_bytes;
    transfer->left_bytes -= size_bytes;
}

uint8_t *transfer_next(struct transfer *transfer, uint64_t *size_bytes)
{
    *size_bytes = in_one_iovec(transfer, *size_bytes);

    uint8_t *bytes = transfer->kernel_bytes
                         ? transfer->kernel_bytes + transfer->done_bytes
                         : space_reach(transfer->task->thread.space,
                                       transfer->iov->iov_base + transfer->iov_used_bytes,
                                       size_bytes, transfer->writes ? ACCESS_READ : ACCESS_WRITE);

    if (bytes)
        advance(transfer, *size_bytes);
    return bytes;
}

void transfer_skip(struct transfer *transfer, uint64_t size_bytes)
{
    for (uint64_t piece_bytes; size_bytes; size_bytes -= piece_bytes) {
        piece_bytes = in_one_iovec(transfer, size_bytes);
        advance(transfer, piece_bytes);
    }
}

uint64_t transfer_put(struct transfer *transfer, const void *from, uint64_t size_bytes)
{
    uint64_t done = 0;

    while (done < size_bytes) {
        uint64_t piece_bytes = size_bytes - done;
        uint8_t *to = transfer_next(transfer, &piece_bytes);

        if (!to)
            break;
        if (from)
            bytes_copy(to, (const uint8_t *)from + done, piece_bytes);
        else
            bytes_clear(to, piece_bytes);
        done += piece_bytes;
    }
    return done;
}

uint64_t transfer_get(struct transfer *transfer, void *to, uint64_t size_bytes)
{
    uint64_t done = 0;

    while (done < size_bytes) {
        uint64_t piece_bytes = size_bytes - done;
        const uint8_t *from = transfer_next(transfer, &piece_bytes);

        if (!from)
            break;
        bytes_copy((uint8_t *)to + done, from, piece_bytes);
        done += piece_bytes;
    }
    return done;
}

static bool is_blocking(const struct transfer *transfer)
{
    return !(transfer->file->flags & O_NONBLOCK) && !(transfer->flags & MSG_DONTWAIT);
}

long transfer_wait(const struct transfer *transfer)
{
    struct node *node = transfer->file->node;
    const struct operations *operations = node->operations;

    if (!is_blocking(transfer))
        return -EAGAIN;
    if (transfer->timeout_ns && task_arm_timeout(transfer->task, transfer->timeout_ns))
        return transfer->done_bytes ? (long)transfer->done_bytes : -EAGAIN;
    return task_wait(transfer->task, &node->waiters,
                     transfer->writes ? operations->write_waits_for : operations->read_waits_for);
}

long transfer_perform(struct transfer *transfer)
{
    struct open_file *file = transfer->file;
    const struct operations *operations = file->node->operations;
    long (*move)(struct transfer *) = transfer->writes ? operations->write : operations->read;

    if (transfer->writes ? !file_writes(file) : !file_reads(file))
        return -EBADF;
    if (!move)
        return node_is(file->node, S_IFDIR) ? -EISDIR : -EINVAL;
    if (operations->seeks && !range_fits(*transfer->offset, transfer->left_bytes, INT64_MAX))
        return -EINVAL;
    transfer_skip(transfer, MIN(transfer->task->progress, transfer->left_bytes));

    long err = move(transfer);

    if (transfer->rights && !transfer->keeps_rights)
        rights_drop(transfer->task->system, transfer->rights);
    if (err == -EAGAIN && (is_blocking(transfer) || !transfer->done_bytes)) {
        transfer->task->progress = transfer->done_bytes;
        return transfer_wait(transfer);
    }
    return transfer->done_bytes ? (long)transfer->done_bytes : err;
}
