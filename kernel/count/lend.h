/* Lends the PMU to a program that examines it. user/service/lend.h has the program's side. */
#pragma once

#include "kernel/core.h"

/* Runs ring 3 until an exit that is no concern of the PMU's: a Linux call, the timer or a fault. */
enum user_exit lend_run(struct core *core, struct probe_data *data,
                        struct user_registers *registers);

/* Undoes all that the program asked for. */
void lend_end(struct core *core);

/* The verdict of a plan's checks; or, if it made none, of the self-test on each core that it used.
 */
void probe_start_tally(void);
void probe_tally_unfinished(void);
enum pmu_verdict probe_give_verdict(const struct machine *machine);
