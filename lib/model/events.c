/* Each of perf's names means what it does on Skylake, the emulated PMU's default. */
#include "lib/model/events.h"

#include "lib/model/weights.h"

#define ONE(signal) [MODEL_##signal] = 1

/* A miss has been counted as an access to L1 too. */
#define STALLS(access)                                                                             \
    [MODEL_##access] = STALL_L1, [MODEL_##access##_L2] = STALL_L2 - STALL_L1,                      \
    [MODEL_##access##_L3] = STALL_L3 - STALL_L1,                                                   \
    [MODEL_##access##_MEMORY] = STALL_MEMORY - STALL_L1

/* clang-format off */
const struct model_event model_events[MODEL_EVENT_COUNT] = {
    { MODEL_COST, { ONE(WEIGHT), ONE(MEMORY_CYCLES), ONE(BRANCH_CYCLES), ONE(SYSTEM_CALL_CYCLES),
                    ONE(PAGE_FAULT_CYCLES), ONE(THREAD_CYCLES) } },
    { MODEL_COST_PART "memory",       { ONE(MEMORY_CYCLES) } },
    { MODEL_COST_PART "branches",     { ONE(BRANCH_CYCLES) } },
    { MODEL_COST_PART "system_calls", { ONE(SYSTEM_CALL_CYCLES) } },
    { MODEL_COST_PART "page_faults",  { ONE(PAGE_FAULT_CYCLES) } },
    { MODEL_COST_PART "threads",      { ONE(THREAD_CYCLES) } },
    { "cycles", { ONE(INSTRUCTION), STALLS(LOAD), STALLS(STORE),
                  [MODEL_MISPREDICT] = STALL_MISPREDICT } },
    { "branch-misses",          { ONE(MISPREDICT) } },
    { "L1-dcache-loads",        { ONE(LOAD) } },
    { "L1-dcache-stores",       { ONE(STORE) } },
    { "L1-dcache-load-misses",  { ONE(LOAD_L2), ONE(LOAD_L3), ONE(LOAD_MEMORY),
                                  ONE(STORE_L2), ONE(STORE_L3), ONE(STORE_MEMORY) } },
    { "L1-dcache-store-misses", { ONE(STORE_L2), ONE(STORE_L3), ONE(STORE_MEMORY) } },
    { "L1-icache-load-misses",  { ONE(FETCH_MISS) } },
    { "LLC-loads",              { ONE(LOAD_L3), ONE(LOAD_MEMORY) } },
    { "LLC-load-misses",        { ONE(LOAD_MEMORY) } },
    { "LLC-stores",             { ONE(STORE_L3), ONE(STORE_MEMORY) } },
    { "LLC-store-misses",       { ONE(STORE_MEMORY) } },
    { "cache-references",       { ONE(LOAD_L3), ONE(LOAD_MEMORY), ONE(STORE_L3), ONE(STORE_MEMORY) } },
    { "cache-misses",           { ONE(LOAD_MEMORY), ONE(STORE_MEMORY) } },
};
/* clang-format on */

uint64_t model_event_count(const struct model_event *event,
                           const uint64_t signals[MODEL_SIGNAL_COUNT])
{
    uint64_t count = event->factors[MODEL_WEIGHT] * (signals[MODEL_WEIGHT] / WEIGHTS_PER_CYCLE);

    for (enum model_signal signal = 0; signal < MODEL_SIGNAL_COUNT; signal++)
        if (signal != MODEL_WEIGHT)
            count += event->factors[signal] * signals[signal];
    return count;
}
