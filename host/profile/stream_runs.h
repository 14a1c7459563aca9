/* What stream.c reads from a profile's stream, and stream_count.c turns into counts. */
#pragma once

#include "host/profile/stream.h"
#include "lib/model/events.h"

struct instruction {
    uint32_t address, flags;
    uint32_t next; /* with intervals, the address that follows unless it is a branch */
};

struct block {
    uint32_t first, count; /* among the instructions */
};

/* This and the next two start with their interval, or with `parts` their part. */
struct run {
    uint32_t interval;
    struct block block;
    uint32_t skipped, frame;
    int64_t times;
};

struct calls {
    uint32_t interval, frame;
    int64_t count;
};

struct charge {
    uint32_t interval;
    uint32_t frame, address;
    enum model_signal signal;
    int64_t count;
};
