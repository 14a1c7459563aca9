/* How far the seed could account for the difference between two counts. */
#pragma once

#include "host/result/result.h"

/* How many of their seeds the two are compared by; 0 if neither depends on its seed. */
size_t seeds_in_common(const struct count *old, const struct count *new);

/* Over the first `seeds`. A count that does not depend on its seed has its value under each. */
long double seeds_mean(const struct count *count, size_t seeds);

/*
 * The half width of the 99% confidence interval for the mean of new - old, with each side
 * multiplied by its scale. The sides are paired by seed, so what a seed does to both cancels out:
 * a program compared with itself has no doubt, however much it varies.
 */
long double seeds_doubt(const struct count *old, long double old_scale, const struct count *new,
                        long double new_scale);
