/* A job of the plan on one core, and each run of its program. */
#pragma once

#include "kernel/count/deadline.h"
#include "kernel/count/offer.h"
#include "kernel/count/overrides.h"
#include "kernel/count/placement.h"
#include "kernel/count/stacks.h"
#include "kernel/engine/engine.h"
#include "kernel/machine.h"
#include "kernel/seeds.h"
#include "linux/linux.h"

struct job {
    unsigned id; /* in the log; a job on several cores has one for each */
    const struct machine *machine;
    const struct plan *plan;
    const struct plan_job *spec;
    const struct engine_ops *engine;
    struct core *core;
    struct cpu_info cpu;    /* as the program sees it */
    struct extents *memory; /* free at the start of each run */
    struct placement placement;
    const char *refusal; /* why it cannot run; NULL if it can */
    unsigned run_count;  /* so far */
    bool has_regions;
    unsigned first_exit_code;
    bool abandoned;         /* after a timeout, more runs would only take as long again */
    uint64_t margin_events; /* for --exact, and for the ends of time slices */
    unsigned widenings;     /* of that margin */
    uint64_t poll_ticks;    /* once an interrupt was lost: how often a timer looks at the trigger */
    struct seeds seeds;
    struct branch_recorder recorder;
    const char *why_no_branches; /* if they were asked for; NULL if `recorder` works */
};

enum outcome {
    OUTCOME_EXITED,
    OUTCOME_FAULT,
    OUTCOME_TIMEOUT,
    OUTCOME_REFUSED
};

/* Re-arming spoils the program's own reads, so a sampled job's regions take further runs. */
enum run_purpose {
    RUN_COUNT,
    RUN_SAMPLE,
    RUN_REGIONS,
    RUN_FURTHER_SEED, /* only its counts are reported */
    RUN_FOR_SIBLING   /* not reported: the job on the other hyperthread has more runs */
};

struct run {
    struct sampler sampler;
    struct meter meter;

    struct job *job;
    unsigned pass, repeat;
    unsigned further_seed; /* what it adds to the job's seed */
    enum run_purpose purpose;
    unsigned *unready_runs; /* of those that start together */
    struct extents *memory;

    struct heap heap;
    struct scheduler scheduler;
    struct system *system;
    struct helper_data *helper;
    struct deadline deadline;
    struct marks marks;
    struct offer offer;
    struct engine_context *engine;
    struct stacks *stacks; /* NULL unless samples have them */
    struct overrides overrides;

    struct thread_counts *counts; /* that counts now go to */
    struct space *space;          /* that the core is in */
    bool virtual_tsc;             /* RDTSC gives the job's clock */

    enum outcome outcome;
    const char *refusal;
    struct linux_result result;
    uint64_t ticks, switches, calls;
    bool ended_as_probe; /* early, having shown that the seed does not matter */
    uint32_t smis;
    bool intact; /* the PMU was still as it had been set */
};

/* Runs every job that the boot options select. */
void job_run_all(struct machine *machine, const struct plan *plan);

/* Runs a struct run on its job's core. It is zero but for the members from `job` to `memory`. */
void run_execute(void *argument);

void report_job_start(const struct job *job);
void report_run(const struct run *run);
void report_samples(const struct run *run);
