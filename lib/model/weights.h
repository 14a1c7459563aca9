/*
 * The weights of the event `cost`; docs/cost.md has the formula. They describe a recent wide x86-64
 * core under Linux. A change here changes every cost, so results from before it cannot be compared.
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
    KIND(NOP,                15,    0)                                                             \
    KIND(MOVE,               20,    0)                                                             \
    KIND(SIMPLE,             25,  100)                                                             \
    KIND(BRANCH,             50,    0)                                                             \
    KIND(CALL,              120,    0) /* and returns and indirect jumps */                        \
    KIND(MULTIPLY,           80,  300)                                                             \
    KIND(DIVIDE_32,         600, 1100)                                                             \
    KIND(DIVIDE_64,         900, 1500)                                                             \
    KIND(VECTOR,             35,  100)                                                             \
    KIND(FLOAT_ADD,          45,  300)                                                             \
    KIND(FLOAT_MULTIPLY,     50,  400)                                                             \
    KIND(FLOAT_DIVIDE,      450, 1300)                                                             \
    KIND(SQUARE_ROOT,       800, 1900)                                                             \
    KIND(X87,               100,    0)                                                             \
    KIND(GATHER,            900,    0)                                                             \
    KIND(LOCKED,           1200,    0) /* and fences */                                            \
    KIND(STRING,           2000,    0) /* to start; its bytes are below */                         \
    KIND(MICROCODE,        5000,    0) /* PAUSE, RDTSC, XSAVE, FSIN and the like */
/* clang-format on */

#define WEIGHT_LOAD          12  /* besides its kind */
#define WEIGHT_STORE         25  /* likewise */
#define WEIGHT_STRING_BYTE   3   /* that REP MOVS or REP STOS writes */
#define WEIGHT_STRING_ROUND  200 /* of any other REP, or of one that goes downwards */
#define LATENCY_LOAD         450 /* from its address to its value */
#define LATENCY_STORE_RELOAD 300 /* from a store to a load of the same variable */

/*
 * The rest are in cycles. An access that misses L1 pays by where its line was: L2, the last level
 * or memory. Most overlap with others; one that follows a chain of pointers cannot.
 */
#define COST_MISS        2, 8, 50
#define COST_CHASED_MISS 10, 35, 250
#define COST_FETCH_MISS  6, 25 /* in L2, or beyond */
#define COST_STREAMED    10    /* a line that the prefetcher brings from memory */
#define COST_MISPREDICT  15

#define COST_SYSTEM_CALL     400
#define COST_CLOCK_CALL      60   /* Linux answers it in ring 3 */
#define COST_TRANSFER_CALL   900  /* read, write and their kin */
#define COST_TRANSFER_KIB    300  /* of what they move */
#define COST_PATH_CALL       2500 /* it looks up a path */
#define COST_MAPPING_CALL    2500
#define COST_WAIT_CALL       2500 /* it usually waits for another thread, or wakes one */
#define COST_PAGE_FAULT      2500
#define COST_THREAD          60000
#define COST_PROCESS         300000
#define COST_EXECUTE_PROGRAM 600000
