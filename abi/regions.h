/*
 * Regions that the translator finds by itself, with no marks of ours in the program: the parts that
 * a program dumps through Valgrind's client requests, and the calls of chosen functions.
 *
 * They are in a run's `regions` stream (docs/formats.md). An entry is these numbers, each as
 * record_put_varint() writes it, and then the bytes of a name:
 *
 *     kind, image, thread's ID, number, calls, flags, N, N counts by enum tally, the name's length
 */
#pragma once

#include "lib/base.h"

#define REGIONS_STREAM "regions"

#define REGION_NAME_MAX_BYTES 4096

enum region_kind {
    /* Its `number` is the interval that holds its counts in the image's profile. */
    REGION_DUMPED_PART,
    REGION_LAST_PART, /* likewise: what a process had collected, and not dumped, when it ended */

    /* All calls of one function in one image. The host gave the function its `number`. */
    REGION_FUNCTION,
};

#define REGION_LONG_NAME   BIT(0) /* only the start of its name is here */
#define REGION_LOST_TRACK  BIT(1) /* the end of a call was not seen, so the counts do not hold */
#define REGION_UNSIMULATED BIT(2) /* some of it ran before the model was on */

/* Where a chosen function starts. A file's table of these is in order of offset. */
struct region_function {
    uint32_t offset; /* in the file */
    uint32_t number;
};

#define REGION_FUNCTIONS_MAX 100000
