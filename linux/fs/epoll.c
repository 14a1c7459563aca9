/* epoll(7). A change of a node makes its watches candidates, so a wait looks only at those. */
#include "linux/fs/descriptors.h"

#define EPOLLEXCLUSIVE BIT(28)
#define EPOLLONESHOT   BIT(30)
#define EPOLLET        BIT(31)

enum {
    EPOLL_CTL_ADD = 1,
    EPOLL_CTL_DEL,
    EPOLL_CTL_MOD
};

struct __attribute__((packed)) epoll_event {
    uint32_t events;
    uint64_t data;
};

struct list {
    struct list *prev, *next;
};

struct watch {
    struct list place; /* among its epoll's idle watches or candidates */
    struct watch *next_of_node;
    struct node *epoll;
    const struct open_file *file;
    uint32_t descriptor;
    struct epoll_event interest;
    bool is_candidate;
};

struct epoll {
    struct list idle, candidates;
    uint32_t inner_count; /* of watches on other epolls */
};

static const struct operations epoll_operations;

static void list_init(struct list *list)
{
    *list = (struct list){ list, list };
}

static void list_del(struct list *item)
{
    item->prev->next = item->next;
    item->next->prev = item->prev;
}

/* To the back of the one list or the other. */
static void move(struct watch *watch, bool is_candidate)
{
    struct epoll *epoll = watch->epoll->state;
    struct list *list = is_candidate ? &epoll->candidates : &epoll->idle;

    list_del(&watch->place);
    watch->place = (struct list){ list->prev, list };
    list->prev = list->prev->next = &watch->place;
    watch->is_candidate = is_candidate;
}

static void add_candidate(struct system *system, struct watch *watch)
{
    if (!watch->is_candidate)
        move(watch, true);
    node_wake(system, watch->epoll, POLL_READABLE);
}

void epoll_notify(struct system *system, struct node *node, unsigned events)
{
    for (struct watch *watch = node->watches; watch; watch = watch->next_of_node)
        if (events & watch->interest.events)
            add_candidate(system, watch);
}

static void remove_watch(struct system *system, struct watch *watch)
{
    struct node *node = watch->file->node;
    struct watch **pprev = &node->watches;

    while (*pprev != watch)
        pprev = &(*pprev)->next_of_node;
    *pprev = watch->next_of_node;
    list_del(&watch->place);
    ((struct epoll *)watch->epoll->state)->inner_count -= node->operations == &epoll_operations;
    heap_give(system->heap, watch, sizeof(*watch));
}

void epoll_forget(struct system *system, const struct open_file *file)
{
    for (struct watch *watch = file->node->watches, *next; watch; watch = next) {
        next = watch->next_of_node;
        if (watch->file == file)
            remove_watch(system, watch);
    }
}

static uint32_t events_of(struct task *task, const struct watch *watch)
{
    return watch->file->node->operations->poll(task, watch->file) & watch->interest.events;
}

static unsigned poll_epoll(struct task *task, const struct open_file *file)
{
    const struct list *candidates = &((struct epoll *)file->node->state)->candidates;

    for (const struct list *item = candidates->next; item != candidates; item = item->next)
        if (events_of(task, (const struct watch *)item))
            return POLL_READABLE;
    return 0;
}

static void destroy(struct system *system, struct node *node)
{
    struct epoll *epoll = node->state;
    struct list *const lists[] = { &epoll->idle, &epoll->candidates };

    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        while (lists[i]->next != lists[i])
            remove_watch(system, (struct watch *)lists[i]->next);
}

static const struct operations epoll_operations = {
    .name = "eventpoll",
    .poll = poll_epoll,
    .destroy = destroy,
};

SYSCALL(epoll_create1, uint32_t flags)
{
    if (flags & ~O_CLOEXEC)
        return -EINVAL;

    struct node *node =
        node_create_with(task->system, &epoll_operations, 0600, sizeof(struct epoll));

    if (node) {
        list_init(&((struct epoll *)node->state)->idle);
        list_init(&((struct epoll *)node->state)->candidates);
        node->is_polled = true;
    }
    return descriptor_open_new(task, node, O_RDWR | flags);
}

SYSCALL(epoll_create, int size)
{
    return size > 0 ? sys_epoll_create1(task, 0) : -EINVAL;
}

/* An epoll may watch others that watch none. Linux allows them four deep. */
static long check_nesting(const struct node *outer, const struct node *inner)
{
    if (inner->operations != &epoll_operations)
        return 0;
    for (const struct watch *watch = outer->watches; watch; watch = watch->next_of_node)
        if (watch->epoll == inner)
            return -ELOOP;
    return outer->watches || ((struct epoll *)inner->state)->inner_count ? -ENOSYS : 0;
}

static long add_watch(struct system *system, struct node *epoll, const struct open_file *file,
                      uint32_t descriptor, struct watch **added)
{
    struct node *node = file->node;
    long err = check_nesting(epoll, node);
    struct watch *watch = err ? NULL : heap_take(system->heap, sizeof(*watch));

    if (!watch)
        return err ? err : -ENOMEM;
    *watch = (struct watch){
        .next_of_node = node->watches, .epoll = epoll, .file = file, .descriptor = descriptor
    };
    list_init(&watch->place);
    move(watch, false);
    node->watches = *added = watch;
    ((struct epoll *)epoll->state)->inner_count += node->operations == &epoll_operations;
    return 0;
}

SYSCALL(epoll_ctl, uint32_t epoll_fd, uint32_t operation, uint32_t fd, uint64_t event_vaddr)
{
    const struct open_file *own = descriptor_file(task, epoll_fd);
    const struct open_file *file = descriptor_file(task, fd);
    struct epoll_event interest = { 0 };

    if (operation != EPOLL_CTL_DEL && get_user(task, &interest, event_vaddr, sizeof(interest)))
        return -EFAULT;
    if (!own || !file)
        return -EBADF;
    if (!file->node->operations->poll)
        return -EPERM;
    if (own->node->operations != &epoll_operations || own->node == file->node ||
        operation < EPOLL_CTL_ADD || operation > EPOLL_CTL_MOD ||
        (interest.events & EPOLLEXCLUSIVE && operation == EPOLL_CTL_MOD))
        return -EINVAL;

    struct watch *watch = file->node->watches;

    while (watch && (watch->epoll != own->node || watch->file != file || watch->descriptor != fd))
        watch = watch->next_of_node;
    if (watch && operation == EPOLL_CTL_ADD)
        return -EEXIST;
    if (!watch && operation != EPOLL_CTL_ADD)
        return -ENOENT;
    if (operation == EPOLL_CTL_DEL) {
        remove_watch(task->system, watch);
        return 0;
    }

    long err = watch ? 0 : add_watch(task->system, own->node, file, fd, &watch);

    if (err)
        return err;
    interest.events |= POLL_ALWAYS;
    watch->interest = interest;
    if (events_of(task, watch))
        add_candidate(task->system, watch);
    return 0;
}

/* A watch that stays ready goes to the back, so that none is starved. */
static long gather(struct task *task, struct epoll *epoll, uint64_t vaddr, uint32_t room)
{
    const struct list *last = epoll->candidates.prev;
    long count = 0;

    for (bool is_done = last == &epoll->candidates; !is_done && count < room;) {
        struct watch *watch = (struct watch *)epoll->candidates.next;
        struct epoll_event event = { events_of(task, watch), watch->interest.data };

        if (event.events && put_user(task, vaddr + count * sizeof(event), &event, sizeof(event)))
            return count ? count : -EFAULT;
        count += event.events != 0;
        is_done = &watch->place == last;
        move(watch, event.events && !(watch->interest.events & (EPOLLET | EPOLLONESHOT)));
        if (event.events && watch->interest.events & EPOLLONESHOT)
            watch->interest.events = 0;
    }
    return count;
}

static long wait_for(struct task *task, uint32_t epoll_fd, uint64_t events_vaddr, int max_events,
                     uint64_t span_ns)
{
    const struct open_file *file = descriptor_file(task, epoll_fd);

    if (max_events <= 0)
        return -EINVAL;
    if (!file)
        return -EBADF;
    if (file->node->operations != &epoll_operations)
        return -EINVAL;

    long count = gather(task, file->node->state, events_vaddr, max_events);

    if (count || task_arm_timeout(task, span_ns))
        return count;
    return task_wait(task, &task->system->polling, "an event of epoll's");
}

SYSCALL(epoll_wait, uint32_t epoll_fd, uint64_t events_vaddr, int max_events, int timeout_ms)
{
    uint64_t span_ns = timeout_ms < 0 ? NEVER : (uint64_t)timeout_ms * NS_PER_MS;

    return wait_for(task, epoll_fd, events_vaddr, max_events, span_ns);
}

SYSCALL(epoll_pwait, uint32_t epoll_fd, uint64_t events_vaddr, int max_events, int timeout_ms,
        uint64_t mask_vaddr, uint64_t mask_bytes)
{
    long err = signal_mask_during_call(task, mask_vaddr, mask_bytes);

    return err ? err : sys_epoll_wait(task, epoll_fd, events_vaddr, max_events, timeout_ms);
}

SYSCALL(epoll_pwait2, uint32_t epoll_fd, uint64_t events_vaddr, int max_events,
        uint64_t timeout_vaddr, uint64_t mask_vaddr, uint64_t mask_bytes)
{
    uint64_t span_ns = NEVER;
    long err = timeout_vaddr ? get_user_time(task, &span_ns, timeout_vaddr, 1) : 0;

    if (!err)
        err = signal_mask_during_call(task, mask_vaddr, mask_bytes);
    return err ? err : wait_for(task, epoll_fd, events_vaddr, max_events, span_ns);
}
