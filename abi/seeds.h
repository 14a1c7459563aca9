/* How many seeds a job runs with. kernel/seeds.h says why it may need more than one. */
#pragma once

#define SEEDS_USUAL     5 /* also the fewest that give a spread */
#define SEEDS_MAX       1000
#define SEEDS_AS_NEEDED (SEEDS_MAX + 1)
