/* Descriptors that count events: eventfd(2), timerfd_create(2) and signalfd(2). */
#include "linux/fs/descriptors.h"
#include "linux/fs/transfer.h"

#define O_USUAL       (O_NONBLOCK | O_CLOEXEC)
#define EFD_SEMAPHORE 0x1
#define COUNT_MAX     (UINT64_MAX - 1)
#define TFD_ABSOLUTE  0x1
#define TFD_CANCELS   0x2 /* when the clock is set, which it never is */

struct counter {
    uint64_t count;
    bool is_semaphore;
};

struct alarm {
    struct timer timer;
    struct system *system;
    struct node *node;
    uint64_t next_ns, interval_ns; /* the first expiry that has not been counted, or NEVER */
    uint64_t count;
    bool is_real_time;
};

static long put_count(struct transfer *transfer, uint64_t count)
{
    return transfer_put(transfer, &count, sizeof(count)) < sizeof(count) ? -EFAULT : 0;
}

static long read_counter(struct transfer *transfer)
{
    struct counter *counter = transfer->file->node->state;
    uint64_t count = counter->is_semaphore ? 1 : counter->count;

    if (transfer->left_bytes < sizeof(count))
        return -EINVAL;
    if (!counter->count)
        return -EAGAIN;
    counter->count -= count;
    node_wake(transfer->task->system, transfer->file->node, POLL_OUT);
    return put_count(transfer, count);
}

static long write_counter(struct transfer *transfer)
{
    struct counter *counter = transfer->file->node->state;
    struct transfer tried = *transfer;
    uint64_t count;

    if (transfer->left_bytes < sizeof(count))
        return -EINVAL;
    if (transfer_get(&tried, &count, sizeof(count)) < sizeof(count))
        return -EFAULT;
    if (count > COUNT_MAX - counter->count)
        return count > COUNT_MAX ? -EINVAL : -EAGAIN;
    *transfer = tried;
    counter->count += count;
    node_wake(transfer->task->system, transfer->file->node, POLL_IN);
    return 0;
}

static unsigned poll_counter(struct task *task, const struct open_file *file)
{
    const struct counter *counter = file->node->state;

    (void)task;
    return (counter->count ? POLLIN : 0) | (counter->count < COUNT_MAX ? POLLOUT : 0);
}

static const struct operations counter_operations = {
    .name = "eventfd",
    .read = read_counter,
    .write = write_counter,
    .awaits_read = "an eventfd to be written to",
    .awaits_write = "a full eventfd to be read",
    .poll = poll_counter,
};

SYSCALL(eventfd2, uint32_t count, uint32_t flags)
{
    if (flags & ~(O_USUAL | EFD_SEMAPHORE))
        return -EINVAL;

    struct node *node =
        node_create_with(task->system, &counter_operations, 0600, sizeof(struct counter));

    if (node)
        *(struct counter *)node->state = (struct counter){ count, flags & EFD_SEMAPHORE };
    return descriptor_open_new(task, node, O_RDWR | (flags & O_USUAL));
}

SYSCALL(eventfd, uint32_t count)
{
    return sys_eventfd2(task, count, 0);
}

static uint64_t later(uint64_t time_ns, uint64_t span_ns)
{
    return time_ns + MIN(span_ns, NEVER - time_ns);
}

/* Expiries are counted when someone looks, so a short interval costs nothing meanwhile. */
static struct alarm *catch_up(const struct open_file *file)
{
    struct alarm *alarm = file->node->state;
    uint64_t now_ns = system_now_ns(alarm->system);

    if (alarm->next_ns <= now_ns) {
        uint64_t missed = alarm->interval_ns ? (now_ns - alarm->next_ns) / alarm->interval_ns : 0;

        alarm->count += missed + 1;
        if (alarm->interval_ns)
            alarm->next_ns =
                later(alarm->next_ns + missed * alarm->interval_ns, alarm->interval_ns);
        else
            alarm->next_ns = NEVER;
    }
    return alarm;
}

static void restart(struct alarm *alarm)
{
    alarm->count = 0;
    timer_set(alarm->system->scheduler, &alarm->timer, alarm->next_ns);
}

static void ring(struct timer *timer)
{
    struct alarm *alarm = CONTAINER_OF(timer, struct alarm, timer);

    node_wake(alarm->system, alarm->node, POLL_IN);
}

static long read_alarm(struct transfer *transfer)
{
    struct alarm *alarm = catch_up(transfer->file);
    uint64_t count = alarm->count;

    if (transfer->left_bytes < sizeof(count))
        return -EINVAL;
    if (!count)
        return -EAGAIN;
    restart(alarm);
    return put_count(transfer, count);
}

static unsigned poll_alarm(struct task *task, const struct open_file *file)
{
    (void)task;
    return catch_up(file)->count ? POLLIN : 0;
}

static void destroy_alarm(struct system *system, struct node *node)
{
    timer_set(system->scheduler, &((struct alarm *)node->state)->timer, NEVER);
}

static const struct operations alarm_operations = {
    .name = "timerfd",
    .read = read_alarm,
    .awaits_read = "a timerfd to expire",
    .poll = poll_alarm,
    .destroy = destroy_alarm,
};

SYSCALL(timerfd_create, uint32_t clock, uint32_t flags)
{
    if (flags & ~O_USUAL ||
        (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME))
        return -EINVAL;

    struct node *node =
        node_create_with(task->system, &alarm_operations, 0600, sizeof(struct alarm));

    if (node)
        *(struct alarm *)node->state = (struct alarm){
            .timer.ring = ring,
            .system = task->system,
            .node = node,
            .next_ns = NEVER,
            .is_real_time = clock == CLOCK_REALTIME,
        };
    return descriptor_open_new(task, node, O_RDWR | flags);
}

SYSCALL(timerfd_gettime, uint32_t fd, uint64_t value_vaddr)
{
    const struct open_file *file = descriptor_file(task, fd);

    if (!file)
        return -EBADF;
    if (file->node->operations != &alarm_operations)
        return -EINVAL;

    const struct alarm *alarm = catch_up(file);
    uint64_t left_ns = alarm->next_ns == NEVER ? 0 : alarm->next_ns - system_now_ns(task->system);

    return put_user_itimer(task, value_vaddr, (struct timer_setting){ alarm->interval_ns, left_ns },
                           1);
}

SYSCALL(timerfd_settime, uint32_t fd, uint32_t flags, uint64_t new_vaddr, uint64_t old_vaddr)
{
    const struct open_file *file = descriptor_file(task, fd);
    struct timer_setting setting;
    long err = get_user_itimer(task, &setting, new_vaddr, 1);

    if (err)
        return err;
    if (flags & ~(TFD_ABSOLUTE | TFD_CANCELS))
        return -EINVAL;
    if (!file)
        return -EBADF;
    if (file->node->operations != &alarm_operations)
        return -EINVAL;
    if (old_vaddr)
        err = sys_timerfd_gettime(task, fd, old_vaddr);

    struct alarm *alarm = file->node->state;
    uint64_t start_ns = alarm->is_real_time ? task->system->job->start_time_s * NS_PER_SECOND : 0;

    alarm->interval_ns = setting.interval_ns;
    if (!setting.value_ns)
        alarm->next_ns = NEVER;
    else if (flags & TFD_ABSOLUTE)
        alarm->next_ns = setting.value_ns - MIN(start_ns, setting.value_ns);
    else
        alarm->next_ns = later(system_now_ns(task->system), setting.value_ns);
    restart(alarm);
    return err;
}

struct signalfd_info {
    uint32_t signal;
    int32_t error, code;
    uint32_t pid, user;
    int32_t descriptor;
    uint32_t timer, band, overrun, trap;
    int32_t status, integer;
    uint64_t pointer, user_ticks, unused[8];
};

struct signalfd {
    struct signal_listener listener;
    struct node *node;
    uint64_t mask;
};

static struct signalfd_info describe_signal(const struct signal_info *taken)
{
    struct signalfd_info info = { .signal = taken->signal, .code = taken->code };

    if (taken->code == SI_TIMER) {
        info.timer = taken->timer;
        info.overrun = taken->overruns;
    } else {
        info.pid = taken->pid;
        info.user = taken->uid;
    }
    if (taken->code < 0) {
        info.integer = (int32_t)taken->value;
        info.pointer = taken->value;
    } else if (taken->signal == SIGCHLD) {
        info.status = (int32_t)taken->value;
        info.user_ticks = taken->user_ticks;
    }
    return info;
}

static long read_signals(struct transfer *transfer)
{
    const struct signalfd *signalfd = transfer->file->node->state;
    struct signal_info taken;

    if (transfer->left_bytes < sizeof(struct signalfd_info))
        return -EINVAL;
    while (transfer->left_bytes >= sizeof(struct signalfd_info)) {
        if (!signal_take(transfer->task, signalfd->mask, &taken))
            break;

        const struct signalfd_info info = describe_signal(&taken);

        if (transfer_put(transfer, &info, sizeof(info)) < sizeof(info))
            return -EFAULT;
    }
    return transfer->done_bytes ? 0 : -EAGAIN;
}

static unsigned poll_signals(struct task *task, const struct open_file *file)
{
    const struct signalfd *signalfd = file->node->state;

    return signal_pending(task) & signalfd->mask ? POLLIN : 0;
}

static void hear_signal(struct system *system, struct signal_listener *listener, unsigned signal)
{
    const struct signalfd *signalfd = CONTAINER_OF(listener, struct signalfd, listener);

    if (signalfd->mask & SIGNAL_BIT(signal))
        node_wake(system, signalfd->node, POLL_IN);
}

static void destroy_signalfd(struct system *system, struct node *node)
{
    struct signalfd *signalfd = node->state;
    struct signal_listener **link = &system->signal_listeners;

    while (*link != &signalfd->listener)
        link = &(*link)->next;
    *link = signalfd->listener.next;
}

static const struct operations signalfd_operations = {
    .name = "signalfd",
    .read = read_signals,
    .awaits_read = "a signal",
    .poll = poll_signals,
    .destroy = destroy_signalfd,
};

static long create_signalfd(struct task *task, uint64_t mask, uint32_t flags)
{
    struct system *system = task->system;
    struct node *node =
        node_create_with(system, &signalfd_operations, 0600, sizeof(struct signalfd));

    if (node) {
        struct signalfd *signalfd = node->state;

        *signalfd = (struct signalfd){ { hear_signal, system->signal_listeners }, node, mask };
        system->signal_listeners = &signalfd->listener;
    }
    return descriptor_open_new(task, node, O_RDWR | flags);
}

SYSCALL(signalfd4, int fd, uint64_t mask_vaddr, uint64_t mask_bytes, uint32_t flags)
{
    const struct open_file *file = descriptor_file(task, fd);
    uint64_t mask;

    if (mask_bytes != sizeof(mask) || flags & ~O_USUAL)
        return -EINVAL;
    if (get_user(task, &mask, mask_vaddr, sizeof(mask)))
        return -EFAULT;
    mask &= ~SIGNALS_UNBLOCKABLE;
    if (fd == -1)
        return create_signalfd(task, mask, flags);
    if (!file)
        return -EBADF;
    if (file->node->operations != &signalfd_operations)
        return -EINVAL;
    ((struct signalfd *)file->node->state)->mask = mask;
    node_wake(task->system, file->node, POLL_IN);
    return fd;
}

SYSCALL(signalfd, int fd, uint64_t mask_vaddr, uint64_t mask_bytes)
{
    return sys_signalfd4(task, fd, mask_vaddr, mask_bytes, 0);
}
