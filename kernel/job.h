/* A job of the plan on one core, and each run of its program. */
#pragma once

#include "kernel/count/deadline.h"
#include "kernel/count/overrides.h"
#include "kernel/count/placement.h"
#include "kernel/count/request.h"
#include "kernel/count/stacks.h"
#include "kernel/count/stepper.h"
#include "kernel/count/translator.h"
#include "kernel/machine.h"
#include "kernel/report/summary.h"
#include "linux/linux.h"

struct job {
    unsigned id; /* in the log; a job on several cores has one for each */
    const struct machine *machine;
    const struct plan *plan;
    const struct plan_job *spec;
    struct core *core;
    struct cpu_info cpu;    /* as the program sees it */
    struct extents *memory; /* free at the start of each run */
    struct placement placement;
    const char *refusal; /* why it cannot run; NULL if it can */
    unsigned run_count;  /* so far */
    bool has_regions;
    bool abandoned;         /* after a timeout, more runs would only take as long again */
    uint64_t margin_events; /* for --exact */
    unsigned widenings;     /* of that margin */
    uint64_t poll_ticks;    /* once an interrupt was lost: how often a timer looks at the trigger */
    struct summary_work first_work;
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
    RUN_COMPANY /* only for its sibling */
};

struct run {
    struct sampler sampler;
    struct meter meter;

    struct job *job;
    unsigned pass, repeat;
    enum run_purpose purpose;
    unsigned *absent_runs; /* of those that start together */
    struct extents *memory;

    struct heap heap;
    struct scheduler scheduler;
    struct system *system;
    struct service_data *service;
    struct deadline deadline;
    struct marks marks;
    struct stepper stepper;
    struct stacks *stacks; /* NULL unless samples have them */
    struct translator translator;
    struct overrides overrides;
    struct requests requests;
    struct ring_0_state ring_0;

    struct account *account; /* that counts now go to */
    struct space *space;     /* that the core is in */
    uint64_t fault_vaddr;
    bool virtual_tsc;   /* RDTSC gives the job's clock */
    bool rdtsc_faulted; /* and is to be stepped next */

    enum outcome outcome;
    const char *refusal;
    struct linux_result result;
    uint64_t ticks, switches;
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
