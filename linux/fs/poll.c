/* poll and select. Each waits on the system's one queue of pollers, and looks again when woken. */
#include "linux/fs/descriptors.h"

#define NS_PER_MS 1000000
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
static bool times_out(struct task *task, const struct timeout *timeout)
{
    return task_timeout(task, timeout->span_ns) && !signal_interrupts(task);
}

/* `ready` is the count so far, or an error. */
static long finish(struct task *task, const struct timeout *timeout, long ready)
{
    bool is_over = times_out(task, timeout);

    if (timeout->vaddr && timeout->span_ns && (ready || is_over || signal_interrupts(task)))
        put_user_time(task, timeout->vaddr,
                      is_over ? 0
                              : task->until_ns - MIN(system_now_ns(task->system), task->until_ns),
                      timeout->unit_ns);
    return ready || is_over ? ready : task_wait(task, &task->system->polling, AWAITED);
}

static long poll_all(struct task *task, uint64_t vaddr, uint32_t count)
{
    struct {
        int32_t descriptor;
        uint16_t wanted, found;
    } entries[32];
    long ready = 0;

    if (count > task->process->limits[RLIMIT_NOFILE].soft)
        return -EINVAL;
    for (uint32_t some; (some = MIN(count, ARRAY_LEN(entries))); count -= some) {
        if (get_user(task, entries, vaddr, some * sizeof(*entries)))
            return -EFAULT;
        for (uint32_t i = 0; i < some; i++) {
            const struct open_file *file = descriptor_file(task, entries[i].descriptor);

            entries[i].found = file ? file_poll(task, file) & (entries[i].wanted | POLL_ALWAYS)
                               : entries[i].descriptor < 0 ? 0
                                                           : POLL_INVALID;
            ready += entries[i].found != 0;
        }
        if (put_user(task, vaddr, entries, some * sizeof(*entries)))
            return -EFAULT;
        vaddr += sizeof(entries);
    }
    return ready;
}

long call_poll(struct task *task, const uint64_t *args)
{
    int32_t span_ms = (int32_t)args[2];
    const struct timeout timeout = { .span_ns =
                                         span_ms < 0 ? NEVER : (uint64_t)span_ms * NS_PER_MS };

    return finish(task, &timeout, poll_all(task, args[0], args[1]));
}

long call_ppoll(struct task *task, const uint64_t *args)
{
    struct timeout timeout;
    long err = get_timeout(task, &timeout, args[2], 1);

    if (err || (err = signal_mask_during_call(task, args[3], args[4])))
        return err;
    return finish(task, &timeout, poll_all(task, args[0], args[1]));
}

/* Leaves in each word those of its descriptors that are ready, and returns how many. */
static long select_word(struct task *task, uint32_t first, uint64_t words[SET_COUNT])
{
    static const unsigned meanings[SET_COUNT] = { POLL_IN | POLL_ALWAYS, POLL_OUT | POLL_ERROR,
                                                  POLL_URGENT };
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
static long select_until(struct task *task, const uint64_t *args, const struct timeout *timeout)
{
    if ((int32_t)args[0] < 0)
        return -EINVAL;

    uint32_t count = MIN((uint32_t)args[0], MAX(task->descriptors->capacity, WORD_BITS));
    long ready = select_all(task, count, args + 1, false);

    if (ready > 0 || (!ready && times_out(task, timeout)))
        ready = select_all(task, count, args + 1, true);
    return finish(task, timeout, ready);
}

long call_select(struct task *task, const uint64_t *args)
{
    struct timeout timeout;
    long err = get_timeout(task, &timeout, args[4], NS_PER_US);

    return err ? err : select_until(task, args, &timeout);
}

long call_pselect6(struct task *task, const uint64_t *args)
{
    struct {
        uint64_t vaddr, size_bytes;
    } mask = { 0 };
    struct timeout timeout;
    long err = args[5] ? get_user(task, &mask, args[5], sizeof(mask)) : 0;

    if (err || (err = get_timeout(task, &timeout, args[4], 1)) ||
        (err = signal_mask_during_call(task, mask.vaddr, mask.size_bytes)))
        return err;
    return select_until(task, args, &timeout);
}
