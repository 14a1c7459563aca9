/* A job's samples. They are kept packed, because a million of them as structs would be too large.
 */
#pragma once

#include <stdint.h>

#include "host/result/list.h"

/* In place of a count in a sample: null in JSON. */
#define SAMPLE_ABSENT INT64_MIN

struct sample {
    uint64_t at;
    uint64_t ip;
    const char *symbol; /* interned with g_intern_string(); NULL when unknown */
    uint64_t steps;     /* single steps taken to reach it; in JSON only if sampling.exact */
    uint32_t tid;       /* 0 if the job has only one thread */
    uint32_t space;     /* its number in the log; not in JSON */
};

/* All zeros if the job was not sampled. */
struct samples {
    struct {
        LIST_MEMBERS(const char *);
    } events; /* the columns: names of the job's counts */
    size_t count;
    struct sample_rows *rows;
    struct {
        LIST_MEMBERS(char *);
    } more_json; /* by row, possibly fewer: NULL, or further members of its JSON object */
};

void samples_clear(struct samples *samples);

/* `counts` has a difference from the sample before for each of `events`, which must stay so. */
void samples_add(struct samples *samples, const struct sample *sample, const int64_t *counts);

/* Takes `members`. Rows must be given in rising order. */
void samples_set_more_json(struct samples *samples, size_t row, char *members);

/* Fills `sample` in, and returns it. */
const struct sample *samples_get(const struct samples *samples, size_t row, struct sample *sample);

/* A copy that lasts to the end of the caller's block. */
#define samples_row(samples, row) samples_get(samples, row, &(struct sample){ 0 })

/* Where the row's interval began, in trigger events. */
static inline uint64_t samples_start(const struct samples *samples, size_t row)
{
    return row ? samples_row(samples, row - 1)->at : 0;
}

/* The column of an event, or -1. */
int samples_column(const struct samples *samples, const char *event);

/* SAMPLE_ABSENT also for column -1. */
int64_t samples_count(const struct samples *samples, size_t row, int column);
