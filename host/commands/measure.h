/* What every measuring command does with its jobs: write an image, or run them and report. */
#pragma once

#include "host/commands/deliver.h"
#include "host/plan/job.h"

struct measurement {
    const char *command;
    GPtrArray *jobs;
    bool prefers_kvm;            /* --machine auto takes KVM even if it has no PMU */
    uint64_t extra_memory_bytes; /* that the jobs need beyond a VM's usual RAM */
    struct delivery delivery;

    /* If a run shows that the plan must run again, changes the jobs and says so. May be NULL. */
    bool (*prepare_rerun)(const struct measurement *measurement, const struct capture *capture);
};

/* Returns the exit status. */
int measure(const struct measurement *measurement);
