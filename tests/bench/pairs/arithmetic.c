/* About as many instructions, but dearer ones, or ones that must wait for each other. */
#include "pair.h"

#include <math.h>
#include <pthread.h>

#define ROUNDS 2000000

PAIR(modulo_for_mask)
{
    uint64_t size = 1024, slot = 1;

    KEEP(size);
    for (long i = 0; i < ROUNDS; i++)
        slot = AFTER ? (slot * 5 + i) % size : (slot * 5 + i) & (size - 1);
    return (long)slot;
}

PAIR(divisor_not_constant)
{
    uint32_t base = 10;
    long digits = 0;

    if (AFTER)
        KEEP(base);
    for (uint32_t i = 0; i < ROUNDS / 4; i++)
        for (uint32_t left = i + 1000000; left; left /= base)
            digits += left % base;
    return digits;
}

PAIR(divide_for_reciprocal)
{
    static double values[1024];

    for (int round = 1; round < ROUNDS / 512; round++) {
        double *at = values, scale = round, reciprocal = 1 / scale;

        KEEP(at);
        for (int i = 0; i < 1024; i++)
            at[i] = AFTER ? (at[i] + 1) / scale : (at[i] + 1) * reciprocal;
    }
    return (long)values[0];
}

PAIR(root_for_square)
{
    long near = 0;

    for (int i = 0; i < ROUNDS; i++) {
        double x = i & 1023, y = i >> 10, square = x * x + y * y;

        near += AFTER ? sqrt(square) < 500 : square < 250000;
    }
    return near;
}

PAIR(one_accumulator)
{
    double *values = take(1024, sizeof(double)), sums[4] = { 0 };

    for (int round = 0; round < ROUNDS / 256; round++) {
        KEEP(values);
        for (int i = 0; i < 1024; i += 4) {
            sums[0] += values[i];
            sums[AFTER ? 0 : 1] += values[i + 1];
            sums[AFTER ? 0 : 2] += values[i + 2];
            sums[AFTER ? 0 : 3] += values[i + 3];
        }
    }
    return (long)(sums[0] + sums[1] + sums[2] + sums[3]);
}

PAIR(atomic_counter)
{
    static long counts[16];

    for (uint32_t i = 0; i < 2 * ROUNDS; i++) {
        long *count = &counts[i * 2654435761U >> 28];

        KEEP(count);
        if (AFTER)
            __atomic_fetch_add(count, 1, __ATOMIC_SEQ_CST);
        else
            ++*count;
    }
    return counts[0];
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *add_items(void *total)
{
    for (int batch = 0; batch < ROUNDS / 400; batch++)
        for (int i = 0; i < 100; i++) {
            if (AFTER || i == 0)
                pthread_mutex_lock(&lock);
            *(long *)total += next_random() % 7;
            if (AFTER || i == 99)
                pthread_mutex_unlock(&lock);
        }
    return NULL;
}

PAIR(lock_for_each_item)
{
    pthread_t thread;
    long total = 0;

    need(!pthread_create(&thread, NULL, add_items, &total));
    pthread_join(thread, NULL);
    return total;
}
