/* The calls that read, write and seek. */
#include "linux/fs/descriptors.h"
#include "linux/fs/transfer.h"

#define RWF_NOWAIT 0x8
#define RWF_APPEND 0x10
#define RWF_ALL    0x1f

#define OWN_OFFSET UINT64_MAX

/* `offset` is where the call names one, or NULL for the file's own. */
static long begin(struct transfer *transfer, struct task *task, uint32_t descriptor, bool writes,
                  uint64_t *offset)
{
    struct open_file *file = descriptor_file(task, descriptor);

    if (offset && (int64_t)*offset < 0)
        return -EINVAL;
    if (!file)
        return -EBADF;
    if (offset && !file->node->operations->seeks)
        return -ESPIPE;
    *transfer = (struct transfer){ task, file, offset ? offset : &file->offset, .writes = writes };
    return 0;
}

static long move(struct task *task, uint32_t fd, struct iovec buffer, bool writes, uint64_t *offset)
{
    struct transfer transfer;
    long err = begin(&transfer, task, fd, writes, offset);

    if (err)
        return err;
    if ((int64_t)buffer.iov_len < 0)
        return -EFAULT;
    transfer.iov = &buffer;
    transfer.left_bytes = MIN(buffer.iov_len, MAX_RW_COUNT);
    return transfer_perform(&transfer);
}

static long move_iovec(struct task *task, uint32_t fd, uint64_t iov_vaddr, uint64_t iov_count,
                       bool writes, uint64_t *offset, uint32_t flags)
{
    struct iovec iov[UIO_MAXIOV];
    struct transfer transfer;
    long err = begin(&transfer, task, fd, writes, offset);

    if (!err)
        err = transfer_import_iovec(&transfer, iov, iov_vaddr, iov_count);
    if (err)
        return err;
    if (flags & ~RWF_ALL)
        return -EOPNOTSUPP;
    transfer.flags = flags & RWF_NOWAIT ? MSG_DONTWAIT : 0;
    transfer.appends = flags & RWF_APPEND;
    return transfer_perform(&transfer);
}

SYSCALL(read, uint32_t fd, uint64_t buffer_vaddr, uint64_t count)
{
    return move(task, fd, (struct iovec){ buffer_vaddr, count }, false, NULL);
}

SYSCALL(write, uint32_t fd, uint64_t buffer_vaddr, uint64_t count)
{
    return move(task, fd, (struct iovec){ buffer_vaddr, count }, true, NULL);
}

SYSCALL(pread64, uint32_t fd, uint64_t buffer_vaddr, uint64_t count, uint64_t offset)
{
    return move(task, fd, (struct iovec){ buffer_vaddr, count }, false, &offset);
}

SYSCALL(pwrite64, uint32_t fd, uint64_t buffer_vaddr, uint64_t count, uint64_t offset)
{
    return move(task, fd, (struct iovec){ buffer_vaddr, count }, true, &offset);
}

SYSCALL(readv, uint32_t fd, uint64_t iov_vaddr, uint64_t iov_count)
{
    return move_iovec(task, fd, iov_vaddr, iov_count, false, NULL, 0);
}

SYSCALL(writev, uint32_t fd, uint64_t iov_vaddr, uint64_t iov_count)
{
    return move_iovec(task, fd, iov_vaddr, iov_count, true, NULL, 0);
}

SYSCALL(preadv, uint32_t fd, uint64_t iov_vaddr, uint64_t iov_count, uint64_t offset)
{
    return move_iovec(task, fd, iov_vaddr, iov_count, false, &offset, 0);
}

SYSCALL(pwritev, uint32_t fd, uint64_t iov_vaddr, uint64_t iov_count, uint64_t offset)
{
    return move_iovec(task, fd, iov_vaddr, iov_count, true, &offset, 0);
}

SYSCALL(preadv2, uint32_t fd, uint64_t iov_vaddr, uint64_t iov_count, uint64_t offset,
        uint64_t offset_high, uint32_t flags)
{
    (void)offset_high; /* for 32-bit programs */
    return move_iovec(task, fd, iov_vaddr, iov_count, false, offset == OWN_OFFSET ? NULL : &offset,
                      flags);
}

SYSCALL(pwritev2, uint32_t fd, uint64_t iov_vaddr, uint64_t iov_count, uint64_t offset,
        uint64_t offset_high, uint32_t flags)
{
    (void)offset_high; /* for 32-bit programs */
    return move_iovec(task, fd, iov_vaddr, iov_count, true, offset == OWN_OFFSET ? NULL : &offset,
                      flags);
}

SYSCALL(lseek, uint32_t fd, uint64_t offset, uint32_t whence)
{
    struct open_file *file = descriptor_file(task, fd);

    if (!file)
        return -EBADF;

    const struct node *node = file->node;

    if (whence > SEEK_HOLE)
        return -EINVAL;
    if ((node_is(node, S_IFCHR) && node->operations->seeks) || node_is(node, 0))
        return 0;
    if (!node->operations->seeks)
        return -ESPIPE;
    if (whence >= SEEK_DATA && offset >= node->size_bytes)
        return -ENXIO;
    if (whence == SEEK_CUR)
        offset += file->offset;
    else if (whence == SEEK_END)
        offset += node->size_bytes;
    else if (whence == SEEK_HOLE)
        offset = node->size_bytes; /* the whole file counts as data */
    if ((int64_t)offset < 0)
        return -EINVAL;
    file->offset = offset;
    return (long)offset;
}
