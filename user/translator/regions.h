/*
 * Regions that the translator finds by itself (abi/regions.h): what valgrind.c and functions.c
 * share, and the dispatcher's calls of both.
 */
#pragma once

#include "abi/regions.h"
#include "user/translator/simulate.h"

struct region_entry {
    enum region_kind kind;
    uint32_t number;
    uint32_t flags; /* REGION_* */
    uint64_t calls;
    uint64_t counts[TALLY_COUNT];
};

/* What the running thread alone has counted, in any image. */
static inline uint64_t regions_thread_count(enum tally tally)
{
    return simulate_count(tally) - CONTROL->others[tally];
}

/* Hands an entry to the kernel. `name` is in the program's memory, or is NULL. */
void regions_put(const struct region_entry *entry, const char *name);

/* When the kernel has entered, before it is returned to, and when the space ends. */
void regions_enter(void);
void regions_stop(enum translator_request request);
void regions_finish(void);
