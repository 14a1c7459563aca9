/* The machines on which a measurement is tried, in order, until one starts its jobs. */
#pragma once

#include "host/commands/measure.h"

struct candidate {
    struct target where;     /* TARGET_AUTO only for an image, which runs wherever it is booted */
    enum engine engine;      /* of the jobs that do not need translation anyway */
    const char *virtual_cpu; /* that translated jobs are shown */
    bool needs_pmu;          /* the kernel starts no job unless a counter works */
    const char *obstacle;    /* why it is not worth a boot, or NULL */

    /* What the user is told if it is used: a format, whose %s is why those before it were not. */
    const char *announcement;
    bool announces_always; /* even with -q */
};

#define CANDIDATES_MAX 6

struct candidates {
    struct candidate at[CANDIDATES_MAX];
    size_t len;
};

/* What this host offers, as far as that is known without a boot. */
struct host_offer {
    const char *kvm_obstacle;
    bool has_pmu;
};

/* It changes nothing, and gives at least one. The last has no obstacle if there are several. */
struct candidates candidates_list(const struct measurement *measurement, struct host_offer host);

/* For a machine that the user named, or an image. */
struct candidate candidates_as_given(const struct measurement *measurement);

/* Copies of the jobs, each with its engine on that candidate. Fails if one cannot run so. */
GPtrArray *candidates_make_jobs(const struct measurement *measurement,
                                const struct candidate *candidate);
