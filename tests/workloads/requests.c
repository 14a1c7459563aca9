/*
 * Marks its work as Valgrind's clients do, in the way that its argument names. A round of spin()
 * is two instructions.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

#define CACHEGRIND_START 0x43470000
#define CACHEGRIND_STOP  0x43470001

static __attribute__((noinline)) void spin(long rounds)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds));
}

static __attribute__((noinline)) void spin_twice(long rounds)
{
    spin(rounds);
    spin(rounds);
    __asm__ volatile("");
}

static __attribute__((noinline)) void measure(const char *name, void (*work)(long), long rounds)
{
    spin(50000);
    CALLGRIND_START_INSTRUMENTATION;
    work(rounds);
    CALLGRIND_STOP_INSTRUMENTATION;
    spin(50000);
    CALLGRIND_DUMP_STATS_AT(name);
}

static void *spin_in_thread(void *rounds)
{
    spin((long)rounds);
    return NULL;
}

static void spin_elsewhere(long rounds)
{
    pthread_t thread;

    pthread_create(&thread, NULL, spin_in_thread, (void *)rounds);
    pthread_join(thread, NULL);
}

/* Another process's work is no part of a benchmark. */
static void spin_in_child(long rounds)
{
    if (fork() == 0) {
        spin(rounds);
        _exit(0);
    }
    wait(NULL);
}

static volatile char pages[2][64][4096];

static void touch_pages(long set)
{
    for (size_t i = 0; i < 64; i++)
        pages[set][i][0] = 1;
}

/* Between its benchmarks lies enough work for the model to be stopped. */
static void with_pauses(void)
{
    measure("first", spin, 1000);
    spin(20000000);
    getppid();
    touch_pages(0);
    measure("old pages", touch_pages, 0);
    spin(20000000);
    getppid();
    measure("new pages", touch_pages, 1);
    measure("thread", spin_elsewhere, 1000000);
}

/* Like pytest-codspeed, it never asks for the counts to be zeroed. */
static void as_codspeed(long rounds)
{
    char long_name[1025] = "";

    memset(long_name, 'n', sizeof(long_name) - 1);
    CALLGRIND_DUMP_STATS_AT("Metadata: requests 1.0");
    measure("small", spin, 1000);
    measure("large", spin, rounds);
    measure("twice", spin_twice, 1000);
    measure("thread", spin_elsewhere, 1000000);
    measure("child", spin_in_child, 1000000);
    measure(long_name, spin, 1000);
}

static void by_toggling(void)
{
    CALLGRIND_TOGGLE_COLLECT;
    spin_elsewhere(1000000);
    CALLGRIND_TOGGLE_COLLECT;
    spin(1000000);
    CALLGRIND_DUMP_STATS_AT("toggled");
    CALLGRIND_TOGGLE_COLLECT;
    spin(1000000);
    CALLGRIND_ZERO_STATS;
    spin(5000);
    CALLGRIND_DUMP_STATS;
    CALLGRIND_TOGGLE_COLLECT;
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    long number = argc > 2 ? strtol(argv[2], NULL, 10) : 3000;

    printf("valgrind=%u\n", RUNNING_ON_VALGRIND);
    fflush(stdout);
    if (strcmp(way, "codspeed") == 0)
        as_codspeed(number);
    if (strcmp(way, "pauses") == 0)
        with_pauses();
    if (strcmp(way, "toggle") == 0)
        by_toggling();
    if (strcmp(way, "dump") == 0) {
        spin(1000000);
        CALLGRIND_DUMP_STATS_AT("from the start");
    }
    if (strcmp(way, "cachegrind") == 0) {
        VALGRIND_DO_CLIENT_REQUEST_STMT(CACHEGRIND_START, 0, 0, 0, 0, 0);
        spin(number);
        VALGRIND_DO_CLIENT_REQUEST_STMT(CACHEGRIND_STOP, 0, 0, 0, 0, 0);
    }
    for (long i = 1; strcmp(way, "many") == 0 && i <= number; i++) {
        char name[32];

        snprintf(name, sizeof(name), "%ld", i);
        CALLGRIND_ZERO_STATS;
        spin(i);
        CALLGRIND_DUMP_STATS_AT(name);
    }
    return 0;
}
