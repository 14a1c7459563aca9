/* Runs a measurement's jobs on the first machine that will start them. */
#pragma once

#include "host/commands/measure.h"

/* The log is in `capture`, and so is the trouble if no machine would. */
void launch(const struct measurement *measurement, struct capture *capture);

/* Empties the file that the log is saved in, for another attempt. */
void launch_discard_log(const struct capture *capture);

/* The kernel's boot options. Free them. */
char *launch_boot_flags(const struct options *options, bool needs_pmu);
