/* The calls that move bytes from one file to another. */
#include "linux/fs/descriptors.h"
#include "linux/fs/input.h"
#include "linux/fs/transfer.h"

#define SPLICE_F_NONBLOCK 0x2
#define SPLICE_F_ALL      0xf /* the three others are hints */

/* The time limit cannot interrupt a call, and a hole can be very long. */
#define COPY_MAX_BYTES (256 * MIB)

struct end {
    struct open_file *file;
    uint64_t offset_vaddr; /* 0: the file's own offset moves */
    uint64_t offset;
};

static long open_end(struct task *task, struct end *end, uint32_t descriptor, uint64_t offset_vaddr,
                     bool writes)
{
    struct open_file *file = descriptor_file(task, descriptor);

    if (!file || (writes ? !file_writes(file) : !file_reads(file)))
        return -EBADF;
    *end = (struct end){ file, offset_vaddr, file->offset };
    if (offset_vaddr && !file->node->operations->seeks)
        return -ESPIPE;
    if (offset_vaddr && get_user(task, &end->offset, offset_vaddr, sizeof(end->offset)))
        return -EFAULT;
    return (int64_t)end->offset < 0 ? -EINVAL : 0;
}

static long close_end(struct task *task, const struct end *end)
{
    if (end->offset_vaddr)
        return put_user(task, end->offset_vaddr, &end->offset, sizeof(end->offset));
    end->file->offset = end->offset;
    return 0;
}

/* The next bytes of a regular file or a pipe, if there are any. Shortens `size_bytes` to them. */
static uint8_t *peek(const struct end *in, uint64_t *size_bytes)
{
    static uint8_t zeros[PAGE_BYTES];
    struct node *node = in->file->node;

    if (node->operations == &pipe_operations)
        return channel_peek(&node->pipe.channel, size_bytes);
    if (in->offset >= node->size_bytes)
        return NULL;
    *size_bytes = MIN(*size_bytes, node->size_bytes - in->offset);

    const uint8_t *bytes = node_bytes(node, in->offset, size_bytes);

    *size_bytes = bytes ? *size_bytes : MIN(*size_bytes, sizeof(zeros));
    return bytes ? (uint8_t *)bytes : zeros;
}

static long copy(struct task *task, struct end *in, struct end *out, uint64_t size_bytes,
                 unsigned flags)
{
    struct node *from = in->file->node;
    bool from_pipe = from->operations == &pipe_operations;
    uint64_t done = 0;
    long err = 0;

    if (!out->file->node->operations->write || !(out->file->node->mode & S_IFMT))
        return -EINVAL;
    if (from_pipe && size_bytes && !from->pipe.channel.first && from->pipe.writers)
        return transfer_wait(&(struct transfer){ task, in->file, .flags = flags });
    input_note_read(task->system, from);
    size_bytes = MIN(size_bytes, COPY_MAX_BYTES);
    while (!err && done < size_bytes) {
        uint64_t piece_bytes = size_bytes - done;
        uint8_t *bytes = peek(in, &piece_bytes);

        if (!bytes)
            break;

        struct transfer transfer = {
            task,
            out->file,
            &out->offset,
            .writes = true,
            .flags = flags,
            .kernel_bytes = bytes,
            .left_bytes = piece_bytes,
        };

        err = out->file->node->operations->write(&transfer);
        /* The call waits only if it has moved nothing, so it need not remember where it was. */
        if (err == -EAGAIN && !done && !transfer.done_bytes)
            return transfer_wait(&transfer);
        done += transfer.done_bytes;
        if (from_pipe)
            pipe_consume(task->system, from, transfer.done_bytes);
        else
            in->offset += transfer.done_bytes;
        if (transfer.left_bytes)
            break;
    }
    if (close_end(task, in) || close_end(task, out))
        return -EFAULT;
    return done ? (long)done : err;
}

/* Linux can also copy from devices, sockets and /proc. */
static long check_source(const struct end *in)
{
    const struct node *node = in->file->node;

    if (node_has_contents(node))
        return 0;
    return node_is(node, S_IFIFO) || node_is(node, S_IFDIR) ? -EINVAL : -ENOSYS;
}

SYSCALL(sendfile, uint32_t out_fd, uint32_t in_fd, uint64_t offset_vaddr, int64_t count)
{
    struct end in, out;
    long err = open_end(task, &in, in_fd, offset_vaddr, false);

    if (!err)
        err = open_end(task, &out, out_fd, 0, true);
    if (!err)
        err = check_source(&in);
    if (err)
        return err;
    if (out.file->flags & O_APPEND || count < 0)
        return -EINVAL;
    return in.file->node == out.file->node ? -ENOSYS : copy(task, &in, &out, count, 0);
}

SYSCALL(copy_file_range, uint32_t in_fd, uint64_t in_offset_vaddr, uint32_t out_fd,
        uint64_t out_offset_vaddr, uint64_t count, uint32_t flags)
{
    struct end in, out;
    long err = open_end(task, &in, in_fd, in_offset_vaddr, false);

    if (!err)
        err = open_end(task, &out, out_fd, out_offset_vaddr, true);
    if (err)
        return err == -ESPIPE ? -EINVAL : err;

    const struct node *from = in.file->node, *to = out.file->node;

    if (node_is(from, S_IFDIR))
        return -EISDIR;
    if (flags || !node_is(from, S_IFREG) || !node_is(to, S_IFREG))
        return -EINVAL;
    if (out.file->flags & O_APPEND)
        return -EBADF;
    if (!node_has_contents(from) || !node_has_contents(to))
        return -EXDEV;

    uint64_t size_bytes = MIN(count, from->size_bytes - MIN(in.offset, from->size_bytes));

    if (from == to && in.offset < out.offset + size_bytes && out.offset < in.offset + size_bytes)
        return -EINVAL;
    return copy(task, &in, &out, size_bytes, 0);
}

SYSCALL(splice, uint32_t in_fd, uint64_t in_offset_vaddr, uint32_t out_fd,
        uint64_t out_offset_vaddr, uint64_t size_bytes, uint32_t flags)
{
    struct end in, out;

    if (!size_bytes)
        return 0;
    if (flags & ~SPLICE_F_ALL)
        return -EINVAL;

    long err = open_end(task, &in, in_fd, in_offset_vaddr, false);

    if (!err)
        err = open_end(task, &out, out_fd, out_offset_vaddr, true);
    if (err)
        return err;

    bool from_pipe = in.file->node->operations == &pipe_operations;

    if (in.file->node == out.file->node || (!from_pipe && !node_is(out.file->node, S_IFIFO)) ||
        (out.file->flags & O_APPEND && node_has_contents(out.file->node)))
        return -EINVAL;
    err = from_pipe ? 0 : check_source(&in);
    if (err)
        return err;
    return copy(task, &in, &out, size_bytes, flags & SPLICE_F_NONBLOCK ? MSG_DONTWAIT : 0);
}
