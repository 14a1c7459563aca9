/* Changes that only move code or data, which no gate should fail in either direction. */
#include "pair.h"

/* Code that never runs, in front of the rest. */
#if AFTER
__asm__(".text; .skip 5000, 0xcc");
#endif

static struct {
    char added[AFTER ? 1000 : 8];
    int counts[6000];
} globals;

PAIR(moved_code)
{
    int *numbers = random_numbers(100000, 1000000);

    qsort(numbers, 100000, sizeof(int), compare_numbers);
    return numbers[500];
}

PAIR(moved_globals)
{
    for (int i = 0; i < 5000000; i++)
        globals.counts[next_random() % 6000]++;
    return globals.counts[0];
}

PAIR(moved_heap)
{
    struct node {
        struct node *children[2];
        uint32_t key;
    } *root = take(1, AFTER ? 3000 : sizeof(*root));
    long depth = 0;

    for (int i = 0; i < 50000; i++) {
        uint32_t key = next_random();
        struct node **link = &root;

        for (; *link; depth++)
            link = &(*link)->children[key > (*link)->key];
        *link = take(1, sizeof(**link));
        (*link)->key = key;
    }
    return depth;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static APART long count_paths(int right, int down)
{
    return right && down ? count_paths(right - 1, down) + count_paths(right, down - 1) : 1;
}

PAIR(moved_stack)
{
    char frame[AFTER ? 2600 : 16], *kept = frame;

    KEEP(kept);

    long paths = count_paths(12, 12);

    KEEP(kept);
    return paths;
}

PAIR(moved_branches)
{
    int *text = random_numbers(20000, 128);
    long words = 0, digits = 0;

    for (int round = 0; round < 100; round++)
        for (int i = 0; i < 20000; i++) {
            if (text[i] <= ' ') {
                words++;
                KEEP(words);
            } else if (text[i] >= '0' && text[i] <= '9') {
                digits += text[i];
                KEEP(digits);
            }
        }
    return words + digits;
}
