/* A terminal's settings, and the session that it controls: ioctl_tty(2). */
#include "lib/bytes.h"
#include "linux/tty/tty.h"

/* clang-format off */
enum {
    TCGETS = 0x5401, TCSETS, TCSETSW, TCSETSF, TCSBRK = 0x5409, TCFLSH = 0x540b, TIOCSCTTY = 0x540e,
    TIOCGPGRP, TIOCSPGRP, TIOCOUTQ, TIOCGWINSZ = 0x5413, TIOCSWINSZ, TIOCNOTTY = 0x5422,
    TCSBRKP = 0x5425, TIOCGSID = 0x5429,
};
enum { TCIFLUSH, TCOFLUSH, TCIOFLUSH };
/* clang-format on */

#define IOC_TYPE     BITS(15, 8)
#define TTY_IOC_TYPE 'T'

void tty_wake(struct system *system, const struct tty *tty)
{
    if (tty->master)
        node_wake(system, tty->master, POLL_ALL);
    if (tty->slave)
        node_wake(system, tty->slave, POLL_ALL);
}

struct tty *tty_of_session(const struct system *system, int session)
{
    struct tty *tty = system->tree->terminals;

    while (tty && tty->session != session)
        tty = tty->next;
    return tty;
}

long tty_take_control(struct process *process, struct tty *tty)
{
    if (process->session != process->pid)
        return -EPERM;
    if (tty->session == process->session)
        return 0;
    if (tty->session || tty_of_session(process->system, process->session))
        return -EPERM;
    tty->session = process->session;
    tty->foreground_group = process->group;
    return 0;
}

void fs_end_session(struct process *leader)
{
    struct tty *tty = tty_of_session(leader->system, leader->pid);

    if (!tty)
        return;
    signal_send_from_kernel(leader->system, -tty->foreground_group, SIGHUP);
    tty->session = tty->foreground_group = 0;
}

static long set_foreground_group(struct task *task, struct tty *tty, uint64_t vaddr)
{
    const struct process *member = task->system->processes;
    int32_t group;

    if (get_user(task, &group, vaddr, sizeof(group)))
        return -EFAULT;
    if (group < 0)
        return -EINVAL;
    if (tty->session != task->process->session)
        return -ENOTTY;
    while (member && member->group != group)
        member = member->next;
    if (!member)
        return -ESRCH;
    if (member->session != tty->session)
        return -EPERM;
    tty->foreground_group = group;
    return 0;
}

static long set_termios(struct task *task, struct tty *tty, uint64_t vaddr, bool flushes)
{
    struct termios termios;

    if (get_user(task, &termios, vaddr, sizeof(termios)))
        return -EFAULT;
    if (flushes)
        tty_flush_input(tty);
    tty_set_termios(tty, &termios);
    tty_wake(task->system, tty);
    return 0;
}

static long set_winsize(struct task *task, struct tty *tty, uint64_t vaddr)
{
    struct winsize size;

    if (get_user(task, &size, vaddr, sizeof(size)))
        return -EFAULT;
    if (!bytes_equal(&size, &tty->winsize, sizeof(size)))
        signal_send_from_kernel(task->system, -tty->foreground_group, SIGWINCH);
    tty->winsize = size;
    return 0;
}

/* What an end has written is the other's at once, so only what it has to read can be flushed. */
static long flush(struct task *task, struct tty *tty, bool is_master, uint64_t which)
{
    if (which > TCIOFLUSH)
        return -EINVAL;
    if (which != TCOFLUSH && is_master)
        tty->output.head = tty->output.tail;
    else if (which != TCOFLUSH)
        tty_flush_input(tty);
    tty_wake(task->system, tty);
    return 0;
}

static long put_number(struct task *task, uint64_t vaddr, int32_t number)
{
    return put_user(task, vaddr, &number, sizeof(number));
}

long tty_control(struct task *task, struct tty *tty, bool is_master, uint32_t request,
                 uint64_t argument)
{
    struct process *process = task->process;
    bool is_own = tty->session == process->session;

    switch (request) {
    case TCGETS:
        return put_user(task, argument, &tty->termios, sizeof(tty->termios));
    case TCSETS:
    case TCSETSW:
    case TCSETSF:
        return set_termios(task, tty, argument, request == TCSETSF);
    case TIOCGWINSZ:
        return put_user(task, argument, &tty->winsize, sizeof(tty->winsize));
    case TIOCSWINSZ:
        return set_winsize(task, tty, argument);
    case FIONREAD:
        return put_number(task, argument,
                          (int32_t)(is_master ? tty_queued(&tty->output) : tty_input_bytes(tty)));
    case TIOCOUTQ:
        return put_number(task, argument, 0);
    case TCFLSH:
        return flush(task, tty, is_master, argument);
    case TCSBRK: /* also tcdrain() */
    case TCSBRKP:
        return 0;
    case TIOCSCTTY:
        return tty_take_control(process, tty);
    case TIOCNOTTY:
        if (!is_own)
            return -ENOTTY;
        if (process->pid != process->session)
            return -ENOSYS; /* here a terminal is a whole session's */
        fs_end_session(process);
        return 0;
    case TIOCGPGRP:
        return is_own || is_master ? put_number(task, argument, tty->foreground_group) : -ENOTTY;
    case TIOCSPGRP:
        return set_foreground_group(task, tty, argument);
    case TIOCGSID:
        if (!tty->session || (!is_own && !is_master))
            return -ENOTTY;
        return put_number(task, argument, tty->session);
    default:
        return FIELD_GET(IOC_TYPE, request) == TTY_IOC_TYPE ? -ENOSYS : -ENOTTY;
    }
}
