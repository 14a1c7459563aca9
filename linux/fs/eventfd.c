/* eventfd(2): a count that writes add to and reads take from. */
#include "linux/fs/descriptors.h"
#include "linux/fs/transfer.h"

#define EFD_SEMAPHORE 0x1
#define COUNT_MAX     (UINT64_MAX - 1)

struct eventfd {
    uint64_t count;
    bool is_semaphore;
};

static long read_eventfd(struct transfer *transfer)
{
    struct eventfd *eventfd = transfer->file->node->state;
    uint64_t count = eventfd->is_semaphore ? 1 : eventfd->count;

    if (transfer->left_bytes < sizeof(count))
        return -EINVAL;
    if (!eventfd->count)
        return -EAGAIN;
    eventfd->count -= count;
    node_wake(transfer->task->system, transfer->file->node, POLL_WRITABLE);
    return transfer_put(transfer, &count, sizeof(count)) < sizeof(count) ? -EFAULT : 0;
}

static long write_eventfd(struct transfer *transfer)
{
    struct eventfd *eventfd = transfer->file->node->state;
    struct transfer tried = *transfer;
    uint64_t count;

    if (transfer->left_bytes < sizeof(count))
        return -EINVAL;
    if (transfer_get(&tried, &count, sizeof(count)) < sizeof(count))
        return -EFAULT;
    if (count > COUNT_MAX - eventfd->count)
        return count > COUNT_MAX ? -EINVAL : -EAGAIN;
    *transfer = tried;
    eventfd->count += count;
    node_wake(transfer->task->system, transfer->file->node, POLL_READABLE);
    return 0;
}

static unsigned poll_eventfd(struct task *task, const struct open_file *file)
{
    const struct eventfd *eventfd = file->node->state;

    (void)task;
    return (eventfd->count ? POLLIN : 0) | (eventfd->count < COUNT_MAX ? POLLOUT : 0);
}

static const struct operations eventfd_operations = {
    .name = "eventfd",
    .read = read_eventfd,
    .write = write_eventfd,
    .read_waits_for = "an eventfd to be written to",
    .write_waits_for = "a full eventfd to be read",
    .poll = poll_eventfd,
};

SYSCALL(eventfd2, uint32_t count, uint32_t flags)
{
    if (flags & ~(O_NONBLOCK | O_CLOEXEC | EFD_SEMAPHORE))
        return -EINVAL;

    struct node *node =
        node_create_with(task->system, &eventfd_operations, 0600, sizeof(struct eventfd));

    if (node)
        *(struct eventfd *)node->state = (struct eventfd){ count, flags & EFD_SEMAPHORE };
    return descriptor_open_new(task, node, O_RDWR | (flags & (O_NONBLOCK | O_CLOEXEC)));
}

SYSCALL(eventfd, uint32_t count)
{
    return sys_eventfd2(task, count, 0);
}
