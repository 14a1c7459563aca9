/*
 * All that ring 3 can ask of the kernel beyond Linux's system calls. The one public request is
 * RINGSIDE_SYS_MAP in ringside.h, which is system call 0x525300.
 */
#pragma once

#include "lib/base.h"

/* System calls. To any job but the kind that is named, they do not exist. */

#define HELPER_SYS_NOTE     0x525301 /* a built-in program's results, for the host: (bytes, size) */
#define PASSTHROUGH_SYSCALL 0x525302 /* with PMU pass-through: (enum passthrough_request, a, b) */

/*
 * Each returns 0 if it was refused or faulted, unless it names a result. The members that they name
 * are of struct passthrough_data, in user/helper/passthrough.h.
 */
enum passthrough_request {
    PASSTHROUGH_DESCRIBE,    /* fills in `core` */
    PASSTHROUGH_PROGRAM,     /* (counters, select): resets the PMU, then starts those from 0 */
    PASSTHROUGH_ARM,         /* the counter with SELECT_INTERRUPT overflows after `period_events` */
    PASSTHROUGH_READ_MSR,    /* (address): into `msr_value` */
    PASSTHROUGH_WRITE_MSR,   /* (address, value): only the PMU's */
    PASSTHROUGH_READ_LVT,    /* the local APIC's performance entry is the result */
    PASSTHROUGH_WRITE_LVT,   /* (entry) */
    PASSTHROUGH_ALLOW_RDPMC, /* (CR4.PCE) */
    PASSTHROUGH_ADD_SHARED,  /* (enum shared_word, addend): the result is the word's sum */
    PASSTHROUGH_ALLOW_FREEZE,    /* (counter): RDPMC_FREEZE goes by it, until the next PROGRAM */
    PASSTHROUGH_RECORD_BRANCHES, /* the result is how many are kept */
    PASSTHROUGH_READ_BRANCHES,   /* into `branches`, and stops; the result is how many */
};

/*
 * An RDPMC with one of these in ECX. No CPU has such a counter, so it faults, and the kernel
 * answers. Unlike a system call it changes only RAX and RDX, so it can stand wherever a counter is
 * read.
 */
enum rdpmc_request {
    RDPMC_READ_MSR = 0x525300, /* plus a slot of the meter: the count of a free-running MSR */

    /* Only with JOB_FREEZES, or after PASSTHROUGH_ALLOW_FREEZE. */
    RDPMC_HOLD = 0x525380, /* stops the counters */
    RDPMC_FREEZE,          /* lets them run for the number of events in EAX */
    RDPMC_THAW,            /* lets them run on */
};

static inline bool request_is_read(uint32_t rdpmc_index)
{
    return rdpmc_index >= RDPMC_READ_MSR && rdpmc_index < RDPMC_HOLD;
}

static inline void request_make(enum rdpmc_request request, uint32_t argument)
{
    __asm__ volatile("rdpmc" : "+a"(argument) : "c"(request) : "rdx", "memory");
}

/*
 * The translator puts one of these in its control block, and executes SYSCALL. The members that
 * they name are of that block, in user/translator/translator.h.
 */
enum translator_request {
    /* The program has stopped. The registers are its own, but for `rip`, `rcx` and `r11`. */
    REQUEST_SYSCALL,
    REQUEST_PAUSE,   /* the limit is reached, or `interrupted` was set */
    REQUEST_FAULT,   /* after CAUSE_FAULT */
    REQUEST_STEPPED, /* with `steps_all`: the translator has done one instruction itself */
    REQUEST_STEP,    /* run one instruction in place; if it retires, it adds to `step_tallies` */

    /* The translator waits for an answer. */
    REQUEST_CODE,      /* describe the pages around `range.start` */
    REQUEST_MEMORY,    /* map the large page at `range.start`; `granted` if there is one */
    REQUEST_ZEROS,     /* map `range` */
    REQUEST_OUTPUT,    /* add `range` to the profile */
    REQUEST_REGION,    /* add `range` to the stream of abi/regions.h */
    REQUEST_FUNCTIONS, /* list the chosen functions of `page` in `range`, and shorten that to fit */
    REQUEST_TOUCHED, /* set `range` to the next touched pages from `range.end` on; empty if none */
    REQUEST_QUIT,    /* it has too little memory to go on */
};
