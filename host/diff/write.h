/* A comparison for people: on a terminal, in Markdown or as a page. */
#pragma once

#include "host/diff/functions.h"

struct diff {
    const struct comparison *comparison;
    const struct result *results[SIDES];
    const struct pairing *pairing;
    const char *paths[SIDES];
    bool is_gated;
    uint64_t top; /* functions to rank; 0 for the default */
};

void diff_write(struct sheet *sheet, const struct diff *diff);
