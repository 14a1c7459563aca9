/* What the kernel does for a job with ENGINE_PASSTHROUGH. To any other, the call does not exist. */
#pragma once

#include "abi/event.h"

#define PROBE_SYSCALL 0x525302 /* (enum probe_request, a, b) */

/* Each returns 0 if it was refused or faulted, unless it names a result. */
enum probe_request {
    PROBE_DESCRIBE,    /* fills in `core` */
    PROBE_PROGRAM,     /* (counters, select): resets the PMU, then starts those counters from 0 */
    PROBE_ARM,         /* the counter with SELECT_INTERRUPT overflows after `period_events` */
    PROBE_READ_MSR,    /* (address): into `msr_value` */
    PROBE_WRITE_MSR,   /* (address, value): only the PMU's */
    PROBE_READ_LVT,    /* the local APIC's performance entry is the result */
    PROBE_WRITE_LVT,   /* (entry) */
    PROBE_ALLOW_RDPMC, /* (CR4.PCE) */
    PROBE_ADD_SHARED,  /* (index, addend): a word that all such jobs share; the result is its sum */
    PROBE_FREEZE,      /* (counter, events): all stop after so many; with 0, they run on */
    PROBE_RECORD_BRANCHES, /* the result is how many are kept */
    PROBE_READ_BRANCHES,   /* into `branches`, and stops recording; the result is how many */
};

/* They start each plan at zero. The first four count checks, and give the plan's verdict. */
enum shared_word {
    SHARED_GOOD,
    SHARED_FAILED,
    SHARED_UNTRIED,
    SHARED_UNFINISHED, /* the kernel's: jobs that it refused, and checks that did not exit */
    SHARED_MEETINGS,
    SHARED_WORDS
};

#define PROBE_VECTOR 0xf2 /* for the performance entry, when it does not send NMIs */

struct probe_core {
    unsigned number;
    uint64_t present, firmware, forbidden; /* as in struct pmu */
    uint32_t errata;
    bool has_sibling;
};

/* What happened to the program. It may clear this at any time. */
struct probe_tally {
    uint64_t nmis, vectors;
    uint64_t steps; /* traps, while it has the trap flag set */

    /* Only while `period_events` is set. */
    uint64_t overflows; /* NMIs that found the counter wrapped, and re-armed it */
    uint64_t events;    /* that it had counted by then */
    uint64_t skids[64]; /* those NMIs, by how many bits their overshoot has */
    uint64_t strays;    /* NMIs that found it had not */
};

struct probe_data {
    struct probe_core core;
    struct probe_tally tally;
    struct branch_record branches[BRANCH_DEPTH_MAX];
    uint64_t msr_value;
    uint64_t period_events;
    uint64_t fault_skip_bytes; /* if set, the next fault skips so much code, and clears this */
    uint64_t fault_vector;     /* of that fault */
    bool translated;           /* while set, it runs under the translator */
};
