/* What the kernel shares with a program that has PMU pass-through. abi/request.h has its calls. */
#pragma once

#include "abi/event.h"
#include "abi/request.h"

/* Words that all such jobs share. They start each plan at zero. The first four count checks, and
 * give the plan's verdict. */
enum shared_word {
    SHARED_GOOD,
    SHARED_FAILED,
    SHARED_UNTRIED,
    SHARED_UNFINISHED, /* the kernel's: jobs that it refused, and checks that did not exit */
    SHARED_MEETINGS,
    SHARED_WORDS
};

#define PASSTHROUGH_VECTOR 0xf2 /* for the performance entry, when it does not send NMIs */

struct passthrough_core {
    unsigned number;
    uint64_t present, firmware, forbidden; /* as in struct pmu */
    uint32_t errata;
    bool has_sibling;
};

/* What happened to the program. It may clear this at any time. */
struct passthrough_tally {
    uint64_t nmis, vectors;
    uint64_t steps; /* traps, while it has the trap flag set */

    /* Only while `period_events` is set. */
    uint64_t overflows; /* NMIs that found the counter wrapped, and re-armed it */
    uint64_t events;    /* that it had counted by then */
    uint64_t skids[64]; /* those NMIs, by how many bits their overshoot has */
    uint64_t strays;    /* NMIs that found it had not */
};

struct passthrough_data {
    struct passthrough_core core;
    struct passthrough_tally tally;
    struct branch_record branches[BRANCH_DEPTH_MAX];
    uint64_t msr_value;
    uint64_t period_events;
    uint64_t fault_skip_bytes; /* if set, the next fault skips so much code, and clears this */
    uint64_t fault_vector;     /* of that fault */
    bool translated;           /* while set, it runs under the translator */
};
