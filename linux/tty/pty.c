/* The devices: /dev/ptmx makes a terminal, /dev/pts/N is its slave, and /dev/tty the session's. */
#include "lib/bytes.h"
#include "linux/fs/descriptors.h"
#include "linux/fs/lookup.h"
#include "linux/fs/synthetic.h"
#include "linux/tty/tty.h"

#define TIOCGPTN    0x80045430
#define TIOCSPTLCK  0x40045431
#define TIOCGPTPEER 0x5441

#define TERMINALS_MAX 4096 /* Linux's kernel.pty.max */

/* A terminal lasts, and keeps its number, until both its ends are closed. */
static struct tty *find_from(const struct system *system, int number)
{
    struct tty *tty = system->tree->terminals;

    while (tty && tty->number < number)
        tty = tty->next;
    return tty;
}

int pty_next_slave(const struct subject *subject, int from)
{
    const struct tty *tty = find_from(subject->asker->system, from);

    while (tty && !tty->master)
        tty = tty->next;
    return tty ? tty->number : -1;
}

/* The node of either end has the terminal's number. */
static struct tty *tty_of(const struct system *system, const struct open_file *file)
{
    return find_from(system, file->node->number);
}

static void free_if_closed(struct system *system, struct tty *tty)
{
    struct tty **pprev = &system->tree->terminals;

    if (tty->master || tty->slave_files)
        return;
    while (*pprev != tty)
        pprev = &(*pprev)->next;
    *pprev = tty->next;
    if (tty->slave)
        node_drop(system, tty->slave);
    heap_give(system->heap, tty, sizeof(*tty));
}

static bool has_lost_slave(const struct tty *tty)
{
    return tty->slave && !tty->slave_files;
}

/* Makes one of the discipline's moves, and wakes the waiters only if something has moved. */
static long move(struct transfer *transfer, long (*how)(struct tty *, struct transfer *))
{
    struct system *system = transfer->task->system;
    struct tty *tty = tty_of(system, transfer->file);
    uint64_t done_bytes = transfer->done_bytes;
    long err = how(tty, transfer);

    if (transfer->done_bytes > done_bytes || !err)
        tty_wake(system, tty);
    return err;
}

static long read_slave(struct transfer *transfer)
{
    return tty_of(transfer->task->system, transfer->file)->master ? move(transfer, tty_read_input)
                                                                  : 0;
}

static long write_slave(struct transfer *transfer)
{
    return tty_of(transfer->task->system, transfer->file)->master ? move(transfer, tty_write_output)
                                                                  : -EIO;
}

static unsigned poll_slave(struct task *task, const struct open_file *file)
{
    const struct tty *tty = tty_of(task->system, file);

    if (!tty->master)
        return POLL_READABLE | POLL_WRITABLE | POLLERR | POLLHUP;
    return (tty_has_input(tty) ? POLL_READABLE : 0) |
           (tty_has_room(&tty->output) ? POLL_WRITABLE : 0);
}

static long control_slave(struct task *task, struct open_file *file, uint32_t request,
                          uint64_t argument)
{
    struct tty *tty = tty_of(task->system, file);

    if (request == TIOCGPTN || request == TIOCSPTLCK)
        return -ENOTTY;
    return tty->master ? tty_control(task, tty, false, request, argument) : -EIO;
}

static long open_slave(struct task *task, struct open_file *file)
{
    struct tty *tty = tty_of(task->system, file);

    if (!tty || tty->number != file->node->number || !tty->master || tty->is_locked)
        return -EIO;
    if (!tty->slave) {
        tty->slave = file->node;
        node_hold(tty->slave);
    }
    tty->slave_files++;
    if (!(file->flags & O_NOCTTY) && file_reads(file))
        tty_take_control(task->process, tty);
    return 0;
}

static void close_slave(struct system *system, struct open_file *file)
{
    struct tty *tty = tty_of(system, file);

    tty->slave_files--;
    if (has_lost_slave(tty))
        tty_wake(system, tty);
    free_if_closed(system, tty);
}

const struct operations pty_slave_operations = {
    .name = "pts",
    .open = open_slave,
    .read = read_slave,
    .write = write_slave,
    .read_waits_for = "a terminal's input",
    .write_waits_for = "a terminal's output to be read",
    .poll = poll_slave,
    .ioctl = control_slave,
    .close = close_slave,
};

static long read_master(struct transfer *transfer)
{
    long err = move(transfer, tty_read_output);

    return err == -EAGAIN && has_lost_slave(tty_of(transfer->task->system, transfer->file)) ? -EIO
                                                                                            : err;
}

static long write_master(struct transfer *transfer)
{
    return move(transfer, tty_write_input);
}

static unsigned poll_master(struct task *task, const struct open_file *file)
{
    const struct tty *tty = tty_of(task->system, file);

    return (tty_queued(&tty->output) ? POLL_READABLE : 0) |
           (tty_has_room(&tty->input) ? POLL_WRITABLE : 0) | (has_lost_slave(tty) ? POLLHUP : 0);
}

static long find_slave_node(struct task *task, const struct tty *tty, struct node **node)
{
    char path[32];
    struct lookup found;

    format_append(&TEXT_IN(path), "/dev/pts/%d", tty->number);

    long err = lookup_path(task, &found, AT_FDCWD, path, lookup_flags(0));

    *node = err ? NULL : found.node;
    return err;
}

static long open_peer(struct task *task, const struct tty *tty, uint32_t flags)
{
    struct node *node;
    long err = find_slave_node(task, tty, &node);

    if (err)
        return err;
    node_hold(node);
    return descriptor_open_new(task, node, flags & (O_ACCMODE | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
}

static long control_master(struct task *task, struct open_file *file, uint32_t request,
                           uint64_t argument)
{
    struct tty *tty = tty_of(task->system, file);
    int32_t locks;

    switch (request) {
    case TIOCGPTN:
        return put_user(task, argument, &tty->number, sizeof(tty->number));
    case TIOCSPTLCK:
        if (get_user(task, &locks, argument, sizeof(locks)))
            return -EFAULT;
        tty->is_locked = locks;
        return 0;
    case TIOCGPTPEER:
        return open_peer(task, tty, argument);
    default:
        return tty_control(task, tty, true, request, argument);
    }
}

/* This hangs the terminal up. */
static void close_master(struct system *system, struct open_file *file)
{
    struct tty *tty = tty_of(system, file);

    signal_send_from_kernel(system, tty->session, SIGHUP);
    signal_send_from_kernel(system, tty->session, SIGCONT);
    tty->session = tty->foreground_group = 0;
    tty->master = NULL;
    tty_wake(system, tty);
    free_if_closed(system, tty);
}

static long refuse_open(struct task *task, struct open_file *file)
{
    (void)task;
    (void)file;
    return -ENOSYS; /* by way of /proc/self/fd, where Linux would make another terminal */
}

static const struct operations master_operations = {
    .name = "ptmx",
    .open = refuse_open,
    .read = read_master,
    .write = write_master,
    .read_waits_for = "a terminal's output",
    .write_waits_for = "a terminal's input to be read",
    .poll = poll_master,
    .ioctl = control_master,
    .close = close_master,
};

/* The new terminal takes the lowest number that is free. */
static long open_ptmx(struct task *task, struct open_file *file)
{
    struct system *system = task->system;
    struct tty **pprev = &system->tree->terminals;
    int number = 0;

    for (; *pprev && (*pprev)->number == number; pprev = &(*pprev)->next)
        number++;
    if (number == TERMINALS_MAX)
        return -ENOSPC;

    struct tty *tty = heap_take_zeroed(system->heap, sizeof(*tty));
    struct node *master = tty ? node_create(system, &master_operations, file->node->mode) : NULL;

    if (!master) {
        heap_give(system->heap, tty, sizeof(*tty));
        return -ENOMEM;
    }
    tty->next = *pprev;
    *pprev = tty;
    tty->number = master->number = number;
    tty->master = master;
    tty->is_locked = true;
    tty->termios = tty_default_termios;
    master->synthetic = file->node->synthetic;
    file_replace_node(system, file, master);
    return 0;
}

const struct operations ptmx_operations = { .name = "ptmx", .open = open_ptmx };

static long open_own_terminal(struct task *task, struct open_file *file)
{
    const struct tty *tty = tty_of_session(task->system, task->process->session);
    struct node *slave;
    long err = tty ? find_slave_node(task, tty, &slave) : -ENXIO;

    if (err)
        return err;
    node_hold(slave);
    file_replace_node(task->system, file, slave);
    return open_slave(task, file);
}

const struct operations own_terminal_operations = { .name = "tty", .open = open_own_terminal };
