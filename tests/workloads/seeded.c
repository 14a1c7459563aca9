/* Does an amount of work that depends on what its argument names, or on nothing. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

static void work(uint64_t turns)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns));
}

static uint64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

int main(int argc, char **argv)
{
    const char *mode = argv[argc - 1];
    uint64_t seed = 0;

    if (!strcmp(mode, "random") && getrandom(&seed, sizeof(seed), 0) < 0)
        return 1;
    if (!strcmp(mode, "clock"))
        seed = now_ns();
    if (!strcmp(mode, "rdtsc"))
        seed = __builtin_ia32_rdtsc();
    if (!strcmp(mode, "fragile") && now_ns() > 1000000000)
        return 1;
    if (!strcmp(mode, "paced"))
        for (uint64_t start_ns = now_ns(); now_ns() - start_ns < 5000000;)
            work(50000);

    /* It reads the clock, as a program that logs its time does, and works the same regardless. */
    if (!strcmp(mode, "timed") && !now_ns())
        return 1;
    for (int i = 0; i < 10; i++) {
        work(100000 + seed % 100003);
        getppid();
    }
    return 0;
}
