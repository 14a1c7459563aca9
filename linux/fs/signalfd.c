/* signalfd(2): signals that are read from a descriptor. */
#include "linux/fs/descriptors.h"
#include "linux/fs/transfer.h"

struct signalfd_siginfo {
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

static struct signalfd_siginfo describe_signal(const struct siginfo *taken)
{
    struct signalfd_siginfo info = { .signal = taken->signal, .code = taken->code };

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
    struct siginfo taken;

    if (transfer->left_bytes < sizeof(struct signalfd_siginfo))
        return -EINVAL;
    while (transfer->left_bytes >= sizeof(struct signalfd_siginfo)) {
        if (!signal_take(transfer->task, signalfd->mask, &taken))
            break;

        const struct signalfd_siginfo info = describe_signal(&taken);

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

static void notify_signalfd(struct system *system, struct signal_listener *listener,
                            unsigned signal)
{
    const struct signalfd *signalfd = CONTAINER_OF(listener, struct signalfd, listener);

    if (signalfd->mask & SIGNAL_BIT(signal))
        node_wake(system, signalfd->node, POLL_READABLE);
}

static void destroy_signalfd(struct system *system, struct node *node)
{
    struct signalfd *signalfd = node->state;
    struct signal_listener **pprev = &system->signal_listeners;

    while (*pprev != &signalfd->listener)
        pprev = &(*pprev)->next;
    *pprev = signalfd->listener.next;
}

static const struct operations signalfd_operations = {
    .name = "signalfd",
    .read = read_signals,
    .read_waits_for = "a signal",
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

        *signalfd = (struct signalfd){ { notify_signalfd, system->signal_listeners }, node, mask };
        system->signal_listeners = &signalfd->listener;
    }
    return descriptor_open_new(task, node, O_RDWR | flags);
}

SYSCALL(signalfd4, int fd, uint64_t mask_vaddr, uint64_t mask_bytes, uint32_t flags)
{
    const struct open_file *file = descriptor_file(task, fd);
    uint64_t mask;

    if (mask_bytes != sizeof(mask) || flags & ~(O_NONBLOCK | O_CLOEXEC))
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
    node_wake(task->system, file->node, POLL_READABLE);
    return fd;
}

SYSCALL(signalfd, int fd, uint64_t mask_vaddr, uint64_t mask_bytes)
{
    return sys_signalfd4(task, fd, mask_vaddr, mask_bytes, 0);
}
