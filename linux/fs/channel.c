/* A queue of messages, each as it was written. */
#include "linux/fs/descriptors.h"
#include "linux/fs/transfer.h"

void rights_drop(struct system *system, struct rights *rights)
{
    if (!rights)
        return;
    for (uint32_t i = 0; i < rights->count; i++)
        file_drop(system, rights->files[i]);
    heap_give(system->heap, rights, sizeof(*rights));
}

long channel_write(struct channel *channel, struct transfer *transfer, uint64_t size_bytes)
{
    struct heap *heap = transfer->task->system->heap;
    struct message *message = heap_take(heap, sizeof(*message) + size_bytes);
    struct transfer tried = *transfer;

    if (!message)
        return -ENOMEM;

    /* The header comes first: storing it also clears its padding, in which `bytes` may begin. */
    *message = (struct message){ .rights = transfer->rights, .size_bytes = size_bytes };
    if (transfer_get(&tried, message->bytes, size_bytes) < size_bytes) {
        heap_give(heap, message, sizeof(*message) + size_bytes);
        return -EFAULT;
    }
    *transfer = tried;
    transfer->rights = NULL;
    if (channel->first)
        channel->last->next = message;
    else
        channel->first = message;
    channel->last = message;
    channel->queued_bytes += size_bytes;
    channel->message_count++;
    return 0;
}

uint8_t *channel_peek(const struct channel *channel, uint64_t *size_bytes)
{
    struct message *message = channel->first;

    if (!message)
        return NULL;
    *size_bytes = MIN(*size_bytes, message->size_bytes - message->taken_bytes);
    return message->bytes + message->taken_bytes;
}

void channel_consume(struct system *system, struct channel *channel, uint64_t size_bytes)
{
    struct message *message = channel->first;

    channel->queued_bytes -= size_bytes;
    message->taken_bytes += size_bytes;
    if (message->taken_bytes < message->size_bytes)
        return;

    struct rights *rights = message->rights;

    channel->first = message->next;
    channel->message_count--;
    heap_give(system->heap, message, sizeof(*message) + message->size_bytes);
    rights_drop(system, rights);
}

void channel_clear(struct system *system, struct channel *channel)
{
    while (channel->first)
        channel_consume(system, channel, channel->first->size_bytes - channel->first->taken_bytes);
}

/* Returns how much of it there was room for, or -EFAULT. */
static long read_one(struct message *message, struct transfer *transfer)
{
    uint64_t size_bytes = MIN(transfer->left_bytes, message->size_bytes - message->taken_bytes);
    struct transfer tried = *transfer;

    if (transfer_put(&tried, message->bytes + message->taken_bytes, size_bytes) < size_bytes)
        return -EFAULT;
    *transfer = tried;
    if (!(transfer->flags & MSG_PEEK)) {
        transfer->rights = message->rights;
        message->rights = NULL;
    }
    return (long)size_bytes;
}

long channel_read(struct channel *channel, struct transfer *transfer)
{
    for (struct message *message = channel->first, *next;
         message && transfer->left_bytes && !transfer->rights; message = next) {
        long size_bytes = read_one(message, transfer);

        if (size_bytes < 0)
            return size_bytes;
        next = message->next;
        if (!(transfer->flags & MSG_PEEK))
            channel_consume(transfer->task->system, channel, size_bytes);
    }
    return 0;
}

long channel_read_message(struct channel *channel, struct transfer *transfer)
{
    struct message *message = channel->first;
    long size_bytes = read_one(message, transfer);

    transfer->cut_bytes = size_bytes < 0 ? 0 : message->size_bytes - size_bytes;
    if (!(transfer->flags & MSG_PEEK))
        channel_consume(transfer->task->system, channel, message->size_bytes);
    return MIN(size_bytes, 0);
}
