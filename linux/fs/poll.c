/* poll and select. Each waits on the system's one queue of pollers, and looks again when woken. */
#include "linux/fs/descriptors.h"

#define SET_COUNT 3
#define WORD_BITS 64
#define AWAITED   "a descriptor to become ready"

/* A timeout that is given as a structure, and is set to what is left of it. */
struct timeout {
    uint64_t vaddr, unit_ns, span_ns;
};

static long get_timeout(struct task *task, struct timeout *timeout, uint64_t vaddr,
                        uint64_t unit_ns)
{
    *timeout = (struct timeout){ vaddr, unit_ns, NEVER };
    return vaddr ? get_user_time(task, &timeout->span_ns, vaddr, unit_ns) : 0;
}

/* With nothing ready, a signal comes before the timeout, even one of 0. */
static bool arm_timeout(struct task *task, const struct timeout *timeout)
{
    return task_arm_timeout(task, timeout->span_ns) && !signal_interrupts(task);
}

/* `ready` is the count so far, or an error. */
static long finish(struct task *task, const struct timeout *timeout, long ready)
{
    bool is_over = arm_timeout(task, timeout);

    if (timeout->vaddr && timeout->span_ns && (ready || is_over || signal_interrupts(task)))
        put_user_time(task, timeout->vaddr,
                      is_over ? 0
                              : task->until_ns - MIN(system_now_ns(task->system), task->until_ns),
                      timeout->unit_ns);
    return ready || is_over ? ready : task_wait(task, &task->system->polling, AWAITED);
}

static long poll_all(struct task *task, uint64_t vaddr, uint32_t count)
{
    struct pollfd {
        int32_t fd;
        uint16_t events, revents;
    } entries[32];
    long ready = 0;

    if (count > task->process->limits[RLIMIT_NOFILE].soft)
        return -EINVAL;
    for (uint32_t some; count; count -= some) {
        some = MIN(count, ARRAY_LEN(entries));
        if (get_user(task, entries, vaddr, some * sizeof(*entries)))
            return -EFAULT;
        for (uint32_t i = 0; i < some; i++) {
            const struct open_file *file = descriptor_file(task, entries[i].fd);

            if (file)
                entries[i].revents = file_poll(task, file) & (entries[i].events | POLL_ALWAYS);
            else
                entries[i].revents = entries[i].fd < 0 ? 0 : POLLNVAL;
            ready += entries[i].revents != 0;
        }
        if (put_user(task, vaddr, entries, some * sizeof(*entries)))
            return -EFAULT;
        vaddr += sizeof(entries);
    }
    return ready;
}

SYSCALL(poll, uint64_t fds_vaddr, uint32_t count, int span_ms)
{
    const struct timeout timeout = { .span_ns =
                                         span_ms < 0 ? NEVER : (uint64_t)span_ms * NS_PER_MS };

    return finish(task, &timeout, poll_all(task, fds_vaddr, count));
}

SYSCALL(ppoll, uint64_t fds_vaddr, uint32_t count, uint64_t timeout_vaddr, uint64_t mask_vaddr,
        uint64_t mask_bytes)
{
    struct timeout timeout;
    long err = get_timeout(task, &timeout, timeout_vaddr, 1);

    if (!err)
        err = signal_mask_during_call(task, mask_vaddr, mask_bytes);
    if (err)
        return err;
    return finish(task, &timeout, poll_all(task, fds_vaddr, count));
}

/* Leaves in each word those of its descriptors that are ready, and returns how many. */
static long select_word(struct task *task, uint32_t first, uint64_t words[SET_COUNT])
{
    static const unsigned meanings[SET_COUNT] = { POLL_READABLE | POLL_ALWAYS,
                                                  POLL_WRITABLE | POLLERR, POLLPRI };
    long ready = 0;

    for (uint64_t left = words[0] | words[1] | words[2]; left; left &= left - 1) {
        unsigned bit = __builtin_ctzll(left);
        const struct open_file *file = descriptor_file(task, first + bit);

        if (!file)
            return -EBADF;

        unsigned events = file_poll(task, file);

        for (size_t set = 0; set < SET_COUNT; set++) {
            words[set] &= events & meanings[set] ? UINT64_MAX : ~BIT(bit);
            ready += (long)(words[set] >> bit & 1);
        }
    }
    return ready;
}

static long select_all(struct task *task, uint32_t count, const uint64_t *sets, bool answers)
{
    long ready = 0;

    for (uint32_t first = 0; first < count; first += WORD_BITS) {
        uint64_t words[SET_COUNT] = { 0 };

        for (size_t set = 0; set < SET_COUNT; set++) {
            if (sets[set] && get_user(task, &words[set], sets[set] + first / 8, sizeof(*words)))
                return -EFAULT;
            words[set] &= BITS(MIN(count - first, WORD_BITS) - 1, 0);
        }

        long found = select_word(task, first, words);

        if (found < 0)
            return found;
        ready += found;
        for (size_t set = 0; answers && set < SET_COUNT; set++)
            if (sets[set] && put_user(task, sets[set] + first / 8, &words[set], sizeof(*words)))
                return -EFAULT;
    }
    return ready;
}

/* The sets must stay as they are while the call waits, since it reads them again. */
static long select_until(struct task *task, int fd_count, const uint64_t sets[SET_COUNT],
                         const struct timeout *timeout)
{
    if (fd_count < 0)
        return -EINVAL;

    uint32_t count = MIN((uint32_t)fd_count, MAX(task->descriptors->capacity, WORD_BITS));
    long ready = select_all(task, count, sets, false);

    if (ready > 0 || (!ready && arm_timeout(task, timeout)))
        ready = select_all(task, count, sets, true);
    return finish(task, timeout, ready);
}

SYSCALL(select, int fd_count, uint64_t read_vaddr, uint64_t write_vaddr, uint64_t except_vaddr,
        uint64_t timeout_vaddr)
{
    const uint64_t sets[] = { read_vaddr, write_vaddr, except_vaddr };
    struct timeout timeout;
    long err = get_timeout(task, &timeout, timeout_vaddr, NS_PER_US);

    return err ? err : select_until(task, fd_count, sets, &timeout);
}

SYSCALL(pselect6, int fd_count, uint64_t read_vaddr, uint64_t write_vaddr, uint64_t except_vaddr,
        uint64_t timeout_vaddr, uint64_t mask_vaddr)
{
    struct {
        uint64_t vaddr, size_bytes;
    } mask = { 0 };
    const uint64_t sets[] = { read_vaddr, write_vaddr, except_vaddr };
    struct timeout timeout;
    long err = mask_vaddr ? get_user(task, &mask, mask_vaddr, sizeof(mask)) : 0;

    if (!err)
        err = get_timeout(task, &timeout, timeout_vaddr, 1);
    if (!err)
        err = signal_mask_during_call(task, mask.vaddr, mask.size_bytes);
    if (err)
        return err;
    return select_until(task, fd_count, sets, &timeout);
}
