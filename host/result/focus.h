/* One region of a result, shown as if it were the whole job. */
#pragma once

#include "host/result/result.h"

/* Gives the job the name, counts and profile of that region of it; or fails. */
void focus_on_region(struct result *result, const char *name);
