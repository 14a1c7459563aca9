/* Level 1 of top-down analysis: what became of a core's issue slots. */
#pragma once

#include "host/result/result.h"

#define TOPDOWN_SLOTS    "slots"
#define TOPDOWN_RETIRED  "topdown-slots-retired"
#define TOPDOWN_FRONTEND "topdown-fetch-bubbles"
#define TOPDOWN_BACKEND  "topdown-slots-backend"
#define TOPDOWN_WASTED   "topdown-slots-wasted"
#define TOPDOWN_ISSUED   "topdown-slots-issued"
#define TOPDOWN_RECOVERY "topdown-recovery-cycles"

/* For `--topdown`: the inputs of every CPU that has them, in perf's syntax. */
extern const char event_topdown_list[];

/* Whether that is the name of one of the four shares. */
bool topdown_has_share(const char *name);

/*
 * Adds the four shares to `metrics`, if `counts`, those of a job or region of the result, hold
 * all the inputs of some core's formula and those agree with each other.
 */
void topdown_add_metrics(struct count_map *metrics, const struct result *result,
                         const struct count_map *counts);
