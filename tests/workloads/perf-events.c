/*
 * Counts loops of known length by perf_event_open. Each measurement is made for two lengths, and
 * the difference must be exactly the added turns: two instructions and one branch each.
 *
 * Usage: perf-events TURNS EVENT_COUNT, where the events are instructions and then branches.
 */
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "show.h"

#define EXPECT(value, wanted) expect(#value, (long)(value), (long)(wanted))

static const struct perf_event_attr instructions = {
    .size = sizeof(instructions),
    .config = PERF_COUNT_HW_INSTRUCTIONS,
    .exclude_kernel = 1,
};
static long turns, event_count, failures;

static void expect(const char *what, long value, long wanted)
{
    if (value != wanted) {
        printf("%s is %ld, not %ld\n", what, value, wanted);
        failures++;
    }
}

static void spin(long count)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(count) : : "cc");
}

/* Returns the negated error. */
static int open_event(struct perf_event_attr attr, int leader)
{
    long fd = syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);

    return fd < 0 ? -errno : (int)fd;
}

static long read_count(int fd)
{
    long count;

    return read(fd, &count, sizeof(count)) == sizeof(count) ? count : -errno;
}

static __attribute__((noipa)) long count_by_read(int fd, long count)
{
    long before = read_count(fd);

    spin(count);
    return read_count(fd) - before;
}

/* The first RDPMC, the MOV and the loop retire between the two readings. */
static long count_by_rdpmc(uint32_t index, long count)
{
    uint32_t before, after;

    __asm__ volatile("rdpmc; mov %%eax, %0; 1: dec %2; jnz 1b; rdpmc"
                     : "=&r"(before), "=&a"(after), "+r"(count)
                     : "c"(index)
                     : "rdx", "cc");
    return after - before;
}

/* Two threads do this at once, and take turns in the middle of their loops. */
static void *count_own_work(void *unused)
{
    int fd = open_event(instructions, -1);
    const struct perf_event_mmap_page *page = mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0);

    EXPECT(count_by_read(fd, 1 + turns) - count_by_read(fd, 1), 2 * turns);
    EXPECT(page->cap_user_rdpmc && page->pmc_width == 48 && page->index, 1);

    long before = read_count(fd), reading = page->offset + __builtin_ia32_rdpmc(page->index - 1);

    sched_yield();
    EXPECT(before < reading && reading < read_count(fd) && read_count(fd) < before + 1000, 1);
    close(fd); /* the mapping keeps the event */
    EXPECT(count_by_rdpmc(page->index - 1, turns), 2 + 2 * turns);
    return unused;
}

struct group_reading {
    long count, enabled_ns, running_ns;
    struct {
        long value, id;
    } events[3];
};

static __attribute__((noipa)) struct group_reading count_as_group(int leader, long count)
{
    struct group_reading reading = { 0 };

    ioctl(leader, PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP);
    ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
    spin(count);
    ioctl(leader, PERF_EVENT_IOC_DISABLE, 0);
    spin(count);
    EXPECT(read(leader, &reading, sizeof(reading)), (3 + 2 * (1 + event_count)) * sizeof(long));
    return reading;
}

static void try_a_group(void)
{
    struct perf_event_attr dummy = instructions, branches = instructions;
    long id = 0;

    dummy.type = PERF_TYPE_SOFTWARE;
    dummy.config = PERF_COUNT_SW_DUMMY;
    dummy.disabled = 1;
    dummy.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED |
                        PERF_FORMAT_TOTAL_TIME_RUNNING;
    branches.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS;

    int leader = open_event(dummy, -1), member = open_event(instructions, leader);

    EXPECT(open_event(branches, leader), event_count > 1 ? member + 1 : -ENOENT);
    EXPECT(open_event(instructions, member), -EINVAL);
    EXPECT(read_count(leader), -ENOSPC);
    EXPECT(read_count(member), 0);

    struct group_reading few = count_as_group(leader, 1), more = count_as_group(leader, 1001);

    ioctl(member, PERF_EVENT_IOC_ID, &id);
    EXPECT(more.count, 1 + event_count);
    EXPECT(more.events[0].value, 0);
    EXPECT(more.events[1].id, id);
    EXPECT(more.events[1].value - few.events[1].value, 2000);
    EXPECT(more.events[2].value - few.events[2].value, event_count > 1 ? 1000 : 0);
    EXPECT(more.enabled_ns, 2 * few.enabled_ns + 2000); /* a reset leaves the times alone */
    EXPECT(more.running_ns, more.enabled_ns);
}

/* The child spins both before its exec and after it, and so does the parent. */
static long count_a_child(const char *self, int inherits, long before, const char *after)
{
    struct perf_event_attr attr = instructions;

    attr.disabled = attr.enable_on_exec = 1;
    attr.inherit = inherits;

    int fd = open_event(attr, -1), is_child = !fork();

    spin(before);
    if (is_child)
        _exit(execl(self, self, after, NULL));
    wait(NULL);
    return read_count(fd);
}

static void try_refusals(void)
{
    struct perf_event_attr attr = instructions;

    attr.config = PERF_COUNT_HW_BRANCH_MISSES;
    EXPECT(open_event(attr, -1), -ENOENT);
    EXPECT(open_event(instructions, 1), -EBADF);
    attr = instructions;
    attr.exclude_kernel = 0;
    EXPECT(open_event(attr, -1), -EACCES);
    attr.size = 8;
    EXPECT(open_event(attr, -1), -E2BIG);
}

int main(int argc, char **argv)
{
    pthread_t other;

    turns = strtol(argv[1], NULL, 10);
    if (argc == 2) {
        spin(turns);
        return 0;
    }
    event_count = strtol(argv[2], NULL, 10);
    pthread_create(&other, NULL, count_own_work, NULL);
    count_own_work(NULL);
    pthread_join(other, NULL);
    try_a_group();
    try_refusals();
    EXPECT(count_a_child(argv[0], 1, 500, "3000") - count_a_child(argv[0], 1, 1, "1000"), 4000);
    EXPECT(count_a_child(argv[0], 0, 1, "1000"), 0);
    printf("%ld failures\n", failures);
    return failures != 0;
}
