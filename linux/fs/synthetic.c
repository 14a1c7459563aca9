/* Finds, lists and reads the rows of the tables. */
#include "linux/fs/synthetic.h"

#include "lib/bytes.h"
#include "linux/fs/transfer.h"

#define DIGITS_MAX     9
#define TEXT_MAX_BYTES (64 * MIB)

static const struct synthetic top[] = {
    SYNTHETIC_DIR("dev", synthetic_dev, .is_partial = true),
    SYNTHETIC_DIR("proc", synthetic_proc, .is_partial = true),
    SYNTHETIC_DIR("sys", synthetic_sys, .is_partial = true),
    { 0 },
};

const struct synthetic synthetic_root = SYNTHETIC_DIR("", top, );

static struct subject subject_of(struct task *asker, const struct node *node)
{
    struct subject subject = { asker, .number = node->number };

    for (struct process *process = asker->system->processes; node->subject && process;
         process = process->next) {
        for (struct task *task = process->tasks; task; task = task->next)
            if (task->tid == node->subject)
                return (struct subject){ asker, process, task, .number = node->number };
        if (process->pid == node->subject)
            subject = (struct subject){ asker, process, process->tasks, .number = node->number };
    }
    return subject;
}

/* What follows the row's name, as a number with no leading 0; or -1. */
static int number_in(struct name name, size_t start)
{
    int number = 0;

    if (start == name.length || name.length - start > DIGITS_MAX ||
        (name.bytes[start] == '0' && start + 1 < name.length))
        return -1;
    for (; start < name.length; start++) {
        if (name.bytes[start] < '0' || name.bytes[start] > '9')
            return -1;
        number = 10 * number + name.bytes[start] - '0';
    }
    return number;
}

const struct synthetic *synthetic_find(struct task *task, const struct node *dir, struct name name,
                                       int *number)
{
    for (const struct synthetic *row = dir->synthetic->children; row && row->name; row++) {
        size_t same = 0;

        while (same < name.length && row->name[same] && row->name[same] == name.bytes[same])
            same++;
        if (row->name[same])
            continue;
        *number = row->next ? number_in(name, same) : dir->number;
        if (!row->next && same == name.length)
            return row;
        if (row->next && *number >= 0) {
            const struct subject subject = subject_of(task, dir);

            return row->next(&subject, *number) == *number ? row : NULL;
        }
    }
    return NULL;
}

static void close_text(struct system *system, struct open_file *file)
{
    heap_give(system->heap, file->text.bytes, file->text.capacity_bytes);
    file->text = (struct text){ 0 };
}

static long write_text(struct task *task, struct open_file *file)
{
    const struct synthetic *row = file->node->synthetic;
    const struct subject subject = subject_of(task, file->node);
    uint64_t capacity_bytes = PAGE_BYTES;

    if (file->node->subject && !subject.process)
        return -ESRCH;
    do {
        close_text(task->system, file);
        if (capacity_bytes > TEXT_MAX_BYTES)
            return -ENOMEM;
        file->text.bytes = heap_take(task->system->heap, capacity_bytes);
        if (!file->text.bytes)
            return -ENOMEM;
        file->text.capacity_bytes = capacity_bytes;
        if (row->write)
            row->write(&subject, &file->text);
        else
            format_append(&file->text, "%s", row->text);
        capacity_bytes *= 8;
    } while (file->text.length + 1 == file->text.capacity_bytes);
    return 0;
}

static long read_text(struct transfer *transfer)
{
    struct open_file *file = transfer->file;
    uint64_t offset = *transfer->offset;
    long err = !offset || !file->text.bytes ? write_text(transfer->task, file) : 0;

    if (err || offset >= file->text.length || !transfer->left_bytes)
        return err;
    *transfer->offset += transfer_put(transfer, file->text.bytes + offset,
                                      MIN(transfer->left_bytes, file->text.length - offset));
    return transfer->done_bytes ? 0 : -EFAULT;
}

static const struct operations text_operations = {
    .name = "file",
    .read = read_text,
    .close = close_text,
    .seeks = true,
};

static const struct operations *operations_of(const struct synthetic *row)
{
    switch (row->mode & S_IFMT) {
    case S_IFDIR:
        return &dir_operations;
    case S_IFLNK:
        return &symlink_operations;
    case S_IFREG:
        return &text_operations;
    default:
        return row->operations;
    }
}

struct node *synthetic_create(struct system *system, const struct synthetic *row)
{
    unsigned type = row->mode & S_IFMT;
    struct node *node = node_create(system, operations_of(row), row->mode);

    if (node && type == S_IFLNK && row->text) {
        node->target = row->text;
        node->size_bytes = string_length(row->text);
    }
    return node;
}

void synthetic_adopt(struct node *node, const struct node *dir, const struct synthetic *row,
                     int number)
{
    node->synthetic = row;
    node->number = number;
    node->subject = row->is_of_task ? number : dir->subject;
}

bool synthetic_exists(struct task *task, const struct node *node)
{
    if (!node->synthetic->next)
        return true;

    const struct subject subject = subject_of(task, node->names->dir);

    return node->synthetic->next(&subject, node->number) == node->number;
}

uint32_t synthetic_row_count(const struct node *dir)
{
    const struct synthetic *rows = dir->synthetic ? dir->synthetic->children : NULL;
    uint32_t count = 0;

    while (rows && rows[count].name)
        count++;
    return count;
}

bool synthetic_next(struct task *task, const struct node *dir, uint32_t row_index, uint32_t *index,
                    struct listed *listed)
{
    const struct synthetic *row = &dir->synthetic->children[row_index];
    struct subject subject = subject_of(task, dir);

    struct text name = TEXT_IN(listed->room);
    int number = -1;

    subject.is_listing = true;
    if (row->next && *index <= INT32_MAX)
        number = row->next(&subject, (int)*index);
    else if (!*index)
        number = 0; /* a row with no number stands for one name */
    if (number < 0)
        return false;
    format_append(&name, "%s", row->name);
    if (row->next)
        format_append(&name, "%d", number);
    *index = number;
    listed->name = (struct name){ name.bytes, name.length };
    listed->mode = row->mode;
    return true;
}

struct node *synthetic_follow(struct task *task, const struct node *symlink)
{
    const struct subject subject = subject_of(task, symlink);

    return symlink->subject && !subject.task ? NULL : symlink->synthetic->leads_to(&subject);
}

bool synthetic_readlink(struct task *task, const struct node *symlink, struct text *text)
{
    const struct subject subject = subject_of(task, symlink);
    const struct node *node = synthetic_follow(task, symlink);

    if (node && symlink->synthetic->write)
        symlink->synthetic->write(&subject, text);
    else if (node)
        node_describe(node, text);
    return node;
}

bool synthetic_is_in_proc(const struct node *node)
{
    while (node->names && node->synthetic && node->synthetic->children != synthetic_proc)
        node = node->names->dir;
    return node->synthetic && node->synthetic->children == synthetic_proc;
}

int synthetic_next_cpu(const struct subject *subject, int from)
{
    return (unsigned)from < subject->asker->system->cpu_count ? from : -1;
}
