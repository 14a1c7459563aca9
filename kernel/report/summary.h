/* The counts in the summary for people. It gives none that the host would withhold. */
#pragma once

#include "abi/record.h"
#include "kernel/count/meter.h"

struct run;

/* The instructions of a job's first run, in the whole program and in each region. */
struct summary_work {
    size_t count;
    struct {
        uint32_t name_crc;
        uint64_t instructions;
    } parts[1 + RINGSIDE_REGIONS_MAX];
};
