/*
 * An event's descriptor: perf_event_open, read, ioctl and mmap. The rules are those of a user with
 * no privileges under perf_event_paranoid 2: ring 3 only, and only the user's own tasks.
 */
#include "lib/bytes.h"
#include "linux/fs/descriptors.h"
#include "linux/fs/transfer.h"
#include "linux/perf/event.h"

#define PERF_FLAG_FD_NO_GROUP BIT(0)
#define PERF_FLAG_FD_CLOEXEC  BIT(3)
#define PERF_FLAG_ALL         BITS(3, 0)

#define PERF_FORMAT_TOTAL_TIME_ENABLED BIT(0)
#define PERF_FORMAT_TOTAL_TIME_RUNNING BIT(1)
#define PERF_FORMAT_ID                 BIT(2)
#define PERF_FORMAT_GROUP              BIT(3)
#define PERF_FORMAT_LOST               BIT(4)
#define PERF_FORMAT_ALL                BITS(4, 0)

#define PERF_EVENT_IOC_ENABLE  0x2400
#define PERF_EVENT_IOC_DISABLE 0x2401
#define PERF_EVENT_IOC_RESET   0x2403
#define PERF_EVENT_IOC_ID      0x80082407
#define PERF_EVENT_IOC_TYPE    '$'
#define PERF_IOC_FLAG_GROUP    BIT(0)
#define IOC_TYPE               BITS(15, 8)

/* Linux 6.1's. The fields that Ringside skips are for sampling. */
#define PERF_ATTR_SIZE_KNOWN 128

#define CAP_BIT0_IS_DEPRECATED BIT(1)
#define CAP_USER_RDPMC         BIT(2)
#define PMC_WIDTH_BITS         48
#define MAPPABLE_BYTES         GIB /* so that a ring of samples after the page reads as empty */

/* An event's index for RDPMC is this plus its ID. No CPU has such a counter, so it faults. */
#define RDPMC_INDEX_BASE 0x1000000
#define EVENT_ID_MAX     0xfffffff

/* The start of it. RDPMC gives the whole count, so nothing here ever changes. */
struct perf_event_mmap_page {
    uint32_t version, compat_version, lock, index;
    int64_t offset;
    uint64_t time_enabled, time_running, capabilities;
    uint16_t pmc_width;
};

static const struct operations event_operations;

/*
 * An event lasts while its page is mapped, even if its descriptor is closed. So the event is the
 * state of the page's node, and the descriptor's node only holds that.
 */
static struct node *page_of(const struct node *node)
{
    return *(struct node **)node->state;
}

static struct perf_event *event_of(const struct open_file *file)
{
    return page_of(file->node)->state;
}

static bool put_word(struct transfer *transfer, uint64_t word)
{
    return transfer_put(transfer, &word, sizeof(word)) == sizeof(word);
}

/* No event ever waits for a counter, so it runs for as long as it is enabled. */
static bool put_times(struct transfer *transfer, uint64_t format, const struct perf_event *event)
{
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED && !put_word(transfer, event->enabled_ns))
        return false;
    return !(format & PERF_FORMAT_TOTAL_TIME_RUNNING) || put_word(transfer, event->enabled_ns);
}

static bool put_id_and_lost(struct transfer *transfer, uint64_t format,
                            const struct perf_event *event)
{
    if (format & PERF_FORMAT_ID && !put_word(transfer, event->id))
        return false;
    return !(format & PERF_FORMAT_LOST) || put_word(transfer, 0);
}

static uint64_t group_size(const struct perf_event *leader)
{
    uint64_t count = 0;

    for (const struct perf_event *event = leader; event; event = event->next)
        count += event->leader == leader;
    return count;
}

static bool put_group(struct transfer *transfer, uint64_t format, const struct perf_event *leader)
{
    bool is_whole = put_word(transfer, group_size(leader)) && put_times(transfer, format, leader);

    for (const struct perf_event *event = leader; event && is_whole; event = event->next)
        if (event->leader == leader)
            is_whole = put_word(transfer, event->value) && put_id_and_lost(transfer, format, event);
    return is_whole;
}

static long read_event(struct transfer *transfer)
{
    const struct perf_event *event = event_of(transfer->file);
    uint64_t format = event->attr.read_format;
    bool is_group = format & PERF_FORMAT_GROUP;
    uint64_t times =
        bit_count(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    uint64_t each = 1 + bit_count(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    uint64_t words = times + (is_group ? 1 + each * group_size(event->leader) : each);
    struct transfer tried = *transfer;

    if (transfer->left_bytes < words * sizeof(uint64_t))
        return -ENOSPC;
    perf_event_settle(transfer->task->system, event);

    bool is_whole = is_group ? put_group(&tried, format, event->leader)
                             : put_word(&tried, event->value) && put_times(&tried, format, event) &&
                                   put_id_and_lost(&tried, format, event);

    if (!is_whole)
        return -EFAULT;
    *transfer = tried;
    return 0;
}

static long control_event(struct task *task, struct open_file *file, uint32_t request,
                          uint64_t argument)
{
    struct perf_event *own = event_of(file);

    if (request == PERF_EVENT_IOC_ID)
        return put_user(task, argument, &(uint64_t){ own->id }, sizeof(uint64_t));
    if (request != PERF_EVENT_IOC_ENABLE && request != PERF_EVENT_IOC_DISABLE &&
        request != PERF_EVENT_IOC_RESET)
        return FIELD_GET(IOC_TYPE, request) == PERF_EVENT_IOC_TYPE ? -ENOSYS : -ENOTTY;
    perf_event_settle(task->system, own);
    for (struct perf_event *event = own->leader; event; event = event->next) {
        if (argument & PERF_IOC_FLAG_GROUP ? event->leader != own->leader : event != own)
            continue;
        if (request == PERF_EVENT_IOC_RESET)
            event->value = 0;
        else
            perf_event_enable(event, request == PERF_EVENT_IOC_ENABLE);
    }
    return 0;
}

static long map_event(struct task *task, const struct open_file *file, struct node **found)
{
    const struct perf_event *event = event_of(file);
    struct perf_event_mmap_page header = { .capabilities = CAP_BIT0_IS_DEPRECATED };
    uint64_t size_bytes = PAGE_BYTES;

    if (event->attr.flags & ATTR_INHERIT)
        return -EINVAL;

    uint8_t *page = node_shared_bytes(task->system, page_of(file->node), 0, &size_bytes, true);

    if (!page)
        return -ENOMEM;
    if (event->counts >= 0) {
        header.index = RDPMC_INDEX_BASE + event->id + 1;
        header.capabilities |= CAP_USER_RDPMC;
        header.pmc_width = PMC_WIDTH_BITS;
    }
    bytes_copy(page, &header, offsetof(struct perf_event_mmap_page, pmc_width) + sizeof(uint16_t));
    *found = page_of(file->node);
    return 0;
}

bool perf_read_index(struct task *task, uint32_t index, uint64_t *value)
{
    const struct perf_event *event = task->system->perf ? task->system->perf->first : NULL;

    while (event && (event->counts < 0 || RDPMC_INDEX_BASE + event->id != index))
        event = event->next;
    if (!event)
        return false;
    perf_event_settle(task->system, event);
    *value = event->value & BITS(PMC_WIDTH_BITS - 1, 0);
    return true;
}

/* There are never samples to read. */
static unsigned poll_event(struct task *task, const struct open_file *file)
{
    (void)task;
    return event_of(file)->attachments ? 0 : POLLHUP;
}

static void destroy_descriptor(struct system *system, struct node *node)
{
    node_drop(system, page_of(node));
}

static void destroy_page(struct system *system, struct node *page)
{
    perf_event_remove(system, page->state);
}

static const struct operations event_operations = {
    .name = "perf_event",
    .read = read_event,
    .poll = poll_event,
    .ioctl = control_event,
    .map = map_event,
    .destroy = destroy_descriptor,
};

static long get_attr(struct task *task, struct perf_event_attr *attr, uint64_t vaddr)
{
    if (get_user(task, attr, vaddr, sizeof(*attr)))
        return -EFAULT;

    bool is_known = !attr->size || (attr->size >= sizeof(*attr) && attr->size <= PAGE_BYTES);

    for (uint32_t at = PERF_ATTR_SIZE_KNOWN; is_known && at < attr->size; at++) {
        uint8_t byte;

        if (get_user(task, &byte, vaddr + at, sizeof(byte)))
            return -EFAULT;
        is_known = !byte;
    }
    if (!is_known) {
        put_user(task, vaddr + offsetof(struct perf_event_attr, size),
                 &(uint32_t){ PERF_ATTR_SIZE_KNOWN }, sizeof(attr->size));
        return -E2BIG;
    }
    if (attr->flags & ~ATTR_KNOWN || attr->read_format & ~PERF_FORMAT_ALL)
        return -EINVAL;
    if (!(attr->flags & ATTR_EXCLUDE_KERNEL))
        return -EACCES;
    if (attr->sample_period || attr->flags & (ATTR_PRECISE_IP | ATTR_REMOVE_ON_EXEC | ATTR_SIGTRAP))
        return -ENOSYS;
    return 0;
}

static long find_leader(struct task *task, int fd, struct perf_event *event)
{
    const struct open_file *file = descriptor_file(task, fd);

    if (!file || file->node->operations != &event_operations)
        return -EBADF;
    event->leader = event_of(file);
    if (event->leader->leader != event->leader ||
        event->attr.flags & (ATTR_PINNED | ATTR_EXCLUSIVE) ||
        (event->attr.flags ^ event->leader->attr.flags) & ATTR_INHERIT)
        return -EINVAL;
    return 0;
}

/* `model` has no leader if it is to lead a group itself. */
static long open_event(struct task *task, const struct perf_event *model, const struct task *target,
                       unsigned open_flags)
{
    struct system *system = task->system;
    struct node *page = node_create_with(system, &file_operations, S_IFREG | 0600, sizeof(*model));

    if (!page)
        return -ENOMEM;

    struct perf_event *event = page->state;

    *event = *model;
    if (!event->leader)
        event->leader = event;

    long err = perf_event_add(system, event, target);

    if (err) {
        node_drop(system, page);
        return err;
    }
    page->size_bytes = MAPPABLE_BYTES;
    page->before_destroy = destroy_page;

    struct node *node = node_create_with(system, &event_operations, 0600, sizeof(struct node *));

    if (node)
        *(struct node **)node->state = page;
    else
        node_drop(system, page);
    return descriptor_open_new(task, node, open_flags);
}

SYSCALL(perf_event_open, uint64_t attr_vaddr, int pid, int cpu, int group_fd, uint64_t flags)
{
    struct system *system = task->system;
    struct perf_event event = { 0 };
    long err = flags & ~PERF_FLAG_ALL ? -EINVAL : get_attr(task, &event.attr, attr_vaddr);

    if (!err && group_fd != -1 && !(flags & PERF_FLAG_FD_NO_GROUP))
        err = find_leader(task, group_fd, &event);
    if (err)
        return err;
    if (cpu < -1 || cpu >= (int)system->cpu_count || (pid == -1 && cpu == -1))
        return -EINVAL;
    if (pid == -1)
        return -EACCES; /* it would count everybody's tasks */
    if (flags & ~(PERF_FLAG_FD_NO_GROUP | PERF_FLAG_FD_CLOEXEC) || cpu > 0)
        return -ENOSYS;

    const struct task *target = pid ? task_find(system, pid) : task;

    if (!target)
        return -ESRCH;
    if (!system->perf)
        system->perf = heap_take_zeroed(system->heap, sizeof(*system->perf));
    if (!system->perf || system->perf->last_id == EVENT_ID_MAX)
        return -ENOMEM;
    err = perf_find_source(system, &event.attr, &event.counts);
    if (err)
        return err;
    if (event.counts >= 0 && event.attr.flags & (ATTR_EXCLUDE_USER | ATTR_EXCLUDE_HOST))
        event.counts = COUNTS_NOTHING;
    return open_event(task, &event, target,
                      O_RDWR | (flags & PERF_FLAG_FD_CLOEXEC ? O_CLOEXEC : 0));
}
