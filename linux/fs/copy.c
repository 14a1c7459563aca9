/* The calls that move bytes from one file to another. */
#include "linux/fs/descriptors.h"
#include "linux/fs/input.h"
#include "linux/fs/transfer.h"

#define SPLICE_NONBLOCK 0x2
#define SPLICE_ALL      0xf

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
    uint64_t done = 0, piece_bytes;
    long err = 0;

    if (!out->file->node->operations->write || !(out->file->node->mode & MODE_TYPE))
        return -EINVAL;
    if (from_pipe && size_bytes && !from->pipe.channel.first && from->pipe.writers)
        return transfer_wait(&(struct transfer){ task, in->file, .flags = flags });
    input_note_read(task->system, from);
    size_bytes = MIN(size_bytes, COPY_MAX_BYTES);
    for (uint8_t *bytes;
         !err && (piece_bytes = size_bytes - done) && (bytes = peek(in, &piece_bytes));) {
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

    return node_has_contents(node)                                     ? 0
           : node_is(node, MODE_PIPE) || node_is(node, MODE_DIRECTORY) ? -EINVAL
                                                                       : -ENOSYS;
}

long call_sendfile(struct task *task, const uint64_t *args)
{
    struct end in, out;
    long err;

    if ((err = open_end(task, &in, args[1], args[2], false)) ||
        (err = open_end(task, &out, args[0], 0, true)) || (err = check_source(&in)))
        return err;
    if (out.file->flags & O_APPEND || (int64_t)args[3] < 0)
        return -EINVAL;
    return in.file->node == out.file->node ? -ENOSYS : copy(task, &in, &out, args[3], 0);
}

long call_copy_file_range(struct task *task, const uint64_t *args)
{
    struct end in, out;
    long err;

    if ((err = open_end(task, &in, args[0], args[1], false)) ||
        (err = open_end(task, &out, args[2], args[3], true)))
        return err == -ESPIPE ? -EINVAL : err;

    const struct node *from = in.file->node, *to = out.file->node;

    if (node_is(from, MODE_DIRECTORY))
        return -EISDIR;
    if ((uint32_t)args[5] || !node_is(from, MODE_FILE) || !node_is(to, MODE_FILE))
        return -EINVAL;
    if (out.file->flags & O_APPEND)
        return -EBADF;
    if (!node_has_contents(from) || !node_has_contents(to))
        return -EXDEV;

    uint64_t size_bytes = MIN(args[4], from->size_bytes - MIN(in.offset, from->size_bytes));

    if (from == to && in.offset < out.offset + size_bytes && out.offset < in.offset + size_bytes)
        return -EINVAL;
    return copy(task, &in, &out, size_bytes, 0);
}

long call_splice(struct task *task, const uint64_t *args)
{
    struct end in, out;
    uint32_t flags = args[5];
    long err;

    if (!args[4] || flags & ~SPLICE_ALL)
        return args[4] ? -EINVAL : 0;
    if ((err = open_end(task, &in, args[0], args[1], false)) ||
        (err = open_end(task, &out, args[2], args[3], true)))
        return err;

    bool from_pipe = in.file->node->operations == &pipe_operations;

    if (in.file->node == out.file->node || (!from_pipe && !node_is(out.file->node, MODE_PIPE)) ||
        (out.file->flags & O_APPEND && node_has_contents(out.file->node)))
        return -EINVAL;
    if (!from_pipe && (err = check_source(&in)))
        return err;
    return copy(task, &in, &out, args[4], flags & SPLICE_NONBLOCK ? MSG_DONTWAIT : 0);
}
