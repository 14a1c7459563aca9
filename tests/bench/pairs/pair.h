/*
 * A pair is one function that does a job in two ways. Each file is built twice, with AFTER as 0 and
 * as 1, and the program runs the pair that its argument names.
 */
#pragma once

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef AFTER
#define AFTER 0
#endif

#define PAIR(name)                                                                                 \
    long pair_##name(void);                                                                        \
    long pair_##name(void)

/* The compiler must compute the value, and may assume nothing of it afterwards. */
#define KEEP(value) __asm__ volatile("" : "+r"(value) : : "memory")
#define APART       __attribute__((noinline))

static inline uint32_t next_random(void)
{
    static uint64_t state = 1;

    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33);
}

static inline void need(int succeeded)
{
    if (!succeeded)
        abort();
}

/* Zeroed. It lasts until the program ends, unless it is freed. */
static inline void *take(size_t count, size_t size_bytes)
{
    void *block = calloc(count, size_bytes);

    need(block != NULL);
    KEEP(block);
    return block;
}

static inline int *random_numbers(size_t count, int limit)
{
    int *numbers = take(count, sizeof(int));

    for (size_t i = 0; i < count; i++)
        numbers[i] = (int)(next_random() % limit);
    return numbers;
}

static inline int compare_numbers(const void *one, const void *other)
{
    return (*(const int *)one > *(const int *)other) - (*(const int *)one < *(const int *)other);
}

int main(int argc, char **argv)
{
    char name[64];

    snprintf(name, sizeof(name), "pair_%s", argv[argc - 1]);

    long (*pair)(void) = (long (*)(void))dlsym(RTLD_DEFAULT, name);

    need(pair != NULL);
    printf("%ld\n", pair());
    return 0;
}
