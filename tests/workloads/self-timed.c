/*
 * self-timed ROUNDS ITERATIONS times itself and reports as Go's harness does. A round is four
 * instructions, one of them a division, which costs more than four cycles.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;

    long rounds = strtol(argv[1], NULL, 10), iterations = strtol(argv[2], NULL, 10);
    double start_ns = now_ns();

    for (long i = 0; i < iterations; i++) {
        long left = rounds, quotient = 1;

        __asm__ volatile("1: xor %%edx, %%edx; div %0; dec %0; jnz 1b"
                         : "+r"(left), "+a"(quotient)
                         :
                         : "rdx");
    }
    printf("BenchmarkDivide \t%8ld\t%10.0f ns/op\n", iterations,
           (now_ns() - start_ns) / (double)iterations);
    return 0;
}
