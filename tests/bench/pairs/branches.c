/* The same instructions on data that the predictor cannot learn. */
#include "pair.h"

#define COUNT 100000

static int *numbers_in_order_before(int limit)
{
    int *numbers = random_numbers(COUNT, limit);

    for (int i = 0; !AFTER && i < COUNT; i++)
        numbers[i] = i / (COUNT / limit);
    return numbers;
}

PAIR(filter_unsorted)
{
    int *numbers = numbers_in_order_before(100);
    long sum = 0;

    for (int round = 0; round < 30; round++)
        for (int i = 0; i < COUNT; i++)
            if (numbers[i] >= 50) {
                sum += numbers[i];
                KEEP(sum);
            }
    return sum;
}

PAIR(branch_for_arithmetic)
{
    int *numbers = random_numbers(COUNT, 100), *kept = take(COUNT, sizeof(int));
    long count = 0;

    for (int round = 0; round < 30; round++) {
        count = 0;
        for (int i = 0; i < COUNT; i++) {
            if (AFTER && numbers[i] < 50)
                continue;
            kept[count] = numbers[i];
            count += numbers[i] >= 50;
        }
        KEEP(kept);
    }
    return count;
}

#define SHAPE(name, formula)                                                                       \
    static long name(long side)                                                                    \
    {                                                                                              \
        return formula;                                                                            \
    }

SHAPE(square, 4 * side)
SHAPE(triangle, 3 * side)
SHAPE(line, side)
SHAPE(hexagon, 6 * side)

PAIR(virtual_calls_mixed)
{
    long (*const perimeters[])(long) = { square, triangle, line, hexagon };
    int *kinds = numbers_in_order_before(4);
    long sum = 0;

    for (int round = 0; round < 15; round++)
        for (int i = 0; i < COUNT; i++)
            sum += perimeters[kinds[i]](i);
    return sum;
}
