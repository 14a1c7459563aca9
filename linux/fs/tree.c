/* The tree of a run, and each task's hold on it: its descriptors, working directory and umask. */
#include "lib/bytes.h"
#include "linux/fs/descriptors.h"
#include "linux/fs/input.h"
#include "linux/fs/lookup.h"

#define NOTES_BYTES   (4 * MIB)
#define DEFAULT_UMASK 022

static bool open_output(struct output *output, struct heap *heap, uint64_t allowed_bytes)
{
    /* The extra is for the headers of pieces, when the streams alternate. */
    output->capacity_bytes = allowed_bytes + allowed_bytes / 4 + PAGE_BYTES;
    output->allowed_bytes = allowed_bytes;
    output->bytes = heap_take(heap, output->capacity_bytes);
    return output->bytes;
}

static bool open_streams(struct task *task)
{
    struct system *system = task->system;
    struct node *input = input_create(system);

    if (!input)
        return false;
    system->tree->input = input;
    node_hold(input);
    if (descriptor_open_new(task, input, O_RDONLY | O_LARGEFILE) < 0)
        return false;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct node *node = node_create(system, &stream_operations, S_IFIFO | 0600);

        if (node)
            node->stream = stream;
        if (descriptor_open_new(task, node, O_WRONLY) < 0)
            return false;
    }
    return true;
}

static struct fs_struct *create_fs_struct(struct heap *heap, struct node *cwd, unsigned umask)
{
    struct fs_struct *fs = heap_take(heap, sizeof(*fs));

    if (fs) {
        *fs = (struct fs_struct){ 1, umask, cwd };
        node_hold(cwd);
    }
    return fs;
}

static long enter(struct task *task, struct node *dir)
{
    if (!node_is(dir, S_IFDIR))
        return -ENOTDIR;
    if (!node_permits(dir, MAY_EXEC))
        return -EACCES;
    node_hold(dir);
    node_drop(task->system, task->fs->cwd);
    task->fs->cwd = dir;
    return 0;
}

static void find_above_home(struct task *first)
{
    struct system *system = first->system;
    const char *path = system->plan->strings + system->job->above_string;
    struct lookup found;

    if (*path && !lookup_path(first, &found, AT_FDCWD, path, lookup_flags(0) | LOOKUP_QUIETLY))
        system->tree->above_home = found.node;
}

bool fs_start(struct task *first)
{
    struct system *system = first->system;
    struct heap *heap = system->heap;
    struct tree *tree = system->tree = heap_take(heap, sizeof(*tree));
    struct lookup found;

    if (!tree)
        return false;
    bytes_clear(tree, offsetof(struct tree, misses));
    if (!open_output(&tree->output, heap, system->job->output_max_bytes) ||
        !open_output(&tree->notes, heap, system->job->flags & JOB_BUILT_IN ? NOTES_BYTES : 0) ||
        !dir_start(system))
        return false;
    first->descriptors = descriptors_copy(system, NULL);
    first->fs = create_fs_struct(heap, tree->root, DEFAULT_UMASK);
    if (!first->descriptors || !first->fs ||
        lookup_path(first, &found, AT_FDCWD, PLAN_WORKING_DIRECTORY, lookup_flags(0)) ||
        enter(first, found.node))
        return false;
    tree->home = found.node;
    find_above_home(first);
    return open_streams(first);
}

void fs_finish(struct system *system)
{
    if (!system->job->output_max_bytes)
        ((struct plan_job *)system->job)->flags |= JOB_OUTPUT_SENT;
}

bool fs_clone(struct task *child, struct task *parent, bool share_descriptors, bool share_fs)
{
    struct system *system = parent->system;
    struct fs_struct *fs = parent->fs;

    parent->descriptors->references += share_descriptors;
    fs->references += share_fs;
    child->descriptors =
        share_descriptors ? parent->descriptors : descriptors_copy(system, parent->descriptors);
    child->fs = share_fs ? fs : create_fs_struct(system->heap, fs->cwd, fs->umask);
    child->system = system;
    if (child->descriptors && child->fs)
        return true;
    fs_exit(child);
    return false;
}

void fs_exit(struct task *task)
{
    struct system *system = task->system;
    struct open_file *unfinished = open_take_unfinished(task);

    if (unfinished)
        file_drop(system, unfinished);
    fs_release_files(task);
    if (task->descriptors)
        descriptors_drop(system, task->descriptors);
    if (task->fs && !--task->fs->references) {
        node_drop(system, task->fs->cwd);
        heap_give(system->heap, task->fs, sizeof(*task->fs));
    }
    task->descriptors = NULL;
    task->fs = NULL;
}

uint64_t fs_waited_ticks(const struct system *system)
{
    return system->tree->waited_ticks;
}

SYSCALL(chdir, uint64_t path_vaddr)
{
    struct lookup found;
    long err = lookup_user(task, &found, AT_FDCWD, path_vaddr, lookup_flags(0));

    return err ? err : enter(task, found.node);
}

SYSCALL(fchdir, uint32_t fd)
{
    const struct open_file *file = descriptor_any_file(task, fd);

    return file ? enter(task, file->node) : -EBADF;
}

SYSCALL(getcwd, uint64_t buffer_vaddr, uint64_t room_bytes)
{
    char bytes[PATH_MAX + 1];
    struct text path = TEXT_IN(bytes);

    if (!task->fs->cwd->nlink)
        return -ENOENT;
    node_describe(task->fs->cwd, &path);
    if (path.length == PATH_MAX || path.length >= room_bytes)
        return path.length == PATH_MAX ? -ENAMETOOLONG : -ERANGE;
    return put_user(task, buffer_vaddr, bytes, path.length + 1) ? -EFAULT : (long)path.length + 1;
}

SYSCALL(umask, uint32_t mask)
{
    unsigned old = task->fs->umask;

    task->fs->umask = mask & 0777;
    return old;
}
