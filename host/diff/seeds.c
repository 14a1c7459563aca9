#include "host/diff/seeds.h"

#include <math.h>

#include "lib/base.h"

size_t seeds_in_common(const struct count *old, const struct count *new)
{
    if (!count_has_value(old) || !count_has_value(new))
        return 0;
    if (old->by_seed.len && new->by_seed.len)
        return MIN(old->by_seed.len, new->by_seed.len);
    return MAX(old->by_seed.len, new->by_seed.len);
}

static long double value_under(const struct count *count, size_t seed)
{
    return count->by_seed.len ? (long double)count->by_seed.at[seed] : count->value.number;
}

long double seeds_mean(const struct count *count, size_t seeds)
{
    long double sum = 0;

    for (size_t i = 0; i < seeds; i++)
        sum += value_under(count, i);
    return sum / seeds;
}

/* Student's t for 99%, two-sided. Between two rows it errs on the large side. */
static double student_t(size_t degrees)
{
    static const struct {
        size_t degrees;
        double t;
    } table[] = {
        { 60, 2.66 }, { 30, 2.75 }, { 19, 2.86 }, { 14, 2.98 }, { 9, 3.25 }, { 7, 3.50 },
        { 6, 3.71 },  { 5, 4.03 },  { 4, 4.60 },  { 3, 5.84 },  { 2, 9.92 }, { 1, 63.66 },
    };
    size_t row = 0;

    while (row + 1 < ARRAY_LEN(table) && table[row].degrees > degrees)
        row++;
    return table[row].t;
}

long double seeds_doubt(const struct count *old, long double old_scale, const struct count *new,
                        long double new_scale)
{
    size_t seeds = seeds_in_common(old, new);
    long double squares = 0;

    if (seeds < 2)
        return 0;

    /* Each is taken from the first difference, so that equal differences give exactly 0. */
    long double first = value_under(new, 0) * new_scale - value_under(old, 0) * old_scale, sum = 0;

    for (size_t i = 1; i < seeds; i++) {
        long double step =
            value_under(new, i) * new_scale - value_under(old, i) * old_scale - first;

        sum += step;
        squares += step * step;
    }

    long double variance = fmaxl(squares - sum * sum / seeds, 0) / (seeds - 1);

    return student_t(seeds - 1) * sqrtl(variance / seeds);
}
