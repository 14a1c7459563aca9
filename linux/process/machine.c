/* What a program learns of its machine, and of its share in it. */
#include "lib/random.h"
#include "linux/process/load.h"

#define NAME_BYTES 65 /* of each field of a struct utsname */

#define GRND_NONBLOCK 1
#define GRND_RANDOM   2
#define GRND_INSECURE 4

SYSCALL(uname, uint64_t utsname_vaddr)
{
    static const char names[][NAME_BYTES] = {
        "Linux", "ringside", "6.1.0", "Ringside", "x86_64", "(none)",
    };

    return put_user(task, utsname_vaddr, names, sizeof(names));
}

/* Programs size buffers by it, so what is free does not follow the size of the plan. */
SYSCALL(sysinfo, uint64_t info_vaddr)
{
    struct system *system = task->system;
    const struct sysinfo {
        uint64_t uptime, loads[3], totalram, freeram, other_sizes[4];
        uint64_t procs, totalhigh, freehigh, mem_unit;
    } info = {
        .uptime = system_now_ns(system) / NS_PER_SECOND,
        .totalram = system->memory_bytes,
        .freeram = system->memory_bytes / 2,
        .procs = system->task_count,
        .mem_unit = 1,
    };

    return put_user(task, info_vaddr, &info, sizeof(info));
}

SYSCALL(getrandom, uint64_t buffer_vaddr, uint64_t size_bytes, uint32_t flags)
{
    if (flags & ~(GRND_NONBLOCK | GRND_RANDOM | GRND_INSECURE))
        return -EINVAL;
    if (flags & GRND_RANDOM && flags & GRND_INSECURE)
        return -EINVAL;

    /*
     * glibc's malloc asks so, once in each process, for a key that only finds double frees. That is
     * no choice that could matter, so the bytes are the same under every seed.
     */
    if (size_bytes == sizeof(uint64_t) && flags == GRND_NONBLOCK &&
        !task->process->areas->has_malloc_key) {
        uint64_t state = task->process->pid, key = random_next(&state);

        task->process->areas->has_malloc_key = true;
        return put_user(task, buffer_vaddr, &key, sizeof(key)) ? -EFAULT : (long)sizeof(key);
    }
    return random_fill(task, buffer_vaddr, size_bytes);
}

void limits_set_defaults(struct process *process)
{
    static const struct rlimit finite[RLIM_NLIMITS] = {
        [RLIMIT_STACK] = { LOAD_STACK_BYTES, RLIM_INFINITY },
        [RLIMIT_CORE] = { 0, RLIM_INFINITY },
        [RLIMIT_NPROC] = { TASKS_MAX, TASKS_MAX },
        [RLIMIT_NOFILE] = { 1024, 4096 },
        [RLIMIT_SIGPENDING] = { 4096, 4096 },
    };

    for (size_t i = 0; i < RLIM_NLIMITS; i++) {
        /* The limits on raising one's priority are 0. */
        if (finite[i].hard || i == RLIMIT_NICE || i == RLIMIT_RTPRIO)
            process->limits[i] = finite[i];
        else
            process->limits[i] = (struct rlimit){ RLIM_INFINITY, RLIM_INFINITY };
    }
}

static long exchange_limit(struct task *task, struct process *process, unsigned resource,
                           uint64_t new_vaddr, uint64_t old_vaddr)
{
    if (!process)
        return -ESRCH;
    if (resource >= RLIM_NLIMITS)
        return -EINVAL;

    struct rlimit before = process->limits[resource], after = before;

    if (new_vaddr && get_user(task, &after, new_vaddr, sizeof(after)))
        return -EFAULT;
    if (after.soft > after.hard)
        return -EINVAL;
    if (after.hard > before.hard)
        return -EPERM;
    if (after.soft < before.soft &&
        (resource == RLIMIT_CPU || resource == RLIMIT_DATA || resource == RLIMIT_AS))
        system_notice(task->system, NOTICE_limit_not_enforced);
    if (resource == RLIMIT_STACK && after.soft != before.soft && process->areas)
        areas_limit_stack(process->areas, after.soft);
    process->limits[resource] = after;
    return old_vaddr ? put_user(task, old_vaddr, &before, sizeof(before)) : 0;
}

SYSCALL(getrlimit, uint32_t resource, uint64_t limit_vaddr)
{
    return limit_vaddr ? exchange_limit(task, task->process, resource, 0, limit_vaddr) : -EFAULT;
}

SYSCALL(setrlimit, uint32_t resource, uint64_t limit_vaddr)
{
    return limit_vaddr ? exchange_limit(task, task->process, resource, limit_vaddr, 0) : -EFAULT;
}

SYSCALL(prlimit64, int pid, uint32_t resource, uint64_t new_vaddr, uint64_t old_vaddr)
{
    return exchange_limit(task, pid ? process_find(task->system, pid) : task->process, resource,
                          new_vaddr, old_vaddr);
}
