/*
 * The weights of the event `cost`; docs/cost.md has the formula. They describe a recent wide x86-64
 * core under Linux. A change here changes every cost, so results from before it cannot be compared.
 *
 * tests/bench/weights measures them, here on a Zen 3 in a VM. That hypervisor makes entering the
 * kernel and walking page tables far dearer than is usual: a call that does nothing takes 1,500
 * cycles. So calls, faults, threads, processes and chased misses beyond L2 are set at half of what
 * was measured. X87, GATHER and COST_FETCH_MISS are estimates that the script does not measure.
 */
#pragma once

/* An instruction's weights are in hundredths of a cycle. */
#define WEIGHTS_PER_CYCLE 100

/*
 * For each kind of instruction (lib/x86/effects.h): what it takes among independent instructions,
 * and its latency, which counts only in a chain round a loop.
 */
/* clang-format off */
#define INSTRUCTION_WEIGHTS(KIND)                                                                  \
    KIND(NOP,                17,    0)                                                             \
    KIND(MOVE,               17,    0)                                                             \
    KIND(SIMPLE,             25,  100)                                                             \
    KIND(BRANCH,             75,    0)                                                             \
    KIND(CALL,              180,    0) /* and returns and indirect jumps */                        \
    KIND(MULTIPLY,          100,  300)                                                             \
    KIND(DIVIDE_32,         600, 1100)                                                             \
    KIND(DIVIDE_64,         700, 1300)                                                             \
    KIND(VECTOR,             25,  100)                                                             \
    KIND(FLOAT_ADD,          50,  300)                                                             \
    KIND(FLOAT_MULTIPLY,     50,  300)                                                             \
    KIND(FLOAT_DIVIDE,      450, 1300)                                                             \
    KIND(SQUARE_ROOT,       850, 2000)                                                             \
    KIND(X87,               100,    0)                                                             \
    KIND(GATHER,            900,    0)                                                             \
    KIND(LOCKED,            750,    0) /* and fences */                                            \
    KIND(STRING,           4000,    0) /* to start; its bytes are below */                         \
    KIND(MICROCODE,        3600,    0) /* PAUSE, RDTSC, XSAVE, FSIN and the like */
/* clang-format on */

#define WEIGHT_LOAD          16  /* besides its kind */
#define WEIGHT_STORE         33  /* likewise */
#define WEIGHT_STRING_BYTE   3   /* that REP MOVS or REP STOS writes */
#define WEIGHT_STRING_ROUND  185 /* of any other REP, or of one that goes downwards */
#define LATENCY_LOAD         400 /* from its address to its value */
#define LATENCY_STORE_RELOAD 540 /* from a store to a load of the same variable */

/*
 * The rest are in cycles. An access that misses L1 pays by where its line was: L2, the last level
 * or memory. Most overlap with others; one that follows a chain of pointers cannot.
 */
#define COST_MISS        1, 3, 38
#define COST_CHASED_MISS 8, 55, 285
#define COST_FETCH_MISS  6, 25 /* in L2, or beyond */
#define COST_STREAMED    8     /* a line that the prefetcher brings from memory */
#define COST_MISPREDICT  20

#define COST_SYSTEM_CALL     750
#define COST_CLOCK_CALL      90   /* Linux answers it in ring 3 */
#define COST_TRANSFER_CALL   1550 /* read, write and their kin */
#define COST_TRANSFER_KIB    175  /* of what they move */
#define COST_PATH_CALL       2500 /* it looks up a path */
#define COST_MAPPING_CALL    3700
#define COST_WAIT_CALL       3000 /* it usually waits for another thread, or wakes one */
#define COST_PAGE_FAULT      4300
#define COST_THREAD          42000
#define COST_PROCESS         215000
#define COST_EXECUTE_PROGRAM 460000
