/* Writes what --iso, --plan and --kernel ask for, and lists what of the user's is in it. */
#pragma once

#include "host/plan/job.h"

/* Fails now, before a trial run, if the options ask for what an image cannot give. */
void image_prepare(const struct options *options);

/* `flags` are the kernel's boot options. Returns the exit status. */
int image_write(const struct options *options, const GPtrArray *jobs, GBytes *plan,
                const char *flags);
