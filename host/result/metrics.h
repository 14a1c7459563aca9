/* Ratios of counts: which of them a set of counts allows, and their values. */
#pragma once

#include "host/result/result.h"

#define RATIO_NAME_BYTES 32

enum ratio_kind {
    RATIO_IPC,
    RATIO_MISS_RATE,
    RATIO_MPKI
};

struct ratio {
    char name[RATIO_NAME_BYTES]; /* its key in `metrics`; ends in :k or :uk outside user scope */
    enum ratio_kind kind;
    const char *unit;
    const char *source;
    const char *numerator, *denominator; /* names of counts */
    bool disturbed;
};

/* Each struct ratio that the `counts` of a job or region allow. It borrows from the result. */
GArray *ratios_find(const struct result_machine *machine, const struct count_map *counts);

/* Whether the metric of that name is one of the ratios, of that kind. */
bool ratio_is(const char *name, enum ratio_kind kind);

/* NAN when the ratio means nothing: an input is NAN or negative, or the denominator is 0. */
double ratio_value(const struct ratio *ratio, double numerator, double denominator);
