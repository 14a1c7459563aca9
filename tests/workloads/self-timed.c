/*
 * self-timed ROUNDS ITERATIONS times itself and reports as Go's harness does. A round is four
 * instructions, one of them a division, which costs more than four cycles.
 *
 * With a third argument it is also like another harness. --poll first reads its clock for a second
 * of the time of day, as pytest-benchmark does. --bench names a variable that Rust's reads.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Returns how far the monotonic clock has moved. */
static double poll_clock(void)
{
    double start_ns = now_ns(CLOCK_MONOTONIC), last_ns = start_ns;

    for (double end_ns = now_ns(CLOCK_REALTIME) + 1e9; now_ns(CLOCK_REALTIME) < end_ns;)
        last_ns = now_ns(CLOCK_MONOTONIC);
    return last_ns - start_ns;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;

    const char *way = argc > 3 ? argv[3] : "";

    if (strcmp(way, "--poll") == 0)
        printf("polled for %.0f ns\n", poll_clock());
    if (strcmp(way, "--bench") == 0)
        puts("RUST_TEST_THREADS");

    long rounds = strtol(argv[1], NULL, 10), iterations = strtol(argv[2], NULL, 10);
    double start_ns = now_ns(CLOCK_MONOTONIC);

    for (long i = 0; i < iterations; i++) {
        long left = rounds, quotient = 1;

        __asm__ volatile("1: xor %%edx, %%edx; div %0; dec %0; jnz 1b"
                         : "+r"(left), "+a"(quotient)
                         :
                         : "rdx");
    }
    printf("BenchmarkDivide \t%8ld\t%10.0f ns/op\n", iterations,
           (now_ns(CLOCK_MONOTONIC) - start_ns) / (double)iterations);
    return 0;
}
