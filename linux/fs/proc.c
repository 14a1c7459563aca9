/* What /proc and /sys say of the machine, as far as runtimes read it. It is the same everywhere. */
#include "linux/fs/made_up.h"

static struct node *find_numbered(struct task *task, struct node *folder, const char *prefix,
                                  int number)
{
    char bytes[16];
    struct text name = TEXT_IN(bytes);
    struct entry *entry = NULL;

    format_append(&name, number ? "%s%d" : "%s", prefix, number);
    if (folder)
        folder_find(task, folder, (struct name){ bytes, name.length }, &entry, &(bool){ false });
    return entry ? entry->node : NULL;
}

static struct node *find_self(const struct subject *subject)
{
    struct task *task = subject->asker;

    return find_numbered(task, find_numbered(task, task->system->tree->root, "proc", 0), "",
                         task->process->pid);
}

static struct node *find_thread_self(const struct subject *subject)
{
    struct task *task = subject->asker;

    return find_numbered(task, find_numbered(task, find_self(subject), "task", 0), "", task->tid);
}

static void write_self(const struct subject *subject, struct text *text)
{
    format_append(text, "%d", subject->asker->process->pid);
}

static void write_thread_self(const struct subject *subject, struct text *text)
{
    format_append(text, "%d/task/%d", subject->asker->process->pid, subject->asker->tid);
}

/* Every task has a directory here, but only those of processes are listed. */
static int next_process(const struct subject *subject, int from)
{
    int least = -1;

    if (!subject->is_listing && task_find(subject->asker->system, from))
        return from;
    for (const struct process *process = subject->asker->system->processes; process;
         process = process->next)
        if (process->pid >= from && (least < 0 || process->pid < least))
            least = process->pid;
    return least;
}

static void write_cpus(const struct subject *subject, struct text *text)
{
    struct system *system = subject->asker->system;

    system_notice(system, NOTICE_cpuinfo_read);
    for (unsigned cpu = 0; cpu < system->cpu_count; cpu++)
        format_append(text,
                      "processor\t: %u\nmodel name\t: Ringside\ncpu MHz\t\t: 1000.000\n"
                      "physical id\t: 0\nsiblings\t: %u\ncore id\t\t: %u\ncpu cores\t: %u\n\n",
                      cpu, system->cpu_count, cpu, system->cpu_count);
}

/* All of it is called free, as by sysinfo(). */
static void write_memory(const struct subject *subject, struct text *text)
{
    static const char *const whole[] = { "MemTotal:", "MemFree:", "MemAvailable:" };
    static const char *const none[] = { "Buffers:", "Cached:", "SwapTotal:", "SwapFree:",
                                        "Shmem:" };

    for (size_t i = 0; i < ARRAY_LEN(whole); i++)
        format_append(text, "%-16s%8lu kB\n", whole[i], subject->asker->system->memory_bytes / KIB);
    for (size_t i = 0; i < ARRAY_LEN(none); i++)
        format_append(text, "%-16s%8d kB\n", none[i], 0);
    format_append(text, "%-16s%8lu kB\n", "Hugepagesize:", LARGE_PAGE_BYTES / KIB);
}

static void write_statistics(const struct subject *subject, struct text *text)
{
    struct system *system = subject->asker->system;
    uint64_t ticks = system_now_ns(system) / NS_PER_TICK;

    format_append(text, "cpu  %lu 0 0 0 0 0 0 0 0 0\n", ticks);
    for (unsigned cpu = 0; cpu < system->cpu_count; cpu++)
        format_append(text, "cpu%u %lu 0 0 0 0 0 0 0 0 0\n", cpu, cpu ? 0 : ticks);
    format_append(text, "intr 0\nctxt 0\nbtime %lu\nprocs_running 1\nprocs_blocked 0\n",
                  system->job->start_time_s);
}

static void write_uptime(const struct subject *subject, struct text *text)
{
    uint64_t ticks = system_now_ns(subject->asker->system) / NS_PER_TICK;

    format_append(text, "%lu.%02lu 0.00\n", ticks / TICKS_A_SECOND, ticks % TICKS_A_SECOND);
}

static const struct made_up settings[] = {
    MADE_UP_FOLDER("fs", MADE_UP_ROWS(MADE_UP_FILE("pipe-max-size", .text = "1048576\n")),
                   .is_partial = true),
    MADE_UP_FOLDER("kernel",
                   MADE_UP_ROWS(MADE_UP_FILE("ngroups_max", .text = "65536\n"),
                                MADE_UP_FILE("ostype", .text = "Linux\n"),
                                MADE_UP_FILE("pid_max", .text = "4194304\n")),
                   .is_partial = true),
    MADE_UP_FOLDER("vm",
                   MADE_UP_ROWS(MADE_UP_FILE("max_map_count", .text = "65530\n"),
                                MADE_UP_FILE("overcommit_memory", .text = "0\n")),
                   .is_partial = true),
    { 0 },
};

const struct made_up made_up_proc[] = {
    MADE_UP_LINK("self", .leads_to = find_self, .write = write_self),
    MADE_UP_LINK("thread-self", .leads_to = find_thread_self, .write = write_thread_self),
    MADE_UP_FILE("cgroups", .text = "#subsys_name\thierarchy\tnum_cgroups\tenabled\n"),
    MADE_UP_FILE("cpuinfo", .write = write_cpus),
    MADE_UP_FILE("filesystems", .text = "nodev\tsysfs\nnodev\ttmpfs\nnodev\tproc\n"),
    MADE_UP_FILE("loadavg", .text = "0.00 0.00 0.00 1/1 1000\n"),
    MADE_UP_FILE("meminfo", .write = write_memory),
    MADE_UP_LINK("mounts", .text = "self/mounts"),
    MADE_UP_FILE("stat", .write = write_statistics),
    MADE_UP_FOLDER("sys", settings, .is_partial = true),
    MADE_UP_FILE("uptime", .write = write_uptime),
    MADE_UP_FOLDER("", made_up_process, .next = next_process, .is_of_task = true,
                   .is_partial = true),
    { 0 },
};

static void write_cpu_range(const struct subject *subject, struct text *text)
{
    unsigned last = subject->asker->system->cpu_count - 1;

    format_append(text, last ? "0-%u\n" : "%u\n", last);
}

static void write_number(const struct subject *subject, struct text *text)
{
    format_append(text, "%d\n", subject->number);
}

static const struct made_up topology[] = {
    MADE_UP_FILE("core_id", .write = write_number),
    MADE_UP_FILE("core_siblings_list", .write = write_cpu_range),
    MADE_UP_FILE("physical_package_id", .text = "0\n"),
    MADE_UP_FILE("thread_siblings_list", .write = write_number),
    { 0 },
};

static const struct made_up cpus[] = {
    MADE_UP_FILE("online", .write = write_cpu_range),
    MADE_UP_FILE("possible", .write = write_cpu_range),
    MADE_UP_FILE("present", .write = write_cpu_range),
    MADE_UP_FOLDER("cpu", MADE_UP_ROWS(MADE_UP_FOLDER("topology", topology, .is_partial = true)),
                   .next = made_up_next_cpu, .is_partial = true),
    { 0 },
};

static const struct made_up large_pages[] = {
    MADE_UP_FILE("enabled", .text = "always madvise [never]\n"),
    MADE_UP_FILE("hpage_pmd_size", .text = "2097152\n"),
    { 0 },
};

static const struct made_up devices[] = {
    MADE_UP_FOLDER("system", MADE_UP_ROWS(MADE_UP_FOLDER("cpu", cpus, .is_partial = true)),
                   .is_partial = true),
    { 0 },
};

static const struct made_up kernel[] = {
    MADE_UP_FOLDER("mm", MADE_UP_ROWS(MADE_UP_FOLDER("transparent_hugepage", large_pages, )), ),
    { 0 },
};

const struct made_up made_up_sys[] = {
    MADE_UP_FOLDER("devices", devices, .is_partial = true),
    MADE_UP_FOLDER("fs", MADE_UP_ROWS(MADE_UP_FOLDER("cgroup", NULL, )), ),
    MADE_UP_FOLDER("kernel", kernel, .is_partial = true),
    { 0 },
};
