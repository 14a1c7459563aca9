/*
 * Times misses, mispredicts and Linux's services natively, in cycles, for lib/model/weights.h.
 * Each figure is the least of many short tries, in CPU time, so a busy machine does little harm.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TRIES      15
#define KIB        1024L
#define MIB        (1024 * KIB)
#define LINE_BYTES 64
#define PAGE_BYTES 4096
#define AREA_BYTES (256 * MIB)
#define LINKS      (LINE_BYTES / sizeof(void *))
#define KEEP(x)    __asm__ volatile("" : "+r"(x))

static double cycles_per_ns = 1;
static char *area;
static long span_bytes; /* of `area` that a test uses */
static int file, pipes[2][2];
static uint64_t random_state = 1;

static uint64_t next_random(void)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return random_state >> 33;
}

/* Of this process and its children. */
static double cpu_ns(void)
{
    struct timespec own;
    struct rusage children;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own);
    getrusage(RUSAGE_CHILDREN, &children);
    return 1e9 * (double)(own.tv_sec + children.ru_utime.tv_sec + children.ru_stime.tv_sec) +
           1e3 * (double)(children.ru_utime.tv_usec + children.ru_stime.tv_usec) +
           (double)own.tv_nsec;
}

static double cycles_each(void (*work)(long count), long count)
{
    double least_ns = 1e18;

    for (int i = 0; i < TRIES; i++) {
        double start_ns = cpu_ns();

        work(count);

        double spent_ns = cpu_ns() - start_ns;

        least_ns = spent_ns < least_ns ? spent_ns : least_ns;
    }
    return least_ns * cycles_per_ns / (double)count;
}

static void show(const char *what, double cycles)
{
    printf("%-44s %10.1f\n", what, cycles);
    fflush(stdout);
}

static void need(int succeeded)
{
    if (!succeeded) {
        perror("weights");
        exit(1);
    }
}

/* Three cycles each, on every x86-64 core since 2008. */
static void multiply(long count)
{
    for (long value = 3; count--;)
        __asm__ volatile("imul %0, %0" : "+r"(value));
}

/* Links the lines of the span into one random cycle (Sattolo's shuffle). */
static void link_lines(void)
{
    void **links = (void **)area;
    size_t lines = span_bytes / LINE_BYTES;

    for (size_t i = 0; i < lines; i++)
        links[i * LINKS] = (void *)&links[i * LINKS];
    for (size_t i = lines - 1; i; i--) {
        size_t other = next_random() % i;
        void *link = links[i * LINKS];

        links[i * LINKS] = links[other * LINKS];
        links[other * LINKS] = link;
    }
}

static void chase(long count)
{
    static long offset;
    void **at = (void **)(area + offset % span_bytes);

    while (count--)
        at = (void **)*at;
    offset = (char *)at - area;
}

static void load_at_random(long count)
{
    uint64_t state = next_random(), sum = 0;

    while (count--) {
        state += 0x9e3779b97f4a7c15;
        sum += area[(state * state >> 30) & (span_bytes - LINE_BYTES)];
        KEEP(sum);
    }
}

static void load_in_order(long count)
{
    static long next;
    long offset = next, sum = 0;

    for (; count--; offset += LINE_BYTES) {
        sum += area[offset & (span_bytes - 1)];
        KEEP(sum);
    }
    next = offset;
}

static void branch(long count)
{
    for (long i = 0; i < count; i++)
        __asm__ volatile("testb $1, %0; jz 1f; nop; 1:" : : "m"(area[i]) : "cc");
}

static void store_string(long count)
{
    for (long done = 0; done < count; done += span_bytes) {
        char *to = area;
        long left = span_bytes;

        __asm__ volatile("rep stosb" : "+D"(to), "+c"(left) : "a"(1) : "memory");
    }
}

static void call_nothing(long count)
{
    while (count--)
        syscall(SYS_getppid);
}

static void read_clock(long count)
{
    for (struct timespec now; count--;)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

static void read_file(long count)
{
    while (count--)
        need(pread(file, area, span_bytes, 0) == span_bytes);
}

static void write_file(long count)
{
    while (count--)
        need(pwrite(file, area, span_bytes, 0) == span_bytes);
}

static void look_up_path(long count)
{
    for (struct stat status; count--;)
        need(!stat("/usr/lib/x86_64-linux-gnu/libc.so.6", &status));
}

static void map_and_touch(long count)
{
    while (count--) {
        volatile char *pages = mmap(NULL, span_bytes + PAGE_BYTES, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        need(pages != MAP_FAILED);
        for (long offset = 0; offset < span_bytes; offset += PAGE_BYTES)
            pages[offset] = 1;
        munmap((void *)pages, span_bytes + PAGE_BYTES);
    }
}

static void *echo(void *count)
{
    char byte;

    for (long i = 0; i < *(long *)count; i++)
        need(read(pipes[0][0], &byte, 1) == 1 && write(pipes[1][1], &byte, 1) == 1);
    return NULL;
}

static void pass_byte(long count)
{
    pthread_t thread;
    char byte = 0;

    need(!pthread_create(&thread, NULL, echo, &count));
    for (long i = 0; i < count; i++)
        need(write(pipes[0][1], &byte, 1) == 1 && read(pipes[1][0], &byte, 1) == 1);
    pthread_join(thread, NULL);
}

static void start_threads(long count)
{
    while (count--)
        pass_byte(0);
}

static void start_processes(long count, int executes)
{
    while (count--) {
        pid_t child = fork();

        need(child >= 0);
        if (!child && executes)
            execl("/proc/self/exe", "weights", "exit", NULL);
        if (!child)
            _exit(0);
        waitpid(child, NULL, 0);
    }
}

static void fork_only(long count)
{
    start_processes(count, 0);
}

static void fork_and_execute(long count)
{
    start_processes(count, 1);
}

static void measure_services(void)
{
    FILE *scratch = tmpfile();

    need(scratch && !pipe(pipes[0]) && !pipe(pipes[1]));
    file = fileno(scratch);
    show("system call that does nothing", cycles_each(call_nothing, 5000));
    show("clock_gettime", cycles_each(read_clock, 20000));
    show("stat of a path", cycles_each(look_up_path, 1000));
    span_bytes = 1;
    show("write of a byte to a file", cycles_each(write_file, 1000));
    show("read of a byte", cycles_each(read_file, 1000));
    span_bytes = 64 * KIB;
    show("write, for each KiB", cycles_each(write_file, 100) / 64);
    show("read, for each KiB", cycles_each(read_file, 100) / 64);
    span_bytes = 0;
    show("mmap or munmap", cycles_each(map_and_touch, 1000) / 2);
    span_bytes = 1024L * PAGE_BYTES;
    show("first touch of a page, and its release", cycles_each(map_and_touch, 1) / 1024);
    show("call that waits for a thread or wakes it", cycles_each(pass_byte, 200) / 4);
    show("thread", cycles_each(start_threads, 20));
    show("fork, exit and wait", cycles_each(fork_only, 5));
    show("the same with execve of a static program", cycles_each(fork_and_execute, 5));
}

static void measure_memory(void)
{
    static const long spans_kib[] = { 16, 128, 4096, AREA_BYTES / KIB };
    char what[64];

    for (size_t i = 0; i < sizeof(spans_kib) / sizeof(*spans_kib); i++) {
        span_bytes = spans_kib[i] * KIB;
        link_lines();
        snprintf(what, sizeof(what), "load in %ld KiB: chased", spans_kib[i]);
        show(what, cycles_each(chase, 100000));
        show("  at random, independent", cycles_each(load_at_random, 200000));
        show("  each line in order", cycles_each(load_in_order, 500000));
    }
    for (span_bytes = 16 * KIB; span_bytes <= MIB; span_bytes *= 64) {
        snprintf(what, sizeof(what), "rep stosb of %ld KiB, for each 100 bytes", span_bytes / KIB);
        show(what, 100 * cycles_each(store_string, 32 * MIB));
    }
    memset(area, 0, MIB);

    double predicted = cycles_each(branch, MIB / 2);

    for (long i = 0; i < MIB; i++)
        area[i] = (char)(next_random() >> 8);
    show("mispredict", 2 * (cycles_each(branch, MIB / 2) - predicted));
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        return 0;
    area = mmap(NULL, AREA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    need(area != MAP_FAILED);
    cycles_per_ns = 3 / cycles_each(multiply, 2000000);
    show("cycles in a microsecond", 1000 * cycles_per_ns);
    measure_services(); /* first, while a fork has little to copy */
    measure_memory();
    return 0;
}
