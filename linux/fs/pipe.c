/* Pipes and FIFOs: pipe(7). */
#include "linux/fs/descriptors.h"
#include "linux/fs/transfer.h"

#define PIPE_BUF           PAGE_BYTES
#define DEFAULT_BYTES      (64 * KIB)
#define CAPACITY_MAX_BYTES MIB

/* Linux frees a page when all of it has been read. */
static uint64_t room_bytes(const struct pipe *pipe)
{
    const struct channel *channel = &pipe->channel;
    uint64_t used_bytes =
        channel->queued_bytes + (channel->first ? channel->first->taken_bytes % PAGE_BYTES : 0);

    return channel->capacity_bytes - MIN(used_bytes, channel->capacity_bytes);
}

static bool is_full(const struct pipe *pipe)
{
    return room_bytes(pipe) < PIPE_BUF;
}

static long open_pipe(struct task *task, struct open_file *file)
{
    struct pipe *pipe = &file->node->pipe;

    if (!file_reads(file) && !file_writes(file))
        return -EINVAL;
    if (!file_reads(file) && file->flags & O_NONBLOCK && !pipe->readers && file->node->nlink)
        return -ENXIO;
    if (!pipe->readers && !pipe->writers)
        pipe->channel.capacity_bytes = DEFAULT_BYTES;
    pipe->readers += file_reads(file);
    pipe->reader_opens += file_reads(file);
    pipe->writers += file_writes(file);
    pipe->writer_opens += file_writes(file);
    file->opens_seen = file_writes(file) ? pipe->reader_opens - !!pipe->readers
                                         : pipe->writer_opens - !!pipe->writers;
    node_wake(task->system, file->node, 0);
    return 0;
}

bool pipe_has_partner(const struct open_file *file)
{
    const struct pipe *pipe = &file->node->pipe;

    return !file->node->nlink ||
           file->opens_seen != (file_writes(file) ? pipe->reader_opens : pipe->writer_opens);
}

static void close_pipe(struct system *system, struct open_file *file)
{
    struct pipe *pipe = &file->node->pipe;

    pipe->readers -= file_reads(file);
    pipe->writers -= file_writes(file);
    if (!pipe->readers && !pipe->writers)
        channel_clear(system, &pipe->channel);
    if (!pipe->readers || !pipe->writers)
        node_wake(system, file->node, POLL_ALL);
}

/* Only the read that ends a pipe's fullness is an edge for EPOLLOUT. */
static void wake_writers(struct system *system, struct node *node, bool was_full)
{
    if (was_full && !is_full(&node->pipe))
        node_wake(system, node, POLL_WRITABLE);
}

void pipe_consume(struct system *system, struct node *node, uint64_t size_bytes)
{
    bool was_full = is_full(&node->pipe);

    channel_consume(system, &node->pipe.channel, size_bytes);
    wake_writers(system, node, was_full);
}

static long read_pipe(struct transfer *transfer)
{
    struct node *node = transfer->file->node;

    if (!transfer->left_bytes || !node->pipe.channel.first)
        return transfer->left_bytes && node->pipe.writers ? -EAGAIN : 0;

    bool was_full = is_full(&node->pipe);
    long err = channel_read(&node->pipe.channel, transfer);

    wake_writers(transfer->task->system, node, was_full);
    return err;
}

static long write_pipe(struct transfer *transfer)
{
    struct node *node = transfer->file->node;
    uint64_t free_bytes = room_bytes(&node->pipe);

    if (!transfer->left_bytes)
        return 0;
    if (!node->pipe.readers) {
        signal_raise(transfer->task, SIGPIPE);
        return -EPIPE;
    }
    if (free_bytes < MIN(transfer->left_bytes, PIPE_BUF))
        return -EAGAIN;

    long err = channel_write(&node->pipe.channel, transfer, MIN(transfer->left_bytes, free_bytes));

    node_wake(transfer->task->system, node, POLL_READABLE);
    return err || !transfer->left_bytes ? err : -EAGAIN;
}

static unsigned poll_pipe(struct task *task, const struct open_file *file)
{
    const struct pipe *pipe = &file->node->pipe;
    unsigned events = 0;

    (void)task;
    if (file_reads(file))
        events |= (pipe->channel.first ? POLL_READABLE : 0) |
                  (!pipe->writers && pipe_has_partner(file) ? POLLHUP : 0);
    if (file_writes(file))
        events |= (is_full(pipe) ? 0 : POLL_WRITABLE) | (pipe->readers ? 0 : POLLERR);
    return events;
}

const struct operations pipe_operations = {
    .name = "pipe",
    .open = open_pipe,
    .read = read_pipe,
    .write = write_pipe,
    .read_waits_for = "a pipe to be written to",
    .write_waits_for = "a full pipe to be read",
    .poll = poll_pipe,
    .close = close_pipe,
};

long pipe_resize(struct system *system, struct node *node, uint32_t size_bytes)
{
    uint32_t capacity_bytes = PAGE_BYTES;

    if (size_bytes > CAPACITY_MAX_BYTES)
        return size_bytes > BIT(31) ? -EINVAL : -EPERM;
    while (capacity_bytes < size_bytes)
        capacity_bytes *= 2;
    if (capacity_bytes < node->pipe.channel.queued_bytes)
        return -EBUSY;
    node->pipe.channel.capacity_bytes = capacity_bytes;
    node_wake(system, node, POLL_WRITABLE);
    return capacity_bytes;
}

SYSCALL(pipe2, uint64_t fds_vaddr, uint32_t flags)
{
    if (flags & ~(O_NONBLOCK | O_CLOEXEC))
        return flags & ~(O_NONBLOCK | O_CLOEXEC | O_DIRECT) ? -EINVAL : -ENOSYS;

    struct node *node = node_create(task->system, &pipe_operations, S_IFIFO | 0600);

    if (node)
        node_hold(node);

    long reader = descriptor_open_new(task, node, flags | O_RDONLY);

    return descriptor_put_pair(task, fds_vaddr, reader,
                               descriptor_open_new(task, node, flags | O_WRONLY));
}

SYSCALL(pipe, uint64_t fds_vaddr)
{
    return sys_pipe2(task, fds_vaddr, 0);
}
