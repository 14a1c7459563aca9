/* Says why a program stopped, from the name of its stop and the instruction that was there. */
#pragma once

#include "abi/record.h"

struct diagnosis {
    const char *name; /* the stop's own, or a more telling one */
    const char *hint; /* may be "" */
};

struct diagnosis diagnose_stop(const struct record_stop *stop);

/* An address inside the instruction that stopped. */
uint64_t diagnose_stop_vaddr(const struct record_stop *stop);
