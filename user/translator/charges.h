/* What the model has charged to each instruction in each frame, for a profile. */
#pragma once

#include "user/translator/simulate.h"

/* The part of the cost that a miss or a mispredict adds to. */
static inline enum model_signal charges_part_of(enum model_signal signal)
{
    return signal == MODEL_MISPREDICT ? MODEL_BRANCH_CYCLES : MODEL_MEMORY_CYCLES;
}

/* `cycles` go to charges_part_of() the signal. */
void charges_add(struct site site, enum model_signal signal, int64_t count, unsigned cycles);

/* Puts them all into the stream, and starts again with none. */
void charges_drain(void);
