/* A process's directory in /proc, and those of its tasks: proc(5). */
#include "linux/fs/descriptors.h"
#include "linux/fs/synthetic.h"
#include "linux/task/usage.h"

#define MAPS_NAME_COLUMN 73
#define UNLIMITED        UINT64_MAX

static const struct area *first_area(const struct process *process)
{
    return process->areas ? areas_first(process->areas) : NULL;
}

struct sizes {
    uint64_t mapped_bytes, resident_bytes;
    struct memory_use use;
};

static struct sizes sizes_of(const struct process *process)
{
    struct sizes sizes = { .use = usage_of_process(process) };

    sizes.resident_bytes = usage_resident_bytes(process);
    for (const struct area *area = first_area(process); area; area = area_next(area))
        sizes.mapped_bytes += area->end - area->start;
    return sizes;
}

static unsigned task_count(const struct process *process)
{
    unsigned count = 0;

    for (const struct task *task = process->tasks; task; task = task->next)
        count++;
    return MAX(count, 1);
}

static const char *state_of(const struct subject *subject)
{
    if (!subject->task)
        return "Z (zombie)";
    return subject->task->thread.waits ? "S (sleeping)" : "R (running)";
}

static const char *name_of(const struct subject *subject)
{
    return subject->task ? subject->task->name : "";
}

static int id_of(const struct subject *subject)
{
    return subject->task ? subject->task->tid : subject->process->pid;
}

static int parent_of(const struct process *process)
{
    return process->parent ? process->parent->pid : INIT_PID;
}

static void write_memory(const struct subject *subject, struct extent range, struct text *text)
{
    uint64_t size_bytes = MIN(range.end - range.start, text->capacity_bytes - 1);

    if (subject->task && !get_user(subject->task, text->bytes, range.start, size_bytes))
        text->length = size_bytes;
}

static void write_arguments(const struct subject *subject, struct text *text)
{
    write_memory(subject, subject->process->arguments, text);
}

static void write_environment(const struct subject *subject, struct text *text)
{
    write_memory(subject, subject->process->environment, text);
}

static void write_auxiliary(const struct subject *subject, struct text *text)
{
    write_memory(subject, subject->process->auxiliary, text);
}

static void write_name(const struct subject *subject, struct text *text)
{
    format_append(text, "%s\n", name_of(subject));
}

static const char *kind_of(const struct area *area)
{
    if (area->flags & AREA_STACK)
        return "[stack]";
    return area->flags & AREA_BRK ? "[heap]" : NULL;
}

static void write_maps(const struct subject *subject, struct text *text)
{
    for (const struct area *area = first_area(subject->process); area; area = area_next(area)) {
        size_t name_start = text->length + MAPS_NAME_COLUMN;
        const char *kind = kind_of(area);

        format_append(
            text, "%08lx-%08lx %c%c%c%c %08lx 00:%02x %lu ", area->start, area->end,
            area->access & ACCESS_READ ? 'r' : '-', area->access & ACCESS_WRITE ? 'w' : '-',
            area->access & ACCESS_EXECUTE ? 'x' : '-', area->flags & AREA_SHARED ? 's' : 'p',
            area->node ? area->offset : 0, area->node != NULL, area->node ? area->node->inode : 0);
        for (size_t column = text->length; (kind || area->node) && column < name_start; column++)
            format_put(text, ' ');
        if (area->node)
            node_describe(area->node, text);
        format_append(text, "%s\n", kind ? kind : "");
    }
}

static void write_statistics(const struct subject *subject, struct text *text)
{
    const struct process *process = subject->process;
    struct sizes sizes = sizes_of(process);
    uint64_t spent_ns = 0;

    for (const struct task *task = process->tasks; task; task = task->next)
        if (task == subject->task || id_of(subject) == process->pid)
            spent_ns += task->thread.spent_ns;
    format_append(text, "%d (%s) %c %d %d %d 0 -1 0 %lu %lu 0 0 ", id_of(subject), name_of(subject),
                  *state_of(subject), parent_of(process), process->group, process->session,
                  sizes.use.touched_pages, process->children_memory.touched_pages);
    format_append(text, "%lu 0 0 0 20 0 %u 0 0 %lu %lu %lu ", spent_ns / NS_PER_TICK,
                  task_count(process), sizes.mapped_bytes, sizes.resident_bytes / PAGE_BYTES,
                  UNLIMITED);
    format_append(text, "0 0 %lu 0 0 0 0 0 0 0 0 0 17 0 0 0 0 0 0 0 0 0 %lu %lu %lu %lu 0\n",
                  process->auxiliary.start, process->arguments.start, process->arguments.end,
                  process->environment.start, process->environment.end);
}

static void write_sizes(const struct subject *subject, struct text *text)
{
    struct sizes sizes = sizes_of(subject->process);

    format_append(text, "%lu %lu 0 0 0 0 0\n", sizes.mapped_bytes / PAGE_BYTES,
                  sizes.resident_bytes / PAGE_BYTES);
}

static void write_signals(const struct subject *subject, struct text *text)
{
    const struct task *task = subject->task;
    uint64_t ignored = 0, caught = 0;

    for (unsigned i = 0; i < NSIG; i++) {
        uint64_t handler = subject->process->actions[i].handler;

        ignored |= handler == SIG_IGN ? BIT(i) : 0;
        caught |= handler > SIG_IGN ? BIT(i) : 0;
    }
    format_append(text, "SigPnd:\t%016lx\nShdPnd:\t%016lx\nSigBlk:\t%016lx\n",
                  task ? task->pending.set : 0, subject->process->pending.set,
                  task ? task->blocked : 0);
    format_append(text, "SigIgn:\t%016lx\nSigCgt:\t%016lx\n", ignored, caught);
}

static void write_status(const struct subject *subject, struct text *text)
{
    const struct process *process = subject->process;
    struct sizes sizes = sizes_of(process);
    unsigned last_cpu = subject->asker->system->cpu_count - 1;

    format_append(text, "Name:\t%s\n", name_of(subject));
    if (subject->task && subject->task->fs) {
        unsigned umask = subject->task->fs->umask;

        format_append(text, "Umask:\t0%u%u%u\n", umask >> 6, umask >> 3 & 7, umask & 7);
    }
    format_append(text, "State:\t%s\nTgid:\t%d\nPid:\t%d\nPPid:\t%d\nTracerPid:\t0\n",
                  state_of(subject), process->pid, id_of(subject), parent_of(process));
    for (const char *kind = "UG"; *kind; kind++)
        format_append(text, "%cid:\t%d\t%d\t%d\t%d\n", *kind, USER_ID, USER_ID, USER_ID, USER_ID);
    format_append(text, "VmSize:\t%8lu kB\nVmHWM:\t%8lu kB\nVmRSS:\t%8lu kB\nThreads:\t%u\n",
                  sizes.mapped_bytes / KIB,
                  process->areas ? process->areas->use.peak_bytes / KIB : 0,
                  sizes.resident_bytes / KIB, task_count(process));
    write_signals(subject, text);
    format_append(text, last_cpu ? "Cpus_allowed_list:\t0-%u\n" : "Cpus_allowed_list:\t%u\n",
                  last_cpu);
}

static struct node *find_program(const struct subject *subject)
{
    return subject->process->program;
}

static struct node *find_cwd(const struct subject *subject)
{
    return subject->task->fs ? subject->task->fs->cwd : NULL;
}

static struct node *find_open(const struct subject *subject)
{
    const struct open_file *file =
        subject->task->descriptors ? descriptor_any_file(subject->task, subject->number) : NULL;

    return file ? file->node : NULL;
}

static int next_descriptor(const struct subject *subject, int from)
{
    const struct descriptors *table = subject->task ? subject->task->descriptors : NULL;

    for (; table && (uint32_t)from < table->capacity; from++)
        if (table->items[from].file)
            return from;
    return -1;
}

static int next_task(const struct subject *subject, int from)
{
    int least = -1;

    for (const struct task *task = subject->process ? subject->process->tasks : NULL; task;
         task = task->next)
        if (task->tid >= from && (least < 0 || task->tid < least))
            least = task->tid;
    return least;
}

static const struct synthetic open_files[] = {
    SYNTHETIC_SYMLINK("", .next = next_descriptor, .leads_to = find_open),
    { 0 },
};

/* A task's directory is its process's without the first row. */
static const struct synthetic tasks[] = {
    SYNTHETIC_DIR("", synthetic_process + 1, .next = next_task, .is_of_task = true,
                  .is_partial = true),
    { 0 },
};

const struct synthetic synthetic_process[] = {
    SYNTHETIC_DIR("task", tasks, ),
    SYNTHETIC_FILE("auxv", .write = write_auxiliary),
    SYNTHETIC_FILE("cgroup", .text = "0::/\n"),
    SYNTHETIC_FILE("cmdline", .write = write_arguments),
    SYNTHETIC_FILE("comm", .write = write_name),
    SYNTHETIC_SYMLINK("cwd", .leads_to = find_cwd),
    SYNTHETIC_FILE("environ", .write = write_environment),
    SYNTHETIC_SYMLINK("exe", .leads_to = find_program),
    SYNTHETIC_DIR("fd", open_files, ),
    SYNTHETIC_FILE("maps", .write = write_maps),
    SYNTHETIC_FILE("mountinfo", .text = "1 1 0:1 / / rw,noatime - tmpfs tmpfs rw\n"
                                        "2 1 0:1 / /proc rw,noatime - proc proc rw\n"),
    SYNTHETIC_FILE("mounts",
                   .text = "tmpfs / tmpfs rw,noatime 0 0\nproc /proc proc rw,noatime 0 0\n"),
    SYNTHETIC_SYMLINK("root", .text = "/"),
    SYNTHETIC_FILE("stat", .write = write_statistics),
    SYNTHETIC_FILE("statm", .write = write_sizes),
    SYNTHETIC_FILE("status", .write = write_status),
    { 0 },
};
