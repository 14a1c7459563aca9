/* Runs the model over a trace (traced.h). */
#pragma once

#include "lib/model/model.h"
#include "lib/model/traced.h"

/* Something that a replay found, which the translator must charge to an instruction. */
struct incident {
    uint16_t word;  /* where its row's heading is in the trace */
    uint16_t row;   /* how many rows come before; right only with `itemises` */
    uint8_t place;  /* which access of the row; for MODEL_FETCH_MISS, which line of the block */
    uint8_t signal; /* a miss, a mispredict, or one of the two below */
    uint16_t cycles;
};

/* The access may be the process's first to the page of its first byte, or of its last. */
#define INCIDENT_PAGE      MODEL_SIGNAL_COUNT
#define INCIDENT_NEXT_PAGE (INCIDENT_PAGE + 1)

#define REPLAY_TRACE_WORDS   (12 * KIB)
#define REPLAY_KNOWN_PAGES   1024
#define REPLAY_INCIDENTS_MAX (48 * KIB)

/* All that a replay reads and writes, but for the blocks' descriptions. It fits a large page. */
struct replay {
    uint64_t trace[REPLAY_TRACE_WORDS];
    struct model model;

    /* What is asked. A heading at `end_word` says where the last row led. */
    uint16_t first_word, end_word;
    bool itemises;      /* each miss and mispredict is to be an incident */
    bool forgets_pages; /* it is another process, or its mappings have changed */
    bool forgets_paths; /* for QEMU's plugin: this process's headings have new meanings */
    uint64_t segment_bases[TRACED_SEGMENT_COUNT];

    /* How far it has come, and in the end the answer. */
    bool is_done;
    uint32_t word; /* the next row's place in the trace */
    int32_t last_heading;
    struct traced_sums sums;
    uint32_t incident_count;

    /*
     * Numbers of pages, plus 1, that have had their incident. Only an access that the hints do not
     * find looks here, so the two are forgotten together.
     */
    uint64_t known_pages[REPLAY_KNOWN_PAGES];

    struct incident incidents[REPLAY_INCIDENTS_MAX];

    /* The translator's own: how many processes have begun, and which of them replayed last. */
    uint32_t process_count, last_process;
};

/* A heading is the distance from the `struct replay` to the description. */
static inline int32_t replay_heading(const struct replay *replay, const struct traced *block)
{
    return (int32_t)((uintptr_t)block - (uintptr_t)replay);
}

static inline struct traced *replay_block(const struct replay *replay, int32_t heading)
{
    return (struct traced *)((uintptr_t)replay + heading);
}

#define REPLAY_PAGES 512

struct paths;

/* What belongs to whoever runs a replay: the translator, or QEMU's plugin. */
struct replayer {
    struct replay *replay;
    struct paths *paths; /* NULL to compile nothing */

    /*
     * NULL in the program's address space. A caller outside it sees each of its large pages
     * somewhere else: these are REPLAY_PAGES of them, from the replay's own onwards, and round. No
     * description crosses from one to the next.
     */
    const uint8_t *const *pages;
};

static inline const struct traced *replayer_block(const struct replayer *replayer, int32_t heading)
{
    uint32_t offset = heading;

    if (!replayer->pages)
        return replay_block(replayer->replay, heading);
    return (const void *)(replayer->pages[offset / LARGE_PAGE_BYTES % REPLAY_PAGES] +
                          offset % LARGE_PAGE_BYTES);
}

/*
 * Answers what is asked, of one row or more. Whatever the program has left in the replay or the
 * descriptions, nothing is written but the replay and the paths.
 */
void replay_run(const struct replayer *replayer);

/*
 * `nop dword [rdi + REPLAY_REQUEST]` asks QEMU's plugin to run the `struct replay` that RDI points
 * at. A CPU, and a QEMU without the plugin, do nothing.
 */
#define REPLAY_REQUEST 0x79616c70 /* "play" */
