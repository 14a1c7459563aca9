/* What the model has charged to each instruction in each frame, for a profile. */
#pragma once

#include "user/translator/simulate.h"

/* `cycles` go to model_part_of() the signal. */
void charges_add(struct site site, enum model_signal signal, int64_t count, unsigned cycles);

/* Puts them all into the stream, and starts again with none. */
void charges_drain(void);
