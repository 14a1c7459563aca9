/* The sentences that say why a gate failed, and what to do about it. */
#pragma once

#include "host/diff/compare.h"

/* Adds one to `failures` unless the gated change passes. `place` names its job and region. */
void explain_failure(GPtrArray *failures, const char *place, const struct change *change);
