/*
 * Regular files. Their own bytes lie in chunks that double in size up to a limit and never move,
 * so a file grows in linear time, may have holes, and can be mapped.
 */
#include "lib/bytes.h"
#include "linux/fs/descriptors.h"
#include "linux/fs/input.h"
#include "linux/fs/perf_map.h"
#include "linux/fs/transfer.h"

#define CHUNK_MAX_BYTES MIB
#define DOUBLINGS       8 /* from a page to that */

#define FALLOC_FL_KEEP_SIZE  0x1
#define FALLOC_FL_PUNCH_HOLE 0x2

struct chunk {
    uint32_t index;
    uint64_t start, size_bytes;
};

static struct chunk chunk_at(uint64_t offset)
{
    if (offset < PAGE_BYTES)
        return (struct chunk){ 0, 0, PAGE_BYTES };
    if (offset >= CHUNK_MAX_BYTES)
        return (struct chunk){ DOUBLINGS + offset / CHUNK_MAX_BYTES,
                               align_down(offset, CHUNK_MAX_BYTES), CHUNK_MAX_BYTES };

    unsigned index = 64 - __builtin_clzll(offset / PAGE_BYTES);

    return (struct chunk){ index, PAGE_BYTES << (index - 1), PAGE_BYTES << (index - 1) };
}

void contents_give(const struct system *system, struct node *node, struct plan_span data)
{
    node->contents.given = system->plan->bytes + data.first;
    node->contents.given_bytes = node->size_bytes = data.count;
}

const uint8_t *node_bytes(const struct node *node, uint64_t offset, uint64_t *size_bytes)
{
    const struct contents *contents = &node->contents;

    if (contents->chunk_count && offset < FILE_MAX_BYTES) {
        struct chunk chunk = chunk_at(offset);

        *size_bytes = MIN(*size_bytes, chunk.start + chunk.size_bytes - offset);
        if (chunk.index < contents->chunk_count && contents->chunks[chunk.index])
            return contents->chunks[chunk.index] + (offset - chunk.start);
    }
    if (offset >= contents->given_bytes)
        return NULL;
    *size_bytes = MIN(*size_bytes, contents->given_bytes - offset);
    return contents->given + offset;
}

void contents_copy_out(const struct node *node, uint8_t *to, uint64_t offset, uint64_t size_bytes)
{
    for (uint64_t done = 0, piece_bytes; done < size_bytes; done += piece_bytes) {
        piece_bytes = size_bytes - done;

        const uint8_t *piece = node_bytes(node, offset + done, &piece_bytes);

        if (piece)
            bytes_copy(to + done, piece, piece_bytes);
        else
            bytes_clear(to + done, piece_bytes);
    }
}

static bool grow_chunk_list(struct heap *heap, struct contents *contents, uint32_t index)
{
    if (index < contents->chunk_count)
        return true;

    uint32_t count = 2 * (index + 1);
    uint8_t **chunks = heap_take_zeroed(heap, count * sizeof(*chunks));

    if (!chunks)
        return false;
    bytes_copy(chunks, contents->chunks, contents->chunk_count * sizeof(*chunks));
    heap_give(heap, contents->chunks, contents->chunk_count * sizeof(*chunks));
    contents->chunks = chunks;
    contents->chunk_count = count;
    return true;
}

/* As node_bytes(), but they can be written. NULL when out of memory. */
static uint8_t *own_bytes(struct system *system, struct node *node, uint64_t offset,
                          uint64_t *size_bytes)
{
    struct contents *contents = &node->contents;
    struct chunk chunk = chunk_at(offset);

    if (!grow_chunk_list(system->heap, contents, chunk.index))
        return NULL;
    if (!contents->chunks[chunk.index]) {
        uint8_t *bytes = heap_take(system->heap, chunk.size_bytes);

        if (!bytes)
            return NULL;
        contents_copy_out(node, bytes, chunk.start, chunk.size_bytes);
        contents->chunks[chunk.index] = bytes;
    }
    *size_bytes = MIN(*size_bytes, chunk.start + chunk.size_bytes - offset);
    return contents->chunks[chunk.index] + (offset - chunk.start);
}

static void forget_whole(struct system *system, struct node *node)
{
    if (node->contents.whole)
        heap_give(system->heap, node->contents.whole, node->size_bytes + 1);
    node->contents.whole = NULL;
}

static void begin_change(struct system *system, struct node *node)
{
    forget_whole(system, node);
    node_touch(system, node);
    node->contents.is_written = system->tree->has_written = true;
}

static void end_change(struct node *node, uint64_t offset, uint64_t end)
{
    if (node->contents.mappings.first && offset < end)
        node->contents.mappings.refresh(node, offset, end);
}

struct node_mappings *node_mappings(struct node *node)
{
    return &node->contents.mappings;
}

const uint8_t *node_whole(struct system *system, struct node *node)
{
    struct contents *contents = &node->contents;

    if (contents->given && !contents->is_written)
        return contents->given;
    forget_whole(system, node); /* a mapping may have changed the file since */
    contents->whole = heap_take(system->heap, node->size_bytes + 1);
    if (contents->whole)
        contents_copy_out(node, contents->whole, 0, node->size_bytes);
    return contents->whole;
}

const uint8_t *node_constant_pages(const struct node *node)
{
    const struct contents *contents = &node->contents;

    if (contents->is_written || contents->given_bytes < PAGE_BYTES ||
        (uintptr_t)contents->given % PAGE_BYTES)
        return NULL;
    return contents->given;
}

uint8_t *node_shared_bytes(struct system *system, struct node *node, uint64_t offset,
                           uint64_t *size_bytes, bool may_write)
{
    if (offset >= FILE_MAX_BYTES)
        return NULL;
    if (may_write)
        begin_change(system, node);
    node->contents.is_shared = true;
    return own_bytes(system, node, offset, size_bytes);
}

const struct plan_file *node_origin(const struct node *node)
{
    return node->contents.is_written ? NULL : node->origin;
}

struct node *node_create_anonymous(struct system *system, uint64_t size_bytes)
{
    struct node *node = node_create(system, &file_operations, S_IFREG | 0777);

    if (node)
        node->size_bytes = size_bytes;
    return node;
}

/* Zeroes what the chunks hold of a range, and frees those that it covers unless they are mapped. */
static void clear_chunks(struct heap *heap, struct contents *contents, uint64_t offset,
                         uint64_t end)
{
    for (struct chunk chunk; offset < end; offset = chunk.start + chunk.size_bytes) {
        chunk = chunk_at(offset);
        if (chunk.index >= contents->chunk_count)
            break;

        uint8_t **bytes = &contents->chunks[chunk.index];
        uint64_t size_bytes = MIN(end, chunk.start + chunk.size_bytes) - offset;

        if (*bytes && size_bytes == chunk.size_bytes && !contents->is_shared &&
            offset >= contents->given_bytes) {
            heap_give(heap, *bytes, chunk.size_bytes);
            *bytes = NULL;
        } else if (*bytes) {
            bytes_clear(*bytes + (offset - chunk.start), size_bytes);
        }
    }
}

static void destroy(struct system *system, struct node *node)
{
    struct contents *contents = &node->contents;

    forget_whole(system, node);
    contents->is_shared = false;
    contents->given_bytes = 0;
    clear_chunks(system->heap, contents, 0, FILE_MAX_BYTES);
    heap_give(system->heap, contents->chunks, contents->chunk_count * sizeof(*contents->chunks));
}

static uint64_t size_limit_bytes(const struct task *task)
{
    return MIN(task->process->limits[RLIMIT_FSIZE].soft, FILE_MAX_BYTES);
}

static long refuse_size(struct task *task, uint64_t size_bytes)
{
    if (size_bytes > task->process->limits[RLIMIT_FSIZE].soft)
        signal_raise(task, SIGXFSZ);
    else
        system_notice(task->system, NOTICE_file_too_large);
    return -EFBIG;
}

long contents_resize(struct task *task, struct node *node, uint64_t size_bytes)
{
    struct contents *contents = &node->contents;
    uint64_t old_bytes = node->size_bytes;
    bool grows = size_bytes > old_bytes;

    if (grows && size_bytes > size_limit_bytes(task))
        return refuse_size(task, size_bytes);
    if (size_bytes != node->size_bytes && contents->seals & (grows ? F_SEAL_GROW : F_SEAL_SHRINK))
        return -EPERM;
    begin_change(task->system, node);
    contents->given_bytes = MIN(contents->given_bytes, size_bytes);
    if (size_bytes < node->size_bytes)
        clear_chunks(task->system->heap, contents, size_bytes, FILE_MAX_BYTES);
    node->size_bytes = size_bytes;
    end_change(node, size_bytes, old_bytes);
    return 0;
}

static long read_file(struct transfer *transfer)
{
    const struct node *node = transfer->file->node;

    input_note_read(transfer->task->system, node);
    while (transfer->left_bytes && *transfer->offset < node->size_bytes) {
        uint64_t size_bytes = MIN(transfer->left_bytes, node->size_bytes - *transfer->offset);
        const uint8_t *bytes = node_bytes(node, *transfer->offset, &size_bytes);
        uint64_t moved_bytes = transfer_put(transfer, bytes, size_bytes);

        *transfer->offset += moved_bytes;
        if (moved_bytes < size_bytes)
            return -EFAULT;
    }
    return 0;
}

static long write_file(struct transfer *transfer)
{
    struct task *task = transfer->task;
    struct node *node = transfer->file->node;
    uint64_t *offset = transfer->offset, limit_bytes = size_limit_bytes(task);

    if (!transfer->left_bytes)
        return 0;
    if (transfer->file->flags & O_APPEND || transfer->appends)
        *offset = node->size_bytes;
    if (*offset >= limit_bytes)
        return refuse_size(task, *offset + 1);
    if (node->contents.seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE) ||
        (node->contents.seals & F_SEAL_GROW && *offset + transfer->left_bytes > node->size_bytes))
        return -EPERM;
    begin_change(task->system, node);
    while (transfer->left_bytes && *offset < limit_bytes) {
        uint64_t size_bytes = MIN(transfer->left_bytes, limit_bytes - *offset);
        uint8_t *bytes = own_bytes(task->system, node, *offset, &size_bytes);

        if (!bytes)
            return -ENOSPC;

        uint64_t moved_bytes = transfer_get(transfer, bytes, size_bytes);

        *offset += moved_bytes;
        if (moved_bytes)
            node->size_bytes = MAX(node->size_bytes, *offset);
        end_change(node, *offset - moved_bytes, *offset);
        perf_map_note_write(task, node, *offset - moved_bytes, *offset);
        if (moved_bytes < size_bytes)
            return -EFAULT;
    }
    return 0;
}

const struct operations file_operations = {
    .name = "file",
    .read = read_file,
    .write = write_file,
    .destroy = destroy,
    .seeks = true,
};

SYSCALL(ftruncate, uint32_t fd, int64_t length)
{
    struct open_file *file = descriptor_file(task, fd);

    if (length < 0)
        return -EINVAL;
    if (!file)
        return -EBADF;
    if (!file_writes(file) || !node_has_contents(file->node))
        return -EINVAL;
    return contents_resize(task, file->node, length);
}

static long punch_hole(struct system *system, struct node *node, uint64_t offset, uint64_t end)
{
    if (node->contents.seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE))
        return -EPERM;
    begin_change(system, node);
    for (uint64_t at = offset, size_bytes; at < MIN(end, node->contents.given_bytes);
         at += size_bytes) {
        size_bytes = end - at;
        if (!own_bytes(system, node, at, &size_bytes))
            return -ENOSPC;
    }
    clear_chunks(system->heap, &node->contents, offset, MIN(end, FILE_MAX_BYTES));
    end_change(node, offset, MIN(end, node->size_bytes));
    return 0;
}

SYSCALL(fallocate, uint32_t fd, uint32_t mode, int64_t offset, int64_t length)
{
    struct open_file *file = descriptor_file(task, fd);
    uint64_t end = (uint64_t)offset + length;

    if (!file)
        return -EBADF;
    if (offset < 0 || length <= 0)
        return -EINVAL;
    if (mode & ~FALLOC_FL_KEEP_SIZE && mode != (FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE))
        return mode == FALLOC_FL_PUNCH_HOLE ? -EOPNOTSUPP : -ENOSYS;
    if (!file_writes(file))
        return -EBADF;
    if (!node_has_contents(file->node))
        return node_is(file->node, S_IFIFO) ? -ESPIPE : -ENODEV;
    if (mode & FALLOC_FL_PUNCH_HOLE)
        return punch_hole(task->system, file->node, offset, end);
    return !mode && end > file->node->size_bytes ? contents_resize(task, file->node, end) : 0;
}

#define MFD_CLOEXEC        0x1
#define MFD_ALLOW_SEALING  0x2
#define MFD_HUGETLB        0x4
#define MFD_PREFIX         "/memfd:"
#define MFD_NAME_MAX_BYTES 249

SYSCALL(memfd_create, uint64_t name_vaddr, uint32_t flags)
{
    char label[sizeof(MFD_PREFIX) + MFD_NAME_MAX_BYTES] = MFD_PREFIX;
    long length =
        get_user_string(task, label + sizeof(MFD_PREFIX) - 1, name_vaddr, MFD_NAME_MAX_BYTES + 1);

    if (flags & ~(MFD_CLOEXEC | MFD_ALLOW_SEALING))
        return flags & MFD_HUGETLB ? -ENOSYS : -EINVAL;
    if (length < 0)
        return length == -EFAULT ? -EFAULT : -EINVAL;

    struct node *node = node_create_anonymous(task->system, 0);

    if (node) {
        node->label = heap_take(task->system->heap, sizeof(MFD_PREFIX) + length);
        if (node->label)
            bytes_copy(node->label, label, sizeof(MFD_PREFIX) + length);
        node->contents.may_seal = true;
        node->contents.seals = flags & MFD_ALLOW_SEALING ? 0 : F_SEAL_SEAL;
    }
    return descriptor_open_new(task, node,
                               O_RDWR | O_LARGEFILE | (flags & MFD_CLOEXEC ? O_CLOEXEC : 0));
}
