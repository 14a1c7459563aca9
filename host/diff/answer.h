/* The sentence that sums a comparison up: how much changed, and where. */
#pragma once

#include "host/diff/functions.h"

/* "" if the two have no count in common. Free it. */
char *answer_of(const struct comparison *comparison, const struct pairing *pairing);

/* "+15.20%"; or "x43,057", where a percentage would be hard to read. */
const char *answer_percent(double percent);
