/* What benchmark harnesses need in order to mark their work, or to be brief. */
#pragma once

#include "host/options/options.h"

/* Adds to the options' variables. The user's own values win. */
void harness_set_environment(struct options *options, char *const *argv);

/* The command line, with a harness's options before the user's, which so win. */
char **harness_make_command(char *const *argv);

/* Whether the harness has no option that shortens its times, so that only its clock can. */
bool harness_needs_fast_clock(char *const *argv);
