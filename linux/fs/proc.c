/* What /proc and /sys say of the machine, as far as runtimes read it. */
#include "linux/fs/synthetic.h"

static struct node *find_numbered(struct task *task, struct node *dir, const char *prefix,
                                  int number)
{
    char bytes[16];
    struct text name = TEXT_IN(bytes);
    struct entry *entry = NULL;

    format_append(&name, number ? "%s%d" : "%s", prefix, number);
    if (dir)
        dir_find(task, dir, (struct name){ bytes, name.length }, &entry, &(bool){ false });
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
    const struct cpu_identity *identity = &system->cpu->identity;

    system_notice(system, NOTICE_cpuinfo_read);
    for (unsigned cpu = 0; cpu < system->cpu_count; cpu++)
        format_append(text,
                      "processor\t: %u\nvendor_id\t: %s\ncpu family\t: %u\nmodel\t\t: %u\n"
                      "model name\t: Ringside\nstepping\t: %u\ncpu MHz\t\t: 1000.000\n"
                      "physical id\t: 0\nsiblings\t: %u\ncore id\t\t: %u\ncpu cores\t: %u\n\n",
                      cpu, system->cpu->vendor, identity->family, identity->model,
                      identity->stepping, system->cpu_count, cpu, system->cpu_count);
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
                  system->boot_time_s);
}

static void write_uptime(const struct subject *subject, struct text *text)
{
    uint64_t ticks = system_now_ns(subject->asker->system) / NS_PER_TICK;

    format_append(text, "%lu.%02lu 0.00\n", ticks / USER_HZ, ticks % USER_HZ);
}

static const struct synthetic network_settings[] = {
    SYNTHETIC_FILE("somaxconn", .text = "4096\n"),
    { 0 },
};

static const struct synthetic settings[] = {
    SYNTHETIC_DIR("fs", SYNTHETIC_ROWS(SYNTHETIC_FILE("pipe-max-size", .text = "1048576\n")),
                  .is_partial = true),
    SYNTHETIC_DIR("kernel",
                  SYNTHETIC_ROWS(SYNTHETIC_FILE("ngroups_max", .text = "65536\n"),
                                 SYNTHETIC_FILE("ostype", .text = "Linux\n"),
                                 SYNTHETIC_FILE("perf_event_paranoid", .text = "2\n"),
                                 SYNTHETIC_FILE("pid_max", .text = "4194304\n")),
                  .is_partial = true),
    SYNTHETIC_DIR("net",
                  SYNTHETIC_ROWS(SYNTHETIC_DIR("core", network_settings, .is_partial = true)),
                  .is_partial = true),
    SYNTHETIC_DIR("vm",
                  SYNTHETIC_ROWS(SYNTHETIC_FILE("max_map_count", .text = "65530\n"),
                                 SYNTHETIC_FILE("overcommit_memory", .text = "0\n")),
                  .is_partial = true),
    { 0 },
};

const struct synthetic synthetic_proc[] = {
    SYNTHETIC_SYMLINK("self", .leads_to = find_self, .write = write_self),
    SYNTHETIC_SYMLINK("thread-self", .leads_to = find_thread_self, .write = write_thread_self),
    SYNTHETIC_FILE("cgroups", .text = "#subsys_name\thierarchy\tnum_cgroups\tenabled\n"),
    SYNTHETIC_FILE("cpuinfo", .write = write_cpus),
    SYNTHETIC_FILE("filesystems", .text = "nodev\tsysfs\nnodev\ttmpfs\nnodev\tproc\n"),
    SYNTHETIC_FILE("loadavg", .text = "0.00 0.00 0.00 1/1 1000\n"),
    SYNTHETIC_FILE("meminfo", .write = write_memory),
    SYNTHETIC_SYMLINK("mounts", .text = "self/mounts"),
    SYNTHETIC_FILE("stat", .write = write_statistics),
    SYNTHETIC_DIR("sys", settings, .is_partial = true),
    SYNTHETIC_FILE("uptime", .write = write_uptime),
    SYNTHETIC_DIR("", synthetic_process, .next = next_process, .is_of_task = true,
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

static const struct synthetic topology[] = {
    SYNTHETIC_FILE("core_id", .write = write_number),
    SYNTHETIC_FILE("core_siblings_list", .write = write_cpu_range),
    SYNTHETIC_FILE("physical_package_id", .text = "0\n"),
    SYNTHETIC_FILE("thread_siblings_list", .write = write_number),
    { 0 },
};

static const struct synthetic cpus[] = {
    SYNTHETIC_FILE("online", .write = write_cpu_range),
    SYNTHETIC_FILE("possible", .write = write_cpu_range),
    SYNTHETIC_FILE("present", .write = write_cpu_range),
    SYNTHETIC_DIR("cpu", SYNTHETIC_ROWS(SYNTHETIC_DIR("topology", topology, .is_partial = true)),
                  .next = synthetic_next_cpu, .is_partial = true),
    { 0 },
};

static const struct synthetic large_pages[] = {
    SYNTHETIC_FILE("enabled", .text = "always madvise [never]\n"),
    SYNTHETIC_FILE("hpage_pmd_size", .text = "2097152\n"),
    { 0 },
};

static const struct synthetic devices[] = {
    SYNTHETIC_DIR("system", SYNTHETIC_ROWS(SYNTHETIC_DIR("cpu", cpus, .is_partial = true)),
                  .is_partial = true),
    { 0 },
};

static const struct synthetic kernel[] = {
    SYNTHETIC_DIR("mm", SYNTHETIC_ROWS(SYNTHETIC_DIR("transparent_hugepage", large_pages, )), ),
    { 0 },
};

const struct synthetic synthetic_sys[] = {
    SYNTHETIC_DIR("devices", devices, .is_partial = true),
    SYNTHETIC_DIR("fs", SYNTHETIC_ROWS(SYNTHETIC_DIR("cgroup", NULL, )), ),
    SYNTHETIC_DIR("kernel", kernel, .is_partial = true),
    { 0 },
};
