/* The translator's part of an address space. The functions return false if it cannot go on. */
#pragma once

#include "kernel/count/watch.h"
#include "kernel/engine/engine.h"
#include "user/translator/translator.h"

/* Where the next piece of each of the engine's streams is linked in. */
struct translator_output {
    struct profile_piece **profile_end, **regions_end;
};

static inline bool translator_owns(uint64_t vaddr)
{
    return vaddr >= TRANSLATOR_IMAGE_VADDR && vaddr < TRANSLATOR_END_VADDR;
}

/* Sets `space->control`, which is cleared but for its `leaves`. */
bool translator_space_load(struct space *space);

/*
 * Processes share the caches and the predictor, as they would on one core. So a run takes one page
 * for them, and maps it in each space. A physical address of 0 says that there was no memory.
 */
uint64_t translator_space_take_model(struct space *space);
bool translator_space_map_model(struct space *space, uint64_t paddr);

/* For a request from REQUEST_CODE on. */
bool translator_space_answer(struct space *space, struct translator_output *output,
                             const struct watch *watch);
