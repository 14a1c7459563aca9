/* What the model observes, and the events that are sums of that. */
#pragma once

#include "lib/base.h"

/* `cycles` is one for each instruction, plus these. It is the emulated PMU's clock. */
#define STALL_L1         1
#define STALL_L2         10
#define STALL_L3         40
#define STALL_MEMORY     200
#define STALL_MISPREDICT 15

/* Profiles in logs hold these numbers. */
enum model_signal {
    /* Known from an instruction's bytes, but for REP. */
    MODEL_INSTRUCTION,
    MODEL_WEIGHT, /* in WEIGHTS_PER_CYCLE */
    MODEL_LOAD,
    MODEL_STORE,

    /* Misses in the first level, by the level that had the line. */
    MODEL_LOAD_L2,
    MODEL_LOAD_L3,
    MODEL_LOAD_MEMORY,
    MODEL_STORE_L2,
    MODEL_STORE_L3,
    MODEL_STORE_MEMORY,
    MODEL_FETCH_MISS,
    MODEL_MISPREDICT,

    /* The parts of the cost besides the instructions' weights, in cycles. */
    MODEL_MEMORY_CYCLES,
    MODEL_BRANCH_CYCLES,
    MODEL_SYSTEM_CALL_CYCLES,
    MODEL_PAGE_FAULT_CYCLES,
    MODEL_THREAD_CYCLES,
    MODEL_SIGNAL_COUNT
};

/* A part of the cost is an event of its own as far as the host's decoder. */
#define MODEL_COST      "cost"
#define MODEL_COST_PART MODEL_COST "."

struct model_event {
    const char name[24];
    uint8_t factors[MODEL_SIGNAL_COUNT]; /* that of MODEL_WEIGHT applies to whole cycles */
};

/* Plans, and profiles in logs, hold an event's place here. */
#define MODEL_EVENT_COUNT 19
extern const struct model_event model_events[MODEL_EVENT_COUNT];

uint64_t model_event_count(const struct model_event *event,
                           const uint64_t signals[MODEL_SIGNAL_COUNT]);
