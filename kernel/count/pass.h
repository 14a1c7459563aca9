/* Sets the counters up for one pass of a job's events. */
#pragma once

#include "kernel/count/deadline.h"
#include "kernel/count/placement.h"

#define PASS_NO_TRIGGER SIZE_MAX

/*
 * Fills the meter, and the program's own view of it. `trigger` comes first: the event that is
 * sampled on, or the instructions by which a job that freezes finds its place.
 */
void pass_choose_slots(struct meter *meter, struct helper_data *helper,
                       const struct placement *placement, unsigned pass, size_t trigger,
                       const struct core *core);

/*
 * Programs the counters, and finds the deadline one that counts instructions, unless the program
 * owns the PMU. Returns why the program cannot run, or NULL.
 */
const char *pass_set_up_pmu(struct deadline *deadline, const struct placement *placement,
                            struct core *core);
