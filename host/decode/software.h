/* How each software event is answered for a whole program. */
#pragma once

#include "host/decode/join.h"

struct software_answer {
    const char *(*read)(const struct subject *subject, int64_t event, struct reading *reading);
    const char *source, *unit;
    const char *reason;     /* in place of all those, if it is never answered */
    const char *usage_name; /* if every result of a user's program has it, in `usage` */
};

/* `event` is an enum software_event. NULL if there is no such one. */
const struct software_answer *software_find(uint64_t event);
