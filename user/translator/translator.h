/*
 * The translator: ring-3 code that the kernel carries, and that runs a program from a cache of
 * counted copies of its code (docs/translator-internals.md). This is all that the two know of each
 * other.
 *
 * The kernel enters it at TRANSLATOR_IMAGE_VADDR with the program's registers, and it comes back by
 * SYSCALL. Each address space has its own.
 */
#pragma once

#include "abi/request.h"
#include "abi/translation.h"

/* Its memory comes in large pages, and is not cleared. The control block lies in the first. */
#define TRANSLATOR_IMAGE_VADDR   UINT64_C(0x200000000000)
#define TRANSLATOR_MEMORY_VADDR  (TRANSLATOR_IMAGE_VADDR + LARGE_PAGE_BYTES)
#define TRANSLATOR_CONTROL_VADDR (TRANSLATOR_MEMORY_VADDR + MIB)
#define TRANSLATOR_ARRAYS_VADDR  (TRANSLATOR_IMAGE_VADDR + GIB) /* small pages, for a profile */
#define TRANSLATOR_END_VADDR     (TRANSLATOR_IMAGE_VADDR + 32 * GIB)

/* One large page, which all the spaces of a run share: the trace, and then a struct model. */
#define TRANSLATOR_MODEL_VADDR  (TRANSLATOR_IMAGE_VADDR + 768 * MIB)
#define TRANSLATOR_MODEL_OFFSET (96 * KIB)

/* Large pages for the code that replays hot stretches of the trace. */
#define TRANSLATOR_PATHS_VADDR (TRANSLATOR_IMAGE_VADDR + 896 * MIB)

/* What a forked child needs of its parent's call stack. The kernel copies it with the rest. */
#define TRANSLATOR_INHERITED_STACK_VADDR (TRANSLATOR_ARRAYS_VADDR + GIB)
#define TRANSLATOR_INHERITED_STACK_BYTES (64 * KIB)

#define TRANSLATOR_CHANGES_MAX 8
#define TRANSLATOR_PAGES_MAX   32 /* in one answer to REQUEST_CODE */

/* Why the dispatcher runs. The kernel gives the first three. */
enum cause {
    CAUSE_ENTER,  /* go on at `rip` */
    CAUSE_FAULT,  /* the cache faulted at `rip`: find the program's state */
    CAUSE_FINISH, /* the space ends: hand over the rest of the profile */

    /* Exit stubs give these. */
    CAUSE_CHAIN,     /* a direct exit is not chained yet */
    CAUSE_BUDGET,    /* the budget has run out */
    CAUSE_EMULATION, /* an instruction is left to the dispatcher */
    CAUSE_STALE,     /* a block's bytes have changed */
    CAUSE_IBL_MISS,  /* an indirect branch's target is not in its table */
    CAUSE_COUNT = 8  /* the bits above hold the offset of a record, or an enum entry */
};

struct translator_range {
    uint64_t start, end;
};

/* The program can write all of this, so the kernel trusts none of what it reads back. */
struct translator_control {
    uint32_t cause, request;
    uint64_t rip, rcx, r11;
    uint64_t counts[TALLY_COUNT]; /* the modelled ones are set only for the kernel to read */
    uint64_t limit;               /* it stops when the count of instructions is this */
    uint64_t clock_offset_ns;     /* the job's clock, less the count of `clock_tally` */
    uint64_t tsc_vaddr;           /* just after the last RDTSC */
    bool started;
    bool steps_all;   /* the program has set a flag that the cache cannot run with */
    bool interrupted; /* it stops within a few million instructions */
    bool step_failed;
    uint32_t step_tallies;

    /* For a profile. */
    uint64_t stepped_rip, stepped_rsp; /* after REQUEST_STEP */
    uint64_t interval;
    uint32_t thread_number, thread_id;
    uint32_t space;                   /* its number, which starts as `image` */
    struct translator_range replaced; /* the code that made it change last */
    uint64_t perf_map_bytes;          /* the date: see PROFILE_DATE */
    struct translator_range named;    /* spans the code that has got names since the last date */

    /* For regions that it finds by itself, which also need the thread's number and ID. */
    uint64_t others[TALLY_COUNT]; /* what other threads have added to `counts` */
    uint64_t page;                /* for REQUEST_FUNCTIONS */

    struct translator_range range; /* of executable pages that are alike; empty if there is none */
    bool changeable;               /* they can be written, by this address or another */
    bool granted;

    /* Executable pages that have gone, or changed their access. */
    uint32_t change_count;
    struct translator_range changes[TRANSLATOR_CHANGES_MAX];

    /* Fixed for a run. */
    bool counts_conditionals, profiles, follows_calls;
    bool answers_valgrind, collects_later, watches_functions; /* the job's flags of these kinds */
    bool virtual_tsc;                                         /* RDTSC gives the job's clock */
    uint32_t modelled; /* a bit for each of model_events that is counted; 0 turns the model off */
    uint32_t modelled_later; /* with JOB_MODEL_LATER: what `modelled` is to become */
    enum tally clock_tally;  /* instructions, or with JOB_COST_CLOCK the cost */
    uint32_t image;
    uint64_t xsave_states; /* those of the CPU that is shown */
    size_t leaf_count;     /* 0: the real CPU is shown */
    struct virtual_cpuid_leaf leaves[VIRTUAL_CPUID_LEAVES_MAX];
};
