/*
 * The host gives a stream a piece at a time, when the program first reads that far. The pieces stay
 * in the plan, so every later run gets the same bytes from the same reads.
 */
#include "linux/fs/input.h"

#include "linux/fs/transfer.h"

struct position {
    const struct plan_input_piece *piece;
    uint32_t taken_bytes;
};

/* Moves to a piece that has bytes left. Returns false at the end of the stream. */
static bool find_bytes(struct system *system, struct position *position)
{
    while (position->taken_bytes == position->piece->data.count) {
        if (position->piece->is_last)
            return false;
        if (!position->piece->next_offset)
            node_ask_host(system, PLAN_ASK_INPUT, 0);

        const struct plan_input_piece *next =
            plan_input_piece(system->plan, position->piece->next_offset);

        /* A chain that leads back is damaged, and would never end. */
        if (!next || next <= position->piece)
            return false;
        *position = (struct position){ next, 0 };
    }
    return true;
}

static long read_stream(struct transfer *transfer)
{
    struct system *system = transfer->task->system;
    struct position *position = transfer->file->node->state;

    if (!transfer->left_bytes || !find_bytes(system, position))
        return 0;

    struct plan_span data = position->piece->data;
    uint64_t size_bytes = MIN(transfer->left_bytes, data.count - position->taken_bytes);
    uint64_t moved_bytes = transfer_put(
        transfer, system->plan->bytes + data.first + position->taken_bytes, size_bytes);

    position->taken_bytes += moved_bytes;
    system->tree->input_read_bytes += moved_bytes;
    return moved_bytes < size_bytes ? -EFAULT : 0;
}

/* Whether bytes have arrived yet depends on the writer's pace, which a count must not. */
static unsigned poll_stream(struct task *task, const struct open_file *file)
{
    (void)task;
    (void)file;
    return POLL_READABLE;
}

static const struct operations input_operations = { "pipe", .read = read_stream,
                                                    .poll = poll_stream };

struct node *input_create(struct system *system)
{
    const struct plan_job *job = system->job;
    struct node *node;

    if (job->flags & JOB_INPUT_STREAM) {
        node = node_create_with(system, &input_operations, S_IFIFO | 0600, sizeof(struct position));
        if (node)
            ((struct position *)node->state)->piece =
                plan_input_piece(system->plan, job->input_data.first);
    } else {
        node = node_create(system, &file_operations, S_IFREG | 0444);
        if (node)
            contents_give(system, node, job->input_data);
    }
    return node;
}

void input_note_read(struct system *system, const struct node *node)
{
    if (node != system->tree->input)
        return;
    system->tree->input_read_bytes = node->size_bytes;
    if (!system->job->input_data.first)
        system_notice(system, NOTICE_stdin_empty);
}
