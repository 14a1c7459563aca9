/* Layout, allocation and the amount of memory that is touched. */
#include "pair.h"

#define SIDE 1024

PAIR(columns_for_rows)
{
    int *matrix = random_numbers((size_t)SIDE * SIDE, 100);
    long sum = 0;

    for (int round = 0; round < 4; round++)
        for (int i = 0; i < SIDE; i++)
            for (int j = 0; j < SIDE; j++) {
                sum += AFTER ? matrix[j * SIDE + i] : matrix[i * SIDE + j];
                KEEP(sum);
            }
    return sum;
}

PAIR(struct_grew)
{
    struct particle {
        long position, speed;
        char name[AFTER ? 112 : 8];
    } *particles = take(50000, sizeof(*particles));

    for (int round = 0; round < 60; round++) {
        for (int i = 0; i < 50000; i++)
            particles[i].position += particles[i].speed + i;
        KEEP(particles);
    }
    return particles[7].position;
}

PAIR(list_scattered)
{
    int count = 100000, *order = take(count, sizeof(int));
    struct node {
        struct node *next;
        long values[3];
    } *nodes = take(count, sizeof(*nodes));
    long sum = 0;

    for (int i = 0; i < count; i++) {
        int other = AFTER ? (int)(next_random() % (i + 1)) : i;

        order[i] = order[other];
        order[other] = i;
    }
    for (int i = 1; i < count; i++)
        nodes[order[i - 1]].next = &nodes[order[i]];
    for (int round = 0; round < 15; round++)
        for (struct node *node = &nodes[order[0]]; node; node = node->next)
            sum += node->values[0] + 1;
    return sum;
}

PAIR(table_too_sparse)
{
    uint32_t size = AFTER ? 1 << 22 : 1 << 14, *table = take(size, sizeof(*table));

    for (int i = 0; i < 2000000; i++)
        table[next_random() % size]++;
    return table[0];
}

PAIR(stride_of_a_page)
{
    size_t stride = AFTER ? 4096 : 4160;
    char *rows = memset(take(256, stride), 1, 256 * stride);
    long sum = 0;

    for (int column = 0; column < 16384; column++)
        for (size_t row = 0; row < 256; row++) {
            sum += rows[row * stride + column / 4];
            KEEP(sum);
        }
    return sum;
}

PAIR(malloc_for_stack)
{
    long sum = 0;

    for (int i = 0; i < 500000; i++) {
        char local[64], *buffer = AFTER ? malloc(64) : local;

        need(buffer != NULL);
        memset(buffer, i, 64);
        KEEP(buffer);
        sum += buffer[i % 64];
        if (AFTER)
            free(buffer);
    }
    return sum;
}

PAIR(array_grows_by_a_constant)
{
    int *items = NULL;
    size_t room = 0;

    for (size_t count = 0; count < 1000000; count++) {
        if (count == room) {
            room = AFTER ? room + 16384 : 2 * room + 16;

            int *larger = malloc(room * sizeof(int));

            need(larger != NULL);
            if (count)
                memcpy(larger, items, count * sizeof(int));
            free(items);
            items = larger;
        }
        items[count] = (int)count;
    }
    return items[5];
}

PAIR(whole_buffer_cleared)
{
    char *buffer = take(1 << 17, 1);
    size_t cleared_bytes = AFTER ? 1 << 17 : 512;
    long sum = 0;

    KEEP(cleared_bytes);
    for (int request = 0; request < 3000; request++) {
        memset(buffer, 0, cleared_bytes);
        for (int i = 0; i < 512; i++)
            sum += buffer[i] += (char)next_random();
    }
    return sum;
}

PAIR(pool_touched_at_start)
{
    char *pool = take(1 << 24, 1);
    long sum = 0;

    for (int offset = 0; AFTER && offset < 1 << 24; offset += 4096)
        pool[offset] = 1;
    for (int i = 0; i < 3000000; i++)
        sum += pool[next_random() % 65536]++;
    return sum;
}

struct settings {
    long values[256];
};

static APART long by_value(struct settings settings, int i)
{
    KEEP(i);
    return settings.values[i % 256];
}

static APART long by_pointer(const struct settings *settings, int i)
{
    KEEP(i);
    return settings->values[i % 256];
}

PAIR(struct_passed_by_value)
{
    struct settings *settings = take(1, sizeof(*settings));
    long sum = 0;

    for (int i = 0; i < 300000; i++)
        sum += (AFTER ? by_value(*settings, i) : by_pointer(settings, i)) + next_random();
    return sum;
}
