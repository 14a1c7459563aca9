/* Level 1 of top-down analysis: what became of a core's issue slots. */
#include "host/result/topdown.h"

#include <math.h>
#include <string.h>

#include "lib/base.h"

#define SANDY_BRIDGE_SLOTS_PER_CYCLE 4

/* The inputs may come from different passes. A share further below 0 means that they disagree. */
#define SHARE_TOLERANCE 0.05

enum input {
    CYCLES,
    SLOTS,
    RETIRED,
    FRONTEND,
    BACKEND,
    WASTED,
    ISSUED,
    RECOVERY,
    INPUT_COUNT
};

static const char *const input_names[INPUT_COUNT] = {
    "cycles",        TOPDOWN_SLOTS,  TOPDOWN_RETIRED, TOPDOWN_FRONTEND,
    TOPDOWN_BACKEND, TOPDOWN_WASTED, TOPDOWN_ISSUED,  TOPDOWN_RECOVERY,
};

const char event_topdown_list[] =
    "cycles," TOPDOWN_SLOTS "," TOPDOWN_RETIRED "," TOPDOWN_FRONTEND "," TOPDOWN_BACKEND
    "," TOPDOWN_WASTED "," TOPDOWN_ISSUED "," TOPDOWN_RECOVERY;

enum share {
    RETIRING,
    BAD_SPECULATION,
    FRONTEND_BOUND,
    BACKEND_BOUND,
    SHARE_COUNT
};

static const char *const share_names[SHARE_COUNT] = {
    "topdown_retiring",
    "topdown_bad_speculation",
    "topdown_frontend_bound",
    "topdown_backend_bound",
};

bool topdown_has_share(const char *name)
{
    for (enum share share = 0; share < SHARE_COUNT; share++)
        if (strcmp(name, share_names[share]) == 0)
            return true;
    return false;
}

/*
 * Fills in the slots that went each way, and returns a bit for each input that it used. An input
 * that is absent is NAN, and so is what depends on it. No core has the inputs of two formulas.
 */
static unsigned count_slots(const struct result *result, const double *in, double *slots)
{
    unsigned used = BIT(RETIRED) | BIT(FRONTEND);

    slots[RETIRING] = in[RETIRED];
    slots[FRONTEND_BOUND] = in[FRONTEND];
    slots[BACKEND_BOUND] = in[BACKEND];
    if (!isnan(in[SLOTS])) { /* Ice Lake and later P-cores */
        slots[BAD_SPECULATION] = in[SLOTS] - in[RETIRED] - in[FRONTEND] - in[BACKEND];
        return used | BIT(SLOTS) | BIT(BACKEND);
    }
    if (!isnan(in[WASTED])) { /* Tremont and later E-cores */
        slots[BAD_SPECULATION] = in[WASTED];
        return used | BIT(WASTED) | BIT(BACKEND);
    }
    slots[BAD_SPECULATION] = in[ISSUED] - in[RETIRED];
    if (isnan(in[RECOVERY])) /* Zen 4 and later */
        return used | BIT(ISSUED) | BIT(BACKEND);

    /* Sandy Bridge to Skylake, which cannot tell how many slots a busy sibling took. */
    double all = result_has_sibling(result) ? NAN : SANDY_BRIDGE_SLOTS_PER_CYCLE * in[CYCLES];

    slots[BAD_SPECULATION] += SANDY_BRIDGE_SLOTS_PER_CYCLE * in[RECOVERY];
    slots[BACKEND_BOUND] = all - in[RETIRED] - in[FRONTEND] - slots[BAD_SPECULATION];
    return used | BIT(ISSUED) | BIT(RECOVERY) | BIT(CYCLES);
}

void topdown_add_metrics(struct count_map *metrics, const struct result *result,
                         const struct count_map *counts)
{
    double inputs[INPUT_COUNT];
    double slots[SHARE_COUNT];
    double total = 0;
    double least = 0;

    for (enum input input = 0; input < INPUT_COUNT; input++)
        inputs[input] = count_value(map_find(counts, input_names[input]));

    unsigned used = count_slots(result, inputs, slots);

    for (enum share share = 0; share < SHARE_COUNT; share++) {
        least = MIN(least, slots[share]);
        slots[share] = slots[share] < 0 ? 0 : slots[share];
        total += slots[share];
    }
    if (!isfinite(total) || total == 0 || least / total < -SHARE_TOLERANCE)
        return;

    const char *source = NULL;
    bool disturbed = false;

    for (enum input input = 0; input < INPUT_COUNT; input++) {
        const struct count *count = map_find(counts, input_names[input]);

        if (used & BIT(input)) {
            source = source ? source_least_exact(source, count->source) : count->source;
            disturbed |= count->disturbed;
        }
    }
    for (enum share share = 0; share < SHARE_COUNT; share++)
        map_put(
            count, metrics,
            metric_new(share_names[share], 100 * (slots[share] / total), "%", source, disturbed));
}
