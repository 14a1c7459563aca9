/*
 * The steps of a replay that can miss or mispredict. The interpreter takes them all. A compiled
 * path calls one only where its own check cannot show that nothing happens, which is why they take
 * their arguments alike. Their time is the model's `data.now`.
 */
#pragma once

#include "lib/model/replay.h"

/* What a step belongs to. It fits a register. */
struct spot {
    uint8_t words_back;       /* for a branch: its row is that far before the replay's `word` */
    uint8_t place;            /* as in an incident */
    uint8_t kind, size_bytes; /* of an access */
};

static inline struct spot spot_of_access(const struct traced *block, unsigned place)
{
    const struct traced_access *access = &block->accesses[place];

    return (struct spot){ .place = place, .kind = access->kind, .size_bytes = access->size_bytes };
}

/* The lines of its code. */
static inline unsigned steps_line_count(const struct traced *block)
{
    return (uint8_t)((block->end_rip - 1) / CACHE_LINE_BYTES - block->rip / CACHE_LINE_BYTES + 1);
}

/* The translator has no table of global addresses, in which to look these up. */
#pragma GCC visibility push(hidden)

void step_fetch(struct replay *replay, struct spot spot, uint64_t line);
void step_access(struct replay *replay, struct spot spot, uint64_t vaddr);
void step_mispredict(struct replay *replay, struct spot spot);

#pragma GCC visibility pop
