/*
 * A trace of what a program has run, and its replay through the model.
 *
 * The trace has a row for each basic block that ran: a *heading*, which names the block's
 * `struct traced`, and then a word for each access. The word plus the access's displacement is the
 * address, so the program mostly has only a register to store.
 */
#pragma once

#include "lib/model/model.h"

/* Counts that a whole trace adds up in two words. */
#define TRACED_INSTRUCTIONS BITS(21, 0)
#define TRACED_BRANCHES     BITS(35, 22)
#define TRACED_CONDITIONALS BITS(49, 36)
#define TRACED_ROWS         BITS(63, 50)
#define TRACED_LOADS        BITS(13, 0)
#define TRACED_STORES       BITS(27, 14)
#define TRACED_WEIGHT       BITS(63, 28)

struct traced_sums {
    uint64_t tallies, work; /* the first four of those fields, and the other three */
};

/* How a block ends, as far as the predictor cares. */
enum traced_ending {
    TRACED_PLAIN, /* with no branch, or with a direct jump */
    TRACED_CONDITIONAL,
    TRACED_CALL,
    TRACED_RETURN,
    TRACED_INDIRECT_JUMP,
    TRACED_INDIRECT_CALL,
};

struct __attribute__((packed)) traced_access {
    int32_t displacement;
    uint8_t instruction : 6; /* its place in the block */
    uint8_t kind : 2;        /* MODEL_ACCESS_ flags */
};

/* What a replay needs to know of a block. It is small, since every row reads one. */
struct traced {
    uint64_t rip, end_rip;
    struct traced_sums sums;
    uint32_t details; /* the translator's own */
    union {
        uint16_t branch_index;  /* for TRACED_CONDITIONAL: the branch's predictor_index() */
        uint16_t branch_length; /* for the other endings */
    };
    uint8_t ending;
    uint8_t access_count;
    struct traced_access accesses[];
};

/* Something that a replay found, which the translator must charge to an instruction. */
struct incident {
    uint16_t word, row; /* where its row's heading is in the trace, and how many rows come before */
    uint8_t place;      /* which access of the row; for MODEL_FETCH_MISS, which line of the block */
    uint8_t signal;     /* a miss, a mispredict, or INCIDENT_PAGE */
    uint16_t cycles;
};

/* The access may be the process's first to its page. */
#define INCIDENT_PAGE MODEL_PAGE_FAULT_CYCLES

#define REPLAY_TRACE_WORDS   (16 * KIB)
#define REPLAY_KNOWN_PAGES   1024
#define REPLAY_INCIDENTS_MAX (40 * KIB)

/* All that a replay reads and writes, but for the blocks' descriptions. It fits a large page. */
struct replay {
    uint64_t trace[REPLAY_TRACE_WORDS];
    struct model model;

    /* What is asked. A heading at `end_word` says where the last row led. */
    uint16_t first_word, end_word;
    bool itemises;      /* each miss and mispredict is to be an incident */
    bool forgets_pages; /* it is another process, or its mappings have changed */

    /* The answer. */
    bool is_done;
    struct traced_sums sums;
    uint16_t last_word; /* the heading of the last row */
    uint32_t incident_count;

    /*
     * Numbers of pages, plus 1, that have had their INCIDENT_PAGE. Only an access that the hints do
     * not find looks here, so the two are forgotten together.
     */
    uint64_t known_pages[REPLAY_KNOWN_PAGES];

    struct incident incidents[REPLAY_INCIDENTS_MAX];

    /* The translator's own: how many processes have begun, and which of them replayed last. */
    uint32_t process_count, last_process;
};

/* A heading is the distance from the `struct replay` to the description. */
static inline uint64_t replay_heading(const struct replay *replay, const struct traced *block)
{
    return (uintptr_t)block - (uintptr_t)replay;
}

static inline struct traced *replay_block(const struct replay *replay, uint64_t heading)
{
    return (struct traced *)((uintptr_t)replay + heading);
}

static inline uint64_t replay_address(const struct traced *block, const uint64_t *row, size_t i)
{
    return row[1 + i] + block->accesses[i].displacement;
}

/* Answers what is asked, of one row or more. */
void replay_run(struct replay *replay);

/*
 * The same for a caller outside the program's address space, who sees each of its large pages
 * somewhere else. No description crosses from one to the next. A heading's description is at
 * `pages[heading / LARGE_PAGE_BYTES % REPLAY_PAGES]`, plus the heading's offset in its page.
 * Whatever the program has left in `replay`, nothing outside it is written.
 */
#define REPLAY_PAGES 512
__attribute__((nonnull)) void replay_run_scattered(struct replay *replay,
                                                   const uint8_t *const pages[REPLAY_PAGES]);

/*
 * `nop dword [rdi + REPLAY_REQUEST]` asks QEMU's plugin to do replay_run() on the `struct replay`
 * that RDI points at. A CPU, and a QEMU without the plugin, do nothing.
 */
#define REPLAY_REQUEST 0x79616c70 /* "play" */
