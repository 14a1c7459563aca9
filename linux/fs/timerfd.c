/* timerfd_create(2): a timer whose expiries are read from a descriptor. */
#include "linux/fs/descriptors.h"
#include "linux/fs/transfer.h"

#define TFD_TIMER_ABSTIME       0x1
#define TFD_TIMER_CANCEL_ON_SET 0x2 /* when the clock is set, which it never is */

struct timerfd {
    struct timer timer;
    struct system *system;
    struct node *node;
    uint64_t next_ns, interval_ns; /* the first expiry that has not been counted, or NEVER */
    uint64_t count;
    bool is_real_time;
};

static uint64_t later(uint64_t time_ns, uint64_t span_ns)
{
    return time_ns + MIN(span_ns, NEVER - time_ns);
}

/* Expiries are counted when someone looks, so a short interval costs nothing meanwhile. */
static struct timerfd *count_expiries(const struct open_file *file)
{
    struct timerfd *timerfd = file->node->state;
    uint64_t now_ns = system_now_ns(timerfd->system);

    if (timerfd->next_ns <= now_ns) {
        uint64_t missed =
            timerfd->interval_ns ? (now_ns - timerfd->next_ns) / timerfd->interval_ns : 0;

        timerfd->count += missed + 1;
        if (timerfd->interval_ns)
            timerfd->next_ns =
                later(timerfd->next_ns + missed * timerfd->interval_ns, timerfd->interval_ns);
        else
            timerfd->next_ns = NEVER;
    }
    return timerfd;
}

static void restart(struct timerfd *timerfd)
{
    timerfd->count = 0;
    timer_set(timerfd->system->scheduler, &timerfd->timer, timerfd->next_ns);
}

static void ring(struct timer *timer)
{
    struct timerfd *timerfd = CONTAINER_OF(timer, struct timerfd, timer);

    node_wake(timerfd->system, timerfd->node, POLL_READABLE);
}

static long read_timerfd(struct transfer *transfer)
{
    struct timerfd *timerfd = count_expiries(transfer->file);
    uint64_t count = timerfd->count;

    if (transfer->left_bytes < sizeof(count))
        return -EINVAL;
    if (!count)
        return -EAGAIN;
    restart(timerfd);
    return transfer_put(transfer, &count, sizeof(count)) < sizeof(count) ? -EFAULT : 0;
}

static unsigned poll_timerfd(struct task *task, const struct open_file *file)
{
    (void)task;
    return count_expiries(file)->count ? POLLIN : 0;
}

static void destroy_timerfd(struct system *system, struct node *node)
{
    timer_set(system->scheduler, &((struct timerfd *)node->state)->timer, NEVER);
}

static const struct operations timerfd_operations = {
    .name = "timerfd",
    .read = read_timerfd,
    .read_waits_for = "a timerfd to expire",
    .poll = poll_timerfd,
    .destroy = destroy_timerfd,
};

SYSCALL(timerfd_create, uint32_t clock, uint32_t flags)
{
    if (flags & ~(O_NONBLOCK | O_CLOEXEC) ||
        (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME))
        return -EINVAL;

    struct node *node =
        node_create_with(task->system, &timerfd_operations, 0600, sizeof(struct timerfd));

    if (node)
        *(struct timerfd *)node->state = (struct timerfd){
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
    if (file->node->operations != &timerfd_operations)
        return -EINVAL;

    const struct timerfd *timerfd = count_expiries(file);
    uint64_t left_ns =
        timerfd->next_ns == NEVER ? 0 : timerfd->next_ns - system_now_ns(task->system);

    return put_user_itimer(task, value_vaddr,
                           (struct timer_setting){ timerfd->interval_ns, left_ns }, 1);
}

SYSCALL(timerfd_settime, uint32_t fd, uint32_t flags, uint64_t new_vaddr, uint64_t old_vaddr)
{
    const struct open_file *file = descriptor_file(task, fd);
    struct timer_setting setting;
    long err = get_user_itimer(task, &setting, new_vaddr, 1);

    if (err)
        return err;
    if (flags & ~(TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET))
        return -EINVAL;
    if (!file)
        return -EBADF;
    if (file->node->operations != &timerfd_operations)
        return -EINVAL;
    if (old_vaddr)
        err = sys_timerfd_gettime(task, fd, old_vaddr);

    struct timerfd *timerfd = file->node->state;
    uint64_t start_ns = timerfd->is_real_time ? task->system->boot_time_s * NS_PER_SECOND : 0;

    timerfd->interval_ns = setting.interval_ns;
    if (!setting.value_ns)
        timerfd->next_ns = NEVER;
    else if (flags & TFD_TIMER_ABSTIME)
        timerfd->next_ns = setting.value_ns - MIN(start_ns, setting.value_ns);
    else
        timerfd->next_ns = later(system_now_ns(task->system), setting.value_ns);
    restart(timerfd);
    return err;
}
