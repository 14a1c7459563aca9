/* Open files and tables of descriptors, with the calls that copy and close them. */
#include "linux/fs/descriptors.h"

#include "lib/bytes.h"

#define FIRST_CAPACITY 16
#define O_KEPT                                                                                     \
    (O_ACCMODE | O_APPEND | O_NONBLOCK | O_DSYNC | O_DIRECT | O_LARGEFILE | O_DIRECTORY |          \
     O_NOFOLLOW | O_NOATIME | O_SYNC | O_PATH | O_TMPFILE)

#define CLOSE_RANGE_UNSHARE 0x2
#define CLOSE_RANGE_CLOEXEC 0x4

long file_open(struct task *task, struct node *node, unsigned flags, struct open_file **opened)
{
    struct open_file *file = heap_take(task->system->heap, sizeof(*file));

    if (!file)
        return -ENOMEM;
    *file = (struct open_file){ .node = node, .flags = flags, .references = 1 };
    node_hold(node);

    long err = node->operations->open && !(flags & O_PATH) ? node->operations->open(task, file) : 0;

    if (err) {
        node_drop(task->system, file->node);
        heap_give(task->system->heap, file, sizeof(*file));
        return err;
    }
    file->flags &= O_KEPT;
    *opened = file;
    return 0;
}

void file_replace_node(struct system *system, struct open_file *file, struct node *node)
{
    node_drop(system, file->node);
    file->node = node;
}

static void close_file(struct system *system, struct open_file *file)
{
    struct node *node = file->node;

    if (node->watches)
        epoll_forget(system, file);
    if (node->locks)
        lock_release(system, node, file);
    if (node->operations->close && !(file->flags & O_PATH))
        node->operations->close(system, file);
    node_drop(system, node);
    heap_give(system->heap, file, sizeof(*file));
}

/* A socket can hold a socket that holds a socket, without end, so this does not recurse. */
void file_drop(struct system *system, struct open_file *file)
{
    struct tree *tree = system->tree;

    file->references--;
    if (file->references)
        return;
    file->next = tree->closing;
    tree->closing = file;
    if (tree->is_closing)
        return;
    tree->is_closing = true;
    while (tree->closing) {
        file = tree->closing;
        tree->closing = file->next;
        close_file(system, file);
    }
    tree->is_closing = false;
}

void fs_hold_files(struct task *task, const uint64_t *args)
{
    for (unsigned n = 0; HOLDS(n) <= task->call->flags; n++) {
        if (!(task->call->flags & HOLDS(n)))
            continue;

        struct open_file *file = descriptor_any_file(task, args[n]);

        file->references++;
        task->held[task->held_count++] = (struct held_file){ args[n], file };
    }
}

void fs_release_files(struct task *task)
{
    while (task->held_count)
        file_drop(task->system, task->held[--task->held_count].file);
}

unsigned file_poll(struct task *task, const struct open_file *file)
{
    file->node->is_polled = true;
    return file->node->operations->poll ? file->node->operations->poll(task, file)
                                        : POLL_READABLE | POLL_WRITABLE;
}

static bool grow_table(struct heap *heap, struct descriptors *table, uint32_t descriptor)
{
    uint64_t capacity = MAX(table->capacity, FIRST_CAPACITY);

    if (descriptor < table->capacity)
        return true;
    while (capacity <= descriptor)
        capacity *= 2;

    struct descriptor *items = heap_take_zeroed(heap, capacity * sizeof(*items));

    if (!items)
        return false;
    bytes_copy(items, table->items, table->capacity * sizeof(*items));
    heap_give(heap, table->items, table->capacity * sizeof(*items));
    table->items = items;
    table->capacity = capacity;
    return true;
}

struct descriptors *descriptors_copy(struct system *system, const struct descriptors *table)
{
    struct descriptors *copy = heap_take_zeroed(system->heap, sizeof(*copy));

    if (!copy || !grow_table(system->heap, copy, table ? table->capacity - 1 : 0)) {
        heap_give(system->heap, copy, sizeof(*copy));
        return NULL;
    }
    copy->references = 1;
    for (uint32_t i = 0; table && i < table->capacity; i++)
        if (table->items[i].file) {
            copy->items[i] = table->items[i];
            copy->items[i].file->references++;
        }
    return copy;
}

static void close_in(struct system *system, struct descriptors *table, uint32_t descriptor)
{
    struct open_file *file = table->items[descriptor].file;

    table->items[descriptor].file = NULL;
    table->lowest_free = MIN(table->lowest_free, descriptor);
    if (file->node->locks && !(file->flags & O_PATH))
        lock_release(system, file->node, table);
    file_drop(system, file);
}

void descriptors_drop(struct system *system, struct descriptors *table)
{
    if (--table->references)
        return;
    for (uint32_t i = 0; i < table->capacity; i++)
        if (table->items[i].file)
            close_in(system, table, i);
    heap_give(system->heap, table->items, table->capacity * sizeof(*table->items));
    heap_give(system->heap, table, sizeof(*table));
}

long descriptor_close(struct task *task, uint32_t descriptor)
{
    if (!descriptor_any_file(task, descriptor))
        return -EBADF;
    close_in(task->system, task->descriptors, descriptor);
    return 0;
}

long descriptor_find_free(struct task *task, uint32_t from)
{
    struct descriptors *table = task->descriptors;
    uint32_t descriptor = MAX(from, table->lowest_free);

    while (descriptor_any_file(task, descriptor))
        descriptor++;
    if (from <= table->lowest_free)
        table->lowest_free = descriptor;
    if (descriptor >= task->process->limits[RLIMIT_NOFILE].soft)
        return -EMFILE;
    return grow_table(task->system->heap, table, descriptor) ? (long)descriptor : -ENOMEM;
}

long descriptor_add(struct task *task, struct open_file *file, bool closes_on_exec)
{
    long descriptor = descriptor_find_free(task, 0);

    if (descriptor < 0)
        file_drop(task->system, file);
    else
        task->descriptors->items[descriptor] = (struct descriptor){ file, closes_on_exec };
    return descriptor;
}

long descriptor_open_new(struct task *task, struct node *node, unsigned flags)
{
    struct open_file *file = NULL;
    long err = node ? file_open(task, node, flags, &file) : -ENOMEM;

    if (node)
        node_drop(task->system, node);
    return file ? descriptor_add(task, file, flags & O_CLOEXEC) : err;
}

long descriptor_put_pair(struct task *task, uint64_t vaddr, long first, long second)
{
    const int32_t pair[] = { (int32_t)first, (int32_t)second };
    long err =
        first < 0 || second < 0 ? MIN(first, second) : put_user(task, vaddr, pair, sizeof(pair));

    for (size_t i = 0; err && i < ARRAY_LEN(pair); i++)
        descriptor_close(task, pair[i]);
    return err;
}

static bool unshare(struct task *task)
{
    struct descriptors *shared = task->descriptors;
    struct descriptors *own =
        shared->references > 1 ? descriptors_copy(task->system, shared) : shared;

    if (own && own != shared) {
        shared->references--;
        task->descriptors = own;
    }
    return own;
}

bool fs_exec(struct task *task)
{
    if (!unshare(task))
        return false;
    for (uint32_t i = 0; i < task->descriptors->capacity; i++)
        if (task->descriptors->items[i].closes_on_exec)
            descriptor_close(task, i);
    return true;
}

SYSCALL(close, uint32_t fd)
{
    return descriptor_close(task, fd);
}

SYSCALL(close_range, uint32_t first, uint32_t last, uint32_t flags)
{
    if (first > last || flags & ~(CLOSE_RANGE_UNSHARE | CLOSE_RANGE_CLOEXEC))
        return -EINVAL;
    if (flags & CLOSE_RANGE_UNSHARE && !unshare(task))
        return -ENOMEM;
    for (uint32_t i = first; i <= last && i < task->descriptors->capacity; i++)
        if (flags & CLOSE_RANGE_CLOEXEC)
            task->descriptors->items[i].closes_on_exec = true;
        else
            descriptor_close(task, i);
    return 0;
}

SYSCALL(dup, uint32_t fd)
{
    struct open_file *file = descriptor_any_file(task, fd);

    if (!file)
        return -EBADF;
    file->references++;
    return descriptor_add(task, file, false);
}

SYSCALL(dup3, uint32_t old_fd, uint32_t new_fd, uint32_t flags)
{
    struct open_file *file = descriptor_any_file(task, old_fd);

    if (flags & ~O_CLOEXEC || new_fd == old_fd)
        return -EINVAL;
    if (!file || new_fd >= task->process->limits[RLIMIT_NOFILE].soft)
        return -EBADF;
    if (!grow_table(task->system->heap, task->descriptors, new_fd))
        return -ENOMEM;
    file->references++;
    descriptor_close(task, new_fd);
    task->descriptors->items[new_fd] = (struct descriptor){ file, flags };
    return new_fd;
}

SYSCALL(dup2, uint32_t old_fd, uint32_t new_fd)
{
    if (old_fd == new_fd)
        return descriptor_any_file(task, old_fd) ? (int32_t)old_fd : -EBADF;
    return sys_dup3(task, old_fd, new_fd, 0);
}
