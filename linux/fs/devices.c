/* /dev, and the two streams that take a program's output. */
#include "kernel/log/link.h"
#include "lib/bytes.h"
#include "linux/fs/synthetic.h"
#include "linux/fs/transfer.h"

#define RANDOM_MAX_BYTES (32 * MIB) /* the time limit cannot interrupt a call */

#define DEVICE(name, major, minor, does)                                                           \
    {                                                                                              \
        name, S_IFCHR | 0666, .device = (major) << 8 | (minor), .operations = &(does)              \
    }

static long read_nothing(struct transfer *transfer)
{
    (void)transfer;
    return 0;
}

static long read_zeros(struct transfer *transfer)
{
    transfer_put(transfer, NULL, transfer->left_bytes);
    return transfer->left_bytes ? -EFAULT : 0;
}

static long read_random(struct transfer *transfer)
{
    for (const struct iovec *iov = transfer->iov;
         transfer->left_bytes && transfer->done_bytes < RANDOM_MAX_BYTES; iov++) {
        uint64_t size_bytes = MIN(iov->iov_len, RANDOM_MAX_BYTES - transfer->done_bytes);

        if (random_fill(transfer->task, iov->iov_base, size_bytes) < 0)
            return -EFAULT;
        transfer_skip(transfer, size_bytes);
    }
    return 0;
}

static long discard(struct transfer *transfer)
{
    transfer_skip(transfer, transfer->left_bytes);
    return 0;
}

static long refuse_write(struct transfer *transfer)
{
    (void)transfer;
    return -ENOSPC;
}

static const struct operations null_operations = { "null", .read = read_nothing, .write = discard,
                                                   .seeks = true },
                               full_operations = { "full", .read = read_zeros,
                                                   .write = refuse_write, .seeks = true },
                               random_operations = { "random", .read = read_random,
                                                     .write = discard, .seeks = true };

const struct operations zero_operations = { "zero", .read = read_zeros, .write = discard,
                                            .seeks = true };

static const struct synthetic slaves[] = {
    { "", S_IFCHR | 0620, .device = 136 << 8, .next = pty_next_slave,
      .operations = &pty_slave_operations },
    { 0 },
};

const struct synthetic synthetic_dev[] = {
    SYNTHETIC_SYMLINK("fd", .text = "/proc/self/fd"),
    DEVICE("full", 1, 7, full_operations),
    DEVICE("null", 1, 3, null_operations),
    DEVICE("ptmx", 5, 2, ptmx_operations),
    SYNTHETIC_DIR("pts", slaves, ),
    DEVICE("random", 1, 8, random_operations),
    { .name = "shm", .mode = S_IFDIR | 01777 },
    SYNTHETIC_SYMLINK("stderr", .text = "/proc/self/fd/2"),
    SYNTHETIC_SYMLINK("stdin", .text = "/proc/self/fd/0"),
    SYNTHETIC_SYMLINK("stdout", .text = "/proc/self/fd/1"),
    DEVICE("tty", 5, 0, own_terminal_operations),
    DEVICE("urandom", 1, 9, random_operations),
    DEVICE("zero", 1, 5, zero_operations),
    { 0 },
};

static long write_output(struct transfer *transfer, struct output *output, enum stream stream)
{
    while (transfer->left_bytes) {
        uint64_t size_bytes = transfer->left_bytes;
        const uint8_t *from = transfer_next(transfer, &size_bytes);

        if (!from)
            return -EFAULT;

        uint8_t *to = output_extend(output, stream, &size_bytes);

        bytes_copy(to, from, size_bytes);
    }
    return 0;
}

/* Only the job's first run sends. The others do the same work, and drop what they write. */
static long send_output(struct transfer *transfer, enum stream stream)
{
    struct system *system = transfer->task->system;

    while (transfer->left_bytes) {
        uint64_t size_bytes = MIN(transfer->left_bytes, LINK_DATA_MAX_BYTES);
        const uint8_t *from = transfer_next(transfer, &size_bytes);

        if (!from)
            return -EFAULT;
        if (!(system->job->flags & JOB_OUTPUT_SENT))
            system->tree->waited_ticks +=
                link_send_output(stream == STREAM_STDERR, from, size_bytes);
    }
    return 0;
}

static long write_stream(struct transfer *transfer)
{
    struct system *system = transfer->task->system;
    enum stream stream = transfer->file->node->stream;

    return system->job->output_max_bytes ? write_output(transfer, &system->tree->output, stream)
                                         : send_output(transfer, stream);
}

static unsigned poll_stream(struct task *task, const struct open_file *file)
{
    (void)task;
    (void)file;
    return POLL_WRITABLE;
}

/* A pipe whose reader always keeps up. */
const struct operations stream_operations = { "pipe", .write = write_stream, .poll = poll_stream };

/* Ringside's own call, by which a built-in program tells the host what it found. */
SYSCALL(note, uint64_t text_vaddr, uint64_t size_bytes)
{
    const struct iovec iov = { text_vaddr, size_bytes };
    struct transfer transfer = { task, .writes = true, .iov = &iov, .left_bytes = size_bytes };

    if (!(task->system->job->flags & JOB_BUILT_IN))
        return -ENOSYS;
    return write_output(&transfer, &task->system->tree->notes, STREAM_STDOUT);
}
