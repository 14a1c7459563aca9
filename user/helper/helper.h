/*
 * The user helper: ring-3 code that the kernel carries and maps into every address space. It holds
 * the region marks and the self-test's probes.
 */
#pragma once

#include "lib/base.h"
#include "user/helper/passthrough.h"
#include "user/include/ringside.h"

/* Above all that a program can map or unmap. The marks' generated code has a page to itself. */
#define HELPER_CODE_VADDR  UINT64_C(0x7fffff000000)
#define HELPER_STUBS_VADDR (HELPER_CODE_VADDR + 64 * KIB)
#define HELPER_DATA_VADDR  (HELPER_STUBS_VADDR + PAGE_BYTES)

/* The code starts with this table. */
struct helper_entries {
    uint64_t call; /* calls the function in RAX, then makes a system call with its result */

    /* Functions for `call`. */
    uint64_t prepare;   /* generates the marks */
    uint64_t calibrate; /* fills in `mark_cost` */

    /* Probes, whose every instruction is known. Each ends with a system call. */
    uint64_t loop;  /* RDI turns of a decrement and a branch */
    uint64_t rep;   /* REP LODSB of RCX bytes at RSI */
    uint64_t rdpmc; /* of the index in RCX */
    uint64_t int3;
    uint64_t fault; /* one instruction, and then a page fault */
    uint64_t cpuid; /* which always exits to a hypervisor */
};

/* Retired events that the CPU adds when it enters and leaves ring 3. */
struct overcount {
    uint64_t instructions, branches;
};

/* Everything that grows as a program runs, outside its marks. */
struct helper_tally {
    uint64_t intervals; /* stretches between two marks */
    struct overcount overcount;
    uint64_t counts[RINGSIDE_COUNTERS_MAX];
};

struct helper_region {
    char name[RINGSIDE_NAME_BYTES];
    uint64_t calls, items;
    uint64_t depth; /* begins that have had no end */
    struct helper_tally tally;
};

#define MARKS_TOO_MANY  BIT(0)
#define MARKS_LONG_NAME BIT(1)
#define MARKS_UNOPENED  BIT(2)

/* The program can write all of this, so the kernel trusts none of what it reads back. */
struct helper_data {
    uint64_t stack[512];
    struct ringside_abi abi;
    uint64_t read_count; /* the same in every pass, so that marks take the same instructions */
    struct overcount overcount; /* so far in this thread; kept by the kernel */
    uint64_t paused[RINGSIDE_COUNTERS_MAX], resumed[RINGSIDE_COUNTERS_MAX];
    uint64_t mark_cost[RINGSIDE_COUNTERS_MAX]; /* of one interval with nothing in it */
    struct helper_tally now;
    uint64_t misuse; /* MARKS_* */
    struct passthrough_data passthrough;
    uint64_t region_count;
    struct helper_region regions[RINGSIDE_REGIONS_MAX];
};
