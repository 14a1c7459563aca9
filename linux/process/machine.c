/* What a program learns of its machine, and of its share in it. */
#include "linux/process/load.h"

#define NAME_BYTES 65 /* of each field of a struct utsname */

#define GRND_RANDOM   2
#define GRND_INSECURE 4
#define GRND_ALL      7

long call_uname(struct task *task, const uint64_t *args)
{
    static const char names[][NAME_BYTES] = {
        "Linux", "ringside", "6.1.0", "Ringside", "x86_64", "(none)",
    };

    return put_user(task, args[0], names, sizeof(names));
}

/* Programs size buffers by it, so what is free does not follow the size of the plan. */
long call_sysinfo(struct task *task, const uint64_t *args)
{
    struct system *system = task->system;
    const struct {
        uint64_t uptime_s, loads[3], total_bytes, free_bytes, other_sizes[4];
        uint64_t tasks, high_sizes[2], unit_bytes;
    } info = {
        .uptime_s = system_now_ns(system) / NS_PER_SECOND,
        .total_bytes = system->memory_bytes,
        .free_bytes = system->memory_bytes / 2,
        .tasks = system->task_count,
        .unit_bytes = 1,
    };

    return put_user(task, args[0], &info, sizeof(info));
}

long call_getrandom(struct task *task, const uint64_t *args)
{
    unsigned flags = args[2];

    return flags > GRND_ALL || (flags & GRND_RANDOM && flags & GRND_INSECURE)
               ? -EINVAL
               : random_fill(task, args[0], args[1]);
}

void limits_set_defaults(struct process *process)
{
    static const struct limit finite[RLIMIT_COUNT] = {
        [RLIMIT_STACK] = { LOAD_STACK_BYTES, RLIM_INFINITY },
        [RLIMIT_CORE] = { 0, RLIM_INFINITY },
        [RLIMIT_NPROC] = { TASKS_MAX, TASKS_MAX },
        [RLIMIT_NOFILE] = { 1024, 4096 },
        [RLIMIT_SIGPENDING] = { 4096, 4096 },
    };

    for (size_t i = 0; i < RLIMIT_COUNT; i++)
        process->limits[i] = finite[i].hard || i == RLIMIT_NICE || i == RLIMIT_RTPRIO
                                 ? finite[i]
                                 : (struct limit){ RLIM_INFINITY, RLIM_INFINITY };
}

static long exchange_limit(struct task *task, struct process *process, unsigned resource,
                           uint64_t new_vaddr, uint64_t old_vaddr)
{
    if (!process || resource >= RLIMIT_COUNT)
        return process ? -EINVAL : -ESRCH;

    struct limit before = process->limits[resource], after = before;

    if (new_vaddr && get_user(task, &after, new_vaddr, sizeof(after)))
        return -EFAULT;
    if (after.soft > after.hard || after.hard > before.hard)
        return after.soft > after.hard ? -EINVAL : -EPERM;
    if (after.soft < before.soft &&
        (resource == RLIMIT_CPU || resource == RLIMIT_DATA || resource == RLIMIT_AS))
        system_notice(task->system, NOTICE_limit_not_enforced);
    if (resource == RLIMIT_STACK && after.soft != before.soft && process->areas)
        areas_limit_stack(process->areas, after.soft);
    process->limits[resource] = after;
    return old_vaddr ? put_user(task, old_vaddr, &before, sizeof(before)) : 0;
}

long call_getrlimit(struct task *task, const uint64_t *args)
{
    return args[1] ? exchange_limit(task, task->process, args[0], 0, args[1]) : -EFAULT;
}

long call_setrlimit(struct task *task, const uint64_t *args)
{
    return args[1] ? exchange_limit(task, task->process, args[0], args[1], 0) : -EFAULT;
}

long call_prlimit(struct task *task, const uint64_t *args)
{
    return exchange_limit(task,
                          (int)args[0] ? process_find(task->system, (int)args[0]) : task->process,
                          args[1], args[2], args[3]);
}
