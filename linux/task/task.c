/* What calls share: finding tasks, reaching a program's memory, waiting and telling the time. */
#include "linux/task/task.h"

#include "lib/random.h"

#define RANDOM_MAX_BYTES (32 * MIB) /* the time limit cannot interrupt a call */
#define RANDOM_WORDS     32

/* Over a century: as good as never, and sums of such spans do not overflow. */
#define SPAN_MAX_S BIT(32)

struct process *process_find(const struct system *system, int pid)
{
    struct process *process = system->processes;

    while (process && process->pid != pid)
        process = process->next;
    return process;
}

struct task *task_find(const struct system *system, int tid)
{
    for (struct process *process = system->processes; process; process = process->next)
        for (struct task *task = process->tasks; task; task = task->next)
            if (task->tid == tid)
                return task;
    return NULL;
}

uint64_t process_spent_ns(const struct process *process)
{
    uint64_t spent_ns = process->ended_tasks_ns;

    for (const struct task *task = process->tasks; task; task = task->next)
        spent_ns += task->thread.spent_ns;
    return spent_ns;
}

long put_user(struct task *task, uint64_t vaddr, const void *from, uint64_t size_bytes)
{
    return space_write(task->thread.space, vaddr, from, size_bytes) ? 0 : -EFAULT;
}

long get_user(struct task *task, void *to, uint64_t vaddr, uint64_t size_bytes)
{
    return space_read(task->thread.space, to, vaddr, size_bytes) ? 0 : -EFAULT;
}

long get_user_string(struct task *task, char *to, uint64_t vaddr, uint64_t capacity_bytes)
{
    for (uint64_t length = 0; length < capacity_bytes;) {
        const uint8_t *from = space_page(task->thread.space, vaddr + length, ACCESS_READ);
        uint64_t end = MIN(capacity_bytes, length + PAGE_BYTES - (vaddr + length) % PAGE_BYTES);

        if (!from)
            return -EFAULT;
        for (; length < end; length++, from++) {
            to[length] = (char)*from;
            if (!*from)
                return (long)length;
        }
    }
    return -ENAMETOOLONG;
}

long task_wait(struct task *task, struct wait_queue *queue, const char *what)
{
    task->queue = queue;
    task->waits_for = what;
    return CALL_WAITS;
}

bool task_arm_timeout(struct task *task, uint64_t span_ns)
{
    uint64_t now_ns = system_now_ns(task->system);

    if (!task->until_ns)
        task->until_ns = now_ns + MIN(span_ns, NEVER - now_ns);
    return now_ns >= task->until_ns;
}

long get_user_time(struct task *task, uint64_t *span_ns, uint64_t vaddr, uint64_t unit_ns)
{
    struct kernel_timespec time;

    if (get_user(task, &time, vaddr, sizeof(time)))
        return -EFAULT;
    if (time.tv_sec < 0 || (uint64_t)time.tv_nsec >= NS_PER_SECOND / unit_ns)
        return -EINVAL;
    *span_ns = MIN((uint64_t)time.tv_sec, SPAN_MAX_S) * NS_PER_SECOND + time.tv_nsec * unit_ns;
    return 0;
}

long put_user_time(struct task *task, uint64_t vaddr, uint64_t span_ns, uint64_t unit_ns)
{
    const struct kernel_timespec time = { span_ns / NS_PER_SECOND,
                                          span_ns % NS_PER_SECOND / unit_ns };

    return put_user(task, vaddr, &time, sizeof(time));
}

long get_user_itimer(struct task *task, struct timer_setting *setting, uint64_t vaddr,
                     uint64_t unit_ns)
{
    long err = get_user_time(task, &setting->interval_ns, vaddr, unit_ns);

    if (err)
        return err;
    return get_user_time(task, &setting->value_ns, vaddr + sizeof(struct kernel_timespec), unit_ns);
}

long put_user_itimer(struct task *task, uint64_t vaddr, struct timer_setting setting,
                     uint64_t unit_ns)
{
    if (put_user_time(task, vaddr, setting.interval_ns, unit_ns))
        return -EFAULT;
    return put_user_time(task, vaddr + sizeof(struct kernel_timespec), setting.value_ns, unit_ns);
}

uint64_t system_now_ns(struct system *system)
{
    return system->scheduler->now_ns;
}

long random_fill(struct task *task, uint64_t vaddr, uint64_t size_bytes)
{
    uint64_t words[RANDOM_WORDS];

    scheduler_note_choice(task->system->scheduler, CHOICE_RANDOM);
    size_bytes = MIN(size_bytes, RANDOM_MAX_BYTES);
    for (uint64_t done = 0; done < size_bytes; done += sizeof(words)) {
        uint64_t piece_bytes = MIN(sizeof(words), size_bytes - done);

        for (size_t i = 0; i * sizeof(*words) < piece_bytes; i++)
            words[i] = random_next(&task->system->random_state);
        if (put_user(task, vaddr + done, words, piece_bytes))
            return done ? (long)done : -EFAULT;
    }
    return (long)size_bytes;
}
